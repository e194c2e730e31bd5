//! `skills hook`: the answer to a host that asks about its agent's next shell command.

use std::time::Duration;

use enact_contract::json::Json;
use enact_contract::shell::{HttpCall, ShellLine, program_of};
use enact_gateway::api::{Covering, Request, Response};
use serde_json::json;

use super::Setup;
use crate::agent_hosts::AgentHost;
use crate::host::Host;
use crate::session::{Ending, Session};

/// The guard is a nudge, so a slow gateway must not hold up the agent's work.
const PATIENCE: Duration = Duration::from_secs(2);
const MOST_ADDRESSES: usize = 8;
/// With this exit code, a host refuses the command and shows the model standard error.
const REFUSED: u8 = 2;

enum Verdict {
    Allow,
    Ask,
    Deny(String),
}

pub async fn answer(session: &Session, args: &Json) -> Ending {
    let line = ShellLine::read(&args.get("command").some_text().unwrap_or_default());
    let mut verdict = None;
    if args.get("guard").is_true() {
        verdict = tokio::time::timeout(PATIENCE, guard(&session.host, &line)).await.unwrap_or_default();
    }
    if args.get("allow").is_true() && verdict.is_none() {
        verdict = vet(&line, &Setup::read(&session.host).unwrap_or_default().prefixes);
    }
    let (stdout, stderr, exit) = match (verdict, AgentHost::named(&args.get("host").text())) {
        (Some(verdict), Some(AgentHost::Copilot)) => (for_copilot(verdict), String::new(), 0),
        (Some(Verdict::Deny(reason)), _) => (String::new(), reason + "\n", REFUSED),
        _ => return Ending::Exit(0),
    };
    session.caller.print(stdout, stderr).await;
    Ending::Exit(exit)
}

fn for_copilot(verdict: Verdict) -> String {
    let (decision, reason) = match verdict {
        Verdict::Allow => ("allow", "Enact's allow rule covers it.".to_owned()),
        Verdict::Ask => ("ask", "Enact's allow rule does not cover this: it may run a program or change the set-up. For a plain call, start the line with `enact` and the command's words, and put flags after them.".to_owned()),
        Verdict::Deny(reason) => ("deny", reason),
    };
    format!("{}\n", json!({"permissionDecision": decision, "permissionDecisionReason": reason}))
}

async fn guard(host: &Host, line: &ShellLine) -> Option<Verdict> {
    for HttpCall { method, mut url } in line.http_calls().into_iter().take(MOST_ADDRESSES) {
        // The query and the user part may hold a token, and the gateway needs neither.
        if let Ok(mut parsed) = url::Url::parse(&url) {
            parsed.set_query(None);
            parsed.set_username("").and_then(|()| parsed.set_password(None)).ok();
            url = parsed.into();
        }
        if let Ok(Response::Covering(Some(covering))) = host.ask(Request::Covering { method, url }).await {
            return Some(Verdict::Deny(advice(&covering)));
        }
    }
    None
}

fn advice(Covering { system, commands, plugins }: &Covering) -> String {
    let either = |names: &[String], rest: &str| {
        Vec::from_iter(names.iter().map(|name| format!("`enact {name}{rest}`"))).join(" or ")
    };
    let instead = match (&commands[..], &plugins[..]) {
        ([first, ..], _) => {
            format!("Use {} instead; `enact {first} --help` shows its arguments.", either(commands, ""))
        }
        (_, [_, ..]) => format!("Find the command with {}, or with `enact search WORDS`.", either(plugins, " --help")),
        _ => "No plugin for it is installed; `enact plugin list` shows those that ship. Ask the user.".to_owned(),
    };
    format!("This address is the system \"{system}\", which is reached only through Enact. {instead}")
}

/// Copilot CLI's own flag can allow only all of `enact`. A line that does more than call Enact is left to the host.
fn vet(line: &ShellLine, prefixes: &[String]) -> Option<Verdict> {
    let is_covered = |words: &[String]| {
        let starts_with = |prefix: &String| {
            let expected = ["enact"].into_iter().chain(prefix.split(' '));
            expected.enumerate().all(|(at, word)| words.get(at).is_some_and(|given| given == word))
        };
        prefixes.iter().any(starts_with)
    };
    let calls: Vec<&Vec<String>> =
        line.commands.iter().filter(|words| program_of(words).is_some_and(|(program, _)| program == "enact")).collect();
    if !calls.iter().all(|words| is_covered(words)) {
        return Some(Verdict::Ask);
    }
    (line.is_plain && calls.len() == 1).then_some(Verdict::Allow)
}
