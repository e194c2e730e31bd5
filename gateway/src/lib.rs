//! The gateway decides, executes and records. `enactd` embeds it, and `enact-gateway` serves it over HTTP.

mod amended;
pub mod api;
mod apps;
mod audit;
mod auth;
mod base;
mod builtins;
mod cache;
mod calls;
mod catalog;
mod change_file;
mod clock;
pub mod config;
mod disk;
mod invocation;
mod learning;
mod listing;
pub mod mcp;
mod notify;
pub mod operator;
mod pages;
mod parts;
pub mod people;
mod plans;
pub mod policy;
mod process;
mod quota;
mod reads;
mod requests;
mod retention;
mod runs;
pub mod server;
mod spool;
pub mod standalone;
mod store;
pub mod systems;
mod values;
mod vault;
pub mod wire;

use std::path::PathBuf;
use std::sync::Arc;

use enact_contract::{Code, Result};
use secrecy::{ExposeSecret, SecretString};
use tokio_util::sync::CancellationToken;

use crate::base::{Base, PublicUrl};
pub use crate::builtins::BUILTINS;
use crate::cache::Cache;
pub use crate::catalog::package_digest;
use crate::change_file::ChangeFile;
pub use crate::clock::Clock;
use crate::disk::make_private_folder;
use crate::parts::Parts;
pub use crate::process::{log_to_stderr, raise_descriptor_limit};
use crate::store::{Mark, Store};
use crate::systems::{ConfigFile, Secrets};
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

/// Builds the parts and the flows, and holds those that the entrances use.
pub struct Gateway {
    calls: Arc<calls::Calls>,
    builtins: Arc<builtins::Builtins>,
    runs: Arc<runs::Runs>,
    pub spool: Arc<spool::Spool>,
    audit: Arc<audit::Audit>,
    pub people: Arc<people::People>,
    catalog: Arc<catalog::Catalog>,
    learning: Arc<learning::Learning>,
    pub systems: Arc<systems::Systems>,
    store: Arc<Store>,
    vault: Arc<Vault>,
    config: Arc<ConfigFile>,
    public_url: Arc<PublicUrl>,
    clock: Clock,
    is_team: bool,
    stopping: CancellationToken,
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
        let vault = if options.is_team { Vault::open_for(&store, &key).await? } else { Vault::open(&key)? };
        let config = Arc::new(ConfigFile::new(options.config, options.secrets, options.is_team));
        let base = Base {
            store: Arc::new(store),
            vault: Arc::new(vault),
            cache: Arc::new(Cache::new(ChangeFile::open(&change_files, "catalog")?)),
            public_url: Arc::new(PublicUrl::new(config.clone())),
            config,
            clock: options.clock,
            data: options.data,
            is_team: options.is_team,
            stopping: CancellationToken::new(),
        };
        let parts = Parts::new(&base);
        let planner = plans::Planner::new(&base, &parts);
        let reads = reads::Reads::new(&base, &parts, &planner);
        let runs = runs::Runs::new(&base, &parts, &reads, ChangeFile::open(&change_files, "runs")?, options.sole_role);
        let builtins = builtins::Builtins::new(&base, &parts, &reads, &runs);
        let calls = calls::Calls::new(&base, &parts, &planner, &reads, &runs, &builtins);
        tokio::spawn(runs.clone().keep_runs());

        let Parts { spool, audit, people, catalog, learning, systems, .. } = parts;
        let Base { store, vault, config, public_url, clock, is_team, stopping, .. } = base;
        Ok(Arc::new(Gateway {
            calls,
            builtins,
            runs,
            spool,
            audit,
            people,
            catalog,
            learning,
            systems,
            store,
            vault,
            config,
            public_url,
            clock,
            is_team,
            stopping,
        }))
    }

    /// From now on this replica looks after every run that nobody else does.
    pub fn adopt_runs(&self) {
        self.runs.adopt_runs();
    }

    /// Lets the writes in flight end.
    pub async fn stop(&self) {
        self.runs.stop().await;
    }

    pub fn has_stopped(&self) -> bool {
        self.runs.has_stopped()
    }

    /// Sets the address that links to the pages start with.
    pub fn listen_at(&self, origin: String) {
        self.public_url.listen_at(origin);
    }
}
