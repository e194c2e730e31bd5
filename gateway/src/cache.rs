//! What calls need of the records: loaded when first asked for, and kept until any process changes them.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::Hash;
use std::sync::{Arc, Mutex};

use enact_contract::Result;
use enact_contract::apps::App;
use enact_contract::manifest::Command;
use enact_contract::request::ApiIndex;
use enact_contract::risk::Risk;

use crate::api::Group;
use crate::catalog::{Calibrations, Searchable, StoredRisk};
use crate::change_file::{ChangeFile, Version};
use crate::policy::Caller;
use crate::systems::Secret;

pub struct Cache {
    change_file: ChangeFile,
    current: Mutex<(Version, Arc<Known>)>,
}

/// What has been loaded since the last change.
#[derive(Default)]
pub struct Known {
    /// Of the versions in use, and of those on trial.
    pub commands: [Memo<String, Arc<Command>>; 2],
    pub stamp: Memo<(), Arc<str>>,
    pub on_trial: Memo<(), Arc<HashSet<String>>>,
    pub calibrations: Memo<(), Arc<Calibrations>>,
    pub systems: Memo<(), Arc<HashMap<String, BTreeSet<String>>>>,
    /// By a token's hash, with when it was read.
    pub callers: Memo<String, (tokio::time::Instant, Arc<Caller>)>,
    /// Users' own credentials, by user and account.
    pub connections: Memo<(String, String), Option<(i64, Secret)>>,
    pub groups: Memo<String, Arc<Group>>,
    pub searchable: Memo<(), Arc<Searchable>>,
    pub riskier: Memo<(String, String, Risk), Arc<ApiIndex<StoredRisk>>>,
    /// By what was asked: a name, a repository or a binding.
    pub apps: Memo<(&'static str, String), Arc<[Arc<App>]>>,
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

impl Cache {
    pub fn new(change_file: ChangeFile) -> Self {
        Cache { current: Mutex::new((change_file.version(), Arc::default())), change_file }
    }

    /// A change by any process holds for the very next command.
    pub fn known(&self) -> Arc<Known> {
        let version = self.change_file.version();
        let mut current = self.current.lock().expect("no holder panics");
        if current.0 != version {
            *current = (version, Arc::default());
        }
        current.1.clone()
    }

    pub fn forget(&self) {
        self.current.lock().expect("no holder panics").1 = Arc::default();
    }

    pub fn changed(&self) {
        *self.current.lock().expect("no holder panics") = (self.change_file.mark_changed(), Arc::default());
    }
}
