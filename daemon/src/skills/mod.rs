//! Skills in the agents' own folders: `skills install`, `list` and `remove`, and keeping a user's copies current.

mod check;
mod consent;
mod copies;
mod rules;
mod rules_files;
mod scope;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use enact_authoring::check::{form_of, refusal};
use enact_authoring::skills::{Files, Layer, Skill};
use enact_contract::envelope::{Answer, Next};
use enact_contract::json::Json;
use enact_contract::manifest::{Blob, MAX_PACKAGE_BYTES};
use enact_contract::{Code, Error, Result};
use enact_gateway::api::{Request, Response};
use serde_json::json;

pub use self::check::check;
pub use self::rules::outside_block;
use self::rules::rules_of;
pub use self::scope::Scope;
use self::scope::digest;
use crate::agent_hosts::AgentHost;
use crate::agents::Setup;
use crate::host::{Host, unexpected};
use crate::installed::{Action, Status};
use crate::session::Session;
use crate::skills_lock::USER_LOCK;
use crate::views::Outcome;
use crate::views::{self, Style};

const SHIPPED: &str = "shipped";

pub fn refresh_command(is_project: bool) -> Next {
    match is_project {
        true => Next::new(
            ["skills", "install", "--project"],
            "This project's copy of a skill is of another version; refresh it, and read it again.",
        ),
        false => Next::new(["skills", "install"], "Brings the user's copies up to date."),
    }
}

/// From the top layer down. Of two with one name, the upper is meant.
async fn catalog(host: &Host, workflow: Option<Vec<Skill>>) -> Result<Vec<Skill>> {
    let Response::Skills(mut skills) = host.ask(Request::Skills).await? else { return Err(unexpected()) };
    if let Some(workflow) = workflow {
        skills.retain(|skill| skill.layer != Layer::Workflow);
        skills.extend(workflow);
        skills.sort_by_key(|skill| skill.layer);
    }
    let mut names = BTreeSet::new();
    skills.retain(|skill| names.insert(skill.name.clone()));
    Ok(skills)
}

/// The plain files below a folder, without hidden ones. A link could lead anywhere, so none is followed.
fn files_in(folder: &Path) -> Result<Files> {
    let unreadable = |cause: String| Error::invalid(format!("{} cannot be read: {cause}", folder.display()));
    let walk = walkdir::WalkDir::new(folder).min_depth(1).into_iter();
    let (mut files, mut size) = (Files::new(), 0);
    for entry in walk.filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")) {
        let entry = entry.map_err(|cause| unreadable(cause.to_string()))?;
        if entry.file_type().is_file() {
            size += entry.metadata().map_or(0, |found| found.len());
            if size > MAX_PACKAGE_BYTES as u64 {
                return Err(unreadable(format!("it holds more than {} MiB", MAX_PACKAGE_BYTES >> 20)));
            }
            let bytes = std::fs::read(entry.path()).map_err(|cause| unreadable(cause.to_string()))?;
            files.insert(
                entry.path().strip_prefix(folder).unwrap_or(entry.path()).to_string_lossy().into_owned(),
                Blob(bytes),
            );
        }
    }
    Ok(files)
}

fn skills_in(folder: &Path, layer: Layer) -> Result<Vec<Skill>> {
    let mut skills = Skill::in_folder(files_in(folder)?, layer, "");
    for skill in &mut skills {
        let stated = skill.frontmatter().ok().and_then(|front| Json::of(&front["metadata"]["version"]).some_text());
        skill.version = stated.unwrap_or_else(|| digest(Json::of(&skill.files).to_string().as_bytes())[..8].to_owned());
    }
    Ok(skills)
}

/// What a scope should hold, and the names that are to stay as they are: those of a workflow folder that is not here.
async fn wanted(session: &Session, scope: &Scope) -> Result<(Vec<Skill>, BTreeSet<String>)> {
    let Some(source) = &scope.lock.workflow else { return Ok((catalog(&session.host, None).await?, BTreeSet::new())) };
    // A repository's lock file may name only a folder of that repository.
    let Some(folder) = scope.resolve(source).ok().filter(|folder| folder.is_dir()) else {
        return Ok((catalog(&session.host, Some(Vec::new())).await?, own_workflow(scope)));
    };
    Ok((catalog(&session.host, Some(workflow_in(&folder)?)).await?, BTreeSet::new()))
}

fn workflow_in(folder: &Path) -> Result<Vec<Skill>> {
    let skills = skills_in(folder, Layer::Workflow)?;
    if skills.is_empty() {
        return Err(Error::invalid(format!("{} holds no skill", folder.display()))
            .hint("give the folder whose subfolders each have a SKILL.md"));
    }
    let broken: Vec<_> =
        skills.iter().flat_map(|skill| form_of(skill).into_iter().map(|finding| finding.below(&skill.name))).collect();
    let unloadable = broken.iter().filter(|finding| matches!(finding.check, "frontmatter" | "nested-skill"));
    refusal("a host could not load this workflow", unloadable).map_or(Ok(skills), Err)
}

fn own_workflow(scope: &Scope) -> BTreeSet<String> {
    let is_own = |layer| layer == Layer::Workflow && scope.lock.workflow.is_some();
    scope.lock.skills.iter().filter(|(_, installed)| is_own(installed.layer)).map(|(name, _)| name.clone()).collect()
}

/// Held while a scope is read and changed. A sandbox has no home, and nothing to race with.
async fn turn(host: &Host) -> Option<std::fs::File> {
    let file = host.home.lock_file("skills.lock").ok()?;
    tokio::task::spawn_blocking(move || file.lock().ok().map(|()| file)).await.ok()?
}

/// What an install or a removal did: a row for each skill and each file.
#[derive(Default)]
struct Report {
    rows: Vec<serde_json::Value>,
    warnings: Vec<String>,
}

impl Report {
    fn add_files(&mut self, layer: &str, files: &BTreeMap<String, Status>) {
        for (file, status) in files {
            self.rows.push(json!({"name": file, "layer": layer, "status": status}));
            self.warnings.extend(kept(file, *status));
        }
    }

    fn into_answer(self) -> Answer {
        let mut answer = Answer::list(&self.rows);
        answer.meta.warnings = self.warnings;
        answer
    }
}

/// What has been written is on record in the lock, also after a failure.
fn write(scope: &mut Scope, skills: &[Skill], held: &BTreeSet<String>) -> Result<Report> {
    let mut known = scope.lock.skills.clone();
    let synced = scope
        .sync_copies(skills, held, Action::Write)
        .and_then(|copies| Ok((copies, scope.sync_rules(&rules_of(skills), Action::Write)?)));
    let (copies, rules) =
        synced.and_then(|synced| scope.save().map(|()| synced)).inspect_err(|_| drop(scope.save()))?;
    known.extend(scope.lock.skills.clone());
    let mut copies: Vec<_> =
        copies.iter().filter_map(|(name, status)| Some((known.get(name)?, name, status))).collect();
    copies.sort_by_key(|(installed, ..)| installed.layer);
    let mut report = Report::default();
    for (installed, name, status) in copies {
        report
            .rows
            .push(json!({"name": name, "layer": installed.layer, "version": installed.version, "status": status}));
        report.warnings.extend(kept(name, *status));
    }
    report.add_files("rules", &rules);
    Ok(report)
}

/// Those that the user has; all, if none shows.
fn usual_hosts(home: &Path, env: &HashMap<String, String>) -> BTreeSet<AgentHost> {
    let present = AgentHost::present(home, env);
    if present.is_empty() { AgentHost::ALL.into() } else { present }
}

fn kept(name: &str, status: Status) -> Option<String> {
    match status {
        Status::Edited => {
            Some(format!("{name} has been edited, and the edit is kept; delete what was edited to get Enact's back"))
        }
        Status::Yours => Some(format!("{name} is a skill that Enact did not install, and is kept")),
        _ => None,
    }
}

fn scope_of(session: &Session, args: &Json) -> Result<Scope> {
    if args.get("project").is_true() { Scope::of_project(session.caller.cwd()) } else { Scope::of_user(&session.host) }
}

pub async fn install(session: &Session, args: &Json) -> Result<Outcome> {
    let _turn = turn(&session.host).await;
    let mut scope = scope_of(session, args)?;
    scope.lock.hosts.extend(args.get("host").texts());
    if !scope.is_set_up() {
        // Those who clone a project have agents of their own.
        let hosts = if scope.is_project { AgentHost::ALL.into() } else { usual_hosts(&scope.top, &session.host.env) };
        scope.lock.hosts = hosts.iter().map(AgentHost::to_string).collect();
    }
    scope.locate_hosts(&session.host.env);
    let (skills, held) = match args.get("workflow").some_text() {
        Some(source) if source != SHIPPED => {
            let folder = Path::new(&source)
                .canonicalize()
                .map_err(|cause| Error::invalid(format!("{source} cannot be read: {cause}")))?;
            let top = scope.top.canonicalize().map_err(Error::internal)?;
            let inside = folder.strip_prefix(top).ok().filter(|_| scope.is_project);
            // A project's lock file is committed, so it holds no path of one machine.
            scope.lock.workflow = Some(
                inside
                    .unwrap_or(if scope.is_project { Path::new("(elsewhere)") } else { &folder })
                    .to_string_lossy()
                    .into_owned(),
            );
            (catalog(&session.host, Some(workflow_in(&folder)?)).await?, BTreeSet::new())
        }
        source => {
            scope.lock.workflow.take_if(|_| source.is_some());
            wanted(session, &scope).await?
        }
    };
    let mut report = write(&mut scope, &skills, &held)?;
    let done = consent::set_up_hosts(session, args, &scope, &skills).await?;
    report.add_files("settings", &done.files);
    report.warnings.extend(done.warnings);
    let mut answer = report.into_answer();
    let hosts = Vec::from_iter(scope.lock.hosts).join(", ");
    let set_up = format!("Set up for {hosts}. Start the agent again for it to notice.");
    let hint = [vec![set_up], done.advice].concat().join("\n");
    let table =
        views::view(&answer.data.value().unwrap_or_default().get("items"), &[], &Style::of_stdout(&session.caller));
    let text = format!("{table}\n{hint}\n");
    answer.meta.hint = Some(hint);
    Ok(Outcome::worded(answer, text))
}

pub async fn remove(session: &Session, args: &Json) -> Result<Answer> {
    let _turn = turn(&session.host).await;
    let mut scope = scope_of(session, args)?;
    scope.lock.hosts.clear();
    let mut report = write(&mut scope, &[], &BTreeSet::new())?;
    if !scope.is_project {
        let mut setup = Setup::read(&session.host)?;
        (setup.allowed, setup.guarded) = Default::default();
        report.add_files("settings", &setup.apply(&session.host, &scope.top, &[], false).await?);
        report.warnings.extend(setup.warnings);
    }
    Ok(report.into_answer())
}

/// The user's, if there can be one, and the project's.
fn scopes(session: &Session) -> Result<Vec<Scope>> {
    let has_home = session.host.env.contains_key("HOME") && !session.host.is_remote();
    let mut scopes = has_home.then(|| Scope::of_user(&session.host)).into_iter().collect::<Result<Vec<_>>>()?;
    let project = Scope::of_project(session.caller.cwd())?;
    // A home is no project, or the user's copies would count as its own.
    if scopes.iter().all(|user| user.top != project.top) {
        scopes.push(project);
    }
    Ok(scopes)
}

pub async fn list(session: &Session) -> Result<Answer> {
    let row = |name: &str, layer: Layer, version: &str| json!({"name": name, "layer": layer, "version": version});
    let mut rows: BTreeMap<(Layer, String), serde_json::Value> = BTreeMap::new();
    let (mut next, mut scopes) = (Vec::new(), scopes(session)?);
    let has_own_workflow = scopes.iter().any(|scope| scope.lock.workflow.is_some());
    for skill in catalog(&session.host, has_own_workflow.then(Vec::new)).await? {
        rows.insert((skill.layer, skill.name.clone()), row(&skill.name, skill.layer, &skill.version));
    }
    for scope in &mut scopes {
        let column = if scope.is_project { "project" } else { "user" };
        let (skills, held) = wanted(session, scope).await?;
        let statuses = scope.sync_copies(&skills, &held, Action::Look)?;
        next.extend(
            statuses
                .values()
                .any(|status| matches!(status, Status::Missing | Status::Stale))
                .then(|| refresh_command(scope.is_project)),
        );
        for (name, status) in statuses.into_iter().chain(held.into_iter().map(|name| (name, Status::Current))) {
            let offered = skills.iter().find(|skill| skill.name == name).map(|skill| (skill.layer, &skill.version));
            let (layer, version) = offered
                .or(scope.lock.skills.get(&name).map(|installed| (installed.layer, &installed.version)))
                .ok_or_else(unexpected)?;
            rows.entry((layer, name.clone())).or_insert_with(|| row(&name, layer, version))[column] = json!(status);
        }
        if scope.is_project {
            for (_, skill) in check::foreign_skills(scope) {
                rows.entry((Layer::Project, skill.name.clone()))
                    .or_insert_with(|| row(&skill.name, Layer::Project, &skill.version))[column] = json!(Status::Yours);
            }
        }
    }
    let mut rows: Vec<_> = rows.into_values().collect();
    if let Some(project) = scopes.iter().find(|scope| scope.is_project) {
        let nearest_first =
            session.caller.cwd().ancestors().filter_map(|folder| folder.strip_prefix(&project.top).ok());
        let files = nearest_first
            .map(|folder| folder.join(rules_files::SHARED_RULES))
            .filter(|file| project.top.join(file).is_file());
        rows.extend(files.map(|file| json!({"name": file, "layer": Layer::Project, "project": Status::Yours})));
    }
    let mut answer = Answer::list(&rows);
    answer.meta.next = if scopes.iter().any(Scope::is_set_up) {
        next
    } else {
        vec![Next::new(["skills", "install"], "No agent has been set up yet.")]
    };
    Ok(answer)
}

/// Keeps the user's copies and allow rules current, if they have any. What could run, or has not been promoted, waits for `skills install`.
pub async fn refresh(host: &Host) {
    let refresh = async {
        let _turn = turn(host).await;
        let mut scope = Scope::of_user(host)?;
        let skills = catalog(host, scope.lock.workflow.as_ref().map(|_| Vec::new())).await?;
        let changes_code = |skill: &Skill| {
            let mut scripts =
                skill.files.iter().filter(|(path, blob)| path.starts_with("scripts/") || blob.0.starts_with(b"#!"));
            scripts.any(|(path, blob)| {
                scope.profiles().iter().any(|profile| {
                    scope.tracked(&profile.skills_root(), &skill.name).get(path) != Some(&digest(&blob.0))
                })
            })
        };
        let waiting =
            skills.iter().filter(|skill| skill.is_on_trial || changes_code(skill)).map(|skill| skill.name.clone());
        let held = own_workflow(&scope).into_iter().chain(waiting).collect();
        let report = write(&mut scope, &skills, &held)?;
        Setup::read(host)?.apply(host, &scope.top, &skills, false).await.map(|_| report)
    };
    if host.home.join(USER_LOCK).exists() || Setup::exists(host) {
        match refresh.await {
            Ok(report) => report.warnings.iter().for_each(|warning| tracing::info!("{warning}")),
            Err(error) if error.code == Code::LoginRequired => {}
            Err(error) => tracing::warn!("the skills were not refreshed: {error}"),
        }
    }
}
