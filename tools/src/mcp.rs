//! `enact mcp`: the MCP tools on standard input and output, in the host's own process tree.

use std::sync::{Arc, Mutex};

use enact_contract::builtins::Builtin;
use enact_contract::call::{Call, Folder};
use enact_contract::trace::{Record, Trace};
use enact_contract::usage::Usage;
use enact_contract::{Error, Result};
use enact_daemon::commands::{Command, Invoked};
use enact_daemon::context::Place;
use enact_daemon::host::{Host, Mode, reports};
use enact_daemon::scripts;
use enact_daemon::session::{Ending, Session};
use enact_gateway::api::{Request, Response};
use enact_gateway::mcp::{GatewayClient, Mcp};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

pub const MCP: Command = Command {
    builtin: Builtin::new("mcp", "Serve the commands over MCP, on standard input and output", |usage| {
        usage.about("For a host that has no shell. It finds the app from the folder that it is started in.")
    }),
    run: |Invoked { session, .. }| Box::pin(async move { serve(session).await }),
};

struct OverStdio {
    /// With the task that sends its traces.
    host: Mutex<(Arc<Host>, AbortOnDropHandle<()>)>,
    place: Place,
    conversation: String,
    /// What the scripts above this process may do.
    confinement: Option<String>,
    /// What must end before the process does.
    unfinished: TaskTracker,
}

fn reporting(host: Arc<Host>) -> (Arc<Host>, AbortOnDropHandle<()>) {
    (host.clone(), AbortOnDropHandle::new(tokio::spawn(reports::keep_sending(host))))
}

impl OverStdio {
    /// This process outlives a sign-in or a sign-out, which a host does not.
    fn host(&self) -> Arc<Host> {
        let mut current = self.host.lock().expect("no holder panics");
        if current.0.is_outdated() {
            let next =
                Host::new(current.0.home.clone(), Mode::OneProcess("it serves MCP".into()), current.0.env.clone());
            let (outdated, _) = std::mem::replace(&mut *current, reporting(next));
            self.unfinished.spawn(async move { outdated.drain().await });
        }
        current.0.clone()
    }
}

impl GatewayClient for OverStdio {
    fn ask(&self, request: Request) -> BoxFuture<'_, Result<Response>> {
        let host = self.host();
        let asked = async move {
            if matches!(request, Request::Changes { .. }) && host.team()?.is_none() {
                host.watcher.start(&host).await?;
            }
            host.ask(request).await
        };
        asked.boxed()
    }

    fn call(&self, call: Call, may_write: bool) -> BoxFuture<'_, Result<Response>> {
        let host = self.host();
        let called = async move {
            if may_write && host.team()?.is_none() {
                // The pages are served, and the run is followed, even if the daemon has left.
                host.watcher.start(&host).await.ok();
            }
            let (sink, _while_waiting) = tokio::sync::mpsc::channel(1);
            let attended = async move { host.attend(call, may_write, false, sink).await };
            self.unfinished.spawn(attended).await.map_err(|cause| Error::internal(cause).after_sending())?
        };
        called.boxed()
    }

    fn look_up(&self, words: Vec<String>, env: Option<String>, afresh: bool) -> BoxFuture<'_, Result<Response>> {
        let host = self.host();
        async move { host.look_up(words, env, afresh).await }.boxed()
    }

    fn confine(&self, usage: &Usage, call: &mut Call) -> Result<()> {
        scripts::confine(self.confinement.as_deref(), usage, call)
    }

    fn folder(&self, reads_git: bool) -> BoxFuture<'_, Folder> {
        async move { self.host().folders.find(self.place.clone()).describe(reads_git).await }.boxed()
    }

    /// The end of standard input does not say: a host may close that and still read its answers.
    fn is_open(&self) -> bool {
        let stdout = std::io::stdout();
        let mut output = [PollFd::new(&stdout, PollFlags::OUT)];
        poll(&mut output, Some(&Timespec::default())).is_ok()
            && !output[0].revents().intersects(PollFlags::ERR | PollFlags::HUP)
    }

    fn keep(&self, trace: Trace) {
        let (host, record) =
            (self.host(), Record::Trace(Box::new(Trace { conversation: self.conversation.clone(), ..trace })));
        match host.is_remote() {
            true => drop(self.unfinished.spawn(async move { reports::send(&host, vec![record]).await })),
            false => drop(host.reports.add(&record)),
        }
    }
}

pub async fn serve(session: &Session) -> Result<Ending> {
    if session.caller.terminal().stdin {
        return Err(Error::invalid("`enact mcp` talks to an MCP host, not to a terminal")
            .hint("name it in the host's settings"));
    }
    let client = Arc::new(OverStdio {
        host: Mutex::new(reporting(session.host.clone())),
        place: Place::of(&session.caller),
        conversation: session.conversation().1.clone(),
        confinement: session.caller.env(enact_daemon::caller::CONFINEMENT).map(str::to_owned),
        unfinished: TaskTracker::new(),
    });
    let served = Mcp(client.clone()).serve_stdio().await;
    client.unfinished.close();
    client.unfinished.wait().await;
    let host = client.host();
    reports::flush(&host).await;
    host.drain().await;
    served.map(|()| Ending::Exit(0))
}
