//! Effects, risk tiers, and a risk that depends on the call.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::expr::Expr;
use crate::harm::Trigger;
use crate::json::Json;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    #[default]
    Read,
    Write,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Risk {
    #[default]
    Low,
    Medium,
    High,
}

crate::display_as_serialized!(Effect, Risk);

impl Effect {
    pub fn of_method(method: &str) -> Self {
        if matches!(method, "GET" | "HEAD" | "OPTIONS") { Effect::Read } else { Effect::Write }
    }
}

/// A risk that may depend on the environment or on an argument. The first case that applies wins.
#[derive(Clone, Debug)]
pub struct RiskRule {
    pub cases: Vec<(Condition, Risk)>,
    pub otherwise: Risk,
}

#[derive(Clone, Debug)]
pub enum Condition {
    Environment(String),
    Holds(Expr),
    /// The starting rule's: an argument has a harmful value.
    Given(Trigger),
}

impl RiskRule {
    pub fn fixed(risk: Risk) -> Self {
        RiskRule { cases: Vec::new(), otherwise: risk }
    }

    pub fn apply(&self, scope: &Json) -> Result<Risk> {
        for (condition, risk) in &self.cases {
            let applies = match condition {
                Condition::Environment(name) => scope.get("env").as_str() == Some(name),
                Condition::Holds(expr) => expr.holds(scope)?,
                Condition::Given(trigger) => trigger.is_met(&scope.get("args")),
            };
            if applies {
                return Ok(*risk);
            }
        }
        Ok(self.otherwise)
    }

    /// The arguments for which the starting rule has raised this call's risk.
    pub fn triggers_met<'a>(&'a self, args: &'a Json) -> impl Iterator<Item = &'a Trigger> {
        self.cases.iter().filter_map(|(condition, _)| match condition {
            Condition::Given(trigger) if trigger.is_met(args) => Some(trigger),
            _ => None,
        })
    }

    pub fn floor(&self) -> Risk {
        self.cases.iter().map(|case| case.1).fold(self.otherwise, Risk::min)
    }

    pub fn ceiling(&self) -> Risk {
        self.cases.iter().map(|case| case.1).fold(self.otherwise, Risk::max)
    }
}

impl std::fmt::Display for RiskRule {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        for (condition, risk) in &self.cases {
            match condition {
                Condition::Environment(name) => write!(f, "{risk} in {name}, else ")?,
                Condition::Holds(expr) => write!(f, "{risk} when {}, else ", expr.source())?,
                Condition::Given(trigger) => write!(f, "{risk} with {trigger}, else ")?,
            }
        }
        self.otherwise.fmt(f)
    }
}
