//! Programs of different versions, on one database or at the two ends of a call.

use std::path::Path;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use sqlx::Connection;

use super::neighbours::{ONE_ENVIRONMENT, assert_verdict, verdict};
use crate::real::postgres::Postgres;
use crate::support::*;

const LATER: &str = "INSERT INTO migrations SELECT MAX(version) + 1 FROM migrations; ALTER TABLE runs ADD later TEXT";

pub fn on_sqlite(file: &Path, statements: &'static str) {
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let mut database = sqlx::SqliteConnection::connect(file.to_str().unwrap()).await.unwrap();
        sqlx::raw_sql(statements).execute(&mut database).await.unwrap();
        database.close().await.unwrap();
    });
}

/// Folds a SQLite file's log into it, which whoever closes it last does. A daemon that was told to stop may linger.
pub fn fold_log(file: &Path) {
    eventually("the database is closed", || {
        on_sqlite(file, "SELECT 1 FROM migrations");
        (!file.with_extension("db-shm").exists()).then_some(())
    });
}

/// Makes the database a later version's, and checks that `attempts` write nothing to it or to its log.
fn assert_untouched_by(file: &Path, attempts: impl FnOnce()) {
    on_sqlite(file, LATER);
    fold_log(file);
    let bytes = || [file, &file.with_extension("db-wal")].map(|file| std::fs::read(file).unwrap_or_default());
    let before = bytes();
    attempts();
    assert!(bytes() == before, "it was changed");
}

#[test]
fn a_newer_database_is_refused_and_left_untouched_by_the_daemon() {
    let (mut home, system) = shop(SHOP, echo);
    home.json("shop drop 1").open_run("awaiting_confirmation");
    home.ok("daemon stop");
    assert_untouched_by(&home.path("enact/gateway/gateway.db"), || {
        for no_daemon in [0, 1] {
            home.set("ENACT_NO_DAEMON", no_daemon);
            for line in
                ["shop get 1", "shop add --title x --confirm", "run list", "audit verify", "plugin install shop"]
            {
                let error = home.json(line).failure(4, "conflict");
                assert_eq!((&error["hint"], &error["sent"]), (&json!("upgrade Enact"), &json!(false)), "{line}");
            }
            assert!(home.json("doctor").stdout.contains("newer Enact"));
        }
    });
    assert_eq!(system.lines(), [""; 0]);
}

fn assert_refused(team: &Team, line: &str) {
    let refused = team.try_operate(line);
    assert!(refused.exit != 0 && format!("{refused:?}").contains("newer Enact"), "{line}: {refused:?}");
}

fn assert_each_command_refused(team: &Team) {
    for line in
        ["serve --listen 127.0.0.1:0", "check", "user add bob", "token create root", "audit verify", "backup other"]
    {
        assert_refused(team, line);
    }
}

#[test]
fn a_newer_database_is_refused_and_left_untouched_by_every_command_of_the_gateway() {
    let mut team = Team::start(ONE_ENVIRONMENT, echo);
    team.with_plugin(SHOP);
    team.operate("backup copy");
    team.server = None;
    assert_untouched_by(&team.site.path("data/gateway.db"), || assert_each_command_refused(&team));
    assert_untouched_by(&team.site.path("copy/gateway.db"), || assert_refused(&team, "restore copy --data again"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_newer_database_on_postgresql_is_refused_and_left_untouched() {
    let postgres = Postgres::start();
    let url = postgres.database("enact");
    let mut team = Team::start(&format!("database = '{url}'\n{ONE_ENVIRONMENT}"), echo);
    team.with_plugin(SHOP);
    team.server = None;
    postgres.query(&url, LATER);
    let before = postgres.dump(&url);
    assert_each_command_refused(&team);
    assert!(before.contains("plugin publish"));
    assert!(postgres.dump(&url) == before, "it was changed");
}

type Edit = fn(&mut Value);

/// A daemon and a gateway, between which each request and each answer is changed as another version would have it.
struct Mixed {
    team: Team,
    home: Home,
    edits: Arc<Mutex<[Edit; 2]>>,
}

impl Mixed {
    fn start() -> Self {
        let team = Team::start(ONE_ENVIRONMENT, crate::notes::missing_nine);
        team.with_plugin(SHOP);
        let (gateway, edits) = (Browser::at(&team.url), Arc::new(Mutex::new([(|_| ()) as Edit; 2])));
        let current = edits.clone();
        let between = System::new(move |request| {
            let [ask, answer] = *current.lock().unwrap();
            let edited = |bytes: &[u8], edit: Edit| {
                serde_json::from_slice(bytes).map_or(bytes.to_vec(), |mut value| {
                    edit(&mut value);
                    value.to_string().into_bytes()
                })
            };
            let onward = gateway.request(&request.method, &request.target).body(edited(&request.body, ask));
            let sent = onward.header("authorization", request.header("authorization").unwrap_or_default()).send();
            let reply = sent.and_then(|reply| Ok((reply.status().as_u16(), reply.bytes()?)));
            reply.map_or(Reply::status(502), |(status, body)| {
                Reply::new(status, "application/json", edited(&body, answer))
            })
        });
        let home = Home::new();
        home.piped(&format!("login --gateway {} --token-stdin", between.url), team.operate("token create root"))
            .success();
        Mixed { team, home, edits }
    }

    /// With a new daemon, which remembers nothing from before.
    fn change(&self, ask: Edit, answer: Edit) {
        self.home.ok("daemon stop");
        *self.edits.lock().unwrap() = [ask, answer];
    }

    fn assert_they_work_together(&self) {
        assert_eq!(self.home.ok("shop get 1")["got"], "GET /items/1");
        assert_verdict(&self.home.json("shop get 9"), "not_found", false);
        assert_eq!(self.home.ok("shop add --title x --confirm")["got"], "POST /items");
        assert_eq!(self.team.confirmed(&self.home, "root", "shop drop 1").success()["state"], "succeeded");
        for line in ["whoami", "describe shop --full", "run list", "skills install --host claude"] {
            self.home.ok(line);
        }
        assert_eq!(self.team.system.writes().len(), 2);
    }

    /// What is wrong with how a read and a write fare: each works, or says truly what was sent and to upgrade `which`.
    fn complaints(&self, case: &str, which: &str) -> Vec<String> {
        let complain = |line: &str| {
            let (before, output) = (self.team.system.writes().len(), self.home.json(line));
            let (sent, said) = (self.team.system.writes().len() - before, output.envelope()["error"].to_string());
            let advice = said.to_lowercase().split_once("upgrade").is_some_and(|(_, rest)| rest.contains(which));
            let is_true = sent == 0 || (sent == 1 && verdict(&output).1);
            (output.exit != 0 && !(advice && is_true)).then(|| format!("{case}: {line}: {said}"))
        };
        ["shop get 1", &format!("shop add --title '{case}' --confirm")].into_iter().filter_map(complain).collect()
    }
}

fn set(value: &mut Value, within: &str, member: &str, to: Value) {
    if let Some(object) = value.pointer_mut(within).and_then(Value::as_object_mut) {
        object.insert(member.into(), to);
    }
}

fn rename(value: &mut Value, kind: &str) {
    if let Some(inside) = value.get(kind) {
        *value = json!({"later": inside});
    }
}

#[test]
fn a_daemon_works_with_a_newer_gateway_whose_answers_hold_more() {
    let mixed = Mixed::start();
    mixed.change(
        |_| (),
        |answer| {
            let records = "/answer /answer/meta /answer/error /answer/receipt /answer/spent /refused /command \
                           /command/args/0 /group /group/commands/0 /usages/0 /changes /changes/runs/0 /skills/0";
            let token = answer.get("token").map(|_| "");
            let run = answer.pointer("/answer/data/timeline").map(|_| "/answer/data");
            records.split(' ').chain(token).chain(run).for_each(|within| set(answer, within, "later", json!([1])));
        },
    );
    mixed.assert_they_work_together();
}

#[test]
fn a_gateway_works_with_an_older_daemon_whose_calls_hold_less() {
    let mixed = Mixed::start();
    let older: Edit = |request| {
        let first =
            ["trace", "command", "args", "confirm", "words", "after", "wait_ms", "run", "need", "name", "error"];
        for kind in request.as_object_mut().into_iter().flat_map(|request| request.values_mut()) {
            kind.as_object_mut().into_iter().for_each(|kind| kind.retain(|name, _| first.contains(&name.as_str())));
        }
    };
    mixed.change(older, |_| ());
    mixed.assert_they_work_together();
}

#[test]
fn a_daemon_that_cannot_read_a_newer_gateways_answer_says_to_upgrade_enact() {
    let mixed = Mixed::start();
    fn error() -> Value {
        json!({"code": "later", "message": "no", "layer": "gateway", "sent": true})
    }
    let cases: [(&str, Edit, Edit); 5] = [
        ("a new shape", |_| (), |answer| set(answer, "/answer", "shape", "later".into())),
        ("a new code", |_| (), |answer| set(answer, "/answer", "error", error())),
        ("a new risk", |_| (), |answer| set(answer, "/command", "risk", "later".into())),
        ("a new answer", |_| (), |answer| rename(answer, "answer")),
        (
            "a new refusal",
            |request| set(request, "/call", "limit", "refuse this".into()),
            |answer| set(answer, "/refused", "code", "later".into()),
        ),
    ];
    let complaints = cases.map(|(case, ask, answer)| {
        mixed.change(ask, answer);
        mixed.complaints(case, "")
    });
    assert!(complaints.concat().is_empty(), "{:#?}", complaints.concat());
}

#[test]
fn a_gateway_that_cannot_read_a_newer_daemons_request_sends_nothing_and_says_to_upgrade_it() {
    let mixed = Mixed::start();
    let cases: [(&str, Edit); 2] = [
        ("a new member", |request| set(request, "/call", "later", true.into())),
        ("a new request", |request| rename(request, "call")),
    ];
    let complaints = cases.map(|(case, ask)| {
        mixed.change(ask, |_| ());
        mixed.complaints(case, "gateway")
    });
    assert_eq!(mixed.team.system.lines(), [""; 0]);
    assert!(complaints.concat().is_empty(), "{:#?}", complaints.concat());
}
