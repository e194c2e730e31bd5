//! The database: one set of queries for SQLite and PostgreSQL.

mod postgres;
mod sql;
mod sqlite;

use std::path::Path;

use enact_contract::{Code, Error, Result};

pub(crate) use self::sql::{Batch, Param, Row, Sql, sql};

/// Each brings the schema from the version before it. None ever changes once it is released.
const MIGRATIONS: [&str; 1] = [include_str!("migrations/1.sql")];

pub enum Store {
    Sqlite(sqlite::Sqlite),
    Postgres(postgres::Postgres),
}

impl Store {
    pub async fn open(url: Option<String>, data: &Path) -> Result<Self> {
        let store = match url {
            None => Store::Sqlite(sqlite::Sqlite::open(&data.join("gateway.db")).await.map_err(failure)?),
            Some(url) => Store::Postgres(postgres::Postgres::open(&url).await.map_err(failure)?),
        };
        store.migrate().await?;
        Ok(store)
    }

    async fn migrate(&self) -> Result<()> {
        let applied =
            async || self.one(sql!("SELECT COUNT(*) FROM migrations")).await?.map_or(Ok(0), |row| row.get::<i64>(0));
        let applied = match applied().await {
            Ok(applied) => applied,
            Err(_) => {
                self.commit(
                    Batch::in_turn("schema")
                        .then(sql!("CREATE TABLE IF NOT EXISTS migrations (version BIGINT PRIMARY KEY)")),
                )
                .await?;
                applied().await?
            }
        } as usize;
        if applied > MIGRATIONS.len() {
            return Err(Code::Conflict
                .error("the gateway's database was written by a newer Enact, and is left untouched")
                .hint("upgrade Enact"));
        }
        let (serial, bytes) = match self {
            Store::Sqlite(_) => ("INTEGER PRIMARY KEY", "BLOB"),
            Store::Postgres(_) => ("BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY", "BYTEA"),
        };
        for (index, script) in MIGRATIONS.iter().enumerate().skip(applied) {
            let script = script.replace("{serial}", serial).replace("{bytes}", bytes);
            let statements = script
                .split(";\n")
                .filter(|statement| !statement.trim().is_empty())
                .map(|statement| Sql::built(statement.to_owned(), Vec::new()));
            // A conflict on the version means that another process has just applied it.
            let claim =
                Batch::in_turn("schema").durable().then(sql!("INSERT INTO migrations VALUES ($1)", index as i64 + 1));
            self.try_commit(statements.fold(claim, Batch::then)).await?;
        }
        Ok(())
    }

    pub async fn rows(&self, query: Sql) -> Result<Vec<Row>> {
        match self {
            Store::Sqlite(store) => store.rows(query).await,
            Store::Postgres(store) => store.rows(query).await,
        }
        .map_err(failure)
    }

    pub async fn one(&self, query: Sql) -> Result<Option<Row>> {
        Ok(self.rows(query).await?.pop())
    }

    /// Applies all of the batch, or none of it. False if a constraint refused it: that is how a
    /// compare-and-set fails, so that a whole transaction takes one trip to the database.
    pub async fn try_commit(&self, batch: Batch) -> Result<bool> {
        let outcome = match self {
            Store::Sqlite(store) => store.commit(batch).await,
            Store::Postgres(store) => store.commit(batch).await,
        };
        match outcome {
            Ok(()) => Ok(true),
            Err(sqlx::Error::Database(refusal))
                if matches!(
                    refusal.kind(),
                    sqlx::error::ErrorKind::UniqueViolation | sqlx::error::ErrorKind::NotNullViolation
                ) =>
            {
                Ok(false)
            }
            Err(cause) => Err(failure(cause)),
        }
    }

    pub async fn commit(&self, batch: Batch) -> Result<()> {
        self.try_commit(batch)
            .await?
            .then_some(())
            .ok_or_else(|| Error::internal("the database refused a change that cannot conflict"))
    }
}

fn failure(cause: sqlx::Error) -> Error {
    Code::Unavailable.error(format!("the gateway's database failed: {cause}"))
}
