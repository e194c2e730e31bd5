//! The registration table: each API of a plugin, with its effect, its risk and the rule that gave it.

use enact_contract::manifest::{Command, Manifest, Step};
use enact_contract::risk::{Effect, Risk, dangerous_word};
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
    let (effect, risk) = step.starting;
    if step.effect < effect || step.risk.floor() < risk {
        return format!(
            "declared below the starting rule ({}, {risk}), so a person must confirm it",
            effect.max(step.effect)
        );
    }
    match (risk, dangerous_word(&[&step.api.identity(), &command.name])) {
        _ if step.risk.ceiling() > risk => "declared".to_owned(),
        (Risk::Low, _) => "a read".to_owned(),
        (Risk::Medium, _) => "a write".to_owned(),
        (Risk::High, Some(word)) if step.api.method != "DELETE" => format!("a write with the word \"{word}\""),
        (Risk::High, _) => "a DELETE".to_owned(),
    }
}

/// Why an API's grade looks wrong, given the `risk` that is in force.
pub fn doubt(command: &Command, step: &Step, risk: Risk) -> Option<&'static str> {
    let api = step.api.identity();
    let last = api.rsplit('/').next().unwrap_or_default().to_lowercase();
    match risk {
        Risk::Low if dangerous_word(&[&last]).is_some_and(|word| last == word) => {
            Some("Its name says that it changes something.")
        }
        Risk::Medium
            if step.api.method == "POST"
                && ["search", "query", "list"]
                    .iter()
                    .any(|word| last.starts_with(word) || command.name.ends_with(word)) =>
        {
            Some("It is named as a query, and may only read.")
        }
        _ => (risk < step.starting.1).then_some("It is graded below what its method and name suggest."),
    }
}
