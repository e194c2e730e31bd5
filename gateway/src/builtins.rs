//! The built-in commands that the gateway serves.

use std::sync::Arc;

use enact_contract::builtins::{Builtin, Served};
use enact_contract::call::Call;
use enact_contract::envelope::Answer;
use enact_contract::json::Json;
use enact_contract::risk::Effect;
use enact_contract::text::timestamp;
use enact_contract::usage::Usage;
use enact_contract::{Code, Result, args};
use serde_json::json;

use crate::Gateway;
use crate::api::Caller;
use crate::audit::Entry;
use crate::catalog::Recalibration;
use crate::people::Pass;
use crate::runs::Amendment;

/// All that a grant may ask of Enact itself.
const FOR_GRANTS: [&str; 6] = ["whoami", "search", "context", "run status", "run cancel", "skills show"];

/// A call of a built-in command, with its arguments checked.
pub struct Asked<'a> {
    pub caller: &'a Caller,
    pub call: &'a Call,
    pub usage: Arc<Usage>,
    pub args: Json,
}

impl Asked<'_> {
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

    pub fn admin(&self) -> Result<&Self> {
        self.caller
            .admin
            .then_some(self)
            .ok_or_else(|| Code::Forbidden.error(format!("only an admin may run `{}`", self.usage.name)))
    }
}

impl Gateway {
    pub(crate) async fn builtin(
        self: &Arc<Self>,
        builtin: &Builtin,
        caller: &Caller,
        call: &Call,
        entry: &mut Entry,
    ) -> Result<Answer> {
        let usage = builtin.usage();
        (entry.risk, entry.routine) = (usage.risk, usage.effect == Effect::Read);
        if let Some(grant) = caller.grant().filter(|_| !FOR_GRANTS.contains(&builtin.name)) {
            entry.routine = false;
            return Err(grant.refusal(format!("cannot run `{}`", builtin.name)));
        }
        caller.check_effect(usage.effect)?;
        call.check_bounds(&usage)?;
        let args = args::complete(&usage.args, &args::accept(&usage.args, &call.args)?)?;
        let asked = &Asked { caller, call, usage, args };
        match builtin.name {
            "whoami" => self.whoami(caller, call).await,
            "grant create" => self.create_grant(asked, entry).await,
            "grant list" => {
                Ok(Answer::list(&self.grants_of(caller).await?.iter().map(Pass::described).collect::<Vec<_>>()))
            }
            "grant revoke" => self.revoke_grant(asked, entry).await,
            "search" => self.search(caller, &asked.words()).await,
            "context" => self.context(asked, entry).await,
            "app list" | "app find" => self.find_apps(asked).await,
            "app show" => Ok(Answer::new(&*self.app_named(&asked.given("name")).await?)),
            "app import" => self.import_apps(asked.admin()?, entry).await,
            "app bind" => self.bind_app(asked.admin()?, entry).await,
            "run list" => self.list_runs(asked).await,
            "run status" => self.run_status(asked, entry).await,
            "run cancel" => self.cancel_run(asked, entry).await,
            "run resolve" => self.resolve_run(asked, entry).await,
            "plugin list" => self.list_plugins().await,
            "plugin show" => self.show_plugin(&asked.given("name")).await,
            "plugin install" => self.amend(asked, Amendment::Install(self.installation(asked)?), entry).await,
            "plugin publish" => self.amend(asked, Amendment::Publish(self.installation(asked)?), entry).await,
            "plugin promote" | "plugin rollback" => {
                let (name, version, goes_back) =
                    (asked.given("name"), asked.text("version"), builtin.name == "plugin rollback");
                self.amend(asked, Amendment::Promote { name, version, goes_back }, entry).await
            }
            "plugin smoke" => self.smoke_plugin(asked).await,
            "plugin risk" => self.amend(asked, Amendment::Recalibrate(Recalibration::asked_for(asked)?), entry).await,
            "plugin remove" => self.amend(asked, Amendment::Remove(asked.given("name")), entry).await,
            "system list" => self.list_systems(caller).await,
            "system connect" => self.connect_system(asked, entry).await,
            "skills show" => self.show_skill(caller, &asked.given("name"), asked.text("file")).await,
            "trace list" => self.list_traces(asked).await,
            "trace show" => Ok(Answer::new(&self.show_trace(caller, &asked.given("id")).await?)),
            "note list" => self.list_notes(asked).await,
            "note remove" => self.remove_note(asked).await,
            "note search" => self.search_notes(asked).await,
            "proposal list" => self.list_proposals(asked).await,
            "audit list" => self.list_audit(asked).await,
            "audit verify" => Ok(Answer::new(&self.verify_audit(asked.admin()?.text("head").as_deref()).await?)),
            name => {
                debug_assert!(builtin.served != Served::Gateway);
                Err(Code::UnknownCommand.error(format!("`{name}` runs on the caller's machine, not in the gateway")))
            }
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
        if let Some(pass) = &caller.pass {
            (data["mode"], data["gateway"]) = ("team".into(), self.public_url().into());
            if caller.grant().is_some() {
                // What the replica remembers of the grant may be a few calls behind.
                let pass = self.pass_named(&pass.id).await?.map_or_else(|| pass.clone(), |(_, pass)| pass);
                (data["mode"], data["grant"]) = ("remote".into(), pass.described());
            } else {
                data["token"] =
                    json!({"id": pass.id, "read_only": pass.terms.read_only, "expires_at": timestamp(pass.expires_at)});
            }
        }
        Ok(Answer::new(&data))
    }
}
