//! The starting rule, applied to a step of a manifest.

use super::{Command, Step};
use crate::args::Arg;
use crate::harm::{Grade, Operation, grade, grade_as_write};
use crate::risk::{Condition, Effect, Risk, RiskRule};

/// What a step would be, had its manifest said nothing of its effect or its risk.
pub struct Starting {
    pub effect: Effect,
    pub risk: RiskRule,
    pub reason: String,
    pub is_sure: bool,
}

impl Starting {
    pub(super) fn of(step: &Step, command: &str, summary: &str, args: &[Arg]) -> Self {
        let is_read_by_expr = |arg: &Arg| {
            step.request_exprs().flat_map(|expr| expr.reads("args")).any(|path| path.first() == Some(&arg.name))
        };
        let is_placed = |arg: &Arg| step.placed.iter().any(|placement| placement.arg == arg.name);
        let in_path = |arg: &Arg| step.api.parameters().any(|name| name == arg.name);
        let is_sent = |arg: &&Arg| is_placed(arg) || in_path(arg) || is_read_by_expr(arg);
        let args: Vec<Arg> = args.iter().filter(is_sent).cloned().collect();
        let request = step.api.to_string();
        let path = request.split_once(' ').map_or("", |(_, path)| path);
        let operation = Operation { method: &step.api.method, path, command, summary, args: &args };
        let Grade { effect, risk, reason, high_when, is_sure, .. } = match grade(&operation) {
            by_itself if by_itself.effect == Effect::Read && step.is_write() => grade_as_write(&operation),
            by_itself => by_itself,
        };
        let cases = high_when.into_iter().map(|trigger| (Condition::Given(trigger), Risk::High)).collect();
        Starting { effect, risk: RiskRule { cases, otherwise: risk }, reason, is_sure }
    }

    /// Whether a step that has this risk lets some call through that the rule would hold back.
    pub fn is_above(&self, risk: &RiskRule) -> bool {
        risk.floor() < self.risk.floor() || risk.ceiling() < self.risk.ceiling()
    }
}

impl Command {
    pub fn starting(&self, step: &Step) -> Starting {
        // The reads that lead to a write are not what the command's name and summary speak of.
        let is_aside = !step.is_write() && self.steps.len() > 1;
        let (name, summary) = if is_aside { ("", "") } else { (&*self.name, &*self.usage.summary) };
        Starting::of(step, name, summary, &self.usage.args)
    }

    /// The rule's own grade for a step that stands below it. That a GET may do some mild thing is only a guess.
    pub fn below_starting_rule(&self, step: &Step) -> Option<Starting> {
        let starting = self.starting(step);
        let is_guess = !step.is_write()
            && Effect::of_method(&step.api.method) == Effect::Read
            && starting.risk.ceiling() < Risk::High;
        (!is_guess && (step.effect < starting.effect || starting.is_above(&step.risk))).then_some(starting)
    }

    /// A write whose manifest states no risk keeps the one that it was registered with, whatever the rule says now.
    pub fn keep_registered(&mut self, risk_of: impl Fn(&Step) -> Option<Risk>) {
        for step in self.steps.iter_mut().filter(|step| step.takes_starting_risk) {
            if let Some(risk) = risk_of(step) {
                step.risk = RiskRule::fixed(risk);
            }
        }
    }
}
