//! A call with its environment, app, arguments and risk resolved.

use std::sync::Arc;

use enact_contract::call::Call;
use enact_contract::files::Upload;
use enact_contract::json::Json;
use enact_contract::manifest::{Command, Step};
use enact_contract::mask::Mask;
use enact_contract::risk::{Effect, Risk};
use enact_contract::scope::Scope;
use enact_contract::text::nearest;
use enact_contract::usage::Usage;
use enact_contract::{Code, Error, Result, args};

use crate::Gateway;
use crate::apps::WithApp;
use crate::audit::Entry;
use crate::config::{LONE_ENVIRONMENT, Settings, Site};
use crate::policy::{Action, Caller, CommandFacts, Owed, Permit, Subject};
use crate::systems::{Endpoint, Sender};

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

/// The environment of a call, and its systems there.
pub struct Target {
    pub env: String,
    is_named: bool,
    pub endpoints: Vec<Arc<Endpoint>>,
}

impl Target {
    /// A grant's environment is the default of its calls, wherever the systems have named ones.
    pub fn for_caller(caller: &Caller, settings: &Settings, command: &Command, asked: Option<&str>) -> Result<Self> {
        let has_named = |step: &Step| settings.endpoints.get(&step.system).is_some_and(|endpoints| !is_lone(endpoints));
        let granted =
            caller.grant().and_then(|grant| grant.env.as_deref()).filter(|_| command.steps.iter().any(has_named));
        Self::choose(settings, command, asked.or(granted))
    }

    pub fn choose(settings: &Settings, command: &Command, asked: Option<&str>) -> Result<Self> {
        let mut systems: Vec<&[Arc<Endpoint>]> = Vec::new();
        for step in &command.steps {
            let name = &step.system;
            let missing = || {
                let error = Code::NotRegistered
                    .error(format!("`{}` needs the system \"{name}\", which has not been added", command.usage.name));
                error.hint(format!("ask the user to run `enact system add {name} --url URL --secret-stdin`; a team's operator adds it to gateway.toml"))
            };
            if !systems.iter().any(|known| known[0].site.system == *name) {
                systems.push(settings.endpoints.get(name).ok_or_else(missing)?);
            }
        }
        // A system with a lone address serves every environment of the others.
        let deciding = systems.iter().find(|endpoints| !is_lone(endpoints)).or(systems.first());
        let deciding = deciding.ok_or_else(|| {
            Error::invalid(format!("`{}` is a script, and has no system of its own", command.usage.name))
        })?;
        let env = match asked {
            Some(env) => env,
            None if deciding.len() == 1 || command.usage.effect == Effect::Read => &deciding[0].site.env,
            None => {
                let error = Error::invalid(format!("--env is required: {}", environments(deciding)));
                return Err(error.hint("ask the user which environment they mean"));
            }
        };
        let endpoints = systems.iter().map(|endpoints| {
            let stands_in = is_lone(endpoints) && !is_lone(deciding);
            endpoints.iter().find(|endpoint| stands_in || endpoint.site.env == env).cloned().ok_or_else(|| {
                let near = nearest(env, endpoints.iter().map(|endpoint| endpoint.site.env.as_str()))
                    .map(|near| format!("--env {near}"));
                let advice = if is_lone(endpoints) { "leave out --env" } else { "name one of them" };
                Error::invalid(format!("there is no environment \"{env}\": {}", environments(endpoints)))
                    .suggest(near, advice)
            })
        });
        Ok(Target { endpoints: endpoints.collect::<Result<_>>()?, env: env.to_owned(), is_named: !is_lone(deciding) })
    }

    /// A lone production address takes a write only for the environment that is production. Where several are marked
    /// so, as they are by default, that is the one whose name says it.
    fn check_stand_ins(&self, settings: &Settings, command: &Command) -> Result<()> {
        let is_lone_site = |site: &Site| is_lone(&settings.endpoints[&site.system]);
        let Some(named) = self.endpoints.iter().map(|endpoint| &endpoint.site).find(|site| !is_lone_site(site)) else {
            return Ok(());
        };
        let marked = settings.endpoints[&named.system].iter().filter(|endpoint| endpoint.site.production).count();
        let says_otherwise =
            ["test", "dev", "stag", "qa", "uat", "sandbox", "pre"].iter().any(|start| self.env.starts_with(start));
        let is_production = named.production && (self.env.starts_with("prod") || (marked == 1 && !says_otherwise));
        let mut written = command.steps.iter().filter(|step| step.is_write()).map(|step| &self.endpoint(step).site);
        match written.find(|site| is_lone_site(site) && site.production && !is_production) {
            None => Ok(()),
            Some(Site { system, .. }) => Err(Error::invalid(format!(
                "{system} has no environment \"{}\", and its one address is production",
                self.env
            ))
            .hint(format!(
                "ask the user to add that environment to {system}, with the same address if it serves both"
            ))),
        }
    }

    /// The environment, where the system has named ones.
    pub fn named_env(&self) -> Option<String> {
        self.is_named.then(|| self.env.clone())
    }

    pub fn endpoint(&self, step: &Step) -> &Endpoint {
        self.endpoints
            .iter()
            .find(|endpoint| endpoint.site.system == step.system)
            .expect("every step's system was chosen")
    }

    /// Running the command here, as `policy` is asked about it.
    pub fn action<'a>(&'a self, command: &'a Command, risk: Risk, subject: &'a Subject) -> Action<'a> {
        let steps = command.steps.iter().map(|step| (step.effect, &self.endpoint(step).site)).collect();
        let env = self.is_named.then_some(self.env.as_str());
        Action::Command(CommandFacts { usage: &command.usage, risk, env, steps, subject })
    }

    pub fn addresses(&self) -> Vec<String> {
        self.endpoints.iter().map(|endpoint| endpoint.site.url.to_string()).collect()
    }

    pub fn is_production(&self) -> bool {
        self.endpoints.iter().any(|endpoint| endpoint.site.production)
    }
}

fn is_lone(endpoints: &[Arc<Endpoint>]) -> bool {
    matches!(endpoints, [only] if only.site.env == LONE_ENVIRONMENT)
}

fn environments(endpoints: &[Arc<Endpoint>]) -> String {
    let names: Vec<&str> = endpoints.iter().map(|endpoint| endpoint.site.env.as_str()).collect();
    match names[..] {
        [LONE_ENVIRONMENT] => format!("{} has a single address", endpoints[0].site.system),
        _ => format!("{} has {}", endpoints[0].site.system, names.join(", ")),
    }
}

/// The arguments that the caller gave. From here on, the call's record hides the secret ones.
pub(super) fn accept_args(call: &Call, usage: &Usage, entry: &mut Entry) -> Result<Json> {
    call.check_bounds(usage)?;
    let given = args::accept(&usage.args, &call.args)?;
    entry.mask = args::mask_for_showing(&usage.args, &given);
    Ok(given)
}

impl Gateway {
    /// A call's scope, in which the app, the folder and the defaults have filled the arguments that were not `given`.
    pub(super) async fn complete_args(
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
                && !self.is_systems_repo(&remote.repo, target).await?
            {
                continue;
            }
            git.set("repo", remote.repo.path.as_str().into());
            break;
        }
        let scope = Scope::default().with("env", env.into()).with("user", caller.user.as_str().into());
        let scope = scope.with("now", (self.clock.now() / 1000).into()).with("git", git).with("args", given);
        let mut filled = self.fill_from_app(call, command, env, scope).await?;
        // A call that takes nothing from the app, and names something else in its place, is not that app's.
        let is_for_it = filled.subject.is_tied || filled.subject.strays.is_none();
        entry.app = filled.subject.app.as_ref().filter(|_| is_for_it).map(|app| app.name.clone());
        filled.scope.set(&["args"], args::complete(&command.usage.args, &filled.scope.get("args"))?);
        Ok(filled)
    }

    pub(super) async fn plan(
        self: &Arc<Self>,
        caller: &Caller,
        call: &Call,
        command: &Arc<Command>,
        entry: &mut Entry,
    ) -> Result<Plan> {
        let usage = &command.usage;
        (entry.risk, entry.apis) = (usage.risk, command.steps.iter().map(api_of).collect());
        let given = accept_args(call, usage, entry)?;
        let settings = self.config.current()?;
        let target = Target::for_caller(caller, &settings, command, call.env.as_deref())?;
        entry.env = target.named_env();
        target.check_stand_ins(&settings, command)?;
        if usage.is_on_trial && target.is_production() {
            return Err(Self::unpromoted(usage.words().next().unwrap_or_default()));
        }

        let filled = self.complete_args(caller, call, command, (&target.env, given), Some(&target), entry).await?;
        let args = filled.scope.get("args");
        let mask: Mask = args::mask_of(&usage.args, &args);
        let uploads = self.uploads_of(caller, call)?;
        let scope = filled.scope.with("args", self.with_files(command, call, args, &uploads).await?);
        command.check_requirements(&scope)?;

        let sender = Sender {
            gateway: self.clone(),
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

    pub fn check_flag(&self, permit: &Permit, call: &Call) -> Result<()> {
        if permit.owed() != Owed::Flag {
            return Ok(());
        }
        call.check_confirmed(self.risk, &self.command.usage).map_err(|mut error| {
            self.cautions.iter().for_each(|caution| error.message += &format!("; {caution}"));
            error
        })
    }

    /// Gives a warning if it was counted by this replica alone, although there is a shared store.
    pub(super) async fn take_quota(&self, caller: &Caller, call: &Call) -> Result<Option<String>> {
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

/// As the audit names it.
pub fn api_of(step: &Step) -> String {
    format!("{} {}", step.system, step.api)
}
