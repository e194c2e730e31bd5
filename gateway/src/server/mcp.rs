//! `/mcp`: streamable HTTP with no sessions, so that any replica answers any request.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::Body;
use axum::extract::State;
use enact_contract::Result;
use enact_contract::trace::{MOST_RECORDS, Record, Trace};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};

use super::Server;
use super::api::Bearer;
use crate::api::{Request, Response};
use crate::mcp::{GatewayClient, Mcp};
use crate::policy::Caller;

const MAX_REQUEST_BYTES: usize = 16 << 20;
const GATHERING: Duration = Duration::from_millis(500);
const MOST_UNKEPT: usize = 50_000;

/// Traces are kept in batches, off the way of their calls.
#[derive(Default)]
pub struct Unkept(Mutex<Vec<(Arc<Caller>, Trace)>>);

struct OverHttp {
    server: Server,
    caller: Arc<Caller>,
}

impl GatewayClient for OverHttp {
    fn ask(&self, request: Request) -> BoxFuture<'_, Result<Response>> {
        self.server.answer(self.caller.clone(), request).map(Response::unless_refused).boxed()
    }

    fn keep(&self, mut trace: Trace) {
        trace.conversation = self.caller.token.iter().map(|token| format!("token-{}", token.id)).collect();
        let mut unkept = self.server.unkept_traces.0.lock().expect("no holder panics");
        if unkept.is_empty() {
            self.server.orphans.spawn(self.server.clone().keep_traces());
        }
        if unkept.len() < MOST_UNKEPT {
            unkept.push((self.caller.clone(), trace));
        }
    }
}

impl Server {
    async fn keep_traces(self) {
        self.gateway.stopping.run_until_cancelled(tokio::time::sleep(GATHERING)).await;
        let mut unkept = std::mem::take(&mut *self.unkept_traces.0.lock().expect("no holder panics"));
        unkept.sort_by(|a, b| a.0.user.cmp(&b.0.user));
        for batch in unkept.chunk_by(|a, b| a.0.user == b.0.user).flat_map(|own| own.chunks(MOST_RECORDS)) {
            let records = batch.iter().map(|(_, trace)| Record::Trace(Box::new(trace.clone()))).collect();
            if let Err(error) = self.gateway.learning.take_report(&batch[0].0, records).await {
                tracing::warn!("{} traces were not kept: {error}", batch.len());
            }
        }
    }
}

pub async fn request(
    State(server): State<Server>,
    Bearer(caller): Bearer,
    request: axum::extract::Request,
) -> axum::response::Response {
    // A token is needed, so the host's name proves nothing. No web page has any business here.
    let config = StreamableHttpServerConfig::default().disable_allowed_hosts().enforce_origin_validation();
    let config =
        config.with_legacy_session_mode(false).with_json_response(true).with_max_request_body_bytes(MAX_REQUEST_BYTES);
    let mcp = Mcp(Arc::new(OverHttp { server, caller }));
    let service = StreamableHttpService::new(move || Ok(mcp.clone()), Arc::new(NeverSessionManager::default()), config);
    service.handle(request).await.map(Body::new)
}
