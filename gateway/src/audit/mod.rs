//! The record of what was called, refused, confirmed and sent. It holds no arguments and no replies.

mod seal;

use std::path::PathBuf;
use std::sync::Arc;

use enact_contract::envelope::Answer;
use enact_contract::risk::Risk;
use enact_contract::text::timestamp;
use enact_contract::{Code, Result};
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

pub use self::seal::HEAD_FILE;
use crate::base::Base;
use crate::cache::Cache;
use crate::clock::Clock;
use crate::invocation::Invocation;
use crate::store::{Batch, INSERT_AUDIT, Param, Row, Sql, Store, sql, word_list};
use crate::vault::Vault;

/// Owns the audit and its chain.
pub struct Audit {
    store: Arc<Store>,
    vault: Arc<Vault>,
    cache: Arc<Cache>,
    clock: Clock,
    data: PathBuf,
    is_team: bool,
    stopping: CancellationToken,
}

impl Audit {
    /// No answer leaves before its audit row is committed.
    pub(crate) async fn on_record(&self, mut answer: Answer, mut entry: Entry) -> Answer {
        if !entry.recorded {
            entry.conclude(&answer);
            if let Err(unrecorded) = self.record(&entry).await {
                tracing::error!("a call was not recorded: {unrecorded}");
                // The answer is withheld, but not the fact that it may have written.
                let error = match (answer.error.filter(|error| error.code.blocks_repeat()), answer.meta.run) {
                    _ if entry.routine => unrecorded,
                    (Some(doubt), _) => doubt,
                    (None, Some(run)) => Code::OutcomeUnknown
                        .error(format!("run {run} may have written, and {unrecorded}"))
                        .hint("do not repeat it; `enact run status` will tell once the database is back")
                        .after_sending(),
                    (None, None) => unrecorded,
                };
                answer = error.into();
            }
        }
        answer.meta.trace = entry.trace;
        answer.meta.app = answer.meta.app.or(entry.app);
        answer.meta.env = answer.meta.env.or(entry.env);
        answer
    }

    pub(crate) fn new(base: &Base) -> Arc<Self> {
        Arc::new(Audit {
            store: base.store.clone(),
            vault: base.vault.clone(),
            cache: base.cache.clone(),
            clock: base.clock.clone(),
            data: base.data.clone(),
            is_team: base.is_team,
            stopping: base.stopping.clone(),
        })
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// A call that started no run: a read, a dry run, a repeat or a refusal.
    #[default]
    Called,
    /// A download's bytes are about to leave; a `Called` row follows with the outcome.
    Downloading,
    Requested,
    Confirmed,
    Sending,
    Ended,
    Resolved,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    pub event: Event,
    #[serde(skip)]
    pub user: String,
    #[serde(skip)]
    pub trace: String,
    #[serde(skip)]
    pub command: String,
    #[serde(skip)]
    pub run: Option<String>,
    /// A read of Enact's own records, which `audit list` leaves out unless asked.
    #[serde(skip)]
    pub routine: bool,
    /// Set when the call's run has committed a row that stands for it.
    #[serde(skip)]
    pub recorded: bool,
    /// Whether the answer has a system's data, as opposed to Enact's own.
    #[serde(skip)]
    pub is_from_a_system: bool,
    /// Hides the call's secret arguments.
    #[serde(skip)]
    pub mask: enact_contract::mask::Mask,
    /// The grant that the call came with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grant: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub app: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub env: Option<String>,
    pub risk: Risk,
    /// Each as its system, method and path template.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub apis: Vec<String>,
    /// `ok`, an error's code or a run's state.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

impl Entry {
    /// For a change to users, tokens or settings that is no call's.
    pub fn of_change(by: &str, command: &str, detail: String) -> Self {
        let (user, command, trace) = (by.to_owned(), command.to_owned(), hex::encode(crate::vault::random::<16>()));
        let detail = Some(detail).filter(|detail| !detail.is_empty());
        Entry { user, command, trace, detail, outcome: Some("ok".into()), ..Entry::default() }
    }

    fn row(&self, at: i64) -> Vec<Param> {
        let (user, trace, command) = ((&self.user).into(), (&self.trace).into(), (&self.command).into());
        vec![at.into(), user, trace, command, self.run.clone().into(), self.routine.into(), Param::json(self)]
    }

    pub fn insert(&self, at: i64) -> Sql {
        Sql::tuples(INSERT_AUDIT, &[self.row(at)], "")
    }

    pub fn conclude(&mut self, answer: &Answer) {
        let success = if answer.meta.dry_run {
            "dry_run"
        } else if answer.meta.replayed {
            "replayed"
        } else {
            "ok"
        };
        self.outcome = Some(answer.error.as_ref().map_or(success.to_owned(), |error| Code::to_string(&error.code)));
        self.status = answer.error.as_ref().and_then(|error| error.status);
        self.run = self.run.take().or_else(|| answer.meta.run.clone());
    }
}

#[derive(Serialize)]
pub struct Listed {
    pub id: i64,
    at: String,
    user: String,
    command: String,
    #[serde(flatten)]
    entry: Entry,
    #[serde(skip_serializing_if = "Option::is_none")]
    run: Option<String>,
    trace: String,
}

macro_rules! select_audit {
    ($($rest:literal),+) => { concat!("SELECT id, at, caller, command, record, run, trace FROM audit WHERE ", $($rest),+) };
}

impl Listed {
    fn read(row: &Row) -> Result<Self> {
        Ok(Listed {
            id: row.get(0)?,
            at: timestamp(row.get(1)?),
            user: row.get(2)?,
            command: row.get(3)?,
            entry: row.json(4)?,
            run: row.get(5)?,
            trace: row.get(6)?,
        })
    }
}

impl Audit {
    pub(crate) async fn record(&self, entry: &Entry) -> Result<()> {
        self.store.append(entry.row(self.clock.now())).await
    }

    /// Commits a change to users, tokens or credentials with its audit row, and has every replica see it.
    pub(crate) async fn commit_change(&self, change: Batch, entry: &mut Entry) -> Result<()> {
        entry.outcome = Some("ok".into());
        let revise = sql!("UPDATE catalog SET revision = revision + 1");
        self.store.commit(Batch::from(revise).and(change).then(entry.insert(self.clock.now())).durable()).await?;
        entry.recorded = true;
        self.cache.changed(&self.store).await;
        Ok(())
    }

    /// The rows of these users and of these plugins. With no `users`, everyone's.
    pub(crate) async fn list_audit(
        &self,
        invocation: &Invocation<'_>,
        users: Option<&[String]>,
        plugins: &[String],
    ) -> Result<Answer> {
        let listing = invocation.listing(&self.vault);
        let before = listing.position()?.unwrap_or(i64::MAX);
        let users = users.map(word_list);
        let (run, trace, command) = (invocation.text("run"), invocation.text("trace"), invocation.text("command"));
        macro_rules! listed {
            ($run:literal) => {
                select_audit!(
                    $run,
                    " AND id < $2 AND ($4 IS NULL OR trace = $4) AND routine <= $6
                      AND ($5 IS NULL OR substr(command || ' ', 1, length($5) + 1) = $5 || ' ')
                      AND ($3 IS NULL OR replace($3, ' ' || caller || ' ', '') <> $3 OR ($8 <> ' ' AND EXISTS (
                        SELECT 1 FROM versions WHERE $8 LIKE '% ' || plugin || ' %' AND command LIKE plugin || ' %')))
                      ORDER BY id DESC LIMIT $7"
                )
            };
        }
        // Two texts, so that a run's rows are found by their index.
        let text = if run.is_some() { listed!("run = $1") } else { listed!("$1 IS NULL") };
        let with_routine = invocation.args.get("all").is_true() || trace.is_some();
        let query =
            sql!(text, run, before, users, trace, command, with_routine, listing.fetch_count(), word_list(plugins));
        let rows = self.store.rows(query).await?;
        Ok(listing
            .answer(rows.iter().map(|row| Listed::read(row).map(|listed| (listed.id, listed))).collect::<Result<_>>()?))
    }

    /// The first rows in this range of ids that were written from `since` on.
    pub(crate) async fn audit_between(&self, (after, last): (i64, i64), since: i64) -> Result<Vec<Listed>> {
        let query = sql!(select_audit!("id > $1 AND id <= $2 AND at >= $3 ORDER BY id LIMIT 5000"), after, last, since);
        self.store.rows(query).await?.iter().map(Listed::read).collect()
    }
}
