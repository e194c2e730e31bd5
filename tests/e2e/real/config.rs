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
    overtaken.failure(1, "system_error");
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
