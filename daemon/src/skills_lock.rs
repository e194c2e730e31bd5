//! The lock file that says which skills Enact has put in a home or a project.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::Path;

use enact_authoring::skills::Layer;
use enact_contract::text::decode;
use enact_contract::{Code, Error, Result};
use serde::{Deserialize, Serialize};

use crate::agent_hosts::Profile;

pub const PROJECT_LOCK: &str = ".enact-skills.json";
pub const USER_LOCK: &str = "skills-lock.json";
pub const FORMAT: u32 = 1;
const LARGEST_LOCK: u64 = 8 << 20;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Lock {
    pub format: u32,
    pub hosts: BTreeSet<String>,
    /// In a user's lock, where the hosts keep their settings. A host that is not here has them in its usual folder.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub profiles: BTreeSet<Profile>,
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
