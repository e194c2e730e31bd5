//! Looking through the catalog: help, `describe` and `plugin list|show`.

use std::sync::{Arc, LazyLock};

use enact_authoring::scan;
use enact_contract::envelope::{Answer, Next};
use enact_contract::manifest::{Command, Head, MANIFEST_FILE};
use enact_contract::risk::{Risk, RiskRule};
use enact_contract::text::{decode, nearest};
use enact_contract::usage::{Entry, Usage};
use enact_contract::{Code, Layer, Result, builtins, yaml};
use indexmap::IndexMap;
use serde_json::{Value, json};

use super::Catalog;
use super::install::shipped;
use super::recalibrate::Calibrations;
use crate::api::{Group, Response};
use crate::policy::Caller;
use crate::store::sql;

pub(crate) struct Installed {
    pub package: String,
    pub head: Head,
    pub commands: i64,
    /// The digest of the version on trial, which is `package` too if none is promoted.
    pub trial: Option<String>,
}

/// Each with its number of commands, which are not compiled.
static SHIPPED: LazyLock<Vec<(Head, i64)>> = LazyLock::new(|| {
    let outline = |name| {
        let mut source = yaml::parse(name, &decode(name, &shipped(name)?.files[MANIFEST_FILE].0).ok()?).ok()?;
        let commands = source.as_object_mut()?.shift_remove("commands").unwrap_or_default();
        Some((Head::load(&source).ok()?, commands.as_object().map_or(0, |all| all.len() as i64)))
    };
    enact_skills::names().map(|name| outline(name).expect("what ships is tested")).collect()
});

impl Catalog {
    /// A grant sees only what it covers.
    pub(crate) async fn lookup(&self, caller: &Caller, words: &[String], env: Option<&str>) -> Result<Response> {
        let found = self.command_for(caller, words, env).await?;
        let name = found.as_ref().map_or_else(|| words.join(" "), |found| found.usage.name.clone());
        if let Some(grant) = caller.grant().filter(|grant| !name.is_empty() && !grant.reaches_into(&name)) {
            return Err(grant.refusal(format!("does not cover `{}`", enact_contract::text::shorten(&name, 100))));
        }
        if let Some(found) = found {
            return Ok(Response::Command(found.usage.clone()));
        }
        let mut group =
            self.cache.known().groups.or_load(name, async { self.group(words).await.map(Arc::new) }).await?;
        if let Some(grant) = caller.grant() {
            let plugin = words.first().map(|plugin| format!("{plugin} ")).unwrap_or_default();
            Arc::make_mut(&mut group).commands.retain(|entry| grant.reaches_into(&format!("{plugin}{}", entry.name)));
        }
        Ok(Response::Group(group))
    }

    async fn group(&self, words: &[String]) -> Result<Group> {
        let Some((plugin, below)) = words.split_first() else {
            let entry =
                |plugin: Installed| Entry { name: plugin.head.name, summary: plugin.head.summary, risk: Risk::Low };
            return Ok(Group {
                commands: self
                    .installed(None)
                    .await?
                    .into_iter()
                    .filter(|plugin| plugin.commands > 0)
                    .map(entry)
                    .collect(),
                ..Group::default()
            });
        };
        let Installed { package, head, .. } = self.plugin(plugin, Code::UnknownCommand).await?;
        let rows = self
            .store
            .rows(sql!(
                "SELECT name, summary, risk FROM commands WHERE package = $1 AND hidden = 0 ORDER BY position",
                package
            ))
            .await?;
        let entries =
            rows.iter().map(|row| Ok(Entry { name: row.get(0)?, summary: row.get(1)?, risk: row.text(2)?.parse()? }));
        let commands = Entry::below(entries.collect::<Result<_>>()?, plugin, below)?;
        Ok(Group { name: words.join(" "), summary: head.summary, version: head.version, commands })
    }

    pub(crate) async fn usages(&self, caller: &Caller, words: &[String]) -> Result<Vec<Arc<Usage>>> {
        let plugin = self.plugin(words.first().map_or("", String::as_str), Code::UnknownCommand).await?;
        let prefix = words.join(" ") + " ";
        let mut usages = self
            .commands_of(&plugin.package, false, &*self.calibrations().await?)
            .await?
            .into_iter()
            .map(|command| command.usage)
            .collect::<Vec<_>>();
        usages.retain(|usage| {
            usage.name.starts_with(&prefix) && caller.grant().is_none_or(|grant| grant.covers(&usage.name))
        });
        Ok(usages)
    }

    /// With the risks of the manifest, whatever has been recalibrated.
    pub(super) async fn declared_commands(&self, package: &str) -> Result<Vec<Command>> {
        self.commands_of(package, true, &Calibrations::default()).await
    }

    pub(crate) async fn commands_of(
        &self,
        package: &str,
        with_hidden: bool,
        calibrations: &Calibrations,
    ) -> Result<Vec<Command>> {
        let query = sql!(
            "SELECT digest, head, name, source FROM packages JOIN commands ON package = digest WHERE digest = $1 AND hidden <= $2 ORDER BY position",
            package,
            with_hidden,
        );
        self.load_all(&self.store.rows(query).await?, calibrations).await
    }

    pub(crate) async fn is_installed(&self, name: &str) -> Result<bool> {
        Ok(!self.installed(Some(name)).await?.is_empty())
    }

    pub(super) async fn installed(&self, name: Option<&str>) -> Result<Vec<Installed>> {
        let query = sql!(
            "SELECT digest, head, commands, trial FROM plugins JOIN packages ON digest = package WHERE $1 IS NULL OR name = $1 ORDER BY name",
            name
        );
        let rows = self.store.rows(query).await?;
        rows.iter()
            .map(|row| {
                Ok(Installed {
                    package: row.get(0)?,
                    head: Head::load(&row.json(1)?)?,
                    commands: row.get(2)?,
                    trial: row.get(3)?,
                })
            })
            .collect()
    }

    pub(crate) async fn plugin(&self, name: &str, absent: Code) -> Result<Installed> {
        if let Some(plugin) = self.installed(Some(name)).await?.pop() {
            return Ok(plugin);
        }
        if enact_skills::names().any(|shipped| shipped == name) {
            let error = absent
                .error(format!("the plugin `{name}` ships with Enact, but is not installed"))
                .in_layer(Layer::Cli);
            if self.is_team {
                return Err(error.hint(format!("a maintainer adds it with `enact plugin publish {name}`")));
            }
            return Err(error.then(Next::new(["plugin", "install", name], "Install it, then try again.")));
        }
        let installed = self.installed(None).await?;
        let own_words = builtins::all()
            .iter()
            .filter(|_| absent == Code::UnknownCommand)
            .filter_map(|builtin| builtin.name.split(' ').next());
        let near = nearest(
            name,
            installed
                .iter()
                .map(|plugin| plugin.head.name.as_str())
                .chain(own_words)
                .chain(enact_skills::names().map(|name| -> &str { name })),
        );
        let what = if absent == Code::UnknownCommand { "command or plugin" } else { "plugin" };
        Err(absent
            .error(format!("there is no {what} `{name}`"))
            .in_layer(Layer::Cli)
            .suggest(near, "`enact help` lists them"))
    }

    pub(crate) async fn list_plugins(&self) -> Result<Answer> {
        let row = |head: &Head, installed: bool, commands: i64| json!({"name": head.name, "version": head.version, "installed": installed, "system": head.system, "commands": commands, "summary": head.summary});
        let installed = self.installed(None).await?;
        let mut items: Vec<_> = installed.iter().map(|plugin| row(&plugin.head, true, plugin.commands)).collect();
        for (item, plugin) in items.iter_mut().zip(&installed).filter(|(_, plugin)| plugin.trial.is_some()) {
            let versions = self.versions(&plugin.head.name).await?;
            item["trial"] = json!(versions.iter().find(|known| known.status == "trial").map(|known| &known.version));
        }
        let absent = SHIPPED.iter().filter(|(head, _)| !installed.iter().any(|plugin| plugin.head.name == head.name));
        items.extend(absent.map(|(head, commands)| row(head, false, *commands)));
        Ok(Answer::list(&items))
    }

    pub(crate) async fn show_plugin(&self, name: &str, only_below_rule: bool) -> Result<Answer> {
        let Installed { package, head, commands, .. } = self.plugin(name, Code::NotFound).await?;
        let apis = if only_below_rule {
            // `doctor` asks this of every plugin, and finding out takes a look at each command.
            let load = async {
                let apis = self.apis_of(name, &package).await?.into_iter();
                Ok(apis.filter(|api| api.get("below_rule").is_some()).collect())
            };
            self.cache.known().below_rule.or_load(package.clone(), load).await?
        } else {
            self.apis_of(name, &package).await?
        };
        Ok(Answer::new(&json!({
            "name": head.name, "version": head.version, "summary": head.summary, "commands": commands,
            "files": self.files_of(&package).await?, "apis": apis, "versions": self.versions(name).await?,
        })))
    }

    async fn apis_of(&self, name: &str, package: &str) -> Result<Vec<Value>> {
        let mut apis = IndexMap::new();
        let is_shipped = shipped(name).is_some_and(|shipped| super::package_digest(&shipped) == package);
        let calibrations = self.calibrations().await?;
        for command in self.declared_commands(package).await? {
            for step in &command.steps {
                let mut api = json!({"system": step.system, "api": step.api.to_string(), "effect": step.effect, "risk": step.risk.to_string()});
                if let Some(risk) = calibrations.of(step) {
                    api["declared"] = std::mem::replace(&mut api["risk"], json!(risk));
                }
                let in_force = calibrations.of(step).map_or_else(|| step.risk.clone(), RiskRule::fixed);
                if let Some(doubt) = scan::doubt(&command, step, &in_force) {
                    api["doubt"] = doubt.into();
                }
                if let Some(rule) = scan::below_rule(&command, step, &in_force).filter(|_| !is_shipped) {
                    api["below_rule"] = rule.into();
                }
                apis.insert(api.to_string(), api);
            }
        }
        Ok(apis.into_values().collect())
    }

    async fn files_of(&self, package: &str) -> Result<Vec<String>> {
        self.store
            .rows(sql!("SELECT path FROM package_files WHERE package = $1 ORDER BY path", package))
            .await?
            .iter()
            .map(|row| row.text(0))
            .collect()
    }
}
