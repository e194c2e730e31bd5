//! A user's home or a project, as a place for skills.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use enact_contract::{Code, Error, Result};

use crate::agent_hosts::{AgentHost, Profile};
use crate::disk::replace;
use crate::host::Host;
use crate::skills_lock::{FORMAT, Lock, PROJECT_LOCK, USER_LOCK};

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
