//! `--fields` and `--jq`, for a caller who can run jq and may want a human view.

use enact_contract::envelope::{Answer, Shape};
use enact_contract::expr::Expr;
use enact_contract::json::RawJson;
use enact_contract::narrow::{Narrowing, member_names};
use enact_contract::text::{shorten, visible};
use enact_contract::{Error, Result};

use crate::caller::Caller;
use crate::views::Outcome;

/// Refuses a bad expression, before anything is sent.
pub fn check(narrowing: &Narrowing) -> Result<()> {
    let compiled = narrowing.jq.as_deref().map(Expr::unbounded).transpose();
    compiled.map(drop).map_err(|cause| Error::invalid(format!("--jq cannot be read: {cause}")))
}

pub async fn apply(narrowing: &Narrowing, outcome: &mut Outcome, caller: &Caller) {
    let Some(narrowed) = narrowing.begin(&mut outcome.answer) else { return };
    if let Some(columns) = &narrowed.columns {
        (outcome.columns, outcome.text) = (columns.clone(), None);
    }
    if let Some(expression) = &narrowing.jq
        && let Err(cause) = filter(expression, outcome, caller).await
    {
        let (mut error, names) =
            (Error::invalid(format!("--jq failed: {cause}")), member_names(outcome.answer.data.as_str()));
        error.hint = names.first().map(|_| format!("it runs on data, which has {}", shorten(&names.join(", "), 400)));
        match outcome.answer.meta.run {
            Some(_) => outcome.answer.meta.warnings.push(format!("{}; data is given whole", error.message)),
            None => *outcome = Answer::from(error).into(),
        }
    }
    narrowed.finish(&mut outcome.answer);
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
