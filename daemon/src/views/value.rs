//! Any data, for a person: a table for a list, and names beside values for an object.

use enact_contract::fields;
use enact_contract::json::Json;
use enact_contract::text::visible;
use unicode_width::UnicodeWidthStr;

use super::table::table;
use super::{Emphasis, Style, local_time};

const MOST_COLUMNS: usize = 8;
/// The columns whose words are worth colouring.
const TONED: [&str; 4] = ["state", "status", "risk", "outcome"];

pub fn view(value: &Json, columns: &[String], style: &Style) -> String {
    match value.items() {
        _ if value.is_null() => String::new(),
        Some(items) if items.is_empty() => String::new(),
        Some(items) if items.iter().all(Json::is_object) => list(&items, columns, style),
        Some(items) => items.iter().map(|item| cell(item, style) + "\n").collect(),
        None if value.is_object() => object(value, columns, style),
        None => lines(&value.text()),
    }
}

/// A system's text, with its control characters made harmless.
fn lines(text: &str) -> String {
    text.lines().map(|line| format!("{}\n", visible(line))).collect()
}

fn list(items: &[Json], columns: &[String], style: &Style) -> String {
    let is_filled = |path: &String| items.iter().any(|item| !at(item, path).is_null());
    let mut columns: Vec<String> = columns.iter().filter(|path| is_filled(path)).cloned().collect();
    if columns.is_empty() {
        let sample = &items[..items.len().min(50)];
        let is_flat = |name: &String| sample.iter().all(|item| item.get(name).spread().iter().all(Json::is_scalar));
        let (flat, nested): (Vec<String>, Vec<String>) =
            fields::names(&Json::array(sample.iter().cloned())).into_iter().filter(is_filled).partition(is_flat);
        columns = flat.into_iter().chain(nested).take(MOST_COLUMNS).collect();
    }
    let toned = |path: &String, text: String| {
        (if TONED.contains(&path.as_str()) { Emphasis::of_word(&text) } else { Emphasis::Plain }, text)
    };
    let rows: Vec<Vec<_>> = items
        .iter()
        .map(|item| columns.iter().map(|path| toned(path, cell(&at(item, path), style))).collect())
        .collect();
    let headings: Vec<String> = columns
        .iter()
        .map(|path| visible(path.strip_suffix("_at").unwrap_or(path)).replace('\n', " ").to_uppercase())
        .collect();
    table(&headings, &rows, style)
}

/// The value at a dotted path, through arrays.
fn at(item: &Json, path: &str) -> Json {
    item.get(path).some().unwrap_or_else(|| {
        path.split('.').fold(item.clone(), |value, name| {
            value.items().map_or_else(|| value.get(name), |items| Json::array(items.iter().map(|item| item.get(name))))
        })
    })
}

/// Any value on one line.
fn cell(value: &Json, style: &Style) -> String {
    match value.items() {
        Some(items) => items.iter().map(|item| cell(item, style)).collect::<Vec<_>>().join(", "),
        None if value.is_null() => String::new(),
        None if value.is_object() => {
            let member = |(name, value): &(String, Json)| {
                format!(
                    "{}={}",
                    visible(name).replace('\n', " "),
                    if value.is_scalar() { cell(value, style) } else { format!("({})", cell(value, style)) }
                )
            };
            value.entries().iter().map(member).collect::<Vec<_>>().join(" ")
        }
        None => {
            let text = visible(&value.text().replace("\r\n", "\n")).replace(['\n', '\t'], " ");
            if style.width.is_some() { local_time(&text, "%Y-%m-%d %H:%M") } else { text }
        }
    }
}

fn object(value: &Json, columns: &[String], style: &Style) -> String {
    let members: Vec<(String, Json)> = value
        .entries()
        .into_iter()
        .filter(|(_, value)| !value.is_null())
        .map(|(name, value)| (visible(&name).replace('\n', " "), value))
        .collect();
    let is_inline =
        |value: &Json| value.spread().iter().all(|item| item.is_scalar() && !item.text().trim_end().contains('\n'));
    let widest =
        members.iter().filter(|(_, value)| is_inline(value)).map(|(name, _)| name.width()).max().unwrap_or(0).min(40);
    let inner = Style { colour: style.colour, width: style.width.map(|width| width.saturating_sub(2).max(20)) };
    let member = |(name, value): &(String, Json)| {
        let label = style.paint(Emphasis::Quiet, name);
        if is_inline(value) {
            return format!("{label}{}  {}", " ".repeat(widest.saturating_sub(name.width())), cell(value, style))
                .trim_end()
                .to_owned()
                + "\n";
        }
        let has_long_text =
            |items: Vec<Json>| items.iter().flat_map(Json::entries).any(|(_, value)| !is_inline(&value));
        let below = match value.items().filter(|items| columns.is_empty() && has_long_text(items.clone())) {
            // A table would flatten what these hold, so each is shown whole.
            Some(items) => items.iter().map(|item| view(item, &[], &inner)).collect::<Vec<_>>().join("\n"),
            None => view(value, columns, &inner),
        };
        format!("{label}\n{}", indented(&below))
    };
    members.iter().map(member).collect()
}

pub fn indented(text: &str) -> String {
    text.lines().map(|line| if line.is_empty() { "\n".to_owned() } else { format!("  {line}\n") }).collect()
}
