//! The registry of plugins. What a call needs is loaded when first asked for, and kept until the catalog changes.

mod browse;
mod install;
mod recalibrate;
mod risks;
mod search;
mod skills;
mod smoke;
mod versions;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::Hash;
use std::sync::{Arc, Mutex};

use enact_contract::Result;
use enact_contract::apps::App;
use enact_contract::manifest::{Command, Head, MAX_COMMAND_WORDS};
use enact_contract::request::ApiIndex;
use enact_contract::risk::Risk;

pub use self::install::{Installation, package_digest};
use self::recalibrate::Calibrations;
pub use self::recalibrate::Recalibration;
pub use self::smoke::{Ground, verdict};
use crate::Gateway;
use crate::api::{Caller, Group};
use crate::bell::{Bell, Tone};
use crate::calls::Target;
use crate::store::{Row, Sql, sql};
use crate::systems::Secret;

pub struct Registered {
    /// The digest of the package that it came in.
    pub package: String,
    pub command: Arc<Command>,
    /// Published and not promoted, and so not for production.
    pub is_on_trial: bool,
}

pub struct Cache {
    bell: Bell,
    current: Mutex<(Tone, Arc<Known>)>,
}

/// What has been loaded since the last change.
#[derive(Default)]
pub struct Known {
    /// Of the versions in use, and of those on trial.
    commands: [Memo<String, Arc<Registered>>; 2],
    stamp: Memo<(), Arc<str>>,
    on_trial: Memo<(), Arc<HashSet<String>>>,
    calibrations: Memo<(), Arc<Calibrations>>,
    pub systems: Memo<(), Arc<HashMap<String, BTreeSet<String>>>>,
    /// By a token's hash, with when it was read.
    pub callers: Memo<String, (tokio::time::Instant, Arc<Caller>)>,
    /// Users' own credentials, by user and account.
    pub connections: Memo<(String, String), Option<(i64, Secret)>>,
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
fn load(row: &Row, calibrations: &Calibrations) -> Result<Command> {
    let mut command = Command::load(&Head::load(&row.json(1)?)?, &row.text(2)?, &row.json(3)?)?;
    command.recalibrate(|step| calibrations.of(step));
    Arc::make_mut(&mut command.usage).package = row.get(0)?;
    Ok(command)
}

impl Gateway {
    /// The command that `words` start with: of the version on trial where the call stays out of production, else of
    /// the promoted one.
    pub(crate) async fn command_for(
        &self,
        caller: &Caller,
        words: &[impl AsRef<str>],
        env: Option<&str>,
    ) -> Result<Option<Arc<Registered>>> {
        let words: Vec<&str> = words.iter().map(AsRef::as_ref).collect();
        let load = async {
            let rows = self.store.rows(sql!("SELECT name FROM plugins WHERE trial <> package")).await?;
            rows.iter().map(|row| row.text(0)).collect::<Result<_>>().map(Arc::new)
        };
        if words.is_empty() || !self.catalog.known().on_trial.or_load((), load).await?.contains(words[0]) {
            return self.command(&words, false).await;
        }
        let (trial, settings) = (self.command(&words, true).await?, self.config.current()?);
        let stays_out = |trial: &Arc<Registered>| {
            Target::for_caller(caller, &settings, &trial.command, env).is_ok_and(|target| !target.is_production())
        };
        if trial.as_ref().is_some_and(stays_out) { Ok(trial) } else { Ok(self.command(&words, false).await?.or(trial)) }
    }

    async fn command(&self, words: &[&str], on_trial: bool) -> Result<Option<Arc<Registered>>> {
        let known = self.catalog.known();
        let commands = &known.commands[usize::from(on_trial)];
        let ends = || (2..=MAX_COMMAND_WORDS + 1).map(|end| end.min(words.len()));
        if words.len() < 2 {
            return Ok(None);
        }
        if let Some(found) = ends().find_map(|end| commands.get(&words[..end].join(" "))) {
            return Ok(Some(found));
        }
        let names = ends().map(|end| words[1..end].join(" ").into());
        let query = Sql::fixed(
            "SELECT digest, head, commands.name, source, trial FROM plugins
             JOIN packages ON digest = CASE WHEN $2 = 1 THEN trial ELSE plugins.package END
             JOIN commands ON commands.package = digest WHERE plugins.name = $1 AND commands.name IN ($3, $4, $5, $6)",
            [words[0].into(), on_trial.into()].into_iter().chain(names).collect(),
        );
        let Some(row) = self.store.one(query).await? else { return Ok(None) };
        let (package, mut command) = (row.text(0)?, load(&row, &*self.calibrations().await?)?);
        let is_on_trial = row.get::<Option<String>>(4)?.as_ref() == Some(&package);
        Arc::make_mut(&mut command.usage).is_on_trial = is_on_trial;
        let command = Arc::new(command);
        Ok(Some(commands.keep(command.usage.name.clone(), Arc::new(Registered { package, command, is_on_trial }))))
    }

    /// A command as it was when a run started, whatever has been installed since.
    pub(crate) async fn command_in(&self, package: &str, full_name: &str) -> Result<Arc<Command>> {
        let words: Vec<&str> = full_name.split(' ').collect();
        if let Some(current) = self.command(&words, false).await?.filter(|current| current.package == package) {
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
        load(&row, &*self.calibrations().await?).map(Arc::new)
    }
}
