use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::manifest::tests::command;
use crate::mask::Mask;
use crate::scope::Scope;

fn scope(args: Value) -> Scope {
    Scope::default().with("args", Json::of(&args))
}

fn render(yaml: &str, args: Value) -> Result<Request> {
    let step = command(&format!("  c:\n    summary: S\n{yaml}")).steps.remove(0);
    Draft::new(&step, &scope(args))?.render(&step)
}

fn body(yaml: &str, args: Value) -> String {
    String::from_utf8(render(yaml, args).unwrap().body.unwrap()).unwrap()
}

#[test]
fn arguments_go_to_the_query_of_a_get_and_the_body_of_a_post() {
    let args = "    args: { id: {}, tag: { type: array }, who: { as: user_name }, unset: {} }\n";
    let given = json!({"id": "a b", "tag": ["x", "y&z"], "who": "@bob"});
    let get = render(&format!("{args}    request: GET /a/{{id}}?Action=List\n"), given.clone()).unwrap();
    assert_eq!(get.target(), "/a/a%20b?Action=List&tag=x&tag=y%26z&user_name=%40bob");
    assert_eq!(
        body(&format!("{args}    request: POST /a/{{id}}\n"), given),
        r#"{"tag":["x","y&z"],"user_name":"@bob"}"#
    );
}

#[test]
fn each_encoding_keeps_a_value_inside_its_field() {
    let yaml = |rest: &str| format!("    args: {{ a: {{}} }}\n    request: POST /a\n    encoding: {rest}\n");
    assert_eq!(body(&yaml("form"), json!({"a": "1&b=2"})), "a=1%26b%3D2");
    assert_eq!(body(&yaml("raw\n    body: .args.a"), json!({"a": "SELECT 1"})), "SELECT 1");
    let usual = body(&yaml("multipart"), json!({"a": "1"})).lines().next().unwrap().to_owned();
    let hostile = body(&yaml("multipart"), json!({"a": usual}));
    let boundary = hostile.lines().next().unwrap();
    assert_ne!(boundary, usual);
    assert_eq!(
        hostile,
        format!("{boundary}\r\nContent-Disposition: form-data; name=\"a\"\r\n\r\n{usual}\r\n{boundary}--\r\n")
    );
}

#[test]
fn a_fixed_query_cannot_be_overridden() {
    let request = render("    args: { action: {} }\n    request: GET /?Action=List\n", json!({"action": "Delete"}));
    assert_eq!(request.unwrap().target(), "/?Action=List");
}

#[test]
fn a_header_value_cannot_start_another_header() {
    let yaml = "    args: { x-note: { in: header } }\n    request: GET /a\n";
    assert!(render(yaml, json!({"x-note": "a\r\nX-Admin: 1"})).is_err());
}

proptest! {
    #![proptest_config(crate::text::seeded())]
    #[test]
    fn no_value_leaves_its_slot(value in r"(\.|\.\.|/|\\|\?|#|%2e|%2F|;|\r|\n|a|é| ){0,6}", slash in "|slash: keep|slash: encode") {
        let yaml = format!("    args: {{ id: {{ {slash} }} }}\n    request: GET /a/{{id}}/b\n");
        if let Ok(request) = render(&yaml, json!({"id": value})) {
            let slot = request.path.strip_prefix("/a/").and_then(|rest| rest.strip_suffix("/b")).unwrap();
            prop_assert!(!slot.contains(['?', '#', ';', '\\', '\r', '\n']));
            prop_assert!(slash == "slash: keep" || !slot.contains('/'));
            prop_assert!(slot.split('/').all(|segment| !matches!(segment, "" | "." | "..")));
            prop_assert_eq!(percent_encoding::percent_decode_str(slot).decode_utf8().unwrap(), value);
        }
    }
}

#[test]
fn a_path_matches_every_api_that_a_server_might_take_it_for() {
    let mut index = ApiIndex::default();
    for request in ["POST /jobs/{id}/purge", "POST /edits/{id}:commit", "POST /?Action=Drop", "GET /jobs/{id}/purge"] {
        index.insert(Api::parse(request, None).unwrap(), request);
    }
    index.insert(Api::from_identity("POST /repos/{+}/merge").unwrap(), "spanning");
    let found = |path: &str, query: &[(String, String)]| {
        index.matching("POST", path, query).iter().map(|found| found.1).collect::<Vec<_>>()
    };
    for path in ["/jobs/1/purge", "/jobs/1/PURGE", "/jobs/1%2Fpurge", "/jobs/1/purge%3Bx", "/jobs/1/purge/"] {
        assert_eq!(found(path, &[]), ["POST /jobs/{id}/purge"], "{path}");
    }
    assert_eq!(found("/edits/7%3Acommit", &[]), ["POST /edits/{id}:commit"]);
    assert_eq!(found("/", &[("action".into(), "drop".into())]), ["POST /?Action=Drop"]);
    assert_eq!(found("/repos/a/b/merge", &[]), ["spanning"]);
    assert!(found("/edits/7", &[]).is_empty() && found("/", &[]).is_empty());
}

fn second_write(body: &str) -> (crate::manifest::Step, Result<Frozen>) {
    let yaml = format!(
        "  c:\n    summary: S\n    args: {{ note: {{}} }}\n    steps:\n      - {{ name: pull, request: POST /pulls }}\n      \
         - {{ request: 'POST /pulls/{{n}}', with: {{ n: .steps.pull.number }}, body: '{body}' }}\n"
    );
    let step = command(&yaml).steps.remove(1);
    let frozen = Frozen::new(&step, &[], &scope(json!({"note": "⟦pull.number⟧"})), "q7");
    (step, frozen)
}

#[test]
fn a_slot_is_shown_by_name_and_filled_from_its_step_alone() {
    let (step, frozen) = second_write(r##"{n: .steps.pull.number, text: "#\(.steps.pull.number)", note: .args.note}"##);
    let frozen = frozen.unwrap();
    assert_eq!(frozen.show(&step, &Mask::default(), &[]).unwrap().path, "/pulls/⟦pull.number⟧");

    let later = scope(json!({"note": "changed"})).with("steps", Json::of(&json!({"pull": {"number": 9}})));
    let sent = frozen.fill(&step, &later).unwrap();
    assert_eq!(sent.path, "/pulls/9");
    assert_eq!(String::from_utf8(sent.body.unwrap()).unwrap(), r##"{"n":9,"text":"#9","note":"⟦pull.number⟧"}"##);
    assert!(frozen.fill(&step, &scope(json!({}))).is_err());
}

#[test]
fn a_write_cannot_compute_with_a_slot() {
    for body in ["{n: (.steps.pull.number | length)}", "{n: (.steps.pull.number | ascii_downcase)}"] {
        assert!(second_write(body).1.unwrap_err().message.contains("not known yet"), "{body}");
    }
}
