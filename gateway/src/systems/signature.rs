//! An HMAC of a request, made as it is sent.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use enact_contract::json::Json;
use enact_contract::{Code, Result};
use http::header::CONTENT_TYPE;
use ring::hmac;
use secrecy::ExposeSecret;
use serde_json::json;

use super::exchange::set_parameter;
use super::{Endpoint, Secret};
use crate::config::{Scheme, Signature, SignatureDigest, SignatureEncoding};
use crate::vault::{random_word, sha256};

impl Endpoint {
    /// Whether its requests' bodies must be at hand before they are sent, which a streamed file's is not.
    pub fn signs_bodies(&self) -> bool {
        matches!(&self.site.auth.scheme, Scheme::Hmac(signature) if signature.message.0.source().contains("body"))
    }

    pub(super) fn sign(&self, request: &mut reqwest::Request, how: &Signature, key: &Secret, now: i64) -> Result<()> {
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
            let failed = |_| {
                Code::LoginRequired.error(format!("the auth of {} failed at `{}`", self.site.system, expr.source()))
            };
            expr.eval(facts).map(|value| value.text()).map_err(failed)
        };
        let algorithm = match how.digest {
            SignatureDigest::Sha1 => hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY,
            SignatureDigest::Sha256 => hmac::HMAC_SHA256,
            SignatureDigest::Sha512 => hmac::HMAC_SHA512,
        };
        let key = hmac::Key::new(algorithm, key.text.expose_secret().as_bytes());
        let tag = hmac::sign(&key, text_of(&how.message.0, &facts)?.as_bytes());
        let signature = match how.encoding {
            SignatureEncoding::Hex => hex::encode(tag),
            SignatureEncoding::Base64 => STANDARD.encode(tag),
        };
        facts.set("signature", signature.into());
        for (name, value) in &how.headers {
            request.headers_mut().extend([self.header(name, &text_of(&value.0, &facts)?)?]);
        }
        for (name, value) in &how.query {
            set_parameter(request.url_mut(), name, &text_of(&value.0, &facts)?);
        }
        Ok(())
    }
}
