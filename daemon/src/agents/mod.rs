//! The hosts that agents run in: their own allow rules and hooks, and what Enact does in their sandboxes.

mod allowed;
mod codex_trust;
mod formats;
pub mod hook;
mod json_settings;
pub mod sandbox;
mod setup;

pub use self::setup::{Setup, Wish};
