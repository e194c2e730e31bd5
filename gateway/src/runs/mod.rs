//! Every write is a run: frozen, confirmed where it must be, sent at most once, and followed to its end.

mod access;
mod amend;
mod answer;
mod commands;
mod confirm;
mod driver;
mod feed;
mod follow;
mod keeper;
mod orphans;
mod recheck;
mod record;
mod repeats;
mod replicas;
mod reveal;
mod scripts;
mod start;
mod touched;
mod wording;

use std::collections::{HashMap, HashSet};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use enact_contract::run::State;
use enact_contract::{Code, Result};
use futures_util::future::BoxFuture;
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

pub use self::access::Part;
pub use self::amend::Amendment;
pub use self::commands::Whose;
pub use self::confirm::Decision;
pub use self::record::Run;
use crate::apps::Apps;
use crate::audit::Audit;
use crate::base::{Base, PublicUrl};
use crate::cache::Cache;
use crate::catalog::Catalog;
use crate::change_file::{ChangeFile, Version};
use crate::clock::Clock;
use crate::notify::{Notifier, RunStates};
use crate::parts::Parts;
use crate::people::People;
use crate::reads::Reads;
use crate::retention::Retention;
use crate::spool::Spool;
use crate::store::Store;
use crate::systems::{ConfigFile, Systems};
use crate::vault::Vault;

/// This replica's part in the runs.
pub struct Runs {
    reads: Arc<Reads>,
    notifier: Arc<Notifier>,
    retention: Arc<Retention>,
    spool: Arc<Spool>,
    audit: Arc<Audit>,
    people: Arc<People>,
    apps: Arc<Apps>,
    catalog: Arc<Catalog>,
    systems: Arc<Systems>,
    store: Arc<Store>,
    vault: Arc<Vault>,
    config: Arc<ConfigFile>,
    cache: Arc<Cache>,
    public_url: Arc<PublicUrl>,
    clock: Clock,
    is_team: bool,
    stopping: CancellationToken,

    /// Its name in leases.
    replica: String,
    /// Matches the replicas that had this one's role before it, and so are dead.
    predecessors: Option<String>,
    /// The runs that it is driving.
    held: Mutex<HashSet<String>>,
    drivers: TaskTracker,
    /// Set once it has drained. Another replica may then take its runs for orphans, so it must begin no write.
    pub closed: CancellationToken,
    /// Whether it takes over runs that nobody holds. A one-off process does so only while it waits.
    adopts: AtomicBool,
    /// Wakes each user's change feed.
    changed: Mutex<HashMap<String, watch::Sender<()>>>,
    /// Wakes the keeper.
    attention: Notify,
    /// The users whose runs have changed, and of which nobody has been told yet.
    unannounced: Mutex<HashSet<String>>,
    change_file: ChangeFile,
    /// The last version that this replica wrote or saw.
    heard: Mutex<Version>,
}

impl Runs {
    pub fn new(
        base: &Base,
        parts: &Parts,
        reads: &Arc<Reads>,
        change_file: ChangeFile,
        sole_role: Option<&str>,
    ) -> Arc<Self> {
        Arc::new(Runs {
            reads: reads.clone(),
            notifier: Notifier::new(base, parts),
            retention: Retention::new(base, parts),
            spool: parts.spool.clone(),
            audit: parts.audit.clone(),
            people: parts.people.clone(),
            apps: parts.apps.clone(),
            catalog: parts.catalog.clone(),
            systems: parts.systems.clone(),
            store: base.store.clone(),
            vault: base.vault.clone(),
            config: base.config.clone(),
            cache: base.cache.clone(),
            public_url: base.public_url.clone(),
            clock: base.clock.clone(),
            is_team: base.is_team,
            stopping: base.stopping.clone(),
            replica: format!("{}-{}", sole_role.unwrap_or("replica"), crate::vault::random_word::<12>()),
            predecessors: sole_role.map(|role| format!("{role}-%")),
            held: Mutex::default(),
            drivers: TaskTracker::new(),
            closed: CancellationToken::new(),
            adopts: AtomicBool::new(false),
            changed: Mutex::default(),
            attention: Notify::new(),
            unannounced: Mutex::default(),
            heard: Mutex::new(change_file.version()),
            change_file,
        })
    }

    /// While the token is held, a stop waits.
    fn begin_work(&self) -> Result<TaskTrackerToken> {
        let token = self.drivers.token();
        if self.closed.is_cancelled() {
            return Err(Code::Unavailable.error("Enact is stopping; nothing was decided or sent").hint("try again"));
        }
        Ok(token)
    }

    fn held(&self) -> std::sync::MutexGuard<'_, HashSet<String>> {
        self.held.lock().expect("no holder panics")
    }
}

impl RunStates for Runs {
    fn state_of<'a>(&'a self, run: &'a str) -> BoxFuture<'a, Result<Option<State>>> {
        Box::pin(self.run_state(run))
    }
}
