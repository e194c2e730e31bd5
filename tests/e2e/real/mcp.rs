use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdout, Stdio};

use serde_json::{Value, json};

use super::chromium::Chromium;
use super::nomad::Nomad;
use crate::support::*;

/// The official Python client.
struct Official(Running, BufReader<ChildStdout>);

impl Official {
    fn start(home: &Home, words: &[&str]) -> Self {
        let tools = std::env::var("ENACT_TOOLS").expect("source .ci/install");
        let mut python = home.program(std::fs::read_link(format!("{tools}/bin/mcp")).unwrap().with_file_name("python"));
        python.args(["-c", include_str!("mcp_client.py")]).args(words).stdin(Stdio::piped()).stderr(Stdio::inherit());
        let mut child = python.spawn().unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap());
        Official(Running(child), answers)
    }

    fn ask(&mut self, line: Value) -> Value {
        writeln!(self.0.0.stdin.as_ref().unwrap(), "{line}").unwrap();
        serde_json::from_str(&(&mut self.1).lines().next().expect("the client failed").unwrap()).unwrap()
    }

    fn call(&mut self, tool: &str, inputs: Value) -> Value {
        serde_json::from_str(self.ask(json!(["call_tool", tool, inputs]))["content"][0]["text"].as_str().unwrap())
            .unwrap()
    }

    /// Waits until the run stands so.
    fn reach(&mut self, run: &str, state: &str) {
        eventually(state, || {
            let answer = self.call("wait", json!({"run": run, "timeout": 1}));
            assert_eq!(answer["ok"], true, "{answer}");
            (answer["data"]["state"] == state).then_some(())
        });
    }

    /// As an agent would: it finds the command, reads the skill, and has a person confirm each write.
    fn release(&mut self, nomad: &Nomad, version: &str, app: Option<&str>, confirm: impl Fn(&str)) {
        assert_eq!(self.ask(json!(["list_tools"]))["tools"].as_array().unwrap().len(), 5);
        assert_eq!(
            self.call("search", json!({"words": "release a version"}))["data"]["items"][0]["command"],
            "server publish"
        );
        assert_eq!(self.call("describe", json!({"command": "server publish"}))["data"]["risk"], "high");
        assert!(self.ask(json!(["list_resources"])).to_string().contains("skill://server/SKILL.md"));
        assert!(self.ask(json!(["read_resource", "skill://server/SKILL.md"])).to_string().contains("server publish"));

        let running = || nomad.get("/job/api")["TaskGroups"][0]["Tasks"][0]["Env"]["VERSION"].clone();
        let asked = self.call(
            "write",
            json!({"command": "server publish", "args": {"version": version}, "app": app, "confirm": true}),
        );
        let run = asked["meta"]["run"].as_str().unwrap_or_else(|| panic!("{asked}"));
        assert!(asked["data"]["confirm_url"].as_str().unwrap().ends_with(run));
        self.reach(run, "awaiting_confirmation");
        assert_ne!(running(), version);
        confirm(run);
        self.reach(run, "awaiting_approval");
        let promotion = self.call("write", json!({"command": "server promote", "app": app}));
        let promotion = promotion["meta"]["run"].as_str().unwrap_or_else(|| panic!("{promotion}"));
        confirm(promotion);
        self.reach(promotion, "succeeded");
        self.reach(run, "succeeded");
        assert_eq!((running(), &nomad.get("/job/api/deployment")["Status"]), (version.into(), &"successful".into()));
    }
}

const APP: &str = "name,type,repo,bindings.nomad\napi,service,https://git.example.com/be/api,api\n";
/// The protocol with a handshake, and the later one without.
const MODES: [(&str, &str); 2] = [("legacy", "2"), ("2026-07-28", "3")];

#[test]
#[ignore = "needs the MCP client, Nomad and Chromium"]
fn the_official_client_completes_a_confirmed_release_on_stdio() {
    let (nomad, browser, mut home) = (Nomad::start(), Chromium::start(false), Home::new());
    home.git("git init -q api; git -C api remote add origin git@git.example.com:be/api.git");
    home.cwd = home.path("api");
    home.piped(&format!("system add nomad --url {} --secret-stdin", nomad.url), &nomad.token).success();
    home.ok("plugin install server");
    home.piped("app import - --confirm", APP).success();
    for (mode, version) in MODES {
        Official::start(&home, &[mode]).release(&nomad, version, None, |run| browser.decide(&home, run, "confirm"));
    }
}

#[test]
#[ignore = "needs the MCP client and Nomad"]
fn the_official_client_completes_a_confirmed_release_over_http() {
    let (nomad, mut site) = (Nomad::start(), Home::new());
    site.set("NOMAD_TOKEN", &nomad.token);
    let auth = "auth = { kind = 'bearer', secret = { env = 'NOMAD_TOKEN' } }";
    let settings =
        format!("[systems.nomad]\nurl = '{}'\nproduction = false\nread = ['*']\nwrite = ['dev']\n{auth}", nomad.url);
    let team = Team::start_at(site, &settings, echo);
    let (root, bob) = (team.member("root", "--admin"), team.member("bob", "--group dev"));
    root.ok("plugin publish server --confirm");
    root.piped("app import - --confirm", APP).success();
    let (url, token) = (format!("{}/mcp", team.url), team.operate("token create bob"));
    for (mode, version) in MODES {
        let confirm = |run: &str| assert_eq!(team.confirm("bob", run), 303);
        Official::start(&bob, &[mode, &url, &token]).release(&nomad, version, Some("api"), confirm);
    }
}
