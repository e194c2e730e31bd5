//! The gateway decides, executes and records. `enactd` embeds it, and `enact-gateway` serves it over HTTP.

mod access;
pub mod api;
mod apps;
mod audit;
mod builtins;
mod cache;
mod calls;
mod catalog;
mod change_file;
mod clock;
pub mod config;
mod disk;
mod learning;
mod listing;
pub mod mcp;
mod notify;
pub mod operator;
mod pages;
pub mod people;
pub mod policy;
mod process;
mod quota;
mod replicas;
mod retention;
mod runs;
pub mod server;
mod spool;
pub mod standalone;
mod store;
pub mod systems;
mod uploads;
mod vault;

use std::path::PathBuf;
use std::sync::{Arc, RwLock};

use enact_contract::{Code, Result};
use secrecy::{ExposeSecret, SecretString};
use tokio_util::sync::CancellationToken;

pub use crate::catalog::package_digest;
pub use crate::clock::Clock;
use crate::disk::make_private_folder;
pub use crate::process::{log_to_stderr, raise_descriptor_limit};
use crate::store::{Mark, Store};
use crate::systems::Secrets;
use crate::vault::Vault;
pub use crate::vault::{random, sha256};

const KEY_FILE: &str = "key";

pub struct Options {
    /// Holds the key and, unless there is a `database`, the SQLite file.
    pub data: PathBuf,
    /// A PostgreSQL URL.
    pub database: Option<SecretString>,
    pub config: PathBuf,
    pub secrets: Arc<dyn Secrets>,
    pub clock: Clock,
    /// Set by a process that holds a lock for this role, and so knows that the last one in it is dead.
    pub sole_role: Option<&'static str>,
    /// Whether it serves many users over HTTP, rather than the one whose daemon it is in.
    pub is_team: bool,
}

pub struct Gateway {
    store: Store,
    vault: Vault,
    config: config::ConfigFile,
    cache: cache::Cache,
    runs: runs::Runs,
    stopwatches: learning::Stopwatches,
    data: PathBuf,
    is_team: bool,
    stopping: CancellationToken,
    clock: Clock,
    /// Where the pages are served, unless the settings give a `public_url`.
    listening_at: RwLock<String>,
}

impl Gateway {
    pub async fn open(options: Options) -> Result<Arc<Self>> {
        make_private_folder(&options.data)?;
        let store = Store::open(options.database.as_ref().map(ExposeSecret::expose_secret), &options.data).await?;
        if options.is_team
            && let Some(why) = store.mark(Mark::Closed).await?
        {
            return Err(Code::Conflict.error(format!("this database cannot be used, since {why}")));
        }
        Self::on(store, options).await
    }

    async fn on(store: Store, options: Options) -> Result<Arc<Self>> {
        enact_contract::heavy::step_aside_with(process::step_aside);
        let (change_files, key) = (options.data.join("bells"), options.data.join(KEY_FILE));
        make_private_folder(&change_files)?;
        let gateway = Arc::new(Gateway {
            vault: if options.is_team { Vault::open_for(&store, &key).await? } else { Vault::open(&key)? },
            store,
            stopwatches: Default::default(),
            cache: cache::Cache::new(change_file::ChangeFile::open(&change_files, "catalog")?),
            runs: runs::Runs::new(change_file::ChangeFile::open(&change_files, "runs")?, options.sole_role),
            data: options.data,
            is_team: options.is_team,
            stopping: CancellationToken::new(),
            clock: options.clock,
            listening_at: RwLock::default(),
            config: config::ConfigFile::new(options.config, options.secrets, options.is_team),
        });
        tokio::spawn(gateway.clone().keep_runs());
        Ok(gateway)
    }

    fn public_url(&self) -> String {
        let configured = self.config.current().ok().and_then(|settings| settings.config.public_url.clone());
        configured.map_or_else(
            || self.listening_at.read().expect("no writer panics").clone(),
            |url| url.get_ref().0.as_str().trim_end_matches('/').to_owned(),
        )
    }

    fn run_url(&self, run: &str) -> String {
        format!("{}/confirm/{run}", self.public_url())
    }

    /// Sets the address that links to the pages start with.
    pub fn listen_at(&self, origin: String) {
        *self.listening_at.write().expect("no writer panics") = origin;
    }
}
