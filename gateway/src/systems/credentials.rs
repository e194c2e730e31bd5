//! A system's secret: fetched once, attached to its requests, and masked in its replies.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use enact_contract::mask::Mask;
use enact_contract::text::decode;
use enact_contract::{Code, Error, Result};
use http::header::{AUTHORIZATION, HeaderName, HeaderValue};
use secrecy::{ExposeSecret, SecretString};

use super::Endpoint;
use crate::config::{Auth, SecretSource, Stamp};

/// Where the process that holds the gateway keeps secrets. Both calls may block.
pub trait Secrets: Send + Sync {
    fn variable(&self, name: &str) -> Result<SecretString>;
    fn stored(&self, account: &str) -> Result<Option<SecretString>>;
}

#[derive(Default)]
pub(super) struct Credential {
    pub header: Option<(HeaderName, HeaderValue)>,
    pub query: Option<(String, SecretString)>,
    pub mask: Mask,
}

/// A secret as a file or a pipe gives it, without the line's end.
pub fn secret_text(source: &str, bytes: &[u8]) -> Result<SecretString> {
    match decode(source, bytes)?.trim() {
        "" => Err(Error::invalid(format!("{source} holds no secret"))),
        text if text.contains(char::is_control) => {
            Err(Error::invalid(format!("{source} must hold the secret alone, on one line")))
        }
        text => Ok(text.into()),
    }
}

impl Endpoint {
    pub(super) async fn credential(&self) -> Result<Arc<Credential>> {
        // A secret in a file is read again when the file is rotated.
        let stamp = match self.site.auth.secret() {
            Some(SecretSource::File(path)) => Stamp::of(&self.folder.join(path)),
            _ => Stamp::default(),
        };
        let mut cached = self.credential.lock().await;
        if let Some((_, credential)) = cached.as_ref().filter(|(known, _)| *known == stamp) {
            return Ok(credential.clone());
        }
        let credential = match self.site.auth.secret() {
            Some(source) => self.attach(&self.fetch_secret(source).await?)?,
            None => Credential::default(),
        };
        Ok(cached.insert((stamp, Arc::new(credential))).1.clone())
    }

    async fn fetch_secret(&self, source: &SecretSource) -> Result<SecretString> {
        let system = &self.site.system;
        let fetched = match source {
            SecretSource::Env(name) => {
                self.secrets.variable(name).and_then(|secret| secret_text(name, secret.expose_secret().as_bytes()))
            }
            SecretSource::File(path) => {
                let path = self.folder.join(path);
                std::fs::read(&path)
                    .map_err(|cause| crate::unusable(&path, cause))
                    .and_then(|bytes| secret_text(&path.display().to_string(), &bytes))
            }
            SecretSource::Stored(_) => {
                let (secrets, account) = (self.secrets.clone(), self.site.account());
                let stored =
                    tokio::task::spawn_blocking(move || secrets.stored(&account)).await.map_err(Error::internal)?;
                let add = format!("ask the user to run `enact system add {system} --url URL --secret-stdin`");
                stored.and_then(|secret| {
                    secret.ok_or_else(|| Code::LoginRequired.error("none is stored for its address").hint(add))
                })
            }
        };
        fetched.map_err(|cause| {
            let mut error = Code::LoginRequired.error(format!("the secret of {system} is not available: {cause}"));
            error.hint.clone_from(&cause.hint);
            error
        })
    }

    fn attach(&self, secret: &SecretString) -> Result<Credential> {
        let text = secret.expose_secret();
        let mut credential = Credential::default();
        credential.mask.add(text);
        let (name, value) = match &self.site.auth {
            Auth::None {} => return Ok(credential),
            Auth::Query { name, .. } => {
                return Ok(Credential { query: Some((name.clone(), secret.clone())), ..credential });
            }
            Auth::Bearer { .. } => (AUTHORIZATION.as_str(), format!("Bearer {text}")),
            Auth::Header { name, prefix, .. } => {
                (name.as_str(), format!("{}{text}", prefix.as_deref().unwrap_or_default()))
            }
            Auth::Basic { username, .. } => {
                let pair = format!("{username}:{text}");
                credential.mask.add(&pair);
                (AUTHORIZATION.as_str(), format!("Basic {}", STANDARD.encode(pair)))
            }
        };
        let unfit =
            || Code::LoginRequired.error(format!("the credentials of {} cannot stand in a header", self.site.system));
        let mut value = HeaderValue::from_bytes(value.as_bytes()).map_err(|_| unfit())?;
        value.set_sensitive(true);
        Ok(Credential { header: Some((name.parse().map_err(|_| unfit())?, value)), ..credential })
    }
}
