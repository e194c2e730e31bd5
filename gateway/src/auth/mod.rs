//! `auth = { kind = … }`: one `Authenticator` for each kind of credential.

mod fixed;
mod hmac;
mod issued;
mod jwt;
mod login;
mod oauth2;
mod settings;

use std::fmt::Debug;
use std::sync::Arc;

use enact_contract::Result;
use enact_contract::mask::Mask;
use futures_util::future::BoxFuture;
use http::header::{HeaderName, HeaderValue};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use url::Url;

pub use self::settings::{Auth, Method};
use crate::clock::Clock;
use crate::wire::Wire;

type Parse = fn(toml::Table) -> Result<Arc<dyn Authenticator>, String>;

/// Each kind's name, and the type that its other keys are read into.
const KINDS: &[(&str, Parse)] = &[
    ("bearer", parse::<fixed::Bearer>),
    ("header", parse::<fixed::Header>),
    ("basic", parse::<fixed::Basic>),
    ("query", parse::<fixed::Query>),
    ("cookie", parse::<fixed::Cookie>),
    ("oauth2", parse::<oauth2::OAuth2>),
    ("jwt", parse::<jwt::Jwt>),
    ("login", parse::<login::Login>),
    ("hmac", parse::<hmac::Signature>),
];

fn parse<A: Authenticator + DeserializeOwned + 'static>(table: toml::Table) -> Result<Arc<dyn Authenticator>, String> {
    Ok(Arc::new(table.try_into::<A>().map_err(|error| error.message().to_owned())?))
}

pub(crate) trait Authenticator: Debug + Send + Sync {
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
    fn sign(&self, _request: &mut reqwest::Request, _wire: &Wire, _key: &Secret, _now: i64) -> Result<()> {
        Ok(())
    }

    /// Whether a request's body must be at hand before it is sent, which a streamed file's is not.
    fn signs_bodies(&self) -> bool {
        false
    }
}

/// A secret, and the name that goes with it where a user gave their own.
#[derive(Clone)]
pub struct Secret {
    pub username: Option<String>,
    pub text: SecretString,
}

/// What requests carry.
#[derive(Default)]
pub(crate) struct Credential {
    pub header: Option<(HeaderName, HeaderValue)>,
    pub query: Option<(String, SecretString)>,
    /// For a signature, which is made anew for each request.
    pub key: Option<Secret>,
    pub mask: Mask,
    /// For one that the system issued: when to ask for the next.
    pub renew_at: Option<i64>,
}

/// What a credential is made from.
pub(crate) struct SignIn<'a> {
    pub secret: Secret,
    /// The caller, and whether the secret is their own.
    pub user: &'a str,
    pub is_per_user: bool,
    pub wire: &'a Wire,
    pub clock: &'a Clock,
}

impl SignIn<'_> {
    fn secret_text(&self) -> &str {
        self.secret.text.expose_secret()
    }

    /// The name that was given with the secret, or else the one in the settings, or else the caller's.
    fn name<'a>(&'a self, in_settings: Option<&'a str>) -> &'a str {
        self.secret.username.as_deref().or(in_settings).unwrap_or(self.user)
    }

    /// Hides the secret.
    fn mask(&self) -> Mask {
        let mut mask = Mask::default();
        mask.add(self.secret_text());
        mask
    }

    fn in_header(&self, name: &str, value: &str) -> Result<Credential> {
        let header = Some(self.wire.secret_header(name, value)?);
        Ok(Credential { header, mask: self.mask(), ..Credential::default() })
    }
}
