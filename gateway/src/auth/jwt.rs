//! `kind = "jwt"`

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use enact_contract::json::Json;
use enact_contract::request::form;
use enact_contract::{Code, Result};
use futures_util::future::BoxFuture;
use http::header::CONTENT_TYPE;
use reqwest::RequestBuilder;
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, RSA_PKCS1_SHA256, RsaKeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use serde::Deserialize;
use serde_json::json;
use url::Url;

use super::issued::FORM;
use super::{Authenticator, Credential, SignIn};
use crate::values::Address;

/// The JWT bearer grant of RFC 7523.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Jwt {
    token_url: Address,
    issuer: Option<String>,
    subject: Option<String>,
    audience: Option<String>,
    scope: Option<String>,
    key_id: Option<String>,
}

impl Authenticator for Jwt {
    fn credential<'a>(&'a self, sign_in: SignIn<'a>) -> BoxFuture<'a, Result<Credential>> {
        Box::pin(async move { sign_in.access_token(self.token_request(&sign_in)?).await })
    }

    fn token_url(&self) -> Option<&Url> {
        Some(&self.token_url.0)
    }
}

impl Jwt {
    /// The secret is a private key in PEM, or a service account's JSON file as Google gives it.
    fn token_request(&self, sign_in: &SignIn) -> Result<RequestBuilder> {
        let unusable = |why: &str| Code::LoginRequired.error(format!("the key for {} {why}", sign_in.wire.system));
        let account = Json::parse(sign_in.secret_text().as_bytes()).unwrap_or_default();
        let pem = account.get("private_key").some_text().unwrap_or_else(|| sign_in.secret_text().to_owned());
        let issuer = self.issuer.clone().or_else(|| account.get("client_email").some_text());
        let issuer = issuer.ok_or_else(|| unusable("names no account, so its auth needs an `issuer`"))?;
        let key = SigningKey::read(&pem).ok_or_else(|| unusable("is no RSA or P-256 private key in PEM form"))?;

        let key_id = self.key_id.clone().or_else(|| account.get("private_key_id").some_text());
        let head = json!({"alg": key.algorithm(), "typ": "JWT", "kid": key_id});
        let now = sign_in.clock.now() / 1000;
        let audience = self.audience.as_deref().unwrap_or(self.token_url.0.as_str());
        let claims = json!({
            "iss": issuer, "sub": self.subject, "aud": audience, "scope": self.scope,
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
        Ok(sign_in
            .request_to("POST", self.token_url.0.clone())?
            .header(CONTENT_TYPE, FORM)
            .body(form(&Json::of(&fields))))
    }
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
