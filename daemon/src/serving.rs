//! One call, from its words to its exit code.

use std::panic::AssertUnwindSafe;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use enact_contract::argv::{Line, Parsed, Wait};
use enact_contract::builtins::{self, Builtin, Served};
use enact_contract::call::Call;
use enact_contract::envelope::Answer;
use enact_contract::risk::Effect;
use enact_contract::trace::{Record, Trace};
use enact_contract::tracer::Tracer;
use enact_contract::usage::Usage;
use enact_contract::{Code, Error, Layer, Result};
use enact_gateway::api::Response;
use enact_proto::save::Step;
use futures_util::FutureExt;

use crate::agents::sandbox;
use crate::argv::{has_flag, line_of, parse};
use crate::caller::Caller;
use crate::commands::Invoked;
use crate::commands::{self, CatalogChange};
use crate::host::{Host, reports, unexpected};
use crate::session::{Ending, Session, Tools};
use crate::views::{Outcome, Printed};
use crate::{narrow, output, scripts, skills};

impl Session {
    pub async fn serve(host: Arc<Host>, caller: Caller, tools: Option<&'static dyn Tools>) {
        let may_write = has_flag(&caller, "--confirm") && !has_flag(&caller, "--dry-run");
        let session = Session {
            json: has_flag(&caller, "--json"),
            tools,
            host,
            caller,
            tracer: Tracer::default(),
            conversation: OnceLock::new(),
            may_write: AtomicBool::new(may_write),
            has_downloaded: AtomicBool::new(false),
        };
        let broken = |_| {
            Err(Error::internal("enactd failed on this call; see `enact run list` before you repeat a write")
                .after_sending())
        };
        // The process tree is read while the system is answering.
        let meanwhile = async {
            tokio::task::yield_now().await;
            session.conversation();
            std::future::pending().await
        };
        let ending = tokio::select! {
            biased;
            ending = AssertUnwindSafe(Box::pin(session.run())).catch_unwind() => ending.unwrap_or_else(broken),
            never = meanwhile => never,
        };
        match ending.unwrap_or_else(|error| Answer::from(error).into()) {
            Ending::Print(mut outcome) => {
                let answer = &mut outcome.answer;
                let is_away = (answer.error.as_ref()).is_some_and(|error| {
                    (error.code.may_pass() || error.code == Code::LoginRequired) && error.layer != Layer::System
                });
                // A daemon that was lost may have passed the write on, and now nobody can be asked.
                if is_away
                    && answer.meta.run.is_none()
                    && session.caller.start.is_resent
                    && session.may_write.load(Relaxed)
                {
                    answer.error = answer.error.take().map(crate::team::in_doubt);
                }
                answer.error.iter_mut().for_each(|error| sandbox::explain(&session, error));
                let exit = answer.exit_code();
                let trace = session.conclude(exit, Some(answer)).await;
                let unsent = session.answer(*outcome, trace).await;
                session.report_now(unsent, !is_away).await;
            }
            Ending::Exit(code) => {
                let unsent = session.keep(session.conclude(code, None).await, 0);
                session.caller.finish(String::new(), String::new(), code, false).await;
                session.report_now(unsent, true).await;
            }
            Ending::RunLocally => session.caller.run_locally().await,
            Ending::Restart => session.caller.restart().await,
        }
    }

    async fn run(&self) -> Result<Ending> {
        let line = line_of(&self.caller)?;
        let words = line.words();
        if words.is_empty() && has_flag(&self.caller, "--version") {
            return Ok(commands::help::version().into());
        }
        let wants_help = line.wants_help();
        self.tracer.words(&words, wants_help);
        let help = async || commands::help::of_words(self, &words, wants_help).await.map(Into::into);
        if reports::are_read_by(&words) && !wants_help {
            reports::flush(&self.host).await;
        }
        match builtins::find(&words) {
            _ if wants_help => help().await,
            Some(builtin) if sandbox::holds_back(self, builtin) && self.host.life().is_some() => Ok(Ending::RunLocally),
            Some(builtin) if builtin.served.needs_tools() && self.tools.is_none() => Ok(Ending::RunLocally),
            Some(builtin) => {
                let usage = builtin.usage();
                self.tracer.command(&usage);
                let run =
                    async { self.run_command(parse(&line, &usage, &self.caller).await?, &usage, Some(builtin)).await };
                run.await.map_err(|error| usage.explain(error))?.ok_or_else(unexpected)
            }
            None if words.first().is_none_or(|word| builtins::is_reserved(word)) => help().await,
            None => match self.run_plugin(&line, &words).await? {
                Some(ending) => Ok(ending),
                None => help().await,
            },
        }
    }

    /// None if the words name no command. With a team's gateway it goes by the usage that it remembers, and looks
    /// again if that turns out not to hold.
    async fn run_plugin(&self, line: &Line, words: &[String]) -> Result<Option<Ending>> {
        for afresh in [self.host.team()?.is_none(), true] {
            let Response::Command(usage) = self.host.look_up(words.to_vec(), line.env(), afresh).await? else {
                return Ok(None);
            };
            self.tracer.command(&usage);
            if usage.script.is_some() && self.host.life().is_some() {
                return Ok(Some(Ending::RunLocally));
            }
            let ending = match parse(line, &usage, &self.caller).await {
                Ok(mut parsed) => {
                    parsed.call.parsed_for = (!afresh).then(|| usage.package.clone());
                    self.run_command(parsed, &usage, None).await
                }
                Err(_) if !afresh => Ok(None),
                Err(error) => Err(error),
            };
            if let Some(ending) = ending.map_err(|error| usage.explain(error))? {
                return Ok(Some(ending));
            }
        }
        Err(unexpected())
    }

    /// None if the gateway says that the usage no longer holds.
    async fn run_command(&self, parsed: Parsed, usage: &Usage, builtin: Option<&Builtin>) -> Result<Option<Ending>> {
        let served = builtin.map(|builtin| builtin.served);
        self.tracer.call(usage, &parsed.call);
        let Parsed { mut call, narrowing, wait } = parsed;
        self.may_write.store(!matches!(served, Some(Served::Daemon)) && call.may_write(usage), Relaxed);
        let output = call.output.clone().filter(|_| !(call.dry_run && call.may_download(usage)));
        // A path that cannot be used is refused before anything is sent.
        if let Some(path) = &output {
            call.check_bounds(usage)?;
            self.caller.save(Step::Begin(path.clone()), path).await?;
        }
        if let Some(Served::Daemon | Served::Tools) = served {
            commands::accept(usage, &mut call)?;
        }
        let has_own_dry_run = builtin.is_some_and(|builtin| builtin.has_own_dry_run);
        let is_dry = call.dry_run && usage.effect == Effect::Write && !has_own_dry_run;
        let ending = match served {
            None | Some(Served::Gateway) => self.through_gateway(usage, call, wait, None).await?,
            Some(Served::Admitted) => self.through_gateway(usage, call, wait, self.tools).await?,
            _ if is_dry => Some(commands::dry_run(&call).into()),
            Some(Served::Daemon) => {
                let invoked = Invoked { session: self, call: &call, wait, narrowing: &narrowing };
                Some(commands::run(commands::COMMANDS, invoked).await?)
            }
            Some(Served::Tools) => Some(self.tools.ok_or_else(unexpected)?.run(self, &call, &narrowing).await?),
        };
        let Some(Ending::Print(mut outcome)) = ending else { return Ok(ending) };
        outcome.answer.error = outcome.answer.error.map(|error| usage.explain(error));
        outcome.columns.clone_from(&usage.columns);
        narrow::apply(&narrowing, &mut outcome, &self.caller).await;
        if let Some(path) = output.filter(|_| !self.has_downloaded.load(Relaxed)) {
            output::save_data(&path, &mut outcome, &self.caller).await;
        }
        Ok(Some(Ending::Print(outcome)))
    }

    async fn through_gateway(
        &self,
        usage: &Usage,
        mut call: Call,
        wait: Option<Wait>,
        admission: Option<&dyn Tools>,
    ) -> Result<Option<Ending>> {
        let host = &self.host;
        let place = host.folders.find(crate::context::Place::of(&self.caller));
        call.folder = place.describe(usage.reads_git).await;
        commands::files::attach(&self.caller, &mut call).await?;
        if let Some(tools) = admission
            && let Some(report) = tools.admission_refusal(self, usage, &call).await?
        {
            return Ok(Some(report.into()));
        }
        let change = CatalogChange::of(&call);
        call.timed = true;
        if usage.script.is_some() && call.may_write(usage) {
            // A script that is not here must not leave a run behind.
            scripts::locate(host, usage)?;
            call.reports_end = true;
        }
        let may_have_page = usage.effect == Effect::Write || call.wants_secrets(usage);
        if host.life().is_some() && may_have_page && host.team()?.is_none() {
            // The link in the answer must be the one that is served.
            host.standalone().await?.serve_pages().await.ok();
        }
        crate::transfer::upload(self, usage, &mut call).await?;
        let Some(mut answer) = crate::transfer::call(self, usage, call).await? else { return Ok(None) };
        self.tracer.answered(&mut answer);
        sandbox::refuse_dead_link(self, &answer).await?;
        if reports::are_read_by(&usage.words().collect::<Vec<_>>())
            && let dropped @ 1.. = host.reports.outbox.dropped()
        {
            answer.meta.warnings.push(format!("this machine has dropped {dropped} traces, while its buffer was full"));
        }
        if host.has_drained()
            && answer.meta.run.is_none()
            && answer.error.as_ref().is_some_and(|error| error.code == Code::Unavailable && !error.sent)
        {
            return Ok(Some(Ending::Restart));
        }
        // An answer that says whether it is done is an earlier run's, and not the script's input.
        if let Some(script) = usage.script.as_ref().filter(|_| answer.error.is_none() && answer.meta.done.is_none()) {
            answer = scripts::run(self, usage, script, answer).boxed().await?;
        }
        if let Some(change) = change.filter(|_| answer.error.is_none()) {
            change.follow(host, &mut answer).boxed().await;
        }
        answer.meta.next.extend(place.has_stale_skill(usage).then(|| skills::refresh_command(true)));
        match (answer.meta.run.clone().filter(|_| answer.meta.is_open()), wait) {
            (Some(run), Some(wait)) => crate::runs::wait(self, &run, wait, Some(answer)).await.map(Some),
            (Some(_), None) if host.life().is_some() => {
                host.watcher.start(host).await.ok();
                Ok(Some(answer.into()))
            }
            _ => Ok(Some(answer.into())),
        }
    }

    /// Gives back the trace, if it is left to send.
    async fn answer(&self, outcome: Outcome, trace: Option<Trace>) -> Option<Record> {
        let receipt = outcome.answer.meta.run.clone().zip(outcome.answer.receipt);
        let Printed { stdout, stderr, exit } = self.render(outcome);
        let unsent = self.keep(trace, stdout.len() + stderr.len());
        // The client waits for this to be recorded, so that its caller's next write is a new one.
        if self.caller.finish(stdout, stderr, exit, receipt.is_some()).await
            && let Some((run, receipt)) = receipt
        {
            self.host.tell_heard(run, receipt.need).await;
        }
        unsent
    }
}
