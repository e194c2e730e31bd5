//! Who may do what. Facts go in and a decision comes out: nothing here reads a clock, a file or the database.

mod caller;
mod command;
mod grant;
mod token;

use std::collections::BTreeSet;

use enact_contract::builtins::{Builtin, Rights};
use enact_contract::risk::{Effect, Risk};
use enact_contract::usage::Usage;
use enact_contract::{Code, Result};

pub use self::caller::{Caller, Person};
pub use self::command::{CommandFacts, Subject};
pub use self::grant::Grant;
pub use self::token::{Terms, Token, TokenKind};
use crate::config::Config;

/// What a caller wants to do, with the facts that decide it.
pub enum Action<'a> {
    /// A plugin's command that sends requests.
    Command(CommandFacts<'a>),
    /// Each command that the script calls is decided by itself.
    Script {
        usage: &'a Usage,
        env: Option<&'a str>,
    },
    Builtin(&'a Builtin),
    /// Seeing the secrets in an answer.
    Reveal,
    /// Sending a file, which is taken before its call is known.
    Upload(&'a Config),
    /// Changing a plugin that uses these systems.
    Maintain {
        plugin: &'a str,
        systems: &'a BTreeSet<String>,
        config: &'a Config,
    },
    /// Confirming or rejecting a run that this person asked for.
    Decide {
        asker: &'a Person,
    },
}

/// Proof that an action is allowed. Only `authorize` makes one.
#[derive(Debug)]
pub struct Permit {
    owed: Owed,
}

/// The confirmation that must still come before the action.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Owed {
    Nothing,
    /// `--confirm`, from the caller.
    Flag,
    /// A person's click on the confirmation page.
    Page,
}

impl Permit {
    pub fn owed(&self) -> Owed {
        self.owed
    }
}

/// Nobody may do anything unless this says so. A run that has waited is decided again at the click.
pub fn authorize(caller: &Caller, action: Action) -> Result<Permit> {
    let risk = match action {
        Action::Command(facts) => command::check_command(caller, &facts)?,
        Action::Script { usage, env } => command::check_script(caller, usage, env)?,
        Action::Builtin(builtin) => check_builtin(caller, builtin)?,
        Action::Reveal => check_reveal(caller)?,
        Action::Upload(config) => check_upload(caller, config)?,
        Action::Maintain { plugin, systems, config } => check_maintainer(caller, plugin, systems, config)?,
        Action::Decide { asker } => check_decider(caller, asker)?,
    };
    let owed = match risk {
        Risk::Low => Owed::Nothing,
        Risk::Medium => Owed::Flag,
        Risk::High => Owed::Page,
    };
    Ok(Permit { owed })
}

// Each check below gives the risk at which it allows the action.

fn check_builtin(caller: &Caller, builtin: &Builtin) -> Result<Risk> {
    if let Some(grant) = caller.grant()
        && builtin.rights != Rights::UserOrGrant
    {
        return Err(grant.refusal(format!("cannot run `{}`", builtin.name)));
    }
    let usage = builtin.usage();
    check_effect(caller, usage.effect)?;
    if builtin.rights == Rights::Admin && !caller.admin {
        return Err(Code::Forbidden.error(format!("only an admin may run `{}`", builtin.name)));
    }
    Ok(usage.risk)
}

fn check_reveal(caller: &Caller) -> Result<Risk> {
    match caller.grant() {
        Some(grant) if grant.risk < Risk::High => {
            Err(grant.refusal(format!("allows {} risk at most, and revealing a secret is high", grant.risk)))
        }
        _ => Ok(Risk::High),
    }
}

/// A file is taken only from someone who may write somewhere.
fn check_upload(caller: &Caller, config: &Config) -> Result<Risk> {
    check_effect(caller, Effect::Write)?;
    if let (Some(grant), Some(token)) = (caller.grant(), &caller.token)
        && (grant.risk == Risk::Low || token.calls >= grant.calls)
    {
        return Err(grant.refusal("allows no further write, and so sends no file"));
    }
    if !config.sites().any(|site| caller.is_among(&site.write)) {
        return Err(Code::Forbidden.error(format!("{} may write to no system", caller.user)));
    }
    Ok(Risk::Low)
}

fn check_maintainer(caller: &Caller, plugin: &str, systems: &BTreeSet<String>, config: &Config) -> Result<Risk> {
    if caller.maintains(config, systems) {
        return Ok(Risk::Low);
    }
    let whose =
        if systems.is_empty() { "the whole gateway".to_owned() } else { Vec::from_iter(systems.clone()).join(" and ") };
    Err(Code::Forbidden
        .error(format!("`{plugin}` is for the maintainers of {whose} to change, and {} is not one", caller.user))
        .hint("ask the gateway's operator to name one of your groups in `maintainers`"))
}

/// Only a run's own user decides it, or for a service account a member of its group. An admin is no exception.
fn check_decider(caller: &Caller, asker: &Person) -> Result<Risk> {
    if caller.user != asker.user && !caller.confirms_for(asker) {
        return Err(Code::Forbidden.error(format!("this run is {}'s, and not yours to decide", asker.user)));
    }
    Ok(Risk::Low)
}

fn check_effect(caller: &Caller, effect: Effect) -> Result<()> {
    if effect == Effect::Write && caller.token.as_ref().is_some_and(|token| token.terms.read_only) {
        return Err(Code::Forbidden
            .error("this token is read-only")
            .hint("tell the user; a write needs another token"));
    }
    Ok(())
}

#[cfg(test)]
mod tests;
