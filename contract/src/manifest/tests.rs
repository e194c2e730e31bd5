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

fn value_of(expr: &crate::expr::Expr, input: &str) -> String {
    expr.eval(&crate::json::Json::parse(input.as_bytes()).unwrap()).unwrap().text()
}

#[test]
fn a_named_value_is_worked_out_where_it_is_used() {
    let command = command(
        "  get:
    summary: S
    values: { open: '.body | map(select(.open)) # a comment', none: empty, broken: 'error(\"unused\")' }
    steps:
      - request: GET /a
        values: { open_count: $open | length }
        output: '[$open_count, $none, (.status | $open[0].id)]'
    warning: \\($open | length) are open
",
    );
    let reply = r#"{"body": [{"id": 7, "open": true}, {"id": 8}]}"#;
    assert_eq!(value_of(command.steps[0].output.as_ref().unwrap(), reply), "[1,null,7]");
    assert_eq!(command.warning(&crate::json::Json::parse(reply.as_bytes()).unwrap()).unwrap(), "1 are open");
}

#[test]
fn a_named_value_hides_nothing_from_the_checks() {
    let start = "  go:\n    summary: S\n";
    assert!(
        command(&format!("{start}    values: {{ id: .app.name }}\n    request: POST /a\n    body: $id\n")).needs_app()
    );
    let later_write = "    steps:\n      - { name: a, request: POST /a }\n      - { request: POST /b, if: $ok }\n";
    for (rest, expected) in [
        (format!("    values: {{ ok: .steps.a.ok }}\n{later_write}"), "plugin.yaml:11: "),
        ("    values: { a: $b, b: 1 }\n    request: GET /a\n".into(), "values.a: `$b` is not defined"),
        ("    values: { a: 1 }\n    steps: { request: GET /a, values: { a: 2 } }\n".into(), "`$a` is declared already"),
    ] {
        let said = mistake(&format!("{start}{rest}"));
        assert!(said.contains(expected), "{said}");
    }
}

#[test]
fn a_shared_step_is_stored_with_each_command_that_takes_it() {
    let commands = "  get: { summary: S, steps: [job, { use: job, name: again, allow: [] }] }\n";
    let shared = "values: { id: .body.id }\nsteps:\n  job:\n    request: GET /job\n    allow: 404\n    output: $id\n";
    let manifest = Manifest::parse("plugin.yaml", &format!("{HEAD}{commands}{shared}")).unwrap();
    let stored = Command::load(&Head::load(&manifest.head_source).unwrap(), "get", &manifest.commands[0].1).unwrap();
    let steps: Vec<_> = stored.steps.iter().map(|step| (step.name.as_str(), &step.allow[..])).collect();
    assert_eq!(steps, [("job", &[404][..]), ("again", &[][..])]);

    for (text, expected) in [
        (
            format!("{commands}{}", shared.replace("$id", "$di")),
            "plugin.yaml:12: steps.job.output: `$di` is not defined",
        ),
        (format!("{commands}{shared}  spare: {{ request: GET /a }}\n"), "steps.spare: no command takes this step"),
        (format!("{}{shared}", commands.replace("[job,", "[jbo,")), "have no `jbo`; did you mean `job`?"),
        (format!("{}{shared}", commands.replace("allow:", "alow:")), "plugin.yaml:6: commands.get.steps.1.alow"),
    ] {
        assert!(mistake(&text).contains(expected), "{}", mistake(&text));
    }
}

#[test]
fn a_table_gives_the_state_for_each_status() {
    let with = |table: &str| {
        format!("  go: {{ summary: S, request: POST /a, follow: {{ request: GET /a, state: {table} }} }}\n")
    };
    let command = command(&with(r#"{ of: .body.status, succeeded: done, failed: [2, null, 'a"\(b)'] }"#));
    let state = command.steps[1].wait.as_ref().unwrap().state.as_ref().unwrap();
    for (status, expected) in [
        (r#""done""#, "succeeded"),
        ("2", "failed"),
        ("null", "failed"),
        (r#""a\"\\(b)""#, "failed"),
        (r#""2""#, "running"),
    ] {
        assert_eq!(value_of(state, &format!(r#"{{"body": {{"status": {status}}}}}"#)), expected);
    }
    assert!(mistake(&with("{ of: .body, succeeded: a, failed: a }")).contains("already means `succeeded`"));
    assert!(mistake(&with("{ of: .body, failed: a }")).contains("`succeeded` is missing"));
}

#[test]
fn a_message_may_be_a_named_value_and_may_still_begin_with_a_price() {
    for (warning, expected) in [("$why", "it is late"), ("$5 is due", "$5 is due")] {
        let yaml = format!(
            "  get: {{ summary: S, request: GET /a, values: {{ why: '\"it is late\"' }}, warning: {warning} }}\n"
        );
        assert_eq!(command(&yaml).warning(&crate::json::Json::NULL).unwrap(), expected);
    }
}
