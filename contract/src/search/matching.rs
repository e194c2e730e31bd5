//! Finds the commands that have the ideas of a query, in any wording, and how strongly each has them.

use super::action::Action;
use super::index::{Field, Fields, Index, Posting};
use super::query::{Idea, Part, Query};
use super::terms::TermId;
use super::vocabulary::{VOCABULARY, terms};

// How near a wording is to the one in the query, which counts as 1.
const RELATIVE: f32 = 0.85;
const SYNONYM: f32 = 0.85;
const LOOSE_SYNONYM: f32 = 0.75;

// What a term is worth where it stands. In a command's subject it is worth 1.
const IN_PATH_NAME_OR_SUMMARY: f32 = 0.85;
const IN_DESCRIPTION: f32 = 0.5;
const IN_ARGUMENT: f32 = 0.45;
const IN_FLAG_OF_UPDATE: f32 = 0.6;
const IN_VALUE_THAT_IS_SET: f32 = 0.8;

// What an idea weighs, beside its rarity. The object and a telling verb weigh 1.
const PLAIN_VERB_WEIGHT: f32 = 0.3;
const REST_WEIGHT: f32 = 0.8;

/// One way to say an idea. A command must have all of its terms.
struct Wording {
    terms: Vec<TermId>,
    nearness: f32,
}

/// How one command matches a query. Each figure is from 0 to 1.
#[derive(Clone, Copy, Default)]
pub struct Match {
    /// How much of the query it has.
    pub coverage: f32,
    /// How strongly it has the query's verb, unless that is a plain one.
    pub verb: f32,
    /// How surely the query names its plugin.
    pub plugin: f32,
}

pub struct Matches {
    pub by_command: Vec<Match>,
    /// By term: how nearly the query says it.
    pub said: Vec<f32>,
    /// Whether the query has an idea that no command has.
    pub has_unknown_idea: bool,
}

impl Index {
    pub(super) fn matches(&self, query: &Query) -> Matches {
        let mut matches = Matches {
            by_command: vec![Match::default(); self.commands.len()],
            said: vec![0.0; self.terms.count()],
            has_unknown_idea: false,
        };
        let mut total_weight = 0.0;
        for idea in &query.ideas {
            let wordings = self.wordings(idea, query);
            for wording in &wordings {
                for term in wording.terms.iter().copied() {
                    matches.said[term] = wording.nearness.max(matches.said[term]);
                }
            }
            match self.add_idea(idea, &wordings, &mut matches.by_command) {
                Some(weight) => total_weight += weight,
                None => matches.has_unknown_idea = true,
            }
        }
        for found in matches.by_command.iter_mut().filter(|found| found.coverage > 0.0) {
            found.coverage /= total_weight;
        }
        matches
    }

    /// Credits each command that has the idea. Returns the idea's weight, if any command has it.
    fn add_idea(&self, idea: &Idea, wordings: &[Wording], by_command: &mut [Match]) -> Option<f32> {
        let mut best = vec![0.0f32; self.commands.len()];
        let mut holders = Vec::new();
        let mut in_named_plugin = Vec::new();
        for wording in wordings {
            for posting in self.holders(&wording.terms) {
                let command = posting.command as usize;
                if best[command] == 0.0 {
                    holders.push(command);
                }
                if posting.fields.has(Field::Plugin) {
                    in_named_plugin.push(command);
                }
                let worth = worth(posting.fields, self.commands[command].action, idea.part);
                best[command] = best[command].max(wording.nearness * worth);
            }
        }
        if holders.is_empty() {
            return None;
        }

        let frequency: f32 = holders.iter().map(|command| best[*command]).sum();
        let rarity = 1.0 + (1.0 + self.commands.len() as f32 / (frequency + 1.0)).ln();
        let weight = match idea.part {
            Part::PlainVerb => PLAIN_VERB_WEIGHT * rarity,
            Part::Verb | Part::Object => rarity,
            Part::Rest => REST_WEIGHT * rarity,
        };
        for command in holders.iter().copied() {
            by_command[command].coverage += weight * best[command];
            if idea.part == Part::Verb {
                by_command[command].verb = best[command];
            }
        }

        // A plugin may be named `issue`. The more that others use its name, the less the word picks it.
        in_named_plugin.sort_unstable();
        in_named_plugin.dedup();
        for command in &in_named_plugin {
            by_command[*command].plugin = in_named_plugin.len() as f32 / holders.len() as f32;
        }
        Some(weight)
    }

    fn wordings(&self, idea: &Idea, query: &Query) -> Vec<Wording> {
        let mut wordings = Vec::new();
        wordings.extend(self.wording(&terms(&idea.key), 1.0));
        wordings.extend(self.terms.initials(&idea.key).and_then(|parts| self.wording(parts, 1.0)));

        // "log work" and "work log" are both `worklog`.
        for other in &query.ideas {
            let compounds = [[&*idea.key, &*other.key].concat(), [&*other.key, &*idea.key].concat()];
            for term in compounds.iter().filter_map(|compound| self.terms.id(compound)) {
                wordings.push(Wording { terms: vec![term], nearness: 1.0 });
            }
        }

        let mut relatives = self.terms.relatives(&idea.key);
        if let Some(undone) = idea.key.strip_prefix("un").filter(|_| idea.part == Part::Verb) {
            relatives.extend(self.terms.relatives(undone));
        }
        wordings.extend(relatives.into_iter().map(|term| Wording { terms: vec![term], nearness: RELATIVE }));

        for synonym in VOCABULARY.synonyms(&idea.key) {
            let nearness = if synonym.is_loose { LOOSE_SYNONYM } else { SYNONYM };
            wordings.extend(self.wording(&synonym.terms, nearness));
        }
        wordings
    }

    /// None if no command has one of the terms.
    fn wording(&self, terms: &[String], nearness: f32) -> Option<Wording> {
        let mut ids = Vec::new();
        for term in terms {
            let parts = self.terms.compound(term).unwrap_or(std::slice::from_ref(term));
            for part in parts {
                ids.push(self.terms.id(part)?);
            }
        }
        Some(Wording { terms: ids, nearness })
    }

    /// The commands that have all of these terms in one field.
    fn holders(&self, terms: &[TermId]) -> impl Iterator<Item = Posting> {
        let rarest = terms.iter().copied().min_by_key(|term| self.postings[*term].len());
        let candidates = rarest.map_or(&[][..], |term| &self.postings[term]);
        candidates.iter().filter_map(move |candidate| {
            let mut shared = *candidate;
            for term in terms.iter().filter(|term| Some(**term) != rarest) {
                let postings = &self.postings[*term];
                let at = postings.binary_search_by_key(&candidate.command, |posting| posting.command).ok()?;
                shared.fields.0 &= postings[at].fields.0;
            }
            (shared.fields.0 != 0).then_some(shared)
        })
    }
}

/// The worth of the best of the fields that hold a term.
fn worth(fields: Fields, action: Option<Action>, part: Part) -> f32 {
    let is_update = action == Some(Action::Update);
    let is_write = action.is_some_and(|action| !action.is_read());
    // What a write can set is what it does: `--state closed` closes. Elsewhere an argument is a detail.
    let sets_value = is_update || (is_write && part == Part::Verb);
    if fields.has(Field::Plugin) || fields.has(Field::Subject) {
        1.0
    } else if fields.has(Field::Parent) || fields.has(Field::Name) || fields.has(Field::Summary) {
        IN_PATH_NAME_OR_SUMMARY
    } else if fields.has(Field::Value) && sets_value {
        IN_VALUE_THAT_IS_SET
    } else if fields.has(Field::Flag) && is_update {
        IN_FLAG_OF_UPDATE
    } else if fields.has(Field::Description) {
        IN_DESCRIPTION
    } else {
        IN_ARGUMENT
    }
}
