//! What a person sees and types, in tmux.

use crate::support::*;

struct Terminal<'a>(&'a Home);

impl<'a> Terminal<'a> {
    fn run(home: &'a Home, columns: u16, line: &str) -> Self {
        home.script("in-terminal", &format!("{line}\necho \"[exit $?]\"\nsleep 120"));
        let terminal = Terminal(home);
        terminal.tmux(&format!("-f /dev/null new-session -d -x {columns} -y 100 ./in-terminal"));
        terminal
    }

    fn tmux(&self, line: &str) -> String {
        let output = self.0.shell(&format!("tmux -u -S {} {line}", self.0.path("tmux").display()));
        assert_eq!(output.exit, 0, "{output:?}");
        output.stdout
    }

    #[track_caller]
    fn shows(&self, text: &str) -> String {
        eventually(text, || Some(self.tmux("capture-pane -p -S -500")).filter(|screen| screen.contains(text)))
    }

    fn press(&self, keys: &str) {
        self.tmux(&format!("send-keys {keys}"));
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.0.shell(&format!("tmux -S {} kill-server", self.0.path("tmux").display()));
    }
}

#[test]
#[ignore = "needs tmux"]
fn watch_shows_a_runs_timeline_live_and_a_key_opens_its_page() {
    let (home, _system) = shop(SHOP, echo);
    let terminal = Terminal::run(&home, 110, "enact watch");
    terminal.shows("0 open");
    let run = home.json("shop drop 1").run();
    terminal.shows("1 open, 1 waiting for a person");
    home.link_for(&run);
    terminal.press("o");
    eventually("the page opens again", || {
        (home.opened().iter().filter(|link| link.ends_with(&run)).count() == 2).then_some(())
    });
    home.decide(&run, "confirm");
    assert!(terminal.shows("sent DELETE /items/1").contains("confirmed by alice"));
    terminal.press("q");
    terminal.shows("[exit 0]");
}

#[test]
#[ignore = "needs tmux"]
fn a_table_fits_the_terminal_and_a_wait_shows_progress() {
    let (home, _system) =
        shop(SHOP, |_| Reply::json(serde_json::json!([{"id": 1, "title": "标题 ".repeat(40), "state": "open"}])));
    let terminal = Terminal::run(&home, 50, "enact shop get 1; enact shop drop 1 --wait=end");
    let screen = terminal.shows("awaiting confirmation · ");
    assert!(
        screen.lines().nth(1).is_some_and(|row| row.contains('…') && row.ends_with("open"))
            && screen.contains("confirm at http"),
        "{screen}"
    );
    home.decide(home.ok("run list")["items"][0]["id"].as_str().unwrap(), "confirm");
    terminal.shows("[exit 0]");
}

#[test]
#[ignore = "needs tmux"]
fn a_download_shows_a_bar_and_ctrl_c_leaves_nothing() {
    let stalling = |_: &Request| Reply::new(200, "application/zip", vec![0; 2 << 20]).before_end(std::thread::park);
    let (home, _system) = shop(crate::downloads::FETCH, stalling);
    let terminal = Terminal::run(&home, 80, "trap : INT; mkdir out; enact shop fetch a --output out/a");
    terminal.shows(" of 2.0 MiB");
    terminal.press("C-c");
    terminal.shows("[exit 130]");
    assert_eq!(std::fs::read_dir(home.path("out")).unwrap().count(), 0);
}

#[test]
#[ignore = "needs tmux"]
fn over_ssh_console_sets_a_password_and_prints_the_tunnel() {
    let mut home = Home::new();
    home.set("BROWSER", "");
    let terminal = Terminal::run(&home, 100, "SSH_CONNECTION='192.0.2.1 50000 192.0.2.2 22' enact console");
    for prompt in ["New password", "Again"] {
        terminal.shows(prompt);
        terminal.press("test-pass-1 Enter");
    }
    let screen = terminal.shows("[exit 0]");
    assert!(
        screen.contains("ssh -L") && screen.contains("alice@192.0.2.2") && !screen.contains("test-pass-1"),
        "{screen}"
    );
    let browser = Browser::at(screen.split_whitespace().find(|word| word.starts_with("http://")).unwrap());
    assert_eq!(browser.post("/sign-in", "username=alice&password=wrong").status, 401);
    assert_eq!(browser.submit_sign_in("/sign-in", "username=alice&password=test-pass-1").get("/").status, 200);
}

#[test]
#[ignore = "needs tmux"]
fn the_demo_shows_the_whole_flow_to_a_person() {
    let home = Home::new();
    let terminal = Terminal::run(&home, 110, "enact demo");
    let read_on = |until: &str| {
        eventually(until, || {
            let screen = terminal.shows("Enact stands");
            if screen.trim_end().ends_with("Press Enter to go on.") {
                terminal.press("Enter");
            }
            screen.contains(until).then_some(screen)
        })
    };
    read_on("then confirm or reject it");
    let link = eventually("the browser opens", || home.opened().pop());
    home.decide(link.rsplit('/').next().unwrap(), "confirm");
    let screen = read_on("[exit 0]");
    for step in ["needs --confirm", "● awaiting confirmation", "● awaiting approval", "● succeeded"] {
        assert!(screen.contains(step), "{step} is not in {screen}");
    }
}

#[test]
#[ignore = "needs tmux"]
fn a_narrow_table_keeps_its_ids_whole() {
    let (home, _system) = shop(SHOP, echo);
    let added = home.json("shop add --title x --confirm").envelope();
    let screen = Terminal::run(&home, 80, "enact trace list; enact audit list").shows("[exit 0]");
    assert!(["trace", "run"].iter().all(|id| screen.contains(added["meta"][id].as_str().unwrap())), "{screen}");
}
