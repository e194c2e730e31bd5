//! Signing in by password or by a single-use link, and the session that follows.

use std::sync::Arc;

use askama::Template;
use axum::Form;
use axum::extract::{FromRequestParts, Path, Query, State};
use axum::http::HeaderMap;
use axum::http::header::{COOKIE, SET_COOKIE};
use axum::http::request::Parts;
use axum::response::{IntoResponse, Redirect, Response};
use enact_contract::Code;
use enact_contract::request::encode;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;

use super::{Page, Problem, page, status_of};
use crate::Gateway;
use crate::people::{BrowserUser, SESSION_LIFE};

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignInPage {
    user: Option<String>,
    problem: Option<String>,
}

#[derive(Template)]
#[template(path = "link.html")]
struct LinkPage {
    user: Option<String>,
}

/// Where to go after signing in. It names a run, so it cannot lead off the site.
#[derive(Deserialize)]
pub struct Onward {
    run: Option<String>,
}

#[derive(Deserialize)]
pub struct Credentials {
    username: String,
    password: String,
}

impl Onward {
    fn redirect(&self) -> Redirect {
        Redirect::to(&self.run.as_ref().map_or("/".to_owned(), |run| format!("/confirm/{}", encode(run))))
    }
}

impl Gateway {
    /// Browsers share a host's cookies between its ports, so each gateway names its own.
    fn cookie_name(&self) -> String {
        format!("enact_{}", &self.vault.fingerprint(&"cookie")[..8])
    }

    fn session_in<'a>(&self, headers: &'a HeaderMap) -> &'a str {
        let name = self.cookie_name();
        let mut cookies =
            headers.get_all(COOKIE).into_iter().filter_map(|line| line.to_str().ok()).flat_map(|line| line.split(';'));
        cookies.find_map(|cookie| cookie.trim().strip_prefix(&name)?.strip_prefix('=')).unwrap_or_default()
    }

    fn with_session(&self, session: &SecretString, onward: Redirect) -> Response {
        let secure = if self.public_url().starts_with("https:") { "; Secure" } else { "" };
        let life = if session.expose_secret().is_empty() { 0 } else { SESSION_LIFE.as_secs() };
        let cookie = format!(
            "{}={}; Path=/; Max-Age={life}; HttpOnly; SameSite=Lax{secure}",
            self.cookie_name(),
            session.expose_secret()
        );
        ([(SET_COOKIE, cookie)], onward).into_response()
    }
}

impl FromRequestParts<Arc<Gateway>> for BrowserUser {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, gateway: &Arc<Gateway>) -> Result<Self, Response> {
        match gateway.browser_user(gateway.session_in(&parts.headers)).await {
            Ok(Some(person)) => Ok(person),
            Ok(None) if parts.method.is_safe() => {
                let run = parts.uri.path().strip_prefix("/confirm/").map(|run| format!("?run={}", encode(run)));
                Err(Redirect::to(&format!("/sign-in{}", run.unwrap_or_default())).into_response())
            }
            Ok(None) => Err(Problem(Code::LoginRequired.error("sign in first; nothing was decided")).into_response()),
            Err(error) => Err(Problem(error).into_response()),
        }
    }
}

pub async fn form() -> Page {
    page(&SignInPage { user: None, problem: None })
}

pub async fn by_password(
    State(gateway): State<Arc<Gateway>>,
    Query(onward): Query<Onward>,
    Form(given): Form<Credentials>,
) -> Page {
    match gateway.sign_in_by_password(given.username.trim(), given.password.into()).await {
        Ok(session) => Ok(gateway.with_session(&session, onward.redirect())),
        Err(error) => {
            Ok((status_of(&error), page(&SignInPage { user: None, problem: Some(error.to_string()) })?).into_response())
        }
    }
}

/// A GET spends nothing, so a preview or a prefetch cannot use the link up.
pub async fn link_form() -> Page {
    page(&LinkPage { user: None })
}

pub async fn by_link(
    State(gateway): State<Arc<Gateway>>,
    Path(link): Path<String>,
    Query(onward): Query<Onward>,
    headers: HeaderMap,
) -> Page {
    match gateway.sign_in_by_link(&link).await? {
        Some(session) => Ok(gateway.with_session(&session, onward.redirect())),
        None if gateway.browser_user(gateway.session_in(&headers)).await?.is_some() => {
            Ok(onward.redirect().into_response())
        }
        None => Err(Code::LoginRequired
            .error("this link has been used or has expired; run `enact console` for a new one")
            .into()),
    }
}

pub async fn sign_out(State(gateway): State<Arc<Gateway>>, headers: HeaderMap) -> Page {
    gateway.sign_out(gateway.session_in(&headers)).await?;
    Ok(gateway.with_session(&"".into(), Redirect::to("/sign-in")))
}
