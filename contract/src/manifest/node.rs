//! A value in a manifest that knows its place, so that every mistake can name one.

use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use super::values::Values;
use crate::expr::Expr;
use crate::text::nearest;

pub type Read<T> = Result<T, Mistake>;

pub struct Mistake {
    pub path: Vec<String>,
    pub cause: String,
}

impl From<Mistake> for crate::Error {
    fn from(mistake: Mistake) -> Self {
        crate::Code::Internal
            .error(format!("a stored plugin cannot be read at {}: {}", mistake.path.join("."), mistake.cause))
            .hint("install the plugin again")
    }
}

#[derive(Clone)]
pub struct Node<'a> {
    pub value: &'a Value,
    path: Vec<String>,
    /// What its expressions may use.
    values: Values,
}

impl<'a> Node<'a> {
    pub fn root(value: &'a Value) -> Self {
        Node { value, path: Vec::new(), values: Values::default() }
    }

    fn child(&self, key: &str, value: &'a Value) -> Self {
        Node { value, path: self.path.iter().cloned().chain([key.to_owned()]).collect(), values: self.values.clone() }
    }

    pub fn path(&self) -> &[String] {
        &self.path
    }

    /// Another value in this one's place.
    pub fn replaced_by<'b>(&self, value: &'b Value) -> Node<'b> {
        Node { value, path: self.path.clone(), values: self.values.clone() }
    }

    pub fn seeing(&self, values: Values) -> Self {
        Node { values, ..self.clone() }
    }

    /// This node, seeing also the `values` that it declares.
    pub fn with_own_values(&self) -> Read<Self> {
        Ok(self.seeing(self.values.with_those_of(self)?))
    }

    pub fn mistake(&self, cause: impl Into<String>) -> Mistake {
        Mistake { path: self.path.clone(), cause: cause.into() }
    }

    pub fn get(&self, key: &str) -> Option<Self> {
        self.value.get(key).filter(|value| !value.is_null()).map(|value| self.child(key, value))
    }

    /// The member `key`, or this node where there is none: the place to blame.
    pub fn at(&self, key: &str) -> Self {
        self.get(key).unwrap_or_else(|| self.clone())
    }

    pub fn need(&self, key: &str) -> Read<Self> {
        self.get(key).ok_or_else(|| self.mistake(format!("`{key}` is missing")))
    }

    pub fn maybe<T>(&self, key: &str, read: impl FnOnce(&Self) -> Read<T>) -> Read<Option<T>> {
        self.get(key).map(|node| read(&node)).transpose()
    }

    /// Reads each item of the member `key`. A lone value counts as a list of one.
    pub fn each<T>(&self, key: &str, read: impl FnMut(&Self) -> Read<T>) -> Read<Vec<T>> {
        self.get(key).map(|node| node.items()).unwrap_or_default().iter().map(read).collect()
    }

    pub fn items(&self) -> Vec<Self> {
        match self.value {
            Value::Array(items) => {
                items.iter().enumerate().map(|(index, item)| self.child(&index.to_string(), item)).collect()
            }
            _ => vec![self.clone()],
        }
    }

    pub fn entries(&self) -> Read<Vec<(&'a str, Self)>> {
        let members = self.value.as_object().ok_or_else(|| self.mistake("expected a mapping of names to values"))?;
        Ok(members.iter().map(|(key, value)| (key.as_str(), self.child(key, value))).collect())
    }

    /// Reads each member of the mapping `key`.
    pub fn members<T>(&self, key: &str, read: impl Fn(&str, &Self) -> Read<T>) -> Read<Vec<T>> {
        self.maybe(key, Self::entries)?.unwrap_or_default().iter().map(|(name, node)| read(name, node)).collect()
    }

    /// Refuses a key that is not in `known`: a misspelt `risk` must not pass in silence.
    pub fn only(&self, known: &[&str]) -> Read<()> {
        match self.entries()?.into_iter().find(|(key, _)| !known.contains(key)) {
            None => Ok(()),
            Some((key, node)) => Err(node.mistake(match nearest(key, known.iter().copied()) {
                Some(near) => format!("unknown key; did you mean `{near}`?"),
                None => format!("unknown key; the keys here are {}", known.join(", ")),
            })),
        }
    }

    pub fn text(&self) -> Read<&'a str> {
        self.value.as_str().ok_or_else(|| self.mistake("expected text; put it in quotes"))
    }

    pub fn string(&self) -> Read<String> {
        self.text().map(str::to_owned)
    }

    pub fn name(&self) -> Read<&'a str> {
        Some(self.text()?)
            .filter(|name| super::is_name(name))
            .ok_or_else(|| self.mistake("use lower-case letters, digits and hyphens"))
    }

    pub fn parse<T: Deserialize<'a>>(&self) -> Read<T> {
        T::deserialize(self.value).map_err(|error| self.mistake(error.to_string().replace("variant", "value")))
    }

    pub fn flag(&self, key: &str) -> Read<bool> {
        Ok(self.maybe(key, Self::parse)?.unwrap_or(false))
    }

    pub fn expr(&self) -> Read<Expr> {
        self.compile(&self.source()?)
    }

    pub fn message(&self) -> Read<Expr> {
        let source = self.source()?;
        let starts_with_a_value = self.values.is_first_in(&source);
        let Some(quoted) = Expr::quoted_words(&source).filter(|_| !starts_with_a_value) else {
            return self.compile(&source).map_err(|Mistake { cause, .. }| {
                self.mistake(format!("{cause}; it starts as jq does, so put words in \"…\""))
            });
        };
        self.compile(&quoted)
    }

    /// An expression as it is written.
    pub fn source(&self) -> Read<String> {
        match self.value {
            Value::String(source) => Ok(source.clone()),
            Value::Object(_) | Value::Array(_) => {
                Err(self.mistake("expected a jq expression; put it in single quotes"))
            }
            scalar => Ok(scalar.to_string()),
        }
    }

    pub fn compile(&self, source: &str) -> Read<Expr> {
        Expr::bounded(&self.values.bind(source)).map_err(|cause| self.mistake(cause))
    }

    pub fn duration(&self) -> Read<Duration> {
        crate::text::duration(&crate::json::Json::of(self.value).text()).map_err(|cause| self.mistake(cause))
    }
}
