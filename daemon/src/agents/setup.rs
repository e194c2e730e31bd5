//! What the person has agreed to in each host, and what Enact has written for it. With that record, Enact keeps the
//! allow rules current as plugins come, and takes out exactly what it put in.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use enact_authoring::skills::Skill;
use enact_contract::{Code, Error, Layer, Result};
use serde::{Deserialize, Serialize};

use super::formats::{CODEX_HOOKS, Content, Wanted};
use super::json_settings::{Additions, Entry, Settings};
use super::{allowed, codex_trust};
use crate::agent_hosts::{AgentHost, Profile};
use crate::disk::{absent_is_none, replace};
use crate::host::{Host, digest};
use crate::installed::Status;

const RECORD_FILE: &str = "hosts.json";
const FORMAT: u32 = 1;
const BYTE_ORDER_MARK: &str = "\u{feff}";

#[derive(Default, Serialize, Deserialize)]
pub struct Setup {
    format: u32,
    pub allowed: BTreeSet<Profile>,
    pub guarded: BTreeSet<Profile>,
    /// The `enact` that the person set the hosts up with.
    pub program: String,
    /// The words after `enact` that the allow rules cover.
    pub prefixes: Vec<String>,
    /// By each file's path, from the home if it is inside that.
    files: BTreeMap<String, Written>,
    #[serde(skip)]
    pub warnings: Vec<String>,
    /// Each config.toml that Codex did not have before.
    created: BTreeSet<String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Written {
    Whole { digest: String },
    Entries(Merged),
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Merged {
    additions: Additions,
    /// What was wanted last time, with what the user had already.
    wanted: Vec<Entry>,
    /// The digest of the file as Enact left it.
    digest: String,
    /// The file before Enact changed it, while nobody else has since. None if there was none.
    original: Option<String>,
    is_created: bool,
}

/// What a person asks of `skills install`. None leaves things as they are.
#[derive(Clone, Copy, Default)]
pub struct Wish {
    pub allow: Option<bool>,
    pub guard: Option<bool>,
}

fn unusable(path: &Path, cause: impl std::fmt::Display) -> Error {
    let error = Code::Conflict.error(format!("{} is left as it is, since it cannot be used: {cause}", path.display()));
    error.in_layer(Layer::Cli).hint("mend the file, and run this again")
}

fn read(path: &Path) -> Result<Option<String>> {
    absent_is_none(std::fs::read_to_string(path)).map_err(|cause| unusable(path, cause))
}

/// Settings that are kept elsewhere and linked here, as dotfiles often are, stay linked.
fn real_path(home: &Path, file: &str) -> PathBuf {
    let path = home.join(file);
    let dangling = || Some(path.parent()?.join(path.read_link().ok()?));
    path.canonicalize().ok().or_else(dangling).unwrap_or(path)
}

fn parse(path: &Path, text: &str) -> Result<Settings> {
    Settings::parse(text.trim_prefix(BYTE_ORDER_MARK)).map_err(|cause| unusable(path, cause))
}

impl Setup {
    pub fn exists(host: &Host) -> bool {
        host.home.join(RECORD_FILE).exists()
    }

    pub fn read(host: &Host) -> Result<Self> {
        let path = host.home.join(RECORD_FILE);
        let Some(text) = read(&path)? else { return Ok(Setup::default()) };
        match serde_json::from_str::<Setup>(&text).map_err(|cause| unusable(&path, cause))? {
            setup if setup.format > FORMAT => Err(unusable(&path, "a newer Enact wrote it").hint("upgrade Enact")),
            setup => Ok(setup),
        }
    }

    fn save(&mut self, host: &Host) -> Result<()> {
        self.format = FORMAT;
        let path = host.home.join(RECORD_FILE);
        if self.files.is_empty() && self.profiles().is_empty() {
            return replace(&path, None);
        }
        // It may hold a copy of a host's settings, with the keys in them.
        crate::disk::write_private(&path, format!("{:#}\n", serde_json::json!(self)).as_bytes())
    }

    fn profiles(&self) -> BTreeSet<Profile> {
        self.allowed.union(&self.guarded).cloned().collect()
    }

    pub fn agree(&mut self, wish: Wish, profiles: &[Profile]) {
        for (wished, agreed) in [(wish.allow, &mut self.allowed), (wish.guard, &mut self.guarded)] {
            match wished {
                Some(true) => agreed.extend(profiles.iter().filter(|profile| profile.host.takes_rules()).cloned()),
                Some(false) => agreed.retain(|profile| !profiles.contains(profile)),
                None => {}
            }
        }
        self.program = crate::own_client::client().to_string_lossy().into_owned();
    }

    /// Brings the hosts' files in line with what was agreed. Only when the person has just `asked` does it put back
    /// what they have deleted. One host's broken file does not hold up the others.
    pub async fn apply(
        &mut self,
        host: &Host,
        home: &Path,
        skills: &[Skill],
        asked: bool,
    ) -> Result<BTreeMap<String, Status>> {
        self.prefixes = if self.allowed.is_empty() { Vec::new() } else { allowed::prefixes(host, skills).await? };
        let mut wanted = self.wanted_files(home);
        let files: BTreeSet<String> = wanted.keys().chain(self.files.keys()).cloned().collect();
        let (mut statuses, mut failure) = (BTreeMap::new(), None);
        for file in files {
            let before = read(&real_path(home, &file)).ok().flatten().unwrap_or_default();
            let written = self.write(home, &file, wanted.remove(&file), asked).and_then(|status| {
                if let Some(folder) = file.strip_suffix(CODEX_HOOKS) {
                    let profile = Profile { host: AgentHost::Codex, folder: Path::new(folder).components().collect() };
                    self.follow_codex_hooks(home, &profile, &before)?;
                }
                Ok(status)
            });
            match written {
                Ok(status) => drop(statuses.insert(file, status)),
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        self.save(host)?;
        failure.map_or(Ok(statuses), Err)
    }

    fn wanted<'a>(&'a self, profile: &'a Profile, folder: &'a Path) -> Wanted<'a> {
        let allowed = self.allowed.contains(profile).then_some(&self.prefixes[..]);
        Wanted { profile, folder, program: &self.program, allowed, guard: self.guarded.contains(profile) }
    }

    fn wanted_files(&self, home: &Path) -> BTreeMap<String, Content> {
        let mut files = BTreeMap::new();
        for profile in self.profiles() {
            let contents = self.wanted(&profile, &home.join(&profile.folder)).files();
            files.extend(contents.into_iter().map(|(name, content)| (profile.file(name), content)));
        }
        files
    }

    /// A setting of the user's own that wins over what Enact has written.
    pub fn overruled(&self, home: &Path, profile: &Profile) -> Option<String> {
        self.wanted(profile, &home.join(&profile.folder)).overruled()
    }

    /// A file of this profile's that no longer holds what Enact wrote there.
    pub fn lapsed_file(&self, home: &Path, profile: &Profile) -> Option<String> {
        let holds = |name: &str, content: &Content| {
            let path = real_path(home, &profile.file(name));
            let text = read(&path).ok().flatten().unwrap_or_default();
            match content {
                Content::Whole(whole) => text == *whole,
                Content::Entries(entries) => {
                    parse(&path, &text).is_ok_and(|found| entries.iter().all(|entry| found.has(entry)))
                }
            }
        };
        let contents = self.wanted(profile, &home.join(&profile.folder)).files();
        contents.iter().find(|(name, content)| !holds(name, content)).map(|(name, _)| profile.file(name))
    }

    fn write(&mut self, home: &Path, file: &str, content: Option<Content>, asked: bool) -> Result<Status> {
        let path = real_path(home, file);
        let (found, before) = (read(&path)?, self.files.get(file).cloned());
        let (was_written, is_wanted) = (before.is_some(), content.is_some());
        let (text, written) = match (content, before) {
            (Some(Content::Entries(entries)), Some(Written::Entries(merged))) => {
                merge(&path, &found, entries, merged, asked)?
            }
            (Some(Content::Entries(entries)), _) => merge(&path, &found, entries, Merged::default(), true)?,
            (None, Some(Written::Entries(merged))) => merge(&path, &found, Vec::new(), merged, asked)?,
            (content, before) => {
                let text = if let Some(Content::Whole(text)) = content { Some(text) } else { None };
                let own = if let Some(Written::Whole { digest }) = before { Some(digest) } else { None };
                let is_edited =
                    found != text && found.as_ref().is_some_and(|found| Some(digest(found.as_bytes())) != own);
                if is_edited && is_wanted && !asked {
                    return Ok(Status::Edited);
                }
                // The person's latest word on the rule holds, and their edit is not lost either.
                if let Some(edited) = found.as_ref().filter(|_| is_edited) {
                    let aside = path.with_added_extension("edited");
                    replace(&aside, Some(edited.as_bytes()))?;
                    self.warnings.push(format!(
                        "{} had been edited; that version is now {}",
                        path.display(),
                        aside.display()
                    ));
                }
                if found.is_none() && was_written && is_wanted && !asked {
                    return Ok(Status::Missing);
                }
                (text.clone(), text.map(|text| Written::Whole { digest: digest(text.as_bytes()) }))
            }
        };
        if text != found {
            replace(&path, text.as_deref().map(str::as_bytes))?;
        }
        // A folder such as `rules` goes once it is empty. The host's own folder stays.
        let in_own_folder = path.file_stem().is_some_and(|name| name == "enact");
        path.parent().filter(|_| text.is_none() && in_own_folder).map(std::fs::remove_dir);
        match written {
            Some(written) => self.files.insert(file.to_owned(), written),
            None => self.files.remove(file),
        };
        Ok(if text == found { Status::Current } else { crate::installed::Action::Write.status(was_written, is_wanted) })
    }

    /// Call it once the hooks file of Codex in `folder` has been written.
    fn follow_codex_hooks(&mut self, home: &Path, profile: &Profile, before: &str) -> Result<()> {
        let folder = home.join(&profile.folder);
        // Codex resolves the links in CODEX_HOME, and not those in its usual folder.
        let folder = folder.canonicalize().ok().filter(|_| profile.is_moved()).unwrap_or(folder);
        let (hooks_file, config_file) = (folder.join(CODEX_HOOKS), profile.file("config.toml"));
        let (after, path) = (read(&hooks_file)?.unwrap_or_default(), real_path(home, &config_file));
        let (found, own) = (read(&path)?, self.wanted(profile, &folder).hook());
        let text = codex_trust::follow(
            found.as_deref().unwrap_or_default(),
            &hooks_file.to_string_lossy(),
            [before, &after],
            &own,
        );
        let text = text.map_err(|cause| unusable(&path, cause))?;
        if text == found.as_deref().unwrap_or_default() {
            return Ok(());
        }
        if found.is_none() {
            self.created.insert(config_file.clone());
        }
        let is_needless = text.is_empty() && self.created.remove(&config_file);
        replace(&path, (!is_needless).then_some(text.as_bytes()))
    }
}

/// The text that a file of the user's should have, and what to remember of it.
fn merge(
    path: &Path,
    found: &Option<String>,
    wanted: Vec<Entry>,
    mut merged: Merged,
    asked: bool,
) -> Result<(Option<String>, Option<Written>)> {
    let old_text = found.as_deref().unwrap_or_default();
    let is_first = merged.wanted.is_empty();
    let is_untouched = digest(old_text.as_bytes()) == merged.digest;
    if is_first {
        (merged.original, merged.is_created) = (found.clone(), found.is_none());
    } else if !is_untouched {
        merged.original = None;
    }
    let settings = parse(path, old_text)?;
    // So many of the rules are Enact's from before its own home was reset, and no coincidence.
    let present: Vec<Entry> = wanted.iter().filter(|entry| is_first && settings.has(entry)).cloned().collect();
    if present.len() * 2 > wanted.len() {
        (merged.additions.entries, merged.original) = (present, None);
    }
    // A person who has deleted all of the rules by hand wants no new ones either.
    let is_withdrawn = !asked && !merged.wanted.iter().any(|entry| settings.has(entry));
    settings.keep_only(&wanted, &mut merged.additions);
    for entry in wanted.iter().filter(|entry| asked || !(is_withdrawn || merged.wanted.contains(entry))) {
        settings.add(entry, &mut merged.additions).map_err(|cause| unusable(path, cause))?;
    }
    let mark = if old_text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" };
    let text = format!("{mark}{}", settings.text());
    let is_empty = text.trim() == "{}";
    if wanted.is_empty() {
        // Adding may have spread a short line over several.
        let text = merged.original.unwrap_or(text);
        return Ok(((found.is_some() && !(is_empty && merged.is_created)).then_some(text), None));
    }
    (merged.digest, merged.wanted) = (digest(text.as_bytes()), wanted);
    Ok(((found.is_some() || !is_empty).then_some(text), Some(Written::Entries(merged))))
}
