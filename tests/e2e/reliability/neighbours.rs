//! Systems that misbehave, and what the other tests of bad neighbours share.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::*;

/// `SHOP`, with a write that is followed, and one that writes again when it has been.
pub fn commands() -> String {
    let followed = r#"
  ship:
    summary: Ship a build
    args: &build { build: { type: string, positional: true, required: true } }
    request: POST /orders/{build}
    follow: { request: 'GET /orders/{build}', every: 100ms, deadline: 48h, state: .body.state }
  roll:
    summary: Ship a build, then switch to it
    args: *build
    steps:
      - { request: 'POST /orders/{build}' }
      - { request: 'GET /orders/{build}', every: 100ms, deadline: 48h, until: '.body.state == "succeeded"' }
      - { request: 'POST /switch/{build}' }
"#;
    format!("{SHOP}{}", &followed[1..])
}

/// A system whose orders run, and whose write of the title `held` goes unanswered, until the test says.
#[derive(Clone, Default)]
pub struct Shop {
    is_finished: Arc<AtomicBool>,
    is_released: Arc<AtomicBool>,
}

impl Shop {
    pub fn answer(&self) -> impl Fn(&Request) -> Reply + Send + Sync + use<> {
        let shop = self.clone();
        move |request| {
            if request.text().contains("held") {
                eventually("the write is released", || shop.is_released.load(Ordering::Relaxed).then_some(()));
            }
            let state = if shop.is_finished.load(Ordering::Relaxed) { "succeeded" } else { "running" };
            if request.target.contains("/orders/") { Reply::json(json!({"state": state})) } else { echo(request) }
        }
    }

    pub fn finish(&self) {
        self.is_finished.store(true, Ordering::Relaxed);
    }

    pub fn release(&self) {
        self.is_released.store(true, Ordering::Relaxed);
    }
}

/// Starts a write, and returns once the system holds it.
pub fn hold(home: &Home, system: &System) -> std::process::Child {
    let write = home.start("shop add --title held --confirm");
    eventually("the write arrives", || (count(system, "held") > 0).then_some(()));
    write
}

/// How many writes have had this word in them.
pub fn count(system: &System, word: &str) -> usize {
    let has_it = |request: &&Request| request.method != "GET" && (request.line() + &request.text()).contains(word);
    system.received().iter().filter(has_it).count()
}

/// For `Team::start`: one production environment, so that no call needs `--env`.
pub const ONE_ENVIRONMENT: &str = "[systems.shop]\nurl = 'SYSTEM'\nread = ['*']\nwrite = ['ops']\n";

/// A failure's code, and whether it says that a write may have been sent.
#[track_caller]
pub fn verdict(output: &Output) -> (String, bool) {
    let error = &output.envelope()["error"];
    (error["code"].as_str().unwrap_or("ok").to_owned(), error["sent"] == true)
}

#[track_caller]
pub fn assert_verdict(output: &Output, code: &str, sent: bool) {
    assert_eq!(verdict(output), (code.to_owned(), sent), "{output:?}");
}

/// The id of the newest run of this command.
pub fn last_run(home: &Home, command: &str) -> String {
    let runs = home.ok("run list");
    let run = runs["items"].as_array().unwrap().iter().find(|run| run["command"] == command);
    run.and_then(|run| run["id"].as_str()).unwrap().to_owned()
}

/// Stops a process for as long as `meanwhile` takes.
pub fn frozen<T>(process: &Running, meanwhile: impl FnOnce() -> T) -> T {
    kill_process(Pid::from_child(&process.0), Signal::STOP).unwrap();
    let outcome = meanwhile();
    kill_process(Pid::from_child(&process.0), Signal::CONT).unwrap();
    outcome
}

/// The brief ones are for a system that never ends its reply.
const UNRULY: &str = r#"
  get: { summary: Read, args: &how { how: { type: string, positional: true, required: true } }, request: 'GET /{how}' }
  put: { summary: Write, args: *how, request: 'PUT /{how}' }
  fetch: { summary: Download, args: *how, request: 'GET /{how}', download: {} }
  brief fetch: { summary: Download, args: *how, request: 'GET /brief/{how}', download: {}, timeout: 500ms }
  brief get: { summary: Read, args: *how, request: 'GET /brief/{how}', timeout: 500ms }
  brief put: { summary: Write, args: *how, request: 'PUT /brief/{how}', timeout: 500ms }
"#;

/// The command's prefix, how the system misbehaves, and the code of a read. A write's outcome is unknown each time.
const MISDEEDS: [(&str, &str, &str); 14] = [
    ("brief", "hangs", "unavailable"),
    ("brief", "hangs-in-its-body", "unavailable"),
    ("brief", "drips-its-headers", "unavailable"),
    ("brief", "drips-its-body", "unavailable"),
    ("brief", "never-stops-saying-continue", "unavailable"),
    ("", "resets", "unavailable"),
    ("", "resets-in-its-body", "unavailable"),
    ("", "speaks-no-http", "unavailable"),
    ("", "has-endless-headers", "unavailable"),
    ("", "has-an-endless-body", "too_large"),
    ("", "announces-a-terabyte", "too_large"),
    ("", "compresses-gigabytes", "too_large"),
    ("", "sends-a-web-page", "system_error"),
    ("", "sends-no-utf-8", "system_error"),
];

/// Returns once Enact has let go of the connection, unless the misdeed is to end it.
fn misbehave(stream: &mut TcpStream, how: &str) -> io::Result<()> {
    let head = |kind: &str, rest: &str| format!("HTTP/1.1 200 OK\r\ncontent-type: {kind}\r\n{rest}").into_bytes();
    let whole = |kind: &str, more: &str, body: &[u8]| {
        [&head(kind, &format!("{more}connection: close\r\ncontent-length: {}\r\n\r\n", body.len())), body].concat()
    };
    let json = "application/json";
    let (start, endless, pause_ms) = match how {
        "hangs" | "resets" => (vec![], vec![], 0),
        "hangs-in-its-body" | "resets-in-its-body" => (head(json, "content-length: 9\r\n\r\n[1,"), vec![], 0),
        "drips-its-headers" => (head(json, "x-slow: "), b"x".into(), 20),
        "drips-its-body" => (head(json, "\r\n["), b"1,".into(), 20),
        "never-stops-saying-continue" => (vec![], b"HTTP/1.1 100 Continue\r\n\r\n".into(), 20),
        "speaks-no-http" => (b"SSH-2.0-OpenSSH\r\n".into(), vec![], 0),
        "has-endless-headers" => (head(json, "x-long: "), vec![b'x'; 1 << 16], 0),
        "has-an-endless-body" => (head(json, "\r\n["), b"1,".repeat(1 << 16), 0),
        "announces-a-terabyte" => (head(json, "content-length: 1099511627776\r\n\r\n"), vec![], 0),
        "compresses-gigabytes" => {
            // A mebibyte of zeros. A gzip file may hold any number of members.
            let member =
                format!("1f8b0800000000000203edc13101000000c2a0f54f6d085fa0{}3e031cea38a700001000", "00".repeat(1016));
            (whole(json, "content-encoding: gzip\r\n", &hex::decode(member).unwrap().repeat(4096)), vec![], 0)
        }
        "sends-a-web-page" => (whole("text/html", "", b"<!doctype html><h1>Sign in</h1>"), vec![], 0),
        "sends-no-utf-8" => (whole(json, "", b"{\"name\":\"caf\xe9\"}"), vec![], 0),
        _ => (whole(json, "", br#""well""#), vec![], 0),
    };
    stream.write_all(&start)?;
    if !endless.is_empty() {
        loop {
            stream.write_all(&endless)?;
            std::thread::sleep(Duration::from_millis(pause_ms));
        }
    }
    // The request's last byte is still unread, which turns a close into a reset.
    if how.starts_with("resets") { Ok(()) } else { io::copy(stream, &mut io::sink()).map(drop) }
}

/// Each request's first line, and whether its connection is still open.
type Log = Mutex<Vec<(String, bool)>>;

fn unruly_system() -> (String, Arc<Log>) {
    let (listener, log) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Log>::default());
    let found = (format!("http://{}", listener.local_addr().unwrap()), log.clone());
    let serve = move |mut stream: TcpStream| {
        let (mut head, mut byte) = (String::new(), [0]);
        while !head.ends_with("\r\n\r") {
            stream.read_exact(&mut byte).ok()?;
            head.push(byte[0].into());
        }
        let line = head.split(" HTTP").next()?;
        let place = log.lock().map(|mut log| (log.len(), log.push((line.to_owned(), true)))).ok()?.0;
        misbehave(&mut stream, line.rsplit('/').next()?).ok();
        log.lock().ok().map(|mut log| log[place].1 = false)
    };
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let serve = serve.clone();
            std::thread::spawn(move || serve(stream));
        }
    });
    found
}

/// With room for one request, a place that a failure does not give back stops the next call.
fn settings(url: &str) -> String {
    format!("[systems.shop]\nurl = '{url}'\nmax_in_flight = 1\n")
}

fn suffer_each_misdeed(home: &Home, log: &Log, gateway: i32) {
    for (brief, how, code) in MISDEEDS {
        assert_verdict(&home.json(&format!("shop {brief} get {how}")), code, false);
        let write = format!("shop {brief} put {how} --confirm");
        assert_verdict(&home.json(&write), "outcome_unknown", true);
        assert_verdict(&home.json(&write), "conflict", false);
        assert_eq!([home.ok("shop get well"), home.ok("shop put well --confirm")], ["well"; 2], "after it {how}");
    }
    eventually("each connection is let go", || log.lock().unwrap().iter().all(|(_, is_open)| !is_open).then_some(()));
    for (_, how, _) in MISDEEDS {
        let is_it = |line: &str| line.starts_with("PUT") && line.ends_with(&format!("/{how}"));
        assert_eq!(log.lock().unwrap().iter().filter(|(line, _)| is_it(line)).count(), 1, "{how}");
    }
    if cfg!(target_os = "linux") {
        let status = std::fs::read_to_string(format!("/proc/{gateway}/status")).unwrap();
        let peak_kib = status.split_whitespace().skip_while(|word| *word != "VmHWM:").nth(1).unwrap();
        assert!(peak_kib.parse::<u32>().unwrap() < 512 << 10, "{peak_kib} KiB");
    }
}

#[test]
fn a_system_that_misbehaves_gets_one_write_and_the_daemon_goes_on() {
    let (home, (url, log)) = (Home::new(), unruly_system());
    home.edit_settings(|quota| quota + &settings(&url));
    home.install("shop", UNRULY).success();
    suffer_each_misdeed(&home, &log, home.daemon().unwrap());
}

#[test]
fn a_system_that_misbehaves_gets_one_write_and_a_teams_gateway_goes_on() {
    let (url, log) = unruly_system();
    let team = Team::start(&settings(&url), echo);
    suffer_each_misdeed(&team.with_plugin(UNRULY), &log, team.server.as_ref().unwrap().0.id() as i32);
}

#[test]
fn a_download_that_hangs_resets_or_never_ends_leaves_no_file() {
    let (home, (url, _)) = (Home::new(), unruly_system());
    home.edit_settings(|quota| quota + &settings(&url));
    home.install("shop", UNRULY).success();
    std::fs::create_dir(home.path("saved")).unwrap();
    // A download may drip for as long as it likes, and is never unpacked.
    let applies = |how: &str| !matches!(how, "drips-its-body" | "compresses-gigabytes");
    for (brief, how, code) in MISDEEDS.into_iter().filter(|case| applies(case.1) && case.2 != "system_error") {
        assert_verdict(&home.json(&format!("shop {brief} fetch {how} --output saved/it")), code, false);
        assert_eq!(std::fs::read_dir(home.path("saved")).unwrap().count(), 0, "{how}");
    }
    home.ok("shop fetch well --output saved/it");
}

#[test]
fn a_run_is_followed_to_its_end_through_polls_that_hang_or_make_no_sense() {
    let polls = Mutex::new(0..);
    let commands = commands().replace("every: 100ms, deadline: 48h, state", "every: 50ms, timeout: 500ms, state");
    let (home, system) = shop(&commands, move |request| {
        let poll = if request.method == "GET" { polls.lock().unwrap().next() } else { None };
        let state = |state: Value| Reply::json(json!({"state": state}));
        match poll {
            Some(0) => state("failed".into()).before_end(|| std::thread::sleep(Duration::from_secs(90))),
            Some(1) => state("failed".into()).cut_short(),
            Some(2) => Reply::new(200, "text/html", "<h1>Back soon</h1>"),
            Some(3) => Reply::new(200, "application/json", *b"\"\xff\""),
            Some(4) => state(Value::Null),
            _ => state("succeeded".into()),
        }
    });
    assert_eq!(home.ok("shop ship 1 --confirm --wait")["state"], "succeeded");
    assert_eq!(system.writes(), ["POST /orders/1"]);
}

#[test]
fn a_log_that_begins_inside_a_character_is_read_and_nothing_comes_compressed() {
    let (home, system) = shop("\n  log: { summary: Log, request: GET /log, reply: text }", |_| {
        Reply::new(200, "text/plain", &"发布 ok".as_bytes()[1..])
    });
    assert_eq!(home.ok("shop log"), "\u{FFFD}\u{FFFD}布 ok");
    assert_eq!(system.received()[0].header("accept-encoding"), Some("identity"));
}

fn gzipped(kind: &str, text: &str) -> Reply {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    packer.write_all(text.as_bytes()).unwrap();
    Reply::new(200, kind, packer.finish().unwrap()).header("content-encoding", "gzip")
}

#[test]
fn data_that_comes_in_gzip_unasked_is_read_and_masked() {
    let (home, system) = shop(SHOP, |request| match request.target.as_str() {
        "/items/2" => Reply::json(serde_json::json!(2)).header("content-encoding", "UTF-8"),
        "/items/3" => Reply::json(serde_json::json!(3)).header("content-encoding", "gzip"),
        "/items/4" => Reply::json(serde_json::json!(4)).header("content-encoding", "br"),
        "/items/5" => Reply::new(429, "text/plain", "packed").header("content-encoding", "br"),
        _ => gzipped("application/json", r#"{"id": 1, "token": "s3cr3t-token"}"#),
    });
    home.piped(&format!("system add shop --url {} --secret-stdin", system.url), "s3cr3t-token").success();
    for line in ["shop get 1", "shop add --title x --confirm"] {
        let data = home.ok(line);
        assert!(data["id"] == 1 && !data.to_string().contains("s3cr3t"), "{data}");
    }
    assert_eq!(home.ok("shop get 2"), 2);
    home.json("shop get 5").failure(5, "rate_limited");
    for (id, cause) in [(3, "damaged gzip"), (4, "damaged br")] {
        assert!(home.json(&format!("shop get {id}")).failure(1, "system_error")["message"].to_string().contains(cause));
    }
}

#[test]
fn a_file_that_comes_compressed_is_never_saved_under_a_plain_name() {
    let (home, _system) = shop(crate::downloads::FETCH, |_| gzipped("text/csv", "a,b\n"));
    for (line, path) in [("report.csv", "report.csv.gz"), ("dist.TGZ", "dist.TGZ"), ("x --output mine.gz", "mine.gz")] {
        assert_eq!(home.ok(&format!("shop fetch {line}"))["path"], path);
        let saved = std::fs::File::open(home.cwd.join(path)).unwrap();
        assert_eq!(io::read_to_string(flate2::read::GzDecoder::new(saved)).unwrap(), "a,b\n");
    }
    let refused = home.json("shop fetch x --output mine.csv").failure(1, "system_error");
    assert!(refused["hint"].to_string().contains(".gz") && !home.cwd.join("mine.csv").exists());
}

#[test]
fn a_query_that_clickhouse_fails_inside_a_success_is_a_failure() {
    let failed = serde_json::json!({"meta": [], "data": [], "rows": 0, "exception": "Memory limit exceeded"});
    let (home, system) = (Home::new(), System::new(move |_| Reply::json(failed.clone())));
    home.ok(&format!("system add clickhouse --url {}", system.url));
    for plugin in ["db", "data"] {
        home.ok(&format!("plugin install {plugin}"));
        let tables = home.json(&format!("{plugin} tables --database shop"));
        assert_eq!(tables.failure(1, "system_error")["message"], "Memory limit exceeded");
    }
}

#[test]
fn what_prometheus_warns_of_in_a_success_reaches_the_caller_and_the_case() {
    use serde_json::json;
    let system = System::new(|request| match request.target.split('?').next().unwrap() {
        "/api/v1/series" => Reply::json(json!({"data": [], "warnings": ["a store is down"]})),
        "/api/v1/query" | "/api/v1/query_range" if request.target.contains("whole") => {
            Reply::json(json!({"data": {"resultType": "vector", "result": []}}))
        }
        "/api/v1/query" | "/api/v1/query_range" => {
            Reply::json(json!({"data": {"resultType": "vector", "result": []}, "warnings": ["a store is down"]}))
        }
        _ => Reply::json(json!({"number": 1, "state": "open"})),
    });
    let home = Home::new();
    for (plugin, name) in [("apm", "prometheus"), ("incident", "gitea")] {
        home.ok(&format!("system add {name} --url {}", system.url));
        home.ok(&format!("plugin install {plugin}"));
    }
    let warnings = |line: &str| home.json(&format!("apm {line}")).envelope()["meta"]["warnings"].take();
    for line in ["health", "metrics", "query up", "trend up"] {
        assert_eq!(warnings(&format!("{line} --job shop")), json!(["Prometheus warns: a store is down"]), "{line}");
    }
    assert_eq!(warnings("health --job whole"), json!(null));
    home.ok("incident open --title Down --repo alice/shop --confirm");
    let added = home.ok("incident evidence 1 --note Seen --job shop --repo alice/shop --confirm");
    assert_eq!(added["warnings"], json!(["a store is down"]));
    assert!(
        String::from_utf8_lossy(&system.received().last().unwrap().body).contains("may be partial: a store is down")
    );
}

#[test]
fn a_task_whose_output_nomad_has_deleted_is_not_shown_as_silent() {
    let instances = serde_json::json!([{"ID": "a", "JobVersion": 1, "TaskStates": {"run": {"Failed": true}}}]);
    let system = System::new(move |request| match request.target.as_str() {
        "/job/api/allocations" => Reply::json(instances.clone()),
        _ => Reply::status(404),
    });
    let home = Home::new();
    home.ok(&format!("system add nomad --url {}", system.url));
    home.ok("plugin install server");
    let logs = home.json("server logs --job api");
    assert!(logs.envelope()["meta"]["warnings"].to_string().contains("has deleted it"), "{logs:?}");
}
