//! The hosts that agents run in: their own allow rules and hooks, and what Enact does in their sandboxes.

mod allowed;
pub mod checkup;
mod codex_trust;
mod formats;
pub mod hook;
mod hosts;
mod json_settings;
pub mod sandbox;
mod setup;

pub use self::hosts::{AgentHost, Profile};
pub use self::setup::{Setup, Wish};
