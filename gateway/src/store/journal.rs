//! Group commit for audit rows: whatever queues up during one commit shares the next.

use std::sync::Arc;
use std::time::{Duration, Instant};

use enact_contract::{Error, Result};
use tokio::sync::{mpsc, oneshot};

use super::inline_writer::InlineWriter;
use super::{Backend, Param, Sql};

const ROWS_A_COMMIT: usize = 64;
/// Past this many waiting rows, callers wait: rows are never dropped.
const QUEUE: usize = 1024;
/// A row that comes this soon after a commit is of another call, which was under way already.
const CROWDED: Duration = Duration::from_micros(60);

pub const INSERT_AUDIT: &str = "INSERT INTO audit (at, caller, trace, command, run, routine, record) VALUES";

type Job = (Vec<Param>, oneshot::Sender<Result<()>>);

pub(super) struct Journal(mpsc::Sender<Job>);

impl Journal {
    pub fn new(backend: Arc<Backend>, mut inline_writer: Option<InlineWriter>) -> Self {
        let (sender, mut jobs) = mpsc::channel::<Job>(QUEUE);
        tokio::spawn(async move {
            let (mut waiting, mut committed, mut shared) = (Vec::new(), Instant::now(), false);
            let mut has_failed = false;
            while jobs.recv_many(&mut waiting, ROWS_A_COMMIT).await > 0 {
                // The other calls that are ready to run get their rows into this commit.
                if shared || committed.elapsed() < CROWDED {
                    tokio::task::yield_now().await;
                    let room = ROWS_A_COMMIT - waiting.len();
                    waiting.extend(std::iter::from_fn(|| jobs.try_recv().ok()).take(room));
                }
                let (rows, waiters): (Vec<_>, Vec<_>) = waiting.drain(..).unzip();
                let outcome = match inline_writer.as_mut().is_some_and(|inline_writer| inline_writer.commit(&rows)) {
                    true => Ok(()),
                    false => backend.commit(Sql::tuples(INSERT_AUDIT, &rows, "").into()).await.map_err(super::failure),
                };
                (committed, shared) = (Instant::now(), rows.len() > 1);
                // One failure may be a connection's. After two, those that came meanwhile do not each wait for their own.
                let is_down = std::mem::replace(&mut has_failed, outcome.is_err()) && has_failed;
                let behind = std::iter::from_fn(|| is_down.then(|| jobs.try_recv().ok())?).map(|job| job.1);
                waiters.into_iter().chain(behind).for_each(|waiter| drop(waiter.send(outcome.clone())));
            }
        });
        Journal(sender)
    }

    pub async fn append(&self, row: Vec<Param>) -> Result<()> {
        let (done, outcome) = oneshot::channel();
        self.0.send((row, done)).await.map_err(Error::internal)?;
        outcome.await.map_err(Error::internal)?
    }
}
