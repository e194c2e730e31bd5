//! What an operation says that it does, and to what. Its path, its command and its summary each say it once.

use super::Operation;
use super::tables::Meaning;
use super::words::{self, Word};
use crate::args::Arg;

/// In words. A longer summary with no verb is prose, such as "A quote models prices and services".
const LONGEST_TITLE: usize = 5;

/// A verb and what it acts on. Either may be missing.
#[derive(Default)]
pub struct Phrase<'a> {
    /// More than one in "Create or replace a key".
    pub verbs: Vec<Word<'a>>,
    pub object: Vec<Word<'a>>,
}

pub struct Wording<'a> {
    /// From the end of the path.
    pub path: Phrase<'a>,
    pub command: Phrase<'a>,
    pub summary: Phrase<'a>,
    /// The path's words before its object: what the object belongs to.
    pub parents: Vec<Word<'a>>,
    /// The words of the path's last segment that is not a parameter.
    pub last_segment: Vec<Word<'a>>,
    /// Whether a parameter follows that segment, and so picks one of many.
    pub picks_one: bool,
    /// The words of the summary's first sentence.
    pub whole_summary: Vec<Word<'a>>,
}

impl<'a> Wording<'a> {
    pub fn of(operation: &Operation<'a>) -> Self {
        let mut segments = segments(operation.path);
        segments.extend(fixed_action(operation.args));
        let last = segments.pop().unwrap_or_default();
        let mut path = Phrase::of_segment(&last);
        if path.object.is_empty() {
            // In `/users/{id}/disable`, the object comes before the verb.
            path.object = segments.pop().unwrap_or_default().words;
        } else if path.verbs.is_empty() {
            // In `/delete/user`, the verb comes before the object.
            path.verbs.extend(segments.last().and_then(Segment::lone_verb));
        }

        let whole_summary = words::split(opening(operation.summary));
        let summary = Phrase::of_summary(&whole_summary);

        let mut command = Phrase::of_command(operation.command);
        if last.picks_one && summary.opens_with(Meaning::Updates) {
            // A name that was made from `/transfers/{id}` may use its noun as a verb.
            command.verbs.retain(|verb| !path.object.iter().any(|noun| noun.is_form_of(verb)));
        }

        let parents = segments.into_iter().flat_map(|segment| segment.words).collect();
        Wording { path, command, summary, parents, last_segment: last.words, picks_one: last.picks_one, whole_summary }
    }

    /// The path is the most exact, so it comes first.
    pub fn phrases(&self) -> [&Phrase<'a>; 3] {
        [&self.path, &self.summary, &self.command]
    }

    pub fn verbs(&self) -> impl Iterator<Item = Word<'a>> {
        self.phrases().into_iter().flat_map(|phrase| phrase.verbs.iter().copied())
    }

    pub fn objects(&self) -> impl Iterator<Item = Word<'a>> {
        self.phrases().into_iter().flat_map(|phrase| phrase.object.iter().copied())
    }

    pub fn heads(&self) -> impl Iterator<Item = Word<'a>> {
        self.phrases().into_iter().filter_map(Phrase::head)
    }

    /// The verbs of the most exact phrase that has any.
    pub fn main_verbs(&self) -> &[Word<'a>] {
        let phrase = self.phrases().into_iter().find(|phrase| !phrase.verbs.is_empty());
        phrase.map_or(&[], |phrase| &phrase.verbs)
    }

    /// Every word that names the object, or what it belongs to.
    pub fn things(&self) -> impl Iterator<Item = Word<'a>> {
        self.objects().chain(self.parents.iter().copied())
    }

    /// The words after the summary's first preposition: "shared playlist" in "Add a track to a shared playlist".
    pub fn place(&self) -> &[Word<'a>] {
        self.whole_summary.split(|word| word.is(Meaning::Preposition)).nth(1).unwrap_or_default()
    }

    pub fn parent_is(&self, meaning: Meaning) -> bool {
        self.parents.last().is_some_and(|parent| parent.is(meaning))
    }

    pub fn verb(&self, meaning: Meaning) -> Option<Word<'a>> {
        self.verbs().find(|verb| verb.is(meaning))
    }
}

impl<'a> Phrase<'a> {
    /// The noun that names the thing: a "deployment status" is a status, not a deployment.
    pub fn head(&self) -> Option<Word<'a>> {
        self.object.last().copied()
    }

    pub fn head_is(&self, meaning: Meaning) -> bool {
        self.head().is_some_and(|head| head.is(meaning))
    }

    pub fn opens_with(&self, meaning: Meaning) -> bool {
        self.verbs.first().is_some_and(|verb| verb.is(meaning))
    }

    /// `hooks`, `merge`, `deleteUser` or `userDelete`.
    fn of_segment(segment: &Segment<'a>) -> Self {
        let words = &segment.words;
        let names_things =
            segment.picks_one || words.last().is_some_and(|last| last.is_plural || last.is(Meaning::Minor));
        let mut phrase = Phrase::default();
        for (at, word) in words.iter().enumerate() {
            if at > 0 && word.is(Meaning::Preposition) {
                break;
            }
            let is_at_an_end = at == 0 || at + 1 == words.len();
            let is_noun = word.is_plural || (word.is(Meaning::AlsoNoun) && (names_things || !is_at_an_end));
            if word.is_verb() && !is_noun {
                phrase.verbs.push(*word);
            } else {
                phrase.object.push(*word);
            }
        }
        phrase
    }

    /// `repo create-hook` or `hook create`.
    fn of_command(command: &'a str) -> Self {
        let mut parts = command.rsplit(' ');
        let mut phrase = Phrase::of_sentence(&words::split(parts.next().unwrap_or_default()));
        if phrase.object.is_empty() {
            phrase.object = words::split(parts.next().unwrap_or_default());
        }
        phrase
    }

    fn of_summary(words: &[Word<'a>]) -> Self {
        let mut phrase = Phrase::of_sentence(words);
        if phrase.object.len() > 1 {
            phrase.object.pop_if(|last| last.is(Meaning::Suffix));
        }
        if !phrase.verbs.is_empty() {
            return phrase;
        }
        if words.len() > LONGEST_TITLE {
            return Phrase::default();
        }
        // A title may end with its verb: "Invoice Delete", "Users List".
        let ends_with_verb = |last: &mut Word| {
            last.is_verb() && !last.is_plural && (last.is(Meaning::Asks) || !last.is(Meaning::AlsoNoun))
        };
        phrase.verbs.extend(phrase.object.pop_if(ends_with_verb));
        phrase
    }

    /// "Create or update a secret for an organization" creates and updates a secret.
    fn of_sentence(words: &[Word<'a>]) -> Self {
        let mut phrase = Phrase::default();
        let mut expects_verb = true;
        for word in words {
            if word.is(Meaning::Preposition) {
                break;
            }
            // A Chinese title may end with its verb.
            let stands_anywhere = !word.written.is_ascii() && !word.is(Meaning::AlsoNoun);
            let continues_object = !phrase.object.is_empty() && word.is(Meaning::AlsoNoun);
            if word.is_verb() && ((expects_verb && !continues_object) || stands_anywhere) {
                phrase.verbs.push(*word);
            } else if !word.is(Meaning::Conjunction) {
                phrase.object.push(*word);
            }
            expects_verb = word.is(Meaning::Conjunction);
        }
        phrase
    }
}

/// The first sentence, without a heading such as "Users - " or a closing remark in brackets.
fn opening(summary: &str) -> &str {
    let sentence = summary.split_once(". ").map_or(summary, |(first, _)| first);
    let sentence = match sentence.rsplit_once(" (") {
        Some((before, remark)) if remark.ends_with(')') => before,
        _ => sentence,
    };
    match sentence.split_once(" - ") {
        Some((heading, rest)) if !heading.contains(' ') && !words::split(heading).iter().any(Word::is_verb) => rest,
        _ => sentence,
    }
}

/// Some APIs have one path, and name each operation in an `Action` argument that has one choice.
fn fixed_action(args: &[Arg]) -> Option<Segment<'_>> {
    let arg = args.iter().find(|arg| arg.name.eq_ignore_ascii_case("action") && arg.required)?;
    let [only] = &arg.schema.get("enum")?.as_array()?[..] else { return None };
    Some(Segment { words: words::split(only.as_str()?), picks_one: false })
}

/// A part of a path that is not a parameter.
#[derive(Default)]
struct Segment<'a> {
    words: Vec<Word<'a>>,
    /// Whether a parameter follows it.
    picks_one: bool,
}

impl<'a> Segment<'a> {
    /// Its only word, if that can be nothing but a verb.
    fn lone_verb(&self) -> Option<Word<'a>> {
        let [word] = self.words[..] else { return None };
        let is_noun = self.picks_one || word.is_plural || word.is(Meaning::AlsoNoun);
        (word.is_change() && !is_noun).then_some(word)
    }
}

fn segments(path: &str) -> Vec<Segment<'_>> {
    let mut segments: Vec<Segment> = Vec::new();
    // `{id}:cancel`, `chat.delete`, `?Action=Stop` and an operation's name all act as last segments.
    for segment in path.split(['/', ':', '.', '?', '&', ' ']) {
        if segment.contains(['{', '}']) {
            if let Some(last) = segments.last_mut() {
                last.picks_one = true;
            }
            continue;
        }
        let text = match segment.split_once('=') {
            Some((name, value)) if words::has(&words::split(name), Meaning::ChoosesAction) => value,
            Some((name, _)) if words::split(name).iter().any(Word::is_change) => name,
            Some(_) => continue,
            None => segment,
        };
        let words = words::split(text);
        if !words.is_empty() {
            segments.push(Segment { words, picks_one: false });
        }
    }
    segments
}
