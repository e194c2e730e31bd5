//! What an import or a new binding would change.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use enact_contract::apps::{App, Group, Import, app_changes, group_changes};
use enact_contract::text::count;
use enact_contract::{Error, Result};
use serde_json::json;

use super::Apps;
use crate::amended::Amended;
use crate::store::{Batch, Param, Sql, sql};

impl Apps {
    pub(crate) async fn plan_binding(&self, name: &str, key: &str, env: &str, id: Option<&str>) -> Result<Amended> {
        let old = self.app_named(name).await?;
        let mut new = App::clone(&old);
        new.bind(key, env, id);
        let holders = self.apps_with_id(id.unwrap_or_default()).await?;
        let sharing = holders.iter().filter(|other| other.name != old.name && other.bindings.contains_key(key));
        Ok(Amended {
            changes: app_changes(Some(&old), &new),
            result: json!({"app": new.name, "bindings": new.bindings}),
            warnings: sharing.map(|other| format!("app \"{}\" has the same id", other.name)).collect(),
            batch: store_apps(&[new]),
            ..Amended::default()
        })
    }

    pub(crate) async fn plan_import(&self, import: &Import) -> Result<Amended> {
        let mut amended = Amended { warnings: import.warnings.clone(), ..Amended::default() };
        let mut groups: HashMap<String, Group> =
            self.groups().await?.into_iter().map(|group| (group.name.clone(), group)).collect();
        let mut group_rows = Vec::new();
        for given in import.groups.values() {
            let old = groups.get(&given.name);
            let new = old.map_or_else(|| given.clone(), |old| old.updated(given));
            amended.changes.extend(group_changes(old, &new));
            group_rows.push(vec![Param::from(&new.name), Param::json(&new)]);
            groups.insert(new.name.clone(), new);
        }
        check_tree(&groups)?;

        let known: HashMap<String, Arc<App>> =
            self.load_apps(sql!("SELECT record FROM apps")).await?.iter().map(|app| (app.key(), app.clone())).collect();
        let (mut changed, mut added) = (Vec::new(), 0);
        for (key, given) in &import.apps {
            let old = known.get(key).map(Arc::as_ref);
            let new = old.map_or_else(|| given.clone(), |old| old.updated(given));
            if old != Some(&new) {
                added += usize::from(old.is_none());
                amended.changes.extend(app_changes(old, &new));
                changed.push(new);
            }
        }
        let of_users = self
            .people
            .everyone()
            .await?
            .into_iter()
            .flat_map(|person| person.groups)
            .map(|group| group.to_lowercase());
        amended.warnings.extend(unknown_owners(import, &groups, &of_users.collect::<Vec<_>>()));
        amended.result = json!({"added": added, "updated": changed.len() - added, "unchanged": import.apps.len() - changed.len(), "groups": import.groups.len()});
        amended.batch = store_apps(&changed).insert(
            "INSERT INTO app_groups VALUES",
            group_rows,
            "ON CONFLICT (name) DO UPDATE SET record = excluded.record",
        );
        Ok(amended)
    }
}

fn check_tree(groups: &HashMap<String, Group>) -> Result<()> {
    for group in groups.values() {
        let mut ancestors =
            std::iter::successors(group.parent.as_ref(), |name| groups.get(*name)?.parent.as_ref()).take(groups.len());
        if ancestors.any(|ancestor| *ancestor == group.name) {
            return Err(Error::invalid(format!("group {} would be its own ancestor", group.name)));
        }
    }
    Ok(())
}

fn unknown_owners(import: &Import, groups: &HashMap<String, Group>, of_users: &[String]) -> Option<String> {
    const MOST: usize = 20;
    let people: HashSet<&String> = groups.values().flat_map(|group| &group.members).chain(of_users).collect();
    let mut unknown: BTreeMap<&String, usize> = BTreeMap::new();
    for owner in import
        .apps
        .values()
        .filter_map(|app| app.owner.as_ref())
        .filter(|owner| !groups.contains_key(*owner) && !people.contains(owner))
    {
        *unknown.entry(owner).or_default() += 1;
    }
    let mut listed: Vec<String> =
        unknown.iter().take(MOST).map(|(owner, apps)| format!("{owner} ({})", count(*apps, "app"))).collect();
    listed.extend((unknown.len() > MOST).then(|| format!("and {} more", unknown.len() - MOST)));
    (!listed.is_empty()).then(|| format!("unknown owners, which are no group or member of one: {}", listed.join(", ")))
}

fn store_apps(apps: &[App]) -> Batch {
    let forget = apps.chunks(200).flat_map(|chunk| {
        let keys = [chunk.iter().map(|app| app.key().into()).collect()];
        ["DELETE FROM app_repos WHERE app IN", "DELETE FROM app_bindings WHERE app IN"]
            .map(|text| Sql::tuples(text, &keys, ""))
    });
    let rows = apps.iter().map(|app| vec![app.key().into(), app.owner.clone().into(), Param::json(app)]);
    let repos =
        apps.iter().flat_map(|app| app.repos.iter().map(|source| vec![source.repo.key().into(), app.key().into()]));
    let ids = apps.iter().flat_map(|app| {
        app.bindings.iter().flat_map(move |(key, binding)| {
            binding.ids().into_values().map(move |id| vec![id.into(), key.into(), app.key().into()])
        })
    });
    forget
        .fold(Batch::default(), Batch::then)
        .insert(
            "INSERT INTO apps VALUES",
            rows,
            "ON CONFLICT (name) DO UPDATE SET owner = excluded.owner, record = excluded.record",
        )
        .insert("INSERT INTO app_repos VALUES", repos, "ON CONFLICT DO NOTHING")
        .insert("INSERT INTO app_bindings VALUES", ids, "ON CONFLICT DO NOTHING")
}
