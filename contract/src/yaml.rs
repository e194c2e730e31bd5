//! YAML as JSON values, and the line on which a value stands.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_saphyr::{Options, Spanned, budget::BudgetBreach};

use crate::{Error, Result};

const MAX_NODES: usize = 2_500_000;
const MAX_DEPTH: usize = 100;

fn options() -> Options {
    serde_saphyr::options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        with_snippet: false,
        budget: serde_saphyr::budget! { max_events: 8_000_000, max_nodes: MAX_NODES, max_documents: 200_000, max_depth: MAX_DEPTH, enforce_alias_anchor_ratio: false },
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
    crate::text::mistake_at(file, text, error.location().map_or(1, |at| at.line()) as usize, &cause_of(error))
}

fn cause_of(error: &serde_saphyr::Error) -> String {
    use serde_saphyr::Error::{AliasError, AliasReplayLimitExceeded, Budget};
    match error {
        Budget { breach: BudgetBreach::Depth { .. }, .. } => format!("it is nested more than {MAX_DEPTH} deep"),
        Budget { breach: BudgetBreach::Nodes { .. }, .. } => format!("it holds more than {MAX_NODES} keys and values"),
        Budget { .. } | AliasReplayLimitExceeded { .. } => "it is too large, with its aliases expanded".to_owned(),
        AliasError { error, .. } => cause_of(error),
        _ => {
            let cause = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
            cause.rsplit_once(" at line ").map_or(cause.as_str(), |(cause, _)| cause).to_owned()
        }
    }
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
