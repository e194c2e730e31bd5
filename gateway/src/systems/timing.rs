//! The requests that a call has made of systems so far. A write is sent by another task, so they are found by trace.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Instant;

use enact_contract::manifest::Step;
use enact_contract::trace::{Spent, SystemCall};

const MOST_REQUESTS: usize = 50;

#[derive(Default)]
pub struct Stopwatches(Mutex<HashMap<String, Vec<SystemCall>>>);

pub struct Stopwatch<'a> {
    all: &'a Stopwatches,
    trace: &'a str,
    started: Instant,
}

impl Stopwatches {
    pub fn start<'a>(&'a self, trace: &'a str) -> Stopwatch<'a> {
        self.0.lock().expect("no holder panics").insert(trace.to_owned(), Vec::new());
        Stopwatch { all: self, trace, started: Instant::now() }
    }

    pub fn note(&self, trace: &str, step: &Step, status: Option<u16>, started: Instant) {
        let mut all = self.0.lock().expect("no holder panics");
        if let Some(requests) = all.get_mut(trace).filter(|requests| requests.len() < MOST_REQUESTS) {
            requests.push(SystemCall { api: step.api_name(), status, micros: started.elapsed().as_micros() as u64 });
        }
    }
}

impl Stopwatch<'_> {
    pub fn stop(self) -> Spent {
        let requests = self.all.0.lock().expect("no holder panics").get_mut(self.trace).map(std::mem::take);
        Spent { micros: self.started.elapsed().as_micros() as u64, requests: requests.unwrap_or_default() }
    }
}

impl Drop for Stopwatch<'_> {
    fn drop(&mut self) {
        self.all.0.lock().expect("no holder panics").remove(self.trace);
    }
}
