//! `note add`

use enact_contract::builtins::Builtin;
use enact_contract::builtins::declare::{required, text, typed};
use enact_contract::risk::Risk;
use serde_json::json;

use super::{Command, Invoked};
use crate::host::reports::notes;

pub const NOTE_ADD: Command = Command {
    builtin: Builtin::new("note add", "Record a pitfall and its fix; it comes back when the command fails that way", |usage| {
        let prose = |name, about| {
            required(typed(
                name,
                about,
                json!({"type": "string", "minLength": 3, "maxLength": enact_contract::trace::LONGEST_NOTE}),
            ))
        };
        usage
            .writes(Risk::Low)
            .arg(required(text("command", "The command that failed, such as `issue create`")))
            .arg(required(text("error", "Its error.code")))
            .arg(prose("problem", "What went wrong, in words that hold next time too"))
            .arg(prose("fix", "What made it work"))
            .about("It works offline, and what looks like a token is masked. Only you see it, and the plugin's maintainers once it becomes a proposal.")
            .example("enact note add --command 'issue create' --error system_error --problem 'Labels must exist first' --fix 'Leave out a new label'")
    }).safe_for_agents(),
    run: |Invoked { session, call, .. }| Box::pin(async move { Ok(notes::add(&session.host, call).await?.into()) }),
};
