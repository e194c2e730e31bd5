//! Tells people in chat of a waiting confirmation and of a run's end. A notice is stored with the change that it
//! tells of and sent later, so an outage of the chat neither blocks a run nor loses the notice.

mod formats;

use std::sync::Arc;
use std::time::Duration;

use enact_contract::Result;
use enact_contract::risk::Effect;
use enact_contract::run::{RunView, State};
use futures_util::future::BoxFuture;
use http::header::CONTENT_TYPE;
use secrecy::ExposeSecret;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use self::formats::Notice;
pub use self::formats::{SIGNATURE_HEADER, TIMESTAMP_HEADER, signature};
use crate::base::{Base, PublicUrl};
use crate::clock::{Clock, millis};
use crate::parts::Parts;
use crate::people::People;
use crate::store::{Batch, Param, Store, sql};
use crate::systems::{ConfigFile, Outlet};
use crate::wire::root_cause;

const TIMEOUT: Duration = Duration::from_secs(10);
/// A notice that is this old is of no more use.
pub const GIVE_UP_AFTER: Duration = Duration::from_secs(24 * 3600);
const MOST_MENTIONS: usize = 10;

/// A notice is dropped if its run has moved on.
pub trait RunStates: Send + Sync {
    fn state_of<'a>(&'a self, run: &'a str) -> BoxFuture<'a, Result<Option<State>>>;
}

pub struct Notifier {
    /// Wakes whoever sends the notices.
    pub news: Notify,
    people: Arc<People>,
    store: Arc<Store>,
    config: Arc<ConfigFile>,
    public_url: Arc<PublicUrl>,
    clock: Clock,
    stopping: CancellationToken,
}

impl Notifier {
    pub fn new(base: &Base, parts: &Parts) -> Arc<Self> {
        Arc::new(Notifier {
            news: Notify::new(),
            people: parts.people.clone(),
            store: base.store.clone(),
            config: base.config.clone(),
            public_url: base.public_url.clone(),
            clock: base.clock.clone(),
            stopping: base.stopping.clone(),
        })
    }

    /// The outbox rows that tell how the run now stands.
    pub(crate) fn notices(&self, user: &str, view: &RunView) -> Batch {
        let now = self.clock.now();
        let notice = Param::json(&Notice {
            run: view.id.clone(),
            state: view.state,
            user: user.to_owned(),
            command: view.command.clone(),
            app: view.app.clone(),
            env: view.env.clone(),
        });
        let settings = self.config.current().ok();
        let rows = settings.iter().flat_map(|settings| &settings.outlets).map(|outlet| {
            let id = crate::vault::random_word::<16>();
            vec![id.into(), (&outlet.name).into(), now.into(), now.into(), 0i64.into(), notice.clone()]
        });
        Batch::default().insert("INSERT INTO outbox VALUES", rows, "")
    }

    /// With nothing to send, it sleeps until a run changes.
    pub(crate) async fn deliver_notices(self: Arc<Self>, runs: Arc<dyn RunStates>) {
        loop {
            let settings = self.config.current().ok();
            let outlets = settings.iter().flat_map(|settings| &settings.outlets);
            let waiting = futures_util::future::join_all(outlets.map(|outlet| self.deliver(outlet, &*runs))).await;
            let pause =
                if waiting.iter().all(|left| *left == Ok(false)) { Duration::MAX } else { Duration::from_secs(1) };
            if self.stopping.run_until_cancelled(tokio::time::timeout(pause, self.news.notified())).await.is_none() {
                return;
            }
        }
    }

    /// Sends what is due. True if more is left.
    async fn deliver(&self, outlet: &Outlet, runs: &dyn RunStates) -> Result<bool> {
        let text =
            "SELECT id, attempts, created_at, record, next_at FROM outbox WHERE channel = $1 AND next_at IS NOT NULL
                    ORDER BY next_at, created_at LIMIT 20";
        let rows = self.store.rows(sql!(text, &outlet.name)).await?;
        for row in &rows {
            let (id, attempts, notice) = (row.text(0)?, row.get::<i64>(1)?, row.json::<Notice>(3)?);
            if row.get::<i64>(4)? > self.clock.now() {
                break;
            }
            let is_over = self.clock.now() - row.get::<i64>(2)? > millis(GIVE_UP_AFTER);
            let is_moot = notice.state.is_open() && runs.state_of(&notice.run).await? != Some(notice.state);
            let put_off = |until: Option<i64>| sql!("UPDATE outbox SET next_at = $2 WHERE id = $1", &id, until);
            if is_over || is_moot {
                self.store.commit(put_off(None).into()).await?;
                continue;
            }
            let claim = "UPDATE outbox SET attempts = CASE WHEN attempts = $2 THEN attempts + 1 END, next_at = $3 WHERE id = $1";
            if outlet.pace.check().is_err()
                || !self.store.try_commit(sql!(claim, &id, attempts, self.clock.after(TIMEOUT * 2)).into()).await?
            {
                break;
            }
            let ids = self.chat_ids(&notice.user, &outlet.name).await?;
            let sent = self.post(outlet, &notice, &ids).await;
            let again = sent.is_err().then(|| self.clock.after(Duration::from_secs(1 << attempts.min(8))));
            self.store.commit(put_off(again).into()).await?;
            if let Err(cause) = sent {
                tracing::warn!("{} was not told of run {}, and will be tried again: {cause}", outlet.name, notice.run);
                break;
            }
        }
        Ok(!rows.is_empty())
    }

    /// Of the run's own user; for a service account, of those who confirm for it.
    async fn chat_ids(&self, user: &str, channel: &str) -> Result<Vec<String>> {
        let Some(person) = self.people.person(user).await? else { return Ok(Vec::new()) };
        let mut people = match &person.confirmers {
            Some(_) => {
                self.people.everyone().await?.into_iter().filter(|other| other.caller().confirms_for(&person)).collect()
            }
            None => vec![person],
        };
        people.retain(|person| !person.disabled);
        Ok(people.iter().filter_map(|person| person.chat.get(channel).cloned()).take(MOST_MENTIONS).collect())
    }

    async fn post(&self, outlet: &Outlet, notice: &Notice, ids: &[String]) -> Result<(), String> {
        let (url, secret) = outlet.destination(&self.config.sources)?;
        let client = outlet.connections.client(&url, Effect::Write).map_err(|error| error.to_string())?;
        let (kind, secret) = (outlet.channel.kind, secret.as_ref().map(ExposeSecret::expose_secret));
        let post = notice.post(kind, url, secret, &self.public_url.of_run(&notice.run), ids, self.clock.now());
        let request = client.post(post.url).timeout(TIMEOUT).header(CONTENT_TYPE, "application/json").body(post.body);
        let request = post.headers.into_iter().fold(request, |request, (name, value)| request.header(name, value));
        let mut response = request.send().await.map_err(root_cause)?;
        let mut body = Vec::new();
        while body.len() < 4096
            && let Some(chunk) = response.chunk().await.map_err(root_cause)?
        {
            body.extend(chunk);
        }
        formats::check_reply(kind, response.status().as_u16(), &body)
    }
}
