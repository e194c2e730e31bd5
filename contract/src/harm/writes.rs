//! Whether a write is harmful. The first question that has an answer decides.

use super::tables::Meaning;
use super::wording::Wording;
use super::words::{self, Word, find_harm};
use super::{Grade, Harm, Operation, harmless, secrets, triggers};
use crate::risk::Risk;

pub fn grade(operation: &Operation, wording: &Wording) -> Grade {
    if let Some(verb) = harmless::query(operation.method, wording) {
        return grade_query(wording, verb);
    }
    let is_removal = operation.method == "DELETE" || wording.verb(Meaning::Removes).is_some();
    let grade = if let Some(thing) = harmless::act(wording).or_else(|| harmless::undeletion(wording)) {
        Grade::medium_for("it seems to do no harm", thing).guessed()
    } else if is_removal {
        grade_removal(operation, wording)
    } else {
        grade_change(operation, wording)
    };
    if grade.risk == Risk::High { grade } else { triggers::add(grade, operation, wording) }
}

fn grade_query(wording: &Wording, verb: Word) -> Grade {
    if let Some(secret) = secrets::returned(wording).or_else(|| secrets::issued(wording)) {
        return Grade::high(Harm::Exposed, secret.written);
    }
    // `POST /orders` may have the summary "Returns the new order".
    let sounds_costly = find_harm(wording.path.head(), Meaning::Costly).is_some() && wording.path.verbs.is_empty();
    Grade { is_sure: !sounds_costly, ..Grade::medium_for("it seems only to ask", verb) }
}

fn grade_removal(operation: &Operation, wording: &Wording) -> Grade {
    if let Some(verb) = wording.verb(Meaning::Harms(Harm::Lost)) {
        return Grade::high(Harm::Lost, verb.written);
    }
    let thing = harmless::trivial_thing(wording)
        .or_else(|| harmless::whole_cache(wording))
        .or_else(|| harmless::entry_of_listing(wording));
    if let Some(thing) = thing {
        return Grade::medium_for("what it removes is put back in a moment", thing).guessed();
    }
    let verb = wording.verb(Meaning::Removes);
    Grade::high(Harm::Lost, verb.map_or(operation.method, |verb| verb.written))
}

fn grade_change(operation: &Operation, wording: &Wording) -> Grade {
    if let Some((harm, verb)) = find_harm(wording.verbs(), Meaning::Harms) {
        let exception = harmless::verb_used_as_noun(wording, verb)
            .or_else(|| harmless::stand_in(wording, harm, verb))
            .or_else(|| harmless::vague_verb(wording, verb));
        return high_unless(exception, harm, verb);
    }
    if let Some(thing) = harmless::minor_thing(wording).or_else(|| harmless::trivial_thing(wording)) {
        return Grade::medium_for("it changes something minor", thing);
    }
    if let Some((harm, thing)) = harmful_thing(operation, wording) {
        let exception = harmless::renaming(operation, wording)
            .or_else(|| harmless::vague_thing(operation, wording, thing))
            .or_else(|| harmless::stand_in(wording, harm, thing))
            .or_else(|| harmless::entry_of_listing(wording).filter(|_| harm == Harm::Granted));
        return high_unless(exception, harm, thing);
    }
    match wording.verbs().next() {
        Some(verb) => Grade::medium_for("it is an ordinary write", verb),
        None => Grade::medium("it writes, and no known word says what").guessed(),
    }
}

fn high_unless(exception: Option<Word>, harm: Harm, evidence: Word) -> Grade {
    match exception {
        Some(word) => Grade::medium_for("it seems to do no harm", word).guessed(),
        None => Grade::high(harm, evidence.written),
    }
}

/// A thing that makes even an ordinary verb harmful, as in "add a collaborator" or "create a payout".
fn harmful_thing<'a>(operation: &Operation, wording: &Wording<'a>) -> Option<(Harm, Word<'a>)> {
    if let Some(guarded) = find_harm(wording.things(), Meaning::Guarded) {
        return Some(guarded);
    }
    let only_edits = only_edits(operation, wording);
    // `/members/{id}` is a person's profile, where `/teams/{id}/members` is their access.
    if only_edits && wording.parents.is_empty() && wording.path.head_is(Meaning::Person) {
        return harmful_outcome(wording);
    }
    sensitive_thing(wording)
        .or_else(|| harmful_outcome(wording))
        .or_else(|| membership(operation, wording))
        .or_else(|| if only_edits { None } else { costly_thing(wording) })
}

/// Whether it edits a thing that is there, rather than making, starting or ending one.
fn only_edits(operation: &Operation, wording: &Wording) -> bool {
    match wording.main_verbs() {
        [] => matches!(operation.method, "PUT" | "PATCH"),
        verbs => verbs.iter().all(|verb| verb.is(Meaning::Updates)),
    }
}

fn sensitive_thing<'a>(wording: &Wording<'a>) -> Option<(Harm, Word<'a>)> {
    let behind_setting = wording.path.object.iter().copied().rfind(|word| !word.is(Meaning::Setting));
    find_harm(wording.heads().chain(behind_setting), Meaning::Sensitive)
}

/// "Make a project public", "Set a user to be an admin".
fn harmful_outcome<'a>(wording: &Wording<'a>) -> Option<(Harm, Word<'a>)> {
    let last = wording.whole_summary.last().copied().filter(|last| !last.is_plural);
    find_harm(last.filter(|_| wording.summary.opens_with(Meaning::Updates)), Meaning::HarmfulValue)
}

/// Whoever is put in a group gets its access.
fn membership<'a>(operation: &Operation, wording: &Wording<'a>) -> Option<(Harm, Word<'a>)> {
    let head = wording.path.head()?;
    let is_membership = if head.is(Meaning::Group) {
        // `/users/{id}/groups/{group}` or `/addTeams`, but not `/users/groups`.
        let is_of_person = wording.parent_is(Meaning::Person) && operation.path.trim_end_matches('/').contains("}/");
        is_of_person || (head.is_plural && words::has(&wording.last_segment, Meaning::Joins))
    } else {
        (head.is(Meaning::Person) || head.is(Meaning::Shared)) && wording.parent_is(Meaning::Group)
    };
    is_membership.then_some((Harm::Granted, head))
}

fn costly_thing<'a>(wording: &Wording<'a>) -> Option<(Harm, Word<'a>)> {
    // `/servers/{id}/actions` acts on the server.
    let acted_on = wording.parents.last().copied().filter(|_| wording.path.head_is(Meaning::ChoosesAction));
    let named = wording.heads().filter(|head| !is_only_whom_it_is_for(wording, *head));
    if let Some(costly) = find_harm(named.chain(acted_on), Meaning::Costly) {
        return Some(costly);
    }
    // A summary that has no known verb, as "Ship a build", may be about a job without starting one.
    let named = wording.phrases().into_iter().enumerate().filter(|(at, phrase)| *at == 0 || !phrase.verbs.is_empty());
    let job = named.filter_map(|(_, phrase)| phrase.head()).find(|head| head.is(Meaning::Job))?;
    wording.verb(Meaning::Halts).is_none().then_some((Harm::Run, job))
}

/// `POST /projects/user/{id}`, "Create a project for a user", makes no user.
fn is_only_whom_it_is_for(wording: &Wording, head: Word) -> bool {
    let is_place = wording.place().last().is_some_and(|place| place.is(Meaning::Person));
    let makes_another_thing = wording.summary.opens_with(Meaning::Creates)
        && !wording.summary.opens_with(Meaning::Joins)
        && !wording.summary.head_is(Meaning::Person);
    head.is(Meaning::Person) && wording.picks_one && is_place && makes_another_thing
}
