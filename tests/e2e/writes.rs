use std::sync::{Arc, Mutex, mpsc};

use serde_json::{Value, json};

use crate::support::*;

const ADD: &str = "shop add --title x --confirm";

/// A system that holds each write until the test lets it go.
pub fn holding() -> (mpsc::Sender<()>, impl Fn(&Request) -> Reply + Send + Sync) {
    let (release, released) = mpsc::channel();
    let released = Mutex::new(released);
    (release, move |request: &Request| {
        if request.method != "GET" {
            released.lock().unwrap().recv().ok();
        }
        echo(request)
    })
}

pub fn until_written(system: &System, count: usize) {
    eventually("the system has the write", || (system.writes().len() == count).then_some(()));
}

#[test]
fn a_write_needs_confirm_and_answers_with_the_reply_and_a_receipt() {
    let (home, system) = shop(SHOP, echo);
    let refused = home.json("shop add --title \"it's\"");
    assert_eq!((&refused.failure(4, "confirmation_required")["sent"], system.lines().len()), (&json!(false), 0));
    let done = home.json(&refused.next(0));
    assert_eq!((done.success(), &done.envelope()["meta"]["done"]), (json!({"got": "POST /items"}), &json!(true)));
    assert_eq!(home.ok(&format!("run status {}", done.run()))["result"], done.success());
    assert_eq!(system.received()[0].text(), r#"{"title":"it's"}"#);
}

#[test]
fn a_dry_run_sends_no_write() {
    let (home, system) = shop(SHOP, echo);
    let shown = home.ok("shop add --title x --confirm --dry-run");
    assert_eq!((&shown["risk"], &shown["requests"][0]["body"]), (&json!("medium"), &json!({"title": "x"})));
    assert_eq!(home.ok("shop drop 1 --dry-run")["risk"], "high");
    for line in ["plugin remove shop", "system remove shop", "daemon stop"] {
        home.ok(&format!("{line} --dry-run"));
    }
    home.ok("shop get 1");
    assert_eq!(
        (system.lines(), home.ok("run list --open")["items"].clone()),
        (vec!["GET /items/1".to_owned()], json!([]))
    );
}

#[test]
fn the_same_write_is_new_once_its_answer_was_heard() {
    let (home, system) = shop(SHOP, echo);
    let runs: std::collections::HashSet<String> = (0..20).map(|_| home.json(ADD).run()).collect();
    assert_eq!((runs.len(), system.writes().len()), (20, 20));
}

#[test]
fn a_repeat_of_an_open_write_returns_that_run() {
    let (release, answer) = holding();
    let (home, system) = shop(SHOP, answer);
    let first = home.start(ADD);
    until_written(&system, 1);
    let run = home.json(ADD).open_run("running");
    home.json(&format!("run cancel {run}")).failure(4, "conflict");
    release.send(()).unwrap();
    assert_eq!((Output::of(first).run(), system.writes().len()), (run, 1));
}

#[test]
fn a_killed_callers_write_goes_on_and_its_answer_is_replayed_once() {
    let (release, answer) = holding();
    let (home, system) = shop(SHOP, answer);
    let killed = Running(home.start(ADD));
    until_written(&system, 1);
    drop((killed, release));
    eventually("the run ends", || (home.ok("run list")["items"][0]["state"] == "succeeded").then_some(()));
    let replayed = home.json(ADD);
    assert_eq!(
        (replayed.success(), &replayed.envelope()["meta"]["replayed"], system.writes().len()),
        (json!({"got": "POST /items"}), &json!(true), 1)
    );
    assert_eq!((&home.json(ADD).envelope()["meta"]["replayed"], system.writes().len()), (&Value::Null, 2));
}

#[test]
fn an_idempotency_key_returns_the_first_result_and_refuses_other_arguments() {
    let (home, system) = shop(SHOP, echo);
    let keyed = format!("{ADD} --idempotency-key k1");
    let racers: Vec<_> = (0..8).map(|_| home.start(&keyed)).collect();
    let runs: std::collections::HashSet<String> = racers.into_iter().map(|racer| Output::of(racer).run()).collect();
    home.ok("daemon stop");
    assert!(runs.len() == 1 && runs.contains(&home.json(&keyed).run()));
    home.json("shop add --title y --confirm --idempotency-key k1").failure(4, "conflict");
    assert_eq!(system.writes().len(), 1);
}

#[test]
fn a_key_does_not_bring_back_try_again_later() {
    let is_up = Arc::new(Mutex::new(false));
    let (home, system) = shop(SHOP, move |request| {
        if std::mem::replace(&mut is_up.lock().unwrap(), true) { echo(request) } else { Reply::status(503) }
    });
    home.json(&format!("{ADD} --idempotency-key k")).failure(5, "unavailable");
    home.ok(&format!("{ADD} --idempotency-key k"));
    assert_eq!(system.writes().len(), 2);
}

#[test]
fn when_nobody_can_know_the_write_is_never_repeated_until_it_is_resolved() {
    let commands = SHOP.replace("POST /items\n", "POST /items\n    timeout: 1s\n");
    let (home, system) = shop(&commands, |request| match request.text().split('"').nth(3).unwrap() {
        "lost" => Reply::hang_up(),
        "cut" => echo(request).cut_short(),
        "garbled" => Reply::new(200, "application/json", "{"),
        "envoy" => Reply::new(503, "text/plain", "upstream connect error or disconnect/reset before headers"),
        "slow" => {
            std::thread::sleep(std::time::Duration::from_secs(5));
            echo(request)
        }
        status => Reply::status(status.parse().unwrap()),
    });
    for (sent, title) in ["lost", "cut", "garbled", "slow", "502", "504", "envoy"].into_iter().enumerate() {
        let line = format!("shop add --title {title} --confirm");
        let unknown = home.json(&line);
        assert_eq!(
            (&unknown.failure(6, "outcome_unknown")["sent"], &unknown.envelope()["data"]["state"]),
            (&json!(true), &json!("outcome_unknown"))
        );
        home.json(&line).failure(4, "conflict");
        home.json(&format!("{line} --idempotency-key {title}")).failure(4, "conflict");
        assert_eq!(system.writes().len(), sent + 1);
    }
    let blocked = home.json("shop add --title 502 --confirm");
    home.json(&blocked.next(1).replace(" --confirm", "")).failure(4, "confirmation_required");
    assert_eq!(home.ok(&blocked.next(1))["resolved"], "not-happened");
    home.json("shop add --title 502 --confirm").failure(6, "outcome_unknown");
    assert_eq!(system.writes().len(), 8);
}

#[test]
fn a_system_that_cannot_be_reached_has_had_no_write() {
    let home = Home::new();
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    home.ok(&format!("system add shop --url http://{closed}"));
    home.install("shop", SHOP).success();
    for _ in 0..2 {
        let failed = home.json(ADD);
        assert_eq!(failed.failure(5, "unavailable")["sent"], false);
        assert!(!failed.stdout.contains(&closed.port().to_string()), "{failed:?}");
    }
}

#[test]
fn killed_daemon_never_resends_a_write() {
    let (_release, answer) = holding();
    let (home, system) = shop(SHOP, answer);
    let client = home.start(ADD);
    until_written(&system, 1);
    home.kill_daemon();
    Output::of(client).failure(6, "outcome_unknown");
    home.json(ADD).failure(4, "conflict");
    assert_eq!(system.writes().len(), 1);
}

#[test]
fn a_write_is_on_record_before_it_leaves() {
    let (release, answer) = holding();
    let (home, system) = shop(SHOP, answer);
    let client = home.start(ADD);
    until_written(&system, 1);
    let row = home.ok("audit list")["items"][0].clone();
    assert_eq!(
        (&row["event"], &row["apis"], &row["user"]),
        (&json!("sending"), &json!(["shop POST /items"]), &json!("alice"))
    );
    release.send(()).unwrap();
    assert_eq!(Output::of(client).envelope()["meta"]["trace"], row["trace"]);
}

#[test]
fn every_answer_under_load_has_its_audit_row_even_if_the_daemon_then_dies() {
    let (home, _system) = shop(SHOP, echo);
    let clients: Vec<_> =
        (0..100).map(|index| home.start(if index % 2 == 0 { "shop get 1" } else { "shop add --title x" })).collect();
    let mut traces: Vec<Value> =
        clients.into_iter().map(|client| Output::of(client).envelope()["meta"]["trace"].clone()).collect();
    home.kill_daemon();
    let rows = home.ok("audit list --command shop --limit 1000");
    traces.retain(|trace| !rows["items"].as_array().unwrap().iter().any(|row| row["trace"] == *trace));
    assert_eq!(traces, [Value::Null; 0]);
}

#[test]
fn the_quota_refuses_and_says_when_to_retry() {
    let (home, system) = shop(SHOP, echo);
    home.edit_settings(|text| text.replace("medium = 10000", "medium = 1"));
    let clients: Vec<_> = (0..12).map(|index| home.start(&format!("shop add --title {index} --confirm"))).collect();
    let refused: Vec<Output> = clients.into_iter().map(Output::of).filter(|output| output.exit != 0).collect();
    assert!((1..=1001).contains(&refused[0].failure(5, "rate_limited")["retry_after_ms"].as_u64().unwrap()));
    assert_eq!(system.writes().len() + refused.len(), 12);
    home.ok("shop get 1");
}

#[test]
fn a_caller_who_leaves_during_the_leading_reads_has_sent_nothing() {
    let (release, released) = mpsc::channel::<()>();
    let released = Mutex::new(released);
    let commands = "\n  go:\n    summary: Go\n    steps: [{ request: GET /slow }, { request: POST /items }]\n";
    let (home, system) = shop(commands, move |request| {
        released.lock().unwrap().recv().ok();
        echo(request)
    });
    let client = Running(home.start("shop go --confirm"));
    eventually("the read arrives", || system.lines().pop());
    drop(client);
    home.ok("whoami");
    drop(release);
    eventually("the call ends", || (home.ok("audit list")["items"][0]["outcome"] == "cancelled").then_some(()));
    assert_eq!(system.writes(), [""; 0]);
}

#[test]
fn a_reply_that_the_plugin_cannot_judge_is_no_success_and_a_sent_write_is_no_refusal() {
    let rules = "\nerrors:\n  - { when: .body.taken, code: conflict }\n  - { when: '.body.errors.a.b' }\n";
    let (home, _system) = shop(&format!("{SHOP}{rules}"), |request| {
        Reply::json(json!({"taken": request.text().contains("taken"), "errors": {"a": "boom"}}))
    });
    home.json("shop get 1").failure(1, "system_error");
    home.json(ADD).failure(6, "outcome_unknown");
    home.json("shop add --title taken --confirm").failure(1, "system_error");
}
