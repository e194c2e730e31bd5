//! `enact demo`: the real client, daemon and gateway against mock systems, in a throwaway home.

use std::io::Write;

use enact_contract::builtins::Builtin;
use enact_contract::envelope::{Answer, EXIT_OPEN, command_line};
use enact_contract::{Error, Result};
use enact_daemon::commands::{Command, Invoked, files};
use enact_daemon::session::{Ending, Session};
use enact_daemon::views::{Emphasis, Outcome, Style};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::mock;
use crate::scratch::Scratch;

pub const DEMO: Command = Command {
    builtin: Builtin::new("demo", "Take a tour against a mock system, in a throwaway home", |usage| usage),
    run: |Invoked { session, .. }| Box::pin(async move { tour(session).await }),
};

const APPS: &str = r#"[{"name":"shop","owner":"frontend","type":"service","repos":["git@git.example.com:alice/shop.git"],"bindings":{"nomad":"api"}}]"#;
const REFUSED: u8 = 4;

struct Tour<'a> {
    session: &'a Session,
    style: Style,
    /// Whether a person is there to press Enter and to click.
    has_person: bool,
    scratch: Scratch,
    steps: Vec<Value>,
}

pub async fn tour(session: &Session) -> Result<Ending> {
    let terminal = session.caller.terminal();
    let has_person = terminal.stdin && terminal.stdout && !session.json;
    let mut tour = Tour {
        session,
        style: Style::of_stdout(&session.caller),
        has_person,
        scratch: Scratch::new("demo", has_person)?,
        steps: Vec::new(),
    };
    tour.set_up().await?;
    tour.read_and_write().await?;
    let state = tour.release().await?;
    let farewell = "\nThat was the tour; its home is gone again. For a system of your own:\n  \
        enact system add gitea --url https://git.example.com/api/v1 --secret-stdin\n  enact plugin install issue\n";
    Ok(Outcome::worded(Answer::new(&json!({"state": state, "steps": tour.steps})), farewell.to_owned()).into())
}

impl Tour<'_> {
    async fn set_up(&self) -> Result<()> {
        self.scratch.clone_of("shop")?;
        self.scratch.write("apps.json", APPS)?;
        for plugin in ["issue", "server"] {
            let manifest = files::shipped(plugin)?.manifest(plugin)?;
            let system = manifest.head.system.clone().unwrap_or_default();
            let url = mock::start(mock::commands_of(manifest), 0, |_| {}).await?;
            self.scratch
                .quietly(&["system", "add", &system, "--url", &url, "--auth", "none", "--non-production"])
                .await?;
            self.scratch.quietly(&["plugin", "install", plugin]).await?;
        }
        self.scratch.quietly(&["app", "import", "../apps.json", "--confirm"]).await.map(drop)
    }

    async fn read_and_write(&mut self) -> Result<()> {
        self.say("Enact stands between an agent and your systems. This tour runs it for real, in a throwaway\nhome, against a mock issue tracker and a mock release platform.");
        self.chapter(
            "1. It knows which app you mean",
            "You are in a clone of alice/shop, so nobody has to type an id.",
        )
        .await;
        self.show(&["context"], &[0]).await?;
        self.chapter("2. A read just runs", "An agent adds --json, and gets one line that it can parse.").await;
        self.show(&["issue", "list"], &[0]).await?;
        self.show(&["issue", "list", "--fields", "number,title", "--json"], &[0]).await?;
        self.chapter("3. A write must be meant", "Without --confirm it is refused, and nothing is sent.").await;
        let create = ["issue", "create", "--title", "Cart total is wrong", "--confirm"];
        self.show(&create[..4], &[REFUSED]).await?;
        self.show(&create, &[0]).await.map(drop)
    }

    /// Returns the state in which the run is left.
    async fn release(&mut self) -> Result<String> {
        self.chapter(
            "4. A dangerous write waits for a person",
            "No flag gets past this: only a click in a signed-in browser does.",
        )
        .await;
        if self.has_person && self.session.host.browser().is_none() {
            self.say("There is no desktop here, so first choose a password for the page.");
            self.show(&["console"], &[0]).await?;
        }
        self.show(&["server", "publish", "--version", "1.5.0", "--intent", "Ship the cart fix"], &[EXIT_OPEN]).await?;
        let run = self.scratch.quietly(&["run", "list"]).await?.at(["items", "0", "id"]).text();
        if self.has_person {
            self.say("Read the page, then confirm or reject it.");
            let mut exit = EXIT_OPEN;
            let mut has_explained = false;
            while exit == EXIT_OPEN {
                exit = self.show(&["run", "wait", &run], &[0, 1, EXIT_OPEN]).await?;
                if self.state_of(&run).await? == "awaiting_approval" && !std::mem::replace(&mut has_explained, true) {
                    self.chapter("5. Confirmed is not released", "The platform has an approval of its own. Enact shows it, never answers it, and follows the\norder to its end. Here the mock approves by itself.").await;
                }
            }
        } else {
            self.say("Exit code 8 means accepted, and not finished. On a terminal the tour opens that page, and once\nyou confirm it follows the release through the platform's own approval to `succeeded`.");
        }
        self.chapter("All of it is on record", "Refusals too.").await;
        self.show(&["audit", "list", "--limit", "10", "--fields", "event,command,risk,outcome,run"], &[0]).await?;
        self.state_of(&run).await
    }

    async fn state_of(&self, run: &str) -> Result<String> {
        let runs = self.scratch.quietly(&["run", "list"]).await?.get("items").spread();
        Ok(runs
            .iter()
            .find(|listed| listed.get("id").text() == run)
            .map(|run| run.get("state").text())
            .unwrap_or_default())
    }

    async fn show(&mut self, args: &[&str], expected: &[u8]) -> Result<u8> {
        let line = command_line(args);
        self.say(&self.style.paint(Emphasis::Busy, &format!("$ {line}")));
        let (exit, printed) = if self.has_person {
            let status = tokio::process::Command::from(self.scratch.command(args))
                .kill_on_drop(true)
                .status()
                .await
                .map_err(Error::internal)?;
            (status.code().unwrap_or(1) as u8, String::new())
        } else {
            self.scratch.capture(self.scratch.command(args)).await?
        };
        self.print(&printed);
        self.steps.push(json!({"command": line, "exit": exit, "output": printed}));
        if expected.contains(&exit) {
            Ok(exit)
        } else {
            Err(Error::internal(format!("`{line}` exited {exit}, which the tour did not expect")))
        }
    }

    async fn chapter(&self, title: &str, text: &str) {
        if self.has_person {
            self.print(&self.style.paint(Emphasis::Quiet, "\nPress Enter to go on."));
            BufReader::new(tokio::io::stdin()).read_line(&mut String::new()).await.ok();
        }
        self.say(&format!("{}\n{text}", self.style.paint(Emphasis::Strong, title)));
    }

    fn say(&self, text: &str) {
        self.print(&format!("\n{text}\n"));
    }

    /// Straight to the terminal, so that it keeps its order with the commands' own output.
    fn print(&self, text: &str) {
        if !self.session.json {
            std::io::stdout().write_all(text.as_bytes()).and_then(|()| std::io::stdout().flush()).ok();
        }
    }
}
