//! The plugins, and each one's commands, APIs, versions, use and skill.

use axum::extract::Path;
use enact_contract::call::Call;
use enact_contract::json::Json;

use super::dashboard::breakdown;
use super::parts::{Cell, Field, Form, Part, Table, said};
use super::{Page, Visit, t};
use crate::learning::Whose;

const RISKS: &[(&str, &str)] = &[("high", "high"), ("medium", "medium"), ("low", "low"), ("declared", "as declared")];

pub async fn list(visit: Visit) -> Page {
    let plugins = visit.data("plugin list", Json::empty_object()).await?.get("items").spread();
    let rows = |is_installed: bool| {
        plugins.iter().filter(move |plugin| plugin.get("installed").is_true() == is_installed).map(move |plugin| {
            let [name, version, system, commands, summary] =
                ["name", "version", "system", "commands", "summary"].map(|key| said(plugin, key));
            let link = if is_installed { Cell::code(&name).to("/catalog/", &name) } else { Cell::code(name) };
            vec![link, Cell::text(summary), Cell::code(system), Cell::code(version), Cell::number(commands)]
        })
    };
    let headers = &["Name", "Summary", "System", "Version", "Commands"];
    let own = Table::part(
        "",
        headers,
        rows(true),
        "No plugin is here yet. Add one that ships with Enact, or make one in the Plugin Builder.",
    );
    visit.sheet(
        t("Catalog"),
        "",
        vec![own, Table::part("Ships with Enact", headers, rows(false), "All of them are in use.")],
    )
}

pub async fn show(visit: Visit, Path(name): Path<String>) -> Page {
    let (gateway, named) = (&visit.gateway, || Json::object([("name", name.as_str().into())]));
    let plugin = visit.data("plugin show", named()).await?;
    let maintains = gateway.catalog.check_maintainer(visit.caller(), &name, None).await.is_ok();
    let mut parts = Vec::new();
    if maintains {
        let (report, top) = visit.charted(Whose::Skill(&name)).await?;
        parts.extend(top);
        parts.push(breakdown("By command", &report.what, |command| Cell::code(command).to("/traces?skill=", &name)));
        parts.push(breakdown("Who calls", &report.users, |user| {
            Cell::text(user).to(&format!("/traces?skill={name}&user="), user)
        }));
    }
    let usages = gateway.catalog.usages(visit.caller(), std::slice::from_ref(&name)).await?;
    let commands = usages
        .iter()
        .map(|usage| vec![Cell::code(&usage.name), Cell::text(&usage.summary), Cell::tag(usage.risk.to_string())]);
    parts.push(Table::part(
        "Commands",
        &["Command", "Summary", "Risk"],
        commands,
        "It has skills and rules, and no commands.",
    ));

    let apis = plugin.get("apis").spread();
    let row = |api: &Json| {
        let [system, request, effect, risk, doubt] =
            ["system", "api", "effect", "risk", "doubt"].map(|key| said(api, key));
        let choice = maintains.then(|| Field::new("checkbox", "api", &request, &request));
        vec![
            Cell { field: choice, ..Cell::code(request) },
            Cell::code(system),
            Cell::text(t(&effect)),
            Cell::tag(risk),
            Cell::tag(said(api, "declared")),
            Cell::text(t(&doubt)),
        ]
    };
    parts.push(Table::part(
        "APIs",
        &["API", "System", "Effect", "Risk", "Declared", "Likely mislabelled"],
        apis.iter().map(row),
        "It calls no system itself.",
    ));
    if maintains && !apis.is_empty() {
        let fields = vec![Field::new("select", "set", "Set the risk of the ticked APIs to", "").among(RISKS)];
        parts.push(Part::Form(Form { method: "post", action: "?".into(), fields, buttons: &[("", "Recalibrate")] }));
    }
    let version = |version: &Json| {
        let [number, status, by, at] =
            ["version", "status", "published_by", "published_at"].map(|key| said(version, key));
        vec![Cell::code(number), Cell::tag(status), Cell::text(by), Cell::time(at)]
    };
    let versions = plugin.get("versions").spread();
    parts.extend(
        (!versions.is_empty())
            .then(|| Table::part("Versions", &["Version", "State", "User", "Time"], versions.iter().map(version), "")),
    );
    parts.push(Part::Quote("Skill", visit.data("skills show", named()).await?.text()));
    visit.sheet(&format!("{name} {}", said(&plugin, "version")), &said(&plugin, "summary"), parts)
}

pub async fn recalibrate(
    visit: Visit,
    Path(name): Path<String>,
    axum::Form(form): axum::Form<Vec<(String, String)>>,
) -> Page {
    let values = |wanted: &'static str| {
        form.iter().filter(move |(name, _)| name == wanted).map(|(_, value)| Json::from(value.as_str()))
    };
    let args = Json::object([
        ("name", name.as_str().into()),
        ("api", Json::array(values("api"))),
        ("set", values("set").next().unwrap_or_default()),
    ]);
    Ok(visit
        .change(
            Call { command: "plugin risk".into(), args, ..Call::default() },
            &format!("/catalog/{}", enact_contract::request::encode(&name)),
        )
        .await?)
}
