//! Which files a caller may name. A person may name any. An agent keeps to its workspace, since its host lets this
//! program out of the sandbox.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};

/// What git, Enact or a host reads as settings, wherever in the workspace it is.
const SETTINGS: [&str; 16] = [
    ".git",
    ".enact",
    ".agents",
    ".claude",
    ".claude.json",
    ".codex",
    ".copilot",
    ".cursor",
    ".gemini",
    ".idea",
    ".kiro",
    ".mcp.json",
    ".opencode",
    ".vscode",
    "opencode.json",
    "opencode.jsonc",
];
/// Copilot CLI's settings in a repository.
const GITHUB_SETTINGS: [&str; 2] = [".github/hooks", ".github/copilot"];
/// Each may name a folder of settings.
const MOVED_SETTINGS: [&str; 5] = ["ENACT_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "COPILOT_HOME", "XDG_CONFIG_HOME"];
/// With one of these words, Codex may work in another folder than the one that it was started in.
const CODEX_ELSEWHERE: [&str; 7] = ["-C", "--cd", "--add-dir", "--worktree", "app-server", "mcp-server", "resume"];

#[derive(Clone, Copy)]
pub enum Reach {
    Anywhere,
    Workspace,
}

/// Why a path is refused.
#[derive(Debug)]
pub struct Outside(String);

impl std::fmt::Display for Outside {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Outside {}

fn outside(why: impl Into<String>) -> io::Error {
    io::Error::other(Outside(why.into()))
}

impl Reach {
    /// Opens a file or a folder for reading.
    pub fn open(self, path: &Path) -> io::Result<File> {
        match self {
            Reach::Workspace if !is_own_pipe(path) => Workspace::find()?.open(&path.canonicalize()?),
            _ => File::open(path),
        }
    }

    /// Opens the folder in which a file of this name is to be made.
    pub fn open_folder_for(self, folder: &Path, name: &OsStr) -> io::Result<File> {
        if let Reach::Anywhere = self {
            return File::open(folder);
        }
        let (workspace, folder) = (Workspace::find()?, folder.canonicalize()?);
        workspace.check(&folder.join(name))?;
        workspace.open(&folder)
    }
}

/// `/dev/stdin` and `<(…)`: the caller's shell has opened them already.
fn is_own_pipe(path: &Path) -> bool {
    let is_pipe = || path.metadata().is_ok_and(|found| found.file_type().is_fifo());
    path == Path::new("/dev/stdin") || (path.parent() == Some(Path::new("/dev/fd")) && is_pipe())
}

struct Workspace {
    top: PathBuf,
    /// Folders of settings, which may lie in the workspace or round it.
    closed: Vec<PathBuf>,
}

#[expect(clippy::disallowed_methods, reason = "the client is the caller's own process")]
fn folder_named_by(variable: &str) -> Option<PathBuf> {
    Path::new(&std::env::var_os(variable)?).canonicalize().ok()
}

#[expect(clippy::disallowed_methods, reason = "the client is the caller's own process")]
fn is_on_path(folder: &Path) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path)
        .any(|listed| listed.is_absolute() && listed.canonicalize().is_ok_and(|real| real == folder))
}

impl Workspace {
    /// The repository that the agent works in; with none, its folder.
    fn find() -> io::Result<Self> {
        let home = folder_named_by("HOME");
        let holds_home = |folder: &Path| folder.parent().is_none() || home.iter().any(|home| home.starts_with(folder));
        let folder = codex_folder().map_or_else(|| Path::new(".").canonicalize(), Ok)?;
        if holds_home(&folder) {
            return Err(outside("an agent's workspace is never the home folder, or one above it"));
        }
        let repository = folder.ancestors().take_while(|top| !holds_home(top)).find(|top| top.join(".git").exists());
        let top = repository.unwrap_or(&folder).to_owned();

        let mut closed: Vec<PathBuf> = MOVED_SETTINGS.into_iter().filter_map(folder_named_by).collect();
        let is_hidden = |folder: &&Path| folder.file_name().is_some_and(|name| name.as_encoded_bytes()[0] == b'.');
        let in_home = top.ancestors().find(|folder| folder.parent() == home.as_deref());
        closed.extend(in_home.filter(is_hidden).map(Path::to_owned));
        // Hosts keep their own checkouts among their settings, as in ~/.codex/worktrees.
        if repository.is_some() && top.iter().any(|part| part == "worktrees" || part == "worktree") {
            closed.retain(|settings| !top.starts_with(settings));
        }
        // A folder of settings may be a link to one with an ordinary name.
        let settings = SETTINGS.iter().chain(&GITHUB_SETTINGS).flat_map(|name| [top.join(name), folder.join(name)]);
        closed.extend(
            settings
                .filter_map(|link| Some(link.parent()?.join(link.read_link().ok()?)))
                .map(|target| target.canonicalize().unwrap_or(target)),
        );
        if repository.is_none() && is_on_path(&top) {
            closed.push(top.clone());
        }
        Ok(Workspace { top, closed })
    }

    /// `real` has no link in it. Gives the part of it below the top.
    fn check<'a>(&self, real: &'a Path) -> io::Result<&'a Path> {
        let Ok(inside) = real.strip_prefix(&self.top) else {
            return Err(outside(format!("it is outside the agent's workspace, {}", self.top.display())));
        };
        // A Mac's disk ignores case.
        let lower = PathBuf::from(inside.as_os_str().to_ascii_lowercase());
        let is_settings = lower.iter().any(|part| SETTINGS.iter().any(|name| part == *name))
            || GITHUB_SETTINGS.iter().any(|folder| lower.starts_with(folder))
            || self.closed.iter().any(|folder| real.starts_with(folder));
        if is_settings {
            return Err(outside("it is among the settings of git, Enact or another program"));
        }
        Ok(inside)
    }

    /// Follows no link, since a process in the sandbox could have put one on the path since it was checked.
    fn open(&self, real: &Path) -> io::Result<File> {
        let inside = self.check(real)?;
        let mut opened = File::open(&self.top)?;
        for part in inside {
            let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
            opened = rustix::fs::openat(&opened, part, flags, Mode::empty())?.into();
        }
        Ok(opened)
    }
}

/// Where the Codex that runs this command was started. Its model may run an allowed command in any folder, so the
/// command's own folder does not say where it works. Only Linux tells.
fn codex_folder() -> Option<PathBuf> {
    let process = PathBuf::from(format!("/proc/{}", std::os::unix::process::parent_id()));
    let mut codex = None;
    for process in std::iter::successors(Some(process), |process| parent_of(process)).take(3) {
        if std::fs::read_to_string(process.join("comm")).ok()?.trim_end() == "codex" {
            codex = Some(process);
            break;
        }
    }
    let codex = codex?;
    let line = String::from_utf8_lossy_owned(std::fs::read(codex.join("cmdline")).ok()?);
    let mut words = line.split('\0').map(|word| word.split_once('=').map_or(word, |(flag, _)| flag));
    if words.any(|word| CODEX_ELSEWHERE.contains(&word)) {
        return None;
    }
    codex.join("cwd").canonicalize().ok()
}

fn parent_of(process: &Path) -> Option<PathBuf> {
    let status = std::fs::read_to_string(process.join("status")).ok()?;
    let parent = status.lines().find_map(|line| line.strip_prefix("PPid:"))?;
    Some(Path::new("/proc").join(parent.trim()))
}
