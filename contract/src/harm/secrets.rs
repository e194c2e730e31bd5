//! Whether a request is there to return a secret, rather than to list or describe some.

use super::tables::Meaning;
use super::wording::Wording;
use super::words::{self, Word};

/// In words, as in "short-lived access token". A longer object only mentions a secret.
const LONGEST_NAME: usize = 3;

/// The word that names the secret.
pub fn returned<'a>(wording: &Wording<'a>) -> Option<Word<'a>> {
    if let Some(verb) = words::find(&wording.last_segment, Meaning::Reveals) {
        return Some(verb);
    }
    if only_describes(wording) {
        return None;
    }
    let head = wording.path.head()?;
    if head.is(Meaning::Secret) {
        gives_values(wording, head).then_some(head)
    } else if head.is(Meaning::Contents) {
        // `/secrets/{name}/value` or `/GetSecretValue`.
        let owner = wording.path.object.iter().rev().nth(1).or(wording.parents.last());
        owner.copied().filter(|owner| owner.is(Meaning::Secret))
    } else if is_listed_with_value(wording, head) {
        Some(head)
    } else if head.is_plural || wording.picks_one {
        None
    } else if head.is(Meaning::MaybeSecret) && wording.parent_is(Meaning::IssuesTokens) {
        Some(head)
    } else if wording.summary.opens_with(Meaning::Asks) && wording.summary.object.len() <= LONGEST_NAME {
        wording.summary.head().filter(|named| named.is(Meaning::Secret) && !named.is_plural)
    } else {
        None
    }
}

/// The token or key that a POST hands out, though it says that it only gets one.
pub fn issued<'a>(wording: &Wording<'a>) -> Option<Word<'a>> {
    if only_describes(wording) {
        return None;
    }
    let in_path = wording.path.head().filter(|head| head.is(Meaning::MaybeSecret));
    // "Get a keystore file".
    let opens_object = wording.summary.object.first().copied().filter(|first| first.is(Meaning::Secret));
    in_path.or(opens_object.filter(|_| wording.path.opens_with(Meaning::Fetches)))
}

/// Unlike what is called a secret, a project's variables and a person's plain tokens usually come with their values.
fn is_listed_with_value(wording: &Wording, head: Word) -> bool {
    let is_variable = head.is(Meaning::Variable) && wording.parent_is(Meaning::HasVariables);
    // A "device token" or a "personal access token" is a kind that is shown once, or is no secret.
    let is_qualified = wording.path.object.len() > 1 || words::has(&wording.whole_summary, Meaning::Secret);
    let is_plain_token = head.is(Meaning::Token) && !is_qualified;
    is_variable || (is_plain_token && wording.parent_is(Meaning::Person))
}

fn only_describes(wording: &Wording) -> bool {
    words::has(&wording.whole_summary, Meaning::AboutSecret) || words::has(&wording.last_segment, Meaning::AboutSecret)
}

/// Most systems list only their secrets' names, and some never give a value back.
fn gives_values(wording: &Wording, secret: Word) -> bool {
    let summary = &wording.summary;
    if words::has(&wording.whole_summary, Meaning::Contents) {
        return true;
    }
    if wording.picks_one {
        return !words::has(&wording.parents, Meaning::KeepsSecrets);
    }
    if summary.opens_with(Meaning::Fetches) {
        return true;
    }
    let says_list = words::has(&wording.whole_summary, Meaning::Lists) || wording.path.opens_with(Meaning::Lists);
    !secret.is_plural && !says_list
}
