//! Finds the command for a task, from words in English or Chinese.

use std::collections::HashMap;

use heck::ToSnakeCase;
use rust_stemmers::{Algorithm, Stemmer};

/// Words that stand for one another, a line each. A word that people use loosely is on several lines.
const THESAURUS: &str = include_str!("search.txt");
const STOP_WORDS: &str = "a an and any are as at be by can do does for from how i in into is it its of on one or please some that the their this to want what which with 的 了 一个 把 我 请";

/// APIs write these as one word.
const PHRASES: [&str; 5] = ["roll back", "log in", "log out", "sign in", "sign out"];

/// What a match is worth in a command's name, its summary, and the rest of its text.
const FIELD_WEIGHTS: [f32; 3] = [1.0, 0.8, 0.35];
const SYNONYM_WEIGHT: f32 = 0.75;

#[derive(Default)]
pub struct Index {
    /// For each term, the commands that have it, and in which fields.
    postings: HashMap<String, Vec<(u32, u8)>>,
    /// For each command, how many terms its name and its summary have.
    lengths: Vec<[u16; 2]>,
    synonyms: HashMap<String, Vec<String>>,
    stems: HashMap<String, String>,
}

fn is_chinese(c: char) -> bool {
    matches!(c, '\u{3400}'..='\u{9FFF}')
}

/// Latin words in lower case, and each run of Chinese whole.
fn words(text: &str) -> Vec<String> {
    let pieces = text.split(|c: char| !c.is_alphanumeric()).filter(|piece| !piece.is_empty());
    let mut words = Vec::new();
    for piece in pieces {
        if piece.bytes().skip(1).all(|b| b.is_ascii_lowercase() || b.is_ascii_digit()) && piece.is_ascii() {
            words.push(piece.to_ascii_lowercase());
            continue;
        }
        let characters: Vec<char> = piece.chars().collect();
        for run in characters.chunk_by(|a, b| is_chinese(*a) == is_chinese(*b)) {
            words.extend(run.iter().collect::<String>().to_snake_case().split('_').map(str::to_owned));
        }
    }
    words
}

/// What a text is about: its words' stems, and pairs of Chinese characters.
pub fn terms_of(text: &str) -> std::collections::BTreeSet<String> {
    let index = Index::default();
    words(text).iter().flat_map(|word| index.terms(word)).collect()
}

impl Index {
    /// Each command is its name, its summary and any other text about it.
    pub fn new<'a>(commands: impl IntoIterator<Item = [&'a str; 3]>) -> Self {
        let mut index = Index::default();
        for (fields, command) in commands.into_iter().zip(0u32..) {
            let mut lengths = [0; 3];
            for (field, text) in fields.iter().enumerate() {
                for word in words(text) {
                    if !word.starts_with(is_chinese) && !index.stems.contains_key(&word) {
                        index.stems.insert(word.clone(), stem(&word));
                    }
                    for term in index.terms(&word) {
                        let postings = index.postings.entry(term).or_default();
                        if postings.last().is_none_or(|last| last.0 != command) {
                            postings.push((command, 0));
                        }
                        let fields = &mut postings.last_mut().expect("it has one").1;
                        lengths[field] += u16::from(*fields & (1 << field) == 0);
                        *fields |= 1 << field;
                    }
                }
            }
            // Every name starts with its plugin's, which few queries say.
            index.lengths.push([lengths[0].saturating_sub(1), lengths[1]]);
        }
        for line in THESAURUS.lines() {
            let terms: Vec<String> = line
                .split(' ')
                .map(|word| if word.starts_with(is_chinese) { word.to_owned() } else { stem(word) })
                .collect();
            terms.iter().for_each(|term| index.synonyms.entry(term.clone()).or_default().extend(terms.clone()));
        }
        index
    }

    /// Chinese has no spaces, so every two neighbouring characters are a term.
    fn terms(&self, word: &str) -> Vec<String> {
        let characters: Vec<char> = word.chars().collect();
        if word.starts_with(is_chinese) && characters.len() > 1 {
            return characters.windows(2).map(|pair| pair.iter().collect()).collect();
        }
        Some(self.stems.get(word).cloned().unwrap_or_else(|| stem(word)))
            .into_iter()
            .filter(|term| !term.is_empty())
            .collect()
    }

    /// The query's ideas. Chinese is cut at the words that the thesaurus knows, and the rest goes in pairs.
    fn ideas(&self, query: &str) -> Vec<String> {
        let mut ideas = Vec::new();
        let join = |query: String, phrase: &&str| {
            query.replace(&format!(" {phrase} "), &format!(" {} ", phrase.replace(' ', "")))
        };
        let joined = PHRASES.iter().fold(format!(" {} ", words(query).join(" ")), join);
        for word in joined.split(' ').take(32) {
            let (mut rest, mut unknown) = (word, String::new());
            while let Some(first) = rest.chars().next().filter(|c| is_chinese(*c)) {
                let starts = rest.char_indices().take(4).map(|(at, c)| &rest[..at + c.len_utf8()]);
                match starts.filter(|start| self.synonyms.contains_key(*start) || stem(start).is_empty()).last() {
                    Some(known) => {
                        ideas.extend(self.terms(&std::mem::take(&mut unknown)));
                        ideas.extend(Some(stem(known)).filter(|known| !known.is_empty()));
                        rest = &rest[known.len()..];
                    }
                    None => {
                        unknown.push(first);
                        rest = &rest[first.len_utf8()..];
                    }
                }
            }
            ideas.extend(self.terms(&(unknown + rest)));
        }
        ideas.sort();
        ideas.dedup();
        ideas
    }

    /// The best commands first, by their place in the list that built the index.
    pub fn search(&self, query: &str, most: usize) -> Vec<usize> {
        #[derive(Clone, Copy, Default)]
        struct Tally {
            score: f32,
            ideas: f32,
            /// How many ideas are in its name, and in its summary.
            found: [f32; 2],
        }
        let count = self.lengths.len();
        let mut tallies = vec![Tally::default(); count];
        let mut best = vec![(0f32, 0u8); count];
        for idea in self.ideas(query) {
            let mut holders = Vec::new();
            for word in self.synonyms.get(&idea).into_iter().flatten().chain([&idea]) {
                let closeness = if *word == idea { 1.0 } else { SYNONYM_WEIGHT };
                // A longer Chinese word is indexed as pairs, of which the last is the most telling.
                let term = if word.starts_with(is_chinese) {
                    self.terms(word).pop().unwrap_or_default()
                } else {
                    word.clone()
                };
                for (command, fields) in self.postings.get(&term).into_iter().flatten() {
                    let (worth, seen) = &mut best[*command as usize];
                    holders.extend((*seen == 0).then_some(*command as usize));
                    let weights = (0..3).filter(|field| fields & (1 << field) != 0).map(|field| FIELD_WEIGHTS[field]);
                    let (highest, sum) =
                        weights.fold((0f32, 0f32), |(highest, sum), weight| (highest.max(weight), sum + weight));
                    (*worth, *seen) = (worth.max(closeness * (highest + 0.2 * (sum - highest))), *seen | fields);
                }
            }
            let rarity = (2.0 + count as f32 / (holders.len() as f32 + 1.0)).ln();
            for command in holders {
                let ((worth, fields), tally) = (std::mem::take(&mut best[command]), &mut tallies[command]);
                tally.score += rarity * worth;
                tally.ideas += 1.0;
                (0..2).for_each(|field| tally.found[field] += f32::from(fields >> field & 1));
            }
        }
        // Of two commands that cover the query, the one that is about nothing else comes first.
        let rank = |command: usize| {
            let (tally, lengths) = (tallies[command], self.lengths[command]);
            let focus = |field: usize| (tally.found[field] / f32::from(lengths[field].max(1))).min(1.0);
            tally.score * tally.ideas.sqrt() * (1.0 + 1.5 * focus(0).powi(2) + 0.4 * focus(1))
        };
        let mut ranked: Vec<(f32, usize)> = (0..count)
            .filter(|command| tallies[*command].ideas > 0.0)
            .map(|command| (rank(command), command))
            .collect();
        ranked.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        let least = ranked.first().map_or(0.0, |top| top.0 / 4.0);
        ranked.into_iter().take_while(|(rank, _)| *rank >= least).take(most).map(|(_, command)| command).collect()
    }
}

/// Empty for a word that says nothing.
fn stem(word: &str) -> String {
    if STOP_WORDS.split(' ').any(|stop| stop == word) {
        String::new()
    } else {
        Stemmer::create(Algorithm::English).stem(word).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn either_language_finds_a_command_described_in_the_other() {
        let commands = [
            ["git issue create-comment", "Add a comment to an issue", ""],
            ["git issue create", "Create an issue", ""],
            ["git issue list", "List a repository's issues", ""],
            ["admin user delete", "删除用户", ""],
            ["admin menu get-tree", "获取用户动态路由", ""],
        ];
        let index = Index::new(commands);
        for (query, expected) in [
            ("open a new issue", 1),
            ("commenting on issues", 0),
            ("创建一个工单", 1),
            ("remove a user", 3),
            ("动态路由", 4),
            ("删除用户", 3),
        ] {
            assert_eq!(index.search(query, 5)[0], expected, "{query}");
        }
        assert!(index.search("the zebra", 5).is_empty());
    }
}
