//! The confirmation page, which becomes the run's page once it is decided; and the list of runs.

use std::sync::Arc;

use askama::Template;
use axum::Form;
use axum::extract::{Path, State};
use axum::response::{IntoResponse, Redirect};
use enact_contract::json::Json;
use enact_contract::run::{self, Change, RunView, ShownRequest};
use enact_contract::{Code, Error};
use serde::Deserialize;

use super::sign_in::to_sign_in;
use super::text::{Revealed, reveal, sentence, web_link};
use super::{Page, Viewer, page, t};
use crate::Gateway;
use crate::people::BrowserUser;
use crate::runs::{Decision, Part, Run, Whose};

#[derive(Template)]
#[template(path = "run.html")]
struct RunPage<'a> {
    viewer: Option<Viewer>,
    run: &'a Run,
    view: &'a RunView,
    is_waiting: bool,
    can_decide: bool,
    must_prove: bool,
    seconds_left: i64,
    systems: Vec<&'a str>,
    /// Those that weaken a rule first.
    changes: Vec<&'a Change>,
}

#[derive(Template)]
#[template(path = "runs.html")]
struct RunsPage {
    viewer: Option<Viewer>,
    waiting: Vec<RunView>,
    others: Vec<RunView>,
}

#[derive(Deserialize)]
pub struct Decided {
    decision: Decision,
}

impl RunPage<'_> {
    fn shown(&self, value: &Json) -> Revealed {
        reveal(value.as_str().map_or_else(|| value.pretty(), str::to_owned))
    }

    fn has_slots(&self, request: &ShownRequest) -> bool {
        Json::of(request).to_string().contains('⟦')
    }

    fn result(&self) -> Option<Revealed> {
        Some(self.shown(&enact_contract::secrets::hide_in_value(&self.run.work.result.value().ok()?.some()?)))
    }

    fn headline(&self) -> &'static str {
        match self.view.state {
            run::State::AwaitingConfirmation => "Nothing is sent until you confirm",
            run::State::Running => "Under way",
            run::State::AwaitingApproval => "Sent, and now awaiting approval in the system",
            run::State::Succeeded => "Done",
            run::State::Accepted => "Accepted by the system, which has not said that it is done",
            run::State::Failed => "It failed",
            run::State::OutcomeUnknown => "Nobody knows whether it took effect",
            run::State::Rejected => "Rejected",
            run::State::Expired => "Expired",
            run::State::Cancelled => "Cancelled",
        }
    }
}

pub async fn show(State(gateway): State<Arc<Gateway>>, person: BrowserUser, Path(id): Path<String>) -> Page {
    let run = gateway.runs.run_for(person.caller(), &id, Part::Sees).await?;
    let is_waiting = run.state() == run::State::AwaitingConfirmation;
    let mut changes: Vec<&Change> = run.work.preview.changes.iter().collect();
    changes.sort_by_key(|change| !change.weakens);
    page(&RunPage {
        viewer: gateway.viewer(&person),
        view: &run.record.view,
        is_waiting,
        can_decide: is_waiting && gateway.runs.permit_to_decide(person.caller(), &run).await?.is_ok(),
        must_prove: run.needs_fresh_sign_in() && !person.is_fresh(),
        seconds_left: run.expires_at.map_or(0, |at| (at - gateway.clock.now()) / 1000),
        systems: run
            .work
            .preview
            .requests
            .iter()
            .map(|request| request.system.as_str())
            .collect::<indexmap::IndexSet<_>>()
            .into_iter()
            .collect(),
        changes,
        run: &run,
    })
}

pub async fn decide(
    State(gateway): State<Arc<Gateway>>,
    person: BrowserUser,
    Path(id): Path<String>,
    Form(decided): Form<Decided>,
) -> Page {
    let back = format!("/confirm/{}", enact_contract::request::encode(&id));
    // axum drops a handler whose browser leaves, and a decision must be carried through.
    match tokio::spawn(async move { gateway.runs.decide_run(&person, &id, decided.decision).await })
        .await
        .map_err(Error::internal)?
    {
        Ok(()) => Ok(Redirect::to(&back).into_response()),
        Err(error) if error.code == Code::LoginRequired => Ok(to_sign_in(&back)),
        Err(error) => Err(error.into()),
    }
}

pub async fn list(State(gateway): State<Arc<Gateway>>, person: BrowserUser) -> Page {
    const MOST: i64 = 100;
    gateway.runs.expire_overdue().await?;
    let user = &person.caller().user;
    let accounts = if gateway.is_team { gateway.people.accounts_of(person.caller()).await? } else { Vec::new() };
    let whose = match accounts[..] {
        [] => Whose::Own(user),
        _ => Whose::Shared { users: Some([accounts, vec![user.clone()]].concat()), plugins: Vec::new() },
    };
    let newest = async |only_open| {
        gateway
            .runs
            .recent_runs(&whose, None, only_open, &(true, i64::MAX, String::new()), MOST)
            .await
            .map(|runs| runs.into_iter().map(|(_, view)| view))
    };
    let waiting = newest(true).await?.filter(|view| view.state.needs_person()).collect();
    let others = newest(false).await?.filter(|view| !view.state.needs_person()).collect();
    page(&RunsPage { viewer: gateway.viewer(&person), waiting, others })
}
