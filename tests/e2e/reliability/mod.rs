//! The promises of docs/reliability.md, under abuse. `ENACT_LONG=1` runs each at its full size.

mod clock;
mod crashes;
mod dice;
mod disk;
mod errands;
mod fuzz;
mod ledger;
mod limits;
mod load;
mod model;
mod neighbours;
mod ordinary_files;
mod outages;
mod properties;
mod rig;
#[cfg(target_os = "linux")]
mod soak;
mod stored;
mod versions;

/// The quick size of a test, or with `ENACT_LONG` its full one.
pub fn size<T>(quick: T, long: T) -> T {
    if std::env::var_os("ENACT_LONG").is_some() { long } else { quick }
}
