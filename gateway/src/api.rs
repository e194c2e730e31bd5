//! All that a caller can ask of the gateway, in process or over HTTP. Confirming is not here: it takes a browser.

use std::sync::Arc;
use std::time::Duration;

use enact_contract::call::Call;
use enact_contract::envelope::Answer;
use enact_contract::run::RunView;
use enact_contract::usage::{Entry, Usage};
use enact_contract::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::Gateway;

/// Who asks. Over HTTP it comes from the token, and never from the request.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Caller {
    pub user: String,
    pub groups: Vec<String>,
    pub admin: bool,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// The command that these words start with, or the group that they name. No words name the plugins.
    Lookup {
        words: Vec<String>,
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
    Done,
    Refused(Error),
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Group {
    /// Its words; empty for the list of plugins.
    pub name: String,
    pub summary: String,
    pub version: String,
    /// Named by their words after the plugin's.
    pub commands: Vec<Entry>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Changes {
    pub cursor: i64,
    pub runs: Vec<RunView>,
}

/// A download on its way to the caller. The call's answer comes after it, and says whether to keep it.
pub enum Piece {
    /// The name is None if the caller has chosen one.
    Begin {
        name: Option<String>,
        size: Option<u64>,
    },
    Data(bytes::Bytes),
}

pub type Sink = tokio::sync::mpsc::Sender<Piece>;

impl Gateway {
    /// A call whose reply may be a file. Closing the sink says that the caller has left.
    pub async fn call_attended(self: &Arc<Self>, caller: &Caller, call: &Call, sink: Sink) -> Answer {
        self.call(caller, call, Some(&sink)).await
    }

    pub async fn handle(self: &Arc<Self>, caller: &Caller, request: Request) -> Response {
        let response: Result<Response> = match request {
            Request::Lookup { words } => self.lookup(&words).await,
            Request::Usages { words } => self.usages(&words).await.map(Response::Usages),
            Request::Call(call) => Ok(Response::Answer(Box::new(self.call(caller, &call, None).await))),
            Request::Delivered { run, need } => self.mark_delivered(caller, &run, need).await.map(|()| Response::Done),
            Request::Changes { after, wait_ms } => {
                self.changes(caller, after, Duration::from_millis(wait_ms)).await.map(Response::Changes)
            }
        };
        response.unwrap_or_else(Response::Refused)
    }
}
