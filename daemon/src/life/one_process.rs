//! One call with no daemon: the same session, in the caller's own process.

use enact_contract::Code;
use enact_contract::envelope::Answer;
use enact_proto::{FromClient, FromDaemon, Home, Start};
use futures_util::StreamExt;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;

use crate::argv::has_flag;
use crate::caller::Caller;
use crate::host::{Host, Mode, own_environment, remote_mode};
use crate::session::{Session, Tools};
use crate::views::render;

/// The exit code of a process that Ctrl-C ends.
const INTERRUPTED: u8 = 130;

/// Runs on a thread of its own, so that a slow pipe on the client's side never holds up a write.
pub fn host_one_call(
    start: Start,
    reason: String,
    incoming: mpsc::Receiver<FromClient>,
    tools: &'static dyn Tools,
) -> mpsc::Receiver<FromDaemon> {
    let (outgoing, answers) = mpsc::channel(2);
    let host = move || {
        let env = own_environment();
        if env.contains_key("ENACT_LOG") {
            super::detach::log_to_stderr(tracing::Level::DEBUG);
        } else {
            // A panic becomes an `internal` error, and standard error must stay empty.
            std::panic::set_hook(Box::new(|_| {}));
        }
        let Ok(runtime) = super::runtime() else { return };
        let caller = Caller::new(start.clone(), outgoing.clone(), ReceiverStream::new(incoming).boxed());
        runtime.block_on(async {
            match if remote_mode(&env).is_some() { Ok(Home::nowhere()) } else { Home::from_env() } {
                Ok(home) => serve(Host::new(home, Mode::OneProcess(reason), env), caller, tools).await,
                Err(cause) => {
                    let mut answer = Answer::from(Code::Unavailable.error(cause.to_string()));
                    answer.meta.trace = start.trace;
                    let printed = render(answer.into(), has_flag(&caller, "--json"), &caller);
                    caller.finish(printed.stdout, printed.stderr, printed.exit, false).await;
                }
            }
        });
        // The process ends once `outgoing` closes. Closing the database first would checkpoint it, with an fsync.
        std::mem::forget(runtime);
    };
    std::thread::Builder::new().stack_size(8 << 20).spawn(host).expect("a thread starts");
    answers
}

async fn serve(host: std::sync::Arc<Host>, caller: Caller, tools: &'static dyn Tools) {
    let interrupted = tokio::select! {
        () = Session::serve(host.clone(), caller, Some(tools)) => false,
        () = super::signalled() => true,
    };
    host.drain().await;
    if interrupted {
        // The client's thread may be removing a download's hidden file.
        tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        std::process::exit(INTERRUPTED.into());
    }
}
