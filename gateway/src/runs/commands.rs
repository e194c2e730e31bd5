//! `run list`, `status`, `cancel` and `resolve`.

use std::sync::Arc;

use enact_contract::envelope::{Answer, Next};
use enact_contract::run::{Milestone, RunView, State};
use enact_contract::{Code, Result};

use super::record::Job;
use super::{Part, Run, Runs};
use crate::audit::{Entry, Event};
use crate::invocation::Invocation;
use crate::policy::Caller;
use crate::store::{Batch, Row, sql, word_list};

/// Where `run list` goes on: whether this app's runs are over, then the last run's time and id.
type Position = (bool, i64, String);

/// Whose runs a list shows.
pub enum Whose<'a> {
    Own(&'a str),
    /// These users' and these plugins'; with no users, everyone's.
    Shared {
        users: Option<Vec<String>>,
        plugins: Vec<String>,
    },
}

impl Runs {
    /// A run that the caller has no part in is not found.
    pub(crate) async fn run_for(self: &Arc<Self>, caller: &Caller, id: &str, needed: Part) -> Result<Run> {
        let absent = || {
            Code::NotFound.error(format!("there is no run {id}")).then(Next::new(["run", "list"], "Shows your runs."))
        };
        let run = self.load_run(id).await?.ok_or_else(absent)?;
        match self.part_in(caller, &run).await? {
            Part::None => Err(absent()),
            part if part < needed => Err(Code::Forbidden.error(format!("run {id} is {}'s", run.user))),
            _ => self.settled(run).await,
        }
    }

    pub(crate) async fn run_status(self: &Arc<Self>, invocation: &Invocation<'_>, entry: &mut Entry) -> Result<Answer> {
        let (caller, call) = (invocation.caller, invocation.call);
        let run = self.run_for(caller, &invocation.given("run"), Part::Sees).await?;
        let mut answer = self.answer_status(&run);
        if self.is_revealed_to(caller, &run) {
            return Ok(answer);
        }
        if call.reveal && caller.user == run.user {
            entry.routine = false;
            let held =
                self.reveal(caller, (call, &invocation.usage), Answer::raw(run.work.result.clone()), entry).await?;
            answer = if held.meta.run.is_some() { held } else { answer };
        }
        answer.hide_held_secrets();
        Ok(answer)
    }

    /// A page of runs, newest first: those of `app`, or with `others` the rest.
    pub(crate) async fn recent_runs(
        &self,
        whose: &Whose<'_>,
        app: Option<&str>,
        only_open: bool,
        (others, before, id): &Position,
        most: i64,
    ) -> Result<Vec<(Position, RunView)>> {
        macro_rules! recent {
            ($whose:literal) => {
                concat!(
                    "SELECT record, wording, expires_at, created_at, caller FROM runs WHERE ", $whose, " AND created_at <= $2 AND (created_at < $2 OR id < $3)
                     AND ($4 = 0 OR ended_at IS NULL) AND (CASE WHEN app = $5 THEN 0 ELSE 1 END) = $6 ORDER BY created_at DESC, id DESC LIMIT $7"
                )
            };
        }
        let (text, users, plugins) = match whose {
            Whose::Own(user) => (recent!("caller = $1 AND $8 IS NULL"), Some((*user).to_owned()), None),
            Whose::Shared { users, plugins } => (
                recent!(
                    "($1 IS NULL OR replace($1, ' ' || caller || ' ', '') <> $1
                          OR package IN (SELECT package FROM versions WHERE $8 LIKE '% ' || plugin || ' %'))"
                ),
                users.as_ref().map(word_list),
                Some(word_list(plugins)),
            ),
        };
        let listed = |row: &Row| {
            let user = matches!(whose, Whose::Shared { .. }).then(|| row.get(4)).transpose()?;
            let view = RunView { user, ..self.present(self.read_record(row)?.view, row.get(2)?) };
            Ok(((*others, row.get(3)?, view.id.clone()), view))
        };
        self.store
            .rows(sql!(text, users, *before, id, only_open, app, *others, most, plugins))
            .await?
            .iter()
            .map(listed)
            .collect()
    }

    pub(crate) async fn list_runs(self: &Arc<Self>, invocation: &Invocation<'_>) -> Result<Answer> {
        self.expire_overdue().await?;
        let app = self.apps.choose_app(invocation.call).await?.located.ok().map(|located| located.app.name.clone());
        let listing = invocation.listing(&self.vault);
        let mut position: Position = listing.position()?.unwrap_or((app.is_none(), i64::MAX, String::new()));
        let caller = invocation.caller;
        let whose = match (invocation.args.get("all").is_true(), caller.admin) {
            (false, _) => Whose::Own(&caller.user),
            (true, true) => Whose::Shared { users: None, plugins: Vec::new() },
            (true, false) => Whose::Shared {
                users: Some([self.people.accounts_of(caller).await?, vec![caller.user.clone()]].concat()),
                plugins: self.catalog.maintained_by(caller).await?,
            },
        };
        let mut runs = Vec::new();
        loop {
            let wanted = listing.fetch_count() - runs.len() as i64;
            runs.extend(
                self.recent_runs(&whose, app.as_deref(), invocation.args.get("open").is_true(), &position, wanted)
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

    pub(crate) async fn cancel_run(self: &Arc<Self>, invocation: &Invocation<'_>, entry: &mut Entry) -> Result<Answer> {
        loop {
            let mut run = self.run_for(invocation.caller, &invocation.given("run"), Part::Manages).await?;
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
            if !run.writes().is_empty()
                || matches!(run.work.job, Some(Job::Script))
                || run.progress().is_some_and(|progress| progress.sending)
            {
                let error =
                    Code::Conflict.error(format!("run {} has sent a write, so it cannot be cancelled", run.id()));
                return Err(error.hint("stop or reject its order in the system; the run will then end by itself"));
            }
            if invocation.call.dry_run {
                return Ok(would_become(&run, "cancelled"));
            }
            if self
                .close(
                    &mut run,
                    Code::Cancelled.error(format!("{} cancelled it; nothing was sent", invocation.caller.user)),
                )
                .await?
            {
                return Ok(self.answer_done(&run));
            }
        }
    }

    pub(crate) async fn resolve_run(
        self: &Arc<Self>,
        invocation: &Invocation<'_>,
        entry: &mut Entry,
    ) -> Result<Answer> {
        let outcome = invocation.given("as");
        loop {
            let mut run = self.run_for(invocation.caller, &invocation.given("run"), Part::Manages).await?;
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
            invocation.call.check_confirmed(invocation.usage.risk, &invocation.usage)?;
            if invocation.call.dry_run {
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
        answer.hide_held_secrets();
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
    Answer::previewed(&Preview { changes: vec![change], ..Preview::default() })
}
