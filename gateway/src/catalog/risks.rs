//! Risk is stored by system and API, and outlives the plugin that brought it.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use enact_contract::Result;
use enact_contract::manifest::{Command, Manifest, Step};
use enact_contract::request::{Api, ApiIndex, Request};
use enact_contract::risk::{Effect, Risk};
use enact_contract::run::Change;
use indexmap::IndexMap;

use super::Catalog;
use super::recalibrate::Calibrations;
use crate::store::{Batch, Param, Row, sql};

#[derive(Clone, Debug, PartialEq)]
pub struct StoredRisk {
    effect: Effect,
    pub lowest: Risk,
    pub highest: Risk,
    /// In words; it tells one conditional rule from another with the same bounds.
    rule: String,
    /// Whether a maintainer has set the bounds, in place of the rule.
    pub recalibrated: bool,
}

impl StoredRisk {
    /// Columns: the API, its effect, its lowest and highest risk, its rule, and whether it is recalibrated.
    fn read(row: &Row) -> Result<(String, Self)> {
        Ok((
            row.get(0)?,
            StoredRisk {
                effect: row.text(1)?.parse()?,
                lowest: row.text(2)?.parse()?,
                highest: row.text(3)?.parse()?,
                rule: row.get(4)?,
                recalibrated: row.get::<i64>(5)? == 1,
            },
        ))
    }

    /// What the steps that share an API say of it together.
    pub fn of(steps: &[&Step]) -> Self {
        let rules: BTreeSet<String> = steps.iter().map(|step| step.risk.to_string()).collect();
        StoredRisk {
            effect: steps.iter().map(|step| step.effect).min().unwrap_or_default(),
            lowest: steps.iter().map(|step| step.risk.floor()).min().unwrap_or_default(),
            highest: steps.iter().map(|step| step.risk.ceiling()).max().unwrap_or_default(),
            rule: rules.into_iter().collect::<Vec<_>>().join(" or "),
            recalibrated: false,
        }
    }

    pub fn recalibrated_to(&self, risk: Risk) -> Self {
        StoredRisk { lowest: risk, highest: risk, recalibrated: true, ..self.clone() }
    }

    pub fn words(&self) -> String {
        if self.recalibrated {
            format!("{}, {} (recalibrated)", self.effect, self.highest)
        } else {
            format!("{}, {}", self.effect, self.rule)
        }
    }

    fn row(&self, (system, api): &(String, String), method: &str) -> Vec<Param> {
        let texts = [
            system,
            api,
            method,
            &self.effect.to_string(),
            &self.lowest.to_string(),
            &self.highest.to_string(),
            &self.rule,
        ];
        texts.into_iter().map(Param::from).chain([self.recalibrated.into()]).collect()
    }

    pub fn store(&self, key: &(String, String), method: &str) -> Batch {
        store_all(vec![self.row(key, method)])
    }
}

fn store_all(rows: Vec<Vec<Param>>) -> Batch {
    let replace = "ON CONFLICT (system, api) DO UPDATE SET effect = excluded.effect, lowest = excluded.lowest,
                   highest = excluded.highest, rule = excluded.rule, recalibrated = excluded.recalibrated";
    Batch::default().insert("INSERT INTO apis VALUES", rows, replace)
}

/// Gives a stored command the risks that are in force: those that it was registered with, unless they are recalibrated.
fn settle(command: &mut Command, stored: &HashMap<(String, String), StoredRisk>, calibrations: &Calibrations) {
    command.keep_registered(|step| {
        let stored = stored.get(&(step.system.clone(), step.api.identity()))?;
        let is_plain_write = stored.effect == Effect::Write && stored.lowest == stored.highest && !stored.recalibrated;
        is_plain_write.then_some(stored.highest)
    });
    command.recalibrate(|step| calibrations.of(step));
}

impl Catalog {
    pub(super) async fn load_all(&self, rows: &[Row], calibrations: &Calibrations) -> Result<Vec<Command>> {
        let mut commands = rows.iter().map(super::load).collect::<Result<Vec<_>>>()?;
        let systems = commands.iter().flat_map(|command| &command.steps).map(|step| step.system.as_str());
        let stored = self.stored_risks(systems.collect()).await?;
        commands.iter_mut().for_each(|command| settle(command, &stored, calibrations));
        Ok(commands)
    }

    pub(super) async fn with_its_risks(&self, mut command: Command) -> Result<Command> {
        let mut stored = HashMap::new();
        for step in command.steps.iter().filter(|step| step.takes_starting_risk) {
            let text =
                "SELECT api, effect, lowest, highest, rule, recalibrated FROM apis WHERE system = $1 AND api = $2";
            if let Some(row) = self.store.one(sql!(text, &step.system, step.api.identity())).await? {
                let (identity, risk) = StoredRisk::read(&row)?;
                stored.insert((step.system.clone(), identity), risk);
            }
        }
        settle(&mut command, &stored, &*self.calibrations().await?);
        Ok(command)
    }

    /// By system and API.
    pub(super) async fn stored_risks(&self, systems: BTreeSet<&str>) -> Result<HashMap<(String, String), StoredRisk>> {
        let mut stored = HashMap::new();
        for system in systems {
            let query =
                sql!("SELECT api, effect, lowest, highest, rule, recalibrated FROM apis WHERE system = $1", system);
            for row in self.store.rows(query).await? {
                let (identity, risk) = StoredRisk::read(&row)?;
                stored.insert((system.to_owned(), identity), risk);
            }
        }
        Ok(stored)
    }

    /// The risk that a final request takes from the stored APIs that it matches, if that is above `own`.
    pub(crate) async fn riskier_api(
        &self,
        step: &Step,
        request: &Request,
        own: Risk,
    ) -> Result<Option<(Risk, String)>> {
        if own == Risk::High {
            return Ok(None);
        }
        let load = async {
            let least = if own == Risk::Low { Risk::Medium } else { Risk::High };
            let query = sql!(
                "SELECT api, effect, lowest, highest, rule, recalibrated FROM apis WHERE system = $1 AND method = $2 AND highest IN ($3, 'high')",
                &step.system,
                &request.method,
                least.to_string(),
            );
            let mut index = ApiIndex::default();
            for row in self.store.rows(query).await? {
                let (identity, stored) = StoredRisk::read(&row)?;
                index.insert(
                    Api::from_identity(&identity)
                        .ok_or_else(|| enact_contract::Error::internal("a stored API cannot be read"))?,
                    stored,
                );
            }
            Ok(Arc::new(index))
        };
        let index =
            self.cache.known().riskier.or_load((step.system.clone(), request.method.clone(), own), load).await?;
        let matching = index
            .matching(&request.method, &request.path, &request.query)
            .into_iter()
            .filter(|(api, _)| api.operation == step.api.operation);
        let risks = matching.map(|(api, stored)| {
            (if api.identity() == step.api.identity() { stored.lowest } else { stored.highest }, api.identity())
        });
        Ok(risks
            .filter(|(risk, _)| *risk > own)
            .max()
            .map(|(risk, api)| (risk, format!("the request matches {api} of {}, which is {risk} risk", step.system))))
    }

    /// The statements that store a manifest's risks, how those differ from what holds now, and the recalibrations that
    /// are left: one ends when a manifest declares another rule for its API.
    pub(super) async fn register_risks(
        &self,
        manifest: &Manifest,
        shipped: bool,
    ) -> Result<(Batch, Vec<Change>, Calibrations)> {
        let mut uses: IndexMap<(String, String), Vec<&Step>> = IndexMap::new();
        let mut below_rule = HashMap::new();
        for (command, _) in &manifest.commands {
            for step in &command.steps {
                let key = (step.system.clone(), step.api.identity());
                if !shipped && !step.takes_starting_risk {
                    below_rule.extend(command.below_starting_rule(step).map(|starting| (key.clone(), starting)));
                }
                uses.entry(key).or_default().push(step);
            }
        }
        let stored = self.stored_risks(uses.keys().map(|(system, _)| system.as_str()).collect()).await?;
        let mut calibrations = Calibrations::clone(&*self.calibrations().await?);
        let (mut rows, mut changes) = (Vec::new(), Vec::new());
        for (key, steps) in &uses {
            let (new, old) = (StoredRisk::of(steps), stored.get(key));
            if old.is_some_and(|old| {
                *old == if old.recalibrated { new.recalibrated_to(old.highest) } else { new.clone() }
            }) {
                continue;
            }
            calibrations.set(key.clone(), None);
            let below_stored = old.is_some_and(|old| new.effect < old.effect || new.lowest < old.highest);
            let below_start = below_rule.get(key);
            let by_rule =
                below_start.map(|starting| format!("{}, {} (the starting rule)", starting.effect, starting.risk));
            if let Some(from) = old.map(StoredRisk::words).or(by_rule) {
                let what = format!("{} {}", key.0, steps[0].api);
                changes.push(Change {
                    what,
                    from: Some(from),
                    to: Some(new.words()),
                    weakens: below_stored || below_start.is_some(),
                });
            }
            rows.push(new.row(key, &steps[0].api.method));
        }
        Ok((store_all(rows), changes, calibrations))
    }
}
