//! `enact-gateway user` and `enact-gateway token`.

use std::io::Read;

use clap::ArgMatches;
use enact_contract::text::{deadline, timestamp, visible};
use enact_contract::{Code, Error, Result};
use secrecy::ExposeSecret;

use super::{OPERATOR, say, text};
use crate::Gateway;
use crate::audit::Entry;
use crate::people::{Kind, Person, Terms, check_password};
use crate::systems::secret_text;

pub async fn user(gateway: &Gateway, verb: &str, matches: &ArgMatches) -> Result<()> {
    if verb == "list" {
        return gateway.people().await?.iter().try_for_each(|person| say(visible(&person.to_string())));
    }
    let name = text(matches, "subject").expect("it is required");
    match verb {
        "add" => add(gateway, name, matches).await,
        _ => {
            gateway
                .put_person(&Person { disabled: verb == "disable", ..gateway.known_person(name).await? }, OPERATOR)
                .await
        }
    }
}

async fn add(gateway: &Gateway, name: &str, matches: &ArgMatches) -> Result<()> {
    let all = |id| matches.get_many::<String>(id).into_iter().flatten();
    let mut person = Person {
        user: name.to_owned(),
        groups: all("group").cloned().collect(),
        admin: matches.get_flag("admin"),
        confirmers: text(matches, "confirmers").map(str::to_owned),
        ..gateway.person(name).await?.unwrap_or_default()
    };
    for pair in all("chat") {
        let (channel, id) = pair.split_once('=').ok_or_else(|| Error::invalid("--chat takes CHANNEL=ID"))?;
        if !gateway.config.current()?.config.notify.contains_key(channel) {
            return Err(Error::invalid(format!("gateway.toml has no [notify.{channel}]")));
        }
        person.chat.insert(channel.to_owned(), id.to_owned());
    }
    let mut password = None;
    if matches.get_flag("password-stdin") {
        let mut bytes = Vec::new();
        std::io::stdin().read_to_end(&mut bytes).map_err(Error::internal)?;
        password = Some(check_password(secret_text("standard input", &bytes)?)?);
    }
    gateway.put_person(&person, OPERATOR).await?;
    if let Some(password) = password {
        gateway.set_password(name, password, OPERATOR).await?;
    }
    match text(matches, "oidc-subject") {
        Some(subject) => gateway.link_subject(name, subject, OPERATOR).await,
        None => Ok(()),
    }
}

pub async fn token(gateway: &Gateway, verb: &str, matches: &ArgMatches) -> Result<()> {
    let subject = text(matches, "subject");
    match (verb, subject.unwrap_or_default()) {
        ("create", user) => {
            let expires_at = deadline(text(matches, "expires").unwrap_or_default(), gateway.clock.now());
            let expires_at = expires_at.map_err(|cause| Error::invalid(format!("--expires: {cause}")))?;
            let terms = Terms {
                name: text(matches, "name").map(str::to_owned),
                read_only: matches.get_flag("read-only"),
                ..Terms::default()
            };
            say(gateway.create_token(user, expires_at, terms, OPERATOR).await?.expose_secret())
        }
        ("revoke", id) => {
            let found = gateway.pass_named(id).await?;
            let (_, pass) = found.ok_or_else(|| {
                Code::NotFound
                    .error("there is no token or grant with that id in force")
                    .hint("`enact-gateway token list` shows the ids")
            })?;
            gateway
                .revoke(&pass, &mut Entry::of_change(OPERATOR, &format!("{} revoke", pass.kind), String::new()))
                .await
        }
        _ => gateway.passes(Kind::Token, subject).await?.iter().try_for_each(|(_, pass)| {
            let rights = if pass.terms.read_only { "read-only" } else { "read-write" };
            let name = visible(pass.terms.name.as_deref().unwrap_or_default()).replace(['\n', '\t'], " ");
            say(format!("{}\t{}\t{rights}\tuntil {}\t{name}", pass.id, pass.user, timestamp(pass.expires_at))
                .trim_end())
        }),
    }
}
