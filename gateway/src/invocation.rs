//! What the handler of a built-in command is given.

use std::sync::Arc;

use enact_contract::call::Call;
use enact_contract::json::Json;
use enact_contract::text::deadline;
use enact_contract::usage::Usage;
use enact_contract::{Error, Result};

use crate::listing::Listing;
use crate::policy::Caller;
use crate::vault::Vault;

/// A call of a built-in command, with its arguments checked.
pub struct Invocation<'a> {
    pub caller: &'a Caller,
    pub call: &'a Call,
    pub usage: Arc<Usage>,
    pub args: Json,
}

impl Invocation<'_> {
    pub fn text(&self, name: &str) -> Option<String> {
        self.args.get(name).some_text()
    }

    /// A required argument.
    pub fn given(&self, name: &str) -> String {
        self.args.get(name).text()
    }

    /// What a search is for.
    pub fn words(&self) -> String {
        self.args.get("words").texts().join(" ")
    }

    pub fn listing<'a>(&'a self, vault: &'a Vault) -> Listing<'a> {
        Listing::new(vault, self.call, &self.usage, format!("{} {}", self.caller.user, self.args))
    }

    pub fn deadline(&self, now: i64, usual: &str) -> Result<i64> {
        deadline(self.text("expires").as_deref().unwrap_or(usual), now)
            .map_err(|cause| Error::invalid(format!("--expires: {cause}")))
    }
}
