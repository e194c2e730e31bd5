//! What outlives a call: the gateway, the secrets, the caches and the run watcher.

mod desktop;
mod heard;
mod lifetime;
mod memory;
pub mod reports;
mod watcher;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use enact_contract::call::Call;
use enact_contract::envelope::Answer;
use enact_contract::json::Json;
use enact_contract::{Code, Error, Layer, Result};
pub use enact_gateway::api::unexpected;
use enact_gateway::api::{Request, Response, Sink};
pub use enact_gateway::config::SETTINGS_FILE;
use enact_gateway::config::Stamp;
use enact_gateway::standalone::Standalone;
use enact_gateway::{Clock, Options};
use enact_proto::Home;
use tokio::sync::OnceCell;

pub use self::lifetime::{LOCK_FILE, LOG_FILE, Life, is_running};
use self::reports::Reports;
pub use self::watcher::{Watcher, changes};
use crate::context::Folders;
use crate::secrets::SecretStore;
use crate::team::{LOGIN_FILE, Login, Team};

pub struct Host {
    pub home: Home,
    pub mode: Mode,
    /// This process's own environment.
    pub env: HashMap<String, String>,
    pub secrets: Arc<SecretStore>,
    pub folders: Folders,
    pub watcher: Watcher,
    pub reports: Reports,
    /// Ends the name of a folder that belongs to one gateway and user, and means nothing to another.
    pub folder_suffix: String,
    has_asked: AtomicBool,
    standalone: OnceCell<Standalone>,
    /// A process keeps to one gateway for life. None is the embedded one.
    team: Result<Option<Team>>,
    login: Stamp,
}

pub enum Mode {
    Daemon(Arc<Life>),
    /// With the reason that the daemon was not used.
    OneProcess(String),
}

pub fn own_environment() -> HashMap<String, String> {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect()
}

pub fn remote_mode(env: &HashMap<String, String>) -> Option<&String> {
    env.get("ENACT_MODE").filter(|mode| !mode.is_empty())
}

/// Short, for a file's name.
pub fn digest(bytes: &[u8]) -> String {
    enact_gateway::sha256(bytes)[..12].to_owned()
}

impl Host {
    /// `variables` are those that secrets may come from.
    pub fn new(home: Home, mode: Mode, variables: HashMap<String, String>) -> Arc<Self> {
        let env = own_environment();
        let secrets = Arc::new(SecretStore::new(&home, &env, variables));
        let (login, swaps) = (Stamp::of(&home.join(LOGIN_FILE)), matches!(mode, Mode::Daemon(_)));
        let signed_in = Login::read(&home);
        let owner = |login: &Login| format!("-{}", digest(format!("{} {}", login.gateway, login.user).as_bytes()));
        let folder_suffix = signed_in.iter().flatten().map(owner).collect::<String>();
        let team = match remote_mode(&env) {
            Some(mode) => Team::remote(mode, &env).map(Some),
            None => signed_in.map(|login| login.map(|login| login.team(&home, login.kept(secrets.clone(), swaps)))),
        };
        Arc::new(Host {
            reports: Reports::new(home.join(&format!("outbox{folder_suffix}"))),
            folder_suffix,
            has_asked: AtomicBool::new(false),
            team,
            login,
            home,
            mode,
            env,
            secrets,
            folders: Folders::default(),
            watcher: Watcher::default(),
            standalone: OnceCell::new(),
        })
    }

    pub fn life(&self) -> Option<&Life> {
        if let Mode::Daemon(life) = &self.mode { Some(life) } else { None }
    }

    /// Returns once the daemon is stopping, and so never in one process.
    pub async fn stopping(&self) {
        if let Some(life) = self.life() { life.stopping.cancelled().await } else { std::future::pending().await }
    }

    /// Whether this is a daemon that has made way for the next.
    pub fn has_drained(&self) -> bool {
        self.life().is_some() && self.standalone.get().is_some_and(|standalone| standalone.gateway.has_stopped())
    }

    pub fn team(&self) -> Result<Option<&Team>> {
        self.team.as_ref().map(Option::as_ref).map_err(Error::clone)
    }

    /// Whether this process has turned to its gateway at all.
    pub fn has_asked(&self) -> bool {
        self.has_asked.load(Ordering::Relaxed) || self.standalone.initialized()
    }

    pub fn is_remote(&self) -> bool {
        remote_mode(&self.env).is_some()
    }

    /// Whether someone has signed in or out since this process began.
    pub fn is_outdated(&self) -> bool {
        Stamp::of(&self.home.join(LOGIN_FILE)) != self.login
    }

    /// Opened by the first call that needs it, so that a failure reaches a caller as its real cause.
    pub async fn standalone(&self) -> Result<&Standalone> {
        if let Some(team) = self.team()? {
            let error = Code::Forbidden
                .error(format!("this is for standalone mode, and Enact is working through {}", team.origin()));
            return Err(error.in_layer(Layer::Cli).hint("a team's systems are in its gateway.toml; ask its operator"));
        }
        let open = async || {
            let options = Options {
                data: self.home.join("gateway"),
                database: None,
                config: self.home.join(SETTINGS_FILE),
                secrets: self.secrets.clone(),
                clock: Clock::default(),
                sole_role: self.life().map(|_| "daemon"),
                is_team: false,
            };
            let user = ["USER", "LOGNAME"].iter().find_map(|name| self.env.get(*name).filter(|user| !user.is_empty()));
            Standalone::open(options, user.map_or("local-user", String::as_str)).await
        };
        self.standalone.get_or_try_init(open).await.map_err(|error| match error.code {
            Code::Unavailable => error.hint(format!(
                "Enact must be able to write to {}; in an agent's sandbox, add it to the writable folders, or set ENACT_HOME to one",
                self.home.path().display()
            )),
            _ => error,
        })
    }

    pub async fn ask(&self, request: Request) -> Result<Response> {
        self.has_asked.store(true, Ordering::Relaxed);
        let response = match self.team()? {
            Some(team) => team.ask(&request, false).await?,
            None => {
                let standalone = self.standalone().await?;
                standalone.gateway.handle(&standalone.caller, request).await
            }
        };
        response.unless_refused()
    }

    /// With a team's gateway, a command's usage is remembered until it is asked for `afresh`.
    pub async fn look_up(&self, words: Vec<String>, env: Option<String>, afresh: bool) -> Result<Response> {
        let team = self.team()?;
        match team.and_then(|team| Some((team, team.remembered(&words, env.as_deref())?))) {
            Some((team, usage)) if afresh => team.forget(&usage),
            Some((_, usage)) => return Ok(Response::Command(usage)),
            None => {}
        }
        let found = self.ask(Request::Lookup { words, env: env.clone() }).await?;
        if let (Some(team), Response::Command(usage)) = (team, &found) {
            team.remember(usage, env.as_deref());
        }
        Ok(found)
    }

    /// Makes a call for a caller who waits. With `is_download` its file goes to `sink`, whose closing says that they have left.
    pub async fn attend(&self, call: Call, may_write: bool, is_download: bool, sink: Sink) -> Result<Response> {
        if may_write {
            self.tell_the_untold().await;
        }
        let Some(team) = self.team()? else {
            let standalone = self.standalone().await?;
            let answer = standalone.gateway.call_attended(&standalone.caller, &call, sink).await;
            return Ok(Response::Answer(Box::new(answer)));
        };
        let asked = async {
            match is_download {
                true => team.download(&call, sink.clone()).await,
                false => team.ask(&Request::Call(Box::new(call)), may_write).await,
            }
        };
        // Dropping the request tells the gateway that the caller has left, so that it begins no write.
        tokio::select! {
            response = asked => response?.unless_refused(),
            () = sink.closed() => Err(Code::Cancelled.error("the caller has left")),
        }
    }

    /// For a read.
    pub async fn call(&self, call: Call) -> Result<Answer> {
        match self.ask(Request::Call(Box::new(call))).await? {
            Response::Answer(answer) => Ok(*answer),
            _ => Err(unexpected()),
        }
    }

    /// The data of a built-in read.
    pub async fn read(&self, trace: &str, command: &str, args: Json) -> Result<Json> {
        self.call(Call::of(trace, command, args)).await?.into_data()
    }

    /// Lets the writes in flight end, and hands over the open runs.
    pub async fn drain(&self) {
        if let Some(standalone) = self.standalone.get() {
            standalone.gateway.stop().await;
        }
        self.watcher.close().await;
    }
}
