//! Runs each command's help, and each example twice: for an agent and for a person.

use std::path::{Component, Path};

use enact_authoring::check::Finding;
use enact_authoring::mock::{NO_EXAMPLE, Received};
use enact_contract::envelope::{Answer, EXIT_OPEN};
use enact_contract::json::Json;
use enact_contract::manifest::{Command, Example, MANIFEST_FILE, Manifest, Package};
use enact_contract::risk::Effect;
use enact_contract::text::shorten;
use enact_contract::{Result, args};
use enact_daemon::host::Host;

use super::playback::{APPS, Performance, Playback};

#[derive(Default)]
pub struct Tried {
    pub examples: usize,
    pub smoke: Vec<Finding>,
    pub contract: Vec<Finding>,
}

pub async fn run(host: &Host, package: &Package, manifest: &Manifest) -> Result<Tried> {
    let mut tried = Tried::default();
    if manifest.commands.is_empty() {
        return Ok(tried);
    }
    let mut playback = Playback::new(host, package, manifest).await?;
    for (command, source) in &manifest.commands {
        let fault =
            |check, message: String| Finding::new(check, MANIFEST_FILE, format!("`{}`{message}", command.usage.name));
        let help: Vec<&str> = command.usage.words().chain(["--help"]).collect();
        let (exit, printed) = playback.perform(APPS[0], &help).await?.first;
        tried.smoke.extend((exit != 0).then(|| fault("help", format!(" has no help: {}", printed.trim()))));

        for (index, (example, line)) in command.examples.iter().zip(&command.usage.examples).enumerate() {
            let of_example = |check, cause: String| fault(check, format!(", example {}: {cause}", index + 1));
            tried.examples += 1;
            let for_agent = perform(&mut playback, command, example, &line.command, true).await?;
            let answer = match envelope(&for_agent.first).and_then(|_| envelope(&for_agent.last)) {
                Ok(answer) => answer,
                Err(cause) => {
                    tried.contract.push(of_example("envelope", cause));
                    continue;
                }
            };
            if let Some(cause) = failure(example, &answer) {
                tried.smoke.push(of_example("example", cause));
            } else if for_agent.last.0 != EXIT_OPEN && !answer.error.is_some_and(|error| error.code.blocks_repeat()) {
                let for_person = perform(&mut playback, command, example, &line.command, false).await?;
                let reads_clock = command.steps.is_empty() || source.to_string().contains("now");
                tried.contract.extend(
                    difference(&for_agent, &for_person, reads_clock).map(|cause| of_example("same-requests", cause)),
                );
            }
        }
    }
    Ok(tried)
}

/// Runs an example as its help prints it, with the files that it names.
async fn perform(
    playback: &mut Playback,
    command: &Command,
    example: &Example,
    line: &str,
    as_json: bool,
) -> Result<Performance> {
    let usage = &command.usage;
    let given = args::accept(&usage.args, &example.args).unwrap_or_default();
    let lacks_binding = command.filled.iter().any(|filled| filled.binding().is_some() && !given.has(&filled.arg.name));
    let app = APPS[usize::from(lacks_binding || command.steps.is_empty())];
    for path in
        usage.args.iter().filter(|arg| arg.file).flat_map(|arg| given.get(&arg.name).spread()).map(|path| path.text())
    {
        if Path::new(&path).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            playback.scratch().write(Path::new(app).join(path), "an example's file\n")?;
        }
    }
    std::fs::remove_file(playback.scratch().path(app).join("download")).ok();
    let words = shlex::split(line).unwrap_or_default();
    let flags =
        [(usage.effect == Effect::Write, "--confirm"), (usage.downloads, "--output=download"), (as_json, "--json")];
    let flags = flags.into_iter().filter_map(|(is_given, flag)| is_given.then_some(flag));
    playback.perform(app, &words.iter().skip(1).map(String::as_str).chain(flags).collect::<Vec<_>>()).await
}

/// One line, whose `ok`, `error` and exit code agree, and whose suggestions are commands.
fn envelope((exit, printed): &(u8, String)) -> Result<Answer, String> {
    let broken = |what: &str| format!("{what}: {}", shorten(printed.trim(), 200));
    let answer: Answer = serde_json::from_str(printed)
        .ok()
        .filter(|_| printed.lines().count() == 1)
        .ok_or_else(|| broken("it printed no envelope"))?;
    if answer.exit_code() != *exit {
        return Err(broken(&format!("it exited {exit}, which its envelope does not say")));
    }
    match answer
        .meta
        .next
        .iter()
        .find(|next| !next.command.starts_with("enact ") || shlex::split(&next.command).is_none())
    {
        Some(next) => Err(format!("it suggests `{}`, which is no command", shorten(&next.command, 200))),
        None => Ok(answer),
    }
}

/// An example succeeds, unless it says how it fails or one of its replies is an HTTP error.
fn failure(example: &Example, answer: &Answer) -> Option<String> {
    let has_http_error = example.replies.iter().flatten().any(|reply| reply.status >= 400);
    match (&answer.error, example.fails) {
        (Some(error), _) if error.message.contains(NO_EXAMPLE) => Some(error.to_string()),
        (Some(error), Some(code)) => {
            (error.code != code).then(|| format!("it fails as {}, not as {code}: {error}", error.code))
        }
        (Some(error), None) if has_http_error && error.status.is_some() => None,
        (Some(error), None) => Some(format!("{error} (if that is meant, add `fails: {}`)", error.code)),
        (None, Some(code)) => Some(format!("it does not fail as {code}")),
        (None, None) => {
            let state = answer.data.value().ok()?.get("state").text();
            let is_stuck = answer.meta.is_open() && state != "awaiting_approval";
            let stuck = is_stuck.then(|| format!("its run is still `{state}` after its last reply"));
            stuck.or_else(|| answer.meta.warnings.iter().find(|warning| warning.contains(" failed")).cloned())
        }
    }
}

fn difference(for_agent: &Performance, for_person: &Performance, reads_clock: bool) -> Option<String> {
    let worded = |received: &Received| {
        if reads_clock { format!("{} {}", received.method, received.path) } else { Json::of(received).to_string() }
    };
    let [agent, person] = [for_agent, for_person].map(|performance| {
        let mut requests: Vec<String> = performance.requests.iter().map(worded).collect();
        // A script's calls may run side by side, and a poll is repeated as often as it takes.
        requests.sort();
        requests.dedup();
        requests
    });
    if for_agent.last.0 != for_person.last.0 {
        return Some(format!(
            "it exits {} with --json and {} without: {}",
            for_agent.last.0,
            for_person.last.0,
            shorten(for_person.last.1.trim(), 200)
        ));
    }
    let lone = agent
        .iter()
        .find(|request| !person.contains(request))
        .or(person.iter().find(|request| !agent.contains(request)))?;
    Some(format!("with --json and without, it does not send the same: {}", shorten(lone, 200)))
}
