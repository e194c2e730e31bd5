//! The keyring and notifications, on a private session bus.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::support::*;

const BUS: &str = r#"<busconfig><type>session</type><listen>unix:path=SOCKET</listen><policy context="default">
<allow send_destination="*" eavesdrop="true"/><allow eavesdrop="true"/><allow own="*"/></policy></busconfig>"#;

/// A bus that starts no services by itself.
fn bus(home: &mut Home) -> Running {
    let config = home.write("bus.conf", BUS.replace("SOCKET", home.path("bus").to_str().unwrap()));
    let mut bus = Running(
        home.program("dbus-daemon")
            .arg("--config-file")
            .arg(config)
            .args(["--nofork", "--print-address"])
            .spawn()
            .expect("dbus is installed"),
    );
    let address = BufReader::new(bus.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    home.set("DBUS_SESSION_BUS_ADDRESS", address);
    bus
}

/// Unlocked, on the home's bus.
fn keyring(home: &mut Home) -> Running {
    home.set("ENACT_KEYRING", "auto");
    home.set("XDG_RUNTIME_DIR", home.path("").display());
    let password = std::fs::File::open(home.write("password", "test")).unwrap();
    let keyring = Running(
        home.program("gnome-keyring-daemon")
            .args(["--foreground", "--unlock", "--components=secrets"])
            .stdin(password)
            .spawn()
            .unwrap(),
    );
    eventually("the keyring is ready", || {
        (home.shell("printf x | secret-tool store --label=probe probe probe").exit == 0).then_some(())
    });
    keyring
}

#[test]
#[ignore = "needs D-Bus and gnome-keyring"]
fn a_daemon_finds_a_keyring_that_starts_late_or_restarts() {
    let (mut home, system) = (Home::new(), System::new(echo));
    let _bus = bus(&mut home);
    let add = |home: &Home, secret: &str| {
        let added = home.piped(&format!("system add shop --url {} --secret-stdin", system.url), secret);
        assert!(added.exit == 0 && added.envelope()["meta"]["warnings"].is_null(), "{added:?}");
    };
    let sent = |home: &Home| {
        home.ok("shop get 1");
        system.received().last().unwrap().header("authorization").unwrap().to_owned()
    };
    let first = keyring(&mut home);
    add(&home, "first-secret");
    home.install("shop", SHOP).success();
    home.ok("daemon stop");
    drop(first);

    home.json("shop get 1").failure(3, "login_required");
    let (daemon, second) = (home.daemon(), keyring(&mut home));
    assert_eq!(sent(&home), "Bearer first-secret");
    drop(second);
    let _third = keyring(&mut home);
    add(&home, "second-secret");
    assert_eq!(sent(&home), "Bearer second-secret");
    assert!(daemon.is_some() && home.daemon() == daemon);
}

#[test]
#[ignore = "needs D-Bus and gnome-keyring"]
fn secrets_go_to_the_keyring_and_two_homes_never_meet_there() {
    let (mut home, system) = (Home::new(), System::new(echo));
    let _bus = bus(&mut home);
    let _keyring = keyring(&mut home);

    let mut other = Home::new();
    other.env.clone_from(&home.env);
    for (home, secret) in [(&home, "first-secret"), (&other, "second-secret")] {
        assert!(home.piped(&format!("system add shop --url {} --secret-stdin", system.url), secret).envelope()["meta"]["warnings"].is_null());
        home.install("shop", SHOP).success();
        home.ok("daemon stop");
    }
    home.ok("shop get 1");
    assert_eq!(system.received()[0].header("authorization"), Some("Bearer first-secret"));
    assert_eq!(home.shell("grep -rl first-secret enact").stdout, "");
    let stored = || home.shell(&format!("secret-tool search --all service enact:{}", home.enact_home.display())).stdout;
    assert!(stored().contains("first-secret"));
    home.ok("system remove shop");
    assert!(!stored().contains("first-secret"));
    other.ok("shop get 1");
}

#[test]
#[ignore = "needs D-Bus"]
fn the_desktop_is_told_once_when_a_person_must_act_and_when_a_run_ends() {
    let (mut home, _system) = shop(SHOP, echo);
    home.ok("daemon stop");
    let _bus = bus(&mut home);
    let heard = std::fs::File::create(home.path("heard")).unwrap();
    let _monitor =
        Running(home.program("dbus-monitor").arg("member=Notify").stdout(Stdio::from(heard)).spawn().unwrap());
    eventually("the monitor listens", || home.read("heard").contains("NameLost").then_some(()));

    home.ok("shop add --title x --confirm");
    let run = home.json("shop drop 1").run();
    eventually("the person is called", || home.read("heard").contains("Confirm: shop drop").then_some(()));
    home.ok("daemon stop");
    home.json(&format!("run wait {run} --timeout 0.5"));
    home.decide(&run, "confirm");
    eventually("the end is told", || home.read("heard").contains("shop drop: succeeded").then_some(()));
    assert_eq!(home.read("heard").matches("member=Notify").count(), 2);
}
