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
mod reveal;
mod scripts;
mod start;
mod touched;
mod wording;

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;

use enact_contract::{Code, Result};
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

pub use self::access::Part;
pub use self::amend::Amendment;
pub use self::commands::Whose;
pub use self::confirm::Decision;
pub use self::record::Run;
use crate::change_file::{ChangeFile, Version};

/// This replica's part in the runs.
pub struct Runs {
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
    /// Wakes whoever sends the notices.
    pub news: Notify,
    /// Wakes the keeper.
    attention: Notify,
    /// The users whose runs have changed, and of which nobody has been told yet.
    unannounced: Mutex<HashSet<String>>,
    change_file: ChangeFile,
    /// The last version that this replica wrote or saw.
    heard: Mutex<Version>,
}

impl Runs {
    pub fn new(change_file: ChangeFile, sole_role: Option<&str>) -> Self {
        Runs {
            replica: format!("{}-{}", sole_role.unwrap_or("replica"), crate::vault::random_word::<12>()),
            predecessors: sole_role.map(|role| format!("{role}-%")),
            held: Mutex::default(),
            drivers: TaskTracker::new(),
            closed: CancellationToken::new(),
            adopts: AtomicBool::new(false),
            changed: Mutex::default(),
            news: Notify::new(),
            attention: Notify::new(),
            unannounced: Mutex::default(),
            heard: Mutex::new(change_file.version()),
            change_file,
        }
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
