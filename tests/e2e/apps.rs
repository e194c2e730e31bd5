use serde_json::{Value, json};

use crate::support::*;

const CSV: &str = "name,owner,type,repos,bindings.release\nshop,web,web,git@git.example.com:fe/shop.git,812\npay,payments,service,https://git.example.com/be/pay,900\n";
const GROUPS: &str =
    "apiVersion: backstage.io/v1alpha1\nkind: Group\nmetadata: { name: frontend }\nspec: { children: [web] }\n";

fn names(home: &Home, flags: &str) -> Value {
    home.ok(&format!("app {flags} --jq '[.items[].name]'"))
}

#[test]
fn an_import_is_a_write_that_shows_its_difference_and_can_be_repeated() {
    let home = Home::new();
    home.write("catalog/apps.csv", CSV);
    home.write("catalog/groups.yaml", GROUPS);
    home.json("app import catalog").failure(4, "confirmation_required");
    assert_eq!(home.ok("app import catalog --dry-run")["changes"][2]["what"], "app shop");
    assert_eq!(names(&home, "list"), json!([]));

    let imported = home.json("app import catalog --confirm");
    assert_eq!(imported.success()["added"], 2);
    assert_eq!(
        imported.envelope()["meta"]["warnings"],
        json!(["unknown owners, which are no group or member of one: payments (1 app)"])
    );
    assert_eq!(home.ok("app import catalog --confirm")["unchanged"], 2);
    assert_eq!(home.ok("app import catalog --dry-run")["changes"], Value::Null);
}

#[test]
fn an_import_is_atomic_and_a_changed_owner_needs_the_page() {
    let home = Home::new();
    home.piped("app import - --confirm", format!("{CSV}bad,x,x,/not/a/repo,1\n")).failure(2, "invalid_argument");
    assert_eq!(names(&home, "list"), json!([]));
    home.piped("app import - --confirm", CSV).success();
    let run =
        home.piped("app import - --confirm", "name,owner\nnew,web\nshop,payments\n").open_run("awaiting_confirmation");
    assert_eq!(names(&home, "list"), json!(["pay", "shop"]));
    home.decide(&run, "confirm");
    assert_eq!(names(&home, "find --owner payments"), json!(["pay", "shop"]));
    assert_eq!(home.ok("app show shop")["bindings"], json!({"release": "812"}));
}

#[test]
fn find_looks_up_in_reverse() {
    let home = Home::new();
    home.write("apps.csv", CSV);
    home.write("groups.yml", GROUPS);
    home.ok("app import apps.csv groups.yml --confirm");
    for flags in [
        "812",
        "release=812",
        "--repo fe/shop",
        "--repo https://git.example.com/FE/shop.git",
        "--owner web",
        "--group frontend",
    ] {
        assert_eq!(names(&home, &format!("find {flags}")), json!(["shop"]), "{flags}");
    }
    for flags in ["other=812", "--repo hop", "--owner frontend", "900 --group frontend"] {
        assert_eq!(names(&home, &format!("find {flags}")), json!([]), "{flags}");
    }
}

#[test]
fn real_backstage_catalogs_import() {
    let Some(samples) = samples("backstage") else { return };
    let home = Home::new();
    let imported = home.json(&format!("app import {} --confirm", samples.display()));
    assert_eq!(imported.success(), json!({"added": 319, "updated": 0, "unchanged": 0, "groups": 18}));
    let warnings = imported.envelope()["meta"]["warnings"].to_string();
    assert!(
        warnings.contains("unspecified (91 apps)")
            && warnings.contains("team-phoenix is defined twice")
            && !warnings.contains("team-phoenix ("),
        "{warnings}"
    );
    assert_eq!(names(&home, "find --repo git@github.com:giantswarm/akv2k8s-app.git"), json!(["akv2k8s"]));

    home.piped("app import - --confirm", "name,owner\ntickets,team-d\n").success();
    assert_eq!(names(&home, "find --group acme-corp"), json!(["tickets"]));
    assert!(
        home.json(&format!("app import {}/acme/org.yaml --dry-run", samples.display()))
            .stdout
            .contains("points at 7 files that you did not give")
    );
}
