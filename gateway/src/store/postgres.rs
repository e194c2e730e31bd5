use std::time::Duration;

use sqlx::ConnectOptions;
use sqlx::postgres::{PgConnectOptions, PgPool, PgPoolOptions};

use super::{Batch, Row, Sql};

pub struct Postgres(PgPool);

impl Postgres {
    pub async fn open(url: &str) -> sqlx::Result<Self> {
        let options = url.parse::<PgConnectOptions>()?.disable_statement_logging();
        PgPoolOptions::new()
            .max_connections(16)
            .acquire_timeout(Duration::from_secs(5))
            .connect_with(options)
            .await
            .map(Postgres)
    }

    pub async fn rows(&self, query: Sql) -> sqlx::Result<Vec<Row>> {
        Ok(query.query().fetch_all(&self.0).await?.into_iter().map(Row::Postgres).collect())
    }

    pub async fn commit(&self, batch: Batch) -> sqlx::Result<()> {
        let begin = if batch.durable {
            "BEGIN; SET LOCAL synchronous_commit = on"
        } else {
            "BEGIN; SET LOCAL synchronous_commit = off"
        };
        let mut transaction = self.0.begin_with(begin).await?;
        let turn = batch.turn.map(|key| super::sql!("SELECT pg_advisory_xact_lock(hashtext($1))", key));
        for statement in turn.into_iter().chain(batch.statements) {
            statement.query().execute(&mut *transaction).await?;
        }
        transaction.commit().await
    }
}
