//! A download: written to a hidden file beside its target, then published whole or not at all.

use std::fs::Permissions;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use tempfile::NamedTempFile;
use tokio::signal::unix::{Signal, SignalKind, signal};

/// Dropping it removes the hidden file.
pub struct Download {
    target: PathBuf,
    hidden: NamedTempFile,
    written: io::Result<()>,
    signals: [Signal; 3],
}

impl Download {
    /// A path that the caller did not give must be a plain name in their folder.
    pub fn begin(path: &str, was_given: bool) -> io::Result<Self> {
        let target = Path::new(path);
        if path == "-" {
            return Err(io::Error::other("--output cannot be standard output; for a file named -, write ./-"));
        }
        if target.components().any(|part| part == Component::ParentDir) {
            return Err(io::Error::other("it climbs with `..`"));
        }
        if !was_given && (path.contains('/') || path.starts_with('.')) {
            return Err(io::Error::other("it is not a path that you gave"));
        }
        // A symbolic link counts, even one that leads nowhere.
        if target.symlink_metadata().is_ok() {
            return Err(ErrorKind::AlreadyExists.into());
        }
        let folder =
            target.parent().filter(|_| !path.ends_with('/')).ok_or_else(|| io::Error::other("it has no file name"))?;
        let signals =
            [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?, signal(SignalKind::hangup())?];
        let hidden = tempfile::Builder::new()
            .prefix(".enact-")
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(Path::new(".").join(folder));
        Ok(Download {
            target: target.to_owned(),
            hidden: hidden.map_err(|cause| cause.kind())?,
            written: Ok(()),
            signals,
        })
    }

    /// A failure, such as a full disk, is kept for `publish` to report.
    pub fn write(&mut self, data: &[u8]) {
        if self.written.is_ok() {
            self.written = self.hidden.as_file_mut().write_all(data);
        }
    }

    pub fn publish(self) -> io::Result<()> {
        self.written?;
        self.hidden.persist_noclobber(&self.target).map(drop).map_err(|refused| refused.error)
    }

    /// The exit code that goes with the signal.
    pub async fn interrupted(&mut self) -> u8 {
        let [interrupt, terminate, hangup] = &mut self.signals;
        tokio::select! {
            _ = interrupt.recv() => 130,
            _ = terminate.recv() => 143,
            _ = hangup.recv() => 129,
        }
    }
}
