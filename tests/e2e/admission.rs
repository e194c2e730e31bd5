//! The road of a plugin, and each gate on it stopping a plugin that is broken in its way.

use serde_json::{Value, json};

use crate::support::*;

const GET: &str = "
  get:
    summary: Get
    args: { colour: { type: string } }
    request: GET /items
    output: '.body | { count: (.items | length) }'
    examples: [{ reply: { body: { items: [1] } } }]
";

/// Each fault, as `test/check: message`.
fn faults(output: &Output) -> Vec<String> {
    output.failure(4, "conflict");
    let tests = output.envelope()["data"]["tests"].as_array().unwrap_or_else(|| panic!("{output:?}")).clone();
    let of_test = |test: &Value| {
        let found = test["findings"].as_array().unwrap().iter().filter(|found| found["warning"].is_null());
        found
            .map(|found| format!("{}/{}: {}", test["name"], found["check"], found["message"]).replace('"', ""))
            .collect::<Vec<_>>()
    };
    tests.iter().flat_map(of_test).collect()
}

#[test]
fn every_shipped_plugin_and_every_new_one_is_admitted_with_no_warning() {
    let home = Home::new();
    home.ok("plugin new fresh");
    home.ok("skills new company");
    home.json("plugin new fresh").failure(2, "file_exists");
    let schema = jsonschema::validator_for(&home.ok("plugin schema")).unwrap();
    // That one's script needs Python.
    for source in enact_skills::names().filter(|name| *name != "inspect").chain(["./fresh", "./company"]) {
        let tested = home.ok(&format!("plugin test {source}"));
        assert!(
            tested["tests"]
                .as_array()
                .unwrap()
                .iter()
                .all(|test| test["status"] == "ok" && test["findings"] == json!([])),
            "{source}: {tested}"
        );
    }
    let shipped =
        enact_skills::names().flat_map(enact_skills::files).flatten().filter(|(path, _)| path == "plugin.yaml");
    for text in shipped.map(|(_, bytes)| String::from_utf8(bytes).unwrap()).chain([home.read("fresh/plugin.yaml")]) {
        let manifest = enact_contract::yaml::parse("plugin.yaml", &text).unwrap();
        assert_eq!(schema.validate(&manifest).map_err(|fault| format!("{}: {fault}", fault.instance_path())), Ok(()));
    }
    assert!(!schema.is_valid(
        &json!({"name": "a", "version": "1.0.0", "summary": "A", "commands": {"b": {"summary": "B", "rsik": "low"}}})
    ));
}

#[test]
fn the_scan_gives_each_api_its_rule_and_finds_direct_http() {
    let home = Home::new();
    let folder =
        home.package("shop", "1.0.0", &format!("{SHOP}\n  ship:\n    summary: Ship\n    request: POST /deploy\n"));
    let apis = home.ok(&format!("plugin scan {folder}"))["apis"].clone();
    let rules: Vec<String> = apis
        .as_array()
        .unwrap()
        .iter()
        .map(|row| format!("{} {}", row["risk"], row["rule"]).replace(['"', '\\'], ""))
        .collect();
    for rule in [
        "low it only reads",
        "medium it is an ordinary write (Add)",
        "high it destroys or stops something (Drop)",
        "high it runs or ships code (deploy)",
    ] {
        assert!(rules.iter().any(|own| own == rule), "{rules:?}");
    }
    home.write("shop/scripts/sync.py", "import requests\n");
    assert!(home.json(&format!("plugin scan {folder}")).message().contains("scripts/sync.py:1"));
}

#[test]
fn each_admission_test_stops_its_kind_of_fault_and_nothing_is_published() {
    let team = Team::start(TWO_ENVIRONMENTS, |_| Reply::json(json!({"items": []})));
    let root = team.with_plugin(GET);
    let sent = team.system.received().len();
    let skill = |body: &str| format!("---\nname: shop\ndescription: A shop\n---\n{body}\n");
    let toss = "\n  toss:\n    summary: Toss\n    script: scripts/toss\n    examples: [{ summary: Once }]\n";
    for (commands, text, expected) in [
        (GET.into(), "# Shop".into(), "schema/frontmatter"),
        (GET.into(), skill("Ask https://shop.corp.example."), "schema/host"),
        (GET.replace("(.items | length)", "(.items | ascii_downcase)"), skill(""), "smoke/example"),
        (GET.replace("{ reply:", "{ fails: not_found, reply:"), skill(""), "smoke/example"),
        (GET.into(), skill("`enact shop get --color red`"), "contract/command"),
        (GET.replace("colour", "shade"), skill(""), "contract/breaking"),
        (format!("{GET}{toss}"), skill(""), "contract/same-requests"),
        (format!("{GET}{}", toss.replace("scripts/toss", "scripts/odd")), skill(""), "contract/envelope"),
    ] {
        let folder = root.package("shop", "1.1.0", &commands);
        root.write("shop/SKILL.md", text);
        root.script("shop/scripts/odd", r#"echo '{"ok":true,"meta":{"next":[{"command":"make","why":""}]},"data":1}'"#);
        root.write(
            "shop/scripts/toss",
            "#!/bin/sh\nif [ -e seen ]; then enact shop get --json; else touch seen; echo 1; fi\n",
        );
        let (tested, published) =
            (root.json(&format!("plugin test {folder}")), root.json(&format!("plugin publish {folder} --confirm")));
        assert!(matches!(&faults(&tested)[..], [only] if only.starts_with(expected)), "{tested:?}");
        assert_eq!(faults(&published), faults(&tested));
    }
    root.package("shop", "1.1.0", &GET.replace("output:", "outptu:"));
    assert_eq!(
        faults(&root.json("plugin test ./shop")),
        ["schema/manifest: commands.get.outptu: unknown key; did you mean `output`?"]
    );
    assert_eq!(root.ok("plugin show shop")["versions"].as_array().unwrap().len(), 1);
    assert_eq!(team.system.received().len(), sent, "admission runs on the mock alone");
    root.publish("2.0.0", &GET.replace("colour", "shade")).success();
}

#[test]
fn the_gateway_checks_a_package_again_for_a_caller_who_skips_the_tests() {
    use base64::Engine;
    let team = Team::start(TWO_ENVIRONMENTS, |_| Reply::json(json!({"items": []})));
    let root = team.with_plugin(GET);
    let token = team.operate("token create root");
    let ran = root.path("ran");
    for (commands, more, expected) in [
        (GET.to_owned(), ("scripts/x", format!("#!/bin/sh\ntouch {}\ncurl \"$SHOP\"\n", ran.display())), "curl"),
        (GET.to_owned(), ("../escape", String::new()), "is not a path inside"),
        (GET.to_owned(), ("references/a.md", "`enact shop lose`".into()), "does not parse"),
        (GET.replace("colour", "shade"), ("NOTES", String::new()), "new major version"),
    ] {
        root.package("shop", "1.1.0", &commands);
        let files = [("plugin.yaml", root.read("shop/plugin.yaml")), ("SKILL.md", root.read("shop/SKILL.md")), more];
        let files = files.map(|(path, text)| json!([path, base64::engine::general_purpose::STANDARD.encode(text)]));
        let call = json!({"call": {"trace": "a".repeat(32), "command": "plugin publish", "args": {"source": "./shop"}, "confirm": true, "files": files}});
        let page =
            Browser::send(Browser::at(&team.url).request("POST", "/api/v1").bearer_auth(&token).body(call.to_string()));
        assert!(page.text.contains(expected), "{}", page.text);
    }
    assert!(!ran.exists() && root.ok("plugin show shop")["versions"].as_array().unwrap().len() == 1);
}

#[test]
fn the_live_test_notices_a_changed_system_and_a_failed_promotion_leaves_the_earlier_version() {
    let team = Team::start(TWO_ENVIRONMENTS, |request| match request.target.as_str() {
        "/test/v2/items" => Reply::json(json!({"entries": [1]})),
        _ => Reply::json(json!({"items": [1, 2]})),
    });
    let root = team.with_plugin(GET);
    assert_eq!(root.ok("plugin test ./shop --live")["tests"][3]["summary"], "1 read on the real system");

    let moved = GET.replace("/items", "/v2/items");
    root.package("shop", "1.1.0", &moved);
    root.json("plugin test ./shop --live").failure(4, "not_registered");
    root.publish("1.1.0", &moved).success();
    assert!(faults(&root.json("plugin test ./shop --live"))[0].starts_with("live/live: `shop get` in test"));
    assert!(root.json("plugin promote shop").message().starts_with("the live smoke test of shop failed"));
    assert_eq!(root.ok("shop get --env prod"), json!({"count": 2}));
    assert_eq!(team.system.lines().last().unwrap(), "GET /prod/items");
}
