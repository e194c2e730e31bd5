//! Keeps other web pages out: by DNS rebinding, by a cross-site form, or in a frame.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{HOST, ORIGIN};
use axum::http::{HeaderMap, HeaderValue};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use enact_contract::{Code, Result};
use url::Url;

use super::Problem;
use crate::Gateway;

const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    ),
    ("x-frame-options", "DENY"),
    ("x-content-type-options", "nosniff"),
    // `no-referrer` would make the browser send `Origin: null` with the pages' own forms.
    ("referrer-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub async fn guard(State(gateway): State<Arc<Gateway>>, request: Request, next: Next) -> Response {
    let mut response = match check(&gateway.public_url(), request.headers(), request.method().is_safe()) {
        Ok(()) => next.run(request).await,
        Err(error) => Problem(error).into_response(),
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

fn check(public_url: &str, headers: &HeaderMap, is_safe: bool) -> Result<()> {
    let header = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let asked = Url::parse(&format!("http://{}", header(HOST.as_str()).unwrap_or_default())).ok();
    let public = Url::parse(public_url).ok();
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
    if is_safe || same_origin { Ok(()) } else { Err(Code::Forbidden.error("this form was sent from another site")) }
}
