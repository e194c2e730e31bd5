//! Audit rows written to SQLite on the thread that has them. Waking the writer's thread and being woken by it takes
//! several times as long as such a commit, which waits for no disk.

use std::path::PathBuf;
use std::time::Duration;

use rusqlite::types::{ToSqlOutput, ValueRef};
use rusqlite::{Connection, OpenFlags, ToSql, TransactionBehavior, params_from_iter};

use super::{INSERT_AUDIT, Param};

/// A process that makes one call is not worth a second connection.
const FIRST_COMMIT: u32 = 3;
/// The writer gets every such commit, since it alone checkpoints the log, which does wait for the disk.
const WRITERS_TURN: u32 = 256;

pub(super) struct InlineWriter {
    path: PathBuf,
    insert: String,
    connection: Option<Connection>,
    commits: u32,
}

impl ToSql for Param {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok(ToSqlOutput::Borrowed(match self {
            Param::Integer(Some(value)) => ValueRef::Integer(*value),
            Param::Text(Some(value)) => ValueRef::Text(value.as_bytes()),
            Param::Bytes(Some(value)) => ValueRef::Blob(value),
            _ => ValueRef::Null,
        }))
    }
}

impl InlineWriter {
    pub fn new(path: PathBuf) -> Self {
        InlineWriter { path, insert: format!("{INSERT_AUDIT} (?, ?, ?, ?, ?, ?, ?)"), connection: None, commits: 0 }
    }

    /// False leaves all the rows to the writer, which may wait for a lock, and whose failure is the one reported.
    pub fn commit(&mut self, rows: &[Vec<Param>]) -> bool {
        self.commits = self.commits.wrapping_add(1);
        self.commits >= FIRST_COMMIT && !self.commits.is_multiple_of(WRITERS_TURN) && self.write(rows).is_ok()
    }

    fn write(&mut self, rows: &[Vec<Param>]) -> rusqlite::Result<()> {
        let connection = match &mut self.connection {
            Some(connection) => connection,
            absent => {
                let connection = Connection::open_with_flags(
                    &self.path,
                    OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX,
                )?;
                connection.busy_timeout(Duration::ZERO)?;
                connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA fullfsync = on; PRAGMA wal_autocheckpoint = 0; PRAGMA cache_size = 32")?;
                absent.insert(connection)
            }
        };
        let insert = |connection: &Connection| {
            let mut statement = connection.prepare_cached(&self.insert)?;
            rows.iter().try_for_each(|row| statement.execute(params_from_iter(row)).map(drop))
        };
        if rows.len() == 1 {
            return insert(connection);
        }
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        insert(&transaction).and_then(|()| transaction.commit())
    }
}
