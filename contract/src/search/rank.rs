//! Orders the commands that match a query.

use super::action::Action;
use super::index::{Command, Index};
use super::matching::{Match, Matches};
use super::query::Query;
use super::terms::TermId;

// What adds to a command's score. Having all of the query adds 1.
const RIGHT_ACTION: f32 = 0.65;
const SUBJECT_IS_SAID: f32 = 0.25;
const SUMMARY_IS_SAID: f32 = 0.2;
const CENTRAL: f32 = 0.1;
const PLUGIN_IS_NAMED: f32 = 0.3;

// What takes from it.
const EACH_UNSAID_PARENT: f32 = 0.08;
const SIDELINED: f32 = 0.15;
const EACH_BETTER_TWIN: f32 = 0.03;

/// A best score below this is often of the wrong command.
const SURE: f32 = 1.7;

pub struct Ranking {
    /// The best first, by their place in the list that built the index.
    pub commands: Vec<usize>,
    /// False if the best one fits poorly, or the query has a word that no command has.
    pub is_sure: bool,
}

struct Scored {
    command: usize,
    score: f32,
}

impl Index {
    /// At most `most` of the commands for which `is_allowed` holds.
    pub fn search(&self, text: &str, most: usize, is_allowed: impl Fn(usize) -> bool) -> Ranking {
        let query = Query::read(text, &self.terms);
        let matches = self.matches(&query);
        let coverage = |command: &usize| matches.by_command[*command].coverage;

        let mut candidates: Vec<usize> =
            (0..self.commands.len()).filter(|command| coverage(command) > 0.0 && is_allowed(*command)).collect();
        let widest = candidates.iter().map(coverage).fold(0.0, f32::max);
        candidates.retain(|command| coverage(command) >= widest / 3.0);

        let score = |command: usize| score(&self.commands[command], matches.by_command[command], &query, &matches);
        let mut scored: Vec<Scored> =
            candidates.into_iter().map(|command| Scored { command, score: score(command) }).collect();
        // More than are wanted, so that others can take the places of twins.
        keep_best(&mut scored, most.saturating_mul(3));
        self.lower_twins(&mut scored);
        keep_best(&mut scored, most);

        let is_sure = !matches.has_unknown_idea && scored.first().is_some_and(|best| best.score >= SURE);
        Ranking { commands: scored.iter().map(|scored| scored.command).collect(), is_sure }
    }

    /// An API may offer one thing several times: by PUT and by PATCH, or in each of its versions.
    fn lower_twins(&self, scored: &mut [Scored]) {
        for at in 0..scored.len() {
            let command = &self.commands[scored[at].command];
            let is_twin = |better: &&Scored| {
                let other = &self.commands[better.command];
                other.plugin == command.plugin && other.subject == command.subject && other.action == command.action
            };
            let twins = scored[..at].iter().filter(is_twin).count();
            scored[at].score -= EACH_BETTER_TWIN * twins as f32;
        }
    }
}

fn keep_best(scored: &mut Vec<Scored>, most: usize) {
    let order = |a: &Scored, b: &Scored| b.score.total_cmp(&a.score).then(a.command.cmp(&b.command));
    if scored.len() > most {
        scored.select_nth_unstable_by(most, order);
        scored.truncate(most);
    }
    scored.sort_unstable_by(order);
}

fn score(command: &Command, found: Match, query: &Query, matches: &Matches) -> f32 {
    let unsaid_parents: f32 = command.parents.iter().map(|(term, weight)| weight * (1.0 - matches.said[*term])).sum();
    let gains = found.coverage
        + RIGHT_ACTION * action_fit(command, found, query)
        + SUBJECT_IS_SAID * average(&command.subject, &matches.said)
        + SUMMARY_IS_SAID * average(&command.summary, &matches.said)
        + CENTRAL * command.centrality
        + PLUGIN_IS_NAMED * found.plugin;
    let losses = EACH_UNSAID_PARENT * unsaid_parents + if command.is_sidelined { SIDELINED } else { 0.0 };
    gains - losses
}

fn action_fit(command: &Command, found: Match, query: &Query) -> f32 {
    match (query.action, command.action) {
        // A command that has the very verb does what is asked, whether by POST, PUT or PATCH.
        (Some(wanted), Some(action)) if wanted.adds_or_changes() && action.adds_or_changes() => {
            action.suits(wanted).max(found.verb)
        }
        (Some(wanted), Some(action)) => action.suits(wanted),
        // Who names only a thing most likely wants to see it, and least likely to delete it.
        (None, Some(Action::Get | Action::List)) => 0.7,
        (None, Some(Action::Delete)) => 0.3,
        _ => 0.6,
    }
}

fn average(terms: &[TermId], by_term: &[f32]) -> f32 {
    let sum: f32 = terms.iter().map(|term| by_term[*term]).sum();
    sum / terms.len().max(1) as f32
}
