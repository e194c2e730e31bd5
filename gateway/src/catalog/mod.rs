//! The registry of plugins. What a call needs is loaded when first asked for, and kept until the catalog changes.

mod browse;
mod install;
mod risks;
mod search;

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex};

use enact_contract::Result;
use enact_contract::apps::App;
use enact_contract::manifest::{Command, Head, MAX_COMMAND_WORDS};
use enact_contract::request::ApiIndex;
use enact_contract::risk::Risk;

pub use self::install::Installation;
use crate::Gateway;
use crate::api::Group;
use crate::bell::{Bell, Tone};
use crate::store::{Row, Sql, sql};

pub struct Registered {
    /// The digest of the package that it came in.
    pub package: String,
    pub command: Arc<Command>,
}

pub struct Cache {
    bell: Bell,
    current: Mutex<(Tone, Arc<Known>)>,
}

/// What has been loaded since the last change.
#[derive(Default)]
pub struct Known {
    commands: Memo<String, Arc<Registered>>,
    groups: Memo<String, Arc<Group>>,
    searchable: Memo<(), Arc<search::Searchable>>,
    riskier: Memo<(String, String, Risk), Arc<ApiIndex<risks::StoredRisk>>>,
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
    fn get(&self, key: &K) -> Option<V> {
        self.0.lock().expect("no holder panics").get(key).cloned()
    }

    fn keep(&self, key: K, value: V) -> V {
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
    pub fn new(bell: Bell) -> Self {
        Cache { current: Mutex::new((bell.tone(), Arc::default())), bell }
    }

    /// A change by any process holds for the very next command.
    pub fn known(&self) -> Arc<Known> {
        let tone = self.bell.tone();
        let mut current = self.current.lock().expect("no holder panics");
        if current.0 != tone {
            *current = (tone, Arc::default());
        }
        current.1.clone()
    }

    pub fn forget(&self) {
        self.current.lock().expect("no holder panics").1 = Arc::default();
    }

    pub fn changed(&self) {
        *self.current.lock().expect("no holder panics") = (self.bell.ring(), Arc::default());
    }
}

/// Columns: the package's digest, its head, the command's name and its source.
fn registered(row: &Row) -> Result<Registered> {
    let command = Command::load(&Head::load(&row.json(1)?)?, &row.text(2)?, &row.json(3)?)?;
    Ok(Registered { package: row.get(0)?, command: Arc::new(command) })
}

impl Gateway {
    /// The installed command that `words` start with.
    pub(crate) async fn command(&self, words: &[impl AsRef<str>]) -> Result<Option<Arc<Registered>>> {
        let words: Vec<&str> = words.iter().map(AsRef::as_ref).collect();
        let known = self.catalog.known();
        let ends = || (2..=MAX_COMMAND_WORDS + 1).map(|end| end.min(words.len()));
        if words.len() < 2 {
            return Ok(None);
        }
        if let Some(found) = ends().find_map(|end| known.commands.get(&words[..end].join(" "))) {
            return Ok(Some(found));
        }
        let names = ends().map(|end| words[1..end].join(" ").into());
        let query = Sql::fixed(
            "SELECT digest, head, commands.name, source FROM plugins JOIN packages ON digest = plugins.package
             JOIN commands ON commands.package = digest WHERE plugins.name = $1 AND commands.name IN ($2, $3, $4, $5)",
            [words[0].into()].into_iter().chain(names).collect(),
        );
        let found = self.store.one(query).await?.as_ref().map(registered).transpose()?;
        Ok(found.map(|found| known.commands.keep(found.command.usage.name.clone(), Arc::new(found))))
    }

    /// A command as it was when a run started, whatever has been installed since.
    pub(crate) async fn command_in(&self, package: &str, full_name: &str) -> Result<Arc<Command>> {
        let words: Vec<&str> = full_name.split(' ').collect();
        if let Some(current) = self.command(&words).await?.filter(|current| current.package == package) {
            return Ok(current.command.clone());
        }
        let query = sql!(
            "SELECT digest, head, name, source FROM packages JOIN commands ON package = digest WHERE digest = $1 AND name = $2",
            package,
            words[1..].join(" ")
        );
        let row =
            self.store.one(query).await?.ok_or_else(|| {
                enact_contract::Code::NotRegistered.error(format!("the plugin of `{full_name}` is gone"))
            })?;
        Ok(registered(&row)?.command)
    }
}
