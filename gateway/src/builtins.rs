//! The built-in commands that the gateway serves.

use std::sync::Arc;

use enact_contract::builtins::{Builtin, InGateway, Served};
use enact_contract::call::Call;
use enact_contract::envelope::Answer;
use enact_contract::json::Json;
use enact_contract::risk::Effect;
use enact_contract::text::timestamp;
use enact_contract::usage::Usage;
use enact_contract::{Code, Result, args};
use serde_json::json;

use crate::Gateway;
use crate::audit::Entry;
use crate::catalog::Recalibration;
use crate::policy::{Action, Caller, Permit, Token, authorize};
use crate::runs::Amendment;

/// A call of a built-in command, with its arguments checked.
pub struct Invocation<'a> {
    pub caller: &'a Caller,
    pub call: &'a Call,
    pub usage: Arc<Usage>,
    pub args: Json,
}

impl Invocation<'_> {
    pub fn text(&self, name: &str) -> Option<String> {
        self.args.get(name).some_text()
    }

    /// A required argument.
    pub fn given(&self, name: &str) -> String {
        self.args.get(name).text()
    }

    /// What a search is for.
    pub fn words(&self) -> String {
        self.args.get("words").texts().join(" ")
    }
}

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
                Ok(Answer::list(&self.grants_of(caller).await?.iter().map(Token::described).collect::<Vec<_>>()))
            }
            GrantRevoke => self.revoke_grant(invocation, entry).await,
            Search => self.search(caller, &invocation.words()).await,
            Context => self.context(invocation, entry).await,
            AppList | AppFind => self.find_apps(invocation).await,
            AppShow => Ok(Answer::new(&*self.app_named(&invocation.given("name")).await?)),
            AppImport => self.import_apps(invocation, entry).await,
            AppBind => self.bind_app(invocation, entry).await,
            RunList => self.list_runs(invocation).await,
            RunStatus => self.run_status(invocation, entry).await,
            RunCancel => self.cancel_run(invocation, entry).await,
            RunResolve => self.resolve_run(invocation, entry).await,
            PluginList => self.list_plugins().await,
            PluginShow => self.show_plugin(&invocation.given("name")).await,
            PluginInstall => self.amend(invocation, Amendment::Install(self.installation(invocation)?), entry).await,
            PluginPublish => self.amend(invocation, Amendment::Publish(self.installation(invocation)?), entry).await,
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
            SystemList => self.list_systems(caller).await,
            SystemConnect => self.connect_system(invocation, entry).await,
            SkillsShow => self.show_skill(caller, &invocation.given("name"), invocation.text("file")).await,
            TraceList => self.list_traces(invocation).await,
            TraceShow => Ok(Answer::new(&self.show_trace(caller, &invocation.given("id")).await?)),
            NoteList => self.list_notes(invocation).await,
            NoteRemove => self.remove_note(invocation).await,
            NoteSearch => self.search_notes(invocation).await,
            ProposalList => self.list_proposals(invocation).await,
            AuditList => self.list_audit(invocation).await,
            AuditVerify => Ok(Answer::new(&self.verify_audit(invocation.text("head").as_deref()).await?)),
        }
    }

    async fn whoami(&self, caller: &Caller, call: &Call) -> Result<Answer> {
        let mut data =
            json!({"user": caller.user, "groups": caller.groups, "admin": caller.admin, "mode": "standalone"});
        data["version"] = env!("CARGO_PKG_VERSION").into();
        match self.choose_app(call).await.and_then(|chosen| chosen.located) {
            Ok(located) => data["app"] = located.app.name.as_str().into(),
            Err(error) => (data["app"], data["no_app"]) = (serde_json::Value::Null, error.to_string().into()),
        }
        if let Some(token) = &caller.token {
            (data["mode"], data["gateway"]) = ("team".into(), self.public_url().into());
            if caller.grant().is_some() {
                // What the replica remembers of the grant may be a few calls behind.
                let token = self.token_named(&token.id).await?.map_or_else(|| token.clone(), |(_, token)| token);
                (data["mode"], data["grant"]) = ("remote".into(), token.described());
            } else {
                data["token"] = json!({"id": token.id, "read_only": token.terms.read_only, "expires_at": timestamp(token.expires_at)});
            }
        }
        Ok(Answer::new(&data))
    }
}
