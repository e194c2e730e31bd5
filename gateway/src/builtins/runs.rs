//! `run …`: showing, cancelling and resolving runs.

use enact_contract::builtins::declare::{choice, required, run_id, switch};
use enact_contract::builtins::{Builtin, Rights};
use enact_contract::risk::Risk;

use super::Command;

pub const RUN_LIST: Command = Command {
    builtin: Builtin::new("run list", "List runs, starting with this app's newest", |usage| {
        usage
            .arg(switch("open", "Only those that have not ended"))
            .arg(switch("all", "Also other users' runs that you may see"))
            .list(&["id", "user", "state", "command", "app", "env", "order", "created_at"])
    })
    .safe_for_agents(),
    run: |with, invocation, _| Box::pin(with.runs.list_runs(invocation)),
};

pub const RUN_STATUS: Command = Command {
    builtin: Builtin::new("run status", "Show how a run stands", |usage| {
        usage.arg(run_id()).about("It exits as the run stands: 8 while it is open, else by its outcome.")
    })
    .safe_for_agents()
    .open_to(Rights::UserOrGrant),
    run: |with, invocation, entry| Box::pin(with.runs.run_status(invocation, entry)),
};

pub const RUN_CANCEL: Command = Command {
    builtin: Builtin::new("run cancel", "Cancel a run that has sent nothing", |usage| {
        usage.writes(Risk::Low).arg(run_id())
    })
    .safe_for_agents()
    .open_to(Rights::UserOrGrant),
    run: |with, invocation, entry| Box::pin(with.runs.cancel_run(invocation, entry)),
};

pub const RUN_RESOLVE: Command = Command {
    builtin: Builtin::new("run resolve", "Record what became of a write whose outcome was unknown", |usage| {
        usage
            .writes(Risk::Medium)
            .arg(run_id())
            .arg(required(choice("as", "What you found in the system", &["happened", "not-happened"])))
            .about("Look in the system first. Until a run is resolved, the same write is refused.")
    })
    .safe_for_agents(),
    run: |with, invocation, entry| Box::pin(with.runs.resolve_run(invocation, entry)),
};
