//! One method under one path, and the command that calls it.

use enact_contract::risk::Effect;
use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use super::arguments::Arguments;
use super::description::plain;
use super::folder::Folder;
use super::following::{self, Monitor};
use super::security::Security;
use super::{Description, Selection, naming, replies};

const METHODS: [&str; 7] = ["get", "head", "options", "post", "put", "patch", "delete"];

#[derive(Clone)]
pub struct Operation<'a> {
    /// Its method and path as the description writes them.
    pub key: String,
    pub method: String,
    /// With any fixed query, as a manifest takes it.
    pub path: String,
    pub source: &'a Value,
    pub parameters: Vec<&'a Value>,
    /// Set on the twin of a GET, which saves the file that the reply links to.
    pub is_link_download: bool,
}

/// What is known of the API as a whole.
pub struct Whole<'a> {
    pub description: &'a Description,
    pub security: Security,
    folder: Folder<'a>,
    monitors: Vec<Monitor<'a>>,
}

impl<'a> Whole<'a> {
    pub fn of(description: &'a Description, operations: &'a [Operation<'a>], system: &'a str) -> Self {
        Whole {
            description,
            security: Security::of(description, operations),
            folder: Folder::of(system, operations),
            monitors: Monitor::all(description, operations),
        }
    }
}

pub fn all<'a>(description: &'a Description, unsupported: &mut Vec<String>) -> Vec<Operation<'a>> {
    let root = &description.root;
    let mut operations = Vec::new();
    for (path, item) in ["paths", "x-ms-paths"]
        .iter()
        .filter_map(|key| description.resolve(&root[key]).as_object())
        .flatten()
        .filter(|(path, _)| !path.starts_with("x-"))
    {
        let item = description.resolve(item);
        for (method, source) in item.as_object().into_iter().flatten() {
            let (key, source) = (format!("{} {path}", method.to_uppercase()), description.resolve(source));
            if !METHODS.contains(&method.to_lowercase().as_str()) {
                unsupported.extend(
                    ["trace", "query", "connect", "additionalOperations"]
                        .contains(&method.as_str())
                        .then(|| format!("{key}: the method")),
                );
                continue;
            }
            // The operation's own parameter replaces the path's of the same name and place.
            let listed = [item, source]
                .into_iter()
                .filter_map(|holder| holder["parameters"].as_array())
                .flatten()
                .map(|parameter| description.resolve(parameter));
            let parameters: IndexMap<_, _> = listed
                .filter_map(|parameter| Some(((parameter["name"].as_str()?, parameter["in"].as_str()?), parameter)))
                .collect();
            if source.get("callbacks").is_some() {
                unsupported.push(format!("{key}: its callbacks, which are calls that the system makes"));
            }
            if source.get("servers").or(item.get("servers")).is_some_and(|own| *own != root["servers"]) {
                unsupported.push(format!(
                    "{key}: its own server; it goes to the system's address unless you give it a `system`"
                ));
            }
            let parameters = parameters.into_values().collect();
            let operation = Operation {
                key,
                method: method.to_uppercase(),
                path: tidy(path),
                source,
                parameters,
                is_link_download: false,
            };
            let twin = replies::links_to_file(description, &operation).then(|| Operation {
                key: format!("{} (its file)", operation.key),
                is_link_download: true,
                ..operation.clone()
            });
            operations.extend([operation].into_iter().chain(twin));
        }
    }
    let webhooks = root["webhooks"].as_object().map_or(0, Map::len);
    unsupported.extend((webhooks > 0).then(|| {
        format!("{}, which are calls that the system makes", enact_contract::text::count(webhooks, "webhook"))
    }));
    operations
}

/// Some descriptions tell two operations on one path apart by a fragment, or repeat their query in the path.
fn tidy(written: &str) -> String {
    let written = written.trim().split('#').next().unwrap_or_default().replace("{?", "?{");
    let (path, query) = written.split_once('?').unwrap_or((&written, ""));
    let fixed: Vec<&str> = query.split('&').filter(|pair| !pair.is_empty() && !pair.contains(['{', '}'])).collect();
    let path =
        path.trim_start_matches('/').replace(' ', "%20").replace("{+", "{").replace("+}", "}").replace("*}", "}");
    format!("/{path}{}{}", if fixed.is_empty() { "" } else { "?" }, fixed.join("&"))
}

impl<'a> Operation<'a> {
    /// The value that a header has by default or as its first choice. OpenAPI would have `Accept` and `Content-Type`
    /// said otherwise, but some systems say them only so.
    pub fn fixed_header(&self, wanted: &str) -> Option<&'a str> {
        let is_wanted = |name: &str| name.eq_ignore_ascii_case(wanted);
        let mut headers = self.parameters.iter().copied().filter(|parameter| parameter["in"] == "header");
        let parameter = headers.find(|parameter| parameter["name"].as_str().is_some_and(is_wanted))?;
        let schema = parameter.get("schema").unwrap_or(parameter);
        schema.get("default").unwrap_or(&schema["enum"][0]).as_str()
    }

    pub fn text(&self, key: &str) -> &str {
        self.source[key].as_str().unwrap_or_default().trim()
    }

    pub fn tags(&self) -> impl Iterator<Item = &str> {
        self.source["tags"].as_array().into_iter().flatten().filter_map(Value::as_str)
    }

    pub fn is_selected(&self, selection: &Selection, base_path: &str) -> bool {
        let is_below = |prefix: &String| {
            let prefix = format!("/{}", prefix.trim_end_matches('*').trim_matches('/'));
            let starts = |path: &str| {
                prefix == "/"
                    || path.strip_prefix(&prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '?']))
            };
            starts(&self.path) || starts(&format!("{base_path}{}", self.path))
        };
        let is_tagged = |wanted: &String| self.tags().any(|tag| tag.to_lowercase() == wanted.to_lowercase());
        (selection.tags.is_empty() && selection.paths.is_empty())
            || selection.tags.iter().any(is_tagged)
            || selection.paths.iter().any(is_below)
    }

    pub fn summary(&self) -> String {
        let first_sentence = self.text("description").split(". ").next().unwrap_or_default();
        let written = [self.text("summary"), first_sentence]
            .into_iter()
            .map(|text| plain(text, 120))
            .find(|text| !text.is_empty());
        let summary = written.unwrap_or_else(|| naming::in_words(self));
        let mut characters = summary.trim_end_matches(['.', '。']).chars();
        let summary: String = characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect();
        let summary = if self.is_link_download { format!("Download the file: {summary}") } else { summary };
        if self.source["deprecated"] == true { format!("{summary} (deprecated)") } else { summary }
    }

    /// Also gives the effect, since whatever sends a file is a write.
    pub fn command(&self, api: &Whole, effect: Effect, unsupported: &mut Vec<String>) -> (Value, Effect) {
        let (description, summary) = (api.description, self.summary());
        let mut command = Map::from_iter([("summary".to_owned(), json!(summary))]);
        let about = plain(self.text("description"), 300);
        if about.len() > summary.len() + 5 {
            command.insert("description".into(), about.into());
        }
        let mut arguments = Arguments::of(description, &api.security, self);
        api.folder.fill(self, &mut arguments.args);
        let effect = if arguments.args.values().any(|arg| arg["type"] == "file" || arg["items"]["type"] == "file") {
            Effect::Write
        } else {
            effect
        };
        let reply = replies::shape(description, self, effect, &mut arguments);
        unsupported.extend(arguments.unsupported.drain(..).map(|what| format!("{}: {what}", self.key)));
        let passwords = (effect == Effect::Write).then(|| arguments.nested_passwords()).flatten();
        if !arguments.args.is_empty() {
            command.insert("args".into(), std::mem::take(&mut arguments.args).into());
        }
        command.insert("request".into(), format!("{} {}", self.method, self.path).into());
        if effect != Effect::of_method(&self.method) {
            command.insert("effect".into(), json!(effect));
        }
        command.extend(passwords.map(|passwords| ("conceal".to_owned(), passwords.into())));
        command.extend(arguments.request);
        command.extend(reply);
        let phases = following::phases(description, self, &api.monitors);
        if effect == Effect::Write && !phases.is_empty() {
            command.insert("follow".into(), phases.into());
        }
        (command.into(), effect)
    }
}
