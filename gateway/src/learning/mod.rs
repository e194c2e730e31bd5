//! What the gateway learns from use: traces, usage figures, notes and the proposals that grow from them.

mod notes;
mod proposals;
mod timing;
mod traces;
mod usage;

use enact_contract::trace::{MOST_RECORDS, Record};
use enact_contract::{Code, Result};

pub use self::proposals::lessons_published;
pub use self::timing::Stopwatches;
pub use self::traces::turns_of;
pub use self::usage::{Counts, Period, Report, Whose};
use crate::Gateway;
use crate::policy::Caller;

impl Gateway {
    /// A record that comes again changes nothing, so a daemon may send until it hears back.
    pub(crate) async fn take_report(&self, caller: &Caller, records: Vec<Record>) -> Result<()> {
        if records.len() > MOST_RECORDS {
            return Err(Code::TooLarge.error(format!("a report holds at most {MOST_RECORDS} records")));
        }
        let mut traces = Vec::new();
        for record in records {
            match record {
                Record::Trace(trace) => traces.push(*trace),
                Record::Note(note) if caller.grant().is_none() => self.keep_note(caller, note).await?,
                Record::Note(_) => {}
            }
        }
        self.keep_traces(caller, traces).await
    }
}
