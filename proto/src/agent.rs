//! Whether a coding agent is calling, and whether from inside its host's sandbox.

use crate::Start;

/// What agents set in their commands' environment: each variable, its host, and whether it names a conversation.
pub const HOST_VARIABLES: [(&str, &str, bool); 10] = [
    ("CLAUDE_CODE_SESSION_ID", "claude", true),
    ("CODEX_THREAD_ID", "codex", true),
    ("CURSOR_CONVERSATION_ID", "cursor", true),
    ("CLAUDECODE", "claude", false),
    (CODEX_SEATBELT, "codex", false),
    (CODEX_NO_NETWORK, "codex", false),
    ("CURSOR_AGENT", "cursor", false),
    ("COPILOT_CLI", "copilot", false),
    ("GEMINI_CLI", "gemini", false),
    ("OPENCODE", "opencode", false),
];

/// Set only inside Claude Code's sandbox.
pub const CLAUDE_SANDBOX: &str = "SANDBOX_RUNTIME";
/// Set only inside Codex's sandbox, and only on macOS.
const CODEX_SEATBELT: &str = "CODEX_SANDBOX";
/// Codex also sets this for a command that it lets out of the sandbox.
const CODEX_NO_NETWORK: &str = "CODEX_SANDBOX_NETWORK_DISABLED";

/// What finds the person's browser, keyring and certificates. A host may take these from the commands that it runs.
pub const DESKTOP_VARIABLES: [&str; 14] = [
    "BROWSER",
    "DISPLAY",
    "XAUTHORITY",
    "WAYLAND_DISPLAY",
    "DBUS_SESSION_BUS_ADDRESS",
    "XDG_RUNTIME_DIR",
    "XDG_CURRENT_DESKTOP",
    "XDG_SESSION_TYPE",
    "XDG_DATA_DIRS",
    "XDG_DATA_HOME",
    "WSL_DISTRO_NAME",
    "WSL_INTEROP",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
];
/// Set in a daemon that an agent's host has started.
pub const STARTED_BY_HOST: &str = "ENACT_STARTED_BY_HOST";

impl Start {
    /// The host that the caller runs under. A terminal proves nothing, since hosts give their commands one.
    pub fn agent(&self) -> Option<&'static str> {
        HOST_VARIABLES.iter().find(|(variable, ..)| self.env.contains_key(*variable)).map(|(_, host, _)| *host)
    }

    /// For the client, which alone can see its own surroundings.
    pub fn detect_sandbox(&self) -> bool {
        if self.env.contains_key(CLAUDE_SANDBOX) || self.env.contains_key(CODEX_SEATBELT) {
            return true;
        }
        let is_under_codex =
            HOST_VARIABLES.iter().any(|(variable, host, _)| *host == "codex" && self.env.contains_key(*variable));
        if !is_under_codex {
            return false;
        }
        // Codex may also be the first process of an ordinary container, which may still gain privileges.
        let first_process = std::fs::read_to_string("/proc/1/comm").unwrap_or_default();
        (first_process.starts_with("codex") || first_process.starts_with("bwrap"))
            && std::fs::read_to_string("/proc/self/status").is_ok_and(|status| status.contains("NoNewPrivs:\t1"))
    }

    /// Whether the caller's sandbox has no loopback in common with the person's browser.
    pub fn is_cut_off(&self) -> bool {
        self.is_sandboxed && (self.env.contains_key(CLAUDE_SANDBOX) || self.env.contains_key(CODEX_NO_NETWORK))
    }
}
