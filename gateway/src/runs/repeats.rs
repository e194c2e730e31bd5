//! What becomes of a write that has been asked for before.

use std::sync::Arc;
use std::time::Duration;

use enact_contract::call::Call;
use enact_contract::envelope::Answer;
use enact_contract::{Code, Result};

use super::Run;
use super::answer::ways_to_resolve;
use super::record::select_runs;
use crate::Gateway;
use crate::api::Caller;
use crate::clock::millis;
use crate::store::sql;

/// How long an answer that never reached its caller is kept for their next try.
const REPLAY_WINDOW: Duration = Duration::from_secs(600);

impl Gateway {
    /// The answer of an earlier run that stands for this call. None means that it is a new write.
    pub(super) async fn answer_repeat(
        self: &Arc<Self>,
        caller: &Caller,
        call: &Call,
        fingerprint: &str,
    ) -> Result<Option<Answer>> {
        let user = &caller.user;
        if let Some(answer) = self.answer_resent(caller, call).await? {
            return Ok(Some(answer));
        }
        if let Some(key) = &call.idempotency_key
            && let Some(row) = self
                .store
                .one(sql!(
                    "SELECT fingerprint, run FROM run_keys WHERE caller = $1 AND idempotency_key = $2",
                    user,
                    key
                ))
                .await?
            && let Some(run) = self.load_run(&row.text(1)?).await?
        {
            if row.text(0)? != fingerprint {
                let error = Code::Conflict
                    .error(format!("this idempotency key was used for run {} with other arguments", run.id()));
                return Err(error.hint("use a new key for a new write"));
            }
            let run = self.settled(run).await?;
            if !invites_retry(&run) {
                return self.replay(caller, &run).map(Some);
            }
            self.store
                .commit(
                    sql!(
                        "DELETE FROM run_keys WHERE caller = $1 AND idempotency_key = $2 AND run = $3",
                        user,
                        key,
                        run.id()
                    )
                    .into(),
                )
                .await?;
        }
        let Some(run) = self.find_run(sql!(select_runs!("WHERE claim = $1"), fingerprint)).await? else {
            return Ok(None);
        };
        let run = self.settled(run).await?;
        let unheard = |ended: i64| {
            run.told.is_none() && run.record.view.resolved.is_none() && self.clock.now() - ended < millis(REPLAY_WINDOW)
        };
        if run.ended_at.is_none_or(unheard) {
            if let Some(key) = &call.idempotency_key {
                self.store
                    .commit(
                        sql!(
                            "INSERT INTO run_keys VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
                            user,
                            key,
                            fingerprint,
                            run.id()
                        )
                        .into(),
                    )
                    .await?;
            }
            return self.replay(caller, &run).map(Some);
        }
        if run.blocks_repeat() {
            let mut error = Code::Conflict
                .error(format!(
                    "the same write was run {}, and may have taken effect: {}",
                    run.id(),
                    run.record.view.reason.as_deref().unwrap_or_default()
                ))
                .hint("look in the system for what happened, and resolve that run");
            error.next = ways_to_resolve(run.id());
            return Err(error);
        }
        self.store.commit(sql!("UPDATE runs SET claim = NULL WHERE id = $1", run.id()).into()).await?;
        Ok(None)
    }

    /// The answer of the run that this very call has already made.
    pub(crate) async fn answer_resent(self: &Arc<Self>, caller: &Caller, call: &Call) -> Result<Option<Answer>> {
        match self.find_run(sql!(select_runs!("WHERE trace = $1 AND caller = $2"), &call.trace, &caller.user)).await? {
            Some(run) => self.replay(caller, &self.settled(run).await?).map(Some),
            None => Ok(None),
        }
    }

    fn replay(&self, caller: &Caller, run: &Run) -> Result<Answer> {
        if caller.grant().is_some() && caller.grant_id() != run.record.grant.as_deref() {
            return Err(Code::Conflict
                .error(format!("the same write is run {}, which was not made with this grant", run.id()))
                .hint("tell the user; do not repeat it"));
        }
        let mut answer = self.answer_call(run);
        answer.meta.replayed = run.ended_at.is_some();
        Ok(answer)
    }

    /// Once its answer is out, an ended run no longer stands for a repeat, unless its outcome is in doubt.
    pub(crate) async fn mark_delivered(&self, caller: &Caller, id: &str, need: u32) -> Result<()> {
        if caller.grant().is_some()
            && self.load_run(id).await?.is_none_or(|run| run.record.grant.as_deref() != caller.grant_id())
        {
            return Ok(());
        }
        let text = "UPDATE runs SET told = CASE WHEN told > $3 THEN told ELSE $3 END,
                    claim = CASE WHEN ended_at IS NULL OR blocks_repeat = 1 THEN claim END WHERE id = $1 AND caller = $2";
        self.store.commit(sql!(text, id, &caller.user, i64::from(need)).into()).await
    }
}

/// Whether its answer said "try again", so that the same key must not bring that answer back.
fn invites_retry(run: &Run) -> bool {
    let is_passing =
        |code: Code| matches!(code, Code::Unavailable | Code::RateLimited | Code::LoginRequired | Code::Expired);
    run.record.error.as_ref().is_some_and(|error| is_passing(error.code))
        || run.record.view.resolved.as_deref() == Some("not-happened")
}
