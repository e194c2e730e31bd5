//! What the watcher remembers across restarts, in sled. It is only a cache: the gateway is the record.

use std::panic::catch_unwind;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use enact_contract::run::RunView;

const CURSOR_KEY: &str = "cursor";
const RUN_PREFIX: &str = "run/";

/// Without a database it remembers nothing, which costs at most a repeated notification.
///
/// Once used, sled's threads wake every second for good. So it is opened only for a run that is worth remembering.
#[derive(Default)]
pub struct Memory {
    folder: Option<PathBuf>,
    db: OnceLock<Option<sled::Db>>,
}

impl Memory {
    /// Blocks.
    pub fn recall(folder: PathBuf) -> Self {
        let db = if folder.exists() { Self::open(&folder).into() } else { OnceLock::new() };
        Memory { folder: Some(folder), db }
    }

    fn opened(&self) -> Option<&sled::Db> {
        self.db.get()?.as_ref()
    }

    /// A damaged folder is moved aside, and a new one started.
    fn open(folder: &Path) -> Option<sled::Db> {
        let open = || {
            // No flush timer, since an idle daemon must not wake.
            let config =
                sled::Config::new().path(folder).cache_capacity(8 << 20).segment_size(64 << 10).flush_every_ms(None);
            let opened = catch_unwind(std::panic::AssertUnwindSafe(|| {
                config.open().and_then(|db| db.iter().try_for_each(|entry| entry.map(drop)).map(|()| db))
            }));
            opened.map_or(Err("it panicked".to_owned()), |opened| opened.map_err(|cause| cause.to_string()))
        };
        let opened = open().or_else(|cause| {
            // The daemon before this one may not have exited yet, and that is no damage.
            if cause.contains("could not acquire lock") {
                return Err(cause);
            }
            let aside = folder.with_extension("damaged");
            tracing::warn!("{} is moved to {}: {cause}", folder.display(), aside.display());
            std::fs::remove_dir_all(&aside).or_else(|_| std::fs::remove_file(&aside)).ok();
            std::fs::rename(folder, aside).map_err(|cause| cause.to_string()).and_then(|()| open())
        });
        opened.inspect_err(|cause| tracing::warn!("runs will not be remembered across a restart: {cause}")).ok()
    }

    pub fn cursor(&self) -> Option<i64> {
        serde_json::from_slice(&self.opened()?.get(CURSOR_KEY).ok()??).ok()
    }

    /// The open runs, as they were last seen.
    pub fn runs(&self) -> Vec<RunView> {
        self.opened()
            .into_iter()
            .flat_map(|db| db.scan_prefix(RUN_PREFIX).values())
            .filter_map(|run| serde_json::from_slice(&run.ok()?).ok())
            .collect()
    }

    /// Blocks.
    pub fn keep(&self, cursor: i64, changed: &[RunView]) {
        let Some(db) = self.db.get_or_init(|| Self::open(self.folder.as_ref()?)) else { return };
        let mut batch = sled::Batch::default();
        batch.insert(CURSOR_KEY, cursor.to_string().into_bytes());
        for run in changed {
            let key = format!("{RUN_PREFIX}{}", run.id).into_bytes();
            // The reason is a system's text, and this file is not encrypted.
            match serde_json::to_vec(&RunView { reason: None, ..run.clone() }).ok().filter(|_| run.state.is_open()) {
                Some(json) => batch.insert(key, json),
                None => batch.remove(key),
            }
        }
        if let Err(cause) = db.apply_batch(batch).and_then(|()| db.flush()) {
            tracing::warn!("runs were not remembered: {cause}");
        }
    }

    /// For a daemon that is leaving.
    pub fn remove_if_empty(&self) {
        if let Some(folder) = self.folder.as_ref().filter(|_| self.opened().is_some() && self.runs().is_empty()) {
            std::fs::remove_dir_all(folder).ok();
        }
    }
}
