//! One command over MCP, from its line to its envelope.

use std::sync::Arc;
use std::time::Duration;

use enact_contract::argv::{Parsed, Wait};
use enact_contract::builtins::{self, Served};
use enact_contract::call::Call;
use enact_contract::envelope::Answer;
use enact_contract::help::{HELP_BYTES, MOST_LISTED, described, group_answer, overview};
use enact_contract::json::Json;
use enact_contract::tracer::Tracer;
use enact_contract::usage::{Entry, Usage};
use enact_contract::{Code, Error, Layer, Result, args};
use serde_json::json;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::GatewayClient;
use super::tools::ToolCall;
use crate::api::{Request, Response, add_advice, unexpected};

/// Under the minute after which the official clients give up on a call.
const LONGEST_WAIT: Duration = Duration::from_secs(50);
const WAIT: &str = "run wait";

struct Command<'a> {
    client: &'a dyn GatewayClient,
    trace: String,
    tracer: Tracer,
}

/// Whether it succeeded, and its envelope. `left` says that the caller no longer waits for the answer.
pub async fn run(client: &dyn GatewayClient, asked: Result<ToolCall>, left: &CancellationToken) -> (bool, String) {
    let command = Command { client, trace: hex::encode(crate::random::<16>()), tracer: Tracer::default() };
    let answer = left.run_until_cancelled(async { command.answer(&asked?).await }).await;
    let mut answer =
        answer.unwrap_or_else(|| Err(Code::Cancelled.error("the caller has left"))).unwrap_or_else(Answer::from);
    answer.meta.trace.clone_from(&command.trace);
    let trace = command.tracer.conclude(&command.trace, answer.exit_code(), Some(&answer));
    if let Some(trace) = trace.as_ref().filter(|trace| trace.can_teach(&answer)) {
        add_advice(trace, &mut answer, |request| client.ask(request)).await;
    }
    // Until this is recorded, the same write again gets this answer back.
    if let Some((run, receipt)) =
        answer.meta.run.clone().zip(answer.receipt).filter(|_| !left.is_cancelled() && client.is_open())
    {
        client.ask(Request::Delivered { run, need: receipt.need }).await.ok();
    }
    let (is_ok, envelope) = (answer.error.is_none(), answer.into_envelope());
    if let Some(mut trace) = trace {
        (trace.host, trace.bytes) = ("mcp".into(), envelope.len() as u64);
        client.keep(trace);
    }
    (is_ok, envelope)
}

fn needs_shell(what: impl std::fmt::Display) -> Error {
    Code::Forbidden
        .error(format!("{what}, which MCP cannot do"))
        .in_layer(Layer::Cli)
        .hint("ask the user to run it in a shell")
}

fn is_served(name: &str) -> bool {
    name == WAIT || builtins::named(name).is_some_and(|builtin| matches!(builtin.served, Served::Gateway))
}

impl Command<'_> {
    async fn answer(&self, asked: &ToolCall) -> Result<Answer> {
        let (mut words, mut wants_help) = (asked.line.words(), asked.line.wants_help());
        self.tracer.words(&words, wants_help);
        if words.first().is_some_and(|first| first == "help" || first == "describe") {
            (words, wants_help) = (words.split_off(1), true);
        }
        wants_help |= words.is_empty();
        // The second time, nothing that is remembered counts.
        for afresh in [false, true] {
            let usage = match self.look_up(&words, asked.line.env(), afresh, wants_help).await? {
                Ok(usage) if wants_help => return Ok(Answer::new(&described(&usage, HELP_BYTES))),
                Ok(usage) => usage,
                Err(group) => return Ok(group),
            };
            self.tracer.command(&usage);
            let answer = match self.parse(asked, &usage) {
                Ok(parsed) => self.perform(&usage, parsed).await.map_err(|error| usage.explain(error))?,
                Err(error) if afresh => return Err(usage.explain(error)),
                Err(_) => None,
            };
            if let Some(mut answer) = answer {
                answer.error = answer.error.map(|error| usage.explain(error));
                return Ok(answer);
            }
        }
        Err(unexpected())
    }

    /// The command that the words start with; or else, as an answer, the group that they name.
    async fn look_up(
        &self,
        words: &[String],
        env: Option<String>,
        afresh: bool,
        wants_help: bool,
    ) -> Result<Result<Arc<Usage>, Answer>> {
        let listed = |summary: &str, commands: &[Entry]| {
            let commands = overview(commands, words.len().saturating_sub(1), MOST_LISTED);
            Ok(Err(group_answer(&words.join(" "), summary, &commands, wants_help)))
        };
        match (builtins::find(words), words.split_first()) {
            (Some(builtin), _) if is_served(builtin.name) => Ok(Ok(builtin.usage())),
            (Some(builtin), _) => Err(needs_shell(format_args!("`{}` works on the user's machine", builtin.name))),
            (None, Some((first, below))) if builtins::is_reserved(first) => {
                let mut commands = builtins::group(first);
                commands.retain(|entry| is_served(&format!("{first} {}", entry.name)));
                listed("", &Entry::below(commands, first, below)?)
            }
            _ => match self.client.look_up(words.to_vec(), env, afresh || wants_help).await? {
                Response::Command(usage) => Ok(Ok(usage)),
                Response::Group(group) if words.is_empty() => {
                    let own: Vec<Entry> =
                        builtins::all().iter().filter(|own| is_served(own.name)).map(|own| own.entry()).collect();
                    Ok(Err(Answer::new(&json!({"plugins": group.commands, "commands": overview(&own, 0, 0)}))))
                }
                Response::Group(group) => listed(&group.summary, &group.commands),
                _ => Err(unexpected()),
            },
        }
    }

    fn parse(&self, asked: &ToolCall, usage: &Usage) -> Result<Parsed> {
        let given = asked.line.read(usage)?;
        let mut values = args::accept(&usage.args, &asked.args)?;
        let instead = |flag: &str, input: &str| {
            Err(Error::invalid(format!("MCP has no --{flag}")).hint(format!("use `{input}`")))
        };
        for typed in given.by_argument(usage, &values)? {
            match typed.file {
                Some(_) => return instead(&format!("{}-file", typed.arg.flag), "args"),
                None => typed.add_to(&mut values)?,
            }
        }
        let mut parsed = given.parsed(usage, &self.trace, values)?;
        let call = &mut parsed.call;
        (call.only_reads, call.timed) = (asked.only_reads, true);
        self.client.confine(usage, call)?;
        let has_file = usage.args.iter().any(|arg| arg.file && call.args.has(&arg.name));
        match () {
            () if given.text("input").is_some() => instead("input", "args"),
            () if parsed.narrowing.jq.is_some() => instead("jq", "fields"),
            () if usage.script.is_some() => Err(needs_shell(format_args!("`{}` runs a script", usage.name))),
            () if has_file || usage.downloads || call.output.is_some() => {
                Err(needs_shell(format_args!("`{}` moves a file", usage.name)))
            }
            () => Ok(parsed),
        }
    }

    /// None if the gateway says that the usage no longer holds.
    async fn perform(&self, usage: &Usage, Parsed { mut call, narrowing, mut wait }: Parsed) -> Result<Option<Answer>> {
        self.tracer.call(usage, &call);
        if usage.name == WAIT {
            let args = args::complete(&usage.args, &call.args)?;
            wait = Some(Wait::parse("timeout", &args.get("timeout").some_text().unwrap_or_default())?);
            call = self.status_call(args.get("run"));
        }
        call.folder = self.client.folder(usage.reads_git).await;
        call.parsed_for = Some(usage.package.clone()).filter(|package| !package.is_empty());
        let may_write = call.may_write(usage);
        let mut answer = match self.client.call(call, may_write).await? {
            Response::Answer(answer) => *answer,
            Response::Stale => return Ok(None),
            _ => return Err(unexpected()),
        };
        self.tracer.answered(&mut answer);
        if let Some(wait) = wait
            && let Err(error) = self.wait(&mut answer, wait).await
        {
            answer.meta.warnings.push(format!("it cannot be waited for: {error}"));
        }
        narrowing.begin(&mut answer).into_iter().for_each(|narrowed| narrowed.finish(&mut answer));
        Ok(Some(answer))
    }

    fn status_call(&self, run: Json) -> Call {
        Call::of(&self.trace, "run status", Json::object([("run", run)]))
    }

    /// Keeps `answer` the latest that is known of its run.
    async fn wait(&self, answer: &mut Answer, wait: Wait) -> Result<()> {
        let deadline = Instant::now() + if let Wait::For(span) = wait { span.min(LONGEST_WAIT) } else { LONGEST_WAIT };
        let mut after = None;
        while !wait.is_over(answer) && Instant::now() < deadline {
            let (asked_at, wait_ms) = (Instant::now(), (deadline - Instant::now()).as_millis() as u64 + 1);
            let Response::Changes(changes) =
                self.client.ask(Request::Changes { after, wait_ms, catalog: None }).await?
            else {
                return Err(unexpected());
            };
            let is_changed =
                after.is_none() || changes.runs.iter().any(|run| Some(&run.id) == answer.meta.run.as_ref());
            // A gateway that is stopping answers at once, with nothing.
            if after.replace(changes.cursor) == after && asked_at.elapsed() < Duration::from_millis(wait_ms / 2) {
                break;
            }
            if is_changed || Instant::now() >= deadline {
                match self.client.call(self.status_call(Json::of(&answer.meta.run)), false).await? {
                    Response::Answer(latest) if latest.meta.run.is_some() => *answer = *latest,
                    Response::Answer(latest) => return Err(latest.error.unwrap_or_else(unexpected)),
                    _ => return Err(unexpected()),
                }
            }
        }
        Ok(())
    }
}
