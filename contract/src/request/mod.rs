//! From a step and its scope to the request that is sent, and to the same request as it is shown.

mod api;
mod index;
mod slots;
mod styles;

use std::hash::{DefaultHasher, Hash, Hasher};

use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};

pub use self::api::{Api, Slash};
pub use self::index::ApiIndex;
pub use self::slots::Frozen;
pub use self::styles::Spelling;
use self::styles::{fields, in_one_text, pieces};
use crate::files::{map_files, raw_marker};
use crate::json::Json;
use crate::manifest::{Encoding, Place, Step};
use crate::{Error, Result};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const NOT_IN_A_COOKIE: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b',').add(b';').add(b'\\').add(b'%');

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
    #[serde(default, skip_serializing_if = "Json::is_null")]
    pub cookies: Json,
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
        let parts = |draft: &Self| {
            [&draft.path, &draft.query, &draft.headers, &draft.cookies, &draft.body].map(Json::to_string)
        };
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
        for placement in step.placed.iter().filter(|placement| placement.place != Place::Path) {
            if placement.place == Place::Body && draft.body.is_null() {
                draft.body = Json::empty_object();
            }
            let Some(value) = args.has(&placement.arg).then(|| args.get(&placement.arg)) else { continue };
            let value = placement
                .join
                .as_ref()
                .map_or_else(|| value.clone(), |separator| pieces(&value).join(separator).into());
            draft.part(placement.place).set(&placement.wire, value);
        }
        Ok(draft)
    }

    pub fn part(&mut self, place: Place) -> &mut Json {
        match place {
            Place::Path => &mut self.path,
            Place::Query => &mut self.query,
            Place::Header => &mut self.headers,
            Place::Cookie => &mut self.cookies,
            Place::Body | Place::None => &mut self.body,
        }
    }

    pub fn render(&self, step: &Step) -> Result<Request> {
        if !self.query.is_null() && !self.query.is_object() {
            return Err(Error::internal("the plugin's `query` must give an object"));
        }
        let mut query = step.api.fixed_query.clone();
        let is_fixed = |name: &str| step.api.fixed_query.iter().any(|(fixed, _)| fixed.eq_ignore_ascii_case(name));
        query.extend(texts(spelt(&self.query, step, Place::Query)).into_iter().filter(|(name, _)| !is_fixed(name)));

        let mut headers = Vec::new();
        for (name, value) in self.headers.entries().into_iter().filter(|(_, value)| !value.is_null()) {
            let value = match style_of(step, Place::Header, &name) {
                Some(style) => in_one_text(&name, &value, style, |piece| Ok::<_, Error>(piece.to_owned()))?,
                None => joined(&value, ","),
            };
            if value.contains(char::is_control) {
                return Err(Error::invalid(format!("the value for the header `{name}` has a control character")));
            }
            headers.push((name.to_ascii_lowercase(), value));
        }
        let cookies = texts(spelt(&self.cookies, step, Place::Cookie));
        if !cookies.is_empty() {
            let cookie = |(name, value): &(String, String)| {
                format!("{}={}", encode(name), utf8_percent_encode(value, NOT_IN_A_COOKIE))
            };
            headers.push(("cookie".to_owned(), Vec::from_iter(cookies.iter().map(cookie)).join("; ")));
        }
        let encoded = self.body.clone().some().map(|body| encode_body(step, &body)).transpose()?;
        let body = encoded.map(|(usual, bytes)| {
            let stated = step.content_type.clone().filter(|_| step.encoding != Encoding::Multipart);
            headers.push(("content-type".to_owned(), stated.unwrap_or(usual)));
            bytes
        });
        Ok(Request {
            method: step.api.method.clone(),
            path: step.api.fill(&self.path, |name| style_of(step, Place::Path, name))?,
            query,
            headers,
            body,
        })
    }
}

fn joined(value: &Json, separator: &str) -> String {
    value.texts().join(separator)
}

fn style_of(step: &Step, place: Place, wire: &str) -> Option<(Spelling, bool)> {
    step.placement(place, wire).and_then(|placement| Some((placement.spelling?, placement.explodes)))
}

/// The fields of a query or a form, each member in its argument's style.
fn spelt(object: &Json, step: &Step, place: Place) -> Vec<(String, Json)> {
    let spelling = |name: &str| style_of(step, place, name).map(|(spelling, _)| spelling);
    object.entries().iter().flat_map(|(name, value)| fields(name, value, spelling(name))).collect()
}

fn texts(fields: Vec<(String, Json)>) -> Vec<(String, String)> {
    fields.into_iter().map(|(name, value)| (name, value.text())).collect()
}

/// An object as a query or a form's body.
pub fn form(object: &Json) -> String {
    encode_pairs(&texts(object.entries().iter().flat_map(|(name, value)| fields(name, value, None)).collect()))
}

fn encode_pairs(pairs: &[(String, String)]) -> String {
    pairs.iter().map(|(name, value)| format!("{}={}", encode(name), encode(value))).collect::<Vec<_>>().join("&")
}

/// A file's bytes stand in it as a marker: in base64 inside JSON, and as they are elsewhere.
fn encode_body(step: &Step, body: &Json) -> Result<(String, Vec<u8>)> {
    let (content_type, text) = match step.encoding {
        Encoding::Json => ("application/json".to_owned(), map_files(body, &|file| file.get("base64")).to_string()),
        Encoding::Form
            if body
                .entries()
                .iter()
                .flat_map(|(_, value)| value.spread())
                .any(|value| raw_marker(&value).is_some()) =>
        {
            return Err(Error::internal("the plugin puts a file in a form; it needs `encoding: multipart`"));
        }
        Encoding::Form => {
            ("application/x-www-form-urlencoded".to_owned(), encode_pairs(&texts(spelt(body, step, Place::Body))))
        }
        Encoding::Raw => match raw_marker(body) {
            Some(marker) => ("application/octet-stream".to_owned(), marker),
            None => ("text/plain; charset=utf-8".to_owned(), body.text()),
        },
        Encoding::Multipart => multipart(step, body),
    };
    Ok((content_type, text.into_bytes()))
}

fn multipart(step: &Step, body: &Json) -> (String, String) {
    let quoted = |name: &str| name.replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A");
    let fields = spelt(body, step, Place::Body);
    // No file can hold a fingerprint of its own bytes, so a boundary made of those is safe without a look inside.
    let mut hasher = DefaultHasher::new();
    fields.iter().filter_map(|(_, value)| raw_marker(value)).for_each(|marker| marker.hash(&mut hasher));
    let mut boundaries =
        (0u64..).map(|attempt| format!("enact-boundary-{:016x}", hasher.finish().wrapping_add(attempt)));
    let boundary = boundaries
        .find(|boundary| !fields.iter().any(|(_, value)| value.text().contains(boundary)))
        .unwrap_or_default();
    let part = |(name, value): &(String, Json)| {
        let (rest, content) = match raw_marker(value) {
            Some(marker) => {
                let name = value.get("name").text();
                let kind = mime_guess::from_path(&name).first_or_octet_stream();
                (format!("; filename=\"{}\"\r\nContent-Type: {kind}", quoted(&name)), marker)
            }
            None if value.is_object()
                || style_of(step, Place::Body, name).is_some_and(|style| style.0 == Spelling::Json) =>
            {
                ("\r\nContent-Type: application/json".to_owned(), value.text())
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
