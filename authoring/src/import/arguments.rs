//! An operation's parameters and body, as typed flags.

use enact_contract::args::{Arg, kebab};
use enact_contract::json::Json;
use enact_contract::manifest::{is_header_name, is_reserved_header};
use enact_contract::request::Api;
use serde_json::{Map, Value, json};

use super::description::plain;
use super::operation::Operation;
use super::schema::Flat;
use super::security::{Security, sounds_secret};
use super::{Description, passwords};

const MOST_CHOICES: usize = 60;
/// A flag's word is read as the first of an argument's types that it can be. One that starts with `boolean` is a switch.
const KINDS: [&str; 6] = ["array", "object", "integer", "number", "string", "boolean"];
const SECRET_WORDS: [&str; 6] = ["password", "passwd", "passphrase", "secret", "private-key", "credential"];

pub struct Arguments<'a> {
    pub(super) description: &'a Description,
    /// Where an argument goes unless it says otherwise.
    pub usual_place: &'static str,
    security: &'a Security,
    /// The schemas of each argument, by the system's name for it.
    schemas: std::cell::RefCell<std::collections::HashMap<String, Vec<&'a Value>>>,
    pub args: Map<String, Value>,
    flags: std::collections::HashSet<String>,
    /// The command's keys that say how the request is built.
    pub request: Map<String, Value>,
    pub unsupported: Vec<String>,
}

impl<'a> Arguments<'a> {
    pub fn of(description: &'a Description, security: &'a Security, operation: &Operation<'a>) -> Self {
        let api = Api::parse(&format!("{} {}", operation.method, operation.path), None).ok();
        let usual_place = if api.as_ref().is_none_or(Api::takes_query) { "query" } else { "body" };
        let mut arguments = Arguments {
            description,
            usual_place,
            security,
            schemas: Default::default(),
            args: Map::new(),
            flags: Default::default(),
            request: Map::new(),
            unsupported: Vec::new(),
        };
        let placed = |place: &'static str| {
            operation.parameters.iter().copied().filter(move |parameter| parameter["in"] == place)
        };
        for name in api.iter().flat_map(Api::parameters) {
            arguments
                .add_path(name, placed("path").find(|parameter| parameter["name"] == name).unwrap_or(&Value::Null));
        }
        let is_fixed = |parameter: &&Value| {
            api.iter().flat_map(|api| &api.fixed_query).any(|(name, _)| parameter["name"] == *name)
        };
        placed("query").filter(|parameter| !is_fixed(parameter)).for_each(|parameter| arguments.add_query(parameter));
        arguments.add_body(operation);
        placed("header").for_each(|parameter| arguments.add_header(parameter));
        placed("cookie").for_each(|parameter| arguments.add_cookie(parameter));
        let places = ["path", "query", "header", "cookie", "body", "formData"];
        let misplaced = operation.parameters.iter().filter(|given| given.get("name").is_some());
        let misplaced = misplaced.filter(|given| !places.iter().any(|place| given["in"] == *place));
        arguments
            .unsupported
            .extend(misplaced.map(|given| format!("the parameter {}, whose `in` is {}", given["name"], given["in"])));
        // An expression for a place turns off the arguments that go there by default.
        if arguments.request.contains_key(usual_place) {
            let unplaced =
                arguments.args.values_mut().filter(|arg| arg.get("in").is_none() && arg.get("positional").is_none());
            unplaced.for_each(|arg| arg["in"] = usual_place.into());
        }
        arguments
    }

    /// The argument that goes to `place` under the system's name `wire`, which it gives up.
    pub fn take(&mut self, place: &str, wire: &str) {
        let usual = self.usual_place;
        self.args.retain(|name, arg| {
            (arg["as"].as_str().unwrap_or(name), arg["in"].as_str().unwrap_or(usual)) != (wire, place)
        });
    }

    /// Each argument of `place`, by the system's name for it.
    pub fn in_place(&self, place: &str) -> Vec<(String, Value)> {
        let is_there =
            |arg: &Value| arg.get("positional").is_none() && arg["in"].as_str().unwrap_or(self.usual_place) == place;
        self.args
            .iter()
            .filter(|(_, arg)| is_there(arg))
            .map(|(name, arg)| (arg["as"].as_str().unwrap_or(name).to_owned(), arg.clone()))
            .collect()
    }

    /// A number's `maximum`, `minimum` or `default`.
    pub fn bound(&self, wire: &str, keyword: &str) -> Option<u64> {
        Json::of(self.description.flatten(self.schemas.borrow().get(wire)?).fact(keyword)?).as_count()
    }

    /// The expression that gives the passwords inside these arguments, if they can hold any.
    pub fn nested_passwords(&self) -> Option<String> {
        let mut ways = Vec::new();
        for (name, arg) in self.args.iter().filter(|_| self.description.has_passwords) {
            let schemas = self.schemas.borrow().get(arg["as"].as_str().unwrap_or(name)).cloned().unwrap_or_default();
            ways.extend(passwords::inside(self.description, reference(name), schemas));
        }
        (!ways.is_empty()).then(|| format!("[({}) | strings]", ways.join(", ")))
    }

    fn schemas_of(parameter: &'a Value) -> Vec<&'a Value> {
        let in_content = || parameter["content"].as_object()?.values().next()?.get("schema");
        vec![parameter.get("schema").or_else(in_content).unwrap_or(parameter)]
    }

    /// Adds it under its own name, or under another if that flag is taken. Returns the name.
    pub(super) fn add(&mut self, wire: &str, place: &str, mut arg: Value) -> String {
        let stem =
            Some(kebab(wire)).filter(|stem| !stem.is_empty()).unwrap_or_else(|| "value".to_owned()).replace('-', "_");
        let others = (1..)
            .map(|attempt| if attempt == 1 { format!("{place}_{stem}") } else { format!("{place}_{stem}_{attempt}") });
        let mut names = [wire.to_owned()].into_iter().chain(others);
        let name = names
            .find(|name| {
                Some(Arg::new(name, Map::new()).flag).is_some_and(|flag| !flag.is_empty() && self.flags.insert(flag))
            })
            .unwrap_or_default();
        if place != self.usual_place && place != "path" {
            arg["in"] = place.into();
        }
        if name != wire && place != "none" {
            arg["as"] = wire.into();
        }
        self.args.insert(name.clone(), arg);
        name
    }

    /// The type, the choices and the words. Finer checks are the system's: descriptions often have them wrong.
    pub(super) fn typed(
        &self,
        name: &str,
        schemas: &[&'a Value],
        about: &Value,
        is_required: bool,
        place: &str,
    ) -> Value {
        let flat = self.description.flatten(schemas);
        let mut arg = self.type_of(&flat);
        self.schemas.borrow_mut().insert(name.to_owned(), schemas.to_vec());
        if flat.may_be("array") {
            let item = self.description.flatten(&flat.items);
            if item.kind.is_some_and(|kind| kind != "string") || item.choices.is_some() || !item.mixed.is_empty() {
                arg["items"] = self.type_of(&item);
            }
        }
        if flat.is_nullable && place == "body" {
            allow_null(&mut arg);
        }
        let written =
            [Some(about), flat.fact("description"), flat.fact("title")].into_iter().flatten().find_map(Value::as_str);
        let mut words = plain(written.unwrap_or_default(), 200);
        // Sending a default could overwrite what is stored, so it is only mentioned.
        let default =
            flat.fact("default").filter(|default| !default.is_object() && !default.is_array() && *default != "");
        let format = flat
            .fact("format")
            .and_then(Value::as_str)
            .filter(|format| format.starts_with("date") || *format == "byte");
        for note in format
            .map(|format| format.replace("byte", "base64").replace("date-time", "RFC 3339"))
            .into_iter()
            .chain(default.map(|default| format!("default {}", plain(&Json::of(default).text(), 40))))
        {
            if !words.contains(&note) {
                words = format!("{words} ({note})").trim().to_owned();
            }
        }
        if !words.is_empty() {
            arg["description"] = words.into();
        }
        let is_nested = |flat: &Flat| !flat.properties.is_empty();
        if is_nested(&flat) || (flat.may_be("array") && is_nested(&self.description.flatten(&flat.items))) {
            arg["shape"] = self.description.shape(schemas).into();
        }
        if is_required {
            arg["required"] = true.into();
        }
        // In a body, a `token` or a `key` is more often a thing's name than a way in.
        let is_secret = SECRET_WORDS.iter().any(|word| kebab(name).ends_with(word))
            || flat.fact("format").is_some_and(|format| format == "password")
            || (matches!(place, "query" | "header" | "cookie")
                && (sounds_secret(name) || is_said_to_be_secret(written)));
        if is_secret && flat.kind == Some("string") && place != "path" {
            arg["secret"] = true.into();
        }
        arg
    }

    fn type_of(&self, flat: &Flat) -> Value {
        let Some(kind) = flat.kind.filter(|kind| KINDS.contains(kind)) else {
            let kinds = Vec::from_iter(KINDS.iter().filter(|kind| flat.may_be(kind)));
            return if kinds.is_empty() { json!({}) } else { json!({"type": kinds}) };
        };
        let choices: indexmap::IndexSet<&Value> =
            flat.choices.iter().flatten().copied().filter(|choice| !choice.is_null()).collect();
        let are_sound = (1..=MOST_CHOICES).contains(&choices.len())
            && matches!(kind, "string" | "integer")
            && choices.iter().all(|choice| Json::of(choice).kind() == kind);
        if are_sound {
            json!({"type": kind, "enum": choices.into_iter().collect::<Vec<_>>()})
        } else {
            json!({"type": kind})
        }
    }

    pub(super) fn of_parameter(&self, parameter: &'a Value, place: &str) -> Value {
        let name = parameter["name"].as_str().unwrap_or_default();
        let mut arg = self.typed(
            name,
            &Self::schemas_of(parameter),
            &parameter["description"],
            place == "path" || parameter["required"] == true,
            place,
        );
        if self.security.makes_optional(parameter) {
            arg.as_object_mut().into_iter().for_each(|arg| drop(arg.shift_remove("required")));
            (arg["type"], arg["secret"]) = (json!("string"), json!(true));
            arg["description"] = "A credential. Leave it out: the system's own is sent".into();
        }
        super::styles::spell(&mut arg, parameter, place);
        arg
    }

    fn add_path(&mut self, name: &str, parameter: &'a Value) {
        if self.args.contains_key(name) {
            return;
        }
        let mut arg = self.of_parameter(parameter, "path");
        // In a path it is text whatever it is called, and a list's commas are typed as they are sent.
        if arg.get("type").is_none() {
            arg["type"] = "string".into();
        } else if !matches!(arg["type"].as_str(), Some("integer" | "string")) {
            let others = Json::of(&arg["type"]).texts().into_iter().filter(|kind| kind != "string");
            arg["type"] = Vec::from_iter(["string".to_owned()].into_iter().chain(others)).into();
        }
        arg["positional"] = true.into();
        let (word, about) = (kebab(name), parameter["description"].as_str().unwrap_or_default().to_lowercase());
        let slash = match () {
            () if about.contains("twice") && about.contains("encod") => Some("encode_twice"),
            () if about.contains("encoded") => Some("encode"),
            () if word.ends_with("path")
                || parameter["schema"]["pattern"]
                    .as_str()
                    .is_some_and(|pattern| pattern.replace("[^/]", "").contains('/'))
                || parameter["x-multi-segment"] == true
                || parameter["x-ms-skip-url-encoding"] == true =>
            {
                Some("keep")
            }
            () => (about.contains("slash")
                || ["branch", "ref", "tag", "basehead", "archive", "key"]
                    .iter()
                    .any(|hint| word.split('-').any(|part| part == *hint)))
            .then_some("encode"),
        };
        if let Some(slash) = slash.filter(|_| arg["type"] != "integer") {
            arg["slash"] = slash.into();
        }
        self.add(name, "path", arg);
    }

    /// An object whose members are all known gets a flag for each.
    fn add_query(&mut self, parameter: &'a Value) {
        let name = parameter["name"].as_str().unwrap_or_default();
        let flat = self.description.flatten(&Self::schemas_of(parameter));
        let whole = self.of_parameter(parameter, "query");
        let is_deep = whole["style"] == "deep";
        if flat.kind != Some("object")
            || flat.properties.is_empty()
            || flat.is_open
            || !(is_deep || whole["style"] == "spread")
        {
            self.add(name, "query", whole);
            return;
        }
        for (member, schemas) in &flat.properties {
            let wire = if is_deep { format!("{name}[{member}]") } else { (*member).to_owned() };
            let is_required = parameter["required"] == true && flat.required.contains(member);
            let mut arg = self.typed(&wire, schemas, &Value::Null, is_required, "query");
            if is_deep && super::styles::may_nest(&arg) {
                arg["style"] = "deep".into();
            }
            self.add(&wire, "query", arg);
        }
    }

    fn add_cookie(&mut self, parameter: &'a Value) {
        let name = parameter["name"].as_str().unwrap_or_default();
        if !is_header_name(name) {
            return self.unsupported.push(format!("the cookie {name}"));
        }
        self.add(name, "cookie", self.of_parameter(parameter, "cookie"));
    }

    fn add_header(&mut self, parameter: &'a Value) {
        let name = parameter["name"].as_str().unwrap_or_default();
        let is_plumbing = ["accept", "content-type", "content-length", "user-agent", "accept-encoding", "host"]
            .contains(&name.to_lowercase().as_str());
        let is_optional_id = name.eq_ignore_ascii_case("x-request-id") && parameter["required"] != true;
        if is_plumbing || is_optional_id || self.security.fills(parameter) {
            return;
        }
        if is_reserved_header(name) || !is_header_name(name) {
            return self.unsupported.push(format!("the header {name}, which a caller may not set"));
        }
        self.add(name, "header", self.of_parameter(parameter, "header"));
    }
}

pub(super) fn reference(arg: &str) -> String {
    if arg.bytes().all(|b| b.is_ascii_alphabetic() || b == b'_') {
        format!(".args.{arg}")
    } else {
        format!(".args[{}]", json!(arg))
    }
}

/// As in "Your API key".
fn is_said_to_be_secret(description: Option<&str>) -> bool {
    let opening = description.unwrap_or_default().to_lowercase();
    let opening = ["your ", "the ", "an ", "a "].iter().fold(opening.as_str(), |text, word| text.trim_prefix(word));
    let kinds = [
        "api key",
        "api token",
        "access key",
        "access token",
        "auth token",
        "authentication token",
        "subscription key",
    ];
    kinds.iter().any(|kind| {
        opening.strip_prefix(kind).is_some_and(|rest| !rest.starts_with([' ', '\'']) || rest.starts_with(" for "))
    })
}

pub(super) fn allow_null(arg: &mut Value) {
    let mut kinds = Json::of(&arg["type"]).texts();
    if !kinds.is_empty() && !kinds.iter().any(|kind| kind == "null") {
        kinds.push("null".into());
        arg["type"] = kinds.into();
    }
}
