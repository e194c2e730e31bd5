//! `--fields` and `--jq`, which narrow `data` and leave the envelope around it.

use enact_contract::envelope::{Answer, Shape, command_line};
use enact_contract::fields::{self, Fields};
use enact_contract::json::RawJson;
use enact_contract::run::RunView;
use enact_contract::text::{shorten, visible};
use enact_contract::{Error, Result};
use indexmap::IndexMap;
use serde_json::value::RawValue;

use crate::caller::Caller;
use crate::session::Outcome;

/// Past this, an answer says how to narrow it.
const LARGE_BYTES: usize = 24_000;

pub struct Narrowing {
    fields: Option<Fields>,
    jq: Option<String>,
    /// The flags as typed, for the command that goes on with a list.
    flags: String,
}

impl Narrowing {
    /// Refuses a bad expression, before anything is sent.
    pub async fn new(fields: Option<String>, jq: Option<String>) -> Result<Self> {
        if let Some(expression) = &jq {
            crate::jq::check(expression.clone())
                .await
                .map_err(|cause| Error::invalid(format!("--jq cannot be read: {cause}")))?;
        }
        let words = [("--fields", &fields), ("--jq", &jq)]
            .into_iter()
            .filter_map(|(flag, value)| Some(format!("{flag}={}", value.as_ref()?)));
        let flags = command_line(words)["enact".len()..].to_owned();
        Ok(Narrowing { flags, fields: fields.as_deref().map(Fields::parse).transpose()?, jq })
    }

    pub async fn apply(&self, outcome: &mut Outcome, caller: &Caller) {
        // A failure's data, and a dry run's, is not what the expression was written for.
        if outcome.answer.error.is_some() || outcome.answer.meta.dry_run {
            return;
        }
        let is_open_run =
            outcome.answer.shape == Shape::Run && outcome.answer.meta.done == Some(false) && !self.flags.is_empty();
        let run: Option<RunView> = is_open_run.then(|| outcome.answer.data.read().ok()).flatten();
        if let Some(fields) = &self.fields {
            narrow_to(fields, outcome);
        }
        if let Some(expression) = &self.jq
            && let Err(cause) = filter(expression, outcome, caller).await
        {
            let message = format!("--jq failed: {cause}");
            match outcome.answer.meta.run {
                Some(_) => outcome.answer.meta.warnings.push(format!("{message}; data is given whole")),
                None => {
                    let error = Error::invalid(message).hint(format!(
                        "it runs on data, which has {}",
                        shorten(&member_names(outcome.answer.data.as_str()).join(", "), 400)
                    ));
                    *outcome = Answer::from(error).into();
                }
            }
        }
        let answer = &mut outcome.answer;
        // The link must reach the person, however the data was narrowed.
        let links =
            run.into_iter().flat_map(|run| [("confirm_url", run.confirm_url), ("approval_url", run.approval_url)]);
        let lost = links.filter_map(|(name, url)| {
            Some(format!("{name} is {}", url.filter(|url| !answer.data.as_str().contains(url))?))
        });
        answer.meta.warnings.extend(lost);
        for next in answer
            .meta
            .next
            .iter_mut()
            .filter(|next| answer.meta.cursor.as_ref().is_some_and(|cursor| next.command.contains(cursor)))
        {
            next.command.insert_str(next.command.len() - " --json".len(), &self.flags);
        }
        if answer.data.as_str().len() > LARGE_BYTES && !answer.data.as_str().starts_with('"') {
            let data = answer.data.as_str();
            let names =
                member_names(data.strip_prefix(r#"{"items":"#).filter(|_| answer.shape == Shape::List).unwrap_or(data));
            answer.meta.hint = Some(format!(
                "this is {} KB; narrow it with --jq, or --fields from: {}",
                data.len() / 1000,
                shorten(&names.join(","), 600)
            ));
        }
    }
}

fn narrow_to(fields: &Fields, outcome: &mut Outcome) {
    let answer = &mut outcome.answer;
    let Ok(data) = answer.data.value() else { return };
    let is_list = answer.shape == Shape::List;
    let known = fields::names(&if is_list { data.get("items") } else { data.clone() });
    let unknown: Vec<&str> = fields.unknown(&known).filter(|_| !known.is_empty()).collect();
    // A run's members come as they become known, and an open run's links must reach the person.
    if answer.shape == Shape::Run && answer.meta.done == Some(false) && !unknown.is_empty() {
        return answer.meta.warnings.push("--fields is left out until the run has those fields".into());
    }
    if !unknown.is_empty() {
        answer.meta.warnings.push(format!(
            "there is no field {}; there are {}",
            unknown.join(", "),
            shorten(&known.join(", "), 600)
        ));
    }
    answer.data = RawJson::of(&if is_list { fields.narrow_list(&data) } else { fields.narrow(&data) });
    answer.shape = if is_list { Shape::List } else { Shape::Plain };
    (outcome.columns, outcome.text) = (fields.paths(), None);
}

async fn filter(expression: &str, outcome: &mut Outcome, caller: &Caller) -> Result<(), String> {
    let printed = String::from_utf8(caller.filter(expression, outcome.answer.data.as_str().to_owned()).await?)
        .map_err(|cause| cause.to_string())?;
    let outputs: Vec<&str> = printed.lines().collect();
    outcome.answer.data = match outputs[..] {
        [] => RawJson::default(),
        [only] => RawJson::parse(only.as_bytes())?,
        _ => RawJson::parse(format!("[{}]", outputs.join(",")).as_bytes())?,
    };
    // As jq -r prints: a line for each output, and strings bare.
    let line = |output: &&str| {
        serde_json::from_str::<String>(output)
            .map_or_else(|_| format!("{}\n", visible(output)), |text| format!("{}\n", visible(&text)))
    };
    (outcome.answer.shape, outcome.text) = (Shape::Plain, Some(outputs.iter().map(line).collect()));
    Ok(())
}

/// The member names of an object, or of an array's first object. It parses no values, since the JSON may be huge.
fn member_names(json: &str) -> Vec<String> {
    let first = json.trim_start_matches('[');
    let members = serde_json::Deserializer::from_str(first)
        .into_iter::<IndexMap<String, &RawValue>>()
        .next()
        .and_then(Result::ok)
        .unwrap_or_default();
    // The bulk of a large answer is usually one array, so that one's fields are the useful ones.
    let spelt = |(name, value): (String, &RawValue)| match value.get() {
        items if items.starts_with("[{") && items.len() > json.len() / 2 => {
            member_names(items).iter().map(|inner| format!("{name}.{inner}")).collect()
        }
        _ => vec![name],
    };
    members.into_iter().flat_map(spelt).collect()
}
