//! From an API description to a plugin that a person would be glad to keep.

mod arguments;
mod body;
mod description;
pub(crate) mod emit;
mod folder;
mod following;
mod lists;
mod merge;
mod naming;
mod operation;
mod passwords;
mod picking;
mod replies;
mod schema;
mod security;
mod skill;
mod styles;
mod yapi;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use enact_contract::manifest::{Command, Head, MANIFEST_FILE};
use enact_contract::risk::{Effect, Risk};
use enact_contract::text::count;
use enact_contract::usage::Usage;
use enact_contract::{Error, Result};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

pub use self::description::Description;
pub use self::merge::Difference;
use self::operation::{Operation, Whole};
pub use self::picking::{Pick, picked};

/// What the last import generated, kept beside the plugin. It is hidden, so it is no part of the package.
pub const SNAPSHOT_FILE: &str = ".import.json";
const MAX_ARGUMENTS: usize = 200_000;

pub struct Options {
    pub name: String,
    pub system: Option<String>,
    pub selection: Selection,
}

/// The choices that hold for the next import too.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Selection {
    pub tags: Vec<String>,
    pub paths: Vec<String>,
    /// Whether the proposed reads of this import are accepted. Those of a later one are proposed afresh.
    #[serde(skip)]
    pub accepts_reads: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Snapshot {
    selection: Selection,
    /// The manifest without its commands.
    head: Value,
    /// By the operation's method and path: its command's name and source.
    commands: IndexMap<String, (String, Value)>,
    /// The skill's files, by path.
    pages: BTreeMap<String, String>,
}

#[derive(Default, Serialize)]
pub struct Report {
    /// The risks that the starting rule is least sure of, the likeliest to be too low first.
    pub unsure: Vec<Unsure>,
    pub commands: usize,
    /// How many commands there are of each risk.
    pub risks: BTreeMap<Risk, usize>,
    pub paged: usize,
    pub system: String,
    /// What the system's address must end with.
    pub base_path: String,
    /// The flags of `enact system add` that suit the description.
    pub auth: String,
    /// The same for each credential that goes with the first.
    pub further_auth: Vec<String>,
    /// POSTs that are named as queries. They stay writes until someone accepts them.
    pub proposed_reads: Vec<String>,
    /// GETs that are named as actions, that give a secret, or that send a file.
    pub gets_that_write: Vec<String>,
    pub unsupported: Vec<String>,
    pub notes: Vec<String>,
    /// What the API changed since the last import.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<Vec<Difference>>,
}

#[derive(Serialize)]
pub struct Unsure {
    pub command: String,
    pub risk: Risk,
    pub why: String,
    #[serde(skip)]
    is_a_removal: bool,
}

pub struct Imported {
    /// By path in the plugin's folder. None removes a file that an earlier import wrote.
    pub files: Vec<(String, Option<String>)>,
    pub report: Report,
}

/// `existing` reads a file of the plugin's folder, if it is there.
pub fn import(
    description: &Description,
    options: Options,
    existing: &dyn Fn(&str) -> Result<Option<String>>,
) -> Result<Imported> {
    let damaged = |cause| {
        Error::invalid(format!("{SNAPSHOT_FILE} cannot be read: {cause}"))
            .hint("restore it, or remove it to keep every command as it is")
    };
    let manifest = existing(MANIFEST_FILE)?;
    let base: Snapshot = existing(SNAPSHOT_FILE)?
        .filter(|_| manifest.is_some())
        .map(|text| serde_json::from_str(&text))
        .transpose()
        .map_err(damaged)?
        .unwrap_or_default();
    let mut selection = options.selection.clone();
    if selection.tags.is_empty() && selection.paths.is_empty() {
        (selection.tags, selection.paths) = (base.selection.tags.clone(), base.selection.paths.clone());
    }
    let system = options
        .system
        .clone()
        .or_else(|| base.head["system"].as_str().map(str::to_owned))
        .unwrap_or_else(|| options.name.clone());
    let mut report = Report { base_path: description.base_path(), system: system.clone(), ..Report::default() };

    let all = operation::all(description, &mut report.unsupported);
    let whole = Whole::of(description, &all, &system);
    let mut flags = whole.security.flags().into_iter();
    report.auth = flags.next().unwrap_or_else(|| "--auth none".to_owned());
    report.further_auth = flags.map(|flags| format!("--also {flags}")).collect();
    let names = naming::assign(&all, &base.commands);
    let is_chosen = |operation: &Operation| {
        base.commands.contains_key(&operation.key) || operation.is_selected(&selection, &report.base_path)
    };
    let chosen: Vec<(&Operation, String)> =
        all.iter().zip(names).filter(|(operation, _)| is_chosen(operation)).collect();
    if chosen.is_empty() {
        return Err(nothing_chosen(&all));
    }
    let mut head =
        json!({"name": options.name, "version": "1.0.0", "summary": description.summary(), "system": report.system});
    head["on_202"] = "accepted".into();
    head["values"] = json!({"repo_path": folder::REPO_PATH});
    if let Some((rules, note)) = replies::error_rules(description, &all) {
        head["errors"] = rules;
        report.notes.push(note);
    }
    let shared = Head::load(&head).map_err(|_| {
        Error::invalid(format!("`{}` cannot be the name of a plugin on the system `{}`", options.name, report.system))
            .hint("use lower-case letters, digits and hyphens, and none of Enact's own commands")
    })?;

    let mut fresh = Snapshot { selection, head, ..Snapshot::default() };
    let mut arguments = 0;
    for (operation, name) in chosen {
        let was_accepted = base.commands.get(&operation.key).is_some_and(|(_, source)| source["effect"] == "read");
        let is_query = operation.method == "POST" && naming::is_named_as_query(operation);
        let effect = match operation.method.as_str() {
            "GET" if naming::is_named_as_action(operation) => Effect::Write,
            _ if is_query && (was_accepted || options.selection.accepts_reads) => Effect::Read,
            method => Effect::of_method(method),
        };
        let (mut source, mut effect) = operation.command(&whole, effect, &mut report.unsupported);
        let mut checked = Command::checked(&shared, &name, &source);
        let is_harmful = |command: &Command| command.starting(&command.steps[0]).effect == Effect::Write;
        if operation.method == "GET" && effect == Effect::Read && checked.as_ref().is_ok_and(is_harmful) {
            (source, effect) = operation.command(&whole, Effect::Write, &mut Vec::new());
            checked = Command::checked(&shared, &name, &source);
        }
        arguments += source["args"].as_object().map_or(0, |args| args.len());
        if arguments > MAX_ARGUMENTS {
            return Err(Error::invalid(format!("the operations have more than {MAX_ARGUMENTS} arguments in all"))
                .hint("import a part of them, with --tag or --path"));
        }
        match checked {
            Ok(_) => {
                report.proposed_reads.extend((is_query && effect == Effect::Write).then(|| name.clone()));
                report
                    .gets_that_write
                    .extend((operation.method == "GET" && effect == Effect::Write).then(|| name.clone()));
                fresh.commands.insert(operation.key.clone(), (name, source));
            }
            Err(cause) => report.unsupported.push(format!("{}: the whole operation ({cause})", operation.key)),
        }
    }
    if fresh.commands.is_empty() {
        let causes = enact_contract::text::shorten(&report.unsupported.join("; "), 600);
        return Err(Error::invalid(format!("none of its operations can be imported: {causes}")));
    }
    if !fresh.commands.values().any(|(_, source)| source["args"].to_string().contains("$repo_path")) {
        fresh.head.as_object_mut().into_iter().for_each(|head| drop(head.shift_remove("values")));
    }
    report.unsupported.extend(description.unresolved());
    finish(&base, fresh, manifest, report, existing)
}

fn finish(
    base: &Snapshot,
    mut fresh: Snapshot,
    manifest: Option<String>,
    mut report: Report,
    existing: &dyn Fn(&str) -> Result<Option<String>>,
) -> Result<Imported> {
    let (value, text) = match &manifest {
        Some(text) => merge::manifest(text, base, &fresh, &mut report)?,
        None => {
            let mut value = fresh.head.clone();
            value["commands"] = fresh.commands.values().cloned().collect::<Map<_, _>>().into();
            let text = emit::manifest(&value);
            (value, text)
        }
    };
    let commands = value["commands"].as_object().cloned().unwrap_or_default();
    let head = Head::load(&Value::Object(
        value
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(key, _)| *key != "commands")
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect(),
    ))?;
    let mut usages = Vec::new();
    for (name, source) in &commands {
        // Only what has been merged with the author's edits can be wrong by now.
        let read = if manifest.is_some() {
            Command::checked(&head, name, source)
        } else {
            Command::load(&head, name, source).map_err(|error| error.to_string())
        };
        match read {
            Ok(command) => {
                report.unsure.extend(Unsure::of(&command));
                usages.push(command.usage);
            }
            Err(cause) => {
                report.notes.push(format!("`{name}` needs your attention before the plugin installs: {cause}"))
            }
        }
    }
    report.unsure.sort_by_key(|unsure| (unsure.risk, !unsure.is_a_removal));
    let still_writes: HashSet<&str> = usages
        .iter()
        .filter(|usage| usage.effect == Effect::Write)
        .filter_map(|usage| usage.name.split_once(' '))
        .map(|(_, name)| name)
        .collect();
    report.proposed_reads.retain(|name| still_writes.contains(name.as_str()));
    (report.commands, report.paged, report.system) =
        (commands.len(), usages.iter().filter(|usage| usage.paged).count(), head.system.clone().unwrap_or_default());
    usages.iter().for_each(|usage| *report.risks.entry(usage.risk).or_default() += 1);

    let takes_size = |usage: &&Arc<Usage>| {
        !usage.paged && usage.effect == Effect::Read && usage.args.iter().any(|arg| lists::is_page_size(&arg.name))
    };
    if let unpaged @ 1.. = usages.iter().filter(takes_size).count() {
        report.notes.push(format!("the description does not say how the lists of {} go on, so their paging parameters stay flags; add `pages` where you know", count(unpaged, "command")));
    }

    fresh.pages = skill::pages(&head, &usages);
    let mut files = vec![(MANIFEST_FILE.to_owned(), Some(text))];
    for path in fresh
        .pages
        .keys()
        .chain(base.pages.keys().filter(|path| !fresh.pages.contains_key(*path) && skill::is_page(path)))
    {
        match existing(path)?.map(|text| text.replace("\r\n", "\n")) {
            Some(own) if base.pages.get(path) != Some(&own) && fresh.pages.get(path) != Some(&own) => {
                report.notes.extend(
                    (base.pages.get(path) != fresh.pages.get(path))
                        .then(|| format!("{path} has your edits, so it was not updated")),
                );
            }
            None if base.pages.contains_key(path) => {}
            _ => files.push((path.clone(), fresh.pages.get(path).cloned())),
        }
    }
    files.push((SNAPSHOT_FILE.to_owned(), Some(serde_json::to_string(&fresh).map_err(Error::internal)?)));
    Ok(Imported { files, report })
}

impl Unsure {
    fn of(command: &Command) -> Option<Self> {
        let step = command.steps.iter().find(|step| step.takes_starting_risk)?;
        let starting = Some(command.starting(step)).filter(|starting| !starting.is_sure)?;
        let is_a_removal = step.api.method == "DELETE";
        Some(Unsure { command: command.name.clone(), risk: starting.risk.floor(), why: starting.reason, is_a_removal })
    }
}

fn nothing_chosen(all: &[Operation]) -> Error {
    if all.is_empty() {
        return Error::invalid("the description has no operation");
    }
    let tags: indexmap::IndexSet<&str> = all.iter().flat_map(Operation::tags).collect();
    let tags = enact_contract::text::shorten(&tags.into_iter().collect::<Vec<_>>().join(", "), 600);
    Error::invalid("no operation has that tag or path").hint(if tags.is_empty() {
        format!("it has no tags, and paths such as {}", all[0].path)
    } else {
        format!("its tags are {tags}")
    })
}
