//! One caller's trouble is not another's, and a caller is not failed for nothing.

use std::sync::{Mutex, mpsc};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::*;

#[test]
fn a_caller_waits_for_its_turn_and_a_dry_run_takes_none() {
    let (home, system) = shop(SHOP, echo);
    home.edit_settings(|text| text.replace("medium = 10000\n", "").replace("high = 10000", "high = 1"));
    for title in 0..40 {
        home.ok(&format!("shop add --title {title} --confirm"));
    }
    assert_eq!(system.writes().len(), 40);
    let dry_runs: Vec<_> = (0..20).map(|id| home.start(&format!("shop drop {id} --dry-run"))).collect();
    dry_runs.into_iter().for_each(|caller| drop(Output::of(caller).success()));
}

#[test]
fn a_heavy_expression_holds_up_nobody_else() {
    // One step, whose time grows with the square of the list.
    let heavy = "  heavy:\n    summary: Heavy\n    request: GET /list\n    output: '.body as $all | $all - ($all | map(-1 - .)) | length'\n";
    let (home, system) = shop(&format!("{SHOP}{heavy}"), |request| match request.target.as_str() {
        "/list" => Reply::json(json!(Vec::from_iter(0..40_000))),
        _ => echo(request),
    });
    let mut slow = Running(home.start("shop heavy"));
    eventually("it has its list", || system.lines().pop());
    for id in 0..10 {
        home.ok(&format!("shop get {id}"));
    }
    assert!(slow.0.try_wait().unwrap().is_none(), "the others waited for it");
    home.kill_daemon();
}

#[test]
fn a_stopped_daemon_hangs_no_command() {
    let (home, system) = shop(SHOP, echo);
    kill_process(Pid::from_raw(home.daemon().unwrap()).unwrap(), Signal::STOP).unwrap();
    let mut caller = Running(home.start("shop add --title x --confirm"));
    assert!(eventually("it is answered", || caller.0.try_wait().unwrap()).success());
    assert_eq!(system.writes().len(), 1);
}

#[test]
fn a_daemon_that_has_made_way_takes_no_click_and_begins_no_write() {
    let (release, released) = mpsc::channel::<()>();
    let released = Mutex::new(released);
    let late = "  late:\n    summary: Late\n    steps: [{ request: GET /slow }, { request: POST /late }]\n";
    let (home, system) = shop(&format!("{SHOP}{late}"), move |request| {
        match request.method.as_str() {
            "GET" => drop(released.lock().unwrap().recv()),
            // Long enough for the next daemon to find the run half sent.
            _ => std::thread::sleep(std::time::Duration::from_millis(300)),
        }
        echo(request)
    });
    let runs: Vec<String> =
        (0..8).map(|id| home.json(&format!("shop drop {id}")).open_run("awaiting_confirmation")).collect();
    let browser = Browser::signed_in(&home.link_for(&runs[0]));
    let draining = home.start("shop late --confirm");
    eventually("its read arrives", || system.lines().pop());
    home.ok("daemon stop");
    home.ok("console");
    std::thread::scope(|scope| {
        for run in &runs {
            scope.spawn(|| {
                assert_eq!(browser.post(&format!("/confirm/{}", run.as_str()), "decision=confirm").status, 303)
            });
        }
        drop(release);
    });
    Output::of(draining).success();
    runs.iter().for_each(|run| drop(home.ok(&format!("run wait {run}"))));
    assert_eq!(system.writes().len(), 9);
}
