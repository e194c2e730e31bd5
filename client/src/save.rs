//! A download: written to a hidden file beside its target, then published whole or not at all.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::{Component, Path};

use rustix::fs::{AtFlags, Mode, OFlags, RenameFlags};
use rustix::io::Errno;
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::workspace::Reach;

/// Dropping it removes the hidden file.
pub struct Download {
    /// Held open, so that the file lands in the folder that was checked whatever becomes of its path.
    folder: File,
    name: OsString,
    hidden_name: String,
    hidden: File,
    written: io::Result<()>,
    signals: [Signal; 3],
}

impl Download {
    /// A path that the caller did not give must be a plain name in their folder.
    pub fn begin(path: &str, was_given: bool, reach: Reach) -> io::Result<Self> {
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
        let (Some(folder), Some(name), false) = (target.parent(), target.file_name(), path.ends_with('/')) else {
            return Err(if target.exists() {
                ErrorKind::AlreadyExists.into()
            } else {
                io::Error::other("it has no file name")
            });
        };
        let folder = reach.open_folder_for(&Path::new(".").join(folder), name)?;
        // A symbolic link counts, even one that leads nowhere.
        if rustix::fs::statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW).is_ok() {
            return Err(ErrorKind::AlreadyExists.into());
        }
        let signals =
            [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?, signal(SignalKind::hangup())?];
        let hidden_name = format!(".enact-{:016x}", getrandom::u64().expect("the system has randomness"));
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let hidden = rustix::fs::openat(&folder, &hidden_name, flags, Mode::from_raw_mode(0o666))?.into();
        Ok(Download { folder, name: name.to_owned(), hidden_name, hidden, written: Ok(()), signals })
    }

    /// A failure, such as a full disk, is kept for `publish` to report.
    pub fn write(&mut self, data: &[u8]) {
        if self.written.is_ok() {
            self.written = self.hidden.write_all(data);
        }
    }

    pub fn publish(mut self) -> io::Result<()> {
        std::mem::replace(&mut self.written, Ok(()))?;
        let (folder, hidden_name, name) = (&self.folder, &self.hidden_name, &self.name);
        match rustix::fs::renameat_with(folder, hidden_name, folder, name, RenameFlags::NOREPLACE) {
            // NFS has no such rename. A link never replaces a file either.
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {
                Ok(rustix::fs::linkat(folder, hidden_name, folder, name, AtFlags::empty())?)
            }
            renamed => Ok(renamed?),
        }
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

impl Drop for Download {
    fn drop(&mut self) {
        rustix::fs::unlinkat(&self.folder, &self.hidden_name, AtFlags::empty()).ok();
    }
}
