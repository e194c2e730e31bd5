//! `eval run`, which runs in the caller's own process.

mod add;
mod agent;
mod trial;
mod view;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use enact_authoring::evals::{Baseline, Report, Trial, read_suites};
use enact_contract::builtins::Builtin;
use enact_contract::builtins::declare::{positional, repeated, required, switch, text, typed, words};
use enact_contract::envelope::Answer;
use enact_contract::json::Json;
use enact_contract::manifest::{EVALS_FOLDER, Package, is_name};
use enact_contract::risk::Risk;
use enact_contract::text::{count, decode, duration, nearest};
use enact_contract::{Code, Error, Layer, Result};
use enact_daemon::commands::files::files_at;
use enact_daemon::commands::{Command, Invoked};
use enact_daemon::disk::replace;
use enact_daemon::session::Session;
use enact_daemon::views::{CLEAR_LINE, Outcome, Style};
use futures_util::StreamExt;
use serde_json::json;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use self::add::add;
use self::trial::Assignment;
use crate::rehearsal::{AppTypes, Plugins};

pub const EVAL_RUN: Command = Command {
    builtin: Builtin::new(
        "eval run",
        "Give a plugin's tasks to an agent, on mock systems, and grade what it does",
        |usage| {
            let number = |name, about, default, most| {
                typed(name, about, json!({"type": "integer", "minimum": 1, "maximum": most, "default": default}))
            };
            usage
            .arg(words("sources", "Plugins' folders, or shipped plugins' names; this folder by default"))
            .arg(text("agent", "The agent's shell command. It gets the task as $ENACT_TASK, and on standard input"))
            .arg(switch("solutions", "Run each task's scripted solution, in place of an agent"))
            .arg(repeated("task", "Only this task"))
            .arg(number("trials", "How often each task is tried", 3, 1000))
            .arg(number("jobs", "How many trials run at once", 4, 64))
            .arg(typed("timeout", "For one trial", json!({"type": "string", "default": "5m"})))
            .arg(text("baseline", "The file of earlier results; evals/baseline.json in a lone folder by default"))
            .arg(switch("save", "Store these results as the baseline"))
            .arg(text("junit", "Write JUnit XML to this file"))
            .about("It exits 1 on a regression from the baseline, or on any failure of a task that has none. It needs git.")
            .example(r#"enact eval run ./release --agent 'claude -p "$ENACT_TASK" --allowedTools "Bash(enact:*)"'"#)
        },
    ),
    run: |Invoked { session, call, .. }| Box::pin(async move { Ok(run(session, &call.args).await?.into()) }),
};

pub const EVAL_ADD: Command = Command {
    builtin: Builtin::new("eval add", "Turn a real failure into a task", |usage| {
        usage
            .writes(Risk::Low)
            .arg(positional(typed("source", "The plugin's folder", json!({"type": "string", "default": "."}))))
            .arg(required(text("from-trace", "The trace's id, from meta.trace")))
            .arg(text("prompt", "The task, in plain words; the trace's intent by default"))
            .arg(text("name", "The task's name, and its file's"))
    }),
    run: |Invoked { session, call, .. }| Box::pin(async move { Ok(add(session, call).await?.into()) }),
};

pub async fn run(session: &Session, args: &Json) -> Result<Outcome> {
    let mut sources: Vec<String> = args.get("sources").texts();
    sources.extend(sources.is_empty().then(|| ".".to_owned()));
    let (named, saves) = (args.get("baseline").some_text().map(PathBuf::from), args.get("save").is_true());
    let usual = match &sources[..] {
        [folder] if !is_name(folder) => Some(Path::new(folder).join(EVALS_FOLDER).join("baseline.json")),
        _ => None,
    };
    let must_exist = named.is_some() && !saves;
    let file = named.or(usual);
    if saves && file.is_none() {
        return Err(Error::invalid("--save needs --baseline FILE, where there is no lone folder to keep it in"));
    }
    let baseline = file.as_deref().filter(|file| must_exist || file.exists()).map(read_baseline).transpose()?;

    let (assignments, warnings) = assignments(session, &sources, args).await?;
    let trials = try_all(session, &assignments, args).await?;
    let names = assignments.iter().map(|assignment| assignment.task.name.clone());
    let report = Report::new(names.zip(trials), baseline.as_ref());

    let mut answer = Answer::new(&report);
    answer.meta.warnings = warnings;
    // An agent that cannot even sign in must not wipe the baseline.
    let saves = saves && report.overall.tally.passed > 0;
    let is_wasted = args.get("save").is_true() && !saves;
    let verdict = if is_wasted { Some("no trial passed, so nothing was saved".into()) } else { report.verdict() };
    answer.error = verdict.filter(|_| !saves).map(|cause| Code::RunFailed.error(cause).in_layer(Layer::Cli));
    let junit = args.get("junit").some_text().map(|file| (PathBuf::from(file), report.junit()));
    let saved = file.filter(|_| saves).map(|file| (file, Json::of(&report.over(baseline)).pretty() + "\n"));
    // The results took long to get, so they are shown even if a file cannot be written.
    for (file, text) in junit.into_iter().chain(saved) {
        answer.error = replace(&file, Some(text.as_bytes())).err().or(answer.error);
    }
    Ok(Outcome::worded(answer, view::worded(&report, &Style::of_stdout(&session.caller))))
}

fn read_baseline(file: &Path) -> Result<Baseline> {
    let name = file.display().to_string();
    let unread = |cause: &dyn std::fmt::Display| Error::invalid(format!("the baseline {name} cannot be read: {cause}"));
    let bytes = std::fs::read(file).map_err(|cause| unread(&cause))?;
    Baseline::parse(&decode(&name, &bytes)?).map_err(|cause| unread(&cause))
}

/// Everything that can be refused is, before any agent starts. Also says what is left out.
async fn assignments(
    session: &Session,
    sources: &[String],
    args: &Json,
) -> Result<(Vec<Arc<Assignment>>, Vec<String>)> {
    let timeout =
        duration(&args.get("timeout").text()).map_err(|cause| Error::invalid(format!("--timeout: {cause}")))?;
    let agent = args.get("agent").some_text();
    if agent.is_some() == args.get("solutions").is_true() {
        return Err(Error::invalid("give either --agent or --solutions"));
    }
    let chosen: Vec<String> = args.get("task").texts();
    let is_named = |task: &str, name: &String| task == name || task.split_once('/').is_some_and(|(_, own)| own == name);
    let (mut assignments, mut known, mut warnings) = (Vec::new(), Vec::<String>::new(), Vec::new());
    for source in sources {
        let files = files_at(&session.caller, source).await?;
        let package = Package::new(files.clone());
        let manifest = package.manifest(source)?;
        let tasks = read_suites(&manifest.head.name, source, &files)?;
        if tasks.is_empty() {
            return Err(
                Error::invalid(format!("{source} has no tasks")).hint(format!("they go in {EVALS_FOLDER}tasks.yaml"))
            );
        }
        if known.contains(&tasks[0].name) {
            return Err(Error::invalid(format!("the plugin {} is given twice", manifest.head.name)));
        }
        known.extend(tasks.iter().map(|task| task.name.clone()));
        for mut task in tasks {
            if !chosen.is_empty() && !chosen.iter().any(|name| is_named(&task.name, name)) {
                continue;
            }
            let plugins = Plugins::of(&session.host, &package, &manifest, &task.plugins, AppTypes::AsDeclared).await?;
            task.bind(&plugins.commands)?;
            let Some(agent) = agent.clone().or(task.solution.clone()) else {
                warnings.push(format!("the task {} has no `solution`", task.name));
                continue;
            };
            assignments.push(Arc::new(Assignment { task, plugins, agent, timeout }));
        }
    }
    match chosen.iter().find(|name| !known.iter().any(|task| is_named(task, name))) {
        Some(name) => {
            let near = nearest(name, known.iter().filter_map(|task| task.split('/').nth(1)));
            Err(Error::invalid(format!("there is no task `{name}`"))
                .suggest(near, format!("there are {}", known.join(", "))))
        }
        None if assignments.is_empty() => Err(Error::invalid(warnings.join("; "))),
        None => Ok((assignments, warnings)),
    }
}

/// On an interrupt, it stops the trials and lets them clear their homes away.
#[derive(Default)]
struct UnderWay {
    stop: CancellationToken,
    threads: TaskTracker,
}

impl Drop for UnderWay {
    fn drop(&mut self) {
        self.stop.cancel();
        (0..500).take_while(|_| !self.threads.is_empty()).for_each(|_| std::thread::sleep(Duration::from_millis(20)));
    }
}

/// Each task's trials.
async fn try_all(session: &Session, assignments: &[Arc<Assignment>], args: &Json) -> Result<Vec<Vec<Trial>>> {
    let [each, jobs] = ["trials", "jobs"].map(|flag| args.get(flag).as_count().unwrap_or(1) as usize);
    let UnderWay { stop, threads } = &UnderWay::default();
    // A runtime for each trial, so that its mock, pages and database end with it.
    let start = |at: usize| {
        let (assignment, stop) = (assignments[at / each].clone(), stop.clone());
        threads.spawn_blocking(move || {
            let trial = stop.run_until_cancelled(Box::pin(trial::run(assignment)));
            (
                at / each,
                enact_daemon::life::runtime().map_err(Error::internal).and_then(|own| own.block_on(trial).transpose()),
            )
        })
    };
    let total = assignments.len() * each;
    let mut ending = futures_util::stream::iter(0..total).map(start).buffer_unordered(jobs);
    let mut trials: Vec<Vec<Trial>> = assignments.iter().map(|_| Vec::new()).collect();
    let show = async |text: String| {
        if session.can_redraw() {
            session.caller.print(String::new(), format!("{CLEAR_LINE}{text}")).await;
        }
    };
    let mut failure = None;
    loop {
        let failed = trials.iter().flatten().filter(|trial| !trial.reasons.is_empty()).count();
        show(format!("{} of {}, {failed} failed", trials.iter().flatten().count(), count(total, "trial"))).await;
        match ending.next().await.transpose().map_err(Error::internal)? {
            None => break,
            Some((task, Ok(trial))) => trials[task].extend(trial),
            // The others are waited for, so that their homes are cleared away.
            Some((_, Err(error))) => {
                stop.cancel();
                failure.get_or_insert(error);
            }
        }
    }
    show(String::new()).await;
    failure.map_or(Ok(trials), Err)
}
