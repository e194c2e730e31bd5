//! Calls a second, for each user and API, by risk.

use std::num::NonZeroU32;

use enact_contract::risk::Risk;
use enact_contract::{Code, Result};
use governor::clock::Clock;
use governor::{DefaultKeyedRateLimiter, RateLimiter};
use serde::Deserialize;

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

pub struct Quota([(NonZeroU32, DefaultKeyedRateLimiter<(String, String)>); 3]);

impl Quota {
    pub fn new(limits: &Limits) -> Self {
        Quota(
            [limits.low, limits.medium, limits.high]
                .map(|limit| (limit, RateLimiter::keyed(governor::Quota::per_second(limit)))),
        )
    }

    pub fn take(&self, user: &str, api: String, risk: Risk) -> Result<()> {
        let (limit, limiter) = &self.0[risk as usize];
        let key = (user.to_owned(), api);
        limiter.check_key(&key).map_err(|refusal| {
            let wait = refusal.wait_time_from(limiter.clock().now()).as_millis() as u64 + 1;
            let mut error =
                Code::RateLimited.error(format!("more than {limit} {risk}-risk calls a second to {}", key.1));
            error.retry_after_ms = Some(wait);
            error.hint(format!("try again in {wait} ms"))
        })
    }
}
