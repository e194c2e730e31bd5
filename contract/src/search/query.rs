//! Reads a task as a person words it: what kind of thing to do, to what, and the other ideas in it.

use super::action::Action;
use super::terms::Terms;
use super::vocabulary::{Role, VOCABULARY};
use super::words::{is_chinese, pairs, split, term};

const MOST_WORDS: usize = 32;
const LONGEST_PHRASE: usize = 3;
const LONGEST_CHINESE_WORD: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    /// A verb that says no more than its kind of action: `add`, in "add a short comment to an issue".
    PlainVerb,
    /// Any other verb: `merge`, `close`.
    Verb,
    /// The last word of what the verb acts on: `comment`.
    Object,
    /// `short` and `issue`.
    Rest,
}

/// A word or a phrase that says something.
#[derive(Debug)]
pub struct Idea {
    /// A term, or terms joined by hyphens.
    pub key: String,
    pub part: Part,
}

#[derive(Debug)]
pub struct Query {
    pub action: Option<Action>,
    pub ideas: Vec<Idea>,
}

struct Word {
    key: String,
    is_plural: bool,
}

impl Word {
    fn new(text: &str) -> Self {
        let key = term(text);
        Word { is_plural: key != text.to_lowercase(), key }
    }

    fn role(&self) -> Option<Role> {
        VOCABULARY.role(&self.key)
    }

    fn is_idle(&self) -> bool {
        VOCABULARY.is_idle(&self.key)
    }
}

impl Query {
    pub fn read(text: &str, terms: &Terms) -> Self {
        let mut words = cut(text, terms);
        bring_particle_forward(&mut words);
        let words = join_phrases(words);

        let (mut action, verb) = find_action(&words);
        let object = find_object(&words, verb);
        if matches!(action, None | Some(Action::Get)) && object.is_some_and(|at| words[at].is_plural) {
            action = Some(Action::List);
        }

        let mut ideas: Vec<Idea> = Vec::new();
        for (at, word) in words.into_iter().enumerate() {
            // "who" names nothing, but it hints that the answer is people.
            let is_hint = word.role() == Some(Role::Question) && !VOCABULARY.synonyms(&word.key).is_empty();
            if (word.is_idle() && !is_hint) || ideas.iter().any(|idea| idea.key == word.key) {
                continue;
            }
            let part = match at {
                _ if verb == Some(at) && VOCABULARY.is_plain_verb(&word.key) => Part::PlainVerb,
                _ if verb == Some(at) => Part::Verb,
                _ if object == Some(at) => Part::Object,
                _ => Part::Rest,
            };
            ideas.push(Idea { key: word.key, part });
        }
        Query { action, ideas }
    }
}

fn cut(text: &str, terms: &Terms) -> Vec<Word> {
    let mut words = Vec::new();
    let text = text.replace("'s ", " ").replace("’s ", " ");
    for piece in text.split(|c: char| !c.is_alphanumeric()).take(MOST_WORDS * 2) {
        // A name with a capital inside stays whole if the commands have it so.
        if piece.is_ascii() && terms.id(&term(piece)).is_some() {
            words.push(Word::new(piece));
            continue;
        }
        for word in split(piece) {
            if word.starts_with(is_chinese) {
                words.extend(cut_chinese(word).iter().map(|word| Word::new(word)));
            } else {
                words.push(Word::new(word));
            }
        }
    }
    words.truncate(MOST_WORDS);
    words
}

/// Chinese is cut at the words that the vocabulary knows, and the rest goes in pairs.
fn cut_chinese(text: &str) -> Vec<String> {
    let characters: Vec<char> = text.chars().take(MOST_WORDS * LONGEST_CHINESE_WORD).collect();
    let mut words = Vec::new();
    let mut unknown = String::new();
    let mut rest = &characters[..];
    while let Some(first) = rest.first() {
        let start = |length: usize| rest[..length].iter().collect::<String>();
        let longest = LONGEST_CHINESE_WORD.min(rest.len());
        match (1..=longest).rev().find(|length| VOCABULARY.knows(&start(*length))) {
            Some(length) => {
                words.extend(pairs(&std::mem::take(&mut unknown)));
                words.push(start(length));
                rest = &rest[length..];
            }
            None => {
                unknown.push(*first);
                rest = &rest[1..];
            }
        }
    }
    words.extend(pairs(&unknown));
    words
}

/// "roll the job back" becomes "roll back the job".
fn bring_particle_forward(words: &mut [Word]) {
    let Some(verb) = words.iter().position(|word| !word.is_idle()) else { return };
    let completes_verb = |word: &Word| {
        matches!(word.key.as_str(), "up" | "down" | "out" | "off" | "back")
            && VOCABULARY.knows(&format!("{}-{}", words[verb].key, word.key))
    };
    if let Some(distance) = words[verb + 1..].iter().position(completes_verb) {
        words[verb + 1..=verb + 1 + distance].rotate_right(1);
    }
}

/// Makes one word of a phrase that the vocabulary knows, such as `pull request`.
fn join_phrases(words: Vec<Word>) -> Vec<Word> {
    let mut joined = Vec::new();
    let mut rest = &words[..];
    while !rest.is_empty() {
        let phrase = |length: usize| rest[..length].iter().map(|word| word.key.as_str()).collect::<Vec<_>>().join("-");
        let longest = LONGEST_PHRASE.min(rest.len());
        let length = (2..=longest).rev().find(|length| VOCABULARY.knows(&phrase(*length))).unwrap_or(1);
        joined.push(Word { key: phrase(length), is_plural: rest[length - 1].is_plural });
        rest = &rest[length..];
    }
    joined
}

/// The kind of command that is wanted, and where the verb that says so stands.
fn find_action(words: &[Word]) -> (Option<Action>, Option<usize>) {
    let Some(first) = words.iter().position(|word| word.role() != Some(Role::Filler)) else {
        return (None, None);
    };
    let (opening, rest) = (&words[first], &words[first + 1..]);
    // Only a verb is followed so.
    let takes_object = rest
        .first()
        .is_some_and(|next| next.role() == Some(Role::Article) || matches!(next.key.as_str(), "my" | "someone" | "on"));
    // The verb may come later, as it does in a command's name: "issue create".
    let is_verb = |word: &Word| !word.is_plural && VOCABULARY.action(&word.key).is_some();
    let later_verb = rest.iter().position(is_verb).map(|distance| first + 1 + distance);

    match (opening.role(), later_verb) {
        (Some(Role::Question), _) => (Some(Action::Get), None),
        (Some(Role::Verb(action)), _) => (Some(action), Some(first)),
        (Some(Role::VerbOrNoun(action)), _) if takes_object => (Some(action), Some(first)),
        // To unstar is to delete a star.
        (None, _) if takes_object && opening.key.starts_with("un") => (Some(Action::Delete), Some(first)),
        (None, _) if takes_object => (Some(Action::Other), Some(first)),
        (_, Some(at)) => (VOCABULARY.action(&words[at].key), Some(at)),
        (Some(Role::VerbOrNoun(action)), None) if rest.len() > 1 && !opening.is_plural => (Some(action), Some(first)),
        _ => (None, None),
    }
}

/// The end of the first run of words that say something, the verb aside. A plural ends it too: "pods running".
fn find_object(words: &[Word], verb: Option<usize>) -> Option<usize> {
    let is_outside = |at: &usize| words[*at].is_idle() || verb == Some(*at);
    let start = (0..words.len()).find(|at| !is_outside(at))?;
    (start..words.len()).find(|at| words[*at].is_plural || at + 1 == words.len() || is_outside(&(at + 1)))
}
