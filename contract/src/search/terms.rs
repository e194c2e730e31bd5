//! Gives each term a number, and knows how the terms of the installed commands relate.

use std::collections::HashMap;

use super::vocabulary::VOCABULARY;
use super::words::{is_chinese, pairs, split, stem, term};

pub type TermId = usize;

#[derive(Default)]
pub struct Terms {
    ids: HashMap<String, TermId>,
    /// The terms of each word as it is written, so that a word is worked out only once.
    written: HashMap<String, Vec<TermId>>,
    by_stem: HashMap<String, Vec<TermId>>,
    /// `configmap` is `config` and `map`.
    compounds: HashMap<String, Vec<String>>,
    /// `crd` is `custom`, `resource` and `definition`.
    initials: HashMap<String, Vec<String>>,
}

impl Terms {
    pub fn count(&self) -> usize {
        self.ids.len()
    }

    pub fn id(&self, term: &str) -> Option<TermId> {
        self.ids.get(term).copied()
    }

    /// The terms that share its stem, and those for who does it: `watching` gives `watch` and `watcher`.
    pub fn relatives(&self, term: &str) -> Vec<TermId> {
        let stem = stem(term);
        let mut relatives = self.by_stem.get(&stem).cloned().unwrap_or_default();
        if stem.len() > 3 {
            relatives.extend(["r", "er", "or"].iter().filter_map(|ending| self.id(&format!("{stem}{ending}"))));
        }
        relatives
    }

    pub fn compound(&self, term: &str) -> Option<&[String]> {
        self.compounds.get(term).map(Vec::as_slice)
    }

    pub fn initials(&self, term: &str) -> Option<&[String]> {
        self.initials.get(term).map(Vec::as_slice)
    }

    /// Paths run words together, as in `/issuetypes`, that a summary spells out: "issue types" or "IssueType".
    pub fn learn_compound(&mut self, word: &str, summary: &str) {
        const SHORTEST: usize = 7;
        if word.len() < SHORTEST || !word.is_ascii() {
            return;
        }
        let whole = term(word);
        if self.compounds.contains_key(&whole) {
            return;
        }
        let Some(parts) = spelt_out(&whole, summary).or_else(|| two_words_of(&whole, summary)) else { return };
        if parts.len() > 2 {
            self.initials.insert(parts.iter().map(|part| &part[..1]).collect(), parts.clone());
        }
        self.compounds.insert(whole, parts);
    }

    /// Appends the terms of a text. Compounds must have been learnt by now.
    pub fn add(&mut self, text: &str, found: &mut Vec<TermId>) {
        for word in split(text) {
            if let Some(ids) = self.written.get(word) {
                found.extend(ids);
                continue;
            }
            let ids: Vec<TermId> = self.terms_of_word(word).into_iter().map(|term| self.number(term)).collect();
            found.extend(&ids);
            self.written.insert(word.to_owned(), ids);
        }
    }

    fn terms_of_word(&self, word: &str) -> Vec<String> {
        if word.starts_with(is_chinese) {
            return pairs(word);
        }
        let term = term(word);
        match self.compounds.get(&term) {
            Some(parts) => parts.clone(),
            None if VOCABULARY.is_idle(&term) => Vec::new(),
            None => vec![term],
        }
    }

    fn number(&mut self, term: String) -> TermId {
        if let Some(id) = self.id(&term) {
            return id;
        }
        let id = self.ids.len();
        self.by_stem.entry(stem(&term)).or_default().push(id);
        self.ids.insert(term, id);
        id
    }
}

/// The neighbouring words of `text` that make up `whole`, if there are several.
fn spelt_out(whole: &str, text: &str) -> Option<Vec<String>> {
    let mut parts: Vec<&str> = Vec::new();
    let mut rest = whole;
    for word in split(text) {
        if !parts.is_empty() && term(word) == rest {
            parts.push(rest);
            let parts: Vec<String> = parts.into_iter().map(term).collect();
            // "Log out" does not make `logout` a kind of log.
            return (!parts.iter().any(|part| VOCABULARY.is_idle(part))).then_some(parts);
        }
        let starts = |text: &str| text.len() > word.len() && text[..word.len()].eq_ignore_ascii_case(word);
        if !starts(rest) {
            parts.clear();
            rest = whole;
        }
        if starts(rest) {
            parts.push(word);
            rest = &rest[word.len()..];
        }
    }
    None
}

/// Two words of `text` that make up `whole`, though they stand apart: "remote issue link" for `remotelink`.
fn two_words_of(whole: &str, text: &str) -> Option<Vec<String>> {
    let starts_whole = |word: &&str| whole.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    let first = split(text).filter(starts_whole).find(|word| word.len() > 3 && word.len() + 3 < whole.len())?;
    let second = &whole[first.len()..];
    split(text).any(|word| term(word) == second).then(|| vec![term(first), second.to_owned()])
}
