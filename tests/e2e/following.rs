use std::io::{BufRead, BufReader};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::*;

const RELEASE: &str = r#"
  ship:
    summary: Ship a build
    args: { build: { type: string, required: true } }
    request: POST /queue
    follow:
      - { name: queued, request: 'GET /queue/{item}', with: { item: .body.item }, every: 50ms, until: .body.order }
      - order: .body.order
        request: GET /orders/{order}
        every: 50ms
        state: '{ review: "awaiting_approval", done: "succeeded", failed: "failed", denied: "rejected" }[.body.status] // "running"'
        reason: .body.message
        approval_url: https://example.com/orders/\(.order)
        result: '{ url: .body.url }'
        logs: { command: shop logs, args: '{ order: .order }' }
  logs:
    summary: Read an order's logs
    args: { order: { type: integer } }
    request: GET /logs/{order}
  chain:
    summary: Open a change, then label it
    steps:
      - { name: base, request: GET /base }
      - { name: change, request: POST /changes, body: '{ base: .steps.base.sha }' }
      - { request: 'PUT /changes/{n}/labels', with: { n: .steps.change.number }, body: '{ text: "for #\(.steps.change.number)" }' }
"#;

/// A release platform whose one order stands as the test says.
#[derive(Clone)]
struct Platform(Arc<Mutex<&'static str>>);

impl Platform {
    fn start(commands: &str) -> (Home, System, Self) {
        let platform = Platform(Arc::new(Mutex::new("queued")));
        let status = platform.clone();
        let (home, system) =
            shop(commands, move |request| match (request.line().as_str(), *status.0.lock().unwrap()) {
                ("POST /queue", _) => Reply::json(json!({"item": 5})),
                ("POST /changes", _) => Reply::json(json!({"number": 9})),
                (_, "down") => Reply::status(502),
                ("GET /base", sha) => Reply::json(json!({"sha": sha})),
                ("GET /queue/5", "queued") => Reply::json(json!({})),
                ("GET /queue/5", _) => Reply::json(json!({"order": 812})),
                ("GET /orders/812", status) => Reply::json(
                    json!({"status": status, "message": format!("it is {status}"), "url": "https://example.com/shop"}),
                ),
                (_, "failed") => Reply::status(422),
                _ => echo(request),
            });
        (home, system, platform)
    }

    fn set(&self, status: &'static str) {
        *self.0.lock().unwrap() = status;
    }
}

const SHIP: &str = "shop ship --build 1 --confirm";

fn until(home: &Home, run: &str, holds: impl Fn(&Value) -> bool) -> Value {
    eventually("the run changes", || {
        home.ok("run list")["items"]
            .as_array()
            .unwrap()
            .iter()
            .find(|listed| listed["id"] == run && holds(listed))
            .cloned()
    })
}

#[test]
fn a_release_is_followed_through_its_approval_to_its_end() {
    let (home, system, platform) = Platform::start(RELEASE);
    let run = home.json(SHIP).open_run("running");
    let wait = format!("run wait {run}");
    assert_eq!(home.json(&format!("{wait} --timeout 0.2")).next(0), wait);
    platform.set("building");
    assert_eq!(until(&home, &run, |run| !run["order"].is_null())["order"], 812);

    // The need arises before anyone waits, and the first wait still reports it.
    platform.set("review");
    until(&home, &run, |run| run["state"] == "awaiting_approval");
    let needed = home.json(&wait);
    assert_eq!(
        (needed.exit, &needed.envelope()["data"]["approval_url"]),
        (8, &json!("https://example.com/orders/812"))
    );
    let waiter = home.start(&wait);
    std::thread::sleep(std::time::Duration::from_millis(300));
    platform.set("done");
    let done = Output::of(waiter).success();
    let events: Vec<_> = done["timeline"].as_array().unwrap().iter().map(|event| event["event"].clone()).collect();
    assert_eq!(events, ["requested", "sent", "order", "awaiting_approval", "approved", "ended"]);
    assert_eq!((&done["result"], system.writes().len()), (&json!({"url": "https://example.com/shop"}), 1));
}

#[test]
fn wait_returns_when_a_person_must_act_unless_it_is_told_to_wait_to_the_end() {
    let (home, _system, platform) = Platform::start(RELEASE);
    platform.set("review");
    home.json(&format!("{SHIP} --wait")).open_run("awaiting_approval");
    let patient = home.command("shop ship --build 2 --confirm --wait=end").spawn().unwrap();
    eventually("both await approval", || {
        home.ok("run list --open --jq '[.items[] | select(.approval_url)] | length'").eq(&2).then_some(())
    });
    std::thread::sleep(std::time::Duration::from_millis(300));
    platform.set("done");
    let ended = Output::of(patient);
    assert!(ended.exit == 0 && ended.stderr.contains("approve at https://example.com/orders/812"), "{ended:?}");
}

#[test]
fn a_failure_gives_the_systems_reason_and_the_command_for_its_logs() {
    let (home, system, platform) = Platform::start(RELEASE);
    for (status, outcome) in [("failed", "failed"), ("denied", "was rejected")] {
        platform.set(status);
        let failed = home.json(&format!("{SHIP} --wait"));
        assert_eq!(failed.failure(1, "run_failed")["message"], format!("order 812 {outcome} in shop: it is {status}"));
        assert_eq!(
            (&failed.envelope()["data"]["order"], failed.next(0)),
            (&json!(812), "shop logs --order 812".into())
        );
    }
    assert_eq!(system.writes().len(), 2);
}

#[test]
fn a_failed_poll_is_not_a_failed_release() {
    let (home, _system, platform) = Platform::start(RELEASE);
    platform.set("down");
    let run = home.json(SHIP).run();
    assert_eq!(until(&home, &run, |run| run["silent_since"].is_string())["state"], "running");
    platform.set("done");
    assert_eq!(home.ok(&format!("run wait {run}"))["silent_since"], Value::Null);
}

#[test]
fn past_its_deadline_a_run_says_that_it_does_not_know() {
    let (home, _system, platform) =
        Platform::start(&RELEASE.replace("        every: 50ms\n", "        every: 50ms\n        deadline: 300ms\n"));
    platform.set("building");
    let unknown = home.json(&format!("{SHIP} --wait"));
    assert_eq!(
        unknown.failure(6, "outcome_unknown")["message"],
        "shop gave no outcome within 300ms, so Enact does not know it; it was still running"
    );
    home.json(SHIP).failure(4, "conflict");
}

#[test]
fn killed_at_each_state_the_daemon_never_makes_a_second_order() {
    let (home, system, platform) = Platform::start(&RELEASE.replace("POST /queue\n", "POST /queue\n    risk: high\n"));
    let run = home.json(SHIP).open_run("awaiting_confirmation");
    let browser = Browser::signed_in(&home.link_for(&run));
    let waiter = home.start(&format!("run wait {run} --timeout end"));
    let kill_and_repeat = |state: &str| {
        until(&home, &run, |run| run["state"] == state);
        home.kill_daemon();
        assert_eq!(home.json(SHIP).open_run(state), run);
    };
    kill_and_repeat("awaiting_confirmation");
    browser.post(&format!("/confirm/{run}"), "decision=confirm");
    kill_and_repeat("running");
    platform.set("building");
    until(&home, &run, |run| run["order"] == 812);
    kill_and_repeat("running");
    platform.set("review");
    kill_and_repeat("awaiting_approval");
    platform.set("done");
    assert_eq!(
        (Output::of(waiter).success()["state"].clone(), system.writes()),
        (json!("succeeded"), vec!["POST /queue".to_owned()])
    );
}

#[test]
fn an_open_run_keeps_its_commands_when_its_plugin_is_removed() {
    let (home, _system, platform) = Platform::start(RELEASE);
    let run = home.json(SHIP).run();
    home.ok("plugin remove shop");
    home.ok("daemon stop");
    platform.set("done");
    assert_eq!(home.ok(&format!("run wait {run}"))["state"], "succeeded");
}

#[test]
fn with_no_daemon_status_and_wait_follow_the_run() {
    let (mut home, system, platform) = Platform::start(RELEASE);
    home.ok("daemon stop");
    home.set("ENACT_NO_DAEMON", 1);
    let run = home.json(SHIP).open_run("running");
    platform.set("review");
    home.json(&format!("run status {run}")).open_run("awaiting_approval");
    platform.set("done");
    assert_eq!((home.ok(&format!("run wait {run}"))["state"].clone(), system.writes().len()), (json!("succeeded"), 1));
}

#[test]
fn leading_reads_run_first_and_what_is_confirmed_is_what_is_sent() {
    let (home, system, platform) =
        Platform::start(&RELEASE.replace("then label it\n", "then label it\n    risk: high\n"));
    platform.set("earlier");
    let stale = home.json("shop chain").open_run("awaiting_confirmation");
    platform.set("shown");
    home.decide(&stale, "confirm");
    assert!(home.json(&format!("run wait {stale}")).message().contains("POST /changes would have another body.base"));
    let run = home.json("shop chain").open_run("awaiting_confirmation");
    let page = home.decide(&run, "confirm").get(&format!("/confirm/{run}")).text;
    assert!(page.contains("/changes/<var>⟦change.number⟧</var>/labels"), "{page}");
    home.ok(&format!("run wait {run}"));
    let sent: Vec<String> =
        system.received().iter().map(|request| format!("{} {}", request.line(), request.text())).collect();
    assert_eq!(
        sent[3..],
        ["GET /base ", r#"POST /changes {"base":"shown"}"#, r##"PUT /changes/9/labels {"text":"for #9"}"##]
    );
}

#[test]
fn a_run_that_is_partly_done_lists_its_writes_and_blocks_a_repeat() {
    let (home, system, platform) = Platform::start(RELEASE);
    platform.set("failed");
    let partly = home.json("shop chain --confirm");
    assert_eq!(partly.failure(6, "partly_done")["sent"], true);
    assert_eq!(
        (&partly.envelope()["data"]["state"], &partly.envelope()["data"]["writes"]),
        (&json!("failed"), &json!(["POST /changes"]))
    );
    home.json("shop chain --confirm").failure(4, "conflict");
    assert_eq!(system.writes().len(), 2);
}

#[test]
fn watch_prints_each_change_and_outlives_the_daemon() {
    let (home, _system, platform) = Platform::start(RELEASE);
    let (mut json, mut plain) = (Running(home.start("watch")), Running(home.command("watch").spawn().unwrap()));
    let mut envelopes = BufReader::new(json.0.stdout.take().unwrap())
        .lines()
        .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let run = home.json(SHIP).run();
    let mut reach = |state: &str| {
        envelopes.find(|envelope| envelope["meta"]["run"] == run && envelope["data"]["state"] == state).unwrap()
    };
    reach("running");
    platform.set("review");
    assert_eq!(reach("awaiting_approval")["meta"]["done"], false);
    home.kill_daemon();
    platform.set("done");
    assert_eq!(reach("succeeded")["meta"]["done"], true);
    let line = BufReader::new(plain.0.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap)
        .find(|line| line.contains(&run) && line.contains("succeeded"));
    assert!(line.unwrap().ends_with(&format!("{run}  shop ship  succeeded  order 812")));
}
