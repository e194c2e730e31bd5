//! Stages in order: a command is refused until the one before it has succeeded for the same case, whoever ran that.

use enact_contract::call::Call;
use enact_contract::envelope::Next;
use enact_contract::json::Json;
use enact_contract::manifest::Command;
use enact_contract::scope::Scope;
use enact_contract::text::shorten;
use enact_contract::{Code, Error, Result};
use serde::{Deserialize, Serialize};

use super::{Plan, Planner};
use crate::store::{Batch, sql};

/// One stage of one case.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Reached {
    command: String,
    env: String,
    case: String,
}

impl Reached {
    /// None for a command that is no stage, or whose key the scope does not give yet.
    pub fn of(command: &Command, env: &str, scope: &Scope) -> Option<Self> {
        let case = command.stage.as_ref()?.key.eval(scope).ok()?.some_text()?;
        Some(Reached { command: command.usage.name.clone(), env: env.to_owned(), case })
    }

    /// A case may be any text, of any length, so its digest is what is stored.
    fn digest(&self) -> String {
        crate::sha256(self.case.as_bytes())
    }

    pub fn record(&self, at: i64) -> Batch {
        sql!(
            "INSERT INTO stages VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
            &self.command,
            &self.env,
            self.digest(),
            at
        )
        .into()
    }
}

impl Planner {
    /// Names the first stage that is missing, since that is the one to run.
    pub async fn check_stage_order(&self, call: &Call, plan: &Plan) -> Result<()> {
        let after = |command: &Command| command.stage.as_ref().and_then(|stage| stage.after.clone());
        let (name, mut before) = (&plan.command.usage.name, after(&plan.command));
        if before.is_none() {
            return Ok(());
        }
        let own = Reached::of(&plan.command, &plan.target.env, &plan.scope);
        let own = own.ok_or_else(|| Error::invalid(format!("`{name}` is a stage of a case, and no case is named")))?;
        let mut missing = None;
        while let Some(words) = before {
            let command = format!("{} {words}", name.split(' ').next().unwrap_or_default());
            let query = sql!(
                "SELECT 1 FROM stages WHERE command = $1 AND env = $2 AND case_digest = $3",
                &command,
                &own.env,
                own.digest()
            );
            if self.store.one(query).await?.is_some() {
                break;
            }
            let earlier = self.catalog.command_in(&plan.command.usage.package, &command).await?;
            (before, missing) = (after(&earlier), Some(earlier));
        }
        let Some(missing) = missing else { return Ok(()) };
        Err(Code::StageOrder
            .error(format!(
                "`{name}` comes after `{}`, which has not succeeded for {}",
                missing.usage.name,
                shorten(&own.case, 100)
            ))
            .hint("run the stages in order; if this is the wrong case, name the right one")
            .then(next_stage(call, &missing)))
    }
}

/// With the arguments that it shares with this call; or its help, if it needs more.
fn next_stage(call: &Call, missing: &Command) -> Next {
    let usage = &missing.usage;
    let given = call
        .args
        .entries()
        .into_iter()
        .filter_map(|(key, value)| Some((&enact_contract::args::find(&usage.args, &key)?.name, value)));
    let args = Json::object(given);
    let lacks = usage.args.iter().any(|arg| arg.is_needed() && !args.has(&arg.name));
    let again = Call { args, env: call.env.clone(), app: call.app.clone(), ..Call::default() }.again(
        usage,
        &[],
        "This stage is missing.",
    );
    again
        .filter(|_| !lacks)
        .unwrap_or_else(|| Next::new(usage.words().chain(["--help"]), "This stage is missing; see what it needs."))
}
