//! The secrets that a system holds for others, such as a job's environment or a connection string. Nobody has told
//! Enact of these, so it finds them by name and by shape. They are masked only in what is shown: a write carries the
//! real values.

mod names;
mod shapes;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

use self::names::names_a_secret;
use self::shapes::{TOKEN_PREFIXES, secrets_in};
use crate::json::{Json, RawJson, end_of_string};
use crate::mask::MASK;

/// In `{"name": "DB_PASSWORD", "value": "…"}`, the members that hold the name and the value.
const LABELS: [&str; 4] = ["name", "key", "Name", "Key"];
const LABELLED: [&str; 12] =
    ["value", "Value", "was", "now", "live", "other", "from", "to", "old", "new", "Old", "New"];

/// Every secret has one of these in it or in its name, so most of a reply needs no closer look.
static SIGNS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let in_names =
        "pass Pass PASS pwd Pwd PW ecret ECRET oken OKEN key Key KEY redential REDENTIAL _pat Pat\" PAT DSN SALT";
    let signs = in_names.split(' ').chain(["@", ".eyJ", "hooks.slack"]).chain(TOKEN_PREFIXES);
    let mut builder = AhoCorasick::builder();
    builder.match_kind(MatchKind::LeftmostFirst).kind(Some(AhoCorasickKind::ContiguousNFA));
    builder.build(signs).expect("the signs are few")
});

fn has_sign(text: &str) -> bool {
    SIGNS.is_match(text)
}

/// False for what only stands for a secret, or says that there is one.
fn could_be_one(value: &str) -> bool {
    let is_placeholder = [("${", "}"), ("{{", "}}"), ("⟦", "⟧")]
        .iter()
        .any(|(open, close)| value.starts_with(open) && value.ends_with(close));
    !is_placeholder && !value.chars().all(|c| c == '*') && ![MASK, "(hidden)", "true", "false"].contains(&value)
}

/// Whether a setting's value is a secret, or holds one.
pub fn is_secret_setting(name: &str, value: &str) -> bool {
    names_a_secret(&heck::ToShoutySnakeCase::to_shouty_snake_case(name)) || !secrets_in(value).is_empty()
}

pub struct Secret {
    /// The member or the setting that holds it.
    pub name: String,
    pub value: String,
}

pub fn hide_in_text(text: &str) -> Cow<'_, str> {
    let places = if has_sign(text) { secrets_in(text) } else { Vec::new() };
    if places.is_empty() {
        return text.into();
    }
    replaced(text, places.into_iter().map(|place| (place, MASK.to_owned()))).into()
}

pub fn hide_in_value(value: &Json) -> Json {
    let mut json = RawJson::of(value);
    if hide(&mut json).is_empty() { value.clone() } else { json.value().unwrap_or_default() }
}

pub fn found_in(value: &Json) -> Vec<Secret> {
    hide(&mut RawJson::of(value))
}

/// Masks the secrets, and gives them. It goes through the text once, and builds no tree.
pub fn hide(json: &mut RawJson) -> Vec<Secret> {
    let text = json.as_str();
    let mut scan = Scan { text, objects: Vec::new(), changes: Vec::new(), secrets: Vec::new() };
    crate::heavy::run(text.len() > 8 * crate::heavy::BYTES, || scan.run());
    let Scan { mut changes, secrets, .. } = scan;
    if !changes.is_empty() {
        changes.sort_by_key(|(place, _)| place.start);
        *json = RawJson::from_valid(replaced(text, changes.into_iter()));
    }
    secrets
}

fn replaced(text: &str, changes: impl Iterator<Item = (Range<usize>, String)>) -> String {
    let (mut result, mut at) = (String::with_capacity(text.len()), 0);
    for (place, new) in changes {
        result.extend([&text[at..place.start], &new]);
        at = place.end;
    }
    result + &text[at..]
}

struct Scan<'a> {
    text: &'a str,
    /// Those that are open, the innermost last.
    objects: Vec<Object>,
    changes: Vec<(Range<usize>, String)>,
    secrets: Vec<Secret>,
}

/// An object's label may come after its value, so the value waits for the object's end.
#[derive(Default)]
struct Object {
    secret_label: Option<String>,
    labelled: Vec<Range<usize>>,
}

impl Scan<'_> {
    fn run(&mut self) {
        let (text, bytes) = (self.text, self.text.as_bytes());
        let mut signs = SIGNS.find_iter(text).map(|sign| sign.start()).peekable();
        let (mut at, mut name, mut is_secret_name) = (0, "", false);
        while at < bytes.len()
            && (signs.peek().is_some() || is_secret_name || self.objects.iter().any(Object::is_waiting))
        {
            match bytes[at] {
                b'{' => self.objects.push(Object::default()),
                b'}' => self.close_object(),
                b'"' => {
                    let place = at..end_of_string(bytes, at) + 1;
                    let has_sign = std::iter::from_fn(|| signs.next_if(|sign| *sign < place.end)).count() > 0;
                    at = place.end;
                    if bytes.get(at) == Some(&b':') {
                        name = &text[place.start + 1..place.end - 1];
                        is_secret_name = has_sign && names_a_secret(name);
                        at += 1;
                        continue;
                    }
                    self.string(name, is_secret_name, place, has_sign);
                    // The name also holds for the further items of an array.
                    continue;
                }
                _ => {}
            }
            is_secret_name &= matches!(bytes[at], b'[' | b',');
            at += 1;
        }
    }

    fn decoded(&self, place: &Range<usize>) -> String {
        serde_json::from_str(&self.text[place.clone()]).unwrap_or_default()
    }

    fn string(&mut self, name: &str, is_secret_name: bool, place: Range<usize>, has_sign: bool) {
        if is_secret_name {
            return self.hide_whole(name, place);
        }
        let is_in_array = self.text.as_bytes()[..place.start].last() != Some(&b':');
        let label = (has_sign && LABELS.contains(&name)).then(|| self.decoded(&place));
        if let Some(object) = self.objects.last_mut().filter(|_| !is_in_array) {
            // A name with a space in it is a title, such as "Rotate the API key".
            if let Some(label) = label.filter(|label| !label.contains(' ') && names_a_secret(label)) {
                object.secret_label = Some(label);
            }
            if LABELLED.contains(&name) {
                object.labelled.push(place.clone());
            }
        }
        if has_sign {
            self.hide_within(name, place);
        }
    }

    fn close_object(&mut self) {
        if let Some(Object { secret_label: Some(label), labelled }) = self.objects.pop() {
            for place in labelled {
                // Masked whole, it needs no masking of a part.
                if let Some(at) = self.changes.iter().rposition(|(changed, _)| changed.start <= place.start)
                    && self.changes[at].0 == place
                {
                    self.changes.remove(at);
                }
                self.hide_whole(&label, place);
            }
        }
    }

    fn hide_whole(&mut self, name: &str, place: Range<usize>) {
        let value = self.decoded(&place);
        if could_be_one(&value) {
            self.changes.push((place, format!("\"{MASK}\"")));
            self.secrets.push(Secret { name: name.to_owned(), value });
        }
    }

    fn hide_within(&mut self, name: &str, place: Range<usize>) {
        let value = self.decoded(&place);
        let parts = secrets_in(&value);
        if !parts.is_empty() {
            self.secrets.extend(
                parts.iter().map(|part| Secret { name: name.to_owned(), value: value[part.clone()].to_owned() }),
            );
            let masked = replaced(&value, parts.into_iter().map(|part| (part, MASK.to_owned())));
            self.changes.push((place, RawJson::of(&masked).into()));
        }
    }
}

impl Object {
    fn is_waiting(&self) -> bool {
        self.secret_label.is_some()
    }
}

#[cfg(test)]
mod tests;
