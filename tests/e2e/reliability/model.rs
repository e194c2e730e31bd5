//! Random sequences of writes, repeats, keys, kills, restarts and clicks, against a system that keeps state. After
//! exit 0 the system is as asked, and no write arrives more often than it was meant.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};

use serde_json::json;

use super::dice::Dice;
use super::rig::{Rig, Shape};
use super::size;
use crate::support::*;

const COMMANDS: &str = r#"
  switch:
    summary: Set a flag
    args: &args { name: { type: string, positional: true, required: true }, to: { type: string, positional: true, required: true } }
    request: POST /flags/{name}/{to}
  force:
    summary: Set a flag, once a person confirms
    args: *args
    risk: high
    request: POST /forced/{name}/{to}
  scale:
    summary: Set a number, and follow it
    args: *args
    request: POST /scale/{name}/{to}
    follow: { request: GET /rollout, every: 50ms, state: .body.state }
  tally:
    summary: Add to a tally, each time that it is sent
    args: *args
    request: POST /tallies/{name}/{to}
"#;

#[derive(Default)]
struct State {
    values: BTreeMap<String, String>,
    tallies: BTreeMap<String, usize>,
    writes: usize,
    holds_answers: bool,
    is_rolling_out: bool,
}

#[derive(Default)]
struct Shop {
    state: Mutex<State>,
    released: Condvar,
}

impl Shop {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn answer(&self, request: &Request) -> Reply {
        let mut state = self.state();
        let ["", kind, name, to] = request.target.split('/').collect::<Vec<_>>()[..] else {
            return Reply::json(json!({"state": if state.is_rolling_out { "running" } else { "succeeded" }}));
        };
        match kind {
            "tallies" => *state.tallies.entry(name.to_owned()).or_default() += 1,
            _ => drop(state.values.insert(name.to_owned(), to.to_owned())),
        }
        state.writes += 1;
        drop(self.released.wait_while(state, |state| state.holds_answers));
        Reply::json(json!({}))
    }

    fn release(&self) {
        self.state().holds_answers = false;
        self.released.notify_all();
    }
}

struct Play<'a> {
    rig: &'a Rig,
    shop: &'a Shop,
    dice: Dice,
    faults: BTreeSet<&'static str>,
    log: Vec<String>,
}

impl Play<'_> {
    /// Any of the user's machines.
    fn caller(&mut self) -> &Home {
        &self.rig.homes[self.dice.below(self.rig.homes.len())]
    }

    fn call(&mut self, line: &str) -> Output {
        let output = self.caller().json(line);
        self.log.push(format!("{line}: {}", output.exit));
        output
    }

    fn require(&mut self, holds: bool, fault: &'static str) {
        if !holds {
            self.faults.insert(fault);
            self.log.push(format!("  FAULT: {fault}"));
        }
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.dice.below(choices.len())]
    }

    /// As a careful agent would: refused because of an earlier run, it sends the write anew as `meta.next` offers.
    fn insist(&mut self, line: &str) -> Output {
        let output = self.call(line);
        if output.exit == 4 { self.call(&output.next(1)) } else { output }
    }

    fn check_value(&mut self, name: &str, to: &str, fault: &'static str) {
        let is_as_asked = self.shop.state().values.get(name).is_some_and(|value| value == to);
        self.require(is_as_asked, fault);
    }

    /// Starts the write, and kills its caller while the system holds the answer. The system goes on holding it.
    fn kill_in_flight(&mut self, line: &str) {
        self.shop.state().holds_answers = true;
        let before = self.shop.state().writes;
        let mut caller = Running(self.caller().start(line));
        eventually("it is sent or answered", || {
            (self.shop.state().writes > before || caller.0.try_wait().unwrap().is_some()).then_some(())
        });
        self.log.push(format!("{line}: killed"));
    }

    fn until_answered(&mut self) {
        self.shop.release();
        let is_in_flight = |run: &serde_json::Value| run["state"] == "running" && run["command"] != "shop scale";
        eventually("the writes end", || (!self.rig.all("run list --open").iter().any(is_in_flight)).then_some(()));
    }

    fn switch(&mut self, is_killed: bool) {
        let (name, to) = (self.pick(&["a", "a", "b"]), self.pick(&["on", "off"]));
        let line = format!("shop switch {name} {to} --confirm");
        if is_killed {
            self.kill_in_flight(&line);
            return self.until_answered();
        }
        assert_eq!(self.insist(&line).exit, 0, "{:#?}", self.log);
        self.check_value(name, to, "exit 0, and the flag is not as asked");
    }

    fn force(&mut self) {
        let to = self.pick(&["on", "off"]);
        let mut output = self.insist(&format!("shop force a {to}"));
        if let Some(url) = output.envelope()["data"]["confirm_url"].as_str() {
            self.switch(false);
            assert!(self.rig.click(url, "confirm"));
            output = self.call(&format!("run wait {}", output.run()));
        }
        assert_eq!(output.exit, 0, "{:#?}", self.log);
        self.check_value("a", to, "exit 0 after a click, and the flag is not as asked");
    }

    /// Several times over, while the earlier runs are still followed.
    fn scale(&mut self) {
        self.shop.state().is_rolling_out = true;
        let mut last = None;
        for _ in 0..3 {
            let to = self.pick(&["3", "5"]);
            last = Some((self.insist(&format!("shop scale web {to} --confirm")).run(), to));
        }
        let (run, to) = last.unwrap();
        self.shop.state().is_rolling_out = false;
        assert_eq!(self.call(&format!("run wait {run}")).exit, 0, "{:#?}", self.log);
        self.check_value("web", to, "exit 0, and the scale is not as asked");
    }

    fn tally_with_keys(&mut self, id: usize) {
        let lines: Vec<String> = (0..2 + self.dice.below(3))
            .map(|key| format!("shop tally p{id} 1 --confirm --idempotency-key {id}-{key}"))
            .collect();
        self.shop.state().holds_answers = true;
        let before = self.shop.state().writes;
        let mut callers: Vec<_> = lines.iter().map(|line| self.caller().start(line)).collect();
        eventually("each is sent or answered", || {
            let answered = callers.iter_mut().filter_map(|caller| caller.try_wait().unwrap()).count();
            (self.shop.state().writes - before + answered >= lines.len()).then_some(())
        });
        self.until_answered();
        callers.into_iter().for_each(|caller| drop(Output::of(caller)));
        for line in &lines {
            assert_eq!(self.call(line).exit, 0, "{:#?}", self.log);
        }
        let tallied = self.shop.state().tallies[&format!("p{id}")];
        self.require(tallied == lines.len(), "writes with different keys were not each made once");
    }

    fn tally_until_it_is_heard(&mut self, id: usize) {
        let line = format!("shop tally p{id} 1 --confirm");
        self.kill_in_flight(&line);
        for _ in 0..self.dice.below(3) {
            assert_eq!(self.call(&line).exit, 8, "{:#?}", self.log);
        }
        self.until_answered();
        match self.dice.below(3) {
            0 => self.switch(false),
            1 => self.restart(),
            _ => {}
        }
        let mut retry = self.call(&line);
        if retry.exit == 4 {
            retry = self.call(&retry.next(0));
        }
        assert_eq!(retry.exit, 0, "{:#?}", self.log);
        let tallied = self.shop.state().tallies[&format!("p{id}")];
        self.require(tallied == 1, "a retried write arrived twice");
    }

    fn restart(&mut self) {
        self.log.push("restart".into());
        match self.dice.below(3) {
            0 if self.rig.kill_gateway(0) => self.rig.restart_gateway(0),
            1 => drop(self.caller().ok("daemon stop")),
            _ => self.caller().kill_daemon(),
        }
        self.rig
            .homes
            .iter()
            .for_each(|home| drop(eventually("it is back", || Some(home.json("whoami")).filter(|me| me.exit == 0))));
    }
}

fn holds_on(shape: Shape) {
    let shop = Arc::new(Shop::default());
    let system = shop.clone();
    let rig = Rig::start(shape, COMMANDS, "", move |request| system.answer(request));
    let mut play = Play { rig: &rig, shop: &shop, dice: Dice::seeded(), faults: BTreeSet::new(), log: Vec::new() };
    for step in 0..size(120, 3000) {
        match play.dice.below(12) {
            0..4 => play.switch(false),
            4..6 => play.switch(true),
            6 => play.force(),
            7 | 8 => play.scale(),
            9 => play.tally_with_keys(step),
            10 => play.tally_until_it_is_heard(step),
            _ => play.restart(),
        }
    }
    assert!(play.faults.is_empty(), "{:#?}\n{}", play.faults, play.log.join("\n"));
}

#[test]
fn exit_0_is_true_and_nothing_arrives_twice_standalone() {
    holds_on(Shape::Standalone);
}

#[test]
fn exit_0_is_true_and_nothing_arrives_twice_on_a_team_gateway() {
    holds_on(Shape::Team);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn exit_0_is_true_and_nothing_arrives_twice_on_replicas() {
    holds_on(Shape::Replicas);
}
