//! Hides secrets wherever they appear, in the spellings in which systems echo them.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use regex::bytes::Regex;

use crate::json::{Json, RawJson};
use crate::request::encode;

pub const MASK: &str = "[masked]";

/// Masking a shorter value would wreck ordinary text, and hide nothing that cannot be guessed.
const SHORTEST: usize = 4;
const LONGEST_ESCAPABLE: usize = 4096;

/// A secret of letters alone, and shorter than this, may be an ordinary word too.
const LONGEST_WORD: usize = 16;

/// With the password `analytics`, the table `analytics_daily` is no echo of it. Masking that would alter the data, and
/// give the password away to whoever knows the table.
fn places_of<'a>(secret: &'a str, text: &'a [u8]) -> impl Iterator<Item = usize> + 'a {
    let is_word = secret.len() < LONGEST_WORD && secret.bytes().all(|byte| byte.is_ascii_lowercase());
    let joins = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let is_in_longer_word = move |at: usize| {
        // The last letter of an escape, as in `%3A`, `\n` or `\u003c`, is no part of a word.
        let follows_escape = matches!(
            text[..at],
            [.., b'%', _, _] | [.., b'%', b'2', b'5', _, _] | [.., b'\\', _] | [.., b'\\', b'u', _, _, _, _]
        );
        (text[..at].last().is_some_and(joins) && !follows_escape) || text.get(at + secret.len()).is_some_and(joins)
    };
    memchr::memmem::find_iter(text, secret.as_bytes()).filter(move |at| !(is_word && is_in_longer_word(*at)))
}

fn without(text: &str, secret: &str) -> String {
    let (mut masked, mut from) = (String::new(), 0);
    for at in places_of(secret, text.as_bytes()) {
        masked.extend([&text[from..at], MASK]);
        from = at + secret.len();
    }
    masked + &text[from..]
}

#[derive(Clone, Default)]
pub struct Mask {
    spellings: Vec<String>,
    escapable: Vec<Arc<Escapable>>,
}

/// A secret with punctuation in it. Each encoder escapes another part of that, in a way of its own.
struct Escapable {
    secret: String,
    /// Its longest run of letters and digits, which none escapes. The pattern is built only once that is seen.
    stem: String,
    pattern: OnceLock<Option<Regex>>,
}

impl Escapable {
    /// The longest that one character is spelt.
    const ESCAPE_BYTES: usize = 20;

    fn of(secret: &str) -> Option<Arc<Self>> {
        let stem = secret.split(|c: char| !c.is_ascii_alphanumeric()).max_by_key(|run| run.len())?;
        (stem != secret && secret.len() <= LONGEST_ESCAPABLE)
            .then(|| Arc::new(Escapable { secret: secret.to_owned(), stem: stem.to_owned(), pattern: OnceLock::new() }))
    }

    fn pattern_for(&self, text: &[u8]) -> Option<&Regex> {
        let spelt = |c: char| {
            let bytes =
                |before: &str| c.to_string().bytes().map(|byte| format!("{before}{byte:02x}")).collect::<String>();
            let units: String =
                c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!(r"\\{{1,2}}u{unit:04x}")).collect();
            let short = match c {
                _ if c.is_ascii_alphanumeric() => return c.to_string(),
                ' ' => r"|\+",
                '\n' => r"|\\{1,2}n",
                '\r' => r"|\\{1,2}r",
                '\t' => r"|\\{1,2}t",
                _ => "",
            };
            format!(r"(?:(?i:{}|{units}){short}|\\{{0,3}}{})", bytes("%(?:25)?"), bytes(r"\x"))
        };
        memchr::memmem::find(text, self.stem.as_bytes())?;
        let build = || Regex::new(&format!("(?-u){}", self.secret.chars().map(spelt).collect::<String>())).ok();
        self.pattern.get_or_init(build).as_ref()
    }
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
        self.escapable.extend(Escapable::of(secret));
        self.tidy();
    }

    pub fn joined<'a>(&'a self, other: &'a Mask) -> Cow<'a, Mask> {
        if other.spellings.is_empty() {
            return Cow::Borrowed(self);
        }
        let mut both = Mask {
            spellings: [&self.spellings[..], &other.spellings[..]].concat(),
            escapable: [&self.escapable[..], &other.escapable[..]].concat(),
        };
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
        let escaped = self.escapable.iter().map(|escapable| escapable.secret.len() * Escapable::ESCAPE_BYTES);
        escaped.chain(self.spellings.first().map(String::len)).max().unwrap_or(0)
    }

    pub fn appears_in(&self, text: impl AsRef<[u8]>) -> bool {
        let text = text.as_ref();
        self.spellings.iter().any(|secret| places_of(secret, text).next().is_some())
            || self
                .escapable
                .iter()
                .any(|secret| secret.pattern_for(text).is_some_and(|pattern| pattern.is_match(text)))
    }

    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if !self.appears_in(text) {
            return text.into();
        }
        let masked = self.spellings.iter().fold(text.to_owned(), |text, secret| without(&text, secret));
        let hide = |text: String, secret: &Arc<Escapable>| match secret.pattern_for(text.as_bytes()) {
            Some(pattern) => {
                String::from_utf8_lossy(&pattern.replace_all(text.as_bytes(), MASK.as_bytes())).into_owned()
            }
            None => text,
        };
        self.escapable.iter().fold(masked, hide).into()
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
        for echo in [
            "a&b/c d1",
            r"a\u0026b\/c d1",
            "a%26b%2Fc%20d1",
            "a%26b%2Fc+d1",
            "a%26b/c%20d1",
            "a%26b%2fc d1",
            r"a\\u0026b\\/c d1",
            "YSZiL2MgZDE",
        ] {
            let reply = RawJson::parse(format!(r#"{{"said":"bad {echo}!"}}"#).as_bytes()).unwrap();
            assert_eq!(mask.json(reply).unwrap().as_str(), r#"{"said":"bad [masked]!"}"#, "{echo}");
        }
    }

    #[test]
    fn a_password_that_is_a_word_is_masked_only_where_it_stands_alone() {
        let mut mask = Mask::default();
        mask.add("analytics");
        assert_eq!(mask.text("analytics_daily webanalytics"), "analytics_daily webanalytics");
        assert_eq!(
            mask.text(r"app:analytics@ app%3Aanalytics \nanalytics"),
            r"app:[masked]@ app%3A[masked] \n[masked]"
        );
    }

    #[test]
    fn masking_leaves_json_valid() {
        let mut mask = Mask::default();
        mask.add("true");
        let reply = RawJson::parse(br#"{"a":true,"b":"true"}"#).unwrap();
        assert_eq!(mask.json(reply).unwrap().as_str(), r#"{"a":true,"b":"[masked]"}"#);
    }
}
