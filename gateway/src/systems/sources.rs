//! Where the secrets that the settings name are read from.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use enact_contract::text::decode;
use enact_contract::{Error, Result};
use secrecy::{ExposeSecret, SecretString};

use crate::config::{SecretSource, Setting};

/// Where the process that holds the gateway keeps secrets. Both calls may block.
pub trait Secrets: Send + Sync {
    fn variable(&self, name: &str) -> Result<SecretString>;
    fn stored(&self, account: &str) -> Result<Option<SecretString>>;
}

#[derive(Clone)]
pub struct Sources {
    /// Where relative paths in the settings start.
    folder: PathBuf,
    pub(super) secrets: Arc<dyn Secrets>,
}

/// A secret as a file or a pipe gives it, without the line's end. Only a private key may have several lines.
pub fn secret_text(source: &str, bytes: &[u8]) -> Result<SecretString> {
    match decode(source, bytes)?.trim() {
        "" => Err(Error::invalid(format!("{source} holds no secret"))),
        text if text.contains(char::is_control) && !text.contains("PRIVATE KEY-----") => {
            Err(Error::invalid(format!("{source} must hold the secret alone, on one line")))
        }
        text => Ok(text.into()),
    }
}

impl Sources {
    pub fn beside(settings: &Path, secrets: Arc<dyn Secrets>) -> Self {
        Sources { folder: settings.parent().unwrap_or(settings).to_owned(), secrets }
    }

    pub fn path(&self, given: &Path) -> PathBuf {
        self.folder.join(given)
    }

    pub fn read(&self, source: &SecretSource) -> Result<SecretString> {
        match source {
            SecretSource::Env(name) => secret_text(name, self.secrets.variable(name)?.expose_secret().as_bytes()),
            SecretSource::File(path) => {
                let path = self.path(path);
                let bytes = std::fs::read(&path).map_err(|cause| crate::disk::unusable(&path, cause))?;
                secret_text(&path.display().to_string(), &bytes)
            }
            SecretSource::Stored | SecretSource::PerUser => {
                Err(Error::invalid("only a system's secret can be `stored` or `per_user`"))
            }
        }
    }

    pub fn setting(&self, setting: &Setting) -> Result<SecretString> {
        match setting {
            Setting::Written(text) => Ok(text.as_str().into()),
            Setting::Kept(source) => self.read(source),
        }
    }
}
