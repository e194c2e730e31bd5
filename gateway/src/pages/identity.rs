//! A team's other ways in: the identity provider, a passkey, and approving an `enact login`.

use std::sync::Arc;
use std::time::Duration;

use askama::Template;
use axum::extract::{Query, State};
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Form, Json};
use enact_contract::text::shorten;
use enact_contract::{Code, Result};
use serde::Deserialize;
use serde_json::json;
use webauthn_rs::prelude::PublicKeyCredential;

use super::sign_in::{Fresh, Onward};
use super::text::sentence;
use super::{Page, Viewer, page, status_of, t};
use crate::Gateway;

const OIDC_COOKIE: &str = "_oidc";

#[derive(Deserialize)]
pub struct Returned {
    #[serde(default)]
    state: String,
    code: Option<String>,
    error: Option<String>,
}

#[derive(Deserialize)]
pub struct Named {
    username: String,
}

#[derive(Deserialize)]
pub struct Proof {
    state: String,
    credential: PublicKeyCredential,
}

#[derive(Deserialize)]
pub struct Approval {
    #[serde(default)]
    code: String,
    read_only: Option<String>,
}

#[derive(Template)]
#[template(path = "login.html")]
struct LoginPage {
    viewer: Option<Viewer>,
    code: String,
    is_done: bool,
}

pub async fn begin_oidc(State(gateway): State<Arc<Gateway>>, Query(onward): Query<Onward>) -> Page {
    let (url, begun) = gateway.people.begin_oidc(onward.path()).await?;
    Ok((gateway.set_cookie(OIDC_COOKIE, &begun, Duration::from_secs(900)), Redirect::to(url.as_str())).into_response())
}

pub async fn finish_oidc(
    State(gateway): State<Arc<Gateway>>,
    Query(returned): Query<Returned>,
    headers: HeaderMap,
) -> Page {
    let Some(code) = returned.code else {
        // Anyone can make this link, so only a word such as `access_denied` is repeated from it.
        let why =
            returned.error.filter(|word| word.chars().all(|c| c.is_ascii_lowercase() || c == '_')).unwrap_or_default();
        return Err(Code::LoginRequired
            .error(format!("the identity provider did not sign you in {}", shorten(&why, 40)).trim_end())
            .into());
    };
    let (session, onward) =
        gateway.people.finish_oidc(gateway.cookie_in(&headers, OIDC_COOKIE), &returned.state, code).await?;
    Ok(gateway.with_session(&session, Redirect::to(&onward)))
}

/// For the page's script, which shows a failure's words itself.
pub(super) fn for_script(outcome: Result<impl IntoResponse>) -> Response {
    match outcome {
        Ok(response) => response.into_response(),
        Err(error) => (status_of(&error), Json(json!({"problem": sentence(&error.message)}))).into_response(),
    }
}

pub async fn passkey_challenge(State(gateway): State<Arc<Gateway>>, Json(named): Json<Named>) -> Response {
    for_script(gateway.people.ask_for_passkey(named.username.trim()).await.map(Json))
}

pub async fn by_passkey(
    State(gateway): State<Arc<Gateway>>,
    Query(onward): Query<Onward>,
    Json(proof): Json<Proof>,
) -> Response {
    let session = gateway.people.sign_in_by_passkey(&proof.state, &proof.credential).await;
    for_script(session.map(|session| gateway.with_session(&session, Json(json!({"next": onward.path()})))))
}

pub async fn login_form(
    State(gateway): State<Arc<Gateway>>,
    Fresh(person): Fresh,
    Query(asked): Query<Approval>,
) -> Page {
    page(&LoginPage { viewer: gateway.viewer(&person), code: shorten(&asked.code, 14), is_done: false })
}

pub async fn approve_login(
    State(gateway): State<Arc<Gateway>>,
    Fresh(person): Fresh,
    Form(given): Form<Approval>,
) -> Page {
    gateway.people.approve_login(&person, &given.code, given.read_only.is_some()).await?;
    page(&LoginPage { viewer: gateway.viewer(&person), code: given.code, is_done: true })
}
