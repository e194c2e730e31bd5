//! The thin client: it forwards a call, prints the answer, and reads the caller's files.

mod attend;
mod connect;
mod desktop;
mod files;
mod hook;
mod launch;
mod save;
mod watchdog;
mod workspace;

use std::ffi::OsString;
use std::io::{IsTerminal, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use enact_proto::from_client::Message;
use enact_proto::{Build, FromClient, FromDaemon, Handover, Home, PROXY_VARIABLES, Role, Start, Terminal};
use tokio::sync::mpsc;
use tokio_stream::StreamExt;
use tokio_stream::wrappers::ReceiverStream;

use crate::attend::{Attendant, Ending};

/// What a call carries of the caller's environment, beside `ENACT_*` and the proxy.
const CARRIED: [&str; 8] =
    ["NO_COLOR", "CLICOLOR_FORCE", "TERM", "COLUMNS", "SSH_CONNECTION", "HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"];
/// How often a call is sent to a daemon that leaves or dies.
const ATTEMPTS: usize = 5;

/// The `enactd` beside this program.
pub fn enactd_beside() -> PathBuf {
    enact_proto::own_program().with_file_name("enactd")
}

pub fn main(enactd: &Path) -> ExitCode {
    let mut args: Vec<OsString> = std::env::args_os().skip(1).collect();
    if hook::is_run_by_a_host(&args) {
        let Some(command) = hook::command_to_judge(&args) else { return ExitCode::SUCCESS };
        args.extend(["--".into(), command.into()]);
    }
    let mut trace = [0; 16];
    getrandom::fill(&mut trace).expect("the system has randomness");
    let start = describe_call(&args, hex::encode(trace), enactd);
    let mut attendant = Attendant::new(&start, &args, enactd);
    let reason = match through_daemon(&start, &mut attendant, enactd) {
        Ok(code) => return code.into(),
        Err(reason) => reason,
    };
    if attendant.has_used_stdin() {
        return fail(
            &start,
            attendant.may_have_run,
            &format!("the daemon was lost: {reason}"),
            "see `enact run list` before you try again",
        );
    }
    let may_have_run = attendant.may_have_run;
    let home = Home::from_variables().ok().filter(|_| is_from_a_host(&start));
    let cause = Role::OneProcess(Handover { trace: start.trace.clone(), reason, is_resent: may_have_run, args })
        .command(enactd)
        .envs(home.iter().flat_map(desktop::recall))
        .exec();
    fail(
        &start,
        may_have_run,
        &format!("{} cannot be run: {cause}", enactd.display()),
        "install `enactd` in the same folder as `enact`",
    )
}

/// Runs the call against `host`, a daemon's worth of work inside this process.
pub fn in_one_process(
    handover: Handover,
    host: fn(Start, String, mpsc::Receiver<FromClient>) -> mpsc::Receiver<FromDaemon>,
) -> ExitCode {
    let enactd = std::env::current_exe().unwrap_or_default();
    let start = Start { is_resent: handover.is_resent, ..describe_call(&handover.args, handover.trace, &enactd) };
    let (replies, to_host) = mpsc::channel(2);
    let mut from_host = ReceiverStream::new(host(start.clone(), handover.reason, to_host)).map(Ok::<_, String>);
    let ending = block_on(async {
        // A command that runs here may take the caller's folder as its default.
        let given = [&handover.args[..], &[".".into()]].concat();
        let ending = Attendant::new(&start, &given, &enactd).attend(&mut from_host, replies).await;
        // The host closes its end once its writes in flight have ended.
        while from_host.next().await.is_some() {}
        ending
    });
    match ending {
        Ending::Exit(code) => code.into(),
        _ => fail(&start, true, "enactd failed before it answered", "see `enact run list` before you try again"),
    }
}

fn block_on<T>(work: impl Future<Output = T>) -> T {
    // `build` would link the multi-thread scheduler, and with it libm, which is slow to load.
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_io().enable_time().build_local(Default::default());
    let runtime = runtime.expect("a runtime starts");
    let outcome = runtime.block_on(work);
    // The process is about to end, which is quicker than closing things one by one.
    std::mem::forget(runtime);
    outcome
}

fn first_word(start: &Start) -> &[u8] {
    start.args.iter().find(|arg| !arg.starts_with(b"-")).map_or_default(|word| &word[..])
}

/// A host marks its agent's commands, but not the MCP servers and hooks that it runs itself.
fn is_from_a_host(start: &Start) -> bool {
    start.agent().is_some() || first_word(start) == b"mcp" || start.args.starts_with(&["skills".into(), "hook".into()])
}

/// Asking after the daemon must not start one, and the demo has a home of its own.
fn needs_daemon(start: &Start) -> bool {
    !matches!(first_word(start), b"daemon" | b"demo")
}

/// The exit code, or why the call must run in one process.
fn through_daemon(start: &Start, attendant: &mut Attendant, enactd: &Path) -> Result<u8, String> {
    if start.env.get("ENACT_NO_DAEMON").is_some_and(|value| !matches!(value.as_str(), "" | "0")) {
        return Err("ENACT_NO_DAEMON is set".into());
    }
    if start.env.get("ENACT_MODE").is_some_and(|mode| !mode.is_empty()) {
        return Err("remote mode has no daemon".into());
    }
    let home = Home::from_variables().map_err(|cause| cause.to_string())?;
    let mut reason = String::new();
    for _ in 0..ATTEMPTS {
        let socket = launch::reach(&home, enactd, start)?;
        let (replies, outgoing) = mpsc::channel(2);
        replies
            .try_send(Message::Start(Start { is_resent: attendant.may_have_run, ..start.clone() }).into())
            .expect("the channel is empty");
        let ending = block_on(async {
            let (socket, daemon) = match connect::adopt(socket) {
                Ok(adopted) => adopted,
                Err(cause) => return Ending::Lost(cause),
            };
            let call = async {
                match connect::call(socket, outgoing).await {
                    Ok(mut incoming) => attendant.attend(&mut incoming, replies).await,
                    Err(cause) => Ending::Lost(cause),
                }
            };
            tokio::select! {
                biased;
                ending = call => ending,
                () = watchdog::until_silent(&home, daemon) => Ending::Silent,
            }
        });
        reason = match ending {
            Ending::Exit(code) => return Ok(code),
            Ending::RunLocally => return Err("the command runs in its caller's process".into()),
            Ending::Restart => "the daemon kept restarting".into(),
            Ending::Silent => {
                attendant.may_have_run = true;
                return Err("the daemon does not answer".into());
            }
            Ending::Lost(cause) => {
                attendant.may_have_run = true;
                cause
            }
        };
    }
    Err(reason)
}

#[expect(clippy::disallowed_methods, reason = "the client is the caller's own process")]
fn describe_call(args: &[OsString], trace: String, enactd: &Path) -> Start {
    let is_carried = |name: &str| {
        name.starts_with("ENACT_")
            || CARRIED.contains(&name)
            || name == enact_proto::CLAUDE_SANDBOX
            || PROXY_VARIABLES.contains(&name)
            || enact_proto::HOST_VARIABLES.iter().any(|known| known.0 == name)
    };
    let parent = (enact_proto::PARENT_VARIABLE.to_owned(), std::os::unix::process::parent_id().to_string());
    let carried = std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_carried));
    let (stdout, stderr) = (std::io::stdout(), std::io::stderr());
    let size = rustix::termios::tcgetwinsize(&stdout);
    let mut start = Start {
        args: args.iter().map(|arg| arg.as_bytes().to_vec().into()).collect(),
        cwd: std::env::current_dir().unwrap_or_default().as_os_str().as_bytes().to_vec().into(),
        env: carried
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .chain([parent])
            .collect(),
        trace,
        is_resent: false,
        is_sandboxed: false,
        build: Some(Build::of(enactd)),
        terminal: Some(Terminal {
            stdin: std::io::stdin().is_terminal(),
            stdout: size.is_ok(),
            stderr: stderr.is_terminal(),
            width: size.map_or(0, |size| size.ws_col.into()),
        }),
    };
    start.is_sandboxed = start.detect_sandbox();
    // With these, a daemon that a host has started sees that it lacks the person's desktop.
    if needs_daemon(&start) && !is_from_a_host(&start) {
        start.env.extend(desktop::own_variables());
    }
    start
}

/// The one failure that the client must word itself: no `enactd` answered.
fn fail(start: &Start, may_have_run: bool, message: &str, hint: &str) -> ExitCode {
    let (code, exit) = if may_have_run { ("outcome_unknown", 6) } else { ("unavailable", 5) };
    if start.args.iter().take_while(|arg| *arg != "--").any(|arg| arg == "--json") {
        let [message, hint] = [message, hint].map(|text| serde_json::to_string(text).unwrap_or_default());
        let error =
            format!(r#"{{"code":"{code}","message":{message},"hint":{hint},"layer":"cli","sent":{may_have_run}}}"#);
        writeln!(std::io::stdout(), r#"{{"ok":false,"meta":{{"trace":"{}"}},"error":{error}}}"#, start.trace).ok();
    } else {
        writeln!(std::io::stderr(), "error: {message}\nhint: {hint}").ok();
    }
    exit.into()
}
