//! A system's reply: its data, and whether it means success, failure or "nobody knows".

mod body;
mod limits;

use self::body::NOT_TEXT;
use crate::json::{Json, RawJson};
use crate::manifest::{On202, ReplyKind, Step};
use crate::mask::Mask;
use crate::risk::Effect;
use crate::scope::Scope;
use crate::text::shorten;
use crate::{Code, Error, Layer, Result};

/// A reply with its secrets masked.
#[derive(Clone, Debug)]
pub struct Reply {
    pub status: u16,
    /// Names in lower case.
    pub headers: Vec<(String, String)>,
    /// JSON as it came, text as a string, nothing as null; or why the body is of no use.
    pub body: Result<RawJson, String>,
    /// Set for a stream that began well and ended in an error: the system's words for it.
    pub error_event: Option<String>,
}

impl Reply {
    pub fn new(status: u16, headers: Vec<(String, String)>, bytes: &[u8], kind: ReplyKind, mask: &Mask) -> Self {
        let content_type = headers.iter().find(|(name, _)| name == "content-type").map_or("", |(_, value)| value);
        let content_type = content_type.to_ascii_lowercase();
        let body = match status {
            200..300 => body::read(&content_type, bytes, kind),
            // A failure often keeps the label that the success would have had, and its words must not be lost.
            _ => match RawJson::parse(&body::in_utf8(&content_type, bytes)) {
                Ok(json) if content_type.contains("json") => Ok(json.into()),
                _ => body::read(
                    &content_type.replace("json", "text").replace("event-stream", "plain"),
                    bytes,
                    ReplyKind::Auto,
                ),
            },
        };
        let error_event = body.as_ref().ok().and_then(|body| body.error_event.as_ref());
        Reply {
            status,
            error_event: error_event.map(|words| shorten(&mask.text(words), 1000)),
            body: body.and_then(|body| mask.json(body.data)),
            headers: headers.into_iter().map(|(name, value)| (name, mask.text(&value).into_owned())).collect(),
        }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|header| header.0 == name).map(|header| header.1.as_str())
    }

    pub fn value(&self) -> Result<Json> {
        let parsed = self.body.as_ref().map_or(Ok(Json::NULL), RawJson::value);
        parsed.map_err(|cause| {
            Code::SystemError.error(format!("the reply cannot be read: {cause}")).in_layer(Layer::System)
        })
    }

    /// Passes a success, and turns anything else into its error.
    pub fn judge(&self, step: &Step, effect: Effect, scope: &Scope, now: i64) -> Result<()> {
        let Some(mut error) = self.failure(step, effect, scope) else { return Ok(()) };
        error.status = Some(self.status);
        error.sent = effect == Effect::Write;
        if error.code.may_pass() {
            error.retry_after_ms = self.wait(now).or((error.code == Code::RateLimited).then_some(1000));
        }
        Err(error.in_layer(Layer::System))
    }

    fn failure(&self, step: &Step, effect: Effect, scope: &Scope) -> Option<Error> {
        let (system, status, write) = (&step.system, self.status, effect == Effect::Write);
        if step.allow.contains(&status) {
            return None;
        }
        // A proxy gave up on the system, or the system answered with "see other": either may follow a write that worked.
        // Envoy and Varnish say 503 where other proxies say 502.
        let is_proxys = || self.header("x-varnish").is_some() || self.summary(system).contains("reset before headers");
        if write && (matches!(status, 302 | 303 | 502 | 504 | 520 | 524) || (status == 503 && is_proxys())) {
            return Some(
                Code::OutcomeUnknown
                    .error(format!("{system} answered {status}, which does not say whether the write took effect")),
            );
        }
        if let Some(error) = self.by_rule(step, write, scope) {
            return Some(error);
        }
        if let Some(words) = &self.error_event {
            let code = if write { Code::OutcomeUnknown } else { Code::SystemError };
            return Some(code.error(format!("{system} answered {status}, and then reported an error: {words}")));
        }
        let code = match (status, &self.body) {
            (202, _) if !write && step.on_202 == On202::Accepted => {
                let error = Code::Unavailable.error(format!("{system} answered 202, so the data is not ready yet"));
                return Some(error.hint("run the command again shortly"));
            }
            (200..=299, Ok(_)) => return None,
            (200..=299, Err(cause)) => {
                let code = if write { Code::OutcomeUnknown } else { Code::SystemError };
                let error = code.error(format!("{system} answered {status}, but {cause}"));
                let is_file = !write && cause == NOT_TEXT;
                return Some(error.hint(if is_file {
                    "save it with --output FILE"
                } else {
                    "check the system's address and credentials with `enact system list`"
                }));
            }
            (401, _) => Code::LoginRequired,
            (403, _) if self.is_rate_limit() => Code::RateLimited,
            // `forbidden` promises that nothing was sent.
            (403, _) if !write => Code::Forbidden,
            // An API words its own 404 as JSON. This one is likely a web server's.
            (404, body) if !body.as_ref().is_ok_and(|body| body.is_null() || body.as_str().starts_with(['{', '['])) => {
                let advice =
                    "if every command fails so, the system's address may lack its base path; see `enact system list`";
                return Some(Code::NotFound.error(self.summary(system)).hint(advice));
            }
            (404 | 410, _) => Code::NotFound,
            (413, _) => Code::TooLarge,
            (429, _) => Code::RateLimited,
            (502..=504, _) => Code::Unavailable,
            _ => Code::SystemError,
        };
        Some(code.error(self.summary(system)))
    }

    fn by_rule(&self, step: &Step, write: bool, scope: &Scope) -> Option<Error> {
        if step.errors.is_empty() || !self.body.as_ref().is_ok_and(|body| body.as_str().starts_with('{')) {
            return None;
        }
        let scope = scope.seeing(self).ok()?;
        let mut error = step.errors.iter().find_map(|rule| match rule.when.holds(&scope) {
            Ok(holds) => holds.then(|| rule.verdict.error(&scope, Code::SystemError, || self.summary(&step.system))),
            Err(_) if !(200..300).contains(&self.status) => None,
            // A reply that the plugin cannot judge is not thereby a success.
            Err(cause) => Some(
                if write { Code::OutcomeUnknown } else { Code::SystemError }
                    .error(format!("{}; {cause}", self.summary(&step.system))),
            ),
        })?;
        if write && error.code.promises_nothing_sent() {
            error.code = Code::SystemError;
        }
        Some(error)
    }

    /// For a success: its own word that a part of the work has failed.
    pub fn misgiving(&self) -> Option<String> {
        const LONGEST_BYTES: usize = 64 << 10;
        if self.status == 207 {
            return Some("answered 207, so a part of the write may have failed; read its reply".into());
        }
        let body = self.body.as_ref().ok()?.as_str();
        let may_complain = body.len() < LONGEST_BYTES && ["rror", "false"].iter().any(|word| body.contains(word));
        let body = may_complain.then(|| self.value().ok())??;
        let complaint = crate::paging::complaint_in(&body)
            .or_else(|| (body.get("status").as_str() == Some("error")).then(|| body.text()))?;
        Some(format!("answered {}, but its reply reports an error: {}", self.status, shorten(&complaint, 300)))
    }

    /// The system's own words for what went wrong, where they stand in one of the usual places.
    pub fn complaint(&self) -> Option<String> {
        complaint_of(&self.value().unwrap_or_default())
    }

    fn summary(&self, system: &str) -> String {
        let whole = || self.value().unwrap_or_default().some_text().map(|text| shorten(text.trim(), 1000));
        match self.complaint().or_else(whole) {
            Some(words) => format!("{system} answered {}: {words}", self.status),
            None => format!("{system} answered {}", self.status),
        }
    }
}

fn complaint_of(body: &Json) -> Option<String> {
    let usual = [
        "message",
        "msg",
        "errmsg",
        "error.message",
        "error_description",
        "error",
        "detail",
        "errors.0.message",
        "errorMessages.0",
        "object.message",
    ];
    let mut words = usual.iter().map(|path| body.at(path.split('.')));
    words.find_map(|words| words.as_str().filter(|text| !text.is_empty()).map(|text| shorten(text.trim(), 1000)))
}
