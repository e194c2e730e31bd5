//! Tools for the authors of plugins.

pub mod mock;
