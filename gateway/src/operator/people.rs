//! `enact-gateway user` and `enact-gateway token`.

use std::io::Read;

use clap::ArgMatches;
use enact_contract::text::{deadline, timestamp, visible};
use enact_contract::{Code, Error, Result};
use secrecy::ExposeSecret;

use super::{OPERATOR, remark, say, text};
use crate::Gateway;
use crate::people::check_password;
use crate::policy::{Person, Terms, TokenKind};
use crate::systems::secret_text;

pub async fn user(gateway: &Gateway, verb: &str, matches: &ArgMatches) -> Result<()> {
    if verb == "list" {
        return gateway.people.everyone().await?.iter().try_for_each(|person| say(visible(&person.to_string())));
    }
    let name = text(matches, "subject").expect("it is required");
    let person = match verb {
        "add" if gateway.people.person(name).await?.is_some() => {
            return Err(Code::Conflict
                .error(format!("there is a user {name} already"))
                .hint("change them with `enact-gateway user set`"));
        }
        "add" => set(gateway, Person { user: name.to_owned(), ..Person::default() }, matches).await?,
        "set" => set(gateway, gateway.people.known_person(name).await?, matches).await?,
        _ => {
            let person = Person { disabled: verb == "disable", ..gateway.people.known_person(name).await? };
            gateway.people.put_person(&person, OPERATOR).await.map(|()| person)?
        }
    };
    // On standard error, so that a script which adds a user and makes a token prints the token alone.
    remark(visible(&person.to_string()));
    Ok(())
}

async fn set(gateway: &Gateway, mut person: Person, matches: &ArgMatches) -> Result<Person> {
    let all = |id| matches.get_many::<String>(id).into_iter().flatten();
    let is_set = |id| matches!(matches.try_get_one::<bool>(id), Ok(Some(true)));
    if all("group").next().is_some() || is_set("no-groups") {
        person.groups = all("group").cloned().collect();
    }
    person.admin = is_set("admin") || (person.admin && !is_set("no-admin"));
    person.confirmers = text(matches, "confirmers").map(str::to_owned).or(person.confirmers);
    let name = &person.user.clone();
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
    gateway.people.put_person(&person, OPERATOR).await?;
    if let Some(password) = password {
        gateway.people.set_password(name, password, OPERATOR).await?;
    }
    if is_set("no-passkeys") {
        for passkey in gateway.people.passkeys(name).await? {
            gateway.people.remove_passkey(name, &passkey.id, OPERATOR).await?;
        }
    }
    if let Some(subject) = text(matches, "oidc-subject") {
        gateway.people.link_subject(name, subject, OPERATOR).await?;
        remark(
            "From their next single sign-on, their groups come from the provider, and admin rights from admin_groups.",
        );
    }
    Ok(person)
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
            say(gateway.people.create_token(user, expires_at, terms, OPERATOR).await?.expose_secret())
        }
        ("revoke", id) => {
            let found = gateway.people.token_named(id).await?;
            let (_, token) = found.ok_or_else(|| {
                Code::NotFound
                    .error("there is no token or grant with that id in force")
                    .hint("`enact-gateway token list` shows the ids")
            })?;
            gateway
                .people
                .revoke_by(&token, OPERATOR)
                .await
                .map(|()| remark(format!("{} of {} is revoked.", token.id, token.user)))
        }
        _ => gateway.people.tokens(TokenKind::Token, subject).await?.iter().try_for_each(|(_, token)| {
            let rights = if token.terms.read_only { "read-only" } else { "read-write" };
            let name = visible(token.terms.name.as_deref().unwrap_or_default()).replace(['\n', '\t'], " ");
            say(format!("{}\t{}\t{rights}\tuntil {}\t{name}", token.id, token.user, timestamp(token.expires_at))
                .trim_end())
        }),
    }
}
