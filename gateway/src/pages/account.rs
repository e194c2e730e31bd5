//! A person's own tokens, grants, passkeys, password and chat ids.

use std::sync::Arc;

use askama::Template;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Form, Json};
use enact_contract::text::{deadline, timestamp};
use enact_contract::{Code, Error};
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::json;
use webauthn_rs::prelude::RegisterPublicKeyCredential;

use super::identity::for_script;
use super::sign_in::{Fresh, to_sign_in};
use super::text::reveal;
use super::{Page, Viewer, page, t};
use crate::Gateway;
use crate::people::{BrowserUser, StoredPasskey};
use crate::policy::{Person, Terms, Token, TokenKind};

#[derive(Template)]
#[template(path = "account.html")]
struct AccountPage {
    viewer: Option<Viewer>,
    person: Person,
    is_fresh: bool,
    gateway: String,
    /// Shown once, on the page that made it.
    new_token: Option<String>,
    tokens: Vec<Token>,
    grants: Vec<Token>,
    /// None where the gateway's address allows none.
    passkeys: Option<Vec<StoredPasskey>>,
    has_password: bool,
    /// Each channel, with the person's id there.
    chats: Vec<(String, String)>,
}

#[derive(Deserialize)]
pub struct NewToken {
    name: String,
    expires: String,
    read_only: Option<String>,
}

#[derive(Deserialize)]
pub struct Chosen {
    id: String,
}

#[derive(Deserialize)]
pub struct NewPasskey {
    name: String,
    state: String,
    credential: RegisterPublicKeyCredential,
}

#[derive(Deserialize)]
pub struct NewPassword {
    password: String,
}

#[derive(Deserialize)]
pub struct ChatId {
    channel: String,
    id: String,
}

fn back() -> Page {
    Ok(Redirect::to("/account").into_response())
}

async fn account(gateway: &Gateway, person: &BrowserUser, new_token: Option<String>) -> Page {
    let (caller, is_fresh) = (person.caller(), person.is_fresh());
    let (viewer, person) = (gateway.viewer(person), gateway.people.known_person(&caller.user).await?);
    let chat = |channel: &String| (channel.clone(), person.chat.get(channel).cloned().unwrap_or_default());
    page(&AccountPage {
        viewer,
        is_fresh,
        gateway: gateway.public_url.get(),
        new_token,
        tokens: gateway
            .people
            .tokens(TokenKind::Token, Some(&caller.user))
            .await?
            .into_iter()
            .map(|(_, token)| token)
            .collect(),
        grants: gateway.people.grants_of(&crate::policy::Caller { admin: false, ..caller.clone() }).await?,
        passkeys: if gateway.people.takes_passkeys() {
            Some(gateway.people.passkeys(&caller.user).await?)
        } else {
            None
        },
        has_password: gateway.people.password_hash(&caller.user).await?.is_some(),
        chats: gateway.config.current()?.config.notify.keys().map(chat).collect(),
        person,
    })
}

pub async fn show(State(gateway): State<Arc<Gateway>>, person: BrowserUser) -> Page {
    account(&gateway, &person, None).await
}

pub async fn create_token(
    State(gateway): State<Arc<Gateway>>,
    Fresh(person): Fresh,
    Form(new): Form<NewToken>,
) -> Page {
    let (user, expires_at) =
        (&person.caller().user, deadline(&new.expires, gateway.clock.now()).map_err(Error::invalid)?);
    let terms = Terms { name: Some(new.name), read_only: new.read_only.is_some(), ..Terms::default() };
    let token = gateway.people.create_token(user, expires_at, terms, user).await?;
    account(&gateway, &person, Some(token.expose_secret().to_owned())).await
}

/// Taking a right away needs no fresh sign-in.
pub async fn revoke(State(gateway): State<Arc<Gateway>>, person: BrowserUser, Form(chosen): Form<Chosen>) -> Page {
    let token = gateway
        .people
        .revocable(person.caller(), &chosen.id, &[TokenKind::Token, TokenKind::Grant, TokenKind::Standing])
        .await?;
    gateway.people.revoke_by(&token, &person.caller().user).await?;
    back()
}

pub async fn passkey_challenge(State(gateway): State<Arc<Gateway>>, Fresh(person): Fresh) -> Response {
    for_script(gateway.people.begin_passkey(&person).await.map(Json))
}

pub async fn add_passkey(
    State(gateway): State<Arc<Gateway>>,
    Fresh(person): Fresh,
    Json(new): Json<NewPasskey>,
) -> Response {
    for_script(
        gateway
            .people
            .add_passkey(&person, &new.name, &new.state, &new.credential)
            .await
            .map(|()| Json(json!({"next": "/account"}))),
    )
}

pub async fn remove_passkey(
    State(gateway): State<Arc<Gateway>>,
    Fresh(person): Fresh,
    Form(chosen): Form<Chosen>,
) -> Page {
    gateway.people.remove_passkey(&person.caller().user, &chosen.id, &person.caller().user).await?;
    back()
}

/// Someone who signs in through the identity provider cannot give themselves a way round it.
pub async fn change_password(
    State(gateway): State<Arc<Gateway>>,
    Fresh(person): Fresh,
    Form(new): Form<NewPassword>,
) -> Page {
    let user = &person.caller().user;
    if gateway.people.password_hash(user).await?.is_none() {
        return Err(Code::Forbidden.error("you have no password here, and only the operator can give you one").into());
    }
    gateway.people.set_password(user, new.password.into(), user).await?;
    Ok(to_sign_in("/account"))
}

pub async fn set_chat_id(State(gateway): State<Arc<Gateway>>, person: BrowserUser, Form(given): Form<ChatId>) -> Page {
    if !gateway.config.current()?.config.notify.contains_key(&given.channel) {
        return Err(Code::NotFound.error("there is no such channel").into());
    }
    gateway.people.set_chat_id(&person.caller().user, &given.channel, given.id.trim()).await?;
    back()
}
