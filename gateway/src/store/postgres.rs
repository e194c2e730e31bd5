use std::time::{Duration, Instant};

use sqlx::pool::PoolConnection;
use sqlx::postgres::{PgConnectOptions, PgListener, PgPool, PgPoolOptions, PgRow};
use sqlx::{ConnectOptions, Connection, Executor};

use super::{Batch, Row, SCHEMA, Sql, failure, sql, too_slow};

const CHANNEL: &str = "enact";
/// For one statement. A connection can fall silent, and neither end would notice for hours.
const PATIENCE: Duration = Duration::from_secs(15);
/// A replica that dies inside a transaction must not keep its locks from the others.
const SETTINGS: &str =
    "SET synchronous_commit = off; SET idle_in_transaction_session_timeout = '5s'; SET lock_timeout = '8s'";

pub struct Postgres(pub(super) PgPool);

/// A connection that goes back to the pool only if it has answered, and is in no transaction.
struct Lent {
    connection: Option<PoolConnection<sqlx::Postgres>>,
    patience: Duration,
    is_sound: bool,
}

impl Lent {
    async fn run(&mut self, query: Sql) -> sqlx::Result<Vec<PgRow>> {
        let connection = self.connection.as_deref_mut().ok_or_else(too_slow)?;
        let asked = match query.params.is_empty() {
            true => connection.fetch_all(sqlx::AssertSqlSafe(query.text)),
            false => connection.fetch_all(query.query()),
        };
        tokio::time::timeout(self.patience, asked).await.unwrap_or_else(|_| {
            self.connection.take().map(PoolConnection::detach);
            Err(too_slow())
        })
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        self.connection.take().filter(|_| !self.is_sound).map(PoolConnection::detach);
    }
}

impl Postgres {
    pub async fn open(url: &str) -> sqlx::Result<Self> {
        let options = url.parse::<PgConnectOptions>()?.disable_statement_logging();
        // A pool hides why it cannot connect behind a timeout.
        options.connect().await?.close().await?;
        let pool = PgPoolOptions::new()
            .max_connections(16)
            .acquire_timeout(Duration::from_secs(5))
            .test_before_acquire(false)
            .before_acquire(|connection, use_of| {
                Box::pin(async move { Ok(use_of.idle_for < Duration::from_secs(1) || connection.ping().await.is_ok()) })
            })
            .after_connect(|connection, _| Box::pin(async { connection.execute(SETTINGS).await.map(drop) }));
        Ok(Postgres(pool.connect_lazy_with(options)))
    }

    async fn lend(&self, patience: Duration) -> sqlx::Result<Lent> {
        Ok(Lent { connection: Some(self.0.acquire().await?), patience, is_sound: true })
    }

    pub async fn rows(&self, query: Sql) -> sqlx::Result<Vec<Row>> {
        Ok(self.lend(PATIENCE).await?.run(query).await?.into_iter().map(Row::Postgres).collect())
    }

    pub async fn commit(&self, mut batch: Batch) -> sqlx::Result<()> {
        if batch.statements.len() == 1 && !batch.durable && batch.turn.is_none() {
            return self.rows(batch.statements.remove(0)).await.map(drop);
        }
        let (begin, patience) = match (batch.turn.as_deref(), batch.durable) {
            (Some(SCHEMA), _) => {
                ("BEGIN; SET LOCAL synchronous_commit = on; SET LOCAL lock_timeout = 0", Duration::MAX)
            }
            (_, true) => ("BEGIN; SET LOCAL synchronous_commit = on", PATIENCE),
            (_, false) => ("BEGIN", PATIENCE),
        };
        let mut lent = self.lend(patience).await?;
        let turn = batch.turn.map(|key| sql!("SELECT pg_advisory_xact_lock(hashtext($1))", key));
        lent.is_sound = false;
        lent.run(sql!(begin)).await?;
        let mut outcome = Ok(());
        for statement in turn.into_iter().chain(batch.statements) {
            outcome = lent.run(statement).await.map(drop);
            if outcome.is_err() {
                break;
            }
        }
        let ended = lent.run(sql!(if outcome.is_ok() { "COMMIT" } else { "ROLLBACK" })).await;
        lent.is_sound = ended.is_ok();
        outcome.and(ended.map(drop))
    }

    /// Returns once every transaction that is now writing to the table has ended. A lock would wait for a vacuum too.
    pub async fn outwait_writers(&self, table: &str) -> enact_contract::Result<()> {
        let text =
            "SELECT virtualtransaction FROM pg_locks WHERE mode = 'RowExclusiveLock' AND relation = to_regclass($1)
                    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";
        let writers = async || -> enact_contract::Result<Vec<String>> {
            self.rows(sql!(text, table)).await.map_err(failure)?.iter().map(|row| row.text(0)).collect()
        };
        let (mut awaited, started) = (writers().await?, Instant::now());
        while !awaited.is_empty() {
            if started.elapsed() > PATIENCE {
                return Err(failure(too_slow()));
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
            let still = writers().await?;
            awaited.retain(|writer| still.contains(writer));
        }
        Ok(())
    }

    /// Tells the other replicas. They also look for themselves, so a signal may be lost.
    pub fn signal(&self, word: String) -> impl Future<Output = ()> + use<> {
        let postgres = Postgres(self.0.clone());
        async move { drop(postgres.rows(sql!("SELECT pg_notify($1, $2)", CHANNEL, word)).await) }
    }

    /// Passes on each signal, and None whenever some may have been missed. It never returns.
    pub async fn listen(&self, heard: impl Fn(Option<&str>)) {
        loop {
            if let Ok(mut listener) = PgListener::connect_with(&self.0).await
                && listener.listen(CHANNEL).await.is_ok()
            {
                heard(None);
                while let Ok(signal) = listener.try_recv().await {
                    heard(signal.as_ref().map(|signal| signal.payload()));
                }
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }
}
