//! A stand-in for a plugin's system, which answers from the manifest's examples.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Mutex;

use axum::Router;
use axum::body::Bytes;
use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderMap, Method, Response, Uri};
use enact_contract::json::Json;
use enact_contract::manifest::{Command, ExampleReply, Style};
use enact_contract::paging::{next_link, query_of};
use enact_contract::request::Api;
use serde::Serialize;

/// A request as the mock received it. Headers are left out, since they may hold credentials.
#[derive(Clone, Serialize)]
pub struct Received {
    pub method: String,
    pub path: String,
    pub query: Vec<(String, String)>,
    pub body: Json,
    /// The command that the gateway says it is running.
    #[serde(skip)]
    command: Option<String>,
    #[serde(skip)]
    pub trace: Option<String>,
}

pub struct Mock {
    commands: Vec<Command>,
    /// By trace.
    plays: Mutex<HashMap<Option<String>, Play>>,
}

/// A command, one of its examples, and one of its steps, by index.
type Cue = (usize, usize, usize);

/// How far a call has come: the step that was answered last, and how many replies that step has given.
#[derive(Clone, Copy)]
struct Play {
    cue: Cue,
    given: usize,
}

pub const NO_EXAMPLE: &str = "the plugin has no example for";
const MOST_PLAYS: usize = 10_000;

/// Serves every path with what `answer` gives.
pub fn router<F: Future<Output = ExampleReply> + Send>(
    answer: impl Fn(Received) -> F + Clone + Send + Sync + 'static,
) -> Router {
    let handle = move |method, uri, headers, body| {
        let answer = answer.clone();
        async move { response(answer(Received::new(method, uri, headers, body)).await) }
    };
    Router::new().fallback(handle).layer(DefaultBodyLimit::disable())
}

impl Received {
    /// The path's parameters, if this is a request to that API.
    pub fn values_for<'a>(&self, api: &'a Api) -> Option<Vec<(&'a str, String)>> {
        let is_its = api.method == self.method && api.fixed_query.iter().all(|pair| self.query.contains(pair));
        api.values_in(&self.path).filter(|_| is_its)
    }

    fn new(method: Method, uri: Uri, headers: HeaderMap, body: Bytes) -> Self {
        let text = || Json::from(String::from_utf8_lossy(&body).into_owned());
        let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
        Received {
            command: header("x-enact-command").map(str::to_owned),
            trace: header("traceparent").and_then(|parent| parent.split('-').nth(1)).map(str::to_owned),
            method: method.to_string(),
            path: uri.path().to_owned(),
            query: form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).into_owned().collect(),
            body: if body.is_empty() { Json::NULL } else { Json::parse(&body).unwrap_or_else(|_| text()) },
        }
    }
}

impl std::fmt::Display for Received {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.method, self.path)?;
        for (at, (name, value)) in self.query.iter().enumerate() {
            write!(f, "{}{name}={value}", if at == 0 { '?' } else { '&' })?;
        }
        self.body.some_text().map_or(Ok(()), |body| write!(f, " {body}"))
    }
}

fn response(reply: ExampleReply) -> Response<String> {
    let mut response = Response::builder().status(reply.status);
    if !reply.body.is_null() && !reply.headers.iter().any(|(name, _)| name == "content-type") {
        response = response.header(
            "content-type",
            if reply.body.as_str().is_some() { "text/plain; charset=utf-8" } else { "application/json" },
        );
    }
    let response = reply.headers.iter().fold(response, |response, (name, value)| response.header(name, value));
    response.body(reply.body.some_text().unwrap_or_default()).unwrap_or_default()
}

impl Mock {
    pub fn new(commands: Vec<Command>) -> Self {
        Mock { commands, plays: Mutex::default() }
    }

    pub fn reply(&self, received: &Received) -> ExampleReply {
        self.example(received).unwrap_or_else(|| {
            let message = format!("{NO_EXAMPLE} {} {}", received.method, received.path);
            ExampleReply { status: 404, headers: Vec::new(), body: Json::object([("message", message.into())]) }
        })
    }

    fn example(&self, received: &Received) -> Option<ExampleReply> {
        let mut plays = self.plays.lock().expect("no holder panics");
        if plays.len() > MOST_PLAYS {
            plays.clear();
        }
        let play = plays.get(&received.trace).copied();
        let cue = self.cues().filter_map(|cue| Some((self.fit(cue, received, play)?, Reverse(cue)))).max()?.1.0;
        let (command, replies) = (&self.commands[cue.0], self.replies(cue));
        let is_page = command.paging.is_some() && cue.2 + 1 == command.steps.len();
        let given = play.filter(|play| play.cue == cue).map_or(0, |play| play.given);
        let turn = match is_page {
            true if self.is_later_page(cue, received) => given.max(1),
            true => 0,
            false => given,
        };
        plays.insert(received.trace.clone(), Play { cue, given: turn + 1 });
        let past_the_end =
            |last: &ExampleReply| ExampleReply { status: 200, headers: Vec::new(), body: emptied(&last.body) };
        replies
            .get(turn)
            .cloned()
            .or_else(|| replies.last().map(|last| if is_page { past_the_end(last) } else { last.clone() }))
    }

    fn cues(&self) -> impl Iterator<Item = Cue> {
        self.commands.iter().enumerate().flat_map(|(index, command)| {
            (0..command.examples.len())
                .flat_map(move |example| (0..command.steps.len()).map(move |step| (index, example, step)))
        })
    }

    fn replies(&self, (command, example, step): Cue) -> &[ExampleReply] {
        &self.commands[command].examples[example].replies[step]
    }

    /// How well a step suits a request: by its command, by its path's literal text, by carrying on the example
    /// under way, then by the example's arguments that the request holds.
    fn fit(&self, cue: Cue, received: &Received, play: Option<Play>) -> Option<(bool, usize, u8, usize)> {
        let command = &self.commands[cue.0];
        let api = &command.steps[cue.2].api;
        let in_path = received.values_for(api).filter(|_| !self.replies(cue).is_empty())?;
        let carries_on = match play.filter(|play| (play.cue.0, play.cue.1) == (cue.0, cue.1)) {
            Some(play) if play.cue == cue && play.given < self.replies(cue).len() => 3,
            Some(play) if play.cue.2 < cue.2 => 2,
            Some(play) if play.cue == cue && command.steps[cue.2].wait.is_some() => 1,
            _ => 0,
        };
        let body = received.body.to_string();
        let is_held = |text: String| {
            in_path.iter().any(|(_, value)| *value == text)
                || received.query.iter().any(|(_, value)| *value == text)
                || body.contains(&text)
        };
        let held =
            command.examples[cue.1].args.entries().into_iter().filter(|(_, value)| is_held(value.text())).count();
        let is_its_command = received.command.as_ref() == Some(&command.usage.name);
        Some((is_its_command, api.template(|_, _| String::new()).len() + api.fixed_query.len(), carries_on, held))
    }

    fn is_later_page(&self, cue: Cue, received: &Received) -> bool {
        let value = |name: &str| {
            received
                .query
                .iter()
                .find(|pair| pair.0 == name)
                .map(|pair| pair.1.clone())
                .or_else(|| received.body.get(name).some_text())
        };
        match self.commands[cue.0].paging.as_ref().map(|paging| &paging.style) {
            Some(Style::Cursor { param, .. }) => value(param).is_some(),
            Some(Style::Offset { param }) => value(param).is_some_and(|offset| offset != "0"),
            Some(Style::Page { param, first }) => {
                value(param).is_some_and(|page| page != first.unwrap_or(1).to_string())
            }
            Some(Style::Link(_)) => {
                let links =
                    self.replies(cue).iter().flat_map(|reply| &reply.headers).filter(|(name, _)| name == "link");
                let is_asked = |(name, values): &(String, Json)| values.spread().first().map(Json::text) == value(name);
                links
                    .filter_map(|(_, links)| next_link(links).map(query_of))
                    .any(|query| query.entries().iter().all(is_asked))
            }
            Some(Style::Single) | None => false,
        }
    }
}

/// The page after the last: the same shape, with no items and no cursor.
fn emptied(body: &Json) -> Json {
    match body.items() {
        Some(_) => Json::array([]),
        None if body.is_object() => {
            Json::object(body.entries().into_iter().map(|(name, value)| (name, emptied(&value))))
        }
        None if body.as_str().is_some() => "".into(),
        None => body.clone(),
    }
}
