//! How the daemon's life stands, for the commands and tasks that depend on it.

use std::fs::{File, TryLockError};
use std::sync::Mutex;
use std::time::Duration;

use enact_proto::{Build, Home};
use futures_util::future::BoxFuture;
use tokio::sync::watch;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::Host;

pub const LOCK_FILE: &str = "daemon.lock";
pub const LOG_FILE: &str = "daemon.log";

pub struct Life {
    pub build: Build,
    pub started: Instant,
    pub idle: Duration,
    pub stopping: CancellationToken,
    /// Set once the writes have drained and the lock is free for the next daemon.
    pub released: CancellationToken,
    pub(crate) calls: TaskTracker,
    pub(crate) last_active: Mutex<Instant>,
    /// Run at the start, and whenever the gateway's plugins change.
    pub(crate) refresh_skills: for<'a> fn(&'a Host) -> BoxFuture<'a, ()>,
    /// Told when a call ends.
    pub(crate) active: watch::Sender<()>,
}

impl Life {
    pub(crate) fn touch(&self) {
        *self.last_active.lock().expect("no holder panics") = Instant::now();
    }

    pub(crate) fn end_call(&self) {
        self.touch();
        self.active.send_replace(());
    }

    /// Returns once no call has ended for `span`.
    pub(crate) async fn quiet_for(&self, span: Duration) {
        let due = || *self.last_active.lock().expect("no holder panics") + span;
        while due() > Instant::now() {
            tokio::time::sleep_until(due()).await;
        }
    }
}

pub fn is_running(home: &Home) -> bool {
    File::open(home.run_folder().join(LOCK_FILE))
        .is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
}
