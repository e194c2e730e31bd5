//! The parts, from which each flow takes those that it needs.

use std::sync::Arc;

use crate::apps::Apps;
use crate::audit::Audit;
use crate::base::Base;
use crate::catalog::Catalog;
use crate::learning::Learning;
use crate::people::People;
use crate::spool::Spool;
use crate::systems::Systems;

pub struct Parts {
    pub spool: Arc<Spool>,
    pub audit: Arc<Audit>,
    pub people: Arc<People>,
    pub apps: Arc<Apps>,
    pub catalog: Arc<Catalog>,
    pub learning: Arc<Learning>,
    pub systems: Arc<Systems>,
}

impl Parts {
    pub fn new(base: &Base) -> Self {
        let audit = Audit::new(base);
        let people = People::new(base, &audit);
        let catalog = Catalog::new(base);
        Parts {
            spool: Spool::new(base),
            apps: Apps::new(base, &people),
            learning: Learning::new(base, &people, &catalog),
            systems: Systems::new(&base.store, &base.vault, &base.config, &base.cache, &base.clock, base.is_team),
            audit,
            people,
            catalog,
        }
    }
}
