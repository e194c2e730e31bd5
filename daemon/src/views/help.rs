//! Help, for a person or an agent reading text.

use enact_contract::args::Arg;
use enact_contract::risk::{Effect, Risk};
use enact_contract::text::{shorten, visible};
use enact_contract::usage::{Entry, Usage};

use super::table::described;
use super::{Emphasis, Style};

/// Shared among a command's arguments, so that help fits an agent's context.
const HELP_CHARACTERS: usize = 6000;

fn section(title: &str, body: &str, style: &Style) -> String {
    if body.trim().is_empty() {
        String::new()
    } else {
        format!("\n{}\n{}", style.paint(Emphasis::Strong, title), visible(body))
    }
}

fn entries(entries: &[Entry], style: &Style) -> String {
    let row = |entry: &Entry| {
        let risk = if entry.risk == Risk::Low { String::new() } else { format!(" [{}]", entry.risk) };
        (entry.name.clone(), format!("{}{risk}", visible(&entry.summary)))
    };
    described(entries.iter().map(row), style)
}

pub fn root_help(plugins: &[Entry], builtins: &[Entry], style: &Style) -> String {
    let plugins = if plugins.is_empty() {
        "  None yet: `enact plugin list` shows those that ship with Enact.\n".to_owned()
    } else {
        entries(plugins, style)
    };
    let flags = [
        ("--json", "Print one line of JSON, for agents and scripts"),
        ("--fields a,b.c  --jq EXPR", "Narrow the data"),
        ("--env NAME  --app NAME", "Say which environment, and which app"),
        ("--dry-run", "Show a write and its risk, and send nothing"),
        ("--confirm", "Mean a medium-risk write; a high-risk one waits for a person"),
        ("--reveal", "Show the secrets in an answer, once a person has confirmed it"),
        ("--wait[=SECONDS|end]", "Follow a run"),
        ("--intent TEXT", "Say why, for the confirmation page"),
        ("--idempotency-key KEY", "Make a repeat return the first result"),
        ("--input @FILE  --NAME-file PATH", "Read all arguments, or one, from a file"),
        (
            "--output FILE  --max-size SIZE",
            "Save the data or the download to a new file; raise a download's cap of 64 MiB",
        ),
        ("--limit N  --max-pages N  --cursor C", "Bound a list, or go on with it"),
    ];
    let flags = described(flags.map(|(flag, about)| (flag.to_owned(), about.to_owned())), style);
    let sections = [
        section("Plugins", &plugins, style),
        section("Commands", &entries(builtins, style), style),
        section("Flags for every command", &flags, style),
    ];
    format!(
        "Enact calls your systems for you and your agents: checked, confirmed and on record.\n\nUsage: enact PLUGIN COMMAND [ARGUMENTS]\n{}\nNew here? Try `enact demo`.\n",
        sections.concat()
    )
}

pub fn group_help(name: &str, summary: &str, commands: &[Entry], style: &Style) -> String {
    let summary = if summary.is_empty() { String::new() } else { format!("{}\n\n", visible(summary)) };
    format!(
        "{summary}Usage: enact {name} COMMAND [ARGUMENTS]\n{}\n`enact {name} COMMAND --help` shows a command's arguments.\n",
        section("Commands", &entries(commands, style), style)
    )
}

/// `room` is how many characters its description, and its shape, may take.
fn argument(arg: &Arg, room: usize) -> (String, String) {
    let name = if arg.positional {
        format!("{} or --{} {}", arg.flag.to_uppercase(), arg.flag, arg.placeholder())
    } else {
        format!("--{} {}", arg.flag, arg.placeholder())
    };
    let source =
        arg.from.as_ref().map(|from| if from.contains(".app") { "filled from the app" } else { "filled for you" });
    let default =
        arg.schema.get("default").map(|default| format!("default {}", enact_contract::json::Json::of(default).text()));
    let notes: Vec<String> = source
        .map(str::to_owned)
        .or(default)
        .or_else(|| arg.required.then(|| "required".to_owned()))
        .into_iter()
        .chain(arg.secret.then(|| format!("secret: prefer --{}-file", arg.flag)))
        .collect();
    let notes = if notes.is_empty() { String::new() } else { format!(" ({})", notes.join("; ")) };
    let members = || {
        Some(format!(
            "{{{}}}",
            arg.schema.get("properties")?.as_object()?.keys().cloned().collect::<Vec<_>>().join(", ")
        ))
    };
    let shape = arg.schema.get("shape").and_then(|shape| shape.as_str()).map(str::to_owned).or_else(members);
    let notes = notes + &shape.map(|shape| format!("\n{}", shorten(&shape, room))).unwrap_or_default();
    (
        name.trim_end().to_owned(),
        format!("{}{notes}", visible(&shorten(arg.description().trim(), room.min(400)))).trim().to_owned(),
    )
}

pub fn command_help(usage: &Usage, style: &Style) -> String {
    let words = usage.needs();
    let by_rule = usage.risk_rule.as_ref().map_or_default(|rule| {
        format!("It writes. Its risk is {rule}: medium takes --confirm, and high a person on a web page. --dry-run previews it.\n")
    });
    let risk = match (usage.effect, usage.risk) {
        (Effect::Read, _) if usage.paged => "It reads a list; --limit, --max-pages and --cursor bound it.\n",
        _ if usage.downloads => "It saves a file: --output names it, and --max-size raises the cap.\n",
        _ if usage.risk_rule.is_some() => &by_rule,
        (_, Risk::Low) => "",
        (_, Risk::Medium) => "It writes, at medium risk: it is refused without --confirm, and --dry-run previews it.\n",
        (_, Risk::High) => "It writes, at high risk: a person confirms it on a web page, and --dry-run previews it.\n",
    };
    let about = [usage.description.trim(), risk.trim()]
        .into_iter()
        .filter(|text| !text.is_empty())
        .map(|text| format!("\n{}\n", visible(text)))
        .collect::<String>();
    let example = |example: &enact_contract::usage::ExampleLine| match example.summary.as_str() {
        "" => format!("  {}\n", example.command),
        summary => format!("  # {summary}\n  {}\n", example.command),
    };
    let sections = [
        section(
            "Arguments",
            &described(usage.args.iter().map(|arg| argument(arg, HELP_CHARACTERS / usage.args.len())), style),
            style,
        ),
        section("Examples", &usage.examples.iter().map(example).collect::<String>(), style),
    ];
    format!(
        "{}\n\nUsage: enact {}{}\n{about}{}",
        visible(&usage.summary),
        usage.name,
        visible(&words),
        sections.concat()
    )
}
