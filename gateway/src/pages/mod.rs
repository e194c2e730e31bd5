//! The pages: signing in, the account, runs and their confirmation, and the console. Plain forms, with no outside assets.

mod account;
mod console;
mod guard;
mod identity;
mod language;
mod run;
mod sign_in;
mod text;

use std::sync::Arc;

use askama::Template;
use axum::Router;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{MethodRouter, get, post};
use enact_contract::{Code, Error};

use self::language::{is_chinese, t};
use crate::Gateway;
use crate::people::BrowserUser;

pub type Routes = Vec<(&'static str, MethodRouter<Arc<Gateway>>)>;

pub fn routes() -> Routes {
    let asset = |kind: &'static str, text: &'static str| get(move || async move { ([(CONTENT_TYPE, kind)], text) });
    let mut routes = vec![
        ("/", get(run::list)),
        ("/confirm/{id}", get(run::show).post(run::decide)),
        ("/sign-in", get(sign_in::form).post(sign_in::by_password)),
        ("/sign-in/{link}", get(sign_in::link_form).post(sign_in::by_link)),
        ("/sign-out", post(sign_in::sign_out)),
        ("/assets/page.css", asset("text/css; charset=utf-8", include_str!("../../assets/page.css"))),
        ("/assets/page.js", asset("text/javascript; charset=utf-8", include_str!("../../assets/page.js"))),
        ("/assets/icon.svg", asset("image/svg+xml", include_str!("../../assets/icon.svg"))),
    ];
    routes.extend(console::routes());
    routes
}

/// Apart, so that the daemon links none of their libraries.
pub fn team_routes() -> Routes {
    vec![
        ("/sign-in/oidc", get(identity::begin_oidc)),
        ("/sign-in/oidc/callback", get(identity::finish_oidc)),
        ("/sign-in/passkey", post(identity::by_passkey)),
        ("/sign-in/passkey/challenge", post(identity::passkey_challenge)),
        ("/login", get(identity::login_form).post(identity::approve_login)),
        ("/account", get(account::show)),
        ("/account/tokens", post(account::create_token)),
        ("/account/revoke", post(account::revoke)),
        ("/account/passkeys", post(account::add_passkey)),
        ("/account/passkeys/challenge", post(account::passkey_challenge)),
        ("/account/passkeys/remove", post(account::remove_passkey)),
        ("/account/password", post(account::change_password)),
        ("/account/chat", post(account::set_chat_id)),
    ]
}

pub fn router(gateway: Arc<Gateway>, more: Routes) -> Router {
    let router =
        routes().into_iter().chain(more).fold(Router::new(), |router, (path, route)| router.route(path, route));
    router
        .fallback(async || Problem(Code::NotFound.error("there is no such page")))
        .layer(axum::extract::DefaultBodyLimit::max(64 << 10))
        .layer(axum::middleware::from_fn_with_state(gateway.clone(), guard::guard))
        .layer(axum::middleware::from_fn_with_state(gateway.clone(), language::choose))
        .with_state(gateway)
}

/// Who the top of a page names.
struct Viewer {
    name: String,
    has_account: bool,
}

impl Gateway {
    fn viewer(&self, person: &BrowserUser) -> Option<Viewer> {
        Some(Viewer { name: person.caller().user.clone(), has_account: self.is_team })
    }
}

pub fn status_of(error: &Error) -> StatusCode {
    match error.code {
        Code::InvalidArgument => StatusCode::BAD_REQUEST,
        Code::LoginRequired => StatusCode::UNAUTHORIZED,
        Code::Forbidden => StatusCode::FORBIDDEN,
        Code::NotFound => StatusCode::NOT_FOUND,
        Code::Conflict => StatusCode::CONFLICT,
        Code::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Code::RateLimited => StatusCode::TOO_MANY_REQUESTS,
        Code::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

type Page = Result<Response, Problem>;

fn page(template: &impl Template) -> Page {
    Ok(Html(template.render().map_err(Error::internal)?).into_response())
}

struct Problem(Error);

#[derive(Template)]
#[template(path = "problem.html")]
struct ProblemPage {
    viewer: Option<Viewer>,
    heading: &'static str,
    message: String,
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Problem(error)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = status_of(&self.0);
        let page = ProblemPage {
            viewer: None,
            heading: status.canonical_reason().unwrap_or_default(),
            message: text::sentence(&self.0.message),
        };
        (status, Html(page.render().unwrap_or_default())).into_response()
    }
}
