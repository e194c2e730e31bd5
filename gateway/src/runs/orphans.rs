//! Taking over the runs whose holder has died or let go of them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use enact_contract::{Code, Result};
use futures_util::future::{BoxFuture, try_join_all};

use super::driver::{Report, Start};
use super::record::{LEASE, select_runs};
use super::{Run, Runs};
use crate::store::{Batch, Sql, sql};

/// So long may taking over go on between two heartbeats.
const ADOPTING: Duration = Duration::from_secs(1);
const RUNS_A_COMMIT: usize = 64;
/// The rest of the database's connections are left to calls.
const LOADS_AT_ONCE: usize = 4;
/// A lease that ends further off than this dates from before the clock was set back.
const LONGEST_LEASE: Duration = Duration::from_secs(60);

// This replica's own count too: the answer to a run's first commit may have been lost.
macro_rules! where_orphaned {
    ($which:literal) => {
        concat!(
            "WHERE ", $which, " AND ended_at IS NULL AND expires_at IS NULL AND ((holder LIKE $2 AND holder <> $3)
             OR (lease_until NOT BETWEEN $1 AND $5 AND NOT EXISTS (
                SELECT 1 FROM replicas WHERE replicas.id = holder AND holder <> $3 AND alive_until BETWEEN $1 AND $5)))"
        )
    };
}

impl Runs {
    /// False if some are left, which the next round is to take at once.
    pub(super) async fn adopt_orphans(self: &Arc<Self>) -> Result<bool> {
        let query = self.orphan_query(concat!("SELECT id FROM runs ", where_orphaned!("$4 IS NULL")), None);
        let (mut ids, started) = (self.store.texts::<Vec<String>>(query).await?, Instant::now());
        ids.retain(|id| !self.held().contains(id));
        // Replicas lock rows in the same order, so they cannot deadlock; and start at different places, so they seldom meet.
        ids.sort();
        let mut chunks: Vec<_> = ids.chunks(RUNS_A_COMMIT).collect();
        let first = usize::from(u16::from_le_bytes(crate::random())) % chunks.len().max(1);
        chunks.rotate_left(first);
        for chunk in chunks {
            let mut orphans = Vec::new();
            for some in chunk.chunks(LOADS_AT_ONCE) {
                orphans.extend(try_join_all(some.iter().map(|id| self.load_orphan(id))).await?.into_iter().flatten());
            }
            if self.adopt(orphans).await?.is_none() || started.elapsed() > ADOPTING {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn orphan_query(&self, text: &'static str, id: Option<&str>) -> Sql {
        let (now, latest) = (self.clock.now(), self.clock.after(LONGEST_LEASE));
        sql!(text, now, self.predecessors.clone(), &self.replica, id, latest)
    }

    pub(super) async fn load_orphan(&self, id: &str) -> Result<Option<Run>> {
        let run = self.find_run(self.orphan_query(select_runs!(where_orphaned!("id = $4")), Some(id))).await?;
        Ok(run.filter(|_| !self.held().contains(id)))
    }

    /// Takes all of them, and gives their first polls; or none, if one has changed since it was loaded.
    pub(super) async fn adopt(self: &Arc<Self>, orphans: Vec<Run>) -> Result<Option<Vec<BoxFuture<'static, Report>>>> {
        let Ok(_work) = self.begin_work() else { return Ok(Some(Vec::new())) };
        let (mut resumable, mut claims) = (Vec::new(), Batch::default());
        for mut run in orphans {
            let command = match run.progress() {
                Some(progress) => self.catalog.command_in(&progress.package, &run.record.view.command).await,
                None => Err(Code::Internal.error("its stored steps cannot be read")),
            };
            match command {
                Ok(command) => {
                    let claim = "UPDATE runs SET holder = $2, lease_until = $3,
                                 version = CASE WHEN version = $4 THEN version + 1 END WHERE id = $1";
                    claims = claims.then(sql!(claim, run.id(), &self.replica, self.clock.after(LEASE), run.version));
                    run.version += 1;
                    resumable.push((run, command));
                }
                Err(error) if error.code == Code::Unavailable => return Err(error),
                Err(error) => {
                    let error = Code::OutcomeUnknown.error(format!("the run cannot be resumed: {error}"));
                    self.close(&mut run, error.after_sending()).await?;
                }
            }
        }
        if resumable.is_empty() {
            return Ok(Some(Vec::new()));
        }
        if !self.store.try_commit(claims).await? {
            return Ok(None);
        }
        let drive = |(run, command)| Box::pin(self.drive(run, command, Start::Adopted)) as BoxFuture<_>;
        let first_polls = resumable.into_iter().map(drive).collect();
        // The keeper begins to renew their leases.
        self.look_after_runs();
        Ok(Some(first_polls))
    }
}
