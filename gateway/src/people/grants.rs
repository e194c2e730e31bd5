//! A grant: a token for one task, which never exceeds its maker's rights.

use std::borrow::Cow;
use std::time::Duration;

use enact_contract::call::Call;
use enact_contract::envelope::Answer;
use enact_contract::files::{DEFAULT_DOWNLOAD_BYTES, parse_size};
use enact_contract::risk::Risk;
use enact_contract::text::{deadline, timestamp};
use enact_contract::{Code, Error, Result, builtins};
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Kind, Pass, Person, Terms};
use crate::Gateway;
use crate::api::Caller;
use crate::audit::Entry;
use crate::builtins::Asked;
use crate::store::sql;

const LONGEST_LIFE: Duration = Duration::from_secs(7 * 24 * 3600);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Grant {
    /// Commands, groups or whole plugins.
    pub commands: Vec<String>,
    pub app: Option<String>,
    pub env: Option<String>,
    /// Whether `env` was production, in any system, when it was made.
    pub production: bool,
    pub risk: Risk,
    pub max_download: u64,
    pub calls: i64,
}

/// Whether `name` is `words`, or lies below them.
fn is_within(name: &str, words: &str) -> bool {
    name.strip_prefix(words).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
}

impl Grant {
    pub fn covers(&self, command: &str) -> bool {
        self.commands.iter().any(|named| is_within(command, named))
    }

    /// Whether it covers any command of this plugin or group.
    pub fn reaches_into(&self, group: &str) -> bool {
        self.covers(group) || self.commands.iter().any(|named| is_within(named, group))
    }

    pub fn refusal(&self, what: impl std::fmt::Display) -> Error {
        Code::Forbidden
            .error(format!("this grant {what}"))
            .hint("tell the user; only they can make a wider one. `enact whoami` shows its terms")
    }

    /// The call, for the grant's app whatever folder it comes from.
    pub fn bind<'a>(&self, call: &'a Call) -> Result<Cow<'a, Call>> {
        match (&self.app, &call.app) {
            (Some(own), Some(asked)) if own.to_lowercase() != asked.to_lowercase() => {
                Err(self.refusal(format!("is for the app \"{own}\"")))
            }
            (Some(_), None) => Ok(Cow::Owned(Call { app: self.app.clone(), ..call.clone() })),
            _ => Ok(Cow::Borrowed(call)),
        }
    }
}

impl Pass {
    /// A grant of either kind, as it is listed.
    pub fn described(&self) -> Value {
        let grant = self.terms.grant.clone().unwrap_or_default();
        let is_task = self.kind == Kind::Grant;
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
        asked: &Asked<'_>,
        entry: &mut Entry,
    ) -> Result<Answer> {
        let (caller, call) = (asked.caller, asked.call);
        let maker = caller.pass.as_ref().ok_or_else(|| {
            Error::invalid("a grant is a team gateway's, and this is standalone mode")
                .hint("sign in with `enact login --gateway URL`")
        })?;
        let grant = self.grant_asked_for(asked).await?;
        entry.app.clone_from(&grant.app);
        if let Some(account) = asked.text("standing") {
            return self.ask_for_standing(asked, account, grant, entry).await;
        }
        let expires_at = asked.deadline(self.clock.now(), "1h")?;
        if expires_at > self.clock.after(LONGEST_LIFE) {
            return Err(
                Error::invalid("a grant lasts 7d at most").hint("a job that runs for longer needs a service account")
            );
        }
        call.check_confirmed(asked.usage.risk, &asked.usage)?;
        let name = asked.text("name").map(|name| enact_contract::text::shorten(&name, 100));
        let unbound = [("--app", &grant.app, "app"), ("--env", &grant.env, "environment, production included")];
        let unbound = unbound.iter().filter(|(_, named, _)| named.is_none() && grant.risk > Risk::Low);
        let warnings = unbound.map(|(flag, _, what)| format!("without {flag}, it can write for any {what}")).collect();
        let terms = Terms { name, grant: Some(grant), ..Terms::default() };
        let (pass, secret) = self.mint(Kind::Grant, &caller.user, expires_at.min(maker.expires_at), terms);
        let pass = Pass { parent: Some(maker.id.clone()), ..pass };
        let mut data = pass.described();
        if !call.dry_run {
            entry.detail = Some(data.to_string());
            self.commit_change(pass.insert().into(), entry).await?;
            (data["gateway"], data["token"]) = (self.public_url().into(), secret.expose_secret().into());
        }
        let mut answer = Answer::new(&data);
        (answer.meta.dry_run, answer.meta.warnings) = (call.dry_run, warnings);
        answer.meta.hint = Some("the token is shown once; in the sandbox, save it in a file and set ENACT_MODE=remote, ENACT_GATEWAY and ENACT_TOKEN_FILE".into());
        Ok(answer)
    }

    async fn grant_asked_for(&self, asked: &Asked<'_>) -> Result<Grant> {
        let mut commands = Vec::new();
        for named in asked.args.get("command").texts() {
            let words: Vec<String> = named.split_whitespace().map(str::to_owned).collect();
            if words.first().is_none_or(|first| builtins::is_reserved(first)) {
                return Err(Error::invalid(format!(
                    "--command takes a plugin or its command, and `{named}` is neither"
                )));
            }
            match self.lookup(asked.caller, &words, asked.call.env.as_deref()).await? {
                crate::api::Response::Command(usage) if usage.words().count() < words.len() => {
                    return Err(Error::invalid(format!("--command takes `{}` without its arguments", usage.name)));
                }
                _ => commands.push(words.join(" ")),
            }
        }
        let settings = self.config.current()?;
        if let Some(env) = asked.call.env.as_ref().filter(|env| !settings.config.sites().any(|site| site.env == **env))
        {
            return Err(Error::invalid(format!("no system has an environment \"{env}\"")));
        }
        let chosen = self.choose_app(asked.call).await?;
        let app = match chosen.located {
            Ok(located) => Some(located.app.name.clone()),
            // In a repository of several apps, "any app" is not what was meant.
            Err(unclear) if !chosen.nearby.is_empty() => return Err(unclear),
            Err(_) => None,
        };
        let size = asked.text("max-download").map(|size| parse_size(&size)).transpose();
        Ok(Grant {
            commands,
            app,
            env: asked.call.env.clone(),
            production: settings
                .config
                .sites()
                .any(|site| site.production && Some(&site.env) == asked.call.env.as_ref()),
            risk: asked.text("risk").map_or(Ok(Risk::Low), |risk| risk.parse())?,
            max_download: size
                .map_err(|cause| Error::invalid(format!("--max-download: {cause}")))?
                .unwrap_or(DEFAULT_DOWNLOAD_BYTES),
            calls: asked.args.get("calls").as_count().map_or(1000, u64::cast_signed),
        })
    }

    /// Counts a call against the caller's grant, exactly, on whichever replica it is made.
    pub(crate) async fn count_call(&self, caller: &Caller) -> Result<()> {
        let Some((pass, grant)) = caller.pass.as_ref().zip(caller.grant()) else { return Ok(()) };
        let text = "UPDATE credentials SET calls = CASE WHEN calls < $2 THEN calls + 1 END WHERE hash = $1";
        let counted = self.store.try_commit(sql!(text, &pass.hash, grant.calls).into()).await?;
        counted.then_some(()).ok_or_else(|| grant.refusal(format!("has made all of its {} calls", grant.calls)))
    }

    pub(crate) async fn grants_of(&self, caller: &Caller) -> Result<Vec<Pass>> {
        let tasks = self.passes(Kind::Grant, (!caller.admin).then_some(&caller.user)).await?;
        let all = self.passes(Kind::Standing, None).await?.into_iter().chain(tasks);
        Ok(all.filter(|(person, _)| caller.answers_for(person)).map(|(_, pass)| pass).collect())
    }

    /// A token or a grant that the caller answers for.
    pub(crate) async fn revocable(&self, caller: &Caller, id: &str, kinds: &[Kind]) -> Result<Pass> {
        let is_theirs = |(person, pass): &(Person, Pass)| kinds.contains(&pass.kind) && caller.answers_for(person);
        let found = self.pass_named(id).await?.filter(is_theirs).map(|(_, pass)| pass);
        found.ok_or_else(|| Code::NotFound.error(format!("there is no {} {id} in force", kinds[0])))
    }

    pub(crate) async fn revoke_grant(&self, asked: &Asked<'_>, entry: &mut Entry) -> Result<Answer> {
        let pass = self.revocable(asked.caller, &asked.given("id"), &[Kind::Grant, Kind::Standing]).await?;
        if !asked.call.dry_run {
            self.revoke(&pass, entry).await?;
        }
        let mut answer = Answer::new(&json!({"revoked": pass.id}));
        answer.meta.dry_run = asked.call.dry_run;
        Ok(answer)
    }
}

impl Asked<'_> {
    pub(super) fn deadline(&self, now: i64, usual: &str) -> Result<i64> {
        deadline(self.text("expires").as_deref().unwrap_or(usual), now)
            .map_err(|cause| Error::invalid(format!("--expires: {cause}")))
    }
}
