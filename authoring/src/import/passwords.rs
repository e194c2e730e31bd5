//! Passwords inside an object argument. They have no flag of their own that could be marked as secret.

use std::collections::VecDeque;

use serde_json::{Value, json};

use super::Description;

/// A schema may hold itself, so the search has to end somewhere.
const DEEPEST: usize = 6;
const MOST_PLACES: usize = 2000;

/// Most descriptions have none, and then no argument needs to be searched.
pub fn has_any(part: &Value) -> bool {
    match part {
        Value::Object(members) => part["format"] == "password" || members.values().any(has_any),
        Value::Array(items) => items.iter().any(has_any),
        _ => false,
    }
}

/// The way to each password inside `argument`, which is an expression for a value of these schemas.
pub fn inside<'a>(description: &'a Description, argument: String, schemas: Vec<&'a Value>) -> Vec<String> {
    let (mut found, mut places) = (Vec::new(), VecDeque::from([(argument, schemas, 0)]));
    for _ in 0..MOST_PLACES {
        let Some((way, schemas, depth)) = places.pop_front() else { break };
        let flat = description.flatten(&schemas);
        if depth > 0 && flat.fact("format").is_some_and(|format| format == "password") {
            found.push(way);
        } else if depth < DEEPEST {
            let members =
                flat.properties.into_iter().map(|(name, member)| (format!("{way}[{}]?", json!(name)), member));
            let items = (!flat.items.is_empty()).then(|| (format!("{way}[]?"), flat.items));
            places.extend(members.chain(items).map(|(way, schemas)| (way, schemas, depth + 1)));
        }
    }
    found
}
