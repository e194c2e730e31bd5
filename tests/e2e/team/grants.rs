use serde_json::json;

use super::{APPS, with_apps};
use crate::support::*;

fn granted(team: &Team, maker: &Home, terms: &str) -> Home {
    team.sandbox(maker.ok(&format!("grant create {terms} --confirm"))["token"].as_str().unwrap())
}

#[test]
fn a_grant_holds_a_sandbox_to_its_terms_and_to_its_makers_rights() {
    let team = Team::start(TWO_ENVIRONMENTS, echo);
    let root = team.with_plugin(&with_apps());
    root.piped("app import - --confirm", APPS).success();
    let ops = team.member("ops1", "--group ops");
    let sandbox = granted(
        &team,
        &ops,
        "--command 'shop list' --command 'shop note' --command 'shop ship' --app shop --env test --risk medium --calls 3",
    );
    assert_eq!(sandbox.ok("shop list")["got"], "GET /test/projects/1");
    assert_eq!(sandbox.ok("shop note --confirm")["got"], "POST /test/projects/1/notes");
    for beyond in [
        "shop get 1",
        "shop ship",
        "shop list --env prod",
        "shop list --app checkout",
        "grant create --command shop --confirm",
        "run list",
        "system list",
        "login",
    ] {
        sandbox.json(beyond).failure(4, "forbidden");
    }
    sandbox.json("shop list --project 2").failure(4, "app_mismatch");
    let names = sandbox.ok("describe shop")["commands"]
        .as_array()
        .unwrap()
        .iter()
        .map(|command| command["name"].clone())
        .collect::<Vec<_>>();
    assert_eq!(
        (names, sandbox.ok("search item")["items"].clone()),
        (vec![json!("list"), json!("note"), json!("ship")], json!([]))
    );
    let own = ops.json("shop add --title x --env test --confirm").run();
    sandbox.json(&format!("run status {own}")).failure(1, "not_found");

    team.operate("user set ops1 --no-groups");
    sandbox.json("shop note --confirm").failure(4, "forbidden");
    assert_eq!(sandbox.ok("whoami")["grant"]["calls_left"], 1);
    sandbox.ok("shop list");
    assert_eq!(sandbox.json("shop list").message(), "this grant has made all of its 3 calls");
    assert_eq!(team.system.lines().len(), 4);

    // A whole plugin for one app leaves out its writes that act on any, and a test grant stays out of production.
    granted(&team, &root, "--command shop --app shop --env test --risk medium")
        .json("shop add --title y --confirm")
        .failure(4, "forbidden");
    let for_test = granted(&team, &root, "--command shop --env test --risk medium");
    team.configure("[systems.shop]\nurl = 'SYSTEM'");
    assert_eq!(
        for_test.json("shop add --title y --confirm").message(),
        "this grant is for test, and this writes to production"
    );

    // An admin's grant is no admin's.
    granted(&team, &root, "--command shop").json(&format!("run status {own}")).failure(1, "not_found");
}

#[test]
fn a_grants_high_risk_run_waits_for_its_maker_and_ends_with_the_grant() {
    let team = Team::start(TWO_ENVIRONMENTS, echo);
    team.with_plugin(SHOP);
    let ops = team.member("ops1", "--group ops");
    let sandbox = granted(&team, &ops, "--command shop --env prod --risk high");
    let run = sandbox.json("shop drop 1").open_run("awaiting_confirmation");
    let waiting = sandbox.start(&format!("run wait {run} --timeout end"));
    team.confirm("ops1", &run);
    assert_eq!(Output::of(waiting).success()["state"], "succeeded");

    let run = sandbox.json("shop drop 2").open_run("awaiting_confirmation");
    ops.ok(&format!("grant revoke {}", ops.ok("grant list")["items"][0]["id"].as_str().unwrap()));
    sandbox.json("shop get 1").failure(3, "login_required");
    team.confirm("ops1", &run);
    ops.json(&format!("run status {run}")).failure(1, "expired");
    assert_eq!(team.system.lines(), ["DELETE /prod/items/1"]);

    let second = granted(&team, &ops, "--command shop");
    team.operate(&format!("token revoke {}", ops.ok("whoami")["token"]["id"].as_str().unwrap()));
    second.json("shop get 1").failure(3, "login_required");
}

#[test]
fn a_sandbox_never_learns_an_address_and_downloads_no_more_than_its_cap() {
    let commands = r#"
  get: { summary: Read, request: 'GET /thing' }
  bad: { summary: Fail, request: 'GET /bad' }
  fetch: { summary: Download, request: 'GET /a.bin', download: {} }
  ask:
    summary: Ask for approval
    request: POST /orders
    follow: { request: GET /thing, every: 50ms, state: '"awaiting_approval"', approval_url: '"/approve"', reason: .body.url }
"#;
    let team = Team::start(TWO_ENVIRONMENTS, |request| {
        let body = json!({"url": format!("http://{}/x", request.header("host").unwrap())});
        match request.target.as_str() {
            "/test/a.bin" => Reply::new(200, "application/octet-stream", [0; 2000]),
            "/test/bad" => Reply::new(500, "application/json", body.to_string()),
            _ => Reply::json(body),
        }
    });
    let root = team.with_plugin(commands);
    let sandbox = granted(&team, &root, "--command shop --env test --risk medium --max-download 1KB");
    let address = team.system.url.trim_start_matches("http://");
    assert!(root.json("shop get").stdout.contains(address));
    let waiting = sandbox.json("shop ask --confirm --wait");
    assert!(
        root.json(&format!("run status {}", waiting.open_run("awaiting_approval"))).stdout.contains("approval_url")
    );
    for output in [sandbox.json("shop get"), sandbox.json("shop bad"), waiting] {
        assert!(
            output.stdout.contains("[masked]")
                && !output.stdout.contains(address)
                && !output.stdout.contains("approval_url"),
            "{output:?}"
        );
    }
    sandbox.ok("shop get --output reply.txt");
    assert!(sandbox.read("reply.txt").contains("[masked]") && !sandbox.read("reply.txt").contains(address));
    sandbox.json("shop fetch --max-size 1MB").failure(1, "too_large");
}

#[test]
fn remote_mode_is_one_file_and_never_falls_back_to_standalone() {
    let mut team = Team::start(TWO_ENVIRONMENTS, echo);
    let sandbox = granted(&team, &team.with_plugin(SHOP), "--command shop");
    std::fs::create_dir(sandbox.path("bin")).unwrap();
    std::fs::hard_link(ENACTD, sandbox.path("bin/enact"))
        .or_else(|_| std::fs::copy(ENACTD, sandbox.path("bin/enact")).map(drop))
        .unwrap();
    assert_eq!(sandbox.shell("bin/enact shop get 1 --jq .got").stdout, "GET /test/items/1\n");

    let (standalone, system) = shop(SHOP, echo);
    team.server = None;
    for (name, value, exit) in
        [("", "", 5), ("ENACT_GATEWAY", "", 3), ("ENACT_TOKEN_FILE", "absent", 3), ("ENACT_MODE", "Remote", 2)]
    {
        let mut command = sandbox.command("--json shop get 1");
        command.env("ENACT_HOME", &standalone.enact_home).envs((!name.is_empty()).then_some((name, value)));
        assert_eq!(Output::of(command.spawn().unwrap()).exit, exit, "{name}");
    }
    assert_eq!(system.lines(), [""; 0]);
}
