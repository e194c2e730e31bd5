//! What the watcher remembers across restarts, in sled. It is only a cache: the gateway is the record.

use std::panic::catch_unwind;
use std::path::Path;

use enact_contract::run::RunView;

const CURSOR_KEY: &str = "cursor";
const RUN_PREFIX: &str = "run/";

/// Without a database it remembers nothing, which costs at most a repeated notification.
#[derive(Default)]
pub struct Memory(Option<sled::Db>);

impl Memory {
    /// Blocks. A damaged folder is moved aside, and a new one started.
    pub fn open(folder: &Path) -> Self {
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
            std::fs::remove_dir_all(&aside).ok();
            std::fs::rename(folder, aside).map_err(|cause| cause.to_string()).and_then(|()| open())
        });
        Memory(opened.inspect_err(|cause| tracing::warn!("runs will not be remembered across a restart: {cause}")).ok())
    }

    pub fn cursor(&self) -> Option<i64> {
        serde_json::from_slice(&self.0.as_ref()?.get(CURSOR_KEY).ok()??).ok()
    }

    /// The open runs, as they were last seen.
    pub fn runs(&self) -> Vec<RunView> {
        self.0
            .iter()
            .flat_map(|db| db.scan_prefix(RUN_PREFIX).values())
            .filter_map(|run| serde_json::from_slice(&run.ok()?).ok())
            .collect()
    }

    /// Blocks.
    pub fn keep(&self, cursor: i64, changed: &[RunView]) {
        let Some(db) = &self.0 else { return };
        let mut batch = sled::Batch::default();
        batch.insert(CURSOR_KEY, cursor.to_string().into_bytes());
        for run in changed {
            let key = format!("{RUN_PREFIX}{}", run.id).into_bytes();
            match serde_json::to_vec(run).ok().filter(|_| run.state.is_open()) {
                Some(json) => batch.insert(key, json),
                None => batch.remove(key),
            }
        }
        if let Err(cause) = db.apply_batch(batch).and_then(|()| db.flush()) {
            tracing::warn!("runs were not remembered: {cause}");
        }
    }
}
