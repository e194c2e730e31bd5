//! One gRPC stream on one connection, with none of a channel's balancing, buffering or reconnecting.

use std::future::Future;
use std::os::unix::net::UnixStream;
use std::pin::Pin;
use std::task::{Context, Poll};

use enact_proto::daemon_client::DaemonClient;
use enact_proto::{FromClient, FromDaemon, is_same_user};
use hyper::client::conn::http2::{Builder, SendRequest};
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustix::process::Pid;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::Streaming;
use tonic::body::Body;

/// Checks whose socket it is, and gives the daemon's process as the kernel knows it.
pub fn adopt(socket: UnixStream) -> Result<(tokio::net::UnixStream, Option<Pid>), String> {
    let socket = socket
        .set_nonblocking(true)
        .and_then(|()| tokio::net::UnixStream::from_std(socket))
        .map_err(|cause| cause.to_string())?;
    let peer =
        socket.peer_cred().ok().filter(|peer| is_same_user(peer.uid())).ok_or("the socket belongs to another user")?;
    Ok((socket, peer.pid().and_then(Pid::from_raw)))
}

pub async fn call(
    socket: tokio::net::UnixStream,
    outgoing: mpsc::Receiver<FromClient>,
) -> Result<Streaming<FromDaemon>, String> {
    let handshake = Builder::new(TokioExecutor::new()).max_frame_size(1 << 20).handshake(TokioIo::new(socket));
    let (sender, connection) = handshake.await.map_err(|cause| cause.to_string())?;
    tokio::spawn(connection);
    let mut daemon = DaemonClient::with_origin(Connection(sender), http::Uri::from_static("http://enactd"));
    Ok(daemon.call(ReceiverStream::new(outgoing)).await.map_err(|status| status.message().to_owned())?.into_inner())
}

struct Connection(SendRequest<Body>);

impl tower_service::Service<http::Request<Body>> for Connection {
    type Response = http::Response<hyper::body::Incoming>;
    type Error = hyper::Error;
    type Future = Pin<Box<dyn Future<Output = hyper::Result<Self::Response>>>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<hyper::Result<()>> {
        self.0.poll_ready(context)
    }

    fn call(&mut self, request: http::Request<Body>) -> Self::Future {
        Box::pin(self.0.send_request(request))
    }
}
