//! An allow rule and a hook, in each host's own format.

use std::path::Path;

use serde_json::{Value, json};

use super::json_settings::{Entry, Settings};
use crate::agent_hosts::AgentHost::{Claude, Codex, Copilot, Cursor, Gemini, Kiro, OpenCode};
use crate::agent_hosts::Profile;

const HEADING: &str = "Written by `enact skills install`, which keeps it current. `enact skills remove` deletes it.";
const HOOK_SECONDS: u32 = 10;
pub const CODEX_HOOKS: &str = "hooks.json";

/// What Enact wants in one file of a host's.
pub enum Content {
    /// The whole file is Enact's.
    Whole(String),
    /// The file is the user's JSON, and gains these.
    Entries(Vec<Entry>),
}

pub struct Wanted<'a> {
    pub profile: &'a Profile,
    /// The real folder of the profile.
    pub folder: &'a Path,
    /// The `enact` that hooks run.
    pub program: &'a str,
    /// None if nothing is to be allowed.
    pub allowed: Option<&'a [String]>,
    pub guard: bool,
}

impl Wanted<'_> {
    /// By each file's name in the profile's folder.
    pub fn files(&self) -> Vec<(&'static str, Content)> {
        let (allowed, guard) = (self.allowed, self.guard);
        let files = match self.profile.host {
            Claude => {
                let mut entries = allowed.map_or_default(claude_rules);
                entries.extend(guard.then(|| self.hook_entry("PreToolUse", "Bash")));
                vec![Some(("settings.json", Content::Entries(entries)))]
            }
            Codex => vec![
                allowed.map(|prefixes| ("rules/enact.rules", Content::Whole(self.codex_rules(prefixes)))),
                guard.then(|| (CODEX_HOOKS, Content::Entries(vec![self.hook_entry("PreToolUse", "Bash")]))),
            ],
            Gemini => {
                let hook = self.hook_entry("BeforeTool", "run_shell_command");
                vec![
                    allowed.map(|prefixes| ("policies/enact.toml", Content::Whole(gemini_policy(prefixes)))),
                    guard.then(|| ("settings.json", Content::Entries(vec![hook]))),
                ]
            }
            Copilot => vec![Some(("hooks/enact.json", Content::Whole(self.copilot_hook())))],
            OpenCode => {
                vec![
                    allowed.map(|prefixes| (self.opencode_file(), Content::Entries(self.opencode_rules(prefixes)))),
                    guard.then(|| ("plugins/enact.js", Content::Whole(self.opencode_plugin()))),
                ]
            }
            Cursor | Kiro => Vec::new(),
        };
        files.into_iter().flatten().collect()
    }

    fn hook_arguments(&self) -> Vec<String> {
        let mut words = vec!["skills".into(), "hook".into(), "--host".into(), self.profile.host.to_string()];
        words.extend(self.guard.then(|| "--guard".into()));
        words.extend((self.profile.host == Copilot && self.allowed.is_some()).then(|| "--allow".into()));
        words
    }

    fn hook_command(&self) -> String {
        format!("{} {}", shlex::try_quote(self.program).unwrap_or_default(), self.hook_arguments().join(" "))
    }

    pub fn hook(&self) -> Value {
        let timeout = if self.profile.host == Gemini { HOOK_SECONDS * 1000 } else { HOOK_SECONDS };
        json!({"type": "command", "command": self.hook_command(), "timeout": timeout})
    }

    fn hook_entry(&self, event: &str, tool: &str) -> Entry {
        Entry::item(&["hooks", event], json!({"matcher": tool, "hooks": [self.hook()]}))
    }

    fn opencode_file(&self) -> &'static str {
        if self.folder.join("opencode.jsonc").exists() { "opencode.jsonc" } else { "opencode.json" }
    }

    /// Null if the file cannot be read, which writing to it reports.
    fn settings_in(&self, name: &str) -> Value {
        let text = std::fs::read_to_string(self.folder.join(name)).unwrap_or_default();
        Settings::parse(text.trim_prefix('\u{feff}')).map_or_default(|settings| settings.value())
    }

    /// OpenCode runs any command unasked unless it is told otherwise, so what is not safe is given a prompt here.
    fn opencode_rules(&self, prefixes: &[String]) -> Vec<Entry> {
        let rule = |pattern: String, action: &str| Entry::member(&["permission", "bash"], pattern, action.into());
        let settings = self.settings_in(self.opencode_file());
        let catch_alls = ["/permission/bash/*", "/permission/bash", "/permission/*", "/permission"];
        let usual = catch_alls.iter().find_map(|pointer| settings.pointer(pointer)?.as_str());
        let prompt = usual.is_none_or(|action| action == "allow").then(|| rule("enact *".into(), "ask"));
        prompt.into_iter().chain(prefixes.iter().map(|prefix| rule(format!("enact {prefix} *"), "allow"))).collect()
    }

    /// A setting of the user's own that wins over these, in words.
    pub fn overruled(&self) -> Option<String> {
        match self.profile.host {
            Claude => {
                let settings = self.settings_in("settings.json");
                let stops_enact =
                    |rule: &&str| ["Bash", "Bash(*)", "Bash(enact:*)", "Bash(enact *)", "Bash(enact*)"].contains(rule);
                let lists = ["deny", "ask"].into_iter().filter_map(|list| settings["permissions"][list].as_array());
                match lists.flatten().filter_map(Value::as_str).find(stops_enact) {
                    Some(rule) if self.allowed.is_some() => Some(format!("your own rule `{rule}` wins over Enact's")),
                    _ => (self.guard && settings["disableAllHooks"] == true)
                        .then(|| "`disableAllHooks` switches the guard off".into()),
                }
            }
            OpenCode if self.allowed.is_some() => {
                let settings = self.settings_in(self.opencode_file());
                let covers_whoami = |pattern: &str| ["*", "enact*", "enact *", "enact whoami *"].contains(&pattern);
                let (pattern, action) =
                    settings["permission"]["bash"].as_object()?.iter().rfind(|(pattern, _)| covers_whoami(pattern))?;
                (action != "allow").then(|| format!("your own rule `{pattern}` wins over Enact's"))
            }
            _ => None,
        }
    }

    fn codex_rules(&self, prefixes: &[String]) -> String {
        let mut text = format!("# {HEADING}\n\n");
        text += "# Without this, any program named enact would match, such as an agent's own ./enact.\n";
        text += &format!("host_executable(name=\"enact\", paths={})\n\n", json!([self.program]));
        for prefix in prefixes {
            let words: Vec<&str> = ["enact"].into_iter().chain(prefix.split(' ')).collect();
            text += &format!("prefix_rule(pattern={}, decision=\"allow\")\n", json!(words));
        }
        text
    }

    /// Copilot CLI refuses a command whose hook fails, which an Enact that has been deleted must not cause.
    fn copilot_hook(&self) -> String {
        let bash = format!("{} || true", self.hook_command());
        let hook = json!({"type": "command", "matcher": "bash", "bash": bash, "timeoutSec": HOOK_SECONDS});
        format!("{:#}\n", json!({"version": 1, "hooks": {"preToolUse": [hook]}}))
    }

    fn opencode_plugin(&self) -> String {
        let (program, arguments, timeout) = (json!(self.program), json!(self.hook_arguments()), HOOK_SECONDS * 1000);
        format!(
            r#"// {HEADING}
import {{ spawnSync }} from "node:child_process";

export const EnactGuard = async () => ({{
  "tool.execute.before": async (call, {{ args }}) => {{
    if (call.tool !== "bash") return;
    const input = JSON.stringify({{ tool_input: args }});
    const judged = spawnSync({program}, {arguments}, {{ input, encoding: "utf8", timeout: {timeout} }});
    if (judged.status === 2) throw new Error(judged.stderr);
  }},
}});
"#
        )
    }
}

/// One key lets a command out of the sandbox, and the other spares it the prompt.
fn claude_rules(prefixes: &[String]) -> Vec<Entry> {
    let mut entries = Vec::new();
    for prefix in prefixes {
        entries.push(Entry::item(&["permissions", "allow"], format!("Bash(enact {prefix} *)").into()));
        entries.push(Entry::item(&["sandbox", "excludedCommands"], format!("enact {prefix} *").into()));
    }
    entries
}

fn gemini_policy(prefixes: &[String]) -> String {
    let listed: String = prefixes.iter().map(|prefix| format!("  \"enact {prefix}\",\n")).collect();
    format!(
        "# {HEADING}\n\n[[rule]]\ntoolName = \"run_shell_command\"\ndecision = \"allow\"\npriority = 100\ncommandPrefix = [\n{listed}]\n"
    )
}
