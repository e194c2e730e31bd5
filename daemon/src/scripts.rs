//! Script commands. They are put on this machine only on an explicit command, and run in the caller's process tree.

use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::process::{Output, Stdio};

use enact_contract::call::Call;
use enact_contract::envelope::{Answer, Meta, Next, Shape};
use enact_contract::json::Json;
use enact_contract::manifest::Package;
use enact_contract::risk::Effect;
use enact_contract::text::shorten;
use enact_contract::usage::Usage;
use enact_contract::{Code, Error, Layer, Result, args};
use enact_gateway::api::{Request, Response};
use serde::Deserialize;
use serde_json::json;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};

use crate::caller::{CONFINEMENT, MAX_FILE_BYTES};
use crate::host::{Host, unexpected};
use crate::session::Session;

const HEARTBEAT: std::time::Duration = std::time::Duration::from_secs(2);
const DEEPEST: usize = 4;

/// It keeps an honest script to what its command declares. It is no sandbox: a script has its user's rights.
pub fn confine(confinement: Option<&str>, usage: &Usage, call: &mut Call) -> Result<()> {
    let above: Vec<&str> = confinement.into_iter().flat_map(|list| list.split(',')).collect();
    let refusal = |message: String| Err(Code::Forbidden.error(message).in_layer(Layer::Cli));
    if usage.script.is_some() && above.len() >= DEEPEST {
        return refusal(format!("scripts call each other more than {DEEPEST} deep"));
    }
    if usage.effect == Effect::Write && above.contains(&"read") {
        return refusal(format!("`{}` writes, and the script that calls it is declared a read", usage.name));
    }
    call.scripts = above.iter().filter(|word| word.starts_with("r_")).map(|run| (*run).to_owned()).collect();
    call.dry_run |= usage.effect == Effect::Write && above.contains(&"dry-run");
    Ok(())
}

fn folder_of(host: &Host, plugin: &str) -> PathBuf {
    host.home.join("scripts").join(plugin)
}

/// Puts a package's scripts here, and gives their paths. Each version has a folder, which appears whole or not at all.
pub fn keep(host: &Host, package: &Package) -> Result<Vec<String>> {
    let is_script = |path: &&String| path.starts_with("scripts/");
    let paths: Vec<String> = package.files.keys().filter(is_script).cloned().collect();
    if paths.is_empty() {
        return Ok(paths);
    }
    // Reading the manifest also checks that no path leaves the package.
    let versions = folder_of(host, &package.manifest("the package")?.head.name);
    let folder = versions.join(enact_gateway::package_digest(package));
    let write = || {
        std::fs::create_dir_all(&versions)?;
        let draft = tempfile::tempdir_in(&versions)?;
        for (path, blob) in &package.files {
            let path = draft.path().join(path);
            std::fs::create_dir_all(path.parent().unwrap_or(&path))?;
            let mode = if blob.0.starts_with(b"#!") { 0o700 } else { 0o600 };
            std::io::Write::write_all(
                &mut std::fs::File::options().write(true).create_new(true).mode(mode).open(path)?,
                &blob.0,
            )?;
        }
        std::fs::rename(draft.path(), &folder)
    };
    match write() {
        Err(cause) if !folder.is_dir() => Err(Code::Unavailable
            .error(format!("the scripts cannot be put in {}: {cause}", versions.display()))
            .in_layer(Layer::Cli)),
        _ => Ok(paths),
    }
}

pub fn forget(host: &Host, plugin: &str) {
    if enact_contract::manifest::is_name(plugin) {
        std::fs::remove_dir_all(folder_of(host, plugin)).ok();
    }
}

/// `plugin update`.
pub async fn update(host: &Host, name: String) -> Result<Answer> {
    let Response::Package { package, .. } = host.ask(Request::Package { name: name.clone() }).await? else {
        return Err(unexpected());
    };
    Ok(Answer::new(
        &json!({"name": name, "version": package.manifest(&name)?.head.version, "scripts": keep(host, &package)?}),
    ))
}

/// This machine's copy of a command's script.
pub fn locate(host: &Host, usage: &Usage) -> Result<PathBuf> {
    let (plugin, script) = (usage.words().next().unwrap_or_default(), usage.script.as_deref().unwrap_or_default());
    let versions = folder_of(host, plugin);
    let folder = versions.join(&usage.package);
    let program = folder
        .join(script)
        .canonicalize()
        .ok()
        .filter(|program| versions.canonicalize().is_ok_and(|versions| program.starts_with(versions)));
    let Some(program) = program else {
        let state = if versions.is_dir() {
            "the copy on this machine is of another version"
        } else {
            "it is not on this machine yet"
        };
        return Err(Code::Conflict
            .error(format!("`{}` is a script, and {state}", usage.name))
            .in_layer(Layer::Cli)
            .hint(format!("a script runs with the user's rights; `enact skills show {plugin} {script}` prints it"))
            .then(Next::new(
                ["plugin", "update", plugin, "--confirm"],
                "Run this once the user agrees to run the plugin's scripts.",
            )));
    };
    Ok(program)
}

/// `input` is the gateway's answer to the call: its arguments, checked and filled; and its run, if it writes.
pub async fn run(session: &Session, usage: &Usage, script: &str, input: Answer) -> Result<Answer> {
    let Some(run) = input.meta.run.clone() else { return execute(session, usage, script, input).await };
    let report = async |answer: Option<Answer>| {
        session.host.ask(Request::Script { run: run.clone(), answer: answer.map(Box::new) }).await
    };
    let still_going = async {
        loop {
            tokio::time::sleep(HEARTBEAT).await;
            report(None).await.ok();
        }
    };
    let mut answer = tokio::select! {
        answer = execute(session, usage, script, input) => answer.unwrap_or_else(Answer::from),
        never = still_going => never,
    };
    match report(Some(answer.clone())).await {
        Ok(Response::Answer(recorded)) => answer = *recorded,
        _ => answer.meta.warnings.push(format!("its end was not recorded, so run {run} will have to be resolved")),
    }
    // The run keeps the whole answer, so that a person can reveal it.
    answer.meta.masked = None;
    answer.hide_held_secrets();
    Ok(answer)
}

async fn execute(session: &Session, usage: &Usage, script: &str, input: Answer) -> Result<Answer> {
    let program = locate(&session.host, usage)?;
    let given = input.data.value().map_err(Error::internal)?;
    let (is_dry, writes) = (given.get("dry_run").is_true(), usage.effect == Effect::Write);
    let own = if !writes {
        "read"
    } else if is_dry {
        "dry-run"
    } else {
        "write"
    };
    let confinement: Vec<&str> =
        session.caller.env(CONFINEMENT).into_iter().chain([input.meta.run.as_deref().unwrap_or(own)]).collect();
    let search = crate::own_client::search_path(session.host.env.get("PATH"))?;
    let mut command = tokio::process::Command::new(program);
    command.env(CONFINEMENT, confinement.join(",")).env("PATH", search);
    let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true).spawn();
    let child = child.map_err(|cause| {
        Code::SystemError
            .error(format!("{script} cannot be run: {cause}"))
            .in_layer(Layer::Cli)
            .hint("the interpreter that its first line names must be installed")
    })?;

    let outcome = converse(child, input.data.as_str())
        .await
        .map_err(|cause| cause.to_string())
        .and_then(|output| answer_of(&output));
    let mut answer = outcome.unwrap_or_else(|cause| {
        let error = |code: Code| code.error(format!("{script} failed: {cause}")).in_layer(Layer::Cli);
        match own {
            "write" => error(Code::OutcomeUnknown)
                .after_sending()
                .then(Next::new(["run", "list"], "Shows which of its writes were made; do not repeat them."))
                .into(),
            _ => error(Code::SystemError).into(),
        }
    });
    (answer.meta.app, answer.meta.dry_run) = (given.at(["app", "name"]).some_text(), is_dry && writes);
    answer.meta.warnings.extend(input.meta.warnings);
    answer.hide(&args::mask_for_showing(&usage.args, &given.get("args")));
    // Whatever it has read from a system came to it masked.
    answer.meta.masked = None;
    answer.count_masked();
    Ok(answer)
}

async fn converse(mut child: tokio::process::Child, input: &str) -> std::io::Result<Output> {
    async fn drain(pipe: Option<impl AsyncRead + Unpin>) -> std::io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        pipe.expect("it is piped").take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes).await?;
        match bytes.len() > MAX_FILE_BYTES {
            true => Err(std::io::Error::other(format!("it printed more than {} MiB", MAX_FILE_BYTES >> 20))),
            false => Ok(bytes),
        }
    }
    let mut stdin = child.stdin.take().expect("it is piped");
    // A script need not read its input.
    let feed = async move { Ok(stdin.write_all(input.as_bytes()).await.ok()) };
    let (_, stdout, stderr) = tokio::try_join!(feed, drain(child.stdout.take()), drain(child.stderr.take()))?;
    Ok(Output { status: child.wait().await?, stdout, stderr })
}

/// A script prints its data as JSON; or an envelope, such as that of a command of its own that failed or is still open.
fn answer_of(output: &Output) -> Result<Answer, String> {
    #[derive(Deserialize)]
    struct Envelope {
        ok: bool,
        meta: Meta,
        error: Option<Error>,
    }
    let printed = Json::parse(&output.stdout);
    let envelope = serde_json::from_slice::<Envelope>(&output.stdout)
        .ok()
        .filter(|envelope| envelope.ok == envelope.error.is_none());
    let mut answer = Answer::default();
    let data = match (envelope, printed) {
        (Some(Envelope { meta, error, .. }), Ok(printed))
            if output.status.success() || error.is_some() || meta.done == Some(false) =>
        {
            (answer.meta, answer.error) = (meta, error);
            printed.get("data")
        }
        (_, Ok(printed)) if output.status.success() => printed,
        (_, Err(cause)) if output.status.success() => return Err(format!("it did not print one JSON value: {cause}")),
        _ => {
            let said = String::from_utf8_lossy(&output.stderr);
            return Err(said.trim().lines().last().map_or(output.status.to_string(), |last| shorten(last, 500)));
        }
    };
    let is_list = data.get("items").items().is_some() && data.entries().len() == 1;
    Ok(Answer { data: Answer::new(&data).data, shape: if is_list { Shape::List } else { Shape::Plain }, ..answer })
}
