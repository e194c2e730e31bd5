//! A user's home or a project, and the lock file that says what Enact has put there.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use enact_authoring::skills::Layer;
use enact_contract::text::decode;
use enact_contract::{Code, Error, Result};
use serde::{Deserialize, Serialize};

use crate::agents::{AgentHost, Profile};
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
    /// In a user's lock, where the hosts keep their settings. A host that is not here has them in its usual folder.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    profiles: BTreeSet<Profile>,
    /// The folder that the workflow layer is taken from, if not Enact's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workflow: Option<String>,
    pub skills: BTreeMap<String, Installed>,
    /// The digest of each file as Enact wrote it, by its path from the scope's top. Of a rules file, that of the block.
    pub files: BTreeMap<String, String>,
    /// Rules files that were there and empty, and so stay when the block goes. Another file may be a link to one.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub were_empty: BTreeSet<String>,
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
    /// Those that were set up when the lock was read.
    earlier: Vec<Profile>,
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
    pub fn user_home(host: &Host) -> Option<PathBuf> {
        host.env.get("HOME").map(PathBuf::from).filter(|home| home.is_absolute() && !host.is_remote())
    }

    pub fn of_user(host: &Host) -> Result<Self> {
        let homeless = || Error::invalid("there is no home folder to install skills in").hint("add --project");
        Self::open(Self::user_home(host).ok_or_else(homeless)?, false, host.home.join(USER_LOCK))
    }

    /// The repository that `cwd` is in, or else `cwd`.
    pub fn of_project(cwd: &Path) -> Result<Self> {
        let top = cwd.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(cwd);
        Self::open(top.to_owned(), true, top.join(PROJECT_LOCK))
    }

    fn open(top: PathBuf, is_project: bool, lock_file: PathBuf) -> Result<Self> {
        let mut scope = Scope { top, is_project, lock: Lock::read(&lock_file)?, lock_file, earlier: Vec::new() };
        if is_project {
            // A repository's lock file never says where to write.
            scope.lock.profiles.clear();
        }
        scope.earlier = scope.profiles();
        Ok(scope)
    }

    pub fn is_set_up(&self) -> bool {
        !self.lock.hosts.is_empty()
    }

    /// The hosts that are set up.
    pub fn profiles(&self) -> Vec<Profile> {
        let mut profiles = Vec::new();
        for host in AgentHost::ALL.into_iter().filter(|host| self.lock.hosts.contains(&host.to_string())) {
            let known: Vec<Profile> = self.lock.profiles.iter().filter(|known| known.host == host).cloned().collect();
            profiles.extend(if known.is_empty() { vec![host.usual_profile()] } else { known });
        }
        profiles
    }

    /// Those for which something may have been written.
    pub fn known_profiles(&self) -> BTreeSet<Profile> {
        let usual = AgentHost::ALL.map(AgentHost::usual_profile);
        usual.into_iter().chain(self.earlier.clone()).chain(self.profiles()).collect()
    }

    pub fn known_roots(&self) -> BTreeSet<String> {
        self.known_profiles().iter().map(Profile::skills_root).collect()
    }

    /// Notes where each of a user's hosts would look, if it were started from this shell.
    pub fn locate_hosts(&mut self, env: &HashMap<String, String>) {
        for host in self.lock.hosts.iter().filter_map(|name| AgentHost::named(name)).filter(|_| !self.is_project) {
            let profile = host.profile(&self.top, env);
            let is_known = self.lock.profiles.iter().any(|known| known.host == host);
            // A shell that lacks the variable does not mean that the host has moved back.
            if !is_known || profile.is_moved() || self.top.join(&profile.folder).is_dir() {
                self.lock.profiles.insert(profile);
            }
        }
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
