//! Single sign-on, on a stand-in for the ways in which providers differ.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::support::*;

/// It lists `scopes` as those that it supports.
fn provider(scopes: Value) -> System {
    System::new(move |request| {
        let issuer = format!("http://{}", request.header("host").unwrap());
        match request.target.as_str() {
            "/keys" => Reply::json(json!({"keys": []})),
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
