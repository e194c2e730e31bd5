//! A standing grant: a person confirms, once, that a service account may run one command for one app in one environment.

use enact_contract::run::Change;
use enact_contract::text::timestamp;
use enact_contract::{Code, Error, Result};
use serde::{Deserialize, Serialize};

use super::People;
use crate::amended::Amended;
use crate::policy::{Caller, Grant, Subject, Terms, TokenKind};

#[derive(Clone, Serialize, Deserialize)]
pub struct Standing {
    pub account: String,
    pub grant: Grant,
    pub name: Option<String>,
    pub expires_at: i64,
}

impl People {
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

    /// Who has confirmed this run ahead of time, in words.
    pub(crate) async fn confirmed_ahead(
        &self,
        caller: &Caller,
        (command, env): (&str, &str),
        subject: &Subject,
    ) -> Result<Option<String>> {
        if !self.is_team || caller.grant().is_some() || subject.strays.is_some() {
            return Ok(None);
        }
        for (account, token) in self.tokens(TokenKind::Standing, Some(&caller.user)).await? {
            let (Some(grant), Some(confirmer)) = (&token.terms.grant, &token.terms.confirmed_by) else { continue };
            let app = subject.app.as_ref().filter(|_| subject.is_tied).map(|app| &app.name);
            if grant.commands[0] == command
                && grant.env.as_deref() == Some(env)
                && grant.app.as_ref() == app
                && self.caller_now(confirmer, None).await?.is_some_and(|confirmer| confirmer.confirms_for(&account))
            {
                return Ok(Some(format!("{confirmer}, in the standing grant {}", token.id)));
            }
        }
        Ok(None)
    }
}
