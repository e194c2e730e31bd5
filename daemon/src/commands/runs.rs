//! `run wait` and `watch`.

use enact_contract::argv::Wait;
use enact_contract::builtins::Builtin;
use enact_contract::builtins::declare::{run_id, text};

use super::{Command, Invoked};
use crate::runs;

pub const RUN_WAIT: Command = Command {
    builtin: Builtin::new("run wait", "Wait until a run ends or newly needs a person", |usage| {
        usage
            .arg(run_id())
            .arg(text("timeout", "Seconds to wait (100 by default, and 25 under Codex and Copilot CLI), or `end` to wait through confirmation and approval"))
            .about("It exits as the run stands: 8 while it is open, else by its outcome.")
    }).safe_for_agents(),
    run: |Invoked { session, call, .. }| Box::pin(async move { let timeout = Wait::parse("timeout", &call.args.get("timeout").some_text().unwrap_or_default())?; runs::wait(session, &call.args.get("run").text(), timeout, None).await }),
};

pub const WATCH: Command = Command {
    builtin: Builtin::new("watch", "Show open and recent runs, live", |usage| {
        usage.about("Without a terminal it prints a line for each change; with --json, an envelope.")
    })
    .safe_for_agents(),
    run: |Invoked { session, call, narrowing, .. }| {
        Box::pin(async move { runs::watch(session, call, narrowing).await })
    },
};
