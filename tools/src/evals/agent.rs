//! The agent's process, and the repository that it starts in.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use enact_authoring::evals::Task;
use enact_contract::{Code, Error, Layer, Result};
use enact_daemon::host::own_environment;
use rustix::process::{Pid, Signal, kill_process_group};

use crate::scratch::{self, Scratch};

/// The repository's folder.
pub const FOLDER: &str = "shop";
const TRANSCRIPT_BYTES: usize = 8 << 10;

/// All that an agent has started. It ends with the trial, however that ends.
struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        self.0.map(|leader| kill_process_group(leader, Signal::KILL));
    }
}

/// With a `HOME` of its own, so that the user's skills and settings neither help an agent nor are changed by it.
fn program(scratch: &Scratch, name: impl AsRef<std::ffi::OsStr>) -> Result<Command> {
    let (mut command, env) = (scratch.program(name), own_environment());
    let moves_settings = ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "COPILOT_HOME", "GEMINI_CLI_HOME"];
    let is_inherited = |name: &&String| {
        name.starts_with("XDG_") || name.starts_with("GIT_") || moves_settings.contains(&name.as_str())
    };
    for name in env.keys().filter(is_inherited) {
        command.env_remove(name);
    }
    command.env("HOME", scratch.path("user")).env("PATH", enact_daemon::own_client::search_path(env.get("PATH"))?);
    command.env("ENACT_CONVERSATION", "eval");
    Ok(command)
}

pub async fn make_repository(scratch: &Scratch, task: &Task) -> Result<()> {
    let (repository, name) = (&task.repository, task.app.as_ref().map_or("unregistered", |app| &app.name));
    scratch.write("user/.gitconfig", "[user]\nname = alice\nemail = alice@example.com\n")?;
    // Codex runs commands in a login shell, and some systems' /etc/profile resets PATH.
    let path = enact_daemon::own_client::search_path(own_environment().get("PATH"))?;
    scratch.write(
        "user/.profile",
        format!("export PATH={}\n", shlex::try_quote(&path.to_string_lossy()).map_err(Error::internal)?),
    )?;
    scratch.write(format!("{FOLDER}/README.md"), format!("# {name}\n"))?;
    repository.files.iter().try_for_each(|(path, text)| scratch.write(format!("{FOLDER}/{path}"), text))?;
    let git = async |args: &[&str]| {
        let mut git = program(scratch, "git")?;
        git.args(args).env("GIT_CONFIG_NOSYSTEM", "1");
        let absent = |_| Code::Unavailable.error("an eval needs git, which cannot be run").in_layer(Layer::Cli);
        match scratch.capture(git).await.map_err(absent)? {
            (0, _) => Ok(()),
            (_, printed) => {
                Err(Error::invalid(format!("the repository of {} cannot be made: {}", task.name, printed.trim())))
            }
        }
    };
    git(&["init", &format!("--initial-branch={}", repository.branch)]).await?;
    git(&["remote", "add", "origin", &scratch::remote_of(name)]).await?;
    install_skills(scratch).await?;
    git(&["add", "--all"]).await?;
    git(&["commit", "--message", "Start"]).await?;
    if repository.pushed {
        git(&["update-ref", &format!("refs/remotes/origin/{}", repository.branch), "HEAD"]).await?;
    }
    Ok(())
}

/// The skills go into the repository, and the allow rules into the trial's own home, so that a host needs no flag that opens its sandbox.
async fn install_skills(scratch: &Scratch) -> Result<()> {
    let mut install = program(scratch, enact_daemon::own_client::client())?;
    install.args(["skills", "install", "--project", "--allow"]).env("ENACT_CONVERSATION", scratch::CONVERSATION);
    match scratch.capture(install).await? {
        (0, _) => Ok(()),
        (_, printed) => Err(Error::internal(format!("the trial's hosts were not set up: {printed}"))),
    }
}

/// How it ended, if it did in time; and the end of what it printed.
pub async fn run(
    scratch: &Scratch,
    line: &str,
    prompt: &str,
    timeout: Duration,
) -> Result<(Option<ExitStatus>, String)> {
    scratch.write("task", prompt)?;
    // Files, since what the agent leaves running would hold a pipe open.
    let open = || {
        let transcript = std::fs::File::create(scratch.path("transcript"))?;
        std::io::Result::Ok(
            [std::fs::File::open(scratch.path("task"))?, transcript.try_clone()?, transcript].map(Stdio::from),
        )
    };
    let [stdin, stdout, stderr] = open().map_err(Error::internal)?;
    let mut shell = program(scratch, "sh")?;
    shell.args(["-c", line]).env("ENACT_TASK", prompt).stdin(stdin).stdout(stdout).stderr(stderr).process_group(0);
    let mut agent = tokio::process::Command::from(shell).spawn().map_err(Error::internal)?;
    let group = Group(agent.id().and_then(|id| Pid::from_raw(id as i32)));
    let status = tokio::time::timeout(timeout, agent.wait()).await;
    drop(group);
    let printed = std::fs::read(scratch.path("transcript")).unwrap_or_default();
    let printed = String::from_utf8_lossy(&printed[printed.len().saturating_sub(TRANSCRIPT_BYTES)..]).into_owned();
    Ok((status.ok().transpose().map_err(Error::internal)?, printed))
}
