//! The rules for a plugin's command: the systems' own, and then those of the caller's grant.

use std::sync::Arc;

use enact_contract::apps::App;
use enact_contract::risk::{Effect, Risk};
use enact_contract::usage::Usage;
use enact_contract::{Code, Result};

use super::{Caller, Grant, check_effect};
use crate::config::Site;

pub struct CommandFacts<'a> {
    pub usage: &'a Usage,
    /// With these arguments, which may make it higher than the command's own.
    pub risk: Risk,
    /// None where the systems have no named environments.
    pub env: Option<&'a str>,
    /// What each step does, and where.
    pub steps: Vec<(Effect, &'a Site)>,
    pub subject: &'a Subject,
}

/// The app that a call is for.
#[derive(Clone, Default)]
pub struct Subject {
    pub app: Option<Arc<App>>,
    /// Whether the app gives an argument or a part of a request, so that the call acts on it and on no other.
    pub is_tied: bool,
    /// A flag that was given a value other than the app's own.
    pub strays: Option<String>,
}

pub(super) fn check_command(caller: &Caller, facts: &CommandFacts) -> Result<Risk> {
    check_effect(caller, facts.usage.effect)?;
    for (effect, site) in &facts.steps {
        check_site(caller, *effect, site, facts.env)?;
        if *effect == Effect::Write && site.owners_only {
            check_owner(caller, site, facts.subject)?;
        }
    }
    if let Some(grant) = caller.grant() {
        check_grants_limits(grant, facts.usage, facts.risk, facts.env)?;
        check_grants_target(grant, facts)?;
    }
    Ok(facts.risk)
}

pub(super) fn check_script(caller: &Caller, usage: &Usage, env: Option<&str>) -> Result<Risk> {
    check_effect(caller, usage.effect)?;
    if let Some(grant) = caller.grant() {
        check_grants_limits(grant, usage, usage.risk, env)?;
    }
    Ok(usage.risk)
}

fn check_site(caller: &Caller, effect: Effect, site: &Site, env: Option<&str>) -> Result<()> {
    let groups = if effect == Effect::Write { &site.write } else { &site.read };
    if caller.is_among(groups) {
        return Ok(());
    }
    let place = env.map_or_default(|env| format!(" in {env}"));
    Err(Code::Forbidden
        .error(format!("{} may not {effect} {}{place}", caller.user, site.system))
        .hint("ask the gateway's operator for access"))
}

fn check_owner(caller: &Caller, site: &Site, subject: &Subject) -> Result<()> {
    if caller.admin || caller.by_admin {
        return Ok(());
    }
    let why = match (&subject.app, &subject.strays) {
        (Some(app), Some(flag)) => format!("--{flag} is not that of \"{}\"", app.name),
        (Some(app), None) if subject.is_tied && caller.owns(app) => return Ok(()),
        (Some(app), None) if subject.is_tied => {
            format!("\"{}\" belongs to {}", app.name, app.owner.as_deref().unwrap_or("nobody"))
        }
        _ => "this one is for no known app".to_owned(),
    };
    Err(Code::Forbidden
        .error(format!("{} takes a write only from the app's owners, and {why}", site.system))
        .hint("ask the app's owners, or the gateway's operator"))
}

fn check_grants_limits(grant: &Grant, usage: &Usage, risk: Risk, env: Option<&str>) -> Result<()> {
    if !grant.covers(&usage.name) {
        return Err(grant.refusal(format!("does not cover `{}`", usage.name)));
    }
    if risk > grant.risk {
        return Err(grant.refusal(format!("allows {} risk at most, and this is {risk}", grant.risk)));
    }
    if let (Some(own), Some(env)) = (&grant.env, env)
        && own != env
    {
        return Err(grant.refusal(format!("is for the environment {own}")));
    }
    Ok(())
}

fn check_grants_target(grant: &Grant, facts: &CommandFacts) -> Result<()> {
    let (usage, subject) = (facts.usage, facts.subject);
    if let (Some(app), Some(flag)) = (&grant.app, &subject.strays) {
        return Err(grant.refusal(format!("is for the app \"{app}\", so --{flag} cannot be another's")));
    }
    let writes_to_production = facts.steps.iter().any(|(effect, site)| *effect == Effect::Write && site.production);
    if let Some(env) = &grant.env
        && writes_to_production
        && !grant.production
    {
        return Err(grant.refusal(format!("is for {env}, and this writes to production")));
    }
    // Whoever named a whole plugin for one app has not agreed to its commands that act on any.
    if let Some(app) = &grant.app
        && usage.effect == Effect::Write
        && !subject.is_tied
        && !grant.commands.contains(&usage.name)
    {
        let name = &usage.name;
        return Err(grant.refusal(format!(
            "is for the app \"{app}\", and `{name}` is for no one app, so a grant must name it in full"
        )));
    }
    Ok(())
}
