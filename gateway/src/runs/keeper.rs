//! Leaves no run behind: renews this replica's leases, expires what nobody confirmed, and looks for orphans.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use enact_contract::run::State;
use enact_contract::{Code, Result};

use super::confirm::expired;
use super::record::{Job, LEASE};
use super::scripts::abandoned;
use super::{Run, Runs};
use crate::clock::millis;
use crate::store::sql;

const HEARTBEAT: Duration = Duration::from_secs(2);
const TIDY_EVERY: Duration = Duration::from_secs(3600);
/// How long a caller who comes upon an orphan waits for its first poll.
const FIRST_POLL: Duration = Duration::from_secs(3);

impl Runs {
    /// From now on this replica looks after every run that nobody else does, and after the outbox and the audit.
    pub fn adopt_runs(self: &Arc<Self>) {
        if !self.adopts.swap(true, Ordering::Relaxed) {
            tokio::spawn(self.clone().listen());
            tokio::spawn(self.clone().follow_replicas());
            tokio::spawn(self.notifier.clone().deliver_notices(self.clone()));
            tokio::spawn(self.audit.clone().keep_sealing());
            self.attention.notify_one();
        }
    }

    /// Lets the writes in flight end, and hands the open runs to whichever replica comes next.
    pub async fn stop(&self) {
        self.stopping.cancel();
        self.drivers.close();
        self.drivers.wait().await;
        self.closed.cancel();
        // For work that began between those two.
        self.drivers.wait().await;
        self.announce_all();
    }

    pub fn has_stopped(&self) -> bool {
        self.closed.is_cancelled()
    }

    /// With no open run it sleeps until something changes.
    pub(crate) async fn keep_runs(self: Arc<Self>) {
        let (mut pause, mut beat_at, mut tidied_at) = (Duration::MAX, 0, 0);
        // A write in flight keeps its lease while the gateway drains.
        while !self.stopping.is_cancelled() || !self.held().is_empty() {
            tokio::time::timeout(pause, self.attention.notified()).await.ok();
            self.announce_the_quiet().await;
            let round = async {
                let (now, is_holding) = (self.clock.now(), !self.held().is_empty());
                if is_holding && (now - beat_at).abs() >= millis(HEARTBEAT) / 2 {
                    let text = "INSERT INTO replicas VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET alive_until = excluded.alive_until";
                    self.store.commit(sql!(text, &self.replica, self.clock.after(LEASE)).into()).await?;
                    beat_at = now;
                }
                if !self.adopts.load(Ordering::Relaxed) || self.stopping.is_cancelled() {
                    return Ok(if is_holding { HEARTBEAT } else { Duration::MAX });
                }
                // A team's gateway may stand idle for days, and must still erase what has expired.
                let pause = self.tend().await?.min(if self.is_team { TIDY_EVERY } else { Duration::MAX });
                if (now - tidied_at).abs() >= millis(TIDY_EVERY) {
                    // On its own task, since it may outlast a lease.
                    let runs = self.clone();
                    tokio::spawn(async move {
                        runs.retention
                            .tidy()
                            .await
                            .inspect_err(|error| tracing::warn!("old records were not erased: {error}"))
                    });
                    tidied_at = now;
                }
                Ok::<_, enact_contract::Error>(pause)
            };
            pause =
                round.await.inspect_err(|error| tracing::warn!("runs were not tended: {error}")).unwrap_or(HEARTBEAT);
        }
    }

    /// Returns how long it may be left until the next time.
    async fn tend(self: &Arc<Self>) -> Result<Duration> {
        let query = sql!("SELECT MIN(expires_at), COUNT(*) - COUNT(expires_at) FROM runs WHERE ended_at IS NULL");
        let Some(open) = self.store.one(query).await? else { return Ok(Duration::MAX) };
        let until_expiry =
            open.get::<Option<i64>>(0)?.map(|at| Duration::from_millis((at - self.clock.now()).max(0).unsigned_abs()));
        if until_expiry == Some(Duration::ZERO) {
            self.expire_overdue().await?;
        }
        let is_driving = open.get::<i64>(1)? > 0;
        if is_driving && !self.adopt_orphans().await? {
            return Ok(Duration::ZERO);
        }
        Ok(until_expiry.into_iter().chain(is_driving.then_some(HEARTBEAT)).min().unwrap_or(Duration::MAX))
    }

    /// After a restore: whatever was open may have gone on since the backup was made.
    pub(crate) async fn doubt_open_runs(&self) -> Result<usize> {
        let ids = self.store.texts::<Vec<_>>(sql!("SELECT id FROM runs WHERE ended_at IS NULL")).await?;
        for id in &ids {
            if let Some(mut run) = self.load_run(id).await? {
                let error = Code::OutcomeUnknown
                    .error("the gateway was restored from a backup that was made while this run was open");
                self.close(&mut run, error.after_sending()).await?;
            }
        }
        Ok(ids.len())
    }

    pub(crate) async fn expire_overdue(self: &Arc<Self>) -> Result<()> {
        for id in self
            .store
            .texts::<Vec<_>>(sql!("SELECT id FROM runs WHERE ended_at IS NULL AND expires_at <= $1", self.clock.now()))
            .await?
        {
            if let Some(run) = self.load_run(&id).await? {
                self.settled(run).await?;
            }
        }
        Ok(())
    }

    /// The run as it truly stands, even if no keeper is alive to expire it or take it over.
    pub(super) async fn settled(self: &Arc<Self>, mut run: Run) -> Result<Run> {
        let id = run.id().to_owned();
        if run.expires_at.is_some_and(|at| at <= self.clock.now()) {
            let is_script = matches!(run.work.job, Some(Job::Script));
            self.close(&mut run, if is_script { abandoned() } else { expired("nobody confirmed it in time") }).await?;
        } else if matches!(run.state(), State::Running | State::AwaitingApproval)
            && let Some(orphan) = self.load_orphan(&id).await?
        {
            for first_poll in self.adopt(vec![orphan]).await?.unwrap_or_default() {
                tokio::time::timeout(FIRST_POLL, first_poll).await.ok();
            }
        } else {
            return Ok(run);
        }
        Ok(self.load_run(&id).await?.unwrap_or(run))
    }
}
