//! Signing in through an OpenID Connect provider: the code flow with PKCE, and groups from a claim.

use std::collections::HashMap;
use std::time::Duration;

use base64::Engine;
use enact_contract::json::Json;
use enact_contract::risk::Effect;
use enact_contract::{Code, Error, Result};
use futures_util::future::BoxFuture;
use openidconnect::core::{CoreAuthenticationFlow, CoreClient, CoreGenderClaim, CoreProviderMetadata};
use openidconnect::{
    AdditionalClaims, AsyncHttpClient, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet,
    EndpointNotSet, EndpointSet, HttpRequest, HttpResponse, IssuerUrl, Nonce, OAuth2TokenResponse, PkceCodeChallenge,
    PkceCodeVerifier, RedirectUrl, Scope, TokenResponse, UserInfoClaims,
};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};

use super::People;
use crate::audit::Entry;
use crate::config::{Guarded, Oidc};
use crate::policy::Person;
use crate::store::{Batch, sql};
use crate::wire::{Connections, root_cause};

const TIME_TO_SIGN_IN: Duration = Duration::from_secs(900);
/// The provider asks the person again if it last did so longer ago, so that a new session can confirm.
const MAX_AGE: Duration = Duration::from_secs(300);
const VOUCHES_FOR: Duration = Duration::from_secs(7 * 24 * 3600);
const CONTEXT: &str = "oidc";

type Client =
    CoreClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointMaybeSet, EndpointMaybeSet>;

/// Kept in a cookie, sealed, so that any replica can finish what another began.
#[derive(Serialize, Deserialize)]
struct Begun {
    state: CsrfToken,
    nonce: Nonce,
    verifier: String,
    onward: String,
    until: i64,
}

#[derive(Debug, Serialize, Deserialize)]
struct OtherClaims {
    #[serde(flatten)]
    all: HashMap<String, serde_json::Value>,
}

impl AdditionalClaims for OtherClaims {}

struct Provider {
    settings: Oidc,
    connections: Connections,
    /// Beside `openid`, if the settings name none.
    default_scopes: Vec<String>,
}

/// `groups` is no standard scope, and a provider such as Keycloak refuses a sign-in that asks for one that it lacks.
fn default_scopes(metadata: &CoreProviderMetadata) -> Vec<String> {
    let mut scopes = vec!["profile".to_owned()];
    if metadata.scopes_supported().is_none_or(|listed| listed.iter().any(|scope| scope.as_str() == "groups")) {
        scopes.push("groups".to_owned());
    }
    scopes
}

/// Most providers give a list. Zitadel gives its roles as the keys of an object.
fn group_names(claim: &Json) -> Vec<String> {
    if claim.is_object() { claim.entries().into_iter().map(|(name, _)| name).collect() } else { claim.texts() }
}

fn failed(cause: impl std::error::Error) -> Error {
    let causes = std::iter::successors(Some(&cause as &dyn std::error::Error), |cause| cause.source());
    let words = causes.map(ToString::to_string).collect::<Vec<_>>().join(": ");
    Code::Unavailable
        .error(format!("the identity provider did not sign you in: {}", enact_contract::text::shorten(&words, 400)))
}

impl<'a> AsyncHttpClient<'a> for Provider {
    type Error = Error;
    type Future = BoxFuture<'a, Result<HttpResponse>>;

    fn call(&'a self, request: HttpRequest) -> Self::Future {
        Box::pin(self.send(request))
    }
}

impl Provider {
    async fn send(&self, request: HttpRequest) -> Result<HttpResponse> {
        let mut request = reqwest::Request::try_from(request).map_err(Error::internal)?;
        *request.timeout_mut() = Some(Duration::from_secs(10));
        let url = Guarded::of(request.url().clone()).map_err(Error::invalid)?.0;
        let unreachable = |cause| Code::Unavailable.error(root_cause(cause));
        let response = self.connections.client(&url, Effect::Read)?.execute(request).await.map_err(unreachable)?;
        let mut reply = HttpResponse::default();
        (*reply.status_mut(), *reply.headers_mut()) = (response.status(), response.headers().clone());
        *reply.body_mut() = response.bytes().await.map_err(unreachable)?.into();
        Ok(reply)
    }
}

impl People {
    /// The provider is asked for its keys at each sign-in, so a rotation needs no restart.
    async fn provider(&self) -> Result<(Provider, Client)> {
        let settings = self.config.current()?.config.oidc.clone();
        let settings = settings.ok_or_else(|| Code::NotFound.error("this gateway has no single sign-on"))?;
        let sources = &self.config.sources;
        let secret = settings.client_secret.as_ref().map(|source| sources.read(source)).transpose()?;
        let mut provider = Provider {
            connections: Connections::new(settings.ca_file.as_ref().map(|file| sources.path(file))),
            settings,
            default_scopes: Vec::new(),
        };
        let issuer = IssuerUrl::new(provider.settings.issuer.clone()).map_err(failed)?;
        let metadata = CoreProviderMetadata::discover_async(issuer, &provider).await.map_err(failed)?;
        provider.default_scopes = default_scopes(&metadata);
        let secret = secret.map(|secret| ClientSecret::new(secret.expose_secret().to_owned()));
        let back =
            RedirectUrl::new(format!("{}/sign-in/oidc/callback", self.public_url.get())).map_err(Error::internal)?;
        let client =
            CoreClient::from_provider_metadata(metadata, ClientId::new(provider.settings.client_id.clone()), secret);
        Ok((provider, client.set_redirect_uri(back)))
    }

    /// Where to send the browser, and what it must bring back.
    pub(crate) async fn begin_oidc(&self, onward: String) -> Result<(url::Url, String)> {
        let (provider, client) = self.provider().await?;
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let scopes = provider.settings.scopes.unwrap_or(provider.default_scopes);
        let (url, state, nonce) = client
            .authorize_url(CoreAuthenticationFlow::AuthorizationCode, CsrfToken::new_random, Nonce::new_random)
            .add_scopes(scopes.into_iter().filter(|scope| scope != "openid").map(Scope::new))
            .set_pkce_challenge(challenge)
            .set_max_age(MAX_AGE)
            .url();
        let begun =
            Begun { state, nonce, verifier: verifier.into_secret(), onward, until: self.clock.after(TIME_TO_SIGN_IN) };
        Ok((url, self.vault.seal_text(CONTEXT, &begun)))
    }

    /// The new session, and where the person was going.
    pub(crate) async fn finish_oidc(&self, begun: &str, state: &str, code: String) -> Result<(SecretString, String)> {
        let begun = self.vault.unseal_text::<Begun>(CONTEXT, begun);
        let begun = begun.filter(|begun| begun.state.secret() == state && begun.until > self.clock.now());
        let begun = begun
            .ok_or_else(|| Code::LoginRequired.error("this sign-in was not begun in this browser, or took too long"))?;
        let (provider, client) = self.provider().await?;
        let exchange = client.exchange_code(AuthorizationCode::new(code)).map_err(failed)?;
        let tokens = exchange
            .set_pkce_verifier(PkceCodeVerifier::new(begun.verifier))
            .request_async(&provider)
            .await
            .map_err(failed)?;
        let id_token =
            tokens.id_token().ok_or_else(|| Code::Unavailable.error("the identity provider gave no ID token"))?;
        // Zitadel names the project and all its clients as audiences. `azp` then says which one the token was issued to.
        let verifier = client.id_token_verifier().set_other_audience_verifier_fn(|_| true);
        let verified = id_token.claims(&verifier, &begun.nonce).map_err(failed)?;
        let client_id = provider.settings.client_id.as_str();
        let is_shared = verified.audiences().iter().any(|audience| audience.as_str() != client_id);
        if is_shared && verified.authorized_party().is_none_or(|party| party.as_str() != client_id) {
            return Err(
                Code::Forbidden.error("the ID token has other audiences, and its `azp` does not name this gateway")
            );
        }

        let payload = base64::engine::general_purpose::URL_SAFE_NO_PAD
            .decode(id_token.to_string().split('.').nth(1).unwrap_or_default());
        let mut claims = Json::parse(&payload.map_err(failed)?).map_err(Error::internal)?;
        let settings = &provider.settings;
        let name_claim = settings.username_claim.as_deref().unwrap_or("preferred_username");
        let groups_claim = settings.groups_claim.as_deref().unwrap_or("groups");
        // A name with dots is a claim of its own, or a path such as Keycloak's `realm_access.roles`.
        let claim = |claims: &Json, name: &str| claims.get(name).some().unwrap_or_else(|| claims.at(name.split('.')));
        // Many providers keep the ID token small, and give the rest when asked.
        if [name_claim, groups_claim].iter().any(|name| claim(&claims, name).is_null())
            && let Ok(request) = client.user_info(tokens.access_token().clone(), Some(verified.subject().clone()))
        {
            let more: UserInfoClaims<OtherClaims, CoreGenderClaim> =
                request.request_async(&provider).await.map_err(failed)?;
            Json::of(&more).entries().into_iter().for_each(|(name, value)| claims.set(&name, value));
        }
        let name = claim(&claims, name_claim).some_text();
        let name = name.ok_or_else(|| {
            Code::Forbidden.error(format!("the identity provider gave no `{name_claim}` to name you by"))
        })?;
        let groups = group_names(&claim(&claims, groups_claim));
        let user = self.admit_person(settings, verified.subject(), name, groups).await?;
        // A provider that does not say when it last asked gives a session that cannot confirm in production.
        let proved_at = verified.auth_time().map_or(0, |at| at.timestamp_millis().min(self.clock.now()));
        Ok((self.open_session(&user, "oidc", proved_at).await?, begun.onward))
    }

    /// A person is known by their subject, since a name at the provider may be changed to someone else's.
    async fn admit_person(&self, settings: &Oidc, subject: &str, name: String, groups: Vec<String>) -> Result<String> {
        let subject = format!("{} {subject}", settings.issuer);
        let known = self.store.one(sql!("SELECT record FROM people WHERE subject = $1", &subject)).await?;
        let known: Option<Person> = known.map(|row| row.json(0)).transpose()?;
        let is_among = |named: &[String]| named.iter().any(|group| group == "*" || groups.contains(group));
        let (is_allowed, admin) = (is_among(&settings.allow_groups), is_among(&settings.admin_groups));
        let person = Person { groups, admin, ..known.clone().unwrap_or(Person { user: name, ..Person::default() }) };
        if known.as_ref().is_some_and(|known| *known != person) {
            self.put_person(&person, "(identity provider)").await?;
        }
        if !is_allowed && !admin {
            if known.is_some() {
                let ended = Batch::from(sql!("DELETE FROM credentials WHERE person = $1", &person.user))
                    .then(sql!("UPDATE people SET vouched_at = 0 WHERE name = $1", &person.user));
                self.audit
                    .commit_change(
                        ended,
                        &mut Entry::of_change("(identity provider)", "token revoke", format!("all of {}", person.user)),
                    )
                    .await?;
            }
            let refusal = Code::Forbidden.error("you are in none of the groups that may use this gateway");
            return Err(self.failed_sign_in(&person.user, "oidc", refusal).await);
        }
        if known.is_none() {
            person.check()?;
            let add = sql!(
                "INSERT INTO people (name, record, subject) VALUES ($1, $2, $3)",
                &person.user,
                crate::store::Param::json(&person),
                &subject
            );
            let entry = Entry::of_change("(identity provider)", "user set", person.to_string());
            if !self.store.try_commit(Batch::from(add).then(entry.insert(self.clock.now())).durable()).await? {
                let (user, subject) = (&person.user, &subject[settings.issuer.len() + 1..]);
                let taken = format!(
                    "the name {user} belongs to another account; if it is yours, the operator can link it to your subject, {subject}"
                );
                return Err(self.failed_sign_in(user, "oidc", Code::Forbidden.error(taken)).await);
            }
        }
        self.store
            .commit(sql!("UPDATE people SET vouched_at = $2 WHERE name = $1", &person.user, self.clock.now()).into())
            .await?;
        Ok(person.user)
    }

    /// A passkey or a password must not outlive its owner's place at the provider, which only a sign-in there shows.
    pub(super) async fn check_vouched_for(&self, user: &str) -> Result<()> {
        let since = self.clock.now() - crate::clock::millis(VOUCHES_FOR);
        let lapsed =
            sql!("SELECT 1 FROM people WHERE name = $1 AND subject IS NOT NULL AND vouched_at < $2", user, since);
        match self.store.one(lapsed).await? {
            Some(_) => Err(Code::LoginRequired
                .error("use single sign-on this time; a passkey or a password stands in for it for a week")),
            None => Ok(()),
        }
    }

    /// Lets someone who has an account here sign in to it through the provider.
    pub(crate) async fn link_subject(&self, user: &str, subject: &str, by: &str) -> Result<()> {
        let settings = self.config.current()?;
        let oidc = settings.config.oidc.as_ref().ok_or_else(|| Error::invalid("gateway.toml has no [oidc]"))?;
        let subject = format!("{} {subject}", oidc.issuer);
        let batch = Batch::from(sql!("UPDATE people SET subject = NULL WHERE subject = $1", &subject)).then(sql!(
            "UPDATE people SET subject = $2 WHERE name = $1",
            user,
            &subject
        ));
        self.audit.commit_change(batch, &mut Entry::of_change(by, "user link", format!("{user} to {subject}"))).await
    }
}
