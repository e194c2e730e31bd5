//! Writing a file whole, or not at all.

use std::io::Write;
use std::path::Path;

use enact_contract::{Code, Error, Result};

/// Whole or not at all, and with the permissions that it had, since the file may hold a person's edits. None removes it.
pub fn replace(path: &Path, bytes: Option<&[u8]>) -> Result<()> {
    let replace = || {
        let Some(bytes) = bytes else { return if path.exists() { std::fs::remove_file(path) } else { Ok(()) } };
        let folder = path.parent().unwrap_or(path);
        std::fs::create_dir_all(folder)?;
        let mut file = tempfile::Builder::new()
            .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666))
            .tempfile_in(folder)?;
        path.metadata().map_or(Ok(()), |found| file.as_file().set_permissions(found.permissions()))?;
        file.write_all(bytes)?;
        file.persist(path).map(drop).map_err(|refused| refused.error)
    };
    replace().map_err(|cause| Error::invalid(format!("{} cannot be written: {cause}", path.display())))
}

/// Replaces a file whole, readable by its owner alone.
pub fn write_private(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        // A file kept elsewhere and linked here, as dotfiles often are, stays linked.
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let folder = path.parent().unwrap_or(&path);
        std::fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        std::io::Write::write_all(&mut file, bytes)?;
        file.as_file().sync_all()?;
        file.persist(&path).map(drop).map_err(std::io::Error::from)
    };
    write().map_err(|cause| Code::Unavailable.error(format!("{} cannot be written: {cause}", path.display())))
}

pub fn absent_is_none<T>(result: std::io::Result<T>) -> std::io::Result<Option<T>> {
    match result {
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
