//! The five tools. Each call of one is a command line, so that it is read as the client's would be.

use enact_contract::argv::Line;
use enact_contract::json::Json;
use enact_contract::text::nearest;
use enact_contract::{Error, Result, args};
use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use serde_json::{Value, json};

/// Inputs that are not flags.
const OWN_INPUTS: [&str; 4] = ["words", "command", "args", "run"];

pub struct ToolCall {
    pub line: Line,
    /// As `--input` would give them.
    pub args: Json,
    pub only_reads: bool,
}

fn tool(name: &'static str, about: &'static str, required: &[&str], inputs: Value) -> Tool {
    let schema = json!({"type": "object", "properties": inputs, "required": required, "additionalProperties": false});
    let annotations = ToolAnnotations::new().read_only(name != "write").destructive(name == "write");
    let annotations = annotations.idempotent(name != "write").open_world(matches!(name, "read" | "write"));
    Tool::new(name, about, schema.as_object().cloned().unwrap_or_default()).annotate(annotations)
}

pub fn all() -> Vec<Tool> {
    let input = |kind: &str, about: &str| json!({"type": kind, "description": about});
    let call = |more: Value| {
        let mut inputs = json!({
            "command": input("string", "The command's words, such as `issue list`; or its whole line, with flags"),
            "args": input("object", "Its arguments, as `describe` gives their schema"),
            "env": input("string", "The system's environment"),
            "app": input("string", "The app, where no folder says which"),
            "fields": input("string", "Keep only these members of data, as in `number,user.login`"),
            "intent": input("string", "Why, for the confirmation page and the trace"),
        });
        more.as_object().into_iter().flatten().for_each(|(name, input)| inputs[name] = input.clone());
        inputs
    };
    vec![
        tool(
            "search",
            "Find the command for a task, in English or Chinese.",
            &["words"],
            json!({"words": input("string", "What you want to do")}),
        ),
        tool(
            "describe",
            "Show a command's arguments and risk, or a plugin's commands. With no command, the plugins.",
            &[],
            json!({"command": input("string", "A plugin, or a command such as `issue create`")}),
        ),
        tool(
            "read",
            "Run a command that changes nothing. A write is refused.",
            &["command"],
            call(json!({
                "limit": input("integer", "How many items of a list; 50 by default"),
                "cursor": input("string", "From meta.cursor, to go on with a list"),
            })),
        ),
        tool(
            "write",
            "Run a command that changes something. A high-risk one answers with a confirm_url, where only the user can confirm it.",
            &["command"],
            call(json!({
                "confirm": input("boolean", "The user asked for this change. Medium risk needs it"),
                "dry_run": input("boolean", "Show the requests, and send no write"),
                "idempotency_key": input("string", "A repeat with this key returns the first result"),
            })),
        ),
        tool(
            "wait",
            "Wait until a run ends or newly needs a person, for 50 seconds at most. Call it again while meta.done is false, unless meta.accepted is true.",
            &["run"],
            json!({"run": input("string", "From meta.run"), "timeout": input("integer", "Seconds")}),
        ),
    ]
}

pub fn read(tool: &Tool, mut inputs: JsonObject) -> Result<ToolCall> {
    inputs.retain(|_, value| !value.is_null());
    let known = &tool.input_schema["properties"];
    let mut flags = Vec::new();
    for (name, value) in &inputs {
        let (value, kind) = (Json::of(value), known[name]["type"].as_str());
        let names = || known.as_object().into_iter().flat_map(|known| known.keys().map(String::as_str));
        let kind = kind.ok_or_else(|| {
            Error::invalid(format!("the tool has no input `{name}`"))
                .suggest(nearest(name, names()), format!("it takes {}", names().collect::<Vec<_>>().join(", ")))
        })?;
        if kind != value.kind() {
            return Err(Error::invalid(format!("`{name}` must be of type {kind}")));
        }
        if !OWN_INPUTS.contains(&name.as_str()) && inputs[name] != false {
            flags.extend(args::flag_words(&args::kebab(name), &value).chunks(2).map(|flag| flag.join("=")));
        }
    }
    let is_absent = |name: &&Value| !inputs.contains_key(name.as_str().unwrap_or_default());
    if let Some(name) = tool.input_schema["required"].as_array().into_iter().flatten().find(is_absent) {
        return Err(Error::invalid(format!("the tool needs {name}")));
    }
    let text = |name: &str| inputs.get(name).and_then(Value::as_str).unwrap_or_default();
    let fixed = |words: &[&str]| words.iter().map(|word| (*word).to_owned()).collect();
    let line: [Vec<String>; 3] = match &*tool.name {
        "search" => [fixed(&["search"]), flags, fixed(&["--", text("words")])],
        "wait" => [fixed(&["run", "wait"]), flags, fixed(&["--", text("run")])],
        "describe" => [fixed(&["--help"]), flags, words_of(text("command"))?],
        _ => [Vec::new(), flags, words_of(text("command"))?],
    };
    let args = inputs.get("args").map(Json::of).unwrap_or_default();
    Ok(ToolCall { line: Line::new(line.concat()), args, only_reads: tool.name != "write" })
}

fn words_of(line: &str) -> Result<Vec<String>> {
    let mistake =
        |cause| Error::invalid(format!("`command` {cause}")).hint("give free text in `args`, where it needs no quotes");
    let mut words = shlex::split(line).ok_or_else(|| mistake("has a quote that is never closed"))?;
    // A shell would drop the rest of `--body see #12` without a word.
    if line.matches('#').count() != words.iter().map(|word| word.matches('#').count()).sum::<usize>() {
        return Err(mistake("has a # outside quotes"));
    }
    words.drain(..usize::from(words.first().is_some_and(|first| first == "enact")));
    Ok(words)
}
