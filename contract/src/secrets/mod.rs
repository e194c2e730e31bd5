//! The secrets that a system holds for others, such as a job's environment or a connection string. Nobody has told
//! Enact of these, so it finds them by name and by shape. They are masked only in what is shown: a write carries the
//! real values.

pub mod names;
mod shapes;

use std::borrow::Cow;
use std::cell::Cell;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

use self::names::{ends_in_a_secret, is_a_secrets_flag, is_about_one, names_a_password, names_a_secret};
use self::shapes::{TOKEN_PREFIXES, secrets_in};
use crate::json::{Json, RawJson, end_of_string};
use crate::mask::MASK;

/// In `{"name": "DB_PASSWORD", "value": "…"}`, the members that hold the name and the value.
const LABELS: [&str; 5] = ["name", "key", "Name", "Key", "ParameterKey"];
const LABELLED: [&str; 13] =
    ["value", "Value", "ParameterValue", "was", "now", "live", "other", "from", "to", "old", "new", "Old", "New"];
/// An object under one of these names holds a secret in each member.
const COLLECTIONS: [&str; 3] = ["secrets", "passwords", "stringData"];
/// What stands under a secret's name in a status, a statement or a template.
const NOT_SECRETS: [&str; 15] = [
    MASK, "(hidden)", "true", "false", "null", "none", "enabled", "disabled", "required", "passed", "failed",
    "include", "omit", "?", "%s",
];

/// Every secret has one of these in it or in its name, so most of a reply needs no closer look.
/// The short ones are sought apart. Without them the rest can be sought many bytes at a time, which is six times as fast.
static SIGNS: LazyLock<[AhoCorasick; 2]> = LazyLock::new(|| {
    let in_names = "pass Pass PASS pwd Pwd PW bindpw ecret ECRET oken OKEN key Key KEY redential REDENTIAL _pat Pat\" PAT \
        DSN SALT AUTH auth\" uthorization ookie OOKIE stringData 密 口令";
    let in_values = ["@", ".eyJ", "hooks.slack", "Bearer ", "Basic ", "mysql", "curl "];
    let signs = in_names.split(' ').chain(in_values).chain(TOKEN_PREFIXES);
    let (short, long): (Vec<&str>, Vec<&str>) = signs.partition(|sign| sign.len() < 3);
    let mut builder = AhoCorasick::builder();
    builder.match_kind(MatchKind::LeftmostFirst).kind(Some(AhoCorasickKind::ContiguousNFA));
    [short, long].map(|signs| builder.build(signs).expect("the signs are few"))
});

fn has_sign(text: &str) -> bool {
    SIGNS.iter().any(|signs| signs.is_match(text))
}

/// Where each sign starts, in order.
fn signs_in(text: &str) -> Vec<usize> {
    let mut starts = Vec::from_iter(SIGNS.iter().flat_map(|signs| signs.find_iter(text)).map(|sign| sign.start()));
    starts.sort();
    starts
}

/// False for what only stands for a secret, or says that there is one.
fn could_be_one(value: &str) -> bool {
    let is_placeholder = [("${", "}"), ("{{", "}}"), ("⟦", "⟧")]
        .iter()
        .any(|(open, close)| value.starts_with(open) && value.ends_with(close));
    !is_placeholder && !value.chars().all(|c| c == '*') && !NOT_SECRETS.contains(&value)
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

/// Whether a value has an earlier answer's mask in it. Only one between the words of a sentence does no harm.
pub fn has_mask_for_a_secret(value: &Json) -> bool {
    const STAND_IN: &str = "enactStandIn0enactStandIn0";
    let is_in_a_sentence = |text: &str, at: usize| {
        let follows_a_word = text[..at].strip_suffix(' ').is_some_and(|before| before.ends_with(char::is_alphabetic));
        follows_a_word && text[at + MASK.len()..].chars().next().is_none_or(|next| " .,;!?".contains(next))
    };
    let stands_for_a_value = Cell::new(false);
    let unmasked = value.map_strings(&|text| {
        if text.match_indices(MASK).any(|(at, _)| !is_in_a_sentence(text, at)) {
            stands_for_a_value.set(true);
        }
        text.contains(MASK).then(|| text.replace(MASK, STAND_IN).into())
    });
    stands_for_a_value.get() || found_in(&unmasked).iter().any(|secret| secret.value.contains(STAND_IN))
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
        changes.dedup_by_key(|(place, _)| place.start);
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
    is_collection: bool,
}

impl Scan<'_> {
    fn run(&mut self) {
        let (text, bytes) = (self.text, self.text.as_bytes());
        let mut signs = signs_in(text).into_iter().peekable();
        let (mut at, mut name, mut is_secret_name) = (0, "", false);
        // In `["--password", "…"]`, the item before the secret.
        let mut flag: Option<&str> = None;
        while at < bytes.len() {
            let is_pending = || is_secret_name || flag.is_some() || name == "auth" || COLLECTIONS.contains(&name);
            if signs.peek().is_none() && !is_pending() && !self.objects.iter().any(Object::is_waiting) {
                return;
            }
            match bytes[at] {
                b'{' => {
                    let is_members_value = at > 0 && bytes[at - 1] == b':';
                    self.objects.push(Object {
                        secret_label: (is_members_value && is_secret_name && ends_in_a_secret(name))
                            .then(|| name.to_owned()),
                        is_collection: is_members_value && COLLECTIONS.contains(&name),
                        labelled: Vec::new(),
                    });
                }
                b'0'..=b'9' if is_secret_name && names_a_password(name) && bytes[at - 1] == b':' => {
                    let digits = bytes[at..].iter().take_while(|byte| b"0123456789.eE+-".contains(byte)).count();
                    self.hide_number(name, at..at + digits);
                }
                b'}' => self.close_object(),
                b'"' => {
                    let place = at..end_of_string(bytes, at) + 1;
                    let has_sign = std::iter::from_fn(|| signs.next_if(|sign| *sign < place.end)).count() > 0;
                    at = place.end;
                    if bytes.get(at) == Some(&b':') {
                        name = &text[place.start + 1..place.end - 1];
                        let is_collected = self.objects.last().is_some_and(|object| object.is_collection);
                        is_secret_name = (has_sign && names_a_secret(name)) || (is_collected && !is_about_one(name));
                        at += 1;
                        continue;
                    }
                    let item = &text[place.start + 1..place.end - 1];
                    match flag.take() {
                        Some(flag) if !item.starts_with(['-', '/', '.']) => self.hide_whole(flag, place),
                        _ => self.string(name, is_secret_name, place, has_sign),
                    }
                    if has_sign && is_a_secrets_flag(item) && self.has_item_after(at) {
                        flag = Some(item);
                    }
                    // The name also holds for the further items of an array.
                    continue;
                }
                _ => {}
            }
            is_secret_name &= matches!(bytes[at], b'[' | b',');
            at += 1;
        }
    }

    /// Whether a text follows in the same array.
    fn has_item_after(&self, at: usize) -> bool {
        let bytes = self.text.as_bytes();
        bytes[at..].starts_with(b",\"") && bytes.get(end_of_string(bytes, at + 1) + 1) != Some(&b':')
    }

    /// A small number is a count or a switch.
    fn hide_number(&mut self, name: &str, place: Range<usize>) {
        if place.len() >= 4 {
            self.secrets.push(Secret { name: name.to_owned(), value: self.text[place.clone()].to_owned() });
            self.changes.push((place, format!("\"{MASK}\"")));
        }
    }

    fn decoded(&self, place: &Range<usize>) -> String {
        serde_json::from_str(&self.text[place.clone()]).unwrap_or_default()
    }

    fn string(&mut self, name: &str, is_secret_name: bool, place: Range<usize>, has_sign: bool) {
        // Docker keeps `user:password` in base64 under this name.
        let is_login = name == "auth" && shapes::is_encoded_login(&self.decoded(&place));
        if is_secret_name || is_login {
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
        if let Some(Object { secret_label: Some(label), labelled, .. }) = self.objects.pop() {
            for place in labelled {
                // Masked whole, it needs no masking of a part.
                if let Some(at) = self.changes.iter().rposition(|(changed, _)| *changed == place) {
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
        self.secret_label.is_some() || self.is_collection
    }
}

#[cfg(test)]
mod tests;
