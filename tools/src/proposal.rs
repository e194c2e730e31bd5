//! `proposal pull`: merges an approved lesson into a skill's source.

use std::path::Path;

use enact_contract::builtins::Builtin;
use enact_contract::builtins::declare::{positional, subject, text, typed};
use enact_contract::call::Call;
use enact_contract::envelope::{Answer, Next};
use enact_contract::json::Json;
use enact_contract::manifest::SKILL_FILE;
use enact_contract::risk::Risk;
use enact_contract::{Code, Error, Result};
use enact_daemon::commands::files::own_package;
use enact_daemon::commands::{Command, Invoked};
use enact_daemon::disk::replace;
use enact_daemon::session::Session;
use serde_json::json;

pub const PROPOSAL_PULL: Command = Command {
    builtin: Builtin::new("proposal pull", "Merge an approved lesson into a plugin's skill", |usage| {
        usage.writes(Risk::Low).arg(subject(text("id", "The proposal"))).arg(positional(typed(
            "source",
            "The plugin's folder",
            json!({"type": "string", "default": "."}),
        )))
    }),
    run: |Invoked { session, call, .. }| Box::pin(async move { Ok(pull(session, call).await?.into()) }),
};

pub async fn pull(session: &Session, call: &Call) -> Result<Answer> {
    let id = call.args.get("id").text();
    let listed = session.host.read(&call.trace, "proposal list", Json::object([("id", id.as_str().into())])).await?;
    let proposal = listed.at(["items", "0"]);
    let [command, error, state, url] = ["command", "error", "state", "url"].map(|key| proposal.get(key).text());
    let unapproved =
        || Code::Conflict.error(format!("the proposal is {state}")).hint(format!("a maintainer approves it at {url}"));
    let lesson = proposal.get("lesson").some_text().ok_or_else(unapproved)?;

    let folder = call.args.get("source").text();
    let package = own_package(&session.caller, &folder).await?;
    let plugin = package.manifest(&folder)?.head.name;
    if command.split(' ').next() != Some(&plugin) {
        return Err(Error::invalid(format!("the lesson is for `{command}`, and {folder} is the plugin `{plugin}`")));
    }
    let item = format!("- When `{command}` fails with `{error}`: {lesson}");
    let (file, text) = enact_authoring::lessons::merged(&package.files, &id, &item)
        .ok_or_else(|| Error::invalid(format!("{folder}/{SKILL_FILE} is not UTF-8 text")))?;
    replace(&Path::new(&folder).join(&file), Some(text.as_bytes()))?;
    let next = Next::new(
        ["plugin", "test", &folder],
        "Then raise `version` in plugin.yaml and publish it, which marks the proposal done.",
    );
    Ok(Answer::new(&json!({"file": format!("{}/{file}", folder.trim_end_matches('/')), "added": item})).then(next))
}
