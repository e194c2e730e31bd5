//! `skills check`: over a folder, or over all that an agent would be given here.

use std::collections::BTreeSet;
use std::path::Path;

use enact_authoring::check::{self, Finding};
use enact_authoring::skills::{Layer, Skill, rule_names};
use enact_contract::envelope::Answer;
use enact_contract::manifest::{MANIFEST_FILE, Package, SKILL_FILE};
use enact_contract::text::{count, decode};
use enact_contract::{Error, Result};
use serde_json::json;

use super::rules::{outside_block, rules_of};
use super::rules_files::SHARED_RULES;
use super::scope::Scope;
use super::{catalog, files_in, kept, refresh_command, scopes, skills_in, wanted};
use crate::findings::{commands_of, judged, listed};
use crate::installed::{Action, Status};
use crate::session::Session;
use crate::views::{Outcome, Style};

/// Folders of other people's code, whose rules files are not the project's.
const VENDORED: [&str; 3] = ["node_modules", "target", "vendor"];

pub async fn check(session: &Session, folder: Option<String>) -> Result<Outcome> {
    let mut answer = Answer::default();
    let (checked, findings) = match folder {
        Some(folder) => of_folder(session, &folder).await?,
        None => of_installed(session, &mut answer).await?,
    };
    answer.data = Answer::new(&json!({"skills": checked, "findings": findings})).data;
    let verdict = if findings.is_empty() { ", and nothing is wrong" } else { "" };
    let text = format!(
        "{} checked{verdict}.\n{}",
        count(checked, "skill"),
        listed(&findings, &Style::of_stdout(&session.caller))
    );
    Ok(Outcome::worded(judged(answer, "the skills need mending", &findings), text))
}

/// The skills in a scope's roots that Enact did not put there, each once, with its folder.
pub fn foreign_skills(scope: &Scope) -> Vec<(String, Skill)> {
    let mut found: Vec<(String, Skill)> = Vec::new();
    for root in &scope.known_roots() {
        let entries = scope.resolve(root).and_then(std::fs::read_dir).into_iter().flatten().flatten();
        for name in entries.filter_map(|entry| entry.file_name().into_string().ok()).collect::<BTreeSet<_>>() {
            let folder = format!("{root}/{name}");
            let is_new = scope.tracked(root, &name).is_empty() && found.iter().all(|(_, known)| known.name != name);
            if let Some(path) = scope.resolve(&folder).ok().filter(|path| is_new && path.join(SKILL_FILE).is_file()) {
                found.extend(skill_at(&path, &name).ok().map(|skill| (folder, skill)));
            }
        }
    }
    found
}

fn skill_at(folder: &Path, name: &str) -> Result<Skill> {
    Ok(Skill::new(name, Layer::Project, "", files_in(folder)?))
}

/// All that can be wrong inside one skill, or inside the package that its folder is.
async fn faults_of(session: &Session, skill: &Skill) -> Result<Vec<Finding>> {
    let commands = commands_of(&session.host, check::plugins_named(&skill.files)).await;
    if !skill.files.contains_key(MANIFEST_FILE) {
        return Ok(
            [check::form_of(skill), check::scan(&skill.files), check::commands_in(&skill.files, &commands)].concat()
        );
    }
    let package = Package { files: skill.files.clone() };
    let manifest = package.manifest(&skill.name)?;
    Ok([check::schema(&package, &manifest), check::lines(&package, &manifest, commands)].concat())
}

async fn of_folder(session: &Session, folder: &str) -> Result<(usize, Vec<Finding>)> {
    let path = Path::new(folder)
        .canonicalize()
        .map_err(|cause| Error::invalid(format!("{folder} cannot be read: {cause}")))?;
    let is_one = path.join(SKILL_FILE).is_file();
    let skills = match is_one {
        true => vec![skill_at(&path, &path.file_name().unwrap_or_default().to_string_lossy())?],
        false => skills_in(&path, Layer::Project)?,
    };
    if skills.is_empty() {
        return Err(Error::invalid(format!("{folder} holds no {SKILL_FILE}, and nor does a folder in it")));
    }
    let mut findings = check::overlaps(&skills.iter().collect::<Vec<_>>());
    for skill in &skills {
        findings.extend(
            faults_of(session, skill)
                .await?
                .into_iter()
                .map(|finding| if is_one { finding } else { finding.below(&skill.name) }),
        );
    }
    Ok((skills.len(), findings.into_iter().map(|finding| finding.below(folder)).collect()))
}

async fn of_installed(session: &Session, answer: &mut Answer) -> Result<(usize, Vec<Finding>)> {
    let (mut findings, mut upper, mut own, mut beside) =
        (Vec::new(), catalog(&session.host, None).await?, Vec::new(), Vec::new());
    let mut scopes = scopes(session)?;
    for scope in &mut scopes {
        let (skills, held) = wanted(session, scope).await?;
        let copies = scope.sync_copies(&skills, &held, Action::Look)?;
        let rules = scope.sync_rules(&rules_of(&skills), Action::Look)?;
        let whose = if scope.is_project { "the project's" } else { "your" };
        for (name, status) in copies.iter().chain(&rules).map(|(name, status)| (name.as_str(), *status)) {
            findings.extend(match status {
                Status::Missing | Status::Stale => {
                    answer.meta.next.extend(
                        Some(refresh_command(scope.is_project)).filter(|next| !answer.meta.next.contains(next)),
                    );
                    Some(Finding::new("stale", name, format!("{whose} copy is {status}")))
                }
                Status::Edited if scope.is_project => Some(Finding::new(
                    "override",
                    name,
                    "the project has edited what an upper layer gives; add to it in a file of the project's own",
                )),
                _ => kept("it", status)
                    .filter(|_| !scope.is_project)
                    .map(|message| Finding::new("edited", &format!("your copy of {name}"), message).warning()),
            });
        }
        if scope.is_project { &mut own } else { &mut beside }.extend(foreign_skills(scope));
        if scope.lock.workflow.is_some() {
            upper = skills;
        }
    }
    for (folder, skill) in &own {
        let replaced = upper.iter().find(|known| known.name == skill.name);
        findings.extend(replaced.map(|known| {
            Finding::new(
                "override",
                SKILL_FILE,
                format!("it replaces the {} layer's skill; give it another name", known.layer),
            )
            .below(folder)
        }));
    }
    for (folder, skill) in
        upper.iter().map(|skill| (&skill.name, skill)).chain(own.iter().map(|(folder, skill)| (folder, skill)))
    {
        findings.extend(faults_of(session, skill).await?.into_iter().map(|finding| finding.below(folder)));
    }
    // A user's own skills are their affair, but for a trigger that fights with another's.
    findings.extend(check::overlaps(
        &upper.iter().chain(own.iter().chain(&beside).map(|(_, skill)| skill)).collect::<Vec<_>>(),
    ));
    findings.extend(
        scopes.iter().filter(|scope| scope.is_project).flat_map(|project| replaced_rules(project, &rules_of(&upper))),
    );
    Ok((upper.len() + own.len(), findings))
}

/// A heading in one of the project's rules files that is also a heading of the rules above it.
fn replaced_rules(project: &Scope, rules: &str) -> Vec<Finding> {
    let upper: BTreeSet<String> = rule_names(rules).map(|(_, name)| name).collect();
    let is_own = |entry: &walkdir::DirEntry| {
        entry.depth() == 0
            || entry.file_name().to_str().is_some_and(|name| !name.starts_with('.') && !VENDORED.contains(&name))
    };
    let depth = if project.top.join(".git").exists() { usize::MAX } else { 1 };
    let entries = walkdir::WalkDir::new(&project.top)
        .max_depth(depth)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_own)
        .flatten();
    let mut findings = Vec::new();
    for entry in entries.filter(|entry| entry.file_name() == SHARED_RULES && entry.file_type().is_file()) {
        let file = entry.path().strip_prefix(&project.top).unwrap_or(entry.path()).to_string_lossy();
        let text = outside_block(&decode(&file, &std::fs::read(entry.path()).unwrap_or_default()).unwrap_or_default());
        let replaced = rule_names(&text).filter(|(_, name)| upper.contains(name));
        findings.extend(replaced.map(|(line, name)| {
            Finding::new(
                "override",
                &file,
                format!("\"{name}\" is a rule of an upper layer; add to it under another heading"),
            )
            .at(line)
        }));
    }
    findings
}
