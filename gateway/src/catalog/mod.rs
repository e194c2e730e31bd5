//! The catalog of plugins, and finding a command in it.

mod browse;
mod covering;
mod install;
mod maintainers;
mod recalibrate;
mod risks;
mod search;
mod skills;
mod versions;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use enact_contract::Result;
use enact_contract::manifest::{Command, Head, MAX_COMMAND_WORDS};
use enact_contract::request::ApiIndex;
use enact_contract::risk::Risk;

pub use self::install::{Installation, package_digest};
pub use self::recalibrate::{Calibrations, Recalibration};
pub use self::risks::StoredRisk;
pub use self::search::Searchable;
use crate::api::Group;
use crate::base::Base;
use crate::cache::{Cached, Memo};
use crate::clock::Clock;
use crate::policy::Caller;
use crate::store::{Row, Sql, Store, sql};
use crate::systems::{ConfigFile, Target};

/// Owns the plugins, with their versions, commands and risks.
pub struct Catalog {
    store: Arc<Store>,
    config: Arc<ConfigFile>,
    cache: Cached<Known>,
    clock: Clock,
    is_team: bool,
}

#[derive(Default)]
struct Known {
    /// Of the versions in use, and of those on trial.
    commands: [Memo<String, Arc<Command>>; 2],
    stamp: Memo<(), Arc<str>>,
    on_trial: Memo<(), Arc<HashSet<String>>>,
    calibrations: Memo<(), Arc<Calibrations>>,
    systems: Memo<(), Arc<HashMap<String, BTreeSet<String>>>>,
    /// By package.
    below_rule: Memo<String, Vec<serde_json::Value>>,
    groups: Memo<String, Arc<Group>>,
    searchable: Memo<(), Arc<Searchable>>,
    riskier: Memo<(String, String, Risk), Arc<ApiIndex<StoredRisk>>>,
}

impl Catalog {
    pub(crate) fn new(base: &Base) -> Arc<Self> {
        Arc::new(Catalog {
            store: base.store.clone(),
            config: base.config.clone(),
            cache: Cached::new(&base.cache),
            clock: base.clock.clone(),
            is_team: base.is_team,
        })
    }
}

/// Columns: the package's digest, its head, the command's name and its source.
fn load(row: &Row) -> Result<Command> {
    let mut command = Command::load(&Head::load(&row.json(1)?)?, &row.text(2)?, &row.json(3)?)?;
    Arc::make_mut(&mut command.usage).package = row.get(0)?;
    Ok(command)
}

impl Catalog {
    /// The command that `words` start with: of the version on trial where the call stays out of production, else of
    /// the promoted one.
    pub(crate) async fn command_for(
        &self,
        caller: &Caller,
        words: &[impl AsRef<str>],
        env: Option<&str>,
    ) -> Result<Option<Arc<Command>>> {
        let words: Vec<&str> = words.iter().map(AsRef::as_ref).collect();
        let load =
            async { self.store.texts(sql!("SELECT name FROM plugins WHERE trial <> package")).await.map(Arc::new) };
        if words.is_empty() || !self.cache.known().on_trial.or_load((), load).await?.contains(words[0]) {
            return self.command(&words, false).await;
        }
        let (trial, settings) = (self.command(&words, true).await?, self.config.current()?);
        let stays_out = |trial: &Arc<Command>| {
            Target::for_caller(caller, &settings, trial, env).is_ok_and(|target| !target.is_production())
        };
        if trial.as_ref().is_some_and(stays_out) { Ok(trial) } else { Ok(self.command(&words, false).await?.or(trial)) }
    }

    async fn command(&self, words: &[&str], on_trial: bool) -> Result<Option<Arc<Command>>> {
        let known = self.cache.known();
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
        let mut command = self.with_its_risks(load(&row)?).await?;
        let is_on_trial = row.get::<Option<String>>(4)?.as_ref() == Some(&command.usage.package);
        Arc::make_mut(&mut command.usage).is_on_trial = is_on_trial;
        Ok(Some(commands.keep(command.usage.name.clone(), Arc::new(command))))
    }

    /// A command as it was when a run started, whatever has been installed since.
    pub(crate) async fn command_in(&self, package: &str, full_name: &str) -> Result<Arc<Command>> {
        let words: Vec<&str> = full_name.split(' ').collect();
        if let Some(current) = self.command(&words, false).await?.filter(|current| current.usage.package == package) {
            return Ok(current);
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
        self.with_its_risks(load(&row)?).await.map(Arc::new)
    }
}
