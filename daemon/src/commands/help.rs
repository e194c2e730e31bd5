//! `help`, `--help` and `describe`, for built-in commands and plugins alike.

use std::sync::Arc;

use enact_contract::builtins::Builtin;
use enact_contract::builtins::declare::{required, switch, words};
use enact_contract::envelope::Answer;
use enact_contract::help::{HELP_BYTES, MOST_LISTED, described, group_answer, overview};
use enact_contract::usage::{Entry, Usage};
use enact_contract::{Code, Error, Layer, Result, builtins};
use enact_gateway::api::{Group, Request, Response};
use serde_json::{Value, json};

use super::{Command, Invoked};
use crate::host::unexpected;
use crate::session::Session;
use crate::views::{Outcome, Style, command_help, group_help, root_help};

pub const HELP: Command = Command {
    builtin: Builtin::new("help", "Show the commands, or how to use one", |usage| {
        usage.arg(words("words", "A plugin, a group or a command")).example("enact help issue create")
    })
    .safe_for_agents(),
    run: |Invoked { session, call, .. }| {
        Box::pin(async move { Ok(of_words(session, &call.args.get("words").texts(), true).await?.into()) })
    },
};

pub const DESCRIBE: Command = Command {
    builtin: Builtin::new("describe", "List a plugin's commands, or show one in full", |usage| {
        usage
            .arg(required(words("words", "A plugin, then any of its command's words")))
            .arg(switch("full", "Add each command's arguments and requests"))
            .example("enact describe issue --full")
    })
    .safe_for_agents(),
    run: |Invoked { session, call, .. }| {
        Box::pin(async move {
            Ok(describe(session, &call.args.get("words").texts(), call.args.get("full").is_true()).await?.into())
        })
    },
};

pub enum Topic {
    Command(Arc<Usage>),
    Group(Arc<Group>),
}

pub fn version() -> Outcome {
    let version = env!("CARGO_PKG_VERSION");
    Outcome::worded(Answer::new(&json!({"version": version})), format!("enact {version}\n"))
}

/// What `words` name. No words name the list of plugins.
pub async fn topic(session: &Session, words: &[String]) -> Result<Topic> {
    if let Some(builtin) = builtins::find(words) {
        return Ok(Topic::Command(builtin.usage()));
    }
    if let Some((first, below)) = words.split_first().filter(|(first, _)| builtins::is_reserved(first)) {
        let own = builtins::group(first);
        let commands = if own.is_empty() { Err(absent(first)) } else { Entry::below(own, first, below) }?;
        return Ok(Topic::Group(Arc::new(Group { name: first.clone(), commands, ..Group::default() })));
    }
    match session
        .host
        .ask(Request::Lookup { words: words.to_vec(), env: crate::argv::line_of(&session.caller)?.env() })
        .await?
    {
        Response::Command(usage) => Ok(Topic::Command(usage)),
        Response::Group(group) => Ok(Topic::Group(group)),
        _ => Err(unexpected()),
    }
}

fn absent(word: &str) -> Error {
    let hint =
        if word == "version" { "did you mean `enact --version`?" } else { "`enact help` lists those that it has" };
    Code::UnknownCommand.error(format!("Enact has no command `{word}`")).in_layer(Layer::Cli).hint(hint)
}

/// Help for what `words` name. Unless help was asked for, a group alone is an unfinished command.
pub async fn of_words(session: &Session, words: &[String], was_asked: bool) -> Result<Outcome> {
    let style = Style::of_stdout(&session.caller);
    if words.is_empty() {
        if let Some(flag) = session.caller.start.args.iter().find(|arg| !was_asked && *arg != "--json") {
            return Err(Error::invalid(format!("a command must come before {}", String::from_utf8_lossy(flag)))
                .hint("`enact help` lists them"));
        }
        return Ok(root(session, &style).await);
    }
    let group = match topic(session, words).await? {
        Topic::Command(usage) => return Ok(of_command(&usage, &style)),
        Topic::Group(group) => group,
    };
    let commands = overview(&group.commands, words.len() - 1, MOST_LISTED);
    let text = group_help(&group.name, &group.summary, &commands, &style);
    Ok(Outcome::worded(group_answer(&group.name, &group.summary, &commands, was_asked), text))
}

async fn root(session: &Session, style: &Style) -> Outcome {
    let builtins = overview(&builtins::all().iter().map(|builtin| builtin.entry()).collect::<Vec<_>>(), 0, 0);
    let (plugins, problem) = match topic(session, &[]).await {
        Ok(Topic::Group(group)) => (group.commands.clone(), None),
        other => (Vec::new(), other.err()),
    };
    let brief = |entries: &[Entry]| {
        entries.iter().map(|entry| json!({"name": entry.name, "summary": entry.summary})).collect::<Vec<_>>()
    };
    let mut answer = Answer::new(
        &json!({"version": env!("CARGO_PKG_VERSION"), "plugins": brief(&plugins), "commands": brief(&builtins)}),
    );
    answer.meta.warnings.extend(problem.map(|problem| format!("the plugins cannot be listed: {problem}")));
    Outcome::worded(answer, root_help(&plugins, &builtins, style))
}

fn of_command(usage: &Usage, style: &Style) -> Outcome {
    Outcome::worded(Answer::new(&described(usage, HELP_BYTES)), command_help(usage, style))
}

pub async fn describe(session: &Session, words: &[String], full: bool) -> Result<Outcome> {
    let style = Style::of_stdout(&session.caller);
    let group = match topic(session, words).await? {
        Topic::Command(usage) if full => return Ok(Answer::new(&described(&usage, usize::MAX)).into()),
        Topic::Command(usage) => return Ok(of_command(&usage, &style)),
        Topic::Group(group) => group,
    };
    let data = |commands: Value| {
        Answer::new(
            &json!({"name": group.name, "version": group.version, "summary": group.summary, "commands": commands}),
        )
    };
    if !full {
        let text = group_help(&words[0], &group.summary, &group.commands, &style);
        return Ok(Outcome::worded(data(json!(group.commands)), text));
    }
    let usages = if builtins::is_reserved(&words[0]) {
        group
            .commands
            .iter()
            .filter_map(|entry| builtins::find(&[&words[0], &entry.name]))
            .map(|builtin| builtin.usage())
            .collect()
    } else {
        let Response::Usages(usages) = session.host.ask(Request::Usages { words: words.to_vec() }).await? else {
            return Err(unexpected());
        };
        usages
    };
    let text = (!session.json)
        .then(|| usages.iter().map(|usage| command_help(usage, &style)).collect::<Vec<_>>().join("\n───\n\n"));
    Ok(Outcome::worded(
        data(usages.iter().map(|usage| described(usage, usize::MAX)).collect()),
        text.unwrap_or_default(),
    ))
}
