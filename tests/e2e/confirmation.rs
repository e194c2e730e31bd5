use serde_json::json;

use crate::support::*;

fn waiting(home: &Home, line: &str) -> (String, String) {
    let run = home.json(line).open_run("awaiting_confirmation");
    (format!("/confirm/{run}"), run)
}

#[test]
fn a_high_risk_write_waits_for_the_click_whatever_the_flags() {
    let (home, system) = shop(SHOP, echo);
    let asked = home.json("shop drop 7 --confirm --wait");
    let run = asked.open_run("awaiting_confirmation");
    assert_eq!(asked.next(0), format!("run wait {run}"));
    assert_eq!(home.json("shop drop 7").open_run("awaiting_confirmation"), run);
    assert!(home.json("shop drop 7 --fields state").stdout.contains(&format!("/confirm/{run}")));
    home.json(&format!("run wait {run} --timeout 0.2")).open_run("awaiting_confirmation");
    assert_eq!(system.lines(), [""; 0]);

    let waiter = home.start(&asked.next(0));
    let browser = home.decide(&run, "confirm");
    assert_eq!(Output::of(waiter).success()["state"], "succeeded");
    assert_eq!(asked.envelope()["data"]["confirm_url"], format!("{}/confirm/{run}", browser.origin));
    assert_eq!((system.lines(), home.opened().len()), (vec!["DELETE /items/7".to_owned()], 1));
    let events: Vec<_> = home.ok(&format!("audit list --run {run}"))["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row["event"].clone())
        .collect();
    assert_eq!(events, ["ended", "sending", "confirmed", "called", "called", "requested"]);
}

#[test]
fn a_rejected_cancelled_or_expired_run_sends_nothing() {
    let (home, system) = shop(SHOP, echo);
    let (rejected, cancelled) = (waiting(&home, "shop drop 1").1, waiting(&home, "shop drop 2").1);
    let browser = home.decide(&rejected, "reject");
    assert_eq!(home.ok(&format!("run cancel {cancelled}"))["state"], "cancelled");
    home.edit_settings(|text| format!("confirm_within = \"300ms\"\n{text}"));
    let expired = home.json("shop drop 3").run();
    for (run, code) in [(rejected, "rejected"), (cancelled, "cancelled"), (expired, "expired")] {
        let ended = home.json(&format!("run wait {run}"));
        assert_eq!(
            (&ended.failure(1, code)["sent"], &ended.envelope()["data"]["state"]),
            (&json!(false), &json!(code))
        );
        browser.post(&format!("/confirm/{run}"), "decision=confirm");
    }
    assert_eq!(system.lines(), [""; 0]);
}

#[test]
fn only_a_signed_in_browsers_own_post_decides() {
    let (home, system) = shop(SHOP, echo);
    let (page, run) = waiting(&home, "shop drop 1");
    let link = home.link_for(&run);
    let stranger = Browser::at(&link);
    assert_eq!(stranger.get(&page).status, 303);
    assert_eq!(stranger.post(&page, "decision=confirm").status, 401);

    // A preview of the link spends nothing, and the link works once.
    let link_path = link.strip_prefix(&stranger.origin).unwrap();
    assert!(!stranger.get(link_path).headers.contains_key("set-cookie"));
    let browser = Browser::signed_in(&link);
    assert_eq!(stranger.post(link_path, "").status, 401);

    let shown = browser.get(&format!("{page}?decision=confirm"));
    assert!(shown.headers["content-security-policy"].to_str().unwrap().contains("frame-ancestors 'none'"));
    for (name, value) in [
        ("origin", "http://example.com"),
        ("origin", "http://127.0.0.1:1"),
        ("origin", "null"),
        ("sec-fetch-site", "same-site"),
        ("host", "rebound.example.com"),
    ] {
        assert_eq!(
            Browser::send(browser.form(&page, "decision=confirm").header(name, value)).status,
            403,
            "{name}: {value}"
        );
    }
    assert_eq!(Browser::send(browser.request("GET", &page).header("host", "rebound.example.com")).status, 403);
    home.json(&format!("run status {run}")).open_run("awaiting_confirmation");
    assert_eq!(system.lines(), [""; 0]);
}

#[test]
fn the_debug_log_has_a_span_for_each_call_run_and_request() {
    let (mut home, _system) = shop(SHOP, echo);
    home.ok("daemon stop");
    home.set("ENACT_LOG", "debug");
    home.ok("shop get 1");
    let run = home.json("shop add --title an-argument --confirm").run();
    let log = eventually("the run's span closes", || {
        Some(home.read("enact/daemon.log")).filter(|log| log.matches(&run).count() >= 2)
    });
    let has_line = |parts: &[&str]| log.lines().any(|line| parts.iter().all(|part| line.contains(part)));
    assert!(has_line(&["call{", "shop get", "request{system=shop api=GET /items/{id}}"]), "{log}");
    assert!(has_line(&[&format!("run{{id={run}"), "request{system=shop api=POST /items}"]), "{log}");
    assert!(!log.contains("an-argument"));
}

#[test]
fn the_sign_in_link_is_never_printed_or_logged() {
    let (mut home, _system) = shop(SHOP, echo);
    home.ok("daemon stop");
    home.set("ENACT_LOG", "trace");
    let printed = ["shop drop 1", "console", "run list", "audit list --all", "doctor", "daemon logs"]
        .map(|line| home.human(line));
    eventually("both links open", || (home.opened().len() == 2).then_some(()));
    assert!(!format!("{printed:?}{}", home.read("enact/daemon.log")).contains("enact_link_"));
}

#[test]
fn without_a_terminal_no_password_can_be_set() {
    let (home, _system) = shop(SHOP, echo);
    home.piped("console --set-password", "password-1\npassword-1\n").failure(4, "forbidden");
}

#[test]
fn a_double_click_sends_once() {
    let (home, system) = shop(SHOP, echo);
    let (page, run) = waiting(&home, "shop drop 1");
    let browser = Browser::signed_in(&home.link_for(&run));
    std::thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(|| browser.post(&page, "decision=confirm")))));
    home.ok(&format!("run wait {run}"));
    assert_eq!(system.lines(), ["DELETE /items/1"]);
}

#[test]
fn the_run_its_link_and_the_sign_in_survive_a_restart() {
    let (home, system) = shop(SHOP, echo);
    let asked = home.json("shop drop 1");
    let (run, url) = (asked.run(), asked.envelope()["data"]["confirm_url"].clone());
    let browser = Browser::signed_in(&home.link_for(&run));
    home.kill_daemon();
    assert_eq!(home.json(&format!("run wait {run} --timeout 0")).envelope()["data"]["confirm_url"], url);
    assert_eq!(browser.post(&format!("/confirm/{run}"), "decision=confirm").status, 303);
    home.ok(&format!("run wait {run}"));
    assert_eq!((system.lines().len(), home.opened().len()), (1, 1));
}

#[test]
fn the_page_shows_the_whole_request_and_hides_nothing_but_secrets() {
    let (home, system) = shop(&SHOP.replace("POST /items\n", "POST /items\n    risk: high\n"), echo);
    let title = format!("<script>alert(1)</script>\u{202e}{}END", "x".repeat(100_000));
    home.write("title", &title);
    let (page, run) = waiting(&home, "shop add --title-file title --password hunter2-x --intent '<b>trust me</b>'");
    let shown = home.decide(&run, "confirm").get(&page).text;
    assert!(
        shown.contains(&format!("U+202E</mark>{}END", "x".repeat(100_000)))
            && shown.contains("[masked]")
            && shown.contains("The agent’s words")
    );
    assert!(
        !shown.contains("<script>alert")
            && !shown.contains("<b>trust")
            && !shown.contains("hunter2-x")
            && !shown.contains(&system.url)
    );
    home.ok(&format!("run wait {run}"));
    assert_eq!(system.received()[0].text(), json!({"title": title, "password": "hunter2-x"}).to_string());
}

#[test]
fn a_run_expires_if_its_plugin_or_address_changed_before_the_click() {
    let (home, system) = shop(SHOP, echo);
    let other = System::new(echo);
    let changes: [(&dyn Fn(), &str); 2] = [
        (&|| drop(home.install("shop", &SHOP.replace("/items/{id}", "/other/{id}")).success()), "the plugin changed"),
        (&|| drop(home.ok(&format!("system add shop --url {}", other.url))), "the system's address changed"),
    ];
    for (change, cause) in changes {
        let run = waiting(&home, "shop drop 1").1;
        change();
        home.decide(&run, "confirm");
        let ended = home.json(&format!("run status {run}"));
        assert!(ended.failure(1, "expired")["message"].as_str().unwrap().starts_with(cause), "{ended:?}");
    }
    assert_eq!((system.lines().len(), other.lines().len()), (0, 0));
}
