//! The arguments that make an ordinary write harmful, such as `private: false` or `role`.

use serde_json::{Value, json};

use super::tables::Meaning;
use super::wording::Wording;
use super::words::{self, Word};
use super::{Grade, Harm, Operation, Trigger};
use crate::args::Arg;
use crate::json::Json;
use crate::text::shorten;

/// Gives a medium write its triggers. If every call must give one of them, the write is simply high.
pub fn add(mut grade: Grade, operation: &Operation, wording: &Wording) -> Grade {
    let verbs = wording.main_verbs();
    let is_new = !verbs.is_empty() && verbs.iter().all(|verb| verb.is(Meaning::Creates));
    for arg in operation.args {
        let name = words::split(&arg.name);
        let Some((harm, values)) = harmful_values(arg, &name) else { continue };
        // The `{owner}` of a path says which thing is changed, not what it becomes.
        if operation.has_in_path(arg) && values.is_empty() {
            continue;
        }
        if is_new && values.is_empty() && name.last().is_some_and(|head| head.is(Meaning::HandsOver)) {
            continue;
        }
        // A list that must be given may still be empty.
        let is_always_given = arg.is_needed() && arg.kind() != Some("array");
        if values.is_empty() && is_always_given {
            return Grade::high(harm, &arg.name);
        }
        grade.high_when.push(Trigger { arg: arg.name.clone(), values });
    }
    grade
}

/// For a GET that must be told what to do, and can be told something harmful.
pub fn chooses_harm(arg: &Arg) -> bool {
    let name = words::split(&arg.name);
    let [only] = &name[..] else { return false };
    let is_destructive = |choice: &Value| harm_of_choice(choice, only) == Some(Harm::Lost);
    arg.required && only.is(Meaning::ChoosesAction) && choices(arg).iter().any(is_destructive)
}

/// A harmful switch or choice inside an argument, where no schema names it: `private: false`, at any depth.
pub fn found_inside(value: &Json) -> Option<String> {
    // An edit of JSON Patch names its member by a path.
    let patched = value
        .get("path")
        .as_str()
        .and_then(|path| path.rsplit('/').next())
        .map(|name| (name.to_owned(), value.get("value")));
    let members = value.entries();
    if let Some((name, member)) = members.iter().chain(&patched).find(|(name, member)| is_harmful_member(name, member))
    {
        return Some(format!("{}: {}", shorten(name, 40), shorten(&member.text(), 40)));
    }
    let inner = members.into_iter().map(|(_, member)| member).chain(value.items().into_iter().flatten());
    inner.filter(|inner| !inner.is_scalar()).find_map(|inner| found_inside(&inner))
}

fn is_harmful_member(name: &str, value: &Json) -> bool {
    let name = words::split(name);
    let (Some(head), true) = (name.last(), name.len() <= 2) else { return false };
    match value.as_str() {
        None => value.kind() == "boolean" && harmful_position(&name).is_some_and(|(_, is_on)| is_on == value.is_true()),
        Some(text) if head.is(Meaning::ChoosesAudience) => text.eq_ignore_ascii_case("public"),
        Some(text) => head.is(Meaning::ChoosesAction) && text.eq_ignore_ascii_case("delete"),
    }
}

/// No values means any value.
fn harmful_values(arg: &Arg, name: &[Word]) -> Option<(Harm, Vec<Value>)> {
    if is_switch(arg, name) {
        return harmful_position(name).map(|(harm, is_on)| (harm, switch_values(arg, is_on)));
    }
    let head = name.last()?;
    // A role that is given by its number is nearly always a thing's, as a device's or a network's.
    if arg.name.eq_ignore_ascii_case("role") && arg.kind() == Some("integer") {
        return None;
    }
    if let Some(harm) = head.harm_in(Meaning::HarmfulArgument) {
        return Some((harm, Vec::new()));
    }
    if head.is(Meaning::ChoosesAudience) && choices(arg).is_empty() {
        let spellings = vec![json!("public")];
        // Nothing says which number means "public".
        return Some((Harm::Exposed, if arg.kind() == Some("integer") { Vec::new() } else { spellings }));
    }
    if head.is(Meaning::ChoosesAudience) || head.is(Meaning::ChoosesAction) || head.is(Meaning::ChoosesState) {
        let harm = choices(arg).iter().find_map(|choice| harm_of_choice(choice, head))?;
        let harmful = choices(arg).iter().filter(|choice| harm_of_choice(choice, head).is_some());
        return Some((harm, harmful.cloned().collect()));
    }
    None
}

/// Some APIs take their yes or no as text or as a number.
fn is_switch(arg: &Arg, name: &[Word]) -> bool {
    if arg.kind() == Some("boolean") {
        return true;
    }
    let [only] = name else { return false };
    let is_named_as_one = only.is(Meaning::Safeguard) || only.harm_in(Meaning::HarmfulSwitch).is_some();
    // An `owner` that is text names someone.
    is_named_as_one && only.harm_in(Meaning::HarmfulArgument).is_none()
}

/// A switch's harm, and whether it does that harm when on.
fn harmful_position(name: &[Word]) -> Option<(Harm, bool)> {
    let is_negated = words::has(name, Meaning::Negates);
    // A long name is about its last word: `members_can_create_public_pages` makes nothing public.
    let is_short = name.len() <= 2;
    let telling = if is_short { name } else { &name[name.len() - 1..] };
    if words::has(telling, Meaning::Safeguard) {
        return Some((Harm::Exposed, is_negated));
    }
    if is_negated {
        return None;
    }
    if is_short && name.first()?.is_destructive() {
        return Some((Harm::Lost, true));
    }
    let (harm, _) = words::find_harm(telling.iter().copied(), Meaning::HarmfulSwitch)?;
    Some((harm, true))
}

fn switch_values(arg: &Arg, is_on: bool) -> Vec<Value> {
    match (arg.kind(), is_on) {
        (Some("boolean"), _) => vec![json!(is_on)],
        (_, true) => vec![json!(true), json!(1), json!("yes"), json!("y"), json!("t"), json!("on")],
        (_, false) => vec![json!(false), json!(0), json!("no"), json!("n"), json!("f"), json!("off")],
    }
}

fn choices(arg: &Arg) -> &[Value] {
    let of_items = || arg.schema.get("items")?.get("enum");
    arg.schema.get("enum").or_else(of_items).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

fn harm_of_choice(choice: &Value, name: &Word) -> Option<Harm> {
    let first = *words::split(choice.as_str()?).first()?;
    if let Some(harm) = first.harm_in(Meaning::HarmfulValue) {
        return Some(harm);
    }
    // `action: release` does something, where `type: release` only sorts.
    if first.is(Meaning::AlsoNoun) && !name.is(Meaning::ChoosesAction) {
        return None;
    }
    if first.is_destructive() { Some(Harm::Lost) } else { first.harm_in(Meaning::Harms) }
}
