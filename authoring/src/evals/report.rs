//! Pass rates with their uncertainty, set against a baseline.

use std::collections::BTreeMap;

use askama::Template;
use enact_contract::text::visible;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::Trial;

/// A fall that chance gives this seldom is a regression. Three passes turning into three failures just is.
const SIGNIFICANT: f64 = 0.0501;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Tally {
    pub passed: usize,
    pub trials: usize,
    /// Means over the trials.
    pub calls: f64,
    pub bytes: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Baseline {
    format: u32,
    tasks: BTreeMap<String, Tally>,
}

#[derive(Serialize)]
pub struct Score {
    #[serde(flatten)]
    pub tally: Tally,
    pub rate: f64,
    /// Wilson's, at 95%.
    pub interval: [f64; 2],
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Tally>,
    pub regressed: bool,
}

#[derive(Serialize)]
pub struct TaskReport {
    pub task: String,
    #[serde(flatten)]
    pub score: Score,
    /// Each reason, with the number of trials that failed for it.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub reasons: IndexMap<String, usize>,
    /// What the agent ran in the first trial that failed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<String>,
    /// The last line that it printed then, if it ran nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub said: Option<String>,
    #[serde(skip)]
    trials: Vec<Trial>,
}

#[derive(Serialize, Template)]
#[template(path = "junit.xml")]
pub struct Report {
    pub overall: Score,
    pub tasks: Vec<TaskReport>,
}

fn rounded(value: f64) -> f64 {
    (value * 1000.0).round() / 1000.0
}

impl Baseline {
    const FORMAT: u32 = 1;

    pub fn parse(text: &str) -> Result<Self, String> {
        let baseline: Baseline = serde_json::from_str(text).map_err(|cause| cause.to_string())?;
        match baseline.tasks.iter().find(|(_, tally)| !(tally.passed.max(1)..=1000).contains(&tally.trials)) {
            _ if baseline.format > Self::FORMAT => Err("a newer Enact wrote it".into()),
            Some((task, _)) => Err(format!("{task} has an impossible number of trials")),
            None => Ok(baseline),
        }
    }
}

impl Tally {
    fn of(trial: &Trial) -> Self {
        let passed = trial.reasons.is_empty().into();
        Tally { passed, trials: 1, calls: trial.commands.len() as f64, bytes: trial.bytes }
    }

    fn sum(parts: impl Iterator<Item = Tally>) -> Self {
        let sum = parts.fold(Tally::default(), |sum, part| Tally {
            passed: sum.passed + part.passed,
            trials: sum.trials + part.trials,
            calls: sum.calls + part.calls * part.trials as f64,
            bytes: sum.bytes + part.bytes * part.trials as u64,
        });
        let trials = sum.trials.max(1);
        Tally { calls: rounded(sum.calls / trials as f64), bytes: sum.bytes / trials as u64, ..sum }
    }

    pub fn rate(&self) -> f64 {
        self.passed as f64 / self.trials as f64
    }

    fn interval(&self) -> [f64; 2] {
        let (rate, trials, z) = (self.rate(), self.trials as f64, 1.96_f64);
        let spread = z * (rate * (1.0 - rate) / trials + z * z / (4.0 * trials * trials)).sqrt();
        [-spread, spread].map(|spread| rounded((rate + z * z / (2.0 * trials) + spread) / (1.0 + z * z / trials)).abs())
    }

    /// Fisher's exact test, one-sided: the chance of so few passes, were nothing changed since `earlier`.
    fn chance_of_fall(&self, earlier: &Tally) -> f64 {
        let ways = |n: usize, k: usize| (0..k).map(|i| ((n - i) as f64 / (i + 1) as f64).ln()).sum::<f64>();
        let passes = self.passed + earlier.passed;
        let all = ways(self.trials + earlier.trials, passes);
        (passes.saturating_sub(earlier.trials)..=self.passed)
            .map(|now| (ways(self.trials, now) + ways(earlier.trials, passes - now) - all).exp())
            .sum()
    }

    /// From always to never counts even where the trials are too few for the test.
    fn has_fallen_from(&self, earlier: &Tally) -> bool {
        (self.passed == 0 && earlier.passed == earlier.trials) || self.chance_of_fall(earlier) < SIGNIFICANT
    }

    fn score(self, baseline: Option<Tally>) -> Score {
        let regressed = baseline.is_some_and(|earlier| self.has_fallen_from(&earlier));
        Score { tally: self, rate: rounded(self.rate()), interval: self.interval(), baseline, regressed }
    }
}

impl Report {
    pub fn new(tasks: impl IntoIterator<Item = (String, Vec<Trial>)>, baseline: Option<&Baseline>) -> Self {
        let report = |(task, trials): (String, Vec<Trial>)| {
            let mut reasons = IndexMap::new();
            trials
                .iter()
                .flat_map(|trial| &trial.reasons)
                .for_each(|reason| *reasons.entry(reason.clone()).or_default() += 1);
            let failed = trials.iter().find(|trial| !trial.reasons.is_empty());
            let earlier = baseline.and_then(|baseline| baseline.tasks.get(&task).copied());
            let score = Tally::sum(trials.iter().map(Tally::of)).score(earlier);
            TaskReport {
                said: failed.filter(|trial| trial.commands.is_empty()).and_then(Trial::last_words),
                commands: failed.map(|trial| trial.commands.clone()).unwrap_or_default(),
                task,
                score,
                reasons,
                trials,
            }
        };
        let tasks: Vec<TaskReport> = tasks.into_iter().map(report).collect();
        // Only like is set against like: a new, hard task is no fall of the others.
        let pairs = || tasks.iter().filter_map(|task| Some((task.score.tally, task.score.baseline?)));
        let (now, earlier) = (Tally::sum(pairs().map(|pair| pair.0)), Tally::sum(pairs().map(|pair| pair.1)));
        let mut overall = Tally::sum(tasks.iter().map(|task| task.score.tally)).score(None);
        overall.baseline = (pairs().count() == tasks.len()).then_some(earlier);
        overall.regressed = now.trials > 0 && now.has_fallen_from(&earlier);
        Report { overall, tasks }
    }

    /// Why the run as a whole fails. A task with no baseline has to pass every time.
    pub fn verdict(&self) -> Option<String> {
        let names = |is_counted: fn(&Score) -> bool| {
            let counted = self.tasks.iter().filter(|task| is_counted(&task.score));
            Some(counted.map(|task| task.task.as_str()).collect::<Vec<_>>().join(", "))
                .filter(|names| !names.is_empty())
        };
        let regressed =
            names(|score| score.regressed).or(self.overall.regressed.then(|| "the tasks taken together".into()));
        let failed = || names(|score| score.baseline.is_none() && score.tally.passed < score.tally.trials);
        regressed
            .map(|names| format!("worse than the baseline: {names}"))
            .or_else(|| Some(format!("failed: {}", failed()?)))
    }

    /// These results as a baseline, which keeps the earlier one's other tasks.
    pub fn over(&self, earlier: Option<Baseline>) -> Baseline {
        let mut tasks = earlier.map(|earlier| earlier.tasks).unwrap_or_default();
        tasks.extend(self.tasks.iter().map(|task| (task.task.clone(), task.score.tally)));
        Baseline { format: Baseline::FORMAT, tasks }
    }

    pub fn junit(&self) -> String {
        self.render().expect("a string takes any text") + "\n"
    }
}

/// XML cannot hold control characters, even escaped.
fn lines(text: &str) -> String {
    text.lines().map(|line| visible(line).replace(['\u{FFFE}', '\u{FFFF}'], "")).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tally(passed: usize, trials: usize) -> Tally {
        Tally { passed, trials, ..Tally::default() }
    }

    #[test]
    fn intervals_and_chances_are_the_textbook_ones() {
        assert_eq!(tally(8, 10).interval(), [0.49, 0.943]);
        assert_eq!(tally(0, 3).interval(), [0.0, 0.562]);
        // The lady tasting tea: 17 of the 70 ways.
        assert_eq!(rounded(tally(1, 4).chance_of_fall(&tally(3, 4))), rounded(17.0 / 70.0));
    }

    #[test]
    fn a_fall_that_chance_explains_is_no_regression() {
        for (now, earlier, has_fallen) in [
            ((2, 3), (3, 3), false),
            ((0, 3), (3, 3), true),
            ((0, 1), (1, 1), true),
            ((0, 3), (0, 3), false),
            ((48, 60), (57, 60), true),
            ((60, 60), (50, 60), false),
        ] {
            assert_eq!(tally(now.0, now.1).has_fallen_from(&tally(earlier.0, earlier.1)), has_fallen, "{now:?}");
        }
    }
}
