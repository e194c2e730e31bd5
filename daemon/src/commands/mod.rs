//! The built-in commands that the daemon serves itself.

mod catalog;
mod completion;
mod console;
mod daemon;
mod doctor;
pub mod files;
pub mod help;
mod hosts_checkup;
mod login;
mod system;

use enact_contract::argv::Wait;
use enact_contract::builtins::InDaemon;
use enact_contract::call::Call;
use enact_contract::envelope::Answer;
use enact_contract::json::Json;
use enact_contract::manifest::JSON_SCHEMA;
use enact_contract::narrow::Narrowing;
use enact_contract::run::{Change, Preview};
use enact_contract::usage::Usage;
use enact_contract::{Error, Result, args};

pub use self::catalog::CatalogChange;
use crate::host::reports::notes;
use crate::session::{Ending, Session};
use crate::views::Outcome;
use crate::{agents, runs, scripts};

/// Checks and completes the arguments of a command that the gateway does not see.
pub fn accept(usage: &Usage, call: &mut Call) -> Result<()> {
    call.check_bounds(usage)?;
    call.args = args::complete(&usage.args, &args::accept(&usage.args, &call.args)?)?;
    call.check_confirmed(usage.risk, usage)
}

pub(crate) async fn run(
    command: InDaemon,
    session: &Session,
    call: &Call,
    wait: Option<Wait>,
    narrowing: &Narrowing,
) -> Result<Ending> {
    use InDaemon::*;
    let args = &call.args;
    let words = || args.get("words").texts();
    Ok(match command {
        Help => help::of_words(session, &words(), true).await?.into(),
        Describe => help::describe(session, &words(), args.get("full").is_true()).await?.into(),
        Completion => completion::complete(session, args).await.into(),
        Login => login::log_in(session, args, wait).await?,
        Logout => login::log_out(session).await?.into(),
        RunWait => {
            let wait = Wait::parse("timeout", &args.get("timeout").some_text().unwrap_or_default())?;
            runs::wait(session, &args.get("run").text(), wait, None).await?
        }
        Watch => runs::watch(session, call, narrowing).await?,
        SystemAdd => system::add(session, call).await?.into(),
        SystemRemove => system::remove(session, call).await?.into(),
        PluginSchema => {
            let schema = Json::parse(JSON_SCHEMA.as_bytes()).map_err(Error::internal)?;
            Outcome::worded(Answer::new(&schema), JSON_SCHEMA.into()).into()
        }
        PluginUpdate => scripts::update(&session.host, args.get("name").text()).await?.into(),
        SkillsHook => agents::hook::answer(session, args).await,
        NoteAdd => notes::add(&session.host, call).await?.into(),
        Doctor => doctor::examine(session).await.into(),
        DaemonStatus => daemon::status(session).into(),
        DaemonStop => daemon::stop(session).await?.into(),
        DaemonLogs => daemon::logs(session, args.get("lines").as_count().unwrap_or_default() as usize).into(),
        Console => console::open(session, args).await?,
    })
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
