//! `whoami`

use enact_contract::Result;
use enact_contract::builtins::{Builtin, Rights};
use enact_contract::call::Call;
use enact_contract::envelope::Answer;
use enact_contract::text::timestamp;
use serde_json::json;

use super::{Builtins, Command};
use crate::policy::Caller;

pub const WHOAMI: Command = Command {
    builtin: Builtin::new("whoami", "Show the version, who you are signed in as, and this folder's app", |usage| usage)
        .safe_for_agents()
        .open_to(Rights::UserOrGrant),
    run: |with, invocation, _| Box::pin(with.whoami(invocation.caller, invocation.call)),
};

impl Builtins {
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
