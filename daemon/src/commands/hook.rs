//! `skills hook`

use enact_contract::builtins::declare::{choice, positional, required, switch, text};
use enact_contract::builtins::{AGENT_HOSTS, Builtin};

use super::{Command, Invoked};
use crate::agents;

pub const SKILLS_HOOK: Command = Command {
    builtin: Builtin::new(
        "skills hook",
        "Judge an agent's shell command; the hooks of `skills install` call it",
        |usage| {
            usage
                .arg(positional(text(
                    "command",
                    "The shell command; by default the one in the host's JSON on standard input",
                )))
                .arg(required(choice("host", "The host to answer", &AGENT_HOSTS)))
                .arg(switch("guard", "Turn back a request to a registered system"))
                .arg(switch(
                    "allow",
                    "Say whether a command of Enact's needs the prompt, for a host that stores no rule",
                ))
                .example("enact skills hook --host claude --guard -- 'curl https://git.example.com/api/v1/user'")
        },
    ),
    run: |Invoked { session, call, .. }| Box::pin(async move { Ok(agents::hook::answer(session, &call.args).await) }),
};
