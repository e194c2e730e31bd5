//! The pages: signing in, the list of runs, and the confirmation page. Plain forms, with no outside assets.

mod guard;
mod run;
mod sign_in;
mod text;

use std::sync::Arc;

use askama::Template;
use axum::Router;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use enact_contract::{Code, Error};

use crate::Gateway;

pub fn router(gateway: Arc<Gateway>) -> Router {
    let asset = |kind: &'static str, text: &'static str| get(move || async move { ([(CONTENT_TYPE, kind)], text) });
    Router::new()
        .route("/", get(run::list))
        .route("/confirm/{id}", get(run::show).post(run::decide))
        .route("/sign-in", get(sign_in::form).post(sign_in::by_password))
        .route("/sign-in/{link}", get(sign_in::link_form).post(sign_in::by_link))
        .route("/sign-out", post(sign_in::sign_out))
        .route("/assets/page.css", asset("text/css; charset=utf-8", include_str!("../../assets/page.css")))
        .route("/assets/page.js", asset("text/javascript; charset=utf-8", include_str!("../../assets/page.js")))
        .route("/assets/icon.svg", asset("image/svg+xml", include_str!("../../assets/icon.svg")))
        .fallback(async || Problem(Code::NotFound.error("there is no such page")))
        .layer(axum::middleware::from_fn_with_state(gateway.clone(), guard::guard))
        .with_state(gateway)
}

pub fn status_of(error: &Error) -> StatusCode {
    match error.code {
        Code::InvalidArgument => StatusCode::BAD_REQUEST,
        Code::LoginRequired => StatusCode::UNAUTHORIZED,
        Code::Forbidden => StatusCode::FORBIDDEN,
        Code::NotFound => StatusCode::NOT_FOUND,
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
    user: Option<String>,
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
            user: None,
            heading: status.canonical_reason().unwrap_or_default(),
            message: text::sentence(&self.0.message),
        };
        (status, Html(page.render().unwrap_or_default())).into_response()
    }
}
