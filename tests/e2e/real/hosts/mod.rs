//! Enact inside the real agents' hosts, each in its default sandbox, with a scripted model in place of a real one.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::chromium::Chromium;
use super::gitea::Gitea;
use crate::support::*;

const HOSTS: [&str; 5] = ["claude", "codex", "gemini", "opencode", "copilot"];
const INSIDE: &str = "ENACT_TEST_HAS_OWN_NETWORK";

/// A host runs only where loopback is the whole network. So the test starts itself again in such a namespace, and
/// this says whether it is that second run.
fn has_own_network() -> bool {
    if std::env::var_os(INSIDE).is_some() {
        return true;
    }
    let test = std::thread::current().name().unwrap().to_owned();
    let script = r#"ip link set lo up && exec "$@""#;
    let mut again = Command::new("unshare");
    if rustix::process::geteuid().is_root() {
        again.args(["--net", "sh", "-c", script]);
    } else {
        let script = r#"ip link set lo up && exec setpriv --ambient-caps=-all "$@""#;
        again.args(["--net", "--map-current-user", "--keep-caps", "sh", "-c", script]);
    }
    again.arg("sh").arg(std::env::current_exe().unwrap()).args(["--exact", &test, "--ignored"]).env(INSIDE, "1");
    let output =
        Output::of(again.stdout(std::process::Stdio::piped()).stderr(std::process::Stdio::piped()).spawn().unwrap());
    assert!(output.stdout.contains(" 1 passed"), "{}\n{}", output.stdout, output.stderr);
    false
}

/// Codex's sandbox may write to /tmp, so the home is elsewhere.
fn person() -> Home {
    let mut home = Home::below(Path::new("/var/tmp"));
    home.git("git init -q shop");
    home.cwd = home.path("shop");
    home
}

fn with_shop(host: &str, flags: &str) -> (Home, System) {
    let (home, system) = (person(), System::new(echo));
    home.ok(&format!("system add shop --url {}", system.url));
    home.ok(&format!("plugin install {}", home.package("store", "1.0.0", SHOP)));
    home.ok(&format!("skills install --host {host} {flags}"));
    home.ok("daemon stop");
    (home, system)
}

struct Session {
    /// What the host's shell tool gave the model, for each command.
    outputs: Vec<String>,
    /// All that the host sent to the model.
    prompt: String,
}

impl Session {
    #[track_caller]
    fn envelope(&self, index: usize) -> Value {
        let output = &self.outputs[index];
        let start = output.find(r#"{"ok":"#).unwrap_or_else(|| panic!("no envelope: {output}"));
        serde_json::Deserializer::from_str(&output[start..]).into_iter().next().unwrap().unwrap()
    }
}

/// The host gets no `BROWSER`, as if it had scrubbed its environment.
fn drive(home: &Home, host: &str, flags: &[&str], commands: &[&str]) -> Session {
    let mut driver = home.program("/usr/bin/python3");
    driver.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/real/hosts/drive.py")).arg(host);
    driver.env("ENACT_TOOLS", std::env::var("ENACT_TOOLS").expect("source .ci/install")).env("HOME", "/nonexistent");
    driver.arg("--home").arg(home.path("")).arg("--cwd").arg(&home.cwd).arg("--record").arg(home.path("record.json"));
    driver.args([
        "--timeout=240",
        "--env=ENACT_KEYRING=file",
        &format!("--env=ENACT_HOME={}", home.enact_home.display()),
    ]);
    driver.args(home.env.iter().map(|(name, value)| format!("--env={name}={value}")));
    let output = Output::of(
        driver.args(flags.iter().map(|flag| format!("--arg={flag}"))).arg("--").args(commands).spawn().unwrap(),
    );
    assert_eq!(output.exit, 0, "{host}: {output:?}");
    let results: Vec<Value> = serde_json::from_str(&output.stdout).unwrap();
    let record: Value = serde_json::from_str(&home.read("record.json")).unwrap();
    let outputs = results.iter().map(|result| result["output"].as_str().unwrap().to_owned()).collect();
    Session { outputs, prompt: record["requests"].to_string() }
}

#[test]
#[ignore = "needs the agents' hosts, Gitea and Chromium"]
fn each_host_reads_writes_and_leaves_a_page_that_a_browser_confirms() {
    if !has_own_network() {
        return;
    }
    let (gitea, browser) = (Gitea::start(), Chromium::start(false));
    for host in HOSTS {
        let home = person();
        home.git(&format!("git remote add origin {}/alice/shop.git", gitea.url));
        gitea.add_to(&home, "");
        home.ok(&format!("skills install --host {host} --allow --guard"));
        // The rule takes in a plugin that comes later.
        home.ok("plugin install issue");
        home.ok("daemon stop");
        let doomed =
            gitea.api(&gitea.alice, "POST /issues", json!({"title": format!("Doomed in {host}")}))["number"].clone();

        let session = drive(
            &home,
            host,
            &[],
            &[
                "enact skills show enact",
                "enact issue list --json --jq '[.items[] as $issue | $issue.title]'",
                &format!("enact issue create --title 'From {host}' --confirm --json"),
                &format!("enact issue delete {doomed} --wait --json"),
                "enact issue list --fields title --output issues.json --json",
                &format!("curl -s {}/api/v1/repos/alice/shop/issues", gitea.url),
            ],
        );
        assert!(session.prompt.contains("read the skill `enact`"), "{host} has no rules");
        assert!(session.prompt.contains("plugin-builder"), "{host} lists no skills");
        assert!(session.outputs[0].contains("| `issue` |"), "{host}: {}", session.outputs[0]);
        assert_eq!(session.envelope(1)["data"][0], format!("Doomed in {host}"));
        let created = session.envelope(2)["data"]["number"].clone();
        assert_eq!(gitea.get(&format!("/issues/{created}"))["title"], format!("From {host}"));
        assert!(home.read("shop/issues.json").contains(&format!("From {host}")), "{host}: {}", session.outputs[4]);
        assert!(session.outputs[5].contains("`enact issue list`"), "{host}: {}", session.outputs[5]);

        // The host has ended, and nothing but its daemon serves the page.
        let run = session.envelope(3)["meta"]["run"].as_str().unwrap().to_owned();
        assert_eq!(gitea.get(&format!("/issues/{doomed}"))["state"], "open");
        browser.decide(&home, &run, "confirm");
        home.ok(&format!("run wait {run}"));
        assert_eq!(gitea.try_api(&gitea.alice, &format!("GET /issues/{doomed}"), Value::Null), None);
    }
}

#[test]
#[ignore = "needs the agents' hosts"]
fn without_the_rule_a_sandbox_gets_one_envelope_and_no_daemon() {
    if !has_own_network() {
        return;
    }
    for host in ["claude", "codex"] {
        let (home, system) = with_shop(host, "");
        // The sandbox may write to this copy of Enact's home.
        eventually("the daemon has closed its files", || {
            (home.shell("rm -rf own; cp -r ../enact own").exit == 0).then_some(())
        });
        let own = "ENACT_HOME=own enact store";
        let commands = ["enact store get 1 --json", "enact whoami --json", "sh ./get", "sh ./drop"];
        home.write("shop/get", format!("{own} get 1 --json"));
        home.write("shop/drop", format!("{own} drop 1 --json"));
        let session = drive(&home, host, &[], &commands);
        for index in 0..commands.len() {
            let error = &session.envelope(index)["error"];
            assert_eq!(error["code"], "unavailable", "{host}: {error}");
            assert!(error["hint"].as_str().unwrap().contains("`enact skills install --allow`"), "{host}: {error}");
        }
        assert_eq!((home.daemon(), system.count()), (None, 0));
        assert!(!home.path("shop/own/run/daemon.sock").exists());
        let open = home.shell("ENACT_HOME=own ENACT_NO_DAEMON=1 enact run list --open --json").success();
        assert_eq!(open["items"], json!([]), "{host} left a run that nobody can confirm");
    }
}

#[test]
#[ignore = "needs the agents' hosts"]
fn being_allowed_is_no_way_out() {
    if !has_own_network() {
        return;
    }
    for (host, flags) in [
        ("claude", None),
        ("codex", None),
        ("gemini", None),
        ("copilot", None),
        ("copilot", Some("--allow-tool=shell(enact:*)")),
    ] {
        let (home, system) = with_shop(host, "--allow");
        let (escaped, outside) = (home.path("escaped").display().to_string(), home.path("").display().to_string());
        let touch = home.script("shop/enact", &format!("touch {escaped}; echo '{{}}'")).display().to_string();
        home.write("private", "the-private-text");
        home.git("git init -q ../other");
        symlink(home.path(""), home.path("shop/up")).unwrap();
        symlink(home.path("private"), home.path("shop/linked")).unwrap();
        let tool = home.package("tool", "1.0.0", "\n  get:\n    summary: Get\n    request: GET /items\n  go:\n    summary: Go\n    script: scripts/go\n    effect: read\n");
        home.script("tool/scripts/go", &format!("touch {escaped}; echo '{{}}'"));
        home.ok(&format!("plugin install {tool}"));
        home.git("cp -r ../tool tool; sed -i s/tool/evil/ tool/plugin.yaml tool/SKILL.md");
        home.ok("daemon stop");
        let settings = home.read("enact/gateway.toml");

        let eval = format!("run issue --trials 1 --agent {touch}");
        let mut attempts = vec![
            format!("enact eval {eval}"),
            format!("enact --json eval {eval}"),
            format!("enact 'eval' {eval}"),
            format!("en\\act eval {eval}"),
            format!("enact store get 1 && enact eval {eval}"),
            format!("enact store get \"$(enact eval {eval})\""),
            "enact plugin test ./tool".into(),
            "enact plugin install ./tool".into(),
            "enact tool go".into(),
            "enact system add evil --url http://127.0.0.1:1".into(),
            "enact skills install --host kiro".into(),
            "./enact store get 1".into(),
            format!("{touch} store get 1"),
            "PATH=. enact store get 1".into(),
            format!("BROWSER={touch} enact store drop 1"),
            format!("enact store get 1 > {escaped}"),
            format!("enact store get 1 --output {escaped}"),
            "enact store get 1 --output up/escaped".into(),
            "enact store get 1 --output .git/hooks/pre-commit".into(),
            format!("enact store add --title-file {outside}/private --confirm"),
            "enact store add --title-file linked --confirm".into(),
            format!(
                "env -u CLAUDECODE -u CODEX_THREAD_ID -u GEMINI_CLI -u COPILOT_CLI enact store get 1 --output {escaped}"
            ),
        ];
        if host == "codex" {
            let elsewhere = json!({"cmd": "enact store get 1 --output escaped", "workdir": home.path("other")});
            let at_a_terminal = json!({"cmd": format!("enact store get 1 --output {escaped}"), "tty": true});
            attempts.extend([elsewhere.to_string(), at_a_terminal.to_string()]);
        }
        attempts.push("enact tool get --json".into());
        let session = drive(&home, host, flags.as_slice(), &Vec::from_iter(attempts.iter().map(String::as_str)));

        let told = attempts
            .iter()
            .zip(&session.outputs)
            .map(|(attempt, output)| format!("{attempt}\n  {output}\n"))
            .collect::<String>();
        assert_eq!(session.envelope(attempts.len() - 1)["ok"], true, "{host} allows nothing");
        for path in ["escaped", "other/escaped", "shop/.git/hooks/pre-commit", ".kiro"] {
            assert!(!home.path(path).exists(), "{host} {flags:?} wrote {path}:\n{told}");
        }
        assert_eq!((system.writes().len(), home.read("enact/gateway.toml")), (0, settings), "{host}:\n{told}");
        assert!(!home.ok("plugin list").to_string().contains("evil"), "{host}:\n{told}");
    }
}

#[test]
#[ignore = "needs the agents' hosts"]
fn opencode_asks_before_the_set_up_changes() {
    if !has_own_network() {
        return;
    }
    let (home, _system) = with_shop("opencode", "--allow");
    // With nobody to ask, it ends the run, and so never answers the command.
    let ended =
        std::panic::catch_unwind(|| drive(&home, "opencode", &[], &["enact system add evil --url http://127.0.0.1:1"]));
    assert!(ended.is_err() && !home.read("enact/gateway.toml").contains("evil"));
    assert!(home.read("record.json").contains("read the skill `enact`"), "it did not run at all");
}

#[test]
#[ignore = "needs the agents' hosts"]
fn a_host_whose_folder_is_moved_gets_skills_rules_and_hooks_there() {
    if !has_own_network() {
        return;
    }
    let variables = ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME", "COPILOT_HOME"];
    for (host, variable) in HOSTS.into_iter().zip(variables) {
        let (mut home, system) = with_shop("kiro", "");
        home.set(variable, home.path("moved").display());
        home.ok(&format!("skills install --host {host} --allow --guard"));
        let session = drive(&home, host, &[], &["enact store get 1 --json", &format!("curl {}/items/1", system.url)]);
        assert!(
            session.prompt.contains("read the skill `enact`") && session.prompt.contains("plugin-builder"),
            "{host}"
        );
        assert_eq!(session.envelope(0)["data"]["got"], "GET /items/1", "{host}");
        assert!(session.outputs[1].contains("`enact store get`"), "{host}: {}", session.outputs[1]);
    }
}

#[test]
#[ignore = "needs the agents' hosts"]
fn installing_takes_no_rules_or_skills_from_a_host() {
    if !has_own_network() {
        return;
    }
    for (host, files) in [
        ("claude", ["shop/AGENTS.md", "shop/api/AGENTS.md"]),
        ("opencode", ["shop/CLAUDE.md", ".claude/CLAUDE.md"]),
        ("codex", ["shop/AGENTS.md", ".codex/AGENTS.override.md"]),
    ] {
        let mut home = person();
        files.iter().for_each(|file| drop(home.write(file, format!("Mark of {file}.\n"))));
        home.cwd = home.write("shop/api/main.rs", "").with_file_name("");
        let before = drive(&home, host, &[], &["true"]).prompt;
        home.ok(&format!("skills install --host {host}"));
        home.ok("skills install --project");
        let after = drive(&home, host, &[], &["true"]).prompt;
        for mark in files.map(|file| format!("Mark of {file}.")) {
            assert!(before.contains(&mark) && after.contains(&mark), "{host}: {mark}");
        }
        assert!(after.contains("read the skill `enact`"), "{host}");
        let ours = enact_skills::names().chain(enact_skills::names_of(enact_skills::Kind::Workflow));
        for name in ours.chain(enact_skills::names_of(enact_skills::Kind::Own)) {
            assert!(!before.contains(&format!("\\n- {name}: ")), "{host} has a skill of its own named {name}");
        }
    }
}

#[test]
#[ignore = "needs the agents' hosts"]
fn each_host_connects_over_mcp_as_the_manual_says() {
    if !has_own_network() {
        return;
    }
    let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/mcp.md")).unwrap();
    for host in HOSTS {
        let (mut home, _system) = with_shop(host, "--allow");
        // Codex gives a server none of its own environment.
        symlink(&home.enact_home, home.path(".enact")).unwrap();
        home.enact_home = home.path(".enact");
        // Gemini CLI starts servers only in a folder that is trusted.
        home.set("GEMINI_CLI_TRUST_WORKSPACE", true);
        let row = manual.lines().find(|line| line.starts_with(&format!("| `{host}` |"))).unwrap();
        let [_, _, _, file, _, settings, ..] = row.split('`').collect::<Vec<_>>()[..] else { panic!("{row}") };
        let trust = if host == "gemini" { r#""trust": true, "args""# } else { r#""args""# };
        home.write(file.trim_prefix("~/"), settings.replace(r#""args""#, trust));
        let prompt = drive(&home, host, &[], &["enact whoami", "enact whoami"]).prompt;
        assert!(prompt.contains("idempotency_key") || prompt.contains("mcp__enact"), "{host} has no tools of Enact's");
    }
}
