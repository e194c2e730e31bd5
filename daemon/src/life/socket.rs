//! The socket, and the lifetime lock whose holder alone may create or remove it. No process id is trusted.

use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use enact_proto::{Home, SOCKET_NAME, is_same_user};
use notify::Watcher;
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::Notify;

use crate::host::LOCK_FILE;

/// How long a new daemon waits for an old one to drain. After that, the call runs in one process.
const PATIENCE: Duration = Duration::from_secs(3);

pub enum Claim {
    Won(File),
    /// Another daemon holds the lock, and listens.
    Served,
}

/// It also moves into the run folder, where the socket has a short address however long the home's is.
pub fn claim(home: &Home) -> io::Result<Claim> {
    let lock = home.lock_file(LOCK_FILE)?;
    std::env::set_current_dir(home.run_folder())?;
    let started = Instant::now();
    loop {
        match lock.try_lock() {
            Ok(()) => return Ok(Claim::Won(lock)),
            Err(TryLockError::Error(cause)) => return Err(cause),
            Err(_) if std::os::unix::net::UnixStream::connect(SOCKET_NAME).is_ok() => return Ok(Claim::Served),
            Err(_) if started.elapsed() > PATIENCE => {
                return Err(io::Error::other("another daemon is still running, and does not listen"));
            }
            Err(_) => std::thread::sleep(Duration::from_millis(2)),
        }
    }
}

pub struct Socket {
    listener: UnixListener,
    folder: PathBuf,
    /// Told when something in the folder is removed.
    disturbed: Arc<Notify>,
    watcher: Option<notify::Result<notify::RecommendedWatcher>>,
}

fn listen() -> io::Result<UnixListener> {
    std::fs::remove_file(SOCKET_NAME).ok();
    UnixListener::bind(SOCKET_NAME)
}

impl Socket {
    pub fn bind(home: &Home) -> io::Result<Self> {
        Ok(Socket { listener: listen()?, folder: home.run_folder(), disturbed: Arc::default(), watcher: None })
    }

    /// The next connection from this user. None once the lock file is gone, since another daemon could then start.
    pub async fn accept(&mut self, lock: &File) -> Option<UnixStream> {
        loop {
            tokio::select! {
                accepted = self.listener.accept() => match accepted {
                    Ok((stream, _)) if stream.peer_cred().is_ok_and(|peer| is_same_user(peer.uid())) => return Some(stream),
                    Ok(_) => tracing::warn!("refused a connection from another user"),
                    Err(cause) => {
                        tracing::warn!("a connection was not accepted: {cause}");
                        tokio::time::sleep(Duration::from_millis(50)).await;
                    }
                },
                () = tokio::time::sleep(super::SETTLE), if self.watcher.is_none() => self.watch(),
                () = self.disturbed.notified() => {
                    if !self.is_locked_by(lock) {
                        return None;
                    }
                    if !Path::new(SOCKET_NAME).exists() {
                        self.listener = listen().ok()?;
                    }
                }
            }
        }
    }

    fn watch(&mut self) {
        let disturbed = self.disturbed.clone();
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            if !event.is_ok_and(|event| event.kind.is_access()) {
                disturbed.notify_one();
            }
        });
        let watcher = watcher
            .and_then(|mut watcher| watcher.watch(&self.folder, notify::RecursiveMode::NonRecursive).map(|()| watcher));
        if let Err(cause) = &watcher {
            tracing::warn!("the socket is not watched, so it will not come back if it is deleted: {cause}");
        }
        self.watcher = Some(watcher);
        self.disturbed.notify_one();
    }

    fn is_locked_by(&self, lock: &File) -> bool {
        let identity = |file: io::Result<std::fs::Metadata>| file.ok().map(|file| (file.dev(), file.ino()));
        identity(self.folder.join(LOCK_FILE).metadata()) == identity(lock.metadata())
    }

    pub fn close(self, lock: &File) {
        if self.is_locked_by(lock) {
            std::fs::remove_file(SOCKET_NAME).ok();
        }
    }
}
