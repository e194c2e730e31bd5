use serde_json::{Value, json};

use super::gitea::Gitea;
use super::prometheus::Prometheus;
use crate::support::*;

const REPORT: &str = "--cause 'The pool was too small.' --impact 'A tenth failed.' --fix 'It is larger.' --confirm";
const ENTRY: &str = "--question 'Why do payments time out?' --answer 'The pool may be full.' --confirm";

/// In a clone of the app `shop`, whose job is `shop-api`. The test adds Prometheus.
fn user(gitea: &Gitea) -> Home {
    let home = gitea.user();
    gitea.add_to(&home, "");
    home.ok("plugin install incident");
    let apps = format!("name,repo,bindings.prometheus\nshop,{}/alice/shop.git,shop-api\n", gitea.url);
    home.piped("app import - --confirm", apps).success();
    home
}

fn comments(gitea: &Gitea, number: u32) -> Vec<String> {
    let comments = gitea.get(&format!("/issues/{number}/comments"));
    comments.as_array().unwrap().iter().map(|comment| comment["body"].as_str().unwrap().to_owned()).collect()
}

/// The command that a stage out of order is told to run first.
#[track_caller]
fn missing(home: &Home, line: &str) -> String {
    let refused = home.json(line);
    refused.failure(4, "stage_order");
    refused.next(0)
}

#[test]
#[ignore = "needs Gitea and Prometheus"]
fn an_incident_goes_from_an_open_case_to_an_entry_that_the_next_person_finds() {
    let (gitea, prometheus) = (Gitea::start(), Prometheus::start(&["shop-api", "billing"], None));
    let home = user(&gitea);
    prometheus.add_to(&home);

    home.json("incident open --title 'Checkout fails'").failure(4, "confirmation_required");
    let opened = home.json("incident open --title 'Checkout fails' --confirm");
    assert_eq!(opened.success()["number"], 1);
    gitea.api(&gitea.bob, "POST /issues", json!({"title": "Payments need a FAQ about the pool"}));
    assert_eq!(home.ok("incident list --jq '[.items[].title]'"), json!(["Checkout fails"]));

    eventually("the alert has a sample", || {
        home.ok("incident evidence 1 --dry-run").to_string().contains("HighErrorRate").then_some(())
    });
    let seen = home.ok(&format!("{} --confirm", opened.next(0)));
    assert_eq!(["error_percent", "p50_ms"].map(|name| seen[name].as_f64()), [Some(10.0), Some(100.0)]);
    assert_eq!(seen["alerts"], json!(["HighErrorRate (page)"]));
    home.ok("incident evidence 1 --counter requests_total --note 'The pool is full.' --confirm");
    home.ok(&format!("incident report 1 {REPORT}"));
    let written = comments(&gitea, 1);
    assert_eq!(written.len(), 3);
    for (index, text) in [
        (0, "| Error rate | 10% |"),
        (0, "| Latency, p50 | 100 ms |"),
        (0, "Firing alerts: HighErrorRate (page)"),
        (1, "| Error rate | no data |"),
        (1, "The pool is full."),
        (2, "### Cause\n\nThe pool was too small."),
    ] {
        assert!(written[index].contains(text), "{text} is not in {}", written[index]);
    }
    assert_eq!(gitea.get("/issues/1")["state"], "closed");
    assert_eq!(home.ok("incident show 1")["comments"][2]["body"], written[2]);

    // Entries that are added at the same time are all kept.
    let add =
        |n| format!("incident faq add 1 --question 'Why do payments fail, {n}?' --answer 'A full pool.' --confirm");
    let adding: Vec<_> = (0..4).map(|n| home.start(&add(n))).collect();
    for child in adding {
        Output::of(child).success();
    }
    let found = eventually("the search finds them all", || {
        let items = home.ok("incident faq search POOL payment")["items"].take();
        (items.as_array()?.len() == 4).then_some(items)
    });
    assert_eq!((&found[0]["answer"], &found[0]["case"]), (&json!("A full pool."), &json!(1)));
    assert_eq!(home.ok("incident faq search pool certificate")["items"], json!([]));
}

#[test]
#[ignore = "needs Gitea and Prometheus"]
fn a_stage_is_refused_until_the_one_before_it_has_succeeded_for_the_same_case() {
    let (gitea, prometheus) = (Gitea::start(), Prometheus::start(&["shop-api"], None));
    let home = user(&gitea);
    prometheus.add_to(&home);
    let evidence = |number: u32| format!("incident evidence {number} --confirm");
    let report = |number: u32| format!("incident report {number} {REPORT}");
    let faq = |number: u32| format!("incident faq add {number} {ENTRY}");

    gitea.api(&gitea.bob, "POST /issues", json!({"title": "[Incident] Not opened through Enact"}));
    for line in [evidence(1), report(1), faq(1)] {
        assert_eq!(missing(&home, &line), "incident open --help");
    }
    for number in [2, 3] {
        assert_eq!(home.ok(&format!("incident open --title 'Case {number}' --confirm"))["number"], number);
    }

    // Neither a dry run nor a refusal is a stage reached.
    home.ok("incident evidence 2 --dry-run");
    home.json("incident evidence 2 --minutes-ago 600 --confirm").failure(4, "conflict");
    for line in [report(2), faq(2)] {
        assert_eq!(missing(&home, &line), "incident evidence --number 2");
    }
    assert!(comments(&gitea, 2).is_empty());
    home.ok(&evidence(2));
    assert_eq!(missing(&home, &faq(2)), "incident report --help");
    home.ok(&report(2));

    // Case 2 opens no door for case 3, or for its own number in another repository.
    for line in [report(3), faq(3)] {
        assert_eq!(missing(&home, &line), "incident evidence --number 3");
    }
    assert_eq!(missing(&home, &format!("{} --repo alice/billing", faq(2))), "incident open --help");
    assert!(comments(&gitea, 1).is_empty() && comments(&gitea, 3).is_empty());
    assert_eq!(gitea.get("/issues/3")["state"], "open");
    assert!(gitea.try_api(&gitea.alice, "GET /issues/4", Value::Null).is_none());
    assert_eq!(home.ok(&faq(2))["entry"], 4);
}

#[test]
#[ignore = "needs Gitea and Prometheus"]
fn a_case_keeps_to_its_environment_where_only_prometheus_has_several() {
    let (gitea, prometheus) = (Gitea::start(), Prometheus::start(&["shop-api"], None));
    let home = user(&gitea);
    for env in ["test", "prod"] {
        home.ok(&format!("system add prometheus --env {env} --url {}", prometheus.url));
    }
    home.ok("incident open --title 'Checkout fails' --env prod --confirm");
    // Gitea's one address is production, so it takes no write for the test environment.
    home.json("incident evidence 1 --env test --confirm").failure(2, "invalid_argument");
    home.ok("incident evidence 1 --env prod --confirm");
    home.ok(&format!("incident report 1 {REPORT} --env prod"));
    home.ok(&format!("incident faq add 1 {ENTRY} --env prod"));
}

#[test]
#[ignore = "needs Gitea and Prometheus"]
fn a_job_in_the_evidence_query_stays_a_value() {
    let jobs = [r#"x"} or up{job!=""#, r"x\", ".*|shop"];
    let (gitea, prometheus) = (Gitea::start(), Prometheus::start(&jobs, None));
    let home = gitea.user();
    gitea.add_to(&home, "");
    prometheus.add_to(&home);
    home.ok("plugin install incident");
    home.ok("incident open --title 'Checkout fails' --confirm");
    for job in jobs {
        let word = shlex::try_quote(job).unwrap();
        assert_eq!(home.ok(&format!("incident evidence 1 --job {word} --confirm"))["instances"], 1, "{job}");
        home.json(&format!("incident evidence 1 --job x --counter {word} --confirm")).failure(2, "invalid_argument");
    }
}

#[test]
#[ignore = "needs Gitea and Prometheus"]
fn evidence_has_the_figures_of_a_native_histogram() {
    let (gitea, prometheus) = (Gitea::start(), Prometheus::with_native_histogram("shop-api"));
    let home = user(&gitea);
    prometheus.add_to(&home);
    home.ok("incident open --title 'Checkout fails' --confirm");
    let seen = home.ok("incident evidence 1 --counter http_request_duration_seconds --confirm");
    assert_eq!(["error_percent", "p50_ms"].map(|name| seen[name].as_f64()), [Some(10.0), Some(500.0)]);
    assert!(comments(&gitea, 1)[0].contains("| Latency, p50 | 500 ms |"));
}
