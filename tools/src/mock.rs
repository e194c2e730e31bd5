//! `plugin mock`: serves a plugin's system from its examples, in the caller's own process.

use std::io::Write;
use std::net::Ipv4Addr;
use std::sync::Arc;

use enact_authoring::mock::{Mock, Received, router};
use enact_contract::builtins::Builtin;
use enact_contract::builtins::declare::{subject, text, typed};
use enact_contract::envelope::{Answer, Next};
use enact_contract::json::Json;
use enact_contract::manifest::{Command, Manifest};
use enact_contract::{Code, Error, Layer, Result};
use enact_daemon::commands::{self, Invoked};
use enact_daemon::session::{Ending, Session};
use enact_daemon::views::Outcome;
use indexmap::IndexSet;
use serde_json::json;

pub const PLUGIN_MOCK: commands::Command = commands::Command {
    builtin: Builtin::new("plugin mock", "Serve a plugin's system on loopback, from its examples", |usage| {
        usage
            .arg(subject(text("source", "A folder such as ./release, or a shipped plugin's name")))
            .arg(typed(
                "port",
                "The port; a free one by default",
                json!({"type": "integer", "minimum": 0, "maximum": 65535}),
            ))
            .arg(text("log", "Append each request to this file, as a line of JSON"))
            .about("It prints its address, and serves until it is stopped.")
    }),
    run: |Invoked { session, call, .. }| Box::pin(async move { serve(session, &call.args).await }),
};

pub fn commands_of(manifest: Manifest) -> Vec<Command> {
    manifest.commands.into_iter().map(|(command, _)| command).collect()
}

/// Gives its address.
pub async fn start(
    commands: Vec<Command>,
    port: u16,
    observe: impl Fn(&Received) + Send + Sync + 'static,
) -> Result<String> {
    let mock = Arc::new((Mock::new(commands), observe));
    let answer = move |received| {
        mock.1(&received);
        std::future::ready(mock.0.reply(&received))
    };
    listen(router(answer), port).await
}

pub async fn listen(router: axum::Router, port: u16) -> Result<String> {
    let listener = tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
    let listener = listener
        .map_err(|cause| Code::Unavailable.error(format!("the mock cannot listen: {cause}")).in_layer(Layer::Cli))?;
    let address = listener.local_addr().map_err(Error::internal)?;
    tokio::spawn(async move { axum::serve(listener, router).await });
    Ok(format!("http://{address}"))
}

pub async fn serve(session: &Session, args: &Json) -> Result<Ending> {
    let source = args.get("source").text();
    let commands =
        commands_of(enact_daemon::commands::files::package_at(&session.caller, &source).await?.manifest(&source)?);
    let systems: IndexSet<String> =
        commands.iter().flat_map(|command| &command.steps).map(|step| step.system.clone()).collect();
    let system = systems
        .first()
        .ok_or_else(|| Error::invalid(format!("{source} calls no system itself, so there is nothing to mock")))?;
    let open = |path: String| {
        std::fs::File::options()
            .append(true)
            .create(true)
            .open(&path)
            .map_err(|cause| Error::invalid(format!("{path} cannot be written: {cause}")))
    };
    let (log, json) = (args.get("log").some_text().map(open).transpose()?, session.json);
    let observe = move |received: &Received| {
        if let Some(mut log) = log.as_ref() {
            log.write_all(format!("{}\n", Json::of(received)).as_bytes()).ok();
        }
        if !json {
            writeln!(std::io::stderr(), "{} {}", received.method, received.path).ok();
        }
    };
    let url = start(commands, args.get("port").as_count().unwrap_or(0) as u16, observe).await?;
    let mut outcome = Outcome::worded(Answer::new(&json!({"url": url, "system": system})), format!("{url}\n"));
    let point = |system| {
        Next::new(
            ["system", "add", system, "--url", &url, "--auth", "none"],
            "Point the plugin at the mock; this replaces the system's address.",
        )
    };
    outcome.answer.meta.next.extend(systems.iter().map(String::as_str).map(point));
    let printed = session.render(outcome);
    session.caller.print(printed.stdout, printed.stderr).await;
    session.caller.gone().await;
    Ok(Ending::Exit(0))
}
