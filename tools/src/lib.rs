//! The commands that run in the caller's own process, since they use its terminal and files or run until stopped.

mod admission;
mod demo;
mod evals;
mod import;
mod mcp;
mod mock;
mod proposal;
mod rehearsal;
mod scaffold;
mod scratch;
mod skills;

use enact_contract::Result;
use enact_contract::builtins::{self, Builtin, Served, served_by};
use enact_contract::call::Call;
use enact_contract::narrow::Narrowing;
use enact_contract::usage::Usage;
use enact_daemon::commands::{self, Command, Invoked};
use enact_daemon::session::{Ending, Session, Tools};
use enact_daemon::views::Outcome;
use enact_proto::{FromClient, FromDaemon, Start};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::mpsc::Receiver;

const COMMANDS: &[Command] = &[
    scaffold::PLUGIN_NEW,
    admission::PLUGIN_SCAN,
    admission::PLUGIN_TEST,
    import::PLUGIN_IMPORT,
    mock::PLUGIN_MOCK,
    skills::SKILLS_INSTALL,
    skills::SKILLS_LIST,
    skills::SKILLS_CHECK,
    scaffold::SKILLS_NEW,
    skills::SKILLS_REMOVE,
    scaffold::INIT,
    proposal::PROPOSAL_PULL,
    evals::EVAL_RUN,
    evals::EVAL_ADD,
    mcp::MCP,
    demo::DEMO,
];
const BUILTINS: [Builtin; COMMANDS.len()] = served_by(Served::Tools, COMMANDS);

/// A program does this first. Every crate then knows every built-in command, wherever it runs.
pub fn declare_builtins() {
    builtins::declare_all(&[&enact_gateway::BUILTINS, &commands::BUILTINS, &BUILTINS]);
}

/// Serves one call with no daemon. `reason` is why the daemon was not used.
pub fn host_one_call(start: Start, reason: String, incoming: Receiver<FromClient>) -> Receiver<FromDaemon> {
    enact_daemon::life::host_one_call(start, reason, incoming, &AllTools)
}

struct AllTools;

impl Tools for AllTools {
    fn run<'a>(&self, session: &'a Session, call: &'a Call, narrowing: &'a Narrowing) -> BoxFuture<'a, Result<Ending>> {
        commands::run(COMMANDS, Invoked { session, call, wait: None, narrowing }).boxed()
    }

    fn admission_refusal<'a>(
        &self,
        session: &'a Session,
        usage: &'a Usage,
        call: &'a Call,
    ) -> BoxFuture<'a, Result<Option<Outcome>>> {
        admission::refusal(session, usage, call).boxed()
    }
}
