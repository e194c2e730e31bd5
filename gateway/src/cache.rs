//! What calls need of the records: loaded when first asked for, and kept until any process changes them.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex};

use enact_contract::Result;

use crate::change_file::{ChangeFile, Version};
use crate::store::Store;

/// Says when the parts must forget what they have loaded.
pub struct Cache {
    change_file: ChangeFile,
    /// The file's version as last seen, and how often all has been forgotten.
    current: Mutex<(Version, u64)>,
}

/// What one part has loaded since the last change.
pub struct Cached<T> {
    cache: Arc<Cache>,
    current: Mutex<(u64, Arc<T>)>,
}

pub struct Memo<K, V>(Mutex<HashMap<K, V>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Memo(Mutex::default())
    }
}

impl<K: Hash + Eq, V: Clone> Memo<K, V> {
    pub fn get(&self, key: &K) -> Option<V> {
        self.0.lock().expect("no holder panics").get(key).cloned()
    }

    pub fn keep(&self, key: K, value: V) -> V {
        const MOST: usize = 4096;
        let mut kept = self.0.lock().expect("no holder panics");
        if kept.len() >= MOST {
            kept.clear();
        }
        kept.insert(key, value.clone());
        value
    }

    pub async fn or_load(&self, key: K, load: impl Future<Output = Result<V>>) -> Result<V> {
        match self.get(&key) {
            Some(value) => Ok(value),
            None => Ok(self.keep(key, load.await?)),
        }
    }
}

impl<T: Default> Cached<T> {
    pub fn new(cache: &Arc<Cache>) -> Self {
        Cached { cache: cache.clone(), current: Mutex::default() }
    }

    /// A change by any process holds for the very next command.
    pub fn known(&self) -> Arc<T> {
        let generation = self.cache.generation();
        let mut current = self.current.lock().expect("no holder panics");
        if current.0 < generation {
            *current = (generation, Arc::default());
        }
        current.1.clone()
    }
}

impl Cache {
    pub fn new(change_file: ChangeFile) -> Self {
        Cache { current: Mutex::new((change_file.version(), 0)), change_file }
    }

    fn generation(&self) -> u64 {
        let version = self.change_file.version();
        let mut current = self.current.lock().expect("no holder panics");
        if current.0 != version {
            *current = (version, current.1 + 1);
        }
        current.1
    }

    pub fn forget(&self) {
        self.current.lock().expect("no holder panics").1 += 1;
    }

    /// After a change to the catalog, apps, users or tokens: every process and replica forgets what it knew.
    pub async fn changed(&self, store: &Store) {
        self.change_file.mark_changed();
        self.forget();
        if let Some(postgres) = store.postgres() {
            postgres.signal("catalog".to_owned()).await;
        }
    }
}
