//! The auth kinds in which a system issues a token or checks a signature, and users' own credentials.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use ring::hmac;
use serde_json::{Value, json};

use crate::support::*;

const SECRET: &str = "s3cr3t&more";

fn with_auth(auth: &str, secret: &str, answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> (Team, Home) {
    let site = Home::new();
    site.write("data/secret", secret);
    let team = Team::start_at(
        site,
        &format!("[systems.shop]\nurl = 'SYSTEM'\nproduction = false\nread = ['*']\nauth = {{ {auth} }}"),
        answer,
    );
    let root = team.member("root", "--admin");
    root.publish("1.0.0", SHOP).success();
    (team, root)
}

/// Issues `issued-N`, takes only the latest, and echoes whatever it is sent. Raising the count ends the session.
fn issuing(issued: &Arc<AtomicUsize>) -> impl Fn(&Request) -> Reply + use<> {
    let issued = issued.clone();
    move |request| {
        if request.target.starts_with("/token") {
            let token = format!("issued-{}", issued.fetch_add(1, Ordering::Relaxed) + 1);
            return Reply::json(json!({"access_token": token, "expires_in": 3600}))
                .header("set-cookie", format!("sid={token}; HttpOnly"));
        }
        let shown = format!("{} {:?}", request.target, request.headers);
        if shown.contains(&format!("issued-{}", issued.load(Ordering::Relaxed))) {
            Reply::json(json!({"seen": shown}))
        } else {
            Reply::status(401)
        }
    }
}

#[test]
fn a_token_that_a_system_issues_is_fetched_once_masked_and_renewed_when_it_lapses() {
    let basic = format!("Basic {}", STANDARD.encode("enact:s3cr3t%26more"));
    let kinds = [
        (
            "kind = 'oauth2', token_url = 'SYSTEM/token', client_id = 'enact', scope = 'a b'",
            format!("/token {basic} grant_type=client_credentials&scope=a%20b"),
            "Bearer [masked]",
        ),
        (
            "kind = 'oauth2', token_url = 'SYSTEM/token', client_id = 'enact', in_body = true",
            "/token  grant_type=client_credentials&client_id=enact&client_secret=s3cr3t%26more".to_owned(),
            "Bearer [masked]",
        ),
        (
            "kind = 'login', request = 'POST /token', body = '{ password: .secret }', cookie = 'sid'",
            r#"/token  {"password":"s3cr3t&more"}"#.to_owned(),
            "sid=[masked]",
        ),
        (
            "kind = 'login', request = 'GET /token?v=1', query = '{ key: .secret }', token = '.body.access_token', param = 'access_token'",
            "/token?v=1&key=s3cr3t%26more  ".to_owned(),
            "?access_token=[masked]",
        ),
        (
            "kind = 'login', request = 'POST /token', encoding = 'form', body = '{ key: .secret }', token = '.body.access_token', header = 'X-Token'",
            "/token  key=s3cr3t%26more".to_owned(),
            r#""x-token", "[masked]""#,
        ),
    ];
    for (auth, signs_in_with, echoed) in kinds {
        let issued = Arc::default();
        let (team, root) = with_auth(&format!("{auth}, secret = {{ file = 'secret' }}"), SECRET, issuing(&issued));
        let calls: Vec<_> = (0..8).map(|_| root.start("shop get 1")).collect();
        for call in calls {
            let seen = Output::of(call).success()["seen"].take();
            assert!(seen.as_str().unwrap().contains(echoed), "{auth}: {seen}");
        }
        let first = &team.system.received()[0];
        assert_eq!(
            format!("{} {} {}", first.target, first.header("authorization").unwrap_or_default(), first.text()),
            signs_in_with
        );
        assert_eq!(issued.fetch_add(1, Ordering::Relaxed), 1);
        root.ok("shop get 1");

        // A write is not sent a second time, even after a 401.
        issued.fetch_add(1, Ordering::Relaxed);
        root.json("shop add --title x --confirm").failure(5, "unavailable");
        assert_eq!(team.system.lines().iter().filter(|line| line.starts_with("POST /items")).count(), 1);
        root.ok("shop add --title x --confirm");
    }
}

#[test]
fn a_refused_sign_in_names_its_cause_and_no_secret() {
    let refuse = |request: &Request| {
        Reply::new(400, "application/json", json!({"error_description": format!("bad {}", request.text())}).to_string())
    };
    let (_team, root) = with_auth(
        "kind = 'oauth2', token_url = 'SYSTEM/token', client_id = 'enact', in_body = true, secret = { file = 'secret' }",
        SECRET,
        refuse,
    );
    let error = root.json("shop add --title x --confirm").failure(3, "login_required");
    assert!(
        error["message"].as_str().unwrap().ends_with("client_secret=[masked]") && error["sent"] == false,
        "{error}"
    );
}

#[test]
fn a_jwt_assertion_is_signed_with_a_service_accounts_key() {
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
    let account = serde_json::to_string_pretty(
        &json!({"client_email": "enact@example.com", "private_key_id": "k1", "private_key": key.serialize_pem()}),
    )
    .unwrap();
    let (team, root) = with_auth(
        "kind = 'jwt', token_url = 'SYSTEM/token', scope = 'publish', secret = { file = 'secret' }",
        &account,
        issuing(&Arc::default()),
    );
    root.ok("shop get 1");
    let body = team.system.received()[0].text();
    let assertion =
        body.strip_prefix("grant_type=urn%3Aietf%3Aparams%3Aoauth%3Agrant-type%3Ajwt-bearer&assertion=").unwrap();
    let (signed, signature) = assertion.rsplit_once('.').unwrap();
    let public =
        ring::signature::UnparsedPublicKey::new(&ring::signature::ECDSA_P256_SHA256_FIXED, key.public_key_raw());
    public.verify(signed.as_bytes(), &URL_SAFE_NO_PAD.decode(signature).unwrap()).unwrap();
    let parts: Vec<Value> =
        signed.split('.').map(|part| serde_json::from_slice(&URL_SAFE_NO_PAD.decode(part).unwrap()).unwrap()).collect();
    assert_eq!(parts[0], json!({"alg": "ES256", "typ": "JWT", "kid": "k1"}));
    assert_eq!(
        [&parts[1]["iss"], &parts[1]["scope"], &parts[1]["aud"]],
        ["enact@example.com", "publish", &format!("{}/token", team.system.url)]
    );
}

#[test]
fn an_hmac_is_made_when_the_request_is_sent_and_not_when_it_is_frozen() {
    let auth = r#"kind = 'hmac', secret = { file = 'secret' }, message = '"\(.method) \(.target) \(.timestamp_ms) \(.body)"', headers = { X-Time = '.timestamp_ms', X-Sign = '"v1=\(.signature)"' }"#;
    let (team, root) = with_auth(auth, SECRET, echo);
    root.ok("shop add --title x --confirm");
    let run = root.json("shop drop 1 --note 'a b'").run();
    let frozen_by = std::time::UNIX_EPOCH.elapsed().unwrap().as_millis();
    team.confirm("root", &run);
    root.ok(&format!("run wait {run}"));
    for request in team.system.received() {
        let message = format!("{} {} {}", request.line(), request.header("x-time").unwrap(), request.text());
        let expected =
            hex::encode(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, SECRET.as_bytes()), message.as_bytes()));
        assert_eq!(request.header("x-sign").unwrap(), format!("v1={expected}"));
    }
    assert!(team.system.received()[1].header("x-time").unwrap().parse::<u128>().unwrap() >= frozen_by);
}

#[test]
fn each_user_calls_with_their_own_credentials_which_rest_encrypted_and_stay_with_their_address() {
    let (team, root) = with_auth("kind = 'bearer', per_user = true", "", |request| {
        Reply::json(json!(request.header("authorization")))
    });
    let bob = team.member("bob", "");
    let refused = bob.json("shop get 1");
    refused.failure(3, "login_required");
    bob.piped(&refused.next(0), "bobs-own-secret\n").success();
    root.piped("system connect shop --secret-stdin", "roots-own-secret").success();
    assert_eq!([bob.ok("shop get 1"), root.ok("shop get 1")], ["Bearer [masked]"; 2]);
    let sent = team.system.received();
    assert_eq!(
        [sent[0].header("authorization"), sent[1].header("authorization")],
        [Some("Bearer bobs-own-secret"), Some("Bearer roots-own-secret")]
    );
    assert_eq!(
        team.site.shell("grep -rl own-secret data log || true").stdout
            + &bob.shell("grep -rl own-secret enact || true").stdout,
        ""
    );

    root.ok("system connect shop --remove");
    root.json("shop get 1").failure(3, "login_required");
    let elsewhere = System::new(echo);
    team.configure(&team.site.read("data/gateway.toml").replace(&team.system.url, &elsewhere.url));
    bob.json("shop get 1").failure(3, "login_required");
    assert_eq!(elsewhere.lines(), [""; 0]);
}
