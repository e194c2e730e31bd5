use serde_json::json;

use super::{APPS, with_apps};
use crate::support::*;

#[test]
fn access_goes_by_group_system_environment_and_effect_and_is_denied_by_default() {
    let team = Team::start(TWO_ENVIRONMENTS, echo);
    team.with_plugin(SHOP);
    let (dev, guest) = (team.member("dev1", "--group dev"), team.member("guest", ""));
    guest.ok("shop get 1 --env prod");
    guest.json("shop add --title x --env test --confirm").failure(4, "forbidden");
    dev.ok("shop add --title x --env test --confirm");
    assert_eq!(dev.json("shop add --title x --env prod --confirm").message(), "dev1 may not write shop in prod");
    assert_eq!(
        dev.ok("system list")["items"][1],
        json!({"name": "shop", "env": "prod", "url": null, "production": true, "auth": "none", "access": ["read"]})
    );

    let run = dev.json("shop drop 1 --env test").run();
    team.configure("[systems.shop]\nenvs.test = { url = 'SYSTEM/test', production = false }");
    guest.json("shop get 1").failure(4, "forbidden");
    team.confirm("dev1", &run);
    dev.json(&format!("run status {run}")).failure(1, "expired");
    assert_eq!(team.system.lines(), ["GET /prod/items/1", "POST /test/items"]);
}

#[test]
fn a_system_can_take_writes_from_an_apps_owners_alone() {
    let team = Team::start(&TWO_ENVIRONMENTS.replace("read =", "owners_only = true\nread ="), echo);
    team.with_plugin(&with_apps()).piped("app import - --confirm", APPS).success();
    let dev = team.member("dev1", "--group dev");
    dev.ok("shop note --app shop --env test --confirm");
    dev.ok("shop list --app checkout");
    // Naming one's own app does not carry a write for another project, or for none.
    for other in ["note --app checkout", "note --project 2", "note --project 99", "add --title x --app shop"] {
        dev.json(&format!("shop {other} --env test --confirm")).failure(4, "forbidden");
    }
    dev.json("shop note --app shop --project 99 --env test --confirm").failure(4, "app_mismatch");
    team.member("payments", "--group dev")
        .json("shop note --app checkout --env test --confirm")
        .failure(4, "forbidden");
    assert_eq!(team.system.writes(), ["POST /test/projects/1/notes"]);
}

#[test]
fn only_its_own_user_confirms_a_run_and_only_maintainers_and_admins_also_see_it() {
    let team = Team::start(TWO_ENVIRONMENTS, echo);
    let root = team.with_plugin(SHOP);
    let [ops, peer, maintainer] = [("ops1", "ops"), ("ops2", "ops"), ("mia", "platform")]
        .map(|(user, group)| team.member(user, &format!("--group {group}")));
    let asked = ops.json("shop drop 1 --env prod");
    let (run, trace) = (asked.run(), asked.envelope()["meta"]["trace"].as_str().unwrap().to_owned());
    assert_eq!(eventually("the page opens", || ops.opened().pop()), format!("{}/confirm/{run}", team.url));
    for (home, sees) in [(&ops, true), (&root, true), (&maintainer, true), (&peer, false)] {
        assert_eq!(home.json(&format!("run status {run}")).exit, if sees { 8 } else { 1 });
        assert_eq!(home.ok("run list --all --open")["items"].as_array().unwrap().len(), usize::from(sees));
        assert_eq!(
            home.ok(&format!("audit list --trace {trace}"))["items"].as_array().unwrap().len(),
            usize::from(sees)
        );
    }
    maintainer.json(&format!("run cancel {run}")).failure(4, "forbidden");
    assert_eq!(["ops2", "mia", "root"].map(|user| team.confirm(user, &run)), [404, 403, 403]);
    assert_eq!(team.system.lines(), [""; 0]);

    let waiting = ops.start(&format!("run wait {run} --timeout end"));
    team.confirm("ops1", &run);
    assert_eq!(Output::of(waiting).success()["state"], "succeeded");
    assert_eq!(team.system.lines(), ["DELETE /prod/items/1"]);
}

#[test]
fn a_service_accounts_group_confirms_for_it_each_time_or_once_in_a_standing_grant() {
    let team = Team::start(TWO_ENVIRONMENTS, echo);
    team.with_plugin(&with_apps()).piped("app import - --confirm", APPS).success();
    let (lead, other) = (team.member("lead", "--group release"), team.member("other", "--group ops"));
    team.operate("user add ci --group ops --confirmers release");
    assert!(team.try_operate("user set ci --admin").stderr.contains("cannot be an admin"));
    let job = team.sandbox(&team.operate("token create ci"));
    let ship = "shop ship --app shop --env prod --confirm";
    let run = job.json(ship).open_run("awaiting_confirmation");
    assert!(team.browser("lead").get("/").text.contains(&run));
    assert_eq!(["other", "lead"].map(|user| team.confirm(user, &run)), [404, 303]);
    assert_eq!(job.ok(&format!("run wait {run}"))["timeline"][1]["detail"], "lead");

    let stand = "grant create --standing ci --command 'shop ship' --app shop --env prod";
    lead.json(stand).failure(2, "invalid_argument");
    other.json(&format!("{stand} --expires 30d")).failure(4, "forbidden");
    lead.json(&format!("{} --expires 30d", stand.replace("ci", "lead"))).failure(2, "invalid_argument");
    let untied = lead.ok(&format!("{} --expires 30d --dry-run", stand.replace("ship", "drop")));
    assert_eq!(untied["changes"][0]["what"], "ci: shop drop for any app in prod");
    let id = team.confirmed(&lead, "lead", &format!("{stand} --expires 30d")).success()["result"]["id"]
        .as_str()
        .unwrap()
        .to_owned();
    assert_eq!(job.ok(ship)["timeline"][1]["detail"], format!("lead, in the standing grant {id}"));
    for beyond in ["ship --app checkout --env prod", "ship --app shop --env test", "drop 1 --app shop --env prod"] {
        job.json(&format!("shop {beyond} --confirm")).open_run("awaiting_confirmation");
    }
    assert_eq!(team.system.writes(), ["POST /prod/projects/1/releases"; 2]);

    // It ends with its confirmer's place in the group, and when it is revoked.
    team.operate("user set lead --no-groups");
    job.ok(&format!("run cancel {}", job.json(ship).open_run("awaiting_confirmation")));
    team.operate("user set lead --group release");
    lead.ok(&format!("grant revoke {id}"));
    job.json(ship).open_run("awaiting_confirmation");
}

#[test]
fn a_slow_system_cannot_starve_the_rest() {
    let (release, answer) = crate::writes::holding();
    let team = Team::start(&TWO_ENVIRONMENTS.replace("read =", "max_in_flight = 2\nread ="), answer);
    let root = team.with_plugin(SHOP);
    let held: Vec<_> =
        (0..2).map(|index| root.start(&format!("shop add --title {index} --env test --confirm"))).collect();
    crate::writes::until_written(&team.system, 2);
    let refused = root.json("shop add --title 3 --env test --confirm").failure(5, "unavailable");
    assert_eq!((&refused["sent"], &refused["retry_after_ms"]), (&json!(false), &json!(1000)));
    root.ok("shop get 1 --env prod");
    drop(release);
    held.into_iter().for_each(|call| drop(Output::of(call).success()));
    root.ok("shop get 1 --env test");
    assert_eq!(team.system.writes().len(), 2);
}
