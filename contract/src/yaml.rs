//! YAML as JSON values, and the line on which a value stands.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_saphyr::{Options, Spanned};

use crate::{Error, Result};

fn options() -> Options {
    serde_saphyr::options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        with_snippet: false,
        budget: serde_saphyr::budget! { max_events: 8_000_000, max_nodes: 4_000_000, max_documents: 200_000, max_depth: 100 },
    }
}

pub fn parse(file: &str, text: &str) -> Result<Value> {
    read(file, text)
}

pub fn read<T: de::DeserializeOwned>(file: &str, text: &str) -> Result<T> {
    serde_saphyr::from_str_with_options(text, options()).map_err(|error| mistake(file, text, &error))
}

/// Every document of a file that holds several.
pub fn parse_all(file: &str, text: &str) -> Result<Vec<Value>> {
    serde_saphyr::from_str_multiple_with_options(text, options()).map_err(|error| mistake(file, text, &error))
}

fn mistake(file: &str, text: &str, error: &serde_saphyr::Error) -> Error {
    let cause = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
    let cause = cause.rsplit_once(" at line ").map_or(cause.as_str(), |(cause, _)| cause);
    let line = error.location().map_or(1, |at| at.line());
    let has_odd_space =
        text.lines().nth(line.saturating_sub(1) as usize).is_some_and(|line| line.contains(['\u{A0}', '\u{3000}']));
    Error::invalid(format!(
        "{file}:{line}: {cause}{}",
        if has_odd_space { "; the line has a no-break or full-width space" } else { "" }
    ))
}

/// The line of the value at `path`, or of its nearest parent.
pub fn line_of(text: &str, path: &[String]) -> u64 {
    let Ok(root) = serde_saphyr::from_str_with_options::<Outline>(text, options()) else { return 1 };
    let (mut outline, mut line) = (&root, 1);
    for key in path {
        let Some(child) = outline.0.iter().find(|child| child.key == *key) else { break };
        (outline, line) = (&child.outline, child.line);
    }
    line
}

#[derive(Default)]
struct Outline(Vec<Child>);

struct Child {
    key: String,
    line: u64,
    outline: Outline,
}

impl<'de> Deserialize<'de> for Outline {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Outline::default())
    }
}

macro_rules! leaves {
    ($($method:ident($($kind:ty)?)),+) => {$(
        fn $method<E: de::Error>(self $(, _: $kind)?) -> Result<Outline, E> {
            Ok(self)
        }
    )+};
}

impl<'de> Visitor<'de> for Outline {
    type Value = Outline;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("YAML")
    }

    leaves!(
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str),
        visit_unit(),
        visit_none()
    );

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Outline, A::Error> {
        while let Some(item) = items.next_element::<Spanned<Outline>>()? {
            self.0.push(Child { key: self.0.len().to_string(), line: item.referenced.line(), outline: item.value });
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<Outline, A::Error> {
        while let Some((key, outline)) = members.next_entry::<Spanned<String>, Outline>()? {
            self.0.push(Child { key: key.value, line: key.referenced.line(), outline });
        }
        Ok(self)
    }
}
