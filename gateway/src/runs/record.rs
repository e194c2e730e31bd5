//! A run as it is stored. Every change is a compare-and-set on its version.

use std::time::Duration;

use enact_contract::call::{Call, Head};
use enact_contract::envelope::Next;
use enact_contract::files::Upload;
use enact_contract::json::{Json, RawJson};
use enact_contract::request::Frozen;
use enact_contract::risk::Risk;
use enact_contract::run::{Event, Milestone, Preview, RunView, State, Transition};
use enact_contract::scope::Scope;
use enact_contract::text::timestamp;
use enact_contract::usage::Usage;
use enact_contract::{Code, Error, Result};
use serde::{Deserialize, Serialize};

use super::touched::Touch;
use super::{Amendment, Runs};
use crate::audit::{self, Entry};
use crate::plans::Reached;
use crate::policy::{Caller, TokenKind};
use crate::store::{Batch, Param, Row, Sql, sql};

/// How long a run stays with a replica that has gone quiet.
pub const LEASE: Duration = Duration::from_secs(6);

macro_rules! select_runs {
    ($rest:expr) => {
        concat!(
            "SELECT record, wording, caller, trace, created_at, ended_at, expires_at, version, told, sealed FROM runs ",
            $rest
        )
    };
}
pub(super) use select_runs;

/// The next place in the order of writes if `$11` says that there has been one, and else NULL.
macro_rules! new_write {
    () => {
        "CASE WHEN $11 = 1 THEN (SELECT COALESCE(MAX(last_write), 0) + 1 FROM runs WHERE last_write IS NOT NULL) END"
    };
}

#[derive(Clone)]
pub struct Run {
    pub user: String,
    pub trace: String,
    pub created_at: i64,
    pub ended_at: Option<i64>,
    pub expires_at: Option<i64>,
    /// Zero until it is stored.
    pub version: i64,
    pub told: Option<i64>,
    pub record: Record,
    /// Empty once it has been erased.
    pub work: Work,
    /// What it claims when it is first stored: its fingerprint, and the caller's idempotency key.
    claims: (String, Option<String>),
    /// Whether a write has left, or been answered, since it was last stored.
    has_written: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Record {
    pub view: RunView,
    pub error: Option<Error>,
    pub next: Vec<Next>,
    pub warnings: Vec<String>,
    /// The grant that asked for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grant: Option<String>,
    /// The stage that its success is, where the case is known from the start.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stage: Option<Reached>,
    /// The id of the personal token that asked for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
    /// One for each write that has, or may have, taken effect.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub touched: Vec<Touch>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_sending: bool,
    /// Whether a person has confirmed that its result is shown unmasked.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_reveal: bool,
    /// Why its result is only a part of a list.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shortfall: Option<String>,
    /// Of a script: the run whose answer it gave as its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub handed_on: Option<String>,
    /// The runs of the scripts that asked for it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scripts: Vec<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Work {
    pub summary: String,
    /// With secrets masked.
    pub args: Json,
    pub intent: Option<String>,
    pub production: bool,
    /// The commit that it pins.
    pub head: Option<Head>,
    pub preview: Preview,
    /// Spooled until it ends.
    pub uploads: Vec<Upload>,
    pub result: RawJson,
    /// What is left to do; None once it has ended.
    pub job: Option<Job>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Job {
    Steps(Box<Progress>),
    Amendment(Amendment),
    /// The data that waits to be shown.
    Reveal(RawJson),
    /// It runs on its caller's machine.
    Script,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Progress {
    pub package: String,
    pub env: String,
    /// The systems' addresses, as they were when the writes were frozen.
    pub addresses: Vec<String>,
    /// `--env` and `--app` as given, for the commands that the run suggests.
    pub target_words: Vec<String>,
    /// Set for a read that matched a riskier API.
    pub as_write: bool,
    /// As in `Subject`, for checking access again at the click.
    #[serde(default)]
    pub tie: (bool, Option<String>),
    pub scope: Scope,
    /// For each step: its request, if it is a write that is to be sent.
    pub frozen: Vec<Option<Frozen>>,
    /// The step under way.
    pub at: usize,
    /// Whether that step's write may have left.
    pub sending: bool,
    /// Whether the system refused the last write, and no wait has succeeded since.
    pub was_refused: bool,
    /// Whether it answered the last write with a 202 that means "not done", and no wait has succeeded since.
    #[serde(default)]
    pub was_only_accepted: bool,
    pub waiting_since: Option<i64>,
    pub heard_at: i64,
    /// When the step last stopped awaiting approval.
    pub released_at: Option<i64>,
    pub result: Option<Json>,
}

impl Run {
    pub fn id(&self) -> &str {
        &self.record.view.id
    }

    pub fn state(&self) -> State {
        self.record.view.state
    }

    pub fn progress(&self) -> Option<&Progress> {
        if let Some(Job::Steps(progress)) = &self.work.job { Some(progress) } else { None }
    }

    pub fn note(&mut self, at: i64, event: Milestone, detail: impl Into<String>) {
        self.record.view.timeline.push(Event { at: timestamp(at), event, detail: Some(detail.into()) });
    }

    /// Gives it the next place in the order of everyone's writes, when it is next stored.
    pub fn mark_write(&mut self) {
        self.has_written = true;
    }

    /// The writes that took effect.
    pub fn writes(&self) -> Vec<String> {
        self.record
            .view
            .timeline
            .iter()
            .filter(|event| event.event == Milestone::Sent)
            .filter_map(|event| event.detail.clone())
            .collect()
    }

    pub fn blocks_repeat(&self) -> bool {
        self.record.error.as_ref().is_some_and(|error| error.code.blocks_repeat())
            && self.record.view.resolved.is_none()
    }

    /// A failure after a write took effect must not invite a repeat.
    pub fn after_its_writes(&self, mut error: Error) -> Error {
        let writes = self.writes();
        if !writes.is_empty() && !error.code.blocks_repeat() {
            error.message =
                format!("{}, after this had taken effect: {}", error.message.trim_end_matches('.'), writes.join(", "));
            (error.code, error.sent, error.retry_after_ms) = (Code::PartlyDone, true, None);
        }
        error
    }

    /// Ends it, in memory: in `succeeded`, or in the state that goes with the error.
    pub fn end(&mut self, at: i64, error: Option<Error>) {
        let (writes, code) = (self.writes(), error.as_ref().map(|error| error.code));
        let state = self.state().after(match self.progress() {
            Some(progress) if progress.was_only_accepted && error.is_none() => Transition::OnlyAccepted,
            _ => Transition::Ended { error: code, has_written: !writes.is_empty() },
        });
        let view = &mut self.record.view;
        (view.state, view.approval_url) = (state, None);
        if let Some(error) = &error {
            view.writes = writes;
            view.reason =
                view.reason.take().filter(|_| error.code == Code::RunFailed).or_else(|| Some(error.message.clone()));
        }
        self.record.error = error;
        self.has_written |= std::mem::take(&mut self.record.is_sending);
        (self.ended_at, self.expires_at, self.work.job) = (Some(at), None, None);
        self.note(at, Milestone::Ended, state.label());
    }

    pub fn entry(&self, event: audit::Event) -> Entry {
        let view = &self.record.view;
        let error = self.record.error.as_ref();
        Entry {
            event,
            user: self.user.clone(),
            trace: self.trace.clone(),
            command: view.command.clone(),
            run: Some(view.id.clone()),
            grant: self.record.grant.clone(),
            app: view.app.clone(),
            env: view.env.clone(),
            risk: view.risk,
            outcome: self.ended_at.map(|_| error.map_or(view.state.to_string(), |error| error.code.to_string())),
            status: error.and_then(|error| error.status),
            ..Entry::default()
        }
    }
}

impl Runs {
    /// A run that is not stored yet. `entry` gives its app and environment.
    pub(super) fn new_run(
        &self,
        caller: &Caller,
        call: &Call,
        usage: &Usage,
        entry: &Entry,
        fingerprint: &str,
        work: Work,
    ) -> Result<Run> {
        let (now, risk) = (self.clock.now(), work.preview.risk);
        let held = risk == Risk::High;
        let view = RunView {
            state: if held { State::AwaitingConfirmation } else { State::Running },
            id: format!("r_{}", crate::vault::random_word::<10>()),
            command: usage.name.clone(),
            app: entry.app.clone(),
            env: entry.env.clone(),
            risk,
            created_at: timestamp(now),
            ..RunView::default()
        };
        let confirm_within = self.config.current()?.config.confirm_within();
        let mut run = Run {
            user: caller.user.clone(),
            trace: call.trace.clone(),
            created_at: now,
            ended_at: None,
            expires_at: held.then(|| self.clock.after(confirm_within)),
            version: 0,
            told: None,
            record: Record {
                view,
                grant: caller.grant_id().map(str::to_owned),
                token: caller
                    .token
                    .as_ref()
                    .filter(|token| token.kind == TokenKind::Token)
                    .map(|token| token.id.clone()),
                scripts: call.scripts.clone(),
                ..Record::default()
            },
            work: Work { summary: usage.summary.clone(), intent: work.intent.or_else(|| call.intent.clone()), ..work },
            claims: (fingerprint.to_owned(), call.idempotency_key.clone()),
            has_written: false,
        };
        run.note(now, Milestone::Requested, &caller.user);
        Ok(run)
    }

    /// Stores the run, its audit row and `with` together. False if another change came first, or if
    /// a new run met an earlier one with the same fingerprint, key or trace.
    pub(super) async fn save(&self, run: &mut Run, entry: Option<Entry>, with: Batch) -> Result<bool> {
        let now = self.clock.now();
        let is_driven = matches!(run.state(), State::Running | State::AwaitingApproval);
        let holder = is_driven.then_some(self.replica.as_str());
        let [record, wording] = self.record_columns(&run.record);
        let common: Vec<Param> = vec![
            run.id().into(),
            (&run.user).into(),
            run.ended_at.into(),
            run.expires_at.into(),
            run.blocks_repeat().into(),
            holder.into(),
            self.clock.after(LEASE).into(),
            record,
            self.vault.seal(run.id(), &run.work).into(),
            wording,
            run.has_written.into(),
        ];
        let mut batch = Batch::in_turn(&run.user);
        if run.version == 0 {
            let (fingerprint, key) = &run.claims;
            let package = run.progress().map(|progress| progress.package.as_str());
            let own = [
                (&run.trace).into(),
                fingerprint.into(),
                run.record.view.app.clone().into(),
                package.into(),
                run.created_at.into(),
                key.is_some().into(),
            ];
            // An identical run stands in its way; in that of a write with its own key, only one that is unresolved.
            batch = batch.then(Sql::fixed(
                concat!(
                    "INSERT INTO runs (id, caller, ended_at, expires_at, blocks_repeat, holder, lease_until, record, sealed, wording,
                                       first_write, last_write, trace, fingerprint, app, package, created_at, version, seq)
                     VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, ", new_write!(), ", ", new_write!(), ", $12, $13, $14, $15, $16,
                     CASE WHEN NOT EXISTS (SELECT 1 FROM runs WHERE fingerprint = $13 AND ($17 = 0 OR blocks_repeat = 1)) THEN 1 END,
                     (SELECT COALESCE(MAX(seq), 0) + 1 FROM runs WHERE caller = $2))"
                ),
                common.into_iter().chain(own).collect(),
            ));
            batch = key
                .iter()
                .map(|key| sql!("INSERT INTO run_keys VALUES ($1, $2, $3, $4)", &run.user, key, fingerprint, run.id()))
                .fold(batch, Batch::then);
        } else {
            batch = batch.then(Sql::fixed(
                concat!(
                    "UPDATE runs SET ended_at = $3, expires_at = $4, blocks_repeat = $5, holder = $6, lease_until = $7, record = $8, sealed = $9,
                     wording = $10, first_write = COALESCE(first_write, ", new_write!(), "), last_write = COALESCE(", new_write!(), ", last_write),
                     version = CASE WHEN version = $12 THEN version + 1 END, seq = (SELECT MAX(seq) + 1 FROM runs WHERE caller = $2) WHERE id = $1"
                ),
                common.into_iter().chain([run.version.into()]).collect(),
            ));
        }
        let entry = entry.or_else(|| (run.version == 0).then(|| run.entry(audit::Event::Requested)));
        let has_happened = run.state() == State::Succeeded || run.record.view.resolved.as_deref() == Some("happened");
        if let Some(stage) = run.record.stage.as_ref().filter(|_| has_happened) {
            batch = batch.and(stage.record(now));
        }
        let has_ended = entry.as_ref().is_some_and(|entry| matches!(entry.event, audit::Event::Ended));
        if run.state() == State::AwaitingConfirmation || (has_ended && !run.record.view.is_direct()) {
            batch = batch.and(self.notifier.notices(&run.user, &run.record.view));
        }
        let saved = self
            .store
            .try_commit(entry.iter().map(|entry| entry.insert(now)).fold(batch.and(with), Batch::then))
            .await?;
        if saved {
            (run.version, run.has_written) = (run.version + 1, false);
            if run.ended_at.is_some() {
                self.spool.discard(&run.work.uploads).await;
            }
            self.announce(&run.user, !run.record.view.is_direct());
        }
        Ok(saved)
    }

    /// Ends a run that nobody is driving.
    pub(super) async fn close(&self, run: &mut Run, error: Error) -> Result<bool> {
        run.end(self.clock.now(), Some(error));
        self.save(run, Some(run.entry(audit::Event::Ended)), Batch::default()).await
    }

    /// `query` comes from `select_runs!`.
    pub(super) async fn find_run(&self, query: Sql) -> Result<Option<Run>> {
        self.store.one(query).await?.as_ref().map(|row| self.read_run(row)).transpose()
    }

    pub(super) async fn load_run(&self, id: &str) -> Result<Option<Run>> {
        self.find_run(sql!(select_runs!("WHERE id = $1"), id)).await
    }

    pub(crate) async fn run_state(&self, id: &str) -> Result<Option<State>> {
        Ok(self.load_run(id).await?.map(|run| run.state()))
    }

    pub(super) fn read_run(&self, row: &Row) -> Result<Run> {
        let record = self.read_record(row)?;
        let work = row.get::<Option<Vec<u8>>>(9)?.and_then(|sealed| self.vault.unseal(&record.view.id, sealed));
        Ok(Run {
            user: row.get(2)?,
            trace: row.get(3)?,
            created_at: row.get(4)?,
            ended_at: row.get(5)?,
            expires_at: row.get(6)?,
            version: row.get(7)?,
            told: row.get(8)?,
            record,
            work: work.unwrap_or_default(),
            claims: Default::default(),
            has_written: false,
        })
    }
}
