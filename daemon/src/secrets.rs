//! Systems' secrets and the gateway's token: in the keyring, or in a private file where the keyring is missing or will not answer.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;

use enact_contract::{Code, Error, Result};
use enact_gateway::systems::Secrets;
use enact_proto::Home;
use secrecy::{ExposeSecret, SecretString};

use crate::disk::write_private;

/// A locked keyring may prompt for ever, where nobody can answer.
const DEADLINE: Duration = Duration::from_secs(5);

/// On a connection of its own. `Entry::new` keeps its first for good, whether that failed or the keyring has restarted.
#[cfg(target_os = "linux")]
fn entry(service: &str, account: &str) -> keyring::Result<keyring::Entry> {
    use keyring_core::api::CredentialStoreApi;
    let store = zbus_secret_service_keyring_store::Store::new().map_err(|_| keyring::Error::NoDefaultStore)?;
    Ok(keyring::Entry { inner: store.build(service, account, None)? })
}

#[cfg(not(target_os = "linux"))]
fn entry(service: &str, account: &str) -> keyring::Result<keyring::Entry> {
    keyring::Entry::new(service, account)
}

pub struct SecretStore {
    /// Names the home, so that two homes never meet in the keyring.
    service: String,
    pub file: PathBuf,
    uses_keyring: bool,
    variables: HashMap<String, String>,
}

impl SecretStore {
    pub fn new(home: &Home, env: &HashMap<String, String>, variables: HashMap<String, String>) -> Self {
        let path = home.path().canonicalize().unwrap_or_else(|_| home.path().to_owned());
        let uses_keyring = env.get("ENACT_KEYRING").is_none_or(|choice| choice != "file");
        SecretStore {
            service: format!("enact:{}", path.display()),
            file: home.join("secrets.json"),
            uses_keyring,
            variables,
        }
    }

    /// Blocks until the deadline at most. None if the keyring has no such entry.
    fn in_keyring<T: Send + 'static>(
        &self,
        account: &str,
        work: impl FnOnce(keyring::Entry) -> keyring::Result<T> + Send + 'static,
    ) -> Result<Option<T>, String> {
        if !self.uses_keyring {
            return Err("ENACT_KEYRING is `file`".into());
        }
        let (service, account) = (self.service.clone(), account.to_owned());
        let (done, outcome) = mpsc::channel();
        std::thread::spawn(move || done.send(entry(&service, &account).and_then(work)));
        match outcome.recv_timeout(DEADLINE) {
            Ok(Ok(value)) => Ok(Some(value)),
            Ok(Err(keyring::Error::NoEntry)) => Ok(None),
            Ok(Err(keyring::Error::NoDefaultStore)) => Err("there is no keyring".into()),
            Ok(Err(cause)) => Err(format!("the keyring failed: {cause}")),
            Err(_) => Err("the keyring did not answer; it may be locked".into()),
        }
    }

    /// Why the keyring cannot be used, if it cannot.
    pub fn probe(&self) -> Result<(), String> {
        self.in_keyring("probe", |entry| entry.get_password()).map(drop)
    }

    pub fn on_file(&self) -> Result<BTreeMap<String, String>> {
        let damaged = || {
            Code::Unavailable
                .error(format!("{} cannot be read", self.file.display()))
                .hint("remove it, then add the systems or sign in again")
        };
        match std::fs::read(&self.file) {
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Ok(BTreeMap::new()),
            bytes => bytes.ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).ok_or_else(damaged),
        }
    }

    fn set_on_file(&self, account: &str, secret: Option<&str>) -> Result<()> {
        let mut secrets = self.on_file()?;
        match secret {
            Some(secret) => drop(secrets.insert(account.to_owned(), secret.to_owned())),
            None if secrets.remove(account).is_none() => return Ok(()),
            None => {}
        }
        write_private(&self.file, &serde_json::to_vec_pretty(&secrets).map_err(Error::internal)?)
    }

    /// Says why the secret went to the file, if it did.
    pub fn store(&self, account: &str, secret: &SecretString) -> Result<Option<String>> {
        let copy = secret.clone();
        let refusal = self.in_keyring(account, move |entry| entry.set_password(copy.expose_secret())).err();
        self.set_on_file(account, refusal.as_ref().map(|_| secret.expose_secret()))?;
        Ok(refusal)
    }

    /// Says why the keyring may still hold it, if it may.
    pub fn remove(&self, account: &str) -> Result<Option<String>> {
        let was_on_file = self.on_file()?.contains_key(account);
        self.set_on_file(account, None)?;
        Ok(self.in_keyring(account, |entry| entry.delete_credential()).err().filter(|_| !was_on_file))
    }
}

impl Secrets for SecretStore {
    fn variable(&self, name: &str) -> Result<SecretString> {
        let unset = || {
            Code::LoginRequired
                .error(format!("{name} was not set, or not yet in gateway.toml, when enactd started"))
                .hint("set it, run `enact daemon stop`, and try again")
        };
        self.variables.get(name).map(|value| value.as_str().into()).ok_or_else(unset)
    }

    fn stored(&self, account: &str) -> Result<Option<SecretString>> {
        if let Some(secret) = self.on_file()?.remove(account) {
            return Ok(Some(secret.into()));
        }
        let found = self.in_keyring(account, |entry| entry.get_password().map(SecretString::from));
        found.map_err(|cause| {
            Code::LoginRequired
                .error(format!("none is on file for its address, and {cause}"))
                .hint("ask the user to start or unlock the keyring, and try again")
        })
    }
}
