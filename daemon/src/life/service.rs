//! The gRPC service: one stream a call.

use std::sync::Arc;

use enact_proto::daemon_server::{Daemon, DaemonServer};
use enact_proto::from_client::Message;
use enact_proto::{Build, DESKTOP_VARIABLES, FromClient, FromDaemon, STARTED_BY_HOST, Start};
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::service::TowerToHyperService;
use tokio::net::UnixStream;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status, Streaming};

use crate::caller::Caller;
use crate::host::{Host, Life};
use crate::session::Session;

struct Service {
    host: Arc<Host>,
    life: Arc<Life>,
}

pub async fn serve_connection(stream: UnixStream, host: Arc<Host>, life: Arc<Life>) {
    let service =
        TowerToHyperService::new(DaemonServer::new(Service { host, life }).max_decoding_message_size(16 << 20));
    let mut server = hyper::server::conn::http2::Builder::new(TokioExecutor::new());
    // A client exits as soon as it has its answer, which hyper takes for an error.
    server.auto_date_header(false).serve_connection(TokioIo::new(stream), service).await.ok();
}

fn is_newer(build: &Build, than: &Build) -> bool {
    let order = |build: &Build| (semver::Version::parse(&build.version).ok(), build.modified_nanos);
    build != than && order(build) > order(than)
}

/// A daemon that an agent's host started makes way when a person comes with a desktop that it does not know.
fn lacks_desktop(host: &Host, start: &Start) -> bool {
    host.env.contains_key(STARTED_BY_HOST)
        && DESKTOP_VARIABLES.iter().any(|name| start.env.contains_key(*name) && !host.env.contains_key(*name))
}

#[tonic::async_trait]
impl Daemon for Service {
    type CallStream = BoxStream<'static, Result<FromDaemon, Status>>;

    async fn call(&self, request: Request<Streaming<FromClient>>) -> Result<Response<Self::CallStream>, Status> {
        let mut incoming = request.into_inner();
        let Some(FromClient { message: Some(Message::Start(start)) }) = incoming.message().await? else {
            return Err(Status::invalid_argument("a call begins with Start"));
        };
        let is_from_newer_build = start.build.as_ref().is_some_and(|build| is_newer(build, &self.life.build));
        if is_from_newer_build || self.host.is_outdated() || lacks_desktop(&self.host, &start) {
            self.life.stopping.cancel();
        }
        let (outgoing, mut answers) = mpsc::channel(2);
        let caller = Caller::new(start, outgoing, incoming.filter_map(async |message| message.ok()).boxed());
        let (host, life) = (self.host.clone(), self.life.clone());
        // Its own task, so that a caller who leaves does not stop a call short of its audit row.
        self.life.calls.spawn(async move {
            if life.stopping.is_cancelled() {
                caller.restart().await
            } else {
                Session::serve(host, caller, None).await
            }
            life.end_call();
        });
        // The headers wait for the first message, so that the client is woken once for both.
        let first = answers.recv().await;
        Ok(Response::new(futures_util::stream::iter(first).chain(ReceiverStream::new(answers)).map(Ok).boxed()))
    }
}
