//! `values`: expressions with a name, which others use as `$name`.

use std::sync::Arc;

use super::node::{Node, Read};

const MOST: usize = 100;

/// Those in sight, in the order of their declaration: each name, with its jq.
#[derive(Clone, Debug, Default)]
pub struct Values(Arc<Vec<(String, String)>>);

impl Values {
    /// These, and then the ones that `node` declares.
    pub fn with_those_of(&self, node: &Node) -> Read<Self> {
        let Some(declared) = node.get("values") else { return Ok(self.clone()) };
        let mut values = self.clone();
        for (name, definition) in declared.entries()? {
            let is_word = name.starts_with(|c: char| c.is_ascii_alphabetic()) && name.chars().all(is_in_name);
            if !is_word {
                return Err(definition.mistake("use a letter, then letters, digits and `_`"));
            }
            if values.0.iter().any(|(known, _)| known == name) {
                return Err(definition.mistake(format!("`${name}` is declared already")));
            }
            if values.0.len() == MOST {
                return Err(definition.mistake(format!("at most {MOST} values can be in sight")));
            }
            // Compiled by itself, so that a mistake names this line and not one that uses it.
            definition.seeing(values.clone()).expr()?;
            Arc::make_mut(&mut values.0).push((name.to_owned(), definition.source()?));
        }
        Ok(values)
    }

    pub fn is_first_in(&self, source: &str) -> bool {
        let Some(rest) = source.strip_prefix('$') else { return false };
        self.0.iter().any(|(name, _)| starts_with_name(rest, name))
    }

    /// The expression, after the values that it uses. Each is worked out when the expression is, from the same input.
    pub fn bind(&self, source: &str) -> String {
        let mut bound = source.to_owned();
        for (name, definition) in self.0.iter().rev() {
            if uses(&bound, name) {
                // A comment in the definition ends at the line's end.
                bound = format!("first(({definition}\n), null) as ${name} | {bound}");
            }
        }
        bound
    }
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn starts_with_name(text: &str, name: &str) -> bool {
    text.strip_prefix(name).is_some_and(|after| !after.starts_with(is_in_name))
}

fn uses(source: &str, name: &str) -> bool {
    source.split('$').skip(1).any(|rest| starts_with_name(rest, name))
}
