//! Installing and removing plugins.

use std::collections::BTreeSet;

use enact_contract::envelope::Next;
use enact_contract::manifest::{Manifest, Package};
use enact_contract::run::Change;
use enact_contract::text::nearest;
use enact_contract::{Code, Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Catalog;
use crate::amended::{Amended, Registered};
use crate::invocation::Invocation;
use crate::policy::Caller;
use crate::store::{Batch, Param, sql};

#[derive(Clone, Serialize, Deserialize)]
pub struct Installation {
    /// The folder or shipped name that the caller gave, for messages.
    source: String,
    package: Package,
}

/// A package that has been read, with what stores it and its APIs.
pub(super) struct Checked {
    pub manifest: Manifest,
    pub package: Package,
    pub digest: String,
    pub systems: BTreeSet<String>,
    pub amended: Amended,
}

pub(super) fn shipped(name: &str) -> Option<Package> {
    enact_skills::files(name).map(Package::new)
}

/// Drops the packages that no plugin, published version or open run uses.
pub(super) fn sweep() -> Batch {
    Batch::default()
        .then(sql!(
            "DELETE FROM packages WHERE digest NOT IN (SELECT package FROM plugins) AND digest NOT IN (SELECT package FROM versions)
             AND digest NOT IN (SELECT package FROM runs WHERE ended_at IS NULL AND package IS NOT NULL)"
        ))
        .then(sql!("DELETE FROM commands WHERE package NOT IN (SELECT digest FROM packages)"))
        .then(sql!("DELETE FROM package_files WHERE package NOT IN (SELECT digest FROM packages)"))
}

pub fn package_digest(package: &Package) -> String {
    let files = package.files.iter().map(|(path, blob)| format!("{} {path}\0", crate::vault::sha256(&blob.0)));
    crate::vault::sha256(files.collect::<String>().as_bytes())[..32].to_owned()
}

impl Catalog {
    pub(crate) fn installation(&self, invocation: &Invocation<'_>) -> Result<Installation> {
        let source = invocation.given("source");
        if self.is_team && invocation.usage.name == "plugin install" {
            let why = "Maintainers publish it, and then promote it. This shows what that would register.";
            return Err(Code::Forbidden
                .error("on a team's gateway a plugin is published, not installed")
                .then(Next::new(["plugin", "publish", &source, "--dry-run"], why)));
        }
        let package = if invocation.call.files.is_empty() {
            shipped(&source).ok_or_else(|| {
                let error = Code::NotFound.error(format!("no plugin named `{source}` ships with Enact"));
                error.suggest(
                    nearest(&source, enact_skills::names().map(|name| -> &str { name })),
                    format!("for a folder, write ./{source}; `enact plugin list` shows the shipped ones"),
                )
            })?
        } else {
            invocation.call.package()
        };
        Ok(Installation { source, package })
    }

    /// On a team's gateway it takes the commands from everyone, so a person confirms it.
    pub(crate) async fn plan_removal(&self, caller: &Caller, name: &str) -> Result<Amended> {
        let version = self.plugin(name, Code::NotFound).await?.head.version;
        self.check_maintainer(caller, name, None).await?;
        Ok(Amended {
            batch: Batch::from(sql!("DELETE FROM plugins WHERE name = $1", name)).and(sweep()),
            result: json!({"removed": name, "version": version}),
            changes: vec![Change {
                what: format!("plugin {name}"),
                from: Some(version),
                to: None,
                weakens: self.is_team,
            }],
            ..Amended::default()
        })
    }

    pub(crate) async fn plan_installation(&self, installation: &Installation) -> Result<Amended> {
        let Checked { manifest: Manifest { head, .. }, digest, mut amended, .. } =
            self.check_package(installation).await?;
        let earlier = self.installed(Some(&head.name)).await?.pop();
        if earlier.as_ref().is_none_or(|earlier| earlier.package != digest) {
            let from = earlier.map(|earlier| earlier.head.version);
            amended.changes.insert(
                0,
                Change { what: format!("plugin {}", head.name), from, to: Some(head.version), weakens: false },
            );
        }
        let text = "INSERT INTO plugins VALUES ($1, $2, NULL) ON CONFLICT (name) DO UPDATE SET package = excluded.package, trial = NULL";
        amended.batch = amended.batch.then(sql!(text, &head.name, &digest)).and(sweep());
        amended.next = vec![Next::new(["skills", "show", &head.name], "Tells how to use it.")];
        Ok(amended)
    }

    pub(super) async fn check_package(&self, installation: &Installation) -> Result<Checked> {
        let Installation { source, package } = installation.clone();
        // A large manifest takes long enough to hold up other callers.
        let parse = move || package.manifest(&source).map(|manifest| (manifest, package_digest(&package), package));
        let (mut manifest, digest, package) = tokio::task::spawn_blocking(parse).await.map_err(Error::internal)??;
        let is_shipped = shipped(&manifest.head.name).is_some_and(|shipped| shipped == package);
        let (mut risks, changes, calibrations) = self.register_risks(&manifest, is_shipped).await?;
        if calibrations != *self.calibrations().await? {
            risks = risks.and(self.relabel(&calibrations).await?);
        }
        manifest.commands.iter_mut().for_each(|(command, _)| command.recalibrate(|step| calibrations.of(step)));
        let Manifest { head, head_source, commands } = &manifest;

        let files =
            package.files.iter().map(|(path, blob)| vec![Param::from(&digest), path.into(), blob.0.clone().into()]);
        let rows = commands.iter().zip(0i64..).map(|((command, source), position)| {
            let texts =
                [&digest, &command.name, &command.usage.summary, &command.usage.risk.to_string()].map(Param::from);
            [
                texts.to_vec(),
                vec![
                    command.hidden.into(),
                    position.into(),
                    super::search::about(&command.usage).into(),
                    command.usage.needs().into(),
                    Param::json(source),
                ],
            ]
            .concat()
        });
        let batch = Batch::from(sql!(
            "INSERT INTO packages VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
            &digest,
            Param::json(head_source),
            commands.len() as i64
        ))
        .insert("INSERT INTO package_files VALUES", files, "ON CONFLICT DO NOTHING")
        .insert(
            "INSERT INTO commands VALUES",
            rows,
            "ON CONFLICT (package, name) DO UPDATE SET risk = excluded.risk, about = excluded.about",
        )
        .and(risks);

        let settings = self.config.current()?;
        let systems: BTreeSet<String> =
            commands.iter().flat_map(|(command, _)| &command.steps).map(|step| step.system.clone()).collect();
        let missing =
            systems.iter().filter(|system| !settings.endpoints.contains_key(*system)).map(|system| {
                match self.is_team {
                    true => format!(
                        "its system has not been added yet; the operator adds [systems.{system}] to gateway.toml"
                    ),
                    false => format!("its system has not been added yet; see `enact system add {system} --help`"),
                }
            });
        let result = json!({"name": head.name, "version": head.version, "commands": commands.len()});
        let registered =
            Some(Registered { name: head.name.clone(), version: head.version.clone(), package: package.clone() });
        let amended = Amended { batch, changes, result, registered, warnings: missing.collect(), ..Amended::default() };
        Ok(Checked { manifest, package, digest, systems, amended })
    }
}
