//! The settings in force: read when the file changes, and kept when a change breaks it.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use enact_contract::{Error, Result};

use super::Config;
use crate::notify::Outlet;
use crate::quota::Quota;
use crate::systems::{Endpoint, Secrets, Sources};

/// A version of the file, with the connections and counters that belong to it.
pub(crate) struct Settings {
    pub config: Config,
    pub endpoints: HashMap<String, Vec<Arc<Endpoint>>>,
    pub outlets: Vec<Outlet>,
    pub quota: Quota,
}

pub(crate) struct ConfigFile {
    path: PathBuf,
    pub sources: Sources,
    is_team: bool,
    loaded: Mutex<Loaded>,
}

#[derive(Default)]
struct Loaded {
    stamp: Option<Stamp>,
    settings: Option<Arc<Settings>>,
    problem: Option<Error>,
}

/// Differs once a file has been changed, replaced or removed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Stamp(u64, u64, i64, i64);

impl Stamp {
    pub fn of(path: &Path) -> Self {
        std::fs::metadata(path)
            .map(|file| Stamp(file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
            .unwrap_or_default()
    }
}

impl ConfigFile {
    pub fn new(path: PathBuf, secrets: Arc<dyn Secrets>, is_team: bool) -> Self {
        ConfigFile { sources: Sources::beside(&path, secrets), path, is_team, loaded: Mutex::default() }
    }

    /// One `stat` a call, since a watcher's event may come after the very next command.
    fn refreshed(&self) -> std::sync::MutexGuard<'_, Loaded> {
        let stamp = Some(Stamp::of(&self.path));
        let mut loaded = self.loaded.lock().expect("no reader panics");
        if loaded.stamp != stamp {
            loaded.stamp = stamp;
            // A server takes an empty or absent file for one that is being replaced.
            let read = Config::read_text(&self.path).and_then(|text| match text.trim() {
                "" if self.is_team && loaded.settings.is_some() => {
                    Err(crate::disk::unusable(&self.path, "it is missing or empty"))
                }
                _ => Config::parse(&self.path, &text),
            });
            match read {
                Ok(config) => {
                    if self.is_team && loaded.settings.is_some() {
                        tracing::info!(
                            "the new settings are in force; `database`, `[tls]` and `behind_proxy` wait for a restart"
                        );
                    }
                    (loaded.settings, loaded.problem) = (Some(Arc::new(self.settings(config))), None);
                }
                Err(problem) => {
                    tracing::warn!("the settings are refused: {problem}");
                    loaded.problem = Some(problem);
                }
            }
        }
        loaded
    }

    fn settings(&self, config: Config) -> Settings {
        let mut endpoints: HashMap<String, Vec<_>> = HashMap::new();
        for site in config.sites() {
            endpoints.entry(site.system.clone()).or_default().push(Arc::new(Endpoint::new(site, self.sources.clone())));
        }
        let outlets = config.notify.iter().map(|(name, channel)| Outlet::new(name, channel.get_ref(), &self.sources));
        let shared = config.quota_store.as_ref().map(|store| self.sources.setting(store));
        Settings { quota: Quota::new(&config.quota, shared), outlets: outlets.collect(), endpoints, config }
    }

    pub fn current(&self) -> Result<Arc<Settings>> {
        let loaded = self.refreshed();
        loaded.settings.clone().ok_or_else(|| loaded.problem.clone().expect("a file is read or has a problem"))
    }

    /// Why the file, as it stood when it was last looked at, is not in force.
    pub fn problem(&self) -> Option<Error> {
        self.loaded.lock().expect("no reader panics").problem.clone()
    }
}
