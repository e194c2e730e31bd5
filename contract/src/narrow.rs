//! Narrows an answer's `data`, and leaves the envelope around it.

use indexmap::IndexMap;
use serde_json::value::RawValue;

use crate::Result;
use crate::envelope::{Answer, Shape, command_line};
use crate::fields::{self, Fields};
use crate::json::RawJson;
use crate::run::RunView;
use crate::text::shorten;

/// Past this, an answer says how to narrow it.
const LARGE_BYTES: usize = 24_000;

pub struct Narrowing {
    fields: Option<Fields>,
    /// Run by whoever can, between `begin` and `finish`.
    pub jq: Option<String>,
    /// The flags as typed, for the command that goes on with a list.
    flags: String,
}

pub struct Narrowed<'a> {
    /// The fields that are left, if any were taken out.
    pub columns: Option<Vec<String>>,
    open_run: Option<RunView>,
    flags: &'a str,
}

impl Narrowing {
    pub fn new(fields: Option<String>, jq: Option<String>) -> Result<Self> {
        let words = [("--fields", &fields), ("--jq", &jq)]
            .into_iter()
            .filter_map(|(flag, value)| Some(format!("{flag}={}", value.as_ref()?)));
        let flags = command_line(words)["enact".len()..].to_owned();
        Ok(Narrowing { flags, fields: fields.as_deref().map(Fields::parse).transpose()?, jq })
    }

    /// Applies `--fields`. None for a failure or a dry run, whose data is not what the flags were written for.
    pub fn begin(&self, answer: &mut Answer) -> Option<Narrowed<'_>> {
        if answer.error.is_some() || answer.meta.dry_run {
            return None;
        }
        let is_open_run = answer.shape == Shape::Run && answer.meta.is_open() && !self.flags.is_empty();
        let open_run = is_open_run.then(|| answer.data.read().ok()).flatten();
        let columns = self.fields.as_ref().and_then(|fields| narrow_to(fields, answer));
        Some(Narrowed { columns, open_run, flags: &self.flags })
    }
}

impl Narrowed<'_> {
    pub fn finish(self, answer: &mut Answer) {
        // The link must reach the person, however the data was narrowed.
        let links = self
            .open_run
            .into_iter()
            .flat_map(|run| [("confirm_url", run.confirm_url), ("approval_url", run.approval_url)]);
        let (data, meta) = (answer.data.as_str(), &mut answer.meta);
        meta.warnings.extend(
            links.filter_map(|(name, url)| Some(format!("{name} is {}", url.filter(|url| !data.contains(url))?))),
        );
        for next in
            meta.next.iter_mut().filter(|next| meta.cursor.as_ref().is_some_and(|cursor| next.command.contains(cursor)))
        {
            next.command.insert_str(next.command.len() - " --json".len(), self.flags);
        }
        if data.len() > LARGE_BYTES && !data.starts_with('"') {
            let names =
                member_names(data.strip_prefix(r#"{"items":"#).filter(|_| answer.shape == Shape::List).unwrap_or(data));
            let names = shorten(&names.join(","), 600);
            meta.hint =
                Some(format!("this is {} KB; narrow it with --jq, or --fields from: {names}", data.len() / 1000));
        }
    }
}

fn narrow_to(fields: &Fields, answer: &mut Answer) -> Option<Vec<String>> {
    let unread = |cause| answer.meta.warnings.push(format!("--fields is left out: {cause}"));
    let data = answer.data.value().map_err(unread).ok()?;
    let is_list = answer.shape == Shape::List;
    let known = fields::names(&if is_list { data.get("items") } else { data.clone() });
    let unknown: Vec<&str> = fields.unknown(&known).filter(|_| !known.is_empty()).collect();
    // A run's members come as they become known, and an open run's links must reach the person.
    if answer.shape == Shape::Run && answer.meta.is_open() && !unknown.is_empty() {
        answer.meta.warnings.push("--fields is left out until the run has those fields".into());
        return None;
    }
    if !unknown.is_empty() {
        let known = shorten(&known.join(", "), 600);
        answer.meta.warnings.push(format!("there is no field {}; there are {known}", unknown.join(", ")));
    }
    answer.data = RawJson::of(&if is_list { fields.narrow_list(&data) } else { fields.narrow(&data) });
    answer.shape = if is_list { Shape::List } else { Shape::Plain };
    Some(fields.paths())
}

/// The member names of an object, or of an array's first object. It parses no values, since the JSON may be huge.
pub fn member_names(json: &str) -> Vec<String> {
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
