//! `plugin update` and `plugin schema`.

use enact_contract::Error;
use enact_contract::builtins::Builtin;
use enact_contract::builtins::declare::{subject, text};
use enact_contract::envelope::Answer;
use enact_contract::json::Json;
use enact_contract::manifest::JSON_SCHEMA;
use enact_contract::risk::Risk;

use super::{Command, Invoked};
use crate::scripts;
use crate::views::Outcome;

pub const PLUGIN_UPDATE: Command = Command {
    builtin: Builtin::new(
        "plugin update",
        "Put a plugin's scripts on this machine, in the version that is in use",
        |usage| {
            usage
            .writes(Risk::Medium)
            .arg(subject(text("name", "The plugin")))
            .about("Scripts run with your rights, so nothing but this command, and installing the plugin yourself, puts them here. `enact skills show NAME scripts/FILE` prints one.")
        },
    ),
    run: |Invoked { session, call, .. }| {
        Box::pin(async move { Ok(scripts::update(&session.host, call.args.get("name").text()).await?.into()) })
    },
};

pub const PLUGIN_SCHEMA: Command = Command {
    builtin: Builtin::new("plugin schema", "Print the JSON Schema of plugin.yaml, for an editor", |usage| usage)
        .safe_for_agents(),
    run: |Invoked { .. }| {
        Box::pin(async move {
            let schema = Json::parse(JSON_SCHEMA.as_bytes()).map_err(Error::internal)?;
            Ok(Outcome::worded(Answer::new(&schema), JSON_SCHEMA.into()).into())
        })
    },
};
