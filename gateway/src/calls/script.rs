//! A script command. The gateway checks and fills its arguments, and runs nothing: the caller's own process does.

use enact_contract::Result;
use enact_contract::call::Call;
use enact_contract::envelope::Answer;
use enact_contract::json::Json;
use enact_contract::manifest::Command;
use enact_contract::risk::Effect;

use super::Calls;
use crate::audit::Entry;
use crate::config::LONE_ENVIRONMENT;
use crate::plans::accept_args;
use crate::policy::{Action, Caller, authorize};

impl Calls {
    /// The answer's data is what the script reads on its standard input.
    pub(super) async fn prepare_script(
        &self,
        caller: &Caller,
        call: &Call,
        command: &Command,
        entry: &mut Entry,
    ) -> Result<Answer> {
        let usage = &command.usage;
        entry.env.clone_from(&call.env);
        entry.risk = usage.risk;
        authorize(caller, Action::Script { usage, env: call.env.as_deref() })?;
        let (given, env) = (accept_args(call, usage, entry)?, call.env.as_deref().unwrap_or(LONE_ENVIRONMENT));
        let scope = self.planner.complete_args(caller, call, command, (env, given), None, entry).await?.scope;
        command.check_requirements(&scope)?;
        call.check_confirmed(usage.risk, usage)?;
        let input = ["args", "app", "user"].map(|name| (name, scope.get(name)));
        let flags =
            [("command", command.name.as_str().into()), ("env", Json::of(&call.env)), ("dry_run", call.dry_run.into())];
        let input = Answer::new(&Json::object(input.into_iter().chain(flags)));
        if call.reports_end && usage.effect == Effect::Write && !call.dry_run {
            return self.runs.start_script(caller, (call, usage), input, entry).await;
        }
        Ok(input)
    }
}
