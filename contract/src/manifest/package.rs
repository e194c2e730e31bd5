//! A plugin's folder, as bytes.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Manifest;
use crate::text::decode;
use crate::{Code, Error, Result};

pub const MANIFEST_FILE: &str = "plugin.yaml";
pub const SKILL_FILE: &str = "SKILL.md";
pub const RULES_FILE: &str = "rules.md";
/// No part of the package: its tasks change without a new version, and an agent must not read their answers.
pub const EVALS_FOLDER: &str = "evals/";
pub const MAX_PACKAGE_BYTES: usize = 48 << 20;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Package {
    /// By path inside the folder.
    pub files: BTreeMap<String, Blob>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Blob(pub Vec<u8>);

impl Package {
    pub fn new(files: impl IntoIterator<Item = (String, Vec<u8>)>) -> Self {
        let own = files.into_iter().filter(|(path, _)| !path.starts_with(EVALS_FOLDER));
        Package { files: own.map(|(path, bytes)| (path, Blob(bytes))).collect() }
    }

    /// Checks the package and reads its manifest. `folder` is its name in messages.
    pub fn manifest(&self, folder: &str) -> Result<Manifest> {
        let folder = folder.trim_end_matches('/');
        if self.files.values().map(|blob| blob.0.len()).sum::<usize>() > MAX_PACKAGE_BYTES {
            return Err(Code::TooLarge.error(format!("{folder} holds more than {} MiB", MAX_PACKAGE_BYTES >> 20)));
        }
        let escapes =
            |path: &&String| path.contains(['\\', '\0']) || path.split('/').any(|part| matches!(part, "" | "." | ".."));
        if let Some(path) = self.files.keys().find(escapes) {
            return Err(Error::invalid(format!("`{path}` is not a path inside {folder}")));
        }
        let file = |name: &str| {
            let near = || self.files.keys().find(|path| crate::text::nearest(name, [path.as_str()]).is_some());
            self.files.get(name).ok_or_else(|| {
                Error::invalid(format!("{folder} has no {name}")).hint(match near() {
                    Some(near) => format!("rename {near} to {name}"),
                    None => format!("a plugin is a folder with {MANIFEST_FILE} and {SKILL_FILE}"),
                })
            })
        };
        let name = format!("{folder}/{MANIFEST_FILE}");
        let manifest = Manifest::parse(&name, &decode(&name, &file(MANIFEST_FILE)?.0)?)?;
        decode(&format!("{folder}/{SKILL_FILE}"), &file(SKILL_FILE)?.0)?;
        self.files.get(RULES_FILE).map(|rules| decode(&format!("{folder}/{RULES_FILE}"), &rules.0)).transpose()?;
        for script in manifest.commands.iter().filter_map(|(command, _)| command.usage.script.as_ref()) {
            if !file(script)?.0.starts_with(b"#!") {
                return Err(Error::invalid(format!("{folder}/{script} must start with #! and its interpreter")));
            }
            if file(script)?.0.split(|byte| *byte == b'\n').next().is_some_and(|first| first.ends_with(b"\r")) {
                return Err(Error::invalid(format!(
                    "{folder}/{script} has Windows line ends, with which it cannot be run"
                ))
                .hint("save it with LF"));
            }
        }
        Ok(manifest)
    }
}

impl Serialize for Blob {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Blob {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        STANDARD.decode(String::deserialize(deserializer)?).map(Blob).map_err(serde::de::Error::custom)
    }
}
