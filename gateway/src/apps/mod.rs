//! The gateway's apps: finding the one that is meant, and keeping ids with their owners.

mod browse;
mod fill;
mod hook;
mod import;
mod strays;

use std::sync::Arc;

use enact_contract::apps::{App, Located, Repo, locate};
use enact_contract::call::{Call, Folder};
use enact_contract::text::nearest;
use enact_contract::{Code, Result};

pub use self::fill::WithApp;
use crate::base::Base;
use crate::cache::{Cached, Memo};
use crate::people::People;
use crate::store::{Sql, Store, sql};
use crate::systems::ConfigFile;
use crate::vault::Vault;

/// Owns the apps, with their repositories, bindings and groups.
pub struct Apps {
    store: Arc<Store>,
    vault: Arc<Vault>,
    config: Arc<ConfigFile>,
    cache: Cached<Known>,
    people: Arc<People>,
}

/// By what was asked: a name, a repository or a binding.
type Known = Memo<(&'static str, String), Arc<[Arc<App>]>>;

impl Apps {
    pub(crate) fn new(base: &Base, people: &Arc<People>) -> Arc<Self> {
        Arc::new(Apps {
            store: base.store.clone(),
            vault: base.vault.clone(),
            config: base.config.clone(),
            cache: Cached::new(&base.cache),
            people: people.clone(),
        })
    }
}

/// The app of a call.
pub struct Chosen {
    /// Or why there is none, which matters only to a command that needs one.
    pub located: Result<Located>,
    /// The folder's own app, when `--app` names another.
    pub instead_of: Option<String>,
    /// Whether `--app` names an app that this folder is no clone of.
    pub is_another_folders: bool,
    /// The apps of the folder's repository.
    pub nearby: Vec<Arc<App>>,
}

impl Apps {
    async fn load_apps(&self, query: Sql) -> Result<Arc<[Arc<App>]>> {
        self.store.rows(query).await?.iter().map(|row| row.json(0).map(Arc::new)).collect()
    }

    async fn apps_by(&self, what: &'static str, key: String, text: &'static str) -> Result<Arc<[Arc<App>]>> {
        self.cache.known().or_load((what, key.clone()), async { self.load_apps(sql!(text, key)).await }).await
    }

    /// The apps that have this id in some system.
    async fn apps_with_id(&self, id: &str) -> Result<Arc<[Arc<App>]>> {
        self.apps_by(
            "id",
            id.to_owned(),
            "SELECT record FROM apps WHERE name IN (SELECT app FROM app_bindings WHERE id = $1) ORDER BY name",
        )
        .await
    }

    pub(crate) async fn app_named(&self, name: &str) -> Result<Arc<App>> {
        if let Some(app) =
            self.apps_by("name", name.to_lowercase(), "SELECT record FROM apps WHERE name = $1").await?.first()
        {
            return Ok(app.clone());
        }
        let names = self
            .store
            .rows(sql!("SELECT name FROM apps"))
            .await?
            .iter()
            .map(|row| row.text(0))
            .collect::<Result<Vec<_>>>()?;
        Err(Code::AppUnknown
            .error(format!("there is no app \"{name}\""))
            .suggest(nearest(name, names.iter().map(String::as_str)), "`enact app list` shows them"))
    }

    async fn apps_in(&self, repo: &Repo) -> Result<Arc<[Arc<App>]>> {
        self.apps_by(
            "repo",
            repo.key(),
            "SELECT record FROM apps JOIN app_repos ON app = name WHERE repo = $1 ORDER BY name",
        )
        .await
    }

    async fn apps_near(&self, folder: &Folder) -> Result<Vec<Arc<App>>> {
        let mut apps = Vec::new();
        for remote in &folder.remotes {
            apps.extend(self.apps_in(&remote.repo).await?.iter().cloned());
        }
        Ok(apps)
    }

    pub(crate) async fn choose_app(&self, call: &Call) -> Result<Chosen> {
        let nearby = self.apps_near(&call.folder).await?;
        let here = locate(&call.folder, &nearby);
        let Some(name) = &call.app else {
            return Ok(Chosen { located: here, instead_of: None, is_another_folders: false, nearby });
        };
        let app = self.app_named(name).await?;
        if here.as_ref().is_ok_and(|here| here.app.name == app.name) {
            return Ok(Chosen { located: here, instead_of: None, is_another_folders: false, nearby });
        }
        let source = app
            .repos
            .iter()
            .find(|source| call.folder.remotes.iter().any(|remote| remote.repo.key() == source.repo.key()))
            .cloned();
        // In a repository with several apps, `--app` may choose among them as a context file does.
        let others = (source.is_none() && !nearby.is_empty())
            .then(|| nearby.iter().take(5).map(|app| app.name.as_str()).collect::<Vec<_>>().join("\" or \""));
        let instead_of = here.ok().map(|here| here.app.name.clone()).or(others);
        let is_another_folders = source.is_none();
        Ok(Chosen {
            located: Ok(Located { app, source, how: "--app names it".to_owned() }),
            instead_of,
            is_another_folders,
            nearby,
        })
    }
}
