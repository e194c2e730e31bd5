use serde_json::{Value, json};

use super::chromium::Chromium;
use super::gitea::Gitea;
use crate::support::*;

#[test]
#[ignore = "needs Gitea and Chromium"]
fn issues_on_gitea_are_paged_created_with_confirm_and_deleted_after_a_click() {
    let gitea = Gitea::start();
    for number in 1..=120 {
        gitea.api(&gitea.alice, "POST /issues", json!({"title": format!("Issue {number}")}));
    }
    let home = gitea.user();
    gitea.add_to(&home, "");
    home.ok("plugin install issue");

    let mut page = home.json("issue list");
    assert_eq!(
        (&page.envelope()["meta"]["total"], &page.envelope()["meta"]["incomplete"]),
        (&json!(120), &json!(true))
    );
    let mut numbers = Vec::new();
    loop {
        numbers
            .extend(page.success()["items"].as_array().unwrap().iter().map(|issue| issue["number"].as_u64().unwrap()));
        if page.envelope()["meta"]["incomplete"] != true {
            break;
        }
        page = home.json(&page.next(0));
    }
    numbers.sort_unstable();
    assert_eq!(numbers, (1..=120).collect::<Vec<_>>());
    assert_eq!(home.ok("issue list --limit 200 --jq '.items | length'"), 120);

    let create = "issue create --title '购物车 loses items' --body 'Seen on a phone.'";
    home.json(create).failure(4, "confirmation_required");
    assert!(gitea.try_api(&gitea.alice, "GET /issues/121", Value::Null).is_none());
    assert_eq!(home.ok(&format!("{create} --confirm"))["number"], 121);
    assert_eq!(gitea.get("/issues/121")["title"], "购物车 loses items");
    home.ok("issue comment 121 --body '@bob please look' --confirm");
    assert_eq!(home.ok("issue read 121")["comments"][0]["body"], "@bob please look");
    eventually("search finds it", || (home.ok("issue search loses")["items"][0]["number"] == 121).then_some(()));
    home.ok("issue close 121 --confirm");
    assert_eq!(gitea.get("/issues/121")["state"], "closed");

    let run = home
        .json("issue delete 121 --confirm --intent 'It duplicates an older report.'")
        .open_run("awaiting_confirmation");
    let waiter = home.start(&format!("run wait {run}"));
    let phone = Chromium::start(true);
    phone.open(&home, &run);
    phone.screenshot("phone-waiting");
    for shown in [
        "alice",
        "issue delete",
        "production",
        "DELETE",
        "/repos/alice/shop/issues/121",
        "It duplicates an older report.",
    ] {
        assert!(phone.text().contains(shown), "{shown} is not in {}", phone.text());
    }
    assert_eq!(phone.eval("document.documentElement.scrollWidth <= 375 && document.querySelector('.primary').getBoundingClientRect().bottom <= innerHeight"), true);
    assert_eq!(gitea.get("/issues/121")["number"], 121);
    phone.click("confirm");
    assert_eq!(Output::of(waiter).success()["state"], "succeeded");
    phone.screenshot("phone-done");
    home.json("issue read 121").failure(1, "not_found");
    assert_eq!(
        home.shell(&format!("grep -rlE 'test-pass-1|{}' ../enact", gitea.alice)).stdout,
        "../enact/secrets.json\n"
    );
}
