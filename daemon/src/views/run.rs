//! A run, a dry run and a wait's progress, for a person.

use std::time::Instant;

use enact_contract::json::Json;
use enact_contract::run::{Change, Preview, RunView, ShownRequest, State};
use enact_contract::text::visible;

use super::table::cut;
use super::value::{indented, view};
use super::{Emphasis, Style, local_time};
use crate::caller::Caller;

pub const CLEAR_LINE: &str = "\r\x1b[2K";

fn one_line(text: &str) -> String {
    visible(text).replace('\n', " ")
}

pub fn run_view(run: &RunView, style: &Style) -> String {
    let clock = |time: &String| local_time(time, "%H:%M:%S");
    let state = style.paint(Emphasis::of_state(run.state), &format!("● {}", run.state.label()));
    let facts = [
        ("confirm at", run.confirm_url.clone()),
        ("expires", run.expires_at.as_ref().map(clock)),
        ("order", run.order.as_ref().map(Json::text)),
        ("approve at", run.approval_url.clone()),
        // A failure's reason is in its error.
        ("status", run.reason.clone().filter(|_| run.state.is_open())),
        (
            "outcome",
            (run.state == State::Accepted)
                .then(|| "not known: the system has taken the work on; do not send it again".into()),
        ),
        ("silent since", run.silent_since.as_ref().map(clock)),
    ];
    let facts = Json::object(
        facts
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?.into())))
            .chain(run.result.clone().map(|result| ("result", result))),
    );
    let event = |event: &enact_contract::run::Event| {
        format!("{}  {}\n", style.paint(Emphasis::Quiet, &clock(&event.at)), one_line(&event.label()))
    };
    let timeline: String =
        run.timeline.iter().filter(|_| run.state != State::AwaitingConfirmation).map(event).collect();
    let facts = view(&facts, &[], style);
    let gap = if facts.is_empty() || timeline.is_empty() { "" } else { "\n" };
    format!(
        "{state}  {}  {}\n{}",
        style.paint(Emphasis::Strong, &one_line(&run.title())),
        style.paint(Emphasis::Quiet, &run.id),
        indented(&format!("{facts}{gap}{timeline}"))
    )
}

/// A change of a run, for a log.
pub fn run_line(run: &RunView) -> String {
    let at = run.timeline.last().map_or(&run.created_at, |event| &event.at);
    let details = [
        run.order.as_ref().map(|order| format!("order {}", order.text())),
        run.confirm_url.clone(),
        run.approval_url.clone(),
        run.reason.clone(),
    ];
    let words: Vec<String> = [at.clone(), run.id.clone(), run.title(), run.state.to_string()]
        .into_iter()
        .chain(details.into_iter().flatten())
        .collect();
    one_line(&words.join("  ")) + "\n"
}

pub fn preview(preview: &Preview, style: &Style) -> String {
    let request = |request: &ShownRequest| {
        let headers: String = request
            .headers
            .iter()
            .map(|(name, value)| style.paint(Emphasis::Quiet, &one_line(&format!("{name}: {value}"))) + "\n")
            .collect();
        let body = request
            .body
            .as_ref()
            .map(|body| format!("{}\n", visible(&body.as_str().map_or_else(|| body.pretty(), str::to_owned))))
            .unwrap_or_default();
        format!(
            "{} {}  {}\n{}",
            style.paint(Emphasis::Strong, &request.method),
            one_line(&request.path),
            style.paint(Emphasis::Quiet, &format!("on {}", request.system)),
            indented(&(headers + &body))
        )
    };
    let change = |change: &Change| {
        let (sign, emphasis, values) = match (&change.from, &change.to) {
            (Some(from), Some(to)) => ("~", Emphasis::Attention, format!("{from} → {to}")),
            (Some(from), None) => ("-", Emphasis::Bad, from.clone()),
            (None, to) => ("+", Emphasis::Good, to.clone().unwrap_or_default()),
        };
        format!(
            "{} {}\n",
            style.paint(emphasis, sign),
            one_line(&format!(
                "{}: {values}{}",
                change.what,
                if change.weakens { "  (needs the confirmation page)" } else { "" }
            ))
        )
    };
    let steps: String = preview.requests.iter().map(request).chain(preview.changes.iter().map(change)).collect();
    let cautions: String = preview.cautions.iter().map(|caution| format!(", since {}", one_line(caution))).collect();
    let risk = preview.risk.to_string();
    format!(
        "{}{} risk{cautions}\n",
        if steps.is_empty() { "nothing to change\n" } else { &steps },
        style.paint(Emphasis::of_word(&risk), &risk)
    )
}

/// Tells a person how a wait is going: a live line on a terminal, and each link as it is needed.
pub struct Progress<'a> {
    caller: &'a Caller,
    json: bool,
    style: Style,
    started: Instant,
    link: Option<String>,
}

impl<'a> Progress<'a> {
    pub fn new(caller: &'a Caller, json: bool) -> Self {
        Progress { caller, json, style: Style::of_stderr(caller), started: Instant::now(), link: None }
    }

    pub fn is_live(&self) -> bool {
        !self.json && self.caller.can_redraw()
    }

    pub async fn show(&mut self, run: Option<&RunView>) {
        let Some(run) = run.filter(|_| !self.json) else { return };
        let mut text = if self.is_live() { CLEAR_LINE.to_owned() } else { String::new() };
        let link = run
            .confirm_url
            .as_ref()
            .map(|url| format!("confirm at {url}"))
            .or(run.approval_url.as_ref().map(|url| format!("approve at {}", one_line(url))));
        if let Some(link) = link.filter(|link| Some(link) != self.link.as_ref()) {
            text += &format!("{}\n", self.style.paint(Emphasis::Attention, &link));
            self.link = Some(link);
        }
        if self.is_live() {
            let elapsed = self.started.elapsed();
            let spinner = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'][(elapsed.as_millis() / 120 % 10) as usize];
            let details = [run.order.as_ref().map(|order| format!("order {}", order.text())), run.reason.clone()];
            let words: Vec<String> = [run.state.label(), format!("{}s", elapsed.as_secs())]
                .into_iter()
                .chain(details.into_iter().flatten())
                .collect();
            let room = self.style.width.unwrap_or(80) - 3;
            text += &format!(
                "{} {}",
                self.style.paint(Emphasis::of_state(run.state), &spinner.to_string()),
                cut(&one_line(&words.join(" · ")), room)
            );
        }
        if !text.is_empty() {
            self.caller.print(String::new(), text).await;
        }
    }

    pub async fn clear(&self) {
        if self.is_live() {
            self.caller.print(String::new(), CLEAR_LINE.to_owned()).await;
        }
    }
}
