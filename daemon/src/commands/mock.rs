//! `plugin mock`: serves a plugin's system from its examples, in the caller's own process.

use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr};

use enact_authoring::mock::{Received, router};
use enact_contract::envelope::Answer;
use enact_contract::json::Json;
use enact_contract::manifest::{Manifest, Package};
use enact_contract::{Code, Error, Layer, Result};
use serde_json::json;

use crate::session::{Ending, Outcome, Session};

pub fn shipped(name: &str) -> Result<Manifest> {
    let absent = || {
        Code::NotFound
            .error(format!("no plugin named `{name}` ships with Enact"))
            .in_layer(Layer::Cli)
            .hint(format!("for a folder, write ./{name}"))
    };
    Package::new(enact_skills::files(name).ok_or_else(absent)?).manifest(name)
}

pub async fn start(
    manifest: Manifest,
    port: u16,
    observe: impl Fn(&Received) + Send + Sync + 'static,
) -> Result<SocketAddr> {
    let listener = tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
    let listener = listener
        .map_err(|cause| Code::Unavailable.error(format!("the mock cannot listen: {cause}")).in_layer(Layer::Cli))?;
    let address = listener.local_addr().map_err(Error::internal)?;
    tokio::spawn(async move { axum::serve(listener, router(manifest, observe)).await });
    Ok(address)
}

pub async fn serve(session: &Session, args: &Json) -> Result<Ending> {
    let source = args.get("source").text();
    let manifest = match super::files::package(&session.caller, &source).await? {
        Some(files) => Package::new(files).manifest(&source)?,
        None => shipped(&source)?,
    };
    let system = manifest.commands[0].0.steps[0].system.clone();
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
    let url = format!("http://{}", start(manifest, args.get("port").as_count().unwrap_or(0) as u16, observe).await?);
    let mut outcome = Outcome::worded(Answer::new(&json!({"url": url, "system": system})), format!("{url}\n"));
    outcome.answer.meta.next.push(enact_contract::envelope::Next::new(
        ["system", "add", &system, "--url", &url, "--auth", "none"],
        "Point the plugin at the mock; this replaces the system's address.",
    ));
    let printed = session.render(outcome);
    session.caller.print(printed.stdout, printed.stderr).await;
    session.caller.gone().await;
    Ok(Ending::Exit(0))
}
