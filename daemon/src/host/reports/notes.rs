//! Notes on this side: `note add`, and bringing notes back with a failure.

use enact_contract::call::Call;
use enact_contract::envelope::{Answer, Next};
use enact_contract::manifest::is_name;
use enact_contract::tokens::without_tokens;
use enact_contract::trace::{Note, Record, Trace};
use enact_contract::{Code, Error, Layer, Result};
use enact_gateway::api::{Request, Response, add_advice};
use futures_util::FutureExt;

use super::{PATIENCE, flush};
use crate::host::Host;

const REPEATED: u32 = 2;
const MOST_STRUGGLES: usize = 1000;

pub enum Struggle {
    /// How often in a row, and how last.
    Failing(u32, Code),
    /// A note has been suggested, or there is one.
    Settled,
}

pub async fn advise(host: &Host, trace: &Trace, answer: &mut Answer) {
    if host.is_remote() || !trace.can_teach(answer) {
        return;
    }
    add_advice(trace, answer, |request| host.ask(request).boxed()).await;
    let mut struggles = host.reports.struggles.lock().expect("no holder panics");
    if struggles.is_empty() && answer.error.is_none() {
        return;
    }
    if struggles.len() > MOST_STRUGGLES {
        struggles.clear();
    }
    let key = (trace.conversation.clone(), trace.command.clone());
    let now = match (struggles.remove(&key), &answer.error) {
        (Some(Struggle::Settled), _) => Struggle::Settled,
        _ if !answer.meta.notes.is_empty() => Struggle::Settled,
        (Some(Struggle::Failing(times, _)), Some(error)) => Struggle::Failing(times + 1, error.code),
        (None, Some(error)) => Struggle::Failing(1, error.code),
        (Some(Struggle::Failing(times, code)), None) if times >= REPEATED => {
            let words = ["note", "add", "--command", &trace.command, "--error", &code.to_string(), "--help"];
            answer.meta.next.push(Next::new(words, format!("It failed {times} times before it worked. If there is a lesson, add --problem and --fix in place of --help.")));
            Struggle::Settled
        }
        _ => return,
    };
    struggles.insert(key, now);
}

pub async fn add(host: &Host, call: &Call) -> Result<Answer> {
    if host.is_remote() {
        return Err(Code::Forbidden
            .error("a grant cannot keep notes")
            .in_layer(Layer::Cli)
            .hint("tell the user the lesson"));
    }
    let text = |flag| call.args.get(flag).text();
    let command = text("command").trim().trim_start_matches("enact ").split_whitespace().collect::<Vec<_>>().join(" ");
    if command.split_once(' ').is_none_or(|(first, _)| enact_contract::builtins::is_reserved(first))
        || !command.split(' ').all(is_name)
    {
        return Err(Error::invalid("--command takes the words of a plugin's command alone, such as `issue create`"));
    }
    let error = serde_json::from_value(text("error").into())
        .map_err(|_| Error::invalid("--error takes the `error.code` of the failure, such as not_found"))?;
    // A note on a misspelt command would never come back. Offline, it is taken on trust.
    let words: Vec<String> = command.split(' ').map(str::to_owned).collect();
    match tokio::time::timeout(PATIENCE, host.ask(Request::Lookup { words, env: None })).await {
        Ok(Err(error)) if matches!(error.code, Code::UnknownCommand | Code::Forbidden) => return Err(error),
        Ok(Ok(found)) if !matches!(&found, Response::Command(usage) if usage.name == command) => {
            return Err(Error::invalid(format!("`{command}` is not the whole name of a plugin's command")));
        }
        _ => {}
    }
    let [problem, fix] = ["problem", "fix"].map(|flag| without_tokens(text(flag).trim()));
    let note = Note { id: format!("n_{}", &call.trace[..call.trace.len().min(16)]), command, error, problem, fix };
    let unkept = |cause| {
        Code::Unavailable.error(format!("the note cannot be kept on this machine: {cause}")).in_layer(Layer::Cli)
    };
    host.reports.add(&Record::Note(note.clone())).map_err(unkept)?;
    let mut answer = Answer::new(&note);
    answer.meta.warnings.extend(
        (!flush(host).await).then(|| "the gateway was not reached; the note is kept here, and sent later".to_owned()),
    );
    Ok(answer)
}
