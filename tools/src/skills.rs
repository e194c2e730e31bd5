//! `skills …`: setting a user's agents up. The daemon keeps the same copies current, so the work is in its crate.

use enact_contract::builtins::declare::{positional, switch, text, typed};
use enact_contract::builtins::{AGENT_HOSTS, Builtin};
use enact_contract::risk::Risk;
use enact_daemon::commands::{Command, Invoked};
use enact_daemon::skills;
use serde_json::json;

pub const SKILLS_INSTALL: Command = Command {
    builtin: Builtin::new("skills install", "Set your agents up with the skills and the rules", |usage| {
        usage
            .writes(Risk::Low)
            .arg(switch("project", "Install into this repository, and not for the user"))
            .arg(typed("host", "An agent to set up, beside those that are; repeat it for more. At first, those that you have", json!({"type": "array", "items": {"type": "string", "enum": AGENT_HOSTS}})))
            .arg(text("workflow", "Take the workflow layer from this folder of skills; `shipped` goes back to Enact's"))
            .arg(switch("allow", "Write each host's allow rule, so that calls run with no prompt and outside its sandbox; =false takes it out"))
            .arg(switch("guard", "Add a hook that turns back curl aimed at a registered system; =false takes it out"))
            .columns(&["name", "layer", "version", "status"])
            .about("At a terminal it asks whether to allow. The daemon keeps a user's copies and allow rules current. A file that you have edited, or that is your own, is kept and reported.")
            .example("enact skills install --allow --guard")
            .example("enact skills install --host claude --host cursor")
    }),
    run: |Invoked { session, call, .. }| {
        Box::pin(async move { Ok(skills::install(session, &call.args).await?.into()) })
    },
};

pub const SKILLS_LIST: Command = Command {
    builtin: Builtin::new("skills list", "List the skills and rules, with their layers and versions", |usage| {
        usage.columns(&["name", "layer", "version", "user", "project"])
    })
    .safe_for_agents(),
    run: |Invoked { session, .. }| Box::pin(async move { Ok(skills::list(session).await?.into()) }),
};

pub const SKILLS_CHECK: Command = Command {
    builtin: Builtin::new(
        "skills check",
        "Find what is wrong in the installed skills, or in a folder of them",
        |usage| usage.arg(positional(text("folder", "A skill, or a folder of skills"))),
    ),
    run: |Invoked { session, call, .. }| {
        Box::pin(async move { Ok(skills::check(session, call.args.get("folder").some_text()).await?.into()) })
    },
};

pub const SKILLS_REMOVE: Command = Command {
    builtin: Builtin::new(
        "skills remove",
        "Remove the copies, rules, allow rules and hooks that Enact installed",
        |usage| {
            usage
                .writes(Risk::Low)
                .arg(switch("project", "From this repository, and not the user's"))
                .columns(&["name", "layer", "version", "status"])
        },
    ),
    run: |Invoked { session, call, .. }| Box::pin(async move { Ok(skills::remove(session, &call.args).await?.into()) }),
};
