use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn a_mistake_is_reported_with_file_line_and_cause_and_changes_nothing() {
    let (home, _system) = shop(SHOP, echo);
    let refused = home.install("shop", "\n  get:\n    summary: Get\n    request: GET /a\n    rsik: high\n");
    assert!(
        refused.message().ends_with("shop/plugin.yaml:9: commands.get.rsik: unknown key; did you mean `risk`?"),
        "{refused:?}"
    );
    home.ok("shop get 1");
    assert!(home.install("run", SHOP).message().contains("one of Enact's own commands"));
    home.install("shop", SHOP).success();
    std::fs::remove_file(home.path("shop/SKILL.md")).unwrap();
    assert_eq!(home.json("plugin install ./shop").message(), "./shop has no SKILL.md");
}

#[test]
fn plugins_are_listed_described_and_removed() {
    let (home, _system) = shop(SHOP, echo);
    assert_eq!(
        home.ok("describe shop")["commands"][2],
        json!({"name": "drop", "summary": "Drop an item", "risk": "high"})
    );
    let full = home.ok("describe shop --full")["commands"][1].clone();
    assert_eq!(
        (&full["requests"], &full["args"]["required"], &full["args"]["properties"]["pull_id"]["type"]),
        (&json!(["POST /items"]), &json!(["title"]), &json!("integer"))
    );
    assert_eq!(
        home.ok("plugin show shop")["apis"][1],
        json!({"system": "shop", "api": "POST /items", "effect": "write", "risk": "medium"})
    );
    assert_eq!(home.ok("plugin list --fields name,installed")["items"][0], json!({"name": "shop", "installed": true}));
    assert!(home.human("skills show shop").stdout.starts_with("---\nname: shop"));
    home.ok("plugin remove shop");
    home.json("shop get 1").failure(2, "unknown_command");
    home.ok(&home.json("issue list").next(0));
    home.ok("issue list --help");
}

#[test]
fn lowering_a_risk_needs_the_page_even_after_the_plugin_is_removed() {
    let (home, system) = shop(SHOP, echo);
    let with_risk = |risk: &str| format!("\n  add:\n    summary: Add\n    request: POST /items\n    risk: {risk}\n");
    home.install("strict", &with_risk("high")).success();
    home.json("shop add --title x --confirm").open_run("awaiting_confirmation");
    home.ok("plugin remove strict");

    let run = home.install("lax", &with_risk("medium")).open_run("awaiting_confirmation");
    home.json("lax add --confirm").failure(2, "unknown_command");
    let browser = Browser::signed_in(&home.link_for(&run));
    assert!(browser.get(&format!("/confirm/{run}")).text.contains("<del>write, high</del> → <ins>write, medium</ins>"));
    browser.post(&format!("/confirm/{run}"), "decision=confirm");
    home.ok("lax add --confirm");
    assert_eq!(system.writes(), ["POST /items"]);
}

#[test]
fn a_risk_or_effect_below_the_starting_rule_needs_the_page() {
    let home = Home::new();
    for (index, below) in [
        "DELETE /a\n    risk: medium",
        "POST /search\n    effect: read",
        "POST /deploy\n    risk: { test: medium, default: high }",
    ]
    .iter()
    .enumerate()
    {
        home.install(&format!("p{index}"), &format!("\n  go:\n    summary: Go\n    request: {below}\n"))
            .open_run("awaiting_confirmation");
    }
}

#[test]
fn a_package_holds_only_what_is_inside_its_folder() {
    let (home, _system) = shop(SHOP, echo);
    std::os::unix::fs::symlink(home.write("private", "key"), home.path("shop/notes.md")).unwrap();
    assert!(home.json("plugin install ./shop").message().contains("symbolic link"));
}

/// Starts `plugin mock`, and gives its address.
pub fn mock(home: &Home, source: &str) -> (Running, String) {
    let mut mock = Running(home.start(&format!("plugin mock {source}")));
    let line = BufReader::new(mock.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let url = serde_json::from_str::<Value>(&line).unwrap()["data"]["url"]
        .as_str()
        .unwrap_or_else(|| panic!("{line}"))
        .to_owned();
    (mock, url)
}

#[test]
fn the_mock_answers_from_the_examples_page_by_page() {
    let home = Home::new();
    let commands = "
  get:
    summary: Get
    args: { id: { positional: true } }
    request: GET /items/{id}
    examples: [{ args: { id: a }, reply: { body: { n: 1 } } }, { args: { id: b }, reply: { status: 404, body: gone } }]
  list:
    summary: List
    request: GET /items
    pages: { page: { param: page } }
    examples: [{ reply: [{ body: [1, 2] }, { body: [3] }] }]
";
    home.install("shop", commands).success();
    let (_mock, url) = mock(&home, "./shop --log requests");
    home.ok(&format!("system add shop --url {url}"));
    assert_eq!(home.ok("shop get a"), json!({"n": 1}));
    assert_eq!(home.json("shop get b").message(), "shop answered 404: gone");
    for _ in 0..2 {
        assert_eq!(home.ok("shop list"), json!({"items": [1, 2, 3]}));
    }
    assert_eq!(
        home.read("requests").lines().next(),
        Some(r#"{"method":"GET","path":"/items/a","query":[],"body":null}"#)
    );
}
