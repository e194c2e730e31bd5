//! `--fields a,b.c`: keeps the named members, through arrays.

use indexmap::IndexMap;

use crate::json::Json;
use crate::{Error, Result};

/// A tree of member names. A leaf keeps everything below it.
#[derive(Debug, Default)]
pub struct Fields(IndexMap<String, Fields>);

impl Fields {
    pub fn parse(list: &str) -> Result<Self> {
        let mut fields = Fields::default();
        for path in list.split(',').map(str::trim) {
            let names: Vec<&str> = path.strip_prefix('.').unwrap_or(path).split('.').collect();
            if names.iter().any(|name| name.is_empty() || name.contains(['[', ']', '|', '{', '('])) {
                return Err(Error::invalid(format!("--fields cannot read `{path}`"))
                    .hint("give member names, as in --fields number,user.login; use --jq for anything else"));
            }
            fields.insert(&names);
        }
        Ok(fields)
    }

    fn insert(&mut self, names: &[&str]) {
        let [name, rest @ ..] = names else { return self.0.clear() };
        if !self.0.get(*name).is_some_and(|kept| kept.0.is_empty()) {
            self.0.entry((*name).to_owned()).or_default().insert(rest);
        }
    }

    /// Narrows each item of a list, whether the fields are written `title` or `items.title`.
    pub fn narrow_list(&self, data: &Json) -> Json {
        let of_item = self.0.get("items").filter(|_| self.0.len() == 1).unwrap_or(self);
        Json::object([("items", of_item.narrow(&data.get("items")))])
    }

    pub fn narrow(&self, value: &Json) -> Json {
        if self.0.is_empty() || value.is_scalar() {
            value.clone()
        } else if let Some(items) = value.items() {
            Json::array(items.iter().map(|item| self.narrow(item)))
        } else {
            Json::object(self.0.iter().map(|(name, below)| (name, below.narrow(&value.get(name)))))
        }
    }

    /// Each field as a dotted path, within a list's items if it was written so.
    pub fn paths(&self) -> Vec<String> {
        let paths = self.0.iter().flat_map(|(name, below)| match below.paths() {
            inner if inner.is_empty() => vec![name.clone()],
            inner if name == "items" && self.0.len() == 1 => inner,
            inner => inner.iter().map(|path| format!("{name}.{path}")).collect(),
        });
        paths.collect()
    }

    /// The first names that none of `known` matches.
    pub fn unknown<'a>(&'a self, known: &'a [String]) -> impl Iterator<Item = &'a str> {
        self.0.keys().map(String::as_str).filter(|name| *name != "items" && !known.iter().any(|member| member == name))
    }
}

/// The member names of an object, or of the objects in an array.
pub fn names(value: &Json) -> Vec<String> {
    let members = value.spread().into_iter().flat_map(|item| item.entries()).map(|(name, _)| name);
    members.collect::<indexmap::IndexSet<_>>().into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_reach_through_arrays_and_keep_big_numbers() {
        let data = Json::parse(br#"{"items":[{"id":9007199254740993,"x":1,"tags":[{"a":1,"b":2}]}]}"#).unwrap();
        let narrowed = r#"{"items":[{"id":9007199254740993,"tags":[{"a":1}]}]}"#;
        for list in ["id, tags.a", "items.id,items.tags.a"] {
            assert_eq!(Fields::parse(list).unwrap().narrow_list(&data).to_string(), narrowed);
        }
    }

    #[test]
    fn a_whole_member_wins_over_a_part_of_it() {
        let data = Json::parse(br#"{"a":{"b":1,"c":2}}"#).unwrap();
        for list in ["a,a.b", "a.b,a"] {
            assert_eq!(Fields::parse(list).unwrap().narrow(&data), data);
        }
    }
}
