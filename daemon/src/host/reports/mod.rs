//! Traces and notes: every command is reported, with no help from its caller, and off its way.

pub mod notes;
mod outbox;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use enact_contract::Result;
use enact_contract::trace::Record;
use enact_gateway::api::Request;
use futures_util::FutureExt;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use self::outbox::Outbox;
use crate::host::Host;

/// Set for the `watch` that feeds the screen of another, which has the trace.
pub const UNTRACED_VARIABLE: &str = "ENACT_FEEDS_SCREEN";
const QUIET: Duration = Duration::from_millis(500);
/// So many times `QUIET`, for a daemon that is never quiet.
const MOST_PAUSES: u32 = 20;
const LONGEST_RETRY: Duration = Duration::from_secs(60);
/// How long a caller, or a process that is ending, waits for the gateway to take the records.
pub const PATIENCE: Duration = Duration::from_secs(2);

pub struct Reports {
    pub outbox: Outbox,
    added: Notify,
    sending: tokio::sync::Mutex<()>,
    /// Whether records wait for a gateway that may come back.
    is_behind: AtomicBool,
    /// By conversation and command.
    struggles: Mutex<HashMap<(String, String), notes::Struggle>>,
}

impl Reports {
    pub fn new(folder: std::path::PathBuf) -> Self {
        Reports {
            outbox: Outbox::new(folder),
            added: Notify::new(),
            sending: Default::default(),
            is_behind: AtomicBool::new(false),
            struggles: Mutex::default(),
        }
    }

    pub fn add(&self, record: &Record) -> std::io::Result<()> {
        self.added.notify_one();
        self.outbox.add(record)
    }

    pub fn is_behind(&self) -> bool {
        self.is_behind.load(Ordering::Relaxed)
    }
}

pub async fn send(host: &Host, records: Vec<Record>) -> Result<()> {
    host.ask(Request::Report(records)).boxed().await.map(drop)
}

async fn send_all(host: &Host) -> Result<()> {
    let _turn = host.reports.sending.lock().await;
    host.reports.outbox.empty(|records| send(host, records)).await
}

/// Such a command is run only once the gateway has what this machine holds.
pub fn are_read_by(words: &[impl AsRef<str>]) -> bool {
    match words.iter().map(AsRef::as_ref).take(2).collect::<Vec<_>>()[..] {
        ["note", "add"] => false,
        ["trace" | "note" | "proposal", ..] | ["eval", "add"] => true,
        _ => false,
    }
}

/// Whether the gateway has all that this process reported.
pub async fn flush(host: &Host) -> bool {
    matches!(timeout(PATIENCE, send_all(host)).await, Ok(Ok(())))
}

/// For the daemon's life. It starts with what an earlier process left.
pub async fn keep_sending(host: Arc<Host>) {
    let (reports, mut retry) = (&host.reports, QUIET);
    loop {
        for _ in 0..MOST_PAUSES {
            if timeout(QUIET, reports.added.notified()).await.is_err() {
                break;
            }
            sleep(QUIET).await;
        }
        // What a gateway refuses now, it would refuse again.
        let is_behind = send_all(&host).await.is_err_and(|error| error.code.may_pass());
        reports.is_behind.store(is_behind, Ordering::Relaxed);
        retry = if is_behind { LONGEST_RETRY.min(retry * 2) } else { QUIET };
        if is_behind {
            timeout(retry, reports.added.notified()).await.unwrap_or_default()
        } else {
            reports.outbox.open_ahead();
            reports.added.notified().await
        }
    }
}
