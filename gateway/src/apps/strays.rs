//! A repository that the caller names, or that the folder gives: whose it is, and whether it is this system's at all.

use std::sync::Arc;

use enact_contract::Result;
use enact_contract::apps::App;
use enact_contract::json::Json;
use enact_contract::manifest::{Command, Filled};
use enact_contract::scope::Scope;

use super::Apps;
use crate::systems::Target;

/// Whether the argument comes from an app's name or repository. Hosts take both in any case.
pub(super) fn names_app(filled: &Filled) -> bool {
    filled.from.reads("app").any(|path| path.first().is_some_and(|part| part == "repo" || part == "name"))
}

/// What an argument's `from` gives for this app, without falling back on the caller's folder.
fn value_for(filled: &Filled, app: Json, scope: &Scope) -> Option<String> {
    let scope = scope.clone().with("git", Json::NULL).with("app", app);
    filled.from.describe(&scope).map(|value| value.to_lowercase())
}

/// Whether two hosts are one service's, as `git.example.com` and `ssh.git.example.com`, or `github.com` and its API's.
fn are_one_service(one: &str, other: &str) -> bool {
    let bare = |host: &str| match host {
        "127.0.0.1" | "[::1]" | "::1" => "localhost".to_owned(),
        _ => ["api.", "ssh.", "altssh.", "www."]
            .iter()
            .find_map(|prefix| host.strip_prefix(prefix))
            .unwrap_or(host)
            .to_owned(),
    };
    bare(one) == bare(other)
}

impl Apps {
    /// The apps that arguments such as `--repo` name, if they are not `own`'s. `scope` has the arguments that were given.
    pub(super) async fn apps_named_by_args(
        &self,
        command: &Command,
        env: &str,
        scope: &Scope,
        own: Option<&Arc<App>>,
    ) -> Result<Vec<Arc<App>>> {
        let naming: Vec<&Filled> = command.filled.iter().filter(|filled| names_app(filled)).collect();
        let given = |filled: &Filled| {
            scope
                .at(["args", &filled.arg.name])
                .some_text()
                .map(|value| value.to_lowercase().trim_suffix(".git").to_owned())
        };
        let Some(sought) = naming.iter().filter_map(|filled| given(filled)).max_by_key(String::len) else {
            return Ok(Vec::new());
        };
        let own_value = |filled: &Filled| value_for(filled, own?.for_expressions(env, None), scope);
        let sent: Vec<Option<String>> =
            naming.iter().map(|filled| given(filled).or_else(|| own_value(filled))).collect();
        let gives_them = |app: &App| {
            let mut sources = app.repos.iter().map(Some).chain([None]);
            sources.any(|source| {
                let mut pairs = naming.iter().zip(&sent).filter(|(_, sent)| sent.is_some());
                pairs.all(|(filled, sent)| value_for(filled, app.for_expressions(env, source), scope) == *sent)
            })
        };
        if own.is_some_and(|own| gives_them(own)) {
            return Ok(Vec::new());
        }
        let text = "SELECT record FROM apps WHERE name = $1 OR name IN (SELECT app FROM app_repos WHERE repo LIKE '%/' || $1) ORDER BY name";
        Ok(self.apps_by("name or path", sought, text).await?.iter().filter(|app| gives_them(app)).cloned().collect())
    }

    /// Whether the repositories on this host are those of the command's system. The same path on another host is another
    /// repository. Where the system's address is not that of its clones, the host that all apps are on is.
    pub(crate) async fn is_systems_host(&self, host: &str, target: &Target) -> Result<bool> {
        if target
            .endpoints
            .iter()
            .any(|endpoint| are_one_service(endpoint.site.url.host_str().unwrap_or_default(), host))
        {
            return Ok(true);
        }
        macro_rules! an_app {
            ($where:literal) => {
                concat!(
                    "SELECT record FROM apps JOIN app_repos ON app = name WHERE substr(repo, 1, length($1)) ",
                    $where,
                    " $1 LIMIT 1"
                )
            };
        }
        let host = format!("{host}/");
        Ok(!self.apps_by("on host", host.clone(), an_app!("=")).await?.is_empty()
            && self.apps_by("off host", host, an_app!("<>")).await?.is_empty())
    }
}
