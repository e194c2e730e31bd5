//! `grant create`: for one task, or as a standing grant that a person confirms.

use std::time::Duration;

use enact_contract::builtins::Builtin;
use enact_contract::builtins::declare::{choice, repeated, required, subject, text, typed};
use enact_contract::envelope::Answer;
use enact_contract::files::{DEFAULT_DOWNLOAD_BYTES, parse_size};
use enact_contract::risk::Risk;
use enact_contract::{Error, Result, builtins};
use secrecy::ExposeSecret;
use serde_json::json;

use super::{Builtins, Command};
use crate::audit::Entry;
use crate::invocation::Invocation;
use crate::people::Standing;
use crate::policy::{Grant, Terms, Token, TokenKind};
use crate::runs::Amendment;
use crate::systems::Target;

pub const GRANT_CREATE: Command = Command {
    builtin: Builtin::new("grant create", "Make a token for one task, or a standing grant for a CI job", |usage| {
        usage
            .writes(Risk::Medium)
            .arg(required(repeated("command", "A command, or a whole plugin, that it may run")))
            .arg(choice("risk", "The highest risk; low by default", &["low", "medium", "high"]))
            .arg(text("expires", "A duration or a date; 1h by default, and 7d at most"))
            .arg(typed("calls", "How many calls it may make; 1000 by default", json!({"type": "integer", "minimum": 1, "maximum": 1_000_000})))
            .arg(text("max-download", "The largest download; 64MiB by default"))
            .arg(text("name", "What it is for"))
            .arg(text("standing", "Make no token, but let this service account run one high-risk command unattended, for a year at most"))
            .about("It is bound to --env, and to --app or this folder's app. It never exceeds your own rights, and its token is shown once.")
            .example("enact grant create --command issue --command 'web status' --risk medium --expires 2h")
            .example("enact grant create --standing ci --command 'web publish' --app shop --env prod --expires 90d")
    }),
    run: |with, invocation, entry| Box::pin(with.create_grant(invocation, entry)),
};

pub const GRANT_LIST: Command = Command {
    builtin: Builtin::new("grant list", "List the grants that you made or confirm for", |usage| {
        usage.columns(&["id", "kind", "user", "commands", "app", "env", "risk", "calls_left", "expires_at"])
    })
    .safe_for_agents(),
    run: |with, invocation, _| {
        Box::pin(async move {
            let grants = with.people.grants_of(invocation.caller).await?;
            Ok(Answer::list(&Vec::from_iter(grants.iter().map(Token::described))))
        })
    },
};

pub const GRANT_REVOKE: Command = Command {
    builtin: Builtin::new("grant revoke", "End a grant at once", |usage| {
        usage.writes(Risk::Low).arg(subject(text("id", "The grant's id")))
    }),
    run: |with, invocation, entry| Box::pin(with.people.revoke_grant(invocation, entry)),
};

const LONGEST_LIFE: Duration = Duration::from_secs(7 * 24 * 3600);
const LONGEST_STANDING: Duration = Duration::from_secs(367 * 24 * 3600);

impl Builtins {
    pub(crate) async fn create_grant(&self, invocation: &Invocation<'_>, entry: &mut Entry) -> Result<Answer> {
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
        let (token, secret) = self.people.mint(TokenKind::Grant, &caller.user, expires_at.min(maker.expires_at), terms);
        let token = Token { parent: Some(maker.id.clone()), ..token };
        let mut data = token.described();
        if !call.dry_run {
            entry.detail = Some(data.to_string());
            self.audit.commit_change(token.insert().into(), entry).await?;
            (data["gateway"], data["token"]) = (self.public_url.get().into(), secret.expose_secret().into());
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
            match self.catalog.lookup(invocation.caller, &words, invocation.call.env.as_deref()).await? {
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
        let chosen = self.apps.choose_app(invocation.call).await?;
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

    async fn ask_for_standing(
        &self,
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
        if expires_at > self.clock.after(LONGEST_STANDING) {
            return Err(Error::invalid("a standing grant lasts a year at most"));
        }
        let words: Vec<&str> = grant.commands[0].split(' ').collect();
        let found = self
            .catalog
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
        self.runs
            .amend(
                invocation,
                Amendment::Stand(Standing { account, grant, name: invocation.text("name"), expires_at }),
                entry,
            )
            .await
    }
}
