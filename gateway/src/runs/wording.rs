//! The parts of a run's record that may quote a system or an argument. They rest encrypted, and expire with its replies.

use std::mem::take;

use enact_contract::Result;
use enact_contract::envelope::Next;
use serde::{Deserialize, Serialize};

use super::Runs;
use super::record::Record;
use crate::plans::Reached;
use crate::store::{Param, Row};

const ERASED: &str = "its message is no longer kept";

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Wording {
    /// With its hint.
    message: Option<(String, Option<String>)>,
    reason: Option<String>,
    warnings: Vec<String>,
    next: Vec<Next>,
    stage: Option<Reached>,
}

fn context(record: &Record) -> String {
    format!("wording {}", record.view.id)
}

impl Runs {
    /// The values of the columns `record` and `wording`.
    pub(super) fn record_columns(&self, record: &Record) -> [Param; 2] {
        let mut record = record.clone();
        let wording = Wording {
            message: record
                .error
                .as_mut()
                .map(|error| (std::mem::replace(&mut error.message, ERASED.into()), error.hint.take())),
            reason: record.view.reason.take(),
            warnings: take(&mut record.warnings),
            next: take(&mut record.next),
            stage: record.stage.take(),
        };
        let sealed = (wording != Wording::default()).then(|| self.vault.seal(&context(&record), &wording));
        [Param::json(&record), sealed.into()]
    }

    /// From a row whose first two columns are `record` and `wording`.
    pub(super) fn read_record(&self, row: &Row) -> Result<Record> {
        let mut record: Record = row.json(0)?;
        let sealed = row.get::<Option<Vec<u8>>>(1)?;
        if let Some(wording) = sealed.and_then(|sealed| self.vault.unseal::<Wording>(&context(&record), sealed)) {
            if let (Some(error), Some((message, hint))) = (&mut record.error, wording.message) {
                (error.message, error.hint) = (message, hint);
            }
            (record.view.reason, record.warnings) = (wording.reason, wording.warnings);
            (record.next, record.stage) = (wording.next, wording.stage);
        }
        Ok(record)
    }
}
