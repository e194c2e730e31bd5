//! The gateway decides, executes and records. `enactd` embeds it, and `enact-gateway` serves it over HTTP.

pub mod api;
mod apps;
mod audit;
mod bell;
mod builtins;
mod calls;
mod catalog;
mod clock;
pub mod config;
mod listing;
pub mod operator;
mod pages;
mod people;
mod quota;
mod runs;
pub mod server;
pub mod standalone;
mod store;
pub mod systems;
mod uploads;
mod vault;

use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, RwLock};

use enact_contract::{Code, Error, Result};

pub use crate::clock::Clock;
use crate::systems::Secrets;

pub struct Options {
    /// Holds the key and, unless there is a `database`, the SQLite file.
    pub data: PathBuf,
    /// A PostgreSQL URL.
    pub database: Option<String>,
    pub config: PathBuf,
    pub secrets: Arc<dyn Secrets>,
    pub clock: Clock,
    /// Set by a process that holds a lock for this role, and so knows that the last one in it is dead.
    pub sole_role: Option<&'static str>,
}

pub struct Gateway {
    store: store::Store,
    vault: vault::Vault,
    config: config::ConfigFile,
    catalog: catalog::Cache,
    runs: runs::Runs,
    /// Holds the files that calls have uploaded.
    spool: PathBuf,
    sign_ins: people::Throttle,
    clock: Clock,
    /// Where the pages are served, unless the settings give a `public_url`.
    listening_at: RwLock<String>,
}

impl Gateway {
    pub async fn open(options: Options) -> Result<Arc<Self>> {
        let bells = options.data.join("bells");
        std::fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&bells)
            .map_err(|cause| unusable(&options.data, cause))?;
        let config = config::ConfigFile::new(options.config, options.secrets);
        let gateway = Arc::new(Gateway {
            store: store::Store::open(options.database, &options.data).await?,
            vault: vault::Vault::open(&options.data.join("key"))?,
            catalog: catalog::Cache::new(bell::Bell::open(&bells, "catalog")?),
            runs: runs::Runs::new(bell::Bell::open(&bells, "runs")?, options.sole_role),
            spool: options.data.join("uploads"),
            sign_ins: people::Throttle::default(),
            clock: options.clock,
            listening_at: RwLock::default(),
            config,
        });
        tokio::spawn(gateway.clone().keep_runs());
        Ok(gateway)
    }

    fn public_url(&self) -> String {
        let configured = self.config.current().ok().and_then(|settings| settings.config.public_url.clone());
        configured.map_or_else(
            || self.listening_at.read().expect("no writer panics").clone(),
            |url| url.as_str().trim_end_matches('/').to_owned(),
        )
    }

    /// Sets the address that links to the pages start with.
    pub fn listen_at(&self, address: std::net::SocketAddr) {
        *self.listening_at.write().expect("no writer panics") = format!("http://{address}");
    }
}

fn unusable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Code::Unavailable.error(format!("{} cannot be used: {cause}", path.display()))
}

/// The file's bytes, which `first` gives if it does not exist. Of several racing processes, one wins.
fn read_or_create(path: &Path, first: impl FnOnce() -> Vec<u8>) -> Result<Vec<u8>> {
    let create = || {
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        std::io::Write::write_all(&mut file, &first())?;
        file.as_file().sync_all()?;
        match file.persist_noclobber(path) {
            Err(lost) if lost.error.kind() != std::io::ErrorKind::AlreadyExists => Err(lost.error),
            _ => std::fs::read(path),
        }
    };
    match std::fs::read(path) {
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => create(),
        read => read,
    }
    .map_err(|cause| unusable(path, cause))
}
