//! What outlives a call: the gateway, the secrets, the caches and the run watcher.

use std::collections::HashMap;
use std::sync::Arc;

use enact_contract::call::Call;
use enact_contract::envelope::Answer;
use enact_contract::{Code, Error, Result};
use enact_gateway::api::{Request, Response};
use enact_gateway::standalone::Standalone;
use enact_gateway::{Clock, Options};
use enact_proto::Home;
use tokio::sync::OnceCell;

use crate::context::Folders;
use crate::life::Life;
use crate::runs::Watcher;
use crate::secrets::Keeper;

pub const SETTINGS_FILE: &str = "gateway.toml";

pub struct Host {
    pub home: Home,
    pub mode: Mode,
    /// This process's own environment.
    pub env: HashMap<String, String>,
    pub secrets: Arc<Keeper>,
    pub folders: Folders,
    pub watcher: Watcher,
    standalone: OnceCell<Standalone>,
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

impl Host {
    /// `variables` are those that secrets may come from.
    pub fn new(home: Home, mode: Mode, variables: HashMap<String, String>) -> Arc<Self> {
        let env = own_environment();
        let secrets = Arc::new(Keeper::new(&home, &env, variables));
        Arc::new(Host {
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

    /// Opened by the first call that needs it, so that a failure reaches a caller as its real cause.
    pub async fn standalone(&self) -> Result<&Standalone> {
        let open = async || {
            let options = Options {
                data: self.home.join("gateway"),
                database: None,
                config: self.home.join(SETTINGS_FILE),
                secrets: self.secrets.clone(),
                clock: Clock::default(),
                sole_role: self.life().map(|_| "daemon"),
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
        let standalone = self.standalone().await?;
        match standalone.gateway.handle(&standalone.caller, request).await {
            Response::Refused(error) => Err(error),
            response => Ok(response),
        }
    }

    pub async fn call(&self, call: Call) -> Result<Answer> {
        match self.ask(Request::Call(Box::new(call))).await? {
            Response::Answer(answer) => Ok(*answer),
            _ => Err(unexpected()),
        }
    }

    /// Lets the writes in flight end, and hands over the open runs.
    pub async fn drain(&self) {
        if let Some(standalone) = self.standalone.get() {
            standalone.gateway.stop().await;
        }
        self.watcher.close().await;
    }
}

pub fn unexpected() -> Error {
    Error::internal("the gateway answered another kind of request")
}
