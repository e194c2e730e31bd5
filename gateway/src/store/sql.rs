//! Statements, batches of them, and rows, in a form that both databases take.

use std::borrow::Cow;

use enact_contract::{Error, Result};
use serde::de::DeserializeOwned;
use sqlx::postgres::PgRow;
use sqlx::query::Query;
use sqlx::sqlite::SqliteRow;
use sqlx::{AssertSqlSafe, Database, Decode, Encode, Postgres, Row as _, Sqlite, Type};

/// `sql!("… $1 …", value)`. The text is a literal, so a value can only arrive as a parameter.
macro_rules! sql {
    ($text:expr $(, $param:expr)* $(,)?) => {
        $crate::store::Sql::fixed($text, vec![$($crate::store::Param::from($param)),*])
    };
}
pub(crate) use sql;

pub struct Sql {
    pub(super) text: Cow<'static, str>,
    pub(super) params: Vec<Param>,
}

#[derive(Clone)]
pub enum Param {
    Integer(Option<i64>),
    Text(Option<String>),
    Bytes(Option<Vec<u8>>),
}

macro_rules! params {
    ($($kind:ty => |$value:ident| $param:expr;)+) => {$(
        impl From<$kind> for Param {
            fn from($value: $kind) -> Self {
                $param
            }
        }
    )+};
}

params! {
    i64 => |value| Some(value).into();
    bool => |value| i64::from(value).into();
    Option<i64> => |value| Param::Integer(value);
    &str => |value| Some(value).into();
    &String => |value| value.as_str().into();
    String => |value| Some(value).into();
    Option<&str> => |value| value.map(str::to_owned).into();
    // PostgreSQL refuses NUL in text. Stored JSON escapes it, so it can only be in a name that matches nothing.
    Option<String> => |value| Param::Text(value.map(|text| if text.contains('\0') { text.replace('\0', "\u{FFFD}") } else { text }));
    Vec<u8> => |value| Some(value).into();
    Option<Vec<u8>> => |value| Param::Bytes(value);
}

/// ` a b `: names without spaces as one parameter, which both databases can look a name up in.
pub fn word_list<'a>(words: impl IntoIterator<Item = &'a String>) -> String {
    words.into_iter().fold(" ".to_owned(), |list, word| format!("{list}{word} "))
}

impl Param {
    /// About as many bytes as it takes in memory.
    pub fn size(&self) -> usize {
        size_of::<Self>()
            + match self {
                Param::Text(Some(text)) => text.len(),
                Param::Bytes(Some(bytes)) => bytes.len(),
                _ => 0,
            }
    }

    pub fn json(value: &impl serde::Serialize) -> Self {
        serde_json::to_string(value).expect("Enact's own types serialise").into()
    }
}

impl Sql {
    pub fn fixed(text: &'static str, params: Vec<Param>) -> Self {
        Sql { text: text.into(), params }
    }

    pub(super) fn built(text: String, params: Vec<Param>) -> Self {
        Sql { text: text.into(), params }
    }

    /// `before ($1, $2), ($3, $4) after`, for a list or for the rows of an insert.
    pub fn tuples(before: &'static str, tuples: &[Vec<Param>], after: &'static str) -> Self {
        Self::listing(before, tuples, after)
    }

    pub(super) fn listing(before: &str, tuples: &[Vec<Param>], after: &str) -> Self {
        let mut number = 0;
        let mut placeholder = |_: &Param| {
            number += 1;
            format!("${number}")
        };
        let texts: Vec<String> = tuples
            .iter()
            .map(|tuple| format!("({})", tuple.iter().map(&mut placeholder).collect::<Vec<_>>().join(", ")))
            .collect();
        Sql::built(format!("{before} {} {after}", texts.join(", ")), tuples.concat())
    }

    pub(super) fn query<DB: Database>(self) -> Query<'static, DB, DB::Arguments>
    where
        Option<i64>: for<'q> Encode<'q, DB> + Type<DB>,
        Option<String>: for<'q> Encode<'q, DB> + Type<DB>,
        Option<Vec<u8>>: for<'q> Encode<'q, DB> + Type<DB>,
    {
        self.params.into_iter().fold(sqlx::query(AssertSqlSafe(self.text)), |query, param| match param {
            Param::Integer(value) => query.bind(value),
            Param::Text(value) => query.bind(value),
            Param::Bytes(value) => query.bind(value),
        })
    }
}

/// Statements that take effect together.
#[derive(Default)]
pub struct Batch {
    pub(super) statements: Vec<Sql>,
    pub(super) durable: bool,
    pub(super) turn: Option<String>,
}

impl Batch {
    /// Batches with the same `key` commit one after another, as all do in SQLite.
    pub fn in_turn(key: &str) -> Self {
        Batch { turn: Some(key.to_owned()), ..Batch::default() }
    }

    /// Survives a power cut once it is committed.
    pub fn durable(self) -> Self {
        Batch { durable: true, ..self }
    }

    pub fn then(mut self, statement: Sql) -> Self {
        self.statements.push(statement);
        self
    }

    pub fn and(mut self, other: Batch) -> Self {
        self.statements.extend(other.statements);
        Batch { durable: self.durable || other.durable, turn: self.turn.or(other.turn), statements: self.statements }
    }

    pub fn insert(self, before: &'static str, rows: impl IntoIterator<Item = Vec<Param>>, after: &'static str) -> Self {
        // SQLite finds a numbered parameter by a linear search, so long statements are slow to prepare.
        const ROWS_A_STATEMENT: usize = 50;
        let rows: Vec<_> = rows.into_iter().collect();
        rows.chunks(ROWS_A_STATEMENT).map(|chunk| Sql::tuples(before, chunk, after)).fold(self, Batch::then)
    }
}

impl From<Sql> for Batch {
    fn from(statement: Sql) -> Self {
        Batch::default().then(statement)
    }
}

pub enum Row {
    Sqlite(SqliteRow),
    Postgres(PgRow),
}

impl Row {
    pub fn get<T>(&self, column: usize) -> Result<T>
    where
        T: for<'r> Decode<'r, Sqlite> + Type<Sqlite> + for<'r> Decode<'r, Postgres> + Type<Postgres>,
    {
        match self {
            Row::Sqlite(row) => row.try_get(column),
            Row::Postgres(row) => row.try_get(column),
        }
        .map_err(Error::internal)
    }

    pub fn text(&self, column: usize) -> Result<String> {
        self.get(column)
    }

    pub fn json<T: DeserializeOwned>(&self, column: usize) -> Result<T> {
        serde_json::from_str(&self.text(column)?).map_err(Error::internal)
    }
}
