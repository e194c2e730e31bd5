//! A team's gateway, reached over HTTP: after `enact login`, or from a sandbox with a token file.

mod login;
mod requests;
mod token;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use enact_contract::usage::Usage;
use enact_contract::{Code, Error, Layer, Result};
use enact_gateway::config::Guarded;
use enact_gateway::systems::secret_text;
use enact_gateway::wire::Connections;
use url::Url;

pub use self::login::{LOGIN_FILE, Login};
pub use self::requests::in_doubt;
pub use self::token::Proof;

pub struct Team {
    pub url: Url,
    connections: Connections,
    proof: Proof,
    tokens: token::Tokens,
    /// So that a call takes one round trip.
    usages: Mutex<HashMap<LookupKey, Arc<Usage>>>,
}

/// A command's words, and the environment asked for.
type LookupKey = (String, Option<String>);

pub fn gateway_url(source: &str, text: &str) -> Result<Url> {
    let url = Guarded::try_from(text.to_owned()).map_err(|cause| Error::invalid(format!("{source}: {cause}")))?.0;
    if url.path() == "/" {
        Ok(url)
    } else {
        Err(Error::invalid(format!("{source}: give the gateway's address without a path")))
    }
}

impl Team {
    pub fn new(url: Url, ca_file: Option<PathBuf>, proof: Proof) -> Self {
        Team {
            url,
            connections: Connections::new(ca_file),
            proof,
            tokens: Default::default(),
            usages: Mutex::default(),
        }
    }

    /// Remote mode. Whatever is wrong with it is an error, and never a reason to work standalone.
    pub fn remote(mode: &str, env: &HashMap<String, String>) -> Result<Self> {
        if mode != "remote" {
            return Err(
                Error::invalid("ENACT_MODE is `remote`, or is not set").hint("for a team's gateway, use `enact login`")
            );
        }
        let set = |name: &str| env.get(name).filter(|value| !value.is_empty());
        let unready =
            |what: String| Code::LoginRequired.error(what).in_layer(Layer::Cli).hint("ask whoever set this sandbox up");
        let needed = |name: &str| set(name).ok_or_else(|| unready(format!("remote mode needs {name}")));
        let (url, path) = (gateway_url("ENACT_GATEWAY", needed("ENACT_GATEWAY")?)?, needed("ENACT_TOKEN_FILE")?);
        let bytes =
            std::fs::read(path).map_err(|cause| unready(format!("ENACT_TOKEN_FILE cannot be read: {cause}")))?;
        let token = secret_text("ENACT_TOKEN_FILE", &bytes).map_err(|error| unready(error.to_string()))?;
        Ok(Team::new(url, set("ENACT_CA_FILE").map(PathBuf::from), Proof::Remote(token)))
    }

    pub fn is_remote(&self) -> bool {
        matches!(self.proof, Proof::Remote(_))
    }

    pub fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    /// The gateway checks, with each call, that it still holds.
    pub fn remembered(&self, words: &[String], env: Option<&str>) -> Option<Arc<Usage>> {
        let usages = self.usages.lock().expect("no holder panics");
        let longest = words.len().min(enact_contract::manifest::MAX_COMMAND_WORDS + 1);
        (2..=longest).find_map(|end| usages.get(&(words[..end].join(" "), env.map(str::to_owned))).cloned())
    }

    /// A file is sent before its call, and a pipe cannot be sent again, so such a command is always looked up.
    pub fn remember(&self, usage: &Arc<Usage>, env: Option<&str>) {
        if !usage.args.iter().any(|arg| arg.file) {
            self.usages
                .lock()
                .expect("no holder panics")
                .insert((usage.name.clone(), env.map(str::to_owned)), usage.clone());
        }
    }

    pub fn forget(&self, usage: &Usage) {
        self.usages.lock().expect("no holder panics").retain(|(name, _), _| *name != usage.name);
    }
}
