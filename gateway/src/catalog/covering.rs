//! Which commands do what a direct request to a system would. The caller has the address already, and learns none.

use enact_contract::Result;
use enact_contract::request::ApiIndex;
use url::{Host, Url};

use super::Catalog;
use super::recalibrate::Calibrations;
use crate::api::Covering;
use crate::policy::Caller;

const MOST_COMMANDS: usize = 3;

/// The scheme does not count, since curl takes an address without one.
fn is_same_server(asked: &Url, system: &Url) -> bool {
    let is_loopback = |url: &Url| match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    };
    asked.port() == system.port() && (asked.host() == system.host() || (is_loopback(asked) && is_loopback(system)))
}

impl Catalog {
    /// None if the address is no system's.
    pub(crate) async fn covering(&self, caller: &Caller, method: &str, url: &str) -> Result<Option<Covering>> {
        if let Some(grant) = caller.grant() {
            return Err(grant.refusal("cannot ask about addresses"));
        }
        let Ok(url) = Url::parse(url) else { return Ok(None) };
        let settings = self.config.current()?;
        let sites = settings.endpoints.values().flatten().map(|endpoint| &endpoint.site);
        let below = |base: &Url| url.path().strip_prefix(base.path().trim_end_matches('/'));
        // Of several systems on one server, the one whose own path leaves the least is meant.
        let site = sites
            .filter(|site| is_same_server(&url, &site.url))
            .min_by_key(|site| below(&site.url).map_or(usize::MAX, str::len));
        let Some(site) = site else { return Ok(None) };

        let (mut index, mut plugins) = (ApiIndex::default(), indexmap::IndexSet::new());
        for plugin in self.installed(None).await? {
            for command in self.commands_of(&plugin.package, false, &Calibrations::default()).await? {
                for step in command.steps.iter().filter(|step| step.system == site.system) {
                    plugins.insert(plugin.head.name.clone());
                    // A write's leading read is not what that command is for.
                    if step.effect == command.usage.effect {
                        let mut api = step.api.clone();
                        api.fixed_query.clear();
                        index.insert(api, (command.steps.len(), command.usage.name.clone()));
                    }
                }
            }
        }
        let matches = below(&site.url).map_or_default(|path| index.matching(method, path, &[]));
        let mut simplest_first: Vec<_> = matches.into_iter().map(|(_, command)| command.clone()).collect();
        simplest_first.sort();
        simplest_first.dedup();
        Ok(Some(Covering {
            system: site.system.clone(),
            commands: simplest_first.into_iter().map(|(_, name)| name).take(MOST_COMMANDS).collect(),
            plugins: plugins.into_iter().collect(),
        }))
    }
}
