//! Steady work for a long time. `ENACT_SOAK_SECONDS` changes how long.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::dice::Dice;
use super::errands::{Agent, rig};
use super::ledger::reconcile;
use super::rig::{Footprint, Shape};
use super::size;

/// Room for the allocator's moods, and for caches that are bounded but slow to fill.
const SLACK_KIB: usize = 8 << 10;
/// Pools grow and shrink by a few connections.
const SLACK_DESCRIPTORS: usize = 8;

fn soak(shape: Shape) {
    let seconds = std::env::var("ENACT_SOAK_SECONDS").map_or(size(0, 1800), |seconds| seconds.parse().unwrap());
    let mut dice = Dice::seeded();
    let rig = rig(shape, &mut dice);
    let mut agent = Agent { rig: &rig, dice, client: &Mutex::default() };
    let (mut errands, mut samples, started) = (Vec::new(), Vec::new(), Instant::now());
    while errands.len() < 80 || started.elapsed().as_secs() < seconds {
        errands.push(agent.run_errand(errands.len().to_string()));
        samples.extend((errands.len() % size(4, 20) == 0).then(|| rig.footprints()));
        std::thread::sleep(Duration::from_millis(size(0, 20)));
    }
    let tally = reconcile(&rig, &errands);
    assert!(tally.keys().all(|what| !what.starts_with("answers") || what == "answers rejected"), "{tally:?}");
    assert_eq!(samples[0].len(), rig.homes.len() + rig.gateways.len());
    for (index, first) in samples[0].iter().enumerate() {
        let median = |quarter: usize, of: fn(&Footprint) -> usize| {
            let quarter = samples.chunks(samples.len() / 4).nth(quarter).unwrap();
            let mut values: Vec<usize> = quarter.iter().map(|sample| of(&sample[index])).collect();
            values.sort();
            values[values.len() / 2]
        };
        let kib = [0, 1, 2, 3].map(|quarter| median(quarter, |sample| sample.kib));
        let descriptors = [0, 1, 2, 3].map(|quarter| median(quarter, |sample| sample.descriptors));
        let figures = format!("{} by quarters of {seconds} s: {kib:?} KiB, {descriptors:?} descriptors", first.name);
        rig.report(&figures);
        assert!(samples.iter().all(|sample| sample[index].pid == first.pid), "the {} was replaced", first.name);
        // The first quarter warms up.
        assert!(kib[3] <= kib[1] + SLACK_KIB && descriptors[3] <= descriptors[1] + SLACK_DESCRIPTORS, "{figures}");
    }
}

#[test]
fn memory_and_descriptors_stay_flat_standalone() {
    soak(Shape::Standalone);
}

#[test]
fn memory_and_descriptors_stay_flat_on_a_team_gateway() {
    soak(Shape::Team);
}
