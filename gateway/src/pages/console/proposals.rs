//! Proposals, which a plugin's maintainer edits, and approves or rejects.

use axum::extract::Path;
use axum::response::{IntoResponse, Redirect};
use enact_contract::json::Json;
use enact_contract::text::timestamp;
use serde::Deserialize;

use super::parts::{Cell, Field, Form, Part, Table, said};
use super::{Page, Visit, t};

pub async fn list(visit: Visit) -> Page {
    let proposals = visit.data("proposal list", Json::empty_object()).await?.get("items").spread();
    let row = |proposal: &Json| {
        let [id, state, command, error, at, lesson] =
            ["id", "state", "command", "error", "opened_at", "lesson"].map(|key| said(proposal, key));
        vec![
            Cell::code(command).to("/proposals/", &id),
            Cell::code(error),
            Cell::tag(state),
            Cell::time(at),
            Cell::text(lesson),
        ]
    };
    let table = Table::part(
        "",
        &["Command", "Error", "State", "Opened", "Lesson"],
        proposals.iter().map(row),
        "None for your plugins. One opens when users keep noting the same pitfall.",
    );
    visit.sheet(t("Proposals"), t("Lessons from users' notes, for the skills that you maintain."), vec![table])
}

pub async fn show(visit: Visit, Path(id): Path<String>) -> Page {
    let gateway = &visit.gateway;
    let proposal = gateway.learning.proposal(visit.caller(), &id).await?;
    let (heat, effect) = (gateway.learning.heat_of(&id).await?, gateway.learning.effect_of(&proposal).await?);
    let mut parts = vec![Part::Facts(vec![
        ("State", Cell::tag(&proposal.state)),
        (
            "Error",
            Cell::code(&proposal.error).to(&format!("/traces?skill={}&error=", proposal.plugin), &proposal.error),
        ),
        ("Users", Cell::text(heat.users.to_string())),
        ("Recent hits", Cell::text(heat.hits.to_string())),
        ("Heat", Cell::text(heat.score.to_string())),
        ("Published in", Cell::text(proposal.done.clone().unwrap_or_default().0).to("/catalog/", &proposal.plugin)),
    ])];
    if let Some([before, after]) = effect {
        let (tone, verdict) = match after.1 {
            0 => ("", "The command has not been run since."),
            _ if after.0 * before.1 < before.0 * after.1 => ("succeeded", "The error has become rarer."),
            _ => ("medium", "The error has not become rarer."),
        };
        let words = format!(
            "{} {} {}/{} · {} {}/{}",
            t(verdict),
            t("Before:"),
            before.0,
            before.1,
            t("After:"),
            after.0,
            after.1
        );
        parts.extend([Part::Notice(tone, words), Part::Quote("Lesson", proposal.lesson.clone())]);
    } else {
        let fields = vec![Field::new(
            "textarea",
            "lesson",
            "Lesson. Once you approve it, every user's agent is told it",
            &proposal.lesson,
        )];
        parts.push(Part::Form(Form {
            method: "post",
            action: "?".into(),
            fields,
            buttons: &[("reject", "Reject"), ("approve", "Approve")],
        }));
        parts.extend(proposal.is_approved().then(|| {
            Part::Quote(
                "Merge it into the skill's source, then publish",
                format!("enact proposal pull {id} ./{}", proposal.plugin),
            )
        }));
    }
    let notes = gateway.learning.notes_on(&id).await?.into_iter();
    let rows = notes.map(|note| {
        vec![Cell::time(timestamp(note.at)), Cell::text(note.user), Cell::text(note.problem), Cell::text(note.fix)]
    });
    parts.push(Table::part("Evidence, in the users' words", &["Time", "User", "Problem", "Fix"], rows, ""));
    visit.sheet(&format!("enact {}", proposal.command), "", parts)
}

#[derive(Deserialize)]
pub struct Decision {
    lesson: String,
    r#do: String,
}

pub async fn decide(visit: Visit, Path(id): Path<String>, axum::Form(decision): axum::Form<Decision>) -> Page {
    visit
        .gateway
        .learning
        .decide_proposal(&visit.person, &id, (decision.r#do == "approve").then_some(&decision.lesson))
        .await?;
    Ok(Redirect::to(&format!("/proposals/{id}")).into_response())
}
