//! The host that an alias in `~/.ssh/config` stands for, as in `git@work:fe/shop.git`.

use std::path::{Path, PathBuf};

use super::Evidence;

const DEEPEST_INCLUDE: usize = 4;

pub(super) fn host_name(alias: &str, home: &Path, evidence: &mut Evidence) -> Option<String> {
    let name = look_in(&home.join(".ssh/config"), alias, home, evidence, 0)?;
    Some(name.replace("%h", alias).to_lowercase())
}

/// As in ssh, the first value that applies counts.
fn look_in(file: &Path, alias: &str, home: &Path, evidence: &mut Evidence, depth: usize) -> Option<String> {
    if depth > DEEPEST_INCLUDE || !evidence.note(file.to_owned()) || !file.is_file() {
        return None;
    }
    let mut applies = true;
    for line in std::fs::read_to_string(file).ok()?.lines() {
        let words = shlex::split(&line.replacen('=', " ", 1)).unwrap_or_default();
        let Some((keyword, values)) = words.split_first() else { continue };
        match keyword.to_lowercase().as_str() {
            "host" => {
                let is_excluded =
                    values.iter().filter_map(|value| value.strip_prefix('!')).any(|pattern| fits(pattern, alias));
                applies = !is_excluded && values.iter().any(|pattern| fits(pattern, alias));
            }
            // Its conditions may run a program.
            "match" => applies = false,
            "hostname" if applies => return values.first().cloned(),
            "include" if applies => {
                let files: Vec<PathBuf> = values.iter().flat_map(|pattern| included(pattern, home, evidence)).collect();
                if let Some(name) = files.iter().find_map(|file| look_in(file, alias, home, evidence, depth + 1)) {
                    return Some(name);
                }
            }
            _ => {}
        }
    }
    None
}

fn included(pattern: &str, home: &Path, evidence: &mut Evidence) -> Vec<PathBuf> {
    let path = pattern.strip_prefix("~/").map_or_else(|| home.join(".ssh").join(pattern), |inside| home.join(inside));
    let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { return Vec::new() };
    evidence.note(folder.to_owned());
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let matching = entries.filter(|entry| fits(&name.to_string_lossy(), &entry.file_name().to_string_lossy()));
    let mut files: Vec<PathBuf> = matching.map(|entry| entry.path()).collect();
    files.sort();
    files
}

fn fits(pattern: &str, text: &str) -> bool {
    gix_glob::wildmatch(pattern.into(), text.into(), gix_glob::wildmatch::Mode::IGNORE_CASE)
}
