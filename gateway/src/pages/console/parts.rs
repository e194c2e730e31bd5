//! What a console page is made of. One template prints it all, so text is escaped in one place.

use askama::Template;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use enact_contract::json::Json;
use enact_contract::{Error, Result};

use crate::pages::text::reveal;
use crate::pages::{Viewer, t};

#[derive(Template)]
#[template(path = "console.html")]
pub struct Sheet {
    pub(in crate::pages) viewer: Option<Viewer>,
    pub title: String,
    pub lead: String,
    pub parts: Vec<Part>,
}

pub enum Part {
    Facts(Vec<(&'static str, Cell)>),
    Charts(Vec<Chart>),
    Table(Table),
    Form(Form),
    /// A heading, and someone's text as it is.
    Quote(&'static str, String),
    /// A tone, and the words.
    Notice(&'static str, String),
    Links(Vec<Cell>),
}

#[derive(Default)]
pub struct Cell {
    /// `text`, `prose` (which may wrap), `code`, `tag`, `number` or `time`.
    pub kind: &'static str,
    pub text: String,
    pub tone: &'static str,
    pub href: Option<String>,
    pub field: Option<Field>,
}

impl Cell {
    pub fn text(text: impl Into<String>) -> Self {
        let text = text.into();
        Cell { kind: if text.len() > 24 { "prose" } else { "text" }, text, ..Cell::default() }
    }

    pub fn code(text: impl Into<String>) -> Self {
        Cell { kind: "code", ..Cell::text(text) }
    }

    pub fn number(number: impl ToString) -> Self {
        Cell { kind: "number", ..Cell::text(number.to_string()) }
    }

    pub fn time(timestamp: String) -> Self {
        Cell { kind: "time", ..Cell::text(timestamp) }
    }

    /// A risk, a state or an outcome.
    pub fn tag(word: impl AsRef<str>) -> Self {
        let tone = match word.as_ref() {
            "ok" | "succeeded" | "done" | "promoted" => "succeeded",
            "medium"
            | "accepted"
            | "open"
            | "trial"
            | "confirmation_required"
            | "awaiting_confirmation"
            | "awaiting_approval" => "medium",
            "approved" | "running" => "running",
            "" | "low" | "rejected" | "dry_run" | "replayed" => "",
            _ => "failed",
        };
        Cell { kind: "tag", tone, ..Cell::text(t(word.as_ref())) }
    }

    pub fn field(field: Field) -> Self {
        Cell { field: Some(field), ..Cell::default() }
    }

    /// The link is `start`, then `value` encoded.
    pub fn to(self, start: &str, value: &str) -> Self {
        Cell { href: Some(format!("{start}{}", enact_contract::request::encode(value))), ..self }
    }
}

/// A member's text, or none.
pub fn said(value: &Json, key: &str) -> String {
    value.get(key).some_text().unwrap_or_default()
}

/// Of a list of names, or of an object's members.
pub fn joined(value: &Json) -> String {
    let members = value.entries().into_iter().map(|(name, value)| format!("{name}={}", value.text()));
    let parts: Vec<String> = if value.is_object() { members.collect() } else { value.texts() };
    parts.join(", ")
}

pub struct Table {
    pub title: String,
    pub headers: &'static [&'static str],
    pub rows: Vec<Vec<Cell>>,
    /// Stands for a table with no rows.
    pub empty: &'static str,
}

impl Table {
    pub fn part(
        title: &str,
        headers: &'static [&'static str],
        rows: impl IntoIterator<Item = Vec<Cell>>,
        empty: &'static str,
    ) -> Part {
        Part::Table(Table { title: t(title).to_owned(), headers, rows: rows.into_iter().collect(), empty })
    }

    /// A spreadsheet would run a cell that starts as a formula does, so such a one gets an apostrophe first.
    pub fn csv(&self) -> Result<Response> {
        let inert = |cell: &Cell| {
            let text = enact_contract::text::visible(&cell.text);
            if text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) {
                format!("'{text}")
            } else {
                text.into_owned()
            }
        };
        // The mark makes Excel read it as UTF-8.
        let mut writer =
            csv::WriterBuilder::new().quote_style(csv::QuoteStyle::Always).from_writer(Vec::from("\u{feff}"));
        writer.write_record(self.headers.iter().map(|header| t(header))).map_err(Error::internal)?;
        self.rows.iter().try_for_each(|row| writer.write_record(row.iter().map(inert))).map_err(Error::internal)?;
        let headers =
            [(CONTENT_TYPE, "text/csv; charset=utf-8"), (CONTENT_DISPOSITION, "attachment; filename=\"enact.csv\"")];
        Ok((headers, writer.into_inner().map_err(Error::internal)?).into_response())
    }

    fn is_numeric(&self, column: &usize) -> bool {
        self.rows.iter().any(|row| row.get(*column).is_some_and(|cell| cell.kind == "number"))
    }
}

pub struct Form {
    /// `get` or `post`. A page has at most one that posts, and the fields in its tables belong to that.
    pub method: &'static str,
    pub action: String,
    pub fields: Vec<Field>,
    /// Each one's value of `do`, and its label. The last is the main one.
    pub buttons: &'static [(&'static str, &'static str)],
}

#[derive(Default)]
pub struct Field {
    /// An input's type, `select` or `textarea`.
    pub kind: &'static str,
    pub name: String,
    pub label: String,
    pub value: String,
    pub is_checked: bool,
    /// Each one's value and label.
    pub options: &'static [(&'static str, &'static str)],
}

impl Field {
    pub fn new(kind: &'static str, name: impl Into<String>, label: &str, value: impl Into<String>) -> Self {
        Field { kind, name: name.into(), label: t(label).to_owned(), value: value.into(), ..Field::default() }
    }

    fn holds(&self, value: &str) -> bool {
        self.value == value
    }

    pub fn among(self, options: &'static [(&'static str, &'static str)]) -> Self {
        Field { options, ..self }
    }
}

impl Form {
    fn has_file(&self) -> bool {
        self.fields.iter().any(|field| field.kind == "file")
    }
}

pub struct Chart {
    pub title: &'static str,
    pub headline: String,
    pub tone: &'static str,
    /// Each one's label and value, from the earliest.
    pub bars: Vec<(String, f64)>,
}

impl Chart {
    fn peak(&self) -> f64 {
        self.bars.iter().map(|bar| bar.1).fold(0.0, f64::max)
    }

    /// Out of 100. What is not nothing can be seen.
    fn height(&self, value: &f64) -> f64 {
        if *value > 0.0 { (value / self.peak() * 100.0).round().max(2.0) } else { 0.0 }
    }

    fn ends(&self) -> impl Iterator<Item = &str> {
        self.bars.first().into_iter().chain(self.bars.last()).map(|bar| bar.0.as_str())
    }
}
