//! A rehearsal in which the mock plays a package's examples back, and keeps what each command sends.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex};

use enact_authoring::mock::Received;
use enact_contract::Result;
use enact_contract::manifest::{Filled, Manifest, Package};
use enact_daemon::host::Host;
use serde_json::json;

use crate::mock;
use crate::rehearsal::{AppTypes, Plugins, Rehearsal, Said};
use crate::scratch::Scratch;

/// An app with no bindings, so that an example may name any id; and one with all that the commands read.
pub const APPS: [&str; 2] = ["shop", "bound"];

pub struct Playback {
    rehearsal: Rehearsal,
    heard: Arc<Mutex<Vec<Received>>>,
    /// Of the calls that are over. A run that was left open goes on polling under its trace.
    past: HashSet<Option<String>>,
}

/// One command, followed to its end.
pub struct Performance {
    pub first: Said,
    /// Of the last wait for its run; or its own again.
    pub last: Said,
    pub requests: Vec<Received>,
}

impl Playback {
    pub async fn new(host: &Host, package: &Package, manifest: &Manifest) -> Result<Self> {
        let plugins = Plugins::of(host, package, manifest, &[], AppTypes::Any).await?;
        let id = |filled: &Filled| if filled.arg.kind() == Some("integer") { "7007" } else { APPS[1] };
        let filled = plugins.commands.iter().flat_map(|command| &command.filled);
        let bindings: BTreeMap<_, _> = filled.filter_map(|filled| Some((filled.binding()?, id(filled)))).collect();
        let app = |name, bindings| json!({"name": name, "owner": "frontend", "type": "service", "bindings": bindings});
        let apps = json!([app(APPS[0], BTreeMap::new()), app(APPS[1], bindings)]);

        let heard = Arc::new(Mutex::new(Vec::new()));
        let log = heard.clone();
        let keep = move |received: &Received| log.lock().expect("no holder panics").push(received.clone());
        let url = mock::start(plugins.commands.clone(), 0, keep).await?;
        let rehearsal = Rehearsal::new("test")?;
        APPS.iter().try_for_each(|app| rehearsal.scratch.clone_of(app))?;
        rehearsal.set_up(&plugins, &url, &[], apps).await?;
        Ok(Playback { rehearsal, heard, past: HashSet::new() })
    }

    pub fn scratch(&self) -> &Scratch {
        &self.rehearsal.scratch
    }

    /// Runs `args` in the clone of `app`.
    pub async fn perform(&mut self, app: &str, args: &[&str]) -> Result<Performance> {
        let [first, last] = self.rehearsal.perform(app, args).await?;
        let mut requests = std::mem::take(&mut *self.heard.lock().expect("no holder panics"));
        requests.retain(|received| !self.past.contains(&received.trace));
        self.past.extend(requests.iter().map(|received| received.trace.clone()));
        Ok(Performance { first, last, requests })
    }
}
