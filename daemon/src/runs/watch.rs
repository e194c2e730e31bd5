//! `enact watch` as a stream: the open and recent runs, then each change.

use std::collections::HashMap;

use enact_contract::Result;
use enact_contract::call::Call;
use enact_contract::envelope::{Answer, Shape};
use enact_contract::narrow::Narrowing;
use enact_contract::run::RunView;
use enact_gateway::api::{Request, Response};
use tokio::sync::broadcast::error::RecvError;

use crate::host::unexpected;
use crate::session::{Ending, Session};
use crate::views::{Outcome, run_line};

/// How many changes back it starts.
const RECENT: i64 = 60;

pub async fn watch(session: &Session, call: &Call, narrowing: &Narrowing) -> Result<Ending> {
    let (host, terminal) = (&session.host, session.caller.terminal());
    if !session.json
        && terminal.stdout
        && terminal.stdin
        && session.caller.env("TERM").is_some_and(|term| term != "dumb")
    {
        return if host.life().is_some() {
            Ok(Ending::RunLocally)
        } else {
            super::screen::show(call.app.as_deref()).await
        };
    }
    let mut changes = host.watcher.subscribe(host).await?;
    let mut shown: HashMap<String, RunView> = HashMap::new();
    let mut changed = current(session).await?;
    loop {
        for run in changed.into_iter().filter(|run| call.app.is_none() || run.app == call.app) {
            if shown.get(&run.id) != Some(&run) {
                print(session, &run, narrowing).await;
                shown.insert(run.id.clone(), run);
            }
        }
        if shown.len() > 10_000 {
            shown.retain(|_, run| run.state.is_open());
        }
        changed = tokio::select! {
            change = changes.recv() => match change {
                Ok(run) => vec![RunView::clone(&run)],
                Err(RecvError::Lagged(_)) => current(session).await?,
                Err(RecvError::Closed) => return Ok(Ending::Restart),
            },
            () = host.stopping() => return Ok(Ending::Restart),
            () = session.caller.gone() => return Ok(Ending::Exit(0)),
        };
    }
}

/// The open runs and the recent ones, oldest first.
async fn current(session: &Session) -> Result<Vec<RunView>> {
    let Response::Changes(open) = session.host.ask(Request::Changes { after: None, wait_ms: 0, catalog: None }).await?
    else {
        return Err(unexpected());
    };
    let Response::Changes(recent) =
        session.host.ask(Request::Changes { after: Some(open.cursor - RECENT), wait_ms: 0, catalog: None }).await?
    else {
        return Err(unexpected());
    };
    let older = open.runs.into_iter().filter(|run| !recent.runs.iter().any(|listed| listed.id == run.id));
    Ok(older.chain(recent.runs.iter().cloned()).collect())
}

async fn print(session: &Session, run: &RunView, narrowing: &Narrowing) {
    let mut answer = Answer::new(run).shaped(Shape::Run);
    answer.meta.run = Some(run.id.clone());
    answer.meta.take_state(run.state);
    let mut outcome = Outcome::worded(answer, run_line(run));
    crate::narrow::apply(narrowing, &mut outcome, &session.caller).await;
    session.caller.print(session.render(outcome).stdout, String::new()).await;
}
