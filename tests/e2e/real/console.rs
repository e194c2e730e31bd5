//! The console in Chromium.

use serde_json::json;

use super::chromium::Chromium;
use crate::console::PAGES;
use crate::notes::{NOTE, missing_nine};
use crate::support::*;

fn signed_in(team: &Team, user: &str, is_phone: bool) -> Chromium {
    let browser = Chromium::start(is_phone);
    browser.go(&team.url);
    browser.fill("[name=username]", user);
    browser.fill("[name=password]", PASSWORD);
    browser.press("form.card button, .narrow form button");
    browser.until("Sign out");
    browser
}

/// No page may be wider than the screen.
fn tour(browser: &Chromium, team: &Team, paths: &[&str], state: &str) {
    for path in paths {
        browser.go(&format!("{}{path}", team.url));
        browser.screenshot(&format!(
            "console-{state}{}",
            path.split('/').take(3).map(|part| &part[..part.len().min(9)]).collect::<Vec<_>>().join("-")
        ));
        assert_eq!(
            browser.eval("document.documentElement.scrollWidth <= document.documentElement.clientWidth"),
            true,
            "{path}"
        );
    }
}

#[test]
#[ignore = "needs Chromium"]
fn two_users_notes_become_a_lesson_in_the_published_skill() {
    let team = Team::start(TWO_ENVIRONMENTS, missing_nine);
    let mia = team.member("mia", "--admin");
    let browser = signed_in(&team, "mia", false);
    tour(&browser, &team, &PAGES, "empty");
    team.with_plugin(SHOP);
    mia.piped("app import - --confirm", "name,owner,type,repo\nshop,frontend,web,git.example.com/alice/shop\n")
        .success();
    let [mut ann, mut bob] = ["ann", "bob"].map(|user| team.member(user, "--group dev"));
    ann.set("CLAUDE_CODE_SESSION_ID", "one");
    bob.set("CODEX_THREAD_ID", "two");
    let mut trace = String::new();
    for (home, problem) in [(&ann, "Archived items answer 404"), (&bob, "The item was archived, so 404")] {
        home.ok("skills show shop");
        home.ok("shop add --title Boots --env test --confirm");
        trace = home.json("shop get 9 --intent 'Check the stock before the sale'").envelope()["meta"]["trace"]
            .as_str()
            .unwrap()
            .to_owned();
        home.ok(&format!("{NOTE} --problem '{problem}' --fix 'Ask the owner to restore it'"));
    }
    bob.ok("skills install --host codex");

    browser.go(&format!("{}/proposals", team.url));
    browser.press("td a");
    browser.until("The item was archived");
    browser.screenshot("console-full-proposal-open");
    browser.eval("document.querySelector('textarea').value = 'The item is archived. Ask its owner to restore it.'");
    browser.press("button[value=approve]");
    browser.until("enact proposal pull");
    let listed = mia.json("proposal list");
    mia.package("shop", "1.1.0", SHOP);
    mia.ok(&listed.next(0));
    mia.ok("plugin publish ./shop --confirm");
    team.confirmed(&mia, "mia", "plugin promote shop").success();

    let lesson = "- When `shop get` fails with `not_found`: The item is archived. Ask its owner to restore it.";
    eventually("the installed skill holds it", || {
        bob.read(".agents/skills/shop/SKILL.md").contains(lesson).then_some(())
    });
    bob.ok("shop get 1");
    bob.ok("trace list");
    let proposal = format!("/proposals/{}", listed.success()["items"][0]["id"].as_str().unwrap());
    browser.go(&format!("{}{proposal}", team.url));
    browser.until("The error has become rarer. Before: 2/2 · After: 0/1");

    let trace = format!("/traces/{trace}");
    let all = [&PAGES[..], &["/catalog/shop", &trace, &proposal]].concat();
    tour(&browser, &team, &all, "full");
    let phone = signed_in(&team, "mia", true);
    phone.press("a[lang=zh-Hans]");
    phone.until("仪表盘");
    tour(&phone, &team, &all, "phone");
    assert!(phone.text().contains("这个错误变少了"));
}

#[test]
#[ignore = "needs Chromium"]
fn the_plugin_builder_leads_from_a_description_to_a_working_command() {
    let team = Team::start(TWO_ENVIRONMENTS, echo);
    let mia = team.member("mia", "--group platform");
    let operation = |summary: &str| json!({"summary": summary, "responses": {"200": {"description": "OK"}}});
    let paths = json!({"/items": {"get": operation("List items"), "post": operation("Add an item")}, "/items/purge": {"post": operation("Purge items")}});
    let description = json!({"openapi": "3.0.0", "info": {"title": "Stock", "version": "1"}, "paths": paths});
    let browser = signed_in(&team, "mia", false);
    browser.go(&format!("{}/builder", team.url));
    browser.fill("[name=description]", mia.write("stock.json", description.to_string()).to_str().unwrap());
    browser.fill("[name=name]", "stock");
    browser.fill("[name=system]", "shop");
    browser.press("#post button");
    browser.until("Purge items");

    browser.press("[name=use2]");
    browser.eval("(post.name0.value = 'all', post.name1.value = 'all', post.risk1.value = 'high')");
    browser.press("button[value=check]");
    browser.until("Two commands are named `all`");
    browser.eval("post.name1.value = 'add'");
    browser.press("button[value=check]");
    browser.until("It is admitted");
    browser.screenshot("console-full-builder-pick");
    let form = browser.eval("new URLSearchParams(new FormData(post)).toString()");
    let archive = team.browser("mia").post("/builder/finish", &format!("{}&do=download", form.as_str().unwrap()));
    mia.write("stock.tar", archive.text);
    assert_eq!(mia.shell("tar xf stock.tar && enact plugin test ./stock").exit, 0);
    browser.press("button[value=publish]");
    browser.until("stock 1.0.0");

    mia.ok("stock all --env test");
    assert_eq!(team.system.lines(), ["GET /test/items"]);
    let commands = mia.ok("describe stock")["commands"].clone();
    assert_eq!((&commands[1]["name"], &commands[1]["risk"], commands.get(2)), (&json!("add"), &json!("high"), None));
}
