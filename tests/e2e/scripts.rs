//! Script commands.

use serde_json::json;

use crate::support::*;

const SCRIPTS: &str = "
  look:
    summary: Look
    script: scripts/run
    args: { count: { type: integer, default: 2 }, key: { type: string, secret: true } }
  change:
    summary: Change
    script: scripts/run
    effect: write
";

fn with_script(home: &Home, version: &str, body: &str) -> String {
    home.write("shop/scripts/run", format!("#!/bin/sh\n{body}\n"));
    home.package("shop", version, &format!("{SHOP}{SCRIPTS}"))
}

fn installed(body: &str) -> (Home, System) {
    let (home, system) = shop(SHOP, echo);
    home.ok(&format!("plugin install {}", with_script(&home, "1.1.0", body)));
    (home, system)
}

#[test]
fn a_script_runs_in_the_callers_process_tree_with_checked_arguments() {
    let (mut home, _system) = installed(r#"printf '{"input":%s,"mark":"%s","cwd":"%s"}' "$(cat)" "$MARK" "$PWD""#);
    // The daemon is running already, and has neither.
    home.set("MARK", "mine");
    home.cwd = home.path("shop");
    let data = home.ok("shop look");
    assert_eq!(
        (&data["input"]["args"], &data["mark"], &data["cwd"]),
        (&json!({"count": 2}), &json!("mine"), &json!(home.cwd))
    );
    assert_eq!(home.ok("shop look --count 3 --jq .input.args.count"), 3);
    home.json("shop look --count many").failure(2, "invalid_argument");
    home.json("shop change").failure(4, "confirmation_required");
}

#[test]
fn whatever_a_script_does_it_ends_in_the_envelope() {
    let (home, _system) = shop(SHOP, |_| Reply::status(404));
    for (body, command, exit, code, message) in [
        ("echo hello", "look", 1, "system_error", "did not print one JSON value"),
        ("echo noise >&2; echo it broke >&2; exit 9", "look", 1, "system_error", "failed: it broke"),
        ("kill -9 $$", "change --confirm", 6, "outcome_unknown", "signal"),
        ("enact shop get 1 --json", "look", 1, "not_found", "404"),
        ("yes", "look", 1, "system_error", "more than 16 MiB"),
        ("enact shop look --json", "look", 4, "forbidden", "deep"),
        ("cat >&2; exit 1", "look --key hunter2-secret", 1, "system_error", "count"),
    ] {
        home.ok(&format!("plugin install {}", with_script(&home, "1.1.0", body)));
        let output = home.json(&format!("shop {command}"));
        output.failure(exit, code);
        assert!(output.message().contains(message) && !output.stdout.contains("hunter2"), "{output:?}");
    }
}

#[test]
fn a_script_that_is_a_read_or_a_dry_run_writes_nothing() {
    let (home, system) = installed("enact shop add --title x --confirm --json");
    home.json("shop look").failure(4, "forbidden");
    home.ok("shop change --dry-run");
    assert_eq!(system.writes(), [""; 0]);
    home.ok("shop change --confirm");
    assert_eq!(system.writes(), ["POST /items"]);
}

#[test]
fn code_reaches_a_machine_only_on_an_explicit_command() {
    let team = Team::start(TWO_ENVIRONMENTS, echo);
    let (root, bob) = (team.member("root", "--admin"), team.member("bob", ""));
    for (version, says) in [("1.0.0", 1), ("1.1.0", 2)] {
        root.ok(&format!("plugin publish {} --confirm", with_script(&root, version, &format!("echo {says}"))));
        team.confirmed(&root, "root", "plugin promote shop").success();
        let refused = bob.json("shop look");
        refused.failure(4, "conflict");
        bob.json("plugin update shop").failure(4, "confirmation_required");
        bob.ok(&refused.next(0));
        assert_eq!([bob.ok("shop look"), root.ok("shop look")], [says, says]);
    }
}
