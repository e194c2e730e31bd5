//! `gateway.toml`: what it may say, and on which line it is wrong.

mod stamp;
mod system;
mod team;

use std::path::Path;
use std::time::Duration;

use enact_contract::manifest::is_name;
use enact_contract::text::decode;
use enact_contract::{Layer, Result};
use indexmap::IndexMap;
use serde::Deserialize;
use toml::Spanned;

pub use self::stamp::Stamp;
use self::system::System;
pub use self::system::{LONE_ENVIRONMENT, Site};
pub use self::team::{Channel, ChannelKind, Hook, Oidc, Tls};
use crate::quota::Limits;
use crate::values::Span;
pub use crate::values::{Address, Guarded, Jq, SecretSource, Setting, is_loopback};

const USUAL_CONFIRMATION: Duration = Duration::from_secs(600);

pub const SETTINGS_FILE: &str = "gateway.toml";

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub public_url: Option<Spanned<Guarded>>,
    /// Says that a proxy ends TLS, so that plain HTTP may be served beyond loopback.
    pub behind_proxy: bool,
    pub tls: Option<Tls>,
    pub database: Option<Setting>,
    pub quota_store: Option<Setting>,
    confirm_within: Option<Span>,
    keep_replies_for: Option<Span>,
    keep_records_for: Option<Span>,
    /// Groups that maintain every plugin.
    pub maintainers: Vec<String>,
    pub quota: Limits,
    pub oidc: Option<Oidc>,
    pub notify: IndexMap<String, Spanned<Channel>>,
    pub hooks: IndexMap<String, Spanned<Hook>>,
    pub systems: IndexMap<String, Spanned<System>>,
}

impl Config {
    pub fn parse(file: &Path, text: &str) -> Result<Self> {
        let mistake = |offset: usize, cause: &str| {
            let line = text.as_bytes()[..offset.min(text.len())].iter().filter(|byte| **byte == b'\n').count() + 1;
            enact_contract::text::mistake_at(&file.display().to_string(), text, line, cause.trim())
                .in_layer(Layer::Gateway)
        };
        let config: Config = toml::from_str(text)
            .map_err(|error| mistake(error.span().map_or(0, |span| span.start), error.message()))?;
        config.check().map_err(|(offset, cause)| mistake(offset, &cause))?;
        Ok(config)
    }

    /// What no single value shows, with where in the file it is.
    fn check(&self) -> Result<(), (usize, String)> {
        fn each<T>(
            table: &IndexMap<String, Spanned<T>>,
            check: impl Fn(&str, &T) -> Result<(), String>,
        ) -> Result<(), (usize, String)> {
            table.iter().try_for_each(|(name, entry)| {
                check_name(name)
                    .and_then(|()| check(name, entry.get_ref()))
                    .map_err(|cause| (entry.span().start, cause))
            })
        }
        each(&self.systems, |name, system| system.check(name))?;
        each(&self.notify, |_, channel| channel.check())?;
        each(&self.hooks, |_, _| Ok(()))?;
        match &self.public_url {
            Some(url) if url.get_ref().0.path() != "/" => {
                Err((url.span().start, "`public_url` cannot have a path; give the gateway a host of its own".into()))
            }
            _ => Ok(()),
        }
    }

    /// An absent file is an empty one.
    pub fn read_text(file: &Path) -> Result<String> {
        match std::fs::read(file) {
            Ok(bytes) => Ok(decode(&file.display().to_string(), &bytes)?.into_owned()),
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Ok(String::new()),
            Err(cause) => Err(crate::disk::unusable(file, cause)),
        }
    }

    pub fn read(file: &Path) -> Result<Self> {
        Self::parse(file, &Self::read_text(file)?)
    }

    /// Whatever else is wrong in the file, so that a mistake there never stands in the way of a revocation.
    pub fn database_in(file: &Path) -> Result<Option<Setting>> {
        #[derive(Deserialize)]
        struct Database {
            database: Option<Setting>,
        }
        let text = Self::read_text(file)?;
        let own = toml::from_str::<Database>(&text).ok().and_then(|own| own.database);
        // Without the key, the mistake may be a misspelling of it. Only a file of SQLite shows that none is meant.
        match own {
            None if !file.with_file_name(crate::store::SQLITE_FILE).exists() || text.contains("database") => {
                Ok(Self::parse(file, &text)?.database)
            }
            own => Ok(own),
        }
    }

    /// In the order of the file.
    pub fn sites(&self) -> impl Iterator<Item = Site> {
        self.systems.iter().flat_map(|(name, system)| system.get_ref().sites(name))
    }

    /// The environment variables that a standalone gateway takes secrets from.
    pub fn variables(&self) -> Vec<String> {
        let of_channels = self.notify.values().flat_map(|channel| channel.get_ref().secrets()).cloned();
        let sources = self.sites().flat_map(|site| site.auth.methods).map(|method| method.secret).chain(of_channels);
        sources.filter_map(|source| if let SecretSource::Env(name) = source { Some(name) } else { None }).collect()
    }

    pub fn confirm_within(&self) -> Duration {
        self.confirm_within.map_or(USUAL_CONFIRMATION, |span| span.0)
    }

    pub fn keep_replies_for(&self) -> Duration {
        self.keep_replies_for.map_or(Duration::from_secs(30 * 24 * 3600), |span| span.0)
    }

    /// None keeps audit rows and runs for ever.
    pub fn keep_records_for(&self) -> Option<Duration> {
        self.keep_records_for.map(|span| span.0)
    }
}

fn check_name(name: &str) -> Result<(), String> {
    is_name(name).then_some(()).ok_or_else(|| format!("`{name}` must be lower-case letters, digits and hyphens"))
}
