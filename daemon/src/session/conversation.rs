//! Which agent is calling, and in which conversation. It is a statistic, and grants nothing.

use std::io::Read;

use enact_proto::{HOST_VARIABLES, PARENT_VARIABLE};

use crate::caller::Caller;

/// What stands between an agent and the command that it runs.
const WRAPPERS: [&str; 12] =
    ["sh", "bash", "zsh", "dash", "fish", "env", "timeout", "time", "xargs", "make", "sudo", "enactd"];

/// The host's name, and the conversation's id.
pub fn of(caller: &Caller) -> (String, String) {
    let set =
        || HOST_VARIABLES.iter().filter_map(|(variable, host, is_id)| Some((*host, *is_id, caller.env(variable)?)));
    let id = caller.env("ENACT_CONVERSATION").or_else(|| set().find(|(_, is_id, _)| *is_id).map(|(.., id)| id));
    let host = set().next().map_or(if caller.terminal().stdout { "terminal" } else { "other" }, |(host, ..)| host);
    (host.to_owned(), id.map_or_else(|| owner(caller.env(PARENT_VARIABLE).unwrap_or_default()), str::to_owned))
}

/// The nearest ancestor that is no wrapper, or is a terminal's own shell. Its start time tells it from a later process
/// with the same number.
fn owner(parent: &str) -> String {
    let mut pid = parent.to_owned();
    for _ in 0..8 {
        let stat = pid.parse::<u32>().ok().and_then(stat_of);
        let Some((name, rest)) = stat.as_ref().and_then(|stat| stat.split_once('(')?.1.rsplit_once(") ")) else {
            break;
        };
        let fields: Vec<&str> = rest.split(' ').collect();
        let (Some([_, above, _, session, terminal]), Some(started)) = (fields.first_chunk(), fields.get(19)) else {
            break;
        };
        if !WRAPPERS.contains(&name) || (*session == pid && *terminal != "0") || matches!(*above, "0" | "1") {
            return format!("process-{pid}-{started}");
        }
        pid = (*above).to_owned();
    }
    format!("process-{pid}")
}

/// In one read. The file states no size, so `read_to_string` would take six.
fn stat_of(pid: u32) -> Option<String> {
    let mut bytes = [0; 1024];
    let length = std::fs::File::open(format!("/proc/{pid}/stat")).ok()?.read(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes[..length]).into_owned())
}
