//! The one place where an answer becomes an envelope or a human view, and an exit code.

mod help;
mod run;
mod style;
mod table;
mod value;

use std::fmt::Write;

use enact_contract::envelope::{Answer, Shape};
use enact_contract::json::Json;
use enact_contract::text::visible;

pub use self::help::{command_help, group_help, root_help};
pub use self::run::{CLEAR_LINE, Progress, run_line};
pub use self::style::{Emphasis, Style, age, local_time};
pub use self::value::view;
use crate::caller::Caller;

/// An answer, and what its human view needs.
#[derive(Default)]
pub struct Outcome {
    pub answer: Answer,
    pub columns: Vec<String>,
    /// Stands for `data`, where the general view would not do.
    pub text: Option<String>,
}

impl From<Answer> for Outcome {
    fn from(answer: Answer) -> Self {
        Outcome { answer, ..Outcome::default() }
    }
}

impl Outcome {
    pub fn worded(answer: Answer, text: String) -> Self {
        Outcome { answer, text: Some(text), ..Outcome::default() }
    }
}

pub struct Printed {
    pub stdout: String,
    pub stderr: String,
    pub exit: u8,
}

pub fn render(outcome: Outcome, json: bool, caller: &Caller) -> Printed {
    let exit = outcome.answer.exit_code();
    if json {
        return Printed { stdout: outcome.answer.into_envelope(), stderr: String::new(), exit };
    }
    let Outcome { answer, columns, text } = outcome;
    let style = Style::of_stdout(caller);
    // A failure to format never hides the answer.
    let stdout = text
        .or_else(|| data_view(&answer, &columns, &style))
        .unwrap_or_else(|| format!("{}\n", visible(answer.data.as_str())));
    Printed { stdout, stderr: remarks(&answer, &Style::of_stderr(caller)), exit }
}

fn data_view(answer: &Answer, columns: &[String], style: &Style) -> Option<String> {
    Some(match answer.shape {
        Shape::Run => run::run_view(&answer.data.read().ok()?, style),
        Shape::Preview => run::preview(&answer.data.read().ok()?, style),
        Shape::List => {
            let (items, rest): (Vec<_>, Vec<_>) =
                answer.data.value().ok()?.entries().into_iter().partition(|(name, _)| name == "items");
            let rest = if rest.is_empty() {
                String::new()
            } else {
                format!("\n{}", value::view(&Json::object(rest), &[], style))
            };
            value::view(&items.first()?.1, columns, style) + &rest
        }
        Shape::Plain => value::view(&answer.data.value().ok()?, columns, style),
    })
}

/// All that is not data goes to standard error, so that a pipe gets the data alone.
fn remarks(answer: &Answer, style: &Style) -> String {
    let meta = &answer.meta;
    let mut text = String::new();
    let mut say = |label: &str, emphasis: Emphasis, words: &str| {
        writeln!(text, "{} {}", style.paint(emphasis, label), visible(words)).expect("a string takes any text")
    };
    meta.warnings.iter().for_each(|warning| say("warning:", Emphasis::Attention, warning));
    match &answer.error {
        Some(error) => {
            say("error:", Emphasis::Bad, &error.message);
            error.hint.iter().for_each(|hint| say("hint:", Emphasis::Busy, hint));
            if !error.arguments.is_empty() {
                say(
                    "arguments:",
                    Emphasis::Quiet,
                    &error.arguments.iter().map(|argument| format!("\n  {argument}")).collect::<String>(),
                );
            }
        }
        None if meta.dry_run => say("dry run:", Emphasis::Busy, "nothing was changed"),
        None if answer.shape == Shape::List && answer.data.as_str() == r#"{"items":[]}"# && !meta.incomplete => {
            say("none", Emphasis::Quiet, "found")
        }
        None if answer.shape != Shape::Run => {
            meta.run.iter().for_each(|run| say("done:", Emphasis::Good, &format!("run {run}")))
        }
        None => {}
    }
    if let Some(env) = meta.env.as_ref().filter(|_| answer.error.is_none() && answer.shape != Shape::Run) {
        say("env:", Emphasis::Quiet, env);
    }
    meta.notes
        .iter()
        .for_each(|note| say(&format!("note from {}:", visible(&note.from)), Emphasis::Attention, &note.text));
    if let Some(masked) = meta.masked {
        say("masked:", Emphasis::Quiet, &enact_contract::text::count(masked, "value"));
    }
    if meta.replayed {
        say("note:", Emphasis::Busy, "this is the answer of an earlier, identical call; nothing was sent again");
    }
    if let Some(cursor) = &meta.cursor {
        let total =
            meta.total.map(|total| format!("there are {total} in all")).unwrap_or_else(|| "the list goes on".into());
        say("more:", Emphasis::Attention, &format!("{total}; raise --limit, or add --cursor {cursor}"));
    }
    for next in meta.next.iter().filter(|next| meta.cursor.as_ref().is_none_or(|cursor| !next.command.contains(cursor)))
    {
        say("next:", Emphasis::Quiet, next.command.strip_suffix(" --json").unwrap_or(&next.command));
    }
    text.replace(" \n", "\n")
}
