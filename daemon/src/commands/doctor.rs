//! `enact doctor`: what is wrong, and what to do about it. It sends nothing to any system.

use enact_contract::builtins::Builtin;
use enact_contract::envelope::Answer;
use enact_contract::json::Json;
use enact_contract::text::{count, visible};
use enact_contract::{Code, Error, Layer, Result};
use enact_gateway::config::Config;
use enact_proto::PROXY_VARIABLES;
use serde::Serialize;

use super::{Command, Invoked, hosts_checkup};
use crate::agents::sandbox;
use crate::host::{Mode, SETTINGS_FILE};
use crate::session::Session;
use crate::views::{Emphasis, Outcome, Style};

pub const DOCTOR: Command = Command {
    builtin: Builtin::new(
        "doctor",
        "Check the daemon, keyring, settings, systems, plugins and agents' hosts",
        |usage| usage.columns(&["check", "status", "detail"]),
    )
    .safe_for_agents(),
    run: |Invoked { session, .. }| Box::pin(async move { Ok(examine(session).await.into()) }),
};

#[derive(Serialize)]
struct Check {
    check: String,
    status: &'static str,
    detail: String,
}

fn check(name: &str, status: &'static str, detail: impl Into<String>) -> Check {
    Check { check: name.to_owned(), status, detail: detail.into() }
}

fn failed(name: &str, error: &Error) -> Check {
    check(name, "failed", format!("{error}{}", error.hint.as_ref().map(|hint| format!("; {hint}")).unwrap_or_default()))
}

pub async fn examine(session: &Session) -> Outcome {
    let mut checks = if session.host.is_remote() { Vec::new() } else { vec![daemon(session), keyring(session).await] };
    checks.extend(proxy(session));
    let found = if matches!(session.host.team(), Ok(None)) { gateway(session).await } else { team(session).await };
    match found {
        Ok(found) => checks.extend(found),
        Err(mut error) => {
            sandbox::explain(session, &mut error);
            checks.push(failed("gateway", &error));
        }
    }
    checks.extend(risks(session).await.unwrap_or_default());
    checks.extend(agent_hosts(session));
    let style = Style::of_stdout(&session.caller);
    let widest = checks.iter().map(|check| check.check.len()).max().unwrap_or(0);
    let line = |check: &Check| {
        format!(
            "{}  {:widest$}  {}\n",
            style.paint(Emphasis::of_word(check.status), &format!("{:7}", check.status)),
            check.check,
            check.detail
        )
    };
    let mut outcome = Outcome::worded(Answer::list(&checks), checks.iter().map(line).collect());
    let failures = checks.iter().filter(|check| check.status == "failed").count();
    if failures > 0 {
        outcome
            .answer
            .fail(Code::SystemError.error(format!("{} failed", count(failures, "check"))).in_layer(Layer::Cli));
    }
    outcome
}

fn agent_hosts(session: &Session) -> Vec<Check> {
    let found = match hosts_checkup::of_hosts(&session.host) {
        Ok(found) => found,
        Err(error) => return vec![failed("hosts", &error)],
    };
    let mut checks = Vec::new();
    for (host, state) in found {
        let (status, detail) = state.map_or_else(|problem| ("warning", problem), |detail| ("ok", detail));
        checks.push(check(&format!("host {host}"), status, detail));
    }
    checks
}

fn daemon(session: &Session) -> Check {
    match &session.host.mode {
        Mode::Daemon(life) => {
            check("daemon", "ok", format!("version {}, in {}", life.build.version, session.host.home.path().display()))
        }
        Mode::OneProcess(reason) => {
            check("daemon", "warning", format!("commands run in one process, which is slower: {reason}"))
        }
    }
}

async fn keyring(session: &Session) -> Check {
    let secrets = session.host.secrets.clone();
    let probed =
        tokio::task::spawn_blocking(move || (secrets.probe(), secrets.on_file().map(|on_file| on_file.len()))).await;
    let file = session.host.secrets.file.display();
    match probed.map_err(Error::internal) {
        Ok((Ok(()), Ok(0))) => check("keyring", "ok", "secrets go to the keyring"),
        Ok((Ok(()), Ok(on_file))) => check(
            "keyring",
            "warning",
            format!(
                "it works, but {file} still holds {}; add those systems again to move them",
                count(on_file, "secret")
            ),
        ),
        Ok((Err(cause), Ok(_))) => {
            check("keyring", "warning", format!("{cause}, so secrets go to {file}, which only you can read"))
        }
        Ok((_, Err(error))) | Err(error) => failed("keyring", &error),
    }
}

fn proxy(session: &Session) -> Option<Check> {
    // The values may hold passwords, so only the names are given.
    let differs = |name: &&str| {
        session.caller.env(name) != session.host.env.get(*name).map(String::as_str).filter(|value| !value.is_empty())
    };
    let names: Vec<&str> = PROXY_VARIABLES.into_iter().filter(differs).collect();
    (!names.is_empty()).then(|| {
        check(
            "proxy",
            "warning",
            format!(
                "{} differs between this shell and the daemon; `enact daemon stop` makes it take this shell's",
                names.join(", ")
            ),
        )
    })
}

async fn data_of(session: &Session, command: &str) -> Result<Json> {
    session.host.read(&session.caller.start.trace, command, Json::NULL).await
}

/// The installed APIs that stand below the starting rule, as those do that an earlier rule graded.
async fn risks(session: &Session) -> Result<Vec<Check>> {
    const MOST_NAMED: usize = 5;
    let mut checks = Vec::new();
    let plugins = data_of(session, "plugin list").await?.get("items").spread();
    for name in plugins.iter().filter(|plugin| plugin.get("installed").is_true()).map(|plugin| plugin.get("name")) {
        let args = Json::object([("name", name.clone()), ("below-rule", true.into())]);
        let apis = session.host.read(&session.caller.start.trace, "plugin show", args).await?.get("apis").spread();
        let below = Vec::from_iter(apis.iter().map(|api| api.get("api").text()));
        if below.is_empty() {
            continue;
        }
        let (name, more) = (name.text(), if below.len() > MOST_NAMED { ", …" } else { "" });
        let detail = format!(
            "{} below the starting rule: {}{more}. `enact plugin show {name} --below-rule` says why; import it again or mend its manifest, and then install it",
            count(below.len(), "API"),
            below[..below.len().min(MOST_NAMED)].join(", "),
        );
        checks.push(check(&format!("risks of {name}"), "warning", visible(&detail)));
    }
    Ok(checks)
}

async fn team(session: &Session) -> Result<Vec<Check>> {
    let me = data_of(session, "whoami").await?;
    let pass = me.get("token").some().unwrap_or_else(|| me.get("grant"));
    let signed_in =
        format!("{} as {}, until {}", me.get("gateway").text(), me.get("user").text(), pass.get("expires_at").text());
    let mut checks = vec![check("gateway", "ok", visible(&signed_in))];
    if me.get("grant").is_null() {
        for system in data_of(session, "system list").await?.get("items").spread() {
            let (name, env) = (system.get("name").text(), system.get("env").text());
            let access = system.get("access").texts().join(" and ");
            let (status, detail) = match system.get("connected").some() {
                _ if access.is_empty() => continue,
                Some(connected) if !connected.is_true() => (
                    "warning",
                    format!("it needs your own credentials: enact system connect {name} --env {env} --secret-stdin"),
                ),
                _ => ("ok", format!("you may {access}")),
            };
            checks.push(check(&visible(&format!("system {name} ({env})")), status, visible(&detail)));
        }
    }
    Ok(checks)
}

async fn gateway(session: &Session) -> Result<Vec<Check>> {
    let host = &session.host;
    let standalone = host.standalone().await?;
    let mut checks = vec![match (standalone.serve_pages().await, host.browser()) {
        (Err(error), _) => failed("pages", &error),
        (Ok(address), Some(browser)) => check("pages", "ok", format!("http://{address}, opened with {}", browser[0])),
        (Ok(address), None) if standalone.has_password().await? => {
            check("pages", "ok", format!("http://{address}, with a password"))
        }
        (Ok(address), None) => check(
            "pages",
            "warning",
            format!("http://{address}, but there is no desktop; run `enact console` to set a password"),
        ),
    }];
    let systems = match standalone.gateway.systems.check_systems().await {
        Ok(systems) => systems,
        Err(error) => return Ok(checks.into_iter().chain([failed("settings", &error)]).collect()),
    };
    if Config::read(&host.home.join(SETTINGS_FILE))?.database.is_some() {
        checks.push(check(
            "settings",
            "warning",
            "`database` is for enact-gateway; standalone mode keeps its own SQLite file",
        ));
    }
    for (site, secret) in &systems {
        let name = format!("system {} ({})", site.system, site.env);
        checks.push(secret.as_ref().map_or_else(
            |error| failed(&name, error),
            |()| check(&name, "ok", format!("auth: {}; not called, as `enact plugin smoke` would", site.auth.kind())),
        ));
    }
    let plugins = data_of(session, "plugin list").await?.get("items").spread();
    for plugin in plugins.iter().filter(|plugin| plugin.get("installed").is_true()) {
        let name = format!("plugin {}", plugin.get("name").text());
        checks.push(
            match plugin
                .get("system")
                .some_text()
                .filter(|system| !systems.iter().any(|(site, _)| site.system == *system))
            {
                Some(system) => check(
                    &name,
                    "warning",
                    format!("its system is missing: enact system add {system} --url URL --secret-stdin"),
                ),
                None => check(&name, "ok", plugin.get("version").text()),
            },
        );
    }
    Ok(checks)
}
