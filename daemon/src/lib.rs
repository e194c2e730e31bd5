//! The per-user daemon: it parses a call, finds its app, asks the gateway, and words the answer.

mod agent_hosts;
mod agents;
mod argv;
pub mod caller;
pub mod commands;
pub mod context;
pub mod disk;
pub mod findings;
pub mod host;
mod installed;
mod jq;
pub mod life;
mod narrow;
mod output;
pub mod own_client;
pub mod runs;
pub mod scripts;
mod secrets;
mod serving;
pub mod session;
pub mod skills;
mod skills_lock;
mod team;
mod transfer;
pub mod views;

pub use enact_proto::Role;

pub use crate::jq::run_jq;
pub use crate::life::serve;
