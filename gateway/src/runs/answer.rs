//! A run, as an answer.

use enact_contract::envelope::{Answer, Next, Receipt, Shape};
use enact_contract::json::RawJson;
use enact_contract::run::{RunView, State};
use enact_contract::text::timestamp;

use super::{Run, Runs};

pub(super) fn ways_to_resolve(id: &str) -> Vec<Next> {
    let resolve = |outcome, why| Next::new(["run", "resolve", id, "--as", outcome, "--confirm"], why);
    vec![
        resolve("happened", "Only after you have looked in the system and found that the write took effect."),
        resolve("not-happened", "Only after you have looked in the system and found that nothing of it stands."),
    ]
}

/// The gate skill teaches the same.
fn what_to_do(run: &Run) -> Option<Next> {
    let view = &run.record.view;
    let (verb, why) = match view.state {
        State::AwaitingConfirmation => ("wait", "Give confirm_url to the user, then wait."),
        State::AwaitingApproval if view.approval_url.is_some() && run.record.grant.is_none() => (
            "status",
            "It is not done yet. Give approval_url to the user and stop waiting; this tells later how it stands.",
        ),
        State::AwaitingApproval => (
            "status",
            "It is not done yet. Tell the user that it awaits approval and stop waiting; this tells later how it stands.",
        ),
        State::Running => ("wait", "It is not done yet; wait."),
        State::Accepted => {
            let why = "The system has accepted the work, and gives no way to follow it. Do not send it again; find a read that shows how it stands.";
            return Some(Next::new(["help", view.command.split(' ').next()?], why));
        }
        _ => return None,
    };
    Some(Next::new(["run", verb, run.id()], why))
}

impl Runs {
    /// The stored view, with the link that depends on where the pages are now.
    pub(super) fn present(&self, mut view: RunView, expires_at: Option<i64>) -> RunView {
        if view.state == State::AwaitingConfirmation {
            view.confirm_url = Some(self.public_url.of_run(&view.id));
            view.expires_at = expires_at.map(timestamp);
        }
        view
    }

    /// For the call that made the run. One with no page and no following answers with the system's reply.
    pub(super) fn answer_call(&self, run: &Run) -> Answer {
        if !run.record.view.is_direct() || run.ended_at.is_none() || run.blocks_repeat() {
            return self.answer_status(run);
        }
        self.answer_with(run, Answer::raw(run.work.result.clone()))
    }

    pub(super) fn answer_status(&self, run: &Run) -> Answer {
        let mut view = self.present(run.record.view.clone(), run.expires_at);
        view.result = run.work.result.value().ok().and_then(|result| result.some());
        self.answer_with(run, Answer::raw(RawJson::of(&view)).shaped(Shape::Run))
    }

    fn answer_with(&self, run: &Run, mut answer: Answer) -> Answer {
        let (view, id) = (&run.record.view, run.id());
        // Exit 8 is not hearing the end, so a caller that retries until it succeeds does not send again.
        let need = if view.state.is_open() || view.state == State::Accepted { view.needs() } else { Receipt::ENDED };
        answer.receipt = Some(Receipt {
            need,
            is_news: view.state.needs_person() && run.told.is_none_or(|told| told < need.into()),
        });
        let meta = &mut answer.meta;
        (meta.run, meta.app, meta.env) = (Some(id.to_owned()), view.app.clone(), view.env.clone());
        meta.take_state(view.state);
        meta.warnings.clone_from(&run.record.warnings);
        meta.next.clone_from(&run.record.next);
        meta.next.extend(what_to_do(run));
        answer.admit(run.record.shortfall.clone());
        if let Some(mut error) = run.record.error.clone() {
            if run.blocks_repeat() {
                let own = error.hint.take().map(|hint| format!("; {hint}")).unwrap_or_default();
                error.hint =
                    Some(format!("do not repeat it; look in the system for what happened, and resolve the run{own}"));
                error.next = ways_to_resolve(id);
            }
            answer.fail(error);
        }
        answer
    }
}
