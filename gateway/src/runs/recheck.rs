//! At the click, the reads that led to a run are made again: the person must not confirm a write that rests on facts
//! which no longer hold.

use std::sync::Arc;

use enact_contract::json::Json;
use enact_contract::manifest::Command;
use enact_contract::request::Frozen;
use enact_contract::scope::Scope;
use enact_contract::{Code, Error, Result, args};

use super::record::Progress;
use super::start::freeze_writes;
use super::{Run, Runs};
use crate::systems::{Sender, Target};

impl Runs {
    /// The scope with the fresh replies, or what has changed. An error says nothing either way, so the run goes on waiting.
    pub(super) async fn read_again(
        self: &Arc<Self>,
        run: &Run,
        progress: &Progress,
        (command, target): (&Command, &Target),
    ) -> Result<Result<Scope, String>> {
        let first = &progress.scope;
        if command.leading().is_empty() {
            return Ok(Ok(first.clone()));
        }
        let sender = Sender {
            systems: self.systems.clone(),
            user: run.user.clone(),
            trace: run.trace.clone(),
            command: command.usage.name.clone(),
            mask: args::mask_of(&command.usage.args, &first.get("args")),
        };
        let unread = ["steps", "status", "headers", "body"]
            .into_iter()
            .fold(first.clone(), |scope, name| scope.with(name, Json::NULL));
        let again = async {
            // With the first `.now`, a write that holds the time is still the same write.
            let scope = self
                .reads
                .read_in_order(target, &sender, unread, command.leading())
                .await?
                .with("now", first.get("now"));
            Ok::<_, Error>((freeze_writes(command, &scope)?, scope))
        };
        let (writes, scope) = match again.await {
            Ok(again) => again,
            Err(error)
                if error.code.may_pass()
                    || error.code == Code::LoginRequired
                    || error.status.is_some_and(|status| status >= 500) =>
            {
                let cause = sender.mask.text(&error.message).into_owned();
                return Err(Code::Unavailable
                    .error(format!("nothing was decided, since the facts cannot be checked again: {cause}")));
            }
            Err(error) => {
                return Ok(Err(format!(
                    "things changed before it was confirmed: {}",
                    sender.mask.text(error.message.trim_end_matches('.'))
                )));
            }
        };
        for ((step, shown), now) in command.steps.iter().zip(&progress.frozen).zip(&writes) {
            if let Some(part) = Frozen::difference(shown.as_ref(), now.as_ref()) {
                return Ok(Err(format!(
                    "{} changed before it was confirmed, so that {} {part}",
                    step.system, step.api
                )));
            }
        }
        Ok(Ok(scope))
    }
}
