use serde_json::Value;

use super::chromium::Chromium;
use super::gitea::Gitea;
use super::try_api;

#[test]
#[ignore = "needs Gitea and Chromium"]
fn giteas_own_description_imports_and_a_release_asset_goes_up_and_comes_down() {
    let (gitea, browser) = (Gitea::start(), Chromium::start(false));
    let home = gitea.user();
    home.write("swagger.json", try_api(&gitea.url, "", "GET /swagger.v1.json", Value::Null).unwrap().to_string());
    gitea.add_to(&home, "");
    let imported = home.json("plugin import ../swagger.json --name gitea --system gitea");
    home.ok(&imported.next(0));
    let confirmed = |line: &str| {
        let run = home.json(line).open_run("awaiting_confirmation");
        browser.decide(&home, &run, "confirm");
        home.ok(&format!("run wait {run}"))["result"].take()
    };
    let release = confirmed("gitea release create alice shop --tag-name v1.0.0 --target-commitish main")["id"].take();

    let bytes: Vec<u8> = (0..3_000_000u32).map(|index| (index.wrapping_mul(2_654_435_761) >> 24) as u8).collect();
    home.write("build/应用 1.zip", &bytes);
    let upload = home.ok("search upload release attachment")["items"][0]["command"].take();
    let asset =
        confirmed(&format!("{} alice shop {release} --attachment '../build/应用 1.zip'", upload.as_str().unwrap()));
    browser.screenshot("upload-done");
    assert_eq!((&asset["name"], &asset["size"]), (&"应用 1.zip".into(), &bytes.len().into()));

    let saved = home.ok(&format!("gitea release download-asset alice shop {release} {}", asset["id"]));
    assert!(saved["path"] == "应用 1.zip" && std::fs::read(home.path("shop/应用 1.zip")).unwrap() == bytes, "{saved}");
    assert!(browser.text().contains(saved["sha256"].as_str().unwrap()));

    home.ok("gitea repo get-raw alice shop README.md --output raw.md");
    assert_eq!(home.read("shop/raw.md"), home.read("shop/README.md"));
    assert_eq!(home.ok("gitea release list alice shop --fields tag_name")["items"][0]["tag_name"], "v1.0.0");
}
