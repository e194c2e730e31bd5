//! Which commands an allow rule covers.
//!
//! Hosts match the start of a line. So the rule lists what is safe, and all else stays under the host's prompt:
//! denying `enact eval` would let `enact --json eval run` through.

use enact_authoring::skills::{Layer, Skill};
use enact_contract::{Result, builtins};
use enact_gateway::api::{Request, Response};

use crate::host::{Host, unexpected};

/// The words that may follow `enact`.
pub async fn prefixes(host: &Host, skills: &[Skill]) -> Result<Vec<String>> {
    let safe = builtins::all().iter().filter(|builtin| builtin.is_safe_for_agents).map(|builtin| builtin.name);
    let mut prefixes: Vec<String> = ["--version", "--help"].into_iter().chain(safe).map(Into::into).collect();
    let mut packages = std::collections::HashSet::new();
    // A package's first skill has the plugin's name.
    for plugin in skills.iter().filter(|skill| skill.layer == Layer::Plugin && packages.insert(&skill.package)) {
        let Response::Package { package, .. } = host.ask(Request::Package { name: plugin.name.clone() }).await? else {
            return Err(unexpected());
        };
        if !package.files.keys().any(|path| path.starts_with("scripts/")) {
            prefixes.push(plugin.name.clone());
            continue;
        }
        let manifest = package.manifest(&plugin.name)?;
        let commands =
            manifest.commands.iter().map(|(command, _)| (command.usage.name.as_str(), command.usage.script.is_some()));
        prefixes.extend(without_scripts(&commands.collect::<Vec<_>>()));
    }
    Ok(prefixes)
}

/// The fewest prefixes that cover each command but the scripts, which run programs in the agent's own folder.
fn without_scripts(commands: &[(&str, bool)]) -> Vec<String> {
    let covers_a_script = |prefix: &str| commands.iter().any(|(name, is_script)| *is_script && covers(prefix, name));
    let mut prefixes = indexmap::IndexSet::new();
    for (name, _) in commands {
        let word_ends = name.match_indices(' ').map(|(at, _)| at).chain([name.len()]);
        prefixes.extend(word_ends.map(|end| &name[..end]).find(|prefix| !covers_a_script(prefix)));
    }
    prefixes.into_iter().map(str::to_owned).collect()
}

fn covers(prefix: &str, name: &str) -> bool {
    name.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
}

#[test]
fn no_prefix_covers_a_script() {
    let commands =
        [("a doc get", false), ("a doc set", false), ("a job list", false), ("a job run", true), ("a jobs", false)];
    assert_eq!(without_scripts(&commands), ["a doc", "a job list", "a jobs"]);
    assert_eq!(without_scripts(&[("a get", false)]), ["a"]);
    assert_eq!(without_scripts(&[("a run", true)]), [""; 0]);
}
