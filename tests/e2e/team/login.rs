use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn a_token_signs_in_until_it_is_revoked_and_is_stored_only_as_a_hash() {
    let team = Team::start(TWO_ENVIRONMENTS, echo);
    team.with_plugin(SHOP);
    team.operate("user add bob --group dev");
    let token = team.operate("token create bob --name laptop");
    let bob = team.signed_in(&format!("\u{FEFF}{token}\r\n"));
    assert_eq!(bob.ok("whoami")["groups"], json!(["dev"]));
    assert_eq!(bob.ok("shop get 7")["got"], "GET /test/items/7");
    let sent = team.system.received().pop().unwrap();
    assert_eq!([sent.header("x-enact-user"), sent.header("x-enact-command")], [Some("bob"), Some("shop get")]);
    assert_eq!(team.site.shell(&format!("grep -rl {token} data log || true")).stdout, "");
    bob.json("system add shop --url http://127.0.0.1:9").failure(4, "forbidden");

    team.operate("user disable bob");
    let refused = bob.json("shop get 7");
    assert_eq!(
        (refused.failure(3, "login_required")["sent"].clone(), refused.next(0)),
        (json!(false), "login".to_owned())
    );
    team.operate("user enable bob");
    bob.ok("shop get 7");
    team.operate(&format!("token revoke {}", team.operate("token list bob").split('\t').next().unwrap()));
    bob.json("shop get 7").failure(3, "login_required");
    assert_eq!(team.system.lines().len(), 2);

    bob.ok("logout");
    assert_eq!(bob.ok("whoami")["mode"], "standalone");
    assert!(!bob.read("enact/secrets.json").contains(&token));
}

#[test]
fn a_wrong_token_or_plain_http_changes_nothing() {
    let (team, home) = (Team::start("", echo), Home::new());
    home.piped(&format!("login --gateway {} --token-stdin", team.url), "enact_token_wrong")
        .failure(3, "login_required");
    let refused = home.piped("login --gateway http://enact.example.com --token-stdin", "enact_token_wrong");
    assert!(refused.failure(2, "invalid_argument")["message"].as_str().unwrap().contains("plain HTTP"));
    assert_eq!(home.ok("whoami")["mode"], "standalone");
    let refused = team.try_operate("serve --listen 0.0.0.0:0");
    assert!(refused.exit == 2 && refused.stderr.contains("loopback only"), "{refused:?}");
}

#[test]
fn a_browser_on_any_device_signs_a_terminal_in_once() {
    let (team, home) = (Team::start(TWO_ENVIRONMENTS, echo), Home::new());
    team.with_plugin(SHOP);
    // Even with --wait, an agent is first handed the address.
    let begun = home.json(&format!("login --gateway {} --wait", team.url));
    let (data, secret) = (begun.envelope()["data"].take(), home.read("enact/login-pending.json"));
    assert_eq!((begun.exit, home.json("login").envelope()["data"]["code"].clone()), (8, data["code"].clone()));
    let (code, page) = (data["code"].as_str().unwrap(), data["url"].as_str().unwrap().strip_prefix(&team.url).unwrap());
    let waiting = home.start(&begun.next(0));

    let to_sign_in = Browser::at(&team.url).get(page).headers["location"].to_str().unwrap().to_owned();
    let signed_in = Browser::at(&team.url).post(&to_sign_in, &format!("username=root&password={PASSWORD}"));
    assert_eq!(signed_in.headers["location"], page);
    let browser = team.browser("root");
    assert!(browser.get(page).text.contains(code));
    assert_eq!(
        browser.post("/login", &format!("code={}&read_only=on", code.to_lowercase().replace('-', ""))).status,
        200
    );
    assert_eq!(Output::of(waiting).success()["user"], "root");
    home.ok("shop get 1");
    home.json("shop add --title x --env test --confirm").failure(4, "forbidden");

    let again = json!({"secret": serde_json::from_str::<Value>(&secret).unwrap()["secret"], "machine": "another"});
    assert!(
        Browser::send(Browser::at(&team.url).request("POST", "/api/v1/login").body(again.to_string()))
            .text
            .contains("waiting")
    );
    assert_eq!(team.operate("token list root").lines().count(), 2);
    home.ok("logout");
    assert_eq!(team.operate("token list root").lines().count(), 1);
}

#[test]
fn wrong_passwords_are_throttled_and_a_sign_in_never_leads_off_the_site() {
    let team = Team::start("", echo);
    team.operate("user add bob --password-stdin");
    let attempt =
        |path: &str, password: &str| Browser::at(&team.url).post(path, &format!("username=bob&password={password}"));
    for elsewhere in ["//example.com", "https://example.com", "/%5Cexample.com"] {
        assert_eq!(attempt(&format!("/sign-in?next={elsewhere}"), PASSWORD).headers["location"], "/");
    }
    assert_eq!((0..10).map(|_| attempt("/sign-in", "wrong").status).collect::<Vec<_>>(), [401; 10]);
    assert_eq!(attempt("/sign-in", PASSWORD).status, 429);
    assert_eq!(team.operate("audit export").lines().filter(|row| row.contains("login_required")).count(), 10);
}

/// Stands before the gateway, as a load balancer does. `edit` sees each reply.
fn proxy(team: &Team, edit: impl Fn(&Request, Value) -> Reply + Send + Sync + 'static) -> System {
    let gateway = Browser::at(&team.url);
    System::new(move |request| {
        let onward = gateway
            .request(&request.method, &request.target)
            .header("authorization", request.header("authorization").unwrap_or_default());
        match onward
            .body(request.body.clone())
            .send()
            .and_then(|response| Ok((response.status().as_u16(), response.text()?)))
        {
            Ok((200, text)) => edit(request, serde_json::from_str(&text).unwrap()),
            Ok((status, text)) => Reply::new(status, "application/json", text),
            Err(_) => Reply::status(502),
        }
    })
}

fn through(proxy: &System, team: &Team) -> Home {
    let home = Home::new();
    home.piped(&format!("login --gateway {} --token-stdin", proxy.url), team.operate("token create root")).success();
    home
}

#[test]
fn parallel_calls_swap_the_token_once_and_a_known_command_takes_one_round_trip() {
    let team = Team::start(TWO_ENVIRONMENTS, echo);
    team.with_plugin(SHOP);
    let proxy = proxy(&team, |_, reply| Reply::json(reply));
    let home = through(&proxy, &team);
    let calls: Vec<_> = (0..16).map(|_| home.start("shop get 1")).collect();
    calls.into_iter().for_each(|call| drop(Output::of(call).success()));
    let asked = || {
        proxy.received().into_iter().filter(|request| !request.text().starts_with(r#"{"changes""#)).collect::<Vec<_>>()
    };
    // One swap checked the token at login.
    assert_eq!(asked().iter().filter(|request| request.target == "/api/v1/token").count(), 2);
    assert!(
        asked().iter().all(|request| request.header("authorization").unwrap().contains("enact_access_")
            == (request.target == "/api/v1"))
    );

    let before = asked().len();
    home.ok("shop get 2");
    assert_eq!(asked().len(), before + 1);
}

#[test]
fn a_token_near_its_end_is_renewed_before_any_call_needs_it() {
    let team = Team::start("", echo);
    team.operate("user add root --admin");
    let swaps = Arc::new(AtomicUsize::new(0));
    let counted = swaps.clone();
    let proxy = proxy(&team, move |request, mut reply| {
        if request.target == "/api/v1/token" && counted.fetch_add(1, Ordering::Relaxed) == 1 {
            reply["expires_in"] = 100.into();
        }
        Reply::json(reply)
    });
    let home = through(&proxy, &team);
    home.ok("whoami");
    eventually("it is renewed with no call", || (swaps.load(Ordering::Relaxed) == 3).then_some(()));
    home.ok("whoami");
    assert_eq!(swaps.load(Ordering::Relaxed), 3);
}

#[test]
fn a_write_whose_answer_is_lost_is_looked_up_and_never_repeated() {
    let team = Team::start(TWO_ENVIRONMENTS, echo);
    team.with_plugin(SHOP);
    let losses = Arc::new(AtomicUsize::new(1));
    let left = losses.clone();
    let proxy = proxy(&team, move |request, reply| {
        let is_lost = request.text().contains("shop add")
            && left.try_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1)).is_ok();
        if is_lost { Reply::status(502) } else { Reply::json(reply) }
    });
    let home = through(&proxy, &team);
    assert_eq!(home.ok("shop add --title one --env test --confirm")["got"], "POST /test/items");
    losses.store(100, Ordering::Relaxed);
    assert_eq!(home.json("shop add --title two --env test --confirm").failure(6, "outcome_unknown")["sent"], true);
    assert_eq!(team.system.writes().len(), 2);
}

#[test]
fn a_refusal_after_a_lost_try_is_not_taken_to_mean_that_nothing_was_sent() {
    let team = Team::start(TWO_ENVIRONMENTS, echo);
    team.with_plugin(SHOP);
    let tries = AtomicUsize::new(0);
    let busy = json!({"answer": {"meta": {}, "error": {"code": "rate_limited", "message": "busy", "layer": "gateway", "sent": false}}});
    let proxy = proxy(&team, move |request, reply| match request.text().contains("shop add") {
        true if tries.fetch_add(1, Ordering::Relaxed) == 0 => Reply::hang_up(),
        true => Reply::json(busy.clone()),
        false => Reply::json(reply),
    });
    through(&proxy, &team).json("shop add --title one --env test --confirm").failure(6, "outcome_unknown");
}

#[test]
fn a_revoked_token_hears_of_no_more_runs() {
    let team = Team::start(TWO_ENVIRONMENTS, echo);
    let (root, token) = (team.with_plugin(SHOP), team.operate("token create root"));
    let ask = |method: &str, path: &str, body: Value| {
        Browser::send(Browser::at(&team.url).request(method, path).bearer_auth(&token).body(body.to_string())).text
    };
    let open: Value =
        serde_json::from_str(&ask("POST", "/api/v1", json!({"changes": {"after": null, "wait_ms": 0}}))).unwrap();
    std::thread::scope(|scope| {
        let poll = scope.spawn(|| {
            ask("POST", "/api/v1", json!({"changes": {"after": open["changes"]["cursor"], "wait_ms": 60_000}}))
        });
        root.ok("whoami");
        ask("DELETE", "/api/v1/token", Value::Null);
        root.json("shop drop 1 --env test");
        assert!(poll.join().unwrap().contains("login_required"));
    });
}

#[test]
fn a_token_goes_only_to_the_gateway_that_it_is_for_and_a_gateway_that_is_away_is_never_replaced() {
    let mut team = Team::start("", echo);
    let (root, other) = (team.member("root", "--admin"), System::new(echo));
    root.write("enact/login.json", root.read("enact/login.json").replace(&team.url, &other.url));
    root.json("whoami").failure(3, "login_required");
    assert_eq!(other.lines(), [""; 0]);

    let bob = team.member("bob", "");
    let pending = System::new(|_| Reply::json(json!({"state": "waiting", "url": "", "code": ""})));
    bob.json(&format!("login --gateway {}", pending.url));
    assert_eq!(bob.piped("login --token-stdin", team.operate("token create bob")).success()["gateway"], team.url);
    team.server = None;
    // A write on a connection that is not yet known to be dead is rightly in doubt, so a read uses those up.
    bob.json("whoami").failure(5, "unavailable");
    assert_eq!(bob.json("app bind a b --app c --confirm").failure(5, "unavailable")["sent"], false);
    bob.write("enact/login.json", "{");
    bob.json("whoami").failure(3, "login_required");
}

#[test]
fn the_gateway_serves_tls_itself_and_a_company_ca_is_trusted_only_when_given() {
    let (site, home) = (Home::new(), Home::new());
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    site.write("data/cert.pem", made.cert.pem());
    site.write("data/key.pem", made.signing_key.serialize_pem());
    let team = Team::start_at(site, "[tls]\ncertificate = 'cert.pem'\nkey = 'key.pem'", echo);
    team.operate("user add root --admin");
    let (token, login) = (team.operate("token create root"), format!("login --gateway {} --token-stdin", team.url));
    assert!(team.url.starts_with("https://"));
    home.write("other.pem", rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap().cert.pem());
    assert!(
        home.piped(&format!("{login} --ca-file other.pem"), &token).failure(5, "unavailable")["hint"]
            .as_str()
            .unwrap()
            .contains("--ca-file")
    );
    home.write("ca.pem", made.cert.pem());
    home.piped(&format!("{login} --ca-file ca.pem"), &token).success();
    assert_eq!(home.ok("whoami")["gateway"], team.url);

    let mut sandbox = team.sandbox(&token);
    sandbox.set("ENACT_CA_FILE", home.path("ca.pem").display());
    assert_eq!(sandbox.ok("whoami")["user"], "root");
}

#[test]
fn files_pass_through_a_team_gateway_whole_in_both_directions() {
    let bytes: Vec<u8> = (0..3_000_000u32).map(|index| (index.wrapping_mul(2_654_435_761) >> 24) as u8).collect();
    let served = bytes.clone();
    let team = Team::start(TWO_ENVIRONMENTS, move |request| match request.target.as_str() {
        "/test/files/a.bin" => Reply::new(200, "application/octet-stream", served.clone()),
        "/test/files/cut.bin" => Reply::new(200, "application/octet-stream", served.clone()).cut_short(),
        _ => echo(request),
    });
    let root = team.with_plugin(&format!("{}{}", crate::uploads::SEND.trim_end(), crate::downloads::FETCH));
    root.ok("shop fetch a.bin");
    assert!(std::fs::read(root.path("a.bin")).unwrap() == bytes);
    root.json("shop fetch cut.bin").failure(5, "unavailable");
    assert!(!root.path("cut.bin").exists());
    root.json("shop raw absent.bin --env test --confirm").failure(2, "invalid_argument");
    root.ok("shop raw a.bin --env test --confirm");
    assert!(team.system.received().pop().unwrap().body == bytes);
}
