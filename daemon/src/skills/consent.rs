//! The part of `skills install` that changes a host's own settings, and so takes the person's word.

use std::collections::BTreeMap;

use enact_authoring::skills::Skill;
use enact_contract::json::Json;
use enact_contract::{Error, Result};

use super::Status;
use super::scope::Scope;
use crate::agent_hosts::{AgentHost, Profile};
use crate::agents::{Setup, Wish};
use crate::session::Session;

const COPILOT: &str = "Copilot CLI stores no rule for commands, so a hook allows Enact's plain calls. To allow them inside longer lines too, start it with: copilot --allow-tool='shell(enact:*)'";

#[derive(Default)]
pub struct Done {
    pub files: BTreeMap<String, Status>,
    /// Sentences for the person.
    pub advice: Vec<String>,
    pub warnings: Vec<String>,
}

/// Allow rules and hooks are the user's own even with `--project`: a committed one would speak for everyone who clones.
pub async fn set_up_hosts(session: &Session, args: &Json, scope: &Scope, skills: &[Skill]) -> Result<Done> {
    let host = &session.host;
    let given = |flag: &str| args.get(flag).some().map(|value| value.is_true());
    let mut wish = Wish { allow: given("allow"), guard: given("guard") };
    if scope.is_project && wish.allow.or(wish.guard).is_none() {
        return Ok(Done::default());
    }
    let home = Scope::user_home(host).ok_or_else(|| Error::invalid("there is no home folder for a host's settings"))?;
    let profiles = chosen_profiles(session, args, scope, &home);
    let mut setup = Setup::read(host)?;
    let lacking = |setup: &Setup| {
        let lacking = profiles.iter().filter(|profile| profile.host.takes_rules() && !setup.allowed.contains(profile));
        Vec::from_iter(lacking.map(|profile| profile.host.title())).join(", ")
    };
    if wish.allow.is_none() && !scope.is_project && !lacking(&setup).is_empty() {
        wish.allow = asks_and_agrees(session, &lacking(&setup)).await.then_some(true);
    }
    setup.agree(wish, &profiles);
    let files = setup.apply(host, &home, skills, wish.allow == Some(true) || wish.guard == Some(true)).await?;

    let mut advice = Vec::new();
    if wish.allow == Some(true) {
        advice.push(
            "Enact's calls now run with no prompt; commands that run a program or change the set-up still ask.".into(),
        );
        advice.extend(profiles.iter().any(|profile| profile.host == AgentHost::Copilot).then(|| COPILOT.into()));
        let unknown = profiles.iter().filter(|profile| !profile.host.takes_rules());
        advice.extend(unknown.map(|profile| format!("Enact knows no allow rule for {}.", profile.host.title())));
    } else if wish.allow.is_none() && !lacking(&setup).is_empty() {
        advice.push("A sandbox or a prompt stops Enact's calls until you run `enact skills install --allow`.".into());
    }
    if scope.is_project {
        advice.push(
            "Allow rules and hooks are in your own settings, for every project; `enact skills remove` takes them out."
                .into(),
        );
    }
    let overruled =
        |profile: &Profile| Some(format!("in {}, {}", profile.host.title(), setup.overruled(&home, profile)?));
    let warnings = profiles.iter().filter_map(overruled).chain(setup.warnings.clone()).collect();
    // Beside a project's own files, these would otherwise pass for some of them.
    let shown = |file: String| if scope.is_project { home.join(file).display().to_string() } else { file };
    Ok(Done { files: files.into_iter().map(|(file, status)| (shown(file), status)).collect(), advice, warnings })
}

fn chosen_profiles(session: &Session, args: &Json, scope: &Scope, home: &std::path::Path) -> Vec<Profile> {
    let env = &session.host.env;
    let named: Vec<AgentHost> = args.get("host").texts().iter().filter_map(|name| AgentHost::named(name)).collect();
    let hosts = match (named.is_empty(), scope.is_project) {
        (false, _) => named,
        (true, true) => Vec::from_iter(super::usual_hosts(home, env)),
        (true, false) => return scope.profiles(),
    };
    hosts.into_iter().map(|host| host.profile(home, env)).collect()
}

/// Only a person at a terminal is asked.
async fn asks_and_agrees(session: &Session, hosts: &str) -> bool {
    let (caller, terminal) = (&session.caller, session.caller.terminal());
    if !terminal.stdin || !terminal.stderr || session.json || caller.start.agent().is_some() {
        return false;
    }
    let question = format!(
        "Enact can add an allow rule to the settings of {hosts}.\n\
         Its calls then run with no prompt, outside the sandbox. Dangerous writes still wait for your\n\
         click, and commands that run a program or change the set-up still ask.\n\
         Add the rule? [y/N] "
    );
    caller.print(String::new(), question).await;
    let answer = tokio::task::spawn_blocking(|| std::io::stdin().lines().next()).await;
    answer
        .ok()
        .flatten()
        .and_then(Result::ok)
        .is_some_and(|line| matches!(line.trim().to_lowercase().as_str(), "y" | "yes"))
}
