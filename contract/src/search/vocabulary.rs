//! What search knows of the language: `thesaurus.txt` and `grammar.txt`, read once.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use super::action::Action;
use super::words::{is_chinese, pairs, stem, term};

pub static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(Vocabulary::load);

/// The part that a word plays in a sentence.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Verb(Action),
    /// A verb where it opens a task, and else a noun: "comment on an issue", "delete a comment".
    VerbOrNoun(Action),
    Question,
    Article,
    Preposition,
    Filler,
}

/// Another way to say a word or a phrase.
pub struct Synonym {
    pub terms: Vec<String>,
    /// Whether it only hints at the same thing, as `money` does at `balance`.
    pub is_loose: bool,
}

/// Its keys are terms, or for a phrase, terms joined by hyphens.
#[derive(Default)]
pub struct Vocabulary {
    roles: HashMap<String, Role>,
    plain_verbs: HashSet<String>,
    synonyms: HashMap<String, Vec<Synonym>>,
    keys_by_stem: HashMap<String, String>,
}

impl Vocabulary {
    fn load() -> Self {
        let mut vocabulary = Vocabulary::default();
        for line in lines(include_str!("grammar.txt")) {
            let (role, words) = line.split_once(": ").expect("each line starts with a role");
            let keys = words.split(' ').map(key);
            if role.starts_with("plain ") {
                vocabulary.plain_verbs.extend(keys.clone());
            }
            let role = role_named(role.trim_start_matches("plain "));
            vocabulary.roles.extend(keys.map(|key| (key, role)));
        }
        for line in lines(include_str!("thesaurus.txt")) {
            match line.split_once(" > ") {
                Some((said, meant)) => vocabulary.add_synonyms(said, meant, true),
                None => vocabulary.add_synonyms(line, line, false),
            }
        }
        vocabulary
    }

    fn add_synonyms(&mut self, said: &str, meant: &str, is_loose: bool) {
        let meant: Vec<Vec<String>> = meant.split(' ').map(terms).collect();
        for word in said.split(' ') {
            let synonyms = meant.iter().map(|terms| Synonym { terms: terms.clone(), is_loose });
            self.synonyms.entry(key(word)).or_default().extend(synonyms);
            self.keys_by_stem.entry(stem(word)).or_insert_with(|| key(word));
        }
    }

    pub fn knows(&self, key: &str) -> bool {
        self.roles.contains_key(key) || self.synonyms.contains_key(key)
    }

    pub fn role(&self, key: &str) -> Option<Role> {
        self.roles.get(key).copied()
    }

    pub fn action(&self, key: &str) -> Option<Action> {
        match self.role(key) {
            Some(Role::Verb(action)) => Some(action),
            _ => None,
        }
    }

    /// Whether it is a word such as `the` or `of`, which names nothing.
    pub fn is_idle(&self, key: &str) -> bool {
        self.role(key).is_some_and(|role| !matches!(role, Role::Verb(_) | Role::VerbOrNoun(_)))
    }

    /// Whether it is only another word for its kind of action, as `make` is for create, and `rename` is not.
    pub fn is_plain_verb(&self, key: &str) -> bool {
        self.plain_verbs.contains(key)
    }

    /// A word with no entry of its own, such as `cancelled`, has those of a word with its stem.
    pub fn synonyms(&self, key: &str) -> &[Synonym] {
        let entry = self.synonyms.get(key).or_else(|| self.synonyms.get(self.keys_by_stem.get(&stem(key))?));
        entry.map_or(&[], Vec::as_slice)
    }
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

fn key(phrase: &str) -> String {
    phrase.split('-').map(term).collect::<Vec<_>>().join("-")
}

/// The terms that a command has if it says this word or phrase.
pub fn terms(phrase: &str) -> Vec<String> {
    if phrase.starts_with(is_chinese) { pairs(phrase) } else { phrase.split('-').map(term).collect() }
}

fn role_named(name: &str) -> Role {
    match name {
        "get" => Role::Verb(Action::Get),
        "list" => Role::Verb(Action::List),
        "create" => Role::Verb(Action::Create),
        "update" => Role::Verb(Action::Update),
        "delete" => Role::Verb(Action::Delete),
        "other" => Role::Verb(Action::Other),
        "create or noun" => Role::VerbOrNoun(Action::Create),
        "other or noun" => Role::VerbOrNoun(Action::Other),
        "question" => Role::Question,
        "article" => Role::Article,
        "preposition" => Role::Preposition,
        "filler" => Role::Filler,
        _ => panic!("grammar.txt has the unknown role `{name}`"),
    }
}
