//! The few GETs that are not reads: those that act, and those that are there to return a secret.
//!
//! A read that asks for confirmation is a nuisance every day, so the evidence has to be plain. The command's name is
//! none: `release rollback` may well start by reading the release.

use super::tables::Meaning;
use super::wording::Wording;
use super::words::{self, Word};
use super::{Grade, Harm, Operation, secrets, writes};
use crate::risk::Risk;

/// Verbs that are still known with no break after them, as in `revertcoderelease`.
const RUN_TOGETHER_VERBS: [&str; 5] = ["delete", "remove", "revert", "rollback", "undo"];

pub fn grade(operation: &Operation, wording: &Wording) -> Grade {
    if operation.method != "GET" {
        return Grade::read();
    }
    if acts(wording) {
        let grade = writes::grade(operation, wording);
        // `/report/generate` only works something out, where `/token/generate` hands out access.
        let only_computes = wording.path.opens_with(Meaning::Computes) && grade.risk != Risk::High;
        return if only_computes { Grade::read() } else { grade.guessed() };
    }
    if let Some(verb) = run_together_verb(wording) {
        return Grade::high(Harm::Lost, verb.written).guessed();
    }
    match secrets::returned(wording) {
        Some(secret) => Grade::high(Harm::Exposed, secret.written).guessed(),
        None => Grade::read(),
    }
}

fn acts(wording: &Wording) -> bool {
    let (path, summary) = (&wording.path, &wording.summary);
    if words::has(&path.verbs, Meaning::Asks) {
        return false;
    }
    let summary_asks = words::has(&summary.verbs, Meaning::Asks);
    let summary_acts = !summary_asks && summary.verbs.iter().any(Word::is_change);
    let Some(verb) = path.verbs.first() else {
        // With only the summary to go by, the verb must destroy, and the path must not look like a resource's.
        let is_resource = wording.picks_one || path.head().is_some_and(|head| head.is_plural);
        let is_record = path.head_is(Meaning::Minor) || summary.head_is(Meaning::Minor);
        let is_plain = |verb: &Word| verb.is_destructive() && !verb.is(Meaning::AlsoNoun);
        return summary_acts && !is_resource && !is_record && summary.verbs.iter().any(is_plain);
    };
    if verb.is(Meaning::AlsoNoun) {
        // `GET /pulls/1/merge` only checks, so the summary has to agree.
        return summary_acts && summary.verbs.iter().any(|said| said.is_form_of(verb) || !said.is(Meaning::AlsoNoun));
    }
    // `/update-history` is a thing, but `/uninstall` acts whatever its summary says.
    let stands_alone = matches!(wording.last_segment[..], [only] if only.is_verb());
    let names_record = !stands_alone && path.head_is(Meaning::Minor) && !summary_acts;
    !names_record && (!summary_asks || (stands_alone && verb.is_destructive()))
}

fn run_together_verb<'a>(wording: &Wording<'a>) -> Option<Word<'a>> {
    let word = *wording.last_segment.first()?;
    // `deleted` and `deleteditems` describe things.
    let is_object = |rest: &str| rest.len() > 3 && !rest.starts_with('d') && !rest.starts_with("ed");
    let has_verb = RUN_TOGETHER_VERBS.iter().any(|verb| word.written.strip_prefix(verb).is_some_and(is_object));
    (has_verb && !wording.summary.opens_with(Meaning::Asks)).then_some(word)
}
