//! The plugins of a rehearsal.

use enact_contract::Result;
use enact_contract::manifest::{Blob, Command, MANIFEST_FILE, Manifest, Package};
use enact_daemon::commands::files;
use enact_daemon::host::Host;
use enact_gateway::api::{Request, Response};
use serde_json::Value;

#[derive(Default)]
pub struct Plugins {
    pub(super) packages: Vec<(String, Package)>,
    pub commands: Vec<Command>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum AppTypes {
    AsDeclared,
    Any,
}

impl Plugins {
    /// The package, those that it needs, and `others`.
    pub async fn of(
        host: &Host,
        package: &Package,
        manifest: &Manifest,
        others: &[String],
        types: AppTypes,
    ) -> Result<Self> {
        let mut plugins = Plugins::default();
        plugins.add(package, manifest, types);
        let mut wanted: Vec<String> = [others, &manifest.head.needs].concat();
        while let Some(name) = wanted.pop() {
            if plugins.packages.iter().all(|(known, _)| *known != name) {
                let package = needed(host, &name).await?;
                let manifest = package.manifest(&name)?;
                plugins.add(&package, &manifest, types);
                wanted.extend(manifest.head.needs);
            }
        }
        Ok(plugins)
    }

    fn add(&mut self, package: &Package, manifest: &Manifest, types: AppTypes) {
        self.packages.push((manifest.head.name.clone(), hurried(package, manifest, types)));
        self.commands.extend(manifest.commands.iter().map(|(command, _)| command.clone()));
    }
}

/// With no pause between polls.
fn hurried(package: &Package, manifest: &Manifest, types: AppTypes) -> Package {
    let hurry = |step: &mut Value| {
        if step.get("until").or(step.get("state")).is_some() {
            step["every"] = "50ms".into();
        }
    };
    let free = |part: &mut Value| {
        part.as_object_mut().filter(|_| types == AppTypes::Any).map(|keys| keys.shift_remove("app_type"));
    };
    let mut source = manifest.head_source.clone();
    free(&mut source);
    for (command, own) in &manifest.commands {
        let mut own = own.clone();
        free(&mut own);
        hurry(&mut own);
        for key in ["follow", "steps"] {
            match own.get_mut(key) {
                Some(Value::Array(steps)) => steps.iter_mut().for_each(hurry),
                step => step.into_iter().for_each(hurry),
            }
        }
        source["commands"][&command.name] = own;
    }
    let mut package = package.clone();
    package.files.insert(MANIFEST_FILE.into(), Blob(format!("{source:#}").into()));
    package
}

/// As the user's gateway has it, or else as it ships.
async fn needed(host: &Host, name: &str) -> Result<Package> {
    match host.ask(Request::Package { name: name.to_owned() }).await {
        Ok(Response::Package { package, .. }) => Ok(package),
        _ => files::shipped(name)
            .map_err(|error| error.hint("it is needed for this test, so install or publish it first")),
    }
}
