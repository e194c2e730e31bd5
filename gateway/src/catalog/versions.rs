//! `plugin publish`, `promote` and `rollback`. A published version never changes, and reaches production only when a
//! person has promoted it.

use std::collections::{BTreeMap, BTreeSet};

use enact_authoring::check;
use enact_contract::envelope::Next;
use enact_contract::manifest::{Manifest, Package};
use enact_contract::run::Change;
use enact_contract::text::timestamp;
use enact_contract::{Code, Error, Result};
use serde::Serialize;
use serde_json::json;

use super::Catalog;
use super::install::{Checked, Installation, sweep};
use crate::amended::Amended;
use crate::policy::Caller;
use crate::store::{Batch, Param, sql};

#[derive(Serialize)]
pub struct Version {
    pub version: String,
    /// `promoted`, `trial`, or nothing.
    pub status: &'static str,
    published_by: String,
    published_at: String,
    #[serde(skip)]
    package: String,
    #[serde(skip)]
    promoted_at: Option<i64>,
}

impl Catalog {
    /// Newest first.
    pub(super) async fn versions(&self, plugin: &str) -> Result<Vec<Version>> {
        let text = "SELECT version, versions.package, published_by, published_at, promoted_at, plugins.package, trial FROM versions
                    LEFT JOIN plugins ON name = plugin WHERE plugin = $1 ORDER BY published_at DESC";
        let rows = self.store.rows(sql!(text, plugin)).await?;
        let read = |row: &crate::store::Row| {
            let package: String = row.get(1)?;
            let is = |column| row.get::<Option<String>>(column).map(|current| current.as_ref() == Some(&package));
            let status = if is(6)? {
                "trial"
            } else if is(5)? {
                "promoted"
            } else {
                ""
            };
            Ok(Version {
                version: row.get(0)?,
                status,
                published_by: row.get(2)?,
                published_at: timestamp(row.get(3)?),
                promoted_at: row.get(4)?,
                package,
            })
        };
        rows.iter().map(read).collect()
    }

    pub(crate) async fn plan_publication(&self, caller: &Caller, installation: &Installation) -> Result<Amended> {
        let Checked { manifest, package, digest, systems, mut amended } = self.check_package(installation).await?;
        let (name, version) = (&manifest.head.name, &manifest.head.version);
        self.check_maintainer(caller, name, Some(&systems)).await?;
        let versions = self.versions(name).await?;
        let same = versions.iter().find(|known| known.version == *version);
        if same.is_some_and(|same| same.package != digest) {
            return Err(Code::Conflict
                .error(format!(
                    "{name} {version} is published already with other contents, and a version never changes"
                ))
                .hint("raise `version` in plugin.yaml"));
        }
        amended.warnings.extend(self.admit(caller, &package, &manifest).await?);
        amended.result["status"] =
            same.map(|same| same.status).filter(|status| !status.is_empty()).unwrap_or("trial").into();
        if same.is_some_and(|same| same.status == "promoted") {
            return Ok(Amended { result: amended.result, ..Amended::default() });
        }
        // An API has one risk for every version, so even raising it reaches production now.
        if amended.changes.iter().any(|change| !change.weakens) {
            amended.changes.iter_mut().for_each(|change| change.weakens = true);
            amended.caution =
                Some("it changes the risk of an API that is registered already, in production too".into());
        }
        let change = Change {
            what: format!("plugin {name}, outside production"),
            from: versions.iter().find(|known| !known.status.is_empty()).map(|known| known.version.clone()),
            to: Some(version.clone()),
            weakens: false,
        };
        amended.changes.splice(0..0, (change.from != change.to).then_some(change));
        amended.batch = amended
            .batch
            .then(sql!(
                "INSERT INTO versions VALUES ($1, $2, $3, $4, $5, $6, NULL) ON CONFLICT DO NOTHING",
                name,
                version,
                &digest,
                Param::json(&systems),
                &caller.user,
                self.clock.now(),
            ))
            .then(sql!(
                "INSERT INTO plugins VALUES ($1, $2, $2) ON CONFLICT (name) DO UPDATE SET trial = excluded.trial,
                 package = CASE WHEN plugins.package = plugins.trial THEN excluded.trial ELSE plugins.package END",
                name,
                &digest,
            ));
        let why =
            "It is usable where production = false. Once it has been tried there, this makes it usable everywhere.";
        amended.next = vec![Next::new(["plugin", "promote", name], why)];
        Ok(amended)
    }

    /// What admission can tell without running anything. The caller's own word that it passed counts for nothing.
    async fn admit(&self, caller: &Caller, package: &Package, manifest: &Manifest) -> Result<Vec<String>> {
        let mut findings = check::schema(package, manifest);
        let mut others = check::Commands::new();
        for name in check::plugins_named(&package.files) {
            if let Ok(usages) = self.usages(caller, std::slice::from_ref(&name)).await {
                others.insert(name, usages);
            }
        }
        findings.extend(check::lines(package, manifest, others));
        if let Some(earlier) = self.installed(Some(&manifest.head.name)).await?.pop() {
            let usages = self.usages(caller, std::slice::from_ref(&manifest.head.name)).await?;
            findings.extend(check::breaking_changes(&earlier.head.version, &usages, manifest));
        }
        match check::refusal("the package is not admitted", &findings) {
            Some(error) => Err(error.hint("`enact plugin test` shows all that is wrong")),
            None => Ok(findings.iter().map(ToString::to_string).collect()),
        }
    }

    pub(crate) async fn plan_promotion(
        &self,
        caller: &Caller,
        name: &str,
        version: Option<&str>,
        goes_back: bool,
    ) -> Result<Amended> {
        let installed = self.plugin(name, Code::NotFound).await?;
        self.check_maintainer(caller, name, None).await?;
        let versions = self.versions(name).await?;
        let since = versions.iter().find(|known| known.status == "promoted").and_then(|known| known.promoted_at);
        let chosen = match version {
            Some(version) => versions.iter().find(|known| known.version == version).ok_or_else(|| {
                Code::NotFound
                    .error(format!("{name} {version} was never published"))
                    .then(Next::new(["plugin", "show", name], "Lists its versions."))
            })?,
            None if goes_back => {
                let earlier = versions.iter().filter(|known| known.promoted_at.is_some() && known.promoted_at < since);
                let earlier = earlier.max_by_key(|known| known.promoted_at);
                earlier.ok_or_else(|| {
                    Code::Conflict.error(format!("{name} has no earlier promoted version to go back to"))
                })?
            }
            None => versions.iter().find(|known| known.status == "trial").ok_or_else(|| {
                Code::Conflict
                    .error(format!("{name} has no version that awaits promotion"))
                    .hint("publish one first, or name the version")
            })?,
        };
        if chosen.status == "promoted" || (goes_back && chosen.promoted_at.is_none()) {
            let why =
                if chosen.status == "promoted" { "is the promoted version already" } else { "was never promoted" };
            return Err(Code::Conflict.error(format!("{name} {} {why}", chosen.version)));
        }
        let current = (installed.trial.as_ref() != Some(&installed.package)).then_some(&installed);
        let mut changes = vec![Change {
            what: format!("plugin {name}, in production"),
            from: current.map(|current| current.head.version.clone()),
            to: Some(chosen.version.clone()),
            weakens: true,
        }];
        changes.extend(self.differences(name, current.map(|current| current.package.as_str()), &chosen.package).await?);
        // Going back keeps the order of promotions, so that going back again goes further.
        let promoted_at = if goes_back { chosen.promoted_at } else { Some(self.clock.now()) };
        let batch = Batch::from(sql!(
            "UPDATE plugins SET package = $2, trial = NULLIF(trial, $2) WHERE name = $1",
            name,
            &chosen.package
        ))
        .then(sql!(
            "UPDATE versions SET promoted_at = $3 WHERE plugin = $1 AND version = $2",
            name,
            &chosen.version,
            promoted_at
        ));
        Ok(Amended {
            batch: batch.and(sweep()),
            changes,
            // Going back is for when the system or the new version is broken, so nothing may stand in its way.
            smoked: (!goes_back).then(|| (name.to_owned(), chosen.package.clone())),
            caution: Some("every user's agent will run this version in production, and follow its skill".into()),
            result: json!({"name": name, "version": chosen.version, "status": "promoted"}),
            ..Amended::default()
        })
    }

    /// The commands and files in which two packages differ, for the person who promotes one.
    async fn differences(&self, plugin: &str, old: Option<&str>, new: &str) -> Result<Vec<Change>> {
        let mut sides: [BTreeMap<String, (String, Vec<u8>)>; 2] = Default::default();
        for (side, package) in sides.iter_mut().zip([old.unwrap_or_default(), new]) {
            for row in
                self.store.rows(sql!("SELECT name, risk, source FROM commands WHERE package = $1", package)).await?
            {
                side.insert(
                    format!("command {plugin} {}", row.text(0)?),
                    (format!("{} risk", row.text(1)?), row.text(2)?.into()),
                );
            }
            for row in
                self.store.rows(sql!("SELECT path, content FROM package_files WHERE package = $1", package)).await?
            {
                let content: Vec<u8> = row.get(1)?;
                side.insert(
                    format!("file {}", row.text(0)?),
                    (enact_contract::files::size_in_words(content.len() as u64), content),
                );
            }
        }
        let [old, new] = &sides;
        let differing = old
            .keys()
            .chain(new.keys())
            .collect::<BTreeSet<_>>()
            .into_iter()
            .filter(|what| old.get(*what) != new.get(*what));
        let change = |what: &String| Change {
            what: what.clone(),
            from: old.get(what).map(|(words, _)| words.clone()),
            to: new
                .get(what)
                .map(|(words, _)| format!("{}, {words}", if old.contains_key(what) { "changed" } else { "new" })),
            weakens: false,
        };
        Ok(differing.map(change).collect())
    }

    /// Why a version on trial cannot be used here.
    pub(crate) fn unpromoted(plugin: &str) -> Error {
        Code::NotRegistered
            .error(format!("this version of `{plugin}` has not been promoted, so it cannot be used in production"))
            .hint(format!("use an environment that is not production, or ask its maintainers to run `enact plugin promote {plugin}`"))
    }
}
