//! Copies of skills in a scope. Only a file that Enact wrote, and that nobody has edited since, is replaced or removed.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;

use cap_std::fs::{Dir, Permissions, PermissionsExt};
use enact_authoring::skills::{Files, Skill};
use enact_contract::Result;
use enact_contract::manifest::{SKILL_FILE, is_name};

use super::scope::{Scope, digest};
use crate::agent_hosts::Profile;
use crate::disk::absent_is_none;
use crate::installed::{Action, Status};
use crate::skills_lock::Installed;

impl Scope {
    /// The files that the lock has for a skill in a root, with their digests.
    pub fn tracked(&self, root: &str, name: &str) -> BTreeMap<String, String> {
        let prefix = format!("{root}/{name}/");
        self.lock
            .files
            .iter()
            .filter_map(|(path, digest)| Some((path.strip_prefix(&prefix)?.to_owned(), digest.clone())))
            .collect()
    }

    /// Makes the copies match `skills`, but for those that are `held` as they are.
    pub fn sync_copies(
        &mut self,
        skills: &[Skill],
        held: &BTreeSet<String>,
        action: Action,
    ) -> Result<BTreeMap<String, Status>> {
        let names: BTreeSet<String> = skills
            .iter()
            .map(|skill| &skill.name)
            .chain(self.lock.skills.keys())
            .filter(|name| is_name(name) && !held.contains(*name))
            .cloned()
            .collect();
        let (mut statuses, known_roots) = (BTreeMap::new(), self.known_roots());
        let wanted_roots: BTreeSet<String> = self.profiles().iter().map(Profile::skills_root).collect();
        for name in names {
            let skill = skills.iter().find(|skill| skill.name == name);
            for root in &known_roots {
                let wanted = skill.filter(|_| wanted_roots.contains(root)).map(|skill| &skill.files);
                if wanted.is_some() || !self.tracked(root, &name).is_empty() {
                    let status = self.sync_copy(root, &name, wanted.unwrap_or(&Files::new()), action);
                    let status = status.map_err(|cause| self.failure(&format!("{root}/{name}"), cause))?;
                    statuses
                        .entry(name.clone())
                        .and_modify(|known: &mut Status| *known = status.max(*known))
                        .or_insert(status);
                }
            }
            match skill.filter(|_| self.is_set_up()) {
                _ if action == Action::Look => None,
                Some(skill) => self.lock.skills.insert(
                    name,
                    Installed { layer: skill.layer, version: skill.version.clone(), package: skill.package.clone() },
                ),
                None => self.lock.skills.remove(&name),
            };
        }
        Ok(statuses)
    }

    fn sync_copy(&mut self, root: &str, name: &str, wanted: &Files, action: Action) -> io::Result<Status> {
        let (folder, tracked) = (self.resolve(root)?.join(name), self.tracked(root, name));
        // Another tool's link, or the user's own, is never written through.
        if folder.symlink_metadata().is_ok_and(|found| !found.is_dir()) {
            return Ok(Status::Yours);
        }
        if action == Action::Write && !wanted.is_empty() {
            std::fs::create_dir_all(&folder)?;
        }
        // Whatever a path or a link says, nothing outside this folder is reached through it.
        let dir = absent_is_none(Dir::open_ambient_dir(&folder, cap_std::ambient_authority()))?;
        let on_disk = |path: &str| {
            dir.as_ref()
                .map_or(Ok(None), |dir| absent_is_none(dir.read(path)))
                .map(|bytes| bytes.map(|bytes| digest(&bytes)))
        };
        let digest_of = |path: &str| wanted.get(path).map(|blob| digest(&blob.0));
        if tracked.is_empty() && on_disk(SKILL_FILE)?.is_some_and(|found| Some(found) != digest_of(SKILL_FILE)) {
            return Ok(Status::Yours);
        }
        // New files come first, then SKILL.md, then removals: a reader never meets a reference to what is not there.
        let mut paths: Vec<&String> =
            wanted.keys().chain(tracked.keys().filter(|path| !wanted.contains_key(*path))).collect();
        paths.sort_by_key(|path| (!wanted.contains_key(*path), *path == SKILL_FILE));
        let mut status = Status::Current;
        for path in paths {
            let (found, want) = (on_disk(path)?, digest_of(path));
            let is_edited = found != want && found.is_some() && found.as_ref() != tracked.get(path);
            if is_edited {
                status = Status::Edited;
            } else if found != want {
                status = status.max(action.status(!tracked.is_empty(), !wanted.is_empty()));
            }
            if action == Action::Look || (is_edited && want.is_some()) {
                continue;
            }
            if let Some(dir) = dir.as_ref().filter(|_| found != want && !is_edited) {
                put(dir, Path::new(path), wanted.get(path).map(|blob| &blob.0[..]))?;
            }
            let key = format!("{root}/{name}/{path}");
            match want {
                Some(want) => self.lock.files.insert(key, want),
                None => self.lock.files.remove(&key),
            };
        }
        if action == Action::Write && wanted.is_empty() {
            // Only a folder that is empty goes.
            folder
                .ancestors()
                .take(if self.is_project { 3 } else { 2 })
                .for_each(|folder| drop(std::fs::remove_dir(folder)));
        }
        Ok(status)
    }
}

/// Whole or not at all.
fn put(dir: &Dir, path: &Path, bytes: Option<&[u8]>) -> io::Result<()> {
    let folders = || path.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
    let Some(bytes) = bytes else {
        return dir.remove_file(path).map(|()| folders().for_each(|folder| drop(dir.remove_dir(folder))));
    };
    folders().take(1).try_for_each(|folder| dir.create_dir_all(folder))?;
    let draft = format!(".enact-{}", std::process::id());
    dir.write(&draft, bytes)?;
    if bytes.starts_with(b"#!") {
        dir.set_permissions(&draft, Permissions::from_mode(0o755))?;
    }
    dir.rename(&draft, dir, path)
}
