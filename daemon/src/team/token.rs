//! The token that requests carry. The daemon swaps the personal one for a short-lived one, ahead of time and once.

use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use enact_contract::envelope::Next;
use enact_contract::{Code, Error, Layer, Result};
use enact_gateway::api::ShortLived;
use enact_gateway::systems::Secrets;
use reqwest::Method;
use secrecy::SecretString;
use tokio::sync::OnceCell;

use super::Team;
use crate::secrets::SecretStore;

pub enum Proof {
    /// A grant or a service account's token, from a file.
    Remote(SecretString),
    /// One that `enact login` is trying.
    Given(SecretString),
    Kept {
        keeper: Arc<SecretStore>,
        account: String,
        swaps: bool,
    },
}

#[derive(Default)]
pub(super) struct Tokens {
    personal: OnceCell<SecretString>,
    /// With its end by the wall clock, which goes on while a laptop sleeps.
    short_lived: Mutex<Option<(SecretString, SystemTime)>>,
    swapping: tokio::sync::Mutex<()>,
}

impl Team {
    /// A token that is good for at least `margin` more, if the gateway gives one that is.
    pub(super) async fn token(&self, margin: Duration) -> Result<SecretString> {
        if !self.swaps() {
            return self.personal_token().await;
        }
        let held = || {
            let held = self.tokens.short_lived.lock().expect("no holder panics");
            held.as_ref().filter(|(_, end)| SystemTime::now() + margin < *end).map(|(token, _)| token.clone())
        };
        if let Some(token) = held() {
            return Ok(token);
        }
        let _turn = self.tokens.swapping.lock().await;
        if let Some(token) = held() {
            return Ok(token);
        }
        let (asked_at, swapped) = (SystemTime::now(), self.swap().await?);
        let token = SecretString::from(swapped.token);
        *self.tokens.short_lived.lock().expect("no holder panics") =
            Some((token.clone(), asked_at + Duration::from_secs(swapped.expires_in)));
        Ok(token)
    }

    pub async fn swap(&self) -> Result<ShortLived> {
        self.plain(Method::POST, "api/v1/token", Some(&self.personal_token().await?), Vec::new()).await
    }

    pub async fn revoke(&self) -> Result<()> {
        let token = self.personal_token().await?;
        self.plain::<serde::de::IgnoredAny>(Method::DELETE, "api/v1/token", Some(&token), Vec::new()).await.map(drop)
    }

    fn swaps(&self) -> bool {
        matches!(self.proof, Proof::Kept { swaps: true, .. })
    }

    /// After the gateway has refused it. True if another can be had.
    pub(super) fn drop_short_lived(&self) -> bool {
        self.tokens.short_lived.lock().expect("no holder panics").take().is_some()
    }

    async fn personal_token(&self) -> Result<SecretString> {
        let (keeper, account) = match &self.proof {
            Proof::Remote(token) | Proof::Given(token) => return Ok(token.clone()),
            Proof::Kept { keeper, account, .. } => (keeper.clone(), account.clone()),
        };
        let fetch = async || {
            let found = tokio::task::spawn_blocking(move || keeper.stored(&account)).await.map_err(Error::internal)?;
            found.and_then(|token| token.ok_or_else(|| Error::invalid("none is stored"))).map_err(|cause| {
                let error =
                    Code::LoginRequired.error(format!("the token for {} is not available: {cause}", self.origin()));
                self.with_way_in(error.in_layer(Layer::Cli))
            })
        };
        self.tokens.personal.get_or_try_init(fetch).await.cloned()
    }

    pub(super) fn with_way_in(&self, error: Error) -> Error {
        match self.proof {
            _ if error.code != Code::LoginRequired => error,
            Proof::Remote(_) => error.hint("tell the user; only they can give this sandbox a new token"),
            Proof::Given(_) => error
                .hint(format!("make one at {}/account, or leave out --token-stdin to use a browser", self.origin())),
            Proof::Kept { .. } => error.then(Next::new(["login"], "It gives an address, which the user must open.")),
        }
    }
}
