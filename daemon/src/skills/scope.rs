//! A user's home or a project, and the lock file that says what Enact has put there.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use enact_authoring::skills::Layer;
use enact_contract::text::decode;
use enact_contract::{Code, Error, Result};
use serde::{Deserialize, Serialize};

use super::hosts::{AGENTS, AgentHost};
use crate::disk::replace;
use crate::host::Host;

pub const PROJECT_LOCK: &str = ".enact-skills.json";
pub const USER_LOCK: &str = "skills-lock.json";
const FORMAT: u32 = 1;
const LARGEST_LOCK: u64 = 8 << 20;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Lock {
    format: u32,
    pub hosts: BTreeSet<String>,
    /// The folder that the workflow layer is taken from, if not Enact's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workflow: Option<String>,
    pub skills: BTreeMap<String, Installed>,
    /// The digest of each file as Enact wrote it, by its path from the scope's top. Of a rules file, that of the block.
    pub files: BTreeMap<String, String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Installed {
    pub layer: Layer,
    pub version: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub package: String,
}

pub struct Scope {
    pub top: PathBuf,
    pub is_project: bool,
    pub lock: Lock,
    lock_file: PathBuf,
}

/// Git may change the line ends of a committed copy, and that is no edit.
pub fn digest(bytes: &[u8]) -> String {
    let text = std::str::from_utf8(bytes).map(|text| text.replace("\r\n", "\n"));
    enact_gateway::sha256(text.as_ref().map_or(bytes, String::as_bytes))[..32].to_owned()
}

impl Lock {
    /// A repository could link it to a device, so only a plain file is read.
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let broken = |cause: String| {
            Error::invalid(format!("{name} cannot be read: {cause}"))
                .hint("restore it; or delete it, and copies that differ count as your own")
        };
        let bytes = match path.symlink_metadata() {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Lock::default()),
            Ok(found) if !found.is_file() || found.len() > LARGEST_LOCK => {
                return Err(broken("it is not a small, plain file".into()));
            }
            _ => std::fs::read(path).map_err(|cause| broken(cause.to_string()))?,
        };
        match serde_json::from_str::<Lock>(&decode(&name, &bytes)?).map_err(|cause| broken(cause.to_string()))? {
            lock if lock.format > FORMAT => {
                Err(Code::Conflict.error(format!("a newer Enact wrote {name}")).hint("upgrade Enact"))
            }
            lock => Ok(lock),
        }
    }
}

impl Scope {
    /// Always below this process's own `HOME`: a lock file, which a sandboxed caller can write, never says where.
    pub fn of_user(host: &Host) -> Result<Self> {
        let home = host.env.get("HOME").filter(|home| Path::new(home).is_absolute() && !host.is_remote());
        let home =
            home.ok_or_else(|| Error::invalid("there is no home folder to install skills in").hint("add --project"))?;
        Self::open(home.into(), false, host.home.join(USER_LOCK))
    }

    /// The repository that `cwd` is in, or else `cwd`.
    pub fn of_project(cwd: &Path) -> Result<Self> {
        let top = cwd.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(cwd);
        Self::open(top.to_owned(), true, top.join(PROJECT_LOCK))
    }

    fn open(top: PathBuf, is_project: bool, lock_file: PathBuf) -> Result<Self> {
        Ok(Scope { top, is_project, lock: Lock::read(&lock_file)?, lock_file })
    }

    pub fn is_set_up(&self) -> bool {
        !self.lock.hosts.is_empty()
    }

    pub fn agents(&self) -> impl Iterator<Item = &'static AgentHost> + use<> {
        let hosts = self.lock.hosts.clone();
        AGENTS.iter().filter(move |agent| hosts.contains(agent.name))
    }

    /// Where a path really is. A user's dotfiles may be links to anywhere; a repository's may not lead out of it.
    pub fn resolve(&self, inside: &str) -> std::io::Result<PathBuf> {
        let path = self.top.join(inside);
        let existing = path.ancestors().find(|part| part.symlink_metadata().is_ok()).unwrap_or(&path);
        let rest = path.strip_prefix(existing).unwrap_or(Path::new("")).components();
        let real: PathBuf = existing.canonicalize()?.components().chain(rest).collect();
        let top = self.top.canonicalize()?;
        match self.is_project && (!real.starts_with(&top) || real.starts_with(top.join(".git"))) {
            true => Err(std::io::Error::other("it is a link that leads out of the project")),
            false => Ok(real),
        }
    }

    pub fn failure(&self, inside: &str, cause: impl std::fmt::Display) -> Error {
        let error = Code::Unavailable.error(format!("{} cannot be used: {cause}", self.top.join(inside).display()));
        error.in_layer(enact_contract::Layer::Cli)
    }

    pub fn save(&mut self) -> Result<()> {
        self.lock.format = FORMAT;
        let text = self.is_set_up().then(|| format!("{:#}\n", serde_json::json!(self.lock)));
        match Lock::read(&self.lock_file).is_ok_and(|stored| stored == self.lock) {
            true => Ok(()),
            false => replace(&self.lock_file, text.as_deref().map(str::as_bytes)),
        }
    }
}
