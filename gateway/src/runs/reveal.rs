//! `--reveal`: an answer with its secrets, once a person has confirmed that the caller may see them.

use std::sync::Arc;
use std::time::Duration;

use enact_contract::call::Call;
use enact_contract::envelope::Answer;
use enact_contract::json::RawJson;
use enact_contract::risk::Risk;
use enact_contract::run::{Change, Preview};
use enact_contract::usage::Usage;
use enact_contract::{Code, Result, secrets};

use super::record::{Job, Work};
use super::start::shown_args;
use super::{Run, Runs};
use crate::audit::{Entry, Event};
use crate::clock::millis;
use crate::policy::{Action, Caller, authorize};
use crate::store::Batch;

/// How long after the click the secrets are given.
const OPEN_FOR: Duration = Duration::from_secs(600);

impl Runs {
    /// Keeps `answer` in a run that waits for the page. An answer with no secret in it needs none.
    pub(crate) async fn reveal(
        self: &Arc<Self>,
        caller: &Caller,
        (call, usage): (&Call, &Usage),
        answer: Answer,
        entry: &mut Entry,
    ) -> Result<Answer> {
        let mut names: indexmap::IndexSet<String> =
            secrets::hide(&mut answer.data.clone()).into_iter().map(|secret| secret.name).collect();
        // A command with its own `reveal` may know of secrets that the gateway does not find.
        if usage.args.iter().any(|arg| arg.name == "reveal") {
            names.insert("whatever this command usually hides".into());
        }
        if names.is_empty() || answer.meta.dry_run {
            return Ok(answer);
        }
        authorize(caller, Action::Reveal)?;
        let change = |what: String| Change {
            what,
            from: Some("masked".into()),
            to: Some("shown to the caller".into()),
            weakens: true,
        };
        let preview = Preview {
            risk: Risk::High,
            changes: names.into_iter().map(change).collect(),
            cautions: vec![
                "whoever asked will see these secrets, and an agent will have them in its transcript".into(),
            ],
            ..Preview::default()
        };
        let args = shown_args(usage, &call.args, &entry.mask);
        let work = Work { args, preview, production: true, job: Some(Job::Reveal(answer.data)), ..Work::default() };
        // Each asks for the secrets as they are now, so none is a repeat of another.
        let mut run = self.new_run(caller, call, usage, entry, &crate::vault::random_word::<20>(), work)?;
        run.record.warnings = answer.meta.warnings;
        run.record.warnings.extend(answer.meta.incomplete.then(|| "the list goes on beyond what this shows".into()));
        if !self.save(&mut run, None, Batch::default()).await? {
            return self.answer_resent(caller, call).await?.ok_or_else(|| Code::Conflict.error("the key is in use"));
        }
        entry.recorded = true;
        Ok(self.answer_call(&run))
    }

    pub(super) async fn confirm_reveal(&self, by: &str, mut run: Run, data: RawJson) -> Result<()> {
        let confirmed = self.confirmed(&mut run, by).insert(self.clock.now());
        (run.work.result, run.record.is_reveal) = (data, true);
        run.end(self.clock.now(), None);
        let ended = run.entry(Event::Ended);
        self.save(&mut run, Some(ended), Batch::from(confirmed).durable()).await.map(drop)
    }

    /// Whether this caller gets the run's result unmasked. Others who may see the run do not.
    pub(super) fn is_revealed_to(&self, caller: &Caller, run: &Run) -> bool {
        let is_recent = run.ended_at.is_some_and(|ended| self.clock.now() - ended < millis(OPEN_FOR));
        run.record.is_reveal && is_recent && caller.user == run.user && caller.grant_id() == run.record.grant.as_deref()
    }
}
