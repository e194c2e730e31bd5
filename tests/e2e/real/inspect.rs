use serde_json::{Value, json};

use super::gitea::Gitea;
use super::prometheus::{Alertmanager, Prometheus};
use crate::support::*;

#[track_caller]
fn assert_row(report: &Value, check: &str, status: &str, detail: &str) {
    let row = report["items"].as_array().unwrap().iter().find(|row| row["check"] == check).unwrap();
    assert!(row["status"] == status && row["detail"].as_str().unwrap().contains(detail), "{row}");
}

/// A stand-in for Unleash, where the project `shop` has a stale flag and any other has none.
fn unleash() -> System {
    System::new(|request| {
        let flag = json!({"name": "old-cart", "type": "release", "stale": true, "createdAt": "2020-01-01T00:00:00.000Z", "environments": []});
        let flags = if request.target.starts_with("/projects/shop/") { vec![flag] } else { Vec::new() };
        Reply::json(json!({"name": "A project", "types": [], "features": flags}))
    })
}

#[test]
#[ignore = "needs Gitea, Prometheus and Alertmanager"]
fn an_apps_risks_are_in_one_report_and_not_in_another_apps() {
    let (gitea, alertmanager, unleash) = (Gitea::start(), Alertmanager::start(), unleash());
    let _prometheus = Prometheus::start(&["shop-api"], Some(&alertmanager));
    let home = gitea.user();
    gitea.add_to(&home, "");
    alertmanager.add_to(&home);
    home.ok(&format!("system add unleash --url {}", unleash.url));
    for plugin in ["inspect", "apm", "web", "ab"] {
        home.ok(&format!("plugin install {plugin}"));
    }
    let apps = json!([
        {"name": "shop", "type": "web", "repos": [format!("{}/alice/shop.git", gitea.url)],
         "bindings": {"prometheus": "shop-api", "unleash": "shop", "branch": "main"}},
        {"name": "billing", "owner": "backend", "bindings": {"prometheus": "billing", "unleash": "billing"}},
    ]);
    home.piped("app import - --confirm", apps.to_string()).success();
    let commit = home.git("git rev-parse HEAD");
    let deploy = |state: &str| {
        gitea.api(&gitea.alice, &format!("POST /statuses/{commit}"), json!({"context": "deploy", "state": state}));
    };
    deploy("pending");
    eventually("the alert arrives", || (alertmanager.get("/alerts").as_array()?.len() == 1).then_some(()));
    let run = home.json("apm silence HighErrorRate --reason Known --minutes 241").open_run("awaiting_confirmation");

    let inspected = home.json("inspect risks --stuck-after 0");
    let report = inspected.success();
    assert_row(&report, "owner", "risk", "no owner");
    assert_row(&report, "alerts", "risk", "HighErrorRate");
    assert_row(&report, "release", "risk", &commit[..10]);
    assert_row(&report, "runs", "risk", &run);
    assert_row(&report, "flags", "risk", "old-cart");
    assert!(inspected.envelope()["meta"]["warnings"].is_null());
    assert_eq!(home.ok(&inspected.next(0))["items"][0]["alert"], "HighErrorRate");

    let other = home.ok("inspect risks --app billing --stuck-after 0");
    for check in ["owner", "alerts", "runs", "flags"] {
        assert_row(&other, check, "ok", "");
    }

    deploy("success");
    let later = home.ok("inspect risks");
    assert_row(&later, "release", "ok", "is deployed");
    assert_row(&later, "runs", "ok", "60 minutes");
    assert!(unleash.writes().is_empty());
}

#[test]
#[ignore = "needs Alertmanager"]
fn a_check_that_cannot_run_is_never_shown_as_fine() {
    let (alertmanager, home) = (Alertmanager::start(), Home::new());
    home.ok("plugin install inspect");
    let apps = "name,owner,bindings.prometheus\nshop,frontend,shop-api\nbilling,backend,\n";
    home.piped("app import - --confirm", apps).success();
    home.json("inspect risks").failure(2, "app_unknown");
    let report = |app: &str| home.ok(&format!("inspect risks --app {app}"));

    let bare = home.json("inspect risks --app shop");
    assert_row(&bare.success(), "alerts", "not checked", "not installed");
    assert_row(&bare.success(), "release", "not checked", "no type");
    assert!(bare.envelope()["meta"]["warnings"][0].as_str().unwrap().ends_with("alerts, release, flags"));
    home.ok("plugin install apm");
    assert_row(&report("shop"), "alerts", "not checked", "has not been added");
    alertmanager.add_to(&home);
    assert_row(&report("shop"), "alerts", "ok", "no firing alerts");
    assert_row(&report("billing"), "alerts", "not checked", "no `prometheus` binding");

    drop(alertmanager);
    let down = report("shop");
    assert_row(&down, "alerts", "not checked", "alertmanager");
    assert_row(&down, "owner", "ok", "frontend");
}

#[test]
#[ignore = "needs Python"]
fn it_is_admitted_with_no_warning() {
    let tested = Home::new().ok("plugin test inspect");
    assert!(
        tested["tests"]
            .as_array()
            .unwrap()
            .iter()
            .all(|test| test["status"] == "ok" && test["findings"] == serde_json::json!([])),
        "{tested}"
    );
}
