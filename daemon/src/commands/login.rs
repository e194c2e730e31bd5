//! `enact login` and `logout`.

use std::time::Duration;

use enact_contract::argv::Wait;
use enact_contract::builtins::Builtin;
use enact_contract::builtins::declare::{switch, text};
use enact_contract::envelope::{Answer, Next};
use enact_contract::json::Json;
use enact_contract::risk::Risk;
use enact_contract::{Code, Error, Layer, Result};
use enact_gateway::api::{LoginAttempt, LoginState};
use enact_gateway::wire::certificates_in;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::Instant;

use super::{Command, Invoked};
use crate::disk::write_private;
use crate::host::Host;
use crate::session::{Ending, Session};
use crate::team::{LOGIN_FILE, Login, Proof, gateway_url};
use crate::views::Outcome;

pub const LOGIN: Command = Command {
    builtin: Builtin::new("login", "Sign in to a team's gateway", |usage| {
        usage
            .writes(Risk::Low)
            .arg(text("gateway", "Its address; by default the one that you are signed in to"))
            .arg(switch("token-stdin", "Read a personal access token from standard input; on a terminal, ask for it"))
            .arg(text("ca-file", "Trust the certificates in this PEM file for it, and no others"))
            .about("Without a token, it gives an address to open in a browser on any device. Away from a terminal it then exits 8; run it again with --wait.")
            .example("enact login --gateway https://enact.example.com")
    }),
    run: |Invoked { session, call, wait, .. }| Box::pin(async move { log_in(session, &call.args, wait).await }),
};

pub const LOGOUT: Command = Command {
    builtin: Builtin::new("logout", "Sign out of the team's gateway, and work standalone again", |usage| {
        usage
            .writes(Risk::Low)
            .about("A token that was obtained through the browser is revoked. One that you gave is only forgotten.")
    }),
    run: |Invoked { session, .. }| Box::pin(async move { Ok(log_out(session).await?.into()) }),
};

const PENDING_FILE: &str = "login-pending.json";
const PENDING_FOR: Duration = Duration::from_secs(600);

/// A sign-in that waits for a browser, so that a later `enact login` takes it up.
#[derive(Serialize, Deserialize)]
struct Pending {
    login: Login,
    secret: String,
}

fn refuse_if_remote(host: &Host) -> Result<()> {
    match host.is_remote() {
        true => Err(Code::Forbidden.error("in remote mode, the token file is the sign-in").in_layer(Layer::Cli)),
        false => Ok(()),
    }
}

fn pending(host: &Host) -> Option<Pending> {
    let path = host.home.join(PENDING_FILE);
    let age = path.metadata().and_then(|file| file.modified()).ok()?.elapsed().ok()?;
    serde_json::from_slice(&std::fs::read(path).ok().filter(|_| age < PENDING_FOR)?).ok()
}

pub async fn log_in(session: &Session, args: &Json, wait: Option<Wait>) -> Result<Ending> {
    let (host, caller) = (&session.host, &session.caller);
    refuse_if_remote(host)?;
    // A token is for the gateway that is in use, and not for one that a sign-in was once begun with.
    let has_token = args.get("token-stdin").is_true();
    let earlier = pending(host)
        .filter(|_| !has_token)
        .map(|pending| pending.login)
        .or_else(|| Login::read(&host.home).ok().flatten());
    let gateway = match (args.get("gateway").some_text(), &earlier) {
        (Some(text), _) => gateway_url("--gateway", &text)?,
        (None, Some(earlier)) => earlier.gateway.clone(),
        (None, None) => {
            return Err(Error::invalid("--gateway is required, since you are signed in to none")
                .hint("ask the user for its address"));
        }
    };
    let ca_file = earlier.filter(|earlier| earlier.gateway == gateway).and_then(|earlier| earlier.ca_file);
    let mut login = Login { gateway, ca_file, user: String::new(), owns_token: false };
    if let Some(path) = args.get("ca-file").some_text() {
        let certificates = certificates_in(&path, &caller.read_file(&path).await?)?;
        let file = format!("certificates/gateway-{}.pem", crate::host::digest(&certificates));
        write_private(&host.home.join(&file), &certificates)?;
        login.ca_file = Some(file);
    }
    if has_token {
        let token = caller.read_secret("Token: ").await?;
        return finish(session, login, token).await.map(Into::into);
    }
    through_browser(session, Login { owns_token: true, ..login }, wait).await
}

async fn through_browser(session: &Session, login: Login, wait: Option<Wait>) -> Result<Ending> {
    let (host, terminal) = (&session.host, session.caller.terminal());
    let earlier = pending(host).filter(|pending| pending.login.gateway == login.gateway);
    let is_new = earlier.is_none();
    let secret = earlier.map_or_else(|| hex::encode(enact_gateway::random::<32>()), |pending| pending.secret);
    let attempt = LoginAttempt { secret, machine: rustix::system::uname().nodename().to_string_lossy().into_owned() };
    let team = login.team(&host.home, Proof::Given("".into()));
    // A person at a terminal reads the address as it waits. An agent must first be handed it.
    let is_watched = terminal.stdin && terminal.stderr && !session.json;
    let patience = match wait {
        _ if is_new && !is_watched => Duration::ZERO,
        Some(Wait::For(span)) => span.min(PENDING_FOR),
        None if !is_watched => Duration::ZERO,
        _ => PENDING_FOR,
    };
    let (started, mut is_first) = (Instant::now(), true);
    loop {
        let (url, code) = match team.try_login(&attempt).await? {
            LoginState::Done { token } => return finish(session, login, token.into()).await.map(Into::into),
            LoginState::Waiting { url, code } => (url, code),
        };
        let words = format!("Open {url}\nin a browser on any device, and check that it shows the code {code}.\n");
        if std::mem::take(&mut is_first) {
            let pending = Pending { login: login.clone(), secret: attempt.secret.clone() };
            if is_new {
                write_private(&host.home.join(PENDING_FILE), &serde_json::to_vec(&pending).map_err(Error::internal)?)?;
                host.open_link(&url).ok();
            }
            if is_watched {
                session.caller.print(String::new(), enact_contract::text::visible(&words).into_owned()).await;
            }
        }
        if started.elapsed() >= patience {
            let mut answer = Answer::new(&json!({"state": "awaiting_sign_in", "url": url, "code": code}));
            answer.meta.done = Some(false);
            answer.meta.next.push(Next::new(["login", "--wait"], "Give the url and the code to the user, then wait."));
            return Ok(Outcome::worded(
                answer,
                if is_watched { String::new() } else { enact_contract::text::visible(&words).into_owned() },
            )
            .into());
        }
        tokio::select! {
            () = tokio::time::sleep(Duration::from_secs(1)) => {}
            () = session.caller.gone() => return Ok(Ending::Exit(0)),
        }
    }
}

/// Nothing changes until the gateway has taken the token.
async fn finish(session: &Session, login: Login, token: SecretString) -> Result<Outcome> {
    let host = session.host.clone();
    let login = Login { user: login.team(&host.home, Proof::Given(token.clone())).swap().await?.user, ..login };
    let earlier = Login::read(&host.home).ok().flatten();
    let mut warnings = match &earlier {
        Some(earlier) => end(&host, earlier).await?,
        None if host.watcher.has_open_runs() => {
            vec!["standalone runs are still open; they go on after `enact logout`".to_owned()]
        }
        None => Vec::new(),
    };
    let (keeper, account) = (host.secrets.clone(), login.account());
    let on_file =
        tokio::task::spawn_blocking(move || keeper.store(&account, &token)).await.map_err(Error::internal)??;
    warnings.extend(
        on_file.map(|cause| {
            format!("{cause}, so the token is in {}, which only you can read", host.secrets.file.display())
        }),
    );
    write_private(&host.home.join(LOGIN_FILE), &serde_json::to_vec_pretty(&login).map_err(Error::internal)?)?;
    std::fs::remove_file(host.home.join(PENDING_FILE)).ok();
    let origin = login.gateway.origin().ascii_serialization();
    let mut answer = Answer::new(&json!({"user": login.user, "gateway": origin}));
    answer.meta.warnings = warnings;
    Ok(Outcome::worded(answer, format!("Signed in to {origin} as {}.\n", enact_contract::text::visible(&login.user))))
}

/// Forgets a login's token, and revokes it if it was made for that login. Gives what did not work.
async fn end(host: &Host, login: &Login) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    if login.owns_token
        && let Err(error) = login.team(&host.home, login.kept(host.secrets.clone(), false)).revoke().await
        && error.code != Code::LoginRequired
    {
        warnings
            .push(format!("the earlier token was not revoked, since {error}; revoke it at {}account", login.gateway));
    }
    let (keeper, account) = (host.secrets.clone(), login.account());
    let remains = tokio::task::spawn_blocking(move || keeper.remove(&account)).await.map_err(Error::internal)??;
    warnings.extend(remains.map(|cause| format!("the earlier token may remain in the keyring, since {cause}")));
    Ok(warnings)
}

pub async fn log_out(session: &Session) -> Result<Outcome> {
    let host = &session.host;
    refuse_if_remote(host)?;
    let login = Login::read(&host.home).ok().flatten();
    let mut answer = Answer::new(&json!({"signed_out": login.is_some()}));
    if let Some(login) = &login {
        answer.meta.warnings = end(host, login).await?;
    }
    for file in [LOGIN_FILE, PENDING_FILE].map(|file| host.home.join(file)).iter().filter(|file| file.exists()) {
        std::fs::remove_file(file)
            .map_err(|cause| Code::Unavailable.error(format!("{} cannot be removed: {cause}", file.display())))?;
    }
    // The daemon still holds the token in memory.
    host.life().filter(|_| login.is_some()).inspect(|life| life.stopping.cancel());
    Ok(Outcome::worded(
        answer,
        if login.is_some() { "Signed out. Enact works standalone again.\n" } else { "You were not signed in.\n" }
            .into(),
    ))
}
