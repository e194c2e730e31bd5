//! `system list` and `system connect`.

use enact_contract::Result;
use enact_contract::builtins::Builtin;
use enact_contract::builtins::declare::{subject, switch, text};
use enact_contract::envelope::Answer;
use enact_contract::risk::Risk;
use serde_json::json;

use super::{Builtins, Command};
use crate::audit::Entry;
use crate::invocation::Invocation;

pub const SYSTEM_LIST: Command = Command {
    builtin: Builtin::new("system list", "List the systems and their environments", |usage| {
        usage.columns(&["name", "env", "url", "production", "auth", "access", "connected"])
    })
    .safe_for_agents(),
    run: |with, invocation, _| Box::pin(with.systems.list_systems(invocation.caller)),
};

pub const SYSTEM_CONNECT: Command = Command {
    builtin: Builtin::new("system connect", "Give your own credentials for a system that takes each user's", |usage| {
        usage
            .writes(Risk::Low)
            .arg(subject(text("name", "The system")))
            .arg(switch("secret-stdin", "Read the secret from standard input; on a terminal, ask for it"))
            .arg(text("username", "Your name in the system, where it needs one and that differs"))
            .arg(switch("remove", "Remove them"))
            .about("The gateway keeps them encrypted, and sends them only to the address that they were given for.")
    }),
    run: |with, invocation, entry| Box::pin(with.connect_system(invocation, entry)),
};

impl Builtins {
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
}
