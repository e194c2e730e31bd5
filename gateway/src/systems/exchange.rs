//! One request to a system, and its reply.

use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use enact_contract::manifest::{ReplyKind, Step};
use enact_contract::mask::Mask;
use enact_contract::reply::Reply;
use enact_contract::request::{Request, encode};
use enact_contract::risk::Effect;
use enact_contract::scope::Scope;
use enact_contract::{Code, Error, Layer, Result};
use flate2::read::MultiGzDecoder;
use http::header::{ACCEPT, CONTENT_ENCODING, CONTENT_LENGTH, HeaderName, HeaderValue, LOCATION, USER_AGENT};
use secrecy::ExposeSecret;
use tracing::Instrument;
use url::Url;

use super::credentials::{Credential, Used};
use super::{Endpoint, Systems, root_cause};
use crate::runs::Recorded;
use crate::vault::random;

/// The most that the HTTP library takes.
const MAX_ADDRESS_BYTES: usize = 65_534;
const MAX_REPLY_BYTES: usize = 64 << 20;
const MAX_REDIRECTS: usize = 5;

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

/// A request with nothing left that could fail before its first byte.
pub struct Ready {
    client: reqwest::Client,
    request: reqwest::Request,
    credential: Arc<Credential>,
}

impl Ready {
    /// Gives it a body that is read as it is sent, and the time that a slow line needs for that.
    pub fn stream(&mut self, length: u64, body: reqwest::Body) {
        const SLOWEST_BYTES_A_SECOND: u64 = 100_000;
        self.request.headers_mut().insert(CONTENT_LENGTH, length.into());
        *self.request.body_mut() = Some(body);
        self.request
            .timeout_mut()
            .iter_mut()
            .for_each(|timeout| *timeout += Duration::from_secs(length / SLOWEST_BYTES_A_SECOND));
    }
}

/// It names the API, and so holds no address and no argument.
pub fn span_of(step: &Step) -> tracing::Span {
    tracing::debug_span!("request", system = %step.system, api = %step.api)
}

pub fn headers_of(response: &reqwest::Response) -> Vec<(String, String)> {
    // A cookie is a credential that the system has just issued.
    let headers = response.headers().iter().filter(|(name, _)| *name != http::header::SET_COOKIE);
    headers.map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())).collect()
}

/// An object store sends what it holds as it is, whatever was asked for. Some systems put a charset in this header.
pub fn compression_of(response: &reqwest::Response) -> Option<&'static str> {
    let stated = response.headers().get(CONTENT_ENCODING)?.to_str().ok()?.trim_start_matches("x-");
    ["gzip", "br", "zstd", "deflate"].into_iter().find(|known| known.eq_ignore_ascii_case(stated))
}

/// In place of any parameter of that name, in whatever letter case.
pub(super) fn set_parameter(url: &mut Url, name: &str, value: &str) {
    let name = encode(name);
    let is_other = |pair: &&str| {
        !pair.is_empty() && !pair.split('=').next().is_some_and(|given| given.eq_ignore_ascii_case(&name))
    };
    let own = format!("{name}={}", encode(value));
    let query =
        url.query().unwrap_or_default().split('&').filter(is_other).chain([own.as_str()]).collect::<Vec<_>>().join("&");
    url.set_query(Some(&query));
}

impl Endpoint {
    pub async fn prepare(&self, sender: &Sender, step: &Step, request: &Request, effect: Effect) -> Result<Ready> {
        let credential = self.credential(sender).await?;
        self.prepare_for(self.url_at(&request.target())?, credential, sender, step, request, effect)
    }

    fn prepare_for(
        &self,
        mut url: Url,
        credential: Arc<Credential>,
        sender: &Sender,
        step: &Step,
        request: &Request,
        effect: Effect,
    ) -> Result<Ready> {
        let client = self.connections.client(&url, effect)?;
        let at_home = url.origin() == self.site.url.origin();
        if let Some((name, secret)) = credential.query.as_ref().filter(|_| at_home) {
            set_parameter(&mut url, name, secret.expose_secret());
        }
        if url.as_str().len() > MAX_ADDRESS_BYTES {
            return Err(Error::invalid(format!(
                "the arguments make an address of more than {MAX_ADDRESS_BYTES} bytes"
            )));
        }
        let mut outgoing = reqwest::Request::new(request.method.parse().map_err(Error::internal)?, url);
        *outgoing.timeout_mut() = Some(step.timeout.unwrap_or(self.site.timeout));
        *outgoing.body_mut() = request.body.clone().map(Into::into);
        let headers = outgoing.headers_mut();
        headers.insert(USER_AGENT, HeaderValue::from_static(concat!("enact/", env!("CARGO_PKG_VERSION"))));
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, */*;q=0.5"));
        // With none, any encoding may come back.
        headers.insert(reqwest::header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        if request.body.is_none() && matches!(request.method.as_str(), "POST" | "PUT" | "PATCH") {
            headers.insert(CONTENT_LENGTH, 0.into());
        }
        if at_home {
            let own = [
                ("traceparent", format!("00-{}-{}-01", sender.trace, hex::encode(random::<8>()))),
                ("x-enact-user", encode(&sender.user)),
                ("x-enact-command", sender.command.clone()),
            ];
            for (name, value) in request
                .headers
                .iter()
                .map(|(name, value)| (name.as_str(), value))
                .chain(own.iter().map(|(name, value)| (*name, value)))
            {
                headers.insert(
                    name.parse::<HeaderName>().map_err(Error::internal)?,
                    HeaderValue::from_bytes(value.as_bytes()).map_err(Error::internal)?,
                );
            }
            headers.extend(credential.header.clone());
            if let (Some(authenticator), Some(key)) = (&self.site.auth.authenticator, &credential.key) {
                authenticator.sign(&mut outgoing, self, key, sender.systems.clock.now())?;
            }
        }
        Ok(Ready { client, request: outgoing, credential })
    }

    /// Passes the reply only if it is a success. If a token that the system issued has lapsed, it reads once more.
    pub async fn read(&self, sender: &Sender, step: &Step, request: &Request, scope: &Scope) -> Result<Reply> {
        let _place = self.enter().await?;
        let mut is_second = false;
        loop {
            let started = std::time::Instant::now();
            let exchange = async {
                let (response, used) = self.open(None, sender, step, request, false).await?;
                Ok::<_, Error>((self.receive(response, step.reply, &used.mask(sender)).await?, used))
            };
            let outcome = exchange.instrument(span_of(step)).await;
            sender.timed(step, outcome.as_ref().map(|(reply, _)| reply), started);
            let (reply, used) = outcome?;
            let Err(error) = reply.judge(step, Effect::Read, scope) else { return Ok(reply) };
            let error = self.reconsider(error, sender, &used, true).await;
            if error.code != Code::LoginRequired || !used.can_lapse() || std::mem::replace(&mut is_second, true) {
                return Err(error);
            }
        }
    }

    /// Sends a read, or a GET of a `link` that the system gave, and follows its redirects. The body is not
    /// read yet. For a file, which may take any time, the timeout is for the headers alone.
    pub async fn open(
        &self,
        link: Option<&str>,
        sender: &Sender,
        step: &Step,
        request: &Request,
        is_file: bool,
    ) -> Result<(reqwest::Response, Used)> {
        let mut request = std::borrow::Cow::Borrowed(request);
        let credential = self.credential(sender).await?;
        let mut url = self.url_at(&request.target())?;
        let mut onward = link
            .map(|link| url.join(link))
            .transpose()
            .map_err(|_| self.fault(Code::SystemError, "gave a link that is no address"))?;
        let mut keeps_method = false;
        for _ in 0..=MAX_REDIRECTS {
            if let Some(location) = onward {
                url = self.admit(location, &credential)?;
                if request.method != "HEAD" && !(keeps_method && url.origin() == self.site.url.origin()) {
                    request =
                        std::borrow::Cow::Owned(Request { method: "GET".into(), body: None, ..request.into_owned() });
                }
            }
            let Ready { client, request: mut outgoing, .. } =
                self.prepare_for(url.clone(), credential.clone(), sender, step, &request, Effect::Read)?;
            let patience = if is_file { outgoing.timeout_mut().take() } else { None };
            let send = async {
                let again = outgoing.try_clone();
                match (client.execute(outgoing).await, again) {
                    // A warm connection may have been closed by the other end, and a read is safe to repeat.
                    (Err(cause), Some(again)) if !cause.is_timeout() && !cause.is_connect() => {
                        client.execute(again).await
                    }
                    (response, _) => response,
                }
            };
            let response = self.within(patience, send).await?;
            let status = response.status().as_u16();
            let location = response
                .headers()
                .get(LOCATION)
                .and_then(|location| url.join(std::str::from_utf8(location.as_bytes()).ok()?).ok());
            (onward, keeps_method) = (location.filter(|_| matches!(status, 301..=303 | 307 | 308)), status >= 307);
            if onward.is_none() {
                return Ok((response, Used(credential)));
            }
        }
        Err(self.fault(Code::SystemError, &format!("redirected more than {MAX_REDIRECTS} times")))
    }

    pub async fn within<T>(
        &self,
        patience: Option<Duration>,
        work: impl Future<Output = reqwest::Result<T>>,
    ) -> Result<T> {
        let done = match patience {
            Some(patience) => tokio::time::timeout(patience, work)
                .await
                .map_err(|_| self.fault(Code::Unavailable, "did not answer in time"))?,
            None => work.await,
        };
        done.map_err(|cause| self.unreachable(cause))
    }

    pub(super) fn url_at(&self, target: &str) -> Result<Url> {
        Url::parse(&format!("{}{target}", self.site.url.as_str().trim_end_matches('/'))).map_err(Error::internal)
    }

    /// Sends a write, once, and passes its reply only if it is a success. Only committing its audit row gives a `Recorded`.
    pub async fn write(&self, ready: Ready, _: Recorded, sender: &Sender, step: &Step, scope: &Scope) -> Result<Reply> {
        let unknown = |mut error: Error| {
            error.code = Code::OutcomeUnknown;
            error.after_sending()
        };
        let (used, started) = (Used(ready.credential), std::time::Instant::now());
        let exchange = async {
            match ready.client.execute(ready.request).await {
                Ok(response) => self.receive(response, step.reply, &used.mask(sender)).await.map_err(unknown),
                Err(cause) if cause.is_connect() => Err(self.unreachable(cause)),
                Err(cause) => Err(unknown(self.unreachable(cause))),
            }
        };
        let reply = exchange.instrument(span_of(step)).await;
        sender.timed(step, reply.as_ref(), started);
        let reply = reply?;
        match reply.judge(step, Effect::Write, scope) {
            Ok(()) => Ok(reply),
            Err(error) => Err(self.reconsider(error, sender, &used, false).await),
        }
    }

    /// A redirect stays on the system's origin, or goes to a host on its list without any secret.
    fn admit(&self, location: Url, credential: &Credential) -> Result<Url> {
        if location.origin() == self.site.url.origin() {
            return Ok(location);
        }
        let host = location.host_str().unwrap_or_default();
        let with_port = format!("{host}:{}", location.port_or_known_default().unwrap_or_default());
        let listed = self.site.allowed_hosts.iter().map(|allowed| allowed.to_lowercase()).any(|allowed| {
            allowed == host
                || allowed == with_port
                || allowed.strip_prefix('*').is_some_and(|domain| domain.starts_with('.') && host.ends_with(domain))
        });
        let keeps_tls =
            location.scheme() == "https" || (location.scheme() == "http" && self.site.url.scheme() == "http");
        if listed && keeps_tls && credential.mask.text(location.as_str()) == location.as_str() {
            return Ok(location);
        }
        let origin = credential.mask.text(&location.origin().ascii_serialization()).to_string();
        Err(self.fault(Code::Forbidden, &format!("points at an address on {origin}, which is not allowed")).hint(
            "if that is as it should be, ask the user to add the host to the system's `allowed_hosts` in gateway.toml",
        ))
    }

    pub async fn receive(&self, mut response: reqwest::Response, kind: ReplyKind, mask: &Mask) -> Result<Reply> {
        let too_large =
            || self.fault(Code::TooLarge, &format!("answered with more than {} MiB", MAX_REPLY_BYTES >> 20));
        let expected = response.content_length().unwrap_or(0) as usize;
        if expected > MAX_REPLY_BYTES {
            return Err(too_large());
        }
        let mut bytes = Vec::with_capacity(expected);
        while let Some(chunk) = response.chunk().await.map_err(|cause| self.unreachable(cause))? {
            if bytes.len() + chunk.len() > MAX_REPLY_BYTES {
                return Err(too_large());
            }
            bytes.extend_from_slice(&chunk);
        }
        let plain = match compression_of(&response).filter(|_| !bytes.is_empty()) {
            None => Ok(bytes),
            Some("gzip") => {
                let mut plain = Vec::new();
                let read = MultiGzDecoder::new(&bytes[..]).take(MAX_REPLY_BYTES as u64 + 1).read_to_end(&mut plain);
                if plain.len() > MAX_REPLY_BYTES {
                    return Err(too_large());
                }
                read.map(|_| plain).map_err(|cause| format!("in damaged gzip: {cause}"))
            }
            Some(other) => Err(format!("compressed with {other}, unasked")),
        };
        let (status, headers) = (response.status().as_u16(), headers_of(&response));
        let reply = Reply::new(status, headers, plain.as_deref().unwrap_or_default(), kind, mask);
        // Its status still says how it went.
        Ok(match plain {
            Err(cause) if kind != ReplyKind::Any => Reply { body: Err(cause), ..reply },
            _ => reply,
        })
    }

    pub fn fault(&self, code: Code, what: &str) -> Error {
        code.error(format!("{} {what}", self.site.system)).in_layer(Layer::System)
    }

    /// Says why, without the system's address.
    fn unreachable(&self, cause: reqwest::Error) -> Error {
        let what = match (cause.is_connect(), cause.is_timeout()) {
            (true, _) => "cannot be reached",
            (_, true) => return self.fault(Code::Unavailable, "did not answer in time"),
            _ => "broke off the connection",
        };
        let root = root_cause(cause);
        if root.contains("certificate") {
            let reason =
                if root.contains("UnknownIssuer") { "is from an unknown authority" } else { "is not valid for it" };
            return self
                .fault(Code::Unavailable, &format!("has a certificate that {reason}"))
                .hint("for a company's own CA, add the system with --ca-file, or set its `ca_file` in gateway.toml");
        }
        self.fault(
            Code::Unavailable,
            &format!("{what}: {}", root.replace(self.site.url.host_str().unwrap_or_default(), "its host")),
        )
    }
}

impl Sender {
    fn timed(&self, step: &Step, reply: Result<&Reply, &Error>, started: std::time::Instant) {
        let status = reply.map_or_else(|error| error.status, |reply| Some(reply.status));
        self.systems.stopwatches.note(&self.trace, step, status, started);
    }
}
