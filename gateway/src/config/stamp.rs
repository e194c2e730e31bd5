//! Telling that a file has changed, without reading it.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// Differs once a file has been changed, replaced or removed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Stamp(u64, u64, i64, i64);

impl Stamp {
    pub fn of(path: &Path) -> Self {
        std::fs::metadata(path)
            .map(|file| Stamp(file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
            .unwrap_or_default()
    }
}
