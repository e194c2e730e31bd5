//! A plugin made of some of an imported manifest's commands, under the names and risks that a person has chosen.

use enact_contract::manifest::{MANIFEST_FILE, Manifest, Package};
use enact_contract::risk::Risk;
use enact_contract::{Error, Result};
use serde_json::Map;

use super::{emit, skill};

pub struct Pick {
    /// Among the manifest's commands.
    pub index: usize,
    pub name: String,
    pub risk: Risk,
}

pub fn picked(imported: &Manifest, version: &str, picks: &[Pick]) -> Result<Package> {
    let mut commands = Map::new();
    for (pick, (command, source)) in picks.iter().filter_map(|pick| Some((pick, imported.commands.get(pick.index)?))) {
        let mut source = source.clone();
        if pick.risk != command.usage.risk {
            source["effect"] = if pick.risk == Risk::Low { "read" } else { "write" }.into();
            source["risk"] = pick.risk.to_string().into();
        }
        if commands.insert(pick.name.split_whitespace().collect::<Vec<_>>().join(" "), source).is_some() {
            return Err(Error::invalid(format!("two commands are named `{}`", pick.name)));
        }
    }
    if commands.is_empty() {
        return Err(Error::invalid("pick at least one operation"));
    }
    let mut source = imported.head_source.clone();
    (source["version"], source["commands"]) = (version.trim().into(), commands.into());
    let text = emit::manifest(&source);
    let manifest = Manifest::parse(MANIFEST_FILE, &text)?;
    let usages: Vec<_> = manifest.commands.into_iter().map(|(command, _)| command.usage).collect();
    let files = skill::pages(&manifest.head, &usages).into_iter().chain([(MANIFEST_FILE.to_owned(), text)]);
    Ok(Package::new(files.map(|(path, text)| (path, text.into_bytes()))))
}
