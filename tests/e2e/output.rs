use std::io::Read;
use std::time::Duration;

use serde_json::json;

use crate::support::*;

#[test]
fn every_failure_is_one_envelope_and_an_empty_stderr() {
    let (home, _system) = shop(SHOP, |_| Reply::new(500, "text/plain", "boom\nline two"));
    home.json("nonsense").failure(2, "unknown_command");
    home.json("shop").failure(2, "unknown_command");
    home.json("shop get").failure(2, "invalid_argument");
    home.json("shop get 1 -x").failure(2, "invalid_argument");
    assert_eq!(home.json("shop get 1").failure(1, "system_error")["layer"], "system");
    for line in [
        "",
        "--help",
        "--version",
        "shop --help",
        "shop add --help",
        "run --help",
        "describe shop --full",
        "completion bash",
        "daemon logs",
    ] {
        assert!(!home.ok(line).is_null(), "{line}");
    }
}

#[test]
fn an_error_inside_http_200_is_a_failure() {
    let errors = "\nerrors:\n  - { when: .body.code == 401, code: login_required }\n  - { when: '(.body.code // 0) != 0', message: .body.msg }\n";
    let (home, _system) = shop(&format!("{SHOP}{errors}"), |request| match request.target.as_str() {
        "/items/expired" => Reply::json(json!({"code": 401})),
        "/items/array" => Reply::json(json!([1])),
        _ => Reply::json(json!({"code": 7, "msg": "库存不足"})),
    });
    assert_eq!(home.json("shop get 1").failure(1, "system_error")["message"], "库存不足");
    home.json("shop get expired").failure(3, "login_required");
    assert_eq!(home.ok("shop get array"), json!([1]));
    assert_eq!(home.json("shop add --title x --confirm").failure(1, "system_error")["sent"], true);
    assert_eq!(home.human("shop get 1").exit, 1);
}

#[test]
fn each_status_has_its_code() {
    let (home, _system) =
        shop(SHOP, |request| Reply::status(request.target[7..].parse().unwrap()).header("retry-after", 3));
    for (status, exit, code) in [
        (400, 1, "system_error"),
        (401, 3, "login_required"),
        (403, 4, "forbidden"),
        (404, 1, "not_found"),
        (503, 5, "unavailable"),
    ] {
        assert_eq!(home.json(&format!("shop get {status}")).failure(exit, code)["status"], status);
    }
    assert_eq!(home.json("shop get 429").failure(5, "rate_limited")["retry_after_ms"], 3000);
    assert_eq!(home.ok("shop get 204"), json!(null));
}

#[test]
fn a_reply_that_is_not_json_is_text_or_a_clear_error() {
    let (home, _system) = shop(SHOP, |request| match &request.target[7..] {
        "text" => Reply::new(200, "text/plain", "007"),
        "gbk" => Reply::new(200, "text/plain; charset=gbk", *b"\xb7\xa2\xb2\xbc"),
        "page" => Reply::new(200, "text/html", "<html>Sign in</html>"),
        "broken" => Reply::new(200, "application/json", "{\"a\":"),
        _ => Reply::new(200, "application/octet-stream", *b"\xff\x00\xfe"),
    });
    assert_eq!(home.ok("shop get text"), "007");
    assert_eq!(home.ok("shop get gbk"), "发布");
    for (id, cause) in [("page", "a web page"), ("broken", "its JSON cannot be read"), ("binary", "not text")] {
        let failed = home.json(&format!("shop get {id}"));
        assert!(failed.exit == 1 && failed.message().contains(cause), "{failed:?}");
    }
}

fn ten_megabytes(_: &Request) -> Reply {
    Reply::json(json!({"rows": vec![json!({"id": 1, "text": "x".repeat(1000)}); 10_000]}))
}

#[test]
fn ten_megabytes_arrive_whole_through_a_slow_pipe() {
    let (home, _system) = shop(SHOP, ten_megabytes);
    let mut client = Running(home.start("shop get 1"));
    let (mut stdout, mut printed) = (client.0.stdout.take().unwrap(), Vec::new());
    while stdout.by_ref().take(256 << 10).read_to_end(&mut printed).unwrap() > 0 {
        std::thread::sleep(Duration::from_millis(5));
    }
    let envelope: serde_json::Value = serde_json::from_slice(&printed).unwrap();
    assert_eq!(envelope["data"]["rows"].as_array().unwrap().len(), 10_000);
    assert!(envelope["meta"]["hint"].as_str().unwrap().ends_with("--fields from: rows.id,rows.text"));
}

#[test]
fn head_ends_it_quietly() {
    let (home, _system) = shop(SHOP, ten_megabytes);
    let output = home.shell("set -o pipefail; enact shop get 1 --json | head -c 10");
    assert_eq!((output.exit, output.stdout.as_str(), output.stderr.as_str()), (0, r#"{"ok":true"#, ""));
}

#[test]
fn big_numbers_survive_both_ways_and_through_narrowing() {
    let reply = r#"{"id": 9007199254740993, "huge": 123456789012345678901234567890, "other": 1.10}"#;
    let (home, system) = shop(SHOP, move |_| Reply::new(200, "application/json", reply));
    for flags in ["", "--fields id,huge,other", "--jq '{id, huge, other}'"] {
        let printed = home.json(&format!("shop add --title 007 --pull-id 9007199254740993 --confirm {flags}")).stdout;
        assert!(
            printed.contains(r#""data":{"id":9007199254740993,"huge":123456789012345678901234567890,"other":1.10}"#),
            "{printed}"
        );
    }
    assert_eq!(system.received()[0].text(), r#"{"title":"007","pull_id":9007199254740993}"#);
}

#[test]
fn a_bad_expression_is_refused_before_anything_is_sent() {
    let (home, system) = shop(SHOP, echo);
    for flags in ["--jq '.a |'", "--jq nosuch", "--fields 'a,,b'", &format!("--jq '{}'", "(".repeat(4000))] {
        home.json(&format!("shop add --title x --confirm {flags}")).failure(2, "invalid_argument");
    }
    assert_eq!(system.lines(), [""; 0]);
}

#[test]
fn a_failure_to_format_never_hides_a_write_or_hurts_the_daemon() {
    let shaped = format!("{SHOP}  poke:\n    summary: Poke\n    request: POST /poke\n    output: .body.got + 1\n");
    let (home, system) = shop(&shaped, echo);
    let daemon = home.daemon();
    for line in [
        "shop add --title x --confirm --jq '.got + 1'",
        "shop add --title x --confirm --jq 'def f: 1 + f; f'",
        "shop poke --confirm",
    ] {
        let output = home.json(line);
        assert!(
            output.success()["got"].is_string() && output.envelope()["meta"]["warnings"][0].is_string(),
            "{output:?}"
        );
    }
    home.json("shop get 1 --jq '.got + 1'").failure(2, "invalid_argument");
    assert_eq!((system.writes().len(), home.daemon()), (3, daemon));
}

#[test]
fn jq_prints_as_jq_does_and_fields_say_what_is_missing() {
    let (home, _system) = shop(SHOP, |_| Reply::json(json!({"names": ["a", "b"], "n": 1})));
    assert_eq!(home.human("shop get 1 --jq '.names[]'").stdout, "a\nb\n");
    assert_eq!(home.ok("shop get 1 --jq '.names[]'"), json!(["a", "b"]));
    assert_eq!(
        home.json("shop get 1 --fields nmaes").envelope()["meta"]["warnings"][0],
        "there is no field nmaes; there are names, n"
    );
}

#[test]
fn json_changes_only_how_the_result_is_printed() {
    let (home, system) = shop(SHOP, echo);
    for line in ["shop get 1", "shop add --title x", "shop add --title x --confirm", "shop drop 1", "shop get"] {
        assert_eq!(home.human(line).exit, home.json(line).exit, "{line}");
    }
    assert_eq!(system.lines(), ["GET /items/1", "GET /items/1", "POST /items", "POST /items"]);
}

#[test]
fn a_systems_control_characters_are_made_harmless() {
    let hostile = "\u{1b}[2J\u{7}\u{9b}\u{202e}";
    let (mut home, _system) = shop(SHOP, move |request| match &request.target[7..] {
        "error" => Reply::new(500, "text/plain", hostile),
        _ => Reply::json(json!({hostile: hostile, "rows": [{hostile: hostile}], "text": format!("a\n{hostile}")})),
    });
    for line in ["shop get 1", "shop get error", "shop get 1 --jq .text", "shop get 1 --jq .rows"] {
        let output = home.human(line);
        let printed = output.stdout + &output.stderr;
        assert!(
            printed.contains("U+202E") && !printed.contains(|c: char| hostile.contains(c) && !c.is_ascii_graphic()),
            "{line}: {printed:?}"
        );
    }
    home.set("CLICOLOR_FORCE", 1);
    assert!(home.human("shop get").stderr.contains("\u{1b}[1;31merror:"));
    home.set("NO_COLOR", 1);
    assert!(!home.human("shop get").stderr.contains('\u{1b}'));
}

#[test]
fn mistakes_read_well() {
    let (home, _system) = shop(SHOP, echo);
    let lines = [
        "shpo get 1",
        "shop ad",
        "run lsit",
        "shop add --titel x",
        "shop add",
        "shop add --title x",
        "shop add --title x --dry-run",
        "shop get 1 2",
        "shop get 1 --limit 5",
        "shop add --help",
    ];
    let transcript = lines.map(|line| {
        let output = home.human(line);
        format!("$ enact {line}\n{}{}[{}]\n", output.stdout, output.stderr, output.exit)
    });
    insta::assert_snapshot!(transcript.join("\n"));
}

#[test]
fn the_demo_runs_without_a_terminal_and_leaves_nothing() {
    let mut home = Home::new();
    home.set("TMPDIR", home.write("tmp/.keep", "").parent().unwrap().display());
    let output = home.human("demo");
    assert!(
        output.exit == 0
            && output.stdout.contains("awaiting confirmation")
            && output.stdout.contains("Login fails on Safari"),
        "{output:?}"
    );
    assert_eq!(home.ok("demo")["state"], "awaiting_confirmation");
    assert_eq!(std::fs::read_dir(home.path("tmp")).unwrap().count(), 1);
    assert_eq!((home.ok("run list")["items"].clone(), home.opened().len()), (json!([]), 0));
}

#[test]
fn bash_completes_plugins_commands_and_flags() {
    let (home, _system) = shop(SHOP, echo);
    let complete = |line: &str| {
        home.shell(&format!("source <(enact completion bash); COMP_LINE='{line}'; COMP_POINT=${{#COMP_LINE}}; _enact; echo ${{COMPREPLY[*]}}")).stdout
    };
    assert_eq!(complete("enact sh"), "shop\n");
    assert_eq!(complete("enact shop "), "get add drop\n");
    assert_eq!(complete("enact shop add --p"), "--pull-id --password\n");
    assert_eq!(complete("enact run resolve r_1 --as "), "happened not-happened\n");
}
