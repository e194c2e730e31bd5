//! `state` as a table from a system's statuses to a run's states.

use serde_json::Value;

use super::node::{Node, Read};
use crate::expr::Expr;

const STATES: [&str; 5] = ["running", "awaiting_approval", "succeeded", "rejected", "failed"];

pub(super) fn read_state(node: &Node) -> Read<Expr> {
    if !node.value.is_object() {
        return node.expr();
    }
    let example = "write a table, as in `{ of: .body.status, succeeded: done }`, or put jq in single quotes";
    let status = node.get("of").ok_or_else(|| node.mistake(example))?;
    node.only(&[&STATES[..], &["of", "otherwise"]].concat())?;
    status.expr()?;
    node.need("succeeded")?;
    let otherwise = node.maybe("otherwise", Node::text)?.unwrap_or("running");
    if !STATES.contains(&otherwise) {
        return Err(node.at("otherwise").mistake(format!("give one of {}", STATES.join(", "))));
    }
    let mut rows: Vec<(&Value, &str)> = Vec::new();
    for state in STATES {
        for listed in node.get(state).map_or_default(|listed| listed.items()) {
            if listed.value.is_object() || listed.value.is_array() {
                return Err(listed.mistake("a status is a text, a number, true, false or null"));
            }
            if let Some((_, other)) = rows.iter().find(|(status, _)| *status == listed.value) {
                return Err(listed.mistake(format!("this status already means `{other}`")));
            }
            rows.push((listed.value, state));
        }
    }
    let table = serde_json::json!(rows);
    let status = status.source()?;
    node.compile(&format!(
        "first(({status}\n), null) as $_status | first(({table}[] | select(.[0] == $_status) | .[1]), \"{otherwise}\")"
    ))
}
