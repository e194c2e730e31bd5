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
        Self::scraping(service(), jobs, alertmanager)
    }

    /// The job's only metric is a native histogram, by `code`. A tenth of its requests fail, and half take up to 500 ms.
    pub fn with_native_histogram(job: &str) -> Self {
        Self::scraping(native_service(), &[job], None)
    }

    fn scraping(service: System, jobs: &[&str], alertmanager: Option<&Alertmanager>) -> Self {
        let (den, port) = (Den::new(), free_port());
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
        let failing = r#"sum by (job) (rate(http_requests_total{code="500"}[5m])
            or histogram_count(rate(http_request_duration_seconds{code="500"}[5m]))) > 0"#;
        let rule = json!({"alert": "HighErrorRate", "expr": failing, "labels": {"severity": "page"}, "annotations": {"summary": "Many requests fail"}});
        let rules = json!({"groups": [{"name": "apps", "rules": [rule]}]});
        std::fs::write(den.0.path().join("prometheus.yml"), settings.to_string()).unwrap();
        std::fs::write(den.0.path().join("rules.yml"), rules.to_string()).unwrap();
        let server = serve(den.command(&format!(
            "prometheus --config.file=prometheus.yml --storage.tsdb.path=data --web.listen-address=127.0.0.1:{port} --rules.alert.resend-delay=1s --enable-feature=native-histograms"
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

/// Only Protocol Buffers can carry a native histogram. The fields' numbers are those of Prometheus's `metrics.proto`.
fn native_service() -> System {
    let started = std::time::Instant::now();
    System::new(move |_| {
        let elapsed = started.elapsed().as_millis() as u64;
        let metric = |code: &str, each_bucket: u64| {
            let label = [bytes_field(1, b"code"), bytes_field(2, code.as_bytes())].concat();
            // Two buckets, 0.25 to 0.5 and 0.5 to 1. A signed number is zigzag encoded: -1 is 1, and n is 2n.
            let span = [number_field(1, 1), number_field(2, 2)].concat();
            let counts = [number_field(13, 2 * each_bucket), number_field(13, 0)].concat();
            // Prometheus 2.42 knows a native histogram by its zero threshold, which is a double.
            let zero_threshold = [varint((6 << 3) | 1), 1e-9_f64.to_le_bytes().to_vec()].concat();
            let histogram = [number_field(1, 2 * each_bucket), zero_threshold, bytes_field(12, &span), counts].concat();
            bytes_field(4, &[bytes_field(1, &label), bytes_field(7, &histogram)].concat())
        };
        let (name, histogram_type) = (bytes_field(1, b"http_request_duration_seconds"), number_field(3, 4));
        let family = [name, histogram_type, metric("200", 9 * elapsed), metric("500", elapsed)].concat();
        let kind = "application/vnd.google.protobuf; proto=io.prometheus.client.MetricFamily; encoding=delimited";
        Reply::new(200, kind, [varint(family.len() as u64), family].concat())
    })
}

fn varint(mut number: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
    bytes
}

fn number_field(field: u64, number: u64) -> Vec<u8> {
    [varint(field << 3), varint(number)].concat()
}

fn bytes_field(field: u64, bytes: &[u8]) -> Vec<u8> {
    [varint((field << 3) | 2), varint(bytes.len() as u64), bytes.to_vec()].concat()
}
