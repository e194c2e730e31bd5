//! A browser's sign-in: by password or by a single-use link, and the session that any way of signing in ends in.

use std::time::Duration;

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use enact_contract::text::shorten;
use enact_contract::{Code, Error, Result};
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::Semaphore;

use super::People;
use crate::audit::Entry;
use crate::clock::millis;
use crate::policy::{Caller, Terms, Token, TokenKind};
use crate::store::{Batch, sql};
use crate::vault::sha256;

const SHORTEST_PASSWORD: usize = 8;
const LINK_LIFE: Duration = Duration::from_secs(600);
/// How long after signing in a person may do what an agent at their browser must not.
const FRESH_FOR: Duration = Duration::from_secs(600);
const MOST_FAILURES: i64 = 10;
const FAILURES_COUNT_FOR: Duration = Duration::from_secs(300);
/// A hash takes a core and 19 MB, and anyone can ask for one.
static HASHING: Semaphore = Semaphore::const_new(1);

/// Someone who has signed in with a browser. Only a session's cookie gives one, and confirming takes one.
pub struct BrowserUser {
    caller: Caller,
    is_fresh: bool,
}

impl BrowserUser {
    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    /// Whether they have proved who they are in the last ten minutes. Standalone mode does not ask.
    pub fn is_fresh(&self) -> bool {
        self.is_fresh
    }
}

pub fn check_password(password: SecretString) -> Result<SecretString> {
    let is_long = password.expose_secret().chars().count() >= SHORTEST_PASSWORD;
    is_long
        .then_some(password)
        .ok_or_else(|| Error::invalid(format!("a password needs at least {SHORTEST_PASSWORD} characters")))
}

impl People {
    /// A team's groups may come from the identity provider, and are read again at each sign-in.
    pub(crate) fn session_life(&self) -> Duration {
        Duration::from_secs(if self.is_team { 12 * 3600 } else { 30 * 24 * 3600 })
    }

    /// It also signs the user out of every browser. `by` is who the audit names.
    pub async fn set_password(&self, user: &str, password: SecretString, by: &str) -> Result<()> {
        let password = check_password(password)?;
        let hash =
            move || Argon2::default().hash_password(password.expose_secret().as_bytes()).map(|hash| hash.to_string());
        let hash = tokio::task::spawn_blocking(hash).await.map_err(Error::internal)?.map_err(Error::internal)?;
        let batch = Batch::from(sql!("UPDATE people SET password = $2 WHERE name = $1", user, hash));
        self.audit
            .commit_change(
                batch.then(TokenKind::Session.end_all(user)),
                &mut Entry::of_change(by, "user password", user.to_owned()),
            )
            .await
    }

    pub(crate) async fn password_hash(&self, user: &str) -> Result<Option<String>> {
        self.store
            .one(sql!("SELECT password FROM people WHERE name = $1", user))
            .await?
            .map_or(Ok(None), |row| row.get(0))
    }

    pub(crate) async fn browser_user(&self, session: &str) -> Result<Option<BrowserUser>> {
        let signed_in = |caller: Caller| {
            let proved_at = caller.token.as_ref().filter(|token| token.kind == TokenKind::Session)?.created_at;
            Some(BrowserUser { is_fresh: !self.is_team || self.clock.now() - proved_at <= millis(FRESH_FOR), caller })
        };
        Ok(self.holder(&sha256(session.as_bytes())).await?.and_then(signed_in))
    }

    /// For someone who proved who they are, by `means`, at `proved_at`.
    pub(super) async fn open_session(&self, user: &str, means: &str, proved_at: i64) -> Result<SecretString> {
        let person = self.known_person(user).await?;
        if person.disabled || person.confirmers.is_some() {
            let why = if person.disabled { "is disabled" } else { "is a service account, which has no browser" };
            return Err(self.failed_sign_in(user, means, Code::Forbidden.error(format!("{user} {why}"))).await);
        }
        let (token, secret) =
            self.mint(TokenKind::Session, user, self.clock.after(self.session_life()), Terms::default());
        let entry = Entry { routine: !self.is_team, ..Entry::of_change(user, "sign-in", means.to_owned()) };
        let batch = Batch::from(Token { created_at: proved_at, ..token }.insert()).then(entry.insert(self.clock.now()));
        self.store.commit(batch).await.map(|()| secret)
    }

    /// Puts it on record. A name that is nobody's is left out, since it may be a password in the wrong field.
    pub(super) async fn failed_sign_in(&self, user: &str, means: &str, error: Error) -> Error {
        let user = if matches!(self.person(user).await, Ok(Some(_))) { user } else { "(unknown)" };
        let entry =
            Entry { outcome: Some(error.code.to_string()), ..Entry::of_change(user, "sign-in", means.to_owned()) };
        self.audit.record(&entry).await.err().unwrap_or(error)
    }

    pub(crate) async fn sign_in_link(&self, user: &str) -> Result<SecretString> {
        let (token, secret) = self.mint(TokenKind::Link, user, self.clock.after(LINK_LIFE), Terms::default());
        self.store.commit(token.insert().into()).await.map(|()| secret)
    }

    /// Spends a sign-in link, and gives the new session.
    pub(crate) async fn sign_in_by_link(&self, link: &str) -> Result<Option<SecretString>> {
        let token = self.holder(&sha256(link.as_bytes())).await?.and_then(|caller| caller.token);
        let Some(token) = token.filter(|token| token.kind == TokenKind::Link) else { return Ok(None) };
        if !self.spend(link, LINK_LIFE).await? {
            return Ok(None);
        }
        self.open_session(&token.user, "link", self.clock.now()).await.map(Some)
    }

    pub(crate) async fn sign_in_by_password(&self, user: &str, password: SecretString) -> Result<SecretString> {
        let busy = || Code::RateLimited.error("too many people are signing in; try again in a moment");
        let turn = tokio::time::timeout(Duration::from_secs(10), HASHING.acquire()).await.map_err(|_| busy())?;
        // An attempt counts as a failure until it succeeds, so that attempts at once on several replicas count too.
        let (who, now) = (self.vault.fingerprint(&("attempt", shorten(user, 200))), self.clock.now());
        let recent =
            sql!("SELECT COUNT(*) FROM attempts WHERE person = $1 AND at > $2", &who, now - millis(FAILURES_COUNT_FOR));
        if self.store.number(recent).await? >= MOST_FAILURES {
            return Err(Code::RateLimited.error("too many wrong passwords; try again in five minutes"));
        }
        self.store.commit(sql!("INSERT INTO attempts VALUES ($1, $2)", &who, now).into()).await?;

        let stored = self.password_hash(user).await?;
        let verify = move || {
            let _turn = turn;
            let password = password.expose_secret().as_bytes();
            match stored.as_deref().map(PasswordHash::new) {
                Some(Ok(hash)) => Argon2::default().verify_password(password, &hash).is_ok(),
                // Hashing anyway keeps the time taken from telling which users exist.
                _ => std::hint::black_box(Argon2::default().hash_password(password)).is_ok_and(|_| false),
            }
        };
        if !tokio::task::spawn_blocking(verify).await.map_err(Error::internal)? {
            let wrong = Code::LoginRequired.error("the user name or the password is wrong");
            return Err(self.failed_sign_in(user, "password", wrong).await);
        }
        self.store.commit(sql!("DELETE FROM attempts WHERE person = $1", who).into()).await?;
        self.check_vouched_for(user).await?;
        self.open_session(user, "password", now).await
    }

    pub(crate) async fn sign_out(&self, session: &str) -> Result<()> {
        let text = "DELETE FROM credentials WHERE hash = $1 AND kind = $2";
        self.store.commit(sql!(text, sha256(session.as_bytes()), TokenKind::Session.to_string()).into()).await
    }
}
