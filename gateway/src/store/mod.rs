//! The database: one set of queries for SQLite and PostgreSQL.

mod copy;
mod filter;
mod inline_writer;
mod journal;
mod postgres;
mod sql;
mod sqlite;

use std::path::Path;
use std::sync::Arc;

use enact_contract::{Code, Error, Result};
use futures_util::FutureExt;

pub(crate) use self::copy::UNFINISHED;
pub(crate) use self::filter::Filter;
pub(crate) use self::journal::INSERT_AUDIT;
pub(crate) use self::sql::{Batch, Param, Row, Sql, sql, word_list};

/// Each brings the schema from the version before it. None ever changes once it is released.
const MIGRATIONS: [&str; 3] =
    [include_str!("migrations/1.sql"), include_str!("migrations/2.sql"), include_str!("migrations/3.sql")];
/// The turn of a migration, which takes as long as it takes.
const SCHEMA: &str = "schema";
pub const SQLITE_FILE: &str = "gateway.db";

pub struct Store {
    backend: Arc<Backend>,
    journal: journal::Journal,
    /// Told after each commit, for whoever seals the audit.
    pub written: tokio::sync::Notify,
}

enum Backend {
    Sqlite(sqlite::Sqlite),
    Postgres(postgres::Postgres),
}

/// A fact about the database itself.
#[derive(Clone, Copy)]
pub enum Mark {
    /// The fingerprint of the key that its contents are sealed with.
    Key,
    /// Why no gateway may use it.
    Closed,
    /// Where retention has cut the audit chain.
    AuditStart,
}

impl Mark {
    fn name(self) -> &'static str {
        match self {
            Mark::Key => "key",
            Mark::Closed => "closed",
            Mark::AuditStart => "audit start",
        }
    }

    pub fn set(self, value: &str) -> Sql {
        sql!(
            "INSERT INTO marks VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = excluded.value",
            self.name(),
            value
        )
    }

    /// Of several racing processes, one sets it.
    pub fn set_once(self, value: &str) -> Sql {
        sql!("INSERT INTO marks VALUES ($1, $2) ON CONFLICT DO NOTHING", self.name(), value)
    }

    fn clear(self) -> Sql {
        sql!("DELETE FROM marks WHERE name = $1", self.name())
    }
}

impl Backend {
    async fn commit(&self, batch: Batch) -> sqlx::Result<()> {
        match self {
            Backend::Sqlite(store) => store.commit(batch).await,
            Backend::Postgres(store) => store.commit(batch).boxed().await,
        }
    }
}

impl Store {
    pub async fn open(url: Option<&str>, data: &Path) -> Result<Self> {
        let backend = Arc::new(match url {
            None => Backend::Sqlite(sqlite::Sqlite::open(&data.join(SQLITE_FILE)).await.map_err(failure)?),
            Some(url) => Backend::Postgres(postgres::Postgres::open(url).await.map_err(failure)?),
        });
        let inline_writer = url.is_none().then(|| inline_writer::InlineWriter::new(data.join(SQLITE_FILE)));
        let store = Store {
            journal: journal::Journal::new(backend.clone(), inline_writer),
            backend,
            written: Default::default(),
        };
        store.migrate().await?;
        Ok(store)
    }

    /// Set where replicas share the database and nothing else.
    pub fn postgres(&self) -> Option<&postgres::Postgres> {
        if let Backend::Postgres(store) = &*self.backend { Some(store) } else { None }
    }

    pub async fn mark(&self, mark: Mark) -> Result<Option<String>> {
        self.one(sql!("SELECT value FROM marks WHERE name = $1", mark.name())).await?.map(|row| row.text(0)).transpose()
    }

    /// Commits a row of `INSERT_AUDIT`, together with those of other calls.
    pub async fn append(&self, row: Vec<Param>) -> Result<()> {
        self.journal.append(row).await.inspect(|()| self.written.notify_one())
    }

    async fn migrate(&self) -> Result<()> {
        let applied = async || self.number(sql!("SELECT COUNT(*) FROM migrations")).await;
        let applied = match applied().await {
            Ok(applied) => applied,
            Err(_) => {
                self.commit(
                    Batch::in_turn(SCHEMA)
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
        let (serial, bytes) = match *self.backend {
            Backend::Sqlite(_) => ("INTEGER PRIMARY KEY", "BLOB"),
            Backend::Postgres(_) => ("BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY", "BYTEA"),
        };
        for (index, script) in MIGRATIONS.iter().enumerate().skip(applied) {
            let script = script.replace("{serial}", serial).replace("{bytes}", bytes);
            let statements = script
                .split(";\n")
                .filter(|statement| !statement.trim().is_empty())
                .map(|statement| Sql::built(statement.to_owned(), Vec::new()));
            // A conflict on the version means that another process has just applied it.
            let claim =
                Batch::in_turn(SCHEMA).durable().then(sql!("INSERT INTO migrations VALUES ($1)", index as i64 + 1));
            self.try_commit(statements.fold(claim, Batch::then)).await?;
        }
        Ok(())
    }

    pub async fn rows(&self, query: Sql) -> Result<Vec<Row>> {
        // Boxed, or every future that asks the database would hold a driver's, and overflow the stack.
        match &*self.backend {
            Backend::Sqlite(store) => store.rows(query).boxed().await,
            Backend::Postgres(store) => store.rows(query).boxed().await,
        }
        .map_err(failure)
    }

    pub async fn one(&self, query: Sql) -> Result<Option<Row>> {
        Ok(self.rows(query).await?.pop())
    }

    /// The first column.
    pub async fn texts<All: FromIterator<String>>(&self, query: Sql) -> Result<All> {
        self.rows(query).await?.iter().map(|row| row.text(0)).collect()
    }

    /// The one value; zero if there is no row.
    pub async fn number(&self, query: Sql) -> Result<i64> {
        self.one(query).await?.map_or(Ok(0), |row| row.get(0))
    }

    /// Applies all of the batch, or none of it. False if a constraint refused it: that is how a
    /// compare-and-set fails, so that a whole transaction takes one trip to the database.
    pub async fn try_commit(&self, batch: Batch) -> Result<bool> {
        match self.backend.commit(batch).await {
            Ok(()) => {
                self.written.notify_one();
                Ok(true)
            }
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

fn too_slow() -> sqlx::Error {
    std::io::Error::new(std::io::ErrorKind::TimedOut, "it is busy, or did not answer in time").into()
}

fn failure(cause: sqlx::Error) -> Error {
    Code::Unavailable.error(format!("the gateway's database failed: {cause}"))
}
