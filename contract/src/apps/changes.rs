//! The difference between two versions of an app or a group.

use std::collections::BTreeSet;

use super::{ANY_ENVIRONMENT, App, Binding, Group};
use crate::run::Change;

fn change(what: String, from: Option<String>, to: Option<String>, guarded: bool) -> Option<Change> {
    (from != to).then(|| Change { what, weakens: guarded && from.is_some(), from, to })
}

fn listed(items: &[impl ToString]) -> Option<String> {
    (!items.is_empty()).then(|| items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
}

pub fn app_changes(old: Option<&App>, new: &App) -> Vec<Change> {
    let name = &new.name;
    let Some(old) = old else {
        let bindings = new.bindings.iter().flat_map(|(key, binding)| {
            binding.ids().into_iter().map(move |(env, id)| format!("{}={id}", binding_name(key, &env)))
        });
        let facts = [
            ("owner", new.owner.clone()),
            ("type", new.kind.clone()),
            ("repos", listed(&new.repos)),
            ("bindings", listed(&bindings.collect::<Vec<_>>())),
        ];
        let facts: Vec<String> =
            facts.into_iter().filter_map(|(fact, value)| Some(format!("{fact} {}", value?))).collect();
        return vec![Change { what: format!("app {name}"), from: None, to: Some(facts.join("; ")), weakens: false }];
    };
    let mut changes = vec![
        change(format!("app {name}: owner"), old.owner.clone(), new.owner.clone(), true),
        change(format!("app {name}: type"), old.kind.clone(), new.kind.clone(), false),
        change(format!("app {name}: description"), old.description.clone(), new.description.clone(), false),
        change(
            format!("app {name}: repos"),
            listed(&old.repos),
            listed(&new.repos),
            old.repos.iter().any(|repo| !new.repos.contains(repo)),
        ),
    ];
    for key in old.bindings.keys().chain(new.bindings.keys()).collect::<BTreeSet<_>>() {
        let sides = [old.bindings.get(key), new.bindings.get(key)];
        // An id for one environment changes what held there, even if that was the id for all of them.
        for env in sides.into_iter().flatten().flat_map(|binding| binding.ids().into_keys()).collect::<BTreeSet<_>>() {
            let [from, to] = sides.map(|side| side.and_then(|binding: &Binding| binding.id(&env)).map(str::to_owned));
            changes.push(change(format!("app {name}: binding {}", binding_name(key, &env)), from, to, true));
        }
    }
    changes.into_iter().flatten().collect()
}

pub fn group_changes(old: Option<&Group>, new: &Group) -> Vec<Change> {
    let name = &new.name;
    let Some(old) = old else {
        let place = new.parent.as_ref().map_or("at the top".to_owned(), |parent| format!("under {parent}"));
        return vec![Change { what: format!("group {name}"), from: None, to: Some(place), weakens: false }];
    };
    let parent = change(format!("group {name}: parent"), old.parent.clone(), new.parent.clone(), false);
    parent
        .into_iter()
        .chain(change(format!("group {name}: members"), listed(&old.members), listed(&new.members), false))
        .collect()
}

fn binding_name(key: &str, env: &str) -> String {
    if env == ANY_ENVIRONMENT { key.to_owned() } else { format!("{key}.{env}") }
}
