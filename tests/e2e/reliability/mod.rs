//! The promises of docs/reliability.md, under abuse. `ENACT_LONG=1` runs each at its full size.

mod crashes;
mod dice;
mod errands;
mod ledger;
mod load;
mod rig;
#[cfg(target_os = "linux")]
mod soak;

mod neighbours;

mod clock;
mod disk;
mod outages;
mod stored;
mod versions;

mod limits;
mod ordinary_files;

mod fuzz;
mod properties;

/// The quick size of a test, or with `ENACT_LONG` its full one.
pub fn size<T>(quick: T, long: T) -> T {
    if std::env::var_os("ENACT_LONG").is_some() { long } else { quick }
}
