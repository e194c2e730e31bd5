//! Cuts the daemon loose from the client that started it.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::RawFd;
use std::os::unix::fs::OpenOptionsExt;

use enact_gateway::config::Config;
use enact_proto::Home;
use tracing::Level;

use crate::host::{LOG_FILE, SETTINGS_FILE};

const DESCRIPTORS: &str = if cfg!(target_os = "linux") { "/proc/self/fd" } else { "/dev/fd" };
const LONGEST_LOG_BYTES: u64 = 1 << 20;

/// Leaves the caller's session and drops its descriptors. Of the variables that the client offers on
/// standard input, returns those that the settings name.
pub fn leave_the_caller(home: &Home) -> io::Result<HashMap<String, String>> {
    rustix::process::setsid().ok();
    close_inherited();
    enact_gateway::raise_descriptor_limit();
    let mut offered = Vec::new();
    io::stdin().read_to_end(&mut offered)?;
    let names = Config::read(&home.join(SETTINGS_FILE)).unwrap_or_default().variables();
    let variables = offered.split(|byte| *byte == 0).filter_map(|pair| std::str::from_utf8(pair).ok()?.split_once('='));
    Ok(variables
        .filter(|(name, _)| names.iter().any(|named| named == name))
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect())
}

/// A pipe that stayed open here would keep the caller's `$(…)` waiting for ever.
#[expect(unsafe_code, reason = "these descriptors were inherited, so nothing in this process owns them")]
fn close_inherited() {
    let open = std::fs::read_dir(DESCRIPTORS).into_iter().flatten().flatten();
    let open: Vec<RawFd> = open.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    // One of them was the listing's own, and is closed by now.
    for descriptor in open
        .into_iter()
        .filter(|descriptor| *descriptor > 2 && std::fs::metadata(format!("{DESCRIPTORS}/{descriptor}")).is_ok())
    {
        // SAFETY: no thread has been started and no file opened, so no other code holds the descriptor.
        unsafe { rustix::io::close(descriptor) };
    }
}

/// Tells the client how the start went, and lets go of its pipes.
pub fn report(line: &str) {
    writeln!(io::stdout(), "{}", line.replace('\n', " ")).ok();
    if let Ok(null) = File::options().read(true).write(true).open("/dev/null") {
        rustix::stdio::dup2_stdin(&null).ok();
        rustix::stdio::dup2_stdout(&null).ok();
    }
}

/// Standard error becomes the log, so that a panic's message is in it too.
pub fn log_to_file(home: &Home) -> io::Result<()> {
    let path = home.join(LOG_FILE);
    if path.metadata().is_ok_and(|log| log.len() > LONGEST_LOG_BYTES) {
        std::fs::rename(&path, path.with_extension("log.1"))?;
    }
    rustix::stdio::dup2_stderr(File::options().append(true).create(true).mode(0o600).open(path)?)?;
    log_to_stderr(Level::INFO);
    Ok(())
}

/// `ENACT_LOG` names the level.
pub fn log_to_stderr(usual: Level) {
    enact_gateway::log_to_stderr(crate::host::own_environment().get("ENACT_LOG").map(String::as_str), usual);
}
