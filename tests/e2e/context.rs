use serde_json::json;

use crate::support::*;

const APPS: &str = r#"[
  {"name": "shop", "owner": "frontend", "type": "web", "repos": ["git@git.example.com:fe/shop.git"], "bindings": {"release": "812", "site": {"test": "t1", "prod": "p1"}}},
  {"name": "checkout", "owner": "payments", "type": "service", "repos": ["https://git.example.com/pay/checkout"], "bindings": {"release": "900"}},
  {"name": "admin", "repos": ["git.example.com/fe/mono#apps/admin"]},
  {"name": "blog", "repos": [{"url": "git@git.example.com:fe/mono.git", "folder": "apps/blog"}]}
]"#;

const COMMANDS: &str = r#"
  list:
    summary: List releases
    args: { project: { type: integer, from: .app.bindings.release } }
    request: GET /projects/{project}
  note:
    summary: Add a note
    args: { project: { type: integer, from: .app.bindings.release } }
    request: POST /projects/{project}/notes
  ship:
    summary: Ship this branch
    app_type: web
    args:
      project: { type: integer, from: .app.bindings.release }
      commit: { type: string, from: .git.commit }
    require: { that: .git.pushed, message: commit \(.git.commit) is not pushed }
    request: POST /projects/{project}/releases
"#;

/// A user inside a clone with this remote.
fn inside(remote: &str) -> (Home, System) {
    let (mut home, system) = shop(COMMANDS, echo);
    home.piped("app import - --confirm", APPS).success();
    home.git(&format!(
        "git init -q -b main clone; cd clone; git commit -q --allow-empty -m one; git remote add origin '{remote}'"
    ));
    home.cwd = home.path("clone");
    (home, system)
}

fn app(home: &Home) -> String {
    let output = home.json("context");
    output.envelope()["data"]["app"].as_str().map_or_else(|| output.message(), str::to_owned)
}

#[test]
#[ignore = "needs git"]
fn context_says_which_app_whose_and_how_it_knows() {
    let (home, _system) = inside("git@git.example.com:fe/shop.git");
    let context = home.ok("context --env prod");
    assert_eq!(
        (&context["owner"], &context["bindings"]),
        (&json!("frontend"), &json!({"release": "812", "site": "p1"}))
    );
    assert_eq!(
        (&context["how"], &context["git"]["branch"]),
        (&json!("remote origin is git.example.com/fe/shop"), &json!("main"))
    );
}

#[test]
#[ignore = "needs git"]
fn a_changed_remote_holds_for_the_very_next_command_in_any_spelling() {
    let (home, _system) = inside("x");
    home.git("git config --global url.git@git.example.com:.insteadOf work:");
    let remotes = [
        ("ssh://git@Git.Example.com:2222/FE/Shop.git", "shop"),
        ("https://bob:hunter2@git.example.com:8443/pay/checkout.git/", "checkout"),
        ("work:fe/shop", "shop"),
        ("https://bob:hunter2@git.example.com/fe/other", "no app has the repository git.example.com/fe/other"),
    ];
    for (remote, expected) in remotes {
        home.git(&format!("git remote set-url origin {remote}"));
        assert_eq!(app(&home), expected);
    }
    assert_eq!(home.shell("grep -rl hunter2 ../enact").stdout, "");
}

#[test]
#[ignore = "needs git"]
fn forks_worktrees_and_submodules_resolve() {
    let (mut home, _system) = inside("git@git.example.com:bob/shop.git");
    home.git("git remote add upstream https://git.example.com/fe/shop; git worktree add -q ../tree -b side; mkdir -p ../tree/src/deep");
    home.git("git init -q ../lib; git -C ../lib commit -q --allow-empty -m lib; git -c protocol.file.allow=always submodule add -q $PWD/../lib vendor/lib");
    home.git("git -C vendor/lib remote set-url origin git@git.example.com:pay/checkout.git");
    for (folder, expected) in
        [("clone", "shop"), ("clone/vendor", "shop"), ("clone/vendor/lib", "checkout"), ("tree/src/deep", "shop")]
    {
        home.cwd = home.path(folder);
        assert_eq!(app(&home), expected, "{folder}");
    }
    assert_eq!(home.ok("context")["git"]["branch"], "side");
}

#[test]
#[ignore = "needs git"]
fn a_monorepo_resolves_by_folder_and_a_context_file_only_chooses() {
    let (mut home, _system) = inside("git@git.example.com:fe/mono.git");
    let listed = home.json("context").failure(2, "app_unknown")["message"].to_string();
    assert!(listed.contains("admin") && listed.contains("blog"), "{listed}");
    for (file, expected) in [
        ("app = \"blog\"\r\n", "blog"),
        ("app = \"shop\"", "not an app of this repository"),
        ("app = \"blog\"\n[bindings]\nrelease = \"1\"", "unknown field `bindings`"),
    ] {
        home.write("clone/.enact.toml", file);
        assert!(app(&home).contains(expected), "{file}");
    }
    std::fs::remove_file(home.path("clone/.enact.toml")).unwrap();
    home.cwd = home.write("clone/apps/admin/src/main.js", "").with_file_name("");
    assert_eq!(app(&home), "admin");
}

#[test]
#[ignore = "needs git"]
fn from_fills_the_id_and_another_apps_id_is_refused_by_name() {
    let (mut home, system) = inside("git@git.example.com:fe/shop.git");
    assert_eq!(home.json("shop list").envelope()["meta"]["app"], "shop");
    home.ok("shop list --project 812");
    let error = home.json("shop note --project 900 --confirm").failure(4, "app_mismatch");
    assert_eq!(error["message"], r#"this folder belongs to app "shop", but --project 900 is bound to "checkout""#);
    assert_eq!(error["hint"], "leave out --project, or pass --app checkout");
    home.json("shop note --project 5 --confirm").failure(4, "app_mismatch");
    home.json("shop list --app admin").failure(2, "app_unknown");
    assert_eq!(system.lines(), ["GET /projects/812"; 2]);

    home.cwd = home.path("");
    home.json("shop list").failure(2, "app_unknown");
    assert_eq!(home.json("shop list --project 900").envelope()["meta"]["app"], "checkout");
    assert_eq!(home.ok("shop note --app Checkout --confirm")["got"], "POST /projects/900/notes");
}

#[test]
#[ignore = "needs git"]
fn a_write_for_another_app_than_the_folders_needs_the_page() {
    let (home, system) = inside("git@git.example.com:fe/shop.git");
    home.ok("shop list --app checkout");
    home.ok("shop note --app shop --confirm");
    let run = home.json("shop note --app checkout --confirm").open_run("awaiting_confirmation");
    assert!(
        Browser::signed_in(&home.link_for(&run)).get(&format!("/confirm/{run}")).text.contains("in a folder of app")
    );
    assert_eq!(system.writes(), ["POST /projects/812/notes"]);
    assert_eq!(home.ok("run list --jq '[.items[].app][:2]'"), json!(["shop", "checkout"]));
    assert_eq!(home.ok(&home.json("run list --limit 1").next(0))["items"][0]["app"], "checkout");
}

#[test]
#[ignore = "needs git"]
fn a_plugin_can_require_an_app_type() {
    let (home, _system) = inside("git@git.example.com:pay/checkout.git");
    assert_eq!(
        home.json("shop ship").failure(4, "app_mismatch")["message"],
        r#"`shop ship` is for web apps, and "checkout" is a service app"#
    );
}

#[test]
#[ignore = "needs git"]
fn publishing_this_branch_pins_a_pushed_commit() {
    let (home, system) = inside("git@git.example.com:fe/shop.git");
    let commit = home.git("git rev-parse HEAD");
    assert_eq!(home.json("shop ship").failure(4, "conflict")["message"], format!("commit {commit} is not pushed"));
    // The remote's branch has moved on, and its refs are packed.
    home.git("git commit -q --allow-empty -m two; git update-ref refs/remotes/origin/main HEAD; git reset -q --hard HEAD~; git gc -q");
    let run = home.json("shop ship").open_run("awaiting_confirmation");
    home.git("git commit -q --allow-empty -m three");
    home.json("shop ship").failure(4, "conflict");
    assert!(
        home.decide(&run, "confirm")
            .get(&format!("/confirm/{run}"))
            .text
            .contains(&format!("<dt>Commit</dt><dd><code>{commit}"))
    );
    home.ok(&format!("run wait {run}"));
    assert_eq!(system.received()[0].text(), json!({"commit": commit}).to_string());
}

#[test]
#[ignore = "needs git"]
fn a_changed_binding_needs_the_page_holds_at_once_and_expires_waiting_runs() {
    let (home, system) = inside("git@git.example.com:fe/shop.git");
    home.git("git update-ref refs/remotes/origin/main HEAD");
    let stale = home.json("shop ship").open_run("awaiting_confirmation");
    home.json("app bind other 1").failure(4, "confirmation_required");
    home.ok("app bind other 1 --confirm");
    let rebinding = home.json("app bind release 813 --confirm").open_run("awaiting_confirmation");
    assert_eq!(home.ok("shop list")["got"], "GET /projects/812");
    home.decide(&rebinding, "confirm");
    assert_eq!(home.ok("shop list")["got"], "GET /projects/813");
    home.decide(&stale, "confirm");
    home.json(&format!("run status {stale}")).failure(1, "expired");
    assert_eq!(system.writes(), [""; 0]);
}

#[test]
#[ignore = "needs git"]
fn the_same_requests_are_the_same_write_from_any_folder_and_commit() {
    let (mut home, _system) = inside("git@git.example.com:fe/shop.git");
    home.git("git update-ref refs/remotes/origin/main HEAD");
    let run = home.json("shop ship --commit abc").open_run("awaiting_confirmation");
    home.git(
        "git commit -q --allow-empty -m two; git update-ref refs/remotes/origin/main HEAD; git clone -q . ../other",
    );
    assert_eq!(home.json("shop ship --commit abc").run(), run);
    home.cwd = home.path("other");
    assert_eq!(home.json("shop ship --commit abc --project 812").run(), run);
}

#[test]
#[ignore = "needs git"]
fn a_call_that_is_sent_again_finds_its_run_although_it_would_now_be_refused() {
    let (home, _system) = inside("git@git.example.com:fe/shop.git");
    home.git("git update-ref refs/remotes/origin/main HEAD");
    let waiter = home.start("shop ship --wait=end");
    let run = eventually("the run exists", || home.ok("run list --open")["items"][0]["id"].as_str().map(str::to_owned));
    home.link_for(&run);
    home.git("git commit -q --allow-empty -m unpushed");
    home.kill_daemon();
    home.ok(&format!("run cancel {run}"));
    Output::of(waiter).failure(1, "cancelled");
}

#[test]
#[ignore = "needs git"]
fn an_id_from_outside_the_repository_needs_the_page_even_where_no_app_resolves() {
    let (home, _system) = inside("git@git.example.com:fe/mono.git");
    home.json("shop note --project 812 --confirm").open_run("awaiting_confirmation");
    home.write("clone/.enact.toml", "nonsense");
    home.ok("shop list --app shop");
    assert!(home.json("shop list").message().contains(".enact.toml:1"));
}
