//! Calls, users, errors and latency over time.

use enact_authoring::skills::Layer;
use enact_contract::text::timestamp;

use super::parts::{Cell, Chart, Part, Table};
use super::{Page, Visit, t};
use crate::learning::{Counts, Period, Report, Whose};

const PERIODS: [(&str, &str, Period); 3] =
    [("day", "24 hours", Period::DAY), ("week", "7 days", Period::WEEK), ("month", "30 days", Period::MONTH)];
pub const NO_CALLS: &str = "No plugin command was run in this period.";
const MOST_ROWS: usize = 30;

fn mean_ms(micros: i64, count: i64) -> f64 {
    (micros / count.max(1) / 100) as f64 / 10.0
}

fn share(part: i64, whole: i64) -> String {
    format!("{part} ({:.1}%)", 100.0 * part as f64 / whole.max(1) as f64)
}

/// After a name: calls, errors and mean time; then the same of the requests that they made of systems.
pub fn figures(name: Cell, counts: &Counts) -> Vec<Cell> {
    let of = |count, errors, micros| match count {
        0 => [Cell::number(0), Cell::number(""), Cell::number("")],
        _ => [
            Cell::number(count),
            Cell::number(share(errors, count)),
            Cell::number(format!("{:.1}", mean_ms(micros, count))),
        ],
    };
    [name]
        .into_iter()
        .chain(of(counts.calls, counts.errors, counts.micros))
        .chain(of(counts.requests, counts.request_errors, counts.request_micros))
        .collect()
}

pub fn breakdown(title: &str, rows: &[(String, Counts)], name: impl Fn(&str) -> Cell) -> Part {
    let rows = rows
        .iter()
        .filter(|(_, counts)| counts.calls > 0)
        .take(MOST_ROWS)
        .map(|(own, counts)| figures(name(own), counts));
    Table::part(title, &["Name", "Calls", "Errors", "Mean ms", "System requests", "Failed", "Mean ms"], rows, NO_CALLS)
}

impl Visit {
    /// The figures for the period that is asked for, the links to the other periods, and the charts.
    pub(super) async fn charted(&self, whose: Whose<'_>) -> enact_contract::Result<(Report, [Part; 2])> {
        let (chosen, _, period) =
            PERIODS.into_iter().find(|(name, ..)| *name == self.asked("period")).unwrap_or(PERIODS[0]);
        let link = |(name, label, _)| {
            if name == chosen { Cell::text(t(label)) } else { Cell::text(t(label)).to("?period=", name) }
        };
        let report = self.gateway.learning.usage(whose, period).await?;
        let label = |start: i64| {
            if period == Period::DAY {
                format!("{} UTC", timestamp(start)[5..16].replace('T', " "))
            } else {
                timestamp(start)[..10].to_owned()
            }
        };
        let chart = |title, headline, tone, value: fn(&Counts, i64) -> f64| Chart {
            title,
            headline,
            tone,
            bars: report.steps.iter().map(|(start, counts, users)| (label(*start), value(counts, *users))).collect(),
        };
        let mut all = Counts::default();
        report.steps.iter().for_each(|(_, counts, _)| all.add(*counts));
        let charts = vec![
            chart("Calls", all.calls.to_string(), "", |counts, _| counts.calls as f64),
            chart("Active users", report.users.len().to_string(), "", |_, users| users as f64),
            chart("Errors", share(all.errors, all.calls), "bad", |counts, _| counts.errors as f64),
            chart("Mean latency", format!("{:.1} ms", mean_ms(all.micros, all.calls)), "", |counts, _| {
                mean_ms(counts.micros, counts.calls)
            }),
        ];
        Ok((report, [Part::Links(PERIODS.map(link).into()), Part::Charts(charts)]))
    }
}

pub async fn show(visit: Visit) -> Page {
    let caller = visit.caller();
    let (whose, lead) = match caller.admin {
        true => (Whose::Everyone, "Everyone's plugin commands."),
        false => {
            (Whose::User(&caller.user), "Your own plugin commands. A plugin's page shows its maintainers everyone's.")
        }
    };
    let (report, top) = visit.charted(whose).await?;
    let skill = |(name, layer): (String, Layer)| {
        let counts = report.what.iter().find(|(own, _)| *own == name).map(|(_, counts)| *counts).unwrap_or_default();
        // A host reads an installed skill without telling anyone.
        let uses = if counts.calls + counts.shows == 0 && layer != Layer::Plugin {
            t("not measured").to_owned()
        } else {
            (counts.calls + counts.shows).to_string()
        };
        let row = vec![
            Cell::code(&name).to("/traces?skill=", &name),
            Cell::text(t(&layer.to_string())),
            Cell::number(uses),
            Cell::number(
                Some(counts.shows).filter(|shows| *shows > 0).map(|shows| shows.to_string()).unwrap_or_default(),
            ),
        ];
        (std::cmp::Reverse(counts.calls + counts.shows), row)
    };
    let mut skills: Vec<_> = visit.gateway.catalog.skill_names().await?.into_iter().map(skill).collect();
    skills.sort_by_key(|(uses, _)| *uses);
    let tables = [
        breakdown("By plugin", &report.what, |name| Cell::code(name).to("/catalog/", name)),
        breakdown("By host", &report.hosts, |name| Cell::text(name)),
        Table::part("By skill", &["Name", "Layer", "Uses", "Shown"], skills.into_iter().map(|(_, row)| row), ""),
    ];
    visit.sheet(t("Dashboard"), t(lead), top.into_iter().chain(tables).collect())
}
