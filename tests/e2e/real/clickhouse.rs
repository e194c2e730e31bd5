use serde_json::{Value, json};

use super::{Den, free_port, serve, try_api};
use crate::support::*;

/// Each would change the meaning of a statement that it was pasted into.
const HOSTILE: [&str; 8] =
    ["x' OR '1'='1", r"x\", r"x\' OR 1 --", "two\nlines", "x'/* */--#", "x` --", "%27 + .* 购物车", r"$v \n"];

/// With the table `shop.orders`, and the tracking tables as their reference page gives them.
struct ClickHouse {
    _server: Running,
    _den: Den,
    url: String,
}

impl ClickHouse {
    fn start() -> Self {
        let (den, port) = (Den::new(), free_port());
        let settings = format!(
            "<yandex><listen_host>127.0.0.1</listen_host><http_port>{port}</http_port><path>./data/</path>\
             <mark_cache_size>5368709120</mark_cache_size><logger><console>1</console></logger>\
             <query_log><flush_interval_milliseconds>200</flush_interval_milliseconds></query_log>\
             <users_config>config.xml</users_config><profiles><default/></profiles><quotas><default/></quotas>\
             <users><app><password>test-pass-1</password><profile>default</profile><quota>default</quota>\
             <networks><ip>127.0.0.1</ip></networks></app></users></yandex>"
        );
        std::fs::write(den.0.path().join("config.xml"), settings).unwrap();
        let server = serve(den.command("/usr/sbin/clickhouse-server --config-file=config.xml"));
        let clickhouse = ClickHouse { _server: server, _den: den, url: format!("http://127.0.0.1:{port}") };
        eventually("ClickHouse is ready", || try_api(&clickhouse.url, "", "GET /ping", Value::Null));
        clickhouse.sql("CREATE DATABASE shop");
        clickhouse.sql("CREATE TABLE shop.orders (id UInt64, status String) ENGINE = MergeTree ORDER BY id");
        clickhouse.sql(
            "INSERT INTO shop.orders SELECT number, number % 10 = 0 ? 'refunded' : 'paid' FROM system.numbers LIMIT 2000",
        );
        let page = include_str!("../../../skills/track/references/tables.md");
        for statement in page.split("```").nth(1).unwrap().strip_prefix("sql").unwrap().trim().split_terminator(';') {
            clickhouse.sql(statement);
        }
        clickhouse
    }

    fn request(&self, settings: &[(&str, &str)], sql: &str) -> reqwest::blocking::RequestBuilder {
        let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(settings).finish();
        let request = Browser::at(&self.url).request("POST", &format!("/?{}", query.replace('+', "%20")));
        request.basic_auth("app", Some("test-pass-1")).body(sql.to_owned())
    }

    #[track_caller]
    fn sql(&self, sql: &str) -> String {
        let page = Browser::send(self.request(&[], sql));
        assert_eq!(page.status, 200, "{sql}: {page:?}");
        page.text.trim().to_owned()
    }

    fn rows(&self, select: &str) -> Value {
        serde_json::from_str::<Value>(&self.sql(&format!("{select} FORMAT JSON"))).unwrap()["data"].take()
    }

    fn send_event(&self, source: &str, name: &str, properties: Value) {
        let now = self.sql("SELECT now()");
        let row = json!({"source": source, "name": name, "time": now, "properties": properties.to_string()});
        self.sql(&format!("INSERT INTO tracking.events FORMAT JSONEachRow {row}"));
    }

    /// Starts a query that never ends.
    fn hang(&self, id: &str) {
        let settings = [("query_id", id), ("max_block_size", "1")];
        let request = self.request(&settings, "SELECT count() FROM system.numbers WHERE NOT sleep(0.1)");
        std::thread::spawn(move || drop(request.send()));
        eventually("the query runs", || self.is_running(id).then_some(()));
    }

    fn is_running(&self, id: &str) -> bool {
        self.rows("SELECT query_id FROM system.processes").as_array().unwrap().iter().any(|row| row["query_id"] == id)
    }

    /// With the app `shop`, whose database and tracking id are `shop` too.
    fn user(&self) -> Home {
        let home = Home::new();
        let add = format!("system add clickhouse --url {} --auth basic --auth-name app --secret-stdin", self.url);
        home.piped(&add, "test-pass-1").success();
        for plugin in ["db", "data", "track"] {
            home.ok(&format!("plugin install {plugin}"));
        }
        home.piped("app import - --confirm", "name,bindings.clickhouse,bindings.track\nshop,shop,shop\n").success();
        home
    }
}

fn quote(text: &str) -> String {
    shlex::try_quote(text).unwrap().into_owned()
}

#[test]
#[ignore = "needs ClickHouse"]
fn db_shows_tables_and_slow_queries_and_kills_one_after_a_click() {
    let clickhouse = ClickHouse::start();
    let home = clickhouse.user();
    assert_eq!(home.ok("db tables --app shop")["items"][0]["rows"], 2000);
    let schema = home.ok("db schema orders --app shop");
    assert_eq!(schema["sorting_key"], "id");
    assert_eq!(schema["columns"], json!([{"name": "id", "type": "UInt64"}, {"name": "status", "type": "String"}]));
    home.json("db schema order --app shop").failure(1, "not_found");

    assert!(home.json("db slow").message().contains("no query log"));
    Browser::send(clickhouse.request(&[("log_queries", "1")], "SELECT sleep(0.5)"));
    eventually("the query is logged", || {
        (home.json("db slow --min-ms 400").envelope()["data"]["items"][0]["sql"] == "SELECT sleep(0.5)").then_some(())
    });

    clickhouse.hang("report");
    clickhouse.hang("bystander");
    assert_eq!(home.ok("db running --match system.numbers")["items"][0]["id"], "report");
    let run = home.json("db kill report --confirm").open_run("awaiting_confirmation");
    assert!(clickhouse.is_running("report"));
    home.decide(&run, "confirm");
    assert_eq!(home.ok(&format!("run wait {run}"))["result"]["killed"], true);
    assert!(!clickhouse.is_running("report") && clickhouse.is_running("bystander"));
    home.json("db kill report").failure(1, "not_found");
}

/// Runs its argument on the engine of ClickHouse 24.8, in a new database `shop`. That library has no HTTP server.
const ON_24_8: &str = r#"
import sys
from chdb.session import Session
session = Session()
session.query("CREATE DATABASE shop")
session.query("USE shop")
session.query("CREATE TABLE orders (id UInt64) ENGINE = MergeTree ORDER BY id")
session.query("INSERT INTO orders SELECT number FROM numbers(2000)")
session.query("CREATE VIEW recent AS SELECT id FROM orders")
print(session.query(sys.argv[1], "JSON"))
"#;

#[test]
#[ignore = "needs chdb"]
fn db_and_data_list_the_tables_of_clickhouse_24_8() {
    let python = format!("{}/chdb-3.2.0/bin/python", std::env::var("ENACT_TOOLS").expect("source .ci/install"));
    let clickhouse = System::new(move |request| {
        let sql = request.query("query").unwrap();
        let output = std::process::Command::new(&python).args(["-c", ON_24_8, sql.as_str()]).output().unwrap();
        if output.status.success() {
            Reply::new(200, "application/json", output.stdout)
        } else {
            Reply::new(400, "text/plain", output.stderr)
        }
    });
    let home = Home::new();
    home.ok(&format!("system add clickhouse --url {}", clickhouse.url));
    home.ok("plugin install db");
    home.ok("plugin install data");
    assert_eq!(
        home.ok("db tables --database shop --jq '[.items[] | [.name, .rows, .parts]]'"),
        json!([["orders", 2000, 1], ["recent", null, null]])
    );
    assert_eq!(home.ok("db schema orders --database shop")["sorting_key"], "id");
    assert_eq!(home.ok("data tables --database shop")["items"][0]["columns"], json!(["id UInt64"]));
}

#[test]
#[ignore = "needs ClickHouse"]
fn data_answers_within_its_bounds_and_changes_nothing() {
    let clickhouse = ClickHouse::start();
    let home = clickhouse.user();
    let query = |sql: &str| home.json(&format!("data query {} --app shop", quote(sql)));
    assert_eq!(home.ok("data tables --app shop")["items"][0]["columns"], json!(["id UInt64", "status String"]));
    assert_eq!(
        query("SELECT status, count() AS n FROM orders GROUP BY status ORDER BY n;").success(),
        json!({"truncated": false, "items": [{"status": "refunded", "n": 200}, {"status": "paid", "n": 1800}]})
    );
    assert_eq!(query("SELECT 18446744073709551615 AS n").success()["items"][0]["n"], u64::MAX);
    let endless = query("SELECT number FROM system.numbers").success();
    assert_eq!((&endless["truncated"], endless["items"].as_array().unwrap().len()), (&json!(true), 100));
    // It gets out of the enclosing LIMIT, and meets the database's own.
    query("SELECT number FROM system.numbers) UNION ALL SELECT * FROM (SELECT toUInt64(1)").failure(1, "system_error");

    clickhouse.hang("bystander");
    for sql in ["DROP TABLE orders", "INSERT INTO orders VALUES (1, 'x')", "/* SELECT */ KILL QUERY WHERE 1"] {
        query(sql).failure(2, "invalid_argument");
    }
    for (sql, reason) in [
        // ClickHouse blames now the second statement, and now the parenthesis.
        ("SELECT 1); DROP TABLE orders --", "Syntax error"),
        ("/* */ KILL QUERY WHERE 1 -- */ SELECT", "Syntax error"),
        ("SELECT 1 SETTINGS readonly = 0", "readonly mode"),
        ("SELECT 1 SETTINGS max_execution_time = 0", "readonly mode"),
        ("SELECT * FROM numbers(1)", "readonly mode"),
    ] {
        let refused = query(sql);
        assert!(refused.exit == 1 && refused.message().contains(reason), "{refused:?}");
    }
    assert_eq!(clickhouse.sql("SELECT count() FROM shop.orders"), "2000");
    assert!(clickhouse.is_running("bystander"));
}

#[test]
#[ignore = "needs ClickHouse"]
fn track_registers_an_event_once_and_sees_it_arrive() {
    let clickhouse = ClickHouse::start();
    let home = clickhouse.user();
    let track = |line: &str| home.json(&format!("track {line} --app shop"));
    let register = "register paid --description 'A payment succeeded' --property id";
    track(register).failure(4, "confirmation_required");
    assert_eq!(track(&format!("{register} --confirm")).success()["changed"], true);
    assert_eq!(track(&format!("{register} --confirm")).success()["changed"], false);
    track(&format!("{register} --property total --confirm")).failure(4, "conflict");
    assert_eq!(
        clickhouse.rows("SELECT source, name, properties FROM tracking.definitions"),
        json!([{"source": "shop", "name": "paid", "properties": ["id"]}])
    );

    clickhouse.send_event("billing", "paid", json!({"id": 1}));
    assert_eq!(track("check paid --poll-seconds 1").success()["verdict"], "not_arriving");
    let waiter = home.start("track check paid --poll-seconds 60 --app shop");
    clickhouse.send_event("shop", "paid", json!({"id": 1}));
    assert_eq!(Output::of(waiter).success()["verdict"], "ok");
    assert_eq!(track(&format!("{register} --property total --replace --confirm")).success()["revision"], 2);
    assert_eq!(track("check paid").success()["missing"], json!({"total": 1}));

    clickhouse.send_event("shop", "viewed", json!({}));
    assert_eq!(track("check viewed").success()["verdict"], "unregistered");
    assert_eq!(
        track("list --jq '[.items[] | [.name, .registered, .count]]'").success(),
        json!([["paid", true, 1], ["viewed", false, 1]])
    );
}

#[test]
#[ignore = "needs ClickHouse"]
fn a_value_in_sql_stays_a_value() {
    let clickhouse = ClickHouse::start();
    let home = clickhouse.user();
    for value in HOSTILE {
        let word = quote(value);
        let name = value.replace('\\', r"\\").replace('`', r"\`");
        clickhouse.sql(&format!("CREATE TABLE shop.`{name}` (a UInt8) ENGINE = Memory"));
        assert_eq!(home.ok(&format!("db schema {word} --app shop"))["name"], value);
        assert_eq!(home.ok(&format!("data sample {word} --app shop"))["items"], json!([]));
        home.json(&format!("db tables --database {word}")).failure(1, "not_found");
        let sql = quote("SELECT $v AS v, '$v' AS text /* $v */ -- $v");
        assert_eq!(
            home.ok(&format!("data query {sql} --param v={word} --app shop"))["items"],
            json!([{"v": value, "text": "$v"}])
        );

        home.ok(&format!("track register paid --description {word} --property {word} --source {word} --confirm"));
        let held = clickhouse.rows("SELECT source, description, properties FROM tracking.definitions");
        let row = json!({"source": value, "description": value, "properties": [value]});
        assert!(held.as_array().unwrap().contains(&row), "{held}");
        clickhouse.send_event(value, value, json!({}));
        assert_eq!(home.ok(&format!("track check {word} --source {word}"))["checked"], 1, "{value}");
        assert_eq!(home.ok(&format!("track list --source {word} --jq '.items | length'")), 2, "{value}");
    }

    clickhouse.hang("bystander");
    for value in HOSTILE {
        clickhouse.hang(value);
        assert_eq!(home.ok(&format!("db running --match {}", quote(value)))["items"], json!([]));
        let run = home.json(&format!("db kill {}", quote(value))).open_run("awaiting_confirmation");
        home.decide(&run, "confirm");
        home.ok(&format!("run wait {run}"));
        assert!(!clickhouse.is_running(value) && clickhouse.is_running("bystander"), "{value}");
    }
}
