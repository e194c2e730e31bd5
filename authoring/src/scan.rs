//! The registration table: each API of a plugin, with its effect, its risk and the rule that gave it.

use enact_contract::manifest::{Command, Manifest, Step};
use enact_contract::risk::{Effect, Risk, RiskRule};
use indexmap::IndexMap;
use serde::Serialize;

#[derive(Serialize)]
pub struct Registration {
    pub system: String,
    pub api: String,
    pub effect: Effect,
    pub risk: String,
    pub rule: String,
    pub commands: Vec<String>,
}

pub fn registrations(manifest: &Manifest) -> Vec<Registration> {
    let mut rows: IndexMap<_, Registration> = IndexMap::new();
    for (command, _) in &manifest.commands {
        for step in &command.steps {
            let row = rows
                .entry((&step.system, step.api.identity(), step.effect.to_string(), step.risk.to_string()))
                .or_insert_with(|| Registration {
                    system: step.system.clone(),
                    api: step.api.to_string(),
                    effect: step.effect,
                    risk: step.risk.to_string(),
                    rule: rule_of(command, step),
                    commands: Vec::new(),
                });
            if row.commands.last() != Some(&command.name) {
                row.commands.push(command.name.clone());
            }
        }
    }
    rows.into_values().collect()
}

fn rule_of(command: &Command, step: &Step) -> String {
    let starting = command.starting(step);
    if command.below_starting_rule(step).is_some() {
        let (effect, risk) = (starting.effect, starting.risk);
        return format!("declared below the starting rule ({effect}, {risk}), so a person must confirm it");
    }
    if step.risk.ceiling() > starting.risk.ceiling() { "declared".to_owned() } else { starting.reason }
}

/// Why an API's grade looks wrong, given the `risk` that is in force.
pub fn doubt(command: &Command, step: &Step, risk: &RiskRule) -> Option<&'static str> {
    let api = step.api.identity();
    let last = api.rsplit('/').next().unwrap_or_default().to_lowercase();
    let is_query =
        ["search", "query", "list"].iter().any(|word| last.starts_with(word) || command.name.ends_with(word));
    if risk.ceiling() == Risk::Medium && step.api.method == "POST" && is_query {
        return Some("It is named as a query, and may only read.");
    }
    match command.starting(step) {
        starting if !starting.is_above(risk) => None,
        _ if step.effect == Effect::Read && step.api.method == "GET" => {
            Some("Its name says that it changes something.")
        }
        _ => Some("It is graded below what its method and name suggest."),
    }
}

/// What the starting rule says of an API that stands below it, other than as a POST that is marked as a read.
pub fn below_rule(command: &Command, step: &Step, risk: &RiskRule) -> Option<String> {
    let (starting, is_marked_as_read) = (command.starting(step), step.effect < Effect::of_method(&step.api.method));
    (!is_marked_as_read && starting.is_above(risk)).then(|| format!("{}, since {}", starting.risk, starting.reason))
}
