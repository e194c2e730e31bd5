//! The `enact-gateway` command.

mod arguments;
mod backup;
mod people;

use std::fmt::Display;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use clap::ArgMatches;
use enact_contract::text::count;
use enact_contract::{Code, Error, Result};
use secrecy::SecretString;

use crate::config::{Config, SETTINGS_FILE};
use crate::store::SQLITE_FILE;
use crate::systems::{Secrets, Sources};
use crate::{Clock, Gateway, Options};

/// Who the audit names for what is done with this command.
const OPERATOR: &str = "(operator)";

/// A server has its environment, and no keyring.
pub struct Environment;

impl Secrets for Environment {
    #[expect(clippy::disallowed_methods, reason = "the operator starts the server with its secrets")]
    fn variable(&self, name: &str) -> Result<SecretString> {
        std::env::var(name).map(Into::into).map_err(|_| Code::LoginRequired.error(format!("{name} is not set")))
    }

    fn stored(&self, _: &str) -> Result<Option<SecretString>> {
        Err(Error::invalid("a team's gateway has no keyring")
            .hint("give it as { env = \"NAME\" } or { file = \"PATH\" }"))
    }
}

pub fn main() -> ExitCode {
    let matches = arguments::command().get_matches();
    log_to_stderr();
    let runtime = tokio::runtime::Runtime::new().map_err(Error::internal);
    match runtime.and_then(|runtime| runtime.block_on(run(&matches))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let hint =
                error.hint.as_ref().filter(|_| error.code != Code::Internal).map(|hint| format!("\nhint: {hint}"));
            remark(format!("error: {error}{}", hint.unwrap_or_default()));
            error.code.exit().into()
        }
    }
}

fn log_to_stderr() {
    let level = Environment.variable("ENACT_LOG").ok();
    crate::log_to_stderr(level.as_ref().map(secrecy::ExposeSecret::expose_secret), tracing::Level::INFO);
}

fn say(line: impl Display) -> Result<()> {
    writeln!(std::io::stdout(), "{line}").map_err(Error::internal)
}

fn remark(line: impl Display) {
    writeln!(std::io::stderr(), "{line}").ok();
}

fn text<'a>(matches: &'a ArgMatches, id: &str) -> Option<&'a str> {
    matches.get_one::<String>(id).map(String::as_str)
}

/// The PostgreSQL that the folder's settings name, if any.
fn database_of(data: &Path) -> Result<Option<SecretString>> {
    let settings = data.join(SETTINGS_FILE);
    let url =
        Config::database_in(&settings)?.map(|url| Sources::beside(&settings, Arc::new(Environment)).setting(&url));
    url.transpose()
        .map_err(|error| Code::Unavailable.error(format!("`database` in {SETTINGS_FILE} is not available: {error}")))
}

async fn open(data: &Path) -> Result<Arc<Gateway>> {
    let options = options(data)?;
    // A key is made with its database, so one without a SQLite file belongs to a database elsewhere.
    if options.database.is_none() && data.join(crate::KEY_FILE).exists() && !data.join(SQLITE_FILE).exists() {
        let message = format!(
            "{} has a key, but no {SQLITE_FILE}, and no {SETTINGS_FILE} that names a `database`",
            data.display()
        );
        return Err(
            Error::invalid(message).hint("put the missing file back; for a new, empty gateway, use a new folder")
        );
    }
    Gateway::open(options).await
}

fn options(data: &Path) -> Result<Options> {
    Ok(Options {
        data: data.to_owned(),
        database: database_of(data)?,
        config: data.join(SETTINGS_FILE),
        secrets: Arc::new(Environment),
        clock: Clock::default(),
        sole_role: None,
        is_team: true,
    })
}

async fn run(matches: &ArgMatches) -> Result<()> {
    let (noun, matches) = matches.subcommand().expect("a subcommand is required");
    let (verb, matches) = matches.subcommand().unwrap_or(("", matches));
    let data: &PathBuf = matches.get_one("data").expect("it is required");
    // A mistyped folder must not pass for an empty gateway.
    if !data.is_dir() && !matches!((noun, verb), ("serve" | "restore", _) | ("user", "add")) {
        return Err(Error::invalid(format!("there is no folder {}", data.display())));
    }
    let subject = || Path::new(text(matches, "subject").expect("it is required"));
    match (noun, verb) {
        ("serve", _) => {
            let _serving = backup::mark_serving(data)?;
            crate::server::serve(open(data).await?, *matches.get_one("listen").expect("it has a default")).await
        }
        ("check", _) => check(&*open(data).await?).await,
        ("backup", _) => backup::back_up(data, subject()).await,
        ("restore", _) => backup::restore(data, subject()).await,
        ("move", _) => backup::move_to_postgres(data).await,
        ("audit", "verify") => say(open(data).await?.audit.verify_audit(text(matches, "head")).await?),
        ("audit", _) => export(&*open(data).await?, matches).await,
        ("user", verb) => people::user(&*open(data).await?, verb, matches).await,
        (_, verb) => people::token(&*open(data).await?, verb, matches).await,
    }
}

/// It sends nothing to any system or chat.
async fn check(gateway: &Gateway) -> Result<()> {
    let (settings, sources) = (gateway.config.current()?, &gateway.config.sources);
    let readable = |source| sources.read(source).map(drop).map_err(|error| error.to_string());
    let mut checks = vec![("settings".to_owned(), Ok(())), ("database".to_owned(), Ok(()))];
    if let Some(files) = crate::server::tls_files(gateway)? {
        checks.push((
            "tls".to_owned(),
            crate::server::read_tls(&files).await.map(drop).map_err(|error| error.to_string()),
        ));
    }
    let is_up = settings.quota.is_store_up().await;
    checks.extend(
        is_up.map(|is_up| ("quota store".to_owned(), is_up.then_some(()).ok_or("it does not answer".to_owned()))),
    );
    for (site, secret) in gateway.systems.check_systems().await? {
        checks.push((format!("system {} ({})", site.system, site.env), secret.map_err(|error| error.to_string())));
    }
    checks.extend(
        settings
            .outlets
            .iter()
            .map(|outlet| (format!("channel {}", outlet.name), outlet.destination(sources).map(drop))),
    );
    checks.extend(
        settings.config.hooks.iter().map(|(name, hook)| (format!("hook {name}"), readable(&hook.get_ref().secret))),
    );
    checks.extend(
        settings
            .config
            .oidc
            .iter()
            .flat_map(|oidc| &oidc.client_secret)
            .map(|secret| ("oidc".to_owned(), readable(secret))),
    );
    for (name, outcome) in &checks {
        say(outcome.as_ref().map_or_else(|cause| format!("failed  {name}: {cause}"), |()| format!("ok      {name}")))?;
    }
    match checks.iter().filter(|(_, outcome)| outcome.is_err()).count() {
        0 => Ok(()),
        failures => Err(Code::SystemError.error(format!("{} failed", count(failures, "check")))),
    }
}

async fn export(gateway: &Gateway, matches: &ArgMatches) -> Result<()> {
    let since = text(matches, "since").map(|text| {
        let instant = text.parse::<jiff::Timestamp>().or_else(|_| format!("{text}T00:00:00Z").parse());
        instant
            .map(jiff::Timestamp::as_millisecond)
            .map_err(|_| Error::invalid("--since takes a date such as 2030-12-31"))
    });
    let (since, mut after) = (since.transpose()?.unwrap_or(i64::MIN), matches.get_one("after").copied().unwrap_or(0));
    // Only up to where no row is still to come, so that `--after` misses none.
    let until = gateway.audit.settled_audit_id(after).await?;
    let mut out = std::io::BufWriter::new(std::io::stdout());
    loop {
        let rows = gateway.audit.audit_between((after, until), since).await?;
        let Some(last) = rows.last() else { return out.flush().map_err(Error::internal) };
        after = last.id;
        match rows.iter().try_for_each(|row| writeln!(out, "{}", enact_contract::json::RawJson::of(row).as_str())) {
            Err(cause) if cause.kind() == std::io::ErrorKind::BrokenPipe => return Ok(()),
            written => written.map_err(Error::internal)?,
        }
    }
}
