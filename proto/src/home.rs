//! `ENACT_HOME`, which alone decides where the socket is.

use std::fs::{DirBuilder, File, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

pub const SOCKET_NAME: &str = "daemon.sock";

#[derive(Clone, Debug)]
pub struct Home(PathBuf);

pub fn is_same_user(uid: u32) -> bool {
    uid == rustix::process::geteuid().as_raw()
}

impl Home {
    pub fn from_env() -> io::Result<Self> {
        Self::below(std::env::home_dir)
    }

    /// For the client. Without `HOME` it leaves the call to `enactd`, since looking a user up links in much of libc.
    pub fn from_variables() -> io::Result<Self> {
        Self::below(|| Self::variable("HOME"))
    }

    #[expect(clippy::disallowed_methods, reason = "read once, as the process starts")]
    fn variable(name: &str) -> Option<PathBuf> {
        std::env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from)
    }

    fn below(user_home: impl FnOnce() -> Option<PathBuf>) -> io::Result<Self> {
        let path = Self::variable("ENACT_HOME").or_else(|| Some(user_home()?.join(".enact")));
        std::path::absolute(path.ok_or_else(|| io::Error::other("there is no home folder; set ENACT_HOME"))?).map(Home)
    }

    /// For remote mode, which keeps nothing and may have no home at all.
    pub fn nowhere() -> Self {
        Home("/dev/null/enact".into())
    }

    pub fn at(path: PathBuf) -> Self {
        Home(path)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    /// Holds the socket and the locks.
    pub fn run_folder(&self) -> PathBuf {
        self.join("run")
    }

    pub fn socket(&self) -> PathBuf {
        self.run_folder().join(SOCKET_NAME)
    }

    /// Opens a lock file in the run folder, which is made private to this user first.
    pub fn lock_file(&self, name: &str) -> io::Result<File> {
        let folder = self.run_folder();
        DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        let found = folder.metadata()?;
        if !is_same_user(found.uid()) {
            return Err(io::Error::other(format!("{} belongs to another user", folder.display())));
        }
        if found.mode() & 0o077 != 0 {
            std::fs::set_permissions(&folder, Permissions::from_mode(0o700))?;
        }
        File::options().write(true).create(true).truncate(false).open(folder.join(name))
    }
}
