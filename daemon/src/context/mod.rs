//! What the caller's folder says about which app is meant. Only git's metadata and context files are read.

mod head;
mod remotes;
mod ssh;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use enact_contract::call::{Choice, Folder};
use enact_contract::usage::Usage;
use enact_contract::{Code, Error, Layer, Result};
use enact_gateway::config::{Config, Stamp};
use serde::Deserialize;

use crate::caller::Caller;
use crate::skills_lock::{Lock, PROJECT_LOCK};

const CONTEXT_FILE: &str = ".enact.toml";
const MOST_FOLDERS: usize = 256;

/// Remembers each folder, with every file that the answer rests on.
#[derive(Default)]
pub struct Folders(Mutex<HashMap<Place, Arc<Found>>>);

/// A folder, and the git settings of the user who is in it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Place {
    cwd: PathBuf,
    home: Option<PathBuf>,
    user_configs: Vec<PathBuf>,
}

pub struct Found {
    folder: Folder,
    /// The project's copies of skills.
    skills: Lock,
    repository: Option<Repository>,
    evidence: Evidence,
}

#[derive(Clone)]
struct Repository {
    git_dir: PathBuf,
    /// Differs from `git_dir` in a linked worktree.
    common_dir: PathBuf,
    hash: gix_hash::Kind,
}

#[derive(Default)]
struct Evidence(Vec<(PathBuf, Stamp)>);

impl Evidence {
    /// Call it before the file is read, so that a change in between is noticed next time.
    fn note(&mut self, path: PathBuf) -> bool {
        let stamp = Stamp::of(&path);
        self.0.push((path, stamp));
        stamp != Stamp::default()
    }

    /// A few `stat` calls. A watcher's event could come after the very next command.
    fn still_holds(&self) -> bool {
        self.0.iter().all(|(path, stamp)| Stamp::of(path) == *stamp)
    }
}

impl Place {
    pub fn of(caller: &Caller) -> Self {
        let home = caller.env("HOME").map(PathBuf::from);
        let xdg = caller.env("XDG_CONFIG_HOME").map(PathBuf::from).or_else(|| Some(home.as_ref()?.join(".config")));
        let usual = || {
            xdg.iter()
                .map(|xdg| xdg.join("git/config"))
                .chain(home.iter().map(|home| home.join(".gitconfig")))
                .collect()
        };
        Place {
            cwd: caller.cwd().to_owned(),
            user_configs: caller.env("GIT_CONFIG_GLOBAL").map_or_else(usual, |file| vec![file.into()]),
            home: home.clone(),
        }
    }
}

impl Folders {
    pub fn find(&self, place: Place) -> Arc<Found> {
        let known = self.0.lock().expect("no holder panics").get(&place).cloned();
        known.filter(|found| found.evidence.still_holds()).unwrap_or_else(|| {
            let found = Arc::new(discover(&place));
            let mut folders = self.0.lock().expect("no holder panics");
            if folders.len() >= MOST_FOLDERS {
                folders.clear();
            }
            folders.insert(place, found.clone());
            found
        })
    }
}

impl Found {
    /// A version on trial is nobody's to commit yet.
    pub fn has_stale_skill(&self, usage: &Usage) -> bool {
        let copy = usage.words().next().and_then(|plugin| self.skills.skills.get(plugin));
        copy.is_some_and(|copy| {
            !copy.package.is_empty() && !usage.package.is_empty() && copy.package != usage.package && !usage.is_on_trial
        })
    }

    pub async fn describe(&self, with_head: bool) -> Folder {
        let mut folder = self.folder.clone();
        if let Some(repository) = self.repository.as_ref().filter(|_| with_head) {
            folder.head = head::read(repository).await;
        }
        folder
    }
}

fn discover(place: &Place) -> Found {
    let mut evidence = Evidence::default();
    let mut context_file = None;
    let root = place.cwd.ancestors().filter(|folder| folder.is_absolute()).find(|folder| {
        if context_file.is_none() && evidence.note(folder.join(CONTEXT_FILE)) {
            context_file = Some(folder.join(CONTEXT_FILE));
        }
        evidence.note(folder.join(".git"))
    });
    let lock = root.unwrap_or(&place.cwd).join(PROJECT_LOCK);
    let skills = evidence.note(lock.clone()).then(|| Lock::read(&lock).ok()).flatten().unwrap_or_default();
    let found = root
        .and_then(|root| gix_discover::upwards(root).ok())
        .map(|found| found.into_repository_and_work_tree_directories());
    let Some((git_dir, Some(root))) = found else {
        return Found { folder: Folder::default(), skills, repository: None, evidence };
    };

    let linked = gix_discover::path::from_plain_file(&git_dir.join("commondir")).and_then(Result::ok);
    let common_dir = linked.map_or_else(|| git_dir.clone(), |relative| git_dir.join(relative));
    let (remotes, hash) = remotes::read(place, &git_dir, &common_dir, &mut evidence);
    let inside = |path: &Path| path.strip_prefix(&root).unwrap_or(Path::new("")).to_string_lossy().into_owned();
    let choice = context_file.map(|file| read_choice(&file, inside(&file))).transpose();
    let (choice, problem) = choice.map_or_else(|problem| (None, Some(problem)), |choice| (choice, None));
    let folder = Folder { remotes, within: inside(&place.cwd), choice, problem, head: None };
    Found { folder, skills, repository: Some(Repository { git_dir, common_dir, hash }), evidence }
}

fn read_choice(path: &Path, file: String) -> Result<Choice> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct ContextFile {
        app: String,
    }
    let refusal = |cause: &str| {
        let error: Error = Code::AppUnknown.error(format!("{file}{cause}")).in_layer(Layer::Cli);
        error.hint(
            "it holds `app = \"NAME\"` and nothing else; bindings are the gateway's, and `enact app bind` sets them",
        )
    };
    // A repository could link it to a device or to a private file, and the daemon is outside any sandbox.
    if !path.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() < 64 << 10) {
        return Err(refusal(" must be a small, plain file"));
    }
    let text = Config::read_text(path).map_err(|cause| refusal(&format!(": {cause}")))?;
    let parsed: ContextFile = toml::from_str(&text).map_err(|error| {
        let line = text[..error.span().map_or(0, |span| span.start)].matches('\n').count() + 1;
        refusal(&format!(":{line}: {}", error.message().trim()))
    })?;
    Ok(Choice { app: parsed.app, file })
}
