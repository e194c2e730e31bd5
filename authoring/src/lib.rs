//! Tools for the authors of plugins and skills.

pub mod check;
pub mod evals;
pub mod import;
pub mod lessons;
pub mod mock;
pub mod scaffold;
pub mod scan;
pub mod skills;
