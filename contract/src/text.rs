//! Text that people type, save and read.

use std::borrow::Cow;
use std::time::Duration;

use crate::{Error, Result};

/// Gives unit enums the `Display` and `FromStr` that match their serialised names.
#[macro_export]
macro_rules! display_as_serialized {
    ($($name:ty),+) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                serde::Serialize::serialize(self, f)
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::Error;
            fn from_str(name: &str) -> $crate::Result<Self> {
                let name = serde::de::value::StrDeserializer::<serde::de::value::Error>::new(name);
                serde::Deserialize::deserialize(name).map_err($crate::Error::internal)
            }
        }
    )+};
}

/// A file's text: UTF-8, or what its byte-order mark says.
pub fn decode<'a>(name: &str, bytes: &'a [u8]) -> Result<Cow<'a, str>> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text),
        _ => Err(Error::invalid(format!("{name} is not UTF-8 text")).hint("save it as UTF-8")),
    }
}

/// A parser's complaint. It may trip over an odd space a line later, and never names one.
pub fn mistake_at(file: &str, text: &str, line: usize, cause: &str) -> Error {
    let mut near = (1..).zip(text.lines()).take(line).skip(line.saturating_sub(2));
    let odd = near.find(|(_, words): &(usize, _)| words.contains(['\u{A0}', '\u{3000}']));
    let odd = odd.map(|(line, _)| format!("; line {line} has a no-break or full-width space")).unwrap_or_default();
    Error::invalid(format!("{file}:{line}: {cause}{odd}"))
}

/// The candidate that `typed` most likely misspells.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::damerau_levenshtein(&typed, &candidate.to_lowercase()), candidate))
        .filter(|(edits, candidate)| {
            *edits <= (typed.len() / 3).max(1) || (typed.len() > 2 && candidate.starts_with(&typed))
        })
        .min_by_key(|(edits, _)| *edits)
        .map(|(_, candidate)| candidate)
}

/// Whether a character steers a terminal, reorders text or shows as nothing. Newline and tab do not.
pub fn is_invisible(c: char) -> bool {
    (c.is_control() && !matches!(c, '\n' | '\t'))
        || matches!(c, '\u{AD}' | '\u{34F}' | '\u{61C}' | '\u{115F}' | '\u{1160}' | '\u{17B4}' | '\u{17B5}'
            | '\u{180B}'..='\u{180F}' | '\u{200B}'..='\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2060}'..='\u{206F}'
            | '\u{3164}' | '\u{FE00}'..='\u{FE0D}' | '\u{FEFF}' | '\u{FFA0}' | '\u{FFF0}'..='\u{FFFB}'
            | '\u{1BCA0}'..='\u{1BCA3}' | '\u{1D173}'..='\u{1D17A}' | '\u{E0000}'..='\u{E0FFF}')
}

/// The text with each invisible character spelt out, as `<U+202E>`.
pub fn visible(text: &str) -> Cow<'_, str> {
    if !text.contains(is_invisible) {
        return text.into();
    }
    text.chars().map(|c| if is_invisible(c) { format!("<U+{:04X}>", c as u32) } else { c.to_string() }).collect()
}

/// At most `most` characters, ending in an ellipsis where some were cut.
pub fn shorten(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// `500ms`, `2s`, `10m`, `1h30m`, `90d`.
pub fn duration(text: &str) -> Result<Duration, String> {
    let signed =
        text.parse::<jiff::Span>().and_then(|span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()));
    signed
        .ok()
        .and_then(|signed| Duration::try_from(signed).ok())
        .filter(|span| !span.is_zero())
        .ok_or_else(|| format!("`{text}` is not a duration such as 500ms, 2s, 10m, 48h or 30d"))
}

/// A duration from `now`, a date (through its end, in UTC) or an instant, as milliseconds since the epoch.
pub fn deadline(text: &str, now: i64) -> Result<i64, String> {
    let after = || i64::try_from(duration(text).ok()?.as_millis()).ok()?.checked_add(now);
    let instant = || text.parse::<jiff::Timestamp>().or_else(|_| format!("{text}T23:59:59Z").parse()).ok();
    match after().or_else(|| instant().map(jiff::Timestamp::as_millisecond)) {
        Some(at) if at > now => Ok(at),
        Some(_) => Err(format!("{text} is in the past")),
        None => Err(format!("`{text}` is neither a duration such as 2h or 30d, nor a date such as 2030-12-31")),
    }
}

/// Milliseconds since the epoch as RFC 3339, to the second.
pub fn timestamp(millis: i64) -> String {
    jiff::Timestamp::from_second(millis.div_euclid(1000)).unwrap_or_default().to_string()
}

/// `3 items`, `1 item`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
pub(crate) fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_near_word_is_suggested_and_a_far_one_is_not() {
        assert_eq!(nearest("lsit", ["list", "close"]), Some("list"));
        assert_eq!(nearest("com", ["comment", "close"]), Some("comment"));
        assert_eq!(nearest("zebra", ["list", "close"]), None);
    }

    #[test]
    fn invisible_characters_are_spelt_out() {
        assert_eq!(visible("a\u{202E}b\x1b[2J\r\n发布"), "a<U+202E>b<U+001B>[2J<U+000D>\n发布");
    }
}
