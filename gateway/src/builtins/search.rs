//! `search`

use enact_contract::builtins::declare::{required, words};
use enact_contract::builtins::{Builtin, Rights};

use super::Command;

pub const SEARCH: Command = Command {
    builtin: Builtin::new("search", "Find the command for a task, in English or Chinese", |usage| {
        usage
            .arg(required(words("words", "What you want to do")))
            .columns(&["command", "risk", "summary"])
            .example("enact search create issue")
    })
    .safe_for_agents()
    .open_to(Rights::UserOrGrant),
    run: |with, invocation, _| {
        Box::pin(async move { with.catalog.search(invocation.caller, &invocation.words()).await })
    },
};
