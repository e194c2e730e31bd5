//! `run list`, `status`, `cancel` and `resolve`.

use std::sync::Arc;

use enact_contract::envelope::{Answer, Next};
use enact_contract::run::{Milestone, RunView, State};
use enact_contract::{Code, Result};

use super::record::Record;
use super::{Run, previewed};
use crate::Gateway;
use crate::api::Caller;
use crate::audit::{Entry, Event};
use crate::builtins::Asked;
use crate::calls::confirmed_by_flag;
use crate::store::{Batch, Row, sql};

/// Where `run list` goes on: whether this app's runs are over, then the last run's time and id.
type Position = (bool, i64, String);

impl Gateway {
    /// Another user's run is not found, except by an admin.
    pub(crate) async fn run_for(self: &Arc<Self>, caller: &Caller, id: &str) -> Result<Run> {
        let run = self.load_run(id).await?.filter(|run| caller.admin || run.user == caller.user);
        self.settled(run.ok_or_else(|| {
            Code::NotFound.error(format!("there is no run {id}")).then(Next::new(["run", "list"], "Shows your runs."))
        })?)
        .await
    }

    pub(crate) async fn run_status(self: &Arc<Self>, asked: &Asked<'_>) -> Result<Answer> {
        Ok(self.answer_status(&self.run_for(asked.caller, &asked.given("run")).await?))
    }

    /// Columns: the record, and when it expires.
    pub(super) fn view_in(&self, row: &Row) -> Result<RunView> {
        Ok(self.present(row.json::<Record>(0)?.view, row.get(1)?))
    }

    /// A page of the user's runs, newest first: those of `app`, or with `others` the rest.
    pub(crate) async fn recent_runs(
        &self,
        user: &str,
        app: Option<&str>,
        only_open: bool,
        (others, before, id): &Position,
        most: i64,
    ) -> Result<Vec<(Position, RunView)>> {
        let query = sql!(
            "SELECT record, expires_at, created_at FROM runs WHERE caller = $1 AND created_at <= $2 AND (created_at < $2 OR id < $3)
             AND ($4 = 0 OR ended_at IS NULL) AND (CASE WHEN app = $5 THEN 0 ELSE 1 END) = $6 ORDER BY created_at DESC, id DESC LIMIT $7",
            user, *before, id, only_open, app, *others, most,
        );
        let listed = |row: &Row| {
            let view = self.view_in(row)?;
            Ok(((*others, row.get(2)?, view.id.clone()), view))
        };
        self.store.rows(query).await?.iter().map(listed).collect()
    }

    pub(crate) async fn list_runs(self: &Arc<Self>, asked: &Asked<'_>) -> Result<Answer> {
        self.expire_overdue().await?;
        let app = self.choose_app(asked.call).await?.located.ok().map(|located| located.app.name.clone());
        let listing = self.listing(asked);
        let mut position: Position = listing.position()?.unwrap_or((app.is_none(), i64::MAX, String::new()));
        let mut runs = Vec::new();
        loop {
            let wanted = listing.fetch_count() - runs.len() as i64;
            runs.extend(
                self.recent_runs(
                    &asked.caller.user,
                    app.as_deref(),
                    asked.args.get("open").is_true(),
                    &position,
                    wanted,
                )
                .await?,
            );
            if position.0 || runs.len() as i64 == listing.fetch_count() {
                break;
            }
            position = (true, i64::MAX, String::new());
        }
        let brief = |(position, view)| (position, RunView { timeline: Vec::new(), ..view });
        let mut answer = listing.answer(runs.into_iter().map(brief).collect());
        answer.meta.app = app;
        Ok(answer)
    }

    pub(crate) async fn cancel_run(self: &Arc<Self>, asked: &Asked<'_>, entry: &mut Entry) -> Result<Answer> {
        loop {
            let mut run = self.run_for(asked.caller, &asked.given("run")).await?;
            entry.run = Some(run.id().to_owned());
            if run.state() == State::Cancelled {
                return Ok(self.answer_done(&run));
            }
            if !run.state().is_open() {
                return Err(Code::Conflict.error(format!(
                    "run {} has already ended: {}",
                    run.id(),
                    run.state().label()
                )));
            }
            if !run.writes().is_empty() || run.progress().is_some_and(|progress| progress.sending) {
                let error =
                    Code::Conflict.error(format!("run {} has sent a write, so it cannot be cancelled", run.id()));
                return Err(error.hint("stop or reject its order in the system; the run will then end by itself"));
            }
            if asked.call.dry_run {
                return Ok(would_become(&run, "cancelled"));
            }
            if self
                .close(&mut run, Code::Cancelled.error(format!("{} cancelled it; nothing was sent", asked.caller.user)))
                .await?
            {
                return Ok(self.answer_done(&run));
            }
        }
    }

    pub(crate) async fn resolve_run(self: &Arc<Self>, asked: &Asked<'_>, entry: &mut Entry) -> Result<Answer> {
        let outcome = asked.given("as");
        loop {
            let mut run = self.run_for(asked.caller, &asked.given("run")).await?;
            if !run.blocks_repeat() {
                let standing = run
                    .record
                    .view
                    .resolved
                    .as_ref()
                    .map_or(run.state().label(), |resolved| format!("resolved as {resolved}"));
                return Err(
                    Code::Conflict.error(format!("run {} is {standing}, so there is nothing to resolve", run.id()))
                );
            }
            confirmed_by_flag(asked.usage.risk, asked.call, &asked.usage)?;
            if asked.call.dry_run {
                return Ok(would_become(&run, &format!("resolved as {outcome}")));
            }
            run.record.view.resolved = Some(outcome.clone());
            run.note(self.clock.now(), Milestone::Resolved, &outcome);
            let (user, trace) = (entry.user.clone(), entry.trace.clone());
            let resolved = Entry { user, trace, outcome: Some(outcome.clone()), ..run.entry(Event::Resolved) };
            if self.save(&mut run, Some(resolved), Batch::default().durable()).await? {
                entry.recorded = true;
                return Ok(self.answer_done(&run));
            }
        }
    }

    /// The run, for a command that succeeded whatever the run's own outcome.
    fn answer_done(&self, run: &Run) -> Answer {
        let mut answer = self.answer_status(run);
        answer.error = None;
        answer.meta.next.clear();
        answer
    }
}

fn would_become(run: &Run, to: &str) -> Answer {
    use enact_contract::run::{Change, Preview};
    let change = Change {
        what: format!("run {}", run.id()),
        from: Some(run.state().label()),
        to: Some(to.to_owned()),
        weakens: false,
    };
    previewed(&Preview { changes: vec![change], ..Preview::default() })
}
