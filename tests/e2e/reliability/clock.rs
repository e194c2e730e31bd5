//! A wall clock that jumps, and a laptop that sleeps.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;

use super::neighbours::{ONE_ENVIRONMENT, Shop, assert_verdict, commands, count, frozen, hold};
use crate::support::*;

pub const DAY: i64 = 24 * 3600;

/// The wall clock of every program that a home starts from now on. Their timers keep to real time.
pub struct WallClock(PathBuf);

impl WallClock {
    pub fn of(home: &mut Home) -> Self {
        let clock = WallClock(home.write("clock", "+0"));
        let library = format!("/usr/lib/{}-linux-gnu/faketime/libfaketimeMT.so.1", std::env::consts::ARCH);
        assert!(std::fs::exists(&library).unwrap(), "{library} is missing; source .ci/install");
        home.set("LD_PRELOAD", library);
        home.set("FAKETIME_TIMESTAMP_FILE", clock.0.display());
        for name in ["FAKETIME_NO_CACHE", "FAKETIME_DONT_FAKE_MONOTONIC", "NO_FAKE_STAT"] {
            home.set(name, 1);
        }
        clock
    }

    /// In seconds from the true time.
    pub fn set(&self, ahead: i64) {
        let draft = self.0.with_extension("next");
        std::fs::write(&draft, format!("{ahead:+}")).and_then(|()| std::fs::rename(draft, &self.0)).unwrap();
    }
}

impl Drop for WallClock {
    /// libfaketime leaves two files behind for each process that is killed.
    fn drop(&mut self) {
        for name in std::fs::read_dir("/dev/shm").unwrap().flat_map(|entry| entry.unwrap().file_name().into_string()) {
            let pid = name.strip_prefix("faketime_shm_").or(name.strip_prefix("sem.faketime_sem_"));
            if pid.is_some_and(|pid| !std::fs::exists(format!("/proc/{pid}")).unwrap_or(true)) {
                std::fs::remove_file(format!("/dev/shm/{name}")).ok();
            }
        }
    }
}

/// A client would start it without the preloaded library.
pub fn start_daemon(home: &Home) -> Running {
    home.ok("daemon stop");
    let mut daemon = home.program(ENACTD).arg("--serve").spawn().unwrap();
    assert_eq!(BufReader::new(daemon.stdout.take().unwrap()).lines().next().unwrap().unwrap(), "ready");
    Running(daemon)
}

fn laptop(shop: &Shop) -> (Home, System, WallClock, Running) {
    let (mut home, system) = crate::support::shop(&commands(), shop.answer());
    let clock = WallClock::of(&mut home);
    let daemon = start_daemon(&home);
    (home, system, clock, daemon)
}

#[test]
#[ignore = "needs libfaketime"]
fn a_laptop_wakes_with_its_writes_sent_once_its_runs_followed_and_its_stale_confirmation_void() {
    let shop = Shop::default();
    let (home, system, clock, daemon) = laptop(&shop);
    let rolling = home.start("shop roll 1 --confirm --wait=end");
    eventually("it is followed", || system.lines().contains(&"GET /orders/1".into()).then_some(()));
    let waiting = home.json("shop drop 1").run();
    let (browser, in_flight) = (Browser::signed_in(&home.link_for(&waiting)), hold(&home, &system));
    frozen(&daemon, || {
        shop.release();
        clock.set(DAY);
    });
    assert_eq!(Output::of(in_flight).success()["got"], "POST /items");
    browser.post(&format!("/confirm/{waiting}"), "decision=confirm");
    assert_verdict(&home.json(&format!("run status {waiting}")), "expired", false);
    shop.finish();
    assert_eq!(Output::of(rolling).success()["state"], "succeeded");
    home.ok("shop get 1");
    assert_eq!(system.writes(), ["POST /orders/1", "POST /items", "POST /switch/1"]);
    assert_eq!(home.daemon(), Some(daemon.0.id() as i32));
}

#[test]
#[ignore = "needs libfaketime"]
fn an_order_that_ended_during_a_sleep_past_its_deadline_is_not_called_unknown() {
    let (shop, polls) = (Shop::default(), std::sync::Arc::new(std::sync::atomic::AtomicUsize::new(0)));
    let (answer, seen) = (shop.answer(), polls.clone());
    // The first poll is under way when the lid closes, and its connection is gone when it opens.
    let (mut home, system) = crate::support::shop(&commands(), move |request| {
        if request.method == "POST" || seen.fetch_add(1, std::sync::atomic::Ordering::Relaxed) > 0 {
            return answer(request);
        }
        answer(&Request { body: b"held".into(), ..request.clone() }).cut_short()
    });
    let clock = WallClock::of(&mut home);
    let daemon = start_daemon(&home);
    let run = home.json("shop ship 1 --confirm").open_run("running");
    eventually("it is polled", || (system.lines().len() > 1).then_some(()));
    frozen(&daemon, || {
        shop.finish();
        shop.release();
        clock.set(3 * DAY);
    });
    assert_eq!(home.ok(&format!("run wait {run}"))["state"], "succeeded");
}

#[test]
#[ignore = "needs libfaketime"]
fn a_clock_that_jumps_either_way_loses_no_write_and_breaks_no_record() {
    let shop = Shop::default();
    let (home, system, clock, _daemon) = laptop(&shop);
    let (followed, in_flight) = (home.json("shop roll 1 --confirm").run(), hold(&home, &system));
    let jumps = [-3600, 3600, -3650 * DAY, DAY, 0];
    for (id, ahead) in jumps.into_iter().enumerate() {
        clock.set(ahead);
        home.ok("shop get 1");
        home.ok("shop add --title again --confirm");
        let run = home.json(&format!("shop drop {id}")).open_run("awaiting_confirmation");
        home.decide(&run, "confirm");
        home.ok(&format!("run wait {run}"));
    }
    shop.release();
    shop.finish();
    Output::of(in_flight).success();
    home.ok(&format!("run wait {followed}"));
    let sent = ["again", "DELETE", "held", "/orders", "/switch"].map(|word| count(&system, word));
    assert_eq!(sent, [jumps.len(), jumps.len(), 1, 1, 1]);
    assert_eq!(home.ok("audit verify")["intact"], true);
}

#[test]
#[ignore = "needs libfaketime"]
fn a_user_stays_signed_in_whichever_clock_jumps() {
    let (mut site, mut home) = (Home::new(), Home::new());
    let (gateways, own) = (WallClock::of(&mut site), WallClock::of(&mut home));
    let team = Team::start_at(site, ONE_ENVIRONMENT, echo);
    team.with_plugin(SHOP);
    home.piped(&format!("login --gateway {} --token-stdin", team.url), team.operate("token create root")).success();
    let daemon = start_daemon(&home);
    // A night's sleep, and then each clock alone, each way.
    let jumps = [(0, 0), (DAY, DAY), (2 * DAY, DAY), (2 * DAY, 9 * DAY), (2 * DAY, -DAY), (0, 0)];
    for (there, here) in jumps {
        frozen(&daemon, || (gateways.set(there), own.set(here)));
        home.ok("shop add --title x --confirm");
        home.ok("shop get 1");
        team.confirmed(&home, "root", "shop drop 1").success();
    }
    assert_eq!(team.system.writes().len(), 2 * jumps.len());
    assert_eq!(home.ok("audit verify")["intact"], true);
}

#[test]
#[ignore = "needs libfaketime"]
fn a_dead_gateways_run_is_taken_over_although_the_clock_was_set_back() {
    let (mut site, shop) = (Home::new(), Shop::default());
    let clock = WallClock::of(&mut site);
    let mut team = Team::start_at(site, ONE_ENVIRONMENT, shop.answer());
    let root = team.with_plugin(&commands());
    let run = root.json("shop ship 1 --confirm").open_run("running");
    team.server = None;
    clock.set(-3600);
    shop.finish();
    team.server = Some(team.serve("data", team.port()).0);
    assert_eq!(root.ok(&format!("run wait {run} --timeout 40"))["state"], "succeeded");
}

#[test]
fn a_replica_that_wakes_after_its_run_was_taken_over_sends_nothing_more() {
    let shop = Shop::default();
    let team = Team::start(ONE_ENVIRONMENT, shop.answer());
    let root = team.with_plugin(&commands());
    let run = root.json("shop roll 1 --confirm").open_run("running");
    let _other = team.serve("data", 0);
    frozen(team.server.as_ref().unwrap(), || {
        shop.finish();
        eventually("the other replica ends it", || (count(&team.system, "/switch") > 0).then_some(()));
    });
    assert_eq!(root.ok(&format!("run wait {run}"))["state"], "succeeded");
    // Several of its polls' worth, in which the sleeper finds the order done as well.
    std::thread::sleep(std::time::Duration::from_millis(500));
    assert_eq!(team.system.writes(), ["POST /orders/1", "POST /switch/1"]);
}
