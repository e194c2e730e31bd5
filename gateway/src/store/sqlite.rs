//! SQLite: one writer, and a few readers.

use std::fmt::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use sqlx::sqlite::{
    SqliteConnectOptions, SqliteConnection, SqliteJournalMode, SqlitePool, SqlitePoolOptions, SqliteSynchronous,
};
use sqlx::{ConnectOptions, Executor};
use tokio::sync::{mpsc, oneshot};

use super::{Batch, Row, Sql};

/// The most statements that go to the connection's thread as one text.
const STATEMENTS_A_TRIP: usize = 16;
/// Past this many waiting batches, callers wait.
const QUEUE: usize = 1024;

/// For another process's lock, and again for a batch's turn: a slow database refuses work, and does not pile it up.
const PATIENCE: Duration = Duration::from_secs(5);

type Job = (Batch, Instant, oneshot::Sender<sqlx::Result<()>>);

pub struct Sqlite {
    writer: mpsc::Sender<Job>,
    pub(super) readers: SqlitePool,
}

impl Sqlite {
    pub async fn open(path: &Path) -> sqlx::Result<Self> {
        let options = SqliteConnectOptions::new()
            .filename(path)
            .busy_timeout(PATIENCE)
            .foreign_keys(false)
            // A connection drops its cache whenever another one commits, so a large one only holds memory.
            .pragma("cache_size", "-192")
            .disable_statement_logging();
        let writing = options
            .clone()
            .create_if_missing(true)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Normal);
        let writing = writing.pragma("fullfsync", "on").pragma("secure_delete", "fast");
        let mut attempts = 0;
        let connection = loop {
            match writing.connect().await {
                // SQLite does not wait for its turn when two processes switch a new file to WAL.
                Err(sqlx::Error::Database(cause)) if cause.message().contains("locked") && attempts < 200 => {
                    attempts += 1
                }
                connection => break connection?,
            }
            tokio::time::sleep(Duration::from_millis(5)).await;
        };
        let (writer, jobs) = mpsc::channel(QUEUE);
        tokio::spawn(write(connection, jobs));
        let readers = SqlitePoolOptions::new()
            .max_connections(4)
            .test_before_acquire(false)
            .idle_timeout(None)
            .max_lifetime(None);
        Ok(Sqlite { writer, readers: readers.connect_lazy_with(options) })
    }

    pub async fn rows(&self, query: Sql) -> sqlx::Result<Vec<Row>> {
        Ok(query.query().fetch_all(&self.readers).await?.into_iter().map(Row::Sqlite).collect())
    }

    pub async fn commit(&self, batch: Batch) -> sqlx::Result<()> {
        let (done, outcome) = oneshot::channel();
        self.writer.send((batch, Instant::now(), done)).await.map_err(|_| sqlx::Error::WorkerCrashed)?;
        outcome.await.map_err(|_| sqlx::Error::WorkerCrashed)?
    }
}

async fn write(mut connection: SqliteConnection, mut jobs: mpsc::Receiver<Job>) {
    let mut syncing = false;
    while let Some((batch, queued_at, waiter)) = jobs.recv().await {
        let outcome = match queued_at.elapsed() > PATIENCE {
            true => Err(super::too_slow()),
            false => apply(&mut connection, batch, &mut syncing).await,
        };
        waiter.send(outcome).ok();
    }
}

/// `syncing` is whether the connection may still be set to fsync each commit.
async fn apply(connection: &mut SqliteConnection, batch: Batch, syncing: &mut bool) -> sqlx::Result<()> {
    let mut statements = batch.statements;
    if statements.len() > 1 {
        statements.insert(0, super::sql!("BEGIN IMMEDIATE"));
        statements.push(super::sql!("COMMIT"));
    }
    if batch.durable || *syncing {
        statements.insert(
            0,
            super::sql!(if batch.durable { "PRAGMA synchronous = FULL" } else { "PRAGMA synchronous = NORMAL" }),
        );
    }
    *syncing = batch.durable;
    let trips = if statements.len() <= STATEMENTS_A_TRIP + 3 { vec![joined(statements)] } else { statements };
    for trip in trips {
        if let Err(cause) = trip.query().execute(&mut *connection).await {
            // It fails, harmlessly, where no transaction is open.
            connection.execute("ROLLBACK").await.ok();
            return Err(cause);
        }
    }
    Ok(())
}

/// The statements as one text, with their parameters numbered through: each trip wakes two threads.
fn joined(mut statements: Vec<Sql>) -> Sql {
    if statements.len() == 1 {
        return statements.remove(0);
    }
    let (mut text, mut params) = (String::new(), Vec::new());
    for statement in statements {
        let mut pieces = statement.text.split('$');
        text += pieces.next().unwrap_or_default();
        for piece in pieces {
            let rest = piece.trim_start_matches(|c: char| c.is_ascii_digit());
            let number: usize = piece[..piece.len() - rest.len()].parse().expect("a `$` starts a parameter");
            write!(text, "${}{rest}", params.len() + number).expect("a string takes any text");
        }
        text += ";\n";
        params.extend(statement.params);
    }
    Sql::built(text, params)
}
