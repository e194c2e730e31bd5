use serde_json::json;

use super::Api;
use crate::support::*;

#[test]
fn credentials_that_go_together_are_all_suggested_sent_and_masked() {
    let description = "security: [{ account: [], tenant: [], session: [] }]
components:
  securitySchemes:
    unused: { type: http, scheme: bearer }
    account: { type: apiKey, in: header, name: X-Account }
    tenant: { type: apiKey, in: query, name: tenant }
    session: { type: apiKey, in: cookie, name: sid }
paths: { /me: { get: { parameters: [{ name: theme, in: cookie }, { name: sid, in: cookie, required: true }] } } }";
    let api = Api::new(description, |request| Reply::json(json!([request.target, request.headers])));
    let suggested = [&api.report["auth"]].into_iter().chain(api.report["further_auth"].as_array().unwrap());
    let add = |flags: &str, secret: &str| {
        api.home.piped(&format!("system add shop --url {} {flags}", api.system.url), secret)
    };
    for (flags, secret) in suggested.zip(["first-secret", "second-secret", "third-secret"]) {
        add(flags.as_str().unwrap(), secret).success();
    }
    let answer = api.call("GET /me", "--theme dark --sid forged");
    let sent = api.system.received().pop().unwrap();
    assert_eq!((sent.header("x-account"), sent.query("tenant")), (Some("first-secret"), Some("second-secret".into())));
    assert_eq!(sent.header("cookie"), Some("sid=third-secret; theme=dark"));
    assert!(!answer.stdout.contains("-secret"), "{}", answer.stdout);

    // One is renewed by itself, and none follows the system to another address.
    add("--also --auth query --auth-name tenant --secret-stdin", "fourth-secret").success();
    let sent = api.sends("GET /me", "");
    assert_eq!((sent.header("x-account"), sent.target.as_str()), (Some("first-secret"), "/me?tenant=fourth-secret"));
    let moved = "system add shop --url http://127.0.0.1:9 --also --auth bearer --secret-stdin";
    assert!(api.home.piped(moved, "fifth-secret").message().contains("another address"));
}

#[test]
fn a_password_inside_an_object_is_sent_and_never_shown() {
    let description = "components:
  schemas:
    Door: { type: object, properties: { label: { type: string }, pin: { type: string, format: password }, next: { $ref: '#/components/schemas/Door' } } }
paths:
  /rooms:
    post:
      requestBody: { content: { application/json: { schema: { properties: { doors: { type: array, items: { $ref: '#/components/schemas/Door' } } } } } } }";
    let api = Api::new(description, |_| Reply::status(204));
    api.home.write("room.json", json!({"doors": [{"label": "front", "next": {"pin": "made-up-pin"}}]}).to_string());
    let shown = api.call("POST /rooms", "--input @room.json --dry-run");
    assert!(shown.stdout.contains("front") && !shown.stdout.contains("made-up"), "{}", shown.stdout);
    api.call("POST /rooms", r#"--doors '[{"pin": "made-up-too"}]'"#).failure(4, "confirmation_required");
    let done = api.call("POST /rooms", "--input @room.json --confirm");
    assert!(api.system.received()[0].text().contains("made-up-pin"));
    for line in [&format!("run status {}", done.run()), "run list", "audit list", "trace list"] {
        assert!(!api.home.ok(line).to_string().contains("made-up"), "{line}");
    }
}

#[test]
fn a_parameter_that_is_a_credential_is_masked_and_need_not_be_given() {
    let description = "paths:
  /notes: { post: { parameters: [{ name: token, in: query, required: true }, { name: page_token, in: query }] } }
  /cards: { post: { parameters: [{ name: token, in: query, required: true }, { name: X-Api-Key, in: header, schema: { type: string } }] } }";
    let api = Api::new(description, echo);
    assert_eq!(api.report["auth"], "--auth query --auth-name token --secret-stdin");
    let shown = api.call("POST /cards", "--token made-up-token --x-api-key made-up-key --dry-run");
    assert!(shown.exit == 0 && !shown.stdout.contains("made-up"), "{}", shown.stdout);
    assert!(api.call("POST /notes", "--page-token third-page --dry-run").stdout.contains("third-page"));
}

#[test]
fn the_words_before_a_key_and_a_fixed_accept_header_are_taken_from_the_description() {
    let description = "security: [{ key: [] }]
components: { securitySchemes: { key: { type: apiKey, in: header, name: Authorization, description: 'Send it as Token token=KEY' } } }
paths: { /me: { get: { parameters: [{ name: Accept, in: header, required: true, schema: { default: 'application/vnd.shop+json;version=2' } }] } } }";
    let api = Api::new(description, echo);
    let add = format!("system add shop --url {} {}", api.system.url, api.report["auth"].as_str().unwrap());
    api.home.piped(&add, "made-up-key").success();
    let sent = api.sends("GET /me", "");
    assert_eq!(sent.header("authorization"), Some("Token token=made-up-key"));
    assert_eq!(sent.header("accept"), Some("application/vnd.shop+json;version=2"));
}
