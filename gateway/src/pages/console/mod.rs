//! The console. Where a command gives what a page shows, the page runs that command, and so has its rules and its record.

mod builder;
mod catalog;
mod dashboard;
mod parts;
mod proposals;
mod records;
mod traces;

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, FromRequestParts, Query};
use axum::http::request::Parts;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use enact_contract::call::Call;
use enact_contract::envelope::Answer;
use enact_contract::json::Json;
use enact_contract::{Error, Result};

use self::parts::{Cell, Field, Form, Part, Sheet};
use super::{Page, Routes, page, t};
use crate::Gateway;
use crate::people::BrowserUser;
use crate::policy::Caller;

const ROWS_A_PAGE: u32 = 50;
const ROWS_AN_EXPORT: u32 = 1000;

pub fn routes() -> Routes {
    let roomy = || DefaultBodyLimit::max(builder::LARGEST_FORM);
    vec![
        ("/dashboard", get(dashboard::show)),
        ("/traces", get(traces::list)),
        ("/traces/{id}", get(traces::show)),
        ("/catalog", get(catalog::list)),
        ("/catalog/{name}", get(catalog::show).post(catalog::recalibrate)),
        ("/builder", get(builder::start).post(builder::upload).layer(roomy())),
        ("/builder/finish", post(builder::finish).layer(roomy())),
        ("/apps", get(records::apps)),
        ("/audit", get(records::audit)),
        ("/proposals", get(proposals::list)),
        ("/proposals/{id}", get(proposals::show).post(proposals::decide)),
    ]
}

/// A signed-in person at a page, with its query.
struct Visit {
    gateway: Arc<Gateway>,
    person: BrowserUser,
    query: BTreeMap<String, String>,
}

impl FromRequestParts<Arc<Gateway>> for Visit {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, gateway: &Arc<Gateway>) -> Result<Self, Response> {
        let person = BrowserUser::from_request_parts(parts, gateway).await.map_err(IntoResponse::into_response)?;
        let Query(mut query): Query<BTreeMap<String, String>> =
            Query::try_from_uri(&parts.uri).map_err(IntoResponse::into_response)?;
        query.values_mut().for_each(|value| *value = value.trim().to_owned());
        query.retain(|name, value| !value.is_empty() && name != "lang");
        Ok(Visit { gateway: gateway.clone(), person, query })
    }
}

impl Visit {
    fn caller(&self) -> &Caller {
        self.person.caller()
    }

    fn asked(&self, name: &str) -> &str {
        self.query.get(name).map_or("", String::as_str)
    }

    /// axum drops a handler whose browser leaves, and a call must still reach its audit row.
    async fn run(&self, call: Call) -> Result<Answer> {
        let (gateway, caller) = (self.gateway.clone(), self.caller().clone());
        let run = async move {
            let answer = gateway
                .calls
                .call(&caller, &Call { trace: hex::encode(crate::vault::random::<16>()), ..call }, None)
                .await;
            if let Some((run, receipt)) = answer.meta.run.as_ref().zip(answer.receipt) {
                gateway.runs.mark_delivered(&caller, run, receipt.need).await?;
            }
            answer.error.clone().map_or(Ok(answer), Err)
        };
        tokio::spawn(run).await.map_err(Error::internal)?
    }

    async fn data(&self, command: &str, args: Json) -> Result<Json> {
        self.run(Call { command: command.to_owned(), args, ..Call::default() }).await?.into_data()
    }

    /// A change that needs the confirmation page goes there; one that is made goes to `then`.
    async fn change(&self, call: Call, then: &str) -> Result<Response> {
        let meta = self.run(Call { confirm: true, ..call }).await?.meta;
        let open = meta.run.filter(|_| meta.done == Some(false)).map(|run| format!("/confirm/{run}"));
        Ok(Redirect::to(open.as_deref().unwrap_or(then)).into_response())
    }

    /// One page of a list, with the query's `filters` as its arguments, and the links that go below it.
    async fn listed(&self, command: &str, filters: &[&str]) -> Result<(Vec<Json>, Part)> {
        let given = || self.query.iter().filter(|(name, _)| filters.contains(&name.as_str()));
        let args = Json::object(given().map(|(name, value)| (name, value.as_str().into())));
        let limit = Some(if self.asked("format") == "csv" { ROWS_AN_EXPORT } else { ROWS_A_PAGE });
        let answer = self
            .run(Call {
                command: command.to_owned(),
                args,
                limit,
                cursor: self.query.get("cursor").cloned(),
                ..Call::default()
            })
            .await?;
        let same = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(given()).finish();
        let items = answer.data.value().map_err(Error::internal)?.get("items").spread();
        let more = answer.meta.cursor.map(|cursor| Cell::text(t("Next page")).to(&format!("?{same}&cursor="), &cursor));
        let export = (!items.is_empty())
            .then(|| Cell::text(t("Export the first 1,000 as CSV")).to(&format!("?{same}&format="), "csv"));
        Ok((items, Part::Links(more.into_iter().chain(export).collect())))
    }

    fn field(&self, name: &'static str, label: &str) -> Field {
        Field::new("text", name, label, self.asked(name))
    }

    fn filters(&self, fields: Vec<Field>) -> Part {
        Part::Form(Form { method: "get", action: "?".into(), fields, buttons: &[("", "Filter")] })
    }

    /// The page; or with `format=csv`, its first table.
    fn sheet(&self, title: &str, lead: &str, parts: Vec<Part>) -> Page {
        let table = parts.iter().find_map(|part| if let Part::Table(table) = part { Some(table) } else { None });
        match table.filter(|_| self.asked("format") == "csv") {
            Some(table) => Ok(table.csv()?),
            None => page(&Sheet {
                viewer: self.gateway.viewer(&self.person),
                title: title.to_owned(),
                lead: lead.to_owned(),
                parts,
            }),
        }
    }
}
