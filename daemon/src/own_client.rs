//! Where this installation's `enact` is, for the programs that Enact starts.

use std::ffi::OsString;
use std::path::PathBuf;

use enact_contract::{Error, Result};

/// The `enact` beside this program; or this program, which does the same.
pub fn client() -> PathBuf {
    let enactd = enact_proto::own_program();
    Some(enactd.with_file_name("enact")).filter(|client| client.exists()).unwrap_or(enactd)
}

/// A `PATH` whose `enact` is this one, whatever else is installed.
pub fn search_path(usual: Option<&String>) -> Result<OsString> {
    let own = client().parent().map(PathBuf::from);
    std::env::join_paths(own.into_iter().chain(usual.into_iter().flat_map(std::env::split_paths)))
        .map_err(Error::internal)
}
