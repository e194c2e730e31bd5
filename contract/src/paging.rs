//! Gathers a list page by page, and says truthfully where it stopped.

use std::collections::{HashSet, VecDeque};
use std::hash::{BuildHasher, RandomState};

use serde::{Deserialize, Serialize};

use crate::json::Json;
use crate::manifest::{Command, Paging, Step, Style};
use crate::reply::Reply;
use crate::request::Draft;
use crate::scope::Scope;
use crate::{Code, Layer, Result};

/// Where a list goes on. The gateway seals it, and callers know it as a cursor.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Position {
    /// The system's cursor, the page's number or the next link's query; null for the first page.
    #[serde(rename = "t", skip_serializing_if = "Json::is_null")]
    token: Json,
    /// Items on the pages before this one.
    #[serde(rename = "b")]
    before: u64,
    /// Items of this page that have been given already.
    #[serde(rename = "s")]
    skip: usize,
    /// Page numbers only line up while the size stays the same.
    #[serde(rename = "z")]
    size: u32,
    /// The folder being listed, then those still to list.
    #[serde(rename = "f", skip_serializing_if = "VecDeque::is_empty")]
    folders: VecDeque<Json>,
}

pub struct Pager<'a> {
    command: &'a Command,
    paging: &'a Paging,
    limit: usize,
    max_pages: u32,
    /// None once the list has ended.
    position: Option<Position>,
    fingerprints: (RandomState, HashSet<u64>),
    pub items: Vec<Json>,
    pub pages: u32,
    pub total: Option<u64>,
    /// Set when the system went round in a circle.
    pub looped: bool,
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
        let position = Some(resume.unwrap_or_else(start));
        Pager {
            command,
            paging,
            limit: limit as usize,
            max_pages,
            position,
            fingerprints: Default::default(),
            items: Vec::new(),
            pages: 0,
            total: None,
            looped: false,
        }
    }

    /// Where to resume, if the list has not ended.
    pub fn rest(&self) -> Option<&Position> {
        self.position.as_ref()
    }

    /// The next page's request, or None when enough has been read.
    pub fn next_request(&self, step: &Step, scope: &mut Scope) -> Result<Option<Draft>> {
        let Some(position) = self.rest().filter(|_| self.items.len() < self.limit && self.pages < self.max_pages)
        else {
            return Ok(None);
        };
        if let (Some(walk), Some(folder)) = (&self.paging.walk, position.folders.front()) {
            scope.set(&["args", &walk.arg], folder.clone());
        }
        let mut draft = Draft::new(step, scope)?;
        let mut set = |param: &str, value: Json| draft.part(self.paging.place).set(param, value);
        if let Some((param, _)) = &self.paging.size {
            set(param, i64::from(position.size).into());
        }
        match &self.paging.style {
            Style::Cursor { param, .. } if !position.token.is_null() => set(param, position.token.clone()),
            Style::Offset { param } => set(param, Json::of(&position.before)),
            Style::Page { param, first } => {
                set(param, position.token.clone().some().unwrap_or_else(|| Json::of(first)))
            }
            // Only a link's query is used, so it cannot lead to another host or another API.
            Style::Link => position.token.entries().into_iter().for_each(|(name, value)| draft.query.set(&name, value)),
            Style::Cursor { .. } | Style::Single => {}
        }
        Ok(Some(draft))
    }

    /// Takes in a page. `scope` has seen `reply`.
    pub fn take(&mut self, reply: &Reply, scope: &Scope) -> Result<()> {
        let Some(mut position) = self.position.take() else { return Ok(()) };
        let page = self.paging.items.eval(scope)?;
        let not_a_list = || {
            Code::SystemError
                .error(format!("the reply has no list at `{}`", self.paging.items.source()))
                .in_layer(Layer::System)
        };
        // Null is an empty list, as Go writes it, unless the list is plainly elsewhere in the reply.
        let has_a_list = || {
            scope.get("body").entries().iter().any(|(_, member)| member.items().is_some_and(|items| !items.is_empty()))
        };
        let items = if page.is_null() && !has_a_list() { Vec::new() } else { page.items().ok_or_else(not_a_list)? };
        self.pages += 1;
        let total = self.paging.total.as_ref().and_then(|total| total.eval(scope).ok()?.as_count());
        if self.paging.filter.is_none() && self.paging.walk.is_none() {
            self.total = total.or(matches!(self.paging.style, Style::Single).then_some(items.len() as u64));
        }
        let next = self.next_token(&position, items.len() as u64, total, reply, scope)?;
        // A system that ignores its paging parameter gives the same page for ever.
        if !items.is_empty() && !matches!(self.paging.style, Style::Single) && self.has_seen(&position, &page) {
            self.looped = true;
            return Ok(());
        }
        for (index, item) in items.iter().enumerate().skip(position.skip) {
            let scope = scope.clone().with("item", item.clone());
            if self.paging.filter.as_ref().map_or(Ok(true), |filter| filter.holds(&scope))? {
                if self.items.len() == self.limit {
                    self.position = Some(Position { skip: index, ..position });
                    return Ok(());
                }
                self.items
                    .push(self.command.output.as_ref().map_or_else(|| Ok(item.clone()), |output| output.eval(&scope))?);
            }
            if let Some(walk) = &self.paging.walk {
                position.folders.extend(walk.into.eval(&scope)?.some());
            }
        }
        match next {
            Some(token) if token == position.token || self.has_seen(&position, &token) => self.looped = true,
            Some(token) => {
                self.position =
                    Some(Position { token, before: position.before + items.len() as u64, skip: 0, ..position })
            }
            None => {
                position.folders.pop_front();
                let fresh = Position { size: position.size, folders: position.folders, ..Position::default() };
                self.position = Some(fresh).filter(|fresh| !fresh.folders.is_empty());
            }
        }
        Ok(())
    }

    fn has_seen(&mut self, position: &Position, value: &Json) -> bool {
        let (hasher, seen) = &mut self.fingerprints;
        !seen.insert(hasher.hash_one((position.folders.front().map(|folder| &folder.0), &value.0)))
    }

    fn next_token(
        &self,
        position: &Position,
        count: u64,
        total: Option<u64>,
        reply: &Reply,
        scope: &Scope,
    ) -> Result<Option<Json>> {
        if !self.paging.more.as_ref().map_or(Ok(true), |more| more.holds(scope))? {
            return Ok(None);
        }
        // A short page is no proof of the end: the system may give fewer items than were asked for.
        let counted_out = count == 0 || total.is_some_and(|total| position.before + count >= total);
        Ok(match &self.paging.style {
            Style::Single => None,
            Style::Link => {
                reply.headers.iter().filter(|(name, _)| name == "link").find_map(|(_, links)| next_link_query(links))
            }
            Style::Cursor { next, .. } => {
                Some(next.eval(scope)?).filter(|token| token.is_true() && token.as_str() != Some(""))
            }
            Style::Offset { .. } => (!counted_out).then(|| Json::of(&(position.before + count))),
            Style::Page { first, .. } => {
                (!counted_out).then(|| Json::of(&(position.token.as_count().unwrap_or(*first) + 1)))
            }
        })
    }
}

/// The query of the `rel="next"` target in a `Link` header, as an object of arrays.
pub fn next_link_query(links: &str) -> Option<Json> {
    let is_next = |parameters: &str| {
        let mut relations = parameters
            .split(';')
            .filter_map(|parameter| parameter.split_once('='))
            .filter(|(name, _)| name.trim().eq_ignore_ascii_case("rel"));
        relations.any(|(_, value)| {
            value.trim_matches(['"', ',', ' ']).split(' ').any(|relation| relation.eq_ignore_ascii_case("next"))
        })
    };
    let (target, _) =
        links.split('<').filter_map(|link| link.split_once('>')).find(|(_, parameters)| is_next(parameters))?;
    let query = target.split('#').next()?.split_once('?').map_or("", |(_, query)| query);
    let mut values = Json::empty_object();
    for (name, value) in form_urlencoded::parse(query.as_bytes()) {
        values.set(&name, Json::array(values.get(&name).spread().into_iter().chain([value.as_ref().into()])));
    }
    Some(values)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;
    use crate::json::RawJson;
    use crate::manifest::tests::command;

    const STYLES: [&str; 6] = [
        "link: true",
        "cursor: { param: from, next: .body.next }",
        "cursor: { param: from, next: '.headers[\"x-next\"]' }",
        "offset: { param: from }",
        "page: { param: page }",
        "page: { param: page }, total: .body.total",
    ];

    /// A system with `count` items that never gives more than 7 a page.
    fn system(count: u64, query: &Json) -> (Value, Vec<(String, String)>) {
        let number = |name| query.get(name).spread().first().and_then(Json::as_count);
        let size = number("size").unwrap_or(7).min(7);
        let from = number("from").or(number("page").map(|page| (page - 1) * size)).unwrap_or(0);
        let next = Some(from + size).filter(|next| *next < count);
        let headers = next.iter().flat_map(|next| {
            let link = format!(
                r#"<http://elsewhere/b?from=0>; rel="first",<http://elsewhere/b?from={next}&size={size}>; rel="next""#
            );
            [("link".to_owned(), link), ("x-next".to_owned(), next.to_string())]
        });
        (
            json!({"list": (from..count.min(from + size)).collect::<Vec<_>>(), "next": next, "total": count}),
            headers.collect(),
        )
    }

    /// Every item of a list that is resumed until it ends, and whether it looped.
    fn gather(
        pages: &str,
        bounds: (u32, u32),
        system: impl Fn(&Json) -> (Value, Vec<(String, String)>),
    ) -> (Vec<String>, bool) {
        let command = command(&format!(
            "  c:\n    summary: S\n    args: {{ dir: {{}} }}\n    request: GET /a\n    pages: {{ items: .body.list, {pages} }}\n"
        ));
        let (mut items, mut resume) = (Vec::new(), None);
        loop {
            let mut scope = Scope::default().with("args", Json::of(&json!({"dir": "/"})));
            let mut pager = Pager::new(&command, command.paging.as_ref().unwrap(), &scope, bounds, resume);
            while let Some(draft) = pager.next_request(&command.steps[0], &mut scope).unwrap() {
                assert_eq!(draft.render(&command.steps[0]).unwrap().path, "/a");
                let (body, headers) = system(&draft.query);
                let reply = Reply { status: 200, headers, body: Ok(RawJson::of(&body)) };
                pager.take(&reply, &scope.seeing(&reply).unwrap()).unwrap();
            }
            assert!(pager.items.len() <= bounds.0 as usize && pager.pages <= bounds.1);
            items.extend(pager.items.iter().map(Json::text));
            resume = pager.rest().map(|position| RawJson::of(position).read().unwrap());
            if resume.is_none() {
                return (items, pager.looped);
            }
        }
    }

    proptest! {
        #![proptest_config(crate::text::seeded())]
        #[test]
        fn cursors_yield_each_item_once(style in 0..STYLES.len(), count in 0u64..40, limit in 1u32..20, max_pages in 1u32..4, odd_only: bool) {
            let filter = if odd_only { ", filter: '.item % 2 == 1'" } else { "" };
            let pages = format!("size: {{ param: size, max: 10 }}, {}{filter}", STYLES[style]);
            let expected: Vec<String> = (0..count).filter(|item| !odd_only || item % 2 == 1).map(|item| item.to_string()).collect();
            prop_assert_eq!(gather(&pages, (limit, max_pages), |query| system(count, query)), (expected, false));
        }
    }

    #[test]
    fn a_system_that_goes_round_in_circles_is_left() {
        for style in STYLES {
            let (items, looped) = gather(style, (1000, 100), |_| system(40, &Json::NULL));
            assert_eq!((items.len(), looped), (7, true), "{style}");
        }
    }

    #[test]
    fn a_walk_lists_every_folder_once() {
        let tree = json!({"/": ["/a/", "/x", "/b/"], "/a/": ["/a/c/", "/a/y"], "/b/": [], "/a/c/": ["/a/c/z"]});
        let pages =
            r#"filter: '.item | endswith("/") | not', walk: { arg: dir, into: '.item | select(endswith("/"))' }"#;
        let found = gather(pages, (1, 2), |query| (json!({"list": tree[query.get("dir").text()]}), Vec::new()));
        assert_eq!(found.0, ["/x", "/a/y", "/a/c/z"]);
    }
}
