//! From Alertmanager's own description to a promoted plugin on a real Alertmanager, with no code.

use serde_json::json;

use super::prometheus::Alertmanager;
use crate::support::*;

#[test]
#[ignore = "needs Alertmanager"]
fn a_description_becomes_a_promoted_plugin_in_five_commands() {
    let Some(samples) = samples("openapi") else { return };
    let alertmanager = Alertmanager::start();
    alertmanager.api("POST /alerts", json!([{"labels": {"alertname": "DiskFull"}}]));
    let settings =
        format!("[systems.alerts]\nurl = \"{}/api/v2\"\nread = [\"*\"]\nmaintainers = [\"sre\"]\n", alertmanager.url);
    let team = Team::start(&settings, echo);
    let (mia, bob) = (team.member("mia", "--group sre"), team.member("bob", ""));

    mia.ok(&format!("plugin import {} --name alerts", samples.join("alertmanager.yaml").display()));
    assert_eq!(mia.ok("plugin scan ./alerts")["apis"].as_array().unwrap().len(), 9);
    mia.ok("plugin publish ./alerts --confirm");
    assert_eq!(team.confirm("mia", &mia.json("plugin promote alerts").open_run("awaiting_confirmation")), 303);
    let found = bob.ok("alerts alert list");

    assert_eq!(found[0]["labels"]["alertname"], "DiskFull", "{found}");
    let smoked = mia.ok("audit list --limit 100").to_string();
    assert!(smoked.contains("live smoke test"), "{smoked}");
}
