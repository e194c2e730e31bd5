//! Traces: kept once each, listed, and shown. Users see their own, maintainers their plugins', admins all.

use std::collections::{HashMap, HashSet};

use enact_contract::envelope::Answer;
use enact_contract::json::Json;
use enact_contract::manifest::Head;
use enact_contract::text::{duration, shorten, timestamp};
use enact_contract::trace::{Trace, is_trace_id};
use enact_contract::{Code, Error, Layer, Result};
use enact_skills::Kind;
use serde_json::{Value, json};

use super::usage::tallied;
use super::{KEEP_TRACES_FOR, Learning};
use crate::clock::millis;
use crate::invocation::Invocation;
use crate::policy::Caller;
use crate::store::{Batch, Filter, Param, Row, Sql, sql};

const LARGEST_RECORD: usize = 16 << 10;
/// A conversation that has been quiet for this long has ended a turn.
const TURN_GAP_MS: i64 = 2 * 60 * 1000;
const SELECT: &str = "SELECT caller, record FROM traces";

fn outcome_of(trace: &Trace) -> String {
    trace.error.as_ref().map_or("ok".to_owned(), |error| error.code.to_string())
}

/// A name stays as it is. Anything else becomes its digest, since other people's agents read these.
fn plain(name: &str) -> String {
    let is_plain = name.len() <= 64 && name.chars().all(|c| c.is_alphanumeric() || "._-".contains(c));
    if is_plain { name.to_owned() } else { crate::sha256(name.as_bytes())[..16].to_owned() }
}

fn ms(micros: u64) -> f64 {
    (micros / 10) as f64 / 100.0
}

/// As users read it.
fn described(user: &str, trace: &Trace, in_full: bool) -> Value {
    let mut view = json!({
        "id": trace.id, "at": timestamp(trace.at), "user": user, "command": trace.command, "outcome": outcome_of(trace),
        "ms": ms(trace.micros), "host": trace.host, "conversation": trace.conversation,
    });
    let in_systems = trace.spent.requests.iter().fold(0u64, |sum, request| sum.saturating_add(request.micros));
    let request = |request: &enact_contract::trace::SystemCall| json!({"api": request.api, "status": request.status, "ms": ms(request.micros)});
    let fault = trace.error.as_ref().map(|error| match error.layer {
        Layer::Cli => "the call was wrong",
        Layer::Gateway => "the gateway refused",
        Layer::System => "the system failed",
    });
    let more = json!({
        "fault": fault, "message": trace.error.as_ref().and_then(|error| error.message.as_ref()), "exit": trace.exit,
        "skill": trace.skill, "version": trace.version, "args": trace.args, "intent": trace.intent, "app": trace.app, "env": trace.env, "run": trace.run,
        "need": Some(trace.need).filter(|need| *need > 0), "bytes": trace.bytes, "by_script": trace.by_script.then_some(true),
        "time_ms": {"cli": ms(trace.micros.saturating_sub(trace.spent.micros)), "gateway": ms(trace.spent.micros.saturating_sub(in_systems)), "system": ms(in_systems)},
        "requests": trace.spent.requests.iter().map(request).collect::<Vec<_>>(),
    });
    let is_said = |(_, value): &(&String, &Value)| in_full && !value.is_null() && *value != "" && **value != json!([]);
    more.as_object().into_iter().flatten().filter(is_said).for_each(|(key, value)| view[key] = value.clone());
    view
}

/// A conversation's traces, oldest first, cut where it went quiet.
pub fn turns_of(traces: &[(i64, Json)]) -> impl Iterator<Item = &[(i64, Json)]> {
    traces.chunk_by(|earlier, later| later.0 - earlier.0 < TURN_GAP_MS)
}

fn read(row: &Row) -> Result<(String, Trace)> {
    Ok((row.get(0)?, row.json(1)?))
}

impl Learning {
    pub(super) async fn keep_traces(&self, caller: &Caller, mut traces: Vec<Trace>) -> Result<()> {
        let (now, mut ids) = (self.clock.now(), HashSet::new());
        traces.retain(|trace| {
            is_trace_id(&trace.id) && Param::json(trace).size() < LARGEST_RECORD && ids.insert(trace.id.clone())
        });
        let (mut skills, mut versions) = (HashMap::new(), HashMap::new());
        for trace in &mut traces {
            trace.at = trace.at.clamp(now - millis(KEEP_TRACES_FOR), now);
            let names = [&mut trace.host, &mut trace.conversation]
                .into_iter()
                .chain([&mut trace.app, &mut trace.env, &mut trace.run].into_iter().flatten());
            names.for_each(|name| *name = plain(name));
            trace.command = shorten(&trace.command.split(' ').take(6).map(plain).collect::<Vec<_>>().join(" "), 100);
            if !skills.contains_key(&trace.skill) {
                let ships = [Kind::Own, Kind::Workflow]
                    .into_iter()
                    .flat_map(enact_skills::names_of)
                    .any(|name| name == trace.skill);
                skills.insert(
                    trace.skill.clone(),
                    ships || (!trace.skill.is_empty() && self.catalog.is_installed(&trace.skill).await?),
                );
            }
            if !versions.contains_key(&trace.version) {
                let head = self.store.one(sql!("SELECT head FROM packages WHERE digest = $1", &trace.version)).await?;
                versions.insert(
                    trace.version.clone(),
                    head.map(|row| Head::load(&row.json(0)?)).transpose()?.map(|head| head.version).unwrap_or_default(),
                );
            }
            // A mistyped plugin is no skill.
            if !skills[&trace.skill] {
                trace.skill.clear();
            }
            trace.version = versions[&trace.version].clone();
        }
        // A trace and its share of the figures commit together. Of two who send the same at once, one has to look again.
        while !traces.is_empty() {
            let ids = traces.iter().map(|trace| &trace.id).map(Param::from).collect();
            let kept: HashSet<_> =
                self.store.texts(Sql::tuples("SELECT id FROM traces WHERE id IN", &[ids], "")).await?;
            traces.retain(|trace| !kept.contains(&trace.id));
            let row = |trace: &Trace| {
                let texts =
                    [&trace.id, &caller.user, &trace.skill, &trace.command, &trace.conversation, &outcome_of(trace)];
                texts.map(Param::from).into_iter().chain([trace.at.into(), Param::json(trace)]).collect()
            };
            let rows: Vec<Vec<Param>> = traces.iter().map(row).collect();
            let inserts = rows.chunks(20).map(|rows| Sql::tuples("INSERT INTO traces VALUES", rows, ""));
            if rows.is_empty()
                || self
                    .store
                    .try_commit(inserts.chain(tallied(&caller.user, &traces)).fold(Batch::default(), Batch::then))
                    .await?
            {
                break;
            }
        }
        Ok(())
    }

    async fn traces_seen_by(&self, caller: &Caller) -> Result<Filter> {
        if caller.admin {
            return Ok(Filter::default());
        }
        let users = self.people.accounts_of(caller).await?.into_iter().chain([caller.user.clone()]).collect();
        Ok(Filter::default().any_of([("caller", users), ("skill", self.catalog.maintained_by(caller).await?)]))
    }

    pub(crate) async fn list_traces(&self, invocation: &Invocation<'_>) -> Result<Answer> {
        let listing = invocation.listing(&self.vault);
        let ago = |flag: &str| {
            let span = invocation
                .text(flag)
                .map(|text| duration(&text).map_err(|cause| Error::invalid(format!("--{flag}: {cause}"))));
            span.transpose().map(|span| span.map(|span| self.clock.now().saturating_sub(millis(span))))
        };
        let (error, after): (_, Option<(i64, String)>) = (invocation.text("error"), listing.position()?);
        let is_any = error.as_deref() == Some("any");
        let filter = (self.traces_seen_by(invocation.caller).await?)
            .and("skill = ?", invocation.text("skill"))
            .and("caller = ?", invocation.text("user"))
            .and("conversation = ?", invocation.text("conversation").as_deref().map(plain))
            .and("outcome = ?", error.filter(|_| !is_any))
            .and("outcome <> ?", is_any.then_some("ok"))
            .and("at >= ?", ago("since")?)
            .and("at <= ?", [ago("until")?, after.as_ref().map(|after| after.0)].into_iter().flatten().min())
            .and("(at < ?", after.as_ref().map(|after| after.0))
            .then(" OR id < ?)", after.map(|after| after.1));
        let rows = self.store.rows(filter.query(SELECT, "ORDER BY at DESC, id DESC", listing.fetch_count())).await?;
        let item = |(user, trace): (String, Trace)| ((trace.at, trace.id.clone()), described(&user, &trace, false));
        Ok(listing.answer(rows.iter().map(|row| read(row).map(item)).collect::<Result<_>>()?))
    }

    pub(crate) async fn show_trace(&self, caller: &Caller, id: &str) -> Result<Value> {
        let row =
            self.store.one(self.traces_seen_by(caller).await?.and("id = ?", Some(id)).query(SELECT, "", 1)).await?;
        let absent = || {
            Code::NotFound
                .error(format!("there is no trace {} that you may see", shorten(id, 40)))
                .hint("another machine's traces arrive within seconds; `enact trace list` shows the newest")
        };
        let (user, mut trace) = read(&row.ok_or_else(absent)?)?;
        // One user's words must not steer another's agent, so they are for a person in a browser.
        if user != caller.user
            && caller.token.as_ref().is_some_and(|token| token.kind != crate::policy::TokenKind::Session)
        {
            (trace.intent, trace.args) = (None, Vec::new());
            trace.error.iter_mut().for_each(|error| error.message = None);
            trace.spent.requests.iter_mut().for_each(|request| request.api.clear());
        }
        Ok(described(&user, &trace, true))
    }

    /// The last steps of one user's conversation, oldest first, each with its time.
    pub(crate) async fn conversation(&self, caller: &Caller, user: &str, id: &str) -> Result<Vec<(i64, Json)>> {
        let filter =
            self.traces_seen_by(caller).await?.and("conversation = ?", Some(id)).and("caller || '' = ?", Some(user));
        let rows = self.store.rows(filter.query(SELECT, "ORDER BY at DESC, id DESC", 200)).await?;
        rows.iter()
            .rev()
            .map(|row| read(row).map(|(user, trace)| (trace.at, Json::of(&described(&user, &trace, true)))))
            .collect()
    }
}
