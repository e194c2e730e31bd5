//! What stands beside a list's items, and is kept with them.

use std::collections::HashSet;

use super::names::{self, is_one_of};
use crate::json::Json;

/// Arrays are joined, without repeats; of anything else, the later stands.
pub fn merged(earlier: Json, later: Json) -> Json {
    if let Some((earlier, later)) = earlier.items().zip(later.items()) {
        let known: HashSet<String> = earlier.iter().map(Json::to_string).collect();
        return Json::array(
            earlier.into_iter().chain(later.into_iter().filter(|item| !known.contains(&item.to_string()))),
        );
    }
    if !earlier.is_object() || !later.is_object() {
        return later;
    }
    let mut both = earlier.clone();
    later.entries().into_iter().for_each(|(name, value)| both.set(&name, merged(earlier.get(&name), value)));
    both
}

/// The members beside a page's items that are more than its counts and cursors.
pub fn beside(body: &Json, items: &Json) -> Vec<(String, Json)> {
    let mut kept = Vec::new();
    for (name, value) in body.entries() {
        let is_empty = value.is_null() || value.items().is_some_and(|items| items.is_empty());
        if value.entries().iter().any(|(_, member)| member == items) {
            kept.extend(beside(&value, items));
        } else if value != *items && !is_empty && !names::is_bookkeeping(&name) && !is_one_of(&name, names::ENVELOPE) {
            kept.push((name, value));
        }
    }
    kept
}
