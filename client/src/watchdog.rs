//! Notices a daemon that is stopped or frozen, which takes a connection and then never answers.

use std::io::{ErrorKind, Read, Write};
use std::time::Duration;

use enact_proto::Home;
use rustix::process::{Pid, Signal, kill_process};

const FIRST_LOOK: Duration = Duration::from_millis(500);
const LOOK_EVERY: Duration = Duration::from_secs(5);
/// A daemon on a busy machine may be slow, and giving up on it costs more than waking it.
const PATIENCE: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(5)];
/// What opens an HTTP/2 connection. A live server answers it at once, whatever else it is doing.
const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

/// Returns only if the daemon does not answer, even when it has been told to go on.
pub async fn until_silent(home: &Home, daemon: Option<Pid>) {
    tokio::time::sleep(FIRST_LOOK).await;
    loop {
        if is_silent(home, PATIENCE[0]) {
            daemon.map(|daemon| kill_process(daemon, Signal::CONT));
            if is_silent(home, PATIENCE[1]) {
                return;
            }
        }
        tokio::time::sleep(LOOK_EVERY).await;
    }
}

/// On a connection of its own. A daemon that takes none is draining, or else the call's own connection will say so.
fn is_silent(home: &Home, patience: Duration) -> bool {
    let answer = crate::launch::connect(home).and_then(|mut socket| {
        socket.set_read_timeout(Some(patience))?;
        socket.write_all(PREFACE)?;
        socket.read(&mut [0])
    });
    answer.is_err_and(|cause| matches!(cause.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut))
}
