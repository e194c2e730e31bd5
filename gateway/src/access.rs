//! Gathers from the database the facts that `policy` needs about plugins and runs.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use enact_contract::mask::Mask;
use enact_contract::{Error, Result};

use crate::Gateway;
use crate::policy::{Action, Caller, Permit, Person, authorize};
use crate::runs::Run;
use crate::store::sql;

/// How far a caller's rights over a run go.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Part {
    None,
    /// A maintainer of its plugin.
    Sees,
    /// May also cancel and resolve it.
    Manages,
}

impl Gateway {
    /// The systems that each published plugin has used, in any of its versions.
    async fn systems_by_plugin(&self) -> Result<Arc<HashMap<String, BTreeSet<String>>>> {
        let load = async {
            let mut plugins: HashMap<String, BTreeSet<String>> = HashMap::new();
            for row in self.store.rows(sql!("SELECT DISTINCT plugin, systems FROM versions")).await? {
                plugins.entry(row.get(0)?).or_default().extend(row.json::<Vec<String>>(1)?);
            }
            Ok(Arc::new(plugins))
        };
        self.cache.known().systems.or_load((), load).await
    }

    pub(crate) async fn maintained_by(&self, caller: &Caller) -> Result<Vec<String>> {
        let (plugins, settings) = (self.systems_by_plugin().await?, self.config.current()?);
        Ok(plugins
            .iter()
            .filter(|(_, systems)| caller.maintains(&settings.config, systems))
            .map(|(name, _)| name.clone())
            .collect())
    }

    /// For a new version, `systems` are its own. The earlier versions count too, so that nobody takes a name over.
    pub(crate) async fn check_maintainer(
        &self,
        caller: &Caller,
        plugin: &str,
        systems: Option<&BTreeSet<String>>,
    ) -> Result<()> {
        let (plugins, settings) = (self.systems_by_plugin().await?, self.config.current()?);
        let is_taken = plugins.contains_key(plugin) || self.is_installed(plugin).await?;
        let earlier = (is_taken || systems.is_none()).then(|| plugins.get(plugin).cloned().unwrap_or_default());
        for systems in earlier.iter().chain(systems) {
            authorize(caller, Action::Maintain { plugin, systems, config: &settings.config })?;
        }
        Ok(())
    }

    /// The service accounts whose runs the caller confirms.
    pub(crate) async fn accounts_of(&self, caller: &Caller) -> Result<Vec<String>> {
        Ok(self
            .people()
            .await?
            .into_iter()
            .filter(|person| caller.confirms_for(person))
            .map(|person| person.user)
            .collect())
    }

    pub(crate) async fn part_in(&self, caller: &Caller, run: &Run) -> Result<Part> {
        if let Some(grant) = caller.grant_id() {
            return Ok(if run.record.grant.as_deref() == Some(grant) { Part::Manages } else { Part::None });
        }
        if caller.admin || caller.user == run.user || self.permit_to_decide(caller, run).await?.is_ok() {
            return Ok(Part::Manages);
        }
        let plugin = run.record.view.command.split(' ').next().unwrap_or_default();
        Ok(if self.maintained_by(caller).await?.iter().any(|name| name == plugin) { Part::Sees } else { Part::None })
    }

    /// The outer error is the database's, and the inner one a refusal.
    pub(crate) async fn permit_to_decide(&self, caller: &Caller, run: &Run) -> Result<Result<Permit>> {
        // In standalone mode the one user has no record.
        let unrecorded = || Person { user: run.user.clone(), ..Person::default() };
        let asker = self.person(&run.user).await?.unwrap_or_else(unrecorded);
        Ok(authorize(caller, Action::Decide { asker: &asker }))
    }

    /// Hides every system's address, for what goes to a grant.
    pub(crate) fn address_mask(&self) -> Result<Mask, Error> {
        let mut mask = Mask::default();
        for endpoint in self.config.current()?.endpoints.values().flatten() {
            let site = &endpoint.site;
            let hosts = [site.url.authority(), site.url.host_str().unwrap_or_default()];
            let hosts = hosts.into_iter().chain(site.allowed_hosts.iter().map(|host| host.trim_start_matches("*.")));
            // A host of one word, as containers have, would be masked in ordinary text too.
            hosts.for_each(|host| {
                mask.add(&if host.contains(['.', ':']) { host.to_owned() } else { format!("//{host}") })
            });
        }
        Ok(mask)
    }
}
