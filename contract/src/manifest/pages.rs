//! `pages`: how a list goes on.

use super::node::{Node, Read};
use super::{Place, Step};
use crate::expr::Expr;

#[derive(Clone, Debug)]
pub struct Paging {
    /// None for `auto`: the reply itself, or its one list.
    pub items: Option<Expr>,
    pub style: Style,
    /// The parameter that asks for a page's size, and the most that the system gives.
    pub size: Option<(String, u32)>,
    /// Where the paging parameters go.
    pub place: Place,
    pub total: Option<Expr>,
    /// For `total: auto`, and for `items: auto` with no `total`: it is under one of the usual names, if anywhere.
    pub finds_total: bool,
    /// False on the last page.
    pub more: Option<Expr>,
    pub filter: Option<Expr>,
    pub walk: Option<Walk>,
    /// Whether the members beside the items are kept in the answer.
    pub keeps_rest: bool,
}

#[derive(Clone, Debug)]
pub enum Style {
    /// The reply is the whole list.
    Single,
    /// With no expression, the link is in the `Link` header, or under one of the usual names.
    Link(Option<Expr>),
    Cursor {
        param: String,
        /// None where it is in the next link, or under one of the usual names.
        next: Option<Expr>,
    },
    Offset {
        param: String,
    },
    Page {
        param: String,
        /// None for `auto`: the first request has no number, and the replies tell how pages count.
        first: Option<u64>,
    },
}

/// A walk down a tree of folders.
#[derive(Clone, Debug)]
pub struct Walk {
    /// The argument that names a folder.
    pub arg: String,
    /// For `.item`, the folder to list next, or null.
    pub into: Expr,
}

const AUTO: &str = "auto";
const STYLES: [&str; 4] = ["link", "cursor", "offset", "page"];

impl Paging {
    pub(super) fn read(node: &Node, steps: &[Step]) -> Read<Self> {
        node.only(&[&["items", "size", "in", "total", "more", "filter", "walk", "keep_rest"], &STYLES[..]].concat())?;
        let last = steps.last().filter(|last| last.wait.is_none() && !steps.iter().any(Step::is_write));
        let last =
            last.ok_or_else(|| node.mistake("only a plain read can page; if this only reads, add `effect: read`"))?;
        let by_method = if last.api.takes_query() { Place::Query } else { Place::Body };
        let place = node.maybe("in", Node::parse)?.unwrap_or(by_method);
        if !matches!(place, Place::Query | Place::Body) {
            return Err(node.at("in").mistake("paging parameters go in the `query` or the `body`"));
        }
        let is_auto = |key: &str| node.value[key] == AUTO;
        Ok(Paging {
            items: match node.get("items") {
                Some(items) if items.value == AUTO => None,
                Some(items) => Some(items.expr()?),
                None => Some(Expr::bounded(".body").expect("it is jq")),
            },
            style: read_style(node)?,
            size: node.maybe("size", |size| {
                size.only(&["param", "max"])?;
                Ok((
                    size.need("param")?.string()?,
                    size.maybe("max", Node::parse::<std::num::NonZeroU32>)?.map_or(100, u32::from),
                ))
            })?,
            place,
            total: if is_auto("total") { None } else { node.maybe("total", Node::expr)? },
            finds_total: is_auto("total") || is_auto("items"),
            more: node.maybe("more", Node::expr)?,
            keeps_rest: node.flag("keep_rest")?,
            filter: node.maybe("filter", Node::expr)?,
            walk: node.maybe("walk", |walk| {
                walk.only(&["arg", "into"])?;
                Ok(Walk { arg: walk.need("arg")?.string()?, into: walk.need("into")?.expr()? })
            })?,
        })
    }
}

fn read_style(node: &Node) -> Read<Style> {
    let mut given = STYLES.iter().filter_map(|key| Some((*key, node.get(key)?)));
    let Some((key, style)) = given.next() else { return Ok(Style::Single) };
    if let Some((_, second)) = given.next() {
        return Err(second.mistake(format!("a list pages in one way, and this one has `{key}`")));
    }
    let param = |known: &[&str]| style.only(known).and_then(|()| style.need("param")?.string());
    Ok(match key {
        "link" if style.value.is_string() => Style::Link(Some(style.expr()?)),
        "link" if style.parse()? => Style::Link(None),
        "cursor" => Style::Cursor { param: param(&["param", "next"])?, next: style.maybe("next", Node::expr)? },
        "offset" => Style::Offset { param: param(&["param"])? },
        "page" => {
            let first = match style.get("first") {
                Some(first) if first.value == AUTO => None,
                first => Some(first.map_or(Ok(1), |first| first.parse())?),
            };
            Style::Page { param: param(&["param", "first"])?, first }
        }
        _ => Style::Single,
    })
}
