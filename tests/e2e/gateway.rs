//! The gateway's API, in process and over HTTP. `real` runs the same on PostgreSQL.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use enact_gateway::operator::Environment;
use enact_gateway::people::TOKEN_LIFE;
use enact_gateway::policy::Person;
use enact_gateway::server::Server;
use enact_gateway::{Clock, Gateway, Options};
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use crate::support::*;

const SKILL: &str = "---\nname: shop\ndescription: A shop\n---\n";
use crate::writes::{holding, until_written};

#[derive(Clone, Copy)]
pub enum Transport {
    InProcess,
    Http,
}

/// One replica, with the admin alice and the reader bob.
pub struct Replica {
    runtime: tokio::runtime::Runtime,
    gateway: Arc<Gateway>,
    transport: Transport,
    browser: Browser,
    clock: Clock,
}

fn person(user: &str) -> Person {
    Person { user: user.to_owned(), groups: vec!["readers".to_owned()], admin: user == "alice", ..Person::default() }
}

impl Replica {
    fn start(home: &Home, database: Option<&str>, transport: Transport) -> Self {
        let (runtime, clock) = (
            tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap(),
            Clock::default(),
        );
        let options = Options {
            data: home.path("data"),
            database: database.map(Into::into),
            config: home.path("enact/gateway.toml"),
            secrets: Arc::new(Environment),
            clock: clock.clone(),
            sole_role: None,
            is_team: true,
        };
        let (gateway, address) = runtime.block_on(async {
            enact_tools::declare_builtins();
            let gateway = Gateway::open(options).await.unwrap();
            let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
            let address = listener.local_addr().unwrap();
            gateway.listen_at(format!("http://{address}"));
            tokio::spawn(axum::serve(listener, Server::new(gateway.clone()).router()).into_future());
            for user in ["alice", "bob"] {
                gateway.people.put_person(&person(user), "test").await.unwrap();
            }
            (gateway, address)
        });
        Replica { runtime, gateway, transport, browser: Browser::at(&format!("http://{address}")), clock }
    }

    fn token(&self, user: &str) -> String {
        self.runtime
            .block_on(self.gateway.people.create_token(user, self.clock.after(TOKEN_LIFE), Default::default(), "test"))
            .unwrap()
            .expose_secret()
            .to_owned()
    }

    fn ask(&self, user: &str, request: Value) -> Value {
        let text = match self.transport {
            Transport::Http => {
                Browser::send(
                    self.browser.request("POST", "/api/v1").bearer_auth(self.token(user)).body(request.to_string()),
                )
                .text
            }
            Transport::InProcess => {
                let response = self.runtime.block_on(
                    self.gateway.handle(&person(user).caller(), serde_json::from_str(&request.to_string()).unwrap()),
                );
                serde_json::to_string(&response).unwrap()
            }
        };
        serde_json::from_str(&text).unwrap()
    }

    /// The answer to a call, which is then taken as heard.
    fn call(&self, user: &str, command: &str, args: Value, mut call: Value) -> Value {
        static CALLS: AtomicU64 = AtomicU64::new(1);
        (call["command"], call["args"], call["trace"]) =
            (command.into(), args, format!("{:032x}", CALLS.fetch_add(1, Ordering::Relaxed)).into());
        let answer = self.ask(user, json!({"call": call}))["answer"].take();
        if answer["receipt"].is_object() {
            assert_eq!(
                self.ask(user, json!({"delivered": {"run": answer["meta"]["run"], "need": answer["receipt"]["need"]}})),
                "done"
            );
        }
        answer
    }

    fn alice(&self, command: &str, args: Value) -> Value {
        self.call("alice", command, args, json!({"confirm": true}))
    }

    fn with_files(&self, command: &str, args: Value, files: &[(&str, &str)]) -> Value {
        let files: Vec<_> = files
            .iter()
            .map(|(name, text)| json!([name, enact_contract::manifest::Blob(text.as_bytes().to_vec())]))
            .collect();
        self.call("alice", command, args, json!({"confirm": true, "files": files}))
    }

    fn sign_in(&self, user: &str) -> Browser {
        self.runtime.block_on(self.gateway.people.set_password(user, "test-pass-1".into(), "test")).unwrap();
        self.browser.submit_sign_in("/sign-in", &format!("username={user}&password=test-pass-1"))
    }
}

fn set_up(
    database: Option<&str>,
    transport: Transport,
    answer: impl Fn(&Request) -> Reply + Send + Sync + 'static,
) -> (Home, System, Replica) {
    let (home, system) = (Home::new(), System::new(answer));
    home.edit_settings(|text| {
        format!("{text}[systems.shop]\nurl = \"{}\"\nproduction = false\nread = [\"readers\"]\n", system.url)
    });
    let replica = Replica::start(&home, database, transport);
    let manifest = format!("name: shop\nversion: 1.0.0\nsummary: A shop\nsystem: shop\ncommands:{SHOP}");
    let installed = replica.with_files(
        "plugin publish",
        json!({"source": "./shop"}),
        &[("plugin.yaml", &manifest), ("SKILL.md", SKILL)],
    );
    assert_eq!(installed["data"]["commands"], 3, "{installed}");
    (home, system, replica)
}

fn code(answer: &Value) -> &str {
    answer["error"]["code"].as_str().unwrap_or("ok")
}

pub type Scenario = fn(Option<&str>, Transport);
pub const SCENARIOS: [Scenario; 8] =
    [the_catalog_and_apps, access_and_audit, racing_writes, confirming, expiry, takeover, fresh_sign_ins, retention];

fn the_catalog_and_apps(database: Option<&str>, transport: Transport) {
    let (_home, _system, replica) = set_up(database, transport, echo);
    assert_eq!(replica.ask("bob", json!({"lookup": {"words": ["shop", "get", "7"]}}))["command"]["name"], "shop get");
    assert_eq!(replica.ask("bob", json!({"lookup": {"words": ["shop"]}}))["group"]["commands"][2]["risk"], "high");
    assert_eq!(replica.ask("bob", json!({"usages": {"words": ["shop"]}}))["usages"][1]["args"][1]["flag"], "pull-id");
    assert_eq!(replica.alice("skills show", json!({"name": "shop"}))["data"], SKILL);
    assert_eq!(replica.alice("plugin show", json!({"name": "shop"}))["data"]["files"].as_array().unwrap().len(), 2);

    let rows: String = (0..120)
        .map(|index| format!("app-{index},team-{},h.example.com/r/{index},release={index}\n", index % 2))
        .collect();
    assert_eq!(
        replica.with_files(
            "app import",
            json!({"files": ["a.csv"]}),
            &[("a.csv", &format!("name,owner,repo,bindings\n{rows}"))]
        )["data"]["added"],
        120
    );
    assert_eq!(replica.alice("app list", json!({}))["meta"]["total"], 120);
    assert_eq!(
        replica.alice("app find", json!({"id": "release=7", "repo": "r/7", "group": "team-1"}))["data"]["items"][0]["name"],
        "app-7"
    );
    let folder = json!({"remotes": [{"name": "origin", "repo": {"host": "h.example.com", "path": "R/9"}}]});
    assert_eq!(replica.call("bob", "context", json!({}), json!({"folder": folder}))["data"]["app"], "app-9");
    assert_eq!(
        code(&replica.call(
            "alice",
            "app bind",
            json!({"key": "k", "id": "1"}),
            json!({"confirm": true, "folder": folder})
        )),
        "ok"
    );

    let removal = replica.alice("plugin remove", json!({"name": "shop"}))["meta"]["run"].take();
    replica.sign_in("alice").post(&format!("/confirm/{}", removal.as_str().unwrap()), "decision=confirm");
    assert_eq!(code(&replica.alice("shop get", json!({"id": "1"}))), "not_registered");
}

fn access_and_audit(database: Option<&str>, transport: Transport) {
    let (_home, system, replica) = set_up(database, transport, echo);
    // A caller cannot supply a risk, an address or an identity.
    for forged in ["risk", "url", "user", "headers", "dryrun"] {
        assert!(serde_json::from_value::<enact_contract::call::Call>(json!({forged: "x"})).is_err());
    }
    let meant = json!({"confirm": true});
    assert_eq!(replica.call("bob", "shop get", json!({"id": "1"}), meant.clone())["data"]["got"], "GET /items/1");
    assert_eq!(code(&replica.call("bob", "shop add", json!({"title": "x"}), meant.clone())), "forbidden");
    assert_eq!(code(&replica.call("bob", "plugin remove", json!({"name": "shop"}), meant.clone())), "forbidden");
    let held = replica.call("alice", "shop drop", json!({"id": "1"}), meant);
    assert_eq!(held["data"]["state"], "awaiting_confirmation");
    assert_eq!(code(&replica.call("bob", "run status", json!({"run": held["meta"]["run"]}), json!({}))), "not_found");
    assert_eq!((system.lines().len(), system.received()[0].header("x-enact-user")), (1, Some("bob")));

    let outcomes = |user, args| {
        replica.call(user, "audit list", args, json!({}))["data"]["items"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| row["outcome"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(outcomes("bob", json!({"command": "shop"})), ["forbidden", "ok"]);
    assert_eq!(outcomes("alice", json!({"run": held["meta"]["run"]})).len(), 1);
    assert_eq!(replica.call("bob", "system list", json!({}), json!({}))["data"]["items"][0]["url"], Value::Null);
}

fn racing_writes(database: Option<&str>, transport: Transport) {
    let (home, system, first) = set_up(database, transport, echo);
    let second = Replica::start(&home, database, transport);
    let write = |index: usize, key: &str| {
        [&first, &second][index % 2].call(
            "alice",
            "shop add",
            json!({"title": key}),
            json!({"confirm": true, "idempotency_key": key}),
        )
    };
    let answers: Vec<Value> = std::thread::scope(|scope| {
        let racers: Vec<_> = (0..16).map(|index| scope.spawn(move || write(index, ["a", "b"][index / 8]))).collect();
        racers.into_iter().map(|racer| racer.join().unwrap()).collect()
    });
    let runs: std::collections::HashSet<String> =
        answers.iter().map(|answer| answer["meta"]["run"].as_str().unwrap().to_owned()).collect();
    assert_eq!((runs.len(), system.writes().len()), (2, 2));
    assert_eq!(first.alice("run list", json!({}))["data"]["items"].as_array().unwrap().len(), 3);
}

fn confirming(database: Option<&str>, transport: Transport) {
    let (home, system, first) = set_up(database, transport, echo);
    let second = Replica::start(&home, database, transport);
    let run = first.alice("shop drop", json!({"id": "1"}))["meta"]["run"].as_str().unwrap().to_owned();
    let page = format!("/confirm/{run}");
    let open = first.ask("alice", json!({"changes": {"after": null, "wait_ms": 0}}))["changes"].take();
    assert_eq!(open["runs"][0]["id"], run);

    // No token confirms or signs in, as a header, a cookie, a link or a password; and no session calls.
    let (token, signed_in) = (second.token("alice"), second.sign_in("alice"));
    let (name, session) = signed_in.cookie.split_once('=').unwrap();
    let as_cookie = Browser { cookie: format!("{name}={token}"), ..second.browser.clone() };
    assert_eq!(Browser::send(as_cookie.form(&page, "decision=confirm").bearer_auth(&token)).status, 401);
    assert_eq!(second.browser.post(&format!("/sign-in/{token}"), "").status, 401);
    assert_eq!(second.browser.post("/sign-in", &format!("username=alice&password={token}")).status, 401);
    assert_eq!(Browser::send(signed_in.request("POST", "/api/v1").bearer_auth(session).body("{}")).status, 401);
    assert_eq!(second.sign_in("bob").post(&page, "decision=confirm").status, 404);
    assert_eq!(system.lines(), [""; 0]);

    assert_eq!(signed_in.post(&page, "decision=confirm").status, 303);
    eventually("the feed has its end", || {
        (first.ask("alice", json!({"changes": {"after": open["cursor"], "wait_ms": 100}}))["changes"]["runs"][0]["state"] == "succeeded").then_some(())
    });
    assert!(signed_in.get("/").text.contains(&page));
    assert_eq!(system.lines(), ["DELETE /items/1"]);
}

fn expiry(database: Option<&str>, transport: Transport) {
    let (_home, system, replica) = set_up(database, transport, echo);
    let done = replica.alice("shop add", json!({"title": "x"}))["meta"]["run"].clone();
    let run = replica.alice("shop drop", json!({"id": "1"}))["meta"]["run"].clone();
    let status = |run: &Value| replica.alice("run status", json!({"run": run}));
    replica.clock.advance(Duration::from_secs(590));
    assert_eq!(status(&run)["data"]["state"], "awaiting_confirmation");
    replica.clock.advance(Duration::from_secs(11));
    replica.sign_in("alice").post(&format!("/confirm/{}", run.as_str().unwrap()), "decision=confirm");
    assert_eq!((code(&status(&run)), system.writes().len()), ("expired", 1));

    assert_eq!(status(&done)["data"]["result"]["got"], "POST /items");
    replica.clock.advance(Duration::from_secs(31 * 24 * 3600));
    replica.runtime.block_on(async { replica.gateway.adopt_runs() });
    eventually("the stored reply is erased", || status(&done)["data"]["result"].is_null().then_some(()));
    assert_eq!(status(&done)["data"]["state"], "succeeded");
}

fn takeover(database: Option<&str>, transport: Transport) {
    let (_release, answer) = holding();
    let (home, system, first) = set_up(database, Transport::InProcess, answer);
    let second = Replica::start(&home, database, transport);
    let (gateway, call) = (
        first.gateway.clone(),
        json!({"call": {"trace": "f".repeat(32), "command": "shop add", "args": {"title": "x"}, "confirm": true}}),
    );
    first.runtime.spawn(async move {
        gateway.handle(&person("alice").caller(), serde_json::from_str(&call.to_string()).unwrap()).await
    });
    until_written(&system, 1);
    assert_eq!(second.alice("shop add", json!({"title": "x"}))["data"]["state"], "running");

    first.runtime.shutdown_background();
    second.clock.advance(Duration::from_secs(10));
    second.runtime.block_on(async { second.gateway.adopt_runs() });
    eventually("the orphan is settled", || {
        (second.alice("run list", json!({}))["data"]["items"][0]["state"] == "outcome_unknown").then_some(())
    });
    assert_eq!((code(&second.alice("shop add", json!({"title": "x"}))), system.writes().len()), ("conflict", 1));
}

fn fresh_sign_ins(database: Option<&str>, transport: Transport) {
    let (home, system, replica) = set_up(database, transport, echo);
    let (token, browser) = (replica.token("alice"), replica.sign_in("alice"));
    let click = |browser: &Browser, command, args| {
        let page = format!("/confirm/{}", replica.alice(command, args)["meta"]["run"].as_str().unwrap());
        let is_offered = browser.get(&page).text.contains(r#"value="confirm""#);
        (is_offered, browser.post(&page, "decision=confirm").headers["location"] == page)
    };
    replica.clock.advance(Duration::from_secs(601));
    assert_eq!(click(&browser, "shop drop", json!({"id": "trial"})), (true, true));
    assert_eq!(click(&browser, "plugin promote", json!({"name": "shop"})), (false, false));
    for page in ["/account/tokens", "/account/passkeys/challenge", "/account/password", "/login"] {
        assert!(browser.post(page, "").headers["location"].to_str().unwrap().starts_with("/sign-in"));
    }
    let browser = replica.sign_in("alice");
    assert_eq!(click(&browser, "plugin promote", json!({"name": "shop"})), (true, true));
    home.edit_settings(|text| text.replace("production = false", ""));
    replica.clock.advance(Duration::from_secs(601));
    assert_eq!(click(&browser, "shop drop", json!({"id": "live"})), (false, false));
    assert_eq!(click(&replica.sign_in("alice"), "shop drop", json!({"id": "live"})), (true, true));
    until_written(&system, 2);

    let status =
        |path: &str, token: &str| Browser::send(replica.browser.request("POST", path).bearer_auth(token).body("{}"));
    let short_lived: Value = serde_json::from_str(&status("/api/v1/token", &token).text).unwrap();
    let taken =
        || [token.as_str(), short_lived["token"].as_str().unwrap()].map(|token| status("/api/v1", token).status != 401);
    assert_eq!(taken(), [true, true]);
    replica.clock.advance(Duration::from_secs(901));
    assert_eq!(taken(), [true, false]);
    replica.clock.advance(TOKEN_LIFE);
    assert_eq!((taken(), browser.get("/").status), ([false, false], 303));
}

fn retention(database: Option<&str>, transport: Transport) {
    let (home, _system, replica) = set_up(database, transport, echo);
    home.edit_settings(|text| format!("keep_records_for = \"30d\"\n{text}"));
    let old = replica.alice("shop add", json!({"title": "old"}))["meta"]["run"].take();
    replica.alice("audit verify", json!({}));
    replica.clock.advance(Duration::from_secs(31 * 24 * 3600));
    let new = replica.alice("shop add", json!({"title": "new"}))["meta"]["run"].take();
    replica.alice("audit verify", json!({}));
    replica.runtime.block_on(async { replica.gateway.adopt_runs() });
    let rows =
        |run: &Value| replica.alice("audit list", json!({"run": run}))["data"]["items"].as_array().unwrap().len();
    eventually("the old rows are removed", || (rows(&old) == 0).then_some(()));
    assert_eq!((rows(&new), code(&replica.alice("run status", json!({"run": old})))), (2, "not_found"));
    assert_eq!(replica.alice("audit verify", json!({}))["data"]["intact"], true);
}

#[test]
fn the_api_holds_in_process() {
    SCENARIOS.iter().for_each(|scenario| scenario(None, Transport::InProcess));
}

#[test]
fn the_api_holds_over_http() {
    SCENARIOS.iter().for_each(|scenario| scenario(None, Transport::Http));
}
