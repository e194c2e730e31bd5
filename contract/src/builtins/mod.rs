//! Enact's own commands: one table, with the same kind of arguments as a plugin's.

mod declare;
mod handlers;
mod table;

use std::sync::{Arc, OnceLock};

pub use self::handlers::{InDaemon, InGateway, InTools, Served};
pub use self::table::BUILTINS;
use crate::usage::{Entry, Usage};

pub const AGENT_HOSTS: [&str; 7] = ["claude", "cursor", "codex", "kiro", "copilot", "gemini", "opencode"];

pub struct Builtin {
    pub name: &'static str,
    pub summary: &'static str,
    pub served: Served,
    pub rights: Rights,
    /// Whether an agent may run it with no prompt, outside its sandbox. Such a command runs no program and changes no
    /// set-up.
    pub is_safe_for_agents: bool,
    details: fn(Usage) -> Usage,
}

/// Who may run a command in the gateway.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rights {
    UserOrGrant,
    User,
    Admin,
}

const fn row(name: &'static str, served: Served, summary: &'static str, details: fn(Usage) -> Usage) -> Builtin {
    Builtin { name, summary, served, rights: Rights::User, is_safe_for_agents: false, details }
}

/// Whether no plugin may take this as its name.
pub fn is_reserved(word: &str) -> bool {
    ["enact", "version"].contains(&word) || BUILTINS.iter().any(|builtin| builtin.name.split(' ').next() == Some(word))
}

pub fn named(name: &str) -> Option<&'static Builtin> {
    BUILTINS.iter().find(|builtin| builtin.name == name)
}

/// The built-in command that `words` start with.
pub fn find(words: &[impl AsRef<str>]) -> Option<&'static Builtin> {
    BUILTINS.iter().find(|builtin| {
        let mut given = words.iter().map(AsRef::as_ref);
        builtin.name.split(' ').all(|word| given.next() == Some(word))
    })
}

/// The commands below a built-in word, named by their other words.
pub fn group(first: &str) -> Vec<Entry> {
    let below = |builtin: &Builtin| {
        Some(Entry { name: builtin.name.strip_prefix(first)?.strip_prefix(' ')?.to_owned(), ..builtin.entry() })
    };
    BUILTINS.iter().filter_map(below).collect()
}

impl Builtin {
    const fn open_to(self, rights: Rights) -> Self {
        Builtin { rights, ..self }
    }

    const fn safe_for_agents(self) -> Self {
        Builtin { is_safe_for_agents: true, ..self }
    }

    pub fn usage(&self) -> Arc<Usage> {
        static BUILT: [OnceLock<Arc<Usage>>; BUILTINS.len()] = [const { OnceLock::new() }; BUILTINS.len()];
        let index = BUILTINS.iter().position(|builtin| builtin.name == self.name).expect("it is a row of the table");
        let build = || {
            Arc::new((self.details)(Usage { name: self.name.into(), summary: self.summary.into(), ..Usage::default() }))
        };
        BUILT[index].get_or_init(build).clone()
    }

    pub fn entry(&self) -> Entry {
        Entry { name: self.name.into(), summary: self.summary.into(), risk: self.usage().risk }
    }
}
