//! What becomes of a write that has been asked for before. docs/runs.md has the same rules as a table.

use std::sync::Arc;
use std::time::Duration;

use enact_contract::call::Call;
use enact_contract::envelope::{Answer, Next, Receipt};
use enact_contract::usage::Usage;
use enact_contract::{Code, Error, Result};

use super::answer::ways_to_resolve;
use super::record::{Record, select_runs};
use super::touched::Touch;
use super::{Run, Runs};
use crate::clock::millis;
use crate::policy::Caller;
use crate::store::sql;

/// How long an answer that never reached its caller is kept for their next try.
const REPLAY_WINDOW: Duration = Duration::from_secs(600);

impl Runs {
    /// The answer of an earlier run that stands for this call. None means that it is a new write.
    pub(super) async fn answer_repeat(
        self: &Arc<Self>,
        caller: &Caller,
        (call, usage): (&Call, &Usage),
        fingerprint: &str,
    ) -> Result<Option<Answer>> {
        if let Some(answer) = self.answer_resent(caller, call).await? {
            return Ok(Some(answer));
        }
        if let Some(run) = self.run_with_key(caller, call, fingerprint).await? {
            return self.replay(caller, &run).await.map(Some);
        }
        let mut earlier = self.identical_runs(fingerprint).await?;
        if let Some(unknown) = earlier.iter().find(|run| run.blocks_repeat()) {
            return Err(unresolved(unknown));
        }
        // A key that no earlier run had says that the caller means a write of its own.
        let Some(latest) = earlier.pop().filter(|_| call.idempotency_key.is_none()) else { return Ok(None) };
        let inner = self.handed_on_by(&latest).await?;
        if self.may_be_overwritten(&latest, inner.as_ref()).await? {
            return Err(overtaken(&latest, call, usage));
        }
        self.replay(caller, &latest).await.map(Some)
    }

    async fn run_with_key(self: &Arc<Self>, caller: &Caller, call: &Call, fingerprint: &str) -> Result<Option<Run>> {
        let Some(key) = &call.idempotency_key else { return Ok(None) };
        let query =
            sql!("SELECT fingerprint, run FROM run_keys WHERE caller = $1 AND idempotency_key = $2", &caller.user, key);
        let Some(row) = self.store.one(query).await? else { return Ok(None) };
        let Some(run) = self.load_run(&row.text(1)?).await? else { return Ok(None) };
        if row.text(0)? != fingerprint {
            let error = Code::Conflict
                .error(format!("this idempotency key was used for run {} with other arguments", run.id()));
            return Err(error.hint("use a new key for a new write"));
        }
        let run = self.settled_with_inner(run).await?;
        if !invites_retry(&run) {
            return Ok(Some(run));
        }
        let free = sql!(
            "DELETE FROM run_keys WHERE caller = $1 AND idempotency_key = $2 AND run = $3",
            &caller.user,
            key,
            run.id()
        );
        self.store.commit(free.into()).await.map(|()| None)
    }

    /// Those that are open, unresolved or lately ended unheard, the oldest first. The others give up their fingerprint.
    async fn identical_runs(self: &Arc<Self>, fingerprint: &str) -> Result<Vec<Run>> {
        let query = sql!(select_runs!("WHERE fingerprint = $1 ORDER BY created_at, seq"), fingerprint);
        let mut standing = Vec::new();
        for row in self.store.rows(query).await? {
            let run = self.settled_with_inner(self.read_run(&row)?).await?;
            let inner = self.handed_on_by(&run).await?;
            if stands_for_a_repeat(inner.as_ref().unwrap_or(&run), self.clock.now()) {
                standing.push(run);
            } else {
                self.store.commit(sql!("UPDATE runs SET fingerprint = NULL WHERE id = $1", run.id()).into()).await?;
            }
        }
        Ok(standing)
    }

    /// Whether anyone else has written, or is writing, to what this run wrote to. `inner` is the run that speaks for it.
    async fn may_be_overwritten(&self, run: &Run, inner: Option<&Run>) -> Result<bool> {
        let own: Vec<&Touch> = inner.into_iter().chain([run]).flat_map(|run| &run.record.touched).collect();
        if own.is_empty() && run.writes().is_empty() {
            return Ok(false);
        }
        let text = "WITH own AS (SELECT COALESCE(first_write, 0) AS since FROM runs WHERE id = $1)
                    SELECT record, 'later' FROM runs, own WHERE last_write >= since AND id <> $1
                    UNION ALL SELECT record, 'open' FROM runs WHERE ended_at IS NULL AND id <> $1";
        for row in self.store.rows(sql!(text, run.id())).await? {
            let (other, is_later) = (row.json::<Record>(0)?, row.text(1)? == "later");
            // A run from before schema 3 does not say what it touched.
            let overlaps = |touch| own.is_empty() || own.iter().any(|own| own.may_overlap(touch));
            let is_own = other.scripts.iter().any(|script| script == run.id());
            if !is_own && (is_later || other.is_sending) && other.touched.iter().any(overlaps) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The answer of the run that this very call has already made.
    pub(crate) async fn answer_resent(self: &Arc<Self>, caller: &Caller, call: &Call) -> Result<Option<Answer>> {
        match self.find_run(sql!(select_runs!("WHERE trace = $1 AND caller = $2"), &call.trace, &caller.user)).await? {
            Some(run) => self.replay(caller, &self.settled(run).await?).await.map(Some),
            None => Ok(None),
        }
    }

    async fn replay(self: &Arc<Self>, caller: &Caller, run: &Run) -> Result<Answer> {
        if caller.grant().is_some() && caller.grant_id() != run.record.grant.as_deref() {
            return Err(Code::Conflict
                .error(format!("the same write is run {}, which was not made with this grant", run.id()))
                .hint("tell the user; do not repeat it"));
        }
        let mut answer = match self.handed_on_by(run).await? {
            Some(inner) => self.answer_call(&inner),
            None => self.answer_call(run),
        };
        answer.meta.replayed = run.ended_at.is_some();
        Ok(answer)
    }

    /// Once its end has been heard, a run no longer stands for a repeat, unless its outcome is in doubt.
    pub(crate) async fn mark_delivered(&self, caller: &Caller, id: &str, need: u32) -> Result<()> {
        if caller.grant().is_some()
            && self.load_run(id).await?.is_none_or(|run| run.record.grant.as_deref() != caller.grant_id())
        {
            return Ok(());
        }
        let text = "UPDATE runs SET told = CASE WHEN told > $3 THEN told ELSE $3 END,
                    fingerprint = CASE WHEN $4 = 0 OR ended_at IS NULL OR blocks_repeat = 1 THEN fingerprint END WHERE id = $1 AND caller = $2";
        self.store.commit(sql!(text, id, &caller.user, i64::from(need), need == Receipt::ENDED).into()).await
    }
}

fn stands_for_a_repeat(run: &Run, now: i64) -> bool {
    let Some(ended_at) = run.ended_at else { return true };
    let is_heard = run.told == Some(Receipt::ENDED.into()) || run.record.view.resolved.is_some();
    run.blocks_repeat() || (!is_heard && now - ended_at < millis(REPLAY_WINDOW))
}

fn unresolved(run: &Run) -> Error {
    let reason = run.record.view.reason.as_deref().unwrap_or_default();
    let error =
        Code::Conflict.error(format!("the same write was run {}, and may have taken effect: {reason}", run.id()));
    let mut error = error.hint("look in the system for what happened, and resolve that run");
    error.next = ways_to_resolve(run.id());
    error
}

/// Its answer may no longer be true, and sending it again may do the same thing twice. Only the caller knows which.
fn overtaken(run: &Run, call: &Call, usage: &Usage) -> Error {
    let standing = if run.ended_at.is_some() { "whose answer nobody heard" } else { "which is still open" };
    let message = format!(
        "the same write is run {}, {standing}, and another write may have come after it; nothing was sent",
        run.id()
    );
    let mut error = Code::Conflict
        .error(message)
        .hint("if this is a retry, look at that run; if you mean to write again, give a new --idempotency-key")
        .then(Next::new(["run", "status", run.id()], "If this was a retry: shows how the first try went."));
    let anew = Call { idempotency_key: Some(crate::vault::random_word::<12>()), ..call.clone() };
    let confirm: &[&str] = if call.confirm { &["--confirm"] } else { &[] };
    error.next.extend(anew.again(usage, confirm, "Only if the write is meant to be made once more."));
    error
}

/// Whether its answer said "try again", so that the same key must not bring that answer back.
fn invites_retry(run: &Run) -> bool {
    let is_passing =
        |code: Code| matches!(code, Code::Unavailable | Code::RateLimited | Code::LoginRequired | Code::Expired);
    run.record.error.as_ref().is_some_and(|error| is_passing(error.code))
        || run.record.view.resolved.as_deref() == Some("not-happened")
}
