//! Reaches the daemon, starting it if nobody has.

use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Stdio;

use enact_proto::{DESKTOP_VARIABLES, Home, PROXY_VARIABLES, READY, Role, SOCKET_NAME, STARTED_BY_HOST, Start};

use crate::{desktop, is_from_a_host, needs_daemon};

/// The daemon keeps these, `ENACT_*`, the proxy, and what finds the desktop.
const KEPT: [&str; 6] = ["HOME", "USER", "LOGNAME", "PATH", "LANG", "XDG_CONFIG_HOME"];

/// A connection to the daemon, or why there can be none.
pub fn reach(home: &Home, enactd: &Path, call: &Start) -> Result<UnixStream, String> {
    let is_absent = |cause: &io::Error| matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused);
    let started = || {
        // Racing clients take turns here, and all but the first then find a daemon.
        let turn = home.lock_file("start.lock")?;
        turn.lock()?;
        connect(home).or_else(|_| start(home, enactd, is_from_a_host(call)).and_then(|()| connect(home)))
    };
    match connect(home) {
        // A daemon would keep the sandbox's limits, and fail every later caller.
        Err(cause) if is_absent(&cause) && call.is_sandboxed => Err("no daemon is started inside a sandbox".into()),
        Err(cause) if is_absent(&cause) && needs_daemon(call) => {
            started().map_err(|cause| format!("the daemon did not start: {cause}"))
        }
        Err(cause) if is_absent(&cause) => Err("no daemon is listening".into()),
        connected => connected.map_err(|cause| format!("the socket cannot be used: {cause}")),
    }
}

pub fn connect(home: &Home) -> io::Result<UnixStream> {
    match UnixStream::connect(home.socket()) {
        // A socket's address is about 100 bytes at most, but a relative one works at any depth.
        Err(cause) if cause.kind() == ErrorKind::InvalidInput => {
            let here = std::fs::File::open(".")?;
            std::env::set_current_dir(home.run_folder())?;
            let connected = UnixStream::connect(SOCKET_NAME);
            rustix::process::fchdir(here)?;
            connected
        }
        connected => connected,
    }
}

fn start(home: &Home, enactd: &Path, is_for_a_host: bool) -> io::Result<()> {
    let is_kept = |name: &str| {
        name.starts_with("ENACT_")
            || [&KEPT[..], &DESKTOP_VARIABLES, &PROXY_VARIABLES].iter().any(|list| list.contains(&name))
    };
    let mut command = Role::Serve.command(enactd);
    command
        .env_clear()
        .envs(std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_kept)))
        .env("ENACT_HOME", home.path());
    if is_for_a_host {
        command.envs(desktop::recall(home)).env(STARTED_BY_HOST, "1");
    } else {
        desktop::remember(home);
    }
    let daemon = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    // Only the daemon can read gateway.toml, so it is offered every variable and keeps those named there.
    let offered =
        std::env::vars_os().flat_map(|(name, value)| [name.as_bytes(), b"=", value.as_bytes(), b"\0"].concat());
    daemon.stdin.expect("it is piped").write_all(&offered.collect::<Vec<u8>>()).ok();
    let mut said = String::new();
    BufReader::new(daemon.stdout.expect("it is piped")).read_line(&mut said)?;
    match said.trim_end() {
        READY => Ok(()),
        "" => Err(io::Error::other("it ended without a word; see `enact daemon logs`")),
        cause => Err(io::Error::other(cause.to_owned())),
    }
}
