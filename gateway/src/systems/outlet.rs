//! A chat channel that notices go to.

use std::num::NonZeroU32;

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use secrecy::ExposeSecret;

use super::Sources;
use crate::config::{Channel, ChannelKind, Guarded};
use crate::wire::Connections;

/// A channel of the settings, with its connection and its pace.
pub struct Outlet {
    pub name: String,
    pub channel: Channel,
    pub connections: Connections,
    pub pace: DefaultDirectRateLimiter,
}

impl Outlet {
    pub fn new(name: &str, channel: &Channel, sources: &Sources) -> Self {
        // A burst and a minute's refill together stay within the service's limit for a minute.
        let (a_minute, burst) = match channel.kind {
            ChannelKind::Dingtalk | ChannelKind::Wecom => (12, 8),
            ChannelKind::Feishu | ChannelKind::Slack => (55, 5),
            ChannelKind::Webhook => (6000, 100),
        };
        let [a_minute, burst] = [a_minute, burst].map(|count| NonZeroU32::new(count).expect("it is not zero"));
        Outlet {
            name: name.to_owned(),
            connections: Connections::new(channel.ca_file.as_ref().map(|file| sources.path(file))),
            channel: channel.clone(),
            pace: RateLimiter::direct(Quota::per_minute(a_minute).allow_burst(burst)),
        }
    }

    /// Its address and its secret.
    pub fn destination(&self, sources: &Sources) -> Result<(url::Url, Option<secrecy::SecretString>), String> {
        let url = sources.setting(&self.channel.url).map_err(|error| error.to_string())?;
        let url = Guarded::of(url.expose_secret().parse().map_err(|_| "its `url` is no address")?)?.0;
        let secret = self.channel.secret.as_ref().map(|source| sources.read(source));
        Ok((url, secret.transpose().map_err(|error| error.to_string())?))
    }
}
