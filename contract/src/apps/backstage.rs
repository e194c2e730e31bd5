//! Backstage catalogs: Components become apps, and Groups with their Users become the tree of groups.

use std::collections::{BTreeMap, HashSet};

use super::import::{Fields, Import};
use super::{App, Source};
use crate::json::Json;
use crate::text::count;
use crate::{Error, Result};

const BINDING_ANNOTATION: &str = "enact/binding.";

/// `team-a`, from the entity reference `group:default/team-a`.
pub(super) fn entity_name(reference: &str) -> &str {
    reference.rsplit([':', '/']).next().unwrap_or(reference)
}

fn names(references: &Json) -> Vec<String> {
    references.spread().iter().map(|reference| entity_name(&reference.text()).to_lowercase()).collect()
}

pub(super) fn read(import: &mut Import, entities: &[(&str, Json)], files: &[(String, Vec<u8>)]) -> Result<()> {
    let mut defined = HashSet::new();
    let mut skipped: BTreeMap<String, usize> = BTreeMap::new();
    // A parent may name its children, and a user their groups, before those are defined.
    let mut parents = Vec::new();
    let mut memberships = Vec::new();
    for (file, entity) in entities {
        let (kind, spec) = (entity.get("kind").text(), entity.get("spec"));
        let name = entity
            .at(["metadata", "name"])
            .some_text()
            .ok_or_else(|| Error::invalid(format!("{file}: a {kind} has no metadata.name")))?;
        match kind.to_lowercase().as_str() {
            "component" => read_component(import, &format!("{file}, {name}"), &name, entity)?,
            "group" => {
                if !defined.insert(name.to_lowercase()) {
                    import.warn(format!("{file}: group {name} is defined twice; the two are merged"));
                }
                let group = import.group(&name);
                group.parent = names(&spec.get("parent")).pop().or(group.parent.take());
                group.members.extend(names(&spec.get("members")));
                parents.extend(names(&spec.get("children")).into_iter().map(|child| (child, name.to_lowercase())));
            }
            "user" => {
                memberships.extend(names(&spec.get("memberOf")).into_iter().map(|group| (group, name.to_lowercase())))
            }
            "location" => {
                let base = |path: &str| path.rsplit('/').next().unwrap_or_default().to_owned();
                let targets = [spec.get("targets").spread(), spec.get("target").spread()].concat();
                let missing = targets
                    .iter()
                    .filter(|target| !files.iter().any(|(given, _)| base(given) == base(&target.text())))
                    .count();
                if missing > 0 {
                    import.warn(format!(
                        "{file} points at {} that you did not give; name them too, or their folder",
                        count(missing, "file")
                    ));
                }
            }
            _ => *skipped.entry(kind).or_default() += 1,
        }
    }
    for (child, parent) in parents {
        import.group(&child).parent.get_or_insert(parent);
    }
    for (group, member) in memberships {
        import.group(&group).members.push(member);
    }
    for group in import.groups.values_mut() {
        group.members.sort();
        group.members.dedup();
    }
    for (kind, number) in skipped {
        import.warn(format!("{number} of kind {kind} skipped; only Components, Groups and Users are read"));
    }
    Ok(())
}

fn read_component(import: &mut Import, place: &str, name: &str, entity: &Json) -> Result<()> {
    let mut fields = Fields { app: App::default(), place };
    fields.set("name", name)?;
    for (field, path) in
        [("owner", ["spec", "owner"]), ("type", ["spec", "type"]), ("description", ["metadata", "description"])]
    {
        fields.set(field, &entity.at(path).some_text().unwrap_or_default())?;
    }
    let annotations = entity.at(["metadata", "annotations"]);
    let located = annotations
        .get("backstage.io/source-location")
        .some_text()
        .and_then(|location| Some(location.strip_prefix("url:")?.to_owned()));
    let by_slug = || {
        ["github.com", "gitlab.com"]
            .iter()
            .find_map(|host| Some(format!("{host}/{}", annotations.get(&format!("{host}/project-slug")).some_text()?)))
    };
    if let Some(address) = located.or_else(by_slug) {
        fields.add_repo(&address)?;
        if let Some(source) = fields.app.repos.last().filter(|_| Source::is_guessed(&address)) {
            import.warn(format!("{place}: its location does not say where the branch ends, and is taken as {source}; if that is wrong, end it with #FOLDER"));
        }
    }
    for (annotation, id) in annotations.entries() {
        if let Some(key) = annotation.strip_prefix(BINDING_ANNOTATION) {
            // YAML reads 1.10 as 1.1, and Backstage itself takes only text here.
            let unquoted = || Error::invalid(format!("{place}: the value of {annotation} must be in quotes"));
            fields.bind(key, id.as_str().ok_or_else(unquoted)?)?;
        }
    }
    import.add_app(fields)
}
