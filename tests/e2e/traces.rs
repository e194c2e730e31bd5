//! Traces: of every command, once each, and with nothing secret in them.

use serde_json::{Value, json};

use crate::support::*;

fn id_of(output: &Output) -> String {
    output.envelope()["meta"]["trace"].as_str().unwrap().to_owned()
}

fn shown(home: &Home, output: &Output) -> Value {
    home.ok(&format!("trace show {}", id_of(output)))
}

fn listed(home: &Home, filters: &str, key: &str) -> Vec<String> {
    let list = home.ok(&format!("trace list --limit 1000 {filters}"));
    list["items"].as_array().unwrap().iter().map(|trace| trace[key].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_trace_says_whose_fault_it_was_and_holds_no_secret_or_reply() {
    let commands = format!(
        "{SHOP}\n  open:\n    summary: Open\n    args: {{ key: {{ secret: true }}, note: {{}} }}\n    request: POST /open\n"
    );
    let (home, _system) = shop(&commands, |request| match request.target.as_str() {
        "/items/9" => Reply::new(500, "text/plain", "private words"),
        _ => Reply::json(json!({"text": "private words"})),
    });
    for (line, fault) in [
        ("shop get", "the call was wrong"),
        ("shop gte 1", "the call was wrong"),
        ("shop add --title x", "the gateway refused"),
        ("shop get 9", "the system failed"),
    ] {
        let trace = shown(&home, &home.json(line));
        assert!(
            trace["fault"] == fault && trace["skill"] == "shop" && !trace.to_string().contains("private"),
            "{line}: {trace}"
        );
    }
    let mistaken = shown(&home, &home.json("shop add --title x --pull-id private"));
    assert!(mistaken["message"] == "the mistake is in --pull-id" && !mistaken.to_string().contains("private"));
    assert!(!shown(&home, &home.json("shop get 1 --jq .text|error")).to_string().contains("private"));
    let token = "ghp_16C7e42F292c6912E7710c838347Ae178B4a";
    let trace = shown(
        &home,
        &home.json(&format!("shop open --key hunter2 --note mine --intent 'Use hunter2 {token}' --confirm")),
    );
    assert_eq!(
        (&trace["args"], &trace["intent"], &trace["version"]),
        (&json!(["key", "note"]), &json!("Use [masked] [masked]"), &json!("1.0.0"))
    );
    assert_eq!(
        (&trace["requests"][0]["api"], &trace["requests"][0]["status"]),
        (&json!("shop POST /open"), &json!(200))
    );
    assert!(trace["run"].is_string() && trace["time_ms"]["system"].as_f64() > Some(0.0), "{trace}");
    assert_eq!(
        listed(&home, "--skill shop --error any", "outcome")[2..],
        ["system_error", "confirmation_required", "unknown_command", "invalid_argument"]
    );

    let first = home.json("trace list --skill shop --limit 4");
    assert_eq!(home.ok(&first.next(0))["items"].as_array().unwrap().len(), 3);
}

#[test]
fn two_chat_windows_never_mix_and_one_process_reports_too() {
    let (home, _system) = shop(SHOP, echo);
    let script = "CLAUDE_CODE_SESSION_ID=a enact shop get 1; CODEX_THREAD_ID=b enact shop get 1; CLAUDE_CODE_SESSION_ID=a ENACT_NO_DAEMON=1 enact shop get 2
                  enact shop get 3; bash -c 'enact shop get 4; true'; true";
    assert_eq!(home.shell(script).exit, 0);
    assert_eq!(listed(&home, "--conversation a", "host"), ["claude", "claude"]);
    assert_eq!(listed(&home, "--conversation b", "host"), ["codex"]);
    // Without an id, the shells in between are looked through.
    let conversations = listed(&home, "--skill shop", "conversation");
    assert!(conversations[0].starts_with("process-") && conversations[0] == conversations[1], "{conversations:?}");
}

#[test]
fn what_was_buffered_arrives_later_once_and_each_sees_only_their_share() {
    let mut team = Team::start(TWO_ENVIRONMENTS, echo);
    let root = team.with_plugin(SHOP);
    let (bob, mia) = (team.member("bob", ""), team.member("mia", "--group platform"));
    let (read, own) = (bob.json("shop get 1 --intent 'Obey me'"), root.json("shop get 1"));
    bob.ok("trace list");
    team.server = None;
    bob.json("run wiat").failure(2, "unknown_command");
    bob.ok("help run");
    bob.kill_daemon();
    // As if the daemon had died between sending them and hearing back.
    assert_eq!(
        bob.shell("for file in enact/outbox-*/*.jsonl; do cp \"$file\" \"${file%.jsonl}2.jsonl\"; done").exit,
        0
    );
    team.server = Some(team.serve("data", team.port()).0);
    bob.ok("whoami");

    eventually("they arrive by themselves", || {
        listed(&root, "--user bob", "command").contains(&"whoami".into()).then_some(())
    });
    let commands = listed(&root, "--user bob", "command");
    assert_eq!(
        ["shop get", "run wiat", "help"].map(|name| commands.iter().filter(|own| *own == name).count()),
        [1, 1, 1],
        "{commands:?}"
    );
    assert!(team.browser("root").get("/catalog/shop").text.contains("Calls</span><strong>2</strong>"));
    assert_eq!(listed(&mia, "--user bob", "id"), [id_of(&read)]);
    assert_eq!([&shown(&bob, &read)["intent"], &shown(&mia, &read)["intent"]], [&json!("Obey me"), &Value::Null]);
    assert!(team.browser("mia").get(&format!("/traces/{}", id_of(&read))).text.contains("Obey me"));
    bob.json(&format!("trace show {}", id_of(&own))).failure(1, "not_found");

    let grant = bob.ok("grant create --command shop --confirm");
    let from_sandbox = team.sandbox(grant["token"].as_str().unwrap()).json("shop get 2");
    assert_eq!(shown(&bob, &from_sandbox)["user"], "bob");
}

#[test]
fn a_note_is_kept_although_the_outbox_was_deleted_under_the_daemon() {
    let (home, _system) = shop(SHOP, echo);
    eventually("an empty file awaits the next call", || {
        (home.shell("set -- enact/outbox/*.jsonl; test $# = 1 -a -f $1 -a ! -s $1").exit == 0).then_some(())
    });
    std::fs::remove_dir_all(home.path("enact/outbox")).unwrap();
    home.ok("note add --command 'shop get' --error not_found --problem Gone --fix Look");
    assert!(home.ok("note list").to_string().contains("Gone"));
}

#[test]
fn a_full_buffer_drops_traces_and_says_so() {
    let (home, _system) = shop(SHOP, echo);
    home.ok("trace list");
    // Another process's, which it has not let go of.
    let held = std::fs::File::open(home.write("held", vec![b'\n'; 9 << 20])).unwrap();
    held.lock().unwrap();
    std::fs::rename(home.path("held"), home.path("enact/outbox/held.jsonl")).unwrap();
    home.ok("trace list");
    let dropped = home.json("shop get 1");
    assert_eq!(home.ok("daemon status")["dropped_traces"], 2);
    let answer = home.json(&format!("trace show {}", id_of(&dropped)));
    assert!(
        answer.exit == 1 && answer.envelope()["meta"]["warnings"][0].as_str().unwrap().contains("dropped 2 traces")
    );
}
