//! A reply's bytes as data: JSON, a stream of JSON values or of events, or text.

use std::borrow::Cow;

use serde_json::value::RawValue;

use crate::json::{Json, RawJson};
use crate::manifest::ReplyKind;

pub(super) const NOT_TEXT: &str = "with bytes that are not text";
const LINES_TYPES: [&str; 6] = ["ndjson", "jsonl", "json-seq", "stream+json", "json-stream", "jsonlines"];

/// What a successful reply holds.
pub(super) struct Body {
    pub data: RawJson,
    /// Set for a stream that began well and ended in an error: the system's words for it.
    pub error_event: Option<String>,
}

impl From<RawJson> for Body {
    fn from(data: RawJson) -> Self {
        Body { data, error_event: None }
    }
}

/// The text, in the charset that its type declares, and whether any of it was not valid there.
fn decode<'a>(content_type: &str, bytes: &'a [u8]) -> (Cow<'a, str>, bool) {
    let (text, _, is_damaged) = charset_of(content_type).decode(bytes);
    (text, is_damaged)
}

fn charset_of(content_type: &str) -> &'static encoding_rs::Encoding {
    let label = content_type.split(';').find_map(|parameter| parameter.trim().strip_prefix("charset="));
    let declared = label.and_then(|label| encoding_rs::Encoding::for_label(label.trim_matches('"').as_bytes()));
    declared.unwrap_or(encoding_rs::UTF_8)
}

/// Java's servers label JSON as ISO-8859-1 and send UTF-8. Text in a one-byte charset is hardly ever valid as that.
pub(super) fn in_utf8<'a>(content_type: &str, bytes: &'a [u8]) -> Cow<'a, [u8]> {
    let charset = charset_of(content_type);
    if charset == encoding_rs::UTF_8 || (charset.is_single_byte() && str::from_utf8(bytes).is_ok()) {
        return bytes.into();
    }
    match decode(content_type, bytes) {
        (text, false) => text.into_owned().into_bytes().into(),
        (_, true) => bytes.into(),
    }
}

pub(super) fn read(content_type: &str, bytes: &[u8], kind: ReplyKind) -> Result<Body, String> {
    match kind {
        ReplyKind::Any => Ok(read(content_type, bytes, ReplyKind::Auto).unwrap_or_else(|_| RawJson::default().into())),
        // The end of a log may begin in the middle of a character.
        ReplyKind::Text => Ok(RawJson::of(&decode(content_type, bytes).0).into()),
        ReplyKind::Auto if LINES_TYPES.iter().any(|kind| content_type.contains(kind)) => {
            json_values(&in_utf8(content_type, bytes))
                .map_err(|cause| format!("its JSON lines cannot be read: {cause}"))
        }
        ReplyKind::Auto if content_type.starts_with("text/event-stream") => Ok(events(&String::from_utf8_lossy(bytes))),
        ReplyKind::Auto if bytes.trim_ascii().is_empty() => Ok(RawJson::default().into()),
        ReplyKind::Auto => json_or_text(content_type, bytes),
    }
}

fn json_or_text(content_type: &str, bytes: &[u8]) -> Result<Body, String> {
    let (utf8, is_labelled) = (in_utf8(content_type, bytes), content_type.contains("json"));
    // Many systems label JSON as text or HTML, but a text reply of `007` or `true` is text.
    match RawJson::parse(&utf8) {
        Ok(json) if is_labelled || json.as_str().starts_with(['{', '[']) => Ok(json.into()),
        // Reports of progress often come as one object after another, under the label of plain JSON.
        Err(cause) if is_labelled => {
            let stream = utf8.starts_with(b"{").then(|| json_values(&utf8).ok()).flatten();
            stream.ok_or_else(|| format!("its JSON cannot be read: {cause}"))
        }
        _ if content_type.contains("html") => Err("with a web page in place of data".into()),
        _ => match decode(content_type, bytes) {
            (text, false) => Ok(RawJson::of(&text).into()),
            (_, true) => Err(NOT_TEXT.into()),
        },
    }
}

fn as_items(items: &[impl serde::Serialize]) -> Result<RawJson, String> {
    let list = serde_json::to_vec(&std::collections::BTreeMap::from([("items", items)]));
    RawJson::parse(&list.map_err(|cause| cause.to_string())?)
}

fn json_values(bytes: &[u8]) -> Result<Body, String> {
    // RFC 7464 puts a record separator before each value.
    let records = bytes.trim_prefix(b"\xEF\xBB\xBF").split(|byte| *byte == 0x1e);
    let values = records.flat_map(|record| serde_json::Deserializer::from_slice(record).into_iter::<&RawValue>());
    let values = values.collect::<Result<Vec<_>, _>>().map_err(|cause| cause.to_string())?;
    let error_in = |value: &RawValue| error_in(&Json::parse(value.get().as_bytes()).ok()?);
    let mut error_event = values.last().and_then(|last| error_in(last));
    // In a log, errors are lines like any other.
    if error_event.is_some() && values.iter().rev().skip(1).any(|value| error_in(value).is_some()) {
        error_event = None;
    }
    Ok(Body { data: as_items(&values)?, error_event })
}

/// The words of a value that is nothing but an error.
fn error_in(value: &Json) -> Option<String> {
    let own_members = ["error", "errorDetail", "errors", "code", "message", "status", "type", "object", "details"];
    let is_error = value.get("error").is_true() || value.get("type").text().eq_ignore_ascii_case("error");
    if !is_error || !value.entries().iter().all(|(name, _)| own_members.contains(&name.as_str())) {
        return None;
    }
    Some(super::complaint_of(value).unwrap_or_else(|| value.text()))
}

/// As `failed` or `response.failed`. A longer name is of one part of the work, after which the rest goes on.
fn is_failure(event: &str) -> bool {
    let words: Vec<&str> = event.split(['.', '_', '-', ':']).collect();
    words.len() <= 2 && words.last().is_some_and(|last| ["failed", "failure", "error"].contains(last))
}

/// Server-sent events, each as `{event, data}`.
fn events(text: &str) -> Body {
    let text = text.trim_prefix('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let (mut items, mut error_event, mut failure) = (Vec::new(), None, None);
    for block in text.split("\n\n") {
        let fields = || block.lines().map(|line| line.split_once(':').unwrap_or((line, "")));
        let values_of = |wanted: &str| -> Vec<&str> {
            fields().filter(|(name, _)| *name == wanted).map(|(_, value)| value.trim_prefix(' ')).collect()
        };
        let (name, lines) = (values_of("event").pop(), values_of("data"));
        if lines.is_empty() && name.is_none() {
            continue;
        }
        let text = lines.join("\n");
        let data = Json::parse(text.as_bytes()).ok().filter(|data| !data.is_scalar()).unwrap_or_else(|| text.into());
        let words = || super::complaint_of(&data).unwrap_or_else(|| data.text());
        let is_error = name.is_some_and(|name| name.eq_ignore_ascii_case("error"));
        error_event = error_event.or_else(|| if is_error { Some(words()) } else { error_in(&data) });
        // A feed may tell of failures among other things, so one of these counts only as the last.
        if data.as_str() != Some("[DONE]") {
            failure = name.filter(|name| is_failure(name)).map(|_| words());
        }
        items.push(Json::object([("event", name.unwrap_or("message").into()), ("data", data)]));
    }
    Body { data: RawJson::of(&Json::object([("items", Json::array(items))])), error_event: error_event.or(failure) }
}
