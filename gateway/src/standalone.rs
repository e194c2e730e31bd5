//! The gateway inside `enactd`: one user, and pages on loopback. What is here is for that process alone,
//! and no `Request` reaches it.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use enact_contract::{Code, Error, Result};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::OnceCell;

use crate::audit::Entry;
use crate::policy::{Caller, Person};
use crate::store::{Param, sql};
use crate::{Gateway, Options};

pub struct Standalone {
    pub gateway: Arc<Gateway>,
    pub caller: Caller,
    file: PathBuf,
    port: u16,
    serving: OnceCell<SocketAddr>,
}

/// Chosen once, so that every process is the same user and links stay good.
#[derive(Serialize, Deserialize)]
struct Identity {
    user: String,
    port: u16,
}

fn loopback(port: u16) -> SocketAddr {
    (Ipv4Addr::LOCALHOST, port).into()
}

/// Below the range from which the system draws ports for outgoing connections.
fn free_port() -> u16 {
    let mut candidates = std::iter::repeat_with(|| 20_000 + u16::from_le_bytes(crate::vault::random()) % 12_000);
    let free = candidates.by_ref().take(20).find(|port| std::net::TcpListener::bind(loopback(*port)).is_ok());
    // A sandbox may forbid listening; the daemon outside it will serve the port.
    free.or_else(|| candidates.next()).unwrap_or_default()
}

/// The daemon and a waiting one-off process are replicas, so both may listen at once.
fn listen(port: u16) -> std::io::Result<TcpListener> {
    let socket = TcpSocket::new_v4()?;
    socket.set_reuseaddr(true)?;
    socket.set_reuseport(true)?;
    socket.bind(loopback(port))?;
    socket.listen(128)
}

impl Standalone {
    /// `user` names the one user, if this is the first time.
    pub async fn open(options: Options, user: &str) -> Result<Self> {
        let file = options.data.join("standalone.json");
        let gateway = Gateway::open(options).await?;
        let first =
            || serde_json::to_vec(&Identity { user: user.to_owned(), port: free_port() }).expect("it serialises");
        let Identity { user, port } = serde_json::from_slice(&crate::disk::read_or_create(&file, first)?)
            .map_err(|cause| crate::disk::unusable(&file, cause))?;
        gateway.listen_at(format!("http://{}", loopback(port)));
        Ok(Standalone {
            gateway,
            caller: Caller { user, admin: true, ..Caller::default() },
            file,
            port,
            serving: OnceCell::new(),
        })
    }

    /// Serves the pages from now on, at their usual port unless another program has taken it.
    pub async fn serve_pages(&self) -> Result<SocketAddr> {
        let start = async {
            let listener = match listen(self.port) {
                Err(cause) if cause.kind() == std::io::ErrorKind::AddrInUse => self.move_pages(),
                listener => listener,
            };
            let listener =
                listener.map_err(|cause| Code::Unavailable.error(format!("the pages cannot be served: {cause}")))?;
            let address = listener.local_addr().map_err(Error::internal)?;
            self.gateway.listen_at(format!("http://{address}"));
            let gateway = self.gateway.clone();
            // The next daemon shares the port, and must get every click once this one has drained.
            let closed = gateway.runs.closed.clone().cancelled_owned();
            let pages = axum::serve(listener, crate::pages::router(gateway, Default::default()));
            tokio::spawn(async move { pages.with_graceful_shutdown(closed).await });
            Ok(address)
        };
        self.serving.get_or_try_init(|| start).await.copied()
    }

    fn move_pages(&self) -> std::io::Result<TcpListener> {
        let port = free_port();
        let listener = listen(port)?;
        tracing::warn!("port {} is taken, so the pages move to {port}", self.port);
        let file = tempfile::NamedTempFile::new_in(self.file.parent().unwrap_or(&self.file))?;
        serde_json::to_writer(&file, &Identity { user: self.caller.user.clone(), port })?;
        file.as_file().sync_all()?;
        file.persist(&self.file)?;
        Ok(listener)
    }

    /// A single-use link that signs the user in and leads to the run's page, or to the list of runs.
    pub async fn sign_in_link(&self, run: Option<&str>) -> Result<SecretString> {
        let address = self.serve_pages().await?;
        self.enrol().await?;
        let link = self.gateway.people.sign_in_link(&self.caller.user).await?;
        let run = run.map(|run| format!("?next=/confirm/{}", enact_contract::request::encode(run))).unwrap_or_default();
        Ok(format!("http://{address}/sign-in/{}{run}", link.expose_secret()).into())
    }

    /// True for the first process that asks, so that a run opens one browser tab.
    pub async fn is_first_to_prompt(&self, run: &str) -> Result<bool> {
        self.gateway.store.try_commit(sql!("INSERT INTO run_prompts VALUES ($1)", run).into()).await
    }

    /// Puts on record a change that the daemon has made to the settings.
    pub async fn record(&self, trace: &str, command: &str, detail: String) -> Result<()> {
        self.gateway
            .audit
            .record(&Entry { trace: trace.to_owned(), ..Entry::of_change(&self.caller.user, command, detail) })
            .await
    }

    pub async fn has_password(&self) -> Result<bool> {
        Ok(self.gateway.people.password_hash(&self.caller.user).await?.is_some())
    }

    pub async fn set_password(&self, password: SecretString) -> Result<()> {
        self.enrol().await?;
        self.gateway.people.set_password(&self.caller.user, password, &self.caller.user).await
    }

    /// The one user needs a row only once a browser signs in.
    async fn enrol(&self) -> Result<()> {
        let person = Person { user: self.caller.user.clone(), admin: true, ..Person::default() };
        let text = "INSERT INTO people (name, record) VALUES ($1, $2) ON CONFLICT DO NOTHING";
        self.gateway.store.commit(sql!(text, &person.user, Param::json(&person)).into()).await
    }
}
