//! What the kinds share that are issued a token or a cookie in return for the secret.

use std::time::Duration;

use enact_contract::json::Json;
use enact_contract::manifest::ReplyKind;
use enact_contract::reply::Reply;
use enact_contract::risk::Effect;
use enact_contract::{Code, Error, Layer, Result};
use http::header::{ACCEPT, SET_COOKIE};
use reqwest::RequestBuilder;
use url::Url;

use super::{Credential, SignIn};

/// For a token whose life the system does not state. It is below the usual idle timeout of a session.
const UNSTATED_LIFE: Duration = Duration::from_secs(600);
pub const FORM: &str = "application/x-www-form-urlencoded";

impl SignIn<'_> {
    /// Sends a request to an OAuth 2 token endpoint.
    pub(super) async fn access_token(&self, request: RequestBuilder) -> Result<Credential> {
        let (reply, _) = self.ask_for_token(request).await?;
        let body = reply.value()?;
        let token = body.get("access_token").some_text().ok_or_else(|| self.no_token(&reply))?;
        let credential = self.in_header("authorization", &format!("Bearer {token}"))?;
        Ok(self.issued(credential, &token, body.get("expires_in")))
    }

    /// Hides the token too, and has it renewed shortly before its `seconds` are over.
    pub(super) fn issued(&self, mut credential: Credential, token: &str, seconds: Json) -> Credential {
        let life = seconds.text().parse::<u32>().map_or(UNSTATED_LIFE, |seconds| Duration::from_secs(seconds.into()));
        credential.mask.add(token);
        credential.renew_at = Some(self.clock.after(life.mul_f32(0.8)));
        credential
    }

    pub(super) fn request_to(&self, method: &str, url: Url) -> Result<RequestBuilder> {
        // As for a write: a connection that has lain idle may be closed, and signing in is not retried.
        let client = self.wire.connections.client(&url, Effect::Write)?;
        let request = client.request(method.parse().map_err(Error::internal)?, url);
        Ok(request.timeout(self.wire.timeout).header(ACCEPT, "application/json"))
    }

    /// The reply, and its `Set-Cookie` lines. A redirect is not followed: it usually carries the cookie itself.
    pub(super) async fn ask_for_token(&self, request: RequestBuilder) -> Result<(Reply, Vec<String>)> {
        let response = self.wire.within(None, request.send()).await?;
        let cookies = response.headers().get_all(SET_COOKIE).iter().filter_map(|line| line.to_str().ok());
        let cookies = cookies.map(str::to_owned).collect();
        let reply = self.wire.receive(response, ReplyKind::Any, &self.mask()).await?;
        match reply.status {
            429 | 500.. => {
                Err(self.wire.fault(Code::Unavailable, &format!("cannot sign Enact in: it answered {}", reply.status)))
            }
            400.. => Err(self.no_token(&reply)),
            _ => Ok((reply, cookies)),
        }
    }

    /// The reply may hold a token in an unexpected place, so only its words for a failure are repeated.
    pub(super) fn no_token(&self, reply: &Reply) -> Error {
        let words = reply.complaint().map(|words| format!(": {words}")).unwrap_or_default();
        let message = format!("signing in to {} gave status {} and no token{words}", self.wire.system, reply.status);
        Code::LoginRequired.error(message).in_layer(Layer::System)
    }
}
