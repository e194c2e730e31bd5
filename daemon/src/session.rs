//! One call, from its words to its exit code.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use enact_contract::builtins::{self, Served};
use enact_contract::envelope::Answer;
use enact_contract::usage::Usage;
use enact_contract::{Error, Result};
use enact_gateway::api::{Request, Response};
use futures_util::FutureExt;

use crate::argv::{Line, Parsed, has_flag};
use crate::caller::Caller;
use crate::commands;
use crate::host::Host;
use crate::narrow::Narrowing;
use crate::views::{self, Printed};

pub struct Session {
    pub host: Arc<Host>,
    pub caller: Caller,
    pub json: bool,
}

/// An answer, and what its human view needs.
#[derive(Default)]
pub struct Outcome {
    pub answer: Answer,
    pub columns: Vec<String>,
    /// Stands for `data`, where the general view would not do.
    pub text: Option<String>,
}

/// What a command leaves to be done.
pub enum Ending {
    Print(Box<Outcome>),
    /// It has printed all that it will.
    Exit(u8),
    RunLocally,
    /// The daemon is stopping, and the call is to be sent to the next one.
    Restart,
}

impl From<Answer> for Outcome {
    fn from(answer: Answer) -> Self {
        Outcome { answer, ..Outcome::default() }
    }
}

impl<T: Into<Outcome>> From<T> for Ending {
    fn from(outcome: T) -> Self {
        Ending::Print(Box::new(outcome.into()))
    }
}

impl Outcome {
    pub fn worded(answer: Answer, text: String) -> Self {
        Outcome { answer, text: Some(text), ..Outcome::default() }
    }
}

impl Session {
    pub async fn serve(host: Arc<Host>, caller: Caller) {
        let session = Session { json: has_flag(&caller, "--json"), host, caller };
        let broken = |_| {
            Err(Error::internal("enactd failed on this call; see `enact run list` before you repeat a write")
                .after_sending())
        };
        let ending = AssertUnwindSafe(Box::pin(session.run())).catch_unwind().await.unwrap_or_else(broken);
        match ending.unwrap_or_else(|error| Answer::from(error).into()) {
            Ending::Print(outcome) => session.answer(*outcome).await,
            Ending::Exit(code) => drop(session.caller.finish(String::new(), String::new(), code, false).await),
            Ending::RunLocally => session.caller.run_locally().await,
            Ending::Restart => session.caller.restart().await,
        }
    }

    async fn run(&self) -> Result<Ending> {
        let line = Line::new(&self.caller)?;
        let words = line.words();
        if words.is_empty() && has_flag(&self.caller, "--version") {
            return Ok(commands::help::version().into());
        }
        let wants_help = has_flag(&self.caller, "--help") || line.has_short_help();
        let builtin = builtins::find(&words);
        let usage = match builtin {
            Some(builtin) => Some(builtin.usage()),
            None if words.first().is_none_or(|word| builtins::is_reserved(word)) => None,
            None => match self.host.ask(Request::Lookup { words: words.clone() }).await? {
                Response::Command(usage) => Some(usage),
                _ => None,
            },
        };
        let Some(usage) = usage.filter(|_| !wants_help) else {
            return commands::help::of_words(self, &words, wants_help).await.map(Into::into);
        };
        let served = builtin.map_or(Served::Gateway, |builtin| builtin.served);
        if served == Served::Locally && self.host.life().is_some() {
            return Ok(Ending::RunLocally);
        }
        self.run_command(&line, &usage, served).await.map_err(|error| usage.explain(error))
    }

    async fn run_command(&self, line: &Line, usage: &Usage, served: Served) -> Result<Ending> {
        let mut parsed = line.parse(usage, &self.caller).await?;
        let narrowing = Narrowing::new(parsed.fields.take(), parsed.jq.take()).await?;
        let ending = match served {
            Served::Gateway => self.through_gateway(usage, parsed).await?,
            Served::Daemon | Served::Locally => commands::run(self, usage, parsed.call, &narrowing).await?,
        };
        let Ending::Print(mut outcome) = ending else { return Ok(ending) };
        outcome.answer.error = outcome.answer.error.map(|error| usage.explain(error));
        outcome.columns.clone_from(&usage.columns);
        narrowing.apply(&mut outcome, &self.caller).await;
        Ok(Ending::Print(outcome))
    }

    async fn through_gateway(&self, usage: &Usage, Parsed { mut call, wait, .. }: Parsed) -> Result<Ending> {
        call.folder = self.host.folders.describe(&self.caller, usage.reads_git).await;
        commands::files::attach(&self.caller, &mut call).await?;
        if self.host.life().is_some() && usage.effect == enact_contract::risk::Effect::Write {
            // The link in the answer must be the one that is served.
            self.host.standalone().await?.serve_pages().await.ok();
        }
        crate::transfer::upload(self, usage, &mut call).await?;
        let answer = crate::transfer::call(self, usage, call).await?;
        match (answer.meta.run.clone().filter(|_| answer.meta.done == Some(false)), wait) {
            (Some(run), Some(wait)) => crate::runs::wait(self, &run, wait, Some(answer)).await,
            (Some(_), None) if self.host.life().is_some() => {
                self.host.watcher.start(&self.host).await.ok();
                Ok(answer.into())
            }
            _ => Ok(answer.into()),
        }
    }

    pub fn render(&self, mut outcome: Outcome) -> Printed {
        outcome.answer.meta.trace.clone_from(&self.caller.start.trace);
        views::render(outcome, self.json, &self.caller)
    }

    async fn answer(&self, outcome: Outcome) {
        let receipt = outcome.answer.meta.run.clone().zip(outcome.answer.receipt);
        let Printed { stdout, stderr, exit } = self.render(outcome);
        // The client waits for this to be recorded, so that its caller's next write is a new one.
        if self.caller.finish(stdout, stderr, exit, receipt.is_some()).await
            && let Some((run, receipt)) = receipt
            && let Err(error) = self.host.ask(Request::Delivered { run, need: receipt.need }).await
        {
            tracing::warn!("an answer's delivery was not recorded: {error}");
        }
    }
}
