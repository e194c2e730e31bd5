//! How replicas that share nothing but PostgreSQL learn of one another's changes: by a signal at once, and by looking
//! every second, since a signal can be lost and a connection pooler may pass none.

use std::sync::Arc;
use std::time::Duration;

use super::Runs;
use crate::store::sql;

const LOOK_EVERY: Duration = Duration::from_secs(1);
const RUNS_OF: &str = "runs of ";

impl Runs {
    pub(crate) fn signal_runs(&self, user: &str) {
        self.store.postgres().map(|postgres| tokio::spawn(postgres.signal(format!("{RUNS_OF}{user}"))));
    }

    pub(crate) async fn follow_replicas(self: Arc<Self>) {
        let Some(postgres) = self.store.postgres() else { return };
        let listen = postgres.listen(|signal| match signal.map(|signal| signal.strip_prefix(RUNS_OF)) {
            Some(Some(user)) => self.wake(Some(user)),
            _ => {
                self.cache.forget();
                self.wake(None);
            }
        });
        let look = async {
            let mut seen = None;
            loop {
                let revision = self.store.one(sql!("SELECT revision FROM catalog")).await.ok().flatten();
                let revision = revision.and_then(|row| row.get::<i64>(0).ok());
                if revision.is_some() && std::mem::replace(&mut seen, revision) != revision {
                    self.cache.forget();
                }
                self.look_after_runs();
                tokio::time::sleep(LOOK_EVERY).await;
            }
        };
        self.stopping.run_until_cancelled(futures_util::future::join(listen, look)).await;
    }
}
