//! The `enact-gateway` command.

use std::io::{Read, Write};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use enact_contract::{Code, Error, Result};
use secrecy::{ExposeSecret, SecretString};
use tokio::signal::unix::{SignalKind, signal};

use crate::api::Caller;
use crate::systems::{Secrets, secret_text};
use crate::{Clock, Gateway, Options};

/// A server has its environment, and no keyring.
pub struct Environment;

impl Secrets for Environment {
    #[expect(clippy::disallowed_methods, reason = "the operator starts the server with its secrets")]
    fn variable(&self, name: &str) -> Result<SecretString> {
        std::env::var(name).map(Into::into).map_err(|_| Code::LoginRequired.error(format!("{name} is not set")))
    }

    fn stored(&self, _: &str) -> Result<Option<SecretString>> {
        Ok(None)
    }
}

fn command() -> Command {
    let data = || {
        Arg::new("data")
            .long("data")
            .value_name("DIR")
            .required(true)
            .value_parser(value_parser!(PathBuf))
            .help("The folder with gateway.toml and the database")
    };
    let name = || Arg::new("name").value_name("NAME").required(true).help("The user");
    let switch =
        |name: &'static str, help: &'static str| Arg::new(name).long(name).action(ArgAction::SetTrue).help(help);
    let add_user = Command::new("add").about("Add a user, or change one").args([
        name(),
        data(),
        switch("admin", "Allow everything"),
        switch("password-stdin", "Read the password for the pages from standard input"),
        Arg::new("group")
            .long("group")
            .value_name("GROUP")
            .action(ArgAction::Append)
            .help("A group that the user is in; repeat it for more"),
    ]);
    let listen = Arg::new("listen")
        .long("listen")
        .value_name("ADDRESS")
        .default_value("127.0.0.1:18090")
        .value_parser(value_parser!(SocketAddr))
        .help("A loopback address");
    Command::new("enact-gateway")
        .about("Serve the Enact gateway over HTTP")
        .version(env!("CARGO_PKG_VERSION"))
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands([
            Command::new("serve").about("Serve the API and the pages").args([data(), listen]),
            Command::new("user").about("Manage users").subcommand_required(true).subcommand(add_user),
            Command::new("token")
                .about("Manage tokens")
                .subcommand_required(true)
                .subcommand(Command::new("create").about("Print a new token, good for 90 days").args([name(), data()])),
        ])
}

pub fn main() -> ExitCode {
    let matches = command().get_matches();
    let runtime = tokio::runtime::Runtime::new().map_err(Error::internal);
    match runtime.and_then(|runtime| runtime.block_on(run(&matches))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            writeln!(std::io::stderr(), "error: {error}").ok();
            error.code.exit().into()
        }
    }
}

async fn run(matches: &ArgMatches) -> Result<()> {
    let (verb, matches) = matches.subcommand().expect("a subcommand is required");
    let matches = matches.subcommand().map_or(matches, |(_, inner)| inner);
    let data: &PathBuf = matches.get_one("data").expect("it is required");
    let config = data.join("gateway.toml");
    let database = crate::config::Config::read(&config)?.database;
    let options = Options {
        data: data.clone(),
        database,
        config,
        secrets: Arc::new(Environment),
        clock: Clock::default(),
        sole_role: None,
    };
    let gateway = Gateway::open(options).await?;
    let name = || matches.get_one::<String>("name").expect("it is required");
    match verb {
        "serve" => serve(gateway, *matches.get_one("listen").expect("it has a default")).await,
        "user" => add_user(&gateway, name(), matches).await,
        _ => writeln!(std::io::stdout(), "{}", gateway.create_token(name()).await?.expose_secret())
            .map_err(Error::internal),
    }
}

async fn add_user(gateway: &Gateway, name: &str, matches: &ArgMatches) -> Result<()> {
    let groups = matches.get_many::<String>("group").into_iter().flatten().cloned().collect();
    gateway.put_person(&Caller { user: name.to_owned(), groups, admin: matches.get_flag("admin") }).await?;
    if matches.get_flag("password-stdin") {
        let mut bytes = Vec::new();
        std::io::stdin().read_to_end(&mut bytes).map_err(Error::internal)?;
        gateway.set_password(name, secret_text("standard input", &bytes)?).await?;
    }
    Ok(())
}

async fn serve(gateway: Arc<Gateway>, address: SocketAddr) -> Result<()> {
    if !address.ip().is_loopback() {
        return Err(Error::invalid(
            "plain HTTP is served on loopback only; put a TLS proxy in front, and set public_url",
        ));
    }
    let listener = tokio::net::TcpListener::bind(address)
        .await
        .map_err(|cause| Code::Unavailable.error(format!("{address} cannot be used: {cause}")))?;
    let address = listener.local_addr().map_err(Error::internal)?;
    let mut terminate = signal(SignalKind::terminate()).map_err(Error::internal)?;
    gateway.listen_at(address);
    gateway.adopt_runs();
    writeln!(std::io::stdout(), "listening on http://{address}").map_err(Error::internal)?;
    let draining = gateway.clone();
    let stop = async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = tokio::signal::ctrl_c() => {}
        }
        draining.stop().await;
    };
    axum::serve(listener, crate::server::router(gateway.clone()))
        .with_graceful_shutdown(stop)
        .await
        .map_err(Error::internal)?;
    gateway.stop().await;
    Ok(())
}
