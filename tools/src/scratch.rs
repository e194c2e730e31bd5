//! A throwaway home, and the real client to run in it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use enact_contract::envelope::command_line;
use enact_contract::json::Json;
use enact_contract::{Error, Result};
use enact_daemon::own_client::client;

pub const HOME: &str = "home";
/// Tells the commands that Enact itself runs there from an agent's.
pub const CONVERSATION: &str = "enact-itself";
const COMMIT: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904\n";

pub struct Scratch {
    client: PathBuf,
    folder: tempfile::TempDir,
    /// Whether a person is there, to whom a browser may open.
    has_person: bool,
}

pub fn remote_of(app: &str) -> String {
    format!("git@git.example.com:alice/{app}.git")
}

impl Scratch {
    pub fn new(purpose: &str, has_person: bool) -> Result<Self> {
        let folder =
            tempfile::Builder::new().prefix(&format!("enact-{purpose}-")).tempdir().map_err(Error::internal)?;
        let scratch = Scratch { client: client(), folder, has_person };
        std::fs::create_dir(scratch.path("shop")).map_err(Error::internal).map(|()| scratch)
    }

    /// As much of a clone as finding its app takes, with no need of git. Commands run in that of `shop`.
    pub fn clone_of(&self, app: &str) -> Result<()> {
        let config = format!("[remote \"origin\"]\n\turl = {}\n", remote_of(app));
        [
            ("HEAD", "ref: refs/heads/main\n"),
            ("config", &config),
            ("refs/heads/main", COMMIT),
            ("objects/info/packs", ""),
        ]
        .iter()
        .try_for_each(|(name, text)| self.write(format!("{app}/.git/{name}"), text))
    }

    pub fn path(&self, inside: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(inside)
    }

    pub fn write(&self, inside: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Result<()> {
        let path = self.path(inside);
        std::fs::create_dir_all(path.parent().unwrap_or(&path))
            .and_then(|()| std::fs::write(&path, content))
            .map_err(Error::internal)
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(&self.client);
        command.args(args).env("ENACT_CONVERSATION", CONVERSATION);
        command
    }

    /// Any program, whose `enact` commands go to this home.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("shop")).env("ENACT_HOME", self.path(HOME)).env("ENACT_KEYRING", "file");
        for name in ["ENACT_MODE", "ENACT_GATEWAY", "ENACT_TOKEN_FILE", "ENACT_LOG", enact_daemon::caller::CONFINEMENT]
        {
            command.env_remove(name);
        }
        // Its files are Enact's own choice, and lie in no agent's workspace.
        for (name, ..) in enact_proto::HOST_VARIABLES {
            command.env_remove(name);
        }
        if !self.has_person {
            command.env("BROWSER", "true").env_remove("DBUS_SESSION_BUS_ADDRESS").stdin(Stdio::null());
        }
        command
    }

    /// The exit code, and all that it printed.
    pub async fn capture(&self, command: Command) -> Result<(u8, String)> {
        let output =
            tokio::process::Command::from(command).kill_on_drop(true).output().await.map_err(Error::internal)?;
        Ok((
            output.status.code().unwrap_or(1) as u8,
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned(),
        ))
    }

    /// The data of a command that must succeed.
    pub async fn quietly(&self, args: &[&str]) -> Result<Json> {
        let (exit, printed) = self.capture(self.command(&[args, &["--json"]].concat())).await?;
        let envelope = Json::parse(printed.as_bytes()).ok().filter(|_| exit == 0);
        envelope
            .map(|envelope| envelope.get("data"))
            .ok_or_else(|| Error::internal(format!("`{}` failed: {printed}", command_line(args))))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.command(&["daemon", "stop"]).stdout(Stdio::null()).stderr(Stdio::null()).status().ok();
    }
}
