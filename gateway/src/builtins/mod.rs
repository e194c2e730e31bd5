//! The built-in commands that the gateway serves.

mod apps;
mod grants;

use std::sync::Arc;

use enact_contract::builtins::{Builtin, InGateway, Served};
use enact_contract::call::Call;
use enact_contract::envelope::Answer;
use enact_contract::risk::Effect;
use enact_contract::text::timestamp;
use enact_contract::{Code, Result, args};
use serde_json::json;

use crate::Gateway;
use crate::audit::Entry;
use crate::catalog::Recalibration;
use crate::invocation::Invocation;
use crate::policy::{Action, Caller, Permit, Token, authorize};
use crate::runs::Amendment;

impl Gateway {
    pub(crate) async fn run_builtin(
        self: &Arc<Self>,
        builtin: &Builtin,
        caller: &Caller,
        call: &Call,
        entry: &mut Entry,
    ) -> Result<Answer> {
        let usage = builtin.usage();
        entry.risk = usage.risk;
        let permit = authorize(caller, Action::Builtin(builtin))?;
        entry.routine = usage.effect == Effect::Read;
        call.check_bounds(&usage)?;
        let args = args::complete(&usage.args, &args::accept(&usage.args, &call.args)?)?;
        let (Served::Gateway(command) | Served::Admitted(command)) = builtin.served else {
            let name = builtin.name;
            return Err(
                Code::UnknownCommand.error(format!("`{name}` runs on the caller's machine, not in the gateway"))
            );
        };
        self.handle_builtin(permit, command, &Invocation { caller, call, usage, args }, entry).await
    }

    async fn handle_builtin(
        self: &Arc<Self>,
        _: Permit,
        command: InGateway,
        invocation: &Invocation<'_>,
        entry: &mut Entry,
    ) -> Result<Answer> {
        use InGateway::*;
        let (caller, call) = (invocation.caller, invocation.call);
        match command {
            Whoami => self.whoami(caller, call).await,
            GrantCreate => self.create_grant(invocation, entry).await,
            GrantList => {
                Ok(Answer::list(&self.people.grants_of(caller).await?.iter().map(Token::described).collect::<Vec<_>>()))
            }
            GrantRevoke => self.people.revoke_grant(invocation, entry).await,
            Search => self.catalog.search(caller, &invocation.words()).await,
            Context => self.apps.context(invocation, entry).await,
            AppList | AppFind => self.apps.find_apps(invocation).await,
            AppShow => Ok(Answer::new(&*self.apps.app_named(&invocation.given("name")).await?)),
            AppImport => self.import_apps(invocation, entry).await,
            AppBind => self.bind_app(invocation, entry).await,
            RunList => self.list_runs(invocation).await,
            RunStatus => self.run_status(invocation, entry).await,
            RunCancel => self.cancel_run(invocation, entry).await,
            RunResolve => self.resolve_run(invocation, entry).await,
            PluginList => self.catalog.list_plugins().await,
            PluginShow => self.catalog.show_plugin(&invocation.given("name")).await,
            PluginInstall => {
                self.amend(invocation, Amendment::Install(self.catalog.installation(invocation)?), entry).await
            }
            PluginPublish => {
                self.amend(invocation, Amendment::Publish(self.catalog.installation(invocation)?), entry).await
            }
            PluginPromote | PluginRollback => {
                let (name, version, goes_back) =
                    (invocation.given("name"), invocation.text("version"), command == PluginRollback);
                self.amend(invocation, Amendment::Promote { name, version, goes_back }, entry).await
            }
            PluginSmoke => self.smoke_plugin(invocation).await,
            PluginRisk => {
                self.amend(invocation, Amendment::Recalibrate(Recalibration::asked_for(invocation)?), entry).await
            }
            PluginRemove => self.amend(invocation, Amendment::Remove(invocation.given("name")), entry).await,
            SystemList => self.systems.list_systems(caller).await,
            SystemConnect => self.connect_system(invocation, entry).await,
            SkillsShow => self.catalog.show_skill(caller, &invocation.given("name"), invocation.text("file")).await,
            TraceList => self.learning.list_traces(invocation).await,
            TraceShow => Ok(Answer::new(&self.learning.show_trace(caller, &invocation.given("id")).await?)),
            NoteList => self.learning.list_notes(invocation).await,
            NoteRemove => self.learning.remove_note(invocation).await,
            NoteSearch => self.learning.search_notes(invocation).await,
            ProposalList => self.learning.list_proposals(invocation).await,
            AuditList => self.audit_for(invocation).await,
            AuditVerify => Ok(Answer::new(&self.audit.verify_audit(invocation.text("head").as_deref()).await?)),
        }
    }

    /// Users see their own rows and those of the accounts that they confirm for, maintainers their plugins', admins all.
    async fn audit_for(&self, invocation: &Invocation<'_>) -> Result<Answer> {
        let caller = invocation.caller;
        if caller.admin {
            return self.audit.list_audit(invocation, None, &[]).await;
        }
        let users = [self.people.accounts_of(caller).await?, vec![caller.user.clone()]].concat();
        self.audit.list_audit(invocation, Some(&users), &self.catalog.maintained_by(caller).await?).await
    }

    async fn connect_system(&self, invocation: &Invocation<'_>, entry: &mut Entry) -> Result<Answer> {
        let (site, change) = self.systems.plan_connection(invocation)?;
        let removes = invocation.args.get("remove").is_true();
        let mut answer = Answer::new(&json!({"name": site.system, "env": site.env, "connected": !removes}));
        answer.meta.dry_run = invocation.call.dry_run;
        if !invocation.call.dry_run {
            entry.detail = Some(format!("{} {} in {}", if removes { "left" } else { "system" }, site.system, site.env));
            self.audit.commit_change(change, entry).await?;
        }
        Ok(answer)
    }

    async fn whoami(&self, caller: &Caller, call: &Call) -> Result<Answer> {
        let mut data =
            json!({"user": caller.user, "groups": caller.groups, "admin": caller.admin, "mode": "standalone"});
        data["version"] = env!("CARGO_PKG_VERSION").into();
        match self.apps.choose_app(call).await.and_then(|chosen| chosen.located) {
            Ok(located) => data["app"] = located.app.name.as_str().into(),
            Err(error) => (data["app"], data["no_app"]) = (serde_json::Value::Null, error.to_string().into()),
        }
        if let Some(token) = &caller.token {
            (data["mode"], data["gateway"]) = ("team".into(), self.public_url.get().into());
            if caller.grant().is_some() {
                // What the replica remembers of the grant may be a few calls behind.
                let token = self.people.token_named(&token.id).await?.map_or_else(|| token.clone(), |(_, token)| token);
                (data["mode"], data["grant"]) = ("remote".into(), token.described());
            } else {
                data["token"] = json!({"id": token.id, "read_only": token.terms.read_only, "expires_at": timestamp(token.expires_at)});
            }
        }
        Ok(Answer::new(&data))
    }
}
