//! The skills that this gateway's users get: Enact's own, the workflow, and those of its packages.

use std::sync::Arc;

use enact_authoring::skills::{Files, Layer, Skill};
use enact_contract::envelope::Answer;
use enact_contract::manifest::{Blob, MANIFEST_FILE, Package, SKILL_FILE};
use enact_contract::text::{decode, nearest};
use enact_contract::{Code, Result};

use super::Catalog;
use super::browse::Installed;
use crate::policy::Caller;
use crate::store::sql;

impl Catalog {
    /// Differs whenever the skills may.
    pub(crate) async fn catalog_stamp(&self) -> Result<Arc<str>> {
        let load = async {
            let packages: String =
                self.store.texts(sql!("SELECT package || COALESCE(trial, '') FROM plugins ORDER BY name")).await?;
            Ok(crate::sha256((packages + env!("CARGO_PKG_VERSION")).as_bytes())[..16].into())
        };
        self.cache.known().stamp.or_load((), load).await
    }

    async fn files_in(&self, package: &str, with_manifest: bool) -> Result<Files> {
        let query = sql!(
            "SELECT path, content FROM package_files WHERE package = $1 AND (path <> $2 OR $3 = 1)",
            package,
            MANIFEST_FILE,
            with_manifest
        );
        self.store.rows(query).await?.iter().map(|row| Ok((row.get(0)?, Blob(row.get(1)?)))).collect()
    }

    async fn visible_to(&self, caller: &Caller) -> Result<Vec<Installed>> {
        let mut installed = self.installed(None).await?;
        installed.retain(|plugin| caller.grant().is_none_or(|grant| grant.reaches_into(&plugin.head.name)));
        Ok(installed)
    }

    /// From the top layer down.
    pub(crate) async fn skills(&self, caller: &Caller) -> Result<Vec<Skill>> {
        let installed = self.visible_to(caller).await?;
        let mut skills = shipped_skills(&installed);
        for plugin in &installed {
            let is_on_trial = plugin.trial.as_ref() == Some(&plugin.package);
            let own =
                Skill::of_package(&plugin.head, plugin.commands > 0, &self.files_in(&plugin.package, false).await?);
            skills.extend(own.into_iter().map(|skill| Skill { package: plugin.package.clone(), is_on_trial, ..skill }));
        }
        skills.sort_by_key(|skill| skill.layer);
        Ok(skills)
    }

    pub(crate) async fn skill_names(&self) -> Result<Vec<(String, Layer)>> {
        let own = self
            .installed(None)
            .await?
            .into_iter()
            .map(|plugin| (plugin.head.name, if plugin.commands > 0 { Layer::Plugin } else { Layer::Company }));
        Ok(own.chain(Skill::shipped(&[]).into_iter().map(|skill| (skill.name, skill.layer))).collect())
    }

    /// The version in use, with its digest.
    pub(crate) async fn package(&self, caller: &Caller, name: &str) -> Result<(String, Package)> {
        if let Some(grant) = caller.grant().filter(|grant| !grant.reaches_into(name)) {
            return Err(grant.refusal(format!("does not cover `{name}`")));
        }
        let digest = self.plugin(name, Code::NotFound).await?.package;
        Ok((digest.clone(), Package { files: self.files_in(&digest, true).await? }))
    }

    /// Of a package, any file can be shown. One that ships can be read before it is installed.
    pub(crate) async fn show_skill(&self, caller: &Caller, name: &str, file: Option<String>) -> Result<Answer> {
        let files = if self.is_installed(name).await? {
            self.package(caller, name).await?.1.files
        } else {
            let skills = self.skills(caller).await?;
            let near = nearest(name, skills.iter().map(|skill| skill.name.as_str())).map(str::to_owned);
            let found = skills.into_iter().find(|skill| skill.name == name).map(|skill| skill.files);
            let absent = || {
                Code::NotFound
                    .error(format!("there is no skill `{name}`"))
                    .suggest(near, "`enact skills list` shows them")
            };
            found.or_else(|| super::install::shipped(name).map(|package| package.files)).ok_or_else(absent)?
        };
        let path = file.unwrap_or_else(|| SKILL_FILE.to_owned());
        let absent = || {
            Code::NotFound
                .error(format!("{name} has no file {path}"))
                .hint(format!("it has {}", Vec::from_iter(files.keys().cloned()).join(", ")))
        };
        Ok(Answer::new(&decode(&path, &files.get(&path).ok_or_else(absent)?.0)?))
    }
}

/// A summary that nobody has promoted is still routed to: that is how a version on trial is tried.
fn shipped_skills(installed: &[Installed]) -> Vec<Skill> {
    Skill::shipped(
        &installed.iter().filter(|plugin| plugin.commands > 0).map(|plugin| &plugin.head).collect::<Vec<_>>(),
    )
}
