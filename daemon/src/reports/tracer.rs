//! One command's trace, filled in as the command goes.

use std::sync::{Mutex, MutexGuard};
use std::time::Instant;

use enact_contract::call::Call;
use enact_contract::envelope::Answer;
use enact_contract::manifest::is_name;
use enact_contract::text::shorten;
use enact_contract::trace::{Failure, Record, SHOW_SKILL, Trace, without_tokens};
use enact_contract::usage::Usage;
use enact_contract::{Code, Error, Layer, args, builtins};

use super::{PATIENCE, conversation, flush, notes, send};
use crate::session::Session;

const MOST_ARGS: usize = 20;
/// They say nothing of anyone's work, and must not open a gateway to say it.
const UNTRACED: [&str; 2] = ["completion", "daemon"];

pub struct Tracer {
    started: Instant,
    trace: Mutex<Trace>,
}

impl Default for Tracer {
    fn default() -> Self {
        Tracer { started: Instant::now(), trace: Mutex::default() }
    }
}

fn brief(text: &str, most: usize) -> String {
    shorten(&without_tokens(&shorten(text, most * 2)), most)
}

/// Of a wrong call, the flag that it was wrong in.
fn flags_in(error: &Error) -> Option<String> {
    let flag = error.message.split([' ', ':']).next().filter(|word| word.strip_prefix("--").is_some_and(is_name));
    flag.filter(|_| error.code == Code::InvalidArgument).map(|flag| format!("the mistake is in {flag}"))
}

impl Tracer {
    fn trace(&self) -> MutexGuard<'_, Trace> {
        self.trace.lock().expect("no holder panics")
    }

    /// Until the command is known. A later word may be a value.
    pub fn words(&self, words: &[String], wants_help: bool) {
        let named: Vec<&str> = words.iter().map(String::as_str).take(2).take_while(|word| is_name(word)).collect();
        let mut trace = self.trace();
        trace.command = brief(&named.join(" "), 100) + if wants_help { " --help" } else { "" };
        trace.skill = named.first().filter(|first| !builtins::is_reserved(first)).map_or("", |first| first).to_owned();
    }

    pub fn command(&self, usage: &Usage) {
        let mut trace = self.trace();
        (trace.command, trace.version) = (usage.name.clone(), usage.package.clone());
    }

    pub fn call(&self, usage: &Usage, call: &Call) {
        let mut trace = self.trace();
        trace.args = call.args.entries().into_iter().take(MOST_ARGS).map(|(name, _)| shorten(&name, 60)).collect();
        if usage.name == SHOW_SKILL {
            trace.skill = shorten(&call.args.get("name").text(), 100);
        }
        trace.intent =
            call.intent.as_ref().map(|intent| brief(&args::mask_of(&usage.args, &call.args).text(intent), 500));
    }

    /// The gateway's first answer. A wait for its run is not the command's time.
    pub fn answered(&self, answer: &mut Answer) {
        let mut trace = self.trace();
        (trace.micros, trace.spent) =
            (self.started.elapsed().as_micros() as u64, answer.spent.take().unwrap_or_default());
        // Only these are surely in Enact's own words. Others may quote an argument or a reply.
        let is_by_rule = |error: &&Error| {
            error.layer == Layer::Gateway
                && matches!(error.code, Code::Forbidden | Code::NotRegistered | Code::RateLimited)
        };
        let refusal = answer
            .error
            .as_ref()
            .filter(is_by_rule)
            .filter(|_| trace.spent.requests.is_empty() && answer.meta.run.is_none());
        trace.error = refusal.map(|error| Failure {
            code: error.code,
            layer: error.layer,
            message: Some(brief(&error.message, 300)),
        });
        (trace.app, trace.env) = (answer.meta.app.clone(), answer.meta.env.clone());
    }
}

impl Session {
    /// Completes the trace, and adds advice to the answer.
    pub async fn conclude(&self, exit: u8, answer: Option<&mut Answer>) -> Option<Trace> {
        let mut trace = std::mem::take(&mut *self.tracer.trace());
        if trace.command.is_empty() || UNTRACED.iter().any(|name| trace.command.split(' ').next() == Some(name)) {
            return None;
        }
        let took = self.tracer.started.elapsed();
        (trace.id, trace.exit) = (self.caller.start.trace.clone(), exit);
        trace.at = jiff::Timestamp::now().as_millisecond() - took.as_millis() as i64;
        trace.micros = if trace.micros == 0 { took.as_micros() as u64 } else { trace.micros };
        (trace.host, trace.conversation) = conversation::of(&self.caller);
        trace.by_script = self.caller.env(crate::scripts::CONFINEMENT).is_some();
        if let Some(answer) = answer {
            (trace.run, trace.need) = (answer.meta.run.clone(), answer.receipt.map_or(0, |receipt| receipt.need));
            let refusal = trace.error.take().and_then(|refusal| refusal.message);
            trace.error = answer.error.as_ref().map(|error| Failure {
                code: error.code,
                layer: error.layer,
                message: refusal.or_else(|| flags_in(error)),
            });
            notes::advise(&self.host, &trace, answer).await;
        }
        Some(trace)
    }

    /// Puts the trace in the outbox, before its answer is printed. A sandbox has none, and gets the trace back to send.
    pub fn keep(&self, trace: Option<Trace>, answer_bytes: usize) -> Option<Record> {
        let record = Record::Trace(Box::new(Trace { bytes: (self.caller.printed() + answer_bytes) as u64, ..trace? }));
        if self.host.is_remote() {
            return Some(record);
        }
        self.host.reports.add(&record).inspect_err(|cause| tracing::debug!("a trace was not kept: {cause}")).ok();
        None
    }

    /// With no daemon to do it later. A gateway that this call did not reach is left for the next.
    pub async fn report_now(&self, unsent: Option<Record>, is_reachable: bool) {
        match unsent {
            _ if self.host.life().is_some() || !is_reachable || !self.host.has_asked() => {}
            Some(record) => drop(tokio::time::timeout(PATIENCE, send(&self.host, vec![record])).await),
            None => drop(flush(&self.host).await),
        }
    }
}
