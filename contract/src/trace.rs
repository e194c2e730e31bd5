//! What a daemon reports of its own accord: traces and notes. They are statistics and advice, and grant nothing.

use serde::{Deserialize, Serialize};

use crate::{Code, Layer};

pub const MOST_RECORDS: usize = 200;
pub const LONGEST_NOTE: usize = 1000;
/// The command that counts as a use of the skill that it prints.
pub const SHOW_SKILL: &str = "skills show";

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    Trace(Box<Trace>),
    Note(Note),
}

/// One command. It holds no argument's value, and nothing of a reply but its status.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Trace {
    pub id: String,
    /// Milliseconds since the epoch.
    pub at: i64,
    pub command: String,
    /// The plugin, or the skill that was shown.
    pub skill: String,
    /// The digest of the plugin's package. The gateway puts its version here.
    pub version: String,
    /// The names of those that were given.
    pub args: Vec<String>,
    pub host: String,
    pub conversation: String,
    pub intent: Option<String>,
    pub app: Option<String>,
    pub env: Option<String>,
    pub run: Option<String>,
    /// How often its run had needed a person when it answered.
    pub need: u32,
    pub exit: u8,
    /// All that it printed.
    pub bytes: u64,
    /// Whether a plugin's script ran it.
    pub by_script: bool,
    pub error: Option<Failure>,
    /// Until the first answer, so without any wait for a run.
    pub micros: u64,
    pub spent: Spent,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub code: Code,
    pub layer: Layer,
    /// Enact's own words; a system's are part of its reply.
    pub message: Option<String>,
}

/// A call's time in the gateway, and the part of it that systems took.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Spent {
    pub micros: u64,
    pub requests: Vec<SystemCall>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SystemCall {
    /// Its system, method and path template.
    pub api: String,
    /// None if there was no reply.
    pub status: Option<u16>,
    pub micros: u64,
}

/// A pitfall and its fix.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Note {
    pub id: String,
    pub command: String,
    pub error: Code,
    pub problem: String,
    pub fix: String,
}

/// For `meta.notes`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Advice {
    /// `you`, or `maintainer` for a lesson that one has approved.
    pub from: String,
    pub text: String,
}

impl Trace {
    /// Whether how a plugin's command went says anything of the command itself, and so may have a note.
    pub fn can_teach(&self, answer: &crate::envelope::Answer) -> bool {
        let is_passing = |error: &crate::Error| {
            matches!(error.code, Code::LoginRequired | Code::ConfirmationRequired | Code::Rejected | Code::Cancelled)
                || (error.code.may_pass() && error.layer != Layer::System)
        };
        !self.version.is_empty() && !answer.meta.dry_run && !answer.error.as_ref().is_some_and(is_passing)
    }
}

pub fn is_trace_id(text: &str) -> bool {
    text.len() == 32 && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

/// Stands after a lesson in a skill's source, so that publishing it is noticed.
pub fn lesson_mark(proposal: &str) -> String {
    format!("<!-- lesson {proposal} -->")
}
