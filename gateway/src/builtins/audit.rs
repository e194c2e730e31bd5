//! `audit list` and `audit verify`.

use enact_contract::Result;
use enact_contract::builtins::declare::{switch, text};
use enact_contract::builtins::{Builtin, Rights};
use enact_contract::envelope::Answer;

use super::{Builtins, Command};
use crate::invocation::Invocation;

pub const AUDIT_LIST: Command = Command {
    builtin: Builtin::new("audit list", "List what was called, refused, confirmed and sent, newest first", |usage| {
        usage
            .arg(text("run", "Only this run"))
            .arg(text("trace", "Only this trace"))
            .arg(text("command", "Only this plugin or command"))
            .arg(switch("all", "Also list reads of Enact's own records"))
            .list(&["at", "user", "event", "command", "outcome", "env", "risk", "run"])
    })
    .safe_for_agents(),
    run: |with, invocation, _| Box::pin(with.audit_for(invocation)),
};

pub const AUDIT_VERIFY: Command = Command {
    builtin: Builtin::new("audit verify", "Check that no audit row was changed, added or removed", |usage| {
        usage.arg(text("head", "A head that an earlier check gave, which must still be in the chain"))
    })
    .safe_for_agents()
    .open_to(Rights::Admin),
    run: |with, invocation, _| {
        Box::pin(async move { Ok(Answer::new(&with.audit.verify_audit(invocation.text("head").as_deref()).await?)) })
    },
};

impl Builtins {
    /// Users see their own rows and those of the accounts that they confirm for, maintainers their plugins', admins all.
    async fn audit_for(&self, invocation: &Invocation<'_>) -> Result<Answer> {
        let caller = invocation.caller;
        if caller.admin {
            return self.audit.list_audit(invocation, None, &[]).await;
        }
        let users = [self.people.accounts_of(caller).await?, vec![caller.user.clone()]].concat();
        self.audit.list_audit(invocation, Some(&users), &self.catalog.maintained_by(caller).await?).await
    }
}
