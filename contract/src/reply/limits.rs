//! Rate limits: whether a refusal is one, and how long it lasts.

use super::Reply;

/// A reset below this is a number of seconds to wait, and not a time.
const EARLIEST_TIME: f64 = 1e9;
/// A time above this is in milliseconds.
const LATEST_TIME: f64 = 1e11;

fn time_of(text: &str) -> Option<i64> {
    let http_date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text);
    http_date.or_else(|_| text.parse::<jiff::Timestamp>()).ok().map(|time| time.as_millisecond())
}

impl Reply {
    /// As `X-RateLimit-Reset`, `X-Rate-Limit-Reset` or `RateLimit-Reset`.
    fn limit_header(&self, part: &str) -> Option<&str> {
        ["x-ratelimit", "x-rate-limit", "ratelimit"].iter().find_map(|start| self.header(&format!("{start}-{part}")))
    }

    fn has_used_up_its_limit(&self) -> bool {
        self.limit_header("remaining").is_some_and(|remaining| remaining.trim() == "0")
    }

    /// For a 403, which several large systems answer in place of 429.
    pub(super) fn is_rate_limit(&self) -> bool {
        let words = self.complaint().unwrap_or_default().to_lowercase();
        // A proxy may add the header to any refusal. An API's own limit comes with words.
        let asks_to_wait = self.header("retry-after").is_some() && !words.is_empty();
        self.has_used_up_its_limit() || asks_to_wait || words.contains("rate limit")
    }

    /// How long the system asks to be left alone, in milliseconds.
    pub(super) fn wait(&self, now: i64) -> Option<u64> {
        // A time is by the system's clock, which may differ from ours.
        let now = self.header("date").and_then(time_of).unwrap_or(now);
        let is_limited = self.status == 429 || self.has_used_up_its_limit();
        let stated = self.header("retry-after").or_else(|| self.limit_header("reset").filter(|_| is_limited))?.trim();
        let millis = match stated.parse::<f64>() {
            Ok(seconds) if seconds < EARLIEST_TIME => seconds * 1000.0,
            Ok(time) if time < LATEST_TIME => time * 1000.0 - now as f64,
            Ok(time) => time - now as f64,
            Err(_) => (time_of(stated)? - now) as f64,
        };
        Some(millis as u64)
    }
}
