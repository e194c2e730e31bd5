//! Who maintains which plugin.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use enact_contract::Result;

use super::Catalog;
use crate::policy::{Action, Caller, authorize};
use crate::store::sql;

impl Catalog {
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
}
