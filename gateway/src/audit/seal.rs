//! The audit's hash chain. Rows are sealed in blocks, moments after they are written and never in a call's way. A seal
//! is keyed, so whoever can write to the database alone cannot make one.

use std::sync::Arc;
use std::time::Duration;

use enact_contract::text::timestamp;
use enact_contract::{Code, Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Audit;
use crate::store::{Batch, Mark, Row, sql};

const SEAL_AFTER: Duration = Duration::from_secs(1);
const ROWS_A_SEAL: i64 = 1000;
const START: &str = "audit start";
/// In the data folder: the last seal that this replica saw. It shows a chain whose end was cut off and made anew.
pub const HEAD_FILE: &str = "audit-head";

/// Where the chain stands after some seal.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Link {
    last_id: i64,
    digest: String,
}

impl Link {
    fn read(row: &Row) -> Result<Self> {
        Ok(Link { last_id: row.get(0)?, digest: row.get(1)? })
    }
}

fn broken(what: String) -> Error {
    Code::ChecksumMismatch
        .error(format!("the audit chain is broken: {what}"))
        .hint("compare it with an export or a backup")
}

impl Audit {
    pub(crate) async fn keep_sealing(self: Arc<Self>) {
        loop {
            if let Err(error) = self.seal_audit().await {
                tracing::warn!("the audit was not sealed: {error}");
            }
            let due = async {
                self.store.written.notified().await;
                tokio::time::sleep(SEAL_AFTER).await;
            };
            if self.stopping.run_until_cancelled(due).await.is_none() {
                return;
            }
        }
    }

    async fn last_link(&self) -> Result<Link> {
        let row =
            self.store.one(sql!("SELECT last_id, digest FROM audit_seals ORDER BY after_id DESC LIMIT 1")).await?;
        row.as_ref().map_or(Ok(Link::default()), Link::read)
    }

    pub(crate) async fn unsealed_rows(&self) -> Result<i64> {
        let query = sql!("SELECT COUNT(*) FROM audit WHERE id > $1", self.last_link().await?.last_id);
        self.store.number(query).await
    }

    /// The link after the next block of rows up to `last_id`, with the number of rows and the last one's time.
    async fn link_after(&self, before: &Link, last_id: i64, most: i64) -> Result<(Link, usize, i64)> {
        let text = "SELECT id, at, caller, trace, command, run, routine, record FROM audit WHERE id > $1 AND id <= $2 ORDER BY id LIMIT $3";
        let rows = self.store.rows(sql!(text, before.last_id, last_id, most)).await?;
        let read = |row: &Row| {
            Ok((
                row.get::<i64>(0)?,
                row.get::<i64>(1)?,
                row.text(2)?,
                row.text(3)?,
                row.text(4)?,
                row.get::<Option<String>>(5)?,
                row.get::<i64>(6)?,
                row.text(7)?,
            ))
        };
        let rows = rows.iter().map(read).collect::<Result<Vec<_>>>()?;
        let (last_id, last_at) = rows.last().map_or((before.last_id, 0), |row| (row.0, row.1));
        Ok((Link { last_id, digest: self.vault.fingerprint(&("audit", before, &rows)) }, rows.len(), last_at))
    }

    /// The newest row's id, once no row below it is still to come. `known` is such an id already.
    pub(crate) async fn settled_audit_id(&self, known: i64) -> Result<i64> {
        let newest = self.store.number(sql!("SELECT COALESCE(MAX(id), 0) FROM audit")).await?;
        // PostgreSQL draws an id before its row commits.
        if let Some(postgres) = self.store.postgres().filter(|_| newest > known) {
            postgres.outwait_writers("audit").await?;
        }
        Ok(newest)
    }

    pub(crate) async fn seal_audit(&self) -> Result<()> {
        let (mut link, mut is_own) = (self.last_link().await?, true);
        let newest = self.settled_audit_id(link.last_id).await?;
        while link.last_id < newest {
            let (next, rows, last_at) = self.link_after(&link, newest, ROWS_A_SEAL).await?;
            let seal = Batch::from(sql!(
                "INSERT INTO audit_seals VALUES ($1, $2, $3, $4)",
                link.last_id,
                next.last_id,
                last_at,
                &next.digest
            ));
            // The head file must never be ahead of what survives a power cut.
            let seal = if self.is_team && next.last_id == newest { seal.durable() } else { seal };
            is_own = rows > 0 && self.store.try_commit(seal).await?;
            // Another process has sealed this block, and may be far from the end still.
            let next = if is_own { next } else { self.last_link().await? };
            if next.last_id <= link.last_id {
                return Ok(());
            }
            link = next;
        }
        if self.is_team && is_own { self.remember_head(link).await } else { Ok(()) }
    }

    fn remembered_head(&self) -> Option<Link> {
        serde_json::from_slice(&std::fs::read(self.data.join(HEAD_FILE)).ok()?).ok()
    }

    /// A remembered head that has left the chain stays in its file, as the evidence.
    async fn remember_head(&self, head: Link) -> Result<()> {
        match self.remembered_head() {
            Some(old) if old == head => return Ok(()),
            Some(old) if old.last_id > self.chain_start().await?.last_id => {
                let query = sql!(
                    "SELECT last_id, digest FROM audit_seals WHERE after_id < $1 ORDER BY after_id DESC LIMIT 1",
                    old.last_id
                );
                if self.store.one(query).await?.as_ref().map(Link::read).transpose()?.as_ref() != Some(&old) {
                    return Err(self.lost_head(&old));
                }
            }
            _ => {}
        }
        let write = || {
            let file = tempfile::NamedTempFile::new_in(&self.data)?;
            serde_json::to_writer(&file, &head)?;
            file.persist(self.data.join(HEAD_FILE)).map(drop).map_err(std::io::Error::from)
        };
        write().map_err(|cause| crate::disk::unusable(&self.data, cause))
    }

    fn lost_head(&self, head: &Link) -> Error {
        broken(format!("the seal that ended at row {} is gone", head.last_id))
            .hint(format!("if the database was restored from a backup, remove {HEAD_FILE} from each replica's folder"))
    }

    async fn chain_start(&self) -> Result<Link> {
        let mark = self.store.mark(Mark::AuditStart).await?;
        mark.map_or(Some(Link::default()), |mark| self.vault.unseal_text(START, &mark))
            .ok_or_else(|| broken("its start was changed".into()))
    }

    /// `head` is a digest that an earlier check gave.
    pub(crate) async fn verify_audit(&self, head: Option<&str>) -> Result<Value> {
        self.seal_audit()
            .await
            .or_else(|error| if error.code == Code::ChecksumMismatch { Ok(()) } else { Err(error) })?;
        let (mut remembered, mut link) = (self.remembered_head(), self.chain_start().await?);
        if self.store.one(sql!("SELECT id FROM audit WHERE id <= $1 LIMIT 1", link.last_id)).await?.is_some() {
            return Err(broken("there are rows before its start".into()));
        }
        remembered.take_if(|remembered| remembered.last_id <= link.last_id);
        let (mut head, mut rows, mut seals) = (head.filter(|head| *head != link.digest), 0, 0);
        loop {
            let text = "SELECT last_id, digest, after_id, last_at FROM audit_seals WHERE after_id >= $1 ORDER BY after_id LIMIT 1000";
            let page = self.store.rows(sql!(text, link.last_id)).await?;
            for seal in &page {
                let (stated, stated_at) = (Link::read(seal)?, seal.get(3)?);
                let (found, count, last_at) = self.link_after(&link, stated.last_id, ROWS_A_SEAL + 1).await?;
                if found != stated || last_at != stated_at || seal.get::<i64>(2)? != link.last_id {
                    let (first, last, until) = (link.last_id + 1, stated.last_id, timestamp(stated_at));
                    return Err(broken(format!(
                        "a row from {first} to {last}, written up to {until}, was changed, added or removed"
                    )));
                }
                remembered.take_if(|remembered| *remembered == found);
                head.take_if(|head| *head == found.digest);
                (link, rows, seals) = (found, rows + count, seals + 1);
            }
            if page.is_empty() {
                break;
            }
        }
        match (remembered, head) {
            (Some(remembered), _) => Err(self.lost_head(&remembered)),
            (_, Some(_)) => Err(broken("the head that you gave is not in it".into())),
            _ => Ok(json!({"intact": true, "rows": rows, "seals": seals, "head": link.digest})),
        }
    }

    /// Removes whole blocks that ended before `old`, and records where the chain now starts. The last block stays.
    pub(crate) async fn prune_audit(&self, old: i64) -> Result<()> {
        const SEALS_A_COMMIT: usize = 20;
        loop {
            let text = "SELECT last_id, digest, last_at FROM audit_seals ORDER BY after_id LIMIT $1";
            let mut oldest = self.store.rows(sql!(text, SEALS_A_COMMIT as i64 + 1)).await?;
            oldest.pop();
            // A block goes only once its rows have proved its age, so that editing a seal's time removes nothing.
            let mut cut = (self.chain_start().await?, false);
            for seal in &oldest {
                let stated = Link::read(seal)?;
                let (found, _, last_at) = self.link_after(&cut.0, stated.last_id, ROWS_A_SEAL + 1).await?;
                if found != stated || last_at >= old {
                    break;
                }
                cut = (found, true);
            }
            let (cut, true) = cut else { return Ok(()) };
            // Of two replicas that prune at once, one that is behind must not move the start back.
            let is_still_there =
                "INSERT INTO marks SELECT 'pruning', (SELECT digest FROM audit_seals WHERE last_id = $1)";
            let batch = Batch::in_turn(START)
                .then(sql!(is_still_there, cut.last_id))
                .then(sql!("DELETE FROM marks WHERE name = 'pruning'"))
                .then(sql!("DELETE FROM audit WHERE id <= $1", cut.last_id))
                .then(sql!("DELETE FROM audit_seals WHERE after_id < $1", cut.last_id))
                .then(Mark::AuditStart.set(&self.vault.seal_text(START, &cut)));
            self.store.try_commit(batch).await?;
        }
    }
}
