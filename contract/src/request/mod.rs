//! From a step and its scope to the request that is sent, and to the same request as it is shown.

mod api;
mod index;
mod slots;

use std::hash::{DefaultHasher, Hash, Hasher};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};

pub use self::api::{Api, Slash};
pub use self::index::ApiIndex;
pub use self::slots::Frozen;
use crate::files::{map_files, raw_marker};
use crate::json::Json;
use crate::manifest::{Encoding, Place, Step};
use crate::{Error, Result};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Percent-encodes all but letters, digits and `-._~`.
pub fn encode(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

pub fn decode(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// A request's values, before they are encoded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    pub path: Json,
    pub query: Json,
    pub headers: Json,
    /// Null for no body.
    pub body: Json,
}

/// A request without its system's address and credentials.
#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub method: String,
    /// Encoded.
    pub path: String,
    pub query: Vec<(String, String)>,
    pub headers: Vec<(String, String)>,
    pub body: Option<Vec<u8>>,
}

impl Request {
    /// The path and the encoded query.
    pub fn target(&self) -> String {
        if self.query.is_empty() { self.path.clone() } else { format!("{}?{}", self.path, encode_pairs(&self.query)) }
    }
}

impl Draft {
    pub fn new(step: &Step, scope: &Json) -> Result<Self> {
        let draft = Self::evaluate(step, scope)?;
        for (name, file) in scope.get("args").entries().into_iter().filter(|(_, value)| raw_marker(value).is_some()) {
            draft.check_only_places(step, scope, &name, &file)?;
        }
        Ok(draft)
    }

    /// A file's `base64` is a marker, so whatever is computed from it would be wrong. If it is only placed, another
    /// marker gives the same request.
    fn check_only_places(&self, step: &Step, scope: &Json, name: &str, file: &Json) -> Result<()> {
        let marker = file.get("base64").text();
        let other = format!("Z+/{marker}=");
        let mut scope = scope.clone();
        scope.set_at(&["args", name, "base64"], other.as_str().into());
        let mut again = Self::evaluate(step, &scope)?;
        again.body = again.body.map_strings(&|text| Some(text.replace(&other, &marker).into()));
        let parts = |draft: &Self| [&draft.path, &draft.query, &draft.headers, &draft.body].map(Json::to_string);
        if parts(self) == parts(&again) {
            return Ok(());
        }
        Err(Error::internal(format!("the plugin computes with `.args.{name}.base64`, or puts it outside the body"))
            .hint("it may only be placed in the body; `size` and `sha256` describe the file"))
    }

    fn evaluate(step: &Step, scope: &Json) -> Result<Self> {
        let args = scope.get("args");
        let evaluate = |expr: &Option<crate::expr::Expr>| expr.as_ref().map_or(Ok(Json::NULL), |expr| expr.eval(scope));
        let mut draft = Draft { query: evaluate(&step.query)?, body: evaluate(&step.body)?, ..Draft::default() };
        for name in step.api.parameters() {
            let value = match step.with.iter().find(|(given, _)| given == name) {
                Some((_, expr)) => expr.eval(scope)?,
                None if name == "order" && !scope.get("order").is_null() => scope.get("order"),
                None => args.get(name),
            };
            draft.path.set(name, value);
        }
        for (name, expr) in &step.headers {
            draft.headers.set(name, expr.eval(scope)?);
        }
        for placement in &step.placed {
            if placement.place == Place::Body && draft.body.is_null() {
                draft.body = Json::empty_object();
            }
            let Some(value) = args.has(&placement.arg).then(|| args.get(&placement.arg)) else { continue };
            let value =
                placement.join.as_ref().map_or_else(|| value.clone(), |separator| joined(&value, separator).into());
            draft.part(placement.place).set(&placement.wire, value);
        }
        Ok(draft)
    }

    pub fn part(&mut self, place: Place) -> &mut Json {
        match place {
            Place::Path => &mut self.path,
            Place::Query => &mut self.query,
            Place::Header => &mut self.headers,
            Place::Body | Place::None => &mut self.body,
        }
    }

    pub fn render(&self, step: &Step) -> Result<Request> {
        if !self.query.is_null() && !self.query.is_object() {
            return Err(Error::internal("the plugin's `query` must give an object"));
        }
        let mut query = step.api.fixed_query.clone();
        let is_fixed = |name: &str| step.api.fixed_query.iter().any(|(fixed, _)| fixed.eq_ignore_ascii_case(name));
        query.extend(pairs(&self.query).into_iter().filter(|(name, _)| !is_fixed(name)));

        let mut headers = Vec::new();
        for (name, value) in self.headers.entries().into_iter().filter(|(_, value)| !value.is_null()) {
            let value = joined(&value, ",");
            if value.contains(char::is_control) {
                return Err(Error::invalid(format!("the value for the header `{name}` has a control character")));
            }
            headers.push((name.to_ascii_lowercase(), value));
        }
        let encoded = self.body.clone().some().map(|body| encode_body(step.encoding, &body)).transpose()?;
        let body = encoded.map(|(usual, bytes)| {
            let stated = step.content_type.clone().filter(|_| step.encoding != Encoding::Multipart);
            headers.push(("content-type".to_owned(), stated.unwrap_or(usual)));
            bytes
        });
        Ok(Request { method: step.api.method.clone(), path: step.api.fill(&self.path)?, query, headers, body })
    }
}

fn joined(value: &Json, separator: &str) -> String {
    value.texts().join(separator)
}

/// An object as names and texts: an array repeats its name, and null is left out.
fn pairs(object: &Json) -> Vec<(String, String)> {
    let repeated =
        |(name, value): (String, Json)| value.spread().into_iter().map(move |item| (name.clone(), item.text()));
    object.entries().into_iter().flat_map(repeated).collect()
}

/// An object as a query or a form's body.
pub fn form(object: &Json) -> String {
    encode_pairs(&pairs(object))
}

fn encode_pairs(pairs: &[(String, String)]) -> String {
    pairs.iter().map(|(name, value)| format!("{}={}", encode(name), encode(value))).collect::<Vec<_>>().join("&")
}

/// A file's bytes stand in it as a marker: in base64 inside JSON, and as they are elsewhere.
fn encode_body(encoding: Encoding, body: &Json) -> Result<(String, Vec<u8>)> {
    let (content_type, text) = match encoding {
        Encoding::Json => ("application/json".to_owned(), map_files(body, &|file| file.get("base64")).to_string()),
        Encoding::Form if body.entries().iter().any(|(_, value)| raw_marker(value).is_some()) => {
            return Err(Error::internal("the plugin puts a file in a form; it needs `encoding: multipart`"));
        }
        Encoding::Form => ("application/x-www-form-urlencoded".to_owned(), form(body)),
        Encoding::Raw => match raw_marker(body) {
            Some(marker) => ("application/octet-stream".to_owned(), marker),
            None => ("text/plain; charset=utf-8".to_owned(), body.text()),
        },
        Encoding::Multipart => multipart(body),
    };
    Ok((content_type, text.into_bytes()))
}

fn multipart(body: &Json) -> (String, String) {
    let quoted = |name: &str| name.replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A");
    let members = body.entries();
    let fields: Vec<(&String, Json)> =
        members.iter().flat_map(|(name, value)| value.spread().into_iter().map(move |item| (name, item))).collect();
    // No file can hold a fingerprint of its own bytes, so a boundary made of those is safe without a look inside.
    let mut hasher = DefaultHasher::new();
    fields.iter().filter_map(|(_, value)| raw_marker(value)).for_each(|marker| marker.hash(&mut hasher));
    let mut boundaries =
        (0u64..).map(|attempt| format!("enact-boundary-{:016x}", hasher.finish().wrapping_add(attempt)));
    let boundary = boundaries
        .find(|boundary| !fields.iter().any(|(_, value)| value.text().contains(boundary)))
        .unwrap_or_default();
    let part = |(name, value): &(&String, Json)| {
        let (rest, content) = match raw_marker(value) {
            Some(marker) => {
                let name = value.get("name").text();
                let kind = mime_guess::from_path(&name).first_or_octet_stream();
                (format!("; filename=\"{}\"\r\nContent-Type: {kind}", quoted(&name)), marker)
            }
            None => (String::new(), value.text()),
        };
        format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{}\"{rest}\r\n\r\n{content}\r\n", quoted(name))
    };
    (
        format!("multipart/form-data; boundary={boundary}"),
        fields.iter().map(part).collect::<String>() + &format!("--{boundary}--\r\n"),
    )
}

#[cfg(test)]
mod tests;
