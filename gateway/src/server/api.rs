//! `/api/v1`, and the incoming webhook. The caller comes from the token, and never from the request.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Instant;

use axum::body::Body;
use axum::extract::{FromRequestParts, Path, Query, State};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use bytes::Bytes;
use enact_contract::call::Call;
use enact_contract::json::{MAX_DEPTH, RawJson};
use enact_contract::{Code, Error};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use super::Server;
use super::detached::Detached;
use super::frames::Frame;
use crate::api::{Request, Response, Sink};
use crate::notify::{SIGNATURE_HEADER, TIMESTAMP_HEADER};
use crate::pages::status_of;
use crate::policy::{Action, Caller, authorize};

/// Room for the largest package, in base64.
const MAX_REQUEST_BYTES: usize = enact_contract::manifest::MAX_PACKAGE_BYTES * 3 / 2;
/// For what is read before anyone is known to have sent it.
const MAX_UNTRUSTED_BYTES: usize = 64 << 10;

type Reply = Result<axum::response::Response, Refusal>;

pub struct Refusal(Error);

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Refusal(error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> axum::response::Response {
        let wait = self.0.retry_after_ms.map(|wait| [(RETRY_AFTER, wait.div_ceil(1000))]);
        let challenge = (self.0.code == Code::LoginRequired).then_some([(WWW_AUTHENTICATE, "Bearer")]);
        (status_of(&self.0), wait, challenge, json(&Response::Refused(self.0))).into_response()
    }
}

fn json(value: &impl Serialize) -> axum::response::Response {
    ([(CONTENT_TYPE, "application/json")], serde_json::to_vec(value).expect("Enact's own types serialise"))
        .into_response()
}

fn token_in(headers: &HeaderMap) -> &str {
    let given = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map_or("", |(_, token)| token.trim())
}

pub struct Bearer(pub Arc<Caller>);

impl FromRequestParts<Server> for Bearer {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, server: &Server) -> Result<Self, Refusal> {
        Ok(Bearer(server.gateway.people.bearer(token_in(&parts.headers)).await?))
    }
}

async fn bytes_of(body: Body, most: usize) -> Result<Bytes, Error> {
    let too_large = |_| Code::TooLarge.error(format!("the request is broken off, or holds more than {most} bytes"));
    axum::body::to_bytes(body, most).await.map_err(too_large)
}

async fn read<T: DeserializeOwned>(body: Body, most: usize) -> Result<T, Error> {
    // Parsing it as raw JSON first bounds its depth: that of a call's arguments, and what is round them.
    let json = RawJson::parse_within(&bytes_of(body, most).await?, MAX_DEPTH + 2);
    json.and_then(|json| serde_json::from_str(json.as_str()).map_err(|cause| cause.to_string())).map_err(|cause| {
        let mut error = Error::invalid(format!("the request cannot be read: {cause}"));
        let version = env!("CARGO_PKG_VERSION");
        let advice =
            || format!("if it came from an Enact newer than {version}, ask the operator to upgrade the gateway");
        error.hint = cause.starts_with("unknown ").then(advice);
        error
    })
}

impl Server {
    fn call(&self, caller: Arc<Caller>, call: Box<Call>, sink: Sink) -> Detached<Response> {
        let (gateway, metrics) = (self.gateway.clone(), self.metrics.clone());
        Detached::new(&self.orphans, async move {
            let started = Instant::now();
            if gateway.is_stale(&caller, &call).await.unwrap_or(false) {
                return Response::Stale;
            }
            let answer = gateway.call_attended(&caller, &call, sink).await;
            metrics.count(&answer, started.elapsed());
            Response::Answer(Box::new(answer))
        })
    }

    pub(super) async fn answer(&self, caller: Arc<Caller>, request: Request) -> Response {
        let Request::Call(call) = request else { return self.gateway.handle(&caller, request).await };
        // Dropped with this future, which tells the call that its caller has left.
        let (sink, mut pieces) = mpsc::channel(1);
        let misdirected = || Error::invalid("this reply is a file").hint("send the call to /api/v1/download");
        tokio::select! {
            biased;
            response = self.call(caller, call, sink) => response,
            Some(_) = pieces.recv() => Response::Refused(misdirected()),
        }
    }
}

pub async fn request(State(server): State<Server>, Bearer(caller): Bearer, body: Body) -> Reply {
    Ok(json(&server.answer(caller, read(body, MAX_REQUEST_BYTES).await?).await))
}

pub async fn download(State(server): State<Server>, Bearer(caller): Bearer, body: Body) -> Reply {
    let (sink, mut pieces) = mpsc::channel(2);
    let ended = server.orphans.spawn(server.call(caller, read(body, MAX_REQUEST_BYTES).await?, sink));
    let response = stream::once(async {
        Frame::Response(ended.await.unwrap_or_else(|cause| Response::Refused(Error::internal(cause))))
    });
    let frames = stream::poll_fn(move |context| pieces.poll_recv(context)).map(Frame::Piece).chain(response);
    let body = Body::from_stream(frames.flat_map(|frame| stream::iter(frame.written().map(Ok::<_, Infallible>))));
    // nginx would otherwise hold the whole file first.
    Ok(([("content-type", "application/octet-stream"), ("x-accel-buffering", "no")], body).into_response())
}

#[derive(Deserialize)]
pub struct Uploading {
    trace: String,
    name: String,
}

pub async fn upload(
    State(server): State<Server>,
    Bearer(caller): Bearer,
    Query(file): Query<Uploading>,
    body: Body,
) -> Reply {
    authorize(&caller, Action::Upload(&server.gateway.config.current()?.config))?;
    let chunks = body.into_data_stream().map_err(|_| Code::Cancelled.error("the upload was broken off"));
    Ok(json(&server.gateway.spool.upload(&caller, &file.trace, &file.name, chunks).await?))
}

pub async fn shorten_token(State(server): State<Server>, headers: HeaderMap) -> Reply {
    Ok(json(&server.gateway.people.shorten_token(token_in(&headers)).await?))
}

/// Any token or grant may end itself.
pub async fn revoke_token(State(server): State<Server>, Bearer(caller): Bearer) -> Reply {
    let revoke = async move {
        let token = caller.token.as_ref().expect("a bearer has a token");
        server.gateway.people.revoke_by(token, &caller.user).await
    };
    Detached::new(&server.orphans, revoke).await?;
    Ok(json(&Response::Done))
}

pub async fn log_in(State(server): State<Server>, body: Body) -> Reply {
    Ok(json(&server.gateway.people.try_login(read(body, MAX_UNTRUSTED_BYTES).await?).await?))
}

pub async fn register_app(
    State(server): State<Server>,
    Path(hook): Path<String>,
    headers: HeaderMap,
    body: Body,
) -> Reply {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default().to_owned();
    let (seconds, signature) = (header(TIMESTAMP_HEADER).parse().unwrap_or(0), header(SIGNATURE_HEADER));
    let body = bytes_of(body, MAX_UNTRUSTED_BYTES).await?;
    let register = async move { server.gateway.builtins.register_app(&hook, (seconds, &signature), &body).await };
    let answer = Detached::new(&server.orphans, register).await?;
    let status = answer.error.as_ref().map_or(StatusCode::OK, status_of);
    Ok((status, [(CONTENT_TYPE, "application/json")], answer.into_envelope()).into_response())
}
