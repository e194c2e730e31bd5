//! The daemon's life: it starts once, serves, and leaves when it is idle, stopped or replaced.

mod detach;
mod one_process;
mod service;
mod socket;

use std::fs::File;
use std::process::ExitCode;
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::time::Duration;

use enact_proto::{Build, Home, READY};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use self::one_process::host_one_call;
use self::socket::{Claim, Socket};
use crate::host::{Host, Life, Mode};

const IDLE: Duration = Duration::from_secs(30 * 60);
/// The gateway and the watcher start after the first call, so as not to compete with it.
const SETTLE: Duration = Duration::from_millis(100);
/// Long enough that a burst of calls never pays for the memory that is given back after it.
const REST: Duration = Duration::from_secs(10);
/// How long calls that are not writes may hold up the exit.
const GRACE: Duration = Duration::from_secs(3);

pub fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    // Waking a second worker costs more than a call's own work. Heavy work hands the one worker's tasks to a new thread.
    tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .thread_stack_size(8 << 20)
        .enable_all()
        .thread_keep_alive(Duration::from_secs(1))
        .build()
}

pub fn serve() -> ExitCode {
    let start = || {
        let home = Home::from_env()?;
        let variables = detach::leave_the_caller(&home)?;
        let Claim::Won(lock) = socket::claim(&home)? else { return Ok(None) };
        detach::log_to_file(&home)?;
        let runtime = runtime()?;
        let socket = runtime.block_on(async { Socket::bind(&home) })?;
        std::io::Result::Ok(Some((runtime, home, variables, lock, socket)))
    };
    let started = start();
    detach::report(&started.as_ref().map_or_else(ToString::to_string, |_| READY.to_owned()));
    let Ok(Some((runtime, home, variables, lock, socket))) = started else { return u8::from(started.is_err()).into() };

    let idle =
        crate::host::own_environment().get("ENACT_IDLE").and_then(|span| enact_contract::text::duration(span).ok());
    let life = Arc::new(Life {
        build: Build::of(&std::env::current_exe().unwrap_or_default()),
        started: Instant::now(),
        idle: idle.unwrap_or(IDLE),
        stopping: CancellationToken::new(),
        released: CancellationToken::new(),
        refresh_skills: |host| Box::pin(crate::skills::refresh(host)),
        calls: TaskTracker::new(),
        last_active: Mutex::new(Instant::now()),
        active: watch::Sender::new(()),
    });
    let host = Host::new(home, Mode::Daemon(life.clone()), variables);
    runtime.block_on(runtime.spawn(live(host, life, socket, lock))).ok();
    runtime.shutdown_background();
    ExitCode::SUCCESS
}

async fn live(host: Arc<Host>, life: Arc<Life>, mut socket: Socket, lock: File) {
    tracing::info!("started, as process {}", std::process::id());
    let connections = TaskTracker::new();
    let settling = tokio::spawn(settle(host.clone(), life.clone()));
    let reporting = tokio::spawn(crate::host::reports::keep_sending(host.clone()));
    tokio::spawn(free_memory_when_quiet(life.clone()));
    let accept = async {
        while let Some(stream) = socket.accept(&lock).await {
            connections.spawn(service::serve_connection(stream, host.clone(), life.clone()));
        }
    };
    let why = tokio::select! {
        () = accept => "its home was removed",
        () = life.stopping.cancelled() => "it was asked to, or replaced",
        () = until_idle(&host, &life) => "it was idle",
        () = signalled() => "it got a signal",
    };
    tracing::info!("stopping, since {why}");
    life.stopping.cancel();
    settling.abort();
    reporting.abort();
    socket.close(&lock);
    host.drain().await;
    drop(lock);
    life.released.cancel();
    connections.close();
    tokio::time::timeout(GRACE, connections.wait()).await.ok();
}

async fn settle(host: Arc<Host>, life: Arc<Life>) {
    tokio::time::sleep(SETTLE).await;
    let mut pause = Duration::from_secs(1);
    while let Err(error) = host.watcher.start(&host).await {
        tracing::error!("open runs are not being watched yet: {error}");
        tokio::time::timeout(pause, life.active.subscribe().changed()).await.ok();
        pause = pause.saturating_mul(2);
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

async fn until_idle(host: &Host, life: &Life) {
    loop {
        life.quiet_for(life.idle).await;
        if life.calls.is_empty() && !host.watcher.has_open_runs() && !host.reports.is_behind() {
            return;
        }
        life.touch();
    }
}

async fn free_memory_when_quiet(life: Arc<Life>) {
    let mut calls = life.active.subscribe();
    while calls.changed().await.is_ok() {
        life.quiet_for(REST).await;
        calls.mark_unchanged();
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        return_freed_memory();
    }
}

/// glibc keeps what a large call has freed, until it is asked.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "the allocator has no safe interface")]
fn return_freed_memory() {
    // SAFETY: it takes no pointer, and may be called from any thread at any time.
    unsafe { libc::malloc_trim(0) };
}

#[expect(unsafe_code, reason = "no safe interface tells how a signal is handled")]
fn is_under_nohup() -> bool {
    // SAFETY: all zeroes is a valid `sigaction`, and with no new action the call only writes to it.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

async fn signalled() {
    let kinds = [SignalKind::terminate(), SignalKind::interrupt()];
    let hangup = (!is_under_nohup()).then(SignalKind::hangup);
    let mut signals: Vec<_> = kinds.into_iter().chain(hangup).flat_map(signal).collect();
    std::future::poll_fn(|context| match signals.iter_mut().any(|signal| signal.poll_recv(context).is_ready()) {
        true => Poll::Ready(()),
        false => Poll::Pending,
    })
    .await
}
