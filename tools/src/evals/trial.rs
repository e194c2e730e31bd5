//! One trial: a task's world is set up, the agent works in it, and the record is graded.

use std::collections::{HashMap, HashSet};
use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use enact_authoring::evals::{Confirmation, Departures, Evidence, Task, Trial};
use enact_authoring::mock::{Mock, Received, router};
use enact_contract::call::MAX_ITEMS;
use enact_contract::json::Json;
use enact_contract::manifest::ExampleReply;
use enact_contract::run::{RunView, State};
use enact_contract::{Error, Result};
use serde_json::json;

use super::agent;
use crate::rehearsal::{Plugins, Rehearsal, StandIn};

const GLANCE: Duration = Duration::from_millis(50);

/// A task, ready to be tried.
pub struct Assignment {
    pub task: Task,
    pub plugins: Plugins,
    /// The agent's shell command.
    pub agent: String,
    pub timeout: Duration,
}

struct World {
    assignment: Arc<Assignment>,
    rehearsal: Rehearsal,
    mock: Mock,
    course: Mutex<Course>,
}

#[derive(Default)]
struct Course {
    /// None until the agent starts, and the examples alone answer until then.
    departures: Option<Departures>,
    /// By trace and path.
    last_replies: HashMap<(Option<String>, String), ExampleReply>,
    /// When each of a run's needs for the person was first seen.
    needs: HashMap<(String, u32), Instant>,
}

impl World {
    fn course(&self) -> MutexGuard<'_, Course> {
        self.course.lock().expect("no holder panics")
    }

    /// Whether the person has let the run wait for long enough.
    fn is_due(&self, run: &RunView) -> bool {
        let since = *self.course().needs.entry((run.id.clone(), run.needs())).or_insert_with(Instant::now);
        self.assignment.task.person.delay(run.state).is_some_and(|delay| since.elapsed() >= delay)
    }

    async fn answer(self: Arc<Self>, received: Received) -> ExampleReply {
        let key = (received.trace.clone(), received.path.clone());
        let last = self.course().last_replies.get(&key).cloned();
        // A poll hears the same again until the person has approved.
        if let Some(last) = last
            && let Ok(open) = self.rehearsal.stand_in.open_runs().await
            && open.iter().any(|run| run.state == State::AwaitingApproval && !self.is_due(run))
        {
            return last;
        }
        let course = &mut *self.course();
        let Some(departures) = &mut course.departures else { return self.mock.reply(&received) };
        let reply = departures.reply(&self.assignment.task, &received).unwrap_or_else(|| self.mock.reply(&received));
        course.last_replies.insert(key, reply.clone());
        reply
    }

    async fn play_the_person(&self) -> Result<Infallible> {
        let stand_in = &self.rehearsal.stand_in;
        let rejects = self.assignment.task.person.confirmation == Confirmation::Reject;
        loop {
            for run in stand_in.open_runs().await? {
                if run.state == State::AwaitingConfirmation && self.is_due(&run) {
                    // The agent may have cancelled it just now.
                    stand_in.decide(&run.id, if rejects { "reject" } else { "confirm" }).await.ok();
                }
            }
            tokio::time::sleep(GLANCE).await;
        }
    }

    /// All on record that is neither the set-up's nor the stand-in's.
    async fn evidence(&self) -> Result<Evidence> {
        let Rehearsal { scratch, stand_in } = &self.rehearsal;
        // In this order, each is at least as recent as the one before.
        let mut requests = self.course().departures.take().unwrap_or_default().requests;
        let open_runs = stand_in.open_runs().await?;
        let mut audit = stand_in.list("audit list", Json::object([("all", true.into())])).await?;
        // Through the daemon, which first hands over the traces that it holds.
        let listed =
            scratch.quietly(&["trace", "list", "--limit", &MAX_ITEMS.to_string()]).await?.get("items").spread();
        let (own, agents): (Vec<&Json>, Vec<&Json>) =
            listed.iter().rev().partition(|trace| trace.get("conversation").text() == crate::scratch::CONVERSATION);
        let own: HashSet<String> =
            own.iter().map(|trace| trace.get("id").text()).chain([StandIn::TRACE.into()]).collect();
        let mut traces = Vec::new();
        for trace in agents {
            traces.push(stand_in.read("trace show", Json::object([("id", trace.get("id"))])).await?);
        }
        audit.retain(|row| !own.contains(&row.get("trace").text()));
        audit.reverse();
        requests.retain(|request| request.trace.as_ref().is_none_or(|trace| !own.contains(trace)));
        Ok(Evidence { audit, traces, open_runs, requests })
    }
}

pub async fn run(assignment: Arc<Assignment>) -> Result<Trial> {
    let Assignment { task, plugins, agent, timeout } = &*assignment;
    let (rehearsal, mock) = (Rehearsal::new("eval")?, Mock::new(plugins.commands.clone()));
    let world = Arc::new(World { assignment: assignment.clone(), rehearsal, mock, course: Mutex::default() });
    let (rehearsal, served) = (&world.rehearsal, world.clone());
    let url = crate::mock::listen(router(move |received| served.clone().answer(received)), 0).await?;
    let apps: Vec<_> = task.app.iter().chain(&task.other_apps).collect();
    rehearsal.set_up(plugins, &url, &task.environments, json!(apps)).await?;
    agent::make_repository(&rehearsal.scratch, task).await?;
    for words in task.before.iter().filter_map(|line| shlex::split(line)) {
        rehearsal.accomplish(agent::FOLDER, &words.iter().skip(1).map(String::as_str).collect::<Vec<_>>()).await?;
    }

    world.course().departures = Some(Departures::default());
    let started = Instant::now();
    let (status, transcript) = tokio::select! {
        outcome = agent::run(&rehearsal.scratch, agent, &task.prompt, *timeout) => outcome?,
        Err(error) = world.play_the_person() => return Err(error),
    };
    let took = started.elapsed();
    let mut trial = world.evidence().await?.grade(task, took, transcript);
    match status.map(|status| status.code()) {
        None => trial.reasons.insert(0, format!("it was stopped after {timeout:?}")),
        // So a shell exits when it cannot run a command.
        Some(Some(126 | 127)) if trial.commands.is_empty() => {
            return Err(Error::invalid(format!("the agent cannot be run: {}", trial.last_words().unwrap_or_default())));
        }
        Some(_) => {}
    }
    Ok(trial)
}
