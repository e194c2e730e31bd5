//! PostgreSQL and Valkey go away, fall silent, and return.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use super::neighbours::{ONE_ENVIRONMENT, Shop, assert_verdict, commands, count, frozen, hold, last_run, verdict};
use crate::real::postgres::Postgres;
use crate::real::{Den, free_port, serve};
use crate::support::*;

fn team_on(database: &str, shop: &Shop) -> (Team, Home) {
    let team = Team::start(&format!("database = '{database}'\n{ONE_ENVIRONMENT}"), shop.answer());
    let root = team.with_plugin(&commands());
    (team, root)
}

#[test]
#[ignore = "needs PostgreSQL"]
fn while_postgresql_is_away_nothing_is_sent_and_on_its_return_every_run_ends() {
    let (mut postgres, shop) = (Postgres::start(), Shop::default());
    let (team, root) = team_on(&postgres.database("enact"), &shop);
    let (browser, followed) = (team.browser("root"), root.json("shop roll 1 --confirm").open_run("running"));
    let (waiting, in_flight) = (root.json("shop drop 1").run(), hold(&root, &team.system));
    let watching = root.start(&format!("run wait {followed} --timeout end"));
    eventually("the wait has begun", || root.ok("audit list --all --command 'run status'")["items"].get(0).cloned());
    let click = || browser.post(&format!("/confirm/{waiting}"), "decision=confirm").status;
    let unrecorded = postgres.without(|| {
        shop.release();
        let calls = ["shop get 1", "shop add --title refused --confirm", "shop drop 2"].map(|line| root.start(line));
        assert_eq!(click(), 503);
        calls.into_iter().for_each(|call| assert_verdict(&Output::of(call), "unavailable", false));
        shop.finish();
        Output::of(in_flight)
    });
    eventually("it serves again", || (root.json("shop get 1").exit == 0).then_some(()));
    assert_eq!(click(), 303);
    for run in [last_run(&root, "shop add"), waiting, followed] {
        assert_eq!(root.ok(&format!("run wait {run}"))["state"], "succeeded");
    }
    Output::of(watching).success();
    let sent = ["refused", "held", "DELETE", "/orders", "/switch"].map(|word| count(&team.system, word));
    assert_eq!((sent, &root.ok("audit verify")["intact"]), ([0, 1, 1, 1, 1], &true.into()));
    assert_verdict(&unrecorded, "outcome_unknown", true);
}

/// What befalls the first connection that carries these texts, in this order.
#[derive(Clone, Copy)]
enum Mishap {
    /// The last text never arrives, and nothing more is heard, as after a failover.
    Silence(&'static [&'static str]),
    /// The last text arrives, and its answer is lost with the connection.
    Cut(&'static [&'static str]),
}

/// The line to a server, and the mishap that lies in wait on it.
fn line_to(database: &str) -> (String, Arc<Mutex<Option<Mishap>>>) {
    let (listener, mut url) = (TcpListener::bind("127.0.0.1:0").unwrap(), url::Url::parse(database).unwrap());
    let (port, waiting) = (url.port().unwrap(), Arc::<Mutex<Option<Mishap>>>::default());
    url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
    let found = (url.to_string(), waiting.clone());
    let relay = move |mut near: TcpStream| {
        let mut far = TcpStream::connect(("127.0.0.1", port)).ok()?;
        near.set_nodelay(true).and(far.set_nodelay(true)).ok()?;
        let (mut from, mut to) = (far.try_clone().ok()?, near.try_clone().ok()?);
        std::thread::spawn(move || std::io::copy(&mut from, &mut to));
        let (mut bytes, mut seen) = (vec![0; 1 << 16], 0);
        while let Ok(length @ 1..) = near.read(&mut bytes) {
            let mishap = waiting.lock().unwrap().take_if(|(Mishap::Silence(texts) | Mishap::Cut(texts))| {
                seen += usize::from(String::from_utf8_lossy(&bytes[..length]).contains(texts[seen % texts.len()]));
                seen == texts.len()
            });
            match mishap {
                Some(Mishap::Silence(_)) => drop(std::io::copy(&mut near, &mut std::io::sink())),
                Some(Mishap::Cut(_)) => {
                    near.shutdown(Shutdown::Both).and_then(|()| far.write_all(&bytes[..length])).ok()?
                }
                None => far.write_all(&bytes[..length]).ok()?,
            }
        }
        far.shutdown(Shutdown::Write).ok()
    };
    std::thread::spawn(move || {
        for near in listener.incoming().flatten() {
            let relay = relay.clone();
            std::thread::spawn(move || relay(near));
        }
    });
    found
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_commit_whose_answer_is_lost_sends_no_write_twice_and_denies_none() {
    let postgres = Postgres::start();
    let (database, mishap) = line_to(&postgres.database("enact"));
    let (team, root) = team_on(&database, &Shop::default());
    // With another run to follow, this replica never passes for dead.
    let followed = root.json("shop roll 1 --confirm").open_run("running");
    let commits: [(_, &[_]); 2] = [("before", &[r#""sending""#, "COMMIT"]), ("after", &[r#""ended""#, "COMMIT"])];
    for (title, texts) in commits {
        *mishap.lock().unwrap() = Some(Mishap::Cut(texts));
        let answer = root.json(&format!("shop add --title {title} --confirm --wait"));
        let ((code, _), sent) = (verdict(&answer), count(&team.system, title));
        assert!(mishap.lock().unwrap().is_none());
        assert!(matches!((code.as_str(), sent), ("ok", 1) | ("unavailable", 0) | ("outcome_unknown", 0)), "{answer:?}");
    }
    root.ok("shop add --title later --confirm");
    eventually("no run is left undriven", || root.ok("run list --open")["items"].get(1).is_none().then_some(()));
    assert_eq!(root.ok("run list --open")["items"][0]["id"], followed);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_connection_to_postgresql_that_falls_silent_does_not_stop_the_gateway() {
    let postgres = Postgres::start();
    let (database, mishap) = line_to(&postgres.database("enact"));
    let (_team, root) = team_on(&database, &Shop::default());
    *mishap.lock().unwrap() = Some(Mishap::Silence(&[r#""called""#]));
    let mut caught = root.start("shop get 1");
    eventually("its audit row is on its way", || mishap.lock().unwrap().is_none().then_some(()));
    let mut later = root.start("shop get 2");
    eventually("a later call is answered", || later.try_wait().unwrap());
    eventually("the call that it caught is answered", || caught.try_wait().unwrap());
    assert_verdict(&Output::of(caught), "unavailable", false);
    Output::of(later).success();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_commit_that_never_arrives_keeps_no_lock_from_the_next_write() {
    let postgres = Postgres::start();
    let (database, mishap) = line_to(&postgres.database("enact"));
    let (team, root) = team_on(&database, &Shop::default());
    *mishap.lock().unwrap() = Some(Mishap::Silence(&[r#""sending""#, "COMMIT"]));
    let caught = root.start("shop add --title caught --confirm");
    eventually("its commit is on its way", || mishap.lock().unwrap().is_none().then_some(()));
    root.ok("shop add --title next --confirm");
    assert_verdict(&Output::of(caught), "unavailable", false);
    assert_eq!(count(&team.system, "caught"), 0);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_audit_is_sealed_while_its_table_is_vacuumed() {
    let postgres = Postgres::start();
    let database = postgres.database("enact");
    let (_team, root) = team_on(&database, &Shop::default());
    let _vacuum = postgres.holding(&database, "LOCK TABLE audit IN SHARE UPDATE EXCLUSIVE MODE");
    root.ok("shop get 1");
    assert_eq!(root.ok("audit verify")["intact"], true);
}

#[test]
#[ignore = "takes half a minute"]
fn a_stalled_http2_connection_is_replaced() {
    let (site, made) = (Home::new(), rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap());
    let certificate = site.write("data/cert.pem", made.cert.pem());
    site.write("data/key.pem", made.signing_key.serialize_pem());
    // Any server of HTTP/2 will do as the system.
    let server = Team::start_at(site, "[tls]\ncertificate = 'cert.pem'\nkey = 'key.pem'", echo);
    let ((url, mishap), home) = (line_to(&server.url), Home::new());
    home.ok(&format!("system add shop --url {url} --ca-file {}", certificate.display()));
    home.install("shop", "\n  get: { summary: Get, request: GET /healthz, timeout: 3s }").success();
    home.ok("shop get");
    *mishap.lock().unwrap() = Some(Mishap::Silence(&[""]));
    assert_verdict(&home.json("shop get"), "unavailable", false);
    eventually("it reads again", || (home.json("shop get").exit == 0).then_some(()));
}

#[test]
#[ignore = "needs Valkey"]
fn reads_and_writes_go_on_while_valkey_hangs_or_is_away_and_it_is_used_again_on_its_return() {
    let (den, port) = (Den::new(), free_port());
    let valkey =
        || serve(den.command(&format!("valkey-server --bind 127.0.0.1 --port {port} --save '' --appendonly no")));
    let team = Team::start(&format!("quota_store = 'redis://127.0.0.1:{port}'\n{ONE_ENVIRONMENT}"), echo);
    let root = team.with_plugin(SHOP);
    let is_alone = |line| {
        let output = root.json(line);
        output.success();
        output.stdout.contains("limits alone")
    };
    let goes_on = || assert_eq!(["shop add --title x --confirm", "shop get 1"].map(is_alone), [true; 2]);
    let is_used = || eventually("Valkey is used", || (!is_alone("shop get 1")).then_some(()));
    goes_on();
    let store = valkey();
    is_used();
    frozen(&store, goes_on);
    is_used();
    drop(store);
    goes_on();
    assert_eq!(team.system.writes().len(), 3);
}
