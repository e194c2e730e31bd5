//! Evals: tasks for an agent, and how a trial of one is graded. Nothing here runs anything.

mod from_trace;
mod grade;
mod report;
mod suite;
mod system;

pub use self::from_trace::task_from_trace;
pub use self::grade::{Evidence, Trial};
pub use self::report::{Baseline, Report, Score, Tally};
pub use self::suite::{Confirmation, Task, read_suites};
pub use self::system::Departures;
