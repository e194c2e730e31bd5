use serde_json::json;

use crate::support::*;

#[test]
fn a_version_is_tried_outside_production_then_promoted_and_rolled_back_with_no_restart() {
    let team = Team::start(TWO_ENVIRONMENTS, echo);
    let (mia, bob) = (team.member("mia", "--group platform"), team.member("bob", ""));
    let got = |line: &str| bob.ok(line)["got"].as_str().unwrap().to_owned();
    bob.publish("1.0.0", SHOP).failure(4, "forbidden");
    assert_eq!(mia.publish("1.0.0", SHOP).next(0), "plugin promote shop");
    assert_eq!(got("shop get 1 --env test"), "GET /test/items/1");
    bob.json("shop get 1 --env prod").failure(4, "not_registered");
    team.confirmed(&mia, "mia", "plugin promote shop").success();
    assert_eq!(got("shop get 1 --env prod"), "GET /prod/items/1");

    let second = SHOP.replace("GET /items/{id}", "GET /v2/{id}").replace(
        "required: true } }\n    request: GET",
        "required: true }, full: { type: boolean } }\n    request: GET",
    );
    mia.publish("1.0.0", &second).failure(4, "conflict");
    mia.publish("1.1.0", &second).success();
    assert_eq!(
        [got("shop get 1 --env test --full"), got("shop get 1 --env prod")],
        ["GET /test/v2/1?full=true", "GET /prod/items/1"]
    );
    bob.json("shop get 1 --env prod --full").failure(2, "invalid_argument");
    let listed = &bob.ok("plugin list")["items"][0];
    assert_eq!([&listed["version"], &listed["trial"]], ["1.0.0", "1.1.0"]);
    let shown = mia.ok("plugin promote shop --dry-run")["changes"].take();
    assert_eq!(
        shown.as_array().unwrap().iter().map(|change| &change["what"]).collect::<Vec<_>>(),
        ["plugin shop, in production", "command shop get", "file plugin.yaml"]
    );
    team.confirmed(&mia, "mia", "plugin promote shop").success();
    assert_eq!(got("shop get 1 --env prod"), "GET /prod/v2/1");

    team.confirmed(&mia, "mia", "plugin rollback shop").success();
    assert_eq!(
        [got("shop get 1 --env prod"), got("shop get 1 --env test")],
        ["GET /prod/items/1", "GET /test/items/1"]
    );
    mia.json("plugin rollback shop").failure(4, "conflict");
    assert_eq!(
        mia.ok("audit list --command 'plugin rollback'")["items"][1]["detail"].as_str().unwrap().split(';').next(),
        Some("plugin shop, in production: 1.1.0 → 1.0.0")
    );
}

#[test]
fn what_is_promoted_is_what_was_shown_and_nobody_takes_another_teams_name() {
    let team =
        Team::start(&format!("{TWO_ENVIRONMENTS}[systems.other]\nurl = 'SYSTEM'\nmaintainers = ['rivals']"), echo);
    let (mia, rival) = (team.member("mia", "--group platform"), team.member("rival", "--group rivals"));
    mia.publish("1.0.0", SHOP).success();
    let run = mia.json("plugin promote shop").run();
    mia.publish("1.1.0", &format!("{SHOP}  more: {{ summary: More, request: GET /more }}")).success();
    team.confirm("mia", &run);
    mia.json(&format!("run status {run}")).failure(1, "expired");

    rival.publish("2.0.0", "\n  get: { summary: Read, system: other, request: GET /x }").failure(4, "forbidden");
    mia.publish("2.0.0", "\n  get: { summary: Read, system: other, request: GET /x }").failure(4, "forbidden");
    mia.publish("2.0.0", &format!("{SHOP}  broken: {{ summary: Broken }}")).failure(2, "invalid_argument");
    assert_eq!(mia.ok("plugin show shop")["versions"].as_array().unwrap().len(), 2);
    mia.publish("2.0.0", &SHOP.replace("POST /items", "POST /items\n    risk: high")).open_run("awaiting_confirmation");
}

#[test]
fn a_risk_is_raised_at_once_lowered_on_the_page_and_outlives_a_version() {
    let team = Team::start(TWO_ENVIRONMENTS, echo);
    let root = team.with_plugin(SHOP);
    let risks = || {
        root.ok("describe shop")["commands"]
            .as_array()
            .unwrap()
            .iter()
            .map(|command| command["risk"].clone())
            .collect::<Vec<_>>()
    };
    root.json("plugin risk shop --set high --api 'POST /nothing'").failure(1, "not_found");
    assert_eq!(root.ok("plugin risk shop --set high --from medium --confirm")["changed"], 1);
    root.ok("plugin risk shop --set medium --api 'GET /items/{x}' --confirm");
    root.json("shop add --title x --env test --confirm").open_run("awaiting_confirmation");
    root.json("shop get 1 --env test").failure(4, "confirmation_required");

    root.json("plugin risk shop --set medium --command drop --confirm").open_run("awaiting_confirmation");
    assert_eq!(risks(), ["medium", "high", "high"]);
    team.confirmed(&root, "root", "plugin risk shop --set medium --command drop").success();
    root.publish("1.1.0", &format!("{SHOP}  more: {{ summary: More, request: GET /more }}")).success();
    assert_eq!(risks(), ["medium", "high", "medium"]);
    assert_eq!(root.ok("shop drop 1 --env test --confirm"), json!({"got": "DELETE /test/items/1"}));

    root.ok("plugin risk shop --set declared --command drop --confirm");
    root.json("shop drop 2 --env prod --confirm").open_run("awaiting_confirmation");
    assert_eq!(team.system.lines(), ["DELETE /test/items/1"]);
}
