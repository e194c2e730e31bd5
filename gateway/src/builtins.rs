//! The built-in commands that the gateway serves.

use std::sync::Arc;

use enact_contract::builtins::{Builtin, Served};
use enact_contract::call::Call;
use enact_contract::envelope::Answer;
use enact_contract::json::Json;
use enact_contract::risk::Effect;
use enact_contract::usage::Usage;
use enact_contract::{Code, Result, args};
use serde_json::json;

use crate::Gateway;
use crate::api::Caller;
use crate::audit::Entry;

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
        call.check_bounds(&usage)?;
        let args = args::complete(&usage.args, &args::accept(&usage.args, &call.args)?)?;
        let asked = &Asked { caller, call, usage, args };
        match builtin.name {
            "whoami" => Ok(Answer::new(&json!({"user": caller.user, "groups": caller.groups, "admin": caller.admin}))),
            "search" => {
                self.search(&asked.args.get("words").spread().iter().map(Json::text).collect::<Vec<_>>().join(" "))
                    .await
            }
            "context" => self.context(asked, entry).await,
            "app list" | "app find" => self.find_apps(asked).await,
            "app show" => Ok(Answer::new(&*self.app_named(&asked.given("name")).await?)),
            "app import" => self.import_apps(asked.admin()?, entry).await,
            "app bind" => self.bind_app(asked.admin()?, entry).await,
            "run list" => self.list_runs(asked).await,
            "run status" => self.run_status(asked).await,
            "run cancel" => self.cancel_run(asked, entry).await,
            "run resolve" => self.resolve_run(asked, entry).await,
            "plugin list" => self.list_plugins().await,
            "plugin show" => self.show_plugin(&asked.given("name")).await,
            "plugin install" => self.install_plugin(asked.admin()?, entry).await,
            "plugin remove" => self.remove_plugin(asked.admin()?, entry).await,
            "system list" => self.list_systems(caller),
            "skills show" => self.show_skill(&asked.given("name"), asked.text("file")).await,
            "audit list" => self.list_audit(asked).await,
            name => {
                debug_assert!(builtin.served != Served::Gateway);
                Err(Code::UnknownCommand.error(format!("`{name}` runs on the caller's machine, not in the gateway")))
            }
        }
    }
}
