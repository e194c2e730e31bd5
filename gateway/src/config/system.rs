//! `[systems.NAME]`, and its environments with what they inherit.

use std::num::NonZeroU16;
use std::path::PathBuf;
use std::time::Duration;

use indexmap::IndexMap;
use serde::Deserialize;
use url::Url;

use super::{Address, SecretSource, check_name};
use crate::auth::{Auth, Method};
use crate::values::Span;

/// The name of the one environment of a system with a lone `url`.
pub const LONE_ENVIRONMENT: &str = enact_contract::apps::ANY_ENVIRONMENT;

/// An environment has the same keys as its system, and takes from it those that it leaves out.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct System {
    url: Option<Address>,
    protocol: Option<String>,
    production: Option<bool>,
    auth: Option<Auth>,
    ca_file: Option<PathBuf>,
    timeout: Option<Span>,
    max_in_flight: Option<NonZeroU16>,
    /// Where a read may be redirected, without the system's credentials.
    allowed_hosts: Option<Vec<String>>,
    read: Option<Vec<String>>,
    write: Option<Vec<String>>,
    owners_only: Option<bool>,
    /// Groups that may publish plugins for it.
    pub maintainers: Vec<String>,
    envs: IndexMap<String, System>,
}

/// One environment of a system.
#[derive(Clone, Debug)]
pub struct Site {
    pub system: String,
    pub env: String,
    pub url: Url,
    pub protocol: String,
    pub production: bool,
    pub auth: Auth,
    pub ca_file: Option<PathBuf>,
    pub timeout: Duration,
    pub max_in_flight: usize,
    pub allowed_hosts: Vec<String>,
    pub read: Vec<String>,
    pub write: Vec<String>,
    /// Whether a write must also be for an app that the caller owns.
    pub owners_only: bool,
}

impl System {
    pub(super) fn check(&self, name: &str) -> Result<(), String> {
        if self.url.is_some() != self.envs.is_empty() {
            return Err(format!("system `{name}` needs either `url` or `envs`"));
        }
        for (env, own) in &self.envs {
            check_name(env)?;
            if own.url.is_none() {
                return Err(format!("environment `{env}` of `{name}` needs a `url`"));
            }
            if !own.envs.is_empty() || !own.maintainers.is_empty() {
                return Err(format!(
                    "`envs` and `maintainers` belong to `{name}` itself, not to its environment `{env}`"
                ));
            }
        }
        Ok(())
    }

    pub(super) fn sites<'a>(&'a self, name: &'a str) -> impl Iterator<Item = Site> + 'a {
        let named = self.envs.iter().map(|(env, own)| (env.as_str(), own));
        [(LONE_ENVIRONMENT, self)].into_iter().chain(named).filter_map(move |(env, own)| {
            macro_rules! inherited {
                ($key:ident) => {
                    own.$key.as_ref().or(self.$key.as_ref()).cloned()
                };
            }
            Some(Site {
                system: name.to_owned(),
                env: env.to_owned(),
                url: own.url.clone()?.0,
                protocol: inherited!(protocol).unwrap_or_else(|| "http".into()),
                production: inherited!(production).unwrap_or(true),
                auth: inherited!(auth).unwrap_or_default(),
                ca_file: inherited!(ca_file),
                timeout: inherited!(timeout).map_or(Duration::from_secs(30), |span| span.0),
                max_in_flight: inherited!(max_in_flight).map_or(128, |most| most.get().into()),
                allowed_hosts: inherited!(allowed_hosts).unwrap_or_default(),
                read: inherited!(read).unwrap_or_default(),
                write: inherited!(write).unwrap_or_default(),
                owners_only: inherited!(owners_only).unwrap_or_default(),
            })
        })
    }
}

impl Site {
    /// The name of a stored secret, by the place of its method in `auth`. It holds the origins, so editing an address
    /// does not carry the secret elsewhere.
    pub fn account(&self, place: usize) -> String {
        let token_url = self.auth.methods.get(place).and_then(Method::token_url);
        let origins = [&self.url].into_iter().chain(token_url).map(|url| url.origin().ascii_serialization());
        let first = format!("{}/{}@{}", self.system, self.env, origins.collect::<Vec<_>>().join(" "));
        if place == 0 { first } else { format!("{first} #{}", place + 1) }
    }

    /// The name under which each user's own secret is kept.
    pub fn users_account(&self) -> String {
        self.account(self.auth.methods.iter().position(Method::is_per_user).unwrap_or_default())
    }

    pub fn stored_accounts(&self) -> Vec<String> {
        let is_stored = |place: &usize| matches!(self.auth.methods[*place].secret, SecretSource::Stored);
        (0..self.auth.methods.len()).filter(is_stored).map(|place| self.account(place)).collect()
    }
}
