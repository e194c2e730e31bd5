//! `kill -9` of client, daemon and gateway, while agents work.

use std::process::Child;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use rustix::process::{Pid, Signal, kill_process};

use super::dice::Dice;
use super::errands::{Agent, rig};
use super::ledger::{Errand, Tally, reconcile, until_all_end};
use super::rig::{Rig, Shape};
use super::size;
use crate::support::*;
use crate::writes::{holding, until_written};

const AGENTS: usize = 6;

/// Lets the agents go home, even if the killer fails.
struct Closing<'a>(&'a AtomicBool);

impl Drop for Closing<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Kills clients, a daemon, a gateway, or a daemon with its gateway. Gives whom it killed.
fn strike(rig: &Rig, clients: &[Mutex<Option<Child>>], dice: &mut Dice) -> Vec<&'static str> {
    let (side, choice) = (dice.below(rig.homes.len()), dice.below(if rig.gateways.is_empty() { 4 } else { 7 }));
    let daemon = matches!(choice, 2 | 3 | 6).then(|| rig.homes[side].daemon()).flatten();
    // Paced by the work that gets done, so that a slow machine is not killed only while it starts.
    let due = rig.system().count() + dice.below(12);
    eventually("the work goes on", || (rig.system().count() >= due).then_some(()));
    dice.sleep_up_to(40);
    let mut killed = Vec::new();
    if choice < 2 {
        let kill = |client: &Mutex<Option<Child>>| client.lock().unwrap().as_mut()?.kill().ok();
        killed.extend(clients.iter().cycle().skip(dice.below(AGENTS)).take(AGENTS).find_map(kill).map(|()| "client"));
    }
    let is_down = choice >= 4 && rig.kill_gateway(side);
    if let Some(daemon) = daemon {
        kill_process(Pid::from_raw(daemon).unwrap(), Signal::KILL).unwrap();
        // Or it could be asked for its id once more, and be killed after that id has gone to another.
        eventually("the daemon dies", || (rig.homes[side].daemon() != Some(daemon)).then_some(()));
        killed.push("daemon");
    }
    if is_down {
        // Now and then for longer than a daemon keeps trying.
        let longest = if dice.below(8) == 0 { 2500 } else { 20 };
        dice.sleep_up_to(longest);
        rig.restart_gateway(side);
        killed.push("gateway");
    }
    killed
}

fn survive_kills(shape: Shape) {
    let mut dice = Dice::seeded();
    let (rig, clients) = (&rig(shape, &mut dice), <[Mutex<Option<Child>>; AGENTS]>::default());
    let (is_over, mut kills, started) = (&AtomicBool::new(false), Tally::new(), Instant::now());
    let mut errands: Vec<Errand> = std::thread::scope(|scope| {
        let closing = Closing(is_over);
        let work = |(index, client)| {
            let mut agent = Agent { rig, dice: dice.fork(), client };
            let ids = (0..).map(move |count| format!("{index}-{count}"));
            let ids = ids.take_while(|_| !is_over.load(Ordering::Relaxed));
            scope.spawn(move || ids.map(|id| agent.run_errand(id)).collect::<Vec<_>>())
        };
        let agents: Vec<_> = clients.iter().enumerate().map(work).collect();
        while kills.values().sum::<usize>() < size(20, 1000) && !agents.iter().any(|agent| agent.is_finished()) {
            strike(rig, &clients, &mut dice).into_iter().for_each(|whom| *kills.entry(whom.into()).or_default() += 1);
        }
        drop(closing);
        agents.into_iter().flat_map(|agent| agent.join().unwrap()).collect()
    });
    rig.report(format_args!("kills {kills:?} in {:.0?}", started.elapsed()));
    until_all_end(rig);
    let in_doubt = rig.all("run list").into_iter().filter(|run| run["state"] == "outcome_unknown");
    let in_doubt: Vec<_> = in_doubt.map(|run| run["id"].clone()).collect();
    let mut agent = Agent { rig, dice, client: &clients[0] };
    for errand in &mut errands {
        if errand.answers.iter().any(|(_, answer)| in_doubt.contains(&answer["meta"]["run"])) {
            agent.try_again(errand);
        }
    }
    let tally = reconcile(rig, &errands);
    // Kills that met nothing in flight would prove nothing.
    let landed = ["runs outcome_unknown", "answers replayed", "answers conflict", "clients killed before their answer"];
    for what in ["runs succeeded"].iter().chain(size(&[][..], &landed)) {
        assert!(tally.get(*what).is_some_and(|count| *count >= size(1, 10)), "too few {what}: {tally:?}");
    }
}

#[test]
fn kills_lose_nothing_and_repeat_nothing_standalone() {
    survive_kills(Shape::Standalone);
}

#[test]
fn kills_lose_nothing_and_repeat_nothing_on_a_team_gateway() {
    survive_kills(Shape::Team);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn kills_lose_nothing_and_repeat_nothing_on_two_replicas() {
    survive_kills(Shape::Replicas);
}

#[test]
fn a_write_that_loses_both_its_daemon_and_its_gateway_never_passes_for_unsent() {
    let (_release, answer) = holding();
    let rig = Rig::start(Shape::Team, SHOP, "", answer);
    let client = rig.homes[0].start("shop add --title x --confirm");
    until_written(rig.system(), 1);
    // Stopped first, so that it cannot see its gateway go.
    let daemon = Pid::from_raw(rig.homes[0].daemon().unwrap()).unwrap();
    kill_process(daemon, Signal::STOP).unwrap();
    rig.kill_gateway(0);
    kill_process(daemon, Signal::KILL).unwrap();
    assert_eq!(Output::of(client).failure(6, "outcome_unknown")["sent"], true);
}
