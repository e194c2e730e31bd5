//! What the gateway learns from use: traces, usage figures, notes and the proposals that grow from them.

mod notes;
mod proposals;
mod traces;
mod usage;

use std::sync::Arc;
use std::time::Duration;

use enact_contract::trace::{MOST_RECORDS, Record};
use enact_contract::{Code, Result};

pub use self::proposals::lessons_published;
pub use self::traces::turns_of;
pub use self::usage::{Counts, Period, Report, Whose};
use crate::base::{Base, PublicUrl};
use crate::catalog::Catalog;
use crate::clock::Clock;
use crate::people::People;
use crate::policy::Caller;
use crate::store::Store;
use crate::vault::Vault;

pub const KEEP_TRACES_FOR: Duration = Duration::from_secs(90 * 24 * 3600);

/// Owns the traces, notes and proposals.
pub struct Learning {
    store: Arc<Store>,
    vault: Arc<Vault>,
    public_url: Arc<PublicUrl>,
    clock: Clock,
    people: Arc<People>,
    catalog: Arc<Catalog>,
}

impl Learning {
    pub(crate) fn new(base: &Base, people: &Arc<People>, catalog: &Arc<Catalog>) -> Arc<Self> {
        Arc::new(Learning {
            store: base.store.clone(),
            vault: base.vault.clone(),
            public_url: base.public_url.clone(),
            clock: base.clock.clone(),
            people: people.clone(),
            catalog: catalog.clone(),
        })
    }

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
