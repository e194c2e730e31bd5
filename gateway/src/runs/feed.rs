//! The change feed: each user's runs in the order in which they changed.

use std::sync::Arc;
use std::time::Duration;

use enact_contract::run::RunView;
use enact_contract::{Code, Result};

use super::Runs;
use super::record::Record;
use crate::api::Changes;
use crate::policy::Caller;
use crate::store::{Row, sql};

const LONGEST_POLL: Duration = Duration::from_secs(24 * 3600);
const RUNS_A_REPLY: i64 = 1000;
/// A write that answers by itself is announced this much later, so that listeners never compete with its caller.
const QUIET_DELAY: Duration = Duration::from_millis(100);

impl Runs {
    pub(crate) async fn changes(
        &self,
        caller: &Caller,
        after: Option<i64>,
        known: Option<&str>,
        wait: Duration,
    ) -> Result<Changes> {
        let Some(mut cursor) = after else { return self.open_runs(caller).await };
        let mut changed =
            self.changed.lock().expect("no holder panics").entry(caller.user.clone()).or_default().subscribe();
        let deadline = tokio::time::Instant::now() + wait.min(LONGEST_POLL);
        loop {
            let text = "SELECT record, wording, expires_at, seq FROM runs WHERE caller = $1 AND seq > $2 ORDER BY seq LIMIT $3";
            let rows = self.store.rows(sql!(text, &caller.user, cursor, RUNS_A_REPLY)).await?;
            cursor = rows.last().map_or(Ok(cursor), |last| last.get(3))?;
            let runs = self.feed_of(caller, &rows)?;
            let wake = self.stopping.run_until_cancelled(tokio::time::timeout_at(deadline, changed.changed()));
            let catalog = self.catalog.catalog_stamp().await?;
            if !runs.is_empty()
                || known.is_some_and(|known| *known != *catalog)
                || (rows.is_empty() && !matches!(wake.await, Some(Ok(_))))
            {
                // The wait may have outlasted the token.
                if !runs.is_empty()
                    && let Some(token) = &caller.token
                    && self.people.holder(&token.hash).await?.is_none()
                {
                    return Err(Code::LoginRequired.error("the token has expired or been revoked"));
                }
                return Ok(Changes { cursor, runs, catalog });
            }
        }
    }

    async fn open_runs(&self, caller: &Caller) -> Result<Changes> {
        // The cursor is read first, so a change in between is seen twice and never missed.
        let latest =
            self.store.one(sql!("SELECT COALESCE(MAX(seq), 0) FROM runs WHERE caller = $1", &caller.user)).await?;
        let rows = self
            .store
            .rows(sql!(
                "SELECT record, wording, expires_at FROM runs WHERE caller = $1 AND ended_at IS NULL",
                &caller.user
            ))
            .await?;
        Ok(Changes {
            cursor: latest.map_or(Ok(0), |row| row.get(0))?,
            runs: self.feed_of(caller, &rows)?,
            catalog: self.catalog.catalog_stamp().await?,
        })
    }

    /// Columns: the record, its wording, and when it expires. A grant hears of its own runs alone.
    fn feed_of(&self, caller: &Caller, rows: &[Row]) -> Result<Vec<RunView>> {
        let mask = caller.grant().filter(|_| !rows.is_empty()).map(|_| self.config.address_mask()).transpose()?;
        let mut runs = Vec::new();
        for row in rows {
            let Record { view, grant, .. } = self.read_record(row)?;
            let view = self.present(view, row.get(2)?);
            match &mask {
                None => runs.push(view),
                Some(mask) => runs.extend((grant.as_deref() == caller.grant_id()).then(|| view.hidden(mask))),
            }
        }
        Ok(runs)
    }

    /// Tells this process and the others that a run of this user has changed.
    pub(super) fn announce(&self, user: &str, at_once: bool) {
        let mut unannounced = self.unannounced.lock().expect("no holder panics");
        let was_empty = unannounced.is_empty();
        unannounced.insert(user.to_owned());
        drop(unannounced);
        if at_once {
            self.announce_all();
        } else if was_empty {
            self.attention.notify_one();
        }
    }

    pub(super) fn announce_all(&self) {
        let users = std::mem::take(&mut *self.unannounced.lock().expect("no holder panics"));
        if !users.is_empty() {
            *self.heard.lock().expect("no holder panics") = self.change_file.mark_changed();
        }
        for user in users {
            self.signal_runs(&user);
            self.wake(Some(&user));
        }
    }

    pub(super) async fn announce_the_quiet(&self) {
        if !self.unannounced.lock().expect("no holder panics").is_empty() {
            tokio::time::sleep(QUIET_DELAY).await;
            self.announce_all();
        }
    }

    /// Wakes a user's feed; or everyone's, where it is not known whose run has changed.
    pub(crate) fn wake(&self, user: Option<&str>) {
        let feeds = self.changed.lock().expect("no holder panics");
        match user {
            Some(user) => feeds.get(user).into_iter().for_each(|feed| feed.send_replace(())),
            None => feeds.values().for_each(|feed| feed.send_replace(())),
        }
        self.look_after_runs();
    }

    pub(crate) fn look_after_runs(&self) {
        self.attention.notify_one();
        self.notifier.news.notify_one();
    }

    /// Hears other processes' changes, until the gateway stops.
    pub(super) async fn listen(self: Arc<Self>) {
        let check = |runs: &Runs| {
            let version = runs.change_file.version();
            if std::mem::replace(&mut *runs.heard.lock().expect("no holder panics"), version) != version {
                runs.wake(None);
            }
        };
        let listening = Arc::downgrade(&self);
        let watcher = self.change_file.listen(move || listening.upgrade().iter().for_each(|gateway| check(gateway)));
        let pause = watcher.as_ref().map_or(Duration::from_secs(1), |_| Duration::MAX);
        if let Err(cause) = &watcher {
            tracing::warn!("files cannot be watched, so other processes' runs are looked for every second: {cause}");
        }
        loop {
            check(&self);
            if self.stopping.run_until_cancelled(tokio::time::sleep(pause)).await.is_none() {
                return;
            }
        }
    }
}
