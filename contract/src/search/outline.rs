//! What a command does, and to what, as far as its name, summary and request tell.

use super::about::{About, Request};
use super::action::Action;
use super::vocabulary::VOCABULARY;
use super::words::{split, term};

/// For `POST /repos/{repo}/issues/{number}/comments`: create, `comments`, below `repos` and `issues`.
pub struct Outline<'a> {
    pub action: Option<Action>,
    /// What it acts on.
    pub subject: Vec<&'a str>,
    /// What the subject belongs to, outermost first.
    pub parents: Vec<&'a str>,
    /// Deprecated, or of an alpha or beta version.
    pub is_sidelined: bool,
    pub is_handwritten: bool,
}

impl<'a> Outline<'a> {
    /// `name` is without the plugin's.
    pub fn new(name: &'a str, summary: &str, about: &About<'a>) -> Self {
        let last_word = name.rsplit(' ').next().unwrap_or(name);
        let verb = opening_verb(last_word);
        let is_deprecated = summary.ends_with("(deprecated)") || says_deprecated(about.description);
        match &about.requests[..] {
            // An import gives each command one request, and a name of two words.
            [request] if name.contains(' ') => {
                let path = request.path.split('?').next().unwrap_or_default();
                let mut parents = nouns(path);
                Outline {
                    action: Some(action_of(request, verb, summary)),
                    subject: parents.pop().into_iter().collect(),
                    parents,
                    is_sidelined: is_deprecated || path.split('/').any(is_early_version),
                    is_handwritten: false,
                }
            }
            // A name that a person chose says more than the paths do.
            requests => {
                let writes = requests.iter().any(|request| request.method != "GET");
                Outline {
                    action: verb.or_else(|| opening_verb(summary)).or(writes.then_some(Action::Other)),
                    subject: name.split(' ').filter(|word| !is_plain_verb(word)).collect(),
                    parents: Vec::new(),
                    is_sidelined: is_deprecated,
                    is_handwritten: true,
                }
            }
        }
    }
}

fn says_deprecated(description: &str) -> bool {
    ["deprecated:", "Deprecat", "DEPRECATED"].iter().any(|mark| description.contains(mark))
}

fn opening_verb(text: &str) -> Option<Action> {
    VOCABULARY.action(&term(split(text).next()?))
}

fn action_of(request: &Request, named: Option<Action>, summary: &str) -> Action {
    match (request.method, named) {
        ("DELETE", _) => Action::Delete,
        ("GET" | "HEAD", None) => Action::Get,
        (_, None) => Action::Other,
        // An import names any POST `create` for want of a better verb, and the summary may have one.
        (_, Some(Action::Create | Action::Update)) if request.method != "PATCH" => match opening_verb(summary) {
            Some(stated) if !stated.is_read() => stated,
            _ => named.unwrap_or(Action::Other),
        },
        (_, Some(named)) => named,
    }
}

/// The parts of a path that name something.
fn nouns(path: &str) -> Vec<&str> {
    let mut nouns = Vec::new();
    for segment in path.split(['/', ':']) {
        if segment.contains('{') || is_version(segment) {
            continue;
        }
        // Dots part a method from its resource, as in `/chat.update`, or else they spell a domain.
        let is_last = path.ends_with(segment);
        let parts = segment.split('.').take(if is_last { usize::MAX } else { 1 });
        nouns.extend(parts.filter(|part| !matches!(*part, "" | "api" | "apis" | "rest" | "json")));
    }
    if nouns.len() > 1 {
        nouns.pop_if(|last| is_plain_verb(last));
    }
    nouns
}

fn is_version(segment: &str) -> bool {
    segment.trim_start_matches(['v', 'V']).starts_with(|c: char| c.is_ascii_digit())
}

fn is_early_version(segment: &str) -> bool {
    is_version(segment) && (segment.contains("alpha") || segment.contains("beta"))
}

/// These say no more than the action does.
fn is_plain_verb(word: &str) -> bool {
    matches!(
        word,
        "get" | "show" | "read" | "info" | "list" | "create" | "add" | "update" | "set" | "delete" | "remove"
    )
}
