//! Finds the command for a task, from words in English or Chinese.
//!
//! A task names an action and a thing: "close an issue". So does a command, by its method and its path.
//! `query` reads the one and `outline` the other, `matching` finds the words that they share in any wording,
//! and `rank` prefers the command that does that kind of action, to that thing, and is about little else.
//!
//! The weights were fitted to everyday tasks on real APIs, and rounded. Measure again after changing one.

mod about;
mod action;
mod index;
mod matching;
mod outline;
mod query;
mod rank;
mod terms;
#[cfg(test)]
mod tests;
mod vocabulary;
mod words;

pub use self::about::about;
pub use self::index::Index;
pub use self::rank::Ranking;
pub use self::words::terms_of;
