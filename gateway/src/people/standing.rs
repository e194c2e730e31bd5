//! A standing grant: a person confirms, once, that a service account may run one command for one app in one environment.

use std::sync::Arc;
use std::time::Duration;

use enact_contract::envelope::Answer;
use enact_contract::risk::Risk;
use enact_contract::run::Change;
use enact_contract::text::timestamp;
use enact_contract::{Code, Error, Result};
use serde::{Deserialize, Serialize};

use crate::Gateway;
use crate::audit::Entry;
use crate::builtins::Invocation;
use crate::calls::{Plan, Target};
use crate::policy::{Caller, Grant, Terms, TokenKind};
use crate::runs::{Amended, Amendment};

const LONGEST_LIFE: Duration = Duration::from_secs(367 * 24 * 3600);

#[derive(Clone, Serialize, Deserialize)]
pub struct Standing {
    account: String,
    grant: Grant,
    name: Option<String>,
    expires_at: i64,
}

impl Gateway {
    pub(super) async fn ask_for_standing(
        self: &Arc<Self>,
        invocation: &Invocation<'_>,
        account: String,
        grant: Grant,
        entry: &mut Entry,
    ) -> Result<Answer> {
        if let Some(flag) = ["risk", "calls", "max-download"].iter().find(|flag| !invocation.args.get(flag).is_null()) {
            return Err(Error::invalid(format!("--{flag} is not for a standing grant")));
        }
        if invocation.text("expires").is_none() {
            return Err(Error::invalid("a standing grant needs an end").hint("add --expires, as in --expires 90d"));
        }
        let expires_at = invocation.deadline(self.clock.now(), "")?;
        if expires_at > self.clock.after(LONGEST_LIFE) {
            return Err(Error::invalid("a standing grant lasts a year at most"));
        }
        let words: Vec<&str> = grant.commands[0].split(' ').collect();
        let found = self
            .command_for(invocation.caller, &words, grant.env.as_deref())
            .await?
            .filter(|_| grant.commands.len() == 1);
        let command = &found.ok_or_else(|| Error::invalid("a standing grant is for one command, named in full"))?;
        let env = Target::choose(&*self.config.current()?, command, grant.env.as_deref())?.env;
        if grant.app.is_none() && command.is_for_an_app() {
            return Err(Error::invalid("a standing grant is for one app").hint("add --app"));
        }
        let grant =
            Grant { app: grant.app.filter(|_| command.is_for_an_app()), env: Some(env), risk: Risk::High, ..grant };
        self.amend(
            invocation,
            Amendment::Stand(Standing { account, grant, name: invocation.text("name"), expires_at }),
            entry,
        )
        .await
    }

    pub(crate) async fn plan_standing(&self, caller: &Caller, confirmer: &str, standing: &Standing) -> Result<Amended> {
        let Standing { account, grant, name, expires_at } = standing.clone();
        let person = self.known_person(&account).await?;
        let group = person.confirmers.as_ref();
        let group = group.ok_or_else(|| {
            Error::invalid(format!("{account} is a person, and a standing grant is for a service account"))
        })?;
        if caller.user != account && !caller.confirms_for(&person) {
            return Err(Code::Forbidden.error(format!("only members of {group} confirm for {account}")));
        }
        let app = grant.app.as_deref().unwrap_or("any app");
        let change = Change {
            what: format!("{account}: {} for {app} in {}", grant.commands[0], grant.env.as_deref().unwrap_or_default()),
            from: Some("a person confirms each run".into()),
            to: Some(format!("runs unattended, with any arguments, until {}", timestamp(expires_at))),
            weakens: true,
        };
        let terms = Terms { name, grant: Some(grant), confirmed_by: Some(confirmer.to_owned()), read_only: false };
        let (token, _) = self.mint(TokenKind::Standing, &account, expires_at, terms);
        Ok(Amended {
            batch: token.insert().into(),
            result: token.described(),
            changes: vec![change],
            ..Amended::default()
        })
    }

    /// Who has confirmed this run ahead of time, in words. What raised its risk above the command's own was not confirmed.
    pub(crate) async fn confirmed_ahead(&self, caller: &Caller, plan: &Plan) -> Result<Option<String>> {
        if !self.is_team || caller.grant().is_some() || !plan.cautions.is_empty() || plan.subject.strays.is_some() {
            return Ok(None);
        }
        for (account, token) in self.tokens(TokenKind::Standing, Some(&caller.user)).await? {
            let (Some(grant), Some(confirmer)) = (&token.terms.grant, &token.terms.confirmed_by) else { continue };
            let app = plan.subject.app.as_ref().filter(|_| plan.subject.is_tied).map(|app| &app.name);
            if grant.commands[0] == plan.command.usage.name
                && grant.env.as_ref() == Some(&plan.target.env)
                && grant.app.as_ref() == app
                && self.caller_now(confirmer, None).await?.is_some_and(|confirmer| confirmer.confirms_for(&account))
            {
                return Ok(Some(format!("{confirmer}, in the standing grant {}", token.id)));
            }
        }
        Ok(None)
    }
}
