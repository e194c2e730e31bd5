//! `daemon status`, `stop` and `logs`. None of them starts a daemon.

use enact_contract::builtins::Builtin;
use enact_contract::builtins::declare::typed;
use enact_contract::envelope::Answer;
use enact_contract::risk::Risk;
use enact_contract::{Code, Layer, Result};
use serde_json::json;

use super::{Command, Invoked};
use crate::host::{LOG_FILE, Mode, is_running};
use crate::session::Session;
use crate::views::Outcome;

pub const DAEMON_STATUS: Command = Command {
    builtin: Builtin::new("daemon status", "Show whether the daemon is running", |usage| usage).safe_for_agents(),
    run: |Invoked { session, .. }| Box::pin(async move { Ok(status(session).into()) }),
};

pub const DAEMON_STOP: Command = Command {
    builtin: Builtin::new("daemon stop", "Stop the daemon, once the writes in flight have ended", |usage| {
        usage.writes(Risk::Low)
    }),
    run: |Invoked { session, .. }| Box::pin(async move { Ok(stop(session).await?.into()) }),
};

pub const DAEMON_LOGS: Command = Command {
    builtin: Builtin::new("daemon logs", "Print the end of the daemon's log", |usage| {
        usage.arg(typed("lines", "How many lines", json!({"type": "integer", "minimum": 1, "default": 50})))
    }),
    run: |Invoked { session, call, .. }| {
        Box::pin(
            async move { Ok(logs(session, call.args.get("lines").as_count().unwrap_or_default() as usize).into()) },
        )
    },
};

pub fn status(session: &Session) -> Answer {
    let host = &session.host;
    let home = host.home.path().display().to_string();
    Answer::new(&match &host.mode {
        Mode::Daemon(life) => json!({
            "running": true, "pid": std::process::id(), "version": life.build.version, "home": home,
            "uptime_seconds": life.started.elapsed().as_secs(), "idle_exit_seconds": life.idle.as_secs(), "open_runs": host.watcher.open_runs(),
            "unsent_bytes": host.reports.outbox.unsent_bytes(), "dropped_traces": host.reports.outbox.dropped(),
        }),
        Mode::OneProcess(reason) if is_running(&host.home) => {
            json!({"running": true, "home": home, "unreachable": reason})
        }
        Mode::OneProcess(_) => json!({"running": false, "home": home}),
    })
}

pub async fn stop(session: &Session) -> Result<Outcome> {
    let host = &session.host;
    match &host.mode {
        Mode::Daemon(life) => {
            life.stopping.cancel();
            life.released.cancelled().await;
            let mut outcome =
                Outcome::worded(Answer::new(&json!({"stopped": true})), "The daemon has stopped.\n".into());
            outcome.answer.meta.warnings.extend(
                host.watcher
                    .has_open_runs()
                    .then(|| "runs are still open; they go on with the next command".to_owned()),
            );
            Ok(outcome)
        }
        Mode::OneProcess(reason) if is_running(&host.home) => {
            Err(Code::Unavailable.error(format!("a daemon is running, but {reason}")).in_layer(Layer::Cli))
        }
        Mode::OneProcess(_) => {
            Ok(Outcome::worded(Answer::new(&json!({"stopped": false})), "No daemon is running.\n".into()))
        }
    }
}

pub fn logs(session: &Session, most: usize) -> Answer {
    let log = std::fs::read(session.host.home.join(LOG_FILE)).unwrap_or_default();
    let log = String::from_utf8_lossy(&log);
    let lines: Vec<&str> = log.lines().collect();
    Answer::list(&lines[lines.len().saturating_sub(most)..])
}
