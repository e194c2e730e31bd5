//! Tools for the authors of plugins.

pub mod import;
pub mod mock;
