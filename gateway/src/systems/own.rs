//! `system connect`: a user's own credentials for a system, encrypted at rest.

use enact_contract::text::nearest;
use enact_contract::{Code, Error, Result};
use secrecy::ExposeSecret;

use super::{Systems, secret_text};
use crate::auth::Secret;
use crate::config::Site;
use crate::invocation::Invocation;
use crate::store::{Batch, sql};

/// A sealed secret opens only for its own user and address.
fn context(user: &str, account: &str) -> String {
    format!("connection {user} {account}")
}

impl Systems {
    /// With when it was given.
    pub(super) async fn own_secret(&self, user: &str, site: &Site) -> Result<Option<(i64, Secret)>> {
        let account = site.users_account();
        let load = async {
            let query =
                sql!("SELECT given_at, sealed FROM connections WHERE person = $1 AND account = $2", user, &account);
            let Some(row) = self.store.one(query).await? else { return Ok(None) };
            let opened: Option<(Option<String>, String)> = self.vault.unseal(&context(user, &account), row.get(1)?);
            let given_at = row.get(0)?;
            Ok(opened.map(|(username, text)| (given_at, Secret { username, text: text.into() })))
        };
        self.cache.known().or_load((user.to_owned(), account.clone()), load).await
    }

    /// The site that the call is for, and the change that stores or removes the caller's secret for it.
    pub(crate) fn plan_connection(&self, invocation: &Invocation<'_>) -> Result<(Site, Batch)> {
        let (user, site) = (&invocation.caller.user, self.site_to_connect(invocation)?);
        let (account, removes) = (site.users_account(), invocation.args.get("remove").is_true());
        let change = match invocation.call.files.first() {
            None if removes => sql!("DELETE FROM connections WHERE person = $1 AND account = $2", user, &account),
            Some((source, bytes)) if !removes => {
                let secret = secret_text(source, &bytes.0)?;
                let sealed =
                    self.vault.seal(&context(user, &account), &(invocation.text("username"), secret.expose_secret()));
                let text = "INSERT INTO connections VALUES ($1, $2, $3, $4)
                            ON CONFLICT (person, account) DO UPDATE SET given_at = excluded.given_at, sealed = excluded.sealed";
                sql!(text, user, &account, self.clock.now(), sealed)
            }
            _ => return Err(Error::invalid("give either --secret-stdin or --remove")),
        };
        Ok((site, change.into()))
    }

    fn site_to_connect(&self, invocation: &Invocation<'_>) -> Result<Site> {
        let (name, settings) = (invocation.given("name"), self.config.current()?);
        let endpoints = settings.endpoints.get(&name).ok_or_else(|| {
            let near = nearest(&name, settings.endpoints.keys().map(String::as_str));
            Code::NotFound.error(format!("there is no system {name}")).suggest(near, "`enact system list` shows them")
        })?;
        let sites: Vec<&Site> =
            endpoints.iter().map(|endpoint| &endpoint.site).filter(|site| site.auth.is_per_user()).collect();
        let envs = sites.iter().map(|site| site.env.as_str()).collect::<Vec<_>>().join(", ");
        let site = match (&sites[..], &invocation.call.env) {
            ([], _) => return Err(Error::invalid(format!("{name} takes no user's own credentials"))),
            ([only], None) => Some(only),
            (sites, env) => sites.iter().find(|site| Some(&site.env) == env.as_ref()),
        };
        site.map(|site| Site::clone(site)).ok_or_else(|| Error::invalid(format!("--env must be one of {envs}")))
    }
}
