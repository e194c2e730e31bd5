//! All that a caller can ask of the gateway, in process or over HTTP. Confirming is not here: it takes a browser.

use std::sync::Arc;
use std::time::Duration;

use enact_authoring::skills::Skill;
use enact_contract::call::Call;
use enact_contract::envelope::Answer;
use enact_contract::manifest::Package;
use enact_contract::run::RunView;
use enact_contract::trace::{Advice, Record};
use enact_contract::usage::{Entry, Usage};
use enact_contract::{Code, Error, Result};
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// The command that these words start with, or the group that they name. No words name the plugins.
    Lookup {
        words: Vec<String>,
        /// It decides between a plugin's promoted version and one on trial.
        #[serde(default)]
        env: Option<String>,
    },
    /// The usage of each command in a plugin or group.
    Usages {
        words: Vec<String>,
    },
    Call(Box<Call>),
    /// The caller has printed an answer about this run, with the `need` of its receipt.
    Delivered {
        run: String,
        need: u32,
    },
    /// The caller's runs that changed after a cursor, waiting for one. With no cursor, the open ones.
    Changes {
        after: Option<i64>,
        wait_ms: u64,
        /// From an earlier answer. The wait also ends when that no longer holds.
        #[serde(default)]
        catalog: Option<Arc<str>>,
    },
    /// Traces and notes. One that is sent again is kept once.
    Report(Vec<Record>),
    /// The caller's notes and the approved lessons, for a command that has just failed with this error.
    Advice {
        command: String,
        error: Code,
    },
    /// From the caller who runs a script that writes: its answer, or with none that it is still going.
    Script {
        run: String,
        answer: Option<Box<Answer>>,
    },
    /// Every skill, with its files.
    Skills,
    /// The files of a plugin's version in use.
    Package {
        name: String,
    },
    /// Whether an address that an agent is about to call is a system's, and which commands it should use.
    Covering {
        method: String,
        url: String,
    },
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Response {
    Command(Arc<Usage>),
    Group(Arc<Group>),
    Usages(Vec<Arc<Usage>>),
    Answer(Box<Answer>),
    Changes(Changes),
    Advice(Vec<Advice>),
    Skills(Vec<Skill>),
    Package {
        digest: String,
        package: Package,
    },
    Covering(Option<Covering>),
    Done,
    /// The call was parsed for another version of its command, and nothing was done.
    Stale,
    Refused(Error),
}

impl Response {
    pub fn unless_refused(self) -> Result<Self> {
        if let Response::Refused(error) = self { Err(error) } else { Ok(self) }
    }
}

pub fn unexpected() -> Error {
    Error::internal("the gateway answered another kind of request")
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Group {
    /// Its words; empty for the list of plugins.
    pub name: String,
    pub summary: String,
    pub version: String,
    /// Named by their words after the plugin's.
    pub commands: Vec<Entry>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Covering {
    pub system: String,
    /// Those that make this very request, the simplest first.
    pub commands: Vec<String>,
    /// All that call the system.
    pub plugins: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Changes {
    pub cursor: i64,
    pub runs: Vec<RunView>,
    /// Differs whenever the skills may.
    pub catalog: Arc<str>,
}

#[derive(Serialize, Deserialize)]
pub struct ShortLived {
    pub token: String,
    /// Seconds.
    pub expires_in: u64,
    pub user: String,
}

#[derive(Serialize, Deserialize)]
pub struct LoginAttempt {
    pub secret: String,
    /// Names the token in its owner's list.
    pub machine: String,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum LoginState {
    Waiting { url: String, code: String },
    Done { token: String },
}

/// A download on its way to the caller. The call's answer comes after it, and says whether to keep it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Piece {
    /// The name is None if the caller has chosen one.
    Begin { name: Option<String>, size: Option<u64> },
    #[serde(skip)]
    Data(bytes::Bytes),
}

pub type Sink = tokio::sync::mpsc::Sender<Piece>;

/// Adds the notes on a failure to its answer, unless the gateway is slow to give them.
pub async fn add_advice<F: Future<Output = Result<Response>>>(
    trace: &enact_contract::trace::Trace,
    answer: &mut Answer,
    ask: impl FnOnce(Request) -> F,
) {
    let Some(error) = &answer.error else { return };
    let asked = ask(Request::Advice { command: trace.command.clone(), error: error.code });
    if let Ok(Ok(Response::Advice(advice))) = tokio::time::timeout(Duration::from_secs(2), asked).await {
        answer.meta.notes = advice;
    }
}
