use ring::hmac;
use serde_json::{Value, json};
use sqlx::Connection;

use crate::support::*;
use crate::writes::{holding, until_written};

/// What someone with access to the database file alone can do.
fn tamper(team: &Team, statements: &'static str) {
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let mut database =
            sqlx::SqliteConnection::connect(team.site.path("data/gateway.db").to_str().unwrap()).await.unwrap();
        sqlx::raw_sql(statements).execute(&mut database).await.unwrap();
    });
}

#[test]
fn a_broken_config_is_refused_with_line_and_cause_and_the_old_one_stays_in_force() {
    let team = Team::start(TWO_ENVIRONMENTS, echo);
    let root = team.with_plugin(SHOP);
    let mistakes = [
        ("[systems.shop]\nurl = 'SYSTEM'\nraed = []", "gateway.toml:3: unknown field `raed`"),
        (
            "[systems.shop]\nurl = 'SYSTEM'\nauth = { kind = 'bearer', secret = 'hunter2' }",
            "gateway.toml:3: a secret is given as",
        ),
        (
            "[systems.shop]\nurl = 'SYSTEM'\nauth = { kind = 'login', request = 'POST /in', per_user = true }",
            "gateway.toml:3: auth of kind `login` needs either `cookie` or `token`",
        ),
        ("\npublic_url = 'http://enact.example.com'", "gateway.toml:2: plain HTTP is refused"),
        (
            "[oidc]\nissuer = 'https://id.example.com'\nclient_id = 'enact'",
            "gateway.toml:1: missing field `allow_groups`",
        ),
    ];
    for (settings, cause) in mistakes {
        team.configure(settings);
        let answer = root.json("shop get 1");
        assert!(answer.exit == 0 && answer.stdout.contains(cause) && !answer.stdout.contains("hunter2"), "{answer:?}");
        assert!(team.try_operate("check").stderr.contains(cause) && team.site.read("log").contains(cause));
        team.operate("user enable root");
    }
    std::fs::remove_file(team.site.path("data/gateway.toml")).unwrap();
    root.ok("shop get 1");
}

#[test]
fn a_signed_webhook_registers_an_app_and_can_change_none() {
    let team = Team::start("[hooks.release]\nsecret = { env = 'USER' }\nbindings = ['release']", echo);
    let root = team.member("root", "--admin");
    let post = |secret: &str, age: u64, app: Value| {
        let seconds = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() - age;
        let tag =
            hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), format!("{seconds}.{app}").as_bytes());
        let request =
            Browser::at(&team.url).request("POST", "/hooks/release/apps").header("x-enact-timestamp", seconds);
        Browser::send(request.header("x-enact-signature", format!("sha256={}", hex::encode(tag))).body(app.to_string()))
            .status
    };
    let shop = json!({"name": "shop", "owner": "dev", "repos": ["git@git.example.com:fe/shop.git"], "bindings": {"release": "812"}});
    assert_eq!(
        [
            post("wrong", 0, shop.clone()),
            post("alice", 400, shop.clone()),
            post("alice", 0, shop.clone()),
            post("alice", 0, shop)
        ],
        [401, 401, 200, 200]
    );
    let beyond = [
        json!({"name": "shop", "owner": "rivals"}),
        json!({"name": "shop", "bindings": {"release": "9"}}),
        json!({"name": "mine", "bindings": {"release": "812"}}),
        json!({"name": "mine", "repos": ["https://git.example.com/fe/shop"]}),
        json!({"name": "mine", "bindings": {"nomad": "api"}}),
    ];
    assert_eq!(beyond.map(|app| post("alice", 0, app)), [409, 409, 409, 409, 403]);
    let apps = root.ok("app list")["items"].take();
    assert_eq!(
        (apps.as_array().unwrap().len(), &apps[0]["owner"], &apps[0]["bindings"]),
        (1, &json!("dev"), &json!({"release": "812"}))
    );
    assert_eq!(root.ok("audit list --command 'app import'")["items"][0]["user"], "(hook release)");
}

#[test]
fn the_audit_chain_shows_a_row_that_was_changed_removed_or_sealed_anew() {
    let edits = [
        "UPDATE audit SET caller = 'bob' WHERE command = 'shop get'",
        "DELETE FROM audit WHERE id = 2",
        "INSERT INTO audit SELECT 0, at, caller, trace, command, run, routine, record FROM audit WHERE id = 1",
        "DELETE FROM audit_seals WHERE after_id = 0",
        "UPDATE audit SET caller = 'bob'; DELETE FROM audit_seals",
    ];
    for edit in edits {
        let mut team = Team::start(TWO_ENVIRONMENTS, echo);
        let root = team.with_plugin(SHOP);
        root.ok("shop get 1");
        let head = root.ok("audit verify")["head"].as_str().unwrap().to_owned();
        root.ok(&format!("audit verify --head {head}"));
        root.json("audit verify --head 00").failure(1, "checksum_mismatch");
        team.server = None;
        tamper(&team, edit);
        let checked = team.try_operate("audit verify");
        assert!(checked.exit == 1 && checked.stderr.contains("the audit chain is broken"), "{edit}: {checked:?}");
    }
}

#[test]
fn a_backup_made_while_serving_restores_whole_and_its_open_runs_are_unknown() {
    let mut team = Team::start(TWO_ENVIRONMENTS, echo);
    let root = team.with_plugin(SHOP);
    let done = root.json("shop add --title x --env test --confirm").run();
    let open = root.json("shop drop 1 --env prod").run();
    team.operate("backup copy");
    assert_eq!(team.try_operate("backup copy").exit, 2);
    assert!(team.try_operate("serve --listen 127.0.0.1:0 --data copy").stderr.contains("it is a backup"));
    team.confirm("root", &open);
    until_written(&team.system, 2);
    assert!(team.try_operate("restore copy").stderr.contains("is serving"));
    team.server = None;
    assert!(team.try_operate("restore copy").stderr.contains("is not empty"));

    team.operate("restore copy --data again");
    team.server = Some(team.serve("again", team.port()).0);
    assert_eq!(root.ok(&format!("run status {done}"))["result"]["got"], "POST /test/items");
    root.json(&format!("run status {open}")).failure(6, "outcome_unknown");
    team.confirm("root", &open);
    root.json("shop drop 1 --env prod").failure(4, "conflict");
    assert_eq!((&root.ok("audit verify")["intact"], team.system.writes().len()), (&json!(true), 2));
    let exported = team.operate("audit export --after 1 --data again");
    assert!(exported.starts_with(r#"{"id":2,"#) && exported.contains(r#""command":"restore""#), "{exported}");
}

#[test]
fn a_stop_lets_the_write_in_flight_end_and_metrics_tell_of_it() {
    let (release, answer) = holding();
    let mut team = Team::start(TWO_ENVIRONMENTS, answer);
    let root = team.with_plugin(SHOP);
    root.json("shop add --title x --env test").failure(4, "confirmation_required");
    let call = root.start("shop add --title x --env test --confirm");
    until_written(&team.system, 1);
    let nobody = Browser::at(&team.url);
    let metrics =
        Browser::send(nobody.request("GET", "/metrics").bearer_auth(team.operate("token create root --read-only")))
            .text;
    for line in [
        r#"enact_call_failures_total{code="confirmation_required",layer="gateway"} 1"#,
        r#"enact_system_requests_in_flight{system="shop",env="test"} 1"#,
        "enact_open_runs 1",
    ] {
        assert!(metrics.lines().any(|given| given == line), "{line} in {metrics}");
    }
    assert_eq!(nobody.get("/readyz").status, 200);

    let server = &mut team.server.as_mut().unwrap().0;
    rustix::process::kill_process(rustix::process::Pid::from_child(server), rustix::process::Signal::TERM).unwrap();
    eventually("it takes no more", || nobody.request("GET", "/readyz").send().is_err().then_some(()));
    drop(release);
    assert_eq!(Output::of(call).success()["got"], "POST /test/items");
    assert!(server.wait().unwrap().success());
}

#[test]
fn a_database_of_the_first_schema_opens_whole() {
    let site = Home::new();
    let schema = include_str!("../../../gateway/src/store/migrations/1.sql")
        .replace("{serial}", "INTEGER PRIMARY KEY")
        .replace("{bytes}", "BLOB");
    let token = "enact_token_of_the_first_schema";
    let rows = format!(
        r#"CREATE TABLE migrations (version BIGINT PRIMARY KEY); INSERT INTO migrations VALUES (1);
        INSERT INTO people VALUES ('root', '{{"user":"root","groups":["ops"],"admin":true}}', NULL);
        INSERT INTO credentials VALUES ('{}', 'token', 'root', 99999999999999);
        INSERT INTO packages VALUES ('d', '{{"name":"shop","version":"1.0.0","summary":"A shop","system":"shop"}}', 1);
        INSERT INTO commands VALUES ('d', 'get', 'Read', 'low', 0, 0, '', '', '{{"summary":"Read","request":"GET /thing"}}');
        INSERT INTO plugins VALUES ('shop', 'd');
        INSERT INTO audit VALUES (1, 0, 'root', 't', 'shop get', NULL, 0, '{{"event":"called","risk":"low"}}');"#,
        enact_gateway::sha256(token.as_bytes())
    );
    let file = site.write("data/gateway.db", "");
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let mut database = sqlx::SqliteConnection::connect(file.to_str().unwrap()).await.unwrap();
        sqlx::raw_sql(sqlx::AssertSqlSafe(schema + &rows)).execute(&mut database).await.unwrap();
    });
    let team = Team::start_at(site, TWO_ENVIRONMENTS, echo);
    let root = team.signed_in(token);
    assert_eq!(root.ok("shop get --env prod")["got"], "GET /prod/thing");
    assert_eq!(root.ok("audit verify")["rows"], 2);
    team.member("mia", "--group platform").publish("2.0.0", SHOP).failure(4, "forbidden");
}
