//! Erases what has expired, and what the settings keep no longer.

use std::sync::Arc;
use std::time::Duration;

use enact_contract::Result;

use crate::audit::Audit;
use crate::base::Base;
use crate::clock::{Clock, millis};
use crate::learning::KEEP_TRACES_FOR;
use crate::parts::Parts;
use crate::spool::Spool;
use crate::store::{Batch, Sql, Store, sql};
use crate::systems::ConfigFile;

pub struct Retention {
    spool: Arc<Spool>,
    audit: Arc<Audit>,
    store: Arc<Store>,
    config: Arc<ConfigFile>,
    clock: Clock,
}

impl Retention {
    pub fn new(base: &Base, parts: &Parts) -> Arc<Self> {
        Arc::new(Retention {
            spool: parts.spool.clone(),
            audit: parts.audit.clone(),
            store: base.store.clone(),
            config: base.config.clone(),
            clock: base.clock.clone(),
        })
    }

    pub(crate) async fn tidy(&self) -> Result<()> {
        let (now, settings) = (self.clock.now(), self.config.current()?);
        settings.quota.shrink();
        let old = now - millis(settings.config.keep_replies_for());
        self.in_parts(
            sql!("SELECT id FROM runs WHERE ended_at < $1 AND sealed IS NOT NULL", old),
            "UPDATE runs SET sealed = NULL WHERE id IN",
        )
        .await?;
        self.in_parts(
            sql!("SELECT id FROM runs WHERE ended_at < $1 AND wording IS NOT NULL AND blocks_repeat = 0", old),
            "UPDATE runs SET wording = NULL WHERE id IN",
        )
        .await?;
        if let Some(old) = settings.config.keep_records_for().map(|span| now - millis(span)) {
            // A run whose outcome is in doubt still stops a repeat, and a user's last one holds their place in the feed.
            let text = "SELECT id FROM runs WHERE ended_at < $1 AND blocks_repeat = 0
                        AND seq < (SELECT MAX(seq) FROM runs AS own WHERE own.caller = runs.caller)";
            self.in_parts(sql!(text, old), "DELETE FROM runs WHERE id IN").await?;
            self.store
                .commit(sql!("DELETE FROM run_keys WHERE NOT EXISTS (SELECT 1 FROM runs WHERE id = run)").into())
                .await?;
            self.audit.prune_audit(old).await?;
        }
        let old =
            now - millis(settings.config.keep_records_for().map_or(KEEP_TRACES_FOR, |span| span.min(KEEP_TRACES_FOR)));
        self.in_parts(sql!("SELECT id FROM traces WHERE at < $1 LIMIT 200000", old), "DELETE FROM traces WHERE id IN")
            .await?;
        self.spool.sweep_spool().await?;
        let expired = [
            sql!("DELETE FROM credentials WHERE expires_at < $1", now),
            sql!("DELETE FROM tallies WHERE start < $1", now - millis(KEEP_TRACES_FOR)),
            sql!("DELETE FROM note_hits WHERE at < $1", now - millis(KEEP_TRACES_FOR)),
            sql!("DELETE FROM spent_links WHERE expires_at < $1", now),
            sql!("DELETE FROM replicas WHERE alive_until < $1", now),
            sql!("DELETE FROM attempts WHERE at < $1", now - millis(Duration::from_secs(3600))),
            sql!("DELETE FROM outbox WHERE created_at < $1", now - 2 * millis(crate::notify::GIVE_UP_AFTER)),
            sql!("DELETE FROM run_prompts WHERE run NOT IN (SELECT id FROM runs WHERE ended_at IS NULL)"),
        ];
        self.store.commit(expired.into_iter().fold(Batch::default(), Batch::then)).await
    }

    /// Many short commits, so that calls are not held up.
    async fn in_parts(&self, ids: Sql, change: &'static str) -> Result<()> {
        for rows in self.store.rows(ids).await?.chunks(200) {
            let ids = rows.iter().map(|row| row.text(0).map(Into::into)).collect::<Result<_>>()?;
            self.store.commit(Sql::tuples(change, &[ids], "").into()).await?;
        }
        Ok(())
    }
}
