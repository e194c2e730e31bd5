//! Group commit for audit rows: whatever queues up during one commit shares the next.

use std::sync::Arc;

use enact_contract::{Error, Result};
use tokio::sync::{mpsc, oneshot};

use super::{Backend, Param, Sql};

const ROWS_A_COMMIT: usize = 64;
/// Past this many waiting rows, callers wait: rows are never dropped.
const QUEUE: usize = 1024;

pub const INSERT_AUDIT: &str = "INSERT INTO audit (at, caller, trace, command, run, routine, record) VALUES";

type Job = (Vec<Param>, oneshot::Sender<Result<()>>);

pub(super) struct Journal(mpsc::Sender<Job>);

impl Journal {
    pub fn new(backend: Arc<Backend>) -> Self {
        let (sender, mut jobs) = mpsc::channel::<Job>(QUEUE);
        tokio::spawn(async move {
            let mut waiting = Vec::new();
            while jobs.recv_many(&mut waiting, ROWS_A_COMMIT).await > 0 {
                let (rows, waiters): (Vec<_>, Vec<_>) = waiting.drain(..).unzip();
                let outcome = backend.commit(Sql::tuples(INSERT_AUDIT, &rows, "").into()).await.map_err(super::failure);
                waiters.into_iter().for_each(|waiter| drop(waiter.send(outcome.clone())));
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
