//! What a command's handler is given, and what it gives back.

mod conversation;
mod traces;

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use enact_contract::Result;
use enact_contract::call::Call;
use enact_contract::narrow::Narrowing;
use enact_contract::tracer::Tracer;
use enact_contract::usage::Usage;
use futures_util::future::BoxFuture;

use crate::caller::Caller;
use crate::host::Host;
use crate::views::{self, Outcome, Printed};

/// What runs only in the caller's own process. The `tools` crate has it.
pub trait Tools: Sync {
    fn run<'a>(&self, session: &'a Session, call: &'a Call, narrowing: &'a Narrowing) -> BoxFuture<'a, Result<Ending>>;

    /// The report of the admission tests, if the package that the call names fails them.
    fn admission_refusal<'a>(
        &self,
        session: &'a Session,
        usage: &'a Usage,
        call: &'a Call,
    ) -> BoxFuture<'a, Result<Option<Outcome>>>;
}

pub struct Session {
    /// None in the daemon, which sends such a call back to its caller.
    pub(crate) tools: Option<&'static dyn Tools>,
    pub host: Arc<Host>,
    pub caller: Caller,
    pub json: bool,
    pub tracer: Tracer,
    pub conversation: OnceLock<(String, String)>,
    /// By its flags, until its command is known.
    pub(crate) may_write: AtomicBool,
    /// Whether a system's file has gone to `--output`, and so the answer's data does not.
    pub has_downloaded: AtomicBool,
}

/// What a command leaves to be done.
pub enum Ending {
    Print(Box<Outcome>),
    /// It has printed all that it will.
    Exit(u8),
    RunLocally,
    /// The daemon is stopping, and the call is to be sent to the next one.
    Restart,
}

impl<T: Into<Outcome>> From<T> for Ending {
    fn from(outcome: T) -> Self {
        Ending::Print(Box::new(outcome.into()))
    }
}

impl Session {
    /// Whether a line on standard error can be drawn again in place.
    pub fn can_redraw(&self) -> bool {
        !self.json && self.caller.can_redraw()
    }

    pub fn render(&self, mut outcome: Outcome) -> Printed {
        outcome.answer.meta.trace.clone_from(&self.caller.start.trace);
        views::render(outcome, self.json, &self.caller)
    }
}
