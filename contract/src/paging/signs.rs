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
const TELLTALES: [&str; 12] =
    ["ext", "ore", "otal", "ount", "ast", "runcated", "ontinu", "ncomplete", "timed_out", "artial", "age", "size"];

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
        let is_aside =
            |name: &str| names::is_bookkeeping(name) || is_one_of(name, names::ERRORS) || name.starts_with("warning");
        let substance: Vec<&(String, Json)> = members.iter().filter(|(name, _)| !is_aside(name)).collect();
        let of_kind = |kind: &str| Vec::from_iter(substance.iter().filter(|(_, member)| member.kind() == kind));
        match (&of_kind("array")[..], &of_kind("object")[..]) {
            ([(_, only)], _) => only.items(),
            ([], [(_, wrapper)]) if depth == 0 => within(wrapper, 1),
            (arrays, _) => arrays.iter().find(|(name, _)| is_one_of(name, names::ITEMS))?.1.items(),
        }
    }
    body.items().or_else(|| within(body, 0))
}

/// A reply's objects and scalars, with null for each item of an array. It is quick to make, however long the list.
fn outline(text: &str, depth: usize) -> Json {
    match text.as_bytes().first() {
        Some(b'[') => {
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
    let is_telling = |name: &str| name == "link" || name.contains("total") || name.contains("next");
    memchr::memchr(b'[', edges[0]).is_some()
        && (reply.headers.iter().any(|(name, _)| is_telling(name))
            || (bytes[0] == b'{' && TELLTALES.iter().any(is_in_body)))
}

/// For a command that does not page: why its reply is not the whole list.
pub fn shortfall(reply: &Reply) -> Option<String> {
    let body = reply.body.as_ref().ok().filter(|body| may_show_signs(reply, body))?;
    let body = outline_of(body);
    Signs::of(&reply.headers, &body).shortfall(list_in(&body)?.len())
}

/// The same for an `output` that hands on the last reply's list. One that picks from the list leaves nothing out.
pub fn shortfall_of_output(scope: &Scope, data: &RawJson) -> Option<String> {
    let body = scope.get("body");
    let count = list_in(&body)?.len();
    let headers = Vec::from_iter(scope.get("headers").entries().into_iter().map(|(name, value)| (name, value.text())));
    let why = Signs::of(&headers, &body).shortfall(count)?;
    (list_in(&outline_of(data))?.len() == count).then_some(why)
}

fn outline_of(json: &RawJson) -> Json {
    crate::heavy::run(json.as_str().len() > 8 * crate::heavy::BYTES, || outline(json.as_str(), 0))
}

impl Signs {
    pub fn of(headers: &[(String, String)], body: &Json) -> Self {
        let mut facts = Vec::new();
        let mut holders = std::collections::VecDeque::from([(body.clone(), 0)]);
        while let Some((holder, depth)) = holders.pop_front() {
            for (name, value) in holder.entries() {
                if value.is_scalar() {
                    facts.push((bare(&name), value));
                } else if is_one_of(&name, "next") && value.has("href") {
                    facts.push((bare(&name), value.get("href")));
                } else if value.is_object() && (depth == 0 || (depth < 3 && is_one_of(&name, names::HOLDERS))) {
                    // Any other object beside the items is a thing of its own, unless the items are inside it.
                    let wraps_list = depth == 0 && list_in(&value).is_some();
                    if wraps_list || is_one_of(&name, names::HOLDERS) {
                        holders.push_back((value, depth + 1));
                    }
                }
            }
        }
        let own_headers = headers.iter().filter(|(name, _)| name.starts_with("x-") || name.contains("total"));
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

    fn shortfall(&self, count: usize) -> Option<String> {
        match self.total() {
            _ if self.says_partial() => Some("the reply says that it is incomplete".to_owned()),
            _ if self.goes_on() == Some(false) => None,
            Some(total) if total > count as u64 => Some(format!("the reply has {count} of {total} items")),
            _ => self.says_more().then(|| "the reply says that there are more pages".to_owned()),
        }
    }

    /// A plain yes or no to whether the list goes on.
    pub fn goes_on(&self) -> Option<bool> {
        self.flag(names::HAS_MORE).or(self.flag(names::IS_LAST).map(|is_last| !is_last))
    }

    pub fn says_more(&self) -> bool {
        let is_before_last =
            || self.page_number().zip(self.count(names::PAGE_COUNT)).is_some_and(|(page, pages)| page.max(1) < pages);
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
        let loose = || self.token(&bare(param)).or_else(|| self.token(names::LOOSE_CURSOR));
        self.token(names::NEXT_CURSOR).or_else(|| if self.goes_on() == Some(true) { loose() } else { None })
    }

    pub fn total(&self) -> Option<u64> {
        self.count(names::TOTAL)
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
