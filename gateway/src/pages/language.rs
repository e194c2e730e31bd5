//! English or Simplified Chinese: by `?lang=`, which a cookie then remembers, or else as the browser asks.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use axum::extract::{Request, State};
use axum::http::header::ACCEPT_LANGUAGE;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use crate::Gateway;

const COOKIE: &str = "language";
const REMEMBERED_FOR: Duration = Duration::from_secs(365 * 24 * 3600);

static CHINESE: LazyLock<HashMap<&str, &str>> =
    LazyLock::new(|| include_str!("../../assets/zh.tsv").lines().filter_map(|line| line.split_once('\t')).collect());

tokio::task_local! {
    static IS_CHINESE: bool;
}

pub fn is_chinese() -> bool {
    IS_CHINESE.try_with(|is_chinese| *is_chinese).unwrap_or(false)
}

/// Only for Enact's own words.
pub fn t(english: &str) -> &str {
    is_chinese().then(|| CHINESE.get(english).copied()).flatten().unwrap_or(english)
}

pub async fn choose(State(gateway): State<Arc<Gateway>>, request: Request, next: Next) -> Response {
    let asked = request
        .uri()
        .query()
        .into_iter()
        .flat_map(|query| query.split('&'))
        .find_map(|pair| ["en", "zh"].into_iter().find(|code| pair.strip_prefix("lang=") == Some(code)));
    let usual = request.headers().get(ACCEPT_LANGUAGE).and_then(|value| value.to_str().ok());
    let remembered = Some(gateway.cookie_in(request.headers(), COOKIE)).filter(|code| !code.is_empty());
    let is_chinese = asked.or(remembered).or(usual).is_some_and(|code| code.starts_with("zh"));
    let response = IS_CHINESE.scope(is_chinese, next.run(request)).await;
    (asked.map(|code| axum::response::AppendHeaders(gateway.set_cookie(COOKIE, code, REMEMBERED_FOR))), response)
        .into_response()
}
