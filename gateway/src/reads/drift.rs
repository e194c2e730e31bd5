//! Whether a live reply still has the shape of its example.

use enact_contract::json::Json;
use enact_contract::manifest::{Command, Example};

/// How the reply no longer looks like the example's, in a way that the command's callers would notice.
pub fn drift(command: &Command, example: &Example, live: &Json) -> Option<String> {
    let expected = &example.replies.last()?.first()?.body;
    let mut readers = command.output.iter().chain(command.steps.iter().flat_map(|step| &step.output)).peekable();
    let passes_through = readers.peek().is_none();
    let sources: String = readers
        .chain(command.paging.iter().flat_map(|paging| &paging.items))
        .map(|expr| format!("{} ", expr.source()))
        .collect();
    let matters = |name: &str| {
        passes_through || sources.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name)
    };
    differ("the reply", expected, std::slice::from_ref(live), &matters)
}

/// `live` are all the values that stand where `expected` does: a member may be left out of some items, but not of all.
fn differ(place: &str, expected: &Json, live: &[Json], matters: &impl Fn(&str) -> bool) -> Option<String> {
    let kind = |value: &Json| if value.is_scalar() { "plain value" } else { value.kind() };
    let live: Vec<Json> = live.iter().filter_map(|value| value.clone().some()).collect();
    if expected.is_null() || live.is_empty() {
        return None;
    }
    if !live.iter().any(|value| kind(value) == kind(expected)) {
        return Some(format!("{place} was a JSON {} and is now a JSON {}", kind(expected), kind(&live[0])));
    }
    if let Some(items) = expected.items() {
        return differ(
            &format!("an item of {place}"),
            items.first()?,
            &live.iter().flat_map(Json::spread).collect::<Vec<_>>(),
            matters,
        );
    }
    expected.entries().into_iter().filter(|(name, value)| !value.is_null() && matters(name)).find_map(
        |(name, value)| match live.iter().any(|own| own.has(&name)) {
            true => differ(
                &format!("`{name}` in {place}"),
                &value,
                &live.iter().map(|own| own.get(&name)).collect::<Vec<_>>(),
                matters,
            ),
            false => Some(format!("{place} no longer has `{name}`")),
        },
    )
}
