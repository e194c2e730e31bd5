//! The console's pages, without a browser.

use crate::notes::{NOTE, missing_nine};
use crate::support::*;

pub const PAGES: [&str; 8] = ["/", "/dashboard", "/traces", "/catalog", "/builder", "/apps", "/proposals", "/audit"];
const HOSTILE: &str = "=1+1\"><script>alert(1)";

#[test]
fn hostile_text_stays_text_on_every_page_and_in_every_export() {
    let (mut home, _system) = shop(SHOP, missing_nine);
    let quoted = shlex::try_quote(HOSTILE).unwrap();
    home.set("ENACT_CONVERSATION", HOSTILE);
    home.install("shop", &SHOP.replace("Drop an item", &format!("'{HOSTILE}'"))).success();
    home.piped(
        "app import - --confirm",
        serde_json::json!([{"name": "shop", "owner": HOSTILE, "bindings": {"id": HOSTILE}}]).to_string(),
    )
    .success();
    home.ok(&format!("{NOTE} --problem {quoted} --fix {quoted}"));
    (0..2).for_each(|_| drop(home.json("shop get 9")));
    let asked = home.json(&format!("shop drop 1 --note {quoted} --intent {quoted}"));
    let browser = Browser::signed_in(&home.link_for(&asked.run()));
    let proposal = home.ok("proposal list")["items"][0]["id"].as_str().unwrap().to_owned();
    let query: String = url::form_urlencoded::byte_serialize(HOSTILE.as_bytes()).collect();
    let holding = [
        format!("/traces/{}", asked.envelope()["meta"]["trace"].as_str().unwrap()),
        format!("/proposals/{proposal}"),
        format!("/traces?user={query}"),
        "/catalog/shop".into(),
        "/apps".into(),
    ];

    for path in holding.iter().map(String::as_str).chain(PAGES) {
        let page = browser.get(path);
        assert!(
            page.status == 200 && !page.text.contains("<script>alert") && !page.text.contains("1\">&"),
            "{path}: {}",
            page.text
        );
        assert!(!page.text.contains(">null<"), "{path}");
        assert!(page.text.contains("&#60;script&#62;") || PAGES.contains(&path), "{path}");
    }
    let export = browser.get("/apps?format=csv").text;
    assert!(export.contains(r#""shop","'=1+1""><script>"#), "{export}");
    assert!(browser.get("/audit?format=csv").text.lines().count() > 3);
}

#[test]
fn every_label_has_its_chinese_and_an_unmarked_skill_is_not_called_unused() {
    let (home, _system) = shop(SHOP, missing_nine);
    home.ok("skills show plan");
    let failed = home.json("shop get 9").envelope();
    let browser = Browser::signed_in(&home.link_for(&home.json("shop drop 1").run()));
    home.ok("trace list");
    let skills = browser.get("/dashboard").text;
    let uses = |name: &str| {
        skills
            .rsplit_once(&format!("<code>{name}</code>"))
            .unwrap()
            .1
            .split("<td class=\"number\">")
            .nth(1)
            .unwrap()
            .split('<')
            .next()
            .unwrap()
            .to_owned()
    };
    assert_eq!(["shop", "plan", "grill"].map(uses), ["2", "1", "not measured"]);

    let trace = format!("/traces/{}", failed["meta"]["trace"].as_str().unwrap());
    for path in PAGES.into_iter().chain(["/catalog/shop", &trace]) {
        let page = Browser::send(browser.request("GET", path).header("accept-language", "zh-CN,zh;q=0.9")).text;
        for tag in ["<th ", "<h2", "<dt", "<label", "<button", "<option"] {
            let labels = page.split(tag).skip(1).map(|rest| rest.split_once('>').unwrap().1.split('<').next().unwrap());
            assert_eq!(
                labels.filter(|label| label.is_ascii() && !label.is_empty()).collect::<Vec<_>>(),
                [""; 0],
                "{path}"
            );
        }
    }
}

#[test]
fn a_risk_is_raised_on_the_page_and_lowering_it_needs_a_confirmation() {
    let team = Team::start(TWO_ENVIRONMENTS, echo);
    let root = team.with_plugin(&format!("{SHOP}\n  find:\n    summary: Find\n    request: POST /search\n"));
    team.member("bob", "");
    let (browser, form) = (team.browser("root"), "api=POST+%2Fitems&set=");
    assert!(browser.get("/catalog/shop").text.contains("It is named as a query"));
    assert_eq!(team.browser("bob").post("/catalog/shop", &format!("{form}high")).status, 403);
    assert!(!team.browser("bob").get("/catalog/shop").text.contains("Who calls"));
    assert_eq!(browser.post("/catalog/shop", &format!("{form}high")).headers["location"], "/catalog/shop");
    root.json("shop add --title x --env test --confirm").open_run("awaiting_confirmation");
    assert!(
        browser.post("/catalog/shop", &format!("{form}declared")).headers["location"]
            .to_str()
            .unwrap()
            .starts_with("/confirm/r_")
    );
}
