//! A throwaway home in which plugins are installed, their systems are a mock, and a stand-in confirms.

mod plugins;
mod stand_in;

use std::collections::BTreeSet;

use enact_contract::envelope::EXIT_OPEN;
use enact_contract::{Error, Result};
use enact_daemon::host::SETTINGS_FILE;
use serde_json::{Value, json};

pub use self::plugins::{AppTypes, Plugins};
pub use self::stand_in::StandIn;
use crate::scratch::{self, Scratch};

/// A run that is still open after this many answers is left so.
const MOST_WAITS: usize = 8;
const NO_QUOTA: &str = "[quota]\nlow = 100000\nmedium = 100000\nhigh = 100000\n";

pub struct Rehearsal {
    pub scratch: Scratch,
    pub stand_in: StandIn,
}

/// An exit code, and all that was printed.
pub type Said = (u8, String);

fn is_at_approval(printed: &str) -> bool {
    serde_json::from_str::<Value>(printed).is_ok_and(|envelope| envelope["data"]["state"] == "awaiting_approval")
}

impl Rehearsal {
    pub fn new(purpose: &str) -> Result<Self> {
        let scratch = Scratch::new(purpose, false)?;
        Ok(Rehearsal { stand_in: StandIn::new(scratch.path(scratch::HOME)), scratch })
    }

    /// Every system is at `url`, in each environment. Each app gets a repository of its name.
    pub async fn set_up(&self, plugins: &Plugins, url: &str, environments: &[String], mut apps: Value) -> Result<()> {
        let scratch = &self.scratch;
        let systems: BTreeSet<&String> =
            plugins.commands.iter().flat_map(|command| &command.steps).map(|step| &step.system).collect();
        let site =
            |env: &String| format!("envs.{env} = {{ url = \"{url}\", production = {} }}\n", env.starts_with("prod"));
        let sites = match environments {
            [] => format!("url = \"{url}\"\nproduction = false\n"),
            named => named.iter().map(site).collect(),
        };
        let settings: String = systems.iter().map(|name| format!("[systems.{name}]\n{sites}")).collect();
        scratch.write(format!("{}/{SETTINGS_FILE}", scratch::HOME), settings + NO_QUOTA)?;
        for app in apps.as_array_mut().into_iter().flatten() {
            app["repos"] = json!([scratch::remote_of(app["name"].as_str().unwrap_or_default())]);
        }
        if apps.get(0).is_some() {
            scratch.write("apps.json", apps.to_string())?;
            scratch.quietly(&["app", "import", "../apps.json", "--confirm"]).await?;
        }
        for (name, package) in &plugins.packages {
            package
                .files
                .iter()
                .try_for_each(|(path, blob)| scratch.write(format!("plugins/{name}/{path}"), &blob.0))?;
            self.accomplish("shop", &["plugin", "install", &format!("../plugins/{name}"), "--confirm"]).await?;
        }
        Ok(())
    }

    /// As `perform`, for a command that must not fail.
    pub async fn accomplish(&self, folder: &str, args: &[&str]) -> Result<()> {
        match self.perform(folder, args).await? {
            [_, (0 | EXIT_OPEN, _)] => Ok(()),
            [_, (_, printed)] => Err(Error::invalid(format!(
                "`enact {}` failed in the throwaway home: {}",
                args.join(" "),
                printed.trim()
            ))),
        }
    }

    /// Runs `args` in a folder, and sees its run through. Gives what the command said, and what the last wait did.
    pub async fn perform(&self, folder: &str, args: &[&str]) -> Result<[Said; 2]> {
        let scratch = &self.scratch;
        let mut command = scratch.command(args);
        command.current_dir(scratch.path(folder));
        let first = scratch.capture(command).await?;
        let mut last = first.clone();
        if first.0 == EXIT_OPEN {
            let newest = scratch.quietly(&["run", "list", "--limit", "1"]).await?.at(["items", "0"]);
            let run = newest.get("id").text();
            if newest.get("state").text() == "awaiting_confirmation" {
                self.stand_in.decide(&run, "confirm").await?;
            }
            for _ in 0..MOST_WAITS {
                let started = std::time::Instant::now();
                last = scratch.capture(scratch.command(&["run", "wait", &run, "--timeout", "500ms", "--json"])).await?;
                // An example may end at an approval, which the mock never gives.
                if last.0 != EXIT_OPEN || (started.elapsed().as_millis() >= 500 && is_at_approval(&last.1)) {
                    break;
                }
            }
        }
        Ok([first, last])
    }
}
