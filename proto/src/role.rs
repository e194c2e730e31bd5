//! What an `enactd` process is for. The client says so in its first arguments.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

/// The line with which a daemon says that it listens. Any other line is why it does not.
pub const READY: &str = "ready";

const SERVE: &str = "--serve";
const JQ: &str = "--jq-worker";
const ONE_PROCESS: &str = "--one-process";

pub enum Role {
    Serve,
    /// Runs this expression on standard input.
    Jq(String),
    OneProcess(Handover),
    /// No role was named: it is standing in for `enact`.
    Client,
}

/// A call that the client passes to its own process.
pub struct Handover {
    pub trace: String,
    /// Why the daemon was not used.
    pub reason: String,
    pub is_resent: bool,
    pub args: Vec<OsString>,
}

impl Role {
    pub fn of_this_process() -> Self {
        let mut args = std::env::args_os().skip(1);
        let mut word = || args.next().map(|word| word.to_string_lossy().into_owned()).unwrap_or_default();
        match word().as_str() {
            SERVE => Role::Serve,
            JQ => Role::Jq(word()),
            ONE_PROCESS => Role::OneProcess(Handover {
                trace: word(),
                reason: word(),
                is_resent: word() == "true",
                args: args.collect(),
            }),
            _ => Role::Client,
        }
    }

    pub fn command(&self, enactd: &Path) -> Command {
        let mut command = Command::new(enactd);
        match self {
            Role::Serve => command.arg(SERVE),
            Role::Jq(expression) => command.args([JQ, expression]),
            Role::OneProcess(Handover { trace, reason, is_resent, args }) => {
                command.args([ONE_PROCESS, trace, reason, &is_resent.to_string()]).args(args)
            }
            Role::Client => &mut command,
        };
        command
    }
}
