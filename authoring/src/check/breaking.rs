//! A change by which a call that worked stops working needs a new major version.

use std::collections::HashMap;
use std::sync::Arc;

use enact_contract::args::Arg;
use enact_contract::manifest::{MANIFEST_FILE, Manifest};
use enact_contract::usage::Usage;
use semver::Version;

use super::Finding;

/// `earlier` are the commands of the version in use, without its hidden ones. Before 1.0.0, the second number counts as major.
pub fn breaking_changes(version: &str, earlier: &[Arc<Usage>], manifest: &Manifest) -> Vec<Finding> {
    let major = |version: &str| {
        Version::parse(version).ok().map(|version| (version.major, if version.major == 0 { version.minor } else { 0 }))
    };
    if major(version) != major(&manifest.head.version) {
        return Vec::new();
    }
    let now: HashMap<&str, &Usage> =
        manifest.commands.iter().map(|(command, _)| (command.usage.name.as_str(), &*command.usage)).collect();
    let changes = earlier.iter().flat_map(|old| {
        let changes = now.get(old.name.as_str()).map_or(vec!["is gone".to_owned()], |new| differences(old, new));
        changes.into_iter().map(|change| format!("`{}` {change}", old.name))
    });
    changes
        .map(|change| {
            Finding::new(
                "breaking",
                MANIFEST_FILE,
                format!("{change}, which breaks callers of {version}; that needs a new major version"),
            )
        })
        .collect()
}

fn differences(old: &Usage, new: &Usage) -> Vec<String> {
    let by_position =
        |usage: &Usage| usage.args.iter().filter(|arg| arg.positional).map(|arg| arg.flag.clone()).collect::<Vec<_>>();
    let mut changes: Vec<String> = [
        (new.effect > old.effect, "now writes"),
        (new.paged != old.paged || new.downloads != old.downloads, "answers in another shape"),
        (!by_position(new).starts_with(&by_position(old)), "takes its words in another order"),
    ]
    .iter()
    .filter(|(holds, _)| *holds)
    .map(|(_, change)| (*change).to_owned())
    .collect();
    for arg in &old.args {
        let change = match new.args.iter().find(|own| own.flag == arg.flag) {
            None => "has lost",
            Some(own)
                if own.file != arg.file
                    || (own.kind() != arg.kind()
                        && own.kind().is_some_and(|kind| (kind, arg.kind()) != ("number", Some("integer")))) =>
            {
                "takes another type for"
            }
            Some(own)
                if !own.choices().is_empty()
                    && (arg.choices().is_empty()
                        || arg.choices().iter().any(|choice| !own.choices().contains(choice))) =>
            {
                "takes fewer values for"
            }
            Some(_) => continue,
        };
        changes.push(format!("{change} --{}", arg.flag));
    }
    let is_new_need =
        |arg: &&Arg| arg.is_needed() && !old.args.iter().any(|own| own.flag == arg.flag && own.is_needed());
    changes.extend(new.args.iter().filter(is_new_need).map(|arg| format!("now needs --{}", arg.flag)));
    changes
}
