//! One command's trace, filled in as the command goes.

use std::sync::{Mutex, MutexGuard};
use std::time::Instant;

use crate::call::Call;
use crate::envelope::{Answer, Receipt};
use crate::json::Json;
use crate::manifest::is_name;
use crate::text::shorten;
use crate::tokens::without_tokens;
use crate::trace::{Failure, SHOW_SKILL, Trace};
use crate::usage::Usage;
use crate::{Code, Error, Layer, args, builtins};

const MOST_ARGS: usize = 20;

pub struct Tracer {
    started: Instant,
    trace: Mutex<Trace>,
    args: Mutex<Json>,
}

impl Default for Tracer {
    fn default() -> Self {
        Tracer { started: Instant::now(), trace: Mutex::default(), args: Mutex::default() }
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
        *self.args.lock().expect("no holder panics") = call.args.clone();
        let mut trace = self.trace();
        trace.args = call.args.entries().into_iter().take(MOST_ARGS).map(|(name, _)| shorten(&name, 60)).collect();
        if usage.name == SHOW_SKILL {
            trace.skill = shorten(&call.args.get("name").text(), 100);
        }
        trace.intent = call
            .intent
            .as_ref()
            .map(|intent| brief(&args::mask_for_showing(&usage.args, &call.args).text(intent), 500));
    }

    /// The gateway's first answer. A wait for its run is not the command's time.
    pub fn answered(&self, answer: &mut Answer) {
        let mut trace = self.trace();
        (trace.micros, trace.spent) =
            (self.started.elapsed().as_micros() as u64, answer.spent.take().unwrap_or_default());
        // Other errors may quote a reply; and a manifest words its own refusals, with any argument in them.
        let is_by_rule = |error: &&Error| {
            error.layer == Layer::Gateway
                && matches!(error.code, Code::Forbidden | Code::NotRegistered | Code::RateLimited)
                && !quotes(&error.message.to_lowercase(), &self.args.lock().expect("no holder panics"))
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

    /// None if no command was named.
    pub fn conclude(&self, id: &str, exit: u8, answer: Option<&Answer>) -> Option<Trace> {
        let (mut trace, took) = (std::mem::take(&mut *self.trace()), self.started.elapsed());
        (trace.id, trace.exit) = (id.to_owned(), exit);
        trace.at = jiff::Timestamp::now().as_millisecond() - took.as_millis() as i64;
        trace.micros = if trace.micros == 0 { took.as_micros() as u64 } else { trace.micros };
        if let Some(answer) = answer {
            (trace.run, trace.need) = (
                answer.meta.run.clone(),
                answer.receipt.map(|receipt| receipt.need).filter(|need| *need != Receipt::ENDED).unwrap_or(0),
            );
            let refusal = trace.error.take().and_then(|refusal| refusal.message);
            let failure = |error: &Error| Failure {
                code: error.code,
                layer: error.layer,
                message: refusal.or_else(|| flags_in(error)),
            };
            trace.error = answer.error.as_ref().map(failure);
        }
        Some(trace).filter(|trace| !trace.command.is_empty())
    }
}

fn quotes(message: &str, value: &Json) -> bool {
    match value.items() {
        Some(items) => items.iter().any(|item| quotes(message, item)),
        None if value.is_object() => value.entries().iter().any(|(_, member)| quotes(message, member)),
        None => value.some_text().is_some_and(|text| message.contains(&text.to_lowercase())),
    }
}
