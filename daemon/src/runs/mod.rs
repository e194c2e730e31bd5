//! Keeping an eye on runs: for a waiting caller, and on a live screen.

mod screen;
mod wait;
mod watch;

pub use self::wait::wait;
pub use self::watch::watch;
