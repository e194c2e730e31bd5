//! Cuts text into words, and brings each word to the form in which it is compared.

use std::collections::BTreeSet;

use rust_stemmers::{Algorithm, Stemmer};

pub fn is_chinese(c: char) -> bool {
    matches!(c, '\u{3400}'..='\u{9FFF}')
}

/// The words of a text as they are written: `getAPIKeys` is three, and a run of Chinese is one.
pub fn split(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c: char| !c.is_alphanumeric());
        let (word, after) = rest.split_at(first_word_length(rest));
        rest = after;
        (!word.is_empty()).then_some(word)
    })
}

fn first_word_length(text: &str) -> usize {
    let mut previous: Option<char> = None;
    for (at, current) in text.char_indices() {
        if let Some(previous) = previous {
            if !current.is_alphanumeric() || is_chinese(previous) != is_chinese(current) {
                return at;
            }
            if current.is_uppercase() && (!previous.is_uppercase() || starts_capitalized_word(&text[at..])) {
                return at;
            }
        }
        previous = Some(current);
    }
    text.len()
}

/// It takes two small letters, so that the plural `URLs` stays whole.
fn starts_capitalized_word(text: &str) -> bool {
    text.chars().skip(1).take(2).filter(|c| c.is_lowercase()).count() == 2
}

/// Chinese has no spaces, so every two neighbouring characters count as a word.
pub fn pairs(chinese: &str) -> Vec<String> {
    let characters: Vec<char> = chinese.chars().collect();
    if characters.len() == 1 {
        return vec![chinese.to_owned()];
    }
    characters.windows(2).map(|pair| pair.iter().collect()).collect()
}

/// The form in which a word is indexed: singular, in lower case.
pub fn term(word: &str) -> String {
    let mut word = word.to_lowercase();
    let ends_with = |endings: &[&str]| endings.iter().any(|ending| word.ends_with(ending));
    let is_abbreviation = word.len() < 3 || (word.len() == 3 && word.contains(|c: char| c.is_ascii_digit()));
    if is_abbreviation || ends_with(&["ss", "us", "sis", "this", "alias", "dns", "does", "settings"]) {
        return word;
    }
    if word.len() > 4 && ends_with(&["ies"]) && !ends_with(&["okies", "ovies"]) {
        word.replace_range(word.len() - 3.., "y");
    } else if ends_with(&["sses", "tuses", "aliases", "xes", "ches", "shes"]) && !ends_with(&["caches"]) {
        word.truncate(word.len() - 2);
    } else if ends_with(&["s"]) {
        word.pop();
    }
    word
}

/// What `approve`, `approved` and `approval` share.
pub fn stem(word: &str) -> String {
    Stemmer::create(Algorithm::English).stem(word).into_owned()
}

/// What a text is about: its words' stems, and pairs of Chinese characters.
pub fn terms_of(text: &str) -> BTreeSet<String> {
    const IDLE: &str = "a an and any are as at be by can do does for from how i in into is it its of on one or please \
        some that the their this to want what which with 的 了 把 我 请";
    let mut terms = BTreeSet::new();
    for word in split(text).map(str::to_lowercase) {
        if IDLE.split(' ').any(|idle| idle == word) {
            continue;
        }
        if word.starts_with(is_chinese) {
            terms.extend(pairs(&word));
        } else {
            terms.insert(stem(&word));
        }
    }
    terms
}
