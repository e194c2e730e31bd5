//! Keeps other web pages out: by DNS rebinding, by a cross-site form, or in a frame.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::HeaderValue;
use axum::http::header::{HOST, ORIGIN, STRICT_TRANSPORT_SECURITY};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use enact_contract::{Code, Result};
use url::Url;

use super::Problem;
use crate::Gateway;

const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    ),
    ("x-frame-options", "DENY"),
    ("x-content-type-options", "nosniff"),
    // `no-referrer` would make the browser send `Origin: null` with the pages' own forms.
    ("referrer-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub async fn guard(State(gateway): State<Arc<Gateway>>, request: Request, next: Next) -> Response {
    let public_url = gateway.public_url.get();
    let mut response = match check(&public_url, &request) {
        Ok(()) => next.run(request).await,
        Err(error) => Problem(error).into_response(),
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    if public_url.starts_with("https:") {
        response.headers_mut().insert(STRICT_TRANSPORT_SECURITY, HeaderValue::from_static("max-age=31536000"));
    }
    response
}

fn check(public_url: &str, request: &Request) -> Result<()> {
    let header = |name: &str| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    // HTTP/2 has the host in the address, and not in a header.
    let host = request.uri().authority().map(|host| host.as_str()).or(header(HOST.as_str()));
    let public = Url::parse(public_url).ok();
    let asked =
        Url::parse(&format!("{}://{}", public.as_ref().map_or("http", Url::scheme), host.unwrap_or_default())).ok();
    // Any port will do on loopback, since `ssh -L` may forward another.
    let is_own = |host: &str| {
        matches!(host, "127.0.0.1" | "localhost" | "[::1]") || public.as_ref().and_then(Url::host_str) == Some(host)
    };
    if !asked.as_ref().and_then(Url::host_str).is_some_and(is_own) {
        return Err(Code::Forbidden.error("this is not the gateway's address"));
    }
    let same_origin = match header(ORIGIN.as_str()) {
        Some(origin) => asked.iter().chain(&public).any(|own| own.origin().ascii_serialization() == origin),
        None => header("sec-fetch-site").is_none_or(|site| site == "same-origin"),
    };
    if request.method().is_safe() || same_origin {
        Ok(())
    } else {
        Err(Code::Forbidden.error("this form was sent from another site"))
    }
}
