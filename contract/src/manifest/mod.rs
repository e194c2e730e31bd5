//! `plugin.yaml`: reading it, and saying on which line it is wrong.

mod arguments;
mod checks;
mod command;
mod download;
mod examples;
mod node;
mod package;
mod pages;
mod shared_steps;
mod starting;
mod states;
mod step;
mod values;

use serde_json::Value;

pub use self::command::{Command, Filled, MAX_COMMAND_WORDS, Stage, Suggestion};
pub use self::download::Download;
pub use self::examples::{Example, ExampleReply};
use self::node::{Mistake, Node, Read};
pub use self::package::{Blob, EVALS_FOLDER, MANIFEST_FILE, MAX_PACKAGE_BYTES, Package, RULES_FILE, SKILL_FILE};
pub use self::pages::{Paging, Style, Walk};
use self::shared_steps::SharedSteps;
pub use self::starting::Starting;
pub use self::step::{
    Encoding, ErrorRule, On202, Place, Placement, ReplyKind, Requirement, Step, Verdict, Wait, is_header_name,
    is_reserved_header,
};
use self::values::Values;
use crate::{Error, Result, builtins, yaml};

/// For editors.
pub const JSON_SCHEMA: &str = include_str!("schema.json");

const HEAD_KEYS: [&str; 13] = [
    "name",
    "version",
    "summary",
    "description",
    "system",
    "needs",
    "app_type",
    "headers",
    "errors",
    "on_202",
    "values",
    "steps",
    "commands",
];

pub struct Manifest {
    pub head: Head,
    /// The manifest without its commands and their shared steps, as written.
    pub head_source: Value,
    /// Each command, with its part of the manifest, in which the shared steps are written out.
    pub commands: Vec<(Command, Value)>,
}

/// What a plugin's commands share.
#[derive(Debug)]
pub struct Head {
    pub name: String,
    pub version: String,
    pub summary: String,
    pub description: String,
    pub system: Option<String>,
    /// The plugins whose commands its scripts call.
    pub needs: Vec<String>,
    app_types: Vec<String>,
    headers: Vec<(String, crate::expr::Expr)>,
    errors: Vec<ErrorRule>,
    on_202: On202,
    values: Values,
}

impl Manifest {
    pub fn parse(file: &str, text: &str) -> Result<Self> {
        let source = yaml::parse(file, text)?;
        Self::read(&source).map_err(|Mistake { path, cause }| {
            let place = if path.is_empty() { String::new() } else { format!("{}: ", path.join(".")) };
            Error::invalid(format!("{file}:{}: {place}{cause}", yaml::line_of(text, &path)))
        })
    }

    fn read(source: &Value) -> Read<Self> {
        let root = Node::root(source);
        let head = Head::read(&root)?;
        let mut commands = Vec::new();
        let (listed, mut shared_steps) = (root.at("commands"), SharedSteps::of(&root)?);
        for (name, node) in root.maybe("commands", Node::entries)?.unwrap_or_default() {
            let expanded = shared_steps.expand(&node)?;
            let node = node.replaced_by(&expanded.source);
            let command = Command::read(&head, name, &node).map_err(|mistake| expanded.blame(mistake))?;
            command.check(&node).map_err(|mistake| expanded.blame(mistake))?;
            commands.push((command, expanded.source));
        }
        if commands.is_empty() && head.system.is_some() {
            return Err(listed.mistake("a plugin for a system needs at least one command"));
        }
        shared_steps.check_all_are_used()?;
        check_stages(&commands, &listed)?;
        let names: std::collections::HashSet<&str> =
            commands.iter().map(|(command, _)| command.name.as_str()).collect();
        for (command, _) in &commands {
            if let Some((group, _)) = command
                .name
                .match_indices(' ')
                .map(|(at, _)| command.name.split_at(at))
                .find(|(group, _)| names.contains(group))
            {
                return Err(listed
                    .need(&command.name)?
                    .mistake(format!("`{group}` is a command, so it cannot also be a group")));
            }
        }
        let shared = source.as_object().into_iter().flatten().filter(|(key, _)| *key != "commands" && *key != "steps");
        Ok(Manifest { head, head_source: shared.map(|(key, value)| (key.clone(), value.clone())).collect(), commands })
    }
}

/// Each stage leads back, by commands that are stages too, to a first one.
fn check_stages(commands: &[(Command, Value)], listed: &Node) -> Read<()> {
    let stages: std::collections::HashMap<&String, &Stage> =
        commands.iter().filter_map(|(command, _)| Some((&command.name, command.stage.as_ref()?))).collect();
    for (command, _) in commands {
        let earlier = std::iter::successors(command.stage.as_ref().and_then(|stage| stage.after.as_ref()), |name| {
            stages.get(name)?.after.as_ref()
        });
        let cause = match earlier.take(stages.len()).find(|name| !stages.contains_key(name) || **name == command.name) {
            Some(name) if *name == command.name => "it would have to come after itself".to_owned(),
            Some(name) => format!("`{name}` is not a command of this plugin that has a `stage`"),
            None => continue,
        };
        return Err(listed.at(&command.name).at("stage").mistake(cause));
    }
    Ok(())
}

impl Head {
    /// From `Manifest::head_source`.
    pub fn load(source: &Value) -> Result<Self> {
        Ok(Self::read(&Node::root(source))?)
    }

    fn read(root: &Node) -> Read<Self> {
        root.only(&HEAD_KEYS)?;
        let values = Values::default().with_those_of(root)?;
        let root = &root.seeing(values.clone());
        let (name, version) = (root.need("name")?, root.need("version")?);
        if builtins::is_reserved(name.name()?) {
            return Err(name.mistake(format!("`{}` is one of Enact's own commands", name.text()?)));
        }
        if version.value.as_str().is_none_or(|version| semver::Version::parse(version).is_err()) {
            return Err(version.mistake("write three numbers, as in 1.0.0"));
        }
        Ok(Head {
            name: name.string()?,
            version: version.string()?,
            summary: root.need("summary")?.string()?,
            description: root.maybe("description", Node::string)?.unwrap_or_default(),
            system: root.maybe("system", |node| node.name().map(str::to_owned))?,
            needs: root.each("needs", |node| node.name().map(str::to_owned))?,
            app_types: root.each("app_type", Node::string)?,
            headers: step::read_headers(root)?,
            errors: root.each("errors", ErrorRule::read)?,
            on_202: root.maybe("on_202", Node::parse)?.unwrap_or_default(),
            values,
        })
    }
}

/// A plugin's, system's or command word's name: lower-case letters, digits and inner hyphens.
pub fn is_name(text: &str) -> bool {
    let plain = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit());
    text.len() <= 64 && text.split('-').all(plain)
}

#[cfg(test)]
pub(crate) mod tests;
