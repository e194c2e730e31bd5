//! Which app a folder belongs to. Two candidates is an error, never a guess.

use std::sync::Arc;

use super::{App, Source};
use crate::call::{Folder, Remote};
use crate::{Code, Error, Result};

#[derive(Clone, Debug)]
pub struct Located {
    pub app: Arc<App>,
    pub source: Option<Source>,
    /// How Enact knows, in words.
    pub how: String,
}

/// `apps` are those with a repository among the folder's remotes.
pub fn locate(folder: &Folder, apps: &[Arc<App>]) -> Result<Located> {
    if let Some(problem) = &folder.problem {
        return Err(problem.clone());
    }
    let mut here: Vec<Located> = Vec::new();
    let mut in_repo: Vec<Located> = Vec::new();
    let own = own_remotes(folder, apps);
    for remote in &folder.remotes {
        let key = remote.repo.key();
        let sources: Vec<(&Arc<App>, &Source)> = apps
            .iter()
            .flat_map(|app| app.repos.iter().map(move |source| (app, source)))
            .filter(|(_, source)| source.repo.key() == key)
            .collect();
        let deepest = sources
            .iter()
            .filter(|(_, source)| source.holds(&folder.within))
            .map(|(_, source)| source.folder.len())
            .max();
        for (app, source) in sources {
            let below = if source.folder.is_empty() { String::new() } else { format!(", folder {}", source.folder) };
            let located = Located {
                app: app.clone(),
                source: Some(source.clone()),
                how: format!("remote {} is {}{below}", remote.name, remote.repo),
            };
            let is_here = own.contains(&remote) && source.holds(&folder.within) && Some(source.folder.len()) == deepest;
            for (list, belongs) in [(&mut here, is_here), (&mut in_repo, true)] {
                if belongs && !list.iter().any(|known| known.app.name == app.name) {
                    list.push(located.clone());
                }
            }
        }
    }
    if let Some(choice) = folder.choice.as_ref().filter(|choice| !outranked(&choice.file, &here)) {
        return match in_repo.iter().find(|located| located.app.name.eq_ignore_ascii_case(&choice.app)) {
            Some(chosen) => {
                Ok(Located { how: format!("{} chooses it, and {}", choice.file, chosen.how), ..chosen.clone() })
            }
            None => Err(unknown(
                format!("{} chooses \"{}\", which is not an app of this repository", choice.file, choice.app),
                &in_repo,
            )),
        };
    }
    in_repo.retain(|located| {
        own.iter().any(|remote| located.source.as_ref().is_some_and(|source| source.repo.key() == remote.repo.key()))
    });
    match (&here[..], &in_repo[..], folder.remotes.iter().find(|remote| !is_registered(remote, apps))) {
        ([only], ..) => Ok(only.clone()),
        ([_, _, ..], ..) => Err(unknown("this folder could belong to more than one app".into(), &here)),
        (_, [_, ..], _) => Err(unknown("this folder is outside the folders of the repository's apps".into(), &in_repo)),
        (.., Some(remote)) => Err(unknown(format!("no app has the repository {}", remote.repo), &[])),
        (.., None) => {
            Err(unknown("this folder is not in a git repository with a remote, so its app is unknown".into(), &[]))
        }
    }
}

fn is_registered(remote: &Remote, apps: &[Arc<App>]) -> bool {
    apps.iter().flat_map(|app| &app.repos).any(|source| source.repo.key() == remote.repo.key())
}

/// The remotes that say what the folder is a clone of. Beside `origin` or `upstream`, one such as `vendor` does not.
fn own_remotes<'a>(folder: &'a Folder, apps: &[Arc<App>]) -> Vec<&'a Remote> {
    let main: Vec<&Remote> = folder.remotes.iter().filter(|remote| remote.is_main()).collect();
    // A remote has several spellings where git or ssh rewrites its address.
    let is_known =
        |name: &String| folder.remotes.iter().any(|remote| remote.name == *name && is_registered(remote, apps));
    if main.is_empty() && folder.remotes.iter().all(|remote| is_known(&remote.name)) {
        return folder.remotes.iter().collect();
    }
    main
}

/// A context file higher up does not override an app that has a folder of its own below it.
fn outranked(file: &str, here: &[Located]) -> bool {
    let file_folder = file.rsplit_once('/').map_or("", |(folder, _)| folder);
    matches!(here, [Located { source: Some(source), .. }] if source.folder.len() > file_folder.len())
}

fn unknown(message: String, candidates: &[Located]) -> Error {
    if candidates.is_empty() {
        return Code::AppUnknown
            .error(message)
            .hint("pass --app NAME (see `enact app list`), or register the app with `enact app import`");
    }
    let mut listed: Vec<String> =
        candidates.iter().take(20).map(|located| format!("\"{}\" ({})", located.app.name, located.how)).collect();
    listed.extend((candidates.len() > 20).then(|| format!("and {} more", candidates.len() - 20)));
    Code::AppUnknown
        .error(format!("{message}: {}", listed.join(", ")))
        .hint("ask the user which, then pass --app NAME or write `app = \"NAME\"` in .enact.toml")
}
