//! A system's credentials: fetched once, attached to its requests, and masked in its replies.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use enact_contract::envelope::Next;
use enact_contract::mask::Mask;
use enact_contract::{Code, Error, Result};
use http::header::{COOKIE, HeaderValue};
use secrecy::ExposeSecret;

use super::{Endpoint, Sender};
use crate::auth::{Credential, Secret, SignIn};
use crate::config::{LONE_ENVIRONMENT, SecretSource, Stamp};
use crate::wire::set_parameter;

/// What credentials were made from: a version of each file, and of a user's own secret.
type Basis = (Vec<Stamp>, i64);
/// Locked while it is renewed, so that parallel calls do not each sign in and end one another's sessions.
type Slot = Arc<tokio::sync::Mutex<Option<(Basis, Used)>>>;

/// By user; under the empty name if all share one.
#[derive(Default)]
pub(super) struct Credentials(Mutex<HashMap<String, Slot>>);

/// The credentials that a request goes with.
#[derive(Clone)]
pub(super) struct Used(Arc<Made>);

#[derive(Default)]
struct Made {
    /// One for each method of the system's `auth`.
    credentials: Vec<Credential>,
    mask: Mask,
}

impl Endpoint {
    fn slot(&self, sender: &Sender) -> Slot {
        let user = if self.site.auth.is_per_user() { &sender.user } else { "" };
        self.credentials.0.lock().expect("no holder panics").entry(user.to_owned()).or_default().clone()
    }

    pub(super) async fn credentials_for(&self, sender: &Sender) -> Result<Used> {
        let (mut basis, mut own) = (Basis::default(), None);
        for method in &self.site.auth.methods {
            match &method.secret {
                SecretSource::File(path) => basis.0.push(Stamp::of(&self.sources.path(path))),
                SecretSource::PerUser => {
                    let given = sender.systems.own_secret(&sender.user, &self.site).await?;
                    let (given_at, secret) =
                        given.ok_or_else(|| self.unconnected(&format!("{} has given none", sender.user)))?;
                    (basis.1, own) = (given_at, Some(secret));
                }
                SecretSource::Env(_) | SecretSource::Stored => {}
            }
        }
        let slot = self.slot(sender);
        let mut cached = slot.lock().await;
        if let Some((known, used)) = &*cached
            && *known == basis
            && used.renew_at().is_none_or(|at| sender.systems.clock.now() < at)
        {
            return Ok(used.clone());
        }
        let used = self.sign_in(sender, own).await?;
        *cached = Some((basis, used.clone()));
        Ok(used)
    }

    async fn sign_in(&self, sender: &Sender, own: Option<Secret>) -> Result<Used> {
        let mut made = Made::default();
        for (place, method) in self.site.auth.methods.iter().enumerate() {
            let secret = match &own {
                Some(own) if method.is_per_user() => own.clone(),
                _ => self.shared_secret(place).await?,
            };
            let (user, wire, clock) = (&sender.user, &self.wire, &sender.systems.clock);
            let sign_in = SignIn { secret, user, is_per_user: method.is_per_user(), wire, clock };
            let credential = method.authenticator.credential(sign_in).await;
            let credential = credential.map_err(|error| self.with_way_out(error, sender))?;
            made.mask = made.mask.joined(&credential.mask).into_owned();
            made.credentials.push(credential);
        }
        Ok(Used(Arc::new(made)))
    }

    /// Whether every secret that all users share can be had.
    pub(super) async fn check_secrets(&self) -> Result<()> {
        for (place, method) in self.site.auth.methods.iter().enumerate() {
            if !method.is_per_user() {
                self.shared_secret(place).await?;
            }
        }
        Ok(())
    }

    async fn shared_secret(&self, place: usize) -> Result<Secret> {
        let system = &self.site.system;
        let fetched = match &self.site.auth.methods[place].secret {
            SecretSource::Stored => {
                let (secrets, account) = (self.sources.secrets.clone(), self.site.account(place));
                let stored =
                    tokio::task::spawn_blocking(move || secrets.stored(&account)).await.map_err(Error::internal)?;
                let add = format!("ask the user to run `enact system add {system} --url URL --secret-stdin`");
                stored.and_then(|secret| {
                    secret.ok_or_else(|| Code::LoginRequired.error("none is stored for its address").hint(add))
                })
            }
            source => self.sources.read(source),
        };
        fetched.map(|text| Secret { username: None, text }).map_err(|cause| {
            let mut error = Code::LoginRequired.error(format!("the secret of {system} is not available: {cause}"));
            error.hint.clone_from(&cause.hint);
            error
        })
    }

    /// Takes in a system's refusal. A token that the system had issued is dropped, so that the next try gets a new
    /// one. Unless the gateway `tries_again` itself, as it never does with a write, the caller is told to.
    pub(super) async fn reconsider(&self, mut error: Error, sender: &Sender, used: &Used, tries_again: bool) -> Error {
        if error.code != Code::LoginRequired {
            return error;
        }
        if used.can_lapse() {
            // Another call may have renewed it already.
            self.slot(sender).lock().await.take_if(|(_, cached)| Arc::ptr_eq(&cached.0, &used.0));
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

impl Used {
    pub fn secrets(&self) -> &Mask {
        &self.0.mask
    }

    /// Hides them and the call's secret arguments.
    pub fn mask<'a>(&'a self, sender: &'a Sender) -> Cow<'a, Mask> {
        self.0.mask.joined(&sender.mask)
    }

    /// Whether the system issued one, so that a refusal may mean no more than that it has lapsed.
    pub fn can_lapse(&self) -> bool {
        self.renew_at().is_some()
    }

    fn renew_at(&self) -> Option<i64> {
        self.0.credentials.iter().filter_map(|credential| credential.renew_at).min()
    }

    /// Signatures come last, since they cover the rest.
    pub fn attach(&self, request: &mut reqwest::Request, endpoint: &Endpoint, now: i64) -> Result<()> {
        for credential in &self.0.credentials {
            if let Some((name, secret)) = &credential.query {
                set_parameter(request.url_mut(), name, secret.expose_secret());
            }
            if let Some((name, value)) = &credential.header {
                let value = match request.headers().get(COOKIE) {
                    Some(others) if name == COOKIE => before_other_cookies(value, others)?,
                    _ => value.clone(),
                };
                request.headers_mut().insert(name, value);
            }
        }
        for (credential, method) in self.0.credentials.iter().zip(&endpoint.site.auth.methods) {
            if let Some(key) = &credential.key {
                method.authenticator.sign(request, &endpoint.wire, key, now)?;
            }
        }
        Ok(())
    }
}

/// A request has one `Cookie` header. A cookie of the same name gives way to the credential.
fn before_other_cookies(own: &HeaderValue, others: &HeaderValue) -> Result<HeaderValue> {
    let (own, others) = (String::from_utf8_lossy(own.as_bytes()), String::from_utf8_lossy(others.as_bytes()));
    let others = others.split("; ").filter(|other| other.split('=').next() != own.split('=').next());
    let all: Vec<&str> = [&*own].into_iter().chain(others).collect();
    let mut value = HeaderValue::from_bytes(all.join("; ").as_bytes()).map_err(Error::internal)?;
    value.set_sensitive(true);
    Ok(value)
}
