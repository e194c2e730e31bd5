//! A disk that fills up, and files that it has damaged.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::neighbours::{ONE_ENVIRONMENT, Shop, assert_verdict, commands, count, hold, last_run};
use crate::support::*;

/// Runs the calling test again as a process that may mount, and is true in that process alone.
fn may_mount() -> bool {
    if std::env::var_os("ENACT_TEST_MOUNTS").is_some() {
        return true;
    }
    let (folder, test) = (tempfile::tempdir().unwrap(), std::thread::current().name().unwrap().to_owned());
    let mut again = Command::new("unshare");
    again.arg("-rm").arg(std::env::current_exe().unwrap()).args([&test, "--exact", "--ignored"]);
    let output = again.env("ENACT_TEST_MOUNTS", "1").env("TMPDIR", folder.path()).output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(said.contains(" 1 passed;"), "{said}");
    false
}

struct Disk(PathBuf);

impl Disk {
    /// Moves a folder to a small disk of its own.
    fn under(home: &Home, folder: &str) -> Self {
        let mount =
            format!("mkdir -p {folder}; mv {folder} was; mkdir {folder}; mount -t tmpfs -o size=16m disk {folder}");
        let mounted = home.shell(&format!("{mount}; cp -a was/. {folder}; rm -r was"));
        assert_eq!(mounted.exit, 0, "{mounted:?}");
        Disk(home.path(folder).join("filler"))
    }

    fn full<T>(&self, meanwhile: impl FnOnce() -> T) -> T {
        let mut filler = std::fs::File::create(&self.0).unwrap();
        std::io::copy(&mut std::io::repeat(0), &mut filler).unwrap_err();
        let outcome = meanwhile();
        filler.set_len(0).unwrap();
        outcome
    }
}

/// `click` confirms a run, and gives the page's status.
fn suffer_a_full_disk(disk: &Disk, home: &Home, (shop, system): (&Shop, &System), click: impl Fn(&str) -> u16) {
    let followed = home.json("shop ship 1 --confirm").open_run("running");
    let waiting = home.json("shop drop 1").open_run("awaiting_confirmation");
    let in_flight = hold(home, system);
    let unrecorded = disk.full(|| {
        shop.release();
        shop.finish();
        for line in ["shop get 1", "shop add --title refused --confirm", "shop drop 2"] {
            assert_verdict(&home.json(line), "unavailable", false);
        }
        assert_eq!(click(&waiting), 503);
        Output::of(in_flight)
    });
    assert_eq!(system.writes(), ["POST /orders/1", "POST /items"]);

    assert_eq!(click(&waiting), 303);
    for run in [last_run(home, "shop add"), followed, waiting] {
        assert_eq!(home.ok(&format!("run wait {run}"))["state"], "succeeded");
    }
    home.ok("shop get 1");
    home.ok("shop add --title refused --confirm");
    assert_eq!(system.writes(), ["POST /orders/1", "POST /items", "DELETE /items/1", "POST /items"]);
    assert_eq!(home.ok("audit verify")["intact"], true);
    assert_verdict(&unrecorded, "outcome_unknown", true);
}

#[test]
#[ignore = "needs unshare"]
fn on_a_full_disk_the_daemon_sends_nothing_unrecorded_and_goes_on_when_there_is_room() {
    if !may_mount() {
        return;
    }
    let (home, shop) = (Home::new(), Shop::default());
    let (disk, system) = (Disk::under(&home, "enact"), System::new(shop.answer()));
    home.ok(&format!("system add shop --url {}", system.url));
    home.install("shop", &commands()).success();
    let (daemon, run) = (home.daemon(), home.json("shop drop 0").run());
    let browser = home.decide(&run, "reject");
    suffer_a_full_disk(&disk, &home, (&shop, &system), |run| {
        browser.post(&format!("/confirm/{run}"), "decision=confirm").status
    });
    assert_eq!(home.daemon(), daemon);
}

#[test]
#[ignore = "needs unshare"]
fn on_a_full_disk_a_teams_gateway_sends_nothing_unrecorded_and_goes_on_when_there_is_room() {
    if !may_mount() {
        return;
    }
    let (site, shop) = (Home::new(), Shop::default());
    let disk = Disk::under(&site, "data");
    let team = Team::start_at(site, ONE_ENVIRONMENT, shop.answer());
    let (root, browser) = (team.with_plugin(&commands()), team.browser("root"));
    suffer_a_full_disk(&disk, &root, (&shop, &team.system), |run| {
        browser.post(&format!("/confirm/{run}"), "decision=confirm").status
    });
}

#[test]
#[ignore = "needs unshare"]
fn a_daemon_that_starts_on_a_full_disk_says_so_and_takes_up_its_runs_when_there_is_room() {
    if !may_mount() {
        return;
    }
    let (home, shop) = (Home::new(), Shop::default());
    let (disk, system) = (Disk::under(&home, "enact"), System::new(shop.answer()));
    home.ok(&format!("system add shop --url {}", system.url));
    home.install("shop", &commands()).success();
    let run = home.json("shop roll 1 --confirm").open_run("running");
    home.ok("daemon stop");
    // Without its log and that log's index, the database needs room even to be opened.
    super::versions::fold_log(&home.path("enact/gateway/gateway.db"));
    disk.full(|| {
        for line in ["shop get 1", "shop add --title x --confirm"] {
            assert_verdict(&home.json(line), "unavailable", false);
        }
        // The daemon takes up its runs a moment after it starts, and is to fail at that too.
        std::thread::sleep(std::time::Duration::from_millis(500));
    });
    shop.finish();
    home.ok("shop get 1");
    // Asking after the run would take it up.
    eventually("the run goes on by itself", || (count(&system, "/switch") > 0).then_some(()));
    home.ok(&format!("run wait {run}"));
    assert_eq!(system.writes(), ["POST /orders/1", "POST /switch/1"]);
}

#[test]
#[ignore = "needs unshare"]
fn a_full_disk_spoils_no_setting_and_keeps_no_half_of_a_file_or_note() {
    if !may_mount() {
        return;
    }
    let (home, system) = (Home::new(), System::new(|_| Reply::new(200, "text/plain", "x".repeat(1 << 20))));
    let (disk, downloads) = (Disk::under(&home, "enact"), Disk::under(&home, "saved"));
    home.piped(&format!("system add shop --url {} --secret-stdin", system.url), "test-secret-1").success();
    home.install("shop", &format!("{SHOP}{}", &crate::uploads::SEND[1..])).success();
    home.write("build.bin", vec![7; 1 << 20]);
    let note = format!("{} --problem '{}' --fix 'Restore it'", crate::notes::NOTE, "It is archived. ".repeat(20));
    let kept = || ["enact/gateway.toml", "enact/secrets.json"].map(|file| home.read(file));
    let before = kept();
    let is_noted = disk.full(|| {
        assert_verdict(&home.json("shop raw build.bin --confirm"), "unavailable", false);
        let added = home.piped(&format!("system add other --url {} --secret-stdin", system.url), "test-secret-2");
        assert_verdict(&added, "unavailable", false);
        home.json(&note).exit == 0
    });
    assert_eq!((kept(), system.writes()), (before, vec![]));
    assert_eq!(home.ok("note list")["items"].as_array().unwrap().len(), usize::from(is_noted));
    home.ok("shop raw build.bin --confirm");

    downloads.full(|| assert_verdict(&home.json("shop get 1 --output saved/it"), "unavailable", false));
    assert_eq!(home.shell("ls -A saved").stdout, "filler\n");
    home.ok("shop get 1 --output saved/it");
}

#[test]
#[ignore = "needs unshare"]
fn a_users_full_disk_does_not_stop_their_calls_to_a_teams_gateway() {
    if !may_mount() {
        return;
    }
    let (team, home) = (Team::start(ONE_ENVIRONMENT, echo), Home::new());
    let disk = Disk::under(&home, "enact");
    team.with_plugin(SHOP);
    home.piped(&format!("login --gateway {} --token-stdin", team.url), team.operate("token create root")).success();
    home.ok("daemon stop");
    disk.full(|| {
        home.ok("shop get 1");
        home.ok("shop add --title x --confirm");
        team.confirmed(&home, "root", "shop drop 1").success();
    });
    team.confirmed(&home, "root", "shop drop 2").success();
    assert_eq!(team.system.writes(), ["POST /items", "DELETE /items/1", "DELETE /items/2"]);
}

/// Changes each of a folder's files.
fn damage(folder: &Path, how: impl Fn(&mut Vec<u8>)) {
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        // sled refuses a damaged `conf` before it reads the rest.
        if let Some(mut bytes) = std::fs::read(&path).ok().filter(|_| !path.ends_with("conf")) {
            how(&mut bytes);
            std::fs::write(path, bytes).unwrap();
        }
    }
}

#[test]
fn however_the_sled_folder_is_damaged_no_open_run_is_lost() {
    let (home, system) = shop(SHOP, echo);
    let cache = home.enact_home.join("cache");
    let used = |bytes: &[u8]| bytes.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1);
    let replace = |script: &str| assert_eq!(home.shell(&format!("cd enact; {script}")).exit, 0);
    let mut damages: Vec<Box<dyn Fn()>> = vec![
        Box::new(|| damage(&cache, Vec::clear)),
        Box::new(|| damage(&cache, |bytes| bytes.truncate(used(bytes) / 2))),
        Box::new(|| damage(&cache, |bytes| bytes.fill(0))),
        Box::new(|| damage(&cache, |bytes| bytes.iter_mut().skip(20).for_each(|byte| *byte = 0xff))),
        Box::new(|| replace(": > cache/conf")),
        Box::new(|| replace("rm cache/db; mkdir cache/db")),
    ];
    for seed in 1..=super::size(6, 300) {
        let cache = &cache;
        damages.push(Box::new(move || {
            damage(cache, |bytes| {
                let at = seed * 7919 % used(bytes).max(1);
                bytes.iter_mut().skip(at).take(seed % 9 + 1).for_each(|byte| *byte = !*byte);
            })
        }));
    }
    // The first leaves a file where the next is moved to. The last only shows that the daemon still remembers.
    damages.push(Box::new(|| replace("rm -r cache; echo file > cache")));
    damages.push(Box::new(|| replace("test -f cache.damaged && rm cache/db && mkdir cache/db")));
    damages.push(Box::new(|| replace("test -d cache.damaged/db")));
    let mut browser = None;
    for (id, damage) in damages.iter().enumerate() {
        let run = home.json(&format!("shop drop {id}")).run();
        let browser = browser.get_or_insert_with(|| Browser::signed_in(&home.link_for(&run)));
        let remembers = || String::from_utf8_lossy(&std::fs::read(cache.join("db")).unwrap_or_default()).contains(&run);
        eventually(&format!("run {id} is remembered"), || remembers().then_some(()));
        home.ok("daemon stop");
        damage();
        home.json(&format!("run wait {run} --timeout 0")).open_run("awaiting_confirmation");
        let daemon = home.daemon();
        assert_eq!(browser.post(&format!("/confirm/{run}"), "decision=confirm").status, 303);
        home.ok(&format!("run wait {run}"));
        assert!(daemon.is_some() && home.daemon() == daemon, "damage {id}: {}", home.read("enact/daemon.log"));
    }
    assert_eq!(system.writes().len(), damages.len());
}
