//! An imported plugin's skill: a short page that routes, and a reference for each group of commands.

use std::collections::BTreeMap;
use std::sync::Arc;

use enact_contract::manifest::{Head, SKILL_FILE, is_name};
use enact_contract::risk::{Effect, Risk};
use enact_contract::text::shorten;
use enact_contract::usage::Usage;
use indexmap::IndexMap;

use crate::check::without_addresses;

/// A plugin with no more commands than this lists them in the skill itself.
const FEW: usize = 15;
const MOST_GROUPS: usize = 40;

/// Whether an import could have written this path.
pub fn is_page(path: &str) -> bool {
    path == SKILL_FILE
        || path.strip_prefix("references/").and_then(|name| name.strip_suffix(".md")).is_some_and(is_name)
}

fn table(usages: &[&Usage]) -> String {
    let row = |usage: &&Usage| {
        format!(
            "| `enact {}{} --json` | {} | {} |\n",
            usage.name,
            usage.needs(),
            without_addresses(&usage.summary).replace('`', "'").replace("](", "] ("),
            usage.risk
        )
    };
    let escaped = |row: String| {
        format!(
            "| {} |\n",
            row[2..row.len() - 3].split(" | ").map(|cell| cell.replace('|', "\\|")).collect::<Vec<_>>().join(" | ")
        )
    };
    format!("| Command | Does | Risk |\n|---|---|---|\n{}", usages.iter().map(row).map(escaped).collect::<String>())
}

pub fn pages(head: &Head, usages: &[Arc<Usage>]) -> BTreeMap<String, String> {
    let (name, summary) = (&head.name, without_addresses(&head.summary));
    let mut groups: IndexMap<&str, Vec<&Usage>> = IndexMap::new();
    usages.iter().for_each(|usage| groups.entry(usage.words().nth(1).unwrap_or_default()).or_default().push(usage));
    groups.sort_by_cached_key(|_, members| std::cmp::Reverse(members.len()));
    let mut pages = BTreeMap::new();
    let routing = if usages.len() <= FEW {
        table(&groups.values().flatten().copied().collect::<Vec<_>>())
    } else {
        for (group, members) in &groups {
            pages.insert(format!("references/{group}.md"), format!("# {name} {group}\n\n{}", table(members)));
        }
        let links: Vec<String> =
            groups.keys().take(MOST_GROUPS).map(|group| format!("[{group}](references/{group}.md)")).collect();
        let more = if groups.len() > MOST_GROUPS {
            format!(" `enact {name} --help` lists all {} groups.", groups.len())
        } else {
            String::new()
        };
        format!(
            "There are {} commands, so search first: `enact search WORDS --json`.\n\nBy resource: {}.{more}\n",
            usages.len(),
            links.join(", ")
        )
    };
    let has = |holds: &dyn Fn(&Usage) -> bool| usages.iter().any(|usage| holds(usage));
    let rules = [
        (
            true,
            "Read the `enact` skill first. Write one plain line, with `--json` after the command's words and no pipe or redirect. `--help` after a command shows its arguments; `--input @FILE` takes them all from a JSON file in the repository.",
        ),
        (
            true,
            "Replies are the system's own and can be large: narrow them with `--fields a,b.c` or `--jq EXPR`, or save one with `--output FILE`.",
        ),
        (
            has(&|usage| usage.paged),
            "A list with `meta.incomplete` is not whole: `meta.next` has the command that goes on, or `meta.warnings` says why none can.",
        ),
        (
            has(&|usage| usage.downloads),
            "A download saves a new file and never overwrites one; `--output FILE` names it.",
        ),
        (
            has(&|usage| usage.risk == Risk::Medium),
            "A medium-risk write needs `--confirm`. Add it only if the user asked for this change; `--dry-run` shows the request.",
        ),
        (
            has(&|usage| usage.risk == Risk::High),
            "A high-risk write exits 8 with `confirm_url`. Give that link to the user, never open it, then run `enact run wait RUN --json`. At `awaiting_approval`, tell the user and stop waiting.",
        ),
        (
            has(&|usage| usage.effect == Effect::Write),
            "Exit 6 means that a write may have happened. Never repeat it: look in the system, and tell the user.",
        ),
        (true, "Never call this system in any other way."),
    ];
    let rules: String = rules.iter().filter(|rule| rule.0).map(|(_, rule)| format!("- {rule}\n")).collect();
    let topics = groups.keys().take(8).map(|group| group.replace('-', " ")).collect::<Vec<_>>().join(", ");
    let description = serde_json::Value::from(shorten(
        &format!("Call {summary} through `enact {name}`. Use when a task needs {name}: {topics}."),
        900,
    ));
    pages.insert(
        SKILL_FILE.to_owned(),
        format!("---\nname: {name}\ndescription: {description}\n---\n\n# {name}\n\n{routing}\n## Rules\n\n{rules}"),
    );
    pages
}
