//! `--output` for an answer that is no download: its data goes to the file, so that no redirect is needed.

use bytes::Bytes;
use enact_contract::envelope::{Answer, Next, Shape};
use enact_contract::json::RawJson;
use enact_proto::Empty;
use enact_proto::save::Step;
use serde_json::json;

use crate::caller::Caller;
use crate::views::Outcome;

/// The file at `path` has been begun. Unless it is published here, nothing of it is left.
pub async fn save_data(path: &str, outcome: &mut Outcome, caller: &Caller) {
    let answer = &mut outcome.answer;
    if answer.error.is_some() {
        return;
    }
    if let Some(run) = answer.meta.run.as_ref().filter(|_| answer.meta.is_open()) {
        answer.meta.warnings.push(format!("{path} is not written yet, since the run is still open"));
        for next in &mut answer.meta.next {
            let is_about_it = |verb: &&str| next.command == Next::new(["run", verb, run], "").command;
            if let Some(verb) = ["wait", "status"].into_iter().find(is_about_it) {
                next.command = Next::new(["run", verb, run, &format!("--output={path}")], "").command;
            }
        }
        return;
    }
    // As `jq -r` would: a text is saved as it is, and anything else as JSON.
    let bytes = Bytes::from(answer.data.read::<String>().unwrap_or_else(|_| format!("{}\n", answer.data.as_str())));
    let saved = json!({"path": path, "size": bytes.len(), "sha256": enact_gateway::sha256(&bytes)});
    caller.save_data(bytes).await;
    match caller.save(Step::Publish(Empty {}), path).await {
        Ok(()) => {
            (answer.data, answer.shape, answer.meta.hint) = (RawJson::of(&saved), Shape::Plain, None);
            (outcome.columns, outcome.text) = (Vec::new(), None);
        }
        // A failure to save never hides that a write happened.
        Err(error) if answer.meta.run.is_some() => {
            answer.meta.warnings.push(format!("{error}; the data is given here"))
        }
        Err(error) => *outcome = Answer::from(error).into(),
    }
}
