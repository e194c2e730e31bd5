//! What a caller is told when its host's sandbox stops Enact. The way through is the host's own allow rule.

use enact_contract::builtins::Builtin;
use enact_contract::call::Call;
use enact_contract::envelope::{Answer, Receipt};
use enact_contract::json::Json;
use enact_contract::run::{RunView, State};
use enact_contract::{Code, Error, Layer, Result};
use enact_gateway::api::Request;

use super::Setup;
use crate::agent_hosts::AgentHost;
use crate::session::Session;

const ALLOW: &str = "`enact skills install --allow`";

/// Whether the command must not be carried out of the caller's sandbox by a daemon that it happens to reach.
pub fn holds_back(session: &Session, builtin: &Builtin) -> bool {
    session.caller.start.is_sandboxed && !builtin.is_safe_for_agents
}

/// Rewords an error that the sandbox has caused, since trying again will not help.
pub fn explain(session: &Session, error: &mut Error) {
    let start = &session.caller.start;
    let lacks_home = error.code == Code::Unavailable && error.layer != Layer::System;
    // With no network there is no keyring either.
    let lacks_network = start.is_cut_off() && matches!(error.code, Code::Unavailable | Code::LoginRequired);
    if !start.is_sandboxed
        || session.host.life().is_some()
        || error.sent
        || error.status.is_some()
        || !(lacks_home || lacks_network)
    {
        return;
    }
    let stopped = Code::Unavailable.error(format!("{} stops Enact: {error}", name(session)));
    *error = stopped.in_layer(Layer::Cli).hint(way_through(session));
}

fn name(session: &Session) -> String {
    let host = session.caller.start.agent().and_then(AgentHost::named);
    host.map_or("the sandbox".to_owned(), |host| format!("{}'s sandbox", host.title()))
}

fn way_through(session: &Session) -> String {
    let setup = Setup::read(&session.host).unwrap_or_default();
    let host = session.caller.start.agent().and_then(AgentHost::named);
    if !setup.allowed.iter().any(|profile| Some(profile.host) == host) {
        return format!(
            "trying again will not help; ask the user to run {ALLOW} in their own terminal, and then to start the agent again"
        );
    }
    format!(
        "the rule of {ALLOW} matches only a line that starts with `enact` and the command's words, with no pipe, redirect, `cd` or \
         variable; use --fields, --jq and --output. A command that runs a program or changes the set-up needs the user's approval \
         to leave the sandbox. If the rule or the plugin is new, ask the user to start the agent again"
    )
}

/// Takes back a run whose page nobody could open: this process is about to end, and its loopback is its own.
pub async fn refuse_dead_link(session: &Session, answer: &Answer) -> Result<()> {
    let (host, start) = (&session.host, &session.caller.start);
    if !start.is_cut_off() || host.team()?.is_some() || crate::host::is_running(&host.home) {
        return Ok(());
    }
    let Some(run) = answer.data.read::<RunView>().ok().filter(|run| run.state == State::AwaitingConfirmation) else {
        return Ok(());
    };
    host.call(Call::of(&start.trace, "run cancel", Json::object([("run", run.id.as_str().into())]))).await?;
    // Its caller is told now, so the same call from outside the sandbox is a new one.
    host.ask(Request::Delivered { run: run.id.clone(), need: Receipt::ENDED }).await?;
    Err(Code::Unavailable
        .error("no browser could reach the confirmation page, so nothing was sent")
        .in_layer(Layer::Cli))
}
