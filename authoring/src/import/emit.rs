//! Writes a manifest as YAML that reads as if a person had written it.

use std::fmt::Write;

use serde_json::Value;

const WIDTH: usize = 140;

pub fn manifest(value: &Value) -> String {
    let mut text =
        String::from("# Imported from an API description. Edit it freely: importing again keeps your edits.\n");
    for (key, member) in value.as_object().into_iter().flatten() {
        match member.as_object().filter(|_| key == "commands") {
            Some(commands) => {
                text += "\ncommands:";
                commands.iter().for_each(|(name, command)| text += &format!("\n{}", block(name, command, 2)));
            }
            None => text += &entry(key, member, 0),
        }
    }
    text
}

/// `key: value`, on one line if that is short enough.
pub fn entry(key: &str, value: &Value, indent: usize) -> String {
    let line = format!("{:indent$}{}: {}\n", "", scalar(key, false), flow(value, false));
    let nests =
        value.as_object().is_some_and(|members| !members.is_empty()) || value.get(0).is_some_and(Value::is_object);
    if nests && (line.len() > WIDTH || key == "args" || value.is_array()) { block(key, value, indent) } else { line }
}

pub fn block(key: &str, value: &Value, indent: usize) -> String {
    let mut text = format!("{:indent$}{}:\n", "", scalar(key, false));
    for item in value.as_array().into_iter().flatten() {
        writeln!(text, "{:indent$}  - {}", "", flow(item, false)).expect("a string takes any text");
    }
    value.as_object().into_iter().flatten().for_each(|(key, member)| text += &entry(key, member, indent + 2));
    text
}

fn flow(value: &Value, is_inside: bool) -> String {
    match value {
        Value::String(text) => scalar(text, is_inside),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(|item| flow(item, true)).collect::<Vec<_>>().join(", "))
        }
        Value::Object(members) if members.is_empty() => "{}".to_owned(),
        Value::Object(members) => format!(
            "{{ {} }}",
            members
                .iter()
                .map(|(key, member)| format!("{}: {}", scalar(key, true), flow(member, true)))
                .collect::<Vec<_>>()
                .join(", ")
        ),
        other => other.to_string(),
    }
}

/// Bare where YAML could not read it as anything else.
fn scalar(text: &str, is_inside: bool) -> String {
    let is_word =
        ["true", "false", "null", "yes", "no", "on", "off", "y", "n", ".inf", ".nan", "inf", "nan", "infinity"]
            .iter()
            .any(|word| text.eq_ignore_ascii_case(word));
    let starts_safely = text.starts_with(char::is_alphabetic)
        || (text.starts_with(['.', '/', '_']) && text[1..].starts_with(char::is_alphabetic));
    let is_risky = |c: char| (is_inside && ",[]{}?".contains(c)) || (c.is_whitespace() && c != ' ');
    if text.contains(|c: char| c.is_control() || enact_contract::text::is_invisible(c)) {
        let escape = |c: char| {
            if c.is_control() || (enact_contract::text::is_invisible(c) && (c as u32) < 0x10000) {
                format!("\\u{:04X}", c as u32)
            } else {
                c.to_string()
            }
        };
        format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").chars().map(escape).collect::<String>())
    } else if starts_safely
        && !is_word
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !text.contains(" #")
        && !text.contains(is_risky)
    {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', "''"))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use serde_json::json;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 2000, ..Config::default() })]
        #[test]
        fn any_text_reads_back_as_it_was(text in r#"(a|é|1|\.|:|#| |'|"|\\|,|\[|\{|-|\?|\n|\t|\u{85}|\u{2028}|null|No|~|&|\*|!|%|@|`|\||>|<<|_){0,5}"#) {
            let value = json!({"bare": text, "inside": [text, {"a": text}], "commands": {"c": {"args": {text.clone() + "k": {"description": text}}}}});
            prop_assert_eq!(enact_contract::yaml::parse("a", &super::manifest(&value)).unwrap(), value);
        }
    }
}
