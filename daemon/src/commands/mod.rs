//! The built-in commands that the daemon serves itself.

mod catalog;
mod completion;
mod console;
mod daemon;
mod doctor;
pub mod files;
pub mod help;
mod import;
mod login;
mod mcp;
pub mod mock;
mod proposal;
mod scaffold;
mod system;

use enact_contract::argv::Wait;
use enact_contract::call::Call;
use enact_contract::envelope::Answer;
use enact_contract::json::Json;
use enact_contract::manifest::JSON_SCHEMA;
use enact_contract::narrow::Narrowing;
use enact_contract::risk::Effect;
use enact_contract::run::{Change, Preview};
use enact_contract::usage::Usage;
use enact_contract::{Error, Result, args};
use futures_util::FutureExt;

pub use self::catalog::CatalogChange;
use crate::reports::notes;
use crate::session::{Ending, Outcome, Session};
use crate::{admission, agents, evals, runs, scripts, skills};

pub async fn run(
    session: &Session,
    usage: &Usage,
    mut call: Call,
    wait: Option<Wait>,
    narrowing: &Narrowing,
) -> Result<Ending> {
    call.check_bounds(usage)?;
    call.args = args::complete(&usage.args, &args::accept(&usage.args, &call.args)?)?;
    call.check_confirmed(usage.risk, usage)?;
    if call.dry_run && usage.effect == Effect::Write && usage.name != "plugin import" {
        return Ok(dry_run(&call).into());
    }
    let args = &call.args;
    let words = || args.get("words").texts();
    Ok(match usage.name.as_str() {
        "help" => help::of_words(session, &words(), true).await?.into(),
        "describe" => help::describe(session, &words(), args.get("full").is_true()).await?.into(),
        "completion" => completion::complete(session, args).await.into(),
        "login" => login::log_in(session, args, wait).await?,
        "logout" => login::log_out(session).await?.into(),
        "run wait" => {
            let wait = Wait::parse("timeout", &args.get("timeout").some_text().unwrap_or_default())?;
            runs::wait(session, &args.get("run").text(), wait, None).await?
        }
        "watch" => runs::watch(session, &call, narrowing).await?,
        "system add" => system::add(session, &call).await?.into(),
        "system remove" => system::remove(session, &call).await?.into(),
        "plugin import" => import::run(session, &call)?.into(),
        "plugin mock" => mock::serve(session, args).await?,
        "plugin new" => scaffold::plugin(args)?.into(),
        "plugin schema" => Outcome::worded(
            Answer::new(&Json::parse(JSON_SCHEMA.as_bytes()).map_err(Error::internal)?),
            JSON_SCHEMA.into(),
        )
        .into(),
        "plugin scan" => admission::scan(session, &args.get("source").text()).await?.into(),
        "plugin test" => admission::test(session, &call).boxed().await?.into(),
        "plugin update" => scripts::update(&session.host, args.get("name").text()).await?.into(),
        "skills install" => skills::install(session, args).await?.into(),
        "skills list" => skills::list(session).await?.into(),
        "skills check" => skills::check(session, args.get("folder").some_text()).await?.into(),
        "skills hook" => agents::hook::answer(session, args).await,
        "skills new" => scaffold::company_package(args)?.into(),
        "skills remove" => skills::remove(session, args).await?.into(),
        "note add" => notes::add(&session.host, &call).await?.into(),
        "proposal pull" => proposal::pull(session, &call).await?.into(),
        "eval run" => evals::run(session, args).boxed().await?.into(),
        "eval add" => evals::add(session, &call).await?.into(),
        "init" => scaffold::project(session)?.into(),
        "doctor" => doctor::examine(session).await.into(),
        "daemon status" => daemon::status(session).into(),
        "daemon stop" => daemon::stop(session).await?.into(),
        "daemon logs" => daemon::logs(session, args.get("lines").as_count().unwrap_or_default() as usize).into(),
        "console" => console::open(session, args).await?,
        "mcp" => mcp::serve(session).boxed().await?,
        "demo" => crate::demo::tour(session).await?,
        name => return Err(Error::internal(format!("nothing serves `{name}`"))),
    })
}

fn dry_run(call: &Call) -> Answer {
    let subject = call.args.get("name").some_text().map(|name| format!(" {name}")).unwrap_or_default();
    let change = Change {
        what: format!("{}{subject}", call.command),
        from: None,
        to: Some("it would run".into()),
        weakens: false,
    };
    Answer::previewed(&Preview { changes: vec![change], ..Preview::default() })
}
