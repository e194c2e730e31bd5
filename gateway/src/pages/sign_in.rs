//! Signing in, and the session that follows.

use std::sync::Arc;
use std::time::Duration;

use askama::Template;
use axum::Form;
use axum::extract::{FromRequestParts, Path, Query, State};
use axum::http::HeaderMap;
use axum::http::header::{COOKIE, HeaderName, SET_COOKIE};
use axum::http::request::Parts;
use axum::response::{IntoResponse, Redirect, Response};
use enact_contract::request::encode;
use enact_contract::{Code, Error};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;

use super::text::sentence;
use super::{Page, Problem, Viewer, page, status_of, t};
use crate::Gateway;
use crate::people::BrowserUser;

const SESSION: &str = "";

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignInPage {
    /// Set for someone who is signed in, and must prove again who they are.
    viewer: Option<Viewer>,
    problem: Option<String>,
    onward: String,
    is_team: bool,
    has_oidc: bool,
    has_passkeys: bool,
}

#[derive(Template)]
#[template(path = "link.html")]
struct LinkPage {
    viewer: Option<Viewer>,
}

/// Where to go after signing in.
#[derive(Deserialize)]
pub struct Onward {
    next: Option<String>,
}

#[derive(Deserialize)]
pub struct Credentials {
    username: String,
    password: String,
}

impl Onward {
    /// A plain path on this site, whatever was asked for.
    pub fn path(&self) -> String {
        let is_plain = |next: &&String| {
            next.starts_with('/')
                && !next.starts_with("//")
                && next.chars().all(|c| c.is_ascii_alphanumeric() || "/?&=_-".contains(c))
        };
        self.next.as_ref().filter(is_plain).map_or("/".to_owned(), String::clone)
    }
}

pub fn to_sign_in(onward: &str) -> Response {
    Redirect::to(&if onward == "/" { "/sign-in".to_owned() } else { format!("/sign-in?next={}", encode(onward)) })
        .into_response()
}

impl Gateway {
    /// Browsers share a host's cookies between its ports, so each gateway names its own. With TLS, the prefix keeps a
    /// neighbouring host from planting one.
    fn cookie_name(&self, purpose: &str) -> String {
        let prefix = if self.public_url.get().starts_with("https:") { "__Host-" } else { "" };
        format!("{prefix}enact_{}{purpose}", &self.vault.fingerprint(&"cookie")[..8])
    }

    pub(super) fn cookie_in<'a>(&self, headers: &'a HeaderMap, purpose: &str) -> &'a str {
        let name = self.cookie_name(purpose);
        let mut cookies =
            headers.get_all(COOKIE).into_iter().filter_map(|line| line.to_str().ok()).flat_map(|line| line.split(';'));
        cookies.find_map(|cookie| cookie.trim().strip_prefix(&name)?.strip_prefix('=')).unwrap_or_default()
    }

    pub(super) fn set_cookie(&self, purpose: &str, value: &str, life: Duration) -> [(HeaderName, String); 1] {
        let (name, life) = (self.cookie_name(purpose), life.as_secs());
        let secure = if self.public_url.get().starts_with("https:") { "; Secure" } else { "" };
        [(SET_COOKIE, format!("{name}={value}; Path=/; Max-Age={life}; HttpOnly; SameSite=Lax{secure}"))]
    }

    pub(super) fn with_session(&self, session: &SecretString, response: impl IntoResponse) -> Response {
        (self.set_cookie(SESSION, session.expose_secret(), self.people.session_life()), response).into_response()
    }

    async fn sign_in_page(&self, headers: &HeaderMap, onward: &Onward, problem: Option<String>) -> Page {
        let person = self.people.browser_user(self.cookie_in(headers, SESSION)).await?;
        page(&SignInPage {
            viewer: person.and_then(|person| self.viewer(&person)),
            problem,
            onward: encode(&onward.path()),
            is_team: self.is_team,
            has_oidc: self.is_team && self.config.current()?.config.oidc.is_some(),
            has_passkeys: self.people.takes_passkeys(),
        })
    }
}

impl FromRequestParts<Arc<Gateway>> for BrowserUser {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, gateway: &Arc<Gateway>) -> Result<Self, Response> {
        match gateway.people.browser_user(gateway.cookie_in(&parts.headers, SESSION)).await {
            Ok(Some(person)) => Ok(person),
            Ok(None) if parts.method.is_safe() => {
                Err(to_sign_in(parts.uri.path_and_query().map_or("/", |target| target.as_str())))
            }
            Ok(None) => Err(Problem(Code::LoginRequired.error("sign in first; nothing was decided")).into_response()),
            Err(error) => Err(Problem(error).into_response()),
        }
    }
}

/// Someone who has proved who they are in the last ten minutes. Whatever yields a new credential takes one.
pub struct Fresh(pub BrowserUser);

impl FromRequestParts<Arc<Gateway>> for Fresh {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, gateway: &Arc<Gateway>) -> Result<Self, Response> {
        let person = BrowserUser::from_request_parts(parts, gateway).await?;
        let target = parts.uri.path_and_query().map_or("/", |target| target.as_str());
        let page = if target.starts_with("/account") { "/account" } else { target };
        if person.is_fresh() { Ok(Fresh(person)) } else { Err(to_sign_in(page)) }
    }
}

pub async fn form(State(gateway): State<Arc<Gateway>>, Query(onward): Query<Onward>, headers: HeaderMap) -> Page {
    gateway.sign_in_page(&headers, &onward, None).await
}

pub async fn by_password(
    State(gateway): State<Arc<Gateway>>,
    Query(onward): Query<Onward>,
    headers: HeaderMap,
    Form(given): Form<Credentials>,
) -> Page {
    // axum drops a handler whose browser leaves, and a failure must still reach the audit.
    let signing_in = gateway.clone();
    let attempt = tokio::spawn(async move {
        signing_in.people.sign_in_by_password(given.username.trim(), given.password.into()).await
    });
    match attempt.await.map_err(Error::internal)? {
        Ok(session) => Ok(gateway.with_session(&session, Redirect::to(&onward.path()))),
        Err(error) => {
            let again = gateway.sign_in_page(&headers, &onward, Some(sentence(&error.message))).await?;
            Ok((status_of(&error), again).into_response())
        }
    }
}

/// A GET spends nothing, so a preview or a prefetch cannot use the link up.
pub async fn link_form() -> Page {
    page(&LinkPage { viewer: None })
}

pub async fn by_link(
    State(gateway): State<Arc<Gateway>>,
    Path(link): Path<String>,
    Query(onward): Query<Onward>,
    headers: HeaderMap,
) -> Page {
    let onward = Redirect::to(&onward.path());
    match gateway.people.sign_in_by_link(&link).await? {
        Some(session) => Ok(gateway.with_session(&session, onward)),
        None if gateway.people.browser_user(gateway.cookie_in(&headers, SESSION)).await?.is_some() => {
            Ok(onward.into_response())
        }
        None => Err(Code::LoginRequired
            .error("this link has been used or has expired; run `enact console` for a new one")
            .into()),
    }
}

pub async fn sign_out(State(gateway): State<Arc<Gateway>>, headers: HeaderMap) -> Page {
    gateway.people.sign_out(gateway.cookie_in(&headers, SESSION)).await?;
    Ok((gateway.set_cookie(SESSION, "", Duration::ZERO), to_sign_in("/")).into_response())
}
