//! Tells the other processes on the same folder that something changed, with no query and no polling.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use enact_contract::Result;
use notify::Watcher;

pub type Version = [u8; 8];

/// A file that holds a new random version after each change.
pub struct ChangeFile {
    file: File,
    path: PathBuf,
}

impl ChangeFile {
    pub fn open(folder: &Path, name: &str) -> Result<Self> {
        let path = folder.join(name);
        let file = File::options().read(true).write(true).create(true).truncate(false).open(&path);
        Ok(ChangeFile { file: file.map_err(|cause| crate::disk::unusable(&path, cause))?, path })
    }

    pub fn mark_changed(&self) -> Version {
        let version = crate::vault::random();
        // macOS tells a watcher of a write only when its file is closed.
        let written = match cfg!(target_os = "macos") {
            true => File::options().write(true).open(&self.path).and_then(|file| file.write_all_at(&version, 0)),
            false => self.file.write_all_at(&version, 0),
        };
        if let Err(cause) = written {
            tracing::error!("other processes were not told of a change: {cause}");
        }
        version
    }

    pub fn version(&self) -> Version {
        let mut version = Version::default();
        // Before the first change, the file is empty.
        self.file.read_exact_at(&mut version, 0).ok();
        version
    }

    /// Calls `heard` whenever it may have changed, for as long as the result lives.
    pub fn listen(&self, heard: impl Fn() + Send + 'static) -> notify::Result<notify::RecommendedWatcher> {
        let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            if !event.is_ok_and(|event| event.kind.is_access()) {
                heard();
            }
        })?;
        watcher.watch(self.path.parent().expect("it is in a folder"), notify::RecursiveMode::NonRecursive)?;
        Ok(watcher)
    }
}
