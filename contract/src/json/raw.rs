//! JSON as text, which is checked and passed on without being parsed.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use super::Json;
use crate::heavy;

/// Deeper values would overflow the stack of whatever walks them.
pub const MAX_DEPTH: usize = 128;
const MAX_VALUES: usize = 2_000_000;

/// Valid JSON on one line.
#[derive(Clone, Debug, PartialEq)]
pub struct RawJson(pub(super) String);

impl RawJson {
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        Self::parse_within(bytes, MAX_DEPTH)
    }

    pub fn parse_within(bytes: &[u8], deepest: usize) -> Result<Self, String> {
        let bytes = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes);
        // Checking is several times as quick as parsing.
        heavy::run(bytes.len() > 8 * heavy::BYTES, || {
            let valid: &RawValue = serde_json::from_slice(bytes).map_err(|error| error.to_string())?;
            compact(valid.get(), deepest).map(RawJson)
        })
    }

    pub(crate) fn from_valid(compact_json: String) -> Self {
        RawJson(compact_json)
    }

    pub fn of(value: &impl Serialize) -> Self {
        RawJson(serde_json::to_string(value).expect("Enact's own types serialise"))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_null(&self) -> bool {
        self.0 == "null"
    }

    pub fn value(&self) -> Result<Json, String> {
        heavy::run(self.0.len() > heavy::BYTES, || {
            check_density(&self.0)?;
            jaq_json::read::parse_single(self.0.as_bytes()).map(Json).map_err(|error| error.to_string())
        })
    }

    pub fn read<T: serde::de::DeserializeOwned>(&self) -> crate::Result<T> {
        serde_json::from_str(&self.0).map_err(crate::Error::internal)
    }
}

impl From<RawJson> for String {
    fn from(json: RawJson) -> Self {
        json.0
    }
}

impl Default for RawJson {
    fn default() -> Self {
        RawJson("null".into())
    }
}

/// Where the string that starts at `at` ends.
#[inline]
pub(crate) fn end_of_string(bytes: &[u8], mut at: usize) -> usize {
    // Most strings end sooner than a call of the vectorised search takes.
    let stop = |rest: &[u8]| {
        let near = rest.first_chunk::<16>().and_then(|near| near.iter().position(|byte| matches!(byte, b'"' | b'\\')));
        near.or_else(|| memchr::memchr2(b'"', b'\\', rest))
    };
    while let Some(length) = bytes.get(at + 1..).and_then(stop) {
        at += 1 + length;
        if bytes[at] == b'"' {
            return at;
        }
        at += 1;
    }
    bytes.len()
}

/// Refuses JSON that would take gigabytes once it is parsed.
pub fn check_density(text: &str) -> Result<(), String> {
    let (bytes, mut at, mut values) = (text.as_bytes(), 0, 0);
    while at < bytes.len() && bytes.len() > MAX_VALUES {
        match bytes[at] {
            b'"' => at = end_of_string(bytes, at),
            b',' | b'[' | b'{' if values == MAX_VALUES => {
                return Err(format!("it holds more than {MAX_VALUES} values"));
            }
            b',' | b'[' | b'{' => values += 1,
            _ => {}
        }
        at += 1;
    }
    Ok(())
}

/// For text that is not known to be JSON, before a parser with no bounds of its own gets it.
pub(crate) fn check_bounds(text: &str) -> Result<(), String> {
    check_density(text).and_then(|()| compact(text, MAX_DEPTH).map(drop))
}

/// Drops the white space between the tokens of valid JSON.
fn compact(text: &str, deepest: usize) -> Result<String, String> {
    let bytes = text.as_bytes();
    let mut line = String::with_capacity(text.len());
    let (mut at, mut kept_from, mut depth) = (0, 0, 0usize);
    while at < bytes.len() {
        match bytes[at] {
            b'"' => at = end_of_string(bytes, at),
            b' ' | b'\n' | b'\r' | b'\t' => {
                if kept_from < at {
                    line += &text[kept_from..at];
                }
                kept_from = at + 1;
            }
            b'[' | b'{' if depth == deepest => return Err(format!("it is nested more than {MAX_DEPTH} deep")),
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        at += 1;
    }
    Ok(line + &text[kept_from..])
}

impl Serialize for RawJson {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_json::from_str::<&RawValue>(&self.0).map_err(serde::ser::Error::custom)?.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for RawJson {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        compact(Box::<RawValue>::deserialize(deserializer)?.get(), MAX_DEPTH)
            .map(RawJson)
            .map_err(serde::de::Error::custom)
    }
}

/// A key that some object in this JSON gives twice, of which parsing would keep the last in silence.
pub fn repeated_key(json: &str) -> Option<String> {
    struct Members<'a>(Vec<(String, &'a RawValue)>);
    impl<'de> serde::de::Visitor<'de> for Members<'de> {
        type Value = Self;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: serde::de::MapAccess<'de>>(mut self, mut members: A) -> Result<Self, A::Error> {
            while let Some(member) = members.next_entry()? {
                self.0.push(member);
            }
            Ok(self)
        }
    }
    fn search(json: &str) -> Option<String> {
        if json.starts_with('[') {
            return serde_json::from_str::<Vec<&RawValue>>(json).ok()?.iter().find_map(|item| search(item.get()));
        }
        let mut reader = serde_json::Deserializer::from_str(Some(json).filter(|json| json.starts_with('{'))?);
        let mut seen = std::collections::HashSet::new();
        reader
            .deserialize_map(Members(Vec::new()))
            .ok()?
            .0
            .into_iter()
            .find_map(|(key, value)| seen.replace(key).or_else(|| search(value.get())))
    }
    search(RawJson::parse(json.as_bytes()).ok()?.as_str())
}
