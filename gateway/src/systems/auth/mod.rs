//! `auth = { kind = … }`: one `Authenticator` for each kind of credential.

mod fixed;
mod hmac;
mod issued;
mod jwt;
mod login;
mod oauth2;

use std::fmt::Debug;
use std::sync::Arc;

use enact_contract::Result;
use enact_contract::mask::Mask;
use futures_util::future::BoxFuture;
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::Url;

use super::credentials::Credential;
use super::{Endpoint, Secret, Sender};
use crate::config::SecretSource;

type Parse = fn(toml::Table) -> Result<Arc<dyn Authenticator>, String>;

/// Each kind's name, and the type that its other keys are read into.
const KINDS: &[(&str, Parse)] = &[
    ("bearer", parse::<fixed::Bearer>),
    ("header", parse::<fixed::Header>),
    ("basic", parse::<fixed::Basic>),
    ("query", parse::<fixed::Query>),
    ("oauth2", parse::<oauth2::OAuth2>),
    ("jwt", parse::<jwt::Jwt>),
    ("login", parse::<login::Login>),
    ("hmac", parse::<hmac::Signature>),
];
const NO_AUTH: &str = "none";

pub(super) trait Authenticator: Debug + Send + Sync {
    /// Turns the secret into what requests carry. The result is kept until it lapses or the secret changes.
    fn credential<'a>(&'a self, sign_in: SignIn<'a>) -> BoxFuture<'a, Result<Credential>>;

    /// What is wrong in its settings, in words that follow the kind's name. `is_shared` unless `per_user` is set.
    fn check(&self, _is_shared: bool) -> Result<(), String> {
        Ok(())
    }

    /// Where the secret goes, if not only to the system itself.
    fn token_url(&self) -> Option<&Url> {
        None
    }

    /// Called for each request, as it is sent, if the credential has a `key`.
    fn sign(&self, _request: &mut reqwest::Request, _endpoint: &Endpoint, _key: &Secret, _now: i64) -> Result<()> {
        Ok(())
    }

    /// Whether a request's body must be at hand before it is sent, which a streamed file's is not.
    fn signs_bodies(&self) -> bool {
        false
    }
}

/// What a credential is made from.
pub(super) struct SignIn<'a> {
    pub secret: Secret,
    pub endpoint: &'a Endpoint,
    pub sender: &'a Sender,
}

impl SignIn<'_> {
    fn secret_text(&self) -> &str {
        self.secret.text.expose_secret()
    }

    /// Hides the secret.
    fn mask(&self) -> Mask {
        let mut mask = Mask::default();
        mask.add(self.secret_text());
        mask
    }

    fn in_header(&self, name: &str, value: &str) -> Result<Credential> {
        Ok(Credential { header: Some(self.endpoint.header(name, value)?), mask: self.mask(), ..Credential::default() })
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "toml::Table")]
pub struct Auth {
    #[serde(skip)]
    kind: &'static str,
    /// This and the secret are None only where the kind is `none`.
    pub(super) authenticator: Option<Arc<dyn Authenticator>>,
    pub secret: Option<SecretSource>,
}

impl Default for Auth {
    fn default() -> Self {
        Auth { kind: NO_AUTH, authenticator: None, secret: None }
    }
}

fn parse<A: Authenticator + DeserializeOwned + 'static>(table: toml::Table) -> Result<Arc<dyn Authenticator>, String> {
    Ok(Arc::new(table.try_into::<A>().map_err(|error| error.message().to_owned())?))
}

impl TryFrom<toml::Table> for Auth {
    type Error = String;

    fn try_from(mut table: toml::Table) -> Result<Self, String> {
        let secret =
            match (table.remove("secret"), table.remove("per_user").filter(|flag| flag.as_bool() != Some(false))) {
                (Some(_), Some(_)) => return Err("give either `secret` or `per_user`".into()),
                (None, Some(toml::Value::Boolean(true))) => Some(SecretSource::PerUser),
                (None, Some(_)) => return Err("`per_user` is true or false".into()),
                (secret, None) => secret.map(SecretSource::try_from).transpose()?,
            };
        let kind = table.remove("kind").ok_or("missing field `kind`")?;
        let mut auth = Auth { secret, ..Auth::default() };
        match KINDS.iter().find(|(name, _)| kind.as_str() == Some(name)) {
            Some((name, parse)) => (auth.kind, auth.authenticator) = (name, Some(parse(table)?)),
            None if kind.as_str() == Some(NO_AUTH) => {}
            None => {
                let known = Vec::from_iter(KINDS.iter().map(|(name, _)| *name)).join("`, `");
                return Err(format!("there is no auth of kind {kind}; expected one of `{NO_AUTH}`, `{known}`"));
            }
        }
        auth.check().map_err(|cause| format!("auth of kind `{}` {cause}", auth.kind))?;
        Ok(auth)
    }
}

impl Auth {
    fn check(&self) -> Result<(), String> {
        match (&self.authenticator, &self.secret) {
            (None, None) => Ok(()),
            (None, Some(_)) => Err("takes no secret".into()),
            (Some(_), None) => Err("needs a `secret`, or `per_user = true`".into()),
            (Some(authenticator), Some(_)) => authenticator.check(!self.is_per_user()),
        }
    }

    pub fn kind(&self) -> &'static str {
        self.kind
    }

    pub fn is_per_user(&self) -> bool {
        matches!(self.secret, Some(SecretSource::PerUser))
    }

    pub fn token_url(&self) -> Option<&Url> {
        self.authenticator.as_ref()?.token_url()
    }

    pub fn signs_bodies(&self) -> bool {
        self.authenticator.as_ref().is_some_and(|authenticator| authenticator.signs_bodies())
    }
}
