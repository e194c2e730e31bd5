//! Gathers a list page by page, and says truthfully where it stopped.

mod links;
pub mod names;
mod page;
mod position;
mod rest;
mod signs;

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

use indexmap::IndexSet;

pub use self::links::{next_link, query_of};
use self::page::{Page, is_empty_page};
pub use self::position::Position;
use self::position::{id_of, identity_of};
use self::rest::{beside, merged};
use self::signs::Signs;
pub use self::signs::{complaint_in, list_in, shortfall, shortfall_of_output};
use crate::json::Json;
use crate::manifest::{Command, Paging, Step, Style};
use crate::reply::Reply;
use crate::request::Draft;
use crate::scope::Scope;
use crate::{Code, Error, Layer, Result};

const MOST_OVERLAP: usize = 20;

pub struct Pager<'a> {
    command: &'a Command,
    paging: &'a Paging,
    limit: usize,
    max_pages: u32,
    /// None once the list has ended.
    position: Option<Position>,
    /// The end of the page before `position`, where a cursor should start by reading that page again.
    last_read: Option<Position>,
    /// Where nothing says how pages count, page 2 waits here until page 1 has shown whether it comes in between.
    page_two: Option<(Reply, Scope)>,
    /// Set when the page at `position` could not be read.
    is_stuck: bool,
    fingerprints: (RandomState, HashSet<u64>),
    pub items: Vec<Json>,
    /// With `keep_rest`: the replies' other members, such as the records that the items refer to.
    pub rest_of_replies: Json,
    /// The items of the page before, which a list that has grown gives again.
    page_before: Vec<Json>,
    total_before: Option<u64>,
    pub pages: u32,
    pub total: Option<u64>,
    /// Why items may be missing, even if the list has ended. Each follows the system's name.
    pub gaps: IndexSet<String>,
    /// Set when the manifest leaves the items to be found, and the first reply is no list at all.
    pub is_no_list: bool,
}

impl<'a> Pager<'a> {
    pub fn new(
        command: &'a Command,
        paging: &'a Paging,
        scope: &Scope,
        (limit, max_pages): (u32, u32),
        resume: Option<Position>,
    ) -> Self {
        let most = paging.size.as_ref().map_or(limit, |(_, most)| *most);
        let start = || Position {
            size: if paging.filter.is_some() { most } else { limit.min(most) },
            folders: paging.walk.iter().map(|walk| scope.at(["args", &walk.arg])).collect(),
            ..Position::default()
        };
        Pager {
            command,
            paging,
            limit: limit as usize,
            max_pages,
            position: Some(resume.unwrap_or_else(start)),
            last_read: None,
            page_two: None,
            is_stuck: false,
            fingerprints: Default::default(),
            items: Vec::new(),
            rest_of_replies: Json::empty_object(),
            page_before: Vec::new(),
            total_before: None,
            pages: 0,
            total: None,
            gaps: IndexSet::new(),
            is_no_list: false,
        }
    }

    /// Where to resume, if the list has not ended.
    pub fn rest(&self) -> Option<&Position> {
        self.position.as_ref().map(|position| self.last_read.as_ref().unwrap_or(position))
    }

    /// The next page's request, or None when enough has been read.
    pub fn next_request(&self, step: &Step, scope: &mut Scope) -> Result<Option<Draft>> {
        let has_room = self.items.len() < self.limit && self.pages < self.max_pages;
        let is_wanted = |position: &&Position| !self.is_stuck && (has_room || position.is_a_check);
        let Some(position) = self.position.as_ref().filter(is_wanted) else { return Ok(None) };
        if let (Some(walk), Some(folder)) = (&self.paging.walk, position.folders.front()) {
            scope.set(&["args", &walk.arg], folder.clone());
        }
        let mut draft = Draft::new(step, scope)?;
        let mut set = |param: &str, value: Json| draft.part(self.paging.place).set(param, value);
        if let Some((param, _)) = &self.paging.size {
            set(param, i64::from(position.size).into());
        }
        match &self.paging.style {
            Style::Cursor { param, .. } | Style::Page { param, .. } if !position.is_first_page() => {
                set(param, position.token.clone())
            }
            Style::Page { param, first: Some(first) } => set(param, Json::of(first)),
            Style::Offset { param } => set(param, position.token.clone().some().unwrap_or_else(|| Json::of(&0))),
            // Only a link's query is used, so it cannot lead to another host or another API.
            Style::Link(_) => {
                position.token.entries().into_iter().for_each(|(name, value)| draft.query.set(&name, value))
            }
            Style::Cursor { .. } | Style::Page { .. } | Style::Single => {}
        }
        Ok(Some(draft))
    }

    /// Takes in a system's refusal of a page. Past the first, that need not cost the items already read.
    pub fn take_refusal(&mut self, error: Error) -> Result<()> {
        if self.position.as_ref().is_some_and(|position| position.is_a_check) {
            self.end_folder();
            return Ok(());
        }
        if self.number_the_first_page(error.status) {
            return Ok(());
        }
        let Some(position) = self.position.as_ref().filter(|position| !position.is_first_page()) else {
            return Err(error);
        };
        let is_numbered = matches!(self.paging.style, Style::Page { .. } | Style::Offset { .. });
        match error.status {
            Some(404 | 416) if position.opening_item.is_some() && position.token.as_count() == Some(2) => {
                self.position = Some(Position { token: Json::of(&1), ..position.clone() });
            }
            Some(404 | 416) if is_numbered && !position.is_promised && position.anchor.is_none() => self.end_folder(),
            Some(202 | 400 | 404 | 416 | 422) if !self.items.is_empty() => {
                self.stick(&format!("did not give a page ({error})"))
            }
            _ => return Err(error),
        }
        Ok(())
    }

    /// Takes in a page. `scope` has seen `reply`.
    pub fn take(&mut self, reply: &Reply, scope: &Scope) -> Result<()> {
        let Some(position) = self.position.clone() else { return Ok(()) };
        let page = match self.read_page(&position, reply, scope)? {
            Ok(page) => page,
            Err(_) if self.is_no_list => return Ok(()),
            Err(_) if position.is_a_check => {
                self.end_folder();
                return Ok(());
            }
            Err(cause) if self.items.is_empty() => return Err(Code::SystemError.error(cause).in_layer(Layer::System)),
            Err(cause) => {
                self.stick(&format!("gave a page that is of no use ({cause})"));
                return Ok(());
            }
        };
        if page.items.is_empty() && page.total.is_none() && self.number_the_first_page(None) {
            return Ok(());
        }
        if let Some(opening) = position.opening_item {
            if position.token.as_count() == Some(2) {
                self.page_two = Some((reply.clone(), scope.clone()));
                self.position = Some(Position { token: Json::of(&1), ..position });
                return Ok(());
            }
            if page.items.iter().any(|item| identity_of(item) == opening) {
                self.position = Some(Position { token: Json::of(&2), opening_item: None, ..position });
                return self.page_two.take().map_or(Ok(()), |(reply, scope)| self.take(&reply, &scope));
            }
        }
        // A system that ignores its paging parameter gives the same page for ever.
        if !page.items.is_empty() && self.has_seen(&position, &Json::array(page.items.clone())) {
            self.pages += 1;
            if position.is_a_check {
                self.end_folder()
            } else {
                self.go_no_further()
            }
            return Ok(());
        }
        if position.is_a_check && !page.items.is_empty() {
            // The list goes on after all, so its total was only a page's.
            (self.position, self.total) = (Some(Position { is_a_check: false, ..position.clone() }), None);
            if self.pages >= self.max_pages {
                return Ok(());
            }
        }
        let (start, is_certain) = position.resume_in(&page.items);
        if !is_certain {
            let why = "has changed this list since the cursor was made, so items may be skipped or repeated; list it again from the start";
            self.gaps.insert(why.into());
        }
        // A page that is read only to find the place, or to be sure of the end, does not count.
        let is_aside = (position.anchor.is_some() || position.is_a_check) && start >= page.items.len();
        self.pages += u32::from(!is_aside);
        if self.paging.keeps_rest && !is_aside {
            for (name, value) in beside(&scope.get("body"), &Json::array(page.items.clone())) {
                self.rest_of_replies.set(&name, merged(self.rest_of_replies.get(&name), value));
            }
        }
        if self.take_items(&page, start)? {
            self.turn_page(&page)?;
        }
        Ok(())
    }

    /// Some systems need a page's number although they do not say so. After a refusal with this status, or after an
    /// empty page, it tries 0 and then 1. False if there is nothing to try.
    fn number_the_first_page(&mut self, status: Option<u16>) -> bool {
        let is_unnumbered = matches!(self.paging.style, Style::Page { first: None, .. });
        let Some(position) = self.position.as_mut().filter(|position| is_unnumbered && position.is_opening()) else {
            return false;
        };
        position.token = match status {
            Some(400 | 422) if position.is_first_page() => Json::of(&0),
            Some(400 | 404 | 422 | 500) if !position.is_first_page() => Json::of(&1),
            None => Json::of(&1),
            Some(_) => return false,
        };
        true
    }

    /// The inner error says why the reply is no page.
    fn read_page<'s>(
        &mut self,
        position: &Position,
        reply: &Reply,
        scope: &'s Scope,
    ) -> Result<Result<Page<'s>, String>>
    where
        'a: 's,
    {
        let body = scope.get("body");
        let found = match &self.paging.items {
            Some(items) => match items.eval(scope) {
                Err(_) if !position.is_first_page() => {
                    return Ok(Err(format!("the reply has no list at `{}`", items.source())));
                }
                found => found?,
            },
            None => list_in(&body).map_or(Json::NULL, Json::array),
        };
        let lists_errors =
            body.entries().iter().any(|(name, member)| names::is_one_of(name, names::ERRORS) && *member == found);
        let complaint = complaint_in(&body).filter(|_| reply.status < 300 && (found.is_null() || !lists_errors));
        let items = found.items().unwrap_or_default();
        if items.is_empty() {
            if let Some(complaint) = complaint {
                return Ok(Err(format!("the reply has an error in place of a list: {complaint}")));
            }
            if reply.status == 202 {
                return Ok(Err("the reply is a 202, so the list is not ready".into()));
            }
        }
        if found.items().is_none() && !(found.is_null() && is_empty_page(self.paging, position, reply, &body)) {
            self.is_no_list = self.paging.items.is_none() && position.is_first_page();
            let place = self.paging.items.as_ref().map_or_default(|items| format!(" at `{}`", items.source()));
            return Ok(Err(format!("the reply has no list{place}")));
        }
        let signs = Signs::of(&reply.headers, &body);
        self.gaps.extend(complaint.map(|complaint| format!("reports an error beside the items: {complaint}")));
        self.gaps.extend(signs.says_partial().then(|| "says that its results are incomplete".to_owned()));
        let total = match &self.paging.total {
            Some(total) => total.eval(scope).ok().and_then(|total| total.as_count()),
            None => signs.total().filter(|_| self.paging.finds_total),
        };
        // Some systems count only the page, and some send 0 to save counting.
        let total = total.filter(|total| *total >= position.before + items.len() as u64);
        if !self.keeps_place(&position.token) && self.total.zip(total).is_some_and(|(earlier, now)| now < earlier) {
            self.gaps
                .insert("has dropped items while this list was read, so others may be skipped; list it again".into());
        }
        if self.paging.filter.is_none() && self.paging.walk.is_none() && !position.is_a_check {
            self.total = total.or(matches!(self.paging.style, Style::Single).then_some(items.len() as u64));
        }
        Ok(Ok(Page { paging: self.paging, items, total, signs, scope }))
    }

    /// False if the limit is reached before the page's end.
    fn take_items(&mut self, page: &Page, start: usize) -> Result<bool> {
        let position = self.position.as_mut().expect("a page is being read");
        for (index, item) in page.items.iter().enumerate().skip(start) {
            if self.page_before.contains(item) && id_of(item).is_some() {
                // A list that has grown pushes its items back. One that has not is in no fixed order.
                if page.total.is_some() && page.total == self.total_before {
                    self.gaps.insert("gave an item twice, and so may have left another out".into());
                }
                continue;
            }
            let scope = page.scope.clone().with("item", item.clone());
            if self.paging.filter.as_ref().map_or(Ok(true), |filter| filter.holds(&scope))? {
                if self.items.len() == self.limit {
                    if index > 0 {
                        (*position, self.last_read) = (position.after(&page.items, index), None);
                    }
                    return Ok(false);
                }
                self.items
                    .push(self.command.output.as_ref().map_or_else(|| Ok(item.clone()), |output| output.eval(&scope))?);
            }
            if let Some(walk) = &self.paging.walk {
                position.folders.extend(walk.into.eval(&scope)?.some());
            }
        }
        if self.paging.walk.is_none() && !matches!(self.paging.style, Style::Cursor { .. }) {
            self.total_before = page.total;
            // Only its last items can have been pushed onto the next.
            self.page_before = page.items[page.items.len().saturating_sub(MOST_OVERLAP)..].to_vec();
        }
        Ok(true)
    }

    fn turn_page(&mut self, page: &Page) -> Result<()> {
        let position = self.position.clone().expect("a page is being read");
        let so_far = position.before + page.items.len() as u64;
        let is_short_of_total = page.total.is_some_and(|total| so_far < total);
        let Some(token) = page.next_token(&position)? else {
            self.gaps.extend(page.doubt_about_end(&position, so_far));
            self.end_folder();
            return Ok(());
        };
        let is_guess = page.guesses_second_page(&position);
        if token == position.token || (!is_guess && self.has_seen(&position, &token)) {
            self.go_no_further();
            return Ok(());
        }
        let is_numbered = matches!(self.paging.style, Style::Page { .. } | Style::Offset { .. });
        let end_of_page = position.after(&page.items, page.items.len());
        self.last_read = (!self.keeps_place(&token) && end_of_page.anchor.is_some()).then_some(end_of_page);
        self.position = Some(Position {
            token,
            before: so_far,
            pages_before: position.pages_before + 1,
            size: position.size,
            is_promised: !is_numbered || is_short_of_total || page.promises_more(&position),
            is_a_check: is_numbered && page.seems_last(&position),
            opening_item: page.items.first().filter(|_| is_guess).map(identity_of),
            folders: position.folders,
            ..Position::default()
        });
        Ok(())
    }

    /// A system's own cursor keeps its place when items go. A number, or a link that may hold one, does not.
    fn keeps_place(&self, token: &Json) -> bool {
        matches!(self.paging.style, Style::Cursor { .. }) && token.as_count().is_none()
    }

    fn end_folder(&mut self) {
        let Some(Position { size, mut folders, .. }) = self.position.take() else { return };
        folders.pop_front();
        self.last_read = None;
        self.position = (!folders.is_empty()).then(|| Position { size, folders, ..Position::default() });
    }

    fn stick(&mut self, why: &str) {
        self.gaps.insert(format!("{why}, so the list stops here; its cursor tries that page again"));
        self.is_stuck = true;
    }

    fn go_no_further(&mut self) {
        self.gaps.insert("repeated a page or a cursor, so the list stops here and may lack items".into());
        self.position = None;
    }

    fn has_seen(&mut self, position: &Position, value: &Json) -> bool {
        let (hasher, seen) = &mut self.fingerprints;
        !seen.insert(hasher.hash_one((position.folders.front().map(|folder| &folder.0), &value.0)))
    }
}

#[cfg(test)]
mod tests;
