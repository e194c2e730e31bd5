//! Who asks, and how they stand to other users, apps and plugins.

use std::collections::{BTreeMap, BTreeSet};

use enact_contract::apps::App;
use serde::{Deserialize, Serialize};

use super::{Grant, Token, TokenKind};
use crate::config::Config;

/// Who asks. Over HTTP it comes from the token, and never from the request.
#[derive(Clone, Debug, Default)]
pub struct Caller {
    pub user: String,
    pub groups: Vec<String>,
    pub admin: bool,
    /// Set also for an admin's grant, which reaches every system and is no admin itself.
    pub by_admin: bool,
    /// The token, grant or session that they came with; none in standalone mode.
    pub token: Option<Token>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Person {
    pub user: String,
    pub groups: Vec<String>,
    pub admin: bool,
    pub disabled: bool,
    /// Makes it a service account: it has no browser, and this group's members confirm for it.
    pub confirmers: Option<String>,
    /// Their id in each chat channel of the settings.
    pub chat: BTreeMap<String, String>,
}

impl Person {
    pub fn caller(&self) -> Caller {
        Caller { user: self.user.clone(), groups: self.groups.clone(), admin: self.admin, ..Caller::default() }
    }
}

impl Caller {
    pub fn grant(&self) -> Option<&Grant> {
        self.grant_token()?.terms.grant.as_ref()
    }

    pub fn grant_id(&self) -> Option<&str> {
        Some(&self.grant_token()?.id)
    }

    fn grant_token(&self) -> Option<&Token> {
        self.token.as_ref().filter(|token| token.kind == TokenKind::Grant)
    }

    /// An admin is among any groups, and `*` is everyone who is signed in.
    pub fn is_among(&self, groups: &[String]) -> bool {
        self.admin || self.by_admin || groups.iter().any(|group| group == "*" || self.groups.contains(group))
    }

    /// Whether the person is a service account whose runs this caller's group confirms.
    pub fn confirms_for(&self, person: &Person) -> bool {
        self.user != person.user && person.confirmers.as_ref().is_some_and(|group| self.groups.contains(group))
    }

    pub fn answers_for(&self, person: &Person) -> bool {
        self.admin || self.user == person.user || self.confirms_for(person)
    }

    /// By a group alone: people choose their own names at many identity providers.
    pub(super) fn owns(&self, app: &App) -> bool {
        let Some(owner) = &app.owner else { return false };
        self.groups.iter().any(|group| group.to_lowercase() == owner.to_lowercase())
    }

    /// A plugin is maintained by those who maintain all of its systems.
    pub fn maintains(&self, config: &Config, systems: &BTreeSet<String>) -> bool {
        if self.grant().is_some() {
            return false;
        }
        let maintains_system =
            |name: &String| config.systems.get(name).is_some_and(|system| self.is_among(&system.get_ref().maintainers));
        self.is_among(&config.maintainers) || (!systems.is_empty() && systems.iter().all(maintains_system))
    }
}
