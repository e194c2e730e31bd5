//! Copies a whole database as it stood at one moment: for a backup, a restore, and the move to PostgreSQL.

use enact_contract::{Code, Error, Result};
use futures_util::{StreamExt, TryStreamExt};
use indexmap::IndexMap;

use super::{Backend, Batch, Mark, Param, Row, Sql, Store, failure, sql};

const ROWS_A_STATEMENT: usize = 40;
const BYTES_A_COMMIT: usize = 4 << 20;
pub const UNFINISHED: &str = "a copy into it was not finished; restore it again";

enum Snapshot {
    Sqlite(sqlx::Transaction<'static, sqlx::Sqlite>),
    Postgres(sqlx::Transaction<'static, sqlx::Postgres>),
}

impl Store {
    /// One of the two is SQLite, and `target` holds nothing yet. Gives the number of rows. The target stays closed to
    /// gateways until `finish_copy`.
    pub async fn copy_to(&self, target: &Store) -> Result<u64> {
        let in_use = sql!("SELECT 1 FROM audit UNION ALL SELECT 1 FROM people LIMIT 1");
        if target.one(in_use).await?.is_some() && target.mark(Mark::Closed).await?.as_deref() != Some(UNFINISHED) {
            return Err(Code::Conflict
                .error("the database to copy into is not empty")
                .hint("give a new folder or database"));
        }
        let tables = if self.postgres().is_some() { target } else { self }.tables().await?;
        let emptied = tables.keys().map(|table| Sql::built(format!("DELETE FROM {table}"), Vec::new()));
        target.commit(emptied.fold(Batch::default(), Batch::then).then(Mark::Closed.set(UNFINISHED)).durable()).await?;

        let mut snapshot = match &*self.backend {
            Backend::Sqlite(store) => store.readers.begin().await.map(Snapshot::Sqlite),
            Backend::Postgres(store) => {
                store.0.begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL idle_in_transaction_session_timeout = 0").await.map(Snapshot::Postgres)
            }
        }
        .map_err(failure)?;
        let mut copied = 0;
        for (table, columns) in &tables {
            copied += snapshot.copy(table, columns, target).await?;
        }
        if target.postgres().is_some() {
            target.rows(sql!("SELECT setval(pg_get_serial_sequence('audit', 'id'), MAX(id)) FROM audit")).await?;
        }
        Ok(copied)
    }

    /// With a reason, it stays closed.
    pub async fn finish_copy(&self, closed: Option<&str>) -> Result<()> {
        self.commit(Batch::from(closed.map_or(Mark::Closed.clear(), |why| Mark::Closed.set(why))).durable()).await?;
        if self.postgres().is_none() {
            // The main file must be whole by itself, since people copy it without its log.
            self.commit(Batch::from(sql!("PRAGMA wal_checkpoint(TRUNCATE)")).durable()).await?;
        }
        Ok(())
    }

    /// Each table's columns with their types, from SQLite's own catalog.
    async fn tables(&self) -> Result<IndexMap<String, Vec<(String, String)>>> {
        let text = "SELECT tables.name, columns.name, columns.type FROM sqlite_master AS tables, pragma_table_info(tables.name) AS columns
                    WHERE tables.type = 'table' AND tables.name <> 'migrations' AND tables.name NOT LIKE 'sqlite%' ORDER BY tables.name, cid";
        let mut tables: IndexMap<String, Vec<_>> = IndexMap::new();
        for row in self.rows(sql!(text)).await? {
            tables.entry(row.get(0)?).or_default().push((row.get(1)?, row.get(2)?));
        }
        Ok(tables)
    }
}

impl Snapshot {
    async fn copy(&mut self, table: &str, columns: &[(String, String)], target: &Store) -> Result<u64> {
        let names = columns.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ");
        let own = if table == "marks" { format!("WHERE name <> '{}'", Mark::Closed.name()) } else { String::new() };
        let select = Sql::built(format!("SELECT {names} FROM {table} {own}"), Vec::new());
        let mut rows = match self {
            Snapshot::Sqlite(open) => select.query().fetch(&mut **open).map_ok(Row::Sqlite).boxed(),
            Snapshot::Postgres(open) => select.query().fetch(&mut **open).map_ok(Row::Postgres).boxed(),
        };
        let own_ids = if target.postgres().is_some() { "OVERRIDING SYSTEM VALUE" } else { "" };
        let insert = format!("INSERT INTO {table} ({names}) {own_ids} VALUES");
        let (mut pending, mut bytes, mut copied) = (Vec::new(), 0, 0);
        loop {
            let row = rows.try_next().await.map_err(failure)?;
            if let Some(row) = &row {
                let values = columns.iter().enumerate().map(|(index, (_, kind))| value(row, index, kind));
                let values = values.collect::<Result<Vec<_>>>()?;
                bytes += values.iter().map(Param::size).sum::<usize>();
                pending.push(values);
            }
            if !pending.is_empty() && (row.is_none() || bytes > BYTES_A_COMMIT) {
                let statements = pending.chunks(ROWS_A_STATEMENT).map(|chunk| Sql::listing(&insert, chunk, ""));
                target.commit(statements.fold(Batch::default(), Batch::then)).await?;
                (copied, bytes) = (copied + std::mem::take(&mut pending).len() as u64, 0);
            }
            if row.is_none() {
                return Ok(copied);
            }
        }
    }
}

fn value(row: &Row, index: usize, kind: &str) -> Result<Param> {
    match kind {
        "TEXT" => row.get(index).map(Param::Text),
        "BLOB" => row.get(index).map(Param::Bytes),
        "BIGINT" | "INTEGER" => row.get(index).map(Param::Integer),
        _ => Err(Error::internal(format!("a column of type {kind} cannot be copied"))),
    }
}
