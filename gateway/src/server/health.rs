//! Readiness, and metrics for Prometheus.

use std::time::Duration;

use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use enact_contract::envelope::Answer;
use enact_contract::{Code, Error, Layer, Result};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use super::Server;
use super::api::{Bearer, Refusal};
use crate::store::{Sql, sql};

type Labels = Vec<(&'static str, String)>;

pub struct Metrics {
    calls: Counter,
    failures: Family<Labels, Counter>,
    seconds: Histogram,
}

impl Default for Metrics {
    fn default() -> Self {
        Metrics {
            calls: Counter::default(),
            failures: Family::default(),
            seconds: Histogram::new(exponential_buckets(0.0005, 3.0, 11)),
        }
    }
}

impl Metrics {
    pub fn count(&self, answer: &Answer, took: Duration) {
        self.calls.inc();
        self.seconds.observe(took.as_secs_f64());
        if let Some(error) = &answer.error {
            self.failures
                .get_or_create(&vec![("code", error.code.to_string()), ("layer", Layer::to_string(&error.layer))])
                .inc();
        }
    }
}

/// A quota store that is down does not make it unready: every replica would leave at once.
pub async fn readiness(State(server): State<Server>) -> (StatusCode, &'static str) {
    let database =
        tokio::time::timeout(Duration::from_secs(2), server.gateway.store.one(sql!("SELECT revision FROM catalog")));
    if server.gateway.stopping.is_cancelled() {
        (StatusCode::SERVICE_UNAVAILABLE, "stopping\n")
    } else if matches!(database.await, Ok(Ok(_))) {
        (StatusCode::OK, "ready\n")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "the database does not answer\n")
    }
}

pub async fn metrics(State(server): State<Server>, Bearer(caller): Bearer) -> Result<impl IntoResponse, Refusal> {
    if caller.grant().is_some() {
        return Err(Code::Forbidden.error("a grant cannot read the metrics").into());
    }
    let (gateway, own) = (&server.gateway, &server.metrics);
    let settings = gateway.config.current()?;
    let count = async |query: Sql| gateway.store.number(query).await;
    let mut registry = Registry::with_prefix("enact");
    registry.register("calls", "Calls that this replica has answered", own.calls.clone());
    registry.register("call_failures", "Those that failed, by error code and layer", own.failures.clone());
    registry.register("call_seconds", "Time to answer a call, the system's included", own.seconds.clone());
    let in_flight = Family::<Labels, Gauge>::default();
    for endpoint in settings.endpoints.values().flatten() {
        let labels = vec![("system", endpoint.site.system.clone()), ("env", endpoint.site.env.clone())];
        in_flight.get_or_create(&labels).set(endpoint.in_flight() as i64);
    }
    registry.register("system_requests_in_flight", "From this replica", in_flight);
    let gauges = [
        ("open_runs", "On all replicas", Some(count(sql!("SELECT COUNT(*) FROM runs WHERE ended_at IS NULL")).await?)),
        (
            "notices_waiting",
            "Chat messages not sent yet",
            Some(count(sql!("SELECT COUNT(*) FROM outbox WHERE next_at IS NOT NULL")).await?),
        ),
        ("audit_rows_unsealed", "Not in the hash chain yet", Some(gateway.audit.unsealed_rows().await?)),
        ("settings_in_force", "0 while gateway.toml is broken", Some(gateway.config.problem().is_none().into())),
        ("quota_store_up", "0 while this replica limits alone", settings.quota.is_store_up().await.map(i64::from)),
    ];
    for (name, help, value) in gauges {
        value.into_iter().for_each(|value| registry.register(name, help, ConstGauge::new(value)));
    }
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry).map_err(Error::internal)?;
    Ok(([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text))
}
