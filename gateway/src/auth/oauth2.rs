//! `kind = "oauth2"`

use enact_contract::Result;
use enact_contract::json::Json;
use enact_contract::request::{encode, form};
use futures_util::future::BoxFuture;
use http::header::CONTENT_TYPE;
use reqwest::RequestBuilder;
use serde::Deserialize;
use serde_json::json;
use url::Url;

use super::issued::FORM;
use super::{Authenticator, Credential, SignIn};
use crate::values::Address;

/// The client credentials grant of RFC 6749.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OAuth2 {
    token_url: Address,
    client_id: Option<String>,
    scope: Option<String>,
    audience: Option<String>,
    /// Sends the id and the secret as fields, in place of basic auth.
    #[serde(default)]
    in_body: bool,
}

impl Authenticator for OAuth2 {
    fn credential<'a>(&'a self, sign_in: SignIn<'a>) -> BoxFuture<'a, Result<Credential>> {
        Box::pin(async move { sign_in.access_token(self.token_request(&sign_in)?).await })
    }

    fn check(&self, is_shared: bool) -> Result<(), String> {
        if is_shared && self.client_id.is_none() { Err("needs a `client_id`".into()) } else { Ok(()) }
    }

    fn token_url(&self) -> Option<&Url> {
        Some(&self.token_url.0)
    }
}

impl OAuth2 {
    fn token_request(&self, sign_in: &SignIn) -> Result<RequestBuilder> {
        let id = sign_in.name(self.client_id.as_deref());
        let mut fields = json!({"grant_type": "client_credentials", "scope": self.scope, "audience": self.audience});
        let mut request = sign_in.request_to("POST", self.token_url.0.clone())?;
        if self.in_body {
            (fields["client_id"], fields["client_secret"]) = (json!(id), json!(sign_in.secret_text()));
        } else {
            // RFC 6749 has both parts form-encoded first.
            request = request.basic_auth(encode(id), Some(encode(sign_in.secret_text())));
        }
        Ok(request.header(CONTENT_TYPE, FORM).body(form(&Json::of(&fields))))
    }
}
