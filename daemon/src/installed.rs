//! How something that Enact installs stands: a skill, a block of rules, an allow rule or a hook.

use serde::{Deserialize, Serialize};

/// From the least to the most worth telling.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Current,
    Removed,
    Installed,
    Updated,
    Missing,
    Stale,
    /// A file of it has been edited, and is kept.
    Edited,
    /// A skill of that name is there, and is not Enact's.
    Yours,
}

enact_contract::display_as_serialized!(Status);

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Look,
    Write,
}

impl Action {
    /// Of something that differs from what is wanted, and may be changed.
    pub fn status(self, was_there: bool, is_wanted: bool) -> Status {
        match (self, was_there, is_wanted) {
            (Action::Look, false, _) => Status::Missing,
            (Action::Look, true, _) => Status::Stale,
            (Action::Write, _, false) => Status::Removed,
            (Action::Write, false, true) => Status::Installed,
            (Action::Write, true, true) => Status::Updated,
        }
    }
}
