//! An agent and its person, with a steady mix of reads, writes, confirmations and notes. Each errand has an id of its
//! own, by which the system's log shows what became of it.

use std::collections::HashMap;
use std::io::Read;
use std::process::Child;
use std::sync::Mutex;
use std::time::Duration;

use serde_json::{Value, json};

use super::dice::Dice;
use super::ledger::{Errand, Kind};
use super::rig::{Rig, Shape};
use crate::support::*;

const COMMANDS: &str = r#"
  get:
    summary: Read
    args: { id: { type: string, positional: true, required: true } }
    request: GET /items/{id}
  add:
    summary: Write
    args: { id: { type: string, positional: true, required: true } }
    request: POST /items/{id}
  move:
    summary: Write twice
    args: { id: { type: string, positional: true, required: true } }
    steps: [{ request: "POST /out/{id}" }, { request: "POST /in/{id}" }]
  drop:
    summary: Write once a person confirms
    args: { id: { type: string, positional: true, required: true } }
    request: DELETE /items/{id}
  ship:
    summary: Write once a person confirms, and follow it
    args: { id: { type: string, positional: true, required: true } }
    request: POST /releases/{id}
    follow: { request: "GET /orders/{id}", every: 50ms, state: .body.state }
"#;

/// Its system takes a while over each request, so that a kill can find one in flight.
pub fn rig(shape: Shape, dice: &mut Dice) -> Rig {
    let state = Mutex::new((dice.fork(), HashMap::<String, usize>::new()));
    Rig::start(shape, COMMANDS, "", move |request| {
        let mut state = state.lock().unwrap();
        let (mut dice, polls) = (state.0.fork(), state.1.entry(request.line()).or_default());
        *polls += 1;
        let standing = *["running", "awaiting_approval"].get(*polls - 1).unwrap_or(&"succeeded");
        drop(state);
        dice.sleep_up_to(if request.method == "GET" { 5 } else { 30 });
        Reply::json(json!({"got": request.line(), "state": standing}))
    })
}

pub struct Agent<'a> {
    pub rig: &'a Rig,
    pub dice: Dice,
    /// Its client, while one runs, for others to kill.
    pub client: &'a Mutex<Option<Child>>,
}

impl Agent<'_> {
    pub fn run_errand(&mut self, id: String) -> Errand {
        use Kind::*;
        let kind = [Get, Get, Add, Add, Move, Move, Drop, Drop, Ship, Note][self.dice.below(10)];
        let key = if self.dice.below(3) == 0 { format!("--idempotency-key {id}") } else { String::new() };
        let line = match kind {
            Get => format!("shop get {id}"),
            Add => format!("shop add {id} --confirm {key}"),
            Move => format!("shop move {id} --confirm {key}"),
            Drop => format!("shop drop {id} --confirm {key}"),
            Ship => format!("shop ship {id} --confirm {key}"),
            Note => format!("{} --problem 'It lacks {id}' --fix 'Add it'", crate::notes::NOTE),
        };
        let mut errand = Errand { id, kind, answers: Vec::new(), unanswered: 0, confirmed_after: None };
        let mut answer = self.insist(&line, &mut errand);
        // A retry that other errands' writes have passed is sent to its first run.
        if let Some(status) =
            answer["meta"]["next"][0]["command"].as_str().and_then(|next| next.strip_prefix("enact run status "))
        {
            answer = self.insist(&format!("run status {status}"), &mut errand);
        }
        let decision = ["confirm", "confirm", "confirm", "reject"][self.dice.below(4)];
        eventually("the run is decided", || {
            let Some(url) = answer["data"]["confirm_url"].as_str() else { return Some(()) };
            // Time for a gateway that does not wait for the person to give itself away.
            self.dice.sleep_up_to(20);
            if decision == "confirm" {
                errand.confirmed_after.get_or_insert(self.rig.system().count());
            }
            let look = if self.rig.click(url, decision) { "wait --timeout 1" } else { "status" };
            answer = self.insist(&format!("run {look} {}", answer["meta"]["run"]), &mut errand);
            answer["data"]["confirm_url"].is_null().then_some(())
        });
        errand
    }

    /// For a write whose run nobody knows the outcome of.
    pub fn try_again(&mut self, errand: &mut Errand) {
        let answer = self.insist(&errand.answers[0].0.clone(), errand);
        assert!(matches!(answer["error"]["code"].as_str(), Some("conflict" | "outcome_unknown")), "{answer}");
    }

    /// Repeats a command, on any of the user's machines, until it is answered. It also repeats one that says not to:
    /// Enact must hold against that too.
    fn insist(&mut self, line: &str, errand: &mut Errand) -> Value {
        let mut was_warned = false;
        eventually(line, || {
            let Some(answer) = self.call(line) else {
                errand.unanswered += 1;
                return None;
            };
            errand.answers.push((line.to_owned(), answer.clone()));
            let is_final = match answer["error"]["code"].as_str() {
                Some("unavailable") => false,
                // With a key, or for `run status`, the same answer comes again.
                Some("outcome_unknown") => {
                    answer["meta"]["run"].is_string() && std::mem::replace(&mut was_warned, true)
                }
                _ => true,
            };
            is_final.then_some(answer)
        })
    }

    /// None if the client was killed before it had printed its answer.
    fn call(&mut self, line: &str) -> Option<Value> {
        let mut child = self.rig.homes[self.dice.below(self.rig.homes.len())].start(line);
        let (mut pipe, mut stdout) = (child.stdout.take().unwrap(), String::new());
        *self.client.lock().unwrap() = Some(child);
        let (done, patience) = std::sync::mpsc::channel::<()>();
        let client = self.client;
        std::thread::scope(|scope| {
            scope.spawn(move || {
                if patience.recv_timeout(Duration::from_secs(90)).is_err() {
                    client.lock().unwrap().as_mut().unwrap().kill().unwrap();
                    panic!("`{line}` hangs");
                }
            });
            pipe.read_to_string(&mut stdout).unwrap();
            done.send(()).ok();
        });
        let child = self.client.lock().unwrap().take().unwrap();
        match (Output { stdout, ..Output::of(child) }) {
            Output { exit: -1, stdout, .. } => serde_json::from_str(&stdout).ok(),
            output => Some(output.envelope()),
        }
    }
}
