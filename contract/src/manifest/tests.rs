use super::*;
use crate::risk::{Effect, Risk};

const HEAD: &str = "name: shop\nversion: 1.0.0\nsummary: A shop\nsystem: shop\ncommands:\n";

/// The first command of a manifest whose `commands` start on line 6.
pub fn command(commands: &str) -> Command {
    Manifest::parse("plugin.yaml", &format!("{HEAD}{commands}")).unwrap().commands.remove(0).0
}

fn mistake(commands: &str) -> String {
    Manifest::parse("plugin.yaml", &format!("{HEAD}{commands}")).err().unwrap().to_string()
}

#[test]
fn a_mistake_names_file_line_and_cause() {
    let start = "  list:\n    summary: List\n";
    let mistakes = [
        "    reqest: GET /a\n",
        "    request: GET https://example.com/a\n",
        "    request: GET /a/{id}\n",
        "    request: GET /a/../b\n",
        "    request: GET /a\n    output: .body |\n",
        "    request: GET /a\n    output: '[range(9)]'\n",
        "    request: POST /a\n    body: { a: 1 }\n",
        "    request: POST /a\n    risk: huge\n",
        "    request: POST /a\n    pages: { link: true }\n",
        "    request: GET /a\n    args:\n      n: { type: int }\n",
        "    request: GET /a\n    args:\n      n: { requierd: true }\n",
        "    request: GET /a\n    args:\n      n: { required: yes }\n",
        "    request: GET /a\n    args:\n      Authorization: { in: header }\n",
        "    request: POST /a\n    args: { title: {} }\n    body: '{t: .args.titel}'\n",
        "    request: GET /a\n    request: GET /b\n",
        "    request: GET /a\n   pages: [\n",
        "    request: GET /a\n    examples:\n      - args: { a: 1 }\n",
        "    steps:\n      - { name: a, request: POST /a }\n      - { request: POST /b, if: .steps.a.ok }\n",
        "    request: POST /a\n    follow: { request: POST /b, state: .body.state }\n",
    ];
    insta::assert_snapshot!(mistakes.map(|rest| mistake(&format!("{start}{rest}"))).join("\n"));
}

#[test]
fn a_command_is_as_risky_as_its_riskiest_request() {
    let usage = command("  tidy:\n    summary: S\n    steps:\n      - request: GET /a\n      - request: POST /a\n      - request: DELETE /a\n").usage;
    assert_eq!((usage.effect, usage.risk), (Effect::Write, Risk::High));
}

#[test]
fn effect_follows_the_manifest_over_the_method() {
    let search = command("  find:\n    summary: S\n    request: POST /search\n    effect: read\n").usage;
    assert_eq!((search.effect, search.risk), (Effect::Read, Risk::Low));
    let revert = command("  undo:\n    summary: S\n    request: GET /revert\n    effect: write\n").usage;
    assert_eq!((revert.effect, revert.risk), (Effect::Write, Risk::High));
}

#[test]
fn examples_leave_out_the_confirm_flag() {
    let yaml = "  close:\n    summary: S\n    args: { id: { positional: true }, why: {} }\n    request: POST /a/{id}\n    examples: [{ args: { id: '7', why: not a bug } }]\n";
    assert_eq!(command(yaml).usage.examples[0].command, "enact shop close 7 --why 'not a bug'");
}

#[test]
fn the_json_schema_knows_every_key_that_the_reader_does() {
    use super::command::{COMMAND_KEYS, SCRIPT_KEYS};
    use super::step::{REQUEST_KEYS, STEP_KEYS, WAIT_KEYS};
    let schema: serde_json::Value = serde_json::from_str(super::JSON_SCHEMA).unwrap();
    let keys = |pointers: &[&str]| -> std::collections::BTreeSet<&str> {
        pointers
            .iter()
            .flat_map(|pointer| schema.pointer(&format!("{pointer}/properties")).unwrap().as_object().unwrap().keys())
            .map(String::as_str)
            .collect()
    };
    assert_eq!(keys(&[""]), super::HEAD_KEYS.into());
    assert_eq!(
        keys(&["/$defs/command", "/$defs/request"]),
        [&COMMAND_KEYS[..], &SCRIPT_KEYS, &REQUEST_KEYS, &WAIT_KEYS].concat().into_iter().collect()
    );
    assert_eq!(
        keys(&["/$defs/step", "/$defs/request"]),
        [&STEP_KEYS[..], &REQUEST_KEYS, &WAIT_KEYS].concat().into_iter().collect()
    );
}
