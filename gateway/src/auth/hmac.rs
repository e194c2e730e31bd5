//! `kind = "hmac"`

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use enact_contract::json::Json;
use enact_contract::{Code, Result};
use futures_util::future::BoxFuture;
use http::header::CONTENT_TYPE;
use indexmap::IndexMap;
use ring::hmac;
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::json;

use super::{Authenticator, Credential, Secret, SignIn};
use crate::values::Jq;
use crate::vault::{random_word, sha256};
use crate::wire::{Wire, set_parameter};

/// An HMAC of each request, made as it is sent.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Signature {
    message: Jq,
    #[serde(default)]
    digest: SignatureDigest,
    #[serde(default)]
    encoding: SignatureEncoding,
    #[serde(default)]
    headers: IndexMap<String, Jq>,
    #[serde(default)]
    query: IndexMap<String, Jq>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SignatureDigest {
    Sha1,
    #[default]
    Sha256,
    Sha512,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SignatureEncoding {
    #[default]
    Hex,
    Base64,
}

impl Authenticator for Signature {
    fn credential<'a>(&'a self, sign_in: SignIn<'a>) -> BoxFuture<'a, Result<Credential>> {
        Box::pin(
            async move { Ok(Credential { mask: sign_in.mask(), key: Some(sign_in.secret), ..Credential::default() }) },
        )
    }

    fn check(&self, _: bool) -> Result<(), String> {
        if self.headers.is_empty() && self.query.is_empty() {
            return Err("needs `headers` or `query`, to say where `.signature` goes".into());
        }
        Ok(())
    }

    fn signs_bodies(&self) -> bool {
        self.message.0.source().contains("body")
    }

    fn sign(&self, request: &mut reqwest::Request, wire: &Wire, key: &Secret, now: i64) -> Result<()> {
        let (url, body) = (request.url(), request.body().and_then(reqwest::Body::as_bytes).unwrap_or_default());
        let date = jiff::fmt::rfc2822::DateTimePrinter::new()
            .timestamp_to_rfc9110_string(&jiff::Timestamp::from_millisecond(now).unwrap_or_default());
        let mut facts = Json::of(&json!({
            "method": request.method().as_str(), "host": url.authority(), "path": url.path(),
            "query": url.query().unwrap_or_default(), "target": url[url::Position::BeforePath..],
            "content_type": request.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or_default(),
            "body": String::from_utf8_lossy(body), "body_sha256": sha256(body), "username": key.username,
            "timestamp": now / 1000, "timestamp_ms": now, "date": date.ok(), "nonce": random_word::<24>(),
        }));
        let text_of = |expr: &enact_contract::expr::Expr, facts: &Json| {
            let failed =
                |_| Code::LoginRequired.error(format!("the auth of {} failed at `{}`", wire.system, expr.source()));
            expr.eval(facts).map(|value| value.text()).map_err(failed)
        };
        let algorithm = match self.digest {
            SignatureDigest::Sha1 => hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY,
            SignatureDigest::Sha256 => hmac::HMAC_SHA256,
            SignatureDigest::Sha512 => hmac::HMAC_SHA512,
        };
        let key = hmac::Key::new(algorithm, key.text.expose_secret().as_bytes());
        let tag = hmac::sign(&key, text_of(&self.message.0, &facts)?.as_bytes());
        let signature = match self.encoding {
            SignatureEncoding::Hex => hex::encode(tag),
            SignatureEncoding::Base64 => STANDARD.encode(tag),
        };
        facts.set("signature", signature.into());
        for (name, value) in &self.headers {
            request.headers_mut().extend([wire.secret_header(name, &text_of(&value.0, &facts)?)?]);
        }
        for (name, value) in &self.query {
            set_parameter(request.url_mut(), name, &text_of(&value.0, &facts)?);
        }
        Ok(())
    }
}
