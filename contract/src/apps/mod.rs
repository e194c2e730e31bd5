//! Apps, their owners, repositories and bindings.

mod backstage;
mod changes;
mod import;
mod resolve;
mod table;

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

pub use self::changes::{app_changes, group_changes};
pub use self::import::Import;
pub use self::resolve::{Located, locate};
use crate::json::Json;

/// The environment whose id stands for every environment that has none of its own.
pub const ANY_ENVIRONMENT: &str = "default";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct App {
    pub name: String,
    pub owner: Option<String>,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    pub repos: Vec<Source>,
    pub bindings: BTreeMap<String, Binding>,
}

/// An app's id in a system.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Binding {
    Everywhere(String),
    ByEnvironment(BTreeMap<String, String>),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Group {
    pub name: String,
    pub parent: Option<String>,
    pub members: Vec<String>,
}

/// A repository, the same whether it is reached by SSH or HTTPS, on any port.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Repo {
    pub host: String,
    pub path: String,
}

/// Where an app's code is: `git.example.com/fe/mono#apps/shop`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Source {
    pub repo: Repo,
    pub folder: String,
}

impl Repo {
    /// None for a local path.
    pub fn parse(address: &str) -> Option<Self> {
        let url = gix_url::parse(address.trim()).ok()?;
        let path = url.path.to_string();
        let path = path.split(['?', '#']).next()?.trim_matches('/');
        let path = path.strip_suffix(".git").or_else(|| path.strip_suffix(".GIT")).unwrap_or(path);
        Some(Repo { host: url.host()?.to_lowercase(), path: path.to_owned() })
            .filter(|repo| !repo.path.is_empty() && !repo.host.contains(['/', '#']))
    }

    /// Equal for two spellings of one repository.
    pub fn key(&self) -> String {
        self.to_string().to_lowercase()
    }
}

impl fmt::Display for Repo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.host, self.path)
    }
}

/// What stands before the branch in the address of a folder's page.
const PAGES: [&str; 5] = ["/-/tree/", "/-/blob/", "/tree/", "/blob/", "/src/branch/"];
/// A page's address does not say where the branch ends and the folder begins. These usually begin a longer branch.
const BRANCH_GROUPS: [&str; 14] = [
    "release", "releases", "rel", "feature", "features", "feat", "hotfix", "bugfix", "fix", "support", "stable", "env",
    "deploy", "chore",
];
const WHOLE_BRANCHES: [&str; 6] = ["main", "master", "develop", "dev", "trunk", "HEAD"];

fn below_branch(branch_and_folder: &str) -> &str {
    let (first, rest) = branch_and_folder.split_once('/').unwrap_or_default();
    if BRANCH_GROUPS.contains(&first) { rest.split_once('/').unwrap_or_default().1 } else { rest }
}

impl Source {
    /// Whether `parse` had to guess where the branch in a page's address ends.
    pub fn is_guessed(text: &str) -> bool {
        let branch = PAGES.iter().find_map(|marker| text.trim_end_matches('/').split_once(marker)?.1.split_once('/'));
        !text.contains('#') && branch.is_some_and(|(first, _)| !WHOLE_BRANCHES.contains(&first) && !first.contains('%'))
    }

    /// A clone address, `host/path`, or a folder's page on GitHub, GitLab or Gitea; `#folder` may follow.
    pub fn parse(text: &str) -> Result<Self, String> {
        let (address, folder) = text.trim().split_once('#').unwrap_or((text.trim(), ""));
        let has_bare_host = address.split_once('/').is_some_and(|(host, _)| {
            let has_plain_port = host.split_once(':').is_none_or(|(_, port)| port.parse::<u16>().is_ok());
            !host.is_empty() && !host.starts_with(['.', '~']) && !host.contains('@') && has_plain_port
        });
        // An escaped slash is inside the branch, which is dropped.
        let address = address.replace("%2F", "-").replace("%2f", "-");
        let address = if has_bare_host { format!("https://{address}") } else { address.to_owned() };
        // The address may hold a password, so it is not repeated.
        let mut repo =
            Repo::parse(&address).ok_or("it is not a repository's address, such as git@git.example.com:fe/shop.git")?;
        let mut folder = folder.replace('\\', "/");
        let page = PAGES.iter().find_map(|marker| repo.path.split_once(marker).filter(|(path, _)| path.contains('/')));
        if let Some((path, branch_and_folder)) = page {
            if !text.contains('#') {
                folder = below_branch(branch_and_folder).to_owned();
                if repo.path.contains("/blob/") {
                    folder.truncate(folder.rfind('/').unwrap_or(0));
                }
            }
            repo.path = path.to_owned();
        }
        let parts: Vec<&str> = folder.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        if parts.contains(&"..") {
            return Err("its folder cannot hold `..`".into());
        }
        Ok(Source { repo, folder: parts.join("/") })
    }

    fn holds(&self, within: &str) -> bool {
        self.folder.is_empty()
            || within.strip_prefix(&self.folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.repo, if self.folder.is_empty() { "" } else { "#" }, self.folder)
    }
}

impl From<Source> for String {
    fn from(source: Source) -> String {
        source.to_string()
    }
}

impl TryFrom<String> for Source {
    type Error = String;

    /// The stored form, which needs none of the tidying of `parse`.
    fn try_from(text: String) -> Result<Self, String> {
        let (repo, folder) = text.split_once('#').unwrap_or((&text, ""));
        let (host, path) = repo.split_once('/').ok_or("a repository has a host and a path")?;
        Ok(Source { repo: Repo { host: host.into(), path: path.into() }, folder: folder.into() })
    }
}

impl Binding {
    /// Each environment with its id.
    pub fn ids(&self) -> BTreeMap<String, String> {
        match self {
            Binding::Everywhere(id) => BTreeMap::from([(ANY_ENVIRONMENT.to_owned(), id.clone())]),
            Binding::ByEnvironment(ids) => ids.clone(),
        }
    }

    pub fn id(&self, env: &str) -> Option<&str> {
        match self {
            Binding::Everywhere(id) => Some(id),
            Binding::ByEnvironment(ids) => ids.get(env).or_else(|| ids.get(ANY_ENVIRONMENT)).map(String::as_str),
        }
    }
}

impl App {
    /// In any environment.
    pub fn has_id(&self, key: &str, id: &str) -> bool {
        self.bindings.get(key).is_some_and(|binding| binding.ids().values().any(|known| *known == id))
    }

    /// Names are compared without regard to letter case.
    pub fn key(&self) -> String {
        self.name.to_lowercase()
    }

    /// Sets or removes one id.
    pub fn bind(&mut self, key: &str, env: &str, id: Option<&str>) {
        let mut ids = self.bindings.remove(key).map(|binding| binding.ids()).unwrap_or_default();
        match id {
            Some(id) => ids.insert(env.to_owned(), id.to_owned()),
            None => ids.remove(env),
        };
        let binding = match (ids.len(), ids.get(ANY_ENVIRONMENT)) {
            (0, _) => return,
            (1, Some(id)) => Binding::Everywhere(id.clone()),
            _ => Binding::ByEnvironment(ids),
        };
        self.bindings.insert(key.to_owned(), binding);
    }

    /// This app with all that `newer` says. What `newer` leaves out is kept.
    pub fn updated(&self, newer: &App) -> App {
        let mut app = App {
            name: self.name.clone(),
            owner: newer.owner.clone().or_else(|| self.owner.clone()),
            kind: newer.kind.clone().or_else(|| self.kind.clone()),
            description: newer.description.clone().or_else(|| self.description.clone()),
            repos: if newer.repos.is_empty() { &self.repos } else { &newer.repos }.clone(),
            bindings: self.bindings.clone(),
        };
        for (key, binding) in &newer.bindings {
            binding.ids().iter().for_each(|(env, id)| app.bind(key, env, Some(id)));
        }
        app
    }

    /// `.app`: with its ids for `env`, and the repository that the caller is in, or its only one.
    pub fn for_expressions(&self, env: &str, source: Option<&Source>) -> Json {
        let text = |text: &Option<String>| text.as_deref().map_or(Json::NULL, Json::from);
        let only = if let [only] = &self.repos[..] { Some(only) } else { None };
        let repo = source.or(only).map(|Source { repo, folder }| {
            let texts = [("host", &repo.host), ("path", &repo.path), ("folder", folder)];
            let mut repo = Json::object(texts.map(|(key, value)| (key, value.as_str().into())));
            // A call that reads it finds out.
            repo.set("on_system", true.into());
            repo
        });
        Json::object([
            ("name", self.name.as_str().into()),
            ("owner", text(&self.owner)),
            ("type", text(&self.kind)),
            ("repo", repo.unwrap_or_default()),
            (
                "bindings",
                Json::object(self.bindings.iter().filter_map(|(key, binding)| Some((key, binding.id(env)?.into())))),
            ),
        ])
    }
}

impl Group {
    pub fn updated(&self, newer: &Group) -> Group {
        Group {
            name: self.name.clone(),
            parent: newer.parent.clone().or_else(|| self.parent.clone()),
            members: if newer.members.is_empty() { &self.members } else { &newer.members }.clone(),
        }
    }
}

#[cfg(test)]
mod tests;
