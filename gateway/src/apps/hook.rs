//! A system's signed word that it has created an app. No person stands behind it, so it may only add.

use std::sync::Arc;

use enact_contract::apps::Import;
use enact_contract::{Code, Result};

use super::Apps;
use crate::amended::Amended;

impl Apps {
    pub(crate) async fn plan_registration(&self, hook: &str, import: &Import) -> Result<Amended> {
        let settings = self.config.current()?;
        let allowed = settings.config.hooks.get(hook).map(|hook| &hook.get_ref().bindings[..]).unwrap_or_default();
        let refused =
            |what: String| Err(Code::Conflict.error(what).hint("an admin can change it with `enact app import`"));
        if !import.groups.is_empty() {
            return refused("a hook registers apps, and no groups".into());
        }
        for app in import.apps.values() {
            for (key, binding) in &app.bindings {
                if !allowed.contains(key) {
                    return Err(Code::Forbidden.error(format!("`{key}` is not among the `bindings` of hook {hook}")));
                }
                for id in binding.ids().values() {
                    let holds_it =
                        |other: &&Arc<enact_contract::apps::App>| other.key() != app.key() && other.has_id(key, id);
                    if let Some(other) = self.apps_with_id(id).await?.iter().find(holds_it) {
                        return refused(format!("{key} {id} is bound to \"{}\"", other.name));
                    }
                }
            }
            for source in &app.repos {
                let sharing = self.apps_in(&source.repo).await?;
                if let Some(other) = sharing.iter().find(|other| {
                    other.key() != app.key()
                        && other
                            .repos
                            .iter()
                            .any(|own| own.folder == source.folder && own.repo.key() == source.repo.key())
                }) {
                    return refused(format!("{source} belongs to \"{}\"", other.name));
                }
            }
        }
        let amended = self.plan_import(import).await?;
        let is_addition = |what: &str| !what.contains(": ") || what.contains(": binding ");
        match amended.changes.iter().find(|change| change.weakens || !is_addition(&change.what)) {
            Some(change) => refused(format!("a hook cannot change {}", change.what)),
            None => Ok(amended),
        }
    }
}
