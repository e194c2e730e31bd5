//! The kinds that send the secret itself.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use enact_contract::Result;
use futures_util::future::BoxFuture;
use serde::Deserialize;

use super::{Authenticator, Credential, SignIn};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bearer {}

impl Authenticator for Bearer {
    fn credential<'a>(&'a self, sign_in: SignIn<'a>) -> BoxFuture<'a, Result<Credential>> {
        Box::pin(async move { sign_in.in_header("authorization", &format!("Bearer {}", sign_in.secret_text())) })
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Header {
    name: String,
    #[serde(default)]
    prefix: String,
}

impl Authenticator for Header {
    fn credential<'a>(&'a self, sign_in: SignIn<'a>) -> BoxFuture<'a, Result<Credential>> {
        Box::pin(async move { sign_in.in_header(&self.name, &format!("{}{}", self.prefix, sign_in.secret_text())) })
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Basic {
    username: Option<String>,
}

impl Authenticator for Basic {
    fn credential<'a>(&'a self, sign_in: SignIn<'a>) -> BoxFuture<'a, Result<Credential>> {
        Box::pin(async move {
            let username = sign_in.name(self.username.as_deref());
            let pair = format!("{username}:{}", sign_in.secret_text());
            let mut credential = sign_in.in_header("authorization", &format!("Basic {}", STANDARD.encode(&pair)))?;
            credential.mask.add(&pair);
            Ok(credential)
        })
    }

    fn check(&self, is_shared: bool) -> Result<(), String> {
        if is_shared && self.username.is_none() { Err("needs a `username`".into()) } else { Ok(()) }
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Query {
    name: String,
}

impl Authenticator for Query {
    fn credential<'a>(&'a self, sign_in: SignIn<'a>) -> BoxFuture<'a, Result<Credential>> {
        Box::pin(async move {
            Ok(Credential {
                mask: sign_in.mask(),
                query: Some((self.name.clone(), sign_in.secret.text)),
                ..Credential::default()
            })
        })
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cookie {
    name: String,
}

impl Authenticator for Cookie {
    fn credential<'a>(&'a self, sign_in: SignIn<'a>) -> BoxFuture<'a, Result<Credential>> {
        Box::pin(async move { sign_in.in_header("cookie", &format!("{}={}", self.name, sign_in.secret_text())) })
    }
}
