//! A request with its address, Enact's own headers and the system's credentials.

use std::time::Duration;

use enact_contract::request::encode;
use enact_contract::risk::Effect;
use enact_contract::{Error, Result};
use http::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_LENGTH, HeaderMap, HeaderName, HeaderValue, USER_AGENT};
use url::Url;

use crate::systems::backends::{Operation, StreamedBody};
use crate::systems::credentials::Used;
use crate::vault::random;

/// The most that the HTTP library takes.
const MAX_ADDRESS_BYTES: usize = 65_534;
const SLOWEST_BYTES_A_SECOND: u64 = 100_000;

pub struct Outgoing {
    pub client: reqwest::Client,
    pub request: reqwest::Request,
}

impl Outgoing {
    /// Only a request to the system's own origin carries its credentials and the step's headers.
    pub fn new(operation: Operation, url: Url, used: &Used, effect: Effect) -> Result<Self> {
        let Operation { endpoint, sender, step, request: drafted, .. } = operation;
        let client = endpoint.wire.connections.client(&url, effect)?;
        let is_home = endpoint.wire.is_home(&url);
        let mut request = reqwest::Request::new(drafted.method.parse().map_err(Error::internal)?, url);
        *request.timeout_mut() = Some(step.timeout.unwrap_or(endpoint.wire.timeout));
        *request.body_mut() = drafted.body.clone().map(Into::into);
        let headers = request.headers_mut();
        headers.insert(USER_AGENT, HeaderValue::from_static(concat!("enact/", env!("CARGO_PKG_VERSION"))));
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, */*;q=0.5"));
        // With none, any encoding may come back.
        headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        if drafted.body.is_none() && matches!(drafted.method.as_str(), "POST" | "PUT" | "PATCH") {
            headers.insert(CONTENT_LENGTH, 0.into());
        }
        if is_home {
            for (name, value) in &drafted.headers {
                set_header(headers, name, value)?;
            }
            set_header(headers, "traceparent", &format!("00-{}-{}-01", sender.trace, hex::encode(random::<8>())))?;
            set_header(headers, "x-enact-user", &encode(&sender.user))?;
            set_header(headers, "x-enact-command", &sender.command)?;
            used.attach(&mut request, endpoint, sender.systems.clock.now())?;
        }
        if request.url().as_str().len() > MAX_ADDRESS_BYTES {
            return Err(Error::invalid(format!(
                "the arguments make an address of more than {MAX_ADDRESS_BYTES} bytes"
            )));
        }
        Ok(Outgoing { client, request })
    }

    /// Gives it a body that is read as it is sent, and the time that a slow line needs for that.
    pub fn stream(&mut self, operation: Operation, body: StreamedBody) -> Result<()> {
        if operation.endpoint.site.auth.signs_bodies() {
            let system = &operation.step.system;
            return Err(Error::invalid(format!("{system} signs each request's body, so it cannot be sent a file")));
        }
        self.request.headers_mut().insert(CONTENT_LENGTH, body.length.into());
        *self.request.body_mut() = Some(reqwest::Body::wrap_stream(body.blocks));
        if let Some(timeout) = self.request.timeout_mut() {
            *timeout += Duration::from_secs(body.length / SLOWEST_BYTES_A_SECOND);
        }
        Ok(())
    }
}

fn set_header(headers: &mut HeaderMap, name: &str, value: &str) -> Result<()> {
    let name: HeaderName = name.parse().map_err(Error::internal)?;
    headers.insert(name, HeaderValue::from_bytes(value.as_bytes()).map_err(Error::internal)?);
    Ok(())
}
