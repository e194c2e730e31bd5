//! The per-user daemon: it parses a call, finds its app, asks the gateway, and words the answer.

mod admission;
mod agents;
mod argv;
mod caller;
mod commands;
mod context;
mod demo;
mod desktop;
mod disk;
mod evals;
mod host;
mod jq;
mod life;
mod narrow;
mod output;
mod rehearsal;
mod reports;
mod runs;
mod scratch;
mod scripts;
mod secrets;
mod session;
mod skills;
mod team;
mod transfer;
mod views;

pub use enact_proto::Role;

pub use crate::jq::run_jq;
pub use crate::life::{host_one_call, serve};
