use serde_json::json;

use super::nomad::Nomad;
use super::npm::confirmed;
use crate::support::*;

#[test]
#[ignore = "needs Nomad"]
fn settings_on_nomad_are_never_written_over_another_change() {
    let (nomad, mut home) = (Nomad::start(), Home::new());
    home.git("git init -q api; git -C api remote add origin git@git.example.com:be/api.git");
    home.cwd = home.path("api");
    home.piped(&format!("system add nomad --url {} --secret-stdin", nomad.url), &nomad.token).success();
    home.ok("plugin install config");
    home.piped("app import - --confirm", "name,repo,bindings.nomad\napi,git.example.com/be/api,api\n").success();
    let held = || nomad.get("/var/nomad/jobs/api")["Items"].clone();
    let revision = || home.ok("config get")["revision"].as_u64().unwrap();

    assert_eq!(revision(), 0);
    confirmed(&home, "config set LOG_LEVEL=info DB_PASSWORD=test-pass-1 --revision 0");
    let read = home.ok("config get");
    assert_eq!((&read["settings"], &read["hidden"]), (&json!({"LOG_LEVEL": "info"}), &json!(["DB_PASSWORD"])));
    assert!(
        !home
            .json(&format!("config set DB_PASSWORD=test-pass-2 --revision {} --dry-run", revision()))
            .stdout
            .contains("test-pass")
    );
    assert_eq!(home.json("config get").envelope()["meta"]["masked"], 1);
    assert_eq!(confirmed(&home, "config get --reveal")["settings"]["DB_PASSWORD"], "test-pass-1");
    for change in ["set LOG_LEVEL=debug", "unset LOG_LEVEL"] {
        let preview = home.ok(&format!("config {change} --revision {} --dry-run", revision()));
        assert_eq!(preview["requests"][0]["body"]["Items"]["DB_PASSWORD"], "[masked]");
    }

    // Someone else's change arrives while this one awaits its confirmation.
    let set = format!("config set LOG_LEVEL=debug --revision {}", revision());
    let run = home.json(&set).open_run("awaiting_confirmation");
    let theirs = json!({"LOG_LEVEL": "info", "DB_PASSWORD": "test-pass-1", "POOL_SIZE": "20"});
    nomad.api("PUT /var/nomad/jobs/api", json!({"Items": theirs}));
    home.decide(&run, "confirm");
    let overtaken = home.json(&format!("run wait {run}"));
    overtaken.failure(1, "expired");
    assert!(!overtaken.stdout.contains("test-pass-1"));
    home.json(&set).failure(4, "conflict");
    assert_eq!(held(), theirs);

    assert_eq!(
        home.ok(&format!("config diff --settings '{}'", theirs.to_string().replace("info", "debug")))["differences"],
        json!([{"key": "LOG_LEVEL", "live": "info", "other": "debug"}])
    );
    confirmed(&home, &format!("config set LOG_LEVEL=debug --revision {}", revision()));
    confirmed(&home, &format!("config unset DB_PASSWORD --revision {}", revision()));
    assert_eq!(held(), json!({"LOG_LEVEL": "debug", "POOL_SIZE": "20"}));
}

/// A user of the `config` plugin who holds this token, with no app.
fn user(nomad: &Nomad, token: &str) -> Home {
    let home = Home::new();
    home.piped(&format!("system add nomad --url {} --secret-stdin", nomad.url), token).success();
    home.ok("plugin install config");
    home
}

#[test]
#[ignore = "needs Nomad"]
fn settings_are_read_and_written_in_the_namespace_of_their_job() {
    let nomad = Nomad::start();
    nomad.deploy("api", "shop");
    let home = user(&nomad, &nomad.token);
    let namesake = json!({"LOG_LEVEL": "warn"});
    nomad.api("PUT /var/nomad/jobs/api", json!({"Items": namesake}));
    let held = || nomad.get("/var/nomad/jobs/api?namespace=shop")["Items"].take();

    confirmed(&home, "config set LOG_LEVEL=info POOL_SIZE=10 --revision 0 --job api --namespace shop");
    assert_eq!(held(), json!({"LOG_LEVEL": "info", "POOL_SIZE": "10"}));

    home.piped("app import - --confirm", "name,bindings.nomad,bindings.nomad_namespace\napi,api,shop\n").success();
    let read = home.ok("config get --app api");
    assert_eq!(read["settings"], held());
    confirmed(&home, &format!("config unset POOL_SIZE --revision {} --app api", read["revision"]));
    assert_eq!(held(), json!({"LOG_LEVEL": "info"}));
    // What `config get --output` saves is the answer's data, with no envelope.
    assert_eq!(
        home.ok(&format!("config diff --settings '{read}' --app api"))["differences"],
        json!([{"key": "POOL_SIZE", "live": null, "other": "10"}])
    );

    home.json("config get --app api --namespace default").failure(4, "app_mismatch");
    home.json("config set A=1 --revision 0 --job worker --namespace shop").failure(1, "not_found");
    assert_eq!(nomad.get("/var/nomad/jobs/api")["Items"], namesake);
}

#[test]
#[ignore = "needs Nomad"]
fn a_job_that_is_not_there_never_passes_for_one_without_settings() {
    let nomad = Nomad::start();
    nomad.deploy("worker", "shop");
    let home = user(&nomad, &nomad.token);
    for line in ["get", "diff --settings '{}'", "set A=1 --revision 0", "unset A --revision 0"] {
        let error = home.json(&format!("config {line} --job worker")).failure(1, "not_found");
        assert_eq!(error["message"], "Nomad has no job worker in namespace default", "{line}");
    }
    assert_eq!(nomad.get("/vars?namespace=*"), json!([]));

    // A token for variables alone still works, and is told what could not be checked.
    let rules = r#"namespace "default" { variables { path "*" { capabilities = ["read"] } } }"#;
    nomad.api("POST /acl/policy/variables", json!({"Name": "variables", "Rules": rules}));
    let token = nomad.api("POST /acl/token", json!({"Type": "client", "Policies": ["variables"]}));
    let unchecked = user(&nomad, token["SecretID"].as_str().unwrap()).json("config get --job worker");
    unchecked.success();
    assert!(unchecked.envelope()["meta"]["warnings"].to_string().contains("cannot tell"), "{unchecked:?}");
}

#[test]
#[ignore = "needs Nomad"]
fn the_last_setting_is_removed_unless_someone_has_added_another() {
    let nomad = Nomad::start();
    let home = user(&nomad, &nomad.token);
    let unset = |keys: &str| {
        format!("config unset {keys} --job api --revision {}", nomad.get("/var/nomad/jobs/api")["ModifyIndex"])
    };
    nomad.api("PUT /var/nomad/jobs/api", json!({"Items": {"LOG_LEVEL": "info"}}));
    home.json(&unset("LOG_LEVEL POOL_SIZE")).failure(1, "not_found");

    let run = home.json(&unset("LOG_LEVEL")).open_run("awaiting_confirmation");
    let theirs = json!({"LOG_LEVEL": "info", "POOL_SIZE": "20"});
    nomad.api("PUT /var/nomad/jobs/api", json!({"Items": theirs}));
    home.decide(&run, "confirm");
    home.json(&format!("run wait {run}")).failure(1, "expired");
    assert_eq!(nomad.get("/var/nomad/jobs/api")["Items"], theirs);

    assert_eq!(confirmed(&home, &unset("LOG_LEVEL POOL_SIZE"))["revision"], 0);
    assert_eq!(nomad.find("/var/nomad/jobs/api"), None);
    assert_eq!(home.ok("config get --job api")["settings"], json!({}));
}
