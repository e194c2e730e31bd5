//! A run as callers see it.

use serde::{Deserialize, Serialize};

use crate::Code;
use crate::json::Json;
use crate::risk::Risk;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    AwaitingConfirmation,
    #[default]
    Running,
    AwaitingApproval,
    Succeeded,
    /// The system has taken the work on, and gives no way to follow it.
    Accepted,
    Failed,
    OutcomeUnknown,
    Rejected,
    Expired,
    Cancelled,
}

crate::display_as_serialized!(State);

/// What moves a run from one state to the next.
#[derive(Clone, Copy, Debug)]
pub enum Transition {
    Confirmed,
    /// The system has said how the order stands.
    Polled {
        awaits_approval: bool,
    },
    /// Its last write was answered with 202, and nothing followed it.
    OnlyAccepted,
    Ended {
        error: Option<Code>,
        has_written: bool,
    },
}

impl State {
    /// A run that awaits confirmation leaves that state only by a click or by ending, and an ended one never opens again.
    pub fn after(self, transition: Transition) -> State {
        use State::*;
        match (self, transition) {
            (AwaitingConfirmation, Transition::Confirmed) => Running,
            (Running | AwaitingApproval, Transition::Polled { awaits_approval: true }) => AwaitingApproval,
            (Running | AwaitingApproval, Transition::Polled { awaits_approval: false }) => Running,
            (Running, Transition::OnlyAccepted) => Accepted,
            (_, Transition::Confirmed | Transition::Polled { .. } | Transition::OnlyAccepted) => self,
            (_, Transition::Ended { error, has_written }) => match error {
                None => Succeeded,
                Some(Code::OutcomeUnknown) => OutcomeUnknown,
                Some(Code::Rejected) if self == AwaitingConfirmation => Rejected,
                Some(Code::Expired) if self == AwaitingConfirmation => Expired,
                Some(Code::Cancelled) if !has_written => Cancelled,
                Some(_) => Failed,
            },
        }
    }

    pub fn is_open(self) -> bool {
        self == State::Running || self.needs_person()
    }

    pub fn needs_person(self) -> bool {
        matches!(self, State::AwaitingConfirmation | State::AwaitingApproval)
    }

    /// In words: `awaiting confirmation`.
    pub fn label(self) -> String {
        self.to_string().replace('_', " ")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RunView {
    pub state: State,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confirm_url: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<String>,
    /// The business system's own id for what was asked of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub order: Option<Json>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approval_url: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<Json>,
    /// The system's words for how things stand.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Set while polls fail: when the system last answered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub silent_since: Option<String>,
    /// On a run that did not succeed: the writes that took effect.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub writes: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resolved: Option<String>,
    pub id: String,
    pub command: String,
    /// Whose it is, in a list of several users' runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub app: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub env: Option<String>,
    pub risk: Risk,
    /// Whether it waits on the system after its writes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub followed: bool,
    pub created_at: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub timeline: Vec<Event>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub at: String,
    pub event: Milestone,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Milestone {
    Requested,
    Confirmed,
    Sent,
    /// A write that changes nothing by itself, such as opening a draft.
    Prepared,
    Order,
    AwaitingApproval,
    Approved,
    Ended,
    Resolved,
}

impl Event {
    /// In words: `confirmed by alice`, `order 812`.
    pub fn label(&self) -> String {
        let detail = self.detail.as_deref().unwrap_or_default();
        match self.event {
            Milestone::Requested => format!("requested by {detail}"),
            Milestone::Confirmed => format!("confirmed by {detail}"),
            Milestone::Sent | Milestone::Prepared => format!("sent {detail}"),
            Milestone::Order => format!("order {detail}"),
            Milestone::AwaitingApproval => format!("awaiting approval in {detail}"),
            Milestone::Approved => format!("approved in {detail}"),
            Milestone::Ended => detail.to_owned(),
            Milestone::Resolved => format!("resolved as {detail}"),
        }
    }
}

impl RunView {
    /// Whether it needs no page and no following, and so answers with the system's reply.
    pub fn is_direct(&self) -> bool {
        self.risk != Risk::High && !self.followed && self.state != State::Accepted
    }

    /// How many times a person has been needed, so that a second approval differs from the first.
    pub fn needs(&self) -> u32 {
        let approvals = self.timeline.iter().filter(|event| event.event == Milestone::AwaitingApproval).count();
        approvals as u32 + u32::from(self.risk == Risk::High)
    }

    /// For a caller who may not learn a system's address. The link to Enact's own page stays.
    pub fn hidden(mut self, mask: &crate::mask::Mask) -> Self {
        let texts = self
            .timeline
            .iter_mut()
            .filter_map(|event| event.detail.as_mut())
            .chain(&mut self.reason)
            .chain(&mut self.writes);
        texts.for_each(|text| *text = mask.text(text).into_owned());
        self.order.iter_mut().chain(&mut self.result).for_each(|value| *value = mask.value(value));
        RunView { approval_url: None, ..self }
    }

    /// `web publish · shop · prod`
    pub fn title(&self) -> String {
        [Some(&self.command), self.app.as_ref(), self.env.as_ref()]
            .into_iter()
            .flatten()
            .cloned()
            .collect::<Vec<_>>()
            .join(" · ")
    }
}

/// What a write would do: for `--dry-run` and for the confirmation page.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Preview {
    pub risk: Risk,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requests: Vec<ShownRequest>,
    /// The very bytes that the requests will carry.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<crate::files::ShownFile>,
    /// Changes to Enact's own records.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Change>,
    /// Why the risk is higher than the command's own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cautions: Vec<String>,
}

/// A request with its secrets masked and each slot named, as `⟦pull.number⟧`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ShownRequest {
    pub system: String,
    pub method: String,
    /// With its query.
    pub path: String,
    #[serde(default, skip_serializing_if = "indexmap::IndexMap::is_empty")]
    pub headers: indexmap::IndexMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub body: Option<Json>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub what: String,
    pub from: Option<String>,
    pub to: Option<String>,
    /// Whether it weakens a rule, and so needs the confirmation page.
    pub weakens: bool,
}

#[cfg(test)]
mod tests {
    use super::State::*;
    use super::Transition::{Confirmed, Ended, OnlyAccepted, Polled};
    use crate::Code;

    #[test]
    fn a_run_moves_only_along_its_arrows() {
        let ended = |code, has_written| Ended { error: Some(code), has_written };
        let table = [
            (AwaitingConfirmation, Confirmed, Running),
            (AwaitingConfirmation, Polled { awaits_approval: false }, AwaitingConfirmation),
            (AwaitingConfirmation, ended(Code::Rejected, false), Rejected),
            (AwaitingConfirmation, ended(Code::Expired, false), Expired),
            (AwaitingConfirmation, ended(Code::Cancelled, false), Cancelled),
            (Running, Polled { awaits_approval: true }, AwaitingApproval),
            (Running, Ended { error: None, has_written: true }, Succeeded),
            (Running, ended(Code::OutcomeUnknown, false), OutcomeUnknown),
            (Running, ended(Code::Cancelled, true), Failed),
            // Enact never answers the system's own approval, and the system's refusal is not the user's.
            (AwaitingApproval, Confirmed, AwaitingApproval),
            (AwaitingApproval, ended(Code::Rejected, true), Failed),
            (AwaitingApproval, Polled { awaits_approval: false }, Running),
            (Running, OnlyAccepted, Accepted),
            (AwaitingConfirmation, OnlyAccepted, AwaitingConfirmation),
            (Expired, Confirmed, Expired),
            (Succeeded, Polled { awaits_approval: false }, Succeeded),
        ];
        for (before, transition, after) in table {
            assert_eq!(before.after(transition), after, "{before} and {transition:?}");
        }
    }
}
