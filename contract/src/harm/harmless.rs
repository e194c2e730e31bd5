//! The writes that sound harmful and are not. Each function gives the word that shows it.

use super::tables::Meaning;
use super::wording::Wording;
use super::words::{self, Word, find_harm};
use super::{Harm, Operation};
use crate::args::Arg;

/// A POST that only searches or checks.
pub fn query<'a>(method: &str, wording: &Wording<'a>) -> Option<Word<'a>> {
    if matches!(method, "DELETE" | "PUT" | "PATCH") || wording.verbs().any(|verb| verb.is_destructive()) {
        return None;
    }
    // The path's `/search` counts for more than the summary's "Run a search".
    let verbs = wording.main_verbs();
    verbs.first().copied().filter(|_| verbs.iter().all(|verb| verb.is(Meaning::Asks)))
}

/// A verb on a thing that the tables know as a harmless pair, such as cancelling a deployment.
pub fn act<'a>(wording: &Wording<'a>) -> Option<Word<'a>> {
    // The path has to name the thing, since a summary may speak of another step of the command.
    let thing = wording.path.head()?;
    let verbs = wording.main_verbs();
    (!verbs.is_empty() && verbs.iter().all(|verb| verb.is_harmless_on(&thing))).then_some(thing)
}

/// Taking something back out of the trash.
pub fn undeletion<'a>(wording: &Wording<'a>) -> Option<Word<'a>> {
    wording.verb(Meaning::Restores)?;
    let only_restores = wording.verbs().all(|verb| verb.is(Meaning::Restores) || !verb.is_destructive());
    words::find(&wording.whole_summary, Meaning::Bin).filter(|_| only_restores)
}

/// `DELETE /builds/cache`, but not `DELETE /caches/{name}` or `/DeleteCache`, which may remove a server.
pub fn whole_cache<'a>(wording: &Wording<'a>) -> Option<Word<'a>> {
    wording.path.head().filter(|head| head.is(Meaning::Cache) && !wording.picks_one && wording.path.verbs.is_empty())
}

/// "Add a member to a segment" or "Remove a track from a playlist" leaves the thing itself as it was.
pub fn entry_of_listing<'a>(wording: &Wording<'a>) -> Option<Word<'a>> {
    let (listing, qualifiers) = wording.place().split_last()?;
    let only_moves = wording.summary.opens_with(Meaning::Joins) || wording.summary.opens_with(Meaning::TakesOff);
    let path_deletes = wording.path.verbs.iter().any(|verb| verb.is_destructive() && !verb.is(Meaning::TakesOff));
    // An "access list", a "user list" or a "permission scheme" is no mere listing.
    let is_weighty = words::has(qualifiers, Meaning::Person)
        || find_harm(qualifiers.iter().copied(), Meaning::Sensitive).is_some()
        || find_harm(wording.things().chain(qualifiers.iter().copied()), Meaning::Guarded).is_some();
    (listing.is(Meaning::Listing) && only_moves && !path_deletes && !is_weighty).then_some(*listing)
}

/// In "Add a release note", the path's `/release` is no verb.
pub fn verb_used_as_noun<'a>(wording: &Wording<'a>, verb: Word<'a>) -> Option<Word<'a>> {
    let (head, qualifiers) = wording.summary.object.split_last()?;
    let is_noun = verb.is(Meaning::AlsoNoun) && qualifiers.iter().any(|word| word.is_form_of(&verb));
    let has_other_verb = !wording.summary.verbs.is_empty();
    let is_mild = find_harm(wording.summary.verbs.iter().copied(), Meaning::Harms).is_none()
        && find_harm(wording.things(), Meaning::Guarded).is_none();
    (is_noun && has_other_verb && is_mild && head.is(Meaning::Minor)).then_some(*head)
}

/// An update that can send only a name or a description is harmless, even that of a key.
pub fn renaming<'a>(operation: &Operation<'a>, wording: &Wording<'a>) -> Option<Word<'a>> {
    let verbs = wording.main_verbs();
    let only_updates = !verbs.is_empty() && verbs.iter().all(|verb| verb.is(Meaning::Updates));
    // `PUT /users/{id}/role` would give the role that is named.
    if !only_updates || !wording.picks_one || wording.path.head_is(Meaning::ActsByName) {
        return None;
    }
    let mut caption = None;
    for arg in operation.args.iter().filter(|arg| !operation.has_in_path(arg)) {
        match words::split(&arg.name)[..] {
            [name] if name.is(Meaning::Caption) => caption = Some(name),
            _ => return None,
        }
    }
    caption
}

/// A job or an order may be any piece of work. One that runs code or spends money belongs to something, or is told
/// what to run or to pay.
pub fn vague_thing<'a>(operation: &Operation, wording: &Wording<'a>, thing: Word<'a>) -> Option<Word<'a>> {
    let is_plain = |arg: &Arg| {
        arg.kind().is_none_or(|kind| kind != "object" && kind != "array")
            && !words::has(&words::split(&arg.name), Meaning::Money)
    };
    let only_makes = wording.verbs().all(|verb| verb.is(Meaning::Creates));
    (thing.is(Meaning::Vague) && only_makes && wording.parents.is_empty() && operation.args.iter().all(is_plain))
        .then_some(thing)
}

/// A "reset" of which nothing says what it resets.
pub fn vague_verb<'a>(wording: &Wording<'a>, verb: Word<'a>) -> Option<Word<'a>> {
    (verb.is(Meaning::Vague) && wording.things().all(|thing| thing.is(Meaning::ChoosesAction))).then_some(verb)
}

/// A server in an inventory does not run, and a payment in test mode moves no money.
pub fn stand_in<'a>(wording: &Wording<'a>, harm: Harm, thing: Word) -> Option<Word<'a>> {
    if harm == Harm::Paid {
        return words::find(&wording.parents, Meaning::Rehearsal);
    }
    let is_equipment = thing.is(Meaning::Equipment) && wording.path.head_is(Meaning::Equipment);
    wording.parents.last().copied().filter(|parent| parent.is(Meaning::Inventory) && is_equipment)
}

/// A star, a vote or an issue's label: something that is put back in a moment.
pub fn trivial_thing<'a>(wording: &Wording<'a>) -> Option<Word<'a>> {
    if find_harm(wording.things(), Meaning::Guarded).is_some() {
        return None;
    }
    // The path's last word may have been taken for a verb, as in `/gists/{id}/star`.
    let mut last_words = wording.last_segment.last().copied().into_iter().chain(wording.path.head());
    let named = last_words.find(|word| word.is(Meaning::Trivial));
    // In `/votes/shows/{id}`, "Remove a show vote", the summary says which of the path's words is meant.
    let before_its_subject =
        wording.summary.head().filter(|head| head.is(Meaning::Trivial) && wording.parent_is(Meaning::Trivial));
    named.or(before_its_subject).or_else(|| mark_on_item(wording)).or_else(|| taken_back(wording))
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
    let is_worn = mark.is(Meaning::Tag) && wording.parent_is(Meaning::Tagged);
    (is_on_item || is_worn || wording.summary.head_is(Meaning::Trivial)).then_some(mark)
}

/// "Unfollow a user" is harmless, though "unsubscribe" from a paid subscription is not.
fn taken_back<'a>(wording: &Wording<'a>) -> Option<Word<'a>> {
    let is_weighty = |word: Word| word.harm_in(Meaning::Sensitive).is_some() || word.is(Meaning::Costly(Harm::Paid));
    wording.verb(Meaning::TakesBack).filter(|_| !wording.objects().any(is_weighty))
}
