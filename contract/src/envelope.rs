//! The answer to every command, and its one-line JSON form.

use serde::{Deserialize, Serialize};

use crate::json::RawJson;
use crate::mask::MASK;
use crate::run::State;
use crate::{Error, secrets};

/// The exit code of a run that is accepted and not finished.
pub const EXIT_OPEN: u8 = 8;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Answer {
    pub meta: Meta,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
    #[serde(default)]
    pub data: RawJson,
    #[serde(default)]
    pub shape: Shape,
    /// For an answer about a run: what the gateway is to be told once it has been printed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub receipt: Option<Receipt>,
    /// For a call that is `timed`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spent: Option<crate::trace::Spent>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Receipt {
    /// The run's latest need for a person, counted from one; zero if it has had none. `ENDED` once it has ended.
    pub need: u32,
    /// Whether a person must act, and no answer has said so yet.
    pub is_news: bool,
}

impl Receipt {
    /// Hearing that a run is open is not hearing its end.
    pub const ENDED: u32 = u32::MAX;
}

/// What `data` is, so that a human view need not guess from a system's field names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    #[default]
    Plain,
    List,
    Run,
    Preview,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Meta {
    pub trace: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub app: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub env: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub done: Option<bool>,
    /// Set when the run has ended, although nobody has seen its work done.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub accepted: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub replayed: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
    /// How many values in the answer are masked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub masked: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pages_scanned: Option<u32>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub incomplete: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<crate::trace::Advice>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub next: Vec<Next>,
}

impl Meta {
    pub fn take_state(&mut self, state: State) {
        self.accepted = state == State::Accepted;
        self.done = Some(!state.is_open() && !self.accepted);
    }

    /// Whether waiting will tell more.
    pub fn is_open(&self) -> bool {
        self.done == Some(false) && !self.accepted
    }
}

/// A command that runs as printed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Next {
    pub command: String,
    pub why: String,
}

impl Next {
    /// `enact WORDS --json`, with each word quoted for a shell.
    pub fn new(words: impl IntoIterator<Item = impl AsRef<str>>, why: impl Into<String>) -> Self {
        Next { command: command_line(words) + " --json", why: why.into() }
    }
}

pub fn command_line(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let quoter = shlex::Quoter::new().allow_nul(true);
    words.into_iter().fold("enact".to_owned(), |line, word| {
        let word = word.as_ref();
        // shlex also quotes `=`, which means nothing to a shell inside a flag.
        let plain = word.starts_with("--") && word.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_=.".contains(&b));
        let quoted = if plain { word.into() } else { quoter.quote(word).unwrap_or_default() };
        format!("{line} {quoted}")
    })
}

impl Answer {
    pub fn new(data: &impl Serialize) -> Self {
        Self::raw(RawJson::of(data))
    }

    pub fn raw(data: RawJson) -> Self {
        Answer { data, ..Answer::default() }
    }

    pub fn list<T: Serialize>(items: &[T]) -> Self {
        #[derive(Serialize)]
        struct List<'a, T> {
            items: &'a [T],
        }
        Self::new(&List { items }).shaped(Shape::List)
    }

    pub fn previewed(preview: &crate::run::Preview) -> Self {
        Answer { meta: Meta { dry_run: true, ..Meta::default() }, ..Self::new(preview).shaped(Shape::Preview) }
    }

    pub fn shaped(mut self, shape: Shape) -> Self {
        self.shape = shape;
        self
    }

    pub fn then(mut self, next: Next) -> Self {
        self.meta.next.push(next);
        self
    }

    /// Says so if there is a reason why a list that does not page is not whole.
    pub fn admit(&mut self, shortfall: Option<String>) {
        if let Some(why) = shortfall {
            self.meta.incomplete = true;
            self.meta
                .warnings
                .push(format!("{why}, and this command does not page; see its --help for a way to get the rest"));
        }
    }

    pub fn fail(&mut self, mut error: Error) {
        self.meta.next.append(&mut error.next);
        self.error = Some(error);
    }

    /// Masks Enact's own words. A suggested command that holds a secret is dropped, since it would not run masked.
    pub fn hide(&mut self, mask: &crate::mask::Mask) {
        let words = self.error.iter_mut().flat_map(|error| {
            let details = &mut **error;
            details.hint.iter_mut().chain([&mut details.message])
        });
        words
            .chain(&mut self.meta.warnings)
            .for_each(|words| *words = secrets::hide_in_text(&mask.text(words)).into_owned());
        self.meta.next.retain(|next| !mask.appears_in(&next.command) && !mask.appears_in(&next.why));
    }

    /// Masks the secrets that a system holds for others, and counts all that is masked in the answer.
    pub fn hide_held_secrets(&mut self) {
        if !secrets::hide(&mut self.data).is_empty() && !self.meta.dry_run {
            let again =
                self.meta.run.as_ref().map_or("this command".to_owned(), |run| format!("`enact run status {run}`"));
            self.meta.hint =
                Some(format!("secrets are masked; only if the user needs them, run {again} with --reveal"));
        }
        self.count_masked();
    }

    pub fn count_masked(&mut self) {
        let texts = [self.data.as_str(), self.error.as_ref().map_or("", |error| &error.message)];
        let marks: usize = texts.iter().map(|text| memchr::memmem::find_iter(text.as_bytes(), MASK).count()).sum();
        self.meta.masked = Some(marks + self.meta.masked.unwrap_or(0)).filter(|masked| *masked > 0);
    }

    pub fn into_data(self) -> crate::Result<crate::json::Json> {
        self.error.map_or_else(|| self.data.value().map_err(Error::internal), Err)
    }

    pub fn exit_code(&self) -> u8 {
        match &self.error {
            Some(error) => error.code.exit(),
            None if self.meta.done == Some(false) => EXIT_OPEN,
            None => 0,
        }
    }

    /// The envelope and its newline. `data` comes last, for hosts that show only the start.
    pub fn into_envelope(self) -> String {
        let mut head = format!(r#"{{"ok":{},"meta":{}"#, self.error.is_none(), RawJson::of(&self.meta).as_str());
        if let Some(error) = &self.error {
            head += &format!(r#","error":{}"#, RawJson::of(error).as_str());
        }
        if self.error.is_some() && self.data.is_null() {
            return head + "}\n";
        }
        // The data may be huge, and moving it along is quicker than paging in room for a copy.
        let mut line = String::from(self.data);
        line.reserve_exact(head.len() + 16);
        line.insert_str(0, &(head + r#","data":"#));
        line + "}\n"
    }
}

impl From<Error> for Answer {
    fn from(error: Error) -> Self {
        let mut answer = Answer::default();
        answer.fail(error);
        answer
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::text::seeded())]
        #[test]
        fn a_next_command_survives_a_shell(words in prop::collection::vec("[^\0]{0,12}|--[a-z=$' ]{1,6}", 0..5)) {
            let line = command_line(&words);
            prop_assert_eq!(&shlex::split(&line).unwrap()[1..], &words[..]);
        }
    }
}
