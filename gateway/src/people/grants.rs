//! A grant: a token for one task, which never exceeds its maker's rights.

use std::time::Duration;

use enact_contract::envelope::Answer;
use enact_contract::files::{DEFAULT_DOWNLOAD_BYTES, parse_size};
use enact_contract::risk::Risk;
use enact_contract::text::{deadline, timestamp};
use enact_contract::{Code, Error, Result, builtins};
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use crate::Gateway;
use crate::audit::Entry;
use crate::builtins::Invocation;
use crate::policy::{Caller, Grant, Person, Terms, Token, TokenKind};
use crate::store::sql;

const LONGEST_LIFE: Duration = Duration::from_secs(7 * 24 * 3600);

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

impl Gateway {
    pub(crate) async fn create_grant(
        self: &std::sync::Arc<Self>,
        invocation: &Invocation<'_>,
        entry: &mut Entry,
    ) -> Result<Answer> {
        let (caller, call) = (invocation.caller, invocation.call);
        let maker = caller.token.as_ref().ok_or_else(|| {
            Error::invalid("a grant is a team gateway's, and this is standalone mode")
                .hint("sign in with `enact login --gateway URL`")
        })?;
        let grant = self.grant_asked_for(invocation).await?;
        entry.app.clone_from(&grant.app);
        if let Some(account) = invocation.text("standing") {
            return self.ask_for_standing(invocation, account, grant, entry).await;
        }
        let expires_at = invocation.deadline(self.clock.now(), "1h")?;
        if expires_at > self.clock.after(LONGEST_LIFE) {
            return Err(
                Error::invalid("a grant lasts 7d at most").hint("a job that runs for longer needs a service account")
            );
        }
        call.check_confirmed(invocation.usage.risk, &invocation.usage)?;
        let name = invocation.text("name").map(|name| enact_contract::text::shorten(&name, 100));
        let unbound = [("--app", &grant.app, "app"), ("--env", &grant.env, "environment, production included")];
        let unbound = unbound.iter().filter(|(_, named, _)| named.is_none() && grant.risk > Risk::Low);
        let warnings = unbound.map(|(flag, _, what)| format!("without {flag}, it can write for any {what}")).collect();
        let terms = Terms { name, grant: Some(grant), ..Terms::default() };
        let (token, secret) = self.mint(TokenKind::Grant, &caller.user, expires_at.min(maker.expires_at), terms);
        let token = Token { parent: Some(maker.id.clone()), ..token };
        let mut data = token.described();
        if !call.dry_run {
            entry.detail = Some(data.to_string());
            self.commit_change(token.insert().into(), entry).await?;
            (data["gateway"], data["token"]) = (self.public_url().into(), secret.expose_secret().into());
        }
        let mut answer = Answer::new(&data);
        (answer.meta.dry_run, answer.meta.warnings) = (call.dry_run, warnings);
        answer.meta.hint = Some("the token is shown once; in the sandbox, save it in a file and set ENACT_MODE=remote, ENACT_GATEWAY and ENACT_TOKEN_FILE".into());
        Ok(answer)
    }

    async fn grant_asked_for(&self, invocation: &Invocation<'_>) -> Result<Grant> {
        let mut commands = Vec::new();
        for named in invocation.args.get("command").texts() {
            let words: Vec<String> = named.split_whitespace().map(str::to_owned).collect();
            if words.first().is_none_or(|first| builtins::is_reserved(first)) {
                return Err(Error::invalid(format!(
                    "--command takes a plugin or its command, and `{named}` is neither"
                )));
            }
            match self.lookup(invocation.caller, &words, invocation.call.env.as_deref()).await? {
                crate::api::Response::Command(usage) if usage.words().count() < words.len() => {
                    return Err(Error::invalid(format!("--command takes `{}` without its arguments", usage.name)));
                }
                _ => commands.push(words.join(" ")),
            }
        }
        let settings = self.config.current()?;
        if let Some(env) =
            invocation.call.env.as_ref().filter(|env| !settings.config.sites().any(|site| site.env == **env))
        {
            return Err(Error::invalid(format!("no system has an environment \"{env}\"")));
        }
        let chosen = self.choose_app(invocation.call).await?;
        let app = match chosen.located {
            Ok(located) => Some(located.app.name.clone()),
            // In a repository of several apps, "any app" is not what was meant.
            Err(unclear) if !chosen.nearby.is_empty() => return Err(unclear),
            Err(_) => None,
        };
        let size = invocation.text("max-download").map(|size| parse_size(&size)).transpose();
        Ok(Grant {
            commands,
            app,
            env: invocation.call.env.clone(),
            production: settings
                .config
                .sites()
                .any(|site| site.production && Some(&site.env) == invocation.call.env.as_ref()),
            risk: invocation.text("risk").map_or(Ok(Risk::Low), |risk| risk.parse())?,
            max_download: size
                .map_err(|cause| Error::invalid(format!("--max-download: {cause}")))?
                .unwrap_or(DEFAULT_DOWNLOAD_BYTES),
            calls: invocation.args.get("calls").as_count().map_or(1000, u64::cast_signed),
        })
    }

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

impl Invocation<'_> {
    pub(super) fn deadline(&self, now: i64, usual: &str) -> Result<i64> {
        deadline(self.text("expires").as_deref().unwrap_or(usual), now)
            .map_err(|cause| Error::invalid(format!("--expires: {cause}")))
    }
}
