//! Requests to the team's gateway. One that is lost is sent again with the same trace, by which the gateway knows a
//! write that it has already taken.

use std::time::Duration;

use bytes::Bytes;
use enact_contract::call::Call;
use enact_contract::request::encode;
use enact_contract::risk::Effect;
use enact_contract::{Code, Error, Layer, Result};
use enact_gateway::api::{LoginAttempt, LoginState, Request, Response, Sink};
use enact_gateway::server::frames::Frame;
use enact_gateway::wire::root_cause;
use futures_util::{Stream, StreamExt, TryStreamExt};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, RequestBuilder};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use tokio::sync::Notify;
use tokio_util::codec::FramedRead;
use tokio_util::io::StreamReader;

use super::Team;

const PATIENCE: Duration = Duration::from_secs(30);
/// A call may wait on its system, but not for ever.
const CALL_PATIENCE: Duration = Duration::from_secs(15 * 60);
/// Before each try after the first. They outlast a load balancer's move to another replica.
const PAUSES_MS: [u64; 3] = [0, 200, 800];
/// A call takes any token that will reach the gateway in time. The feed, which no caller waits on, renews it earlier.
const MARGIN: Duration = Duration::from_secs(20);
const FEED_MARGIN: Duration = Duration::from_secs(300);

enum Failure {
    /// The gateway's own answer; or why the request was never made.
    Refused(Error),
    Unreached(Error),
    /// The gateway may have taken it.
    Lost(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Failure::Refused(error)
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        let (Failure::Refused(error) | Failure::Unreached(error) | Failure::Lost(error)) = failure;
        error
    }
}

/// A refusal that the first try of the same call need not have met.
fn doubtful(response: &Response) -> Option<Error> {
    let is_certain = |error: &Error| error.code.is_wrong_call() || error.code == Code::ConfirmationRequired;
    match response {
        Response::Answer(answer) if answer.meta.run.is_none() => {
            answer.error.clone().filter(|error| !is_certain(error))
        }
        Response::Stale => Some(Code::Conflict.error("its plugin changed")),
        _ => None,
    }
}

/// For an error that came after a write may have been passed on.
pub fn in_doubt(error: Error) -> Error {
    let own = error.hint.iter().map(|hint| format!("; {hint}")).collect::<String>();
    Code::OutcomeUnknown
        .error(format!("the call may have reached the gateway, and then {error}"))
        .hint(format!("do not repeat it; once the gateway is back, `enact run list` shows whether it ran{own}"))
        .in_layer(Layer::Cli)
        .after_sending()
}

fn json(value: &impl serde::Serialize) -> Bytes {
    serde_json::to_vec(value).expect("Enact's own types serialise").into()
}

impl Team {
    fn request(&self, method: Method, path: &str, token: Option<&SecretString>) -> Result<RequestBuilder> {
        let url = self.url.join(path).map_err(Error::internal)?;
        let request = self.connections.client(&url, Effect::Read)?.request(method, url);
        Ok(token.into_iter().fold(request, |request, token| request.bearer_auth(token.expose_secret())))
    }

    fn away(&self, what: &str) -> Error {
        Code::Unavailable.error(format!("the gateway at {} {what}", self.origin())).in_layer(Layer::Cli)
    }

    fn failure(&self, cause: reqwest::Error) -> Failure {
        let (is_connect, is_timeout, words) = (cause.is_connect(), cause.is_timeout(), root_cause(cause));
        match (is_connect, is_timeout) {
            (true, _) if words.contains("certificate") => {
                let flag = if self.is_remote() { "set ENACT_CA_FILE" } else { "give `enact login` a --ca-file" };
                Failure::Refused(
                    self.away(&format!("is not trusted: {words}")).hint(format!("for a company's own CA, {flag}")),
                )
            }
            (true, _) => Failure::Unreached(
                self.away(&format!("cannot be reached: {words}"))
                    .hint("check the network or VPN, and try again; `enact doctor` checks the proxy"),
            ),
            (_, true) => Failure::Lost(self.away("did not answer in time")),
            _ => Failure::Lost(self.away(&format!("broke off the connection: {words}"))),
        }
    }

    /// Passes a success. Any other answer that is not the gateway's own is from a proxy before it.
    async fn send(&self, request: RequestBuilder) -> Result<reqwest::Response, Failure> {
        let response = request.send().await.map_err(|cause| self.failure(cause))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let body = response.bytes().await.unwrap_or_default();
        Err(match serde_json::from_slice(&body) {
            Ok(Response::Refused(error)) => Failure::Refused(self.with_way_in(error)),
            _ if body.starts_with(br#"{"refused":"#) => Failure::Refused(self.unreadable()),
            _ if status.is_server_error() => {
                Failure::Lost(self.away(&format!("did not answer; a proxy before it said {status}")))
            }
            _ => Failure::Refused(
                self.away(&format!("answered {status}, and not as Enact does"))
                    .hint("check its address, and any proxy's limits"),
            ),
        })
    }

    async fn read<T: DeserializeOwned>(&self, response: reqwest::Response) -> Result<T, Failure> {
        serde_json::from_slice(&response.bytes().await.map_err(|cause| self.failure(cause))?)
            .map_err(|_| Failure::Lost(self.unreadable()))
    }

    fn unreadable(&self) -> Error {
        let hint = "check its address; if it is right, it may be newer than this Enact, so upgrade";
        self.away("gave an answer that cannot be read").hint(hint)
    }

    /// For a request that carries a file, and so has no timeout of its own. Each step of progress gives it more time.
    async fn patiently<T>(
        &self,
        progress: &Notify,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let stalled = async { while tokio::time::timeout(CALL_PATIENCE, progress.notified()).await.is_ok() {} };
        tokio::select! {
            outcome = work => outcome,
            () = stalled => Err(Failure::Lost(self.away("did not answer in time"))),
        }
    }

    /// For what may safely be asked twice.
    pub(super) async fn plain<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        token: Option<&SecretString>,
        body: Vec<u8>,
    ) -> Result<T> {
        let once = async || {
            self.read(self.send(self.request(method.clone(), path, token)?.body(body.clone()).timeout(PATIENCE)).await?)
                .await
        };
        match once().await {
            Err(Failure::Lost(_) | Failure::Unreached(_)) => Ok(once().await?),
            outcome => Ok(outcome?),
        }
    }

    pub async fn try_login(&self, attempt: &LoginAttempt) -> Result<LoginState> {
        self.plain(Method::POST, "api/v1/login", None, json(attempt).into()).await
    }

    /// Sends it until it is answered. If it `may_write` and was lost, nobody can say that nothing was sent:
    /// not even a later refusal in which `doubt` finds room for the first try to be under way still.
    async fn persist<T, F: Future<Output = Result<T, Failure>>>(
        &self,
        (path, body, margin): (&str, Bytes, Duration),
        may_write: bool,
        attempt: impl Fn(RequestBuilder) -> F,
        doubt: impl Fn(&T) -> Option<Error>,
    ) -> Result<T> {
        let (mut pauses, mut was_lost, started) = (PAUSES_MS.into_iter(), false, tokio::time::Instant::now());
        let error = loop {
            let request = self.token(margin).await.and_then(|token| self.request(Method::POST, path, Some(&token)));
            let failure = match request {
                Ok(request) => match attempt(request.header(CONTENT_TYPE, "application/json").body(body.clone())).await
                {
                    Ok(answer) => match doubt(&answer).filter(|_| was_lost && may_write) {
                        Some(refusal) => break refusal,
                        None => return Ok(answer),
                    },
                    Err(failure) => failure,
                },
                Err(error) => break error,
            };
            was_lost |= matches!(failure, Failure::Lost(_));
            let is_passing = match &failure {
                Failure::Refused(error) => error.code == Code::LoginRequired && self.drop_short_lived(),
                _ => started.elapsed() < PATIENCE,
            };
            match pauses.next().filter(|_| is_passing) {
                Some(0) => {}
                Some(pause) => tokio::time::sleep(Duration::from_millis(pause)).await,
                None => break failure.into(),
            }
        };
        Err(if was_lost && may_write { in_doubt(error) } else { error })
    }

    pub async fn ask(&self, request: &Request, may_write: bool) -> Result<Response> {
        let (patience, margin) = match request {
            Request::Call(_) => (CALL_PATIENCE, MARGIN),
            Request::Changes { wait_ms, after: Some(_), .. } => {
                (PATIENCE + Duration::from_millis(*wait_ms), FEED_MARGIN)
            }
            _ => (PATIENCE, MARGIN),
        };
        let attempt =
            |request: RequestBuilder| async move { self.read(self.send(request.timeout(patience)).await?).await };
        self.persist(("api/v1", json(request), margin), may_write, attempt, doubtful).await
    }

    /// A call whose reply may be a file, which goes to `sink`.
    pub async fn download(&self, call: &Call, sink: Sink) -> Result<Response> {
        let progress = Notify::new();
        let response = self
            .persist(
                ("api/v1/download", json(call), MARGIN),
                call.confirm,
                |request| self.patiently(&progress, self.send(request)),
                |_| None,
            )
            .await?;
        let bytes = response.bytes_stream().map_err(|cause| std::io::Error::other(root_cause(cause)));
        let mut frames = FramedRead::new(StreamReader::new(bytes), Frame::codec());
        loop {
            let next = tokio::time::timeout(CALL_PATIENCE, frames.next()).await.ok().flatten();
            let frame = next.and_then(Result::ok).ok_or_else(|| self.away("broke off the download"))?;
            match Frame::read(frame.freeze())? {
                Frame::Response(response) => return Ok(response),
                Frame::Piece(piece) => {
                    sink.send(piece).await.map_err(|_| Code::Cancelled.error("the caller did not take the file"))?
                }
            }
        }
    }

    /// Gives the ticket that the call names the file by.
    pub async fn upload(&self, trace: &str, name: &str, chunks: impl Stream<Item = Result<Bytes>>) -> Result<String> {
        let request = self.request(
            Method::PUT,
            &format!("api/v1/upload?trace={trace}&name={}", encode(name)),
            Some(&self.token(MARGIN).await?),
        )?;
        let (sender, receiver) = tokio::sync::mpsc::channel(2);
        let progress = &Notify::new();
        let pass_on = async move {
            let mut chunks = std::pin::pin!(chunks);
            // It is read to its end whatever becomes of the request, since the client sends it all.
            while let Some(chunk) = chunks.next().await {
                let unreadable = chunk.as_ref().err().cloned();
                tokio::time::timeout(CALL_PATIENCE, sender.send(chunk))
                    .await
                    .map_err(|_| self.away("took no more of the file"))?
                    .ok();
                progress.notify_one();
                unreadable.map_or(Ok(()), Err)?;
            }
            Ok::<_, Error>(())
        };
        let body = reqwest::Body::wrap_stream(tokio_stream::wrappers::ReceiverStream::new(receiver));
        let (read, sent) = tokio::join!(
            pass_on,
            self.patiently(progress, async { self.read(self.send(request.body(body)).await?).await })
        );
        read.and(sent.map_err(Error::from))
    }
}

#[cfg(test)]
mod tests;
