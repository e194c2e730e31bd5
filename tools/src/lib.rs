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

use enact_contract::Result;
use enact_contract::builtins::InTools;
use enact_contract::call::Call;
use enact_contract::usage::Usage;
use enact_daemon::session::{Ending, Session, Tools};
use enact_daemon::skills;
use enact_daemon::views::Outcome;
use enact_proto::{FromClient, FromDaemon, Start};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::mpsc::Receiver;

/// Serves one call with no daemon. `reason` is why the daemon was not used.
pub fn host_one_call(start: Start, reason: String, incoming: Receiver<FromClient>) -> Receiver<FromDaemon> {
    enact_daemon::life::host_one_call(start, reason, incoming, &AllTools)
}

struct AllTools;

impl Tools for AllTools {
    fn run<'a>(&self, command: InTools, session: &'a Session, call: &'a Call) -> BoxFuture<'a, Result<Ending>> {
        run(command, session, call).boxed()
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

async fn run(command: InTools, session: &Session, call: &Call) -> Result<Ending> {
    use InTools::*;
    let args = &call.args;
    Ok(match command {
        PluginImport => import::run(session, call)?.into(),
        PluginMock => mock::serve(session, args).await?,
        PluginNew => scaffold::plugin(args)?.into(),
        PluginScan => admission::scan(session, &args.get("source").text()).await?.into(),
        PluginTest => admission::test(session, call).await?.into(),
        SkillsInstall => skills::install(session, args).await?.into(),
        SkillsList => skills::list(session).await?.into(),
        SkillsCheck => skills::check(session, args.get("folder").some_text()).await?.into(),
        SkillsNew => scaffold::company_package(args)?.into(),
        SkillsRemove => skills::remove(session, args).await?.into(),
        ProposalPull => proposal::pull(session, call).await?.into(),
        EvalRun => evals::run(session, args).await?.into(),
        EvalAdd => evals::add(session, call).await?.into(),
        Init => scaffold::project(session)?.into(),
        Mcp => mcp::serve(session).await?,
        Demo => demo::tour(session).await?,
    })
}
