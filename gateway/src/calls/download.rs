//! A reply that is a file: streamed to the caller, and checked before the answer says to keep it.

use bytes::Bytes;
use enact_contract::call::Call;
use enact_contract::envelope::Answer;
use enact_contract::expr::Expr;
use enact_contract::files::{self, DEFAULT_DOWNLOAD_BYTES, size_in_words};
use enact_contract::json::Json;
use enact_contract::manifest::{Command, Step};
use enact_contract::mask::Mask;
use enact_contract::reply::Reply;
use enact_contract::request::Draft;
use enact_contract::risk::Effect;
use enact_contract::scope::Scope;
use enact_contract::text::{shorten, visible};
use enact_contract::{Code, Error, Result};
use ring::digest;
use serde_json::json;
use tracing::Instrument;

use super::Plan;
use crate::Gateway;
use crate::api::{Piece, Sink};
use crate::audit::{Entry, Event};
use crate::policy::{Caller, Permit};
use crate::systems::{Endpoint, compression_of, headers_of, span_of};

/// A JSON reply up to this size may be an error that came with HTTP 200.
const ERROR_BYTES: usize = 64 << 10;

/// The file's bytes as they arrive.
struct Incoming<'a> {
    endpoint: &'a Endpoint,
    step: &'a Step,
    response: reqwest::Response,
    mask: Mask,
    /// Read already, to look for an error.
    ahead: Option<Bytes>,
}

/// Whether the reply goes to the caller as it comes. Otherwise `--output` saves the answer's data.
pub(super) fn streams(caller: &Caller, call: &Call, command: &Command) -> bool {
    let waits = command.steps.iter().any(|step| step.wait.is_some());
    // As a file, an ordinary reply would reach a grant with the system's address in it.
    let is_saved_whole = command.usage.downloads || (caller.grant().is_none() && !waits);
    call.may_download(&command.usage) && is_saved_whole && !call.dry_run
}

fn is_json(response: &reqwest::Response) -> bool {
    let kind = response.headers().get("content-type").and_then(|kind| kind.to_str().ok());
    kind.is_some_and(|kind| kind.to_ascii_lowercase().contains("json"))
}

impl Gateway {
    pub(super) async fn save_reply(
        &self,
        _: Permit,
        caller: &Caller,
        call: &Call,
        mut plan: Plan,
        entry: &Entry,
    ) -> Result<Answer> {
        let sink =
            &plan.listener.take().ok_or_else(|| Error::invalid("a download needs a client that can save files"))?;
        let command = plan.command.clone();
        let download = command.download.clone().unwrap_or_default();
        for arg in &command.usage.args {
            let texts = plan.scope.get("args").get(&arg.name).spread();
            let checked = texts.iter().filter_map(Json::as_str).try_for_each(files::check_remote_path);
            checked.map_err(|cause| Error::invalid(format!("--{} {cause}", arg.flag)))?;
        }
        let (step, earlier) = command.steps.split_last().expect("a command has a step");
        self.read_steps(&mut plan, earlier).await?;
        if !step.applies(&plan.scope)? {
            return plan.answer(call);
        }
        let request = Draft::new(step, &plan.scope)?.render(step)?;
        let endpoint = plan.target.endpoint(step);
        let mut link = None;
        if let Some(expr) = &download.link {
            plan.scope =
                plan.scope.seeing(&self.fetch(&plan.target, &plan.sender, step, &request, &plan.scope).await?)?;
            link = Some(
                expr.describe(&plan.scope).ok_or_else(|| endpoint.fault(Code::NotFound, "gave no link to a file"))?,
            );
        }
        self.refuse_riskier(step, &request).await?;
        let _place = endpoint.enter().await?;
        let (response, used) =
            endpoint.open(link.as_deref(), &plan.sender, step, &request, true).instrument(span_of(step)).await?;
        let mask = used.mask(&plan.sender).into_owned();
        // JSON may spell a secret in ways that only parsing it can mask.
        let is_data = command.download.is_none() && is_json(&response);
        if !response.status().is_success() || is_data {
            let patience = step.timeout.unwrap_or(endpoint.site.timeout);
            let too_slow = |_| endpoint.fault(Code::Unavailable, "did not finish its reply in time");
            let reply = tokio::time::timeout(patience, endpoint.receive(response, step.reply, &mask))
                .await
                .map_err(too_slow)??;
            if let Err(error) = reply.judge(step, Effect::Read, &plan.scope) {
                return Err(endpoint.reconsider(error, &plan.sender, &used, false).await);
            }
            if command.download.is_some() {
                return Err(endpoint.fault(Code::SystemError, "did not give the file"));
            }
            plan.scope = plan.scope.seeing(&reply)?;
            plan.scope.keep(step)?;
            return plan.answer(call);
        }
        let mut incoming = Incoming { endpoint, step, response, mask, ahead: None };
        let declared = incoming.response.content_length();
        let scope = incoming.look_for_error(&plan.scope).await?;

        let fact = |expr: &Option<Expr>| {
            expr.as_ref().map_or(Ok(None), |expr| expr.eval(&scope).map(|value| value.some_text()))
        };
        let (sha256, size) =
            (fact(&download.sha256)?, fact(&download.size)?.and_then(|size| size.parse().ok()).or(declared));
        let mut name = match &call.output {
            Some(_) => None,
            None => Some(file_name(
                endpoint,
                fact(&download.name)?,
                &scope,
                &last_path_argument(&plan, step, link.as_deref(), &request.path),
            )?),
        };
        // A stated checksum says that these very bytes are the file.
        if let Some(compression) = compression_of(&incoming.response).filter(|_| sha256.is_none()) {
            match (name.as_mut(), call.output.as_deref()) {
                (Some(name), _) => *name += files::missing_suffix(name, compression).unwrap_or_default(),
                (None, output) => check_output(endpoint, output.unwrap_or_default(), compression)?,
            }
        }
        let cap = call.max_size.or(download.max_size).unwrap_or(DEFAULT_DOWNLOAD_BYTES);
        let cap = caller.grant().map_or(cap, |grant| cap.min(grant.max_download));
        if let Some(size) = size.filter(|size| *size > cap) {
            return Err(too_large(endpoint, &size_in_words(size), cap));
        }
        self.audit.record(&Entry { event: Event::Downloading, ..entry.clone() }).await?;
        forward(sink, Piece::Begin { name: name.clone(), size }).await?;
        let (received, digest) = incoming.pass_on(sink, cap, size).await?;
        if let Some(stated) = sha256.as_ref().filter(|stated| !files::states_digest(stated, digest.as_ref())) {
            return Err(endpoint.fault(
                Code::ChecksumMismatch,
                &format!("stated the SHA-256 {}, but the bytes have {}", shorten(stated, 80), hex::encode(digest)),
            ));
        }
        let path = call.output.clone().or(name);
        let mut answer = Answer::new(
            &json!({"path": path, "size": received, "sha256": hex::encode(digest), "verified": sha256.is_some()}),
        );
        answer.meta.next = command.suggestions(&scope, &call.target_words());
        answer.meta.warnings.extend(command.warning(&scope));
        Ok(answer)
    }
}

fn too_large(endpoint: &Endpoint, size: &str, cap: u64) -> Error {
    endpoint
        .fault(Code::TooLarge, &format!("has a file of {size}, and the cap is {}", size_in_words(cap)))
        .hint("if the user wants it, raise the cap with --max-size, as in --max-size 500MB; a grant's own cap stays")
}

fn check_output(endpoint: &Endpoint, output: &str, compression: &str) -> Result<()> {
    files::missing_suffix(output, compression).map_or(Ok(()), |suffix| {
        let error = endpoint.fault(Code::SystemError, &format!("sends this file compressed with {compression}"));
        Err(error.hint(format!("save it under a name that ends in {suffix}, and unpack it")))
    })
}

async fn forward(sink: &Sink, piece: Piece) -> Result<()> {
    sink.send(piece).await.map_err(|_| Code::Cancelled.error("the caller did not take the file"))
}

/// The path that best names the file: the link's, an argument's such as `?path=`, or the request's own.
fn last_path_argument(plan: &Plan, step: &Step, link: Option<&str>, path: &str) -> String {
    let names_a_file = |name: &str| ["path", "file"].iter().any(|word| name.to_lowercase().contains(word));
    let argument = step
        .placed
        .iter()
        .filter(|placed| names_a_file(&placed.arg))
        .find_map(|placed| plan.scope.at(["args", &placed.arg]).some_text());
    let decoded = |path: &str| enact_contract::request::decode(path.split(['?', '#']).next().unwrap_or_default());
    link.map(decoded).or(argument).unwrap_or_else(|| decoded(path))
}

fn file_name(endpoint: &Endpoint, stated: Option<String>, scope: &Scope, path: &str) -> Result<String> {
    let disposed = || files::disposition_name(scope.at(["headers", "content-disposition"]).as_str()?);
    let name = stated
        .or_else(disposed)
        .unwrap_or_else(|| path.trim_end_matches('/').rsplit('/').next().unwrap_or_default().to_owned());
    let refusal = |cause| {
        endpoint
            .fault(Code::SystemError, &format!("names the file \"{}\", which {cause}", visible(&shorten(&name, 100))))
            .hint("name it yourself with --output FILE")
    };
    files::check_file_name(&name).map_err(refusal)?;
    Ok(name)
}

impl Incoming<'_> {
    async fn chunk(&mut self) -> Result<Option<Bytes>> {
        match self.ahead.take() {
            Some(chunk) => Ok(Some(chunk)),
            None => {
                self.endpoint
                    .within(Some(self.step.timeout.unwrap_or(self.endpoint.site.timeout)), self.response.chunk())
                    .await
            }
        }
    }

    /// Gives the scope with the file's headers, unless what came is not the file.
    async fn look_for_error(&mut self, scope: &Scope) -> Result<Scope> {
        let (status, headers) = (self.response.status().as_u16(), headers_of(&self.response));
        let reply = |bytes: &[u8], mask: &Mask| Reply::new(status, headers.clone(), bytes, Default::default(), mask);
        let empty = reply(b"", &self.mask);
        if status == 206 {
            return Err(self.endpoint.fault(Code::SystemError, "sent only a part of the file"));
        }
        if is_json(&self.response) && !self.step.errors.is_empty() {
            let mut start = Vec::new();
            while start.len() <= ERROR_BYTES
                && let Some(chunk) = self.chunk().await?
            {
                start.extend_from_slice(&chunk);
            }
            let whole = reply(&start, &self.mask);
            if whole.body.is_ok() {
                whole.judge(self.step, Effect::Read, scope)?;
            }
            self.ahead = Some(start.into());
        }
        Ok(scope.seeing(&empty)?.with("body", scope.get("body")))
    }

    async fn pass_on(&mut self, sink: &Sink, cap: u64, expected: Option<u64>) -> Result<(u64, digest::Digest)> {
        let (mut received, mut sha256, mut seam) = (0, digest::Context::new(&digest::SHA256), Vec::new());
        let overlap = self.mask.longest();
        loop {
            let chunk = tokio::select! {
                chunk = self.chunk() => chunk,
                () = sink.closed() => Err(Code::Cancelled.error("the caller did not take the file")),
            };
            let chunk = chunk.map_err(|mut error| {
                error.message += &format!(
                    ", after {received} bytes{}",
                    expected.map(|size| format!(" of {size}")).unwrap_or_default()
                );
                error
            });
            let Some(chunk) = chunk? else { break };
            received += chunk.len() as u64;
            if received > cap {
                return Err(too_large(self.endpoint, "unstated size", cap));
            }
            // A file cannot be masked, so one that holds a secret is not passed on.
            seam.extend_from_slice(&chunk[..overlap.min(chunk.len())]);
            if self.mask.appears_in(&seam) || self.mask.appears_in(&chunk) {
                return Err(self.endpoint.fault(Code::Forbidden, "sent a file that holds the call's own secret"));
            }
            seam = if chunk.len() >= overlap {
                chunk[chunk.len() - overlap..].to_vec()
            } else {
                seam.split_off(seam.len().saturating_sub(overlap))
            };
            sha256.update(&chunk);
            forward(sink, Piece::Data(chunk)).await?;
        }
        match expected.filter(|size| *size != received) {
            Some(size) => {
                Err(self.endpoint.fault(Code::ChecksumMismatch, &format!("stated {size} bytes, but sent {received}")))
            }
            None => Ok((received, sha256.finish())),
        }
    }
}
