//! Single sign-on, on a stand-in for the ways in which providers differ.

use std::collections::HashMap;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::hmac;
use serde_json::{Value, json};

use crate::support::*;

/// It lists `scopes` as those that it supports, and gives the code back as the ID token.
fn provider(scopes: Value) -> System {
    System::new(move |request| {
        let issuer = format!("http://{}", request.header("host").unwrap());
        match request.target.as_str() {
            "/keys" => Reply::json(json!({"keys": []})),
            "/token" => {
                let code = url::form_urlencoded::parse(&request.body).find(|field| field.0 == "code").unwrap().1;
                Reply::json(json!({"access_token": "unused", "token_type": "Bearer", "id_token": code}))
            }
            _ => Reply::json(json!({
                "issuer": issuer,
                "authorization_endpoint": format!("{issuer}/authorize"),
                "token_endpoint": format!("{issuer}/token"),
                "jwks_uri": format!("{issuer}/keys"),
                "response_types_supported": ["code"],
                "subject_types_supported": ["public"],
                "id_token_signing_alg_values_supported": ["HS256"],
                "scopes_supported": scopes,
            })),
        }
    })
}

/// The client's secret is `alice`.
fn gateway(provider: &System, more_settings: &str) -> Team {
    let client = "client_id = 'enact'\nclient_secret = { env = 'USER' }\nallow_groups = ['ops']";
    Team::start(&format!("[oidc]\nissuer = '{}'\n{client}\n{more_settings}", provider.url), echo)
}

/// The browser that has begun to sign in, and what it is to ask of the provider.
fn begin(team: &Team) -> (Browser, HashMap<String, String>) {
    let page = Browser::at(&team.url).get("/sign-in/oidc");
    assert_eq!(page.status, 303, "{page:?}");
    let cookie = page.headers["set-cookie"].to_str().unwrap().split(';').next().unwrap().to_owned();
    let address = url::Url::parse(page.headers["location"].to_str().unwrap()).unwrap();
    (Browser { cookie, ..Browser::at(&team.url) }, address.query_pairs().into_owned().collect())
}

#[test]
fn the_groups_scope_is_not_asked_of_a_provider_that_lacks_it() {
    let keycloak = json!(["openid", "profile", "email", "roles", "web-origins"]);
    for (supported, settings, asked) in [
        (keycloak.clone(), "", "openid profile"),
        (json!(["openid", "profile", "groups"]), "", "openid profile groups"),
        (Value::Null, "", "openid profile groups"),
        (keycloak, "scopes = ['email', 'groups']", "openid email groups"),
    ] {
        let team = gateway(&provider(supported), settings);
        assert_eq!(begin(&team).1["scope"], asked);
    }
}

/// Comes back from the provider as carol, with these claims too. Gives the status of the gateway's answer.
fn sign_in(team: &Team, provider: &System, mut claims: Value) -> u16 {
    let (browser, asked) = begin(team);
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    claims["iss"] = json!(provider.url);
    claims["sub"] = json!("1001");
    claims["preferred_username"] = json!("carol");
    claims["nonce"] = json!(asked["nonce"]);
    claims["iat"] = json!(now);
    claims["exp"] = json!(now + 600);
    let signed = [json!({"alg": "HS256"}), claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, b"alice"), signed.as_bytes());
    let token = format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature));
    browser.get(&format!("/sign-in/oidc/callback?state={}&code={token}", asked["state"])).status
}

#[test]
fn a_token_with_other_audiences_signs_in_only_if_it_was_issued_to_the_gateway() {
    let provider = provider(Value::Null);
    let team = gateway(&provider, "");
    for (audiences, issued_to, status) in [
        (json!(["enact", "wiki", "project"]), json!("wiki"), 403),
        (json!(["enact", "project"]), Value::Null, 403),
        (json!(["wiki", "project"]), json!("enact"), 503),
        (json!(["enact", "wiki", "project"]), json!("enact"), 303),
        (json!("enact"), Value::Null, 303),
    ] {
        let claims = json!({"aud": audiences, "azp": issued_to, "groups": ["ops"]});
        assert_eq!(sign_in(&team, &provider, claims.clone()), status, "{claims}");
    }
}

#[test]
fn zitadels_roles_are_groups() {
    let provider = provider(json!(["openid", "profile", "email"]));
    let team = gateway(&provider, "groups_claim = 'urn:zitadel:iam:org:project:roles'");
    let claims = json!({
        "aud": ["enact", "project"],
        "azp": "enact",
        "urn:zitadel:iam:org:project:roles": {"ops": {"2001": "acme.example.com"}},
    });
    assert_eq!(sign_in(&team, &provider, claims), 303);
    assert_eq!(team.operate("user list"), "carol in [ops]");
}
