//! The change feed: each user's runs in the order in which they changed.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use enact_contract::Result;

use crate::Gateway;
use crate::api::{Caller, Changes};
use crate::store::sql;

const LONGEST_POLL: Duration = Duration::from_secs(24 * 3600);
const RUNS_A_REPLY: i64 = 1000;
/// A write that answers by itself is announced this much later, so that listeners never compete with its caller.
const QUIET_DELAY: Duration = Duration::from_millis(100);

impl Gateway {
    pub(crate) async fn changes(&self, caller: &Caller, after: Option<i64>, wait: Duration) -> Result<Changes> {
        let Some(after) = after else { return self.open_runs(caller).await };
        let mut changed = self.runs.changed.subscribe();
        let deadline = tokio::time::Instant::now() + wait.min(LONGEST_POLL);
        loop {
            let query = sql!(
                "SELECT record, expires_at, seq FROM runs WHERE caller = $1 AND seq > $2 ORDER BY seq LIMIT $3",
                &caller.user,
                after,
                RUNS_A_REPLY
            );
            let rows = self.store.rows(query).await?;
            if let Some(last) = rows.last() {
                return Ok(Changes {
                    cursor: last.get(2)?,
                    runs: rows.iter().map(|row| self.view_in(row)).collect::<Result<_>>()?,
                });
            }
            if !matches!(
                self.runs.stopping.run_until_cancelled(tokio::time::timeout_at(deadline, changed.changed())).await,
                Some(Ok(_))
            ) {
                return Ok(Changes { cursor: after, runs: Vec::new() });
            }
        }
    }

    async fn open_runs(&self, caller: &Caller) -> Result<Changes> {
        // The cursor is read first, so a change in between is seen twice and never missed.
        let latest =
            self.store.one(sql!("SELECT COALESCE(MAX(seq), 0) FROM runs WHERE caller = $1", &caller.user)).await?;
        let rows = self
            .store
            .rows(sql!("SELECT record, expires_at FROM runs WHERE caller = $1 AND ended_at IS NULL", &caller.user))
            .await?;
        Ok(Changes {
            cursor: latest.map_or(Ok(0), |row| row.get(0))?,
            runs: rows.iter().map(|row| self.view_in(row)).collect::<Result<_>>()?,
        })
    }

    /// Tells this process and the others that a run has changed.
    pub(super) fn announce(&self, at_once: bool) {
        if at_once {
            self.runs.unannounced.store(false, Ordering::Relaxed);
            *self.runs.heard.lock().expect("no holder panics") = self.runs.bell.ring();
            self.wake();
        } else if !self.runs.unannounced.swap(true, Ordering::Relaxed) {
            self.runs.attention.notify_one();
        }
    }

    pub(super) async fn announce_the_quiet(&self) {
        if self.runs.unannounced.load(Ordering::Relaxed) {
            tokio::time::sleep(QUIET_DELAY).await;
            self.announce(true);
        }
    }

    fn wake(&self) {
        self.runs.changed.send_replace(());
        self.runs.attention.notify_one();
    }

    /// Hears other processes' changes, until the gateway stops.
    pub(super) async fn listen(self: Arc<Self>) {
        let check = |gateway: &Gateway| {
            let tone = gateway.runs.bell.tone();
            if std::mem::replace(&mut *gateway.runs.heard.lock().expect("no holder panics"), tone) != tone {
                gateway.wake();
            }
        };
        let listening = Arc::downgrade(&self);
        let watcher = self.runs.bell.listen(move || listening.upgrade().iter().for_each(|gateway| check(gateway)));
        let pause = watcher.as_ref().map_or(Duration::from_secs(1), |_| Duration::MAX);
        if let Err(cause) = &watcher {
            tracing::warn!("files cannot be watched, so other processes' runs are looked for every second: {cause}");
        }
        loop {
            check(&self);
            if self.runs.stopping.run_until_cancelled(tokio::time::sleep(pause)).await.is_none() {
                return;
            }
        }
    }
}
