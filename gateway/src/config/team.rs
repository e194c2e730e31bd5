//! The sections for TLS, single sign-on, chat and incoming webhooks.

use std::path::PathBuf;

use serde::Deserialize;

use super::{Guarded, SecretSource, Setting};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tls {
    /// The chain, with the gateway's own certificate first.
    pub certificate: PathBuf,
    pub key: PathBuf,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Oidc {
    /// As written, since a token's `iss` must equal it to the last slash.
    #[serde(deserialize_with = "issuer")]
    pub issuer: String,
    pub client_id: String,
    pub client_secret: Option<SecretSource>,
    /// Who may sign in. It has no default, since some providers vouch for anyone in the world.
    pub allow_groups: Vec<String>,
    #[serde(default)]
    pub admin_groups: Vec<String>,
    pub scopes: Option<Vec<String>>,
    pub username_claim: Option<String>,
    pub groups_claim: Option<String>,
    pub ca_file: Option<PathBuf>,
}

fn issuer<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let text = String::deserialize(deserializer)?;
    Guarded::try_from(text.clone()).map(|_| text).map_err(serde::de::Error::custom)
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Channel {
    pub kind: ChannelKind,
    pub url: Setting,
    pub secret: Option<SecretSource>,
    pub ca_file: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChannelKind {
    Feishu,
    Dingtalk,
    Wecom,
    Slack,
    Webhook,
}

impl Channel {
    pub(super) fn check(&self) -> Result<(), String> {
        match (self.kind, &self.secret) {
            (ChannelKind::Webhook, None) => Err("a plain webhook needs a `secret` to be signed with".into()),
            (ChannelKind::Wecom | ChannelKind::Slack, Some(_)) => Err("this service takes no `secret`".into()),
            _ => Ok(()),
        }
    }

    pub(super) fn secrets(&self) -> impl Iterator<Item = &SecretSource> {
        self.secret.iter().chain(if let Setting::Kept(source) = &self.url { Some(source) } else { None })
    }
}

/// Lets a system register the apps that it creates.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hook {
    pub secret: SecretSource,
    /// The bindings that it may set.
    pub bindings: Vec<String>,
}
