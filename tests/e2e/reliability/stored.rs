//! What earlier versions have stored opens whole. `tests/fixtures/README.md` says how a fixture is added.

use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

use super::clock::{DAY, WallClock, start_daemon};
use super::neighbours::{Shop, assert_verdict, commands, verdict};
use super::versions::fold_log;
use crate::notes::NOTE;
use crate::support::*;

/// 2024-01-01. All that can lapse has lapsed since, so what the true clock finds will be the same next year.
const MADE_AT: i64 = 1_704_067_200;
/// A run is tied to its system's address, so the mock is reached as the proxy of one that never changes.
const SYSTEM: &str = "http://shop.invalid";
const SECRET: &str = "test-secret-1";
const APPS: &str =
    "name,owner,repos,bindings.release\nshop,web,git@git.example.com:fe/shop.git,812\npay,payments,,900\n";

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures")
}

fn fixtures_of(kind: &str) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(fixtures()).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.file_name().unwrap().to_str().unwrap().starts_with(kind)).collect()
}

/// A machine that reaches the system, at `MADE_AT` plus so many seconds or else at the true time.
struct Scene {
    shop: Shop,
    system: System,
    clock: Option<WallClock>,
}

impl Scene {
    fn new(after: Option<i64>) -> (Home, Self) {
        let (mut home, shop) = (Home::new(), Shop::default());
        let answer = shop.answer();
        let system = System::new(move |request| match request.header("authorization") {
            signed if signed != Some(&format!("Bearer {SECRET}")) => Reply::status(401),
            _ if request.text().contains("lost") => Reply::hang_up(),
            _ if request.text().contains("wrong") || request.target.ends_with("/9") => Reply::status(404),
            _ => answer(&Request { target: request.target.replace(SYSTEM, ""), ..request.clone() }),
        });
        home.set("http_proxy", &system.url);
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() as i64;
        let clock = after.map(|after| (WallClock::of(&mut home), after));
        let clock = clock.inspect(|(clock, after)| clock.set(MADE_AT + after - now)).map(|(clock, _)| clock);
        (home, Scene { shop, system, clock })
    }

    /// Also gives what was noted when it was made.
    fn unpack(fixture: &Path, after: Option<i64>) -> (Home, Self, Value) {
        let (home, scene) = Self::new(after);
        let unpacked = home.shell(&format!("tar -xzmf '{}'", fixture.display()));
        assert_eq!(unpacked.exit, 0, "{unpacked:?}");
        let noted = serde_json::from_str(&home.read("noted.json")).unwrap();
        (home, scene, noted)
    }

    fn writes(&self) -> Vec<String> {
        self.system.writes().iter().map(|line| line.replace(SYSTEM, "")).collect()
    }
}

/// Leaves a run in each state, and gives their ids.
fn make_runs(home: &Home, decide: impl Fn(&str, &str)) -> Value {
    let start = |line: &str| home.json(&format!("shop {line} --confirm")).run();
    let decided = |id: u32, decision: &str| {
        let run = start(&format!("drop {id} --intent 'It is a duplicate'"));
        if decision == "cancel" {
            drop(home.ok(&format!("run cancel {run}")))
        } else {
            decide(&run, decision)
        }
        home.json(&format!("run wait {run}")).run()
    };
    home.ok("shop get 1");
    home.json("shop get 9").failure(1, "not_found");
    json!({
        "succeeded": start("add --title 发布 --idempotency-key first --app shop"),
        "failed": start("add --title wrong"),
        "outcome_unknown": start("add --title lost"),
        "confirmed": decided(1, "confirm"),
        "rejected": decided(2, "reject"),
        "cancelled": decided(3, "cancel"),
        "running": start("roll 1"),
        "awaiting_confirmation": start("drop 4"),
    })
}

/// The answers to these commands, and to `run status` of each run.
fn answers(home: &Home, lines: &[&str], runs: &Value) -> Value {
    let statuses =
        runs.as_object().into_iter().flatten().map(|(_, run)| format!("run status {}", run.as_str().unwrap()));
    let lines = lines.iter().map(|line| line.to_string()).chain(statuses);
    lines.map(|line| (line.clone(), home.json(&line).envelope()["data"].take())).collect()
}

/// A later version may add members, a list may have grown, and the pages may have moved.
fn is_within(was: &Value, is: &Value) -> bool {
    match (was, is) {
        (Value::Object(was), _) => was.iter().all(|(name, was)| name == "confirm_url" || is_within(was, &is[name])),
        (Value::Array(was), Value::Array(is)) => {
            let mut rest = is.iter();
            // What ships with a version is not what was stored.
            was.iter().filter(|was| was["installed"] != false).all(|was| rest.any(|is| is_within(was, is)))
        }
        _ => was == is,
    }
}

#[track_caller]
fn assert_answers(home: &Home, noted: &Value) {
    for (line, was) in noted.as_object().into_iter().flatten() {
        let is = home.json(line);
        assert!(!was.is_null() && is_within(was, &is.envelope()["data"]), "{line}:\nwas {was}\nis {}", is.stdout);
    }
}

fn pack(home: &Home, database: &str, noted: &Value, paths: &str) -> PathBuf {
    fold_log(&home.path(database));
    home.write("noted.json", format!("{noted:#}\n"));
    let tar = "tar --owner=0 --group=0 --numeric-owner --exclude=enact/run --exclude=daemon.log";
    let packed = home.shell(&format!("{tar} -c noted.json {paths} | gzip -9n > fixture.tar.gz"));
    assert_eq!((packed.exit, packed.stderr.as_str()), (0, ""));
    home.path("fixture.tar.gz")
}

const LASTING: [&str; 5] =
    ["plugin list", "describe shop --full", "app show shop", "app list", "audit list --limit 1000"];

fn make_home() -> (Home, PathBuf) {
    let (home, _scene) = Scene::new(Some(0));
    let daemon = start_daemon(&home);
    home.piped(&format!("system add shop --url {SYSTEM} --secret-stdin"), SECRET).success();
    home.install("shop", &commands()).success();
    home.piped("app import - --confirm", APPS).success();
    let runs = make_runs(&home, |run, decision| drop(home.decide(run, decision)));
    let waiting = runs["awaiting_confirmation"].as_str().unwrap();
    let cookie = Browser::signed_in(&home.link_for(waiting)).cookie;
    home.ok("skills install --host claude");
    home.ok(&format!("{NOTE} --problem 'It is archived' --fix 'Restore it'"));
    let lasting = answers(&home, &[&LASTING[..], &["system list", "note list"]].concat(), &Value::Null);
    let fresh = answers(&home, &["run list", "trace list --limit 1000"], &runs);
    home.ok("daemon stop");
    drop(daemon);
    // With the database out of reach, a note stays in the outbox.
    let unsent = "ENACT_NO_DAEMON=1 enact note add --command 'shop add' --error not_found --problem Unsent --fix Wait";
    let away = format!("mv enact/gateway away; touch enact/gateway; {unsent}; rm enact/gateway; mv away enact/gateway");
    assert_eq!(home.shell(&format!("{away}; grep -rq Unsent enact/outbox; test -s enact/cache/db")).exit, 0);
    let noted = json!({"runs": runs, "cookie": cookie, "lasting": lasting, "fresh": fresh});
    let fixture = pack(&home, "enact/gateway/gateway.db", &noted, "enact .claude");
    (home, fixture)
}

fn make_gateway() -> (Team, PathBuf) {
    let (site, _scene) = Scene::new(Some(0));
    let settings = format!(
        "[systems.shop]\nurl = '{SYSTEM}'\nauth = {{ kind = 'bearer', per_user = true }}\nread = ['*']\nwrite = ['ops']"
    );
    let mut team = Team::start_at(site, &settings, echo);
    let root = team.with_plugin(&commands());
    root.publish("1.1.0", &commands().replace("GET /items", "GET /v2")).success();
    root.piped("app import - --confirm", APPS).success();
    team.operate("user add olga --password-stdin --group ops");
    let (token, revoked) = (team.operate("token create olga"), team.operate("token create olga"));
    Browser::send(Browser::at(&team.url).request("DELETE", "/api/v1/token").bearer_auth(&revoked));
    let (olga, browser) = (team.signed_in(&token), team.browser("olga"));
    olga.piped("system connect shop --secret-stdin", SECRET).success();
    let runs = make_runs(&olga, |run, decision| {
        drop(browser.post(&format!("/confirm/{run}"), &format!("decision={decision}")))
    });
    olga.ok(&format!("{NOTE} --problem 'It is archived' --fix 'Restore it'"));
    let grant = olga.ok("grant create --command 'shop get' --confirm")["token"].take();
    let lasting = answers(&olga, &[&LASTING[..], &["plugin show shop", "note list"]].concat(), &Value::Null);
    let fresh = answers(&olga, &["run list", "grant list", "trace list --limit 1000"], &runs);
    let noted = json!({
        "runs": runs, "cookie": browser.cookie, "token": token, "revoked": revoked, "grant": grant,
        "users": team.operate("user list"), "head": root.ok("audit verify")["head"], "lasting": lasting, "fresh": fresh,
    });
    let server = &mut team.server.as_mut().unwrap().0;
    rustix::process::kill_process(rustix::process::Pid::from_child(server), rustix::process::Signal::TERM).unwrap();
    server.wait().unwrap();
    let fixture = pack(&team.site, "data/gateway.db", &noted, "data");
    (team, fixture)
}

/// Every run is where it was left, and goes on from there.
fn assert_runs_go_on(home: &Home, scene: &Scene, noted: &Value, is_fresh: bool) {
    let status = |state: &str| home.json(&format!("run status {}", noted["runs"][state].as_str().unwrap()));
    assert_answers(home, &noted["lasting"]);
    for state in ["succeeded", "failed", "outcome_unknown", "rejected", "cancelled"] {
        assert_eq!(status(state).envelope()["data"]["state"], state);
    }
    assert_verdict(&home.json("shop add --title lost --confirm"), "conflict", false);
    let repeated = home.json("shop add --title 发布 --idempotency-key first --app shop --confirm");
    assert_eq!(repeated.run(), noted["runs"]["succeeded"]);
    let mut writes = vec![];
    if is_fresh {
        assert_answers(home, &noted["fresh"]);
        let waiting = status("awaiting_confirmation");
        let browser = Browser::at(waiting.envelope()["data"]["confirm_url"].as_str().unwrap());
        let browser = Browser { cookie: noted["cookie"].as_str().unwrap().into(), ..browser };
        assert_eq!(browser.post(&format!("/confirm/{}", waiting.run()), "decision=confirm").status, 303);
        home.ok(&format!("run wait {}", waiting.run()));
        scene.shop.finish();
        writes.push("DELETE /items/4");
    } else {
        assert_verdict(&status("awaiting_confirmation"), "expired", false);
    }
    home.ok(&format!("run wait {}", noted["runs"]["running"].as_str().unwrap()));
    assert_eq!(home.ok("shop get 1")["got"], "GET /items/1");
    home.ok("shop add --title new --confirm");
    writes.extend(["POST /switch/1", "POST /items"]);
    assert_eq!(scene.writes(), writes);
}

/// `after` is in seconds since it was made. None is the true time, which is long after.
fn assert_home_opens(fixture: &Path, after: Option<i64>) {
    let (home, scene, noted) = Scene::unpack(fixture, after);
    let is_fresh = after.is_some_and(|after| after < DAY);
    if !is_fresh {
        scene.shop.finish();
    }
    let has_skills = home.path("enact/skills-lock.json").exists();
    let _daemon = scene.clock.as_ref().map(|_| start_daemon(&home));
    assert_runs_go_on(&home, &scene, &noted, is_fresh);
    assert_eq!(home.ok("audit verify")["intact"], true);
    assert!(!home.path("enact/cache.damaged").exists());
    // The first schema's Enact had neither skills nor notes.
    if has_skills {
        eventually("the outbox is sent", || home.ok("note list").to_string().contains("Unsent").then_some(()));
        home.ok("skills remove");
        assert_eq!(home.shell("find .claude -type f").stdout, "", "the lock file says that these are Enact's");
    }
}

fn assert_gateway_opens(fixture: &Path, after: Option<i64>) {
    let (site, scene, noted) = Scene::unpack(fixture, after);
    let (is_fresh, text) = (after.is_some_and(|after| after < DAY), |name: &str| noted[name].as_str().unwrap());
    if !is_fresh {
        scene.shop.finish();
    }
    let settings = site.read("data/gateway.toml");
    let team = Team::start_at(site, &settings, echo);
    assert_eq!(team.operate("user list"), text("users"));
    let olga = team.signed_in(&if is_fresh { text("token").into() } else { team.operate("token create olga") });
    assert_runs_go_on(&olga, &scene, &noted, is_fresh);
    let admits = |name: &str| verdict(&team.sandbox(text(name)).json("shop get 1")).0;
    let in_force = if is_fresh { "ok" } else { "login_required" };
    assert_eq!(["token", "grant", "revoked"].map(admits), [in_force, in_force, "login_required"]);
    team.operate(&format!("audit verify --head {}", text("head")));

    // The admin's password holds, and the version on trial is whole.
    let root = team.signed_in(&team.operate("token create root"));
    team.confirmed(&root, "root", "plugin promote shop").success();
    assert_eq!(olga.ok("shop get 1")["got"], "GET /v2/1");
}

#[test]
fn each_schema_since_teams_began_has_its_fixtures() {
    let schema = std::fs::read_dir(fixtures().join("../../gateway/src/store/migrations")).unwrap().count();
    for kind in ["home", "gateway"] {
        assert!(!fixtures_of(&format!("{kind}-{schema}")).is_empty(), "see tests/fixtures/README.md");
    }
}

#[test]
#[ignore = "needs tar and gzip"]
fn an_earlier_versions_home_opens_whole_long_after() {
    fixtures_of("home-").iter().for_each(|fixture| assert_home_opens(fixture, None));
}

#[test]
#[ignore = "needs tar and gzip"]
fn an_earlier_versions_gateway_opens_whole_long_after() {
    fixtures_of("gateway-").iter().for_each(|fixture| assert_gateway_opens(fixture, None));
}

/// Long enough for the making, and within the time to confirm.
const SOON: Option<i64> = Some(120);

#[test]
#[ignore = "needs libfaketime"]
fn an_upgrade_keeps_each_open_run_sign_in_token_reply_and_trace() {
    fixtures_of("home-").iter().for_each(|fixture| assert_home_opens(fixture, SOON));
    fixtures_of("gateway-").iter().for_each(|fixture| assert_gateway_opens(fixture, SOON));
}

#[test]
#[ignore = "needs libfaketime"]
fn what_this_version_stores_makes_a_fixture() {
    let keep = |kind: &str, fixture: &Path| {
        if let Ok(name) = std::env::var("ENACT_KEEP_FIXTURES") {
            let mut kept = std::fs::File::create_new(fixtures().join(format!("{kind}-{name}.tar.gz"))).unwrap();
            std::io::copy(&mut std::fs::File::open(fixture).unwrap(), &mut kept).unwrap();
        }
    };
    let (_home, fixture) = make_home();
    assert_home_opens(&fixture, SOON);
    keep("home", &fixture);
    let (_team, fixture) = make_gateway();
    assert_gateway_opens(&fixture, SOON);
    keep("gateway", &fixture);
}
