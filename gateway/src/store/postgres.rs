use std::time::Duration;

use sqlx::postgres::{PgConnectOptions, PgListener, PgPool, PgPoolOptions};
use sqlx::{ConnectOptions, Connection, Executor};

use super::{Batch, Row, Sql, sql};

const CHANNEL: &str = "enact";

pub struct Postgres(pub(super) PgPool);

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
            .after_connect(|connection, _| {
                Box::pin(async { connection.execute("SET synchronous_commit = off").await.map(drop) })
            });
        Ok(Postgres(pool.connect_lazy_with(options)))
    }

    pub async fn rows(&self, query: Sql) -> sqlx::Result<Vec<Row>> {
        Ok(query.query().fetch_all(&self.0).await?.into_iter().map(Row::Postgres).collect())
    }

    pub async fn commit(&self, mut batch: Batch) -> sqlx::Result<()> {
        if batch.statements.len() == 1 && !batch.durable && batch.turn.is_none() {
            return batch.statements.remove(0).query().execute(&self.0).await.map(drop);
        }
        let begin = if batch.durable { "BEGIN; SET LOCAL synchronous_commit = on" } else { "BEGIN" };
        let mut transaction = self.0.begin_with(begin).await?;
        let turn = batch.turn.map(|key| sql!("SELECT pg_advisory_xact_lock(hashtext($1))", key));
        for statement in turn.into_iter().chain(batch.statements) {
            statement.query().execute(&mut *transaction).await?;
        }
        transaction.commit().await
    }

    /// Tells the other replicas. They also look for themselves, so a signal may be lost.
    pub fn signal(&self, word: String) -> impl Future<Output = ()> + use<> {
        let pool = self.0.clone();
        async move { drop(sql!("SELECT pg_notify($1, $2)", CHANNEL, word).query().execute(&pool).await) }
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
