//! `plugin risk`: a maintainer's own risk for an API, in place of what its manifest declares.

use std::collections::HashMap;
use std::sync::Arc;

use enact_contract::manifest::{Command, Step};
use enact_contract::request::Api;
use enact_contract::risk::Risk;
use enact_contract::run::Change;
use enact_contract::{Code, Error, Result};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Catalog;
use super::risks::StoredRisk;
use crate::amended::Amended;
use crate::invocation::Invocation;
use crate::policy::Caller;
use crate::store::{Batch, sql};

/// By system and API.
#[derive(Clone, Default, PartialEq)]
pub struct Calibrations(HashMap<(String, String), Risk>);

impl Calibrations {
    pub fn of(&self, step: &Step) -> Option<Risk> {
        if self.0.is_empty() { None } else { self.0.get(&key_of(step)).copied() }
    }

    pub fn set(&mut self, key: (String, String), risk: Option<Risk>) {
        match risk {
            Some(risk) => self.0.insert(key, risk),
            None => self.0.remove(&key),
        };
    }
}

fn key_of(step: &Step) -> (String, String) {
    (step.system.clone(), step.api.identity())
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Recalibration {
    plugin: String,
    /// None goes back to what the manifest declares.
    risk: Option<Risk>,
    apis: Vec<String>,
    commands: Vec<String>,
    from: Option<Risk>,
}

impl Recalibration {
    pub fn asked_for(invocation: &Invocation<'_>) -> Result<Self> {
        let texts = |flag| invocation.args.get(flag).texts();
        let plugin = invocation.given("name");
        let identity = |api: String| {
            let (request, operation) = Api::split_operation(&api);
            Api::parse(request, operation)
                .map(|api| api.identity())
                .map_err(|cause| Error::invalid(format!("--api: {cause}")))
        };
        let own_words = |words: String| words.strip_prefix(&format!("{plugin} ")).unwrap_or(&words).to_owned();
        let wanted = Recalibration {
            risk: invocation.given("set").parse().ok(),
            apis: texts("api").into_iter().map(identity).collect::<Result<_>>()?,
            commands: texts("command").into_iter().map(own_words).collect(),
            from: invocation.text("from").map(|risk| risk.parse()).transpose()?,
            plugin,
        };
        if wanted.apis.is_empty() && wanted.commands.is_empty() && wanted.from.is_none() {
            return Err(Error::invalid("say which APIs").hint("give --api, --command or --from"));
        }
        Ok(wanted)
    }

    /// The steps that it names. A name that matches nothing is a mistake, not an empty change.
    fn named<'a>(&self, commands: &'a [Command]) -> Result<Vec<&'a Step>> {
        let all = || commands.iter().flat_map(|command| &command.steps);
        let of_api = self.apis.iter().map(|api| {
            (api, all().filter(|step| step.api.identity().replace("{+}", "{}") == *api).collect::<Vec<_>>())
        });
        let of_command = self.commands.iter().map(|words| {
            let below =
                commands.iter().filter(|command| format!("{} ", command.name).starts_with(&format!("{words} ")));
            let own = |command: &'a Command| {
                let is_itself = command.name == *words && command.steps.len() == 1;
                command.steps.iter().filter(move |step| step.is_write() || is_itself)
            };
            (words, below.flat_map(own).collect())
        });
        let mut named = Vec::new();
        for (name, steps) in of_api.chain(of_command) {
            if steps.is_empty() {
                return Err(Code::NotFound
                    .error(format!("`{name}` names no API of {}", self.plugin))
                    .hint(format!("`enact plugin show {}` lists them", self.plugin)));
            }
            named.extend(steps);
        }
        Ok(if named.is_empty() { all().collect() } else { named })
    }
}

impl Catalog {
    pub(crate) async fn calibrations(&self) -> Result<Arc<Calibrations>> {
        let load = async {
            let rows = self.store.rows(sql!("SELECT system, api, highest FROM apis WHERE recalibrated = 1")).await?;
            let entries = rows.iter().map(|row| Ok(((row.get(0)?, row.get(1)?), row.text(2)?.parse()?)));
            Ok(Arc::new(Calibrations(entries.collect::<Result<_>>()?)))
        };
        self.cache.known().calibrations.or_load((), load).await
    }

    pub(crate) async fn plan_recalibration(&self, caller: &Caller, wanted: &Recalibration) -> Result<Amended> {
        let installed = self.plugin(&wanted.plugin, Code::NotFound).await?;
        self.check_maintainer(caller, &wanted.plugin, None).await?;
        let mut commands = Vec::new();
        for package in installed.trial.iter().chain([&installed.package]) {
            commands.extend(self.declared_commands(package).await?);
        }
        let mut uses: IndexMap<(String, String), Vec<&Step>> = IndexMap::new();
        wanted.named(&commands)?.into_iter().for_each(|step| uses.entry(key_of(step)).or_default().push(step));
        let stored = self.stored_risks(uses.keys().map(|(system, _)| system.as_str()).collect()).await?;

        let (mut calibrations, mut amended) = (Calibrations::clone(&*self.calibrations().await?), Amended::default());
        for (key, steps) in &uses {
            let Some(old) = stored.get(key).filter(|old| wanted.from.is_none_or(|from| old.highest == from)) else {
                continue;
            };
            let new = wanted.risk.map_or_else(|| StoredRisk::of(steps), |risk| old.recalibrated_to(risk));
            if (new.lowest, new.highest) == (old.lowest, old.highest) && (wanted.risk.is_some() || !old.recalibrated) {
                continue;
            }
            let cannot_wait = |command: &&Command| {
                let reads_it = command.steps.iter().any(|step| !step.is_write() && key_of(step) == *key);
                reads_it && (command.steps.len() > 1 || command.download.is_some())
            };
            if let Some(command) = commands.iter().find(cannot_wait).filter(|_| new.lowest > Risk::Low) {
                amended.warnings.push(format!(
                    "`{}` reads {} where nobody can be asked, so it will be refused",
                    command.usage.name, steps[0].api
                ));
            }
            let what = format!("{} {}", key.0, steps[0].api);
            amended.changes.push(Change {
                what,
                from: Some(old.words()),
                to: Some(new.words()),
                weakens: new.lowest < old.highest,
            });
            amended.batch = amended.batch.and(new.store(key, &steps[0].api.method));
            calibrations.set(key.clone(), wanted.risk);
        }
        amended.batch = amended.batch.and(self.relabel(&calibrations).await?);
        amended.result = json!({"name": wanted.plugin, "changed": amended.changes.len()});
        Ok(amended)
    }

    /// Brings the risks that lists and search show in line, in every package.
    pub(super) async fn relabel(&self, calibrations: &Calibrations) -> Result<Batch> {
        let text = "SELECT digest, head, name, source, risk FROM packages JOIN commands ON package = digest";
        let mut batch = Batch::default();
        let rows = self.store.rows(sql!(text)).await?;
        for (command, row) in self.load_all(&rows, calibrations).await?.into_iter().zip(&rows) {
            let risk = command.usage.risk.to_string();
            if risk != row.text(4)? {
                batch = batch.then(sql!(
                    "UPDATE commands SET risk = $3 WHERE package = $1 AND name = $2",
                    row.text(0)?,
                    command.name,
                    risk
                ));
            }
        }
        Ok(batch)
    }
}
