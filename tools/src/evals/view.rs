//! An eval's report, for a person.

use enact_authoring::evals::{Report, Score, Tally};
use enact_contract::json::Json;
use enact_contract::text::{count, shorten, visible};
use enact_daemon::views::{self, Emphasis, Style};
use serde_json::json;

fn row(task: &str, score: &Score) -> serde_json::Value {
    let (now, percent) = (&score.tally, |share: f64| (share * 100.0).round());
    let status = match now.passed {
        _ if score.regressed => "regressed",
        0 => "failed",
        passed if passed < now.trials => "unsteady",
        _ => "ok",
    };
    let changed = |of: fn(&Tally) -> f64, digits: usize| {
        let change = score.baseline.map(|earlier| format!(" {:+.digits$}", of(now) - of(&earlier))).unwrap_or_default();
        format!("{:.digits$}{change}", of(now))
    };
    let share = |tally: &Tally| format!("{}/{}", tally.passed, tally.trials);
    let [low, high] = score.interval.map(percent);
    json!({
        "task": task, "status": status, "passed": share(now), "was": score.baseline.as_ref().map(share),
        "rate": format!("{}% ({low}–{high})", percent(now.rate())),
        "calls": changed(|tally| tally.calls, 1), "bytes": changed(|tally| tally.bytes as f64, 0),
    })
}

pub fn worded(report: &Report, style: &Style) -> String {
    let mut rows: Vec<_> = report.tasks.iter().map(|task| row(&task.task, &task.score)).collect();
    rows.extend((rows.len() > 1).then(|| row("all", &report.overall)));
    let has_baseline = report.tasks.iter().any(|task| task.score.baseline.is_some());
    let mut columns = ["task", "status", "passed", "was", "rate", "calls", "bytes"].map(str::to_owned).to_vec();
    columns.retain(|column| has_baseline || column != "was");
    let mut text = views::view(&Json::of(&rows), &columns, style);
    text += &(style.paint(Emphasis::Quiet, "In brackets, the rate's 95% interval. Calls and bytes are means.") + "\n");
    for task in report.tasks.iter().filter(|task| !task.reasons.is_empty()) {
        text += &format!("\n{}\n", style.paint(Emphasis::Strong, &task.task));
        for (reason, trials) in &task.reasons {
            text += &format!("  {}  {}\n", style.paint(Emphasis::Bad, &count(*trials, "trial")), visible(reason));
        }
        let ran = if task.commands.is_empty() {
            task.said.iter().fold("no `enact` command".into(), |ran, said| format!("{ran}, and said: {said}"))
        } else {
            task.commands.join(", ")
        };
        text += &format!(
            "  {}\n",
            style.paint(Emphasis::Quiet, &format!("the first ran {}", visible(&shorten(&ran, 600))))
        );
    }
    text
}
