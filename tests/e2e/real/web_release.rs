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

    fn deploy(&self, commit: &str, state: &str, description: &str) {
        self.gitea.api(
            &self.gitea.bob,
            &format!("POST /statuses/{commit}"),
            json!({"context": "deploy", "state": state, "description": description}),
        );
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
