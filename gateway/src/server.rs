//! The gateway's API over HTTP, beside its pages.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use axum::routing::post;
use enact_contract::{Code, Error};

use crate::Gateway;
use crate::api::Response;
use crate::people::Kind;

/// Room for the largest package, in base64.
const MAX_REQUEST_BYTES: usize = enact_contract::manifest::MAX_PACKAGE_BYTES * 3 / 2;

pub fn router(gateway: Arc<Gateway>) -> Router {
    Router::new().route("/api/v1", post(api)).with_state(gateway.clone()).merge(crate::pages::router(gateway))
}

async fn api(State(gateway): State<Arc<Gateway>>, headers: HeaderMap, body: Body) -> impl IntoResponse {
    let (status, response) = match answer(gateway, &headers, body).await {
        Ok(response) => (StatusCode::OK, response),
        Err(error) => (crate::pages::status_of(&error), Response::Refused(error)),
    };
    (status, [(CONTENT_TYPE, "application/json")], serde_json::to_vec(&response).expect("Enact's own types serialise"))
}

async fn answer(gateway: Arc<Gateway>, headers: &HeaderMap, body: Body) -> Result<Response, Error> {
    let token = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    let caller = gateway.holder(Kind::Token, token.unwrap_or_default()).await?;
    let caller = caller.ok_or_else(|| Code::LoginRequired.error("the token is missing, wrong or expired"))?;
    let body = axum::body::to_bytes(body, MAX_REQUEST_BYTES)
        .await
        .map_err(|_| Code::TooLarge.error("the request is too large"))?;
    let request = enact_contract::json::RawJson::parse(&body)
        .and_then(|json| serde_json::from_str(json.as_str()).map_err(|cause| cause.to_string()));
    let request = request.map_err(|cause| Error::invalid(format!("the request cannot be read: {cause}")))?;
    // axum drops a handler whose client leaves, and a call must still reach its audit row.
    tokio::spawn(async move { gateway.handle(&caller, request).await }).await.map_err(Error::internal)
}
