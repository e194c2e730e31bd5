//! What the client and the daemon say to each other, and where they meet.

mod agent;
mod home;
mod role;

use std::os::unix::fs::MetadataExt;
use std::path::Path;

pub use crate::agent::{CLAUDE_SANDBOX, DESKTOP_VARIABLES, HOST_VARIABLES, STARTED_BY_HOST};
pub use crate::generated::*;
pub use crate::home::{Home, SOCKET_NAME, is_same_user};
pub use crate::role::{Handover, READY, Role};

#[allow(clippy::all, reason = "generated")]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/enact.rs"));
}

/// Well under gRPC's limit on a message.
pub const CHUNK_BYTES: usize = 256 << 10;

/// The client adds it to what a call carries: its parent's process id.
pub const PARENT_VARIABLE: &str = "ENACT_PARENT";
/// The proxy settings that the daemon keeps, and that `doctor` compares with the caller's.
pub const PROXY_VARIABLES: [&str; 8] =
    ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy", "NO_PROXY", "no_proxy"];

/// The file of this program, and not a link to it: its fellows are beside the file.
pub fn own_program() -> std::path::PathBuf {
    let program = std::env::current_exe().unwrap_or_default();
    if cfg!(target_os = "linux") { program } else { program.canonicalize().unwrap_or(program) }
}

impl Build {
    pub fn of(enactd: &Path) -> Self {
        let modified = enactd.metadata().map(|file| file.mtime() * 1_000_000_000 + file.mtime_nsec());
        Build { version: env!("CARGO_PKG_VERSION").to_owned(), modified_nanos: modified.unwrap_or(0) }
    }
}

impl From<from_client::Message> for FromClient {
    fn from(message: from_client::Message) -> Self {
        FromClient { message: Some(message) }
    }
}

impl From<from_daemon::Message> for FromDaemon {
    fn from(message: from_daemon::Message) -> Self {
        FromDaemon { message: Some(message) }
    }
}
