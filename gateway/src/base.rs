//! What every part of the gateway may be built on.

use std::path::PathBuf;
use std::sync::{Arc, RwLock};

use tokio_util::sync::CancellationToken;

use crate::cache::Cache;
use crate::clock::Clock;
use crate::store::Store;
use crate::systems::ConfigFile;
use crate::vault::Vault;

pub struct Base {
    pub store: Arc<Store>,
    pub vault: Arc<Vault>,
    pub config: Arc<ConfigFile>,
    pub cache: Arc<Cache>,
    pub public_url: Arc<PublicUrl>,
    pub clock: Clock,
    pub data: PathBuf,
    pub is_team: bool,
    pub stopping: CancellationToken,
}

/// The address that links to the pages start with.
pub struct PublicUrl {
    config: Arc<ConfigFile>,
    /// Where the pages are served, unless the settings give a `public_url`.
    listening_at: RwLock<String>,
}

impl PublicUrl {
    pub fn new(config: Arc<ConfigFile>) -> Self {
        PublicUrl { config, listening_at: RwLock::default() }
    }

    pub fn get(&self) -> String {
        let settings = self.config.current().ok();
        match settings.as_ref().and_then(|settings| settings.config.public_url.as_ref()) {
            Some(url) => url.get_ref().0.as_str().trim_end_matches('/').to_owned(),
            None => self.listening_at.read().expect("no writer panics").clone(),
        }
    }

    /// The page on which a person confirms the run.
    pub fn of_run(&self, run: &str) -> String {
        format!("{}/confirm/{run}", self.get())
    }

    pub fn listen_at(&self, origin: String) {
        *self.listening_at.write().expect("no writer panics") = origin;
    }
}
