//! A command's arguments: their schema, and the check of what a caller gave.

use std::sync::{Arc, OnceLock};

use heck::ToKebabCase;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::json::{Json, RawJson};
use crate::mask::Mask;
use crate::text::{nearest, shorten};
use crate::{Error, Result};

/// Flags that every command has. An argument of the same name is `--arg-NAME`.
pub const COMMON_FLAGS: [&str; 17] = [
    "json",
    "fields",
    "jq",
    "env",
    "app",
    "confirm",
    "dry-run",
    "wait",
    "idempotency-key",
    "intent",
    "input",
    "output",
    "max-size",
    "limit",
    "max-pages",
    "cursor",
    "help",
];

const MAX_SCHEMA_VALUES: usize = 100_000;

/// Schema keywords that check nothing, or that `conform` has checked by the time the rest are asked.
const PLAIN_KEYWORDS: [&str; 9] =
    ["type", "description", "default", "title", "examples", "format", "enum", "shape", "deprecated"];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Arg {
    /// As the manifest and `.args` spell it.
    pub name: String,
    pub flag: String,
    pub schema: Map<String, Value>,
    pub required: bool,
    pub positional: bool,
    pub secret: bool,
    /// Its value is a path on the caller's machine, and the file there is sent.
    pub file: bool,
    /// The expression that fills it when the caller does not.
    pub from: Option<String>,
    #[serde(skip)]
    validator: OnceLock<Arc<jsonschema::Validator>>,
}

/// `pull_id` and `pullId` mean `pull-id`.
pub fn kebab(name: &str) -> String {
    name.to_kebab_case()
}

impl Arg {
    pub fn new(name: &str, schema: Map<String, Value>) -> Self {
        let flag = kebab(name);
        let flag = if COMMON_FLAGS.contains(&flag.as_str()) { format!("arg-{flag}") } else { flag };
        Arg { name: name.to_owned(), flag, schema, ..Arg::default() }
    }

    pub fn kind(&self) -> Option<&str> {
        kind_of(&self.schema)
    }

    /// Whether the caller has to give it.
    pub fn is_needed(&self) -> bool {
        self.required && self.from.is_none() && !self.schema.contains_key("default")
    }

    fn is_nullable(&self) -> bool {
        self.schema.get("type").and_then(Value::as_array).is_some_and(|kinds| kinds.iter().any(|kind| kind == "null"))
    }

    pub fn description(&self) -> &str {
        self.schema.get("description").and_then(Value::as_str).unwrap_or_default()
    }

    pub fn choices(&self) -> Vec<String> {
        let item_choices = || self.schema.get("items")?.get("enum");
        let choices = self.schema.get("enum").or_else(item_choices).and_then(Value::as_array);
        choices.into_iter().flatten().filter(|choice| !choice.is_null()).map(|choice| Json::of(choice).text()).collect()
    }

    /// What stands after the flag in help: `INTEGER`, `open|closed`, `TEXT...`.
    pub fn placeholder(&self) -> String {
        let choices = self.choices();
        let item = if self.kind() == Some("array") { item_kind(&self.schema) } else { self.kind() };
        let one = match item {
            _ if self.file => "FILE".to_owned(),
            _ if !choices.is_empty() => shorten(&choices.join("|"), 120),
            Some("boolean") if self.kind() == Some("boolean") => return String::new(),
            Some("object" | "array") => "JSON".to_owned(),
            Some("string") | None => "TEXT".to_owned(),
            Some(other) => other.to_uppercase(),
        };
        if self.kind() == Some("array") { one + "..." } else { one }
    }

    /// One line for an argument error: `--title TEXT (required): The issue's title`.
    pub fn synopsis(&self) -> String {
        let flag = format!("--{} {}", self.flag, self.placeholder());
        let need = if self.is_needed() { " (required)" } else { "" };
        let about = self.description().lines().next().map(|line| format!(": {}", shorten(line, 80)));
        format!("{}{need}{}", flag.trim_end(), about.unwrap_or_default())
    }

    /// The value of the words typed for this argument. The schema decides the type, never the text.
    pub fn from_words(&self, words: &[String]) -> Result<Json> {
        let mistake = |cause: String| Error::invalid(format!("--{} {cause}", self.flag));
        let kinds = kinds_of(&self.schema);
        if self.kind() != Some("array") {
            return match words {
                [word] => typed(&kinds, word, self.secret).map_err(mistake),
                _ => Err(mistake("is given more than once".into())),
            };
        }
        if let [word] = words
            && let Ok(whole) = Json::parse(word.as_bytes())
            && (whole.kind() == "array" || (whole.is_object() && kinds.contains(&"object")))
        {
            return Ok(whole);
        }
        let kind = item_kind(&self.schema);
        // A comma cannot be part of a number or of a choice, but it can be part of a string.
        let splits =
            matches!(kind, Some("integer" | "number")) || self.choices().iter().any(|choice| !choice.contains(','));
        let parts = words.iter().flat_map(|word| if splits { word.split(',').collect() } else { vec![word.as_str()] });
        parts
            .map(|word| typed(&item_kinds(&self.schema), word, self.secret))
            .collect::<Result<Vec<_>, _>>()
            .map(Json::array)
            .map_err(mistake)
    }

    /// The words that give `value` on a command line.
    pub fn to_words(&self, value: &Json) -> Vec<String> {
        match self.spelt_one_by_one(value) {
            Some(items) => items.iter().flat_map(|item| flag_words(&self.flag, &item.as_str().into())).collect(),
            None => flag_words(&self.flag, value),
        }
    }

    /// An array's items as words, if they read back as that array.
    pub fn spelt_one_by_one(&self, value: &Json) -> Option<Vec<String>> {
        let items = value.items().filter(|items| !items.is_empty() && items.iter().all(Json::is_scalar))?;
        let words: Vec<String> = items.iter().map(Json::text).collect();
        self.from_words(&words).is_ok_and(|read| read == *value).then_some(words)
    }

    /// A value from `from:`, where an id is text whatever the schema says.
    pub fn coerce(&self, value: Json) -> Json {
        match self.kind() {
            Some(kind) if value.is_scalar() && !value.is_null() => typed(&[kind], &value.text(), true).unwrap_or(value),
            _ => value,
        }
    }

    pub fn conform(&self, value: &Json) -> Result<()> {
        let mistake = |cause: String| Err(Error::invalid(format!("--{} {cause}", self.flag)));
        let shown = || if self.secret { "this value".to_owned() } else { shorten(&value.to_string(), 60) };
        let fits = |kind: &str| kind == value.kind() || (kind == "number" && value.kind() == "integer");
        let kinds = self.schema.get("type").map(|kinds| Json::of(kinds).spread()).unwrap_or_default();
        if !kinds.is_empty() && !kinds.iter().any(|kind| fits(&kind.text())) {
            return mistake(format!("must be {}, not {}", with_article(self.kind().unwrap_or("null")), shown()));
        }
        if let Some(choices) = self.schema.get("enum").and_then(Value::as_array)
            && !value.is_null()
            && !choices.iter().any(|choice| Json::of(choice) == *value)
        {
            return mistake(format!("must be one of {}, not {}", self.choices().join(", "), shown()));
        }
        if self.schema.keys().all(|keyword| PLAIN_KEYWORDS.contains(&keyword.as_str())) {
            return Ok(());
        }
        let instance: Value = RawJson::of(value).read()?;
        match self.validator().map_err(Error::internal)?.validate(&instance) {
            Ok(()) => Ok(()),
            Err(error) => {
                let place = error.instance_path().to_string();
                let place = if place.is_empty() { place } else { format!(" at {place}") };
                let subject = if self.secret || !error.instance().is_string() {
                    "the value".into()
                } else {
                    shorten(&error.instance().to_string(), 60)
                };
                mistake(format!("is not valid{place}: {}", shorten(&error.masked_with(subject).to_string(), 300)))
            }
        }
    }

    /// Whether the schema itself is well formed.
    pub fn check_schema(&self) -> Result<(), String> {
        let known = |kind: &str| ["string", "integer", "number", "boolean", "array", "object"].contains(&kind);
        // Building a validator is slow, and most of a large catalog's arguments need none.
        let is_plain = self.schema.iter().all(|(keyword, value)| match keyword.as_str() {
            "type" => Json::of(value)
                .spread()
                .iter()
                .all(|kind| kind.as_str().is_some_and(|kind| kind == "null" || known(kind))),
            "enum" => value.is_array(),
            keyword => PLAIN_KEYWORDS.contains(&keyword),
        });
        if !is_plain {
            let schema = Value::Object(self.schema.clone());
            room_after(&schema, &schema, &mut Vec::new(), MAX_SCHEMA_VALUES)
                .ok_or_else(|| format!("with each `$ref` expanded, it holds more than {MAX_SCHEMA_VALUES} values"))?;
            self.validator()?;
        }
        let default = self.schema.get("default").filter(|default| !default.is_null());
        default
            .map_or(Ok(()), |default| self.conform(&Json::of(default)).map_err(|error| format!("its default: {error}")))
    }

    fn validator(&self) -> Result<&jsonschema::Validator, String> {
        if self.validator.get().is_none() {
            let built = jsonschema::validator_for(&Value::Object(self.schema.clone()));
            self.validator.set(Arc::new(built.map_err(|error| format!("it is not JSON Schema: {error}"))?)).ok();
        }
        Ok(self.validator.get().expect("set above"))
    }
}

/// Checking a value may visit each `$ref` as often as it is named. `open` are those being followed.
fn room_after<'a>(part: &'a Value, schema: &'a Value, open: &mut Vec<&'a str>, room: usize) -> Option<usize> {
    let mut room = room.checked_sub(1).filter(|_| open.len() < crate::json::MAX_DEPTH)?;
    if let Some(name) = part["$ref"].as_str().filter(|name| !open.contains(name))
        && let Some(target) = name.strip_prefix('#').and_then(|pointer| schema.pointer(pointer))
    {
        open.push(name);
        room = room_after(target, schema, open, room)?;
        open.pop();
    }
    let members =
        part.as_object().into_iter().flatten().filter(|(key, _)| !matches!(key.as_str(), "$defs" | "definitions"));
    let mut inside = members.map(|(_, member)| member).chain(part.as_array().into_iter().flatten());
    inside.try_fold(room, |room, inner| room_after(inner, schema, open, room))
}

pub fn flag_words(flag: &str, value: &Json) -> Vec<String> {
    match value.text() {
        _ if value.is_null() => Vec::new(),
        text if value.kind() == "boolean" && text == "true" => vec![format!("--{flag}")],
        text if value.kind() == "boolean" || text.starts_with('-') => vec![format!("--{flag}={text}")],
        text => vec![format!("--{flag}"), text],
    }
}

/// The types that a schema allows, other than null.
fn kinds_of(schema: &Map<String, Value>) -> Vec<&str> {
    match schema.get("type") {
        Some(Value::Array(kinds)) => kinds.iter().filter_map(Value::as_str).filter(|kind| *kind != "null").collect(),
        kind => kind.and_then(Value::as_str).into_iter().collect(),
    }
}

fn kind_of(schema: &Map<String, Value>) -> Option<&str> {
    kinds_of(schema).first().copied()
}

fn item_kinds(schema: &Map<String, Value>) -> Vec<&str> {
    schema.get("items").and_then(Value::as_object).map_or_default(kinds_of)
}

fn item_kind(schema: &Map<String, Value>) -> Option<&str> {
    item_kinds(schema).first().copied()
}

/// JSON Schema counts `12.0` as an integer, but many systems read only `12` as one.
fn with_plain_integers(value: Json, kinds: &[&str]) -> Json {
    if value.kind() != "number" || !kinds.contains(&"integer") || kinds.contains(&"number") {
        return value;
    }
    let text = value.text();
    let digits = match text.split_once('.') {
        Some((whole, fraction)) if fraction.bytes().all(|digit| digit == b'0') => Some(whole.to_owned()),
        // Only this far is every integer exact as a float.
        _ => text
            .parse::<f64>()
            .ok()
            .filter(|number| text.contains(['e', 'E']) && number.fract() == 0.0 && number.abs() < 9e15)
            .map(|number| number.to_string()),
    };
    digits.and_then(|digits| Json::parse(digits.as_bytes()).ok()).unwrap_or(value)
}

fn with_article(kind: &str) -> String {
    match kind {
        "boolean" => "true or false".to_owned(),
        "object" | "array" => format!("a JSON {kind}"),
        "integer" => "an integer".to_owned(),
        other => format!("a {other}"),
    }
}

/// The first of the types that the word can be. Any word can be a string.
fn typed(kinds: &[&str], word: &str, secret: bool) -> Result<Json, String> {
    let Some(first) = kinds.first().filter(|first| **first != "string") else { return Ok(word.into()) };
    let fits = |value: &Json| {
        let mut before_text = kinds.iter().take_while(|kind| **kind != "string");
        before_text.any(|kind| value.kind() == *kind || (*kind == "number" && value.kind() == "integer"))
    };
    let parsed = Json::parse(word.as_bytes()).ok();
    if kinds.contains(&"string") {
        return Ok(parsed.filter(fits).unwrap_or_else(|| word.into()));
    }
    let shown = if secret { "this value".to_owned() } else { format!("`{}`", shorten(word, 60)) };
    let fitting = parsed.map(|value| with_plain_integers(value, kinds)).filter(fits);
    fitting.ok_or_else(|| format!("must be {}, not {shown}", with_article(first)))
}

/// The argument that a key of `--input`, or a flag, names.
pub fn find<'a>(args: &'a [Arg], key: &str) -> Option<&'a Arg> {
    args.iter().find(|arg| arg.name == key).or_else(|| {
        let key = kebab(key);
        args.iter().find(|arg| arg.flag == key || kebab(&arg.name) == key)
    })
}

/// Checks what a caller gave, and keys it by the manifest's names. Null means "not given", unless the type allows it.
pub fn accept(args: &[Arg], given: &Json) -> Result<Json> {
    let mut accepted = Json::empty_object();
    for (key, value) in given.entries() {
        let Some(arg) = find(args, &key) else {
            let near = nearest(&key, args.iter().map(|arg| arg.name.as_str()));
            return Err(Error::invalid(format!("there is no argument `{key}`")).suggest(near, "leave it out"));
        };
        if accepted.has(&arg.name) {
            return Err(Error::invalid(format!("--{} is given more than once", arg.flag)));
        }
        if !value.is_null() || arg.is_nullable() {
            let item_kinds = item_kinds(&arg.schema);
            let value = match value.items().filter(|_| item_kinds.contains(&"integer")) {
                Some(items) => Json::array(items.into_iter().map(|item| with_plain_integers(item, &item_kinds))),
                None => with_plain_integers(value, &kinds_of(&arg.schema)),
            };
            arg.conform(&value)?;
            accepted.set(&arg.name, value);
        }
    }
    Ok(accepted)
}

/// Adds defaults, insists on what is required, and puts the values in the manifest's order.
pub fn complete(args: &[Arg], accepted: &Json) -> Result<Json> {
    let mut values = Vec::new();
    for arg in args {
        match accepted
            .has(&arg.name)
            .then(|| accepted.get(&arg.name))
            .or_else(|| Json::of(arg.schema.get("default")?).some())
        {
            Some(value) => values.push((arg.name.as_str(), value)),
            None if arg.required => {
                return Err(Error::invalid(format!("--{} is required", arg.flag))
                    .hint(format!("add --{} {}", arg.flag, arg.placeholder()).trim_end()));
            }
            None => {}
        }
    }
    Ok(Json::object(values))
}

/// Hides the values of the secret arguments.
pub fn mask_of(args: &[Arg], values: &Json) -> Mask {
    let mut mask = Mask::default();
    let secrets = args.iter().filter(|arg| arg.secret).filter_map(|arg| values.get(&arg.name).some());
    secrets.for_each(|secret| mask.add(&secret.text()));
    mask
}

/// For what is shown of a call. It also hides the values that only look like secrets, which a reply may rightly hold.
pub fn mask_for_showing(args: &[Arg], values: &Json) -> Mask {
    let mut mask = mask_of(args, values);
    crate::secrets::found_in(values).iter().for_each(|secret| mask.add(&secret.value));
    mask
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn arg(schema: Value) -> Arg {
        Arg::new("x", schema.as_object().unwrap().clone())
    }

    fn value(schema: Value, words: &[&str]) -> String {
        let words: Vec<String> = words.iter().map(|word| (*word).to_owned()).collect();
        arg(schema).from_words(&words).map_or_else(|error| error.to_string(), |value| value.to_string())
    }

    #[test]
    fn the_schema_decides_the_type() {
        assert_eq!(value(json!({"type": "string"}), &["007"]), r#""007""#);
        assert_eq!(value(json!({}), &["true"]), r#""true""#);
        assert_eq!(value(json!({"type": "integer"}), &["9007199254740993"]), "9007199254740993");
        assert_eq!(value(json!({"type": "integer"}), &["1.5"]), "--x must be an integer, not `1.5`");
        assert_eq!(value(json!({"type": "integer"}), &["9007199254740993.00"]), "9007199254740993");
        assert_eq!(value(json!({"type": "integer"}), &["1e3"]), "1000");
        assert_eq!(value(json!({"type": ["number", "string"]}), &["2.5"]), "2.5");
        assert_eq!(value(json!({"type": ["integer", "string"]}), &["007"]), r#""007""#);
        assert_eq!(value(json!({"type": ["string", "integer"]}), &["7"]), r#""7""#);
        assert_eq!(value(json!({"type": "array", "items": {"type": "integer"}}), &["1,2", "3"]), "[1,2,3]");
        assert_eq!(value(json!({"type": "array", "items": {"type": "string"}}), &["a,b"]), r#"["a,b"]"#);
    }

    #[test]
    fn a_secret_is_not_repeated_in_its_error() {
        let secret = Arg { secret: true, ..arg(json!({"type": "string", "pattern": "^a"})) };
        assert!(!secret.conform(&"hunter2".into()).unwrap_err().message.contains("hunter2"));
    }

    #[test]
    fn two_spellings_of_one_argument_are_refused() {
        let args = [Arg::new("pull_id", Map::new())];
        let given = Json::of(&json!({"pullId": "1", "pull-id": "2"}));
        assert_eq!(accept(&args, &given).unwrap_err().message, "--pull-id is given more than once");
    }
}
