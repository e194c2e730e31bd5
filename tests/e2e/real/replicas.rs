//! Two replicas that share PostgreSQL and Valkey, and no folder.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::postgres::Postgres;
use super::{Den, free_port, serve};
use crate::support::*;

const FOLLOWED: &str = r#"
  ship:
    summary: Ship a file, and follow it
    args: { file: { type: file, positional: true, required: true } }
    request: POST /releases
    encoding: raw
    body: .args.file
    follow: { request: GET /release, every: 100ms, state: .body.state }
"#;

/// Another replica, with the first one's settings and key, and its address.
fn second(team: &Team) -> (Running, String) {
    assert_eq!(team.site.shell("mkdir second; cp data/gateway.toml second").exit, 0);
    assert!(team.try_operate("serve --listen 127.0.0.1:0 --data second").stderr.contains("key is missing"));
    assert_eq!(team.site.shell("cp data/key second").exit, 0);
    team.serve("second", 0)
}

fn call(url: &str, token: &str, command: &str, args: Value) -> Value {
    let call = json!({"call": {"trace": hex::encode(enact_gateway::random::<16>()), "command": command, "args": args}});
    serde_json::from_str(
        &Browser::send(Browser::at(url).request("POST", "/api/v1").bearer_auth(token).body(call.to_string())).text,
    )
    .unwrap()
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_run_made_on_one_replica_is_confirmed_on_the_other_sent_once_and_outlives_its_follower() {
    let (postgres, is_live) = (Postgres::start(), Arc::new(AtomicBool::new(false)));
    let seen = is_live.clone();
    let settings = format!("database = '{}'\n{TWO_ENVIRONMENTS}", postgres.database("enact"));
    let team = Team::start(&settings, move |_| {
        Reply::json(json!({"state": if seen.load(Ordering::Relaxed) { "succeeded" } else { "running" }}))
    });
    let (follower, other) = second(&team);
    let root = team.with_plugin(FOLLOWED);
    let bytes = "0123456789".repeat(50_000);
    root.write("build.bin", &bytes);
    let run = root.json("shop ship build.bin --env prod").open_run("awaiting_confirmation");
    let waiting = root.start(&format!("run wait {run} --timeout end"));

    // One sign-in holds on both, and a second click finds the run taken.
    let browser = team.browser("root");
    for origin in [other, team.url.clone()] {
        assert_eq!(
            Browser { origin, ..browser.clone() }.post(&format!("/confirm/{run}"), "decision=confirm").status,
            303
        );
    }
    eventually("it is followed", || team.system.lines().contains(&"GET /prod/release".to_owned()).then_some(()));
    drop(follower);
    is_live.store(true, Ordering::Relaxed);
    assert_eq!(Output::of(waiting).success()["state"], "succeeded");
    assert_eq!(team.system.writes(), ["POST /prod/releases"]);
    assert!(team.system.received()[0].body == bytes.as_bytes());
    let events: Vec<Value> = root.ok(&format!("audit list --run {run}"))["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row["event"].clone())
        .collect();
    assert_eq!(events, ["ended", "sending", "confirmed", "requested"]);
    assert_eq!(root.ok("audit verify")["intact"], true);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_version_and_a_revocation_reach_every_replica_even_when_no_signal_does() {
    let postgres = Postgres::start();
    let database = postgres.database("enact");
    let team = Team::start(&format!("database = '{database}'\n{TWO_ENVIRONMENTS}"), echo);
    let (_second, other) = second(&team);
    let root = team.with_plugin(SHOP);
    team.operate("user add bob");
    let token = team.operate("token create bob");
    let get = || call(&other, &token, "shop get", json!({"id": "1"}));
    assert_eq!(get()["answer"]["data"]["got"], "GET /test/items/1");
    root.publish("1.1.0", &SHOP.replace("GET /items", "GET /v2")).success();
    eventually("the version arrives", || (get()["answer"]["data"]["got"] == "GET /test/v2/1").then_some(()));

    // A change that sends no signal stands for one whose signal was lost.
    postgres.query(&database, "DELETE FROM credentials WHERE person = 'bob'");
    std::thread::sleep(Duration::from_secs(1));
    assert_eq!(get()["refused"]["code"], "login_required");
}

#[test]
#[ignore = "needs PostgreSQL and Valkey"]
fn the_quota_holds_across_replicas_and_each_limits_alone_while_valkey_is_down() {
    let (postgres, den, port) = (Postgres::start(), Den::new(), free_port());
    let valkey = || {
        let server =
            serve(den.command(&format!("valkey-server --bind 127.0.0.1 --port {port} --save '' --appendonly no")));
        eventually("Valkey is ready", || std::net::TcpStream::connect(("127.0.0.1", port)).ok());
        server
    };
    let store = valkey();
    let settings = format!(
        "database = '{}'\nquota_store = 'redis://127.0.0.1:{port}'\n{TWO_ENVIRONMENTS}[quota]\nlow = 10",
        postgres.database("enact")
    );
    let team = Team::start(&settings, echo);
    let (_second, other) = second(&team);
    team.with_plugin(SHOP);
    let token = team.operate("token create root");
    let get =
        |index: usize| call([&team.url, &other][index % 2], &token, "shop get", json!({"id": "1"}))["answer"].take();
    // How many passed, how many one limiter lets through in that time, and the last answer.
    let burst = || {
        let started = Instant::now();
        let answers: Vec<Value> = std::thread::scope(|scope| {
            let calls: Vec<_> = (0..60).map(|index| scope.spawn(move || get(index))).collect();
            calls.into_iter().map(|call| call.join().unwrap()).collect()
        });
        let (passed, refused): (Vec<Value>, Vec<Value>) =
            answers.into_iter().partition(|answer| answer["error"].is_null());
        assert!(refused.iter().all(|answer| answer["error"]["code"] == "rate_limited"
            && answer["error"]["retry_after_ms"].as_u64().unwrap() <= 101));
        (passed, 10 + started.elapsed().as_millis() as usize / 100)
    };
    let (passed, most) = burst();
    assert!(
        (10..=most).contains(&passed.len()) && passed.iter().all(|answer| answer["meta"]["warnings"].is_null()),
        "{} of {most}",
        passed.len()
    );

    drop(store);
    let (passed, most) = burst();
    assert!((20..=2 * most).contains(&passed.len()), "{} of {most}", passed.len());
    assert!(
        passed
            .iter()
            .all(|answer| answer["meta"]["warnings"][0] == "the quota store is down, so each replica limits alone")
    );
    let _store = valkey();
    eventually("it is exact again", || {
        Some(get(0)).filter(|answer| answer["error"].is_null() && answer["meta"]["warnings"].is_null())
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_gateway_moves_to_postgresql_with_its_waiting_runs_and_is_backed_up_from_there() {
    let (postgres, mut team) = (Postgres::start(), Team::start(TWO_ENVIRONMENTS, echo));
    let root = team.with_plugin(SHOP);
    let run = root.json("shop drop 1 --env prod").open_run("awaiting_confirmation");
    let head = root.ok("audit verify")["head"].as_str().unwrap().to_owned();
    team.configure(&format!("database = '{}'\n{TWO_ENVIRONMENTS}", postgres.database("enact")));
    assert!(team.try_operate("move").stderr.contains("is serving"));
    team.server = None;
    team.operate("move");
    team.server = Some(team.serve("data", team.port()).0);
    team.confirm("root", &run);
    root.ok(&format!("run wait {run}"));
    root.ok(&format!("audit verify --head {head}"));

    team.operate("backup copy");
    team.server = None;
    team.site.write("again/gateway.toml", team.site.read("data/gateway.toml").replace("/enact'", "/again'"));
    postgres.database("again");
    team.operate("restore copy --data again");
    team.server = Some(team.serve("again", team.port()).0);
    assert_eq!(root.ok(&format!("run status {run}"))["result"]["got"], "DELETE /prod/items/1");
    root.ok(&format!("audit verify --head {head}"));
    team.configure(TWO_ENVIRONMENTS);
    assert!(team.try_operate("serve --listen 127.0.0.1:0").stderr.contains("moved to PostgreSQL"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn traces_notes_and_the_console_hold_on_postgresql_and_a_report_to_both_replicas_counts_once() {
    let postgres = Postgres::start();
    let team = Team::start(
        &format!("database = '{}'\n{TWO_ENVIRONMENTS}", postgres.database("enact")),
        crate::notes::missing_nine,
    );
    let (_replica, other) = second(&team);
    let (root, mia) = (team.with_plugin(SHOP), team.member("mia", "--group platform"));
    let (token, trace) = (
        team.operate("token create mia"),
        |id: u32| json!({"trace": {"id": format!("{id:032}"), "at": i64::MAX, "command": "shop get", "skill": "shop"}}),
    );
    let report = json!({"report": (0..100).map(trace).collect::<Vec<_>>()}).to_string();
    std::thread::scope(|scope| {
        for url in [&other, &team.url, &other, &team.url] {
            let request = Browser::at(url).request("POST", "/api/v1").bearer_auth(&token).body(report.clone());
            scope.spawn(|| assert_eq!(Browser::send(request).text, r#""done""#));
        }
    });
    let browser = team.browser("mia");
    assert!(browser.get("/dashboard").text.contains("<strong>100</strong>"));
    let first = mia.json("trace list --skill shop --since 1h --limit 60");
    assert_eq!(mia.ok(&first.next(0))["items"].as_array().unwrap().len(), 40);

    for home in [&root, &mia] {
        home.ok(&format!("{} --problem 'It is archived' --fix 'Restore it'", crate::notes::NOTE));
        assert_eq!(home.json("shop get 9").envelope()["meta"]["notes"][0]["from"], "you");
        assert_eq!(
            [&home.ok("note list")["items"][0]["fix"], &home.ok("note search archived")["items"][0]["from"]],
            ["Restore it", "you"]
        );
    }
    let id = mia.ok("proposal list")["items"][0]["id"].as_str().unwrap().to_owned();
    assert_eq!(browser.post(&format!("/proposals/{id}"), "do=approve&lesson=Restore+it").status, 303);
    mia.package("shop", "1.1.0", SHOP);
    mia.ok(&format!("proposal pull {id} ./shop"));
    mia.ok("plugin publish ./shop --confirm");
    assert!(browser.get(&format!("/proposals/{id}")).text.contains("Before: 2/102"));
    for path in crate::console::PAGES.into_iter().chain([
        "/catalog/shop?period=month",
        &format!("/traces/{:032}", 1),
        "/traces?error=any",
    ]) {
        assert_eq!(browser.get(path).status, 200, "{path}");
    }
}
