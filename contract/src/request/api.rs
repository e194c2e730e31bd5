//! An API: a method, a path template, any fixed query and any operation.

use std::fmt;

use serde::Deserialize;

use super::{Spelling, encode, encode_pairs, in_one_text};
use crate::args::kebab;
use crate::json::Json;
use crate::{Error, Result};

const METHODS: [&str; 7] = ["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"];

#[derive(Clone, Debug)]
pub struct Api {
    pub method: String,
    parts: Vec<Part>,
    pub fixed_query: Vec<(String, String)>,
    pub operation: Option<String>,
}

#[derive(Clone, Debug)]
enum Part {
    Literal(String),
    Parameter(String, Option<Slash>),
}

/// What becomes of a `/` in a path parameter. Without one of these it is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Slash {
    Keep,
    Encode,
    EncodeTwice,
}

impl Api {
    /// `POST /repos/{repo}/issues?Action=Create`
    pub fn parse(request: &str, operation: Option<String>) -> Result<Self, String> {
        let (method, target) = request.trim().split_once(' ').unwrap_or((request, ""));
        if !METHODS.contains(&method) {
            return Err(format!("start with one of {}, as in `GET /users/{{id}}`", METHODS.join(", ")));
        }
        let (path, query) = target.trim().split_once('?').unwrap_or((target.trim(), ""));
        // Written again without an empty query, the path would lose this anyway.
        let path = path.trim_end();
        if !path.starts_with('/') || path.starts_with("//") {
            return Err("give a path that starts with `/`; the address is the gateway's business".into());
        }
        let is_dots = |segment: &str| matches!(segment.to_ascii_lowercase().replace("%2e", ".").as_str(), "." | "..");
        if path.contains(['#', '\\', ' ']) || path.contains(char::is_control) || path.split('/').any(is_dots) {
            return Err("a path cannot hold `.`, `..`, `#`, a backslash or a space".into());
        }
        if query.contains('{') {
            return Err("the query here is fixed; an argument goes to the query with `in: query`".into());
        }
        let mut parts = Vec::new();
        let mut rest = path;
        while let Some((literal, after)) = rest.split_once('{') {
            let (name, after) = after
                .split_once('}')
                .filter(|(name, _)| !name.is_empty() && !name.contains(['{', '/']))
                .ok_or("a `{` has no name or no `}`")?;
            parts.extend([Part::Literal(literal.to_owned()), Part::Parameter(name.to_owned(), None)]);
            rest = after;
        }
        parts.push(Part::Literal(rest.to_owned()));
        Ok(Api {
            method: method.to_owned(),
            parts,
            fixed_query: form_urlencoded::parse(query.as_bytes()).into_owned().collect(),
            operation,
        })
    }

    pub fn parameters(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().filter_map(|part| match part {
            Part::Parameter(name, _) => Some(name.as_str()),
            Part::Literal(_) => None,
        })
    }

    pub fn allow_slash(&mut self, parameter: &str, allowed: Slash) {
        for part in &mut self.parts {
            if let Part::Parameter(name, slash) = part
                && name == parameter
            {
                *slash = Some(allowed);
            }
        }
    }

    /// The parameters' decoded values, if this API could have given `path`.
    pub fn values_in(&self, path: &str) -> Option<Vec<(&str, String)>> {
        fn read<'a>(parts: &'a [Part], path: &str) -> Option<Vec<(&'a str, String)>> {
            match parts {
                [] => path.is_empty().then(Vec::new),
                [Part::Literal(text), rest @ ..] => read(rest, path.strip_prefix(text.as_str())?),
                [Part::Parameter(name, slash), rest @ ..] => {
                    let longest = path.find('/').filter(|_| *slash != Some(Slash::Keep)).unwrap_or(path.len());
                    let (end, mut values) = (1..=longest).find_map(|end| Some((end, read(rest, path.get(end..)?)?)))?;
                    values.push((
                        name,
                        percent_encoding::percent_decode_str(&path[..end]).decode_utf8_lossy().into_owned(),
                    ));
                    Some(values)
                }
            }
        }
        read(&self.parts, path)
    }

    /// Whether arguments go to the query by default.
    pub fn takes_query(&self) -> bool {
        !matches!(self.method.as_str(), "POST" | "PUT" | "PATCH")
    }

    /// The same for every manifest that means this API, whatever it calls the parameters. `{+}` may span segments.
    pub fn identity(&self) -> String {
        let mut query = self.fixed_query.clone();
        query.sort();
        self.spell(|_, spans| if spans { "{+}" } else { "{}" }.to_owned(), &query)
    }

    /// Takes ` #operation` off the end of a request.
    pub fn split_operation(text: &str) -> (&str, Option<String>) {
        text.split_once(" #").map_or((text, None), |(request, name)| (request, Some(name.to_owned())))
    }

    /// The API of an `identity`.
    pub fn from_identity(identity: &str) -> Option<Self> {
        let (request, operation) = Self::split_operation(identity);
        let mut api = Self::parse(&request.replace("{}", "{_}"), operation).ok()?;
        api.allow_slash("+", Slash::Keep);
        Some(api)
    }

    /// `parameter` spells one from its name, and from whether it may span segments.
    pub fn template(&self, parameter: impl Fn(&str, bool) -> String) -> String {
        let spell = |part: &Part| match part {
            Part::Literal(text) => text.clone(),
            Part::Parameter(name, slash) => parameter(name, *slash == Some(Slash::Keep)),
        };
        self.parts.iter().map(spell).collect()
    }

    fn spell(&self, parameter: impl Fn(&str, bool) -> String, query: &[(String, String)]) -> String {
        let query = if query.is_empty() { String::new() } else { format!("?{}", encode_pairs(query)) };
        let operation = self.operation.as_ref().map(|name| format!(" #{name}")).unwrap_or_default();
        format!("{} {}{query}{operation}", self.method, self.template(parameter))
    }

    /// The encoded path, with each value kept inside its slot.
    pub(super) fn fill(&self, values: &Json, style_of: impl Fn(&str) -> Option<(Spelling, bool)>) -> Result<String> {
        let fill = |part: &Part| match part {
            Part::Literal(text) => Ok(text.clone()),
            Part::Parameter(name, slash) => spell_value(name, &values.get(name), *slash, style_of(name))
                .map_err(|cause| Error::invalid(format!("--{} {cause}", kebab(name)))),
        };
        self.parts.iter().map(fill).collect()
    }
}

fn spell_value(
    name: &str,
    value: &Json,
    slash: Option<Slash>,
    style: Option<(Spelling, bool)>,
) -> Result<String, &'static str> {
    match (style, value.as_str()) {
        _ if value.is_null() => Err("is required"),
        (None, _) => path_value(&super::joined(value, ","), slash),
        // A list may be typed with its commas.
        (Some(style), Some(text)) if style.0 != Spelling::Json => {
            let items = Json::array(text.split(',').map(Json::from));
            in_one_text(&encode(name), &items, style, |piece| path_value(piece, slash))
        }
        (Some(style), _) => in_one_text(&encode(name), value, style, |piece| path_value(piece, slash)),
    }
}

fn path_value(text: &str, slash: Option<Slash>) -> Result<String, &'static str> {
    if text.contains(char::is_control) {
        return Err("cannot hold a control character");
    }
    if slash.is_none() && text.contains('/') {
        return Err("cannot hold `/`, unless the plugin gives it `slash: keep` or `slash: encode`");
    }
    // Some servers decode before they route, read a backslash as a slash, or drop what follows `;`.
    let steps_aside = |segment: &str| matches!(segment.split(';').next(), Some("." | ".."));
    if text.split(['/', '\\']).any(steps_aside) {
        return Err("cannot hold `.` or `..` as a part of a path");
    }
    if text.split('/').count() > 64 {
        return Err("cannot have more than 64 parts");
    }
    if text.is_empty() || (slash == Some(Slash::Keep) && text.split('/').any(str::is_empty)) {
        return Err("cannot be empty, or have an empty part");
    }
    Ok(match slash {
        None | Some(Slash::Encode) => encode(text),
        Some(Slash::Keep) => encode(text).replace("%2F", "/"),
        Some(Slash::EncodeTwice) => encode(text).replace("%2F", "%252F"),
    })
}

impl fmt::Display for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spell(|name, _| format!("{{{name}}}"), &self.fixed_query))
    }
}
