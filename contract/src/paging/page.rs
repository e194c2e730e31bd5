//! One page of a list: whether it is the last, and how the next is asked for.

use super::links::query_of;
use super::names::{ENVELOPE, is_one_of};
use super::position::Position;
use super::signs::{Signs, is_blank_page, list_in};
use crate::Result;
use crate::json::Json;
use crate::manifest::{Paging, Style};
use crate::reply::Reply;
use crate::scope::Scope;

pub(super) struct Page<'a> {
    pub paging: &'a Paging,
    pub items: Vec<Json>,
    pub total: Option<u64>,
    pub signs: Signs,
    /// It has seen the reply.
    pub scope: &'a Scope,
}

impl Page<'_> {
    pub fn promises_more(&self, position: &Position) -> bool {
        let is_stated = self.paging.more.as_ref().is_some_and(|more| more.holds(self.scope).unwrap_or(false));
        is_stated || self.signs.says_more() || self.page_count().is_some_and(|pages| position.pages_before + 1 < pages)
    }

    fn page_count(&self) -> Option<u64> {
        self.signs.page_count().filter(|_| matches!(self.paging.style, Style::Page { .. }))
    }

    /// Whether a count in the reply says so. Those are found by their names, and may mean something else.
    pub fn seems_last(&self, position: &Position) -> bool {
        let has_total = self.total == Some(position.before + self.items.len() as u64);
        let has_all_pages = self.page_count() == Some(position.pages_before + 1);
        !self.promises_more(position) && (has_total || has_all_pages || self.signs.links_nowhere())
    }

    /// For a list that goes by numbers. A short page alone is no proof of the end: the system may give fewer items
    /// than were asked for.
    fn is_last_by_count(&self, position: &Position) -> bool {
        let count = self.items.len() as u64;
        let is_short = self.paging.size.is_some() && count < position.size.into();
        // A total that is found on a first page, and is its length, may be no more than that length.
        let is_trusted = self.paging.total.is_some() || position.before > 0;
        let has_total = self.total == Some(position.before + count) && is_trusted;
        !self.promises_more(position) && (count == 0 || has_total || (is_short && self.seems_last(position)))
    }

    pub fn next_token(&self, position: &Position) -> Result<Option<Json>> {
        let goes_on = match &self.paging.more {
            Some(more) => Some(more.holds(self.scope)?),
            None => self.signs.goes_on(),
        };
        if goes_on == Some(false) {
            return Ok(None);
        }
        let counted_out = self.is_last_by_count(position);
        Ok(match &self.paging.style {
            Style::Single => None,
            Style::Link(None) => self.signs.next_link().map(query_of),
            Style::Link(Some(link)) => {
                link.describe(self.scope).filter(|link| !link.is_empty()).map(|link| query_of(&link))
            }
            Style::Cursor { next: Some(next), .. } => {
                Some(next.eval(self.scope)?).filter(|token| token.is_true() && token.as_str() != Some(""))
            }
            // Some systems give a cursor even with their last, empty page.
            Style::Cursor { next: None, param } => {
                self.signs.next_cursor(param).filter(|next| !self.items.is_empty() || *next != position.token)
            }
            Style::Offset { .. } | Style::Page { .. } if counted_out => None,
            Style::Offset { param } => {
                let offset = position.token.as_count().unwrap_or(0);
                Some(self.signs.next_offset(param, offset, self.items.len() as u64))
                    .filter(|next| *next > offset)
                    .map(|next| Json::of(&next))
            }
            Style::Page { param, first: None } if position.is_opening() => {
                Some(Json::of(&second_page(param, &self.signs).unwrap_or(2)))
            }
            Style::Page { first, .. } => position.token.as_count().or(*first).map(|number| Json::of(&(number + 1))),
        })
    }

    /// Why a list that has no next page may not be whole.
    pub fn doubt_about_end(&self, position: &Position, so_far: u64) -> Option<String> {
        let is_full = self.paging.size.is_some() && self.items.len() == position.size as usize;
        let is_unexplained = matches!(self.paging.style, Style::Cursor { next: None, .. })
            && position.is_first_page()
            && !self.signs.speaks_of_next();
        match self.total {
            Some(total) if so_far < total => Some(format!("counts {total} items, but its list ended after {so_far}")),
            Some(_) => None,
            None if self.paging.more.is_some() => None,
            None if matches!(self.paging.style, Style::Single) && list_in(&self.scope.get("body")).is_none() => None,
            // Some systems link onward even from an empty page.
            None if self.signs.says_more() && (!self.items.is_empty() || self.signs.goes_on() == Some(true)) => {
                Some("says that there is more, but not in the way that the plugin's `pages` expects".into())
            }
            None if is_full && is_unexplained => Some("gave a full page and no cursor, so the list may go on".into()),
            None => None,
        }
    }

    /// Whether nothing has told if page 1 is this first page, or the next.
    pub fn guesses_second_page(&self, position: &Position) -> bool {
        match &self.paging.style {
            Style::Page { param, first: None } => position.is_opening() && second_page(param, &self.signs).is_none(),
            _ => false,
        }
    }
}

/// The number of the page after the one that came with no number asked for.
fn second_page(param: &str, signs: &Signs) -> Option<u64> {
    let linked = signs.next_link().and_then(|link| query_of(link).get(param).spread().pop()?.as_count());
    let counted = signs.page_number().filter(|number| *number <= 1).map(|number| number + 1);
    linked.or(counted)
}

/// For a reply that has null where its items belong, as Go writes an empty list.
pub(super) fn is_empty_page(paging: &Paging, position: &Position, reply: &Reply, body: &Json) -> bool {
    if reply.status >= 300 {
        // The manifest allows this status.
        return true;
    }
    if position.is_first_page() && paging.items.is_some() {
        let is_a_list = |member: &Json| member.items().is_some_and(|items| !items.is_empty());
        return !body.entries().iter().any(|(_, member)| is_a_list(member));
    }
    // Beside a null in the list's own place, only an envelope can say that something is wrong.
    let is_its_place =
        |name: &str| paging.items.as_ref().is_some_and(|items| items.source().ends_with(&format!(".{name}")));
    if body.entries().iter().any(|(name, value)| value.is_null() && is_its_place(name)) {
        return is_blank_page(&Json::object(body.entries().into_iter().filter(|(name, _)| is_one_of(name, ENVELOPE))));
    }
    let has_no_bytes = reply.status != 204 && reply.header("content-length") == Some("0");
    is_blank_page(body) && !(body.is_null() && (position.is_promised || has_no_bytes))
}
