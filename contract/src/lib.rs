//! The rules of Enact, with no I/O: text and values go in, text and values come out. Only `tracer` reads a clock.

pub mod apps;
pub mod args;
pub mod argv;
pub mod builtins;
pub mod call;
pub mod envelope;
pub mod error;
pub mod expr;
pub mod fields;
pub mod files;
pub mod harm;
pub mod heavy;
pub mod help;
pub mod json;
pub mod manifest;
pub mod mask;
pub mod narrow;
pub mod paging;
pub mod reply;
pub mod request;
pub mod risk;
pub mod run;
pub mod scope;
pub mod search;
pub mod secrets;
pub mod shell;
pub mod text;
pub mod tokens;
pub mod trace;
pub mod tracer;
pub mod usage;
pub mod yaml;

pub use error::{Code, Error, Layer, Result};
