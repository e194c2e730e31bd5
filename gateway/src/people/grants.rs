//! A grant: a token for one task, which never exceeds its maker's rights.

use enact_contract::envelope::Answer;
use enact_contract::text::timestamp;
use enact_contract::{Code, Result};
use serde_json::{Value, json};

use super::People;
use crate::audit::Entry;
use crate::invocation::Invocation;
use crate::policy::{Caller, Person, Token, TokenKind};
use crate::store::sql;

impl Token {
    /// A grant of either kind, as it is listed.
    pub fn described(&self) -> Value {
        let grant = self.terms.grant.clone().unwrap_or_default();
        let is_task = self.kind == TokenKind::Grant;
        json!({
            "id": self.id, "kind": if is_task { "task" } else { "standing" }, "name": self.terms.name, "user": self.user,
            "commands": grant.commands, "app": grant.app, "env": grant.env, "risk": grant.risk,
            "max_download": is_task.then_some(grant.max_download), "calls_left": is_task.then_some(grant.calls - self.calls),
            "confirmed_by": self.terms.confirmed_by, "expires_at": timestamp(self.expires_at),
        })
    }
}

impl People {
    /// Counts a call against the caller's grant, exactly, on whichever replica it is made.
    pub(crate) async fn count_call(&self, caller: &Caller) -> Result<()> {
        let Some((token, grant)) = caller.token.as_ref().zip(caller.grant()) else { return Ok(()) };
        let text = "UPDATE credentials SET calls = CASE WHEN calls < $2 THEN calls + 1 END WHERE hash = $1";
        let counted = self.store.try_commit(sql!(text, &token.hash, grant.calls).into()).await?;
        counted.then_some(()).ok_or_else(|| grant.refusal(format!("has made all of its {} calls", grant.calls)))
    }

    pub(crate) async fn grants_of(&self, caller: &Caller) -> Result<Vec<Token>> {
        let tasks = self.tokens(TokenKind::Grant, (!caller.admin).then_some(&caller.user)).await?;
        let all = self.tokens(TokenKind::Standing, None).await?.into_iter().chain(tasks);
        Ok(all.filter(|(person, _)| caller.answers_for(person)).map(|(_, token)| token).collect())
    }

    /// A token or a grant that the caller answers for.
    pub(crate) async fn revocable(&self, caller: &Caller, id: &str, kinds: &[TokenKind]) -> Result<Token> {
        let is_theirs = |(person, token): &(Person, Token)| kinds.contains(&token.kind) && caller.answers_for(person);
        let found = self.token_named(id).await?.filter(is_theirs).map(|(_, token)| token);
        found.ok_or_else(|| Code::NotFound.error(format!("there is no {} {id} in force", kinds[0])))
    }

    pub(crate) async fn revoke_grant(&self, invocation: &Invocation<'_>, entry: &mut Entry) -> Result<Answer> {
        let token = self
            .revocable(invocation.caller, &invocation.given("id"), &[TokenKind::Grant, TokenKind::Standing])
            .await?;
        if !invocation.call.dry_run {
            self.revoke(&token, entry).await?;
        }
        let mut answer = Answer::new(&json!({"revoked": token.id}));
        answer.meta.dry_run = invocation.call.dry_run;
        Ok(answer)
    }
}
