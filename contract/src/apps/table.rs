//! Apps in CSV, as people and spreadsheets save it.

use super::App;
use super::import::{Fields, Import, field_of};
use crate::{Error, Result};

/// How far down the headings may stand, below a title.
const TITLE_ROWS: usize = 20;

enum Column {
    Field(&'static str),
    Binding(String),
    Ignored,
}

fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = csv::StringRecord> {
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(delimiter).has_headers(false).flexible(true).trim(csv::Trim::All);
    // Text is valid UTF-8 and rows may differ in length, so the reader has nothing to refuse.
    reader.from_reader(text.as_bytes()).into_records().flatten()
}

fn column(heading: &str) -> Column {
    let binding = heading.split_once(['.', ':']).filter(|(prefix, _)| field_of(prefix) == Some("bindings"));
    binding
        .map(|(_, key)| Column::Binding(key.to_owned()))
        .or(field_of(heading).map(Column::Field))
        .unwrap_or(Column::Ignored)
}

/// By its label, unless it has a repository.
fn is_total(row: &csv::StringRecord) -> bool {
    const LABELS: [&str; 8] = ["total", "totals", "grand total", "subtotal", "sum", "合计", "总计", "汇总"];
    let label = row.iter().find(|cell| !cell.is_empty()).unwrap_or_default().trim_end_matches([':', '：']);
    LABELS.contains(&label.to_lowercase().as_str()) && !row.as_slice().contains('/')
}

pub(super) fn read(import: &mut Import, file: &str, text: &str) -> Result<()> {
    // The headings are the row, under the delimiter, that names the most known columns.
    let candidates = b",;\t|".iter().copied().flat_map(|delimiter| {
        let headed = rows(text, delimiter)
            .take(TITLE_ROWS)
            .enumerate()
            .filter(|(_, row)| row.iter().any(|cell| field_of(cell) == Some("name")));
        headed.map(move |(index, row)| {
            (row.iter().filter(|cell| !matches!(column(cell), Column::Ignored)).count(), delimiter, index, row)
        })
    });
    let Some((_, delimiter, above, headings)) = candidates.min_by_key(|candidate| std::cmp::Reverse(candidate.0))
    else {
        return Err(Error::invalid(format!("{file} has no `name` column"))
            .hint("its headings may be name, owner, type, repos and bindings.KEY"));
    };
    let columns: Vec<Column> = headings.iter().map(column).collect();
    for (index, heading) in headings.iter().enumerate().filter(|(_, heading)| !heading.is_empty()) {
        match &columns[index] {
            Column::Ignored => import.ignore(file, heading),
            Column::Field("repos" | "bindings") => {}
            _ if headings.iter().take(index).any(|earlier| {
                earlier.eq_ignore_ascii_case(heading)
                    || (field_of(earlier).is_some() && field_of(earlier) == field_of(heading))
            }) =>
            {
                return Err(Error::invalid(format!("{file} has two `{heading}` columns")));
            }
            _ => {}
        }
    }
    let body = rows(text, delimiter).skip(above + 1);
    let mut body = body.filter(|row| *row != headings && row.iter().any(|cell| !cell.is_empty())).peekable();
    while let Some(row) = body.next() {
        let place = format!("{file}:{}", row.position().map_or(0, csv::Position::line));
        if row.iter().skip(columns.len()).any(|cell| !cell.is_empty()) {
            return Err(Error::invalid(format!("{place}: the row has more cells than there are headings"))
                .hint("put a cell that holds the delimiter in double quotes"));
        }
        // The reader takes all that follows such a quote for one cell.
        let start = |row: &csv::StringRecord| row.position().map_or(0, |at| at.byte() as usize);
        let written = &text[start(&row)..body.peek().map_or(text.len(), start)];
        if row.iter().any(|cell| cell.contains('\n')) && written.matches('"').count() % 2 == 1 {
            return Err(Error::invalid(format!("{place}: a double quote opens a cell and is never closed")));
        }
        if body.peek().is_none() && is_total(&row) {
            return Err(Error::invalid(format!("{place}: the last row seems to be a spreadsheet's total, and no app"))
                .hint("delete the row; if it is an app, give its repository or move it up"));
        }
        let mut fields = Fields { app: App::default(), place: &place };
        for (column, cell) in columns.iter().zip(&row) {
            match column {
                Column::Field(field) => fields.set(field, cell)?,
                Column::Binding(key) => fields.bind(key, cell)?,
                Column::Ignored => {}
            }
        }
        import.add_app(fields)?;
    }
    Ok(())
}
