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
pub enum Tone {
    Plain,
    Strong,
    Quiet,
    Good,
    Bad,
    Attention,
    Busy,
}

impl Tone {
    pub fn of_state(state: State) -> Self {
        match state {
            State::Succeeded => Tone::Good,
            State::Failed | State::OutcomeUnknown => Tone::Bad,
            State::AwaitingConfirmation | State::AwaitingApproval => Tone::Attention,
            State::Running => Tone::Busy,
            State::Rejected | State::Expired | State::Cancelled => Tone::Quiet,
        }
    }

    /// For a cell that holds a state, a risk or a check's status.
    pub fn of_word(word: &str) -> Self {
        match word {
            "ok" => Tone::Good,
            "high" | "regressed" => Tone::Bad,
            "medium" | "warning" | "unsteady" => Tone::Attention,
            _ => word.parse().map_or(Tone::Plain, Tone::of_state),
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

    pub fn paint(&self, tone: Tone, text: &str) -> String {
        let code = match tone {
            _ if !self.colour || text.is_empty() => return text.to_owned(),
            Tone::Plain => return text.to_owned(),
            Tone::Strong => "1",
            Tone::Quiet => "2",
            Tone::Good => "32",
            Tone::Bad => "1;31",
            Tone::Attention => "33",
            Tone::Busy => "36",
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
