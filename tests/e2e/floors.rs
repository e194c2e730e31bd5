//! The direction of imports inside the gateway.

use std::path::{Path, PathBuf};

/// From the ground up. A module imports only those before it.
const MODULES: [&[&str]; 4] = [
    &[
        "clock",
        "disk",
        "process",
        "quota",
        "store",
        "vault",
        "change_file",
        "cache",
        "config",
        "policy",
        "api",
        "listing",
        "invocation",
        "amended",
    ],
    &["systems", "base", "spool", "audit", "people", "apps", "catalog", "learning"],
    &["calls", "runs", "notify", "builtins", "retention", "replicas", "requests"],
    &["mcp", "pages", "server", "standalone", "operator"],
];
/// The floors below this one are built without the whole gateway.
const FLOWS: usize = 2;
/// A site's `auth` is checked when the settings are read; and only a run can prove that a write is recorded.
const UPWARD: [&str; 2] = ["crate::systems::Auth;", "crate::runs::Recorded;"];

fn sources(path: &Path) -> Vec<PathBuf> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

#[test]
fn a_module_of_the_gateway_imports_only_from_below() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("gateway/src");
    let order = MODULES.concat();
    let mut faults = Vec::new();
    for file in sources(&root).iter().filter(|file| !file.ends_with("lib.rs")) {
        let top = file.strip_prefix(&root).unwrap().iter().next().unwrap();
        let module = top.to_str().unwrap().trim_suffix(".rs");
        let place =
            order.iter().position(|listed| *listed == module).unwrap_or_else(|| panic!("{module} has no floor"));
        let is_below_flows = MODULES[..FLOWS].concat().contains(&module);
        for line in std::fs::read_to_string(file).unwrap().lines() {
            let imports_upward = order[place + 1..].iter().any(|above| line.contains(&format!("crate::{above}::")));
            let takes_gateway = is_below_flows && line.contains("crate::") && line.contains("Gateway");
            if (imports_upward || takes_gateway) && !UPWARD.iter().any(|allowed| line.ends_with(allowed)) {
                faults.push(format!("{}: {line}", file.display()));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
