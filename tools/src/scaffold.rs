//! `plugin new`, `skills new` and `init`, which write files and so run in the caller's own process.

use std::path::Path;

use enact_authoring::scaffold::{self, Files, PROJECT_FILE};
use enact_contract::builtins::Builtin;
use enact_contract::builtins::declare::{subject, text};
use enact_contract::envelope::{Answer, Next};
use enact_contract::json::Json;
use enact_contract::manifest::is_name;
use enact_contract::risk::Risk;
use enact_contract::{Code, Error, Layer, Result, builtins};
use enact_daemon::commands::{Command, Invoked};
use enact_daemon::disk::replace;
use enact_daemon::session::Session;
use enact_daemon::views::Outcome;
use serde_json::json;

pub const PLUGIN_NEW: Command = Command {
    builtin: Builtin::new("plugin new", "Start a plugin: a working one, with a spec to fill in", |usage| {
        usage
            .writes(Risk::Low)
            .arg(subject(text("name", "The plugin's name, and its folder's")))
            .arg(text("system", "The system that it calls; the plugin's name by default"))
            .example("enact plugin new release")
    }),
    run: |Invoked { call, .. }| Box::pin(async move { Ok(plugin(&call.args)?.into()) }),
};

pub const SKILLS_NEW: Command = Command {
    builtin: Builtin::new("skills new", "Start a company package: a skill and rules, with no commands", |usage| {
        usage.writes(Risk::Low).arg(subject(text("name", "The package's name, and its folder's")))
    }),
    run: |Invoked { call, .. }| Box::pin(async move { Ok(company_package(&call.args)?.into()) }),
};

pub const INIT: Command = Command {
    builtin: Builtin::new("init", "Start an AGENTS.md in this folder", |usage| usage.writes(Risk::Low)),
    run: |Invoked { session, .. }| Box::pin(async move { Ok(project(session)?.into()) }),
};

fn taken(path: &str) -> Error {
    Code::FileExists.error(format!("{path} already exists")).in_layer(Layer::Cli).hint("nothing is ever overwritten")
}

fn checked(name: String) -> Result<String> {
    match name {
        name if !is_name(&name) => {
            Err(Error::invalid(format!("`{name}` must be lower-case letters, digits and hyphens")))
        }
        name if builtins::is_reserved(&name) => Err(Error::invalid(format!("`{name}` is one of Enact's own commands"))),
        name => Ok(name),
    }
}

fn start(name: &str, files: &Files, advice: &str) -> Result<Outcome> {
    let dir = format!("./{name}");
    if std::fs::read_dir(&dir).map_or(Path::new(&dir).exists(), |mut entries| entries.next().is_some()) {
        return Err(taken(&dir));
    }
    files.iter().try_for_each(|(path, text)| replace(&Path::new(&dir).join(path), Some(text.as_bytes())))?;
    let paths: Vec<&str> = files.iter().map(|(path, _)| *path).collect();
    let answer = Answer::new(&json!({"dir": dir, "files": paths}))
        .then(Next::new(["plugin", "test", &dir], "It passes as it is; run it again after each change."));
    Ok(Outcome::worded(
        answer,
        format!("{}\n{advice}\n", paths.iter().map(|path| format!("{dir}/{path}\n")).collect::<String>()),
    ))
}

pub fn plugin(args: &Json) -> Result<Outcome> {
    let name = checked(args.get("name").text())?;
    let system = args.get("system").some_text().unwrap_or_else(|| name.clone());
    if !is_name(&system) {
        return Err(Error::invalid("--system must be lower-case letters, digits and hyphens"));
    }
    start(
        &name,
        &scaffold::plugin(&name, &system),
        "Fill in spec/ in order, then make plugin.yaml and SKILL.md say the same.",
    )
}

pub fn company_package(args: &Json) -> Result<Outcome> {
    let name = checked(args.get("name").text())?;
    start(
        &name,
        &scaffold::company_package(&name),
        "Put what always holds in rules.md, and how to do a task in SKILL.md.",
    )
}

/// A file that holds only the block of rules is not the project's yet, so it is started above that.
pub fn project(session: &Session) -> Result<Outcome> {
    let rules = match std::fs::read(PROJECT_FILE) {
        Ok(bytes) => String::from_utf8(bytes)
            .ok()
            .filter(|text| enact_daemon::skills::outside_block(text).trim().is_empty())
            .ok_or_else(|| taken(PROJECT_FILE))?,
        Err(_) if Path::new(PROJECT_FILE).symlink_metadata().is_ok() => return Err(taken(PROJECT_FILE)),
        Err(_) => String::new(),
    };
    let name = session.caller.cwd().file_name().unwrap_or_default().to_string_lossy();
    let text = format!("{}\n{}", scaffold::project(&name), rules.trim_start());
    replace(Path::new(PROJECT_FILE), Some(format!("{}\n", text.trim_end()).as_bytes()))?;
    let next = Next::new(
        ["skills", "install", "--project"],
        "Gives everyone who clones this repository the skills and the rules.",
    );
    Ok(Outcome::worded(
        Answer::new(&json!({"file": PROJECT_FILE})).then(next),
        format!("Started {PROJECT_FILE}. Fill in what an agent cannot learn from the code.\n"),
    ))
}
