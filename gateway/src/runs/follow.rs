//! The reads that come after a write: above all, following a business order to its end.

use std::time::Duration;

use enact_contract::manifest::{Step, Wait};
use enact_contract::mask::Mask;
use enact_contract::request::{Draft, Request};
use enact_contract::run::{Event, Milestone, State, Transition};
use enact_contract::scope::Scope;
use enact_contract::text::{shorten, timestamp};
use enact_contract::{Code, Error, Layer, Result, secrets};
use serde::Deserialize;

use super::driver::{Driver, Halt, Start};
use crate::clock::millis;

/// The longest that failed polls are spaced.
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// How long a read that does not wait for anything is retried.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum OrderState {
    Running,
    AwaitingApproval,
    Succeeded,
    Failed,
    Rejected,
}

fn shown(mask: &Mask, words: &str, most: usize) -> String {
    shorten(&secrets::hide_in_text(&mask.text(words)), most)
}

impl Driver {
    pub(super) async fn follow(&mut self, step: &Step) -> Result<(), Halt> {
        if self.progress.waiting_since.is_none() {
            if !step.applies(&self.progress.scope)? {
                return Ok(());
            }
            self.note_order(step);
            self.progress.waiting_since = Some(self.runs.clock.now());
            self.save(None).await?;
        }
        if self.start == Start::Fresh && step.wait.is_some() {
            self.report_run();
        }
        // The scope keeps the reply before this step until the step ends, so every poll is the same request.
        let request = Draft::new(step, &self.progress.scope).and_then(|draft| draft.render(step));
        let request = request.map_err(|cause| {
            Code::OutcomeUnknown.error(format!("the order cannot be followed: {cause}")).after_sending()
        })?;
        let (every, patience) =
            step.wait.as_ref().map_or((Duration::from_secs(1), PATIENCE), |wait| (wait.every, wait.deadline));
        let deadline = self.progress.waiting_since.unwrap_or_default().saturating_add(millis(patience));
        let mut failures = 0;
        loop {
            let before = self.run.record.view.clone();
            let stopping = self.runs.stopping.clone();
            // Asked first, since a poll that a sleep broke must not be the last.
            let overdue = self.runs.clock.now() >= deadline;
            let polled = stopping.run_until_cancelled(self.poll(step, &request)).await.ok_or(Halt::Stopping)?;
            let pause = match polled {
                Ok((standing, seen)) => {
                    failures = 0;
                    if self.take_standing(step, standing, seen)? {
                        return Ok(());
                    }
                    every
                }
                Err(error) if step.wait.is_none() && (overdue || !error.code.may_pass()) => return Err(error.into()),
                Err(error) => {
                    failures += 1;
                    let view = &mut self.run.record.view;
                    view.silent_since = Some(timestamp(self.progress.heard_at));
                    view.reason = Some(shown(&self.mask, &format!("the last poll failed: {error}"), 500));
                    let asked_for = Duration::from_millis(error.retry_after_ms.unwrap_or(0));
                    every.saturating_mul(1 << failures.min(10)).max(asked_for).min(LONGEST_BACKOFF.max(every))
                }
            };
            if overdue {
                return Err(self.given_up(step, patience).into());
            }
            if self.run.record.view != before {
                self.save(None).await?;
            }
            self.report_run();
            self.pause(pause.min(Duration::from_millis((deadline - self.runs.clock.now()).max(0).unsigned_abs())))
                .await?;
        }
    }

    async fn poll(&self, step: &Step, request: &Request) -> Result<(OrderState, Scope)> {
        let reply = self.runs.reads.fetch(&self.target()?, &self.sender, step, request, &self.progress.scope).await?;
        let seen = self.progress.scope.seeing(&reply)?.with("now", (self.runs.clock.now() / 1000).into());
        let standing = match &step.wait {
            Some(Wait { state: Some(state), .. }) => {
                let state = state.eval(&seen)?;
                let unknown = || {
                    Code::SystemError.error(format!("the plugin's `state` gave {}", shorten(&state.to_string(), 60)))
                };
                serde_json::from_str(&state.to_string()).map_err(|_| unknown())?
            }
            Some(Wait { until: Some(until), .. }) if !until.holds(&seen)? => OrderState::Running,
            _ => OrderState::Succeeded,
        };
        Ok((standing, seen))
    }

    /// Takes in what the system said. True if the step is over.
    fn take_standing(&mut self, step: &Step, standing: OrderState, seen: Scope) -> Result<bool, Halt> {
        let now = self.runs.clock.now();
        let describe = |pick: fn(&Wait) -> &Option<enact_contract::expr::Expr>| {
            pick(step.wait.as_ref()?).as_ref()?.describe(&seen)
        };
        let (reason, approval_url) = (describe(|wait| &wait.reason), describe(|wait| &wait.approval_url));
        // A manifest knows no address, so a link that starts with `/` is on the system's own origin.
        let on_system = |path: &str| Some(self.target().ok()?.endpoint(step).site.url.join(path).ok()?.to_string());
        let approval_url = approval_url.and_then(|url| if url.starts_with('/') { on_system(&url) } else { Some(url) });
        let earlier = std::mem::replace(&mut self.progress.scope, seen);
        if self.run.record.view.order.is_none() {
            self.note_order(step);
        }
        self.progress.heard_at = now;
        match (self.run.state() == State::AwaitingApproval, standing == OrderState::AwaitingApproval) {
            (false, true) => self.run.note(now, Milestone::AwaitingApproval, &step.system),
            (true, false) => self.progress.released_at = Some(now),
            _ => {}
        }
        let view = &mut self.run.record.view;
        view.state = view.state.after(Transition::Polled { awaits_approval: standing == OrderState::AwaitingApproval });
        view.approval_url = approval_url
            .filter(|_| standing == OrderState::AwaitingApproval)
            .map(|url| self.mask.text(&url).into_owned());
        (view.silent_since, view.reason) = (None, reason.map(|reason| shown(&self.mask, &reason, 2000)));
        match standing {
            OrderState::Running | OrderState::AwaitingApproval => {
                self.progress.scope = earlier.with("order", self.progress.scope.get("order"));
                Ok(false)
            }
            OrderState::Succeeded => {
                // Only now is it certain that the wait ended in an approval.
                let approved =
                    |at| Event { at: timestamp(at), event: Milestone::Approved, detail: Some(step.system.clone()) };
                view.timeline.extend(self.progress.released_at.map(approved));
                if let Some(result) = step.wait.as_ref().and_then(|wait| wait.result.as_ref()) {
                    self.progress.result = result.eval(&self.progress.scope).ok();
                }
                self.progress.was_refused &= step.wait.is_none();
                self.progress.was_only_accepted &= step.wait.is_none();
                self.progress.scope.keep(step)?;
                Ok(true)
            }
            OrderState::Failed | OrderState::Rejected => Err(self.verdict(step, standing)),
        }
    }

    fn verdict(&self, step: &Step, standing: OrderState) -> Halt {
        let view = &self.run.record.view;
        let order = view.order.as_ref().map_or("the order".to_owned(), |order| format!("order {}", order.text()));
        let outcome = if standing == OrderState::Rejected { "was rejected" } else { "failed" };
        let reason = view.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        let message = match (&view.order, &view.reason) {
            (None, Some(reason)) => reason.clone(),
            _ => format!("{order} {outcome} in {}{reason}", step.system),
        };
        let error = Code::RunFailed.error(message).in_layer(Layer::System).after_sending();
        let writes_remain =
            self.progress.was_refused || self.progress.frozen[self.progress.at..].iter().any(Option::is_some);
        if standing == OrderState::Failed && writes_remain { Halt::Failed(error) } else { Halt::Verdict(error) }
    }

    fn given_up(&self, step: &Step, patience: Duration) -> Error {
        let view = &self.run.record.view;
        let last = match &view.silent_since {
            Some(since) => format!("nothing has been heard since {since}"),
            None => format!("it was still {}", view.state.label()),
        };
        let patience = jiff::SignedDuration::try_from(patience).unwrap_or_default();
        Code::OutcomeUnknown
            .error(format!("{} gave no outcome within {patience:#}, so Enact does not know it; {last}", step.system))
            .after_sending()
    }
}
