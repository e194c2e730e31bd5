//! `--wait` and `run wait`: until the end, a new need for a person, or the timeout.

use std::time::Duration;

use enact_contract::argv::Wait;
use enact_contract::call::Call;
use enact_contract::envelope::{Answer, Shape};
use enact_contract::json::Json;
use enact_contract::run::RunView;
use enact_contract::{Code, Result};
use tokio::sync::broadcast::error::RecvError;
use tokio::time::Instant;

use crate::session::{Ending, Session};
use crate::views::Progress;

const SPIN: Duration = Duration::from_millis(120);
/// How often it asks unprompted: after asking has failed, and in case the feed has fallen silent.
const AFTER_FAILURE: Duration = Duration::from_secs(1);
const UNPROMPTED: Duration = Duration::from_secs(30);

/// `first` is the answer of the call that made the run, if this is that call.
pub async fn wait(session: &Session, run: &str, wait: Wait, first: Option<Answer>) -> Result<Ending> {
    let is_over = |answer: &Answer| wait.is_over(answer);
    let host = &session.host;
    if first.as_ref().is_some_and(is_over) && host.life().is_none() {
        return Ok(first.unwrap_or_default().into());
    }
    let deadline = wait.limit(session.caller.start.agent()).and_then(|span| Instant::now().checked_add(span));
    let status = async || {
        host.call(Call::of(&session.caller.start.trace, "run status", Json::object([("run", run.into())]))).await
    };
    // A failure to wait must not hide the run that was just made.
    let begun = async { Ok::<_, enact_contract::Error>((host.watcher.subscribe(host).await?, status().await?)) };
    let (mut changes, mut answer) = match (begun.await, first) {
        (Ok((changes, latest)), Some(first)) if latest.meta.run.is_none() => (changes, first),
        (Ok(begun), _) => begun,
        (Err(error), None) => return Err(error),
        (Err(error), Some(mut first)) => {
            first.meta.warnings.push(format!("it cannot be waited for: {error}"));
            return Ok(first.into());
        }
    };
    let mut progress = Progress::new(&session.caller, session.json);
    let mut ask_at = Instant::now() + UNPROMPTED;
    let ending = loop {
        if is_over(&answer) {
            break answer.into();
        }
        let view: Option<RunView> = (answer.shape == Shape::Run).then(|| answer.data.read().ok()).flatten();
        progress.show(view.as_ref()).await;
        let timeout = async {
            if let Some(deadline) = deadline {
                tokio::time::sleep_until(deadline).await
            } else {
                std::future::pending().await
            }
        };
        tokio::select! {
            change = changes.recv() => {
                if !change.map_or_else(|missed| matches!(missed, RecvError::Lagged(_)), |changed| changed.id == run) {
                    continue;
                }
            }
            () = tokio::time::sleep_until(ask_at) => {}
            () = tokio::time::sleep(SPIN), if progress.is_live() => continue,
            () = timeout => break answer.into(),
            () = host.stopping() => break Ending::Restart,
            () = session.caller.gone() => break Ending::Exit(0),
        }
        // Without `meta.run` it is the asking that failed, and not the run.
        match status().await {
            Ok(latest) if latest.meta.run.is_some() => (answer, ask_at) = (latest, Instant::now() + UNPROMPTED),
            Err(error) if error.code == Code::LoginRequired => {
                answer.meta.warnings.push(format!("it cannot be waited for any longer: {error}"));
                break answer.into();
            }
            _ => ask_at = Instant::now() + AFTER_FAILURE,
        }
    };
    progress.clear().await;
    Ok(ending)
}
