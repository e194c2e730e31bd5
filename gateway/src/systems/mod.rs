//! The business systems: their addresses, credentials and connections.

mod backends;
mod credentials;
mod outlet;
mod own;
mod settings;
mod sources;
mod target;
mod timing;

use std::sync::Arc;
use std::time::Duration;

use enact_contract::envelope::Answer;
use enact_contract::{Code, Error, Layer, Result};
use serde_json::json;
use tokio::sync::{Semaphore, SemaphorePermit};

use self::backends::Backend;
pub(crate) use self::backends::{Download, File, Operation, Outcome, Recorded, Sender, StreamedBody, Wanted};
pub(crate) use self::outlet::Outlet;
pub(crate) use self::settings::{ConfigFile, Settings};
pub(crate) use self::sources::Sources;
pub use self::sources::{Secrets, secret_text};
pub(crate) use self::target::Target;
use self::timing::{Stopwatch, Stopwatches};
use crate::auth::Secret;
use crate::cache::{Cache, Cached, Memo};
use crate::clock::Clock;
use crate::config::Site;
use crate::policy::Caller;
use crate::store::Store;
use crate::vault::Vault;
use crate::wire::{Connections, Wire};

/// How long a request waits for one of those in flight to end.
const LONGEST_QUEUE: Duration = Duration::from_secs(1);

/// One environment of one system.
pub(crate) struct Endpoint {
    pub site: Site,
    wire: Wire,
    backend: Box<dyn Backend>,
    sources: Sources,
    credentials: credentials::Credentials,
    room: Semaphore,
}

impl Endpoint {
    pub fn new(site: Site, sources: Sources) -> Result<Self, String> {
        let backend = backends::backend_for(&site.protocol).map_err(|cause| format!("{}: {cause}", site.system))?;
        let connections = Connections::new(site.ca_file.as_ref().map(|file| sources.path(file)));
        let wire = Wire { system: site.system.clone(), url: site.url.clone(), timeout: site.timeout, connections };
        let room = Semaphore::new(site.max_in_flight);
        Ok(Endpoint { site, wire, backend, sources, credentials: Default::default(), room })
    }

    pub fn fault(&self, code: Code, what: &str) -> Error {
        self.wire.fault(code, what)
    }

    /// A place among its requests in flight, so that a slow system cannot tie up the gateway.
    pub async fn enter(&self) -> Result<SemaphorePermit<'_>> {
        if let Ok(place) = self.room.try_acquire() {
            return Ok(place);
        }
        tokio::time::timeout(LONGEST_QUEUE, self.room.acquire()).await.ok().and_then(Result::ok).ok_or_else(|| {
            let busy = format!("is slow: {} requests to it are in flight already", self.site.max_in_flight);
            let mut error = self.fault(Code::Unavailable, &busy).in_layer(Layer::Gateway);
            error.retry_after_ms = Some(1000);
            error
        })
    }

    pub fn in_flight(&self) -> usize {
        self.site.max_in_flight - self.room.available_permits()
    }
}

/// Owns the users' own credentials, and has what every request needs.
pub struct Systems {
    store: Arc<Store>,
    vault: Arc<Vault>,
    config: Arc<ConfigFile>,
    cache: Cached<Known>,
    clock: Clock,
    is_team: bool,
    stopwatches: Stopwatches,
}

/// Users' own credentials, by user and account, with when each was given.
type Known = Memo<(String, String), Option<(i64, Secret)>>;

impl Systems {
    pub(crate) fn new(
        store: &Arc<Store>,
        vault: &Arc<Vault>,
        config: &Arc<ConfigFile>,
        cache: &Arc<Cache>,
        clock: &Clock,
        is_team: bool,
    ) -> Arc<Self> {
        Arc::new(Systems {
            store: store.clone(),
            vault: vault.clone(),
            config: config.clone(),
            cache: Cached::new(cache),
            clock: clock.clone(),
            is_team,
            stopwatches: Stopwatches::default(),
        })
    }

    /// Times the requests of the call with this trace.
    pub(crate) fn stopwatch<'a>(&'a self, trace: &'a str) -> Stopwatch<'a> {
        self.stopwatches.start(trace)
    }

    pub(crate) async fn list_systems(&self, caller: &Caller) -> Result<Answer> {
        let mut items = Vec::new();
        for site in self.config.current()?.config.sites().collect::<Vec<_>>() {
            let url = caller.admin.then_some(site.url.as_str().trim_end_matches('/'));
            let mut item = json!({"name": site.system, "env": site.env, "url": url, "production": site.production, "auth": site.auth.kind()});
            if self.is_team {
                let effects = [("read", &site.read), ("write", &site.write)];
                let allowed = effects.iter().filter(|(_, groups)| caller.is_among(groups)).map(|(effect, _)| *effect);
                item["access"] = allowed.collect();
            }
            if site.auth.is_per_user() {
                item["connected"] = self.own_secret(&caller.user, &site).await?.is_some().into();
            }
            items.push(item);
        }
        Ok(Answer::list(&items))
    }

    /// For each environment, whether its secret can be had. Nothing is sent.
    pub async fn check_systems(&self) -> Result<Vec<(Site, Result<()>)>> {
        let settings = self.config.current()?;
        let mut checked = Vec::new();
        for endpoint in settings.config.systems.keys().flat_map(|name| &settings.endpoints[name]) {
            checked.push((endpoint.site.clone(), endpoint.check_secrets().await));
        }
        self.config.problem().map_or(Ok(checked), Err)
    }
}
