//! Remembers what finds the person's browser and keyring, for a daemon that an agent's host starts without it.

use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;

use enact_proto::{DESKTOP_VARIABLES, Home};

const FILE: &str = "desktop.json";

#[expect(clippy::disallowed_methods, reason = "the client is the caller's own process")]
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

pub fn own_variables() -> Vec<(String, String)> {
    DESKTOP_VARIABLES.iter().filter_map(|name| Some(((*name).to_owned(), variable(name)?))).collect()
}

/// A login over SSH, or a job with no desktop at all, says nothing of the person's desktop.
pub fn remember(home: &Home) {
    let variables = own_variables();
    if variables.is_empty() || variable("SSH_CONNECTION").is_some() {
        return;
    }
    let file = std::fs::File::options().write(true).create(true).truncate(true).mode(0o600).open(home.join(FILE));
    // Without the file, the daemon has what the host leaves it.
    file.and_then(|mut file| file.write_all(&serde_json::to_vec(&variables)?)).ok();
}

/// The remembered variables that this process lacks.
pub fn recall(home: &Home) -> Vec<(String, String)> {
    if variable("SSH_CONNECTION").is_some() {
        return Vec::new();
    }
    let bytes = std::fs::read(home.join(FILE)).unwrap_or_default();
    let mut variables: Vec<(String, String)> = serde_json::from_slice(&bytes).unwrap_or_default();
    variables.retain(|(name, _)| DESKTOP_VARIABLES.contains(&name.as_str()) && variable(name).is_none());
    variables
}
