//! `gateway.toml`: read when it changes, and kept in force when a change breaks it.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use enact_contract::manifest::is_name;
use enact_contract::text::{decode, duration};
use enact_contract::{Error, Layer, Result};
use indexmap::IndexMap;
use serde::Deserialize;
use toml::Spanned;
use url::Url;

use crate::quota::{Limits, Quota};
use crate::systems::{Endpoint, Secrets};

/// The name of the one environment of a system with a lone `url`.
pub const LONE_ENVIRONMENT: &str = enact_contract::apps::ANY_ENVIRONMENT;
const LONGEST_CONFIRMATION: Duration = Duration::from_secs(600);

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub public_url: Option<Url>,
    pub database: Option<String>,
    confirm_within: Option<Span>,
    keep_replies_for: Option<Span>,
    pub quota: Limits,
    pub systems: IndexMap<String, Spanned<System>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct System {
    url: Option<Address>,
    production: Option<bool>,
    auth: Option<Auth>,
    ca_file: Option<PathBuf>,
    timeout: Option<Span>,
    /// Where a read may be redirected, without the system's credentials.
    allowed_hosts: Vec<String>,
    read: Vec<String>,
    write: Vec<String>,
    envs: IndexMap<String, Environment>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Environment {
    url: Address,
    production: Option<bool>,
    auth: Option<Auth>,
    ca_file: Option<PathBuf>,
}

/// One environment of a system, with what it inherits.
#[derive(Clone, Debug)]
pub struct Site {
    pub system: String,
    pub env: String,
    pub url: Url,
    pub production: bool,
    pub auth: Auth,
    pub ca_file: Option<PathBuf>,
    pub timeout: Duration,
    pub allowed_hosts: Vec<String>,
    pub read: Vec<String>,
    pub write: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum Auth {
    None {},
    Bearer { secret: SecretSource },
    Header { name: String, prefix: Option<String>, secret: SecretSource },
    Basic { username: String, secret: SecretSource },
    Query { name: String, secret: SecretSource },
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case", expecting = "{ env = \"NAME\" } or { file = \"PATH\" }")]
pub enum SecretSource {
    Env(String),
    File(PathBuf),
    /// Put in the keyring by `enact system add`.
    Stored(bool),
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Address(pub Url);

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
struct Span(Duration);

impl TryFrom<String> for Span {
    type Error = String;
    fn try_from(text: String) -> Result<Self, String> {
        duration(&text).map(Span)
    }
}

impl TryFrom<String> for Address {
    type Error = &'static str;
    fn try_from(text: String) -> Result<Self, &'static str> {
        match Url::parse(text.trim()) {
            Ok(url) if !url.username().is_empty() || url.password().is_some() => {
                Err("an address cannot hold credentials; use basic auth")
            }
            Ok(url) if url.query().is_some() || url.fragment().is_some() => Err("an address cannot hold `?` or `#`"),
            Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(Address(url)),
            _ => Err("expected an address that starts with https:// or http://"),
        }
    }
}

impl Auth {
    pub fn kind(&self) -> &'static str {
        match self {
            Auth::None {} => "none",
            Auth::Bearer { .. } => "bearer",
            Auth::Header { .. } => "header",
            Auth::Basic { .. } => "basic",
            Auth::Query { .. } => "query",
        }
    }

    pub fn secret(&self) -> Option<&SecretSource> {
        match self {
            Auth::None {} => None,
            Auth::Bearer { secret }
            | Auth::Header { secret, .. }
            | Auth::Basic { secret, .. }
            | Auth::Query { secret, .. } => Some(secret),
        }
    }
}

impl Site {
    /// A stored secret's name. It holds the origin, so editing the address does not carry the secret elsewhere.
    pub fn account(&self) -> String {
        format!("{}/{}@{}", self.system, self.env, self.url.origin().ascii_serialization())
    }
}

impl Config {
    pub fn parse(file: &Path, text: &str) -> Result<Self> {
        let mistake = |offset: usize, cause: &str| {
            let line = text.as_bytes()[..offset.min(text.len())].iter().filter(|byte| **byte == b'\n').count() + 1;
            Error::invalid(format!("{}:{line}: {}", file.display(), cause.trim())).in_layer(Layer::Gateway)
        };
        let config: Config = toml::from_str(text).map_err(|error| {
            // A secret pasted where its source belongs must not be repeated.
            let cause = if error.message().starts_with("unknown variant") && error.message().contains("`stored`") {
                "a secret is given as { env = \"NAME\" } or { file = \"PATH\" }"
            } else {
                error.message()
            };
            mistake(error.span().map_or(0, |span| span.start), cause)
        })?;
        for (name, spanned) in &config.systems {
            let system = spanned.get_ref();
            if let Some(name) = system.envs.keys().chain([name]).find(|name| !is_name(name)) {
                return Err(mistake(
                    spanned.span().start,
                    &format!("`{name}` must be lower-case letters, digits and hyphens"),
                ));
            }
            if system.url.is_some() != system.envs.is_empty() {
                return Err(mistake(spanned.span().start, &format!("system `{name}` needs either `url` or `envs`")));
            }
        }
        Ok(config)
    }

    /// An absent file is an empty one.
    pub fn read_text(file: &Path) -> Result<String> {
        match std::fs::read(file) {
            Ok(bytes) => Ok(decode(&file.display().to_string(), &bytes)?.into_owned()),
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Ok(String::new()),
            Err(cause) => Err(crate::unusable(file, cause)),
        }
    }

    pub fn read(file: &Path) -> Result<Self> {
        Self::parse(file, &Self::read_text(file)?)
    }

    /// In the order of the file.
    pub fn sites(&self) -> impl Iterator<Item = Site> {
        self.systems.iter().flat_map(|(name, system)| {
            let system = system.get_ref();
            let lone = system.url.iter().map(|url| (LONE_ENVIRONMENT, url, None));
            lone.chain(system.envs.iter().map(|(env, own)| (env.as_str(), &own.url, Some(own)))).map(
                |(env, url, own): (_, _, Option<&Environment>)| Site {
                    system: name.clone(),
                    env: env.to_owned(),
                    url: url.0.clone(),
                    production: own.and_then(|own| own.production).or(system.production).unwrap_or(true),
                    auth: own.and_then(|own| own.auth.clone()).or_else(|| system.auth.clone()).unwrap_or(Auth::None {}),
                    ca_file: own.and_then(|own| own.ca_file.clone()).or_else(|| system.ca_file.clone()),
                    timeout: system.timeout.map_or(Duration::from_secs(30), |span| span.0),
                    allowed_hosts: system.allowed_hosts.clone(),
                    read: system.read.clone(),
                    write: system.write.clone(),
                },
            )
        })
    }

    /// It can be shortened, but not made longer.
    pub fn confirm_within(&self) -> Duration {
        self.confirm_within.map_or(LONGEST_CONFIRMATION, |span| span.0.min(LONGEST_CONFIRMATION))
    }

    pub fn keep_replies_for(&self) -> Duration {
        self.keep_replies_for.map_or(Duration::from_secs(30 * 24 * 3600), |span| span.0)
    }
}

/// A version of the file, with the connections and counters that belong to it.
pub(crate) struct Settings {
    pub config: Config,
    pub endpoints: HashMap<String, Vec<Arc<Endpoint>>>,
    pub quota: Quota,
}

pub(crate) struct ConfigFile {
    path: PathBuf,
    secrets: Arc<dyn Secrets>,
    loaded: Mutex<Loaded>,
}

#[derive(Default)]
struct Loaded {
    stamp: Option<Stamp>,
    settings: Option<Arc<Settings>>,
    problem: Option<Error>,
}

/// Differs once a file has been changed, replaced or removed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Stamp(u64, u64, i64, i64);

impl Stamp {
    pub fn of(path: &Path) -> Self {
        std::fs::metadata(path)
            .map(|file| Stamp(file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
            .unwrap_or_default()
    }
}

impl ConfigFile {
    pub fn new(path: PathBuf, secrets: Arc<dyn Secrets>) -> Self {
        ConfigFile { path, secrets, loaded: Mutex::default() }
    }

    /// One `stat` a call, since a watcher's event may come after the very next command.
    fn refreshed(&self) -> std::sync::MutexGuard<'_, Loaded> {
        let stamp = Some(Stamp::of(&self.path));
        let mut loaded = self.loaded.lock().expect("no reader panics");
        if loaded.stamp != stamp {
            loaded.stamp = stamp;
            match Config::read(&self.path) {
                Ok(config) => (loaded.settings, loaded.problem) = (Some(Arc::new(self.settings(config))), None),
                Err(problem) => loaded.problem = Some(problem),
            }
        }
        loaded
    }

    fn settings(&self, config: Config) -> Settings {
        let mut endpoints: HashMap<String, Vec<_>> = HashMap::new();
        for site in config.sites() {
            let endpoint = Endpoint::new(site, self.path.parent().unwrap_or(&self.path), self.secrets.clone());
            endpoints.entry(endpoint.site.system.clone()).or_default().push(Arc::new(endpoint));
        }
        Settings { quota: Quota::new(&config.quota), endpoints, config }
    }

    pub fn current(&self) -> Result<Arc<Settings>> {
        let loaded = self.refreshed();
        loaded.settings.clone().ok_or_else(|| loaded.problem.clone().expect("a file is read or has a problem"))
    }

    /// Why the file as it now stands is not in force.
    pub fn problem(&self) -> Option<Error> {
        self.loaded.lock().expect("no reader panics").problem.clone()
    }
}
