//! Help as data, short enough for an agent's context.

use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::envelope::Answer;
use crate::text::count;
use crate::usage::{Entry, Usage};
use crate::{Code, Layer};

/// Past this many commands, help lists their groups instead.
pub const MOST_LISTED: usize = 60;
/// What one command's arguments may take.
pub const HELP_BYTES: usize = 12_000;

/// The commands by their words past `depth`; or, if there are more than `most`, their groups.
pub fn overview(commands: &[Entry], depth: usize, most: usize) -> Vec<Entry> {
    let rest = |entry: &Entry| entry.name.split(' ').skip(depth).collect::<Vec<_>>().join(" ");
    if commands.len() <= most {
        return commands.iter().map(|entry| Entry { name: rest(entry), ..entry.clone() }).collect();
    }
    let mut groups: IndexMap<&str, Vec<&Entry>> = IndexMap::new();
    for entry in commands {
        groups.entry(entry.name.split(' ').nth(depth).unwrap_or_default()).or_default().push(entry);
    }
    let summarise = |(word, members): (&str, Vec<&Entry>)| match members[..] {
        [only] => Entry { name: rest(only), ..only.clone() },
        _ => {
            let next: indexmap::IndexSet<&str> =
                members.iter().filter_map(|entry| entry.name.split(' ').nth(depth + 1)).collect();
            let summary = if next.len() <= 8 {
                next.into_iter().collect::<Vec<_>>().join(", ")
            } else {
                count(members.len(), "command")
            };
            Entry { name: word.to_owned(), summary, risk: Default::default() }
        }
    };
    groups.into_iter().map(summarise).collect()
}

/// A group as data. Unless help `was_asked` for, naming one is an unfinished command.
pub fn group_answer(name: &str, summary: &str, commands: &[Entry], was_asked: bool) -> Answer {
    let mut answer = Answer::new(&json!({"name": name, "summary": summary, "commands": commands}));
    if !was_asked {
        answer.fail(Code::UnknownCommand.error(format!("`{name}` needs a command")).in_layer(Layer::Cli));
    }
    answer
}

/// A command as data. Its name is the words after the plugin's.
pub fn described(usage: &Usage, most_bytes: usize) -> Value {
    let name = usage.name.split_once(' ').map_or(usage.name.as_str(), |(_, name)| name);
    let mut data = json!({"name": name, "summary": usage.summary, "risk": usage.risk, "effect": usage.effect, "args": usage.schema_within(most_bytes), "requests": usage.requests});
    let extras = [
        ("description", json!(usage.description), !usage.description.is_empty()),
        ("risk_rule", json!(usage.risk_rule), usage.risk_rule.is_some()),
        ("paged", json!(true), usage.paged),
        ("downloads", json!(true), usage.downloads),
    ];
    let examples = (
        "examples",
        usage.examples.iter().map(|example| example.command.as_str()).collect(),
        !usage.examples.is_empty(),
    );
    for (key, value, _) in extras.into_iter().chain([examples]).filter(|extra| extra.2) {
        data[key] = value;
    }
    data
}
