//! `kind = "login"`

use enact_contract::json::Json;
use enact_contract::manifest::Encoding;
use enact_contract::request::{Api, form};
use enact_contract::scope::Scope;
use enact_contract::{Code, Result};
use futures_util::future::BoxFuture;
use http::header::CONTENT_TYPE;
use serde::Deserialize;
use serde_json::json;

use super::issued::FORM;
use super::{Authenticator, Credential, SignIn};
use crate::values::Jq;

/// A request to the system itself, whose reply holds a cookie or a token.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Login {
    request: String,
    query: Option<Jq>,
    body: Option<Jq>,
    #[serde(default)]
    encoding: Encoding,
    cookie: Option<String>,
    token: Option<Jq>,
    expires_in: Option<Jq>,
    /// Where the token goes: a header with a prefix, or a query parameter. By default it is a bearer token.
    header: Option<String>,
    prefix: Option<String>,
    param: Option<String>,
}

impl Authenticator for Login {
    fn credential<'a>(&'a self, sign_in: SignIn<'a>) -> BoxFuture<'a, Result<Credential>> {
        Box::pin(self.log_in(sign_in))
    }

    fn check(&self, _: bool) -> Result<(), String> {
        if self.cookie.is_some() == self.token.is_some() {
            return Err("needs either `cookie` or `token`".into());
        }
        if self.header.is_some() && self.param.is_some() {
            return Err("takes either `header` or `param`".into());
        }
        if !matches!(self.encoding, Encoding::Json | Encoding::Form) {
            return Err("sends `json` or `form`".into());
        }
        Api::parse(&self.request, None).map(drop).map_err(|cause| format!("has a bad `request`: {cause}"))
    }
}

impl Login {
    async fn log_in(&self, sign_in: SignIn<'_>) -> Result<Credential> {
        let username = sign_in.secret.username.as_deref().or(sign_in.is_per_user.then_some(sign_in.user));
        let given = Json::of(&json!({"secret": sign_in.secret_text(), "username": username}));
        // An expression's failure quotes its input.
        let evaluate = |key: &str, expr: &enact_contract::expr::Expr, input: &Json| {
            let failed =
                |_| Code::LoginRequired.error(format!("`{key}` in the auth of {} failed", sign_in.wire.system));
            expr.eval(input).map_err(failed)
        };
        let (method, target) = self.request.trim().split_once(' ').unwrap_or_default();
        let mut url = sign_in.wire.url_at(target.trim())?;
        if let Some(query) = &self.query {
            let more = form(&evaluate("query", &query.0, &given)?);
            url.set_query(Some(&url.query().into_iter().chain([more.as_str()]).collect::<Vec<_>>().join("&")));
        }
        let mut request = sign_in.request_to(method, url)?;
        if let Some(body) = &self.body {
            let body = evaluate("body", &body.0, &given)?;
            request = match self.encoding {
                Encoding::Form => request.header(CONTENT_TYPE, FORM).body(form(&body)),
                _ => request.header(CONTENT_TYPE, "application/json").body(body.to_string()),
            };
        }
        let (reply, cookies) = sign_in.ask_for_token(request).await?;
        let seen = Scope::default().seeing(&reply)?;
        let life = self.expires_in.as_ref().and_then(|seconds| seconds.0.eval(&seen).ok()).unwrap_or_default();
        let token = match (&self.cookie, &self.token) {
            (Some(name), _) => cookies.iter().rev().find_map(|line| cookie_value(line, name)),
            (None, token) => token.as_ref().and_then(|token| token.0.eval(&seen).ok()?.some_text()),
        };
        let token = token.filter(|token| !token.is_empty()).ok_or_else(|| sign_in.no_token(&reply))?;
        Ok(sign_in.issued(self.carrying(&token, &sign_in)?, &token, life))
    }

    fn carrying(&self, token: &str, sign_in: &SignIn) -> Result<Credential> {
        if let Some(name) = &self.cookie {
            return sign_in.in_header("cookie", &format!("{name}={token}"));
        }
        if let Some(name) = &self.param {
            let query = Some((name.clone(), token.into()));
            return Ok(Credential { query, mask: sign_in.mask(), ..Credential::default() });
        }
        let (header, usual_prefix) = self.header.as_deref().map_or(("authorization", "Bearer "), |name| (name, ""));
        sign_in.in_header(header, &format!("{}{token}", self.prefix.as_deref().unwrap_or(usual_prefix)))
    }
}

fn cookie_value(set_cookie: &str, name: &str) -> Option<String> {
    let pair = set_cookie.split(';').next()?.trim();
    Some(pair.strip_prefix(name)?.strip_prefix('=')?.to_owned())
}
