//! The business systems: their addresses, credentials and connections.

mod connections;
mod credentials;
mod exchange;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use enact_contract::Result;
use enact_contract::envelope::Answer;
use serde_json::json;

pub use self::connections::certificates_in;
pub use self::credentials::{Secrets, secret_text};
pub(crate) use self::exchange::{Sender, headers_of};
use crate::Gateway;
use crate::api::Caller;
use crate::config::Site;

/// One environment of one system.
pub(crate) struct Endpoint {
    pub site: Site,
    /// Where relative paths in the settings start.
    folder: PathBuf,
    secrets: Arc<dyn Secrets>,
    credential: tokio::sync::Mutex<Option<(crate::config::Stamp, Arc<credentials::Credential>)>>,
    connections: connections::Connections,
}

impl Endpoint {
    pub fn new(site: Site, folder: &Path, secrets: Arc<dyn Secrets>) -> Self {
        let connections = connections::Connections::new(site.ca_file.as_ref().map(|file| folder.join(file)));
        Endpoint { site, folder: folder.to_owned(), secrets, credential: Default::default(), connections }
    }
}

impl Gateway {
    pub(crate) fn list_systems(&self, caller: &Caller) -> Result<Answer> {
        let settings = self.config.current()?;
        let sites = settings.config.sites().map(|site| {
            let url = caller.admin.then_some(site.url.as_str().trim_end_matches('/'));
            json!({"name": site.system, "env": site.env, "url": url, "production": site.production, "auth": site.auth.kind()})
        });
        Ok(Answer::list(&sites.collect::<Vec<_>>()))
    }

    /// For each environment, whether its secret can be had. Nothing is sent.
    pub async fn check_systems(&self) -> Result<Vec<(Site, Result<()>)>> {
        let settings = self.config.current()?;
        let mut checked = Vec::new();
        for endpoint in settings.config.systems.keys().flat_map(|name| &settings.endpoints[name]) {
            checked.push((endpoint.site.clone(), endpoint.credential().await.map(drop)));
        }
        self.config.problem().map_or(Ok(checked), Err)
    }
}
