//! The text that is stored with a command at install, for search alone.
//!
//! It has three parts: the requests and the description, the flags, and the values that the flags take.
//! Older versions stored one part, with the flags at its end, which reads here as a longer description.

use crate::text::shorten;
use crate::usage::Usage;

/// ASCII's unit separator.
const SEPARATOR: char = '\u{1f}';
const MOST_REQUESTS: usize = 3;
const MOST_FLAGS: usize = 30;
const MOST_VALUES: usize = 30;
/// A longer list of choices is one of currencies or time zones, and says nothing of the command.
const MOST_CHOICES: usize = 12;

/// What else than its name and summary may tell that a command is the one.
pub fn about(usage: &Usage) -> String {
    let mut prose: Vec<String> = usage.requests.iter().take(MOST_REQUESTS).cloned().collect();
    prose.push(shorten(&usage.description, 200));

    let mut flags = Vec::new();
    let mut values = Vec::new();
    for arg in usage.args.iter().filter(|arg| !arg.positional).take(MOST_FLAGS) {
        flags.push(arg.flag.clone());
        let choices = arg.choices();
        if choices.len() <= MOST_CHOICES {
            values.extend(choices);
        }
        // `--archived` names a state, as `--state archived` would.
        if arg.kind() == Some("boolean") && !arg.flag.contains('-') {
            values.push(arg.flag.clone());
        }
    }
    values.truncate(MOST_VALUES);
    [prose, flags, values].map(|part| part.join(" ").replace(SEPARATOR, " ")).join(&SEPARATOR.to_string())
}

pub struct Request<'a> {
    pub method: &'a str,
    pub path: &'a str,
}

/// The stored text, taken apart again.
pub struct About<'a> {
    pub requests: Vec<Request<'a>>,
    pub description: &'a str,
    pub flags: &'a str,
    pub values: &'a str,
}

impl<'a> About<'a> {
    pub fn read(stored: &'a str) -> Self {
        let mut parts = stored.split(SEPARATOR);
        let mut description = parts.next().unwrap_or_default();
        let mut requests = Vec::new();
        while let Some((request, rest)) = leading_request(description) {
            requests.push(request);
            description = rest;
        }
        let flags = parts.next().unwrap_or_default();
        let values = parts.next().unwrap_or_default();
        About { requests, description, flags, values }
    }
}

fn leading_request(text: &str) -> Option<(Request<'_>, &str)> {
    let (method, rest) = text.split_once(' ')?;
    let (path, rest) = rest.split_once(' ').unwrap_or((rest, ""));
    let is_request = method.bytes().all(|b| b.is_ascii_uppercase()) && path.starts_with('/');
    is_request.then_some((Request { method, path }, rest))
}
