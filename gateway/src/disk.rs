//! The gateway's own folder.

use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use enact_contract::{Code, Error, Result};

pub fn make_private_folder(path: &Path) -> Result<()> {
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(|cause| unusable(path, cause))
}

pub fn unusable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Code::Unavailable.error(format!("{} cannot be used: {cause}", path.display()))
}

/// The file's bytes, which `first` gives if it does not exist. Of several racing processes, one wins.
pub fn read_or_create(path: &Path, first: impl FnOnce() -> Vec<u8>) -> Result<Vec<u8>> {
    let create = || {
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        std::io::Write::write_all(&mut file, &first())?;
        file.as_file().sync_all()?;
        match file.persist_noclobber(path) {
            Err(lost) if lost.error.kind() != std::io::ErrorKind::AlreadyExists => Err(lost.error),
            _ => std::fs::read(path),
        }
    };
    match std::fs::read(path) {
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => create(),
        read => read,
    }
    .map_err(|cause| unusable(path, cause))
}
