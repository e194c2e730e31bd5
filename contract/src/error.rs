//! The one error type, and the exit code of each kind.

use std::fmt;
use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Serialize};

use crate::envelope::Next;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    SystemError,
    NotFound,
    RunFailed,
    Rejected,
    Expired,
    Cancelled,
    TooLarge,
    ChecksumMismatch,
    Internal,
    InvalidArgument,
    UnknownCommand,
    AppUnknown,
    FileExists,
    LoginRequired,
    ConfirmationRequired,
    Forbidden,
    NotRegistered,
    AppMismatch,
    StageOrder,
    Conflict,
    RateLimited,
    Unavailable,
    OutcomeUnknown,
    PartlyDone,
}

impl Code {
    pub fn exit(self) -> u8 {
        use Code::*;
        match self {
            SystemError | NotFound | RunFailed | Rejected | Expired | Cancelled | TooLarge | ChecksumMismatch
            | Internal => 1,
            InvalidArgument | UnknownCommand | AppUnknown | FileExists => 2,
            LoginRequired => 3,
            ConfirmationRequired | Forbidden | NotRegistered | AppMismatch | StageOrder | Conflict => 4,
            RateLimited | Unavailable => 5,
            OutcomeUnknown | PartlyDone => 6,
        }
    }

    /// Whether a write may stand although the command failed, so that repeating it is unsafe.
    pub fn blocks_repeat(self) -> bool {
        self.exit() == 6
    }

    /// Whether no write took effect, and the same call may work later.
    pub fn may_pass(self) -> bool {
        self.exit() == 5
    }

    pub fn is_wrong_call(self) -> bool {
        self.exit() == 2
    }

    pub fn promises_nothing_sent(self) -> bool {
        matches!(self.exit(), 2 | 4)
    }

    /// An error that the gateway raises.
    pub fn error(self, message: impl Into<String>) -> Error {
        Error(Box::new(Details {
            code: self,
            message: message.into(),
            hint: None,
            layer: Layer::Gateway,
            sent: false,
            status: None,
            retry_after_ms: None,
            arguments: Vec::new(),
            next: Vec::new(),
        }))
    }
}

crate::display_as_serialized!(Code, Layer);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Layer {
    Cli,
    Gateway,
    System,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Details {
    pub code: Code,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    pub layer: Layer,
    /// Whether a write may have reached the system.
    pub sent: bool,
    /// The system's HTTP status.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_after_ms: Option<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub arguments: Vec<String>,
    /// Moves to `meta.next` when the error becomes an answer.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub next: Vec<Next>,
}

impl Error {
    /// The call itself is wrong.
    pub fn invalid(message: impl Into<String>) -> Self {
        Code::InvalidArgument.error(message).in_layer(Layer::Cli)
    }

    pub fn internal(cause: impl fmt::Display) -> Self {
        Code::Internal.error(cause.to_string()).hint("`enact daemon logs` may say more")
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Hints at `near` when something close to a mistyped word exists, else says `otherwise`.
    pub fn suggest(self, near: Option<impl fmt::Display>, otherwise: impl Into<String>) -> Self {
        match near {
            Some(near) => self.hint(format!("did you mean `{near}`?")),
            None => self.hint(otherwise),
        }
    }

    pub fn in_layer(mut self, layer: Layer) -> Self {
        self.layer = layer;
        self
    }

    pub fn after_sending(mut self) -> Self {
        self.sent = true;
        self
    }

    pub fn then(mut self, next: Next) -> Self {
        self.next.push(next);
        self
    }
}

impl Deref for Error {
    type Target = Details;
    fn deref(&self) -> &Details {
        &self.0
    }
}

impl DerefMut for Error {
    fn deref_mut(&mut self) -> &mut Details {
        &mut self.0
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
