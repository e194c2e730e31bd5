//! A change to Enact's own records that has been worked out, and not yet made.

use enact_contract::envelope::Next;
use enact_contract::manifest::Package;
use enact_contract::run::Change;

use crate::store::Batch;

/// What an amendment would do to the records as they now stand.
#[derive(Default)]
pub struct Amended {
    pub batch: Batch,
    pub changes: Vec<Change>,
    /// Why a person must confirm it, where there is more to say than that it weakens a rule.
    pub caution: Option<String>,
    /// A plugin and its package, whose live smoke test must pass first.
    pub smoked: Option<(String, String)>,
    pub registered: Option<Registered>,
    pub result: serde_json::Value,
    pub warnings: Vec<String>,
    pub next: Vec<Next>,
}

/// A version of a plugin that the change adds.
pub struct Registered {
    pub name: String,
    pub version: String,
    pub package: Package,
}
