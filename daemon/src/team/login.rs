//! Which gateway this home is signed in to. The token is kept apart, under the gateway's origin.

use std::sync::Arc;

use enact_contract::{Code, Layer, Result};
use enact_proto::Home;
use serde::{Deserialize, Serialize};
use url::Url;

use super::{Proof, Team};
use crate::secrets::SecretStore;

pub const LOGIN_FILE: &str = "login.json";

#[derive(Clone, Serialize, Deserialize)]
pub struct Login {
    pub gateway: Url,
    /// Inside the home.
    pub ca_file: Option<String>,
    pub user: String,
    /// Whether the token was made for this login, and so ends with it.
    pub owns_token: bool,
}

impl Login {
    /// A file that cannot be read is no reason to work standalone.
    pub fn read(home: &Home) -> Result<Option<Self>> {
        match std::fs::read(home.join(LOGIN_FILE)) {
            Err(cause) if matches!(cause.kind(), std::io::ErrorKind::NotFound | std::io::ErrorKind::NotADirectory) => {
                Ok(None)
            }
            bytes => bytes.ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).map(Some).ok_or_else(|| {
                let error = Code::LoginRequired.error(format!("{} cannot be read", home.join(LOGIN_FILE).display()));
                error.in_layer(Layer::Cli).hint("ask the user to run `enact login --gateway URL` again")
            }),
        }
    }

    /// The token's name in the keyring. It holds the origin, so that the token goes nowhere else.
    pub fn account(&self) -> String {
        format!("gateway@{}", self.gateway.origin().ascii_serialization())
    }

    pub fn team(&self, home: &Home, proof: Proof) -> Team {
        Team::new(self.gateway.clone(), self.ca_file.as_ref().map(|file| home.join(file)), proof)
    }

    /// A process that makes one call gains nothing by a short-lived token, and would pay a round trip for it.
    pub fn kept(&self, keeper: Arc<SecretStore>, swaps: bool) -> Proof {
        Proof::Kept { keeper, account: self.account(), swaps }
    }
}
