//! Passkeys. A ceremony's state travels sealed with the browser, so that any replica can finish it, once.

use std::time::Duration;

use enact_contract::text::shorten;
use enact_contract::{Code, Error, Result};
use secrecy::SecretString;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use webauthn_rs::prelude::{Passkey, PublicKeyCredential, RegisterPublicKeyCredential, Uuid};
use webauthn_rs::{Webauthn, WebauthnBuilder};

use super::{BrowserUser, People};
use crate::audit::Entry;
use crate::store::{Batch, Param, sql};
use crate::vault::sha256;

const CEREMONY: Duration = Duration::from_secs(300);
const ADDING: &str = "add passkey";
const SIGNING_IN: &str = "use passkey";

pub struct StoredPasskey {
    pub id: String,
    pub name: String,
    pub created_at: i64,
    key: Passkey,
}

fn refused(cause: impl std::fmt::Display) -> Error {
    Code::LoginRequired.error(format!("the passkey was not accepted: {cause}"))
}

impl People {
    /// A passkey belongs to a domain name, so a gateway that is known by an IP address has none.
    pub(crate) fn takes_passkeys(&self) -> bool {
        self.is_team && url::Url::parse(&self.public_url.get()).is_ok_and(|url| url.domain().is_some())
    }

    fn webauthn(&self) -> Result<Webauthn> {
        let url = url::Url::parse(&self.public_url.get()).map_err(Error::internal)?;
        let domain =
            url.domain().ok_or_else(|| Code::NotFound.error("passkeys need a public_url with a domain name"))?;
        WebauthnBuilder::new(domain, &url).and_then(|builder| builder.rp_name("Enact").build()).map_err(Error::internal)
    }

    pub(crate) async fn passkeys(&self, user: &str) -> Result<Vec<StoredPasskey>> {
        let query =
            sql!("SELECT id, name, created_at, record FROM passkeys WHERE person = $1 ORDER BY created_at", user);
        let rows = self.store.rows(query).await?;
        rows.iter()
            .map(|row| {
                Ok(StoredPasskey { id: row.get(0)?, name: row.get(1)?, created_at: row.get(2)?, key: row.json(3)? })
            })
            .collect()
    }

    fn challenge(&self, purpose: &str, user: &str, options: impl Serialize, state: impl Serialize) -> Value {
        json!({"options": options, "state": self.vault.seal_text(purpose, &(user, self.clock.after(CEREMONY), state))})
    }

    /// The user and the state of a ceremony, which cannot be taken up again.
    async fn take_up<T: DeserializeOwned>(&self, purpose: &str, sealed: &str) -> Result<(String, T)> {
        match self.vault.unseal_text::<(String, i64, T)>(purpose, sealed) {
            Some((user, until, state)) if until > self.clock.now() && self.spend(sealed, CEREMONY).await? => {
                Ok((user, state))
            }
            _ => Err(refused("its challenge has been used or has expired")),
        }
    }

    pub(crate) async fn begin_passkey(&self, person: &BrowserUser) -> Result<Value> {
        let user = &person.caller().user;
        let known = self.passkeys(user).await?.iter().map(|stored| stored.key.cred_id().clone()).collect();
        let handle = Uuid::parse_str(&self.vault.fingerprint(&("passkey", user))[..32]).map_err(Error::internal)?;
        let (options, state) =
            self.webauthn()?.start_passkey_registration(handle, user, user, Some(known)).map_err(Error::internal)?;
        Ok(self.challenge(ADDING, user, options, state))
    }

    pub(crate) async fn add_passkey(
        &self,
        person: &BrowserUser,
        name: &str,
        state: &str,
        made: &RegisterPublicKeyCredential,
    ) -> Result<()> {
        let (user, state) = self.take_up(ADDING, state).await?;
        if user != person.caller().user {
            return Err(refused("it was made for someone else"));
        }
        let key = self.webauthn()?.finish_passkey_registration(made, &state).map_err(refused)?;
        let id = format!("p_{}", &sha256(key.cred_id())[..24]);
        let name = if name.trim().is_empty() { "Passkey".to_owned() } else { shorten(name.trim(), 100) };
        let add = sql!(
            "INSERT INTO passkeys VALUES ($1, $2, $3, $4, $5)",
            &id,
            &user,
            name,
            self.clock.now(),
            Param::json(&key)
        );
        let entry = Entry::of_change(&user, "passkey add", id);
        let added = self.store.try_commit(Batch::from(add).then(entry.insert(self.clock.now())).durable()).await?;
        added.then_some(()).ok_or_else(|| refused("it is in use already"))
    }

    pub(crate) async fn remove_passkey(&self, user: &str, id: &str, by: &str) -> Result<()> {
        let remove = sql!("DELETE FROM passkeys WHERE id = $1 AND person = $2", id, user);
        self.audit
            .commit_change(
                remove.into(),
                &mut Entry::of_change(by, "passkey remove", format!("{} of {user}", shorten(id, 40))),
            )
            .await
    }

    pub(crate) async fn ask_for_passkey(&self, user: &str) -> Result<Value> {
        let keys: Vec<Passkey> = self.passkeys(user).await?.into_iter().map(|stored| stored.key).collect();
        if keys.is_empty() {
            return Err(Code::LoginRequired
                .error("there is no passkey for that name; sign in another way, and add one under Account"));
        }
        let (options, state) = self.webauthn()?.start_passkey_authentication(&keys).map_err(Error::internal)?;
        Ok(self.challenge(SIGNING_IN, user, options, state))
    }

    pub(crate) async fn sign_in_by_passkey(&self, state: &str, proof: &PublicKeyCredential) -> Result<SecretString> {
        let (user, state) = self.take_up(SIGNING_IN, state).await?;
        let used = match self.webauthn()?.finish_passkey_authentication(proof, &state) {
            Ok(used) => used,
            Err(cause) => return Err(self.failed_sign_in(&user, "passkey", refused(cause)).await),
        };
        let stored = self.passkeys(&user).await?.into_iter().find(|stored| stored.key.cred_id() == used.cred_id());
        let mut stored = stored.ok_or_else(|| refused("it has been removed"))?;
        self.check_vouched_for(&user).await?;
        // Its counter is what gives a cloned key away.
        stored.key.update_credential(&used);
        self.store
            .commit(sql!("UPDATE passkeys SET record = $2 WHERE id = $1", stored.id, Param::json(&stored.key)).into())
            .await?;
        self.open_session(&user, "passkey", self.clock.now()).await
    }
}
