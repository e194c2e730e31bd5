//! Colour, width and time, as the caller's terminal wants them.

use enact_contract::run::State;
use jiff::Timestamp;

use crate::caller::Caller;

pub struct Style {
    pub colour: bool,
    /// None where the output is not a terminal, and so is never cut.
    pub width: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Emphasis {
    Plain,
    Strong,
    Quiet,
    Good,
    Bad,
    Attention,
    Busy,
}

impl Emphasis {
    pub fn of_state(state: State) -> Self {
        match state {
            State::Succeeded => Emphasis::Good,
            State::Failed | State::OutcomeUnknown => Emphasis::Bad,
            State::AwaitingConfirmation | State::AwaitingApproval | State::Accepted => Emphasis::Attention,
            State::Running => Emphasis::Busy,
            State::Rejected | State::Expired | State::Cancelled => Emphasis::Quiet,
        }
    }

    /// For a cell that holds a state, a risk or a check's status.
    pub fn of_word(word: &str) -> Self {
        match word {
            "ok" => Emphasis::Good,
            "high" | "regressed" => Emphasis::Bad,
            "medium" | "warning" | "unsteady" => Emphasis::Attention,
            _ => word.parse().map_or(Emphasis::Plain, Emphasis::of_state),
        }
    }
}

impl Style {
    fn new(caller: &Caller, is_terminal: bool) -> Self {
        let is_forced = caller.env("CLICOLOR_FORCE").is_some_and(|value| value != "0");
        let colour =
            caller.env("NO_COLOR").is_none() && (is_forced || (is_terminal && caller.env("TERM") != Some("dumb")));
        let width =
            caller.env("COLUMNS").and_then(|columns| columns.parse().ok()).unwrap_or(caller.terminal().width as usize);
        Style { colour, width: is_terminal.then_some(if width < 20 { 80 } else { width }) }
    }

    pub fn of_stdout(caller: &Caller) -> Self {
        Self::new(caller, caller.terminal().stdout)
    }

    pub fn of_stderr(caller: &Caller) -> Self {
        Self::new(caller, caller.terminal().stderr)
    }

    pub fn paint(&self, emphasis: Emphasis, text: &str) -> String {
        let code = match emphasis {
            _ if !self.colour || text.is_empty() => return text.to_owned(),
            Emphasis::Plain => return text.to_owned(),
            Emphasis::Strong => "1",
            Emphasis::Quiet => "2",
            Emphasis::Good => "32",
            Emphasis::Bad => "1;31",
            Emphasis::Attention => "33",
            Emphasis::Busy => "36",
        };
        format!("\x1b[{code}m{text}\x1b[0m")
    }
}

/// An RFC 3339 time on this machine's clock face, or the text as it is.
pub fn local_time(text: &str, format: &str) -> String {
    text.parse::<Timestamp>().map_or_else(
        |_| text.to_owned(),
        |time| time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime(format).to_string(),
    )
}

/// `40s`, `5m`, `3h` or `2d` since an RFC 3339 time.
pub fn age(text: &str) -> String {
    match text.parse::<Timestamp>().map_or(0, |time| Timestamp::now().as_second() - time.as_second()).max(0) {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m", seconds / 60),
        seconds @ ..86400 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86400),
    }
}
