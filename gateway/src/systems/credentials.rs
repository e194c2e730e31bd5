//! A system's credentials: fetched once, attached to its requests, and masked in its replies.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use enact_contract::envelope::Next;
use enact_contract::mask::Mask;
use enact_contract::{Code, Error, Result};
use http::header::{HeaderName, HeaderValue};
use secrecy::SecretString;

use super::auth::SignIn;
use super::{Endpoint, Sender};
use crate::config::{LONE_ENVIRONMENT, SecretSource, Stamp};

/// A secret, and the name that goes with it where a user gave their own.
#[derive(Clone)]
pub struct Secret {
    pub username: Option<String>,
    pub text: SecretString,
}

#[derive(Default)]
pub(super) struct Credential {
    pub header: Option<(HeaderName, HeaderValue)>,
    pub query: Option<(String, SecretString)>,
    /// For a signature, which is made anew for each request.
    pub key: Option<Secret>,
    pub mask: Mask,
    /// For one that the system issued: when to ask for the next.
    pub renew_at: Option<i64>,
}

/// What a credential was made from: a version of a file, or of a user's own secret.
type Basis = (Stamp, i64);
/// Locked while it is renewed, so that parallel calls do not each sign in and end one another's sessions.
type Slot = Arc<tokio::sync::Mutex<Option<(Basis, Arc<Credential>)>>>;

/// By user; under the empty name if all share one.
#[derive(Default)]
pub(super) struct Credentials(Mutex<HashMap<String, Slot>>);

impl Endpoint {
    fn slot(&self, sender: &Sender) -> Slot {
        let user = if self.site.auth.is_per_user() { &sender.user } else { "" };
        self.credentials.0.lock().expect("no holder panics").entry(user.to_owned()).or_default().clone()
    }

    pub(super) async fn credential(&self, sender: &Sender) -> Result<Arc<Credential>> {
        let (basis, own) = match &self.site.auth.secret {
            Some(SecretSource::File(path)) => ((Stamp::of(&self.sources.path(path)), 0), None),
            Some(SecretSource::PerUser) => {
                let own = sender.systems.own_secret(&sender.user, &self.site).await?;
                let (given_at, own) =
                    own.ok_or_else(|| self.unconnected(&format!("{} has given none", sender.user)))?;
                ((Stamp::default(), given_at), Some(own))
            }
            _ => Default::default(),
        };
        let slot = self.slot(sender);
        let mut cached = slot.lock().await;
        let is_good = |(known, credential): &&(Basis, Arc<Credential>)| {
            *known == basis && credential.renew_at.is_none_or(|at| sender.systems.clock.now() < at)
        };
        if let Some((_, credential)) = cached.as_ref().filter(is_good) {
            return Ok(credential.clone());
        }
        let secret = match own {
            Some(own) => Some(own),
            None => self.shared_secret().await?,
        };
        let credential = match (&self.site.auth.authenticator, secret) {
            (Some(authenticator), Some(secret)) => {
                let made = authenticator.credential(SignIn { secret, endpoint: self, sender }).await;
                made.map_err(|error| self.with_way_out(error, sender))?
            }
            _ => Credential::default(),
        };
        Ok(cached.insert((basis, Arc::new(credential))).1.clone())
    }

    /// None where there is no secret, or each user has their own.
    pub(super) async fn shared_secret(&self) -> Result<Option<Secret>> {
        let system = &self.site.system;
        let fetched = match &self.site.auth.secret {
            None | Some(SecretSource::PerUser) => return Ok(None),
            Some(SecretSource::Stored) => {
                let (secrets, account) = (self.sources.secrets.clone(), self.site.account());
                let stored =
                    tokio::task::spawn_blocking(move || secrets.stored(&account)).await.map_err(Error::internal)?;
                let add = format!("ask the user to run `enact system add {system} --url URL --secret-stdin`");
                stored.and_then(|secret| {
                    secret.ok_or_else(|| Code::LoginRequired.error("none is stored for its address").hint(add))
                })
            }
            Some(source) => self.sources.read(source),
        };
        fetched.map(|text| Some(Secret { username: None, text })).map_err(|cause| {
            let mut error = Code::LoginRequired.error(format!("the secret of {system} is not available: {cause}"));
            error.hint.clone_from(&cause.hint);
            error
        })
    }

    pub(super) fn header(&self, name: &str, value: &str) -> Result<(HeaderName, HeaderValue)> {
        let unfit = || {
            Code::LoginRequired
                .error(format!("the credentials of {} cannot stand in a header", self.site.system))
                .hint("check the secret, and the header's name in the system's `auth`")
        };
        let mut value = HeaderValue::from_bytes(value.as_bytes()).map_err(|_| unfit())?;
        value.set_sensitive(true);
        Ok((name.parse().map_err(|_| unfit())?, value))
    }

    /// Takes in a system's refusal. A token that the system had issued is dropped, so that the next try gets a new
    /// one. Unless the gateway `tries_again` itself, as it never does with a write, the caller is told to.
    pub async fn reconsider(&self, mut error: Error, sender: &Sender, used: &Used, tries_again: bool) -> Error {
        if error.code != Code::LoginRequired {
            return error;
        }
        if used.0.renew_at.is_some() {
            // Another call may have renewed it already.
            self.slot(sender).lock().await.take_if(|(_, cached)| Arc::ptr_eq(cached, &used.0));
            if !tries_again {
                error.code = Code::Unavailable;
                return error.hint("its session had ended, and Enact will sign in again; run the command again");
            }
        }
        self.with_way_out(error, sender)
    }

    fn with_way_out(&self, error: Error, sender: &Sender) -> Error {
        let system = &self.site.system;
        if error.code != Code::LoginRequired || error.hint.is_some() {
            error
        } else if self.site.auth.is_per_user() {
            let mut refused = self.unconnected(&error.message);
            (refused.layer, refused.status, refused.sent) = (error.layer, error.status, error.sent);
            refused
        } else if sender.systems.is_team {
            error.hint(format!("{system} did not accept the gateway's credentials; tell the gateway's operator"))
        } else {
            error.hint(format!(
                "{system} did not accept the stored credentials; ask the user to renew them with `enact system add {system} --url URL --secret-stdin`"
            ))
        }
    }

    fn unconnected(&self, why: &str) -> Error {
        let (system, env) = (self.site.system.as_str(), self.site.env.as_str());
        let env = if env == LONE_ENVIRONMENT { Vec::new() } else { vec!["--env", env] };
        let connect = [vec!["system", "connect", system], env, vec!["--secret-stdin"]].concat();
        Code::LoginRequired
            .error(format!("{system} takes each user's own credentials, and {why}"))
            .then(Next::new(connect, "Ask the user to run this in their own terminal; never ask for the secret."))
    }
}

/// The credential that a request went with.
pub struct Used(pub(super) Arc<Credential>);

impl Used {
    /// Hides it and the call's secret arguments.
    pub fn mask<'a>(&'a self, sender: &'a Sender) -> std::borrow::Cow<'a, Mask> {
        self.0.mask.joined(&sender.mask)
    }

    /// Whether the system issued it, so that a refusal may mean no more than that it has lapsed.
    pub fn can_lapse(&self) -> bool {
        self.0.renew_at.is_some()
    }
}
