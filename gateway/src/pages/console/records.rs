//! The apps, and the audit.

use enact_contract::json::Json;

use super::parts::{Cell, Table, joined, said};
use super::{Page, Visit, t};

pub async fn apps(visit: Visit) -> Page {
    let filters = ["id", "repo", "owner"];
    let command = if filters.iter().any(|name| visit.query.contains_key(*name)) { "app find" } else { "app list" };
    let (apps, links) = visit.listed(command, &filters).await?;
    let row = |app: &Json| {
        let [name, owner, kind] = ["name", "owner", "type"].map(|key| Cell::text(said(app, key)));
        vec![name, owner, kind, Cell::code(joined(&app.get("repos"))), Cell::code(joined(&app.get("bindings")))]
    };
    let filters =
        vec![visit.field("id", "Id in a system"), visit.field("repo", "Repository"), visit.field("owner", "Owner")];
    let table = Table::part(
        "",
        &["Name", "Owner", "Type", "Repositories", "Bindings"],
        apps.iter().map(row),
        "No app matches. An admin adds them with enact app import.",
    );
    visit.sheet(t("Apps"), "", vec![visit.filters(filters), table, links])
}

pub async fn audit(visit: Visit) -> Page {
    let (entries, links) = visit.listed("audit list", &["command", "run", "trace"]).await?;
    let row = |entry: &Json| {
        let [at, user, event, command, env, risk, outcome, run, detail] =
            ["at", "user", "event", "command", "env", "risk", "outcome", "run", "detail"].map(|key| said(entry, key));
        vec![
            Cell::time(at),
            Cell::text(user),
            Cell::text(t(&event)),
            Cell::code(command),
            Cell::text(env),
            Cell::tag(risk),
            Cell::tag(outcome),
            Cell::code(&run).to("/confirm/", &run),
            Cell::text(detail),
        ]
    };
    let filters =
        vec![visit.field("command", "Plugin or command"), visit.field("run", "Run"), visit.field("trace", "Trace id")];
    let headers = &["Time", "User", "Event", "Command", "Environment", "Risk", "Outcome", "Run", "Detail"];
    visit.sheet(
        t("Audit"),
        "",
        vec![
            visit.filters(filters),
            Table::part("", headers, entries.iter().map(row), "Nothing on record matches."),
            links,
        ],
    )
}
