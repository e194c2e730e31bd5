//! Sending a request, and following where the system points.

use std::borrow::Cow;

use enact_contract::request::Request;
use enact_contract::risk::Effect;
use enact_contract::{Code, Result};
use http::header::LOCATION;
use reqwest::Response;
use url::Url;

use super::Outgoing;
use crate::systems::Endpoint;
use crate::systems::backends::{Operation, Outcome};
use crate::systems::credentials::Used;

const MAX_REDIRECTS: usize = 5;

fn location_of(response: &Response) -> Option<Url> {
    response.url().join(std::str::from_utf8(response.headers().get(LOCATION)?.as_bytes()).ok()?).ok()
}

/// Sends a read, or a GET of a `link` that the system gave. The body is not read yet. For a file, which may take any
/// time, the timeout is for the headers alone.
pub async fn follow_read(operation: Operation<'_>, link: Option<&str>, is_file: bool) -> Result<(Response, Used)> {
    let (endpoint, wire) = (operation.endpoint, &operation.endpoint.wire);
    let mut request = Cow::Borrowed(operation.request);
    let used = endpoint.credentials_for(operation.sender).await?;
    let mut url = wire.url_at(&request.target())?;
    let mut onward = link
        .map(|link| url.join(link))
        .transpose()
        .map_err(|_| wire.fault(Code::SystemError, "gave a link that is no address"))?;
    let mut keeps_method = false;
    for _ in 0..=MAX_REDIRECTS {
        if let Some(location) = onward {
            url = admit(endpoint, location, &used)?;
            if request.method != "HEAD" && !(keeps_method && wire.is_home(&url)) {
                request = Cow::Owned(Request { method: "GET".into(), body: None, ..request.into_owned() });
            }
        }
        let mut outgoing =
            Outgoing::new(Operation { request: &request, ..operation }, url.clone(), &used, Effect::Read)?;
        let patience = if is_file { outgoing.request.timeout_mut().take() } else { None };
        let response = wire.within(patience, send_read(outgoing)).await?;
        let status = response.status().as_u16();
        keeps_method = status >= 307;
        onward = if matches!(status, 301..=303 | 307 | 308) { location_of(&response) } else { None };
        if onward.is_none() {
            return Ok((response, used));
        }
    }
    Err(wire.fault(Code::SystemError, &format!("redirected more than {MAX_REDIRECTS} times")))
}

/// A warm connection may have been closed by the other end, and a read is safe to repeat.
async fn send_read(Outgoing { client, request }: Outgoing) -> reqwest::Result<Response> {
    let again = request.try_clone();
    match (client.execute(request).await, again) {
        (Err(cause), Some(again)) if !cause.is_timeout() && !cause.is_connect() => client.execute(again).await,
        (response, _) => response,
    }
}

/// A 307 or a 308 says that the write took no effect, and where to send it unchanged.
pub fn moved_write(operation: Operation<'_>, response: &Response) -> Outcome {
    let wire = &operation.endpoint.wire;
    let location = location_of(response).filter(|location| wire.is_home(location));
    let below_base = |location: &Url| {
        let path = location.path().strip_prefix(wire.url.path().trim_end_matches('/'))?;
        let query = location.query_pairs().into_owned().collect();
        path.starts_with('/').then(|| Request { path: path.to_owned(), query, ..operation.request.clone() })
    };
    match location.as_ref().and_then(below_base) {
        Some(request) => Outcome::Moved(request),
        None => {
            let error =
                wire.fault(Code::SystemError, "redirected the write outside its own address, so it was not made");
            Outcome::Refused(
                error.hint("the system's address, or the plugin's path, may be out of date").after_sending(),
            )
        }
    }
}

/// A read's redirect stays on the system's origin, or goes to a host on its list without any secret.
fn admit(endpoint: &Endpoint, location: Url, used: &Used) -> Result<Url> {
    if endpoint.wire.is_home(&location) {
        return Ok(location);
    }
    let host = location.host_str().unwrap_or_default();
    let with_port = format!("{host}:{}", location.port_or_known_default().unwrap_or_default());
    let listed = endpoint.site.allowed_hosts.iter().map(|allowed| allowed.to_lowercase()).any(|allowed| {
        allowed == host
            || allowed == with_port
            || allowed.strip_prefix('*').is_some_and(|domain| domain.starts_with('.') && host.ends_with(domain))
    });
    let keeps_tls =
        location.scheme() == "https" || (location.scheme() == "http" && endpoint.site.url.scheme() == "http");
    let secrets = used.secrets();
    if listed && keeps_tls && secrets.text(location.as_str()) == location.as_str() {
        return Ok(location);
    }
    let origin = secrets.text(&location.origin().ascii_serialization()).to_string();
    Err(endpoint.wire.fault(Code::Forbidden, &format!("points at an address on {origin}, which is not allowed")).hint(
        "if that is as it should be, ask the user to add the host to the system's `allowed_hosts` in gateway.toml",
    ))
}
