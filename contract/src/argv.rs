//! A command line's words, read by one command's usage. clap is built for that command alone.

use std::time::Duration;

use clap::error::{ContextKind, ErrorKind};
use clap::{ArgAction, ArgMatches};

use crate::args::{self, Arg, kebab};
use crate::call::Call;
use crate::envelope::Answer;
use crate::files::parse_size;
use crate::json::Json;
use crate::narrow::Narrowing;
use crate::text::nearest;
use crate::usage::Usage;
use crate::{Error, Result};

const SWITCHES: [&str; 4] = ["json", "confirm", "dry-run", "help"];
/// A flag of every command that has no argument of that name.
const REVEAL: &str = "reveal";
const POSITIONAL: &str = " positional";
const FILE_SUFFIX: &str = "-file";

/// The words of a call, before its command is known.
pub struct Line {
    tokens: Vec<String>,
    /// Where the words that may name the command stand.
    word_places: Vec<usize>,
}

/// What a line gives for its command's flags.
pub struct Given(ArgMatches);

pub struct Parsed {
    pub call: Call,
    pub narrowing: Narrowing,
    pub wait: Option<Wait>,
}

/// What a line gives for one argument.
pub struct Typed<'a> {
    pub arg: &'a Arg,
    pub words: Vec<String>,
    /// The path after `--NAME-file`.
    pub file: Option<String>,
}

impl Typed<'_> {
    pub fn add_to(&self, values: &mut Json) -> Result<()> {
        if !self.words.is_empty() {
            values.set(&self.arg.name, self.arg.from_words(&self.words)?);
        }
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Wait {
    /// For as long as the caller's host lets a command run.
    Usual,
    For(Duration),
    End,
}

impl Wait {
    /// None for no limit.
    pub fn limit(self, agent_host: Option<&str>) -> Option<Duration> {
        match (self, agent_host) {
            (Wait::For(span), _) => Some(span),
            (Wait::End, _) => None,
            // These two hand a command back to the model after 30 seconds at most, and the others end it after 120.
            (Wait::Usual, Some("codex" | "copilot")) => Some(Duration::from_secs(25)),
            (Wait::Usual, _) => Some(Duration::from_secs(100)),
        }
    }

    pub fn parse(flag: &str, text: &str) -> Result<Self> {
        let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        match seconds.or_else(|| crate::text::duration(text).ok()) {
            Some(span) => Ok(Wait::For(span)),
            None if text.is_empty() => Ok(Wait::Usual),
            None if text == "end" => Ok(Wait::End),
            None => Err(Error::invalid(format!("--{flag} takes seconds or `end`, not `{text}`"))),
        }
    }

    /// Whether the run has ended, or newly needs a person whom the caller must tell.
    pub fn is_over(self, answer: &Answer) -> bool {
        !answer.meta.is_open() || (self != Wait::End && answer.receipt.is_some_and(|receipt| receipt.is_news))
    }
}

fn takes_value(common_flag: &str) -> bool {
    args::COMMON_FLAGS.contains(&common_flag) && !SWITCHES.contains(&common_flag) && common_flag != "wait"
}

impl Line {
    pub fn new(tokens: Vec<String>) -> Self {
        let (mut word_places, mut at) = (Vec::new(), 0);
        while let Some(token) = tokens.get(at) {
            match token
                .strip_prefix("--")
                .map(|flag| flag.split_once('=').map_or((flag, false), |(flag, _)| (flag, true)))
            {
                Some((flag, has_value)) if args::COMMON_FLAGS.contains(&flag) => {
                    at += usize::from(!has_value && takes_value(flag))
                }
                None if !token.starts_with('-') => word_places.push(at),
                _ => break,
            }
            at += 1;
        }
        Line { tokens, word_places }
    }

    fn flags(&self) -> impl Iterator<Item = &String> {
        self.tokens.iter().take_while(|token| *token != "--")
    }

    /// `--env`, before the command is known: it may decide which version of the command is meant.
    pub fn env(&self) -> Option<String> {
        let mut tokens = self.flags();
        let flag = tokens.find(|token| *token == "--env" || token.starts_with("--env="))?;
        flag.strip_prefix("--env=").or_else(|| tokens.next().map(String::as_str)).map(str::to_owned)
    }

    pub fn wants_help(&self) -> bool {
        self.flags().any(|token| token == "--help") || self.has_short_help()
    }

    /// Whether `-h` stands where it cannot be a flag's value.
    fn has_short_help(&self) -> bool {
        let may_take_value = |token: &String| {
            token.strip_prefix("--").is_some_and(|flag| !flag.contains('=') && !SWITCHES.contains(&flag))
        };
        (self.flags().enumerate())
            .filter(|(_, token)| *token == "-h")
            .any(|(at, _)| !self.tokens[..at].last().is_some_and(may_take_value))
    }

    pub fn words(&self) -> Vec<String> {
        self.word_places.iter().map(|at| self.tokens[*at].clone()).collect()
    }

    pub fn read(&self, usage: &Usage) -> Result<Given> {
        let named = &self.word_places[..usage.words().count()];
        let rest =
            self.tokens.iter().enumerate().filter(|(at, _)| !named.contains(at)).map(|(_, token)| token.as_str());
        clap_command(usage).try_get_matches_from(respell(usage, rest)?).map(Given).map_err(refusal)
    }
}

impl Given {
    pub fn parsed(&self, usage: &Usage, trace: &str, args: Json) -> Result<Parsed> {
        let text = |flag: &str| self.text(flag);
        let number = |flag: &str| {
            let mistake = |text| Error::invalid(format!("--{flag} must be a whole number, not `{text}`"));
            text(flag).map(|text| text.parse().map_err(|_| mistake(text))).transpose()
        };
        let max_size = text("max-size")
            .map(|text| parse_size(&text).map_err(|cause| Error::invalid(format!("--max-size: {cause}"))));
        let call = Call {
            env: text("env"),
            app: text("app"),
            confirm: self.is_set("confirm"),
            dry_run: self.is_set("dry-run"),
            reveal: !has_own_reveal(usage) && self.is_set(REVEAL),
            idempotency_key: text("idempotency-key"),
            intent: text("intent"),
            limit: number("limit")?,
            max_pages: number("max-pages")?,
            cursor: text("cursor"),
            output: text("output"),
            max_size: max_size.transpose()?,
            ..Call::of(trace, &usage.name, args)
        };
        let wait = text("wait").map(|text| Wait::parse("wait", &text)).transpose()?;
        Ok(Parsed { call, narrowing: Narrowing::new(text("fields"), text("jq"))?, wait })
    }

    pub fn text(&self, flag: &str) -> Option<String> {
        self.0.get_one::<String>(flag).cloned()
    }

    pub fn is_set(&self, switch: &str) -> bool {
        self.0.get_flag(switch)
    }

    /// Words without a flag go, in order, to the positional arguments that have no other value.
    pub fn by_argument<'a>(&self, usage: &'a Usage, input: &Json) -> Result<Vec<Typed<'a>>> {
        let words = |id: &str| self.0.get_many::<String>(id).into_iter().flatten().cloned().collect::<Vec<_>>();
        let mut by_position = words(POSITIONAL).into_iter();
        let is_open = |arg: &&Arg| {
            let has_file = file_flag(usage, arg).is_some_and(|flag| self.text(&flag).is_some());
            arg.positional && words(&arg.flag).is_empty() && !has_file && input.get(&arg.name).is_null()
        };
        // With just enough words for the arguments that need one, the folder fills the others.
        let leaves_filled =
            by_position.len() == usage.args.iter().filter(is_open).filter(|arg| arg.is_needed()).count();
        let mut all = Vec::new();
        for arg in &usage.args {
            let mut typed =
                Typed { arg, words: words(&arg.flag), file: file_flag(usage, arg).and_then(|flag| self.text(&flag)) };
            match (typed.words.is_empty() && typed.file.is_none(), !input.get(&arg.name).is_null()) {
                (false, true) => return Err(Error::invalid(format!("--{} is also in --input", arg.flag))),
                (true, false) if arg.positional && !(leaves_filled && arg.from.is_some()) => {
                    typed.words.extend(by_position.by_ref().take(if arg.kind() == Some("array") {
                        usize::MAX
                    } else {
                        1
                    }));
                }
                _ => {}
            }
            all.push(typed);
        }
        match by_position.next() {
            // It may be a secret whose flag was left out.
            Some(_) if usage.args.iter().any(|arg| arg.secret) => {
                Err(Error::invalid("there is a word that belongs to no flag"))
            }
            Some(extra) => {
                let advice = if extra.contains(' ') {
                    "put its flag before it"
                } else {
                    "put a value of several words in quotes"
                };
                Err(Error::invalid(format!("`{extra}` belongs to no flag")).hint(advice))
            }
            None => Ok(all),
        }
    }
}

/// `--NAME-file`, for a text or JSON argument, unless that is another argument's own flag.
pub fn file_flag(usage: &Usage, arg: &Arg) -> Option<String> {
    let flag = format!("{}{FILE_SUFFIX}", arg.flag);
    let is_free = !usage.args.iter().any(|other| other.flag == flag);
    (is_free && !arg.file && matches!(arg.kind(), None | Some("string" | "object" | "array"))).then_some(flag)
}

fn has_own_reveal(usage: &Usage) -> bool {
    usage.args.iter().any(|arg| arg.flag == REVEAL)
}

fn clap_command(usage: &Usage) -> clap::Command {
    let long = |flag: &str| clap::Arg::new(flag.to_owned()).long(flag.to_owned());
    let common = args::COMMON_FLAGS.iter().map(|flag| match *flag {
        "wait" => long(flag).num_args(0..=1).require_equals(true).default_missing_value(""),
        _ if SWITCHES.contains(flag) => long(flag).action(ArgAction::SetTrue).overrides_with(*flag),
        _ => long(flag),
    });
    let own = usage.args.iter().flat_map(|arg| {
        let flag = long(&arg.flag).action(ArgAction::Append);
        let flag = if arg.kind() == Some("boolean") {
            flag.num_args(0..=1).require_equals(true).default_missing_value("true")
        } else {
            flag
        };
        file_flag(usage, arg).map(|flag| long(&flag)).into_iter().chain([flag])
    });
    let reveal = (!has_own_reveal(usage)).then(|| long(REVEAL).action(ArgAction::SetTrue));
    let positional = clap::Arg::new(POSITIONAL).action(ArgAction::Append).allow_negative_numbers(true);
    clap::Command::new("enact")
        .no_binary_name(true)
        .disable_help_flag(true)
        .args(common)
        .args(reveal)
        .args(own)
        .arg(positional)
}

/// Spells each flag as clap knows it, and joins it to its value, which may itself start with a hyphen.
fn respell<'a>(usage: &Usage, tokens: impl Iterator<Item = &'a str>) -> Result<Vec<String>> {
    // The flag's own spelling, and whether it needs a value.
    let known = |name: &str| {
        let name = kebab(name);
        let own = usage.args.iter().find(|arg| arg.flag == name).map(|arg| arg.kind() != Some("boolean"));
        let common = || args::COMMON_FLAGS.contains(&name.as_str()).then(|| takes_value(&name));
        let from_file = || usage.args.iter().any(|arg| file_flag(usage, arg).as_ref() == Some(&name)).then_some(true);
        own.or_else(common)
            .or_else(from_file)
            .or((name == REVEAL).then_some(false))
            .map(|needs_value| (name, needs_value))
    };
    let mut tokens = tokens.peekable();
    let mut spelt = Vec::new();
    while let Some(token) = tokens.next() {
        let Some(flag) = token.strip_prefix("--").filter(|flag| !flag.is_empty()) else {
            spelt.push(token.to_owned());
            if token == "--" {
                spelt.extend(tokens.by_ref().map(str::to_owned));
            }
            continue;
        };
        let (typed, value) = flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value)));
        let (name, needs_value) = known(typed).ok_or_else(|| unknown_flag(usage, typed))?;
        // An empty shell variable must not turn the next flag, such as `--dry-run`, into a value.
        let is_flag = |next: &&str| {
            next.strip_prefix("--")
                .is_some_and(|flag| !flag.contains(' ') && known(flag.split('=').next().unwrap_or(flag)).is_some())
        };
        let is_span = |next: &&str| {
            *next == "end" || (next.parse::<u32>().is_ok() && !usage.args.iter().any(|arg| arg.positional))
        };
        let value = match value {
            Some(value) => Some(value),
            None if needs_value => {
                let missing = || {
                    Error::invalid(format!("--{name} needs a value"))
                        .hint(format!("for a value that looks like a flag, write --{name}=VALUE"))
                };
                Some(tokens.next_if(|next| !is_flag(next)).ok_or_else(missing)?)
            }
            None if name == "wait" => tokens.next_if(is_span),
            None => tokens.next_if(|next| matches!(*next, "true" | "false")),
        };
        // Such a word could as well be the flag's value as the command's own.
        let is_doubtful = |next: &&&str| match name.as_str() {
            "wait" => Wait::parse("", next).is_ok(),
            name => {
                !SWITCHES.contains(&name)
                    && ["yes", "no", "on", "off", "0", "1", "true", "false"].contains(&next.to_lowercase().as_str())
            }
        };
        if let Some(next) = tokens.peek().filter(|_| value.is_none()).filter(is_doubtful) {
            let joined =
                if name == "wait" { format!("--wait={next}") } else { format!("--{name}=true or --{name}=false") };
            return Err(Error::invalid(format!("it is unclear whether `{next}` belongs to --{name}"))
                .hint(format!("write {joined}; a word that is not the flag's goes before it")));
        }
        spelt.push(value.map_or_else(|| format!("--{name}"), |value| format!("--{name}={value}")));
    }
    Ok(spelt)
}

fn unknown_flag(usage: &Usage, typed: &str) -> Error {
    let near = nearest(&kebab(typed), usage.args.iter().map(|arg| arg.flag.as_str()).chain(args::COMMON_FLAGS));
    Error::invalid(format!("`{}` has no flag --{typed}", usage.name))
        .suggest(near.map(|near| format!("--{near}")), "leave it out")
}

fn refusal(error: clap::Error) -> Error {
    let flag = error.get(ContextKind::InvalidArg).map(ToString::to_string).unwrap_or_default();
    let flag = flag.split([' ', '[', '=']).next().unwrap_or_default();
    match error.kind() {
        ErrorKind::ArgumentConflict => Error::invalid(format!("{flag} is given more than once")),
        ErrorKind::TooManyValues => Error::invalid(format!("{flag} takes no value")),
        ErrorKind::UnknownArgument => Error::invalid(format!("there is no flag {flag}"))
            .hint("flags start with two hyphens; put `--` before a value that starts with one"),
        kind => Error::invalid(format!("{flag}: {}", kind.as_str().unwrap_or("it cannot be read"))),
    }
}
