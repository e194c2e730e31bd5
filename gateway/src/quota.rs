//! Calls a second, for each user and API, by risk: counted in Valkey for all replicas, or else by this one alone.

use std::num::NonZeroU32;
use std::time::Duration;

use enact_contract::risk::Risk;
use enact_contract::{Code, Error, Result};
use governor::clock::Clock;
use governor::{DefaultKeyedRateLimiter, RateLimiter};
use redis::aio::MultiplexedConnection;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use tokio::sync::Mutex;
use tokio::time::Instant;

/// A call is never held up for longer by a store that does not answer.
const PATIENCE: Duration = Duration::from_millis(500);
/// How long a call waits for its turn before it is refused.
const LONGEST_WAIT: Duration = Duration::from_secs(5);
const RETRY_AFTER: Duration = Duration::from_secs(2);

/// The same algorithm as the local one (GCRA), on the store's clock. It takes from every key or from none, and gives
/// the place of the key that refuses with the milliseconds to wait.
const TAKE: &str = "
local time = redis.call('TIME')
local now, due = time[1] * 1000000 + time[2], {}
for i, key in ipairs(KEYS) do
  due[i] = math.max(tonumber(redis.call('GET', key)) or 0, now) + math.floor(1000000 / ARGV[i])
  if due[i] - now > 1000000 then return {i, math.ceil((due[i] - now - 1000000) / 1000)} end
end
for i, key in ipairs(KEYS) do redis.call('SET', key, string.format('%.0f', due[i]), 'PX', 2000) end
return {0, 0}";

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    low: NonZeroU32,
    medium: NonZeroU32,
    high: NonZeroU32,
}

impl Default for Limits {
    fn default() -> Self {
        let [low, medium, high] = [100, 10, 2].map(|limit| NonZeroU32::new(limit).expect("it is not zero"));
        Limits { low, medium, high }
    }
}

pub struct Quota {
    limits: [NonZeroU32; 3],
    own: [DefaultKeyedRateLimiter<(String, String)>; 3],
    shared: Option<Shared>,
}

struct Shared {
    client: Result<redis::Client, String>,
    script: redis::Script,
    link: Mutex<Link>,
}

enum Link {
    Untried,
    Up(MultiplexedConnection),
    Down(Instant),
}

impl Quota {
    pub fn new(limits: &Limits, store: Option<Result<SecretString>>) -> Self {
        let limits = [limits.low, limits.medium, limits.high];
        let shared = store.map(|url| Shared {
            client: url.map_err(|error| error.to_string()).and_then(|url| {
                redis::Client::open(url.expose_secret()).map_err(|_| "its address is no redis:// URL".to_owned())
            }),
            script: redis::Script::new(TAKE),
            link: Mutex::new(Link::Untried),
        });
        Quota { own: limits.map(|limit| RateLimiter::keyed(governor::Quota::per_second(limit))), limits, shared }
    }

    /// Waits briefly for the caller's turn. False if there is a shared store and it was not reached.
    pub async fn take(&self, user: &str, apis: Vec<(String, Risk)>) -> Result<bool> {
        let mut waited = Duration::ZERO;
        let mut wait_for_turn = async |(api, risk): &(String, Risk), wait: u64| {
            waited += Duration::from_millis(wait);
            if waited > LONGEST_WAIT {
                return Err(self.refusal(api, *risk, wait));
            }
            tokio::time::sleep(Duration::from_millis(wait)).await;
            Ok(())
        };
        if let Some(shared) = &self.shared {
            let mut take = shared.script.prepare_invoke();
            for (api, risk) in &apis {
                take.key(format!("enact:quota:{risk}:{user} {api}")).arg(self.limits[*risk as usize].get());
            }
            while let Some((place, wait)) = shared.ask::<(usize, u64)>(&take).await {
                if place == 0 {
                    return Ok(true);
                }
                wait_for_turn(&apis[place - 1], wait).await?;
            }
        }
        for api in &apis {
            let (limiter, key) = (&self.own[api.1 as usize], (user.to_owned(), api.0.clone()));
            while let Err(until) = limiter.check_key(&key) {
                wait_for_turn(api, until.wait_time_from(limiter.clock().now()).as_millis() as u64 + 1).await?;
            }
        }
        Ok(self.shared.is_none())
    }

    /// Whether the shared store answers. None if there is none.
    pub async fn is_store_up(&self) -> Option<bool> {
        let shared = self.shared.as_ref()?;
        Some(shared.ask::<(usize, u64)>(&shared.script.prepare_invoke()).await.is_some())
    }

    /// Forgets the users and APIs that have been quiet.
    pub fn shrink(&self) {
        self.own.iter().for_each(|limiter| limiter.retain_recent());
    }

    fn refusal(&self, api: &str, risk: Risk, wait: u64) -> Error {
        let limit = self.limits[risk as usize];
        let mut error = Code::RateLimited.error(format!("more than {limit} {risk}-risk calls a second to {api}"));
        error.retry_after_ms = Some(wait);
        error.hint(format!("try again in {wait} ms"))
    }
}

impl Shared {
    async fn ask<T: redis::FromRedisValue>(&self, invocation: &redis::ScriptInvocation<'_>) -> Option<T> {
        let mut connection = self.connection().await?;
        match invocation.invoke_async(&mut connection).await {
            Ok(answer) => Some(answer),
            Err(cause) => {
                Self::give_up(&mut *self.link.lock().await, &cause.to_string());
                None
            }
        }
    }

    async fn connection(&self) -> Option<MultiplexedConnection> {
        let mut link = self.link.lock().await;
        match &*link {
            Link::Up(connection) => return Some(connection.clone()),
            Link::Down(since) if since.elapsed() < RETRY_AFTER => return None,
            _ => {}
        }
        let config = redis::AsyncConnectionConfig::new()
            .set_connection_timeout(Some(PATIENCE))
            .set_response_timeout(Some(PATIENCE));
        let connected = match &self.client {
            Ok(client) => {
                client.get_multiplexed_async_connection_with_config(&config).await.map_err(|cause| cause.to_string())
            }
            Err(cause) => Err(cause.clone()),
        };
        match &connected {
            Ok(connection) => *link = Link::Up(connection.clone()),
            Err(cause) => Self::give_up(&mut link, cause),
        }
        connected.ok()
    }

    fn give_up(link: &mut Link, cause: &str) {
        if !matches!(link, Link::Down(_)) {
            tracing::warn!("the quota store cannot be used, so this replica limits alone: {cause}");
        }
        *link = Link::Down(Instant::now());
    }
}
