//! The gateway's key: it seals stored requests and cursors, and fingerprints writes.

use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use enact_contract::{Code, Result};
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::hmac;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::store::{Batch, Mark, Store};

/// What sealing adds: the tag and the nonce.
pub const SEAL_BYTES: usize = 16 + NONCE_LEN;

pub struct Vault {
    sealing: LessSafeKey,
    fingerprints: hmac::Key,
}

impl Vault {
    pub fn open(path: &Path) -> Result<Self> {
        let bytes = crate::disk::read_or_create(path, || random::<64>().to_vec())?;
        let (sealing, fingerprints) = bytes
            .split_at_checked(32)
            .filter(|(_, rest)| rest.len() == 32)
            .ok_or_else(|| crate::disk::unusable(path, "it is damaged"))?;
        Ok(Vault {
            sealing: LessSafeKey::new(UnboundKey::new(&CHACHA20_POLY1305, sealing).expect("the key is 32 bytes")),
            fingerprints: hmac::Key::new(hmac::HMAC_SHA256, fingerprints),
        })
    }

    /// The key of this database. With another one, replicas could not read one another's runs.
    pub async fn open_for(store: &Store, path: &Path) -> Result<Self> {
        let foreign = |what: &str| {
            Code::Conflict
                .error(format!("{} {what}, and the database is sealed with a key", path.display()))
                .hint("copy the file `key` from another replica's folder, or from a backup")
        };
        let stored = store.mark(Mark::Key).await?;
        if stored.is_some() && !path.exists() {
            return Err(foreign("is missing"));
        }
        let vault = Self::open(path)?;
        let own = vault.fingerprint(&"key");
        if stored.is_none() {
            store.commit(Batch::from(Mark::Key.set_once(&own)).durable()).await?;
        }
        if store.mark(Mark::Key).await? == Some(own) { Ok(vault) } else { Err(foreign("is another gateway's")) }
    }

    /// The result opens only with the same `context`.
    pub fn seal(&self, context: &str, value: &impl Serialize) -> Vec<u8> {
        self.seal_bytes(context, serde_json::to_vec(value).expect("Enact's own types serialise"))
    }

    pub fn seal_bytes(&self, context: &str, mut bytes: Vec<u8>) -> Vec<u8> {
        let nonce = random::<NONCE_LEN>();
        self.sealing
            .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::from(context), &mut bytes)
            .expect("the input is not too long");
        bytes.extend(nonce);
        bytes
    }

    pub fn unseal<T: DeserializeOwned>(&self, context: &str, sealed: Vec<u8>) -> Option<T> {
        serde_json::from_slice(&self.unseal_bytes(context, sealed)?).ok()
    }

    pub fn unseal_bytes(&self, context: &str, mut sealed: Vec<u8>) -> Option<Vec<u8>> {
        let nonce = sealed.split_off(sealed.len().checked_sub(NONCE_LEN)?);
        let bytes = self
            .sealing
            .open_in_place(Nonce::try_assume_unique_for_key(&nonce).ok()?, Aad::from(context), &mut sealed)
            .ok()?;
        let length = bytes.len();
        sealed.truncate(length);
        Some(sealed)
    }

    /// For what a caller holds and gives back, such as a cursor or a ticket.
    pub fn seal_text(&self, context: &str, value: &impl Serialize) -> String {
        // The letter keeps it from starting with a hyphen, which would read as a flag.
        format!("c{}", URL_SAFE_NO_PAD.encode(self.seal(context, value)))
    }

    pub fn unseal_text<T: DeserializeOwned>(&self, context: &str, text: &str) -> Option<T> {
        self.unseal(context, URL_SAFE_NO_PAD.decode(text.strip_prefix('c')?).ok()?)
    }

    /// Keyed, since the value may hold a secret that could be guessed from a plain hash.
    pub fn fingerprint(&self, value: &impl Serialize) -> String {
        hex::encode(
            &hmac::sign(&self.fingerprints, &serde_json::to_vec(value).expect("Enact's own types serialise")).as_ref()
                [..20],
        )
    }
}

pub fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the system has randomness");
    bytes
}

/// Lower-case letters and digits, without those that are read as one another.
pub fn random_word<const N: usize>() -> String {
    random::<N>().iter().map(|byte| char::from(b"0123456789abcdefghjkmnpqrstvwxyz"[usize::from(byte % 32)])).collect()
}

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(ring::digest::digest(&ring::digest::SHA256, bytes))
}
