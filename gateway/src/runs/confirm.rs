//! A person's decision on the confirmation page.

use std::sync::Arc;
use std::time::Duration;

use enact_contract::manifest::Command;
use enact_contract::risk::Effect;
use enact_contract::run::{Milestone, State, Transition};
use enact_contract::{Code, Error, Result};
use serde::Deserialize;

use super::driver::Start;
use super::record::{Job, Progress};
use super::{Part, Run, Runs};
use crate::audit::{Entry, Event};
use crate::people::BrowserUser;
use crate::policy::{Caller, Subject, authorize};
use crate::store::Batch;
use crate::systems::Target;

/// How long the click waits for the system, so that the next page can show the outcome.
const BRIEFLY: Duration = Duration::from_millis(1500);

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Confirm,
    Reject,
}

pub(super) fn expired(why: impl std::fmt::Display) -> Error {
    Code::Expired.error(format!("{why}; nothing was sent")).hint("run the command again if the user still wants it")
}

impl Run {
    /// Agents drive browsers too, so for these a team's gateway wants a sign-in from the last ten minutes.
    pub fn needs_fresh_sign_in(&self) -> bool {
        self.work.production || matches!(self.work.job, Some(Job::Amendment(_)))
    }
}

impl Runs {
    /// Does nothing to a run that no longer waits, so a second click is harmless.
    pub(crate) async fn decide_run(self: &Arc<Self>, person: &BrowserUser, id: &str, decision: Decision) -> Result<()> {
        let mut run = self.run_for(person.caller(), id, Part::Sees).await?;
        let by = &person.caller().user;
        self.permit_to_decide(person.caller(), &run).await??;
        if run.state() != State::AwaitingConfirmation {
            return Ok(());
        }
        if let Decision::Reject = decision {
            let error = Code::Rejected
                .error(format!("{by} rejected it; nothing was sent"))
                .hint("do not try again unless the user asks");
            return self.close(&mut run, error).await.map(drop);
        }
        if run.needs_fresh_sign_in() && !person.is_fresh() {
            return Err(Code::LoginRequired.error("sign in again first; nothing was decided"));
        }
        let _work = self.begin_work()?;
        let command = match (self.asker_now(&run).await?, run.work.job.clone()) {
            (None, _) => Err("the token, the grant or the user that asked for it is no longer in force".to_owned()),
            (Some(asker), Some(Job::Amendment(amendment))) => {
                return self.confirm_amendment(&asker, by, run, &amendment).await;
            }
            (Some(_), Some(Job::Reveal(data))) => return self.confirm_reveal(by, run, data).await,
            (Some(asker), Some(Job::Steps(mut progress))) => {
                let command = self.still_as_shown(&asker, &run, &mut progress).await?;
                run.work.job = Some(Job::Steps(progress));
                command
            }
            (_, None | Some(Job::Script)) => Err("its stored request cannot be read".to_owned()),
        };
        match command {
            Err(change) => self.close(&mut run, expired(change)).await.map(drop),
            Ok(command) => {
                let entry = self.confirmed(&mut run, by);
                if self.save(&mut run, Some(entry), Batch::default()).await? {
                    tokio::time::timeout(BRIEFLY, self.drive(run, command, Start::Fresh)).await.ok();
                }
                Ok(())
            }
        }
    }

    /// Whoever asked for the run, with the rights that they have now.
    async fn asker_now(&self, run: &Run) -> Result<Option<Caller>> {
        self.people
            .caller_now(&run.user, run.record.grant.as_ref().or(run.record.token.as_ref()).map(String::as_str))
            .await
    }

    /// Marks the run confirmed, in memory, and gives the audit row that says so.
    pub(super) fn confirmed(&self, run: &mut Run, by: &str) -> Entry {
        (run.record.view.state, run.expires_at) = (run.state().after(Transition::Confirmed), None);
        run.note(self.clock.now(), Milestone::Confirmed, by);
        Entry { detail: Some(format!("by {by}")), ..run.entry(Event::Confirmed) }
    }

    /// The run's command, or what has changed since the page was drawn up.
    async fn still_as_shown(
        self: &Arc<Self>,
        caller: &Caller,
        run: &Run,
        progress: &mut Progress,
    ) -> Result<Result<Arc<Command>, String>> {
        let changed = |what: &str| Ok(Err(format!("{what} changed before it was confirmed")));
        let view = &run.record.view;
        let current =
            self.catalog.command_for(caller, &view.command.split(' ').collect::<Vec<_>>(), Some(&progress.env)).await?;
        let Some(current) = current.filter(|current| current.usage.package == progress.package) else {
            return changed("the plugin");
        };
        let command = if current.usage.effect == Effect::Read { current.as_write().map(Arc::new) } else { None };
        let command = command.unwrap_or_else(|| current.clone());
        let target = Target::choose(&*self.config.current()?, &command, Some(&progress.env)).ok();
        let Some(target) = target.filter(|target| target.addresses() == progress.addresses) else {
            return changed("the system's address");
        };
        if target.is_production() && (current.usage.is_on_trial || !run.work.production) {
            return changed("whether the environment is production");
        }
        let mut subject = Subject { app: None, is_tied: progress.tie.0, strays: progress.tie.1.clone() };
        if let Some(name) = &view.app {
            subject.app = Some(self.apps.app_named(name).await?);
        }
        if authorize(caller, target.action(&command, view.risk, &subject)).is_err() {
            return changed("your access");
        }
        if let Some(app) = subject.app {
            let repo = progress.scope.at(["app", "repo", "path"]).some_text();
            if repo.is_some_and(|repo| !app.repos.iter().any(|source| source.repo.path == repo)) {
                return changed("the app's repository");
            }
            let bindings = app.for_expressions(&progress.env, None).get("bindings");
            let was_unbound = |key: &&str| progress.scope.at(["app", "bindings", key]).is_null();
            if command
                .filled
                .iter()
                .filter_map(|filled| filled.binding())
                .filter(was_unbound)
                .any(|key| !bindings.get(key).is_null())
            {
                return changed("a binding of the app");
            }
            if progress.scope.at(["app", "bindings"]).entries().iter().any(|(key, id)| bindings.get(key) != *id) {
                return changed("a binding of the app");
            }
        }
        let scope = self.read_again(run, progress, (&command, &target)).await?;
        Ok(scope.map(|scope| {
            progress.scope = scope;
            command
        }))
    }
}
