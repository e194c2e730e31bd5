use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::support::*;
use crate::writes::{holding, until_written};

fn starts(home: &Home) -> usize {
    std::fs::read_to_string(home.enact_home.join("daemon.log")).unwrap().matches("started, as process").count()
}

#[test]
fn sixty_four_racing_clients_start_one_daemon() {
    let home = Home::new();
    let clients: Vec<_> = (0..64).map(|_| home.start("doctor")).collect();
    for client in clients {
        assert_eq!(Output::of(client).success()["items"][0]["status"], "ok");
    }
    assert_eq!(starts(&home), 1);
    assert_eq!(home.enact_home.join("run").metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn the_daemon_keeps_nothing_of_its_first_caller() {
    let mut home = Home::new();
    home.set("AWS_SECRET_ACCESS_KEY", "not-for-the-daemon");
    // This returns only if the daemon holds neither the substitution's pipe nor its copy on descriptor 7.
    assert_eq!(home.shell("user=$(enact whoami --jq .user 7>&1); echo $user").stdout, "alice\n");
    let pid = home.daemon().unwrap();
    assert_eq!(rustix::process::getsid(rustix::process::Pid::from_raw(pid)).unwrap().as_raw_pid(), pid);
    if cfg!(target_os = "linux") {
        assert!(
            !String::from_utf8_lossy(&std::fs::read(format!("/proc/{pid}/environ")).unwrap())
                .contains("not-for-the-daemon")
        );
        assert_eq!(std::fs::read_link(format!("/proc/{pid}/cwd")).unwrap(), home.enact_home.join("run"));
    }
}

#[test]
fn each_call_brings_its_own_folder_and_doctor_notices_another_proxy() {
    let (mut home, system) = shop(SHOP, echo);
    home.cwd = home.write("elsewhere/title", "from elsewhere").parent().unwrap().to_owned();
    home.set("HTTPS_PROXY", "http://user:pw-1234@127.0.0.1:9");
    home.ok("shop add --title-file title --confirm");
    assert_eq!(system.received()[0].text(), r#"{"title":"from elsewhere"}"#);
    let checks = home.ok("doctor").to_string();
    assert!(checks.contains("HTTPS_PROXY differs") && !checks.contains("pw-1234"), "{checks}");
}

#[test]
fn a_newer_client_replaces_the_daemon_and_an_older_one_does_not() {
    let home = Home::new();
    let install = |name: &str, age: u64| {
        let folder = home.write(&format!("{name}/.keep"), "").with_file_name("");
        assert_eq!(home.shell(&format!("cp {ENACT} {ENACTD} {}", folder.display())).exit, 0);
        std::fs::File::open(folder.join("enactd"))
            .unwrap()
            .set_modified(SystemTime::now() - Duration::from_secs(age))
            .unwrap();
        folder.join("enact")
    };
    let (old, new) = (install("old", 86_400 * 400), install("new", 0));
    let pid_after = |client| {
        Output::of(home.program(client).args(["whoami", "--json"]).spawn().unwrap()).success();
        Output::of(home.program(client).args(["daemon", "status", "--json"]).spawn().unwrap()).success()["pid"].clone()
    };
    let (first, second) = (pid_after(&old), pid_after(&new));
    assert!(first.is_number() && second.is_number() && first != second);
    assert_eq!((pid_after(&old), starts(&home)), (second, 2));
}

#[test]
fn the_socket_depends_on_the_home_alone_however_long_it_is() {
    let mut home = Home::new();
    home.enact_home = home.path(&"a-very-long-folder/".repeat(10));
    home.ok("whoami");
    let pid = home.daemon().unwrap();
    for name in ["TMPDIR", "XDG_RUNTIME_DIR"] {
        home.set(name, home.path("other").display());
    }
    home.write("apps.csv", "name\nshop\n");
    assert_eq!(home.ok("app import apps.csv --confirm")["added"], 1);
    assert_eq!((home.daemon(), starts(&home)), (Some(pid), 1));
}

#[test]
fn the_next_call_works_after_the_socket_is_deleted() {
    let (home, _system) = shop(SHOP, echo);
    let pid = home.daemon();
    std::fs::remove_file(home.enact_home.join("run/daemon.sock")).unwrap();
    home.ok("shop get 1");
    assert_eq!(home.daemon(), pid);
    std::fs::remove_dir_all(home.enact_home.join("run")).unwrap();
    home.ok("shop get 1");
    assert!(home.daemon().is_some());
}

#[test]
fn it_leaves_when_idle_but_not_while_a_run_is_open() {
    let (mut home, _system) = shop(SHOP, echo);
    home.ok("daemon stop");
    home.set("ENACT_IDLE", "300ms");
    let run = home.json("shop drop 1").run();
    std::thread::sleep(Duration::from_millis(1200));
    assert_eq!(home.ok("daemon status")["open_runs"], 1);
    home.ok(&format!("run cancel {run}"));
    eventually("the daemon leaves", || home.read("enact/daemon.log").contains("it was idle").then_some(()));
}

#[test]
fn stopping_lets_a_write_in_flight_end() {
    let (release, answer) = holding();
    let (home, system) = shop(SHOP, answer);
    let client = home.start("shop add --title x --confirm");
    until_written(&system, 1);
    let stopper = home.start("daemon stop");
    eventually("it begins to stop", || home.read("enact/daemon.log").contains("stopping").then_some(()));
    release.send(()).unwrap();
    assert_eq!(Output::of(client).success(), json!({"got": "POST /items"}));
    assert_eq!(Output::of(stopper).success()["stopped"], true);
    assert_eq!(
        (home.ok("daemon status")["running"].clone(), home.ok("daemon stop")["stopped"].clone()),
        (json!(false), json!(false))
    );
}

#[test]
fn one_process_mode_gives_the_same_answers_on_the_same_records() {
    let (mut home, system) = shop(SHOP, echo);
    let without_trace = |output: Output| {
        let mut envelope = output.envelope();
        envelope["meta"]["trace"].take();
        (output.exit, envelope)
    };
    let lines = ["shop get 1", "shop get 1 --jq .got", "shop add", "shop add --title x", "nonsense", "shop add --help"];
    let through_daemon = lines.map(|line| without_trace(home.json(line)));
    home.set("ENACT_NO_DAEMON", 1);
    assert_eq!(lines.map(|line| without_trace(home.json(line))), through_daemon);

    // The daemon sees at once what the other process installs, and looks after the run that it leaves.
    home.install("shop", &SHOP.replace("GET /items/{id}", "GET /new/{id}")).success();
    let run = home.json("shop drop 1").open_run("awaiting_confirmation");
    home.env.pop();
    assert_eq!(home.ok("shop get 1")["got"], "GET /new/1");
    home.decide(&run, "confirm");
    home.ok(&format!("run wait {run}"));
    assert_eq!(system.writes(), ["DELETE /items/1"]);
}

#[test]
fn with_no_daemon_a_waiting_caller_serves_the_page() {
    let (mut home, system) = (Home::new(), System::new(echo));
    home.set("ENACT_NO_DAEMON", 1);
    home.ok(&format!("system add shop --url {}", system.url));
    home.install("shop", SHOP).success();
    let asked = home.json("shop drop 1");
    let waiter = home.start(&asked.next(0));
    let browser = Browser::signed_in(&home.link_for(&asked.run()));
    assert!(asked.envelope()["data"]["confirm_url"].as_str().unwrap().starts_with(&browser.origin));
    // The process may end before the click's own answer is out.
    browser.form(&format!("/confirm/{}", asked.run()), "decision=confirm").send().ok();
    assert_eq!(Output::of(waiter).success()["state"], "succeeded");
    assert!(!home.enact_home.join("cache").exists() && !home.enact_home.join("run/daemon.sock").exists());
}

#[test]
fn where_the_socket_cannot_be_used_the_call_still_works() {
    let (home, _system) = shop(SHOP, echo);
    home.ok("daemon stop");
    std::fs::create_dir(home.enact_home.join("run/daemon.sock")).unwrap();
    assert_eq!(home.ok("shop get 1")["got"], "GET /items/1");
    assert!(home.ok("doctor")["items"][0]["detail"].as_str().unwrap().contains("one process"));
}

#[test]
fn an_unusable_home_names_the_setting_to_change() {
    let mut home = Home::new();
    home.enact_home = home.write("a-file", "").join("enact");
    assert!(home.json("whoami").failure(5, "unavailable")["hint"].as_str().unwrap().contains("ENACT_HOME"));
}

#[test]
fn enactd_alone_is_a_whole_install_and_enact_alone_says_what_is_missing() {
    let home = Home::new();
    assert_eq!(home.shell(&format!("mkdir whole thin; cp {ENACTD} whole/enact; cp {ENACT} thin/")).exit, 0);
    assert!(
        home.shell("thin/enact whoami --json").failure(5, "unavailable")["hint"].as_str().unwrap().contains("enactd")
    );
    assert_eq!(home.shell("whole/enact whoami --jq .user --json").success(), "alice");
    assert_eq!(home.shell("ENACT_NO_DAEMON=1 whole/enact whoami --jq .user --json").success(), "alice");
}

#[test]
fn the_cache_exists_only_while_a_run_is_worth_remembering() {
    let (home, _system) = shop(SHOP, echo);
    let is_kept_over_a_restart = || {
        home.ok("daemon stop");
        home.enact_home.join("cache").exists()
    };
    let run = home.json("shop drop 1").run();
    eventually("the run to be remembered", || home.enact_home.join("cache/db").exists().then_some(()));
    assert!(is_kept_over_a_restart());
    home.ok(&format!("run cancel {run}"));
    eventually("the run to be forgotten", || {
        home.json(&format!("run wait {run}"));
        (!is_kept_over_a_restart()).then_some(())
    });
    home.ok("shop add --title x --confirm");
    assert!(!home.enact_home.join("cache").exists());
}

#[test]
fn a_damaged_cache_is_moved_aside() {
    let (home, _system) = shop(SHOP, echo);
    home.ok("daemon stop");
    for name in ["conf", "db", "snap.0000000000000001"] {
        home.write(&format!("enact/cache/{name}"), "not what sled wrote".repeat(100));
    }
    let run = home.json("shop drop 1").run();
    home.decide(&run, "confirm");
    home.ok(&format!("run wait {run}"));
    assert!(home.enact_home.join("cache.damaged").exists());
}

#[test]
fn broken_settings_name_their_line_and_the_old_ones_stay_in_force() {
    let (home, _system) = shop(SHOP, echo);
    home.edit_settings(|text| text.replace("medium =", "meduim ="));
    let warning = home.json("shop get 1").envelope()["meta"]["warnings"][0].to_string();
    assert!(warning.contains("gateway.toml:3: unknown field `meduim`"), "{warning}");
    home.ok("daemon stop");
    assert!(home.json("shop get 1").message().contains("gateway.toml:3"));
    assert!(home.json("doctor").stdout.contains("gateway.toml:3"));
}

#[test]
fn a_command_under_nohup_outlives_a_hangup() {
    let home = Home::new();
    let started = "trap '' HUP; enact plugin mock issue >url 2>&1 & until [ -s url ]; do sleep 0.1; done";
    assert_eq!(home.shell(&format!("{started}; kill -HUP $!; sleep 1; kill $!")).exit, 0);
}
