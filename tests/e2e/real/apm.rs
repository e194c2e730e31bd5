use serde_json::{Value, json};

use super::prometheus::{Alertmanager, Prometheus};
use crate::support::*;

/// Each would change the meaning of a query or a matcher that it was pasted into.
const HOSTILE: [&str; 8] =
    [r#"x"} or up{job!=""#, r"x\", r#"x\" or 1 #"#, "two\nlines", ".*|shop", "x'`#", r"$job \n", "a,b=c {购物车}"];

fn user(prometheus: &Prometheus, alertmanager: &Alertmanager) -> Home {
    let home = Home::new();
    prometheus.add_to(&home);
    alertmanager.add_to(&home);
    home.ok("plugin install apm");
    home
}

/// The labels of the alerts that Alertmanager holds as silenced.
fn silenced(alertmanager: &Alertmanager) -> Vec<Value> {
    let alerts = alertmanager.get("/alerts?active=false");
    alerts.as_array().unwrap().iter().map(|alert| alert["labels"].clone()).collect()
}

#[test]
#[ignore = "needs Prometheus and Alertmanager"]
fn a_failing_app_is_measured_and_only_its_alert_is_silenced() {
    let alertmanager = Alertmanager::start();
    let prometheus = Prometheus::start(&["shop-api", "billing"], Some(&alertmanager));
    let home = user(&prometheus, &alertmanager);
    home.piped("app import - --confirm", "name,bindings.prometheus\nshop,shop-api\nbilling,billing\n").success();
    let apm = |line: &str| home.json(&format!("apm {line} --app shop"));

    let health = apm("health").success();
    assert_eq!(
        ["instances_up", "error_percent", "p50_ms"].map(|name| health[name].as_f64()),
        [Some(1.0), Some(10.0), Some(100.0)]
    );
    let unknown = apm("health --counter requests_total");
    assert_eq!(unknown.success()["error_percent"], Value::Null);
    assert!(home.ok(&unknown.next(0)).to_string().contains("http_requests_total"));
    assert_eq!(apm("query 'count(up{job=$job})'").success()["items"], json!([{"labels": {}, "value": 1}]));
    assert_eq!(apm("trend 'vector(1)' --points 4").success()["items"][0]["values"].as_object().unwrap().len(), 4);
    apm("query 'up{'").failure(2, "invalid_argument");
    apm("query 'up[1m]'").failure(2, "invalid_argument");

    eventually("both alerts arrive", || (alertmanager.get("/alerts").as_array()?.len() == 2).then_some(()));
    let alerts = apm("alerts").success()["items"].take();
    assert_eq!((alerts.as_array().unwrap().len(), &alerts[0]["state"]), (1, &json!("firing")));
    let silence = "silence HighErrorRate --reason 'A rollback is under way'";
    apm(silence).failure(4, "confirmation_required");
    apm(&format!("{silence} --minutes 241 --confirm")).open_run("awaiting_confirmation");
    assert_eq!(alertmanager.get("/silences"), json!([]));
    let id = apm(&format!("{silence} --confirm")).success()["id"].as_str().unwrap().to_owned();
    assert_eq!(silenced(&alertmanager), [json!({"alertname": "HighErrorRate", "job": "shop-api", "severity": "page"})]);
    assert_eq!(apm("alerts").success()["items"][0]["state"], "silenced");
    assert_eq!(apm("silences").success()["items"][0]["reason"], "A rollback is under way");

    home.json(&format!("apm unsilence {id} --app billing --confirm")).failure(4, "app_mismatch");
    assert_eq!(apm(&format!("unsilence {id} --confirm")).success()["changed"], true);
    assert_eq!(alertmanager.get(&format!("/silence/{id}"))["status"]["state"], "expired");
    assert_eq!(apm(&format!("unsilence {id} --confirm")).success()["changed"], false);
}

#[test]
#[ignore = "needs Prometheus and Alertmanager"]
fn a_value_in_promql_or_a_matcher_stays_a_value() {
    let alertmanager = Alertmanager::start();
    let prometheus = Prometheus::start(&[HOSTILE.as_slice(), &["shop"]].concat(), None);
    let home = user(&prometheus, &alertmanager);
    for value in HOSTILE {
        let word = shlex::try_quote(value).unwrap();
        let apm = |line: &str| home.json(&format!("apm {line} --job {word}"));
        assert_eq!(apm("health").success()["instances"], 1, "{value}");
        assert_eq!(apm("metrics up").success()["items"][0]["series"], 1, "{value}");
        assert_eq!(
            apm("query 'count by (job) (up{job=$job})'").success()["items"],
            json!([{"labels": {"job": value}, "value": 1}])
        );
        apm(r#"query 'up{job="$job"}'"#).failure(2, "invalid_argument");
        apm(&format!("health --counter {word}")).failure(2, "invalid_argument");

        let labels = json!({"alertname": value, "job": value, "zone": value});
        alertmanager.api("POST /alerts", json!([{"labels": labels}, {"labels": {"alertname": "shop", "job": value}}]));
        let made = apm(&format!("silence {word} --label zone={word} --reason {word} --confirm")).success();
        assert_eq!(silenced(&alertmanager), [labels]);
        assert_eq!(apm("alerts").success()["items"].as_array().unwrap().len(), 2, "{value}");
        assert_eq!(apm("silences").success()["items"][0]["reason"], value);
        apm(&format!("unsilence {} --confirm", made["id"].as_str().unwrap())).success();
    }
}

#[test]
#[ignore = "needs Prometheus"]
fn a_native_histogram_is_measured_queried_and_followed_over_time() {
    let (prometheus, home) = (Prometheus::with_native_histogram("shop"), Home::new());
    prometheus.add_to(&home);
    home.ok("plugin install apm");
    let apm = |line: &str| home.ok(&format!("apm {line} --job shop"));

    assert_eq!(apm("health")["p50_ms"].as_f64(), Some(500.0));
    let health = apm("health --counter http_request_duration_seconds");
    assert_eq!(health["error_percent"].as_f64(), Some(10.0));
    assert!(health["requests_per_second"].as_f64().unwrap() > 0.0, "{health}");

    let value = apm("query 'sum(http_request_duration_seconds{job=$job})'")["items"][0]["value"].take();
    let half = value["count"].as_u64().unwrap() / 2;
    assert_eq!(
        value["buckets"],
        json!([{"from": 0.25, "to": 0.5, "count": half}, {"from": 0.5, "to": 1, "count": half}])
    );
    eventually("the trend has a point", || {
        let trend = apm("trend 'sum(http_request_duration_seconds{job=$job})'");
        let point = trend["items"][0]["values"].as_object()?.values().next()?;
        (point["count"].as_u64()? > 0).then_some(())
    });
}
