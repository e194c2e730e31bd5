//! `system add` and `system remove`: they edit the home's `gateway.toml`, and leave the rest of it as it is.

use enact_contract::builtins::Builtin;
use enact_contract::builtins::declare::{choice, repeated, required, subject, switch, text};
use enact_contract::call::Call;
use enact_contract::envelope::Answer;
use enact_contract::json::Json;
use enact_contract::manifest::is_name;
use enact_contract::risk::Risk;
use enact_contract::text::nearest;
use enact_contract::{Code, Error, Layer, Result};
use enact_gateway::config::{Address, Config, LONE_ENVIRONMENT, Site};
use secrecy::SecretString;
use serde_json::json;
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, TableLike, Value, value};

use super::{Command, Invoked};
use crate::disk::write_private;
use crate::host::{Host, SETTINGS_FILE};
use crate::session::Session;

pub const SYSTEM_ADD: Command = Command {
    builtin: Builtin::new("system add", "Add a system, or change its address or credentials", |usage| {
        usage
            .writes(Risk::Low)
            .arg(subject(text("name", "The name that plugins know it by")))
            .arg(required(text("url", "Its base address")))
            .arg(choice("auth", "How to sign requests; bearer if there is a secret, else none", &["none", "bearer", "header", "basic", "query", "cookie"]))
            .arg(text("auth-name", "The name of the header, query parameter or cookie, or basic's user name"))
            .arg(text("auth-prefix", "What stands before the secret in the header"))
            .arg(switch("secret-stdin", "Read the secret from standard input; on a terminal, ask for it"))
            .arg(switch("also", "Send this credential as well as those that the system has"))
            .arg(text("ca-file", "Trust the certificates in this PEM file, and no others"))
            .arg(repeated("allow-host", "Another host that its redirects and download links may lead to"))
            .arg(switch("non-production", "Mark the environment as not production"))
            .about("With --env it adds one environment of the system. The secret goes to the keyring, or to a private file where there is none.")
            .example("enact system add gitea --url https://git.example.com/api/v1 --auth bearer --secret-stdin")
    }),
    run: |Invoked { session, call, .. }| Box::pin(async move { Ok(add(session, call).await?.into()) }),
};

pub const SYSTEM_REMOVE: Command = Command {
    builtin: Builtin::new(
        "system remove",
        "Remove a system, or with --env one environment, and its secrets",
        |usage| usage.writes(Risk::Low).arg(subject(text("name", "The system"))),
    ),
    run: |Invoked { session, call, .. }| Box::pin(async move { Ok(remove(session, call).await?.into()) }),
};

/// What a system with a lone address says of that address.
const SITE_KEYS: [&str; 6] = ["url", "protocol", "production", "auth", "ca_file", "allowed_hosts"];

struct Addition {
    name: String,
    env: Option<String>,
    url: String,
    non_production: bool,
    allowed_hosts: Vec<String>,
    /// None leaves the system's own.
    auth: Option<InlineTable>,
    /// Whether `auth` goes beside the credentials that the system has.
    is_further: bool,
    secret: Option<SecretString>,
    certificates: Option<Vec<u8>>,
}

pub async fn add(session: &Session, call: &Call) -> Result<Answer> {
    let (args, caller) = (&call.args, &session.caller);
    session.host.standalone().await?;
    let name = args.get("name").text();
    if let Some(bad) = call.env.iter().chain([&name]).find(|name| !is_name(name)) {
        return Err(Error::invalid(format!("`{bad}` must be lower-case letters, digits and hyphens")));
    }
    let url = args.get("url").text().trim().trim_end_matches('/').to_owned();
    Address::try_from(url.clone()).map_err(|cause| Error::invalid(format!("--url: {cause}")))?;
    let has_secret = args.get("secret-stdin").is_true();
    let auth = auth_of(args, has_secret)?;
    let is_further = args.get("also").is_true();
    if is_further && !has_secret {
        return Err(Error::invalid("--also adds a credential, so it needs --secret-stdin"));
    }
    let secret = if has_secret { Some(caller.read_secret(&format!("Secret for {name}: ")).await?) } else { None };
    let mut certificates = None;
    if let Some(path) = args.get("ca-file").some_text() {
        certificates = Some(enact_gateway::wire::certificates_in(&path, &caller.read_file(&path).await?)?);
    }
    let addition = Addition {
        name,
        allowed_hosts: args.get("allow-host").texts(),
        env: call.env.clone(),
        url,
        non_production: args.get("non-production").is_true(),
        auth,
        is_further,
        secret,
        certificates,
    };
    edit(session, call, move |host, settings| addition.apply(host, settings)).await
}

fn auth_of(args: &Json, has_secret: bool) -> Result<Option<InlineTable>> {
    let Some(kind) = args.get("auth").some_text().or(has_secret.then(|| "bearer".to_owned())) else { return Ok(None) };
    let name_key = match kind.as_str() {
        "header" | "query" | "cookie" => Some("name"),
        "basic" => Some("username"),
        _ => None,
    };
    let (name, prefix) = (args.get("auth-name").some_text(), args.get("auth-prefix").some_text());
    let mistakes = [
        (has_secret != (kind != "none"), if has_secret { "takes no secret" } else { "needs --secret-stdin" }),
        (
            name.is_some() != name_key.is_some(),
            if name.is_some() { "takes no --auth-name" } else { "needs --auth-name" },
        ),
        (prefix.is_some() && kind != "header", "takes no --auth-prefix"),
    ];
    if let Some((_, mistake)) = mistakes.iter().find(|mistake| mistake.0) {
        return Err(Error::invalid(format!("--auth {kind} {mistake}")));
    }
    let mut auth = InlineTable::from_iter(
        [("kind", kind)].into_iter().chain(name_key.zip(name)).chain(prefix.map(|prefix| ("prefix", prefix))),
    );
    if has_secret {
        auth.insert("secret", InlineTable::from_iter([("stored", true)]).into());
    }
    Ok(Some(auth))
}

struct Settings {
    document: DocumentMut,
    /// As they were before the edit.
    sites: Vec<Site>,
}

impl Settings {
    fn sites_now(&self) -> Result<Vec<Site>> {
        Ok(Config::parse(SETTINGS_FILE.as_ref(), &self.document.to_string())?.sites().collect())
    }
}

/// The table at `key`, which is made if it is missing.
fn table<'a>(parent: &'a mut dyn TableLike, key: &str) -> &'a mut dyn TableLike {
    let mut fresh = Table::new();
    fresh.set_implicit(true);
    if !parent.contains_key(key) {
        parent.insert(key, Item::Table(fresh));
    }
    parent.get_mut(key).and_then(Item::as_table_like_mut).expect("the settings were checked")
}

fn stored_accounts(sites: &[Site]) -> Vec<String> {
    sites.iter().flat_map(Site::stored_accounts).collect()
}

/// Changes the settings under a lock, then drops the secrets that no system uses any more.
async fn edit(
    session: &Session,
    call: &Call,
    change: impl FnOnce(&Host, &mut Settings) -> Result<Answer> + Send + 'static,
) -> Result<Answer> {
    let (standalone, host) = (session.host.standalone().await?, session.host.clone());
    let work = move || -> Result<Answer> {
        let lock = host.home.lock_file("settings.lock").and_then(|lock| lock.lock().map(|()| lock));
        let _lock = lock.map_err(|cause| Code::Unavailable.error(format!("the settings cannot be locked: {cause}")))?;
        let path = host.home.join(SETTINGS_FILE);
        let text = Config::read_text(&path)?;
        let mut settings = Settings {
            sites: Config::parse(&path, &text)?.sites().collect(),
            document: text.parse().map_err(Error::internal)?,
        };
        let mut answer = change(&host, &mut settings)?;
        let kept = stored_accounts(&settings.sites_now()?);
        write_private(&path, settings.document.to_string().as_bytes())?;
        for account in stored_accounts(&settings.sites).iter().filter(|account| !kept.contains(account)) {
            answer
                .meta
                .warnings
                .extend(host.secrets.remove(account)?.map(|cause| format!("an old secret may remain, since {cause}")));
        }
        Ok(answer)
    };
    let answer = tokio::task::spawn_blocking(work).await.map_err(Error::internal)??;
    let env = call.env.as_ref().map(|env| format!(" in {env}")).unwrap_or_default();
    standalone
        .record(&call.trace, &call.command, format!("system {}{env}", call.args.get("name").text()))
        .await
        .map(|()| answer)
}

impl Addition {
    fn apply(self, host: &Host, settings: &mut Settings) -> Result<Answer> {
        let Addition { name, url, .. } = &self;
        let env = self.env.as_deref().unwrap_or(LONE_ENVIRONMENT);
        let system = table(table(settings.document.as_table_mut(), "systems"), name);
        let site = match &self.env {
            None if system.contains_key("envs") => {
                return Err(Error::invalid(format!("{name} has environments, so --env is required")));
            }
            None => system,
            Some(env) => {
                // A lone address becomes the environment `default`, under which its secret is already stored.
                let lone: Vec<(&str, Item)> = if system.contains_key("url") {
                    SITE_KEYS.iter().filter_map(|key| Some((*key, system.remove(key)?))).collect()
                } else {
                    Vec::new()
                };
                lone.into_iter()
                    .for_each(|(key, item)| drop(table(table(system, "envs"), LONE_ENVIRONMENT).insert(key, item)));
                table(table(system, "envs"), env)
            }
        };
        site.insert("url", value(url));
        // A new address is production until someone says that it is not.
        if self.non_production {
            site.insert("production", value(false));
        } else if !settings
            .sites
            .iter()
            .any(|site| site.system == *name && site.env == env && site.url.as_str().trim_end_matches('/') == url)
        {
            site.remove("production");
        }
        let mut place = 0;
        match &self.auth {
            Some(auth) if self.is_further => place = add_beside(site, auth)?,
            Some(auth) => drop(site.insert("auth", value(auth.clone()))),
            None => {}
        }
        if !self.allowed_hosts.is_empty() {
            site.insert("allowed_hosts", value(Array::from_iter(&self.allowed_hosts)));
        }
        if let Some(certificates) = &self.certificates {
            let file = format!("certificates/{name}.{env}.pem");
            write_private(&host.home.join(&file), certificates)?;
            site.insert("ca_file", value(file));
        }

        let site = settings
            .sites_now()?
            .into_iter()
            .find(|site| site.system == *name && site.env == env)
            .expect("it was just added");
        let mut answer = Answer::new(
            &json!({"name": name, "env": self.env, "url": url, "production": site.production, "auth": site.auth.kind()}),
        );
        // A secret goes only to the origin that it was given for, wherever it is kept.
        let had_origin = settings.sites.iter().any(|old| old.account(0) == site.account(0));
        let keeps_a_secret = site.auth.methods.len() > usize::from(self.secret.is_some());
        if keeps_a_secret && !had_origin {
            return Err(Error::invalid(format!("the secret of {name} was given for another address")).hint(
                if self.is_further {
                    "give the first credential again, without --also"
                } else {
                    "give it again with --secret-stdin, or pass --auth none"
                },
            ));
        }
        if let Some(secret) = &self.secret {
            let on_file = host.secrets.store(&site.account(place), secret)?;
            answer.meta.warnings.extend(on_file.map(|cause| {
                format!("{cause}, so the secret is in {}, which only you can read", host.secrets.file.display())
            }));
        }
        Ok(answer)
    }
}

/// Puts a credential in the site's list, in place of any that goes where it does, and gives its place there.
fn add_beside(site: &mut dyn TableLike, auth: &InlineTable) -> Result<usize> {
    let mut methods = match site.remove("auth").map(Item::into_value) {
        Some(Ok(Value::Array(methods))) => methods,
        Some(Ok(only)) if key_of(&only, "kind") != Some("none") => Array::from_iter([only]),
        _ => return Err(Error::invalid("--also needs a first credential; leave it out to give that one")),
    };
    let auth = Value::from(auth.clone());
    let is_same = |other: &Value| slot_of(other) == slot_of(&auth);
    let same = methods.iter().position(is_same);
    match same {
        Some(place) => drop(methods.replace(place, auth)),
        None => methods.push(auth),
    }
    let place = same.unwrap_or(methods.len() - 1);
    site.insert("auth", value(methods));
    Ok(place)
}

/// Where in a request a credential goes.
fn slot_of(method: &Value) -> (&str, String) {
    match (key_of(method, "kind"), key_of(method, "name")) {
        (Some("header"), Some(name)) => ("header", name.to_lowercase()),
        (Some("bearer" | "basic" | "oauth2" | "jwt"), _) => ("header", "authorization".to_owned()),
        (kind, name) => (kind.unwrap_or_default(), name.unwrap_or_default().to_owned()),
    }
}

fn key_of<'a>(method: &'a Value, key: &str) -> Option<&'a str> {
    method.as_inline_table()?.get(key)?.as_str()
}

pub async fn remove(session: &Session, call: &Call) -> Result<Answer> {
    let (name, env) = (call.args.get("name").text(), call.env.clone());
    edit(session, call, move |_, settings| {
        let of_system = || settings.sites.iter().filter(|site| site.system == name);
        let absent = |what: String| Code::NotFound.error(format!("there is no {what}")).in_layer(Layer::Cli);
        if of_system().next().is_none() {
            return Err(absent(format!("system {name}")).suggest(
                nearest(&name, settings.sites.iter().map(|site| site.system.as_str())),
                "`enact system list` shows them",
            ));
        }
        if let Some(env) = env.as_ref().filter(|env| !of_system().any(|site| site.env == **env)) {
            return Err(absent(format!("environment {env} of {name}")));
        }
        let has_others = of_system().count() > 1;
        let systems = table(settings.document.as_table_mut(), "systems");
        match env.as_ref().filter(|_| has_others) {
            Some(env) => table(table(systems, &name), "envs").remove(env),
            None => systems.remove(&name),
        };
        Ok(Answer::new(&json!({"removed": name, "env": env})))
    })
    .await
}
