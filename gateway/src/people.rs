//! Users, and the credentials that stand for them. A token never becomes a browser's sign-in.

use std::num::NonZeroU32;
use std::time::Duration;

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use enact_contract::{Code, Error, Result};
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use secrecy::{ExposeSecret, SecretString};

use crate::Gateway;
use crate::api::Caller;
use crate::store::{Batch, Param, sql};
use crate::vault::{random_word, sha256};

const SHORTEST_PASSWORD: usize = 8;
pub const SESSION_LIFE: Duration = Duration::from_secs(30 * 24 * 3600);

/// Someone who has signed in with a browser. Only a session's cookie gives one, and confirming takes one.
pub struct BrowserUser(Caller);

impl BrowserUser {
    pub fn caller(&self) -> &Caller {
        &self.0
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Token,
    Session,
    Link,
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Kind::Token => "token",
            Kind::Session => "session",
            Kind::Link => "link",
        }
    }

    fn life(self) -> Duration {
        match self {
            Kind::Token => Duration::from_secs(90 * 24 * 3600),
            Kind::Session => SESSION_LIFE,
            Kind::Link => Duration::from_secs(600),
        }
    }
}

/// Password attempts, for each user name.
pub struct Throttle(DefaultKeyedRateLimiter<String>);

impl Default for Throttle {
    fn default() -> Self {
        Throttle(RateLimiter::keyed(Quota::per_minute(NonZeroU32::new(10).expect("it is not zero"))))
    }
}

impl Gateway {
    pub async fn put_person(&self, person: &Caller) -> Result<()> {
        let text = "INSERT INTO people (name, record) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET record = excluded.record";
        self.store.commit(Batch::from(sql!(text, &person.user, Param::json(person))).durable()).await
    }

    /// It also signs the user out of every browser.
    pub async fn set_password(&self, user: &str, password: SecretString) -> Result<()> {
        if password.expose_secret().chars().count() < SHORTEST_PASSWORD {
            return Err(Error::invalid(format!("a password needs at least {SHORTEST_PASSWORD} characters")));
        }
        let hash =
            move || Argon2::default().hash_password(password.expose_secret().as_bytes()).map(|hash| hash.to_string());
        let hash = tokio::task::spawn_blocking(hash).await.map_err(Error::internal)?.map_err(Error::internal)?;
        let batch = Batch::from(sql!("UPDATE people SET password = $2 WHERE name = $1", user, hash));
        self.store
            .commit(
                batch
                    .then(sql!("DELETE FROM credentials WHERE person = $1 AND kind = $2", user, Kind::Session.name()))
                    .durable(),
            )
            .await
    }

    pub(crate) async fn password_hash(&self, user: &str) -> Result<Option<String>> {
        self.store
            .one(sql!("SELECT password FROM people WHERE name = $1", user))
            .await?
            .map_or(Ok(None), |row| row.get(0))
    }

    pub async fn create_token(&self, user: &str) -> Result<SecretString> {
        if self.store.one(sql!("SELECT name FROM people WHERE name = $1", user)).await?.is_none() {
            return Err(Code::NotFound.error(format!("there is no user {user}")));
        }
        self.issue(Kind::Token, user).await
    }

    pub(crate) async fn issue(&self, kind: Kind, user: &str) -> Result<SecretString> {
        let secret = format!("enact_{}_{}", kind.name(), random_word::<40>());
        let insert = sql!(
            "INSERT INTO credentials VALUES ($1, $2, $3, $4)",
            sha256(secret.as_bytes()),
            kind.name(),
            user,
            self.clock.after(kind.life())
        );
        self.store.commit(insert.into()).await.map(|()| secret.into())
    }

    pub(crate) async fn holder(&self, kind: Kind, secret: &str) -> Result<Option<Caller>> {
        let text = "SELECT record FROM credentials JOIN people ON name = person WHERE hash = $1 AND kind = $2 AND expires_at > $3";
        self.store
            .one(sql!(text, sha256(secret.as_bytes()), kind.name(), self.clock.now()))
            .await?
            .map(|row| row.json(0))
            .transpose()
    }

    pub(crate) async fn browser_user(&self, session: &str) -> Result<Option<BrowserUser>> {
        Ok(self.holder(Kind::Session, session).await?.map(BrowserUser))
    }

    /// Spends a sign-in link, and gives the new session.
    pub(crate) async fn sign_in_by_link(&self, link: &str) -> Result<Option<SecretString>> {
        let Some(person) = self.holder(Kind::Link, link).await? else { return Ok(None) };
        let spend = sql!(
            "INSERT INTO spent_links VALUES ($1, $2)",
            sha256(link.as_bytes()),
            self.clock.after(Kind::Link.life())
        );
        if !self.store.try_commit(spend.into()).await? {
            return Ok(None);
        }
        self.issue(Kind::Session, &person.user).await.map(Some)
    }

    pub(crate) async fn sign_in_by_password(&self, user: &str, password: SecretString) -> Result<SecretString> {
        self.sign_ins.0.retain_recent();
        if self.sign_ins.0.check_key(&user.to_owned()).is_err() {
            return Err(Code::RateLimited.error("Too many attempts. Try again in a minute."));
        }
        let stored = self.password_hash(user).await?;
        let verify = move || {
            let password = password.expose_secret().as_bytes();
            match stored.as_deref().map(PasswordHash::new) {
                Some(Ok(hash)) => Argon2::default().verify_password(password, &hash).is_ok(),
                // Hashing anyway keeps the time taken from telling which users exist.
                _ => std::hint::black_box(Argon2::default().hash_password(password)).is_ok_and(|_| false),
            }
        };
        if !tokio::task::spawn_blocking(verify).await.map_err(Error::internal)? {
            return Err(Code::LoginRequired.error("The user name or the password is wrong."));
        }
        self.issue(Kind::Session, user).await
    }

    pub(crate) async fn sign_out(&self, session: &str) -> Result<()> {
        self.store.commit(sql!("DELETE FROM credentials WHERE hash = $1", sha256(session.as_bytes())).into()).await
    }
}
