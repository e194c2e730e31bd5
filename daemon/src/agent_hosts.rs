//! Each agent's host, and where it keeps its settings, skills and rules.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

const SHARED_SKILLS: &str = ".agents/skills";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AgentHost {
    Claude,
    Cursor,
    Codex,
    Kiro,
    Copilot,
    Gemini,
    OpenCode,
}

enact_contract::display_as_serialized!(AgentHost);

use AgentHost::{Claude, Codex, Copilot, Cursor, Gemini, Kiro, OpenCode};

/// One host, with one folder of settings. A person may have several of a kind, such as one for each account.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Profile {
    pub host: AgentHost,
    /// From the home or the project, if it is inside that.
    pub folder: PathBuf,
}

impl AgentHost {
    pub const ALL: [AgentHost; 7] = [Claude, Cursor, Codex, Kiro, Copilot, Gemini, OpenCode];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|host| host.to_string() == name)
    }

    pub fn title(self) -> &'static str {
        match self {
            Claude => "Claude Code",
            Cursor => "Cursor",
            Codex => "Codex",
            Kiro => "Kiro",
            Copilot => "Copilot CLI",
            Gemini => "Gemini CLI",
            OpenCode => "OpenCode",
        }
    }

    /// Whether Enact knows its allow rule and its hook.
    pub fn takes_rules(self) -> bool {
        !matches!(self, Cursor | Kiro)
    }

    pub fn usual_profile(self) -> Profile {
        let folder = if self == OpenCode { ".config/opencode".to_owned() } else { format!(".{self}") };
        Profile { host: self, folder: folder.into() }
    }

    /// Where the host would look, if it were started with this environment.
    pub fn profile(self, home: &Path, env: &HashMap<String, String>) -> Profile {
        let (variable, below) = match self {
            Claude => ("CLAUDE_CONFIG_DIR", None),
            Codex => ("CODEX_HOME", None),
            Copilot => ("COPILOT_HOME", None),
            Gemini => ("GEMINI_CLI_HOME", Some(".gemini")),
            OpenCode => ("XDG_CONFIG_HOME", Some("opencode")),
            Cursor | Kiro => return self.usual_profile(),
        };
        let Some(mut folder) = env.get(variable).and_then(|path| std::path::absolute(path).ok()) else {
            return self.usual_profile();
        };
        folder.extend(below);
        Profile { host: self, folder: folder.strip_prefix(home).unwrap_or(&folder).components().collect() }
    }

    /// Those that the user shows signs of having.
    pub fn present(home: &Path, env: &HashMap<String, String>) -> BTreeSet<AgentHost> {
        let is_present = |host: &AgentHost| {
            let profile = host.profile(home, env);
            // OpenCode's variable is every program's.
            home.join(&profile.folder).is_dir() || (*host != OpenCode && profile != host.usual_profile())
        };
        Self::ALL.into_iter().filter(is_present).collect()
    }
}

impl Profile {
    pub fn file(&self, name: &str) -> String {
        self.folder.join(name).to_string_lossy().into_owned()
    }

    pub fn is_moved(&self) -> bool {
        *self != self.host.usual_profile()
    }

    /// Most hosts share one folder of skills, so that none sees a skill twice.
    pub fn skills_root(&self) -> String {
        match self.host {
            Claude | Kiro => self.file("skills"),
            Copilot if self.is_moved() => self.file("skills"),
            Gemini => self.folder.with_file_name(SHARED_SKILLS).to_string_lossy().into_owned(),
            Cursor | Codex | Copilot | OpenCode => SHARED_SKILLS.to_owned(),
        }
    }
}

#[test]
fn each_host_that_the_flag_takes_is_known() {
    assert_eq!(AgentHost::ALL.map(|host| host.to_string()), enact_contract::builtins::AGENT_HOSTS);
}
