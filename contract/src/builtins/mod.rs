//! Enact's own commands, with the same kind of arguments as a plugin's. Each is declared beside its handler, in the
//! crate that runs it.

pub mod declare;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};

use crate::usage::{Entry, Usage};

/// The first words of the built-in commands, in the order of help. No plugin can take one as its name.
const FIRST_WORDS: &[&str] = &[
    "help",
    "search",
    "describe",
    "completion",
    "login",
    "logout",
    "grant",
    "whoami",
    "context",
    "app",
    "run",
    "watch",
    "plugin",
    "system",
    "skills",
    "init",
    "trace",
    "note",
    "proposal",
    "eval",
    "audit",
    "doctor",
    "daemon",
    "console",
    "mcp",
    "demo",
];

pub const AGENT_HOSTS: [&str; 7] = ["claude", "cursor", "codex", "kiro", "copilot", "gemini", "opencode"];

#[derive(Clone, Copy)]
pub struct Builtin {
    pub name: &'static str,
    pub summary: &'static str,
    pub served: Served,
    pub rights: Rights,
    /// Whether an agent may run it with no prompt, outside its sandbox. Such a command runs no program and changes no
    /// set-up.
    pub is_safe_for_agents: bool,
    /// Otherwise its `--dry-run` only says that it would run.
    pub has_own_dry_run: bool,
    details: fn(Usage) -> Usage,
}

/// Who may run a command in the gateway.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rights {
    UserOrGrant,
    User,
    Admin,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Served {
    Gateway,
    Daemon,
    /// In the caller's own process, since it holds the terminal or runs until stopped.
    Tools,
    /// By the gateway, once the caller's own process has run the admission tests.
    Admitted,
}

/// A built-in command with its handler, whose type depends on where it runs.
pub struct Declared<Handler> {
    pub builtin: Builtin,
    pub run: Handler,
}

/// A crate's commands without their handlers. It is worked out while compiling, so a program that only lists them
/// does not carry their code.
pub const fn served_by<Handler, const N: usize>(served: Served, commands: &[Declared<Handler>]) -> [Builtin; N] {
    let mut builtins = [commands[0].builtin; N];
    let mut index = 0;
    while index < N {
        builtins[index] = commands[index].builtin;
        if !matches!(builtins[index].served, Served::Admitted) {
            builtins[index].served = served;
        }
        index += 1;
    }
    builtins
}

static ALL: OnceLock<Vec<Builtin>> = OnceLock::new();

pub fn declare_all(lists: &[&[Builtin]]) {
    ALL.get_or_init(|| {
        let mut all = lists.concat();
        all.sort_by_cached_key(|builtin| {
            let first = builtin.name.split(' ').next();
            FIRST_WORDS.iter().position(|word| Some(*word) == first).expect("its first word is in FIRST_WORDS")
        });
        all
    });
}

pub fn all() -> &'static [Builtin] {
    ALL.get().expect("a program declares the built-in commands when it starts")
}

/// Whether no plugin may take this as its name.
pub fn is_reserved(word: &str) -> bool {
    ["enact", "version"].contains(&word) || FIRST_WORDS.contains(&word)
}

pub fn named(name: &str) -> Option<&'static Builtin> {
    all().iter().find(|builtin| builtin.name == name)
}

/// The built-in command that `words` start with.
pub fn find(words: &[impl AsRef<str>]) -> Option<&'static Builtin> {
    all().iter().find(|builtin| {
        let mut given = words.iter().map(AsRef::as_ref);
        builtin.name.split(' ').all(|word| given.next() == Some(word))
    })
}

/// The commands below a built-in word, named by their other words.
pub fn group(first: &str) -> Vec<Entry> {
    let below = |builtin: &Builtin| {
        Some(Entry { name: builtin.name.strip_prefix(first)?.strip_prefix(' ')?.to_owned(), ..builtin.entry() })
    };
    all().iter().filter_map(below).collect()
}

impl Served {
    pub fn needs_tools(self) -> bool {
        matches!(self, Served::Tools | Served::Admitted)
    }
}

impl Builtin {
    pub const fn new(name: &'static str, summary: &'static str, details: fn(Usage) -> Usage) -> Self {
        let (served, rights) = (Served::Gateway, Rights::User);
        Builtin { name, summary, served, rights, is_safe_for_agents: false, has_own_dry_run: false, details }
    }

    pub const fn open_to(self, rights: Rights) -> Self {
        Builtin { rights, ..self }
    }

    pub const fn safe_for_agents(self) -> Self {
        Builtin { is_safe_for_agents: true, ..self }
    }

    pub const fn admitted_first(self) -> Self {
        Builtin { served: Served::Admitted, ..self }
    }

    pub const fn with_own_dry_run(self) -> Self {
        Builtin { has_own_dry_run: true, ..self }
    }

    /// Built once, since an argument keeps its compiled schema.
    pub fn usage(&self) -> Arc<Usage> {
        static BUILT: Mutex<BTreeMap<&str, Arc<Usage>>> = Mutex::new(BTreeMap::new());
        let build = || {
            Arc::new((self.details)(Usage { name: self.name.into(), summary: self.summary.into(), ..Usage::default() }))
        };
        BUILT.lock().expect("no declaration panics").entry(self.name).or_insert_with(build).clone()
    }

    pub fn entry(&self) -> Entry {
        Entry { name: self.name.into(), summary: self.summary.into(), risk: self.usage().risk }
    }
}
