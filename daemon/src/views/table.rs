//! Rows that line up, and fit the terminal.

use comfy_table::{ColumnConstraint, ContentArrangement, Row, Table};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::{Emphasis, Style};

const GAP: usize = 2;
/// A column is never cut narrower than this.
const NARROWEST: usize = 8;

/// One line a row. On a terminal the widest columns are cut to fit; elsewhere nothing is.
pub fn table(headings: &[String], rows: &[Vec<(Emphasis, String)>], style: &Style) -> String {
    let heading_row: Vec<(Emphasis, String)> =
        headings.iter().map(|heading| (Emphasis::Quiet, heading.clone())).collect();
    let rows = || [&heading_row].into_iter().chain(rows);
    let mut widths: Vec<usize> =
        (0..headings.len()).map(|column| rows().map(|row| row[column].1.width()).max().unwrap_or(0)).collect();
    let mut shown: Vec<usize> = (0..headings.len()).collect();
    if let Some(room) = style.width {
        // An id leads to the next command, and is of no use cut.
        let is_id = |column: usize| matches!(headings[column].as_str(), "ID" | "RUN");
        let within = |column: usize, cap: usize| if is_id(column) { widths[column] } else { cap.min(widths[column]) };
        let fits =
            |shown: &[usize], cap| shown.iter().map(|column| within(*column, cap) + GAP).sum::<usize>() <= room + GAP;
        // Columns that cannot be given their least are left off, from the right.
        while let Some(last) = shown.iter().rposition(|column| !is_id(*column)).filter(|last| *last > 0)
            && !fits(&shown, NARROWEST * 2)
        {
            shown.remove(last);
        }
        let cap = (NARROWEST..=room).rev().find(|cap| fits(&shown, *cap)).unwrap_or(NARROWEST);
        widths = (0..headings.len()).map(|column| within(column, cap)).collect();
    }
    let mut text = String::new();
    for row in rows() {
        for ((emphasis, cell), width) in shown.iter().map(|column| (&row[*column], &widths[*column])) {
            let cell = cut(cell, *width);
            text += &style.paint(*emphasis, &cell);
            text += &" ".repeat((width + GAP).saturating_sub(cell.width()).min(200));
        }
        text.truncate(text.trim_end_matches(' ').len());
        text.push('\n');
    }
    text
}

/// At most `width` columns, of which a CJK character takes two.
pub fn cut(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let mut used = 1;
    let fits = |c: &char| {
        used += c.width().unwrap_or(0);
        used <= width
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

/// Names with their descriptions, which wrap beside them.
pub fn described(rows: impl IntoIterator<Item = (String, String)>, style: &Style) -> String {
    let mut table = Table::new();
    table
        .load_style(comfy_table::presets::NOTHING)
        .set_content_arrangement(ContentArrangement::Dynamic)
        .set_width(style.width.unwrap_or(200).min(200) as u16);
    table.add_rows(rows.into_iter().map(|(name, description)| Row::from([name, description])));
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((2, 0));
        if index == 0 {
            column.set_constraint(ColumnConstraint::UpperBoundary(comfy_table::Width::Percentage(45)));
        }
    }
    table.trim_fmt() + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_fits_the_terminal_with_wide_characters() {
        let row = |title: &str| ["7", title, "open"].map(|cell| (Emphasis::Plain, cell.to_owned())).to_vec();
        let headings = ["ID", "TITLE", "STATE"].map(str::to_owned);
        let text = table(
            &headings,
            &[row("登录页面在 Safari 上是空白的，无法继续"), row("short")],
            &Style { colour: false, width: Some(30) },
        );
        assert_eq!(
            text,
            "ID  TITLE                STATE\n7   登录页面在 Safari …  open\n7   short                open\n"
        );
    }
}
