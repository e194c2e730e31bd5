//! Many clients, many open runs, and more than there is room for.

use std::collections::HashSet;
use std::process::Child;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde_json::json;
use sqlx::Connection;

use super::rig::{Rig, Shape};
use super::size;
use crate::support::*;

const WAITING: &str = r#"
  ship:
    summary: Ship, and wait for the approval
    args: { id: { type: string, positional: true, required: true } }
    request: POST /orders/{id}
    follow: { request: "GET /orders/{id}", every: EVERY, state: .body.state }
"#;

/// A system that answers nothing until the flag is set.
fn dammed() -> (Arc<AtomicBool>, impl Fn(&Request) -> Reply + Send + Sync) {
    let is_open = Arc::new(AtomicBool::new(false));
    (is_open.clone(), move |request: &Request| {
        // A test that has failed has dropped its flag.
        while !is_open.load(Ordering::Relaxed) && Arc::strong_count(&is_open) > 1 {
            std::thread::sleep(Duration::from_millis(50));
        }
        Reply::json(json!({"got": request.line() + &request.text()}))
    })
}

/// Reads and writes by turns, each with the answer that is its own.
fn crowd(home: &Home, ids: std::ops::Range<usize>) -> Vec<(Child, String)> {
    let start = |id| match id % 2 {
        0 => (home.start(&format!("shop get {id}")), format!("GET /items/{id}")),
        _ => (home.start(&format!("shop add --title {id} --confirm")), format!(r#"POST /items{{"title":"{id}"}}"#)),
    };
    ids.map(start).collect()
}

fn ended(clients: &mut [(Child, String)]) -> usize {
    clients.iter_mut().filter_map(|(client, _)| client.try_wait().unwrap()).count()
}

/// `descriptors` is the soft limit of the shell that starts the daemon.
fn serve_at_once(shape: Shape, count: usize, descriptors: usize) {
    let (is_open, answer) = dammed();
    let rig = Rig::start(shape, SHOP, &format!("max_in_flight = {count}\ntimeout = '5m'"), answer);
    let home = &rig.homes[0];
    home.ok("daemon stop");
    assert_eq!(home.shell(&format!("ulimit -Sn {descriptors}; enact whoami")).exit, 0);
    let (daemon, started) = (home.daemon(), Instant::now());
    let mut clients = crowd(home, 0..count);
    eventually("all are in flight", || (rig.system().count() + ended(&mut clients) >= count).then_some(()));
    let (arrived, held) = (started.elapsed(), rig.footprints());
    is_open.store(true, Ordering::Relaxed);
    let mut traces = HashSet::new();
    for (client, own) in clients {
        let output = Output::of(client);
        assert_eq!(output.success()["got"], own);
        traces.insert(output.envelope()["meta"]["trace"].to_string());
    }
    rig.report(format_args!(
        "{count} clients in flight after {arrived:.1?}, done after {:.1?}; {held:?}",
        started.elapsed()
    ));
    let audited: HashSet<_> = rig.all("audit list --command shop").iter().map(|row| row["trace"].to_string()).collect();
    assert_eq!((rig.system().count(), home.daemon(), audited), (count, daemon, traces));
}

#[test]
fn one_daemon_serves_hundreds_of_clients_at_once() {
    for shape in [Shape::Standalone, Shape::Team] {
        serve_at_once(shape, size(64, 256), 1024);
    }
}

/// A shell on macOS has 256.
#[test]
fn a_daemon_is_not_held_to_the_few_descriptors_of_the_shell_that_started_it() {
    serve_at_once(Shape::Standalone, size(64, 256), size(64, 256));
}

#[test]
fn calls_beyond_a_systems_room_are_unavailable_at_once_and_never_sent_later() {
    for shape in [Shape::Standalone, Shape::Team] {
        let (is_open, answer) = dammed();
        let (room, wave) = size((8, 24), (128, 256));
        let rig = Rig::start(shape, SHOP, &format!("max_in_flight = {room}\ntimeout = '5m'"), answer);
        let admitted = crowd(&rig.homes[0], 0..room);
        eventually("the room is full", || (rig.system().count() == room).then_some(()));
        for round in 1..=size(1, 4) {
            // The system is still silent, so one that queued would never end.
            let (started, mut excess) = (Instant::now(), crowd(&rig.homes[0], round * wave..(round + 1) * wave));
            eventually("the excess is turned away", || (ended(&mut excess) == wave).then_some(()));
            rig.report(format_args!("{wave} more refused within {:.1?}; {:?}", started.elapsed(), rig.footprints()));
            for (client, _) in excess {
                let error = Output::of(client).failure(5, "unavailable");
                assert!(error["sent"] == false && error["retry_after_ms"].is_u64(), "{error}");
            }
        }
        is_open.store(true, Ordering::Relaxed);
        // The last two were refused before.
        let served = |(client, own): (Child, String)| assert_eq!(Output::of(client).success()["got"], own);
        admitted.into_iter().for_each(served);
        crowd(&rig.homes[0], wave..wave + 2).into_iter().for_each(served);
        assert_eq!(rig.system().count(), room + 2);
    }
}

#[test]
fn writes_that_the_database_has_no_time_for_are_unavailable_together_and_not_in_turn() {
    let (home, system) = shop(SHOP, echo);
    home.ok("shop add --title first --confirm");
    let (runtime, file) = (tokio::runtime::Runtime::new().unwrap(), home.path("enact/gateway/gateway.db"));
    let mut busy = runtime.block_on(sqlx::SqliteConnection::connect(file.to_str().unwrap())).unwrap();
    runtime.block_on(sqlx::raw_sql("BEGIN IMMEDIATE").execute(&mut busy)).unwrap();
    let add = |id| (home.start(&format!("shop add --title {id} --confirm")), String::new());
    let mut clients: Vec<_> = (0..size(32, 256)).map(add).collect();
    eventually("all are turned away", || (ended(&mut clients) == clients.len()).then_some(()));
    runtime.block_on(busy.close()).unwrap();
    for (client, _) in clients {
        assert_eq!(Output::of(client).failure(5, "unavailable")["sent"], false);
    }
    home.ok("shop add --title last --confirm");
    assert_eq!(system.writes().len(), 2);
}

/// Half of the runs await a person, and half are followed while they await the system's approval.
fn keep_open(shape: Shape) {
    let (count, is_approved) = (size(120, 10_000), Arc::new(AtomicBool::new(false)));
    let (commands, seen) = (SHOP.to_owned() + &WAITING.replace("EVERY", size("2s", "20s")), is_approved.clone());
    let rig = &Rig::start(shape, &commands, "", move |_| {
        Reply::json(json!({"state": if seen.load(Ordering::Relaxed) { "succeeded" } else { "awaiting_approval" }}))
    });
    let home = &rig.homes[0];
    let timed = |when: &str| {
        let median = |line: &str| {
            let time = |_| (Instant::now(), home.ok(line)).0.elapsed();
            let mut times: Vec<Duration> = (0..size(1, 51)).map(time).collect();
            times.sort();
            times[times.len() / 2]
        };
        let [read, write, list] = ["shop get 1", "shop add --title x --confirm", "run list --open"].map(median);
        rig.report(format_args!("{when}: read {read:.1?}, write {write:.1?}, list {list:.1?}; {:?}", rig.footprints()));
    };
    let until_open = |open: usize| {
        let (started, look) = (Instant::now(), || home.ok("daemon status")["open_runs"] == open);
        eventually("the daemon knows the open runs", || look().then_some(()));
        assert_eq!(rig.all("run list --open").len(), open);
        started.elapsed()
    };
    timed("none open");
    let started = Instant::now();
    let open = |id| match id % 2 {
        0 => home.json(&format!("shop ship {id} --confirm")).open_run("running"),
        _ => home.json(&format!("shop drop {id}")).open_run("awaiting_confirmation"),
    };
    // Those that expire come last.
    for half in 0..2 {
        std::thread::scope(|scope| {
            for first in 0..4 {
                scope.spawn(move || (first * 2 + half..count).step_by(8).map(open).count());
            }
        });
    }
    until_open(count);
    timed(&format!("{count} opened in {:.0?}", started.elapsed()));

    if rig.kill_gateway(0) {
        rig.restart_gateway(0);
    }
    home.kill_daemon();
    let (killed, before) = (Instant::now(), rig.system().count());
    home.ok("shop get 1");
    eventually("each order is followed again", || {
        let polled: HashSet<String> = rig.system().lines().split_off(before).into_iter().collect();
        (polled.iter().filter(|line| line.starts_with("GET /orders/")).count() == count / 2).then_some(())
    });
    timed(&format!("all followed again {:.1?} after a kill", killed.elapsed()));
    until_open(count);

    is_approved.store(true, Ordering::Relaxed);
    timed(&format!("half ended {:.0?} after their approval", until_open(count / 2)));
    let last = &rig.all("run list --open")[count / 2 - 1];
    assert!(rig.click(last["confirm_url"].as_str().unwrap(), "confirm"));
    home.ok(&format!("run wait {}", last["id"]));
    let shipped = rig.all("run list").into_iter().filter(|run| run["command"] == "shop ship");
    assert_eq!(shipped.filter(|run| run["state"] == "succeeded").count(), count / 2);
    let writes: Vec<String> = rig.system().writes().into_iter().filter(|line| line != "POST /items").collect();
    assert_eq!([writes.len(), writes.iter().collect::<HashSet<_>>().len()], [count / 2 + 1; 2]);
}

#[test]
fn thousands_of_open_runs_outlive_a_kill_standalone() {
    keep_open(Shape::Standalone);
}

#[test]
fn thousands_of_open_runs_outlive_a_kill_on_a_team_gateway() {
    keep_open(Shape::Team);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn thousands_of_open_runs_outlive_a_kill_on_two_replicas() {
    keep_open(Shape::Replicas);
}

#[test]
fn an_audit_that_several_are_sealing_is_verified_to_its_end() {
    let team = Team::start("", echo);
    team.operate("user add bob");
    let backlog = "WITH RECURSIVE copies (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < 20000)
        INSERT INTO audit (at, caller, trace, command, run, routine, record)
        SELECT at, caller, trace, command, run, routine, record FROM copies, (SELECT * FROM audit LIMIT 1)";
    super::versions::on_sqlite(&team.site.path("data/gateway.db"), backlog);
    let rows = || serde_json::from_str::<serde_json::Value>(&team.operate("audit verify")).unwrap()["rows"].as_u64();
    let verified = std::thread::scope(|scope| [(); 3].map(|()| scope.spawn(rows)).map(|one| one.join().unwrap()));
    assert!(verified.iter().all(|rows| *rows > Some(20_000)), "{verified:?}");
}
