//! What a caller asks for. It names a command and its arguments, and never a URL, a header or a risk.

use serde::{Deserialize, Serialize};

use crate::args::flag_words;
use crate::envelope::Next;
use crate::json::Json;
use crate::usage::Usage;
use crate::{Error, Result};

pub const DEFAULT_ITEMS: u32 = 50;
pub const MAX_ITEMS: u32 = 1000;
pub const DEFAULT_PAGES: u32 = 20;
pub const MAX_PAGES: u32 = 100;
pub const MAX_INTENT_CHARS: usize = 2000;
pub const MAX_KEY_BYTES: usize = 200;

/// A misspelt `dry_run` must not pass for a write, so an unknown member is refused.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Call {
    /// Also the call's key: sent again, a write with this trace is looked up and not repeated.
    pub trace: String,
    pub command: String,
    pub args: Json,
    pub env: Option<String>,
    pub app: Option<String>,
    pub confirm: bool,
    pub dry_run: bool,
    /// The caller has promised its own user a read.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub only_reads: bool,
    /// Asks for the answer with its secrets, which takes the confirmation page.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub reveal: bool,
    /// For a script that writes: its caller will say how it ends, and so it can be a run.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub reports_end: bool,
    /// The runs of the scripts that make this call, the outermost first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scripts: Vec<String>,
    pub idempotency_key: Option<String>,
    pub intent: Option<String>,
    pub limit: Option<u32>,
    pub max_pages: Option<u32>,
    pub cursor: Option<String>,
    /// Where the caller will save the answer. The gateway only repeats it.
    pub output: Option<String>,
    pub max_size: Option<u64>,
    /// For each file argument, its name and the ticket that uploading the file gave.
    pub uploads: Vec<(String, String)>,
    pub folder: Folder,
    /// Whether the answer is to say where its time went.
    pub timed: bool,
    /// Set where the arguments were read by a remembered usage: the `package` of that usage.
    pub parsed_for: Option<String>,
    /// For a built-in command that takes files: each one's name and bytes.
    pub files: Vec<(String, crate::manifest::Blob)>,
}

/// What the caller's folder says about which app is meant.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Folder {
    /// The most telling first: `upstream`, `origin`, then the rest.
    pub remotes: Vec<Remote>,
    /// From the repository's root to the caller's folder.
    pub within: String,
    pub choice: Option<Choice>,
    /// Why the context file cannot be used. It matters only to a command that needs the app.
    pub problem: Option<Error>,
    pub head: Option<Head>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Remote {
    pub name: String,
    /// Host and path alone: a user name or password never leaves the machine.
    pub repo: crate::apps::Repo,
}

impl Remote {
    pub const MAIN: [&str; 2] = ["upstream", "origin"];

    pub fn is_main(&self) -> bool {
        Self::MAIN.contains(&self.name.as_str())
    }
}

impl Folder {
    /// The spellings of the remote that the folder is a clone of. Of several with no usual name, none is.
    pub fn main_remote(&self) -> impl Iterator<Item = &Remote> {
        let is_alone = |first: &&Remote| self.remotes.iter().all(|remote| remote.name == first.name);
        let main = self.remotes.first().filter(|first| first.is_main() || is_alone(first));
        self.remotes.iter().filter(move |remote| main.is_some_and(|main| main.name == remote.name))
    }
}

/// The app that a context file names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub app: String,
    pub file: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Head {
    pub branch: Option<String>,
    pub commit: Option<String>,
    pub pushed: bool,
}

impl Call {
    pub fn of(trace: &str, command: &str, args: Json) -> Self {
        Call { trace: trace.to_owned(), command: command.to_owned(), args, ..Call::default() }
    }

    /// With `confirm`, a read that matches a riskier API is sent as a write.
    pub fn may_write(&self, usage: &Usage) -> bool {
        !self.only_reads && !self.dry_run && (usage.effect == crate::risk::Effect::Write || self.confirm)
    }

    /// With `--output`, the reply to a plain read is saved as it comes, unless it turns out to be JSON.
    pub fn may_download(&self, usage: &Usage) -> bool {
        let is_plain_read = usage.effect == crate::risk::Effect::Read && !usage.paged && usage.requests.len() == 1;
        usage.downloads || (is_plain_read && self.output.is_some())
    }

    /// A read with an argument of its own named `reveal` is asked by that.
    pub fn wants_secrets(&self, usage: &Usage) -> bool {
        self.reveal || (usage.effect == crate::risk::Effect::Read && self.args.get("reveal").is_true())
    }

    pub fn check_effect(&self, usage: &Usage) -> Result<()> {
        if self.only_reads && usage.effect == crate::risk::Effect::Write {
            let error = crate::Code::Forbidden.error(format!("`{}` is a write, and was called as a read", usage.name));
            return Err(error.hint("use the write tool, if the user asked for this change"));
        }
        Ok(())
    }

    pub fn check_bounds(&self, usage: &Usage) -> Result<()> {
        self.check_effect(usage)?;
        for (flag, value, most) in [("limit", self.limit, MAX_ITEMS), ("max-pages", self.max_pages, MAX_PAGES)] {
            if value.is_some_and(|value| value == 0 || value > most) {
                return Err(
                    Error::invalid(format!("--{flag} must be from 1 to {most}")).hint("get the rest with --cursor")
                );
            }
        }
        let paging = [
            ("limit", self.limit.is_some()),
            ("max-pages", self.max_pages.is_some()),
            ("cursor", self.cursor.is_some()),
        ];
        if let Some((flag, _)) = paging.iter().find(|(_, given)| *given && !usage.paged) {
            return Err(misplaced(usage, flag, "paged lists"));
        }
        if self.max_size.is_some() && !self.may_download(usage) {
            return Err(misplaced(usage, "max-size", "downloads"));
        }
        if self.reveal && (usage.effect == crate::risk::Effect::Write || usage.script.is_some()) {
            return Err(misplaced(usage, "reveal", "plain reads")
                .hint("for a write's answer, run `enact run status RUN --reveal` afterwards"));
        }
        if self.intent.as_ref().is_some_and(|intent| intent.chars().count() > MAX_INTENT_CHARS) {
            return Err(Error::invalid(format!("--intent is longer than {MAX_INTENT_CHARS} characters")));
        }
        if self.idempotency_key.as_ref().is_some_and(|key| key.is_empty() || key.len() > MAX_KEY_BYTES) {
            return Err(Error::invalid(format!("--idempotency-key must be 1 to {MAX_KEY_BYTES} bytes long")));
        }
        Ok(())
    }

    /// `--env` and `--app` as the caller gave them, for a command that follows this one.
    pub fn target_words(&self) -> Vec<String> {
        option_words([("env", &self.env), ("app", &self.app)])
    }

    /// This call again, with more words. None if it would print a secret or be too long to be of use.
    pub fn again(&self, usage: &Usage, more: &[&str], why: &str) -> Option<Next> {
        const LONGEST: usize = 2000;
        let mut words: Vec<String> = usage.words().map(str::to_owned).collect();
        for (key, value) in self.args.entries() {
            // No flag can say null.
            let value = value.some()?;
            words.extend(crate::args::find(&usage.args, &key).filter(|arg| !arg.secret)?.to_words(&value));
        }
        words.extend(self.target_words());
        words.extend(option_words([("idempotency-key", &self.idempotency_key), ("intent", &self.intent)]));
        words.extend(option_words([("limit", &self.limit), ("max-pages", &self.max_pages)]));
        words.extend(option_words([
            ("output", &self.output),
            ("max-size", &self.max_size.map(|size| size.to_string())),
        ]));
        words.extend(more.iter().map(|word| (*word).to_owned()));
        Some(Next::new(words, why)).filter(|next| next.command.len() <= LONGEST && !next.command.contains('\0'))
    }

    /// Its files, as the package that they are.
    pub fn package(&self) -> crate::manifest::Package {
        crate::manifest::Package { files: self.files.iter().cloned().collect() }
    }

    /// Medium risk needs `--confirm`. High risk ignores it, since a person confirms on the page.
    pub fn check_confirmed(&self, risk: crate::risk::Risk, usage: &Usage) -> Result<()> {
        if risk != crate::risk::Risk::Medium || self.confirm || self.dry_run {
            return Ok(());
        }
        let mut error = crate::Code::ConfirmationRequired
            .error(format!("`{}` makes a change, so it needs --confirm", usage.name))
            .hint("add --confirm only if the user asked for this change; --dry-run shows what it would do");
        error.next.extend(self.again(usage, &["--confirm"], "Run this only if the user asked for this change."));
        Err(error)
    }
}

fn misplaced(usage: &Usage, flag: &str, purpose: &str) -> Error {
    let own = usage.args.iter().find(|arg| arg.flag == format!("arg-{flag}")).map(|arg| format!("--{}", arg.flag));
    Error::invalid(format!("--{flag} is for {purpose}, and `{}` is not one", usage.name)).suggest(own, "leave it out")
}

fn option_words<T: Serialize>(options: [(&str, &Option<T>); 2]) -> Vec<String> {
    options.iter().flat_map(|(flag, value)| flag_words(flag, &Json::of(value))).collect()
}
