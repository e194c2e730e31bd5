//! A person's decision on the confirmation page.

use std::sync::Arc;
use std::time::Duration;

use enact_contract::manifest::Command;
use enact_contract::risk::Effect;
use enact_contract::run::{Milestone, State};
use enact_contract::{Code, Error, Result};
use serde::Deserialize;

use super::Run;
use super::driver::Start;
use super::record::{Job, Progress};
use crate::Gateway;
use crate::api::Caller;
use crate::audit::Event;
use crate::calls::Target;
use crate::people::BrowserUser;
use crate::store::Batch;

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

impl Gateway {
    /// Does nothing to a run that no longer waits, so a second click is harmless.
    pub(crate) async fn decide_run(self: &Arc<Self>, person: &BrowserUser, id: &str, decision: Decision) -> Result<()> {
        let mut run = self.run_for(person.caller(), id).await?;
        if run.user != person.caller().user {
            return Err(Code::Forbidden.error(format!("only {} can decide this run", run.user)));
        }
        if run.state() != State::AwaitingConfirmation {
            return Ok(());
        }
        if let Decision::Reject = decision {
            let error = Code::Rejected
                .error(format!("{} rejected it; nothing was sent", run.user))
                .hint("do not try again unless the user asks");
            return self.close(&mut run, error).await.map(drop);
        }
        let command = match run.work.job.clone() {
            Some(Job::Amendment(amendment)) => return self.confirm_amendment(person, run, &amendment).await,
            Some(Job::Steps(progress)) => self.still_as_shown(person.caller(), &run, &progress).await?,
            None => Err("its stored request cannot be read".to_owned()),
        };
        match command {
            Err(change) => self.close(&mut run, expired(change)).await.map(drop),
            Ok(command) => {
                let entry = self.confirmed(&mut run);
                if self.save(&mut run, Some(entry), Batch::default()).await? {
                    tokio::time::timeout(BRIEFLY, self.drive(run, command, Start::Fresh)).await.ok();
                }
                Ok(())
            }
        }
    }

    /// Marks the run confirmed, in memory, and gives the audit row that says so.
    pub(super) fn confirmed(&self, run: &mut Run) -> crate::audit::Entry {
        (run.record.view.state, run.expires_at) = (State::Running, None);
        run.note(self.clock.now(), Milestone::Confirmed, run.user.clone());
        run.entry(Event::Confirmed)
    }

    /// The run's command, or what has changed since the page was drawn up.
    async fn still_as_shown(
        &self,
        caller: &Caller,
        run: &Run,
        progress: &Progress,
    ) -> Result<Result<Arc<Command>, String>> {
        let changed = |what: &str| Ok(Err(format!("{what} changed before it was confirmed")));
        let view = &run.record.view;
        let current = self.command(&view.command.split(' ').collect::<Vec<_>>()).await?;
        let Some(current) = current.filter(|current| current.package == progress.package) else {
            return changed("the plugin");
        };
        let command =
            if current.command.usage.effect == Effect::Read { current.command.as_write().map(Arc::new) } else { None };
        let command = command.unwrap_or_else(|| current.command.clone());
        let target = Target::choose(&*self.config.current()?, &command, Some(&progress.env)).ok();
        let Some(target) = target.filter(|target| target.addresses() == progress.addresses) else {
            return changed("the system's address");
        };
        if target.permit(caller, &command).is_err() {
            return changed("your access");
        }
        if let Some(name) = &view.app {
            let app = self.app_named(name).await?;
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
        Ok(Ok(command))
    }
}
