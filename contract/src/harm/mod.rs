//! The starting rule: an operation's effect and risk, by what it loses, exposes, grants, pays or runs.
//!
//! It reads an operation as a person would. `words` splits its path, command and summary, and looks each word up in
//! the `tables`. `wording` picks out the verbs and what they act on. `reads` and `writes` judge those, with
//! the exceptions in `secrets` and `harmless`. `triggers` finds the arguments that make an ordinary write harmful.

mod harmless;
mod reads;
mod secrets;
mod tables;
mod triggers;
mod wording;
mod words;
mod writes;

use std::fmt;

use serde_json::Value;

pub use self::triggers::found_inside;
use self::wording::Wording;
use self::words::Word;
use crate::args::{Arg, kebab};
use crate::json::Json;
use crate::risk::{Effect, Risk};

/// One request, as a manifest describes it.
#[derive(Clone, Copy, Debug)]
pub struct Operation<'a> {
    pub method: &'a str,
    /// As `/repos/{owner}/{repo}/hooks`. It may hold a fixed query, or be followed by a space and an operation's name.
    pub path: &'a str,
    /// As `repo create-hook`.
    pub command: &'a str,
    /// It may be empty.
    pub summary: &'a str,
    /// The arguments that this request sends.
    pub args: &'a [Arg],
}

impl Operation<'_> {
    /// Whether the argument only says which thing is meant.
    fn has_in_path(&self, arg: &Arg) -> bool {
        let mut parameters = self.path.split('{').skip(1).filter_map(|rest| rest.split('}').next());
        parameters.any(|parameter| letters(parameter).eq(letters(&arg.name)))
    }
}

/// `ownerId` and `owner_id` are one name.
fn letters(name: &str) -> impl Iterator<Item = u8> {
    name.bytes().filter(u8::is_ascii_alphanumeric).map(|byte| byte.to_ascii_lowercase())
}

/// Why a person should confirm a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Harm {
    Lost,
    Exposed,
    Granted,
    Paid,
    Run,
}

impl fmt::Display for Harm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Harm::Lost => "it destroys or stops something",
            Harm::Exposed => "it exposes data or a secret",
            Harm::Granted => "it grants or changes access",
            Harm::Paid => "it moves or spends money",
            Harm::Run => "it runs or ships code",
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Grade {
    pub effect: Effect,
    pub risk: Risk,
    /// What makes it high risk, if anything does.
    pub harm: Option<Harm>,
    /// For a person: `it grants or changes access ("collaborators")`.
    pub reason: String,
    /// Empty if the risk is high already.
    pub high_when: Vec<Trigger>,
    /// False for a guess that a person should look at, such as a DELETE taken for harmless.
    pub is_sure: bool,
}

/// An argument that makes a call high risk.
#[derive(Clone, Debug, PartialEq)]
pub struct Trigger {
    /// As `Arg::name`.
    pub arg: String,
    /// The call is high risk if the argument, or any item of it, equals one of these. With none, whenever it is given.
    pub values: Vec<Value>,
}

impl Trigger {
    /// An argument that takes a body's other members can give this one too, and some systems read names in any case.
    pub fn is_met(&self, args: &Json) -> bool {
        let inside = args.entries().into_iter().flat_map(|(_, value)| value.entries());
        let named = inside.filter(|(name, _)| name.eq_ignore_ascii_case(&self.arg)).map(|(_, value)| value);
        let is_harmful = |given: &Json| {
            let is_given = |value: &Value| Json::of(value).text().eq_ignore_ascii_case(given.text().trim());
            self.values.is_empty() || self.values.iter().any(is_given)
        };
        [args.get(&self.arg)].into_iter().chain(named).flat_map(|value| value.spread()).any(|given| is_harmful(&given))
    }
}

impl fmt::Display for Trigger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let values = Vec::from_iter(self.values.iter().map(|value| Json::of(value).text())).join("|");
        write!(f, "--{}{}{values}", kebab(&self.arg), if values.is_empty() { "" } else { "=" })
    }
}

/// The effect and risk that a request has unless its manifest says otherwise.
pub fn grade(operation: &Operation) -> Grade {
    let wording = Wording::of(operation);
    match Effect::of_method(operation.method) {
        Effect::Read if operation.args.iter().any(triggers::chooses_harm) => {
            triggers::add(Grade::medium("an argument tells it what to do").guessed(), operation, &wording)
        }
        Effect::Read => reads::grade(operation, &wording),
        Effect::Write => writes::grade(operation, &wording),
    }
}

/// For a request that the manifest says is a write, whatever its method.
pub fn grade_as_write(operation: &Operation) -> Grade {
    writes::grade(operation, &Wording::of(operation))
}

impl Grade {
    fn read() -> Self {
        Grade { effect: Effect::Read, risk: Risk::Low, ..Grade::medium("it only reads") }
    }

    fn medium(reason: impl Into<String>) -> Self {
        Grade {
            effect: Effect::Write,
            risk: Risk::Medium,
            harm: None,
            reason: reason.into(),
            high_when: Vec::new(),
            is_sure: true,
        }
    }

    /// `evidence` is the word that shows the harm.
    fn high(harm: Harm, evidence: &str) -> Self {
        Grade { risk: Risk::High, harm: Some(harm), ..Grade::medium(format!("{harm} (\"{evidence}\")")) }
    }

    fn medium_for(reason: &str, evidence: Word) -> Self {
        Grade::medium(format!("{reason} (\"{}\")", evidence.written))
    }

    fn guessed(self) -> Self {
        Grade { is_sure: false, ..self }
    }
}

#[cfg(test)]
mod tests;
