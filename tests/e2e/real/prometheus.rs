use serde_json::{Value, json};

use super::{Den, free_port, serve, try_api};
use crate::support::{Home, Reply, Running, System, eventually};

/// It notifies nobody.
pub struct Alertmanager {
    _server: Running,
    _den: Den,
    pub url: String,
}

impl Alertmanager {
    pub fn start() -> Self {
        let (den, port) = (Den::new(), free_port());
        let settings = json!({"route": {"receiver": "none"}, "receivers": [{"name": "none"}]});
        std::fs::write(den.0.path().join("am.yml"), settings.to_string()).unwrap();
        // Without the empty address it would listen for peers on every interface.
        let server = serve(den.command(&format!(
            "prometheus-alertmanager --config.file=am.yml --storage.path=data --web.listen-address=127.0.0.1:{port} --cluster.listen-address="
        )));
        let url = format!("http://127.0.0.1:{port}");
        eventually("Alertmanager is ready", || try_api(&url, "", "GET /api/v2/status", Value::Null));
        Alertmanager { _server: server, _den: den, url }
    }

    /// A request below `/api/v2`.
    #[track_caller]
    pub fn api(&self, request: &str, body: Value) -> Value {
        try_api(&format!("{}/api/v2", self.url), "", request, body)
            .unwrap_or_else(|| panic!("Alertmanager refused {request}"))
    }

    pub fn get(&self, path: &str) -> Value {
        self.api(&format!("GET {path}"), Value::Null)
    }

    pub fn add_to(&self, home: &Home) {
        home.ok(&format!("system add alertmanager --url {}", self.url));
    }
}

/// Each job has one instance, which fails a tenth of its requests and answers half within 100 ms.
/// The alert `HighErrorRate` fires for each.
pub struct Prometheus {
    _server: Running,
    _den: Den,
    _service: System,
    pub url: String,
}

impl Prometheus {
    /// Returns once every job has a rate.
    pub fn start(jobs: &[&str], alertmanager: Option<&Alertmanager>) -> Self {
        let (den, port, service) = (Den::new(), free_port(), service());
        let at = |url: &str| json!([{"targets": [url.trim_start_matches("http://")]}]);
        let scrapes: Vec<Value> =
            jobs.iter().map(|job| json!({"job_name": job, "static_configs": at(&service.url)})).collect();
        let receivers: Vec<Value> = alertmanager.iter().map(|one| json!({"static_configs": at(&one.url)})).collect();
        let settings = json!({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": ["rules.yml"],
            "alerting": {"alertmanagers": receivers},
            "scrape_configs": scrapes,
        });
        let failing = r#"sum by (job) (rate(http_requests_total{code="500"}[5m])) > 0"#;
        let rule = json!({"alert": "HighErrorRate", "expr": failing, "labels": {"severity": "page"}, "annotations": {"summary": "Many requests fail"}});
        let rules = json!({"groups": [{"name": "apps", "rules": [rule]}]});
        std::fs::write(den.0.path().join("prometheus.yml"), settings.to_string()).unwrap();
        std::fs::write(den.0.path().join("rules.yml"), rules.to_string()).unwrap();
        let server = serve(den.command(&format!(
            "prometheus --config.file=prometheus.yml --storage.tsdb.path=data --web.listen-address=127.0.0.1:{port} --rules.alert.resend-delay=1s"
        )));
        let url = format!("http://127.0.0.1:{port}");
        eventually("every job's alert fires", || {
            let reply = try_api(&url, "", "GET /api/v1/alerts", Value::Null)?;
            (reply["data"]["alerts"].as_array()?.len() == jobs.len()).then_some(())
        });
        Prometheus { _server: server, _den: den, _service: service, url }
    }

    pub fn add_to(&self, home: &Home) {
        home.ok(&format!("system add prometheus --url {}", self.url));
    }
}

fn service() -> System {
    let started = std::time::Instant::now();
    System::new(move |_| {
        let tenth = started.elapsed().as_millis();
        let lines = [
            (r#"http_requests_total{code="200"}"#, 9),
            (r#"http_requests_total{code="500"}"#, 1),
            (r#"http_request_duration_seconds_bucket{le="0.1"}"#, 5),
            (r#"http_request_duration_seconds_bucket{le="1"}"#, 10),
            (r#"http_request_duration_seconds_bucket{le="+Inf"}"#, 10),
        ]
        .map(|(series, tenths)| format!("{series} {}\n", tenths * tenth));
        Reply::new(200, "text/plain", lines.concat())
    })
}
