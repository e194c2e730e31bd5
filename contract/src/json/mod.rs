//! JSON that keeps every digit: as text on its way through, or as a jq value when it is reshaped.

mod raw;

use std::fmt;

use jaq_json::{Num, Rc, Val};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

pub use self::raw::{MAX_DEPTH, RawJson, check_density, repeated_key};
pub(crate) use self::raw::{check_bounds, end_of_string};

/// A parsed value. Cloning shares it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Json(pub(crate) Val);

impl Json {
    pub const NULL: Json = Json(Val::Null);

    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        RawJson::parse(bytes)?.value()
    }

    pub fn of(value: &impl Serialize) -> Self {
        jaq_json::read::parse_single(RawJson::of(value).0.as_bytes()).map(Json).expect("serde_json writes JSON")
    }

    pub fn object<K: Into<String>>(entries: impl IntoIterator<Item = (K, Json)>) -> Self {
        Json(Val::obj(entries.into_iter().map(|(key, value)| (Val::from(key.into()), value.0)).collect()))
    }

    pub fn empty_object() -> Self {
        Json(Val::obj(Default::default()))
    }

    pub fn array(items: impl IntoIterator<Item = Json>) -> Self {
        Json(items.into_iter().map(|item| item.0).collect())
    }

    /// The member `key`, or null.
    pub fn get(&self, key: &str) -> Json {
        match &self.0 {
            Val::Obj(members) => Json(members.get(&Val::from(key.to_owned())).cloned().unwrap_or_default()),
            _ => Json::NULL,
        }
    }

    /// Whether it has the member `key`, even as null.
    pub fn has(&self, key: &str) -> bool {
        matches!(&self.0, Val::Obj(members) if members.contains_key(&Val::from(key.to_owned())))
    }

    /// The value at a path of member names and array indexes, or null.
    pub fn at<'a>(&self, path: impl IntoIterator<Item = &'a str>) -> Json {
        path.into_iter().fold(self.clone(), |value, key| match (&value.0, key.parse::<usize>()) {
            (Val::Arr(items), Ok(index)) => Json(items.get(index).cloned().unwrap_or_default()),
            _ => value.get(key),
        })
    }

    /// Sets a member, making this an object if it is not one.
    pub fn set(&mut self, key: &str, value: Json) {
        if !self.is_object() {
            *self = Json::empty_object();
        }
        if let Val::Obj(members) = &mut self.0 {
            Rc::make_mut(members).insert(Val::from(key.to_owned()), value.0);
        }
    }

    pub fn set_at(&mut self, path: &[&str], value: Json) {
        match path {
            [] => *self = value,
            [key, rest @ ..] => {
                let mut member = self.get(key);
                member.set_at(rest, value);
                self.set(key, member);
            }
        }
    }

    pub fn entries(&self) -> Vec<(String, Json)> {
        match &self.0 {
            Val::Obj(members) => members.iter().map(|(k, v)| (Json(k.clone()).text(), Json(v.clone()))).collect(),
            _ => Vec::new(),
        }
    }

    pub fn items(&self) -> Option<Vec<Json>> {
        match &self.0 {
            Val::Arr(items) => Some(items.iter().cloned().map(Json).collect()),
            _ => None,
        }
    }

    /// An array's items, nothing for null, or the value alone.
    pub fn spread(&self) -> Vec<Json> {
        self.items().unwrap_or_else(|| self.clone().some().into_iter().collect())
    }

    /// The text of each item, or of a lone value.
    pub fn texts(&self) -> Vec<String> {
        self.spread().iter().map(Json::text).collect()
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.0 {
            Val::TStr(bytes) | Val::BStr(bytes) => std::str::from_utf8(bytes).ok(),
            _ => None,
        }
    }

    /// A count, from a number or from a header's text.
    pub fn as_count(&self) -> Option<u64> {
        self.text().trim().parse().ok()
    }

    /// A string's own text, and anything else as JSON.
    pub fn text(&self) -> String {
        self.as_str().map_or_else(|| self.to_string(), str::to_owned)
    }

    pub fn some(self) -> Option<Json> {
        (!self.is_null()).then_some(self)
    }

    /// The text of anything but null and the empty string.
    pub fn some_text(&self) -> Option<String> {
        Some(self.text()).filter(|text| !self.is_null() && !text.is_empty())
    }

    pub fn is_null(&self) -> bool {
        matches!(self.0, Val::Null)
    }

    pub fn is_object(&self) -> bool {
        matches!(self.0, Val::Obj(_))
    }

    pub fn is_scalar(&self) -> bool {
        !matches!(self.0, Val::Obj(_) | Val::Arr(_))
    }

    /// As in jq: anything but null and false.
    pub fn is_true(&self) -> bool {
        !matches!(self.0, Val::Null | Val::Bool(false))
    }

    /// The JSON Schema name of this value's type.
    pub fn kind(&self) -> &'static str {
        match &self.0 {
            Val::Null => "null",
            Val::Bool(_) => "boolean",
            Val::Num(Num::Int(_) | Num::BigInt(_)) => "integer",
            Val::Num(_) => "number",
            Val::TStr(_) | Val::BStr(_) => "string",
            Val::Arr(_) => "array",
            Val::Obj(_) => "object",
        }
    }

    /// Replaces each string, and each member name, for which `replace` has a new value.
    pub fn map_strings(&self, replace: &impl Fn(&str) -> Option<Json>) -> Json {
        if let Some(items) = self.items() {
            Json::array(items.iter().map(|item| item.map_strings(replace)))
        } else if self.is_object() {
            let rename = |key: String| replace(&key).map_or(key, |name| name.text());
            Json::object(self.entries().into_iter().map(|(key, value)| (rename(key), value.map_strings(replace))))
        } else {
            self.as_str().and_then(replace).unwrap_or_else(|| self.clone())
        }
    }

    /// The same for two spellings of one value: members in the order of their names, and `10.0` as `10`.
    pub fn canonical(&self) -> Json {
        if let Some(items) = self.items() {
            return Json::array(items.iter().map(Json::canonical));
        }
        if self.is_object() {
            let mut members = self.entries();
            members.sort_by(|(one, _), (other, _)| one.cmp(other));
            return Json::object(members.into_iter().map(|(name, value)| (name, value.canonical())));
        }
        if self.kind() == "number"
            && let Some(digits) = self.text().trim_end_matches('0').strip_suffix('.')
            && let Ok(whole) = digits.parse::<i64>()
        {
            return whole.into();
        }
        self.clone()
    }

    pub fn pretty(&self) -> String {
        serde_json::to_string_pretty(self).expect("a value serialises")
    }
}

impl From<&str> for Json {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<String> for Json {
    fn from(text: String) -> Self {
        Json(text.into())
    }
}

impl From<bool> for Json {
    fn from(value: bool) -> Self {
        Json(value.into())
    }
}

impl From<i64> for Json {
    fn from(number: i64) -> Self {
        Json(Val::Num(Num::from_integral(number)))
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(RawJson::of(self).as_str())
    }
}

/// jaq's own writer prints NaN, byte strings and numeric keys, none of which is JSON.
struct Strict<'a>(&'a Val);

impl Serialize for Strict<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Val::Null => serializer.serialize_unit(),
            Val::Bool(value) => serializer.serialize_bool(*value),
            Val::Num(Num::Int(number)) => serializer.serialize_i64(*number as i64),
            Val::Num(Num::Float(number)) => serializer.serialize_f64(*number),
            Val::Num(number) => match RawValue::from_string(number.to_string()) {
                Ok(digits) => digits.serialize(serializer),
                Err(_) => number.to_string().parse::<f64>().ok().serialize(serializer),
            },
            Val::TStr(bytes) | Val::BStr(bytes) => serializer.serialize_str(&String::from_utf8_lossy(bytes)),
            Val::Arr(items) => serializer.collect_seq(items.iter().map(Strict)),
            Val::Obj(members) => serializer.collect_map(members.iter().map(|(key, value)| {
                let name = match key {
                    Val::TStr(bytes) => String::from_utf8_lossy(bytes),
                    other => Json(other.clone()).text().into(),
                };
                (name, Strict(value))
            })),
        }
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Strict(&self.0).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Stored values sit inside a few levels of Enact's own, so the depth limit is not applied again.
        RawJson(Box::<RawValue>::deserialize(deserializer)?.get().to_owned()).value().map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_every_digit() {
        let text = r#"{"id":9007199254740993,"big":123456789012345678901234567890,"price":0.10000000000000000001}"#;
        assert_eq!(Json::parse(text.as_bytes()).unwrap().to_string(), text);
    }

    #[test]
    fn a_reply_goes_on_one_line_with_its_strings_untouched() {
        let raw = RawJson::parse(b"\xEF\xBB\xBF{\r\n \"a b\" : [ 1, \"x \\\" \\\\\" ,\t{ } ]\n}\n").unwrap();
        assert_eq!(raw.as_str(), r#"{"a b":[1,"x \" \\",{}]}"#);
        assert!(RawJson::parse(b"1 2").is_err());
    }

    #[test]
    fn endless_nesting_is_refused() {
        let deep = "[".repeat(100_000) + &"]".repeat(100_000);
        assert_eq!(Json::parse(deep.as_bytes()).unwrap_err(), "it is nested more than 128 deep");
    }
}
