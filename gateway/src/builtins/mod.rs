//! The built-in commands that the gateway serves.

mod apps;
mod audit;
mod grants;
mod learning;
mod plugins;
mod runs;
mod search;
mod skills;
mod systems;
mod whoami;

use std::sync::Arc;

use enact_contract::builtins::{Builtin, Declared, Served, served_by};
use enact_contract::call::Call;
use enact_contract::envelope::Answer;
use enact_contract::risk::Effect;
use enact_contract::{Code, Result, args};
use futures_util::future::BoxFuture;

use crate::apps::Apps;
use crate::audit::{Audit, Entry};
use crate::base::{Base, PublicUrl};
use crate::catalog::Catalog;
use crate::clock::Clock;
use crate::invocation::Invocation;
use crate::learning::Learning;
use crate::parts::Parts;
use crate::people::People;
use crate::policy::{Action, Caller, Permit, authorize};
use crate::reads::Reads;
use crate::runs::Runs;
use crate::systems::{ConfigFile, Systems};

type Command = Declared<for<'a> fn(&'a Builtins, &'a Invocation<'a>, &'a mut Entry) -> BoxFuture<'a, Result<Answer>>>;

const COMMANDS: &[Command] = &[
    search::SEARCH,
    grants::GRANT_CREATE,
    grants::GRANT_LIST,
    grants::GRANT_REVOKE,
    whoami::WHOAMI,
    apps::CONTEXT,
    apps::APP_LIST,
    apps::APP_SHOW,
    apps::APP_FIND,
    apps::APP_IMPORT,
    apps::APP_BIND,
    runs::RUN_LIST,
    runs::RUN_STATUS,
    runs::RUN_CANCEL,
    runs::RUN_RESOLVE,
    plugins::PLUGIN_LIST,
    plugins::PLUGIN_SHOW,
    plugins::PLUGIN_INSTALL,
    plugins::PLUGIN_PUBLISH,
    plugins::PLUGIN_PROMOTE,
    plugins::PLUGIN_ROLLBACK,
    plugins::PLUGIN_RISK,
    plugins::PLUGIN_REMOVE,
    plugins::PLUGIN_SMOKE,
    systems::SYSTEM_LIST,
    systems::SYSTEM_CONNECT,
    skills::SKILLS_SHOW,
    learning::TRACE_LIST,
    learning::TRACE_SHOW,
    learning::NOTE_LIST,
    learning::NOTE_REMOVE,
    learning::NOTE_SEARCH,
    learning::PROPOSAL_LIST,
    audit::AUDIT_LIST,
    audit::AUDIT_VERIFY,
];
pub const BUILTINS: [Builtin; COMMANDS.len()] = served_by(Served::Gateway, COMMANDS);

/// What their handlers work with.
pub struct Builtins {
    reads: Arc<Reads>,
    runs: Arc<Runs>,
    audit: Arc<Audit>,
    people: Arc<People>,
    apps: Arc<Apps>,
    catalog: Arc<Catalog>,
    learning: Arc<Learning>,
    systems: Arc<Systems>,
    config: Arc<ConfigFile>,
    public_url: Arc<PublicUrl>,
    clock: Clock,
}

impl Builtins {
    pub fn new(base: &Base, parts: &Parts, reads: &Arc<Reads>, runs: &Arc<Runs>) -> Arc<Self> {
        Arc::new(Builtins {
            reads: reads.clone(),
            runs: runs.clone(),
            audit: parts.audit.clone(),
            people: parts.people.clone(),
            apps: parts.apps.clone(),
            catalog: parts.catalog.clone(),
            learning: parts.learning.clone(),
            systems: parts.systems.clone(),
            config: base.config.clone(),
            public_url: base.public_url.clone(),
            clock: base.clock.clone(),
        })
    }

    pub(crate) async fn run(
        &self,
        builtin: &Builtin,
        caller: &Caller,
        call: &Call,
        entry: &mut Entry,
    ) -> Result<Answer> {
        let usage = builtin.usage();
        entry.risk = usage.risk;
        let permit = authorize(caller, Action::Builtin(builtin))?;
        entry.routine = usage.effect == Effect::Read;
        call.check_bounds(&usage)?;
        let args = args::complete(&usage.args, &args::accept(&usage.args, &call.args)?)?;
        let name = builtin.name;
        let Some(command) = COMMANDS.iter().find(|command| command.builtin.name == name) else {
            return Err(
                Code::UnknownCommand.error(format!("`{name}` runs on the caller's machine, not in the gateway"))
            );
        };
        self.handle(permit, command, &Invocation { caller, call, usage, args }, entry).await
    }

    async fn handle(
        &self,
        _: Permit,
        command: &Command,
        invocation: &Invocation<'_>,
        entry: &mut Entry,
    ) -> Result<Answer> {
        (command.run)(self, invocation, entry).await
    }
}
