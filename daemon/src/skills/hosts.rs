//! Where each agent looks for skills and rules.

use std::collections::BTreeSet;
use std::path::Path;

pub const ROOTS: [&str; 3] = [".agents/skills", ".claude/skills", ".kiro/skills"];
pub const SHARED_RULES: &str = enact_authoring::scaffold::PROJECT_FILE;
/// In a project it imports the shared file.
pub const CLAUDE_RULES: &str = "CLAUDE.md";

pub struct AgentHost {
    pub name: &'static str,
    /// The folder in the user's home that shows that they have it.
    sign: &'static str,
    /// The same below a home and below a project.
    pub root: &'static str,
    user_rules: &'static [&'static str],
    project_rules: &'static [&'static str],
}

const fn agent(
    name: &'static str,
    sign: &'static str,
    root: usize,
    user_rules: &'static [&'static str],
    project_rules: &'static [&'static str],
) -> AgentHost {
    AgentHost { name, sign, root: ROOTS[root], user_rules, project_rules }
}

pub const AGENTS: [AgentHost; 7] = [
    agent("claude", ".claude", 1, &[".claude/CLAUDE.md"], &[SHARED_RULES, CLAUDE_RULES]),
    // Cursor keeps a user's rules in its settings, and not in a file.
    agent("cursor", ".cursor", 0, &[], &[SHARED_RULES]),
    agent("codex", ".codex", 0, &[".codex/AGENTS.md"], &[SHARED_RULES]),
    agent("kiro", ".kiro", 2, &[".kiro/steering/AGENTS.md"], &[SHARED_RULES]),
    agent("copilot", ".copilot", 0, &[".copilot/copilot-instructions.md"], &[".github/copilot-instructions.md"]),
    agent("gemini", ".gemini", 0, &[".gemini/GEMINI.md"], &["GEMINI.md"]),
    agent("opencode", ".config/opencode", 0, &[".config/opencode/AGENTS.md"], &[SHARED_RULES]),
];

impl AgentHost {
    pub fn rules(&self, is_project: bool) -> &'static [&'static str] {
        if is_project { self.project_rules } else { self.user_rules }
    }
}

/// Those that the user has; all, if none shows.
pub fn usual(home: Option<&Path>) -> BTreeSet<String> {
    let is_there = |agent: &AgentHost| home.is_some_and(|home| home.join(agent.sign).is_dir());
    let shows_any = AGENTS.iter().any(is_there);
    AGENTS.iter().filter(|agent| !shows_any || is_there(agent)).map(|agent| agent.name.to_owned()).collect()
}

#[test]
fn the_table_has_each_host_that_the_flag_takes() {
    assert_eq!(AGENTS.map(|agent| agent.name), enact_contract::builtins::AGENT_HOSTS);
}
