//! A throwaway home in which a package is installed, its systems are the mock, and a stand-in confirms every run.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Mutex};

use enact_authoring::mock::Received;
use enact_contract::envelope::EXIT_OPEN;
use enact_contract::manifest::{Blob, Command, MANIFEST_FILE, Manifest, Package};
use enact_contract::risk::Effect;
use enact_contract::{Error, Result};
use enact_gateway::api::{Request, Response};
use enact_gateway::systems::Connections;
use enact_proto::Home;
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use crate::commands::{files, mock};
use crate::host::{Host, Mode, SETTINGS_FILE};
use crate::scratch::{self, Scratch};

/// An app with no bindings, so that an example may name any id; and one with all that the commands read.
pub const APPS: [&str; 2] = ["shop", "bound"];
/// A run that is still open after this many answers is left so.
const MOST_WAITS: usize = 8;
const NO_QUOTA: &str = "[quota]\nlow = 100000\nmedium = 100000\nhigh = 100000\n";

pub struct Rehearsal {
    pub scratch: Scratch,
    heard: Arc<Mutex<Vec<Received>>>,
    /// Of the calls that are over. A run that was left open goes on polling under its trace.
    past: HashSet<Option<String>>,
    /// The host that serves the pages, their address, and the stand-in's cookie.
    browser: OnceCell<(Arc<Host>, url::Url, String)>,
}

/// One command, followed to its end.
pub struct Performance {
    /// The command's own exit code and output.
    pub first: (u8, String),
    /// Those of the last wait for its run; or its own again.
    pub last: (u8, String),
    pub requests: Vec<Received>,
}

fn is_at_approval(printed: &str) -> bool {
    serde_json::from_str::<Value>(printed).is_ok_and(|envelope| envelope["data"]["state"] == "awaiting_approval")
}

/// With no pause between polls, and for any type of app.
fn hurried(package: &Package, manifest: &Manifest) -> Package {
    fn hurry(step: &mut Value) {
        if step.get("until").or(step.get("state")).is_some() {
            step["every"] = "50ms".into();
        }
    }
    let mut source = manifest.head_source.clone();
    for (command, own) in &manifest.commands {
        let mut own = own.clone();
        own.as_object_mut().map(|keys| keys.shift_remove("app_type"));
        own.get_mut("follow").into_iter().for_each(hurry);
        match own.get_mut("steps") {
            Some(Value::Array(steps)) => steps.iter_mut().for_each(hurry),
            Some(Value::Object(steps)) => steps.values_mut().for_each(hurry),
            _ => {}
        }
        source["commands"][&command.name] = own;
    }
    source.as_object_mut().map(|keys| keys.shift_remove("app_type"));
    let mut package = package.clone();
    package.files.insert(MANIFEST_FILE.into(), Blob(format!("{source:#}").into()));
    package
}

/// As the user's gateway has it, or else as it ships.
async fn needed(host: &Host, name: &str) -> Result<Package> {
    match host.ask(Request::Package { name: name.to_owned() }).await {
        Ok(Response::Package { package, .. }) => Ok(package),
        _ => files::shipped(name).map_err(|error| error.hint("`needs` names it, so install or publish it first")),
    }
}

impl Rehearsal {
    pub async fn new(host: &Host, package: &Package, manifest: &Manifest) -> Result<Self> {
        let mut packages = vec![(manifest.head.name.clone(), hurried(package, manifest))];
        let mut commands: Vec<Command> = manifest.commands.iter().map(|(command, _)| command.clone()).collect();
        for name in &manifest.head.needs {
            let package = needed(host, name).await?;
            let manifest = package.manifest(name)?;
            packages.push((name.clone(), hurried(&package, &manifest)));
            commands.extend(mock::commands_of(manifest));
        }
        let systems: BTreeSet<String> =
            commands.iter().flat_map(|command| &command.steps).map(|step| step.system.clone()).collect();
        let filled = commands.iter().flat_map(|command| &command.filled);
        let bindings: BTreeMap<_, _> = filled
            .filter_map(|filled| {
                Some((
                    filled.binding()?.to_owned(),
                    if filled.arg.kind() == Some("integer") { "7007" } else { APPS[1] },
                ))
            })
            .collect();
        let app = |name, bindings| json!({"name": name, "owner": "frontend", "type": "service", "repos": [scratch::remote_of(name)], "bindings": bindings});
        let apps = json!([app(APPS[0], BTreeMap::new()), app(APPS[1], bindings)]);

        let heard = Arc::new(Mutex::new(Vec::new()));
        let log = heard.clone();
        let url = format!(
            "http://{}",
            mock::start(commands, 0, move |received| log.lock().expect("no holder panics").push(received.clone()))
                .await?
        );
        let scratch = Scratch::new("test", false)?;
        scratch.clone_of(APPS[1])?;
        scratch.write("apps.json", apps.to_string())?;
        let system = |name| format!("[systems.{name}]\nurl = \"{url}\"\nproduction = false\n");
        scratch.write(
            format!("{}/{SETTINGS_FILE}", scratch::HOME),
            systems.iter().map(system).collect::<String>() + NO_QUOTA,
        )?;
        scratch.quietly(&["app", "import", "../apps.json", "--confirm"]).await?;
        let mut rehearsal = Rehearsal { scratch, heard, past: HashSet::new(), browser: OnceCell::new() };
        for (name, package) in packages {
            package
                .files
                .iter()
                .try_for_each(|(path, blob)| rehearsal.scratch.write(format!("plugins/{name}/{path}"), &blob.0))?;
            let (exit, printed) = rehearsal
                .perform(APPS[0], &["plugin", "install", &format!("../plugins/{name}"), "--confirm"])
                .await?
                .last;
            if exit != 0 {
                return Err(Error::invalid(format!("{name} could not be installed for its test: {printed}")));
            }
        }
        Ok(rehearsal)
    }

    /// Runs `args` in the clone of `app`, and sees its run through.
    pub async fn perform(&mut self, app: &str, args: &[&str]) -> Result<Performance> {
        let mut command = self.scratch.command(args);
        command.current_dir(self.scratch.path(app));
        let first = self.scratch.capture(command).await?;
        let mut last = first.clone();
        if first.0 == EXIT_OPEN {
            let runs = self.scratch.quietly(&["run", "list", "--limit", "1"]).await?;
            let newest = runs.at(["items", "0"]);
            let run = newest.get("id").text();
            if newest.get("state").text() == "awaiting_confirmation" {
                self.confirm(&run).await?;
            }
            for _ in 0..MOST_WAITS {
                let started = std::time::Instant::now();
                last = self
                    .scratch
                    .capture(self.scratch.command(&["run", "wait", &run, "--timeout", "500ms", "--json"]))
                    .await?;
                // An example may end at an approval, which the mock never gives.
                if last.0 != EXIT_OPEN || (started.elapsed().as_millis() >= 500 && is_at_approval(&last.1)) {
                    break;
                }
            }
        }
        let mut requests = std::mem::take(&mut *self.heard.lock().expect("no holder panics"));
        requests.retain(|received| !self.past.contains(&received.trace));
        self.past.extend(requests.iter().map(|received| received.trace.clone()));
        Ok(Performance { first, last, requests })
    }

    /// On the page, as a person would: a gateway has no other way.
    async fn confirm(&self, run: &str) -> Result<()> {
        let post = async |url: url::Url, cookie: &str, form: &'static str| {
            let request = Connections::new(None)
                .client(&url, Effect::Write)?
                .post(url)
                .header("cookie", cookie)
                .header("content-type", "application/x-www-form-urlencoded");
            request.body(form).send().await.and_then(reqwest::Response::error_for_status).map_err(Error::internal)
        };
        let sign_in = async || {
            let mode = Mode::OneProcess("it stands in for a person".into());
            let host = Host::new(Home::at(self.scratch.path(scratch::HOME)), mode, HashMap::new());
            let link: url::Url =
                host.standalone().await?.sign_in_link(None).await?.expose_secret().parse().map_err(Error::internal)?;
            let reply = post(link.clone(), "", "").await?;
            let cookie = reply.headers().get("set-cookie").and_then(|cookie| cookie.to_str().ok()?.split(';').next());
            Ok::<_, Error>((host, link, cookie.unwrap_or_default().to_owned()))
        };
        let (_, pages, cookie) = self.browser.get_or_try_init(sign_in).await?;
        post(pages.join(&format!("/confirm/{run}")).map_err(Error::internal)?, cookie, "decision=confirm")
            .await
            .map(drop)
    }
}
