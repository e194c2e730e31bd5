//! Who may see, manage and decide a run.

use enact_contract::Result;

use super::{Run, Runs};
use crate::policy::{Action, Caller, Permit, Person, authorize};

/// How far a caller's rights over a run go.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Part {
    None,
    /// A maintainer of its plugin.
    Sees,
    /// May also cancel and resolve it.
    Manages,
}

impl Runs {
    pub(crate) async fn part_in(&self, caller: &Caller, run: &Run) -> Result<Part> {
        if let Some(grant) = caller.grant_id() {
            return Ok(if run.record.grant.as_deref() == Some(grant) { Part::Manages } else { Part::None });
        }
        if caller.admin || caller.user == run.user || self.permit_to_decide(caller, run).await?.is_ok() {
            return Ok(Part::Manages);
        }
        let plugin = run.record.view.command.split(' ').next().unwrap_or_default();
        Ok(if self.catalog.maintained_by(caller).await?.iter().any(|name| name == plugin) {
            Part::Sees
        } else {
            Part::None
        })
    }

    /// The outer error is the database's, and the inner one a refusal.
    pub(crate) async fn permit_to_decide(&self, caller: &Caller, run: &Run) -> Result<Result<Permit>> {
        // In standalone mode the one user has no record.
        let unrecorded = || Person { user: run.user.clone(), ..Person::default() };
        let asker = self.people.person(&run.user).await?.unwrap_or_else(unrecorded);
        Ok(authorize(caller, Action::Decide { asker: &asker }))
    }
}
