use serde_json::{Value, json};

use super::chromium::Chromium;
use super::gitea::Gitea;
use super::server_release::{expire, kill_and_repeat, request, wait};
use crate::support::*;

const PUBLISH: &str = "web publish --env prod";

struct Shop {
    gitea: Gitea,
    home: Home,
    browser: Chromium,
}

impl Shop {
    fn open() -> Self {
        let gitea = Gitea::start();
        let home = gitea.user();
        for (env, flags) in [("test", "--non-production"), ("prod", "")] {
            gitea.api(&gitea.alice, "POST /branches", json!({"new_branch_name": env}));
            gitea.api(&gitea.alice, "POST /branch_protections", json!({"rule_name": env, "required_approvals": 1}));
            gitea.add_to(&home, &format!("--env {env} {flags}"));
        }
        home.ok("plugin install web");
        home.piped("app import - --confirm", format!("name,type,repo\nshop,web,{}/alice/shop\n", gitea.url)).success();
        Shop { gitea, home, browser: Chromium::start(false) }
    }

    fn push(&self, version: &str) -> String {
        self.home.git(&format!("echo {version} > index.html; git add .; git commit -qm 'Version {version}'; git push -q origin main; git rev-parse HEAD"))
    }

    fn confirmed(&self, line: &str) -> String {
        let run = request(&self.home, line);
        self.browser.decide(&self.home, &run, "confirm");
        run
    }

    /// The pull request's number, once the run awaits its review.
    fn order(&self, run: &str) -> Value {
        let waiting = eventually("it awaits approval", || {
            Some(self.home.json(&format!("run status {run}")).envelope()["data"].take())
                .filter(|run| run["state"] != "running")
        });
        assert_eq!(
            waiting["approval_url"],
            format!("{}/alice/shop/pulls/{}", self.gitea.url, waiting["order"]),
            "{waiting}"
        );
        waiting["order"].clone()
    }

    fn review(&self, order: &Value, verdict: &str) {
        self.gitea.api(
            &self.gitea.bob,
            &format!("POST /pulls/{order}/reviews"),
            json!({"event": verdict, "body": "Looked at it"}),
        );
    }

    fn merged(&self, order: &Value) -> String {
        eventually("it is merged", || {
            self.gitea.get(&format!("/pulls/{order}"))["merge_commit_sha"].as_str().map(str::to_owned)
        })
    }

    fn report(&self, commit: &str, context: &str, state: &str, description: &str) {
        self.gitea.api(
            &self.gitea.bob,
            &format!("POST /statuses/{commit}"),
            json!({"context": context, "state": state, "description": description}),
        );
    }

    fn deploy(&self, commit: &str, state: &str, description: &str) {
        self.report(commit, "deploy", state, description);
    }

    /// Takes a new version as far as its merge, and gives the run and the merge commit.
    fn merge(&self, version: &str) -> (String, String) {
        self.push(version);
        let run = self.confirmed(PUBLISH);
        let order = self.order(&run);
        self.review(&order, "APPROVED");
        (run, self.merged(&order))
    }

    /// Takes a confirmed run through its review and its deploy.
    fn see_through(&self, run: &str, state: &str) -> Output {
        let order = self.order(run);
        self.review(&order, "APPROVED");
        self.deploy(&self.merged(&order), state, "The bundle is too large");
        self.home.json(&format!("run wait {run} --timeout end"))
    }

    fn live(&self) -> String {
        self.home.git("git fetch -q; git show origin/prod:index.html")
    }

    fn pulls(&self) -> usize {
        self.gitea.get("/pulls?state=all").as_array().unwrap().len()
    }
}

#[test]
#[ignore = "needs Gitea and Chromium"]
fn a_web_release_on_gitea_succeeds_once_however_often_the_daemon_dies() {
    let shop = Shop::open();
    let home = &shop.home;
    home.git("git commit -q --allow-empty -m unpushed");
    assert!(home.json(PUBLISH).message().ends_with("is not pushed"));
    let commit = shop.push("1");

    let run = request(home, PUBLISH);
    kill_and_repeat(home, PUBLISH, &run);
    shop.browser.open(home, &run);
    shop.browser.screenshot("web-waiting");
    assert!(shop.browser.text().contains(&commit) && shop.pulls() == 0);
    shop.browser.click("confirm");
    eventually("the order exists", || home.json(&format!("run status {run}")).envelope()["data"]["order"].as_u64());
    kill_and_repeat(home, PUBLISH, &run);
    let order = shop.order(&run);
    kill_and_repeat(home, PUBLISH, &run);
    shop.browser.screenshot("web-approval");

    // What is pushed after the confirmation is not released.
    home.git("git checkout -q -b later");
    home.git("echo 2 > index.html; git commit -qam later; git push -q origin later:main; git checkout -q main");
    shop.review(&order, "APPROVED");
    let merge = shop.merged(&order);
    // Merged is not released.
    home.json(&format!("run wait {run} --timeout 2")).open_run("running");
    kill_and_repeat(home, PUBLISH, &run);
    shop.deploy(&merge, "success", "Live");
    assert_eq!(wait(home, &run).success()["state"], "succeeded");
    assert_eq!((shop.pulls(), shop.live()), (1, "1".into()));
    home.ok("web status --env prod");
    assert_eq!(home.ok("web history --env prod --jq '.items | length'"), 1);
}

#[test]
#[ignore = "needs Gitea and Chromium"]
fn a_web_release_on_gitea_that_goes_wrong_ends_rightly() {
    let shop = Shop::open();
    let home = &shop.home;
    shop.push("1");
    let declined = request(home, PUBLISH);
    shop.browser.decide(home, &declined, "reject");
    wait(home, &declined).failure(1, "rejected");
    expire(home, PUBLISH);
    assert_eq!(shop.pulls(), 0);
    shop.see_through(&shop.confirmed(PUBLISH), "success").success();

    shop.push("2");
    let refused = shop.confirmed(PUBLISH);
    shop.review(&shop.order(&refused), "REQUEST_CHANGES");
    assert!(
        home.json(&format!("run wait {refused} --timeout end")).failure(1, "run_failed")["message"]
            .as_str()
            .unwrap()
            .contains("bob requested changes")
    );

    shop.push("3");
    let failed = shop.see_through(&shop.confirmed(PUBLISH), "failure");
    assert!(
        failed.failure(1, "run_failed")["message"].as_str().unwrap().contains("The bundle is too large"),
        "{failed:?}"
    );
    assert!(home.ok(&failed.next(0)).to_string().contains("The bundle is too large"));
    shop.see_through(&shop.confirmed("web rollback --env prod"), "success").success();
    assert_eq!(shop.live(), "1");

    // The pull request is opened, and then its merge is refused.
    shop.push("4");
    let partly = home.json("web publish --env test --confirm");
    if partly.envelope()["data"]["state"] == "awaiting_confirmation" {
        shop.browser.decide(home, &partly.run(), "confirm");
    }
    let order = shop.order(&partly.run());
    shop.gitea.api(
        &shop.gitea.alice,
        "PATCH /branch_protections/test",
        json!({"enable_merge_whitelist": true, "merge_whitelist_usernames": ["bob"]}),
    );
    shop.review(&order, "APPROVED");
    let ended = home.json(&format!("run wait {} --timeout end", partly.run()));
    ended.failure(6, "partly_done");
    assert_eq!(
        ended.envelope()["data"]["writes"],
        json!(["POST /repos/alice/shop/branches", "POST /repos/alice/shop/pulls"])
    );
    let pulls = shop.pulls();
    home.json("web publish --env test --confirm").failure(4, "conflict");
    assert_eq!(shop.pulls(), pulls);
}

#[test]
#[ignore = "needs Gitea and Chromium"]
fn a_web_release_succeeds_only_if_a_deploy_did_and_none_failed() {
    let shop = Shop::open();
    let home = &shop.home;
    let (run, merge) = shop.merge("1");
    shop.deploy(&merge, "skipped", "Nothing to build");
    let skipped = wait(home, &run);
    skipped.failure(1, "run_failed");
    assert!(skipped.message().contains("every deploy was skipped"), "{skipped:?}");
    assert_eq!(home.ok("web status --env prod")["deploy"], "skipped");

    let (run, merge) = shop.merge("2");
    shop.deploy(&merge, "pending", "Uploading");
    shop.report(&merge, "deploy-docs", "skipped", "Nothing to build");
    home.json(&format!("run wait {run} --timeout 3")).open_run("running");
    shop.deploy(&merge, "success", "Live");
    wait(home, &run).success();
    // The release before this one was never live.
    home.json("web rollback --env prod").failure(4, "conflict");

    // Gitea gives fifty statuses a page, so the pending one is on the second until it changes.
    let (run, merge) = shop.merge("3");
    shop.report(&merge, "deploy-assets", "pending", "Uploading");
    for number in 0..50 {
        shop.report(&merge, &format!("check-{number}"), "success", "Passed");
    }
    shop.deploy(&merge, "success", "Live");
    home.json(&format!("run wait {run} --timeout 5")).open_run("running");
    assert_eq!(home.ok("web status --env prod")["deploy"], "running");
    shop.report(&merge, "deploy-assets", "failure", "The bucket is full");
    wait(home, &run).failure(1, "run_failed");
}

#[test]
#[ignore = "needs Gitea and Chromium"]
fn a_web_release_goes_only_to_the_branch_and_with_the_commit_that_were_asked_for() {
    let shop = Shop::open();
    let home = &shop.home;
    shop.push("1");
    home.git("git push -q origin main:refs/heads/abcdef1");
    assert!(home.json(&format!("{PUBLISH} --commit abcdef1")).message().contains("names a branch or a tag"));
    home.json("web history --env prod --branch missing").failure(1, "not_found");

    let run = shop.confirmed(PUBLISH);
    let order = shop.order(&run);
    shop.gitea.api(&shop.gitea.alice, &format!("PATCH /pulls/{order}"), json!({"base": "test"}));
    shop.review(&order, "APPROVED");
    let ended = home.json(&format!("run wait {run} --timeout end"));
    ended.failure(6, "partly_done");
    assert!(ended.message().contains("is now for branch test"), "{ended:?}");
    assert_eq!(shop.gitea.get(&format!("/pulls/{order}"))["merged"], false);
}

#[test]
#[ignore = "needs Gitea and Chromium"]
fn a_web_rollback_that_a_later_change_overtakes_does_not_succeed() {
    let shop = Shop::open();
    let (home, gitea) = (&shop.home, &shop.gitea);
    for version in ["1", "2"] {
        let (run, merge) = shop.merge(version);
        shop.deploy(&merge, "success", "Live");
        wait(home, &run).success();
    }
    gitea.api(&gitea.alice, "PATCH /branch_protections/prod", json!({"enable_push": true}));
    let overtaken = |file: &str| {
        let run = shop.confirmed("web rollback --env prod");
        let order = shop.order(&run);
        gitea.api(&gitea.alice, &format!("POST /contents/{file}"), json!({"content": "eA==", "branch": "prod"}));
        (run, order)
    };

    let (run, order) = overtaken("one.txt");
    shop.review(&order, "APPROVED");
    let ended = home.json(&format!("run wait {run} --timeout end"));
    ended.failure(6, "partly_done");
    assert!(ended.message().contains("has changed since the rollback was made"), "{ended:?}");
    assert_eq!(shop.live(), "2");
    home.ok(&format!("run resolve {run} --as happened --confirm"));

    let (run, order) = overtaken("two.txt");
    eventually("a person merges it all the same", || {
        // Reading the pull request makes Gitea look for conflicts, which it must do before a merge.
        gitea.get(&format!("/pulls/{order}"));
        gitea.try_api(&gitea.alice, &format!("POST /pulls/{order}/merge"), json!({"Do": "merge", "force_merge": true}))
    });
    shop.deploy(&shop.merged(&order), "success", "Live");
    let ended = home.json(&format!("run wait {run} --timeout end"));
    ended.failure(1, "run_failed");
    assert!(ended.message().contains("together with later changes"), "{ended:?}");
}
