//! Users, and the credentials that stand for them. A token never becomes a browser's sign-in.

mod device;
mod grants;
mod oidc;
mod passkeys;
mod sessions;
mod standing;
mod tokens;

use std::sync::Arc;

use enact_contract::{Code, Error, Result};

pub use self::passkeys::StoredPasskey;
pub use self::sessions::{BrowserUser, check_password};
pub use self::standing::Standing;
pub use self::tokens::TOKEN_LIFE;
use crate::audit::{Audit, Entry};
use crate::base::{Base, PublicUrl};
use crate::cache::{Cached, Memo};
use crate::clock::Clock;
use crate::policy::{Caller, Person, TokenKind};
use crate::store::{Batch, Param, Sql, Store, sql};
use crate::systems::ConfigFile;
use crate::vault::Vault;

/// Owns the users, and their tokens, sessions and passkeys.
pub struct People {
    store: Arc<Store>,
    vault: Arc<Vault>,
    config: Arc<ConfigFile>,
    /// By a token's hash, with when it was read.
    cache: Cached<Memo<String, (tokio::time::Instant, Arc<Caller>)>>,
    public_url: Arc<PublicUrl>,
    clock: Clock,
    is_team: bool,
    audit: Arc<Audit>,
}

impl People {
    pub(crate) fn new(base: &Base, audit: &Arc<Audit>) -> Arc<Self> {
        Arc::new(People {
            store: base.store.clone(),
            vault: base.vault.clone(),
            config: base.config.clone(),
            cache: Cached::new(&base.cache),
            public_url: base.public_url.clone(),
            clock: base.clock.clone(),
            is_team: base.is_team,
            audit: audit.clone(),
        })
    }
}

impl Person {
    pub fn check(&self) -> Result<()> {
        let is_plain = |text: &str, marks: &str| {
            (1..=100).contains(&text.len()) && text.chars().all(|c| c.is_alphanumeric() || marks.contains(c))
        };
        if !is_plain(&self.user, "._-@+") {
            return Err(Error::invalid("a user's name is up to 100 letters, digits and `._-@+`"));
        }
        if self.admin && self.confirmers.is_some() {
            return Err(Error::invalid("a service account cannot be an admin"));
        }
        // These words would call a whole group.
        let is_everyone = |id: &str| ["all", "here", "channel", "everyone"].contains(&id.to_lowercase().as_str());
        // An id at WeCom may hold `@`, as an email address does, but `@all` is its word for the whole group.
        let is_one_person = |id: &str| is_plain(id, "._-@") && !id.starts_with('@') && !id.split('@').any(is_everyone);
        match self.chat.iter().find(|(_, id)| !is_one_person(id)) {
            Some((channel, _)) => {
                Err(Error::invalid(format!("the id for {channel} must be one person's, in letters, digits and `._-@`")))
            }
            None => Ok(()),
        }
    }

    pub(crate) fn upsert(&self) -> Sql {
        let text = "INSERT INTO people (name, record) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET record = excluded.record";
        sql!(text, &self.user, Param::json(self))
    }
}

/// `alice in [frontend], admin`
impl std::fmt::Display for Person {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} in [{}]", self.user, self.groups.join(", "))?;
        [(self.admin, "admin"), (self.disabled, "disabled")]
            .iter()
            .filter(|mark| mark.0)
            .try_for_each(|mark| write!(f, ", {}", mark.1))?;
        self.confirmers.iter().try_for_each(|group| write!(f, ", a service account that {group} confirms for"))
    }
}

impl People {
    pub async fn person(&self, name: &str) -> Result<Option<Person>> {
        self.store
            .one(sql!("SELECT record FROM people WHERE name = $1", name))
            .await?
            .map(|row| row.json(0))
            .transpose()
    }

    pub(crate) async fn known_person(&self, name: &str) -> Result<Person> {
        self.person(name).await?.ok_or_else(|| Code::NotFound.error(format!("there is no user {name}")))
    }

    pub(crate) async fn everyone(&self) -> Result<Vec<Person>> {
        self.store.rows(sql!("SELECT record FROM people ORDER BY name")).await?.iter().map(|row| row.json(0)).collect()
    }

    /// The service accounts whose runs the caller confirms.
    pub(crate) async fn accounts_of(&self, caller: &Caller) -> Result<Vec<String>> {
        Ok(self
            .everyone()
            .await?
            .into_iter()
            .filter(|person| caller.confirms_for(person))
            .map(|person| person.user)
            .collect())
    }

    /// `by` is who the audit names. A disabled user is also signed out of every browser.
    pub async fn put_person(&self, person: &Person, by: &str) -> Result<()> {
        person.check()?;
        let mut batch = Batch::from(person.upsert());
        if person.disabled || person.confirmers.is_some() {
            batch = batch.then(TokenKind::Session.end_all(&person.user));
        }
        self.audit.commit_change(batch, &mut Entry::of_change(by, "user set", person.to_string())).await
    }

    /// An empty id removes it. It never undoes what an operator changes at the same moment.
    pub(crate) async fn set_chat_id(&self, user: &str, channel: &str, id: &str) -> Result<()> {
        let row = self.store.one(sql!("SELECT record FROM people WHERE name = $1", user)).await?;
        let row = row.ok_or_else(|| Code::NotFound.error(format!("there is no user {user}")))?;
        let mut person: Person = row.json(0)?;
        person.chat.insert(channel.to_owned(), id.to_owned());
        person.chat.retain(|_, id| !id.is_empty());
        person.check()?;
        let text = "UPDATE people SET record = $3 WHERE name = $1 AND record = $2";
        self.store.commit(sql!(text, user, row.text(0)?, Param::json(&person)).into()).await
    }
}
