//! What admission, `plugin scan` and `skills check` look for. None of it runs a package's code, so the gateway does it too.

mod breaking;
mod direct;
mod form;
mod lines;

use std::fmt;

use enact_contract::manifest::{MANIFEST_FILE, Manifest, Package, RULES_FILE};
use enact_contract::text::{count, decode};
use enact_contract::{Code, Error};
use serde::Serialize;

pub use self::breaking::breaking_changes;
pub use self::direct::without_addresses;
pub use self::form::{form_of, overlaps};
pub use self::lines::{Commands, commands_in, plugins_named};
use crate::skills::{Layer, Skill};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    /// Which check: `host`, `direct-http`, `dead-reference`, `command` and so on.
    pub check: &'static str,
    /// A warning stops nothing.
    #[serde(rename = "warning", skip_serializing_if = "std::ops::Not::not")]
    pub is_warning: bool,
    pub file: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    pub message: String,
}

impl Finding {
    pub fn new(check: &'static str, file: &str, message: impl Into<String>) -> Self {
        Finding { check, is_warning: false, file: file.to_owned(), line: None, message: message.into() }
    }

    pub fn at(self, line: usize) -> Self {
        Finding { line: Some(line), ..self }
    }

    pub fn warning(self) -> Self {
        Finding { is_warning: true, ..self }
    }

    pub fn below(self, folder: &str) -> Self {
        Finding { file: format!("{}/{}", folder.trim_end_matches('/'), self.file), ..self }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}: {}", self.file, self.line.map(|line| format!(":{line}")).unwrap_or_default(), self.message)
    }
}

/// The error for findings that stop `what`, if there are any.
pub fn refusal<'a>(what: &str, findings: impl IntoIterator<Item = &'a Finding>) -> Option<Error> {
    let faults: Vec<&Finding> = findings.into_iter().filter(|finding| !finding.is_warning).collect();
    let more =
        if faults.len() > 1 { format!("; and {}", count(faults.len() - 1, "more fault")) } else { Default::default() };
    faults.first().map(|first| Code::Conflict.error(format!("{what}: {first}{more}")))
}

/// Each text file, with its path.
fn texts(files: &crate::skills::Files) -> impl Iterator<Item = (&str, std::borrow::Cow<'_, str>)> {
    files.iter().filter_map(|(path, blob)| Some((path.as_str(), decode(path, &blob.0).ok()?)))
}

/// Hosts and direct HTTP, in everything of a package that an agent reads or that runs.
pub fn scan(files: &crate::skills::Files) -> Vec<Finding> {
    let is_inert = |path: &str| {
        path == MANIFEST_FILE || path.starts_with("spec/") || path.contains("assets/") || path.starts_with("LICENSE")
    };
    texts(files).filter(|(path, _)| !is_inert(path)).flat_map(|(path, text)| direct::find(path, &text)).collect()
}

/// Each of a package's skills, with its folder inside the package.
fn skills_of(package: &Package, manifest: &Manifest) -> Vec<(Option<String>, Skill)> {
    let skills =
        Skill::of_package(&manifest.head, !manifest.commands.is_empty(), &package.files).into_iter().enumerate();
    skills.map(|(index, skill)| ((index > 0).then(|| format!("skills/{}", skill.name)), skill)).collect()
}

/// The first admission test: manifest and skills are well formed, and the scan finds nothing.
pub fn schema(package: &Package, manifest: &Manifest) -> Vec<Finding> {
    let mut findings = scan(&package.files);
    let shipped = Skill::shipped(&[]);
    for (folder, skill) in skills_of(package, manifest) {
        let taken = shipped.iter().find(|own| own.name == skill.name && own.layer == Layer::Enact);
        let taken = taken.map(|_| {
            Finding::new(
                "override",
                enact_contract::manifest::SKILL_FILE,
                format!("`{}` is one of Enact's own skills", skill.name),
            )
        });
        let found = form_of(&skill).into_iter().chain(taken);
        findings.extend(found.map(|finding| folder.as_ref().map_or(finding.clone(), |folder| finding.below(folder))));
        if skill.rules.as_ref().is_some_and(|rules| rules.len() > form::LONGEST_RULES) {
            findings.push(Finding::new(
                "overlong",
                RULES_FILE,
                format!("it is read in every conversation, so keep it under {} bytes", form::LONGEST_RULES),
            ));
        }
    }
    let bare: Vec<&str> = manifest
        .commands
        .iter()
        .filter(|(command, _)| command.examples.is_empty())
        .map(|(command, _)| command.name.as_str())
        .collect();
    if !bare.is_empty() {
        let names = enact_contract::text::shorten(&bare.join(", "), 200);
        findings.push(
            Finding::new(
                "example",
                MANIFEST_FILE,
                format!("no example, and so no smoke test, for {}: {names}", count(bare.len(), "command")),
            )
            .warning(),
        );
    }
    findings
}

/// Whether every `enact` line in a package's skills parses. `others` are the commands of the plugins that they name.
pub fn lines(package: &Package, manifest: &Manifest, mut others: Commands) -> Vec<Finding> {
    others.insert(
        manifest.head.name.clone(),
        manifest.commands.iter().map(|(command, _)| command.usage.clone()).collect(),
    );
    let read = package.files.iter().filter(|(path, _)| !path.starts_with("spec/"));
    commands_in(&read.map(|(path, blob)| (path.clone(), blob.clone())).collect(), &others)
}
