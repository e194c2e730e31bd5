//! The Plugin Builder. The draft travels in the form, so any replica can take the next step and nothing is left behind.

use std::collections::HashMap;

use axum::extract::Multipart;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::IntoResponse;
use enact_authoring::check;
use enact_authoring::import::{Description, Options, Pick, Report, Selection, import, picked};
use enact_contract::call::Call;
use enact_contract::json::Json;
use enact_contract::manifest::{MANIFEST_FILE, Manifest, Package};
use enact_contract::{Error, Result};
use tokio::sync::Semaphore;

use super::parts::{Cell, Field, Form, Part, Table};
use super::{Page, Visit, t};
use crate::pages::text::sentence;

pub const LARGEST_FORM: usize = 16 << 20;
const RISKS: &[(&str, &str)] = &[("low", "low"), ("medium", "medium"), ("high", "high")];
/// Of a larger description, none is ticked at first.
const FEW: usize = 40;

/// Reading a description takes many times its size in memory.
static READING: Semaphore = Semaphore::const_new(2);

type Answers = HashMap<String, String>;

async fn aside<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let turn = READING.acquire().await.map_err(Error::internal)?;
    tokio::task::spawn_blocking(move || (work(), turn).0).await.map_err(Error::internal)?
}

fn problem(error: &Error) -> Part {
    Part::Notice("failed", sentence(&error.to_string()))
}

fn first_step(visit: &Visit, given: &Answers, notice: Option<Part>) -> Page {
    let field =
        |name: &'static str, label| Field::new("text", name, label, given.get(name).cloned().unwrap_or_default());
    let fields = vec![
        Field::new("file", "description", "OpenAPI description or YApi export", ""),
        field("name", "Plugin's name"),
        field("system", "System, if it is named otherwise"),
    ];
    let form = Part::Form(Form { method: "post", action: "/builder".into(), fields, buttons: &[("", "Read it")] });
    visit.sheet(
        t("Plugin Builder"),
        t("Turn an API description into commands and a skill. Nothing is sent to the system."),
        notice.into_iter().chain([form]).collect(),
    )
}

pub async fn start(visit: Visit) -> Page {
    first_step(&visit, &Answers::new(), None)
}

pub async fn upload(visit: Visit, mut form: Multipart) -> Page {
    let unread = |_| {
        Error::invalid(format!(
            "the upload broke off, or holds more than {} MiB; `enact plugin import` takes a larger one",
            LARGEST_FORM >> 20
        ))
    };
    let (mut given, mut file) = (Answers::new(), Default::default());
    while let Some(field) = form.next_field().await.map_err(unread)? {
        match (field.name().unwrap_or_default().to_owned(), field.file_name().map(str::to_owned)) {
            (_, Some(name)) => file = (name, field.bytes().await.map_err(unread)?),
            (name, None) => drop(given.insert(name, field.text().await.map_err(unread)?.trim().to_owned())),
        }
    }
    let options = Options {
        name: given.get("name").cloned().unwrap_or_default(),
        system: given.get("system").filter(|system| !system.is_empty()).cloned(),
        selection: Selection::default(),
    };
    let read = move || {
        let (name, bytes) = file;
        let alone = |path: &str| {
            if path == name { Ok(bytes.to_vec()) } else { Err(Error::invalid(format!("{path} was not uploaded"))) }
        };
        let imported = import(&Description::read(&name, &alone)?, options, &|_| Ok(None))?;
        let draft = imported
            .files
            .into_iter()
            .find(|(path, _)| path == MANIFEST_FILE)
            .and_then(|(_, text)| text)
            .unwrap_or_default();
        Ok((Manifest::parse(MANIFEST_FILE, &draft)?, draft, imported.report))
    };
    match aside(read).await {
        Ok((manifest, draft, report)) => {
            second_step(&visit, &manifest, &[("draft".into(), draft)].into(), remarks(&report))
        }
        Err(error) => first_step(&visit, &given, Some(problem(&error))),
    }
}

fn remarks(report: &Report) -> Vec<Part> {
    let lists = [
        ("POSTs named as queries. Make them low risk if they only read", &report.proposed_reads),
        ("Not supported", &report.unsupported),
        ("Notes", &report.notes),
    ];
    let quote = |(heading, lines): (_, &Vec<String>)| {
        Part::Quote(heading, enact_contract::text::shorten(&lines.join("\n"), 2000))
    };
    lists.into_iter().filter(|(_, lines)| !lines.is_empty()).map(quote).collect()
}

fn second_step(visit: &Visit, manifest: &Manifest, given: &Answers, mut parts: Vec<Part>) -> Page {
    let is_first = !given.contains_key("do");
    let field = |kind, name: String, label, usual: String| {
        Field::new(kind, &name, label, given.get(&name).cloned().unwrap_or(usual))
    };
    let rows = manifest.commands.iter().enumerate().map(|(index, (command, _))| {
        let request = command.usage.requests.join(", ");
        let is_checked =
            if is_first { manifest.commands.len() <= FEW } else { given.contains_key(&format!("use{index}")) };
        vec![
            Cell {
                field: Some(Field { is_checked, ..Field::new("checkbox", format!("use{index}"), &request, "on") }),
                ..Cell::code(request)
            },
            Cell::field(field("text", format!("name{index}"), "Command", command.name.clone())),
            Cell::field(field("select", format!("risk{index}"), "Risk", command.usage.risk.to_string()).among(RISKS)),
            Cell::text(&command.usage.summary),
        ]
    });
    parts.push(Table::part("Operations", &["API", "Command", "Risk", "Summary"], rows, ""));
    let fields = vec![
        field("hidden", "draft".into(), "", String::new()),
        field("text", "version".into(), "Version", manifest.head.version.clone()),
    ];
    let buttons: &[_] = match visit.gateway.is_team {
        true => &[("check", "Run admission"), ("download", "Download"), ("publish", "Publish")],
        false => &[("check", "Run admission"), ("download", "Download"), ("publish", "Install")],
    };
    parts.push(Part::Form(Form { method: "post", action: "/builder/finish".into(), fields, buttons }));
    visit.sheet(
        &format!("{}: {}", t("Plugin Builder"), manifest.head.name),
        t("Tick what agents need, and check each name and risk. Low risk is for what only reads."),
        parts,
    )
}

fn archive(name: &str, package: &Package) -> std::io::Result<Vec<u8>> {
    let mut archive = tar::Builder::new(Vec::new());
    for (path, blob) in &package.files {
        let mut header = tar::Header::new_gnu();
        header.set_size(blob.0.len() as u64);
        header.set_mode(0o644);
        archive.append_data(&mut header, format!("{name}/{path}"), &blob.0[..])?;
    }
    archive.into_inner()
}

pub async fn finish(visit: Visit, axum::Form(given): axum::Form<Answers>) -> Page {
    let read = move || {
        let text = |name: &str| given.get(name).cloned().unwrap_or_default();
        let manifest = Manifest::parse(MANIFEST_FILE, &text("draft"))?;
        let ticked = (0..manifest.commands.len()).filter(|index| given.contains_key(&format!("use{index}")));
        let picks = ticked.map(|index| {
            Ok(Pick { index, name: text(&format!("name{index}")), risk: text(&format!("risk{index}")).parse()? })
        });
        let admitted = picks
            .collect::<Result<Vec<_>>>()
            .and_then(|picks| picked(&manifest, &text("version"), &picks))
            .and_then(|package| {
                let own = package.manifest(&manifest.head.name)?;
                let findings =
                    [check::schema(&package, &own), check::lines(&package, &own, Default::default())].concat();
                check::refusal("it is not admitted", &findings).map_or(Ok(package), Err)
            });
        Ok((manifest, admitted, given))
    };
    let (manifest, admitted, given) = aside(read).await?;
    let name = &manifest.head.name;
    let act = async {
        let (package, action) = (admitted?, given.get("do").map_or("", String::as_str));
        if action == "download" {
            let headers = [
                (CONTENT_TYPE, "application/x-tar".to_owned()),
                (CONTENT_DISPOSITION, format!("attachment; filename=\"{name}.tar\"")),
            ];
            return Ok(Some((headers, archive(name, &package).map_err(Error::internal)?).into_response()));
        }
        let command = if visit.gateway.is_team { "plugin publish" } else { "plugin install" }.to_owned();
        let call = Call {
            command,
            args: Json::object([("source", format!("./{name}").into())]),
            files: package.files.into_iter().collect(),
            ..Call::default()
        };
        match action {
            "publish" => visit.change(call, &format!("/catalog/{name}")).await.map(Some),
            _ => visit.run(Call { dry_run: true, ..call }).await.map(|_| None),
        }
    };
    let notice = match act.await {
        Ok(Some(response)) => return Ok(response),
        Ok(None) => Part::Notice(
            "succeeded",
            t("It is admitted. To run examples on the mock, download it, add some, and run enact plugin test.").into(),
        ),
        Err(error) => problem(&error),
    };
    second_step(&visit, &manifest, &given, vec![notice])
}
