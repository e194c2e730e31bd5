//! The live smoke test: a registered plugin's read examples, on the real system. It is what notices that a system has
//! changed under its plugin.

use std::sync::Arc;
use std::time::Duration;

use enact_contract::call::Call;
use enact_contract::envelope::Answer;
use enact_contract::json::Json;
use enact_contract::manifest::{Command, Example};
use enact_contract::risk::Risk;
use enact_contract::{Code, Error, Layer, Result};
use futures_util::{FutureExt, StreamExt, stream};
use serde::Serialize;

use super::Reads;
use super::drift::drift;
use crate::audit::Entry;
use crate::invocation::Invocation;
use crate::policy::Caller;
use crate::systems::{Settings, Target};

const MOST_EXAMPLES: usize = 50;
/// Of the reads that need no argument, for a plugin without examples.
const MOST_PROBES: usize = 8;
const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Ok,
    Skipped,
    Failed,
}

#[derive(Serialize)]
pub struct Tried {
    status: Status,
    command: String,
    env: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    detail: String,
}

/// Where the examples run.
#[derive(Clone, Copy)]
pub enum Ground<'a> {
    /// On this environment, or else on the first that is not production, or else on the first.
    Any(Option<&'a str>),
    OutsideProduction,
    /// Only those that have no other.
    Production,
}

impl Ground<'_> {
    fn target(self, settings: &Settings, command: &Command) -> Result<Option<Target>> {
        let usual = Target::choose(settings, command, if let Ground::Any(env) = self { env } else { None })?;
        let envs = command
            .steps
            .iter()
            .flat_map(|step| &settings.endpoints[&step.system])
            .map(|endpoint| endpoint.site.env.as_str());
        let outside = envs
            .filter_map(|env| Target::choose(settings, command, Some(env)).ok())
            .find(|target| !target.is_production());
        Ok(match self {
            Ground::Any(Some(_)) => Some(usual),
            Ground::Any(None) => outside.or(Some(usual)),
            Ground::OutsideProduction => outside,
            Ground::Production => outside.is_none().then_some(usual),
        })
    }
}

/// The error that failures give, and a warning for each example that told nothing.
pub fn verdict(plugin: &str, tried: &[Tried]) -> Result<Vec<String>> {
    let words = |status| {
        tried.iter().filter(move |tried| tried.status == status).map(|tried| {
            if tried.env.is_empty() {
                tried.detail.clone()
            } else {
                format!("`{}` in {}: {}", tried.command, tried.env, tried.detail)
            }
        })
    };
    match words(Status::Failed).collect::<Vec<_>>() {
        failures if failures.is_empty() => {
            Ok(words(Status::Skipped).map(|words| format!("the live smoke test skipped {words}")).collect())
        }
        failures => Err(Code::SystemError
            .error(format!(
                "the live smoke test of {plugin} failed: {}",
                enact_contract::text::shorten(&failures.join("; "), 1500)
            ))
            .in_layer(Layer::System)
            .hint("mend the plugin; an example that cannot hold on the real system takes `live: false`")),
    }
}

impl Reads {
    pub(crate) async fn smoke_plugin(self: &Arc<Self>, invocation: &Invocation<'_>) -> Result<Answer> {
        let name = invocation.given("name");
        let installed = self.catalog.plugin(&name, Code::NotFound).await?;
        let package =
            invocation.text("digest").or(installed.trial.clone()).unwrap_or_else(|| installed.package.clone());
        if package != installed.package && Some(&package) != installed.trial.as_ref() {
            let hint = if self.is_team { "publish it first" } else { "install it first" };
            return Err(Code::NotRegistered
                .error(format!(
                    "this copy of {name} is not the registered one, and only registered APIs can be reached"
                ))
                .hint(hint));
        }
        let is_on_trial = Some(&package) == installed.trial.as_ref();
        let tried = self
            .smoke(
                invocation.caller,
                invocation.call,
                (&package, is_on_trial),
                Ground::Any(invocation.call.env.as_deref()),
            )
            .await?;
        let mut answer = Answer::list(&tried);
        match verdict(&name, &tried) {
            Err(error) => answer.fail(error),
            Ok(_) if tried.iter().any(|tried| tried.status == Status::Ok) => {}
            Ok(_) => {
                let advice = if tried.is_empty() { "; --app lets those run that need an app" } else { "" };
                answer.meta.warnings.push(format!("no example could be run, so nothing was learnt{advice}"));
            }
        }
        Ok(answer)
    }

    /// Each example is a call of the caller's, with their access, quota and audit row.
    pub(crate) async fn smoke(
        self: &Arc<Self>,
        caller: &Caller,
        call: &Call,
        (package, is_on_trial): (&str, bool),
        ground: Ground<'_>,
    ) -> Result<Vec<Tried>> {
        let mut commands = self.catalog.commands_of(package, true, &*self.catalog.calibrations().await?).await?;
        let is_plain_read = |command: &Command| {
            command.usage.risk == Risk::Low && command.download.is_none() && command.stage.is_none()
        };
        commands.retain(|command| {
            is_plain_read(command)
                && !command.steps.is_empty()
                && command.steps.iter().all(|step| !step.is_write() && step.wait.is_none())
        });
        commands.iter_mut().for_each(|command| Arc::make_mut(&mut command.usage).is_on_trial = is_on_trial);
        let commands: Vec<Arc<Command>> = commands.into_iter().map(Arc::new).collect();
        let mut cases = Vec::new();
        for found in &commands {
            let is_live = |example: &&Example| example.live.unwrap_or(call.app.is_some() || !found.is_for_an_app());
            cases.extend(
                found
                    .examples
                    .iter()
                    .filter(is_live)
                    .filter(|example| is_success(example))
                    .map(|example| (found, Some(example))),
            );
        }
        let is_probing = commands.iter().all(|found| found.examples.is_empty());
        if is_probing {
            let needs_nothing =
                |found: &&Arc<Command>| !found.usage.args.iter().any(|arg| arg.required) && !found.needs_app();
            cases.extend(commands.iter().filter(needs_nothing).take(MOST_PROBES).map(|found| (found, None)));
        }
        let runs: Vec<_> = cases
            .into_iter()
            .take(MOST_EXAMPLES)
            .map(|(found, example)| self.try_example(caller, call, found, example, ground).boxed())
            .collect();
        let mut tried: Vec<Tried> = stream::iter(runs).buffered(8).filter_map(std::future::ready).collect().await;
        // Nobody has said that these reads should work, so it tells something only if none does.
        if is_probing && tried.iter().any(|tried| tried.status == Status::Ok) {
            tried
                .iter_mut()
                .filter(|tried| tried.status == Status::Failed)
                .for_each(|tried| tried.status = Status::Skipped);
        }
        Ok(tried)
    }

    /// None if it does not run on this ground.
    async fn try_example(
        self: &Arc<Self>,
        caller: &Caller,
        invocation: &Call,
        command: &Arc<Command>,
        example: Option<&Example>,
        ground: Ground<'_>,
    ) -> Option<Tried> {
        let tried = |status, env: &str, detail: String| Tried {
            status,
            command: command.usage.name.clone(),
            env: env.to_owned(),
            detail,
        };
        let env = match self.config.current().and_then(|settings| ground.target(&settings, command)) {
            Ok(target) => target?.env,
            Err(_) if matches!(ground, Ground::Production) => return None,
            Err(error) => return Some(tried(Status::Skipped, "", error.to_string())),
        };
        let is_the_apps = |name: &String| {
            invocation.app.is_some()
                && command.filled.iter().any(|filled| filled.reads_app() && filled.arg.name == *name)
        };
        let args = Json::object(
            example
                .map(|example| example.args.entries())
                .unwrap_or_default()
                .into_iter()
                .filter(|(name, _)| !is_the_apps(name)),
        );
        let names_an_id =
            command.steps.iter().any(|step| step.api.parameters().next().is_some() || !args.entries().is_empty());
        let call = Call {
            trace: invocation.trace.clone(),
            command: command.usage.name.clone(),
            args,
            env: Some(env.clone()),
            app: invocation.app.clone(),
            limit: command.usage.paged.then_some(5),
            ..Call::default()
        };
        let mut entry = Entry {
            trace: call.trace.clone(),
            ..Entry::of_change(&caller.user, &call.command, "live smoke test".into())
        };
        let body = tokio::time::timeout(PATIENCE, self.read_for_smoke(caller, &call, command, &mut entry)).await;
        let body =
            body.unwrap_or_else(|_| Err(Code::Unavailable.error("it did not answer in time").in_layer(Layer::System)));
        let mut answer = body.as_ref().err().cloned().map(Answer::from).unwrap_or_default();
        answer.hide(&entry.mask);
        let is_marked = example.is_some_and(|example| example.live == Some(true));
        Some(match (self.audit.on_record(answer, entry).await.error, body) {
            (None, body) => match example.zip(body.ok()).and_then(|(example, body)| drift(command, example, &body)) {
                Some(change) => tried(Status::Failed, &env, change),
                None => tried(Status::Ok, &env, String::new()),
            },
            (Some(error), _) if !is_marked && error.code == Code::NotFound && names_an_id => {
                tried(Status::Skipped, &env, format!("what the example names is not there: {error}"))
            }
            (Some(error), _) if !is_marked && is_the_callers(&error) => tried(Status::Skipped, &env, error.to_string()),
            (Some(error), _) => tried(Status::Failed, &env, error.to_string()),
        })
    }
}

fn is_success(example: &Example) -> bool {
    example.fails.is_none() && example.replies.iter().flatten().all(|reply| reply.status < 400)
}

/// A refusal by Enact's own rules, which says nothing of the system.
fn is_the_callers(error: &Error) -> bool {
    error.layer != Layer::System && matches!(error.code.exit(), 2..=5)
}
