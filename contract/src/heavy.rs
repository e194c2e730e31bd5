//! Work that may take long. A process that serves many callers gives it a thread of its own, so that one caller's
//! large reply or costly expression stalls no other caller, and no lease's heartbeat.

use std::sync::OnceLock;

/// Less JSON than this is parsed in about a millisecond.
pub const BYTES: usize = 256 << 10;

/// Runs the work before it returns, on a thread that others are not waiting for.
pub type StepAside = fn(&mut dyn FnMut());

static STEP_ASIDE: OnceLock<StepAside> = OnceLock::new();

pub fn step_aside_with(way: StepAside) {
    STEP_ASIDE.get_or_init(|| way);
}

pub fn run<T>(is_heavy: bool, work: impl FnOnce() -> T) -> T {
    let Some(step_aside) = STEP_ASIDE.get().filter(|_| is_heavy) else { return work() };
    let (mut work, mut outcome) = (Some(work), None);
    step_aside(&mut || outcome = work.take().map(|work| work()));
    outcome.expect("the work has been run")
}
