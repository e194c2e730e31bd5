//! The direction of imports inside the gateway and the daemon.

use std::path::{Path, PathBuf};

/// From the ground up. A module imports only those before it.
const GATEWAY: [&[&str]; 4] = [
    &[
        "clock",
        "disk",
        "process",
        "quota",
        "store",
        "vault",
        "change_file",
        "cache",
        "values",
        "wire",
        "auth",
        "config",
        "policy",
        "api",
        "listing",
        "invocation",
        "amended",
    ],
    &["systems", "base", "spool", "audit", "people", "apps", "catalog", "learning", "parts"],
    &["notify", "retention", "plans", "reads", "runs", "builtins", "calls"],
    &["requests", "mcp", "pages", "server", "standalone", "operator"],
];
const DAEMON: &[&str] = &[
    "disk",
    "caller",
    "secrets",
    "team",
    "own_client",
    "jq",
    "installed",
    "agent_hosts",
    "skills_lock",
    "context",
    "views",
    "narrow",
    "output",
    "host",
    "findings",
    "session",
    "transfer",
    "scripts",
    "argv",
    "runs",
    "agents",
    "skills",
    "commands",
    "serving",
    "life",
];
/// The floors below this one are built without the whole gateway.
const ENTRANCES: usize = 3;

fn sources(path: &Path) -> Vec<PathBuf> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

/// The lines of a crate for which `is_fault` holds. It is given the line, its module, and the modules after that in `order`.
fn faults_in(folder: &str, order: &[&str], is_fault: impl Fn(&str, &str, &[&str]) -> bool) -> Vec<String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let mut faults = Vec::new();
    for file in sources(&root).iter().filter(|file| !file.ends_with("lib.rs")) {
        let top = file.strip_prefix(&root).unwrap().iter().next().unwrap();
        let module = top.to_str().unwrap().trim_suffix(".rs");
        let place =
            order.iter().position(|listed| *listed == module).unwrap_or_else(|| panic!("{module} has no floor"));
        for line in std::fs::read_to_string(file).unwrap().lines() {
            if is_fault(line, module, &order[place + 1..]) {
                faults.push(format!("{}: {line}", file.display()));
            }
        }
    }
    faults
}

/// As in `crate::runs::Run` or `crate::{runs, views}`.
fn imports_one_of(modules: &[&str], line: &str) -> bool {
    line.split("crate::").skip(1).any(|path| {
        let mut words = path.split(|c: char| !c.is_alphanumeric() && c != '_');
        match path.starts_with('{') {
            true => words.any(|word| modules.contains(&word)),
            false => words.next().is_some_and(|word| modules.contains(&word)),
        }
    })
}

#[test]
fn a_module_of_the_gateway_imports_only_from_below() {
    let faults = faults_in("gateway/src", &GATEWAY.concat(), |line, module, above| {
        let takes_gateway = GATEWAY[..ENTRANCES].concat().contains(&module) && imports_one_of(&["Gateway"], line);
        imports_one_of(above, line) || takes_gateway
    });
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn a_module_of_the_daemon_imports_only_from_below() {
    let faults = faults_in("daemon/src", DAEMON, |line, _, above| imports_one_of(above, line));
    assert!(faults.is_empty(), "{faults:#?}");
}
