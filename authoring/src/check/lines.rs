//! Every `enact` line in a skill is read as the real command line would be, so that no skill teaches a flag that is gone.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use enact_contract::argv::Line;
use enact_contract::json::Json;
use enact_contract::manifest::{Package, is_name};
use enact_contract::text::shorten;
use enact_contract::usage::{Entry, Usage};
use enact_contract::{Error, Result, builtins};

use super::{Finding, texts};
use crate::skills::Files;

/// By plugin.
pub type Commands = HashMap<String, Vec<Arc<Usage>>>;

/// What follows `enact` in each code span and each line of a code block, with its line number.
fn lines_of(text: &str) -> Vec<(usize, String)> {
    let (mut found, mut is_fenced, mut lines) = (Vec::new(), false, text.lines().zip(1..));
    while let Some((line, number)) = lines.next() {
        is_fenced ^= line.trim_start().starts_with("```");
        let mut line = line.to_owned();
        // A command goes on after a backslash, and a span after the end of its line.
        while if is_fenced { line.ends_with('\\') } else { !line.contains("```") && line.matches('`').count() % 2 == 1 }
        {
            let Some((next, _)) = lines.next().filter(|(next, _)| !next.trim().is_empty()) else { break };
            line = format!("{} {next}", line.trim_end_matches('\\'));
        }
        let spans: Vec<&str> = if is_fenced { vec![&line] } else { line.split('`').skip(1).step_by(2).collect() };
        let commands = spans.into_iter().filter_map(|span| span.trim().trim_start_matches("$ ").strip_prefix("enact "));
        found.extend(commands.map(|command| (number, command.replace("\\|", "|"))));
    }
    found
}

fn pages(files: &Files) -> impl Iterator<Item = (&str, usize, String)> {
    let pages = texts(files).filter(|(path, _)| path.ends_with(".md"));
    pages.flat_map(|(path, text)| lines_of(&text).into_iter().map(move |(number, line)| (path, number, line)))
}

/// The plugins whose commands these files show.
pub fn plugins_named(files: &Files) -> BTreeSet<String> {
    let first_words = pages(files).filter_map(|(.., line)| Line::new(shlex::split(&line)?).words().into_iter().next());
    first_words.filter(|word| is_name(word) && !builtins::is_reserved(word)).collect()
}

/// A shipped plugin that is not among `known` is taken as it ships.
pub fn commands_in(files: &Files, known: &Commands) -> Vec<Finding> {
    let mut known = known.clone();
    for name in plugins_named(files).into_iter().filter(|name| !known.contains_key(name)).collect::<Vec<_>>() {
        if let Some(manifest) = enact_skills::files(&name).and_then(|files| Package::new(files).manifest(&name).ok()) {
            known.insert(name, manifest.commands.into_iter().map(|(command, _)| command.usage).collect());
        }
    }
    let fault = |(path, number, line): (&str, usize, String)| {
        let error = check(&line, &known).err()?;
        let hint = error
            .hint
            .as_ref()
            .filter(|hint| hint.starts_with("did you mean"))
            .map(|hint| format!("; {hint}"))
            .unwrap_or_default();
        Some(
            Finding::new("command", path, format!("`enact {}` does not parse: {error}{hint}", shorten(&line, 80)))
                .at(number),
        )
    };
    pages(files).filter_map(fault).collect()
}

/// `RUN`, `<name>`, `[STATE]`, `open|closed`, `$ID`: it stands for a value, and is none.
fn is_placeholder(word: &str) -> bool {
    let is_capitals = word.contains(|c: char| c.is_ascii_uppercase()) && !word.contains(char::is_lowercase);
    is_capitals || word.starts_with(['<', '$']) || word.contains(['|', '…']) || word.ends_with("...")
}

fn check(text: &str, known: &Commands) -> Result<()> {
    let tokens = shlex::split(text).ok_or_else(|| Error::invalid("a quote is not closed"))?;
    let tokens = tokens
        .into_iter()
        .take_while(|token| !matches!(token.as_str(), "|" | "||" | "&&" | ";" | "&" | ">" | ">>" | "<" | "2>&1"));
    let mut is_partial = false;
    let tokens = tokens.filter(|token| {
        is_partial |= matches!(token.as_str(), "…" | "...");
        !matches!(token.as_str(), "…" | "...")
    });
    let is_optional = |token: &str| {
        token.starts_with("[--") || (token.ends_with(']') && !token.contains('[') && is_placeholder(token))
    };
    let tokens: Vec<String> = tokens
        .map(|token| if is_optional(&token) { token.trim_matches(['[', ']']).to_owned() } else { token })
        .collect();
    let line = Line::new(tokens.clone());
    let words = line.words();
    let Some(plugin) = words.first().filter(|word| !is_placeholder(word)) else { return Ok(()) };
    let own: Vec<Arc<Usage>>;
    let usages = if builtins::is_reserved(plugin) {
        own = builtins::all()
            .iter()
            .filter(|builtin| builtin.name.split(' ').next() == Some(plugin))
            .map(|builtin| builtin.usage())
            .collect();
        &own
    } else {
        known.get(plugin).ok_or_else(|| Error::invalid(format!("there is no command or plugin `{plugin}`")))?
    };
    let starts = |usage: &&Arc<Usage>| {
        usage.words().count() <= words.len() && usage.words().zip(&words).all(|(own, word)| own == word)
    };
    let Some(usage) = usages.iter().find(starts) else {
        let entry = |usage: &Arc<Usage>| Entry {
            name: usage.words().skip(1).collect::<Vec<_>>().join(" "),
            summary: String::new(),
            risk: usage.risk,
        };
        let named: Vec<String> = words[1..].iter().take_while(|word| !is_placeholder(word)).cloned().collect();
        return Entry::below(usages.iter().map(entry).collect(), plugin, &named).map(drop);
    };
    let given = line.read(usage)?;
    // A command's name alone is a mention, and not a call.
    is_partial |= tokens.len() == usage.words().count() || given.is_set("help") || given.text("input").is_some();
    for typed in given.by_argument(usage, &Json::NULL)? {
        let arg = typed.arg;
        if typed.words.is_empty() {
            if arg.is_needed() && typed.file.is_none() && !is_partial {
                return Err(Error::invalid(format!("--{} is required", arg.flag)));
            }
        } else if !typed.words.iter().any(|word| is_placeholder(word)) {
            arg.conform(&arg.from_words(&typed.words)?)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use enact_contract::builtins::Builtin;
    use enact_contract::builtins::declare::{choice, required, run_id, subject, text};
    use enact_contract::risk::Risk;

    use super::*;

    #[test]
    fn a_line_is_found_wherever_markdown_puts_it() {
        let text = "Run `enact a\nb` or `other`.\n```sh\n$ enact c \\\n  --d\n```\n| `enact e f\\|g` |";
        assert_eq!(lines_of(text), [(1, "a b".into()), (4, "c    --d".into()), (7, "e f|g".into())]);
    }

    #[test]
    fn a_line_parses_as_the_command_would_with_room_for_placeholders() {
        builtins::declare_all(&[&[
            Builtin::new("run resolve", "", |usage| {
                usage.arg(run_id()).arg(required(choice("as", "", &["happened", "not-happened"]))).writes(Risk::Medium)
            }),
            Builtin::new("run wait", "", |usage| usage.arg(run_id()).arg(text("timeout", ""))),
            Builtin::new("run status", "", |usage| usage.arg(run_id())),
            Builtin::new("run list", "", |usage| usage),
            Builtin::new("app bind", "", |usage| usage.arg(subject(text("key", "")))),
        ]]);
        let fault = |line: &str| check(line, &Commands::new()).err().map(|error| error.to_string());
        for line in [
            "run resolve",
            "run",
            "run resolve RUN --as happened|not-happened --json | jq .",
            "PLUGIN --help",
            "app bind …",
            "run wait <id> [--timeout SECONDS]",
        ] {
            assert_eq!(fault(line), None, "{line}");
        }
        let wrong = [
            "run resolve RUN --json",
            "run resolve r_1 --as maybe",
            "run wiat RUN",
            "run status A B",
            "run list --opne",
            "relase list",
        ];
        let causes = [
            "--as is required",
            "must be one of",
            "has no command `wiat`",
            "belongs to no flag",
            "has no flag --opne",
            "no command or plugin",
        ];
        wrong.iter().zip(causes).for_each(|(line, cause)| assert!(fault(line).unwrap().contains(cause), "{line}"));
    }
}
