//! The same write again: when it is a retry, when it is new, and when nobody but its caller can say.

use serde_json::{Value, json};

use crate::support::*;
use crate::writes::{holding, until_written};

const FLAGS: &str = r#"
  switch:
    summary: Switch a flag
    args: &args { name: { type: string, positional: true, required: true }, to: { type: string, positional: true, required: true } }
    request: POST /flags/{name}/{to}
  set:
    summary: Replace a flag
    args: *args
    request: PUT /flags/{name}
  scale:
    summary: Scale
    args: { count: { type: integer, positional: true, required: true } }
    request: POST /scale
    follow: { request: GET /rollout, every: 50ms, state: '"running"' }
  twice:
    summary: A script that writes
    script: scripts/twice
    effect: write
    args: { to: { type: string } }
"#;

fn with_flags(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> (Home, System) {
    let (home, system) = shop(SHOP, answer);
    home.script(
        "shop/scripts/twice",
        "enact shop set a 1 --confirm >/dev/null; enact shop set b 1 --confirm >/dev/null; echo '{\"set\": 2}'",
    );
    home.install("shop", FLAGS).success();
    (home, system)
}

fn until_none_is_open(home: &Home) {
    eventually("the runs end", || (home.ok("run list --open")["items"] == json!([])).then_some(()));
}

/// Makes the first write, and kills its caller before the answer.
fn unheard(line: &str) -> (Home, System) {
    let (release, answer) = holding();
    let (home, system) = with_flags(answer);
    let caller = Running(home.start(line));
    until_written(&system, 1);
    drop((caller, release));
    until_none_is_open(&home);
    (home, system)
}

#[test]
fn an_unheard_answer_is_not_replayed_over_a_later_write() {
    let off = "shop switch a off --confirm";
    let (home, system) = unheard(off);
    home.ok("shop switch a on --confirm");
    let refused = home.json(off);
    assert_eq!(refused.failure(4, "conflict")["sent"], false);
    assert!(refused.next(0).starts_with("run status r_"));
    home.ok(&refused.next(1));
    assert_eq!(system.writes(), ["POST /flags/a/off", "POST /flags/a/on", "POST /flags/a/off"]);
}

#[test]
fn a_write_to_another_item_does_not_stand_in_a_retrys_way() {
    let (home, system) = unheard("shop set a off --confirm");
    home.ok("shop set b on --confirm");
    assert_eq!(
        (&home.json("shop set a off --confirm").envelope()["meta"]["replayed"], system.writes().len()),
        (&json!(true), 2)
    );
}

#[test]
fn another_users_write_counts_too() {
    let team = Team::start(TWO_ENVIRONMENTS, echo);
    let scale = &FLAGS[FLAGS.find("\n  scale").unwrap()..FLAGS.find("  twice").unwrap()];
    let (root, bob) = (team.with_plugin(&format!("{SHOP}{}", &scale[1..])), team.member("bob", "--group ops"));
    let first = root.json("shop scale 3 --env test --confirm").open_run("running");
    assert_eq!(root.json("shop scale 3 --env test --confirm").run(), first);
    bob.json("shop scale 5 --env test --confirm").open_run("running");
    root.json("shop scale 3 --env test --confirm").failure(4, "conflict");
}

#[test]
fn a_followed_run_is_not_joined_once_a_later_write_has_passed_it() {
    let (home, system) = with_flags(echo);
    let first = home.json("shop scale 3 --confirm").open_run("running");
    home.json("shop scale 5 --confirm").open_run("running");
    let refused = home.json("shop scale 3 --confirm");
    refused.failure(4, "conflict");
    let anew = home.json(&refused.next(1)).open_run("running");
    assert!(
        anew != first
            && system.received().iter().rfind(|sent| sent.method == "POST").unwrap().text() == r#"{"count":3}"#
    );
}

#[test]
fn identical_writes_with_different_keys_are_different_writes() {
    let (release, answer) = holding();
    let (home, system) = with_flags(answer);
    let callers: Vec<_> =
        (0..4).map(|key| home.start(&format!("shop set a 1 --confirm --idempotency-key k{key}"))).collect();
    eventually("all arrive", || (system.writes().len() == 4).then_some(()));
    drop(release);
    callers.into_iter().for_each(|caller| drop(Output::of(caller).success()));
}

#[test]
fn exit_8_is_not_hearing_the_end() {
    let (release, answer) = holding();
    let (home, system) = with_flags(answer);
    let line = "shop set a 1 --confirm";
    let killed = Running(home.start(line));
    until_written(&system, 1);
    drop(killed);
    home.json(line).open_run("running");
    drop(release);
    until_none_is_open(&home);
    assert_eq!((&home.json(line).envelope()["meta"]["replayed"], system.writes().len()), (&json!(true), 1));
}

#[test]
fn an_answer_that_was_heard_while_the_gateway_stopped_is_not_replayed() {
    let (release, answer) = holding();
    let mut team = Team::start(TWO_ENVIRONMENTS, answer);
    let (root, line) = (team.with_plugin(SHOP), "shop add --title x --env test --confirm");
    let caller = root.start(line);
    until_written(&team.system, 1);
    let mut server = team.server.take().unwrap();
    rustix::process::kill_process(rustix::process::Pid::from_child(&server.0), rustix::process::Signal::TERM).unwrap();
    eventually("it drains", || team.site.read("log").contains("stopping").then_some(()));
    drop(release);
    Output::of(caller).success();
    server.0.wait().unwrap();
    team.server = Some(team.serve("data", team.port()).0);
    assert_eq!((&root.json(line).envelope()["meta"]["replayed"], team.system.writes().len()), (&Value::Null, 2));
}

#[test]
fn a_script_keeps_to_its_idempotency_key() {
    let (home, system) = with_flags(echo);
    let keyed = "shop twice --confirm --idempotency-key k";
    let (first, again) = (home.json(keyed), home.json(keyed));
    assert_eq!((first.success(), again.success()), (json!({"set": 2}), json!({"set": 2})));
    assert_eq!((&again.envelope()["meta"]["replayed"], system.writes().len()), (&json!(true), 2));
    home.json(&format!("{keyed} --to other")).failure(4, "conflict");
    home.ok("shop twice --confirm");
    home.ok("shop twice --confirm");
    assert_eq!(system.writes().len(), 6);
}

#[test]
fn a_script_whose_caller_is_killed_is_not_run_again_until_it_is_resolved() {
    let (release, answer) = holding();
    let (home, system) = with_flags(answer);
    let killed = Running(home.start("shop twice --confirm"));
    until_written(&system, 1);
    drop((killed, release));
    until_none_is_open(&home);
    let refused = home.json("shop twice --confirm");
    refused.failure(4, "conflict");
    assert_eq!(system.writes().len(), 2);
    home.ok(&refused.next(0));
    home.ok("shop twice --confirm");
}

/// A script that makes one write, and then answers with what `last` does.
fn with_script_ending_in(last: &str) -> (Home, System) {
    let (home, system) =
        with_flags(|request| if request.target.ends_with("/gone") { Reply::status(404) } else { echo(request) });
    home.script("shop/scripts/twice", &format!("enact shop set a 1 --confirm >/dev/null; enact shop {last} --json"));
    home.install("shop", &format!("{FLAGS}{}", &SHOP[1..])).success();
    (home, system)
}

#[test]
fn a_script_that_passes_on_an_open_run_is_joined_and_not_run_again() {
    let (home, system) = with_script_ending_in("scale 3 --confirm");
    let first = home.json("shop twice --confirm").open_run("running");
    assert_eq!(home.json("shop twice --confirm").open_run("running"), first);
    assert_eq!(system.writes(), ["PUT /flags/a", "POST /scale"]);
}

#[test]
fn a_script_that_fails_after_a_write_is_partly_done() {
    for last in ["get gone", "set gone 1 --confirm"] {
        let (home, system) = with_script_ending_in(last);
        assert!(
            home.json("shop twice --confirm").failure(6, "partly_done")["message"].to_string().contains("shop set")
        );
        let sent = system.count();
        home.json("shop twice --confirm").failure(4, "conflict");
        assert_eq!(system.count(), sent);
    }
    let (home, system) = with_script_ending_in("drop 7");
    home.decide(&home.json("shop twice --confirm").open_run("awaiting_confirmation"), "reject");
    home.json("shop twice --confirm").failure(4, "conflict");
    assert_eq!(system.writes(), ["PUT /flags/a"]);
}

#[test]
fn a_retry_may_spell_its_json_in_another_way() {
    let (release, answer) = holding();
    let (home, system) =
        shop("\n  post: { summary: Post, args: { doc: { type: object } }, request: POST /docs }\n", answer);
    let killed = Running(home.start(r#"shop post --doc '{"a":10,"b":2}' --confirm"#));
    until_written(&system, 1);
    drop((killed, release));
    until_none_is_open(&home);
    home.ok(r#"shop post --doc '{"b":2,"a":10.0}' --confirm"#);
    assert_eq!(system.writes().len(), 1);
}
