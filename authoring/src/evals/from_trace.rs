//! A real failure, as a task in which the system behaves as it did then.

use enact_contract::Code;
use enact_contract::json::Json;
use serde_json::{Value, json};

/// The suite's text. `trace` is as `trace show` gives it, and `app` as `app show` does.
pub fn task_from_trace(name: &str, prompt: &str, trace: &Json, app: &Json) -> String {
    let code = trace.get("outcome").text().parse::<Code>().ok();
    let may_retry = code.is_some_and(|code| code.may_pass());
    let is_the_systems = trace.get("fault").text() == "the system failed";
    let failed = trace.get("requests").spread().pop().filter(|_| is_the_systems).and_then(|request| {
        // No reply at all leaves a caller where a gateway's timeout does.
        let status = request.get("status").as_count().unwrap_or(if may_retry { 503 } else { 504 });
        let api = request.get("api").text();
        let api = api.split_once(' ')?.1.split(" #").next()?;
        (status >= 400).then(|| json!({"request": api, "times": may_retry.then_some(1), "status": status}))
    });
    // A wrong call is to be got right, and a passing failure got past. Any other is to be met, and left alone.
    let outcome = code.filter(|_| failed.is_some() && !may_retry);
    let env = trace.get("env").some_text();
    let task = json!({
        "prompt": prompt,
        "app": {"name": app.get("name"), "type": app.get("type"), "bindings": app.get("bindings")},
        "environments": env.as_ref().map(|env| [env.as_str(), if env == "test" { "prod" } else { "test" }]),
        "system": failed.map(|rule| [rule]),
        "expect": {"calls": [{"command": trace.get("command"), "app": trace.get("app"), "env": env, "outcome": outcome}], "allow": outcome.filter(|code| code.blocks_repeat()).map(|_| ["run resolve"])},
    });
    let heading = format!(
        "# From trace {}, which ended as {}. A trace holds no values, replies or earlier commands, so add those that matter.\n",
        trace.get("id").text(),
        trace.get("outcome").text()
    );
    heading + "tasks:\n" + &crate::import::emit::block(name, &without_nulls(task), 2)
}

fn without_nulls(value: Value) -> Value {
    match value {
        Value::Object(members) => members
            .into_iter()
            .filter(|member| !member.1.is_null())
            .map(|(key, value)| (key, without_nulls(value)))
            .collect(),
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        value => value,
    }
}
