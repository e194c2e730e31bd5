//! Listening, with TLS or behind a proxy, until a signal says to drain and stop.

use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum_server::Handle;
use axum_server::accept::NoDelayAcceptor;
use axum_server::tls_rustls::{RustlsAcceptor, RustlsConfig};
use enact_contract::{Code, Error, Result};
use tokio::signal::unix::{SignalKind, signal};

use super::Server;
use crate::Gateway;
use crate::config::Stamp;
use crate::wire::read_pem;

/// For calls in flight. A write that has begun is waited for beyond it.
const DRAIN: Duration = Duration::from_secs(30);
const CERTIFICATE_CHECK: Duration = Duration::from_secs(5);

pub async fn serve(gateway: Arc<Gateway>, address: SocketAddr) -> Result<()> {
    crate::raise_descriptor_limit();
    let settings = gateway.config.current()?;
    let config = &settings.config;
    if !address.ip().is_loopback() {
        if config.tls.is_none() && !config.behind_proxy {
            return Err(Error::invalid("plain HTTP is served on loopback only")
                .hint("add [tls] to gateway.toml; or, where a proxy ends TLS, set behind_proxy = true"));
        }
        if !gateway.public_url.get().starts_with("https:") {
            return Err(Error::invalid("beyond loopback, gateway.toml needs a public_url that starts with https://"));
        }
    }
    let tls = match tls_files(&gateway)? {
        Some(files) => Some(certified(files).await?),
        None => None,
    };
    let unusable = |cause: std::io::Error| Code::Unavailable.error(format!("{address} cannot be used: {cause}"));
    let listener = tokio::net::TcpListener::bind(address).await.map_err(unusable)?;
    let origin =
        format!("{}://{}", if tls.is_some() { "https" } else { "http" }, listener.local_addr().map_err(unusable)?);
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate()).map_err(unusable)?, signal(SignalKind::interrupt()).map_err(unusable)?);
    gateway.listen_at(origin.clone());
    gateway.adopt_runs();
    writeln!(std::io::stdout(), "listening on {origin}").map_err(Error::internal)?;

    let (server, handle) = (Server::new(gateway.clone()), Handle::new());
    let (stopping, draining) = (gateway.stopping.clone(), handle.clone());
    tokio::spawn(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        tracing::info!("stopping, once the calls in flight have ended");
        stopping.cancel();
        draining.graceful_shutdown(Some(DRAIN));
    });
    let listening = axum_server::Server::<SocketAddr>::from_listener(listener).handle(handle);
    let service = server.router().into_make_service();
    match tls {
        Some(tls) => listening.acceptor(RustlsAcceptor::new(tls).acceptor(NoDelayAcceptor)).serve(service).await,
        None => listening.acceptor(NoDelayAcceptor).serve(service).await,
    }
    .map_err(unusable)?;
    server.orphans.close();
    tokio::time::timeout(DRAIN, server.orphans.wait()).await.ok();
    gateway.stop().await;
    gateway.audit.seal_audit().await.or_else(|error| {
        tracing::warn!("the audit was not sealed: {error}");
        Ok(())
    })
}

/// The certificate and its key, if the gateway serves TLS itself.
pub fn tls_files(gateway: &Gateway) -> Result<Option<[PathBuf; 2]>> {
    let settings = gateway.config.current()?;
    Ok(settings
        .config
        .tls
        .as_ref()
        .map(|tls| [&tls.certificate, &tls.key].map(|file| gateway.config.sources.path(file))))
}

pub async fn read_tls([certificate, key]: &[PathBuf; 2]) -> Result<RustlsConfig> {
    let tls = RustlsConfig::from_pem(read_pem(certificate)?, read_pem(key)?).await;
    tls.map_err(|cause| {
        Error::invalid(format!("{} and {} cannot be used for TLS: {cause}", certificate.display(), key.display()))
    })
}

/// A renewed certificate is taken up with no restart.
async fn certified(files: [PathBuf; 2]) -> Result<RustlsConfig> {
    let mut stamps = files.each_ref().map(|file| Stamp::of(file));
    let tls = read_tls(&files).await?;
    let renewed = tls.clone();
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(CERTIFICATE_CHECK).await;
            let now = files.each_ref().map(|file| Stamp::of(file));
            if std::mem::replace(&mut stamps, now) != now
                && let Err(cause) = read_tls(&files).await.map(|tls| renewed.reload_from_config(tls.get_inner()))
            {
                tracing::warn!("the earlier certificate stays in force: {cause}");
            }
        }
    });
    Ok(tls)
}
