//! The small words between the others.

use super::Meaning::*;
use super::Table;

pub const TABLE: Table = &[
    // `s` is what is left of "user's", and `v` of `v1`.
    (
        Filler,
        "a all an any api async batch beta bulk deprecated existing given id ids immediately is json manually
         multiple my new one own partial partially permanently php rest s single some specified the this
         this-endpoint uuid v websocket will ws xml your",
    ),
    (Preposition, "across as at by for from if in into of on that to under using via when which with within"),
    (Suffix, "object"),
    (Conjunction, "and or"),
];
