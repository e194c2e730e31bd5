//! `context`, `app list` and `app find`.

use std::collections::BTreeSet;
use std::sync::Arc;

use enact_contract::apps::{App, Group, Source};
use enact_contract::envelope::Answer;
use enact_contract::{Error, Result};
use serde_json::json;

use super::Apps;
use crate::audit::Entry;
use crate::invocation::Invocation;
use crate::store::sql;

impl Apps {
    pub(crate) async fn context(&self, invocation: &Invocation<'_>, entry: &mut Entry) -> Result<Answer> {
        let located = self.choose_app(invocation.call).await?.located?;
        let app = &located.app;
        entry.app = Some(app.name.clone());
        let bindings = match &invocation.call.env {
            Some(env) => app.for_expressions(env, None).get("bindings"),
            None => enact_contract::json::Json::of(&app.bindings),
        };
        let mut data = json!({"app": app.name, "owner": app.owner, "type": app.kind, "bindings": bindings, "repo": located.source, "how": located.how});
        if let Some(head) = &invocation.call.folder.head {
            data["git"] = json!(head);
        }
        Ok(Answer::new(&data))
    }

    pub(super) async fn groups(&self) -> Result<Vec<Group>> {
        self.store.rows(sql!("SELECT record FROM app_groups")).await?.iter().map(|row| row.json(0)).collect()
    }

    /// A group and all those below it.
    async fn subtree(&self, top: String) -> Result<BTreeSet<String>> {
        let groups = self.groups().await?;
        let mut found = BTreeSet::from([top]);
        loop {
            let below = groups.iter().filter(|group| {
                group.parent.as_ref().is_some_and(|parent| found.contains(parent)) && !found.contains(&group.name)
            });
            let below: Vec<String> = below.map(|group| group.name.clone()).collect();
            if below.is_empty() {
                return Ok(found);
            }
            found.extend(below);
        }
    }

    pub(crate) async fn find_apps(&self, invocation: &Invocation<'_>) -> Result<Answer> {
        let listing = invocation.listing(&self.vault);
        let after: String = listing.position()?.unwrap_or_default();
        if invocation.usage.name == "app list" {
            let apps = self
                .load_apps(sql!(
                    "SELECT record FROM apps WHERE name > $1 ORDER BY name LIMIT $2",
                    after,
                    listing.fetch_count()
                ))
                .await?;
            let mut answer = listing.answer(apps.iter().map(|app| (app.key(), app)).collect());
            answer.meta.total = self
                .store
                .one(sql!("SELECT COUNT(*) FROM apps"))
                .await?
                .map(|row| row.get::<i64>(0))
                .transpose()?
                .map(i64::unsigned_abs);
            return Ok(answer);
        }
        let mut found = self.search_apps(invocation).await?;
        found.sort_by_key(|app| app.key());
        let mut answer =
            listing.answer(found.iter().map(|app| (app.key(), app)).filter(|(key, _)| *key > after).collect());
        answer.meta.total = Some(found.len() as u64);
        Ok(answer)
    }

    /// The apps that meet every condition given.
    async fn search_apps(&self, invocation: &Invocation<'_>) -> Result<Vec<Arc<App>>> {
        let mut matches: Vec<Vec<Arc<App>>> = Vec::new();
        if let Some(wanted) = invocation.text("id") {
            let mut apps = self.apps_with_id(&wanted).await?.to_vec();
            if let Some((key, id)) = wanted.split_once('=') {
                let binds = |app: &&Arc<App>| app.has_id(key, id);
                apps.extend(self.apps_with_id(id).await?.iter().filter(binds).cloned());
            }
            matches.push(apps);
        }
        if let Some(repo) = invocation.text("repo") {
            let whole = Source::parse(&repo).map(|source| source.repo.key()).unwrap_or_default();
            let ending = format!("/{}", repo.trim_end_matches(".git").to_lowercase());
            let text = "SELECT record FROM apps WHERE name IN (SELECT app FROM app_repos WHERE repo = $1 OR substr(repo, length(repo) - length($2) + 1) = $2)";
            matches.push(self.load_apps(sql!(text, whole, ending)).await?.to_vec());
        }
        let owner = invocation.text("owner").map(|owner| BTreeSet::from([owner.to_lowercase()]));
        let group = match invocation.text("group") {
            Some(group) => Some(self.subtree(group.to_lowercase()).await?),
            None => None,
        };
        for owners in owner.into_iter().chain(group) {
            let mut apps = Vec::new();
            for owner in owners {
                apps.extend(
                    self.load_apps(sql!("SELECT record FROM apps WHERE owner = $1", owner)).await?.iter().cloned(),
                );
            }
            matches.push(apps);
        }
        let mut found = matches
            .pop()
            .ok_or_else(|| Error::invalid("say what to look for").hint("give an id, --repo, --owner or --group"))?;
        for others in matches {
            let names: BTreeSet<&str> = others.iter().map(|app| app.name.as_str()).collect();
            found.retain(|app| names.contains(app.name.as_str()));
        }
        Ok(found)
    }
}
