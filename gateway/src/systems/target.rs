//! Which environment a call is for, and where its systems are there.

use std::sync::Arc;

use enact_contract::manifest::{Command, Step};
use enact_contract::request::Request;
use enact_contract::risk::{Effect, Risk};
use enact_contract::scope::Scope;
use enact_contract::text::nearest;
use enact_contract::{Code, Error, Result};

use super::{Endpoint, Operation, Sender, Settings};
use crate::config::{LONE_ENVIRONMENT, Site};
use crate::policy::{Action, Caller, CommandFacts, Subject};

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
    pub fn check_stand_ins(&self, settings: &Settings, command: &Command) -> Result<()> {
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

    pub fn operation<'a>(
        &'a self,
        sender: &'a Sender,
        step: &'a Step,
        request: &'a Request,
        scope: &'a Scope,
    ) -> Operation<'a> {
        Operation { endpoint: self.endpoint(step), sender, step, request, scope }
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
