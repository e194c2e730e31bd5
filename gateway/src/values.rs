//! The kinds of value in `gateway.toml`, each checked as it is read.

use std::path::PathBuf;
use std::time::Duration;

use enact_contract::expr::Expr;
use serde::Deserialize;
use url::{Host, Url};

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "toml::Value")]
pub enum SecretSource {
    Env(String),
    File(PathBuf),
    /// Put in the keyring by `enact system add`.
    Stored,
    /// Each user's own, given with `enact system connect`.
    PerUser,
}

impl TryFrom<toml::Value> for SecretSource {
    type Error = &'static str;

    /// A secret pasted where its source belongs must not be repeated, as a derived error would.
    fn try_from(value: toml::Value) -> Result<Self, &'static str> {
        use toml::Value::{Boolean, String};
        let only = value.as_table().filter(|table| table.len() == 1).and_then(|table| table.iter().next());
        match only.map(|(key, value)| (key.as_str(), value)) {
            Some(("env", String(name))) => Ok(SecretSource::Env(name.clone())),
            Some(("file", String(path))) => Ok(SecretSource::File(path.into())),
            Some(("stored", Boolean(true))) => Ok(SecretSource::Stored),
            Some(("per_user", Boolean(true))) => Ok(SecretSource::PerUser),
            _ => Err("a secret is given as { env = \"NAME\" } or { file = \"PATH\" }"),
        }
    }
}

/// An address that may hold a password: written out, or given as a secret is.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "expected an address, { env = \"NAME\" } or { file = \"PATH\" }")]
pub enum Setting {
    Written(String),
    Kept(SecretSource),
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Address(pub Url);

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

/// An address that nobody on the network can listen in on.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Guarded(pub Url);

impl Guarded {
    pub fn of(url: Url) -> Result<Self, &'static str> {
        let is_guarded = url.scheme() == "https" || (url.scheme() == "http" && is_loopback(&url));
        is_guarded.then_some(Guarded(url)).ok_or("plain HTTP is refused except on loopback; use https://")
    }
}

impl TryFrom<String> for Guarded {
    type Error = &'static str;
    fn try_from(text: String) -> Result<Self, &'static str> {
        Guarded::of(Address::try_from(text)?.0)
    }
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Span(pub Duration);

impl TryFrom<String> for Span {
    type Error = String;
    fn try_from(text: String) -> Result<Self, String> {
        enact_contract::text::duration(&text).map(Span)
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Jq(pub Expr);

impl TryFrom<String> for Jq {
    type Error = String;
    fn try_from(text: String) -> Result<Self, String> {
        Expr::bounded(&text).map(Jq)
    }
}
