//! Codex skips a hook until its config.toml trusts it, and knows a hook by its place in hooks.json. So when Enact adds
//! or removes its own, the trust of every hook after it must move along.

use serde_json::{Value, json};
use toml_edit::{DocumentMut, Table, TableLike};

/// Each hook with its key in config.toml.
fn hooks_in(file: &str, text: &str) -> Vec<(String, Value)> {
    let settings: Value = serde_json::from_str(text).unwrap_or_default();
    let mut hooks = Vec::new();
    for (group_at, group) in settings["hooks"]["PreToolUse"].as_array().into_iter().flatten().enumerate() {
        for (at, hook) in group["hooks"].as_array().into_iter().flatten().enumerate() {
            hooks.push((format!("{file}:pre_tool_use:{group_at}:{at}"), json!([group["matcher"], hook])));
        }
    }
    hooks
}

/// The hash of the hook's JSON, filled out and with sorted keys.
fn hash_of(matcher: &Value, hook: &Value) -> String {
    let hook = json!({"async": false, "command": hook["command"], "timeout": hook["timeout"], "type": "command"});
    let identity = json!({"event_name": "pre_tool_use", "hooks": [hook], "matcher": matcher});
    format!("sha256:{}", enact_gateway::sha256(identity.to_string().as_bytes()))
}

/// The text of config.toml once the hooks file, at the path `file`, has gone from `before` to `after`. The person has
/// asked for Enact's `own` hook, and so it is trusted.
pub fn follow(config: &str, file: &str, [before, after]: [&str; 2], own: &Value) -> Result<String, String> {
    let mut document: DocumentMut = config.parse().map_err(|cause: toml_edit::TomlError| cause.message().to_owned())?;
    let mut state: &mut dyn TableLike = document.as_table_mut();
    for name in ["hooks", "state"] {
        // An implicit table is not written out while it is empty.
        let mut implicit = Table::new();
        implicit.set_implicit(true);
        state = state
            .entry(name)
            .or_insert(implicit.into())
            .as_table_like_mut()
            .ok_or(format!("`{name}` is not a table"))?;
    }
    let (before, after) = (hooks_in(file, before), hooks_in(file, after));
    let mut moved = Vec::new();
    for (key, hook) in before.iter().filter(|hook| !after.contains(hook)) {
        let new_key = after.iter().find(|(_, other)| other == hook).map(|(key, _)| key);
        moved.extend(new_key.zip(state.remove(key)));
    }
    for (key, trust) in moved {
        state.insert(key, trust);
    }
    for (key, hook) in after.iter().filter(|(_, hook)| hook[1] == *own) {
        state.entry(key).or_insert(toml_edit::table())["trusted_hash"] = toml_edit::value(hash_of(&hook[0], own));
    }
    // The library ends every line, and with LF.
    let mut text = document.to_string().replace("\r\n", "\n");
    if !config.is_empty() && !config.ends_with('\n') {
        text.truncate(text.trim_end_matches('\n').len());
    }
    Ok(if config.contains("\r\n") { text.replace('\n', "\r\n") } else { text })
}

#[test]
fn the_users_own_hook_stays_trusted_when_enacts_goes() {
    let (own, mine) = (json!({"command": "enact", "timeout": 10}), json!({"command": "mine"}));
    let file = |hooks: &[&Value]| {
        json!({"hooks": {"PreToolUse": Vec::from_iter(hooks.iter().map(|hook| json!({"hooks": [hook]})))}}).to_string()
    };
    let config = "model = \"a\"\r\n\r\n[hooks.state.\"f:pre_tool_use:0:0\"]\r\ntrusted_hash = \"mine\"";
    let added = follow(config, "f", [&file(&[&mine]), &file(&[&own, &mine])], &own).unwrap();
    assert!(
        added.contains("1:0\"]\r\ntrusted_hash = \"mine\"") && added.contains("0:0\"]\r\ntrusted_hash = \"sha256:"),
        "{added}"
    );
    assert_eq!(follow(&added, "f", [&file(&[&own, &mine]), &file(&[&mine])], &own).unwrap(), config);
}
