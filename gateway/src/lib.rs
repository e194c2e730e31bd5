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
pub mod people;
pub mod policy;
mod process;
mod quota;
mod replicas;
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
use crate::cache::Cache;
pub use crate::catalog::package_digest;
use crate::change_file::ChangeFile;
pub use crate::clock::Clock;
use crate::disk::make_private_folder;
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

/// Builds the parts, and holds them for the flows.
pub struct Gateway {
    pub spool: Arc<spool::Spool>,
    audit: Arc<audit::Audit>,
    pub people: Arc<people::People>,
    apps: Arc<apps::Apps>,
    catalog: Arc<catalog::Catalog>,
    learning: Arc<learning::Learning>,
    pub systems: Arc<systems::Systems>,
    runs: runs::Runs,
    store: Arc<Store>,
    vault: Arc<Vault>,
    config: Arc<ConfigFile>,
    cache: Arc<Cache>,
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
        let spool = spool::Spool::new(&base);
        let audit = audit::Audit::new(&base);
        let people = people::People::new(&base, &audit);
        let apps = apps::Apps::new(&base, &people);
        let catalog = catalog::Catalog::new(&base);
        let learning = learning::Learning::new(&base, &people, &catalog);
        let runs = runs::Runs::new(ChangeFile::open(&change_files, "runs")?, options.sole_role);
        let Base { store, vault, config, cache, public_url, clock, is_team, stopping, .. } = base;
        let systems = systems::Systems::new(&store, &vault, &config, &cache, &clock, is_team);
        let gateway = Arc::new(Gateway {
            spool,
            audit,
            people,
            apps,
            catalog,
            learning,
            runs,
            systems,
            store,
            vault,
            config,
            cache,
            public_url,
            clock,
            is_team,
            stopping,
        });
        tokio::spawn(gateway.clone().keep_runs());
        Ok(gateway)
    }

    fn run_url(&self, run: &str) -> String {
        format!("{}/confirm/{run}", self.public_url.get())
    }

    /// Sets the address that links to the pages start with.
    pub fn listen_at(&self, origin: String) {
        self.public_url.listen_at(origin);
    }
}
