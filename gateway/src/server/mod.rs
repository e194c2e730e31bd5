//! The team gateway over HTTP: its API, its pages, and what a load balancer and Prometheus ask.

mod api;
mod detached;
pub mod frames;
mod health;
mod listen;
mod mcp;

use std::sync::Arc;

use axum::Router;
use axum::routing::{MethodRouter, get, post, put};
use tokio_util::task::TaskTracker;

pub(crate) use self::listen::{read_tls, serve, tls_files};
use crate::Gateway;

#[derive(Clone)]
pub struct Server {
    gateway: Arc<Gateway>,
    metrics: Arc<health::Metrics>,
    /// The calls whose clients have left, which must still reach their audit rows.
    orphans: TaskTracker,
    unkept_traces: Arc<mcp::Unkept>,
}

fn routes() -> Vec<(&'static str, MethodRouter<Server>)> {
    vec![
        ("/api/v1", post(api::request)),
        ("/api/v1/download", post(api::download)),
        ("/api/v1/upload", put(api::upload)),
        ("/api/v1/token", post(api::shorten_token).delete(api::revoke_token)),
        ("/api/v1/login", post(api::log_in)),
        ("/mcp", post(mcp::request)),
        ("/hooks/{name}/apps", post(api::register_app)),
        ("/healthz", get(async || "ok\n")),
        ("/readyz", get(health::readiness)),
        ("/metrics", get(health::metrics)),
    ]
}

/// Every path that is served, so that a test can hold each against who may use it.
pub fn paths() -> Vec<&'static str> {
    let pages = crate::pages::routes().into_iter().chain(crate::pages::team_routes());
    routes().into_iter().map(|route| route.0).chain(pages.map(|route| route.0)).collect()
}

impl Server {
    pub fn new(gateway: Arc<Gateway>) -> Self {
        Server { gateway, metrics: Arc::default(), orphans: TaskTracker::new(), unkept_traces: Arc::default() }
    }

    pub fn router(&self) -> Router {
        let own = routes().into_iter().fold(Router::new(), |router, (path, route)| router.route(path, route));
        own.with_state(self.clone()).merge(crate::pages::router(self.gateway.clone(), crate::pages::team_routes()))
    }
}
