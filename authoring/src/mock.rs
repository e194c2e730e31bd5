//! A stand-in for a plugin's system, which answers from the manifest's examples.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{Method, Response, Uri};
use enact_contract::json::Json;
use enact_contract::manifest::{Command, ExampleReply, Manifest, Style};
use enact_contract::paging::next_link_query;
use serde::Serialize;

/// A request as the mock received it. Headers are left out, since they may hold credentials.
#[derive(Serialize)]
pub struct Received {
    pub method: String,
    pub path: String,
    pub query: Vec<(String, String)>,
    pub body: Json,
}

struct Mock {
    commands: Vec<Command>,
    play: Mutex<Play>,
    observe: Box<dyn Fn(&Received) + Send + Sync>,
}

/// A command, one of its examples, and one of its steps, by index.
type Cue = (usize, usize, usize);

#[derive(Default)]
struct Play {
    /// The step that was answered last.
    latest: Option<Cue>,
    /// How many replies each step has given since its example last began.
    turns: HashMap<Cue, usize>,
}

pub fn router(manifest: Manifest, observe: impl Fn(&Received) + Send + Sync + 'static) -> Router {
    let commands = manifest.commands.into_iter().map(|(command, _)| command).collect();
    let mock = Mock { commands, play: Mutex::default(), observe: Box::new(observe) };
    Router::new().fallback(answer).layer(DefaultBodyLimit::disable()).with_state(Arc::new(mock))
}

async fn answer(State(mock): State<Arc<Mock>>, method: Method, uri: Uri, body: Bytes) -> Response<String> {
    let text = || Json::from(String::from_utf8_lossy(&body).into_owned());
    let received = Received {
        method: method.to_string(),
        path: uri.path().to_owned(),
        query: form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).into_owned().collect(),
        body: if body.is_empty() { Json::NULL } else { Json::parse(&body).unwrap_or_else(|_| text()) },
    };
    (mock.observe)(&received);
    let reply = mock.reply(&received).unwrap_or_else(|| {
        let message = format!("the plugin has no example for {method} {}", received.path);
        ExampleReply { status: 404, headers: Vec::new(), body: Json::object([("message", message.into())]) }
    });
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
    fn reply(&self, received: &Received) -> Option<ExampleReply> {
        let mut play = self.play.lock().expect("no holder panics");
        let cue =
            self.cues().filter_map(|cue| Some((self.fit(cue, received, &play)?, std::cmp::Reverse(cue)))).max()?.1.0;
        let (command, replies) = (&self.commands[cue.0], self.replies(cue));
        let is_page = command.paging.is_some() && cue.2 + 1 == command.steps.len();
        if (!is_page && cue.2 <= command.leading().len() && command.steps[cue.2].wait.is_none())
            || (is_page && !self.is_later_page(cue, received))
        {
            play.turns.retain(|other, _| (other.0, other.1) != (cue.0, cue.1) || other.2 < cue.2);
        }
        play.latest = Some(cue);
        let turn = play.turns.entry(cue).or_default();
        *turn += 1;
        match replies.get(*turn - 1) {
            Some(reply) => Some(reply.clone()),
            None if is_page => {
                replies.last().map(|last| ExampleReply { status: 200, headers: Vec::new(), body: emptied(&last.body) })
            }
            None => replies.last().cloned(),
        }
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

    /// How well a step suits a request: by its path's literal text, then by carrying on the example
    /// under way, then by the example's arguments that the request holds.
    fn fit(&self, cue: Cue, received: &Received, play: &Play) -> Option<(usize, u8, usize)> {
        let command = &self.commands[cue.0];
        let api = &command.steps[cue.2].api;
        if api.method != received.method
            || self.replies(cue).is_empty()
            || !api.fixed_query.iter().all(|pair| received.query.contains(pair))
        {
            return None;
        }
        let in_path = api.values_in(&received.path)?;
        let is_under_way =
            play.latest.is_some_and(|latest| (latest.0, latest.1) == (cue.0, cue.1) && latest.2 <= cue.2);
        let has_more = play.turns.get(&cue).is_none_or(|turns| *turns < self.replies(cue).len());
        let carries_on = if !is_under_way || cue.2 <= command.leading().len() { 0 } else { 1 + u8::from(has_more) };
        let body = received.body.to_string();
        let is_held = |text: String| {
            in_path.iter().any(|(_, value)| *value == text)
                || received.query.iter().any(|(_, value)| *value == text)
                || body.contains(&text)
        };
        let held =
            command.examples[cue.1].args.entries().into_iter().filter(|(_, value)| is_held(value.text())).count();
        Some((api.template(|_, _| String::new()).len() + api.fixed_query.len(), carries_on, held))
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
            Some(Style::Page { param, first }) => value(param).is_some_and(|page| page != first.to_string()),
            Some(Style::Link) => {
                let links =
                    self.replies(cue).iter().flat_map(|reply| &reply.headers).filter(|(name, _)| name == "link");
                let is_asked = |(name, values): &(String, Json)| values.spread().first().map(Json::text) == value(name);
                links.filter_map(|(_, links)| next_link_query(links)).any(|query| query.entries().iter().all(is_asked))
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
