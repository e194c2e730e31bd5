//! The client's part of `skills hook`, which a host runs before each of its agent's shell commands. Most commands
//! cannot concern Enact, and pass here with no call to the daemon.

use std::ffi::OsString;
use std::io::IsTerminal;

use serde_json::Value;

/// A command that reaches an address holds one of these.
const SIGNS_OF_HTTP: [&str; 4] = ["http", "curl", "wget", "xh"];

pub fn is_run_by_a_host(args: &[OsString]) -> bool {
    let starts_so =
        matches!(args, [first, second, third, ..] if first == "skills" && second == "hook" && third == "--host");
    starts_so && args.iter().all(|arg| arg != "--" && arg != "--help") && !std::io::stdin().is_terminal()
}

/// The shell command in the host's JSON, if it is worth a look.
pub fn command_to_judge(args: &[OsString]) -> Option<String> {
    let event: Value = serde_json::from_str(&std::io::read_to_string(std::io::stdin()).ok()?).ok()?;
    let command = event["tool_input"]["command"].as_str().or(event["toolArgs"]["command"].as_str())?;
    let has = |flag: &str| args.iter().any(|arg| arg == flag);
    let is_worth_it = (has("--guard") && SIGNS_OF_HTTP.iter().any(|sign| command.contains(sign)))
        || (has("--allow") && command.contains("enact"));
    is_worth_it.then(|| command.to_owned())
}
