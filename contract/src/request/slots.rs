//! A write, resolved before anything is sent. A value that an earlier step will return is a named slot.

use serde::{Deserialize, Serialize};

use super::{Draft, Request};
use crate::files::Upload;
use crate::json::Json;
use crate::manifest::{Encoding, Step};
use crate::mask::Mask;
use crate::run::ShownRequest;
use crate::scope::Scope;
use crate::{Code, Error, Result, secrets};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Frozen {
    draft: Draft,
    slots: Vec<Slot>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Slot {
    /// Stands for the value in the draft.
    marker: String,
    /// Under `.steps`.
    path: Vec<String>,
}

impl Frozen {
    /// `nonce` must be unknown to the caller, so that no argument can pass for a slot.
    pub fn new(step: &Step, leading: &[Step], scope: &Scope, nonce: &str) -> Result<Self> {
        let is_late =
            |path: &&[String]| path.first().is_some_and(|name| !leading.iter().any(|step| step.name == *name));
        let mut paths: Vec<&[String]> =
            step.request_exprs().flat_map(|expr| expr.reads("steps")).filter(is_late).collect();
        paths.sort();
        paths.dedup();
        let resolve = |prefix: &str| {
            let slot = |(index, path): (usize, &&[String])| Slot {
                marker: format!("{prefix}{nonce}n{index}n"),
                path: path.to_vec(),
            };
            let slots: Vec<Slot> = paths.iter().enumerate().map(slot).collect();
            let mut scope = scope.clone();
            for slot in &slots {
                let path: Vec<&str> = ["steps"].into_iter().chain(slot.path.iter().map(String::as_str)).collect();
                scope.set(&path, slot.marker.as_str().into());
            }
            Draft::new(step, &scope).map(|draft| Frozen { draft, slots })
        };
        let frozen = resolve("slot")?;
        // An expression that computes with a slot, and does not merely place it, gives two different drafts.
        if !paths.is_empty() && frozen.named() != resolve("OtherSlot")?.named() {
            return Err(Code::Internal
                .error(format!("the plugin's step `{}` computes with a value that is not known yet", step.name))
                .hint("compute it in the `output` of the step that returns it"));
        }
        Ok(frozen)
    }

    /// The request with markers in its slots: enough to check it and to find its risk.
    pub fn outline(&self, step: &Step) -> Result<Request> {
        self.draft.render(step)
    }

    /// The request to send. Nothing but the slots is read from `scope`.
    pub fn fill(&self, step: &Step, scope: &Scope) -> Result<Request> {
        let steps = scope.get("steps");
        let value = |slot: &Slot| steps.at(slot.path.iter().map(String::as_str));
        match self.slots.iter().find(|slot| value(slot).is_null()) {
            Some(slot) => Err(Code::SystemError.error(format!(
                "the reply to `{}` has no value for {}",
                slot.path[0],
                slot.name()
            ))),
            None => self.with_slots(value).render(step),
        }
    }

    pub fn show(&self, step: &Step, mask: &Mask, uploads: &[Upload]) -> Result<ShownRequest, Error> {
        let request = self.outline(step)?;
        let named = |text: &str| {
            self.slots.iter().fold(secrets::hide_in_text(&mask.text(text)).into_owned(), |text, slot| {
                text.replace(&slot.marker, &slot.name())
            })
        };
        let body = uploads.iter().fold(self.named().body, |body, upload| upload.describe_in(&body));
        let body = body.some().map(|body| if step.encoding == Encoding::Raw { body.text().into() } else { body });
        Ok(ShownRequest {
            system: step.system.clone(),
            path: named(&request.target()),
            headers: request.headers.iter().map(|(name, value)| (name.clone(), named(value))).collect(),
            body: body.map(|body| secrets::hide_in_value(&mask.value(&body))),
            method: request.method,
        })
    }

    /// How a step's write differs from the one that was shown, in words that quote no value.
    pub fn difference(shown: Option<&Self>, now: Option<&Self>) -> Option<String> {
        let (shown, now) = match (shown, now) {
            (None, None) => return None,
            (None, Some(_)) => return Some("would be sent too".into()),
            (Some(_), None) => return Some("would no longer be sent".into()),
            (Some(shown), Some(now)) => (Json::of(&shown.named()), Json::of(&now.named())),
        };
        Some(format!("would have another {}", first_difference(&shown, &now)?.join(".")))
    }

    fn named(&self) -> Draft {
        self.with_slots(|slot| slot.name().into())
    }

    fn with_slots(&self, value: impl Fn(&Slot) -> Json) -> Draft {
        if self.slots.is_empty() {
            return self.draft.clone();
        }
        let replace = |text: &str| match self.slots.iter().find(|slot| slot.marker == text) {
            Some(slot) => Some(value(slot)),
            None => Some(
                self.slots
                    .iter()
                    .fold(text.to_owned(), |text, slot| text.replace(&slot.marker, &value(slot).text()))
                    .into(),
            ),
        };
        let Draft { path, query, headers, cookies, body } = &self.draft;
        let [path, query, headers, cookies, body] =
            [path, query, headers, cookies, body].map(|part| part.map_strings(&replace));
        Draft { path, query, headers, cookies, body }
    }
}

/// The keys that lead to it.
fn first_difference(one: &Json, other: &Json) -> Option<Vec<String>> {
    if one == other {
        return None;
    }
    let mut keys = one.entries().into_iter().chain(other.entries()).map(|(key, _)| key);
    let below =
        keys.find_map(|key| Some([vec![key.clone()], first_difference(&one.get(&key), &other.get(&key))?].concat()));
    Some(below.unwrap_or_default())
}

impl Slot {
    fn name(&self) -> String {
        format!("⟦{}⟧", self.path.join("."))
    }
}
