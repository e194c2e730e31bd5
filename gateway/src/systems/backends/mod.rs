//! One `Backend` for each protocol. Calls and runs know an operation and its outcome; only a backend knows how it travels.

mod http;

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use enact_contract::manifest::Step;
use enact_contract::mask::Mask;
use enact_contract::reply::Reply;
use enact_contract::request::Request;
use enact_contract::scope::Scope;
use enact_contract::{Error, Result};
use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use tracing::Instrument;

use super::{Endpoint, Systems};

type Make = fn() -> Box<dyn Backend>;

/// The values of a system's `protocol`. Each environment gets a backend of its own, which may keep a session.
const PROTOCOLS: &[(&str, Make)] = &[("http", || Box::new(http::Http))];

pub(super) fn backend_for(protocol: &str) -> Result<Box<dyn Backend>, String> {
    match PROTOCOLS.iter().find(|(name, _)| *name == protocol) {
        Some((_, make)) => Ok(make()),
        None => {
            let known = Vec::from_iter(PROTOCOLS.iter().map(|(name, _)| *name)).join("`, `");
            Err(format!("there is no protocol `{protocol}`; expected one of `{known}`"))
        }
    }
}

pub(super) trait Backend: Send + Sync {
    /// Passes the reply only if it is a success.
    fn read<'a>(&'a self, operation: Operation<'a>) -> BoxFuture<'a, Result<Reply>>;

    /// Does all that can fail before the first byte leaves. The future that it gives sends the write, once.
    fn prepare_write<'a>(
        &'a self,
        operation: Operation<'a>,
        files: Option<StreamedBody>,
    ) -> BoxFuture<'a, Result<BoxFuture<'a, Outcome>>>;

    fn download<'a>(&'a self, operation: Operation<'a>, _wanted: Wanted<'a>) -> BoxFuture<'a, Result<Download<'a>>> {
        Box::pin(async move { Err(Error::invalid(format!("{} has no files to download", operation.step.system))) })
    }
}

/// On whose behalf a request goes.
#[derive(Clone)]
pub struct Sender {
    pub systems: Arc<Systems>,
    pub user: String,
    pub trace: String,
    pub command: String,
    /// Hides the call's secret arguments.
    pub mask: Mask,
}

/// One step of a command, with its values, for one environment of a system.
#[derive(Clone, Copy)]
pub struct Operation<'a> {
    pub endpoint: &'a Endpoint,
    pub sender: &'a Sender,
    pub step: &'a Step,
    pub request: &'a Request,
    /// What the step's rules for errors may read.
    pub scope: &'a Scope,
}

/// What became of a write.
pub enum Outcome {
    Done(Reply),
    /// The system refused it, in a way that the manifest allows.
    Excused(Reply),
    /// It took no effect, and the system wants this request in its place.
    Moved(Request),
    Refused(Error),
    NotSent(Error),
    /// It may have taken effect, wholly or in part. The error's code says whether that blocks a repeat.
    Unknown(Error),
}

/// A request's body with its files in it, read as it is sent.
pub struct StreamedBody {
    pub length: u64,
    pub blocks: BoxStream<'static, io::Result<Vec<u8>>>,
}

pub struct Wanted<'a> {
    /// Where the system has said that the file is, if not at the operation itself.
    pub link: Option<&'a str>,
    /// Whether a reply of data is read as data. JSON may spell a secret in ways that only parsing it can mask.
    pub parses_data: bool,
}

pub enum Download<'a> {
    Data(Reply),
    File(File<'a>),
}

pub struct File<'a> {
    /// The reply, without its body.
    pub head: Reply,
    pub length: Option<u64>,
    pub compression: Option<&'static str>,
    /// The secrets that the request went with.
    pub mask: Mask,
    pub chunks: BoxStream<'a, Result<Bytes>>,
}

/// Proof that a write's `sending` state and its audit row are on disk. Only a run's driver can give it.
pub trait Recorded {}

/// A write with nothing left that could fail before its first byte.
pub struct PreparedWrite<'a> {
    operation: Operation<'a>,
    sending: BoxFuture<'a, Outcome>,
}

impl Outcome {
    pub fn may_have_changed_something(&self) -> bool {
        matches!(self, Outcome::Done(_) | Outcome::Unknown(_))
    }
}

impl<'a> Operation<'a> {
    pub async fn read(self) -> Result<Reply> {
        let _place = self.endpoint.enter().await?;
        let started = std::time::Instant::now();
        let reply = self.endpoint.backend.read(self).instrument(self.span()).await;
        self.note_time(reply.as_ref().map_or_else(|error| error.status, |reply| Some(reply.status)), started);
        reply
    }

    pub async fn prepare_write(self, files: Option<StreamedBody>) -> Result<PreparedWrite<'a>> {
        let sending = self.endpoint.backend.prepare_write(self, files).await?;
        Ok(PreparedWrite { operation: self, sending })
    }

    pub async fn download(self, wanted: Wanted<'a>) -> Result<Download<'a>> {
        self.endpoint.backend.download(self, wanted).instrument(self.span()).await
    }

    /// It names the API, and so holds no address and no argument.
    fn span(self) -> tracing::Span {
        tracing::debug_span!("request", system = %self.step.system, api = %self.step.api)
    }

    fn note_time(self, status: Option<u16>, started: std::time::Instant) {
        self.sender.systems.stopwatches.note(&self.sender.trace, self.step, status, started);
    }
}

impl PreparedWrite<'_> {
    pub async fn send(self, _: impl Recorded) -> Outcome {
        let started = std::time::Instant::now();
        let outcome = self.sending.instrument(self.operation.span()).await;
        let status = match &outcome {
            Outcome::Done(reply) | Outcome::Excused(reply) => Some(reply.status),
            Outcome::Refused(error) | Outcome::NotSent(error) | Outcome::Unknown(error) => error.status,
            Outcome::Moved(_) => None,
        };
        self.operation.note_time(status, started);
        outcome
    }
}
