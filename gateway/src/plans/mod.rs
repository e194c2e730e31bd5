//! A call with its environment, app, arguments and risk resolved.

mod stages;

use std::sync::Arc;

use enact_contract::call::Call;
use enact_contract::files::Upload;
use enact_contract::json::Json;
use enact_contract::manifest::{Command, Step};
use enact_contract::mask::Mask;
use enact_contract::risk::{Effect, Risk};
use enact_contract::scope::Scope;
use enact_contract::usage::Usage;
use enact_contract::{Error, Result, args, harm};

pub use self::stages::Reached;
use crate::apps::{Apps, WithApp};
use crate::audit::Entry;
use crate::base::Base;
use crate::catalog::Catalog;
use crate::clock::Clock;
use crate::parts::Parts;
use crate::policy::{Action, Caller, Owed, Permit, Subject};
use crate::spool::Spool;
use crate::store::Store;
use crate::systems::{ConfigFile, Sender, Settings, Systems, Target};

pub struct Plan {
    pub command: Arc<Command>,
    pub settings: Arc<Settings>,
    pub target: Target,
    pub subject: Subject,
    /// Set for a read that matched a riskier API.
    pub as_write: bool,
    pub scope: Scope,
    pub sender: Sender,
    pub uploads: Vec<Upload>,
    /// Closed once the caller has left.
    pub listener: Option<crate::api::Sink>,
    pub risk: Risk,
    /// Why the risk is higher than the command's own.
    pub cautions: Vec<String>,
}

/// The arguments that the caller gave. From here on, the call's record hides the secret ones.
pub fn accept_args(call: &Call, usage: &Usage, entry: &mut Entry) -> Result<Json> {
    call.check_bounds(usage)?;
    let given = args::accept(&usage.args, &call.args)?;
    entry.mask = args::mask_for_showing(&usage.args, &given);
    Ok(given)
}

pub struct Planner {
    spool: Arc<Spool>,
    apps: Arc<Apps>,
    catalog: Arc<Catalog>,
    systems: Arc<Systems>,
    store: Arc<Store>,
    config: Arc<ConfigFile>,
    clock: Clock,
}

impl Planner {
    pub fn new(base: &Base, parts: &Parts) -> Arc<Self> {
        Arc::new(Planner {
            spool: parts.spool.clone(),
            apps: parts.apps.clone(),
            catalog: parts.catalog.clone(),
            systems: parts.systems.clone(),
            store: base.store.clone(),
            config: base.config.clone(),
            clock: base.clock.clone(),
        })
    }

    /// A call's scope, in which the app, the folder and the defaults have filled the arguments that were not `given`.
    pub async fn complete_args(
        &self,
        caller: &Caller,
        call: &Call,
        command: &Command,
        (env, given): (&str, Json),
        target: Option<&Target>,
        entry: &mut Entry,
    ) -> Result<WithApp> {
        let mut git = Json::of(&call.folder.head);
        git.set("repo", Json::NULL);
        for remote in call.folder.main_remote().filter(|_| command.reads_git_repo()) {
            if let Some(target) = target
                && !self.apps.is_systems_host(&remote.repo.host, target).await?
            {
                continue;
            }
            git.set("repo", remote.repo.path.as_str().into());
            break;
        }
        let scope = Scope::default().with("env", env.into()).with("user", caller.user.as_str().into());
        let scope = scope.with("now", (self.clock.now() / 1000).into()).with("git", git).with("args", given);
        let mut filled = self.apps.fill_from_app(call, command, env, target, scope).await?;
        // A call that takes nothing from the app, and names something else in its place, is not that app's.
        let is_for_it = filled.subject.is_tied || filled.subject.strays.is_none();
        entry.app = filled.subject.app.as_ref().filter(|_| is_for_it).map(|app| app.name.clone());
        filled.scope.set(&["args"], args::complete(&command.usage.args, &filled.scope.get("args"))?);
        Ok(filled)
    }

    pub async fn plan(&self, caller: &Caller, call: &Call, command: &Arc<Command>, entry: &mut Entry) -> Result<Plan> {
        let usage = &command.usage;
        (entry.risk, entry.apis) = (usage.risk, command.steps.iter().map(Step::api_name).collect());
        let given = accept_args(call, usage, entry)?;
        let settings = self.config.current()?;
        let target = Target::for_caller(caller, &settings, command, call.env.as_deref())?;
        entry.env = target.named_env();
        target.check_stand_ins(&settings, command)?;
        if usage.is_on_trial && target.is_production() {
            return Err(Catalog::unpromoted(usage.words().next().unwrap_or_default()));
        }

        let filled = self.complete_args(caller, call, command, (&target.env, given), Some(&target), entry).await?;
        let args = filled.scope.get("args");
        let mask: Mask = args::mask_of(&usage.args, &args);
        let uploads = self.spool.uploads_of(caller, call)?;
        let scope = filled.scope.with("args", self.spool.with_files(command, call, args, &uploads).await?);
        command.check_requirements(&scope)?;

        let sender = Sender {
            systems: self.systems.clone(),
            user: caller.user.clone(),
            trace: call.trace.clone(),
            command: usage.name.clone(),
            mask,
        };
        let risk = command
            .steps
            .iter()
            .try_fold(Risk::Low, |risk, step| Ok::<_, Error>(risk.max(step.risk.apply(&scope)?)))?;
        let mut plan = Plan {
            command: command.clone(),
            settings,
            target,
            subject: filled.subject,
            as_write: false,
            scope,
            sender,
            uploads,
            listener: None,
            risk,
            cautions: Vec::new(),
        };
        let args = plan.scope.get("args");
        let triggers = command.steps.iter().flat_map(|step| step.risk.triggers_met(&args));
        plan.cautions.extend(triggers.map(|trigger| format!("it is given {trigger}")));
        if plan.risk < Risk::High && command.steps.iter().any(|step| step.takes_starting_risk) {
            let inside = args.entries().into_iter().find_map(|(_, value)| harm::found_inside(&value));
            inside.into_iter().for_each(|member| plan.raise(Risk::High, format!("it is given `{member}`")));
        }
        if let Some(caution) = filled.elsewhere.filter(|_| usage.effect == Effect::Write) {
            plan.raise(Risk::High, caution);
        }
        entry.risk = plan.risk;
        Ok(plan)
    }
}

impl Plan {
    pub fn raise(&mut self, risk: Risk, caution: String) {
        self.risk = self.risk.max(risk);
        self.cautions.push(caution);
    }

    pub fn action(&self) -> Action<'_> {
        self.target.action(&self.command, self.risk, &self.subject)
    }

    pub fn check_confirm_flag(&self, permit: &Permit, call: &Call) -> Result<()> {
        if permit.owed() != Owed::Flag {
            return Ok(());
        }
        call.check_confirmed(self.risk, &self.command.usage).map_err(|mut error| {
            self.cautions.iter().for_each(|caution| error.message += &format!("; {caution}"));
            error
        })
    }

    /// Gives a warning if it was counted by this replica alone, although there is a shared store.
    pub async fn take_quota(&self, caller: &Caller, call: &Call) -> Result<Option<String>> {
        // A dry run sends only the reads that lead to its last request, or to its first write.
        let (steps, leading) = (&self.command.steps, self.command.leading());
        let sent = if call.dry_run { &leading[..leading.len().min(steps.len() - 1)] } else { steps };
        let mut apis: Vec<(String, Risk)> = sent
            .iter()
            .map(|step| {
                (
                    format!("{} {}", step.system, step.api.identity()),
                    if step.is_write() { self.risk } else { Risk::Low },
                )
            })
            .collect();
        apis.sort();
        apis.dedup();
        let is_exact = self.settings.quota.take(&caller.user, apis).await?;
        Ok((!is_exact).then(|| "the quota store is down, so each replica limits alone".to_owned()))
    }
}
