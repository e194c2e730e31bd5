//! Installing and removing plugins.

use std::sync::Arc;

use enact_contract::envelope::{Answer, Next};
use enact_contract::manifest::{Manifest, Package};
use enact_contract::run::Change;
use enact_contract::text::nearest;
use enact_contract::{Code, Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::Gateway;
use crate::audit::Entry;
use crate::builtins::Asked;
use crate::runs::{Amended, Amendment};
use crate::store::{Batch, Param, sql};

#[derive(Clone, Serialize, Deserialize)]
pub struct Installation {
    /// The folder or shipped name that the caller gave, for messages.
    source: String,
    package: Package,
}

pub(super) fn shipped(name: &str) -> Option<Package> {
    enact_skills::files(name).map(Package::new)
}

/// Drops the packages that no plugin and no open run uses.
fn sweep() -> Batch {
    Batch::default()
        .then(sql!(
            "DELETE FROM packages WHERE digest NOT IN (SELECT package FROM plugins)
             AND digest NOT IN (SELECT package FROM runs WHERE ended_at IS NULL AND package IS NOT NULL)"
        ))
        .then(sql!("DELETE FROM commands WHERE package NOT IN (SELECT digest FROM packages)"))
        .then(sql!("DELETE FROM package_files WHERE package NOT IN (SELECT digest FROM packages)"))
}

fn digest(package: &Package) -> String {
    let files = package.files.iter().map(|(path, blob)| format!("{} {path}\0", crate::vault::sha256(&blob.0)));
    crate::vault::sha256(files.collect::<String>().as_bytes())[..32].to_owned()
}

impl Gateway {
    pub(crate) async fn install_plugin(self: &Arc<Self>, asked: &Asked<'_>, entry: &mut Entry) -> Result<Answer> {
        let source = asked.given("source");
        let package = if asked.call.files.is_empty() {
            shipped(&source).ok_or_else(|| {
                let error = Code::NotFound.error(format!("no plugin named `{source}` ships with Enact"));
                error.suggest(
                    nearest(&source, enact_skills::names().map(|name| -> &str { name })),
                    format!("for a folder, write ./{source}; `enact plugin list` shows the shipped ones"),
                )
            })?
        } else {
            Package { files: asked.call.files.iter().cloned().collect() }
        };
        self.amend(asked, Amendment::Install(Installation { source, package }), entry).await
    }

    pub(crate) async fn remove_plugin(self: &Arc<Self>, asked: &Asked<'_>, entry: &mut Entry) -> Result<Answer> {
        self.amend(asked, Amendment::Remove(asked.given("name")), entry).await
    }

    pub(crate) async fn plan_removal(&self, name: &str) -> Result<Amended> {
        let version = self.plugin(name, Code::NotFound).await?.head.version;
        Ok(Amended {
            batch: Batch::from(sql!("DELETE FROM plugins WHERE name = $1", name)).and(sweep()),
            result: json!({"removed": name, "version": version}),
            changes: vec![Change { what: format!("plugin {name}"), from: Some(version), to: None, weakens: false }],
            ..Amended::default()
        })
    }

    pub(crate) async fn plan_installation(&self, installation: &Installation) -> Result<Amended> {
        let Installation { source, package } = installation.clone();
        // A large manifest takes long enough to hold up other callers.
        let parse = move || package.manifest(&source).map(|manifest| (manifest, digest(&package), package));
        let (manifest, digest, package) = tokio::task::spawn_blocking(parse).await.map_err(Error::internal)??;
        let Manifest { head, head_source, commands } = &manifest;
        let is_shipped = shipped(&head.name).is_some_and(|shipped| shipped == package);
        let (risks, risk_changes) = self.register_risks(&manifest, is_shipped).await?;

        let earlier = self.installed(Some(&head.name)).await?.pop();
        let is_new = earlier.as_ref().is_none_or(|earlier| earlier.package != digest);
        let change = Change {
            what: format!("plugin {}", head.name),
            from: earlier.map(|earlier| earlier.head.version),
            to: Some(head.version.clone()),
            weakens: false,
        };
        let files =
            package.files.into_iter().map(|(path, blob)| vec![Param::from(&digest), path.into(), blob.0.into()]);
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
        .insert("INSERT INTO commands VALUES", rows, "ON CONFLICT DO NOTHING")
        .then(sql!(
            "INSERT INTO plugins VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET package = excluded.package",
            &head.name,
            &digest
        ))
        .and(risks)
        .and(sweep());

        let settings = self.config.current()?;
        let systems: indexmap::IndexSet<&String> =
            commands.iter().flat_map(|(command, _)| &command.steps).map(|step| &step.system).collect();
        let missing = systems.into_iter().filter(|system| !settings.endpoints.contains_key(*system));
        Ok(Amended {
            batch,
            changes: is_new.then_some(change).into_iter().chain(risk_changes).collect(),
            result: json!({"name": head.name, "version": head.version, "commands": commands.len()}),
            warnings: missing
                .map(|system| format!("its system has not been added yet; see `enact system add {system} --help`"))
                .collect(),
            next: vec![Next::new(["describe", &head.name], "See its commands.")],
        })
    }
}
