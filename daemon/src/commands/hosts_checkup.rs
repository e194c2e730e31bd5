//! For `doctor`: whether Enact can work in each host that the user has.

use std::path::Path;

use enact_contract::Result;

use crate::agent_hosts::{AgentHost, Profile};
use crate::agents::Setup;
use crate::host::Host;
use crate::skills::Scope;

/// Each host, with what works there; or with what does not, and the way out.
pub fn of_hosts(host: &Host) -> Result<Vec<(AgentHost, Result<String, String>)>> {
    let (Some(home), setup) = (Scope::user_home(host), Setup::read(host)?) else { return Ok(Vec::new()) };
    let scope = Scope::of_user(host)?;
    let installed = scope.profiles();
    let mut profiles: std::collections::BTreeSet<Profile> = installed.iter().chain(&setup.allowed).cloned().collect();
    for present in AgentHost::present(&home, &host.env) {
        if !profiles.iter().any(|profile| profile.host == present) {
            profiles.insert(present.profile(&home, &host.env));
        }
    }
    let examine = |profile: &Profile| examine(profile, installed.contains(profile), &setup, &home);
    Ok(profiles.iter().map(|profile| (profile.host, examine(profile))).collect())
}

fn examine(profile: &Profile, has_skills: bool, setup: &Setup, home: &Path) -> Result<String, String> {
    let (host, is_allowed, is_guarded) =
        (profile.host, setup.allowed.contains(profile), setup.guarded.contains(profile));
    let flags = if is_guarded && !is_allowed {
        " --allow --guard"
    } else if host.takes_rules() {
        " --allow"
    } else {
        ""
    };
    let mend = |problem: &str| Err(format!("{problem}; run `enact skills install --host {host}{flags}`"));
    if is_allowed || is_guarded {
        if let Some(file) = setup.lapsed_file(home, profile) {
            return mend(&format!("{} no longer holds what Enact wrote there", home.join(file).display()));
        }
        if let Some(setting) = setup.overruled(home, profile) {
            return Err(setting);
        }
        if !Path::new(&setup.program).exists() {
            return mend(&format!("its settings name {}, which is gone", setup.program));
        }
    }
    let guard = if is_guarded { ", and the guard is on" } else { "" };
    match host {
        AgentHost::Claude | AgentHost::Codex if !is_allowed => {
            mend("Enact cannot work in its sandbox without an allow rule")
        }
        AgentHost::Gemini | AgentHost::Copilot if !is_allowed => {
            mend("it asks before each call, and refuses when nobody is there to ask")
        }
        _ if !has_skills && !is_allowed => mend("it does not have Enact's skills"),
        _ if is_allowed => Ok(format!("Enact's calls are allowed{guard}")),
        AgentHost::OpenCode => Ok(format!("it runs commands unasked, unless its settings say otherwise{guard}")),
        _ => Ok("it has the skills; Enact knows no allow rule for it, so its own prompts apply".to_owned()),
    }
}
