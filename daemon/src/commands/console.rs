//! `enact console`: signs the person in to the pages, on a desktop or over SSH.

use enact_contract::builtins::Builtin;
use enact_contract::builtins::declare::{switch, text};
use enact_contract::envelope::Answer;
use enact_contract::json::Json;
use enact_contract::{Code, Error, Layer, Result};
use secrecy::ExposeSecret;
use serde_json::json;

use super::{Command, Invoked};
use crate::session::{Ending, Session};
use crate::views::Outcome;

pub const CONSOLE: Command = Command {
    builtin: Builtin::new("console", "Open Enact's pages in a browser, signed in", |usage| {
        usage
            .arg(text("run", "Open this run's page"))
            .arg(switch("set-password", "Set the password for signing in without a desktop"))
            .about("Over SSH it has you set a password at the terminal, and prints the `ssh -L` line.")
    }),
    run: |Invoked { session, call, .. }| Box::pin(async move { open(session, &call.args).await }),
};

pub async fn open(session: &Session, args: &Json) -> Result<Ending> {
    let (host, run) = (&session.host, args.get("run").some_text());
    let page = run.as_ref().map(|run| format!("confirm/{}", enact_contract::request::encode(run))).unwrap_or_default();
    if let Some(team) = host.team()? {
        let url = format!("{}{page}", team.url);
        if args.get("set-password").is_true() {
            return Err(Error::invalid("on a team's gateway, a password is set in a browser")
                .hint(format!("open {}account", team.url)));
        }
        let opened = host.open_link(&url).is_ok();
        let text =
            if opened { format!("Opened {url} in your browser.\n") } else { format!("Open {url} in a browser.\n") };
        return Ok(Outcome::worded(Answer::new(&json!({"url": url, "opened": opened})), text).into());
    }
    let standalone = host.standalone().await?;
    let address = standalone.serve_pages().await?;
    let url = format!("http://{address}/{page}");
    let is_remote = session.caller.env("SSH_CONNECTION").is_some() && !host.env.contains_key("BROWSER");
    let sets_password = args.get("set-password").is_true();

    let outcome = if host.browser().is_some() && !is_remote && !sets_password {
        host.open_browser(run.as_deref()).await?;
        Outcome::worded(Answer::new(&json!({"url": url, "opened": true})), format!("Opened {url} in your browser.\n"))
    } else {
        if sets_password || !standalone.has_password().await? {
            set_password(session).await?;
        }
        let server = session
            .caller
            .env("SSH_CONNECTION")
            .and_then(|connection| connection.split(' ').nth(2))
            .unwrap_or("THIS-MACHINE");
        let (user, port) = (&standalone.caller.user, address.port());
        let tunnel = format!("ssh -L {port}:{address} {user}@{server}");
        let text = format!("From another machine, first run:\n  {tunnel}\nThen open {url} and sign in as {user}.\n");
        Outcome::worded(Answer::new(&json!({"url": url, "opened": false, "user": user, "tunnel": tunnel})), text)
    };
    if host.life().is_some() || crate::host::is_running(&host.home) {
        return Ok(outcome.into());
    }
    // With no daemon, the pages last only as long as this process.
    host.watcher.start(host).await?;
    let note = if session.json { "" } else { "The pages are served until you press Ctrl-C.\n" };
    session.caller.print(session.render(outcome).stdout, note.to_owned()).await;
    session.caller.gone().await;
    Ok(Ending::Exit(0))
}

async fn set_password(session: &Session) -> Result<()> {
    if !session.caller.terminal().stdin {
        let error = Code::Forbidden
            .error("there is no desktop here, and a password is set only by a person at a terminal")
            .in_layer(Layer::Cli);
        return Err(error.hint("ask the user to run `enact console` in their own terminal"));
    }
    let password = session.caller.read_secret("New password for Enact's pages: ").await?;
    let again = session.caller.read_secret("Again: ").await?;
    if password.expose_secret() != again.expose_secret() {
        return Err(Error::invalid("the two passwords differ"));
    }
    session.host.standalone().await?.set_password(password).await
}
