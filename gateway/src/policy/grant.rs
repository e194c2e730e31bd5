//! The limits of a grant.

use std::borrow::Cow;

use enact_contract::call::Call;
use enact_contract::risk::Risk;
use enact_contract::{Code, Error, Result};
use serde::{Deserialize, Serialize};

use super::Caller;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Grant {
    /// Commands, groups or whole plugins.
    pub commands: Vec<String>,
    pub app: Option<String>,
    pub env: Option<String>,
    /// Whether `env` was production, in any system, when it was made.
    pub production: bool,
    pub risk: Risk,
    pub max_download: u64,
    pub calls: i64,
}

/// Whether `name` is `words`, or lies below them.
fn is_within(name: &str, words: &str) -> bool {
    name.strip_prefix(words).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
}

impl Grant {
    pub fn covers(&self, command: &str) -> bool {
        self.commands.iter().any(|named| is_within(command, named))
    }

    /// Whether it covers any command of this plugin or group.
    pub fn reaches_into(&self, group: &str) -> bool {
        self.covers(group) || self.commands.iter().any(|named| is_within(named, group))
    }

    pub fn refusal(&self, what: impl std::fmt::Display) -> Error {
        Code::Forbidden
            .error(format!("this grant {what}"))
            .hint("tell the user; only they can make a wider one. `enact whoami` shows its terms")
    }
}

impl Caller {
    /// The call, for the app of the caller's grant whatever folder it comes from.
    pub fn within_grant<'a>(&self, call: &'a Call) -> Result<Cow<'a, Call>> {
        let Some(grant @ Grant { app: Some(own), .. }) = self.grant() else { return Ok(Cow::Borrowed(call)) };
        match &call.app {
            None => Ok(Cow::Owned(Call { app: Some(own.clone()), ..call.clone() })),
            Some(asked) if asked.to_lowercase() == own.to_lowercase() => Ok(Cow::Borrowed(call)),
            Some(_) => Err(grant.refusal(format!("is for the app \"{own}\""))),
        }
    }
}
