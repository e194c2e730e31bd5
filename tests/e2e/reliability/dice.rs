//! Seeded choices. `ENACT_SEED` repeats the choices, though not the machine's timing.

use std::cell::Cell;
use std::time::Duration;

use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::size;

pub struct Dice(u64);

/// The quick form always has the same one.
fn seed() -> u64 {
    let fresh = || u32::from_le_bytes(enact_gateway::random()).into();
    std::env::var("ENACT_SEED").map_or_else(|_| size(1, fresh()), |seed| seed.parse().expect("ENACT_SEED is a number"))
}

/// Runs `test` on generated cases, and shrinks one that panics. It says whether the product accepted the case,
/// since a generator whose cases are all refused proves nothing.
#[track_caller]
#[expect(clippy::print_stderr, reason = "the figures of docs/reliability.md")]
pub fn for_any<S: Strategy>(cases: u32, strategy: S, test: impl Fn(S::Value) -> bool) {
    let (seed, accepted) = (seed(), Cell::new(0));
    let rng_seed = RngSeed::Fixed(seed);
    let config = Config { cases, rng_seed, failure_persistence: None, max_shrink_time: 10_000, ..Config::default() };
    let outcome = TestRunner::new(config).run(&strategy, |case| {
        accepted.set(accepted.get() + u32::from(test(case)));
        Ok(())
    });
    let (thread, accepted) = (std::thread::current(), accepted.get());
    if let Err(failure) = outcome {
        panic!("ENACT_SEED={seed}: {failure}");
    }
    eprintln!("{}: {cases} cases, {accepted} accepted, ENACT_SEED={seed}", thread.name().unwrap_or_default());
    assert!(accepted * 50 >= cases, "nearly every case was refused");
}

impl Dice {
    #[expect(clippy::print_stderr, reason = "the harness shows it if the test fails")]
    pub fn seeded() -> Self {
        let seed = seed();
        eprintln!("ENACT_SEED={seed}");
        Dice(seed)
    }

    /// For another thread.
    pub fn fork(&mut self) -> Self {
        Dice(self.below(usize::MAX) as u64)
    }

    /// SplitMix64.
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e3779b97f4a7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58476d1ce4e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d049bb133111eb);
        (mixed ^ (mixed >> 31)) as usize % bound
    }

    pub fn sleep_up_to(&mut self, millis: usize) {
        std::thread::sleep(Duration::from_micros(self.below(millis * 1000) as u64));
    }
}
