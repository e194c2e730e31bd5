//! End-to-end tests, through the real binaries. Those under `real` need servers, and run with `--ignored`.
#![expect(clippy::disallowed_methods, reason = "a test may look at its own environment")]

mod admission;
mod apidoc;
mod apps;
mod arguments;
mod confirmation;
mod console;
mod context;
mod course;
mod daemon;
mod docs;
mod downloads;
mod evals;
mod following;
mod gateway;
mod imports;
mod layout;
mod lists;
mod mcp;
mod mini;
mod mobile;
mod notes;
mod output;
mod plugins;
mod real;
mod reliability;
mod samples;
mod scripts;
mod secrets;
mod skills;
mod stages;
mod support;
mod team;
mod traces;
mod uploads;
mod writes;
