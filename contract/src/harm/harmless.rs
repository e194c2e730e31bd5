//! The writes that sound harmful and are not. Each function gives the word that shows it.

use super::Harm;
use super::tables::Meaning;
use super::wording::Wording;
use super::words::{self, Word, find_harm};

/// A POST that only searches or checks.
pub fn query<'a>(method: &str, wording: &Wording<'a>) -> Option<Word<'a>> {
    if matches!(method, "DELETE" | "PUT" | "PATCH") || wording.verbs().any(|verb| verb.is_destructive()) {
        return None;
    }
    // The path's `/search` counts for more than the summary's "Run a search".
    let verbs = wording.main_verbs();
    verbs.first().copied().filter(|_| verbs.iter().all(|verb| verb.is(Meaning::Asks)))
}

/// Clearing a cache, or taking something back out of the trash.
pub fn reset<'a>(wording: &Wording<'a>) -> Option<Word<'a>> {
    let all_destructive_verbs_are = |meaning| {
        wording.verb(meaning).is_some() && wording.verbs().all(|verb| verb.is(meaning) || !verb.is_destructive())
    };
    if all_destructive_verbs_are(Meaning::Resets) {
        return wording.path.head().filter(|head| head.is(Meaning::Resettable));
    }
    if all_destructive_verbs_are(Meaning::Restores) {
        return words::find(&wording.whole_summary, Meaning::Bin);
    }
    None
}

/// A star, a vote or an issue's label: something that is put back in a moment.
pub fn trivial_thing<'a>(wording: &Wording<'a>) -> Option<Word<'a>> {
    if find_harm(wording.things(), Meaning::Guarded).is_some() {
        return None;
    }
    // The path's last word may have been taken for a verb, as in `/gists/{id}/star`.
    let mut last_words = wording.last_segment.last().copied().into_iter().chain(wording.path.head());
    let named = last_words.find(|word| word.is(Meaning::Trivial));
    named.or_else(|| mark_on_item(wording)).or_else(|| taken_back(wording))
}

/// A comment or a name is harmless to write, even that of a deployment.
pub fn minor_thing<'a>(wording: &Wording<'a>) -> Option<Word<'a>> {
    let head = wording.path.head()?;
    let is_minor = if find_harm(wording.things(), Meaning::Guarded).is_some() {
        // A token's description is harmless, and its status is not.
        let is_part = !wording.picks_one && find_harm(wording.path.object.iter().copied(), Meaning::Guarded).is_none();
        is_part && head.is(Meaning::Caption)
    } else {
        // A `public-status` is no mere status.
        let qualifies_access = find_harm(wording.path.object.iter().copied(), Meaning::HarmfulValue).is_some();
        head.is(Meaning::Minor) && !qualifies_access
    };
    is_minor.then_some(head)
}

/// A project's label is on many issues, and its member has access. An issue's label or a card's member is only a mark.
fn mark_on_item<'a>(wording: &Wording<'a>) -> Option<Word<'a>> {
    let mark = wording.last_segment.last().copied().filter(|word| word.is(Meaning::Mark))?;
    // In `/issues/{id}/lock`, the mark was taken for a verb, and the item for its object.
    let is_on_item =
        if mark.is_verb() { wording.path.head_is(Meaning::Item) } else { wording.parent_is(Meaning::Item) };
    (is_on_item || wording.summary.head_is(Meaning::Trivial)).then_some(mark)
}

/// "Unfollow a user" is harmless, though "unsubscribe" from a paid subscription is not.
fn taken_back<'a>(wording: &Wording<'a>) -> Option<Word<'a>> {
    let is_weighty = |word: Word| word.harm_in(Meaning::Sensitive).is_some() || word.is(Meaning::Costly(Harm::Paid));
    wording.verb(Meaning::TakesBack).filter(|_| !wording.objects().any(is_weighty))
}
