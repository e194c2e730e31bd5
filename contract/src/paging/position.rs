//! Where a list goes on, and how that place is found again in a list that has changed.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde::{Deserialize, Serialize};

use crate::json::Json;

/// The gateway seals it, and callers know it as a cursor.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Position {
    /// The system's cursor, the page's number, the offset or the next link's query; null for the first page.
    #[serde(rename = "t", skip_serializing_if = "Json::is_null")]
    pub(super) token: Json,
    /// Items on the pages before this one.
    #[serde(rename = "b")]
    pub(super) before: u64,
    /// How many pages those are.
    #[serde(rename = "n")]
    pub(super) pages_before: u64,
    /// Items of this page that have been given already.
    #[serde(rename = "s")]
    pub(super) skip: usize,
    /// The last of those.
    #[serde(rename = "a", skip_serializing_if = "Option::is_none")]
    pub(super) anchor: Option<u32>,
    /// Page numbers only line up while the size stays the same.
    #[serde(rename = "z")]
    pub(super) size: u32,
    /// Whether the system has said that this page exists.
    #[serde(rename = "p", skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_promised: bool,
    /// Whether the list seems to have ended, and this page is asked for only to be sure.
    #[serde(skip)]
    pub(super) is_a_check: bool,
    /// Set while it is not known whether page 1 is the first page or the second: the first page's first item.
    #[serde(rename = "o", skip_serializing_if = "Option::is_none")]
    pub(super) opening_item: Option<u32>,
    /// The folder being listed, then those still to list.
    #[serde(rename = "f", skip_serializing_if = "VecDeque::is_empty")]
    pub(super) folders: VecDeque<Json>,
}

pub(super) fn id_of(item: &Json) -> Option<Json> {
    let paths = ["id", "uuid", "_id", "metadata.uid", "sha", "key", "number", "name"];
    paths.iter().map(|path| item.at(path.split('.'))).find(|id| id.is_scalar() && !id.is_null())
}

/// Tells an item from the others, even after it has been edited, if it has an id.
pub(super) fn identity_of(item: &Json) -> u32 {
    let id = id_of(item);
    let mut hasher = DefaultHasher::new();
    id.as_ref().unwrap_or(item).text().hash(&mut hasher);
    hasher.finish() as u32
}

impl Position {
    pub(super) fn is_first_page(&self) -> bool {
        self.token.is_null()
    }

    /// For a list whose pages may count from 0 or from 1: whether this is its first, asked for with no number or with 0.
    pub(super) fn is_opening(&self) -> bool {
        self.is_first_page() || self.token.as_count() == Some(0)
    }

    /// This page, after the first `given` of its items.
    pub(super) fn after(&self, items: &[Json], given: usize) -> Self {
        // Without an id, an item that holds a time or a reading is another one at each look.
        let anchor = items[..given].last().filter(|item| item.is_scalar() || id_of(item).is_some());
        Position { skip: given, anchor: anchor.map(identity_of), ..self.clone() }
    }

    /// Where on this page the new items begin, and whether that is certain. Items that have gone since the cursor was
    /// made move the rest forward, so the count alone would skip some.
    pub(super) fn resume_in(&self, items: &[Json]) -> (usize, bool) {
        let Some(anchor) = self.anchor else { return (self.skip, true) };
        let is_anchor = |item: &Json| identity_of(item) == anchor;
        let expected = self.skip.min(items.len());
        match (items[..expected].iter().rposition(is_anchor), items.iter().position(is_anchor)) {
            (Some(index), _) => (index + 1, true),
            (None, Some(index)) => (index + 1, false),
            (None, None) => (0, false),
        }
    }
}
