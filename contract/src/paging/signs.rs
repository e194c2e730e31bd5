//! What a reply itself says of its list, under the usual names. Descriptions often leave this out, or have it wrong.

use indexmap::IndexMap;
use serde_json::value::RawValue;

use super::links::next_link;
use super::names::{self, bare, is_one_of};
use crate::json::{Json, RawJson};
use crate::reply::Reply;
use crate::scope::Scope;

/// How much of each end of a reply is searched for a sign. Counts and cursors stand before or after the items.
const EDGE_BYTES: usize = 4096;
const SHORT_BYTES: usize = 2048;
const TELLTALES: [&str; 14] = [
    "ext",
    "ore",
    "otal",
    "ount",
    "ast",
    "runcated",
    "ontinu",
    "ncomplete",
    "timed_out",
    "artial",
    "age",
    "size",
    "Found",
    "xceeded",
];

pub struct Signs {
    /// The values beside the items, then the headers, by their bare names.
    facts: Vec<(String, Json)>,
    link_header: Option<String>,
}

/// The items of a reply: the reply itself, or its one list.
pub fn list_in(body: &Json) -> Option<Vec<Json>> {
    fn within(value: &Json, depth: usize) -> Option<Vec<Json>> {
        let members = value.entries();
        if members.iter().any(|(name, _)| is_one_of(name, names::OF_ONE_THING)) {
            return None;
        }
        let is_aside = |name: &str| {
            names::is_bookkeeping(name)
                || is_one_of(name, names::ERRORS)
                || name.starts_with("warning")
                || name.ends_with("_links")
        };
        let substance: Vec<&(String, Json)> = members.iter().filter(|(name, _)| !is_aside(name)).collect();
        let of_kind = |kind: &str| Vec::from_iter(substance.iter().filter(|(_, member)| member.kind() == kind));
        match (&of_kind("array")[..], &of_kind("object")[..]) {
            ([(_, only)], _) => only.items(),
            ([], [(_, wrapper)]) if depth == 0 => within(wrapper, 1),
            ([], objects) if depth == 0 => {
                within(&objects.iter().find(|(name, _)| is_one_of(name, names::WRAPPERS))?.1, 1)
            }
            (arrays, _) => arrays.iter().find(|(name, _)| is_one_of(name, names::ITEMS))?.1.items(),
        }
    }
    body.items().or_else(|| within(body, 0))
}

/// A reply's objects and scalars, with null for each item of a long array. It is quick to make, however long the list.
fn outline(text: &str, depth: usize) -> Json {
    match text.as_bytes().first() {
        // A short array may be one of links.
        Some(b'[') if text.len() > SHORT_BYTES => {
            let items: Vec<&RawValue> = serde_json::from_str(text).unwrap_or_default();
            Json::array(items.iter().map(|_| Json::NULL))
        }
        Some(b'{') if depth < 3 => {
            let members: IndexMap<String, &RawValue> = serde_json::from_str(text).unwrap_or_default();
            Json::object(members.into_iter().map(|(name, member)| (name, outline(member.get(), depth + 1))))
        }
        Some(b'{') => Json::empty_object(),
        _ => Json::parse(text.as_bytes()).unwrap_or_default(),
    }
}

fn may_show_signs(reply: &Reply, body: &RawJson) -> bool {
    let bytes = body.as_str().as_bytes();
    let edges = [&bytes[..bytes.len().min(EDGE_BYTES)], &bytes[bytes.len().saturating_sub(EDGE_BYTES)..]];
    let is_in_body = |word: &&str| edges.iter().any(|edge| memchr::memmem::find(edge, word.as_bytes()).is_some());
    let is_telling =
        |name: &str| ["link", "total", "next", "continuation", "content-range"].iter().any(|word| name.contains(word));
    matches!(bytes.first(), Some(b'[' | b'{'))
        && (reply.headers.iter().any(|(name, _)| is_telling(name))
            || (bytes[0] == b'{' && TELLTALES.iter().any(is_in_body)))
}

/// For a command that does not page: why its reply is not the whole list.
pub fn shortfall(reply: &Reply) -> Option<String> {
    let body = reply.body.as_ref().ok().filter(|body| may_show_signs(reply, body))?;
    let body = outline_of(body);
    Signs::of(&reply.headers, &body).shortfall(&body)
}

/// The same for an `output` that hands on the last reply's list. One that picks from the list leaves nothing out.
pub fn shortfall_of_output(scope: &Scope, data: &RawJson) -> Option<String> {
    let body = scope.get("body");
    let count = list_in(&body)?.len();
    let headers = Vec::from_iter(scope.get("headers").entries().into_iter().map(|(name, value)| (name, value.text())));
    let why = Signs::of(&headers, &body).shortfall(&body)?;
    (list_in(&outline_of(data))?.len() == count).then_some(why)
}

fn outline_of(json: &RawJson) -> Json {
    crate::heavy::run(json.as_str().len() > 8 * crate::heavy::BYTES, || outline(json.as_str(), 0))
}

/// A member's value, if it is one plain value or stands for one.
fn fact_of(name: &str, value: &Json) -> Option<Json> {
    match name {
        _ if value.is_scalar() => Some(value.clone()),
        "next" => value.get("href").some(),
        "total" => value.get("value").some(),
        "continue" | "lastevaluatedkey" if !value.entries().is_empty() => Some(value.clone()),
        _ => None,
    }
}

/// As in `"links": [{"rel": "next", "href": …}]`.
fn next_among_links(name: &str, links: &Json) -> Option<Json> {
    let is_next = |link: &Json| ["rel", "relation"].iter().any(|key| link.get(key).as_str() == Some("next"));
    let next = links.items().filter(|_| name.ends_with("links") || name == "link")?.into_iter().find(is_next)?;
    next.get("href").some().or_else(|| next.get("url").some())
}

impl Signs {
    pub fn of(headers: &[(String, String)], body: &Json) -> Self {
        let mut facts = Vec::new();
        let mut holders = std::collections::VecDeque::from([(body.clone(), 0)]);
        while let Some((holder, depth)) = holders.pop_front() {
            for (name, value) in holder.entries() {
                let (name, is_wrapper) = (
                    bare(&name),
                    depth == 0
                        && value.is_object()
                        && list_in(&value).is_some_and(|items| list_in(body) == Some(items)),
                );
                if let Some(fact) = fact_of(&name, &value) {
                    facts.push((name, fact));
                } else if let Some(link) = next_among_links(&name, &value) {
                    facts.push(("nextlink".to_owned(), link));
                } else if value.is_object() && depth < 3 && (is_wrapper || is_one_of(&name, names::HOLDERS)) {
                    // Any other object beside the items is a thing of its own.
                    holders.push_back((value, depth + 1));
                }
            }
            // Beside a currency or the like, `total` is a sum and not a count.
            let is_foreign = |(name, value): &(String, Json)| {
                value.is_scalar() && !names::is_bookkeeping(name) && !is_one_of(name, names::ENVELOPE)
            };
            let is_of_paging =
                |(name, _): &(String, Json)| is_one_of(name, "page limit offset startat perpage pagesize");
            if depth == 0 && holder.entries().iter().any(is_foreign) && !holder.entries().iter().any(is_of_paging) {
                facts.retain(|(name, _)| name != "total");
            }
        }
        let range = headers.iter().find(|(name, value)| name == "content-range" && !value.starts_with("bytes"));
        facts.extend(
            range
                .and_then(|(_, range)| range.rsplit_once('/'))
                .map(|(_, total)| ("totalcount".to_owned(), total.into())),
        );
        let own_headers = headers
            .iter()
            .filter(|(name, _)| name.starts_with("x-") || name.contains("total") || name.starts_with("next"));
        facts.extend(own_headers.map(|(name, value)| (bare(name), value.as_str().into())));
        let mut links = headers.iter().filter(|(name, _)| name == "link");
        Signs { facts, link_header: links.find_map(|(_, links)| next_link(links)).map(str::to_owned) }
    }

    /// The earlier a name is listed, the surer its meaning.
    fn named<'a>(&'a self, names: &'a str) -> impl Iterator<Item = &'a Json> {
        names
            .split(' ')
            .flat_map(|known| self.facts.iter().filter(move |(name, _)| name == known).map(|(_, value)| value))
    }

    fn flag(&self, names: &str) -> Option<bool> {
        self.named(names).find(|value| value.kind() == "boolean").map(Json::is_true)
    }

    fn count(&self, names: &str) -> Option<u64> {
        self.named(names).find_map(Json::as_count)
    }

    fn shortfall(&self, body: &Json) -> Option<String> {
        let has_list = body.items().is_some() || body.entries().iter().any(|(_, member)| !member.is_scalar());
        if has_list && self.says_partial() {
            return Some("the reply says that it is incomplete".to_owned());
        }
        let is_one_thing = body.entries().iter().any(|(name, _)| is_one_of(name, names::OF_ONE_THING));
        if !has_list || is_one_thing || self.goes_on() == Some(false) {
            return None;
        }
        match self.total().zip(list_in(body).map(|items| items.len() as u64)) {
            Some((total, count)) if total > count => Some(format!("the reply has {count} of {total} items")),
            _ => self.says_more().then(|| "the reply says that there are more pages".to_owned()),
        }
    }

    /// A plain yes or no to whether the list goes on.
    pub fn goes_on(&self) -> Option<bool> {
        self.flag(names::HAS_MORE).or(self.flag(names::IS_LAST).map(|is_last| !is_last))
    }

    pub fn says_more(&self) -> bool {
        let is_before_last =
            || self.page_number().zip(self.page_count()).is_some_and(|(page, pages)| page.max(1) < pages);
        self.goes_on().unwrap_or_else(|| {
            self.next_link().is_some() || self.token(names::NEXT_CURSOR).is_some() || is_before_last()
        })
    }

    /// Whether it has a place for the next page's link or cursor, even an empty one.
    pub fn speaks_of_next(&self) -> bool {
        self.goes_on().is_some() || self.named(names::NEXT_CURSOR).chain(self.named(names::NEXT_LINK)).next().is_some()
    }

    pub fn says_partial(&self) -> bool {
        self.flag(names::IS_PARTIAL) == Some(true)
    }

    pub fn link_header(&self) -> Option<&str> {
        self.link_header.as_deref()
    }

    pub fn next_link(&self) -> Option<&str> {
        let is_link =
            |text: &&str| text.starts_with(['/', '?']) || text.starts_with("http://") || text.starts_with("https://");
        self.link_header().or_else(|| self.named(names::NEXT_LINK).filter_map(Json::as_str).find(is_link))
    }

    fn token(&self, names: &str) -> Option<Json> {
        // Zero is how Go writes no next page.
        let is_token = |value: &&Json| {
            value.kind() != "boolean" && value.some_text().is_some_and(|text| !matches!(&*text, "" | "0"))
        };
        self.named(names).find(is_token).cloned()
    }

    /// The value that the next request gives to `param`.
    pub fn next_cursor(&self, param: &str) -> Option<Json> {
        if let Some(link) = self.next_link() {
            return super::links::query_of(link).get(param).spread().pop();
        }
        self.token(names::NEXT_CURSOR).or_else(|| self.token(&bare(param))).or_else(|| self.token(names::LOOSE_CURSOR))
    }

    pub fn total(&self) -> Option<u64> {
        self.count(names::TOTAL)
    }

    pub fn page_count(&self) -> Option<u64> {
        self.count(names::PAGE_COUNT).filter(|pages| *pages > 0)
    }

    /// Whether it has a place for a link to the next page, and has left that empty.
    pub fn links_nowhere(&self) -> bool {
        self.named("next").next().is_some_and(Json::is_null) && !self.says_more()
    }

    /// Where the next page starts, for a page of `count` items that was asked for at `offset`.
    pub fn next_offset(&self, param: &str, offset: u64, count: u64) -> u64 {
        // A system that counts from 1 says so, when it is asked for 0.
        let start = if offset == 0 && self.count(&bare(param)) == Some(1) { 1 } else { offset };
        self.count(names::NEXT_OFFSET).filter(|next| *next > offset).unwrap_or(start + count)
    }

    pub fn page_number(&self) -> Option<u64> {
        self.count(names::PAGE_NUMBER)
    }
}

/// What is wrong, where a reply of status 200 says that something is.
pub fn complaint_in(body: &Json) -> Option<String> {
    let is_said = |value: &Json| value.is_true() && !matches!(&*value.text(), "" | "0" | "[]" | "{}");
    let is_denied = |name: &str| body.get(name).kind() == "boolean" && !body.get(name).is_true();
    let error = body.entries().into_iter().find(|(name, value)| is_one_of(name, names::ERRORS) && is_said(value));
    let words =
        error.map(|(_, value)| value).or_else(|| (is_denied("ok") || is_denied("success")).then(|| body.clone()))?;
    Some(crate::text::shorten(&words.text(), 300))
}

/// Whether a reply without items is an empty page. Many systems leave an empty list out, or write it as null.
pub fn is_blank_page(body: &Json) -> bool {
    let says_nothing = |(name, value): &(String, Json)| {
        let is_fine =
            matches!(&*value.text().to_lowercase(), "null" | "" | "0" | "200" | "true" | "ok" | "success" | "[]");
        is_fine || names::is_bookkeeping(name) || (value.is_object() && is_blank_page(value))
    };
    body.is_null() || (body.is_object() && body.entries().iter().all(says_nothing))
}
