//! Splits text into words, and looks up what each one means.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::Harm;
use super::tables::{self, Meaning};

/// In characters. Chinese has no spaces, so its words are found by trying each length.
const LONGEST_CHINESE_WORD: usize = 4;

/// By a word's letters, without the hyphen of a pair: `ssh-key` is found as `sshkey`.
static DICTIONARY: LazyLock<HashMap<String, Vec<Meaning>>> = LazyLock::new(|| {
    let mut dictionary: HashMap<String, Vec<Meaning>> = HashMap::new();
    for (meaning, words) in tables::all() {
        for word in words.split_whitespace() {
            dictionary.entry(word.replace('-', "")).or_default().push(meaning);
        }
    }
    dictionary
});

/// One word, or a pair that the tables know as one, such as "merge request".
#[derive(Clone, Copy, Debug)]
pub struct Word<'a> {
    pub written: &'a str,
    /// Whether it has a plural's `s`. In a summary that may also be a verb's, as in "Deletes".
    pub is_plural: bool,
    meanings: &'static [Meaning],
}

impl Word<'_> {
    pub fn is(&self, meaning: Meaning) -> bool {
        self.meanings.contains(&meaning)
    }

    pub fn is_verb(&self) -> bool {
        self.meanings.iter().any(Meaning::is_verb)
    }

    /// Whether it is a verb that changes something.
    pub fn is_change(&self) -> bool {
        self.is_verb() && !self.is(Meaning::Asks)
    }

    /// Whether it is a verb that removes or destroys.
    pub fn is_destructive(&self) -> bool {
        self.is(Meaning::Removes) || self.is(Meaning::Harms(Harm::Lost))
    }

    /// Whether it is `other`, perhaps with an ending: "Deploys" is a form of `deploy`.
    pub fn is_form_of(&self, other: &Word) -> bool {
        let opening = self.written.get(..other.written.len());
        opening.is_some_and(|opening| opening.eq_ignore_ascii_case(other.written))
    }

    /// Whether it is a verb that is harmless on `thing`.
    pub fn is_harmless_on(&self, thing: &Word) -> bool {
        self.meanings.iter().any(|meaning| matches!(meaning, Meaning::VerbOf(act) if thing.is(Meaning::ThingOf(*act))))
    }

    /// The harm that it has in one of the tables that are kept by harm, such as `Meaning::Harms`.
    pub fn harm_in(&self, table: fn(Harm) -> Meaning) -> Option<Harm> {
        let harms = [Harm::Lost, Harm::Exposed, Harm::Granted, Harm::Paid, Harm::Run];
        harms.into_iter().find(|harm| self.is(table(*harm)))
    }
}

/// The first of the words that has this meaning.
pub fn find<'a>(words: &[Word<'a>], meaning: Meaning) -> Option<Word<'a>> {
    words.iter().copied().find(|word| word.is(meaning))
}

pub fn has(words: &[Word], meaning: Meaning) -> bool {
    find(words, meaning).is_some()
}

/// The first of the words that is in one of the tables that are kept by harm.
pub fn find_harm<'a>(
    words: impl IntoIterator<Item = Word<'a>>,
    table: fn(Harm) -> Meaning,
) -> Option<(Harm, Word<'a>)> {
    words.into_iter().find_map(|word| Some((word.harm_in(table)?, word)))
}

/// The words of `deleteUser`, `delete_user` or `Delete a user`, without those that say nothing.
pub fn split(text: &str) -> Vec<Word<'_>> {
    let mut words = Vec::new();
    let mut letters = String::new();
    let mut rest = text;
    while let Some(start) = rest.find(char::is_alphabetic) {
        rest = &rest[start..];
        let is_english = rest.as_bytes()[0].is_ascii();
        let word = if is_english { Some(english_word(rest, &mut letters)) } else { chinese_word(rest) };
        let Some(word) = word else {
            rest = &rest[rest.ceil_char_boundary(1)..];
            continue;
        };
        rest = &rest[word.written.len()..];
        if !word.is(Meaning::Filler) {
            words.push(word);
        }
    }
    words
}

/// The word that the text starts with. `letters` is working space.
fn english_word<'a>(text: &'a str, letters: &mut String) -> Word<'a> {
    let first_end = word_length(text);
    let second_start = first_end + usize::from(text[first_end..].starts_with([' ', '-', '_']));
    let second_end = second_start + word_length(&text[second_start..]);
    if second_end > second_start
        && let Some(pair) = look_up(&text[..second_end], letters)
    {
        return pair;
    }
    let written = &text[..first_end];
    let is_plural = written.ends_with('s') && !written.ends_with("ss") && !written.ends_with("us");
    look_up(written, letters).unwrap_or(Word { written, is_plural, meanings: &[] })
}

/// A word ends where the letters do, or where a capital starts the next: `add|SSH|Key`.
fn word_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let capitals = bytes.iter().take_while(|byte| byte.is_ascii_uppercase()).count();
    let small = bytes[capitals..].iter().take_while(|byte| byte.is_ascii_lowercase()).count();
    // A single small letter is the plural of an abbreviation, as in `ACLs`.
    let starts_another_word = capitals > 1 && small > 1;
    if starts_another_word { capitals - 1 } else { capitals + small }
}

fn look_up<'a>(written: &'a str, letters: &mut String) -> Option<Word<'a>> {
    letters.clear();
    letters.extend(written.bytes().filter(u8::is_ascii_alphabetic).map(|byte| char::from(byte.to_ascii_lowercase())));
    if let Some(meanings) = DICTIONARY.get(letters) {
        return Some(Word { written, is_plural: false, meanings });
    }
    let stem = letters.strip_suffix('s')?;
    let meanings = match (DICTIONARY.get(stem), stem.strip_suffix("ie")) {
        (Some(meanings), _) => meanings,
        (None, Some(stem)) => DICTIONARY.get(&format!("{stem}y"))?,
        (None, None) => DICTIONARY.get(stem.strip_suffix('e')?)?,
    };
    Some(Word { written, is_plural: true, meanings })
}

fn chinese_word(text: &str) -> Option<Word<'_>> {
    let mut longest = None;
    for (start, character) in text.char_indices().take(LONGEST_CHINESE_WORD) {
        let written = &text[..start + character.len_utf8()];
        if let Some(meanings) = DICTIONARY.get(written) {
            longest = Some(Word { written, is_plural: false, meanings });
        }
    }
    longest
}
