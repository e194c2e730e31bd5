//! No write goes to the wrong place, or out on facts that no longer hold.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::*;

const APPS: &str = "name,repo\nshop,git.example.com/fe/shop\ntill,git.example.com/fe/till\n";

/// A user of the `issue` plugin, in a repository whose git settings are these.
fn in_clone(remotes: &[(&str, &str)]) -> (Home, System) {
    let (mut home, system) = (Home::new(), System::new(|_| Reply::json(json!({"number": 1, "user": {}}))));
    home.ok(&format!("system add gitea --url {}", system.url));
    home.ok("plugin install issue");
    home.piped("app import - --confirm", APPS).success();
    home.write(
        "clone/.git/config",
        remotes.iter().map(|(name, url)| format!("[remote \"{name}\"]\nurl = {url}\n")).collect::<String>(),
    );
    for (file, text) in [("HEAD", "ref: refs/heads/main\n"), ("objects/keep", ""), ("refs/keep", "")] {
        home.write(&format!("clone/.git/{file}"), text);
    }
    home.cwd = home.path("clone");
    (home, system)
}

const CREATE: &str = "issue create --title x --confirm";

#[test]
fn a_side_remote_or_another_hosts_path_leads_no_write() {
    let vendor = ("vendor", "git@git.example.com:fe/till.git");
    for remotes in [
        &[("origin", "git@code.example.org:me/mine.git"), vendor][..],
        &[("origin", "/srv/git/mine.git"), vendor],
        &[("fork", "git@code.example.org:me/mine.git"), vendor],
        &[("origin", "git@code.example.org:fe/till.git")],
    ] {
        let (home, system) = in_clone(remotes);
        home.json(CREATE).failure(2, "app_unknown");
        assert_eq!(system.count(), 0, "{remotes:?}");
    }
    let (home, system) = in_clone(&[("origin", "git@git.example.com:fe/new.git"), vendor]);
    assert_eq!(
        (&home.json(CREATE).envelope()["meta"]["app"], system.writes()),
        (&Value::Null, vec!["POST /repos/fe/new/issues".to_owned()])
    );
}

#[test]
fn an_ssh_alias_and_a_branch_with_a_slash_still_find_the_app() {
    let (home, _system) = in_clone(&[("origin", "git@work:fe/shop.git")]);
    home.write(".ssh/config", "Include conf.d/*\nHost *\n  User git\n");
    home.write(
        ".ssh/conf.d/work",
        "Host other\n  HostName other.example.com\nHost wor? !work2\n\tHostname=git.example.com\n",
    );
    assert_eq!(home.ok("context")["app"], "shop");

    let (home, _system) = in_clone(&[("origin", "git@git.example.com:fe/pay.git")]);
    let location = "url:https://git.example.com/fe/pay/tree/release/2.x/";
    let component = format!(
        "apiVersion: backstage.io/v1alpha1\nkind: Component\nmetadata:\n  name: pay\n  annotations:\n    backstage.io/source-location: {location}\n"
    );
    let imported = home.json(&format!("app import {} --confirm", home.write("catalog-info.yaml", component).display()));
    assert!(
        imported.envelope()["meta"]["warnings"].to_string().contains("taken as git.example.com/fe/pay;"),
        "{imported:?}"
    );
    assert_eq!(home.ok("context")["app"], "pay");
}

#[test]
fn naming_another_apps_repository_takes_the_page_and_is_recorded_as_that_apps() {
    let (home, system) = in_clone(&[("origin", "git@git.example.com:fe/shop.git")]);
    let asked = home.json(&format!("{CREATE} --repo FE/till"));
    let run = asked.open_run("awaiting_confirmation");
    assert_eq!((&asked.envelope()["meta"]["app"], system.count()), (&json!("till"), 0));
    home.decide(&run, "confirm");
    home.ok(&format!("run wait {run}"));
    assert_eq!(home.ok("audit list --command issue")["items"][0]["app"], "till");
    home.json(&format!("{CREATE} --repo fe/till.git")).open_run("awaiting_confirmation");
    home.json(&format!("{CREATE} --repo fe/till --app shop")).failure(4, "app_mismatch");

    // A repository that is no app's is not this one's either.
    assert_eq!(home.json(&format!("{CREATE} --repo me/notes")).envelope()["meta"]["app"], Value::Null);
    assert_eq!(home.json(&format!("{CREATE} --repo fe/shop")).envelope()["meta"]["app"], "shop");
    assert_eq!(system.writes().len(), 3);
}

#[test]
fn a_lone_production_address_takes_no_write_for_another_environment() {
    let commands =
        "\n  go:\n    summary: Go\n    steps: [{ request: POST /one }, { request: POST /two, system: pay }]\n";
    for test_is_marked in ["--non-production", ""] {
        let (home, system) = (Home::new(), System::new(echo));
        home.ok(&format!("system add shop --env test --url {}/test {test_is_marked}", system.url));
        home.ok(&format!("system add shop --env prod --url {}/prod", system.url));
        home.ok(&format!("system add pay --url {}/pay", system.url));
        home.install("shop", commands).success();
        assert!(home.json("shop go --env test --confirm").message().contains("its one address is production"));
        home.ok("shop go --env prod --confirm");
        assert_eq!(system.writes(), ["POST /prod/one", "POST /pay/two"]);
    }
}

#[test]
fn what_a_write_requires_is_checked_again_at_the_click() {
    let commands = r#"
  archive:
    summary: Delete a flag that is off
    steps:
      - { name: flag, request: GET /flag }
      - { request: DELETE /flag, require: { that: .steps.flag.on | not, message: the flag is on } }
"#;
    let reply = Arc::new(Mutex::new(Some(false)));
    let flag = reply.clone();
    let (home, system) =
        shop(commands, move |_| flag.lock().unwrap().map_or(Reply::status(503), |on| Reply::json(json!({"on": on}))));
    let run = home.json("shop archive").open_run("awaiting_confirmation");
    let browser = Browser::signed_in(&home.link_for(&run));
    let click = || browser.post(&format!("/confirm/{run}"), "decision=confirm").status;

    // A system that cannot say decides nothing.
    *reply.lock().unwrap() = None;
    assert_eq!(click(), 503);
    home.json(&format!("run status {run}")).open_run("awaiting_confirmation");
    *reply.lock().unwrap() = Some(true);
    assert_eq!(click(), 303);
    let ended = home.json(&format!("run wait {run}"));
    assert!(ended.failure(1, "expired")["message"].as_str().unwrap().contains("the flag is on"));
    assert_eq!(system.writes(), [""; 0]);
}

#[test]
fn a_run_ends_with_the_token_that_asked_for_it() {
    let team = Team::start(TWO_ENVIRONMENTS, echo);
    let (root, bob) = (team.with_plugin(SHOP), team.member("bob", "--group ops"));
    let run = bob.json("shop drop 1 --env test").open_run("awaiting_confirmation");
    team.operate(&format!("token revoke {}", bob.ok("whoami")["token"]["id"].as_str().unwrap()));
    team.confirm("bob", &run);
    root.json(&format!("run status {run}")).failure(1, "expired");
    assert_eq!(team.system.writes(), [""; 0]);
}

#[test]
fn a_folder_whose_database_is_elsewhere_opens_no_empty_one() {
    let team = Team::start("", echo);
    assert_eq!(team.site.shell("mkdir replica; cp data/key replica").exit, 0);
    for line in ["user list", "user add eve --admin", "audit verify"] {
        let refused = team.try_operate(&format!("{line} --data replica"));
        assert!(refused.exit == 2 && refused.stderr.contains("gateway.toml"), "{refused:?}");
    }
    assert!(!team.site.path("replica/gateway.db").exists());
}

#[test]
fn a_long_time_to_confirm_is_given() {
    let (home, _system) = shop(SHOP, echo);
    home.edit_settings(|text| format!("confirm_within = \"4h\"\n{text}"));
    let run = home.json("shop drop 1").open_run("awaiting_confirmation");
    assert!(Browser::signed_in(&home.link_for(&run)).get(&format!("/confirm/{run}")).text.contains("240 min"));
}

#[test]
fn a_clone_over_the_ssh_host_for_port_443_is_the_same_repository() {
    let (home, _system) = in_clone(&[("origin", "ssh://git@ssh.git.example.com:443/fe/shop.git")]);
    assert_eq!(home.ok("whoami")["app"], "shop");
}
