//! The ways in which apps change: `app import`, `app bind`, and a system's signed hook.

use enact_contract::apps::{ANY_ENVIRONMENT, Import};
use enact_contract::builtins::declare::{positional, required, subject, switch, text, words};
use enact_contract::builtins::{Builtin, Rights};
use enact_contract::call::Call;
use enact_contract::envelope::Answer;
use enact_contract::risk::Risk;
use enact_contract::usage::Usage;
use enact_contract::{Code, Error, Result};
use ring::hmac;
use secrecy::ExposeSecret;

use super::{Builtins, Command};
use crate::audit::Entry;
use crate::invocation::Invocation;
use crate::policy::Caller;
use crate::runs::Amendment;

pub const CONTEXT: Command = Command {
    builtin: Builtin::new("context", "Show which app this folder belongs to, and how Enact knows", |usage| Usage {
        reads_git: true,
        ..usage
    })
    .safe_for_agents()
    .open_to(Rights::UserOrGrant),
    run: |with, invocation, entry| Box::pin(with.apps.context(invocation, entry)),
};

pub const APP_LIST: Command = Command {
    builtin: Builtin::new("app list", "List the apps", |usage| usage.list(&["name", "owner", "type", "repos"]))
        .safe_for_agents(),
    run: |with, invocation, _| Box::pin(with.apps.find_apps(invocation)),
};

pub const APP_SHOW: Command = Command {
    builtin: Builtin::new("app show", "Show an app's owner, repositories and bindings", |usage| {
        usage.arg(subject(text("name", "The app")))
    })
    .safe_for_agents(),
    run: |with, invocation, _| {
        Box::pin(async move { Ok(Answer::new(&*with.apps.app_named(&invocation.given("name")).await?)) })
    },
};

pub const APP_FIND: Command = Command {
    builtin: Builtin::new("app find", "Find apps by id in a system, repository, owner or group", |usage| {
        usage
            .arg(positional(text("id", "An id in some system, as 812 or release=812")))
            .arg(text("repo", "A repository's address, or its path such as fe/shop"))
            .arg(text("owner", "The owner"))
            .arg(text("group", "A group: its apps and those of the groups below it"))
            .list(&["name", "owner", "type", "bindings"])
            .example("enact app find release=812")
            .example("enact app find --group frontend")
    })
    .safe_for_agents(),
    run: |with, invocation, _| Box::pin(with.apps.find_apps(invocation)),
};

pub const APP_IMPORT: Command = Command {
    builtin: Builtin::new("app import", "Add or update apps and groups from Backstage YAML, CSV or JSON", |usage| {
        usage
            .writes(Risk::Medium)
            .arg(required(words("files", "Files, or folders of them")))
            .about("All of it is applied, or none. What a file leaves out is kept. Changing an owner or a binding needs the confirmation page.")
            .example("enact app import apps.csv --dry-run")
    }).open_to(Rights::Admin),
    run: |with, invocation, entry| Box::pin(with.import_apps(invocation, entry)),
};

pub const APP_BIND: Command = Command {
    builtin: Builtin::new("app bind", "Set an app's id in a system", |usage| {
        usage
            .writes(Risk::Medium)
            .arg(subject(text("key", "The binding's name, as the plugin's help gives it")))
            .arg(positional(text("id", "The id")))
            .arg(switch("remove", "Remove the binding"))
            .about("It binds this folder's app, or --app; with --env, for that environment alone. Changing a binding needs the confirmation page.")
            .example("enact app bind release 812 --app shop")
    }).open_to(Rights::Admin),
    run: |with, invocation, entry| Box::pin(with.bind_app(invocation, entry)),
};

/// How far a signature's time may be from the gateway's.
const SECONDS_OFF: u64 = 300;

impl Builtins {
    pub(crate) async fn import_apps(&self, invocation: &Invocation<'_>, entry: &mut Entry) -> Result<Answer> {
        let files: Vec<_> = invocation.call.files.iter().map(|(name, blob)| (name.clone(), blob.0.clone())).collect();
        let import = tokio::task::spawn_blocking(move || Import::read(&files)).await.map_err(Error::internal)??;
        self.runs.amend(invocation, Amendment::Import(import), entry).await
    }

    pub(crate) async fn bind_app(&self, invocation: &Invocation<'_>, entry: &mut Entry) -> Result<Answer> {
        let (key, id) = (invocation.given("key").to_lowercase(), invocation.text("id"));
        if id.is_some() == invocation.args.get("remove").is_true() {
            return Err(Error::invalid("give either an id or --remove"));
        }
        if key.is_empty() || key.contains(['.', '=', ' ']) {
            return Err(Error::invalid("a binding's name is one word")
                .hint("give the id after it, and an environment with --env"));
        }
        let app = self.apps.choose_app(invocation.call).await?.located?.app.name.clone();
        entry.app = Some(app.clone());
        let env = invocation.call.env.as_deref().unwrap_or(ANY_ENVIRONMENT).to_lowercase();
        let known: Vec<String> =
            self.config.current()?.config.sites().map(|site| site.env).chain([ANY_ENVIRONMENT.to_owned()]).collect();
        if id.is_some() && !known.contains(&env) {
            let near = enact_contract::text::nearest(&env, known.iter().map(String::as_str))
                .map(|near| format!("--env {near}"));
            return Err(Error::invalid(format!("no system has an environment \"{env}\""))
                .suggest(near, "add it first, with `enact system add NAME --env`"));
        }
        self.runs.amend(invocation, Amendment::Bind { app, key, env, id }, entry).await
    }

    pub(crate) async fn register_app(
        &self,
        hook: &str,
        (seconds, signature): (i64, &str),
        body: &[u8],
    ) -> Result<Answer> {
        let settings = self.config.current()?;
        let refused = || Code::LoginRequired.error("the signature is missing, wrong or more than five minutes off");
        let secret = self.config.sources.read(&settings.config.hooks.get(hook).ok_or_else(refused)?.get_ref().secret);
        let secret = secret
            .inspect_err(|error| tracing::error!("the secret of hook {hook} is not available: {error}"))
            .map_err(|_| refused())?;
        // Comparing through a second HMAC takes the same time wherever the two differ.
        let key = hmac::Key::new(hmac::HMAC_SHA256, &crate::vault::random::<32>());
        let expected = hmac::sign(&key, crate::notify::signature(secret.expose_secret(), seconds, body).as_bytes());
        if hmac::verify(&key, signature.as_bytes(), expected.as_ref()).is_err()
            || seconds.abs_diff(self.clock.now() / 1000) > SECONDS_OFF
        {
            return Err(refused());
        }
        let caller = Caller { user: format!("(hook {hook})"), ..Caller::default() };
        let mut entry = Entry::of_change(&caller.user, "app import", String::new());
        let call =
            Call { trace: entry.trace.clone(), command: entry.command.clone(), confirm: true, ..Call::default() };
        let usage = APP_IMPORT.builtin.usage();
        let register = async {
            let import = Import::read(&[("the body.json".to_owned(), body.to_vec())])?;
            let invocation = Invocation { caller: &caller, call: &call, usage, args: Default::default() };
            self.runs.amend(&invocation, Amendment::Register { hook: hook.to_owned(), import }, &mut entry).await
        };
        let answer = register.await.unwrap_or_else(Answer::from);
        if let Some(run) = &answer.meta.run {
            self.runs.mark_delivered(&caller, run, 0).await?;
        }
        Ok(self.audit.on_record(answer, entry).await)
    }
}
