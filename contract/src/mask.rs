//! Hides secrets wherever they appear, in the spellings in which systems echo them.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use crate::json::{Json, RawJson};
use crate::request::encode;

pub const MASK: &str = "[masked]";

/// Masking a shorter value would wreck ordinary text, and hide nothing that cannot be guessed.
const SHORTEST: usize = 4;

#[derive(Clone, Default)]
pub struct Mask {
    spellings: Vec<String>,
}

impl Mask {
    pub fn add(&mut self, secret: &str) {
        if secret.len() < SHORTEST {
            return;
        }
        let quoted = RawJson::of(&secret);
        self.spellings.extend([
            secret.to_owned(),
            quoted.as_str()[1..quoted.as_str().len() - 1].to_owned(),
            encode(secret),
            form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
            STANDARD_NO_PAD.encode(secret),
        ]);
        self.tidy();
    }

    pub fn joined<'a>(&'a self, other: &'a Mask) -> Cow<'a, Mask> {
        if other.spellings.is_empty() {
            return Cow::Borrowed(self);
        }
        let mut both = Mask { spellings: [&self.spellings[..], &other.spellings[..]].concat() };
        both.tidy();
        Cow::Owned(both)
    }

    /// Longest first, so that a secret which contains another is masked whole.
    fn tidy(&mut self) {
        self.spellings.sort_by(|a, b| b.len().cmp(&a.len()).then_with(|| a.cmp(b)));
        self.spellings.dedup();
    }

    /// The length of the longest spelling, which a search across chunks must overlap by.
    pub fn longest(&self) -> usize {
        self.spellings.first().map_or(0, String::len)
    }

    pub fn appears_in(&self, text: impl AsRef<[u8]>) -> bool {
        self.spellings.iter().any(|secret| memchr::memmem::find(text.as_ref(), secret.as_bytes()).is_some())
    }

    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if !self.appears_in(text) {
            return text.into();
        }
        self.spellings.iter().fold(text.to_owned(), |text, secret| text.replace(secret, MASK)).into()
    }

    pub fn value(&self, value: &Json) -> Json {
        if self.spellings.is_empty() {
            return value.clone();
        }
        value.map_strings(&|text| self.appears_in(text).then(|| self.text(text).into_owned().into()))
    }

    /// Parses the JSON only when a secret may be in it.
    pub fn json(&self, raw: RawJson) -> Result<RawJson, String> {
        if !self.appears_in(raw.as_str()) && !self.may_be_escaped_in(raw.as_str()) {
            return Ok(raw);
        }
        Ok(RawJson::of(&self.value(&raw.value()?)))
    }

    /// Whether the JSON writes any character of a secret as an escape, as Go does `&` and PHP does `/`.
    fn may_be_escaped_in(&self, json: &str) -> bool {
        !self.spellings.is_empty()
            && memchr::memchr_iter(b'\\', json.as_bytes()).any(|at| {
                let escaped = match json.as_bytes().get(at + 1) {
                    Some(b'/') => Some(u32::from('/')),
                    Some(b'u') => json.get(at + 2..at + 6).and_then(|hex| u32::from_str_radix(hex, 16).ok()),
                    _ => None,
                };
                escaped.is_some_and(|code| {
                    self.spellings
                        .iter()
                        .any(|secret| char::from_u32(code).map_or(!secret.is_ascii(), |c| secret.contains(c)))
                })
            })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_masked_however_a_system_spells_it() {
        let mut mask = Mask::default();
        mask.add("a&b/c d1");
        for echo in ["a&b/c d1", r"a\u0026b\/c d1", "a%26b%2Fc%20d1", "a%26b%2Fc+d1", "YSZiL2MgZDE"] {
            let reply = RawJson::parse(format!(r#"{{"said":"bad {echo}!"}}"#).as_bytes()).unwrap();
            assert_eq!(mask.json(reply).unwrap().as_str(), r#"{"said":"bad [masked]!"}"#, "{echo}");
        }
    }

    #[test]
    fn masking_leaves_json_valid() {
        let mut mask = Mask::default();
        mask.add("true");
        let reply = RawJson::parse(br#"{"a":true,"b":"true"}"#).unwrap();
        assert_eq!(mask.json(reply).unwrap().as_str(), r#"{"a":true,"b":"[masked]"}"#);
    }
}
