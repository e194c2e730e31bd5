//! The path of a call: find the command, resolve it, decide, execute, record.

mod script;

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

use crate::api::Sink;
use crate::audit::{Audit, Entry};
use crate::base::Base;
use crate::builtins::Builtins;
use crate::catalog::Catalog;
use crate::clock::Clock;
use crate::parts::Parts;
use crate::people::People;
use crate::plans::{Plan, Planner, Reached};
use crate::policy::{Caller, Permit, authorize};
use crate::reads::Reads;
use crate::reads::{self, Read};
use crate::runs::Runs;
use crate::spool::Spool;
use crate::store::Store;
use crate::systems::{ConfigFile, Systems};

pub struct Calls {
    planner: Arc<Planner>,
    reads: Arc<Reads>,
    runs: Arc<Runs>,
    builtins: Arc<Builtins>,
    spool: Arc<Spool>,
    audit: Arc<Audit>,
    people: Arc<People>,
    catalog: Arc<Catalog>,
    systems: Arc<Systems>,
    store: Arc<Store>,
    config: Arc<ConfigFile>,
    clock: Clock,
}

impl Calls {
    pub fn new(
        base: &Base,
        parts: &Parts,
        planner: &Arc<Planner>,
        reads: &Arc<Reads>,
        runs: &Arc<Runs>,
        builtins: &Arc<Builtins>,
    ) -> Arc<Self> {
        Arc::new(Calls {
            planner: planner.clone(),
            reads: reads.clone(),
            runs: runs.clone(),
            builtins: builtins.clone(),
            spool: parts.spool.clone(),
            audit: parts.audit.clone(),
            people: parts.people.clone(),
            catalog: parts.catalog.clone(),
            systems: parts.systems.clone(),
            store: base.store.clone(),
            config: base.config.clone(),
            clock: base.clock.clone(),
        })
    }

    pub(crate) async fn call(&self, caller: &Caller, call: &Call, sink: Option<&Sink>) -> Answer {
        let (trace, command) = (shorten(&call.trace, 32), shorten(&call.command, 300));
        let span = tracing::debug_span!("call", %trace, ?command, user = %caller.user);
        let stopwatch = call.timed.then(|| self.systems.stopwatch(&call.trace));
        let grant = caller.grant_id().map(str::to_owned);
        let mut entry = Entry { user: caller.user.clone(), trace, command, grant, ..Entry::default() };
        let mut answer = match self.decide(caller, call, sink, &mut entry).instrument(span).await {
            Ok(answer) => answer,
            Err(error) if entry.routine => error.into(),
            // A call that is sent again may be refused now, although its write has gone out.
            Err(error) => self.runs.answer_resent(caller, call).await.ok().flatten().unwrap_or_else(|| error.into()),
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
        let mut answer = self.audit.on_record(answer, entry).await;
        answer.spent = stopwatch.map(|stopwatch| stopwatch.stop());
        let problem = caller.admin.then(|| self.config.problem()).flatten();
        answer.meta.warnings.extend(problem.map(|problem| format!("{problem}; the earlier settings stay in force")));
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

    /// A built-in command and a script each ask `authorize` in their own way, and a plugin's command does so here.
    async fn decide(&self, caller: &Caller, call: &Call, sink: Option<&Sink>, entry: &mut Entry) -> Result<Answer> {
        if !enact_contract::trace::is_trace_id(&call.trace) {
            return Err(Error::invalid("a call's trace is 32 hexadecimal digits"));
        }
        let call = &*caller.within_grant(call)?;
        if let Some(builtin) = builtins::named(&call.command) {
            return self.builtins.run(builtin, caller, call, entry).await;
        }
        let command = self.registered_command(caller, call).await?;
        if command.usage.script.is_some() {
            return self.prepare_script(caller, call, &command, entry).await;
        }
        entry.is_from_a_system = true;
        let mut plan = self.planner.plan(caller, call, &command, entry).await?;
        plan.listener = sink.cloned();
        let permit = authorize(caller, plan.action())?;
        self.planner.check_stage_order(call, &plan).await?;
        plan.check_confirm_flag(&permit, call)?;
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
        &self,
        permit: Permit,
        caller: &Caller,
        call: &Call,
        mut plan: Plan,
        entry: &mut Entry,
    ) -> Result<Answer> {
        let command = plan.command.clone();
        let stage = Reached::of(&command, &plan.target.env, &plan.scope).filter(|_| !call.dry_run);
        let mut answer = match command.usage.effect {
            Effect::Read if reads::streams(caller, call, &command) => {
                self.reads.save_reply(permit, caller, call, plan, entry).await?
            }
            Effect::Read => match self.reads.read(permit, caller, call, &mut plan).await? {
                Read::Answered(answer) => answer,
                Read::IsWrite => {
                    self.runs.start_run(authorize(caller, plan.action())?, caller, call, plan, entry).await?
                }
            },
            Effect::Write => self.runs.start_run(permit, caller, call, plan, entry).await?,
        };
        if call.wants_secrets(&command.usage) && answer.meta.run.is_none() {
            answer = self.runs.reveal(caller, (call, &command.usage), answer, entry).await?;
        }
        // A run records its own stage, when it has succeeded.
        if let Some(stage) = stage.filter(|_| answer.meta.run.is_none()) {
            self.store.commit(stage.record(self.clock.now())).await?;
        }
        Ok(answer)
    }
}
