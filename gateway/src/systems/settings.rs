//! The settings in force: read when the file changes, and kept when a change breaks it.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use enact_contract::mask::Mask;
use enact_contract::{Error, Result};

use super::{Endpoint, Outlet, Secrets, Sources};
use crate::config::{Config, Stamp};
use crate::quota::Quota;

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
            match read.and_then(|config| self.settings(config)) {
                Ok(settings) => {
                    if self.is_team && loaded.settings.is_some() {
                        tracing::info!(
                            "the new settings are in force; `database`, `[tls]` and `behind_proxy` wait for a restart"
                        );
                    }
                    (loaded.settings, loaded.problem) = (Some(Arc::new(settings)), None);
                }
                Err(problem) => {
                    tracing::warn!("the settings are refused: {problem}");
                    loaded.problem = Some(problem);
                }
            }
        }
        loaded
    }

    fn settings(&self, config: Config) -> Result<Settings> {
        let mut endpoints: HashMap<String, Vec<_>> = HashMap::new();
        for site in config.sites() {
            let endpoint = Endpoint::new(site, self.sources.clone());
            let endpoint = endpoint.map_err(|cause| crate::disk::unusable(&self.path, cause))?;
            endpoints.entry(endpoint.site.system.clone()).or_default().push(Arc::new(endpoint));
        }
        let outlets = config.notify.iter().map(|(name, channel)| Outlet::new(name, channel.get_ref(), &self.sources));
        let shared = config.quota_store.as_ref().map(|store| self.sources.setting(store));
        Ok(Settings { quota: Quota::new(&config.quota, shared), outlets: outlets.collect(), endpoints, config })
    }

    pub fn current(&self) -> Result<Arc<Settings>> {
        let loaded = self.refreshed();
        loaded.settings.clone().ok_or_else(|| loaded.problem.clone().expect("a file is read or has a problem"))
    }

    /// Hides every system's address, for what goes to a grant.
    pub fn address_mask(&self) -> Result<Mask> {
        let mut mask = Mask::default();
        for endpoint in self.current()?.endpoints.values().flatten() {
            let site = &endpoint.site;
            let hosts = [site.url.authority(), site.url.host_str().unwrap_or_default()];
            let hosts = hosts.into_iter().chain(site.allowed_hosts.iter().map(|host| host.trim_start_matches("*.")));
            // A host of one word, as containers have, would be masked in ordinary text too.
            hosts.for_each(|host| {
                mask.add(&if host.contains(['.', ':']) { host.to_owned() } else { format!("//{host}") })
            });
        }
        Ok(mask)
    }

    /// Why the file, as it stood when it was last looked at, is not in force.
    pub fn problem(&self) -> Option<Error> {
        self.loaded.lock().expect("no reader panics").problem.clone()
    }
}
