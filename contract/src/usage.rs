//! What a caller needs to know to use a command, built in or from a plugin.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::args::Arg;
use crate::risk::{Effect, Risk};
use crate::{Code, Error};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Usage {
    /// All its words: `issue list`.
    pub name: String,
    pub summary: String,
    pub description: String,
    pub args: Vec<Arg>,
    pub effect: Effect,
    /// The highest that it can be.
    pub risk: Risk,
    /// In words, where the risk depends on the call.
    #[serde(default)]
    pub risk_rule: Option<String>,
    pub paged: bool,
    pub downloads: bool,
    /// Whether it reads `.git`, which costs a look at the repository.
    pub reads_git: bool,
    pub columns: Vec<String>,
    pub requests: Vec<String>,
    pub examples: Vec<ExampleLine>,
    /// The digest of its package; empty for a built-in command.
    pub package: String,
    /// Whether that package is published and not promoted.
    pub is_on_trial: bool,
    /// The executable in its package, for a command that is one.
    pub script: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ExampleLine {
    pub summary: String,
    pub command: String,
}

/// A command in a list of commands.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    pub summary: String,
    pub risk: Risk,
}

impl Entry {
    /// Those of a plugin's commands that start with `words`, or an error that suggests the near ones.
    pub fn below(mut entries: Vec<Entry>, plugin: &str, words: &[String]) -> crate::Result<Vec<Entry>> {
        for (depth, word) in words.iter().enumerate() {
            let word_of = |entry: &Entry| entry.name.split(' ').nth(depth).map(str::to_owned);
            let known: indexmap::IndexSet<String> = entries.iter().filter_map(word_of).collect();
            if !known.contains(word) {
                let group =
                    [plugin].into_iter().chain(words[..depth].iter().map(String::as_str)).collect::<Vec<_>>().join(" ");
                let near = crate::text::nearest(word, known.iter().map(String::as_str))
                    .map(|near| format!("enact {group} {near}"));
                let all = crate::text::shorten(&known.iter().cloned().collect::<Vec<_>>().join(", "), 400);
                let error = Code::UnknownCommand
                    .error(format!("`{group}` has no command `{word}`"))
                    .in_layer(crate::Layer::Cli);
                return Err(error.suggest(near, format!("it has {all}")));
            }
            entries.retain(|entry| word_of(entry).as_ref() == Some(word));
        }
        Ok(entries)
    }
}

impl Usage {
    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.name.split(' ')
    }

    /// What follows the command's name: ` OWNER [STATE] --title TEXT`.
    pub fn needs(&self) -> String {
        let is_needed = |arg: &&Arg| arg.is_needed();
        let by_position = self.args.iter().filter(|arg| arg.positional).map(|arg| {
            let name = format!("{}{}", arg.flag.to_uppercase(), if arg.kind() == Some("array") { "..." } else { "" });
            if is_needed(&arg) { format!(" {name}") } else { format!(" [{name}]") }
        });
        let by_flag = self.args.iter().filter(is_needed).filter(|arg| !arg.positional);
        by_position
            .chain(by_flag.map(|arg| format!(" --{} {}", arg.flag, arg.placeholder()).trim_end().to_owned()))
            .collect()
    }

    /// Adds the command's arguments to an argument error, so that the next try needs no `--help`.
    pub fn explain(&self, mut error: Error) -> Error {
        const MOST: usize = 40;
        // A mistake inside a file has this code too, and no list of flags helps with that.
        let words = || error.hint.iter().chain([&error.message]);
        let is_about_them = || words().any(|text| ["--", "flag", "argument"].iter().any(|mark| text.contains(mark)));
        if error.code == Code::InvalidArgument
            && error.layer == crate::Layer::Cli
            && error.arguments.is_empty()
            && is_about_them()
        {
            let (needed, rest): (Vec<&Arg>, Vec<&Arg>) = self.args.iter().partition(|arg| arg.required);
            error.arguments = needed.iter().chain(&rest).take(MOST).map(|arg| arg.synopsis()).collect();
            if self.args.len() > MOST {
                error.arguments.push(format!("and {} more: enact {} --help", self.args.len() - MOST, self.name));
            }
        }
        error
    }

    /// `schema`, with as much of its depth and its descriptions as fits in about `bytes`.
    pub fn schema_within(&self, bytes: usize) -> Value {
        fn prune(schema: &mut Value, depth: usize, words: usize) {
            match schema {
                Value::Object(members) => {
                    members.retain(|_, value| {
                        depth > 0 || !(value.is_object() || value.get(0).is_some_and(Value::is_object))
                    });
                    members.values_mut().for_each(|value| prune(value, depth.saturating_sub(1), words));
                }
                Value::Array(items) => {
                    items.truncate(words.max(20));
                    items.iter_mut().for_each(|item| prune(item, depth, words));
                }
                Value::String(text) => *text = crate::text::shorten(text, words),
                _ => {}
            }
        }
        let mut schema = self.schema();
        for (depth, words) in [(8, 1000), (6, 400), (4, 200), (2, 100), (1, 40)] {
            if schema.to_string().len() > bytes {
                schema["properties"]
                    .as_object_mut()
                    .into_iter()
                    .flatten()
                    .for_each(|(_, arg)| prune(arg, depth, words));
            }
        }
        schema
    }

    /// The arguments as one JSON Schema, which is also the shape of `--input`.
    pub fn schema(&self) -> Value {
        let property = |arg: &Arg| {
            let mut schema = arg.schema.clone();
            let marks = [("positional", arg.positional), ("secret", arg.secret), ("file", arg.file)];
            schema.extend(marks.into_iter().filter(|mark| mark.1).map(|(mark, _)| (mark.to_owned(), true.into())));
            schema.extend(arg.from.iter().map(|from| ("from".to_owned(), from.as_str().into())));
            if arg.flag != arg.name {
                schema.insert("flag".into(), format!("--{}", arg.flag).into());
            }
            (arg.name.clone(), Value::Object(schema))
        };
        let required = self.args.iter().filter(|arg| arg.is_needed()).map(|arg| &arg.name);
        json!({
            "type": "object",
            "properties": self.args.iter().map(property).collect::<Map<_, _>>(),
            "required": required.collect::<Vec<_>>(),
            "additionalProperties": false,
        })
    }
}
