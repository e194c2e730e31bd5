//! A hermetic user: a home of their own, and nothing of the machine's environment but `PATH`.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use super::{Browser, eventually};

pub const ENACT: &str = env!("CARGO_BIN_EXE_enact");
pub const ENACTD: &str = env!("CARGO_BIN_EXE_enactd");

pub struct Home {
    folder: tempfile::TempDir,
    pub enact_home: PathBuf,
    pub cwd: PathBuf,
    pub env: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Output {
    pub exit: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Home {
    pub fn new() -> Self {
        Self::below(&std::env::temp_dir())
    }

    pub fn below(parent: &Path) -> Self {
        let folder = tempfile::Builder::new().prefix("enact-test-").tempdir_in(parent).unwrap();
        let root = folder.path().canonicalize().unwrap();
        let home = Home { enact_home: root.join("enact"), cwd: root, folder, env: Vec::new() };
        // Tests call faster than the default quota allows.
        home.write("enact/gateway.toml", "[quota]\nlow = 10000\nmedium = 10000\nhigh = 10000\n");
        home.script("browser", r#"echo "$1" >> "$(dirname "$0")/opened""#);
        home
    }

    pub fn path(&self, inside: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(inside)
    }

    pub fn write(&self, inside: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(inside);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, inside: &str) -> String {
        std::fs::read_to_string(self.path(inside)).unwrap_or_default()
    }

    pub fn script(&self, inside: &str, body: &str) -> PathBuf {
        let path = self.write(inside, format!("#!/bin/sh\n{body}\n"));
        std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.env.push((name.to_owned(), value.to_string()));
    }

    pub fn edit_settings(&self, edit: impl FnOnce(String) -> String) {
        self.write("enact/gateway.toml", edit(self.read("enact/gateway.toml")));
    }

    /// Any program, as this user.
    pub fn program(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        let path = format!("{}:{}", Path::new(ENACT).parent().unwrap().display(), std::env::var("PATH").unwrap());
        command
            .env_clear()
            .current_dir(&self.cwd)
            .env("PATH", path)
            .env("HOME", self.path(""))
            .env("USER", "alice")
            .env("LANG", "C.UTF-8");
        command
            .env("ENACT_HOME", &self.enact_home)
            .env("ENACT_KEYRING", "file")
            .env("BROWSER", self.path("browser"))
            .envs(self.env.iter().cloned());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// `enact` with the words of a shell line.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(ENACT);
        command.args(shlex::split(line).unwrap());
        command
    }

    pub fn human(&self, line: &str) -> Output {
        Output::of(self.command(line).spawn().unwrap())
    }

    pub fn start(&self, line: &str) -> Child {
        self.command(&format!("--json {line}")).spawn().unwrap()
    }

    pub fn json(&self, line: &str) -> Output {
        Output::of(self.start(line))
    }

    pub fn piped(&self, line: &str, input: impl AsRef<[u8]>) -> Output {
        let mut child = self.command(&format!("--json {line}")).stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_ref()).ok();
        Output::of(child)
    }

    /// The data of a command that succeeds.
    #[track_caller]
    pub fn ok(&self, line: &str) -> Value {
        self.json(line).success()
    }

    pub fn shell(&self, script: &str) -> Output {
        Output::of(self.program("bash").args(["-ec", script]).spawn().unwrap())
    }

    #[track_caller]
    pub fn git(&self, script: &str) -> String {
        let identity = "export GIT_AUTHOR_NAME=alice GIT_AUTHOR_EMAIL=alice@example.com GIT_COMMITTER_NAME=alice GIT_COMMITTER_EMAIL=alice@example.com";
        let output = self.shell(&format!("{identity}\n{script}"));
        assert_eq!(output.exit, 0, "{script}: {output:?}");
        output.stdout.trim().to_owned()
    }

    /// Installs a plugin for the system `shop`. Its `commands` start on line 6.
    pub fn install(&self, name: &str, commands: &str) -> Output {
        self.json(&format!("plugin install {}", self.package(name, "1.0.0", commands)))
    }

    /// Publishes a version of the plugin `shop`.
    pub fn publish(&self, version: &str, commands: &str) -> Output {
        self.json(&format!("plugin publish {} --confirm", self.package("shop", version, commands)))
    }

    /// Writes a plugin, and gives its folder.
    pub fn package(&self, name: &str, version: &str, commands: &str) -> String {
        self.write(
            &format!("{name}/plugin.yaml"),
            format!("name: {name}\nversion: {version}\nsummary: A shop\nsystem: shop\ncommands:{commands}"),
        );
        self.write(&format!("{name}/SKILL.md"), format!("---\nname: {name}\ndescription: A shop\n---\n"));
        self.path(name).display().to_string()
    }

    /// The sign-in links that the daemon has opened a browser with.
    pub fn opened(&self) -> Vec<String> {
        self.read("opened").lines().map(str::to_owned).collect()
    }

    /// The link that the daemon opens for a waiting run.
    pub fn link_for(&self, run: &str) -> String {
        eventually("a browser opens", || self.opened().into_iter().find(|link| link.ends_with(run)))
    }

    /// Plays the person: signs in with the run's link, and clicks.
    pub fn decide(&self, run: &str, decision: &str) -> Browser {
        let browser = Browser::signed_in(&self.link_for(run));
        assert_eq!(browser.post(&format!("/confirm/{run}"), &format!("decision={decision}")).status, 303);
        browser
    }

    pub fn daemon(&self) -> Option<i32> {
        self.ok("daemon status")["pid"].as_i64().map(|pid| pid as i32)
    }

    pub fn kill_daemon(&self) {
        let pid = rustix::process::Pid::from_raw(self.daemon().unwrap()).unwrap();
        rustix::process::kill_process(pid, rustix::process::Signal::KILL).unwrap();
        eventually("the daemon dies", || {
            (self.ok("daemon status").get("pid").and_then(Value::as_i64) != Some(pid.as_raw_pid().into())).then_some(())
        });
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        self.cwd = self.path("");
        self.command("daemon stop").env_remove("ENACT_NO_DAEMON").output().ok();
    }
}

impl Output {
    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        Output {
            exit: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    /// Every envelope that a test reads is held to the contract here.
    #[track_caller]
    pub fn envelope(&self) -> Value {
        assert!(
            self.stderr.is_empty() && self.stdout.ends_with('\n') && self.stdout.lines().count() == 1,
            "not one line of JSON: {self:?}"
        );
        assert!(
            self.stdout.starts_with(&format!(r#"{{"ok":{},"meta":{{"trace":""#, matches!(self.exit, 0 | 8))),
            "{self:?}"
        );
        serde_json::from_str(&self.stdout).unwrap()
    }

    #[track_caller]
    pub fn success(&self) -> Value {
        assert_eq!(self.exit, 0, "{self:?}");
        self.envelope()["data"].clone()
    }

    /// The error of a command that fails with this exit code and error code.
    #[track_caller]
    pub fn failure(&self, exit: i32, code: &str) -> Value {
        let error = self.envelope()["error"].clone();
        assert_eq!((self.exit, error["code"].as_str()), (exit, Some(code)), "{self:?}");
        error
    }

    /// The id of a run that is open in this state.
    #[track_caller]
    pub fn open_run(&self, state: &str) -> String {
        let envelope = self.envelope();
        assert_eq!(
            (self.exit, envelope["data"]["state"].as_str(), &envelope["meta"]["done"]),
            (8, Some(state), &false.into()),
            "{self:?}"
        );
        self.run()
    }

    #[track_caller]
    pub fn run(&self) -> String {
        self.envelope()["meta"]["run"].as_str().unwrap().to_owned()
    }

    /// A suggested command, without its first word and its `--json`.
    #[track_caller]
    pub fn next(&self, index: usize) -> String {
        let command = self.envelope()["meta"]["next"][index]["command"]
            .as_str()
            .unwrap_or_else(|| panic!("no next: {self:?}"))
            .to_owned();
        command.strip_prefix("enact ").unwrap().strip_suffix(" --json").unwrap().to_owned()
    }

    pub fn message(&self) -> String {
        self.envelope()["error"]["message"].as_str().unwrap_or_default().to_owned()
    }
}
