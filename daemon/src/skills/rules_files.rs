//! Which files get the block of rules. Several hosts read one file only while another is absent, so creating that
//! other file would take the user's own rules away from them.

use std::collections::BTreeSet;

use super::rules::outside_block;
use super::scope::Scope;
use crate::agent_hosts::AgentHost::{Claude, Codex, Copilot, Cursor, Gemini, Kiro, OpenCode};
use crate::agent_hosts::Profile;

pub const SHARED_RULES: &str = enact_authoring::scaffold::PROJECT_FILE;
pub const CLAUDE_RULES: &str = "CLAUDE.md";
const CLAUDE_RULES_INSIDE: &str = ".claude/CLAUDE.md";
/// What the lock has for AGENTS.md, in place of a digest, while it is Enact's link to CLAUDE.md.
pub const LINK: &str = "link";

impl Scope {
    /// The files that this host may read, the one that it prefers first.
    pub fn rules_files_of(&self, profile: &Profile) -> Vec<String> {
        if self.is_project {
            let files: &[&str] = match profile.host {
                Claude => &[CLAUDE_RULES, CLAUDE_RULES_INSIDE, SHARED_RULES],
                Copilot => &[".github/copilot-instructions.md"],
                Gemini => &["GEMINI.md"],
                Cursor | Codex | Kiro | OpenCode => &[SHARED_RULES],
            };
            return files.iter().map(|file| (*file).to_owned()).collect();
        }
        match profile.host {
            Claude => vec![profile.file(CLAUDE_RULES)],
            // Cursor keeps a user's rules in its settings, and not in a file.
            Cursor => Vec::new(),
            Codex => vec![profile.file("AGENTS.override.md"), profile.file(SHARED_RULES)],
            Kiro => vec![profile.file("steering/AGENTS.md")],
            Copilot => vec![profile.file("copilot-instructions.md")],
            Gemini => vec![profile.file("GEMINI.md")],
            OpenCode => vec![profile.file(SHARED_RULES), CLAUDE_RULES_INSIDE.to_owned()],
        }
    }

    /// For each host, the first of its files that the user has written in; with none, the one that hides no other.
    pub fn wanted_rules_files(&self) -> BTreeSet<String> {
        let mut wanted = BTreeSet::new();
        for profile in self.profiles() {
            let files = self.rules_files_of(&profile);
            let has_no_claude = !self.top.join(".claude").is_dir();
            // Claude Code's folder is not made for a user who has only OpenCode.
            let fallback = if profile.host == OpenCode && has_no_claude { files.first() } else { files.last() };
            wanted.extend(files.iter().find(|file| !self.users_text(file).is_empty()).or(fallback).cloned());
        }
        let imports_shared =
            |file: &str| self.users_text(file).lines().any(|line| line.trim() == format!("@{SHARED_RULES}"));
        if self.is_project && imports_shared(CLAUDE_RULES) && wanted.remove(CLAUDE_RULES) {
            wanted.insert(SHARED_RULES.to_owned());
        }
        if self.needs_link() {
            wanted.remove(SHARED_RULES);
            wanted.insert(CLAUDE_RULES.to_owned());
        }
        wanted
    }

    /// OpenCode reads a project's CLAUDE.md only while there is no AGENTS.md, which other hosts need. A link serves both.
    pub fn needs_link(&self) -> bool {
        let is_users_link = self.top.join(SHARED_RULES).is_symlink() && !self.has_link();
        self.is_project
            && self.profiles().iter().any(|profile| profile.host == OpenCode)
            && !is_users_link
            && !self.users_text(CLAUDE_RULES).is_empty()
            && self.users_text(SHARED_RULES).is_empty()
    }

    pub fn has_link(&self) -> bool {
        self.lock.files.get(SHARED_RULES).is_some_and(|digest| digest == LINK)
            && self.top.join(SHARED_RULES).read_link().is_ok_and(|target| target.as_os_str() == CLAUDE_RULES)
    }

    /// What a file holds beside Enact's block.
    fn users_text(&self, file: &str) -> String {
        if file == SHARED_RULES && self.has_link() {
            return String::new();
        }
        let bytes = self.resolve(file).ok().filter(|path| path.is_file()).and_then(|path| std::fs::read(path).ok());
        outside_block(&String::from_utf8_lossy_owned(bytes.unwrap_or_default())).trim().to_owned()
    }
}
