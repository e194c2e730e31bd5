//! Follows the gateway's change feed for all of the user's runs at once, and calls the person when they are needed.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use enact_contract::run::{RunView, State};
use enact_contract::{Code, Result};
use enact_gateway::api::{Changes, Request, Response};
use tokio::sync::{OnceCell, broadcast};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::memory::Memory;
use crate::host::{Host, unexpected};

const LONG_POLL: Duration = Duration::from_secs(24 * 3600);
/// Under the minute after which most proxies give up on a request.
const TEAM_POLL: Duration = Duration::from_secs(45);

pub struct Watcher {
    changes: broadcast::Sender<Arc<RunView>>,
    open_runs: AtomicUsize,
    started: OnceCell<()>,
    task: Mutex<Option<JoinHandle<()>>>,
    closing: CancellationToken,
}

impl Default for Watcher {
    fn default() -> Self {
        let changes = broadcast::Sender::new(256);
        Watcher {
            changes,
            open_runs: AtomicUsize::new(0),
            started: OnceCell::new(),
            task: Mutex::default(),
            closing: CancellationToken::new(),
        }
    }
}

pub async fn changes(host: &Host, after: Option<i64>, catalog: Option<Arc<str>>) -> Result<Changes> {
    let wait = if host.team()?.is_some() { TEAM_POLL } else { LONG_POLL };
    match host.ask(Request::Changes { after, wait_ms: wait.as_millis() as u64, catalog }).await? {
        Response::Changes(changes) => Ok(changes),
        _ => Err(unexpected()),
    }
}

/// What a person is told of: a need for them, or the end of a run that outlasted its call.
fn news_of(run: &RunView) -> Option<(State, u32)> {
    (run.state.needs_person() || (!run.state.is_open() && !run.is_direct() && run.resolved.is_none()))
        .then(|| (run.state, run.needs()))
}

impl Watcher {
    /// From now on this process hears of every change. In standalone mode it also serves the pages and follows open runs.
    pub async fn start(&self, host: &Arc<Host>) -> Result<()> {
        let start = async || {
            if host.team()?.is_none() {
                let standalone = host.standalone().await?;
                if let Err(error) = standalone.serve_pages().await {
                    tracing::warn!("{error}");
                }
                standalone.gateway.adopt_runs();
            }
            let open = changes(host, None, None).await?;
            self.open_runs.store(open.runs.len(), Ordering::Relaxed);
            *self.task.lock().expect("no holder panics") = Some(tokio::spawn(follow(host.clone(), open)));
            Ok(())
        };
        self.started.get_or_try_init(start).await.copied()
    }

    /// Every change from now on.
    pub async fn subscribe(&self, host: &Arc<Host>) -> Result<broadcast::Receiver<Arc<RunView>>> {
        self.start(host).await.map(|()| self.changes.subscribe())
    }

    pub fn open_runs(&self) -> usize {
        self.open_runs.load(Ordering::Relaxed)
    }

    pub fn has_open_runs(&self) -> bool {
        self.open_runs() > 0
    }

    /// Returns once sled is closed, so that the next daemon can open it.
    pub async fn close(&self) {
        self.closing.cancel();
        let task = self.task.lock().expect("no holder panics").take();
        if let Some(task) = task {
            task.await.ok();
        }
    }
}

async fn follow(host: Arc<Host>, open: Changes) {
    let watcher = &host.watcher;
    let folder = host.life().map(|_| host.home.join(&format!("cache{}", host.folder_suffix)));
    let memory = tokio::task::spawn_blocking(move || folder.map(Memory::recall)).await;
    let memory = Arc::new(memory.ok().flatten().unwrap_or_default());
    // What changed while no daemon ran comes again from the remembered cursor.
    let mut cursor = memory.cursor().map_or(open.cursor, |remembered| remembered.min(open.cursor));
    let mut told: HashMap<String, Option<(State, u32)>> =
        memory.runs().iter().map(|run| (run.id.clone(), news_of(run))).collect();
    let (mut changed, mut catalog) = (open.runs, open.catalog);
    let refresh_skills = async || {
        if let Some(life) = host.life() {
            (life.refresh_skills)(&host).await
        }
    };
    refresh_skills().await;
    let (mut open_ids, mut failures) = (std::collections::HashSet::new(), 0);
    loop {
        for run in &changed {
            watcher.changes.send(Arc::new(run.clone())).ok();
            if run.state.is_open() {
                open_ids.insert(run.id.clone())
            } else {
                open_ids.remove(&run.id)
            };
        }
        watcher.open_runs.store(open_ids.len(), Ordering::Relaxed);
        // Direct writes are most of the feed, and are not worth a flush.
        changed.retain(|run| {
            (run.state.is_open() && !run.is_direct()) || news_of(run).is_some() || told.contains_key(&run.id)
        });
        for run in &changed {
            let before =
                if run.state.is_open() { told.insert(run.id.clone(), news_of(run)) } else { told.remove(&run.id) };
            call_person(&host, run, news_of(run).is_some_and(|news| Some(news) != before.flatten())).await;
        }
        if !changed.is_empty() {
            let memory = memory.clone();
            tokio::task::spawn_blocking(move || memory.keep(cursor, &changed)).await.ok();
        }
        let asked_at = tokio::time::Instant::now();
        changed = match watcher.closing.run_until_cancelled(changes(&host, Some(cursor), Some(catalog.clone()))).await {
            None => return memory.remove_if_empty(),
            Some(Ok(next))
                if !next.runs.is_empty() || next.catalog != catalog || asked_at.elapsed() > Duration::from_secs(1) =>
            {
                (cursor, failures) = (next.cursor, 0);
                if std::mem::replace(&mut catalog, next.catalog) != catalog {
                    refresh_skills().await;
                }
                next.runs
            }
            // The gateway is stopping or away, or no longer takes the token.
            Some(outcome) => {
                if outcome.is_err_and(|error| error.code == Code::LoginRequired) {
                    // Runs that cannot be followed must not keep the daemon alive.
                    watcher.open_runs.store(0, Ordering::Relaxed);
                }
                failures += 1;
                let pause = Duration::from_millis(250) * failures.min(if open_ids.is_empty() { 120 } else { 20 });
                watcher.closing.run_until_cancelled(tokio::time::sleep(pause)).await;
                Vec::new()
            }
        };
    }
}

async fn call_person(host: &Host, run: &RunView, is_news: bool) {
    if is_news && host.life().is_some() {
        host.notify(run);
    }
    let open = async {
        match (run.confirm_url.as_ref().filter(|_| host.browser().is_some()), host.team()?) {
            (Some(url), Some(_)) if is_news && host.life().is_some() => host.open_link(url),
            (Some(_), None) if host.standalone().await?.is_first_to_prompt(&run.id).await? => {
                host.open_browser(Some(&run.id)).await
            }
            _ => Ok(()),
        }
    };
    if let Err(error) = open.await {
        tracing::warn!("no browser was opened for run {}: {error}", run.id);
    }
}
