//! Importing again: what the API changed is applied to the author's manifest, and their text is otherwise kept.

use std::collections::{HashMap, HashSet};

use enact_contract::manifest::MANIFEST_FILE;
use enact_contract::{Error, Result, yaml};
use serde::Serialize;
use serde_json::{Map, Value};

use super::{Report, Snapshot, emit};

#[derive(Serialize)]
pub struct Difference {
    pub command: String,
    /// `added`, `removed` or `changed`.
    pub change: &'static str,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub detail: String,
}

/// The merged manifest, as a value and as text.
pub(super) fn manifest(text: &str, base: &Snapshot, fresh: &Snapshot, report: &mut Report) -> Result<(Value, String)> {
    let ours = yaml::parse(MANIFEST_FILE, text)?;
    let mut commands = ours["commands"]
        .as_object()
        .cloned()
        .ok_or_else(|| Error::invalid(format!("the folder's {MANIFEST_FILE} has no commands")))?;
    // A command is known by its name, or by its request once the author has renamed it.
    let generated: HashSet<&String> = base.commands.values().map(|(name, _)| name).collect();
    let call_of = |source: &Value| (source["request"].to_string(), source["download"]["link"].is_string());
    let renamed: HashMap<_, String> = commands
        .iter()
        .filter(|(name, _)| !generated.contains(name))
        .map(|(name, source)| (call_of(source), name.clone()))
        .collect();
    let find = |commands: &Map<String, Value>, (name, source): &(String, Value)| {
        commands.contains_key(name).then(|| name.clone()).or_else(|| renamed.get(&call_of(source)).cloned())
    };
    let mut changes = Vec::new();
    let mut note = |command: &str, change, detail: String| {
        changes.push(Difference { command: command.to_owned(), change, detail })
    };

    for (key, new) in &fresh.commands {
        match base.commands.get(key) {
            Some(old) if old.1 == new.1 => {}
            Some(old) => {
                let Some(name) = find(&commands, old) else { continue };
                let mut details = Vec::new();
                let merged = three_way(Some(&old.1), commands.get(&name), Some(&new.1), "", &mut details);
                commands.insert(name.clone(), merged.unwrap_or_default());
                note(&name, "changed", details.join(", "));
            }
            None if renamed.contains_key(&call_of(&new.1)) => {}
            None => {
                let clashes = |name: &String| {
                    commands.keys().any(|own| {
                        format!("{name} ").starts_with(&format!("{own} ")) || own.starts_with(&format!("{name} "))
                    })
                };
                let free = [new.0.clone(), format!("{}-imported", new.0), format!("imported {}", new.0)]
                    .into_iter()
                    .find(|name| !clashes(name));
                let Some(name) = free else { continue };
                note(&name, "added", key.clone());
                commands.insert(name, new.1.clone());
            }
        }
    }
    for (key, old) in base.commands.iter().filter(|(key, _)| !fresh.commands.contains_key(*key)) {
        let Some(name) = find(&commands, old) else { continue };
        if commands[&name] == old.1 {
            commands.shift_remove(&name);
            note(&name, "removed", key.clone());
        } else {
            note(&name, "removed", format!("{key} is gone from the API, but the command has your edits and is kept"));
        }
    }
    let mut merged =
        three_way(Some(&base.head), Some(&ours), Some(&fresh.head), "", &mut Vec::new()).unwrap_or_default();
    merged["commands"] = commands.into();
    report.changes = Some(changes);

    let lines: Vec<&str> = text.lines().collect();
    let rewritten = rewrite(&lines, &ours, &merged, 0)
        .map(|new| if text.contains("\r\n") { new.replace('\n', "\r\n") } else { new });
    let rewritten = rewritten.filter(|text| yaml::parse(MANIFEST_FILE, text).is_ok_and(|read| read == merged));
    let text = rewritten.unwrap_or_else(|| {
        report.notes.push(format!(
            "{MANIFEST_FILE} was written afresh: it has all your values, but not your comments or anchors"
        ));
        emit::manifest(&merged)
    });
    Ok((merged, text))
}

/// Ours, with what changed from `base` to `theirs`. Where both changed one value, ours stands.
fn three_way(
    base: Option<&Value>,
    ours: Option<&Value>,
    theirs: Option<&Value>,
    path: &str,
    details: &mut Vec<String>,
) -> Option<Value> {
    if base == theirs {
        return ours.cloned();
    }
    let nothing = Map::new();
    if let (Some(Value::Object(own)), Some(Value::Object(new))) = (ours, theirs) {
        let old = base.and_then(Value::as_object).unwrap_or(&nothing);
        let keys = own.keys().chain(new.keys().filter(|key| !own.contains_key(*key)));
        let member = |key: &String| {
            Some((
                key.clone(),
                three_way(
                    old.get(key),
                    own.get(key),
                    new.get(key),
                    format!("{path}.{key}").trim_start_matches('.'),
                    details,
                )?,
            ))
        };
        return Some(keys.filter_map(member).collect::<Map<_, _>>().into());
    }
    let sign = if base.is_none() {
        '+'
    } else if theirs.is_none() {
        '-'
    } else {
        '~'
    };
    let is_edited = ours != base && ours != theirs;
    details.push(format!("{sign}{path}{}", if is_edited { " (yours is kept)" } else { "" }));
    if is_edited { ours } else { theirs }.cloned()
}

/// The lines of a block mapping that holds `old`, made to hold `new`. An entry that stays keeps its text and
/// the comments above it. None if the lines are not laid out as an entry a line.
fn rewrite(lines: &[&str], old: &Value, new: &Value, depth: usize) -> Option<String> {
    let joined = |lines: &[&str]| lines.iter().map(|line| format!("{line}\n")).collect::<String>();
    let is_remark = |line: &str| line.trim().is_empty() || line.trim_start().starts_with('#') || line == "---";
    let indent_of = |line: &str| line.len() - line.trim_start().len();
    let (old, new) = (old.as_object()?, new.as_object()?);
    let indent = indent_of(lines.iter().find(|line| !is_remark(line))?);
    let is_key =
        |line: &str| !is_remark(line) && indent_of(line) == indent && !line.trim_start().starts_with(['-', '}', ']']);
    let key_lines: Vec<usize> = (0..lines.len()).filter(|at| is_key(lines[*at])).collect();
    if key_lines.len() != old.len() {
        return None;
    }
    let start_of = |at: usize| {
        at - lines[..at]
            .iter()
            .rev()
            .take_while(|line| is_remark(line) && (line.trim().is_empty() || indent_of(line) <= indent))
            .count()
    };
    let fresh = |key: &str, value: &Value| {
        if depth == 1 && value.get("summary").is_some() {
            emit::block(key, value, indent)
        } else {
            emit::entry(key, value, indent)
        }
    };
    let mut text = String::new();
    for (index, (key, was)) in old.iter().enumerate() {
        let (at, end) = (key_lines[index], key_lines.get(index + 1).map_or(lines.len(), |next| start_of(*next)));
        let Some(value) = new.get(key) else { continue };
        text += &joined(&lines[start_of(at)..at]);
        let opens_block = lines[at].split(" #").next().is_some_and(|line| line.trim_end().ends_with(':'));
        let below =
            || rewrite(&lines[at + 1..end], was, value, depth + 1).filter(|below| opens_block && !below.is_empty());
        text += &if value == was {
            joined(&lines[at..end])
        } else {
            below().map_or_else(|| fresh(key, value), |below| format!("{}\n{below}", lines[at]))
        };
    }
    let gap = if depth == 1 && old.values().all(|value| value.get("summary").is_some()) { "\n" } else { "" };
    new.iter()
        .filter(|(key, _)| !old.contains_key(*key))
        .for_each(|(key, value)| text += &format!("{gap}{}", fresh(key, value)));
    Some(text)
}
