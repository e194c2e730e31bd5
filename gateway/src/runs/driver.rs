//! Takes a run through its steps, detached from whoever asked for it.

use std::mem::take;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use enact_contract::envelope::Answer;
use enact_contract::json::{Json, RawJson};
use enact_contract::manifest::{Command, On202, Step};
use enact_contract::mask::Mask;
use enact_contract::paging::shortfall;
use enact_contract::reply::Reply;
use enact_contract::request::Request;
use enact_contract::run::Milestone;
use enact_contract::{Code, Error, Layer, Result, args};
use futures_util::FutureExt;
use tokio::sync::oneshot;
use tracing::Instrument;

use super::record::{Job, LEASE, Progress};
use super::touched::Touch;
use super::{Run, Runs};
use crate::audit::{Entry, Event};
use crate::plans::Reached;
use crate::store::{Batch, sql};
use crate::systems::{Outcome, Recorded, Sender, Target};

const MOST_REDIRECTS: usize = 5;

/// Only `record_sending` makes one.
struct OnDisk;

impl Recorded for OnDisk {}

#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    /// It reports as soon as its writes are out.
    Fresh,
    /// It reports once it has asked the system how things stand.
    Adopted,
}

pub enum Report {
    /// It has ended, or is waiting on the system.
    Settled(Box<Run>),
    /// It failed before it was stored, so nothing was sent.
    Refused(Error),
    /// Another change came first. The id is None if the run was never stored.
    Lost(Option<String>),
}

/// Why a run's steps stop before their end.
pub(super) enum Halt {
    Failed(Error),
    /// The system's own verdict on the order, which leaves nothing in doubt.
    Verdict(Error),
    Lost,
    Stopping,
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Halt::Failed(error)
    }
}

pub(super) struct Driver {
    pub runs: Arc<Runs>,
    pub run: Run,
    pub command: Arc<Command>,
    pub progress: Progress,
    pub sender: Sender,
    /// For what is shown of the run.
    pub mask: Mask,
    pub start: Start,
    listener: Option<oneshot::Sender<Report>>,
    /// The last write's reply, where nothing needs it parsed.
    untouched: Option<RawJson>,
}

impl Runs {
    /// Starts the run's driver at once. Dropping the result does not stop it.
    pub(super) fn drive(
        self: &Arc<Self>,
        mut run: Run,
        command: Arc<Command>,
        start: Start,
    ) -> impl Future<Output = Report> + use<> {
        let (listener, report) = oneshot::channel();
        let (id, user) = (run.id().to_owned(), run.user.clone());
        let Some(Job::Steps(progress)) = run.work.job.take() else { unreachable!("only steps are driven") };
        let command = if progress.as_write { command.as_write().map_or(command, Arc::new) } else { command };
        let mask = args::mask_of(&command.usage.args, &progress.scope.get("args"));
        let sender = Sender {
            systems: self.systems.clone(),
            user: run.user.clone(),
            trace: run.trace.clone(),
            command: command.usage.name.clone(),
            mask,
        };
        let driver = Driver {
            mask: args::mask_for_showing(&command.usage.args, &progress.scope.get("args")),
            runs: self.clone(),
            run,
            command,
            progress: *progress,
            sender,
            start,
            listener: Some(listener),
            untouched: None,
        };
        let span = tracing::debug_span!("run", %id, trace = %driver.run.trace);
        self.held().insert(id.clone());
        let runs = self.clone();
        self.drivers.spawn(async move {
            let ended = AssertUnwindSafe(driver.drive().instrument(span)).catch_unwind().await;
            if !matches!(ended, Ok(true)) {
                // After a panic the lease runs out first, so that a bad run is not retried in a tight loop.
                let until = if ended.is_err() { runs.clock.after(LEASE) } else { 0 };
                let release = sql!(
                    "UPDATE runs SET holder = NULL, lease_until = $3 WHERE id = $1 AND holder = $2",
                    &id,
                    &runs.replica,
                    until
                );
                runs.store.commit(release.into()).await.ok();
                runs.announce(&user, true);
            }
            runs.held().remove(&id);
        });
        let broken = || {
            Code::OutcomeUnknown
                .error("the gateway failed while it was running the write")
                .hint("see `enact run list` before you repeat it")
        };
        report.map(move |report| report.unwrap_or_else(|_| Report::Refused(broken().after_sending())))
    }
}

impl Driver {
    /// False if it leaves the run open.
    async fn drive(mut self) -> bool {
        let halt = match self.take_steps().await {
            Ok(()) => self.finish(None).await,
            Err(Halt::Failed(error)) if self.run.version == 0 => {
                // A commit that failed may have landed all the same.
                self.runs.look_after_runs();
                self.report(Report::Refused(error));
                return true;
            }
            Err(Halt::Failed(error)) => self.finish(Some(self.run.after_its_writes(error))).await,
            Err(Halt::Verdict(error)) => self.finish(Some(error)).await,
            Err(halt) => Err(halt),
        };
        let stored = (self.run.version > 0).then(|| self.run.id().to_owned());
        match halt {
            Ok(()) => self.report_run(),
            Err(_) => self.report(Report::Lost(stored.clone())),
        }
        halt.is_ok() || stored.is_none()
    }

    async fn take_steps(&mut self) -> Result<(), Halt> {
        let command = self.command.clone();
        if self.progress.sending {
            let system = &command.steps[self.progress.at].system;
            return Err(Code::OutcomeUnknown
                .error(format!("Enact stopped while it was sending to {system}"))
                .after_sending()
                .into());
        }
        while let Some(step) = command.steps.get(self.progress.at) {
            if step.is_write() {
                self.write(step).await?;
            } else {
                self.follow(step).await?;
            }
            self.progress = Progress {
                at: self.progress.at + 1,
                waiting_since: None,
                released_at: None,
                ..take(&mut self.progress)
            };
        }
        Ok(())
    }

    async fn write(&mut self, step: &Step) -> Result<(), Halt> {
        let Some(frozen) = &self.progress.frozen[self.progress.at] else { return Ok(()) };
        let mut request = frozen.fill(step, &self.progress.scope)?;
        super::start::refuse_masked(&request, &self.progress.scope)?;
        let mut redirects = 0;
        let (reply, was_refused) = loop {
            match self.send(step, &request).await? {
                Outcome::Done(reply) => break (reply, false),
                Outcome::Excused(reply) => break (reply, true),
                Outcome::Moved(onward) if redirects < MOST_REDIRECTS => (request, redirects) = (onward, redirects + 1),
                Outcome::Moved(_) => {
                    let message = format!(
                        "{} redirected the write more than {MOST_REDIRECTS} times, so it was not made",
                        step.system
                    );
                    return Err(Code::SystemError.error(message).in_layer(Layer::System).after_sending().into());
                }
                Outcome::Refused(error) | Outcome::NotSent(error) | Outcome::Unknown(error) => return Err(error.into()),
            }
        };
        (self.progress.heard_at, self.progress.was_refused) = (self.runs.clock.now(), was_refused);
        self.progress.was_only_accepted = reply.status == 202 && step.on_202 == On202::Accepted;
        if !self.progress.was_refused {
            let sent = format!("{} {}", request.method, self.mask.text(&request.path));
            self.run.note(
                self.progress.heard_at,
                if step.prepares { Milestone::Prepared } else { Milestone::Sent },
                sent,
            );
        }
        self.take_reply(step, reply)
    }

    async fn send(&mut self, step: &Step, request: &Request) -> Result<Outcome, Halt> {
        // What filled a slot, or a redirect, may lead to an API that nobody agreed to.
        if let Some((_, caution)) = self.runs.catalog.riskier_api(step, request, self.run.record.view.risk).await? {
            return Err(Code::Forbidden.error(caution).into());
        }
        let target = self.target()?;
        let endpoint = target.endpoint(step);
        let _place = endpoint.enter().await?;
        let files = self.runs.spool.body_with_files(request, &self.run.work.uploads).await?;
        let (sender, scope) = (self.sender.clone(), self.progress.scope.clone());
        let write = target.operation(&sender, step, request, &scope).prepare_write(files).await?;
        let (is_tied, strays) = &self.progress.tie;
        let app = self.run.record.view.app.as_ref().filter(|_| *is_tied && strays.is_none());
        let touch = Touch::of(&self.runs.vault, endpoint.site.url.as_str(), app, step, request);
        let recorded = self.record_sending(step, touch).await?;
        let outcome = write.send(recorded).await;
        self.note_answered(&outcome);
        Ok(outcome)
    }

    async fn record_sending(&mut self, step: &Step, touch: Touch) -> Result<OnDisk, Halt> {
        (self.progress.sending, self.run.record.is_sending) = (true, true);
        self.run.record.touched.push(touch);
        self.run.mark_write();
        let entry = Entry { apis: vec![step.api_name()], ..self.run.entry(Event::Sending) };
        self.save(Some(entry)).await.map(|()| OnDisk)
    }

    fn note_answered(&mut self, outcome: &Outcome) {
        (self.progress.sending, self.run.record.is_sending) = (false, false);
        self.run.mark_write();
        if !outcome.may_have_changed_something() {
            self.run.record.touched.pop();
        }
    }

    fn take_reply(&mut self, step: &Step, reply: Reply) -> Result<(), Halt> {
        if self.progress.was_only_accepted && step.order.is_none() {
            self.run.record.view.order = self.location_in(step, &reply).map(|location| self.mask.value(&location));
        }
        let is_last = self.progress.at + 1 == self.command.steps.len();
        let is_read_by = step.output.is_some()
            || step.order.is_some()
            || self.command.stage.is_some()
            || self.command.reads_its_reply();
        if is_last && !is_read_by {
            self.run.record.shortfall = shortfall(&reply);
            if step.errors.is_empty() && !self.progress.was_refused {
                self.run
                    .record
                    .warnings
                    .extend(reply.misgiving().map(|misgiving| format!("{} {misgiving}", step.system)));
            }
            let location = self.location_in(step, &reply);
            self.untouched = match (reply.body.ok(), location) {
                (Some(body), Some(location)) if body.is_null() => {
                    Some(RawJson::of(&Json::object([("location", location)])))
                }
                (body, _) => body,
            };
            return Ok(());
        }
        let kept = self.progress.scope.seeing(&reply).and_then(|seen| {
            self.progress.scope = seen;
            self.note_order(step);
            self.progress.scope.keep(step)
        });
        match kept {
            Err(error) if is_last => {
                self.unformatted(&error);
                self.untouched = reply.body.ok();
                Ok(())
            }
            kept => Ok(kept?),
        }
    }

    /// Where a 201 or a 202 says that its work is. The link goes without the system's address.
    fn location_in(&self, step: &Step, reply: &Reply) -> Option<Json> {
        let location = reply.header("operation-location").or(reply.header("location"));
        let location = location.filter(|_| matches!(reply.status, 201 | 202))?;
        let base = self.target().ok()?.endpoint(step).site.url.to_string();
        let below = location.strip_prefix(base.trim_end_matches('/')).filter(|rest| rest.starts_with('/'));
        Some(below.unwrap_or(location).into())
    }

    /// A failure to format never hides that a write happened.
    fn unformatted(&mut self, error: &Error) {
        self.run.record.warnings.push(format!("the write succeeded, and its reply is given as it came, since {error}"));
    }

    pub fn note_order(&mut self, step: &Step) {
        let order = step
            .order
            .as_ref()
            .and_then(|order| order.eval(&self.progress.scope).ok())
            .filter(|order| order.some_text().is_some());
        let Some(order) = order.filter(|order| self.progress.scope.get("order") != *order) else { return };
        let shown = self.mask.value(&order);
        self.run.note(self.runs.clock.now(), Milestone::Order, shown.text());
        self.progress.scope.set(&["order"], order);
        self.run.record.view.order = Some(shown);
    }

    /// The systems, if they are still where they were when the writes were frozen.
    pub fn target(&self) -> Result<Target> {
        let target = Target::choose(&*self.runs.config.current()?, &self.command, Some(&self.progress.env))?;
        if target.addresses() != self.progress.addresses {
            return Err(Code::Conflict.error("the system's address has changed since the run began"));
        }
        Ok(target)
    }

    async fn finish(&mut self, error: Option<Error>) -> Result<(), Halt> {
        let (scope, target_words) = (&self.progress.scope, &self.progress.target_words);
        if error.is_none() {
            self.run.record.next = self.command.suggestions(scope, target_words);
            self.run.record.warnings.extend(self.command.warning(scope));
            self.run.record.view.reason = None;
            self.run.record.stage =
                self.run.record.stage.take().or_else(|| Reached::of(&self.command, &self.progress.env, scope));
            if self.command.stage.is_some() && self.run.record.stage.is_none() {
                self.run.record.warnings.push("the reply names no case, so the next stage will be refused".into());
            }
            self.run.work.result = self.untouched.take().unwrap_or_else(|| RawJson::of(&self.result()));
        } else {
            let (reached, rest) = self.command.steps.split_at((self.progress.at + 1).min(self.command.steps.len()));
            let logs = reached.iter().rev().chain(rest).filter_map(|step| step.wait.as_ref()?.logs.as_ref());
            let logs = logs
                .filter(|_| !self.run.writes().is_empty())
                .find_map(|logs| logs.next(scope, target_words, "Shows why it failed."));
            self.run.record.next.extend(logs);
        }
        let mut said = Answer { error, ..Answer::default() };
        (said.meta.next, said.meta.warnings) = (take(&mut self.run.record.next), take(&mut self.run.record.warnings));
        said.hide(&self.mask);
        (self.run.record.next, self.run.record.warnings) = (said.meta.next, said.meta.warnings);
        self.run.work.job = Some(Job::Steps(Box::new(take(&mut self.progress))));
        self.run.end(self.runs.clock.now(), said.error);
        self.save(Some(self.run.entry(Event::Ended))).await
    }

    fn result(&mut self) -> Json {
        let scope = &self.progress.scope;
        let latest = self.progress.result.clone().unwrap_or_else(|| scope.latest());
        let shaped = self.command.output.as_ref().map_or(Ok(latest.clone()), |output| output.eval(scope));
        let result = shaped.unwrap_or_else(|error| {
            self.unformatted(&error);
            latest
        });
        self.sender.mask.value(&result)
    }

    /// Stores the run, with an fsync if a write is about to leave. Once it exists, a database that is away is waited for: its progress must not be lost.
    pub async fn save(&mut self, entry: Option<Entry>) -> Result<(), Halt> {
        if self.run.ended_at.is_none() {
            self.run.work.job = Some(Job::Steps(Box::new(self.progress.clone())));
        }
        for failures in 0u32.. {
            let with = if self.progress.sending { Batch::default().durable() } else { Batch::default() };
            match self.runs.save(&mut self.run, entry.clone(), with).await {
                Ok(saved) => return saved.then_some(()).ok_or(Halt::Lost),
                Err(error) if self.run.version == 0 => return Err(Halt::Failed(error)),
                Err(error) if failures == 2 => {
                    let message =
                        format!("run {} may have written, but that cannot be recorded: {error}", self.run.id());
                    self.report(Report::Refused(
                        Code::OutcomeUnknown
                            .error(message)
                            .hint("do not repeat it; `enact run status` will tell once the database is back")
                            .after_sending(),
                    ));
                }
                Err(_) => {}
            }
            self.pause(Duration::from_millis(200) * failures.clamp(1, 25)).await?;
        }
        Err(Halt::Lost)
    }

    pub async fn pause(&self, span: Duration) -> Result<(), Halt> {
        self.runs.stopping.run_until_cancelled(tokio::time::sleep(span)).await.ok_or(Halt::Stopping)
    }

    pub fn report_run(&mut self) {
        if self.listener.is_some() {
            self.report(Report::Settled(Box::new(self.run.clone())));
        }
    }

    fn report(&mut self, report: Report) {
        if let Some(listener) = self.listener.take() {
            listener.send(report).ok();
        }
    }
}
