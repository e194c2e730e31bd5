//! Effects, risk tiers and the rule that gives an API its first risk.

use heck::ToSnakeCase;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::expr::Expr;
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

const DANGEROUS_WORDS: [&str; 21] = [
    "publish",
    "unpublish",
    "deploy",
    "redeploy",
    "release",
    "rollback",
    "revert",
    "promote",
    "merge",
    "approve",
    "review",
    "build",
    "rebuild",
    "pipeline",
    "trigger",
    "delete",
    "drop",
    "purge",
    "transfer",
    "admin",
    "token",
];
const OTHER_FORMS: [&str; 6] = ["deployment", "approval", "promotion", "deletion", "administrator", "destroy"];
const DANGEROUS_CHINESE: [&str; 4] = ["发布", "上线", "回滚", "删除"];

impl Effect {
    pub fn of_method(method: &str) -> Self {
        if matches!(method, "GET" | "HEAD" | "OPTIONS") { Effect::Read } else { Effect::Write }
    }
}

/// The starting rule. `names` are the API's path, its operation and the command's name.
pub fn starting_risk(effect: Effect, method: &str, names: &[&str]) -> Risk {
    match effect {
        Effect::Read => Risk::Low,
        Effect::Write if method == "DELETE" || dangerous_word(names).is_some() => Risk::High,
        Effect::Write => Risk::Medium,
    }
}

/// The word by which the starting rule takes a write for high risk.
pub fn dangerous_word(names: &[&str]) -> Option<&'static str> {
    names.iter().find_map(|name| {
        let words = name.to_snake_case().replace("roll_back", "rollback");
        let in_english = |word: &str| {
            let singular = word.strip_suffix('s').unwrap_or(word);
            DANGEROUS_WORDS.iter().chain(&OTHER_FORMS).find(|known| **known == singular)
        };
        DANGEROUS_CHINESE
            .iter()
            .find(|word| name.contains(**word))
            .or_else(|| words.split('_').find_map(in_english))
            .copied()
    })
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
            };
            if applies {
                return Ok(*risk);
            }
        }
        Ok(self.otherwise)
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
            }
        }
        self.otherwise.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_starting_rule_reads_whole_words() {
        let post = |name| starting_risk(Effect::Write, "POST", &[name]);
        for name in ["/projects/{}/releases", "/api/rollBack", "/v1/deployment/fail", "/应用/发布", "create-token"]
        {
            assert_eq!(post(name), Risk::High, "{name}");
        }
        for name in ["/repos/{}/issues", "/preview", "/dropdown", "/emergency"] {
            assert_eq!(post(name), Risk::Medium, "{name}");
        }
        assert_eq!(starting_risk(Effect::Write, "DELETE", &["/x"]), Risk::High);
        assert_eq!(starting_risk(Effect::Read, "GET", &["/releases"]), Risk::Low);
    }
}
