//! `from:` fills arguments, and an id that belongs to another app is refused.

use std::sync::Arc;

use enact_contract::apps::App;
use enact_contract::call::Call;
use enact_contract::json::Json;
use enact_contract::manifest::{Command, Filled};
use enact_contract::scope::Scope;
use enact_contract::{Code, Error, Result};

use super::Apps;
use super::strays::names_app;
use crate::policy::Subject;
use crate::systems::Target;

pub struct WithApp {
    pub subject: Subject,
    /// With `.app`, and with `.args` filled.
    pub scope: Scope,
    /// Set when `--app` is not the folder's app.
    pub elsewhere: Option<String>,
}

impl Apps {
    pub(crate) async fn fill_from_app(
        &self,
        call: &Call,
        command: &Command,
        env: &str,
        target: Option<&Target>,
        mut scope: Scope,
    ) -> Result<WithApp> {
        let mut chosen = self.choose_app(call).await?;
        if chosen.is_another_folders {
            // What the app does not give must not be taken from the folder that the caller happens to be in.
            scope.set(&["git", "repo"], Json::NULL);
        }
        let given = scope.get("args");
        let mut app = chosen.located.as_ref().ok().map(|located| located.app.clone());
        let named = self.apps_named_by_args(command, env, &scope, app.as_ref()).await?;
        let mut elsewhere = None;
        if !named.is_empty() {
            let names = Vec::from_iter(named.iter().take(5).map(|app| app.name.as_str())).join("\" or \"");
            if let (Some(_), Some(asked)) = (&call.app, &app) {
                let error = Code::AppMismatch
                    .error(format!("the app is \"{}\", but the arguments name app \"{names}\"", asked.name));
                return Err(error.hint("leave out the argument, or pass --app with the app that it names"));
            }
            let is_foreign = |near: &&Arc<App>| named.iter().all(|app| app.name != near.name);
            let own =
                app.as_ref().or(chosen.nearby.first().filter(|_| chosen.nearby.iter().all(|near| is_foreign(&near))));
            elsewhere = own
                .map(|own| format!("it was asked for in a folder of app \"{}\", but is for app \"{names}\"", own.name));
            app = if let [only] = &named[..] { Some(only.clone()) } else { None };
        }
        for filled in &command.filled {
            let (Some(key), Some(id)) = (filled.binding(), given.get(&filled.arg.name).some_text()) else { continue };
            let holders = self.apps_with_id(&id).await?;
            let holders: Vec<&Arc<App>> = holders.iter().filter(|app| app.has_id(key, &id)).collect();
            // With no app in sight, the id says which one is meant. One that may be left out, as a namespace, may be shared.
            if let (None, [only], true) = (&app, &holders[..], filled.arg.required) {
                let is_foreign = !chosen.nearby.iter().any(|near| near.name == only.name);
                chosen.instead_of = chosen.nearby.first().filter(|_| is_foreign).map(|near| near.name.clone());
                app = Some(Arc::clone(only));
            }
            app.iter().try_for_each(|app| check_id(call, app, filled, (key, env, &id), &holders))?;
        }
        if let Some(app) = &app {
            check_type(app, command)?;
            let located = chosen.located.as_ref().ok().filter(|located| located.app.name == app.name);
            scope.set(&["app"], app.for_expressions(env, located.and_then(|located| located.source.as_ref())));
            if let Some((host, target)) = scope.at(["app", "repo", "host"]).some_text().zip(target)
                && command.asks_where_repo_is()
            {
                scope.set(&["app", "repo", "on_system"], self.is_systems_host(&host, target).await?.into());
            }
        }
        let unknown = || chosen.located.as_ref().err().filter(|_| app.is_none()).cloned();
        if let Some(error) = unknown().filter(|_| command.needs_app()) {
            return Err(error);
        }
        for filled in command.filled.iter().filter(|filled| given.get(&filled.arg.name).is_null()) {
            let (arg, value) = (&filled.arg, filled.from.eval(&scope));
            // Without an app, an expression over `.app` may fail as well as give nothing.
            let value = if filled.reads_app() && app.is_none() { value.unwrap_or(Json::NULL) } else { value? };
            match arg.coerce(value).some() {
                Some(value) => {
                    arg.conform(&value)?;
                    scope.set(&["args", &arg.name], value);
                }
                None if !arg.required || arg.schema.contains_key("default") => {}
                None => return Err(unfilled(filled, app.as_deref(), env, unknown())),
            }
        }
        let by_flag = chosen.instead_of.zip(app.as_ref()).map(|(own, app)| {
            format!("it was asked for in a folder of app \"{own}\", but is for app \"{}\"", app.name)
        });
        Ok(WithApp { subject: subject_of(command, app, &scope), scope, elsewhere: elsewhere.or(by_flag) })
    }
}

/// Holds the arguments that come from the app against what the app itself gives for them.
fn subject_of(command: &Command, app: Option<Arc<App>>, scope: &Scope) -> Subject {
    let mut subject = Subject { is_tied: command.needs_app(), app, strays: None };
    // What falls back on the caller's folder is the caller's word, and not the app's.
    let without_git = scope.clone().with("git", Json::NULL);
    for filled in command.filled.iter().filter(|filled| filled.reads_app()) {
        let Some(sent) = scope.at(["args", &filled.arg.name]).some() else { continue };
        let is_sent = |own: Json| own == sent || (names_app(filled) && own.text().eq_ignore_ascii_case(&sent.text()));
        if filled.from.eval(&without_git).is_ok_and(|own| is_sent(filled.arg.coerce(own))) {
            subject.is_tied = true;
        } else {
            subject.strays = Some(filled.arg.flag.clone());
        }
    }
    subject
}

fn check_id(
    call: &Call,
    app: &App,
    filled: &Filled,
    (key, env, id): (&str, &str, &str),
    holders: &[&Arc<App>],
) -> Result<()> {
    let own = app.bindings.get(key).and_then(|binding| binding.id(env));
    if own == Some(id) || (own.is_none() && holders.is_empty()) {
        return Ok(());
    }
    let flag = &filled.arg.flag;
    let subject = if call.app.is_some() || holders.iter().any(|holder| holder.name == app.name) {
        "the app is"
    } else {
        "this folder belongs to app"
    };
    let error =
        |whose: String| Code::AppMismatch.error(format!("{subject} \"{}\", but --{flag} {id} {whose}", app.name));
    Err(match holders.iter().find(|holder| holder.name != app.name) {
        Some(other) => error(format!("is bound to \"{}\"", other.name))
            .hint(format!("leave out --{flag}, or pass --app {}", other.name)),
        None if holders.is_empty() => {
            error(format!("is not its id, which is {}", own.unwrap_or_default())).hint(format!("leave out --{flag}"))
        }
        None => error(format!("is its id in another environment than {env}"))
            .hint(format!("leave out --{flag}, or check --env")),
    })
}

fn check_type(app: &App, command: &Command) -> Result<()> {
    if command.app_types.is_empty()
        || command.app_types.iter().any(|kind| app.kind.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(kind)))
    {
        return Ok(());
    }
    let is = app.kind.as_ref().map_or("has no type".to_owned(), |kind| format!("is a {kind} app"));
    let message =
        format!("`{}` is for {} apps, and \"{}\" {is}", command.usage.name, command.app_types.join(" or "), app.name);
    Err(Code::AppMismatch.error(message).hint("use the plugin for this kind of app; `enact plugin list` shows them"))
}

fn unfilled(filled: &Filled, app: Option<&App>, env: &str, unknown: Option<Error>) -> Error {
    let flag = &filled.arg.flag;
    match (app, filled.binding(), unknown) {
        (_, _, Some(mut error)) if filled.reads_app() => {
            error.message = format!("--{flag} comes from the app, but {}", error.message);
            error.hint = error.hint.take().map(|hint| format!("{hint}; or give --{flag}"));
            error
        }
        (Some(app), Some(key), _) => {
            let here = if app.bindings.contains_key(key) { format!(" in {env}") } else { String::new() };
            let error = Code::AppUnknown
                .error(format!("app \"{}\" has no `{key}` binding{here}, so --{flag} is not known", app.name));
            error
                .hint(format!("ask the user for its id, then run `enact app bind {key} ID --confirm`; never guess one"))
        }
        _ => Error::invalid(format!("--{flag} is required, since this folder does not give it")),
    }
}
