//! Keeping an eye on runs: in the background, for a waiting caller, and on a live screen.

mod heard;
mod memory;
mod screen;
mod wait;
mod watch;
mod watcher;

pub use self::wait::wait;
pub use self::watch::watch;
pub use self::watcher::{Watcher, changes};
