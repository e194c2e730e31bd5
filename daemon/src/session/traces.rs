//! What becomes of a command's trace.

use enact_contract::envelope::Answer;
use enact_contract::trace::{Record, Trace};

use super::{Session, conversation};
use crate::host::reports::{PATIENCE, UNTRACED_VARIABLE, flush, notes, send};

/// They say nothing of anyone's work, and must not open a gateway to say it.
const UNTRACED: [&str; 4] = ["completion", "daemon", "mcp", "skills hook"];

impl Session {
    /// The agent's host, and the conversation's id.
    pub fn conversation(&self) -> &(String, String) {
        self.conversation.get_or_init(|| conversation::of(&self.caller))
    }

    /// Completes the trace, and adds advice to the answer.
    pub async fn conclude(&self, exit: u8, answer: Option<&mut Answer>) -> Option<Trace> {
        let mut trace = self.tracer.conclude(&self.caller.start.trace, exit, answer.as_deref())?;
        let is_inner = trace.command == "watch" && self.caller.env(UNTRACED_VARIABLE).is_some();
        if is_inner
            || UNTRACED.iter().any(|name| trace.command == *name || trace.command.starts_with(&format!("{name} ")))
        {
            return None;
        }
        (trace.host, trace.conversation) = self.conversation().clone();
        trace.by_script = self.caller.env(crate::caller::CONFINEMENT).is_some();
        if let Some(answer) = answer {
            notes::advise(&self.host, &trace, answer).await;
        }
        Some(trace)
    }

    /// Puts the trace in the outbox, before its answer is printed. A sandbox has none, and gets the trace back to send.
    pub fn keep(&self, trace: Option<Trace>, answer_bytes: usize) -> Option<Record> {
        let record = Record::Trace(Box::new(Trace { bytes: (self.caller.printed() + answer_bytes) as u64, ..trace? }));
        if self.host.is_remote() {
            return Some(record);
        }
        self.host.reports.add(&record).inspect_err(|cause| tracing::debug!("a trace was not kept: {cause}")).ok();
        None
    }

    /// With no daemon to do it later. A gateway that this call did not reach is left for the next.
    pub async fn report_now(&self, unsent: Option<Record>, is_reachable: bool) {
        match unsent {
            _ if self.host.life().is_some() || !is_reachable || !self.host.has_asked() => {}
            Some(record) => drop(tokio::time::timeout(PATIENCE, send(&self.host, vec![record])).await),
            None => drop(flush(&self.host).await),
        }
    }
}
