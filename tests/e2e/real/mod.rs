//! Tests on real servers, which `.ci/install` puts on `PATH`. A missing one is a failure.

mod ab;
mod apm;
mod chromium;
mod clickhouse;
mod config;
mod console;
mod desktop;
mod gitea;
mod hosts;
mod identity;
mod imported;
mod incident;
mod inspect;
mod issues;
mod mcp;
mod nomad;
mod npm;
pub mod postgres;
mod prometheus;
mod replicas;
mod road;
mod server_release;
mod terminal;
mod web_release;

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::support::{Browser, Running};

const NOBODY: u32 = 65534;

pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// A file of a library that `.ci/install` got from npm.
fn node_module(path: &str) -> String {
    format!("{}/node/node_modules/{path}", std::env::var("ENACT_TOOLS").expect("source .ci/install"))
}

/// A folder for a server that refuses to run as root.
pub struct Den(tempfile::TempDir);

impl Den {
    pub fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("enact-server-").tempdir().unwrap();
        if rustix::process::geteuid().is_root() {
            std::os::unix::fs::chown(folder.path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        Den(folder)
    }

    pub fn command(&self, line: &str) -> Command {
        let words = shlex::split(line).unwrap();
        let mut command = Command::new(&words[0]);
        command
            .args(&words[1..])
            .env_clear()
            .env("PATH", std::env::var("PATH").unwrap())
            .env("HOME", self.0.path())
            .current_dir(self.0.path())
            .stdin(Stdio::null());
        if rustix::process::geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY).env("USER", "nobody");
        }
        command
    }

    #[track_caller]
    fn run(&self, line: &str) -> String {
        let output = self
            .command(line)
            .output()
            .unwrap_or_else(|cause| panic!("`{line}` cannot be run ({cause}); source .ci/install"));
        assert!(output.status.success(), "{line}: {output:?}");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }
}

pub fn serve(mut command: Command) -> Running {
    let spawned = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    Running(
        spawned
            .unwrap_or_else(|cause| panic!("{:?} cannot be run ({cause}); source .ci/install", command.get_program())),
    )
}

/// A call straight to a server, to set it up and to see what it holds. None until it answers with success.
fn try_api(base: &str, token: &str, request: &str, body: Value) -> Option<Value> {
    let (method, path) = request.split_once(' ').unwrap();
    let request = Browser { origin: base.to_owned(), cookie: String::new() }.request(method, path);
    let request = if token.is_empty() { request } else { request.bearer_auth(token) };
    let request = if body.is_null() {
        request
    } else {
        request.header("content-type", "application/json").body(body.to_string())
    };
    let response = request.send().ok().filter(|response| response.status().is_success())?;
    Some(serde_json::from_str(&response.text().ok()?).unwrap_or_default())
}
