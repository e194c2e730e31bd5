//! Tokens, grants, sessions and sign-in links. Each is stored by its hash, and one kind never passes for another.

use std::sync::Arc;
use std::time::Duration;

use enact_contract::text::timestamp;
use enact_contract::{Code, Error, Result};
use secrecy::SecretString;
use tokio::time::Instant;

use super::People;
use crate::api::ShortLived;
use crate::audit::Entry;
use crate::clock::millis;
use crate::policy::{Caller, Person, Terms, Token, TokenKind};
use crate::store::{Param, Row, Sql, sql};
use crate::vault::{random_word, sha256};

pub const TOKEN_LIFE: Duration = Duration::from_secs(90 * 24 * 3600);
const LONGEST_TOKEN_LIFE: Duration = Duration::from_secs(367 * 24 * 3600);
const SHORT_LIFE: Duration = Duration::from_secs(15 * 60);
const SHORT_LIVED: &str = "enact_access_";
/// How long a replica trusts what it has read of a token. It bounds a revocation even if no signal arrives.
const TRUSTED_FOR: Duration = Duration::from_millis(500);

macro_rules! select_tokens {
    ($rest:literal) => {
        concat!(
            "SELECT people.record, hash, id, kind, created_at, expires_at, parent, calls, credentials.record
             FROM credentials JOIN people ON name = person WHERE expires_at > $1
             AND (parent IS NULL OR EXISTS (SELECT 1 FROM credentials AS maker WHERE maker.id = credentials.parent)) AND ",
            $rest
        )
    };
}

impl TokenKind {
    pub(super) fn end_all(self, user: &str) -> Sql {
        sql!("DELETE FROM credentials WHERE person = $1 AND kind = $2", user, self.to_string())
    }
}

impl Token {
    pub(crate) fn insert(&self) -> Sql {
        sql!(
            "INSERT INTO credentials (hash, kind, person, expires_at, id, created_at, parent, record) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
            &self.hash,
            self.kind.to_string(),
            &self.user,
            self.expires_at,
            &self.id,
            self.created_at,
            self.parent.clone(),
            Param::json(&self.terms),
        )
    }

    fn read(row: &Row) -> Result<(Person, Token)> {
        let person: Person = row.json(0)?;
        let token = Token {
            hash: row.get(1)?,
            id: row.get(2)?,
            kind: row.text(3)?.parse()?,
            user: person.user.clone(),
            created_at: row.get(4)?,
            expires_at: row.get(5)?,
            parent: row.get(6)?,
            calls: row.get(7)?,
            terms: row.json(8)?,
        };
        Ok((person, token))
    }

    /// None for a disabled user. A grant reaches the systems that its maker does, and is no admin.
    fn caller(self, person: Person) -> Option<Caller> {
        let (is_grant, caller) = (self.kind == TokenKind::Grant, person.caller());
        (!person.disabled).then_some(Caller {
            admin: person.admin && !is_grant,
            by_admin: person.admin,
            token: Some(self),
            ..caller
        })
    }
}

impl People {
    /// It holds once its `insert` is committed.
    pub(crate) fn mint(&self, kind: TokenKind, user: &str, expires_at: i64, terms: Terms) -> (Token, SecretString) {
        let secret = format!("enact_{kind}_{}", random_word::<40>());
        let hash = sha256(secret.as_bytes());
        let id = format!("{}_{}", &kind.to_string()[..1], &hash[..12]);
        let token = Token {
            hash,
            id,
            kind,
            user: user.to_owned(),
            created_at: self.clock.now(),
            expires_at,
            parent: None,
            calls: 0,
            terms,
        };
        (token, secret.into())
    }

    /// `by` is who the audit names.
    pub async fn create_token(&self, user: &str, expires_at: i64, terms: Terms, by: &str) -> Result<SecretString> {
        if self.known_person(user).await?.disabled {
            return Err(Code::Forbidden.error(format!("{user} is disabled")));
        }
        if expires_at > self.clock.after(LONGEST_TOKEN_LIFE) {
            return Err(Error::invalid("a token lasts a year at most"));
        }
        let name =
            terms.name.map(|name| enact_contract::text::shorten(name.trim(), 100)).filter(|name| !name.is_empty());
        let (token, secret) = self.mint(TokenKind::Token, user, expires_at, Terms { name, ..terms });
        let detail = format!("{} of {user}, until {}", token.id, timestamp(expires_at));
        self.audit
            .commit_change(token.insert().into(), &mut Entry::of_change(by, "token create", detail))
            .await
            .map(|()| secret)
    }

    /// Those that are in force, newest first.
    pub(crate) async fn tokens(&self, kind: TokenKind, user: Option<&str>) -> Result<Vec<(Person, Token)>> {
        let text = match user {
            Some(_) => select_tokens!("kind = $2 AND person = $3 ORDER BY created_at DESC"),
            None => select_tokens!("kind = $2 AND $3 IS NULL ORDER BY created_at DESC"),
        };
        self.store.rows(sql!(text, self.clock.now(), kind.to_string(), user)).await?.iter().map(Token::read).collect()
    }

    pub(crate) async fn token_named(&self, id: &str) -> Result<Option<(Person, Token)>> {
        self.store
            .one(sql!(select_tokens!("id = $2"), self.clock.now(), id))
            .await?
            .as_ref()
            .map(Token::read)
            .transpose()
    }

    /// A token takes the grants that were made with it along.
    pub(crate) async fn revoke(&self, token: &Token, entry: &mut Entry) -> Result<()> {
        entry.detail = Some(format!("{} of {}", token.id, token.user));
        self.audit.commit_change(sql!("DELETE FROM credentials WHERE hash = $1", &token.hash).into(), entry).await
    }

    /// For a revocation that is no command's.
    pub(crate) async fn revoke_by(&self, token: &Token, by: &str) -> Result<()> {
        self.revoke(token, &mut Entry::of_change(by, &format!("{} revoke", token.kind), String::new())).await
    }

    pub(crate) async fn holder(&self, hash: &str) -> Result<Option<Caller>> {
        let row = self.store.one(sql!(select_tokens!("hash = $2"), self.clock.now(), hash)).await?;
        Ok(row.as_ref().map(Token::read).transpose()?.and_then(|(person, token)| token.caller(person)))
    }

    /// Whoever asked for a run, with the rights that they have now.
    pub(crate) async fn caller_now(&self, user: &str, token: Option<&str>) -> Result<Option<Caller>> {
        Ok(match token {
            Some(id) => self.token_named(id).await?.and_then(|(person, token)| token.caller(person)),
            None if !self.is_team => Some(Person { user: user.to_owned(), admin: true, ..Person::default() }.caller()),
            None => self.person(user).await?.filter(|person| !person.disabled).map(|person| person.caller()),
        })
    }

    /// The caller that a token, a short-lived token or a grant stands for.
    pub(crate) async fn bearer(&self, secret: &str) -> Result<Arc<Caller>> {
        let refused = || Code::LoginRequired.error("the token is missing, wrong, expired or revoked");
        let (hash, until) = match secret.strip_prefix(SHORT_LIVED) {
            Some(sealed) => self.vault.unseal_text(SHORT_LIVED, sealed).ok_or_else(refused)?,
            None => (sha256(secret.as_bytes()), i64::MAX),
        };
        let known = self.cache.known();
        let caller = match known.get(&hash).filter(|(read_at, _)| read_at.elapsed() < TRUSTED_FOR) {
            Some((_, caller)) => caller,
            None => {
                let read_at = Instant::now();
                let caller = Arc::new(self.holder(&hash).await?.ok_or_else(refused)?);
                known.keep(hash, (read_at, caller)).1
            }
        };
        let is_good = |token: &Token| {
            matches!(token.kind, TokenKind::Token | TokenKind::Grant) && token.expires_at.min(until) > self.clock.now()
        };
        if caller.token.as_ref().is_some_and(is_good) { Ok(caller) } else { Err(refused()) }
    }

    /// Swaps a personal access token for one that ends soon, and with it. Nothing is stored.
    pub(crate) async fn shorten_token(&self, secret: &str) -> Result<ShortLived> {
        let caller = self.bearer(secret).await?;
        let token =
            caller.token.as_ref().filter(|token| token.kind == TokenKind::Token && !secret.starts_with(SHORT_LIVED));
        let token = token.ok_or_else(|| {
            Code::Forbidden.error("only a personal access token can be swapped for a short-lived one")
        })?;
        let until = self.clock.after(SHORT_LIFE).min(token.expires_at);
        let token = format!("{SHORT_LIVED}{}", self.vault.seal_text(SHORT_LIVED, &(&token.hash, until)));
        Ok(ShortLived {
            token,
            expires_in: (until - self.clock.now()).max(0).unsigned_abs() / 1000,
            user: caller.user.clone(),
        })
    }

    /// True for the one process that spends it first.
    pub(super) async fn spend(&self, secret: &str, life: Duration) -> Result<bool> {
        let spend =
            sql!("INSERT INTO spent_links VALUES ($1, $2)", sha256(secret.as_bytes()), self.clock.now() + millis(life));
        self.store.try_commit(spend.into()).await
    }
}
