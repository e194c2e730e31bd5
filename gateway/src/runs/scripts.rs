//! The run of a script that writes. The script runs on its caller's machine, which reports that it is still going and
//! then how it ended. So a repeat of a script is judged as that of any other write.

use std::sync::Arc;
use std::time::Duration;

use enact_contract::call::Call;
use enact_contract::envelope::Answer;
use enact_contract::run::{Milestone, Preview};
use enact_contract::usage::Usage;
use enact_contract::{Code, Error, Result};

use super::record::{Job, Work, select_runs};
use super::start::{ATTEMPTS, crowded};
use super::touched::Touch;
use super::{Part, Run, Runs};
use crate::audit::{Entry, Event};
use crate::policy::Caller;
use crate::store::{Batch, sql};

/// A caller that has been silent for so long is dead.
const SILENCE: Duration = Duration::from_secs(8);

pub(super) fn abandoned() -> Error {
    Code::OutcomeUnknown
        .error("its caller stopped while the script was running")
        .hint("`enact run list` shows which of its writes were made")
        .after_sending()
}

impl Run {
    fn is_part_of(&self, script: &Run) -> bool {
        self.record.scripts.iter().any(|id| id == script.id())
    }
}

impl Runs {
    /// Gives `input` with the new run's id, for the caller to run the script on; or the answer of an earlier run.
    pub(crate) async fn start_script(
        self: &Arc<Self>,
        caller: &Caller,
        (call, usage): (&Call, &Usage),
        mut input: Answer,
        entry: &mut Entry,
    ) -> Result<Answer> {
        let given = input.data.value().map_err(Error::internal)?;
        let fingerprint = self.vault.fingerprint(&(
            &caller.user,
            &usage.name,
            &call.env,
            given.get("args").canonical(),
            given.at(["app", "name"]),
        ));
        let work = Work {
            preview: Preview { risk: usage.risk, ..Preview::default() },
            job: Some(Job::Script),
            ..Work::default()
        };
        for _ in 0..ATTEMPTS {
            let mut run = self.new_run(caller, call, usage, entry, &fingerprint, work.clone())?;
            run.expires_at = Some(self.clock.after(SILENCE));
            run.record.touched.push(Touch::anything());
            run.mark_write();
            if self.save(&mut run, None, Batch::default().durable()).await? {
                (entry.recorded, input.meta.run) = (true, Some(run.id().to_owned()));
                self.look_after_runs();
                return Ok(input);
            }
            if let Some(answer) = self.answer_repeat(caller, (call, usage), &fingerprint).await? {
                return Ok(answer);
            }
        }
        Err(crowded())
    }

    /// With no answer, the script is still running.
    pub(crate) async fn hear_of_script(
        self: &Arc<Self>,
        caller: &Caller,
        id: &str,
        answer: Option<Answer>,
    ) -> Result<Answer> {
        let mut run = self.run_for(caller, id, Part::Manages).await?;
        if run.user != caller.user || !matches!(run.work.job, Some(Job::Script)) {
            let mut standing = self.answer_call(&run);
            standing.hide_held_secrets();
            return Ok(standing);
        }
        let Some(mut answer) = answer else {
            let renew = sql!(
                "UPDATE runs SET expires_at = $2 WHERE id = $1 AND ended_at IS NULL",
                id,
                self.clock.after(SILENCE)
            );
            return self.store.commit(renew.into()).await.map(|()| Answer::default());
        };
        // A script may answer with a run of one of its own commands, which then speaks for it.
        run.record.handed_on = answer.meta.run.clone();
        self.note_inner_writes(&mut run).await?;
        if answer.error.is_some() && !run.writes().is_empty() {
            run.record.handed_on = None;
        }
        let speaks_for_itself = run.record.handed_on.is_none();
        let error = answer.error.clone().filter(|_| speaks_for_itself).map(|error| run.after_its_writes(error));
        (run.work.result, run.record.next) = (answer.data.clone(), answer.meta.next.clone());
        run.end(self.clock.now(), error);
        let entry = run.entry(Event::Ended);
        self.save(&mut run, Some(entry), Batch::default()).await?;
        if speaks_for_itself {
            let own = self.answer_call(&run);
            answer.meta.accepted = own.meta.accepted;
            (answer.meta.run, answer.meta.done, answer.meta.next) = (own.meta.run, own.meta.done, own.meta.next);
            (answer.error, answer.receipt) = (own.error, own.receipt);
        }
        Ok(answer)
    }

    /// What the script's commands have written, apart from the run that speaks for it.
    async fn note_inner_writes(&self, script: &mut Run) -> Result<()> {
        let query =
            select_runs!("WHERE caller = $1 AND created_at >= $2 AND first_write IS NOT NULL ORDER BY first_write");
        let mut touched = Vec::new();
        for row in self.store.rows(sql!(query, &script.user, script.created_at)).await? {
            let inner = self.read_run(&row)?;
            if !inner.is_part_of(script) || inner.record.touched.is_empty() {
                continue;
            }
            if script.record.handed_on.as_deref() != Some(inner.id()) {
                let write = format!("`{}` (run {})", inner.record.view.command, inner.id());
                script.note(inner.created_at, Milestone::Sent, write);
            }
            touched.extend(inner.record.touched);
        }
        if !touched.is_empty() {
            script.record.touched = touched;
        }
        Ok(())
    }

    /// A script is partly done if the run that speaks for it has since failed, after the script's other writes.
    pub(super) async fn settled_with_inner(self: &Arc<Self>, run: Run) -> Result<Run> {
        let mut run = self.settled(run).await?;
        let failure = self.handed_on_by(&run).await?.and_then(|inner| inner.record.error);
        if let Some(error) = failure.filter(|_| !run.writes().is_empty()) {
            run.record.handed_on = None;
            run.end(self.clock.now(), Some(run.after_its_writes(error)));
            let entry = run.entry(Event::Ended);
            self.save(&mut run, Some(entry), Batch::default()).await?;
        }
        Ok(run)
    }

    /// The run whose answer a script gave as its own.
    pub(super) async fn handed_on_by(self: &Arc<Self>, script: &Run) -> Result<Option<Run>> {
        let Some(id) = &script.record.handed_on else { return Ok(None) };
        // The script named it, and so it must be shown to be its caller's.
        match self
            .load_run(id)
            .await?
            .filter(|run| (&run.user, &run.record.grant) == (&script.user, &script.record.grant))
        {
            Some(run) => self.settled(run).await.map(Some),
            None => Ok(None),
        }
    }
}
