//! Tokens and cookies that a system issues in return for the secret: OAuth 2, JWT bearer, and a login request.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use enact_contract::json::Json;
use enact_contract::manifest::{Encoding, ReplyKind};
use enact_contract::mask::Mask;
use enact_contract::reply::Reply;
use enact_contract::request::{encode, form};
use enact_contract::risk::Effect;
use enact_contract::scope::Scope;
use enact_contract::{Code, Error, Layer, Result};
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, COOKIE, SET_COOKIE};
use reqwest::RequestBuilder;
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, RSA_PKCS1_SHA256, RsaKeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;
use url::Url;

use super::{Endpoint, Secret, Sender};
use crate::config::{Jwt, Login, OAuth2, Scheme};

/// For a token whose life the system does not state. It is below the usual idle timeout of a session.
const UNSTATED_LIFE: Duration = Duration::from_secs(600);
const FORM: &str = "application/x-www-form-urlencoded";

pub(super) struct Issued {
    pub token: SecretString,
    pub life: Duration,
    /// The header that carries it and what stands before it there; or else the query parameter.
    pub header: Result<(String, String), String>,
}

impl Endpoint {
    pub(super) async fn obtain(&self, secret: &Secret, sender: &Sender, mask: &Mask) -> Result<Issued> {
        let request = match &self.site.auth.scheme {
            Scheme::Oauth2(client) => self.client_credentials(client, secret, sender)?,
            Scheme::Jwt(client) => self.jwt_bearer(client, secret, sender.gateway.clock.now() / 1000)?,
            Scheme::Login(login) => return self.log_in(login, secret, sender, mask).await,
            _ => return Err(Error::internal("this kind of auth is issued no token")),
        };
        let reply = self.ask_for_token(request, mask).await?.0;
        let body = reply.value()?;
        let token = body.get("access_token").some_text().ok_or_else(|| self.no_token(&reply))?;
        Ok(Issued { token: token.into(), life: life_of(body.get("expires_in")), header: Ok(bearer()) })
    }

    fn request_to(&self, method: &str, url: Url) -> Result<RequestBuilder> {
        // As for a write: a connection that has lain idle may be closed, and signing in is not retried.
        let client = self.connections.client(&url, Effect::Write)?;
        let request = client.request(method.parse().map_err(Error::internal)?, url);
        Ok(request.timeout(self.site.timeout).header(ACCEPT, "application/json"))
    }

    fn client_credentials(&self, client: &OAuth2, secret: &Secret, sender: &Sender) -> Result<RequestBuilder> {
        let id = secret.username.as_ref().or(client.client_id.as_ref()).unwrap_or(&sender.user);
        let mut fields =
            json!({"grant_type": "client_credentials", "scope": client.scope, "audience": client.audience});
        let mut request = self.request_to("POST", client.token_url.0.clone())?;
        if client.in_body {
            (fields["client_id"], fields["client_secret"]) = (json!(id), json!(secret.text.expose_secret()));
        } else {
            // RFC 6749 has both parts form-encoded first.
            request = request.basic_auth(encode(id), Some(encode(secret.text.expose_secret())));
        }
        Ok(request.header(CONTENT_TYPE, FORM).body(form(&Json::of(&fields))))
    }

    /// The secret is a private key in PEM, or a service account's JSON file as Google gives it.
    fn jwt_bearer(&self, client: &Jwt, secret: &Secret, now: i64) -> Result<RequestBuilder> {
        let unusable = |why: &str| Code::LoginRequired.error(format!("the key for {} {why}", self.site.system));
        let account = Json::parse(secret.text.expose_secret().as_bytes()).unwrap_or_default();
        let pem = account.get("private_key").some_text().unwrap_or_else(|| secret.text.expose_secret().to_owned());
        let issuer = client.issuer.clone().or_else(|| account.get("client_email").some_text());
        let issuer = issuer.ok_or_else(|| unusable("names no account, so its auth needs an `issuer`"))?;
        let key = SigningKey::read(&pem).ok_or_else(|| unusable("is no RSA or P-256 private key in PEM form"))?;

        let key_id = client.key_id.clone().or_else(|| account.get("private_key_id").some_text());
        let head = json!({"alg": key.algorithm(), "typ": "JWT", "kid": key_id});
        let audience = client.audience.as_deref().unwrap_or(client.token_url.0.as_str());
        let claims = json!({
            "iss": issuer, "sub": client.subject, "aud": audience, "scope": client.scope,
            "iat": now, "exp": now + 180, "jti": crate::vault::random_word::<24>(),
        });
        let part = |mut members: serde_json::Value| {
            members.as_object_mut().expect("it is an object").retain(|_, value| !value.is_null());
            URL_SAFE_NO_PAD.encode(members.to_string())
        };
        let signed = format!("{}.{}", part(head), part(claims));
        let signature = key.sign(signed.as_bytes()).ok_or_else(|| unusable("cannot sign"))?;
        let fields = json!({
            "grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer",
            "assertion": format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature)),
        });
        Ok(self
            .request_to("POST", client.token_url.0.clone())?
            .header(CONTENT_TYPE, FORM)
            .body(form(&Json::of(&fields))))
    }

    async fn log_in(&self, login: &Login, secret: &Secret, sender: &Sender, mask: &Mask) -> Result<Issued> {
        let username = secret.username.as_ref().or(self.site.auth.is_per_user().then_some(&sender.user));
        let given = Json::of(&json!({"secret": secret.text.expose_secret(), "username": username}));
        // An expression's failure quotes its input.
        let evaluate = |key: &str, expr: &enact_contract::expr::Expr, input: &Json| {
            let failed = |_| Code::LoginRequired.error(format!("`{key}` in the auth of {} failed", self.site.system));
            expr.eval(input).map_err(failed)
        };
        let (method, target) = login.request.trim().split_once(' ').unwrap_or_default();
        let mut url = self.url_at(target.trim())?;
        if let Some(query) = &login.query {
            let more = form(&evaluate("query", &query.0, &given)?);
            url.set_query(Some(&url.query().into_iter().chain([more.as_str()]).collect::<Vec<_>>().join("&")));
        }
        let mut request = self.request_to(method, url)?;
        if let Some(body) = &login.body {
            let body = evaluate("body", &body.0, &given)?;
            request = match login.encoding {
                Encoding::Form => request.header(CONTENT_TYPE, FORM).body(form(&body)),
                _ => request.header(CONTENT_TYPE, "application/json").body(body.to_string()),
            };
        }
        let (reply, cookies) = self.ask_for_token(request, mask).await?;
        let seen = Scope::default().seeing(&reply)?;
        let life = login.expires_in.as_ref().and_then(|seconds| seconds.0.eval(&seen).ok()).unwrap_or_default();
        let (token, header) = match (&login.cookie, &login.token) {
            (Some(name), _) => {
                let value = |line: &String| {
                    Some(line.split(';').next()?.trim().strip_prefix(name)?.strip_prefix('=')?.to_owned())
                };
                (cookies.iter().rev().find_map(value), Ok((COOKIE.to_string(), format!("{name}="))))
            }
            (None, token) => {
                let own = login.header.clone().map(|name| (name, String::new())).unwrap_or_else(bearer);
                let header = login.param.clone().map_or(Ok((own.0, login.prefix.clone().unwrap_or(own.1))), Err);
                (token.as_ref().and_then(|token| token.0.eval(&seen).ok()?.some_text()), header)
            }
        };
        let token = token.filter(|token| !token.is_empty()).ok_or_else(|| self.no_token(&reply))?;
        Ok(Issued { token: token.into(), life: life_of(life), header })
    }

    /// The reply, and its `Set-Cookie` lines. A redirect is not followed: it usually carries the cookie itself.
    async fn ask_for_token(&self, request: RequestBuilder, mask: &Mask) -> Result<(Reply, Vec<String>)> {
        let response = self.within(None, request.send()).await?;
        let cookies = response.headers().get_all(SET_COOKIE).iter().filter_map(|line| line.to_str().ok());
        let cookies = cookies.map(str::to_owned).collect();
        let reply = self.receive(response, ReplyKind::Any, mask).await?;
        match reply.status {
            429 | 500.. => {
                Err(self.fault(Code::Unavailable, &format!("cannot sign Enact in: it answered {}", reply.status)))
            }
            400.. => Err(self.no_token(&reply)),
            _ => Ok((reply, cookies)),
        }
    }

    /// The reply may hold a token in an unexpected place, so only its words for a failure are repeated.
    fn no_token(&self, reply: &Reply) -> Error {
        let words = reply.complaint().map(|words| format!(": {words}")).unwrap_or_default();
        let message = format!("signing in to {} gave status {} and no token{words}", self.site.system, reply.status);
        Code::LoginRequired.error(message).in_layer(Layer::System)
    }
}

fn bearer() -> (String, String) {
    (AUTHORIZATION.to_string(), "Bearer ".to_owned())
}

fn life_of(seconds: Json) -> Duration {
    seconds.text().parse::<u32>().map_or(UNSTATED_LIFE, |seconds| Duration::from_secs(seconds.into()))
}

enum SigningKey {
    Rsa(RsaKeyPair),
    P256(EcdsaKeyPair),
}

impl SigningKey {
    fn read(pem: &str) -> Option<Self> {
        match PrivateKeyDer::from_pem_slice(pem.as_bytes()).ok()? {
            PrivateKeyDer::Pkcs1(key) => RsaKeyPair::from_der(key.secret_pkcs1_der()).ok().map(Self::Rsa),
            key => RsaKeyPair::from_pkcs8(key.secret_der()).ok().map(Self::Rsa).or_else(|| {
                let pair =
                    EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, key.secret_der(), &SystemRandom::new());
                pair.ok().map(Self::P256)
            }),
        }
    }

    fn algorithm(&self) -> &'static str {
        if matches!(self, Self::Rsa(_)) { "RS256" } else { "ES256" }
    }

    fn sign(&self, message: &[u8]) -> Option<Vec<u8>> {
        match self {
            Self::Rsa(key) => {
                let mut signature = vec![0; key.public().modulus_len()];
                key.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), message, &mut signature).ok().map(|()| signature)
            }
            Self::P256(key) => {
                key.sign(&SystemRandom::new(), message).ok().map(|signature| signature.as_ref().to_vec())
            }
        }
    }
}
