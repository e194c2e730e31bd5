//! The path of a call: find the command, resolve it, decide, execute, record.

mod download;
mod drift;
mod plan;
mod read;
mod script;
mod smoke;
mod stages;

use std::sync::Arc;

use enact_contract::call::Call;
use enact_contract::envelope::{Answer, Shape};
use enact_contract::json::RawJson;
use enact_contract::manifest::Command;
use enact_contract::risk::Effect;
use enact_contract::run::RunView;
use enact_contract::text::shorten;
use enact_contract::{Code, Error, Result, builtins};
use tracing::Instrument;

pub use self::plan::Plan;
pub use self::smoke::{Ground, verdict};
pub use self::stages::Reached;
use crate::Gateway;
use crate::api::Sink;
use crate::audit::Entry;
use crate::policy::{Caller, Permit, authorize};

impl Gateway {
    /// No answer leaves before its audit row is committed.
    pub(crate) async fn call(self: &Arc<Self>, caller: &Caller, call: &Call, sink: Option<&Sink>) -> Answer {
        let (trace, command) = (shorten(&call.trace, 32), shorten(&call.command, 300));
        let span = tracing::debug_span!("call", %trace, ?command, user = %caller.user);
        let stopwatch = call.timed.then(|| self.systems.stopwatch(&call.trace));
        let grant = caller.grant_id().map(str::to_owned);
        let mut entry = Entry { user: caller.user.clone(), trace, command, grant, ..Entry::default() };
        let mut answer = match self.decide(caller, call, sink, &mut entry).instrument(span).await {
            Ok(answer) => answer,
            Err(error) if entry.routine => error.into(),
            // A call that is sent again may be refused now, although its write has gone out.
            Err(error) => self.answer_resent(caller, call).await.ok().flatten().unwrap_or_else(|| error.into()),
        };
        answer.hide(&entry.mask);
        if entry.is_from_a_system || answer.meta.replayed {
            answer.hide_held_secrets();
        }
        if caller.grant().is_some() && !matches!(call.command.as_str(), "whoami" | "context") {
            answer = self.without_addresses(answer).unwrap_or_else(Answer::from);
        }
        if !entry.recorded {
            self.spool.discard(&self.spool.uploads_of(caller, call).unwrap_or_default()).await;
        }
        let mut answer = self.on_record(answer, entry).await;
        answer.spent = stopwatch.map(|stopwatch| stopwatch.stop());
        let problem = caller.admin.then(|| self.config.problem()).flatten();
        answer.meta.warnings.extend(problem.map(|problem| format!("{problem}; the earlier settings stay in force")));
        answer
    }

    pub(crate) async fn on_record(&self, mut answer: Answer, mut entry: Entry) -> Answer {
        if !entry.recorded {
            entry.conclude(&answer);
            if let Err(unrecorded) = self.audit.record(&entry).await {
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

    /// A sandbox never learns where a system is: not from a link in a reply, an error or an approval.
    fn without_addresses(&self, mut answer: Answer) -> Result<Answer> {
        let mask = self.config.address_mask()?;
        answer.hide(&mask);
        answer.data = match answer.shape {
            Shape::Run => RawJson::of(&answer.data.read::<RunView>()?.hidden(&mask)),
            _ => mask.json(answer.data).map_err(Error::internal)?,
        };
        Ok(answer)
    }

    async fn decide(
        self: &Arc<Self>,
        caller: &Caller,
        call: &Call,
        sink: Option<&Sink>,
        entry: &mut Entry,
    ) -> Result<Answer> {
        if !enact_contract::trace::is_trace_id(&call.trace) {
            return Err(Error::invalid("a call's trace is 32 hexadecimal digits"));
        }
        let call = &*caller.within_grant(call)?;
        if let Some(builtin) = builtins::named(&call.command) {
            return self.run_builtin(builtin, caller, call, entry).await;
        }
        let command = self.registered_command(caller, call).await?;
        if command.usage.script.is_some() {
            return self.prepare_script(caller, call, &command, entry).await;
        }
        entry.is_from_a_system = true;
        let mut plan = self.plan(caller, call, &command, entry).await?;
        plan.listener = sink.cloned();
        let permit = authorize(caller, plan.action())?;
        self.check_order(call, &plan).await?;
        plan.check_flag(&permit, call)?;
        let quota_warning = plan.take_quota(caller, call).await?;
        self.people.count_call(caller).await?;
        let mut answer = self.execute(permit, caller, call, plan, entry).await?;
        answer.meta.warnings.extend(quota_warning);
        Ok(answer)
    }

    async fn registered_command(&self, caller: &Caller, call: &Call) -> Result<Arc<Command>> {
        let shown = || shorten(&call.command, 300);
        // A grant does not learn which other commands there are.
        if let Some(grant) = caller.grant().filter(|grant| !grant.covers(&call.command)) {
            return Err(grant.refusal(format!("does not cover `{}`", shown())));
        }
        let words: Vec<&str> = call.command.split(' ').collect();
        match self.catalog.command_for(caller, &words, call.env.as_deref()).await? {
            Some(command) if command.usage.name == call.command => Ok(command),
            _ => Err(Code::NotRegistered.error(format!("`{}` is not a registered command", shown()))),
        }
    }

    async fn execute(
        self: &Arc<Self>,
        permit: Permit,
        caller: &Caller,
        call: &Call,
        plan: Plan,
        entry: &mut Entry,
    ) -> Result<Answer> {
        let command = plan.command.clone();
        let stage = Reached::of(&command, &plan.target.env, &plan.scope).filter(|_| !call.dry_run);
        let mut answer = match command.usage.effect {
            Effect::Read if download::streams(caller, call, &command) => {
                self.save_reply(permit, caller, call, plan, entry).await?
            }
            Effect::Read => self.read(permit, caller, call, plan, entry).await?,
            Effect::Write => self.start_run(permit, caller, call, plan, entry).await?,
        };
        if call.wants_secrets(&command.usage) && answer.meta.run.is_none() {
            answer = self.reveal(caller, (call, &command.usage), answer, entry).await?;
        }
        // A run records its own stage, when it has succeeded.
        if let Some(stage) = stage.filter(|_| answer.meta.run.is_none()) {
            self.store.commit(stage.record(self.clock.now())).await?;
        }
        Ok(answer)
    }
}
