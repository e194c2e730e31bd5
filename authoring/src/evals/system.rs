//! How a task's system departs from the plugin's examples.

use std::collections::BTreeMap;

use enact_contract::json::Json;
use enact_contract::manifest::ExampleReply;
use enact_contract::request::Api;
use serde::Deserialize;
use serde_json::Value;

use super::Task;
use crate::mock::Received;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Rule {
    request: Pattern,
    /// The rule holds only once such a request has come.
    after: Option<Pattern>,
    times: Option<usize>,
    status: Option<Status>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    #[serde(default)]
    body: Value,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Pattern(Api);

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(request: String) -> Result<Self, String> {
        Api::parse(&request, None).map(Pattern)
    }
}

impl Pattern {
    /// One that is spelt as the manifest spells it is that very API, whose parameters may hold slashes.
    fn bind(&mut self, apis: &[&Api]) -> Result<(), String> {
        let sample = |api: &Api| api.template(|_, _| "x".into());
        let names = |api: &Api| api.template(|name, _| format!("{{{name}}}"));
        let alike = || apis.iter().filter(|api| api.method == self.0.method);
        if let Some(api) = alike().find(|api| names(api) == names(&self.0)) {
            let mut api = (*api).clone();
            api.fixed_query = std::mem::take(&mut self.0.fixed_query);
            self.0 = api;
            return Ok(());
        }
        let overlaps =
            |api: &&Api| api.values_in(&sample(&self.0)).is_some() || self.0.values_in(&sample(api)).is_some();
        alike()
            .any(overlaps)
            .then_some(())
            .ok_or_else(|| format!("has a rule for `{}`, which no command sends", self.0))
    }
}

impl Rule {
    pub(super) fn bind(&mut self, apis: &[&Api]) -> Result<(), String> {
        self.after.iter_mut().chain([&mut self.request]).try_for_each(|pattern| pattern.bind(apis))
    }
}

#[derive(Deserialize)]
#[serde(try_from = "u16")]
struct Status(u16);

impl TryFrom<u16> for Status {
    type Error = &'static str;

    fn try_from(status: u16) -> Result<Self, Self::Error> {
        (200..600).contains(&status).then_some(Status(status)).ok_or("expected an HTTP status")
    }
}

/// One trial's requests, and how often each rule has answered.
#[derive(Default)]
pub struct Departures {
    pub requests: Vec<Received>,
    uses: BTreeMap<usize, usize>,
}

impl Departures {
    /// The first rule that holds. None leaves the request to the examples.
    pub fn reply(&mut self, task: &Task, received: &Received) -> Option<ExampleReply> {
        let holds = |(index, rule): &(usize, &Rule)| {
            received.values_for(&rule.request.0).is_some()
                && rule.times.is_none_or(|times| self.uses.get(index).copied().unwrap_or(0) < times)
                && rule.after.iter().all(|after| self.requests.iter().any(|past| past.values_for(&after.0).is_some()))
        };
        let found = task.system.iter().enumerate().find(holds);
        self.requests.push(received.clone());
        let (index, rule) = found?;
        *self.uses.entry(index).or_default() += 1;
        Some(ExampleReply {
            status: rule.status.as_ref().map_or(200, |status| status.0),
            headers: rule.headers.iter().map(|(name, value)| (name.to_ascii_lowercase(), value.clone())).collect(),
            body: Json::of(&rule.body),
        })
    }
}
