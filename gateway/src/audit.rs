//! The record of what was called, refused, confirmed and sent. It holds no arguments and no replies.

use enact_contract::envelope::Answer;
use enact_contract::risk::Risk;
use enact_contract::text::timestamp;
use enact_contract::{Code, Result};
use serde::{Deserialize, Serialize};

use crate::Gateway;
use crate::builtins::Asked;
use crate::store::{Param, Sql, sql};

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
    /// Hides the call's secret arguments.
    #[serde(skip)]
    pub mask: enact_contract::mask::Mask,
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
    pub fn insert(&self, at: i64) -> Sql {
        sql!(
            "INSERT INTO audit (at, caller, trace, command, run, routine, record) VALUES ($1, $2, $3, $4, $5, $6, $7)",
            at,
            &self.user,
            &self.trace,
            &self.command,
            self.run.as_deref(),
            self.routine,
            Param::json(self),
        )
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
struct Listed {
    at: String,
    user: String,
    command: String,
    #[serde(flatten)]
    entry: Entry,
    #[serde(skip_serializing_if = "Option::is_none")]
    run: Option<String>,
    trace: String,
}

impl Gateway {
    pub(crate) async fn list_audit(&self, asked: &Asked<'_>) -> Result<Answer> {
        let listing = self.listing(asked);
        let before = listing.position()?.unwrap_or(i64::MAX);
        let user = (!asked.caller.admin).then_some(asked.caller.user.as_str());
        let (run, trace, command) = (asked.text("run"), asked.text("trace"), asked.text("command"));
        macro_rules! listed {
            ($run:literal) => {
                concat!(
                    "SELECT id, at, caller, command, record, run, trace FROM audit WHERE ", $run,
                    " AND id < $2 AND ($3 IS NULL OR caller = $3) AND ($4 IS NULL OR trace = $4) AND routine <= $6
                      AND ($5 IS NULL OR substr(command || ' ', 1, length($5) + 1) = $5 || ' ') ORDER BY id DESC LIMIT $7"
                )
            };
        }
        // Two texts, so that a run's rows are found by their index.
        let text = if run.is_some() { listed!("run = $1") } else { listed!("$1 IS NULL") };
        let with_routine = asked.args.get("all").is_true() || trace.is_some();
        let rows =
            self.store.rows(sql!(text, run, before, user, trace, command, with_routine, listing.fetch_count())).await?;
        let items = rows.iter().map(|row| {
            let listed = Listed {
                at: timestamp(row.get(1)?),
                user: row.get(2)?,
                command: row.get(3)?,
                entry: row.json(4)?,
                run: row.get(5)?,
                trace: row.get(6)?,
            };
            Ok((row.get::<i64>(0)?, listed))
        });
        Ok(listing.answer(items.collect::<Result<_>>()?))
    }
}
