//! Traces: the list, and one trace within its conversation.

use axum::extract::Path;
use axum::response::{IntoResponse, Redirect};
use enact_contract::json::Json;

use super::parts::{Cell, Field, Part, Table, joined, said};
use super::{Page, Visit, t};
use crate::learning::turns_of;
use crate::pages::text::sentence;

const SPANS: &[(&str, &str)] =
    &[("", "Any time"), ("1h", "Last hour"), ("24h", "24 hours"), ("7d", "7 days"), ("30d", "30 days")];

fn command_of(trace: &Json) -> Cell {
    Cell::code(said(trace, "command")).to("/traces/", &said(trace, "id"))
}

pub async fn list(visit: Visit) -> Page {
    if let Some(id) = visit.query.get("id") {
        return Ok(Redirect::to(&format!("/traces/{}", enact_contract::request::encode(id))).into_response());
    }
    let (traces, links) =
        visit.listed("trace list", &["skill", "user", "error", "conversation", "since", "until"]).await?;
    let row = |trace: &Json| {
        let [at, user, outcome, ms, host] = ["at", "user", "outcome", "ms", "host"].map(|key| said(trace, key));
        vec![
            Cell::time(at),
            command_of(trace),
            Cell::tag(outcome),
            Cell::number(ms),
            Cell::text(&user).to("?user=", &user),
            Cell::text(host),
        ]
    };
    let since = Field::new("select", "since", "Time", visit.asked("since")).among(SPANS);
    let filters = vec![
        visit.field("skill", "Skill"),
        visit.field("user", "User"),
        visit.field("error", "Error code, or any"),
        since,
        visit.field("id", "Trace id"),
    ];
    let table = Table::part(
        "",
        &["Time", "Command", "Outcome", "ms", "User", "Host"],
        traces.iter().map(row),
        "No trace matches. Every enact command leaves one here.",
    );
    visit.sheet(t("Traces"), "", vec![visit.filters(filters), table, links])
}

pub async fn show(visit: Visit, Path(id): Path<String>) -> Page {
    let trace = Json::of(&visit.gateway.learning.show_trace(visit.caller(), &id).await?);
    let text = |key: &str| said(&trace, key);
    let time = |part| Cell::text(format!("{} ms", trace.at(["time_ms", part]).text()));
    let mut parts = vec![Part::Facts(vec![
        ("Outcome", Cell::tag(text("outcome"))),
        ("Time", Cell::time(text("at"))),
        ("User", Cell::text(text("user"))),
        ("Host", Cell::text(text("host"))),
        ("App", Cell::text(text("app"))),
        ("Environment", Cell::text(text("env"))),
        ("Version", Cell::text(text("version")).to("/catalog/", &text("skill"))),
        ("Run", Cell::code(text("run")).to("/confirm/", &text("run"))),
        ("On the caller's machine", time("cli")),
        ("In the gateway", time("gateway")),
        ("In the system", time("system")),
    ])];
    let fault = trace.get("fault").some_text().map(|fault| {
        format!(
            "{} {}",
            t(&sentence(&fault)),
            trace.get("message").some_text().map(|message| sentence(&message)).unwrap_or_default()
        )
    });
    parts.splice(..0, fault.map(|fault| Part::Notice("failed", fault)));
    parts.extend(trace.get("intent").some_text().map(|intent| Part::Quote("Intent, in the caller's words", intent)));
    parts.extend(trace.get("args").some().map(|args| Part::Quote("Arguments", joined(&args))));
    let request = |request: &Json| {
        vec![
            Cell::code(said(request, "api")),
            Cell::number(request.get("status").some_text().unwrap_or_else(|| t("no reply").into())),
            Cell::number(said(request, "ms")),
        ]
    };
    parts.push(Table::part(
        "System requests",
        &["API", "Status", "ms"],
        trace.get("requests").spread().iter().map(request),
        "None was sent.",
    ));

    let steps = visit.gateway.learning.conversation(visit.caller(), &text("user"), &text("conversation")).await?;
    for (index, turn) in turns_of(&steps).enumerate() {
        let failed = turn.iter().filter(|(_, step)| step.has("fault")).count();
        let seconds = turn.last().map_or(0, |last| last.0 - turn[0].0) / 1000;
        let title = format!(
            "{} {} · {} {} · {} {failed} · {seconds} s",
            t("Conversation, turn"),
            index + 1,
            t("commands"),
            turn.len(),
            t("failed")
        );
        let row = |(_, step): &(i64, Json)| {
            let command =
                if said(step, "id") == id { Cell::code(format!("▸ {}", text("command"))) } else { command_of(step) };
            vec![
                Cell::time(said(step, "at")),
                command,
                Cell::tag(said(step, "outcome")),
                Cell::number(said(step, "ms")),
                Cell::text(said(step, "intent")),
            ]
        };
        parts.push(Table::part(&title, &["Time", "Command", "Outcome", "ms", "Intent"], turn.iter().map(row), ""));
    }
    visit.sheet(&format!("enact {}", text("command")), &id, parts)
}
