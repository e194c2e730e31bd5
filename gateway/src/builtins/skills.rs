//! `skills show`

use enact_contract::builtins::declare::{positional, subject, text};
use enact_contract::builtins::{Builtin, Rights};

use super::Command;

pub const SKILLS_SHOW: Command = Command {
    builtin: Builtin::new("skills show", "Print a skill, or one of its references", |usage| {
        usage
            .arg(subject(text("name", "A plugin, a workflow skill, or `enact` for the one to read first")))
            .arg(positional(text("file", "A file of the skill, such as references/errors.md")))
    })
    .safe_for_agents()
    .open_to(Rights::UserOrGrant),
    run: |with, invocation, _| {
        Box::pin(async move {
            with.catalog.show_skill(invocation.caller, &invocation.given("name"), invocation.text("file")).await
        })
    },
};
