//! The built-in commands that the daemon serves itself.

mod catalog;
mod completion;
mod console;
mod daemon;
mod doctor;
pub mod files;
pub mod help;
mod hook;
mod hosts_checkup;
mod login;
mod notes;
mod plugins;
mod runs;
mod system;

use enact_contract::argv::Wait;
use enact_contract::builtins::{Builtin, Declared, Served, served_by};
use enact_contract::call::Call;
use enact_contract::envelope::Answer;
use enact_contract::narrow::Narrowing;
use enact_contract::run::{Change, Preview};
use enact_contract::usage::Usage;
use enact_contract::{Result, args};
use enact_gateway::api::unexpected;
use futures_util::future::BoxFuture;

pub use self::catalog::CatalogChange;
use crate::session::{Ending, Session};

pub type Command = Declared<for<'a> fn(Invoked<'a>) -> BoxFuture<'a, Result<Ending>>>;

pub(crate) const COMMANDS: &[Command] = &[
    help::HELP,
    help::DESCRIBE,
    completion::COMPLETION,
    login::LOGIN,
    login::LOGOUT,
    runs::RUN_WAIT,
    runs::WATCH,
    plugins::PLUGIN_UPDATE,
    plugins::PLUGIN_SCHEMA,
    system::SYSTEM_ADD,
    system::SYSTEM_REMOVE,
    hook::SKILLS_HOOK,
    notes::NOTE_ADD,
    doctor::DOCTOR,
    daemon::DAEMON_STATUS,
    daemon::DAEMON_STOP,
    daemon::DAEMON_LOGS,
    console::CONSOLE,
];
pub const BUILTINS: [Builtin; COMMANDS.len()] = served_by(Served::Daemon, COMMANDS);

/// What a handler is given. The call's arguments have been checked.
pub struct Invoked<'a> {
    pub session: &'a Session,
    pub call: &'a Call,
    pub wait: Option<Wait>,
    pub narrowing: &'a Narrowing,
}

/// Checks and completes the arguments of a command that the gateway does not see.
pub fn accept(usage: &Usage, call: &mut Call) -> Result<()> {
    call.check_bounds(usage)?;
    call.args = args::complete(&usage.args, &args::accept(&usage.args, &call.args)?)?;
    call.check_confirmed(usage.risk, usage)
}

/// Runs the one of `commands` that the call names.
pub async fn run(commands: &[Command], invoked: Invoked<'_>) -> Result<Ending> {
    let command = commands.iter().find(|command| command.builtin.name == invoked.call.command);
    (command.ok_or_else(unexpected)?.run)(invoked).await
}

/// The dry run of a write that has nothing more to show.
pub(crate) fn dry_run(call: &Call) -> Answer {
    let subject = call.args.get("name").some_text().map(|name| format!(" {name}")).unwrap_or_default();
    let change = Change {
        what: format!("{}{subject}", call.command),
        from: None,
        to: Some("it would run".into()),
        weakens: false,
    };
    Answer::previewed(&Preview { changes: vec![change], ..Preview::default() })
}
