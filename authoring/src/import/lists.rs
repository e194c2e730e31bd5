//! A read that answers with a list: where its items are, and how it goes on.

use enact_contract::paging::names::{self, ENVELOPE, WRAPPERS, bare, is_one_of};
use serde_json::{Map, Value, json};

use super::Description;
use super::arguments::{Arguments, reference};
use super::operation::Operation;
use super::replies::{Success, member};
use super::schema::Flat;

/// The parameters' names. The earlier one is listed, the surer its meaning.
const PAGE: &str = "page pagenum pagenumber pageno pageindex currentpage current";
const OFFSET: &str = "offset skip startat startindex pageoffset";
/// These are offsets only beside a page's size.
const LOOSE_OFFSET: &str = "first start from";
const CURSOR: &str = "cursor pagetoken pagecursor nexttoken nextpagetoken continuationtoken marker continue startingtoken \
    nextcursor startcursor paginationtoken nextpage skiptoken pageafter";
/// These take the id of the last item.
const LAST_ID: &str = "startingafter afterid";
const SIZE: &str = "limit perpage pagesize pagelen size maxresults maxitems pagelimit top count max take";
const COLUMNS: &str = "id number name fullname login username title key tagname path type state status updatedat";

pub fn is_page_size(name: &str) -> bool {
    is_one_of(name, "limit perpage pagesize maxresults")
}

/// What the description says of a list's reply.
#[derive(Default)]
struct List<'a> {
    /// None where it does not say, and the reply must show.
    items: Option<String>,
    item: Flat<'a>,
    /// The paths and names of the members beside the items, and of the headers.
    beside: Vec<(String, &'a str, Flat<'a>)>,
}

/// A parameter that may take part in paging.
struct Parameter {
    name: String,
    arg: Value,
}

impl<'a> List<'a> {
    /// None for a reply that is described as something else.
    fn of(description: &'a Description, body: &Flat<'a>, path: &str) -> Option<Self> {
        if body.kind == Some("array") {
            return Some(List {
                items: Some(path.to_owned()),
                item: description.flatten(&body.items),
                beside: Vec::new(),
            });
        }
        if body.properties.keys().any(|name| is_one_of(name, names::OF_ONE_THING)) {
            return None;
        }
        let members = body.properties.iter().map(|(name, schemas)| (*name, description.flatten(schemas)));
        let is_aside = |name: &str| {
            names::is_bookkeeping(name)
                || is_one_of(name, ENVELOPE)
                || is_one_of(name, names::ERRORS)
                || name.starts_with("warning")
        };
        let (aside, substance): (Vec<_>, Vec<_>) = members.partition(|(name, _)| is_aside(name));
        let arrays = Vec::from_iter(substance.iter().filter(|(_, flat)| flat.kind == Some("array")));
        let holds_objects = |flat: &Flat| description.flatten(&flat.items).kind.is_none_or(|kind| kind == "object");
        let of_objects = Vec::from_iter(arrays.iter().copied().filter(|(_, flat)| holds_objects(flat)));
        let (name, inner) = match (&substance[..], &arrays[..], &of_objects[..]) {
            (_, [only], _) | (_, _, [only]) => *only,
            ([only], ..) if is_one_of(only.0, names::ITEMS) || is_one_of(only.0, WRAPPERS) => only,
            (_, [], _) => substance.iter().find(|(name, _)| is_one_of(name, WRAPPERS))?,
            _ => arrays.iter().find(|(name, _)| is_one_of(name, names::ITEMS)).or(of_objects.first())?,
        };
        let mut list = match inner.kind {
            None if !is_one_of(name, WRAPPERS) => List { items: Some(member(path, name)), ..List::default() },
            Some("object") if path != ".body" => return None,
            _ => List::of(description, inner, &member(path, name))?,
        };
        for (name, flat) in aside {
            for (inner, schemas) in &flat.properties {
                list.beside.push((member(&member(path, name), inner), inner, description.flatten(schemas)));
            }
            list.beside.insert(0, (member(path, name), name, flat));
        }
        Some(list)
    }

    /// The path of a member or a header that has one of these names, and is of one of these types or of none.
    fn find(&self, names: &str, kinds: &[&str]) -> Option<String> {
        let fits = |flat: &Flat| flat.kind.is_none_or(|kind| kinds.contains(&kind));
        let named = |known: &str| self.beside.iter().find(|(_, name, flat)| bare(name) == known && fits(flat));
        names.split(' ').find_map(named).map(|(path, ..)| path.clone())
    }
}

impl Parameter {
    fn about(&self) -> String {
        self.arg["description"].as_str().unwrap_or_default().to_lowercase()
    }

    /// For one that is named as a page's size: a `size` or a `max` may as well be a filter.
    fn is_about_pages(&self) -> bool {
        let hints =
            ["page", "result", "item", "record", "return", "number of", "how many", "entries", "条", "页", "数量"];
        let about = self.about();
        let is_undescribed = about.is_empty() || about.starts_with("(default");
        !is_one_of(&self.name, "size count max top") || is_undescribed || hints.iter().any(|hint| about.contains(hint))
    }

    fn is_token(&self) -> bool {
        self.arg["type"] == "string" && ["token", "cursor", "opaque"].iter().any(|word| self.about().contains(word))
    }
}

/// Many descriptions give a list's reply as one of its items, or not at all.
fn may_be_a_list(operation: &Operation, body: &Flat) -> bool {
    let last = operation.path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let is_plural = last.ends_with('s') && !last.ends_with("us") && !last.ends_with("ss");
    let summary = operation.summary().to_lowercase();
    let says_so = summary.split(' ').any(|word| ["list", "all", "search"].contains(&word));
    let is_undescribed = body.properties.keys().all(|name| is_one_of(name, ENVELOPE) || names::is_bookkeeping(name));
    !summary.starts_with("watch")
        && body.kind.is_none_or(|kind| kind == "object")
        && (is_undescribed || is_plural || says_so)
}

/// The keys `pages` and `columns`. Paging takes its parameters from `arguments`.
pub fn keys(
    description: &Description,
    operation: &Operation,
    reply: &Success,
    arguments: &mut Arguments,
) -> Map<String, Value> {
    let mut keys = Map::new();
    let described = List::of(description, &reply.body, ".body");
    let Some(mut list) = described.or_else(|| may_be_a_list(operation, &reply.body).then(List::default)) else {
        return keys;
    };
    for (name, _) in reply.response["headers"].as_object().into_iter().flatten() {
        list.beside.push((format!(".headers[{}]", json!(name.to_lowercase())), name, Flat::default()));
    }
    let by_parameter = ["query", "body"].into_iter().find_map(|place| pages_by_parameter(&list, place, arguments));
    if let Some(mut pages) = by_parameter.or_else(|| pages_by_link(&list, arguments)) {
        if let Some(total) = total_of(&list) {
            pages.insert("total".into(), total.into());
        }
        keys.insert("pages".into(), pages.into());
    } else if let Some(warning) = warning_of_full_page(&list, arguments) {
        keys.insert("warning".into(), warning.into());
    }
    let members = &list.item.properties;
    let columns = Vec::from_iter(
        COLUMNS.split(' ').filter_map(|column| members.keys().find(|name| bare(name) == column)).take(6),
    );
    if columns.len() >= 2 && (list.items.as_deref() == Some(".body") || keys.contains_key("pages")) {
        keys.insert("columns".into(), json!(columns));
    }
    keys
}

/// For a list that has a size, and no known way to go on.
fn warning_of_full_page(list: &List, arguments: &Arguments) -> Option<String> {
    let size = named(arguments, arguments.usual_place, "limit perpage pagesize maxresults")
        .filter(|size| size.arg["type"] == "integer")?;
    let usual = arguments.bound(&size.name, "default").map_or_default(|usual| format!(" // {usual}"));
    let (items, asked) = (list.items.as_ref()?, reference(&size.name));
    let is_full = format!("({items}? | arrays | length) == ({asked}{usual})");
    arguments.args.contains_key(&size.name).then(|| {
        format!(r#"if {is_full} then "the reply is as long as its limit, so the list may go on" else null end"#)
    })
}

fn total_of(list: &List) -> Option<String> {
    // Beside a link to the page before, `count` is of the whole list. Elsewhere it may be of the page.
    let has_links = list.find("previous", &["string"]).is_some();
    let counted = list.find("count", &["integer"]).filter(|_| has_links);
    counted.or_else(|| list.items.as_ref().is_some_and(|items| items != ".body").then(|| "auto".to_owned()))
}

fn named(arguments: &Arguments, place: &str, names: &str) -> Option<Parameter> {
    let args = arguments.in_place(place);
    let fits = |arg: &Value| {
        ["boolean", "array", "object"].iter().all(|kind| arg["type"] != *kind) && arg.get("enum").is_none()
    };
    let (name, arg) =
        names.split(' ').find_map(|known| args.iter().find(|(name, arg)| bare(name) == known && fits(arg)))?;
    Some(Parameter { name: name.clone(), arg: arg.clone() })
}

fn start_of_pages(list: &List, style: &str, how: Value, place: &str, arguments: &mut Arguments) -> Map<String, Value> {
    let mut pages = Map::new();
    // A reply that is described as a bare array often has a wrapper all the same.
    pages.insert("items".into(), list.items.as_deref().filter(|items| *items != ".body").unwrap_or("auto").into());
    if list.items.as_deref() != Some(".body") {
        pages.insert("keep_rest".into(), true.into());
    }
    pages.insert(style.into(), how);
    if let Some(size) = named(arguments, place, SIZE).filter(Parameter::is_about_pages) {
        let most = arguments.bound(&size.name, "maximum").filter(|most| *most > 0).unwrap_or(50).min(200);
        pages.insert("size".into(), json!({"param": size.name, "max": most}));
        arguments.take(place, &size.name);
    }
    if place != arguments.usual_place {
        pages.insert("in".into(), place.into());
    }
    pages
}

fn pages_by_parameter(list: &List, place: &str, arguments: &mut Arguments) -> Option<Map<String, Value>> {
    let named = |names: &str| named(arguments, place, names);
    let next_cursor = list.find(names::NEXT_CURSOR.trim_suffix(" next"), &["string", "integer"]);
    let cursor = |param: &Parameter, next: Option<String>| {
        let mut how = json!({"param": param.name});
        next.into_iter().for_each(|next| how["next"] = next.into());
        ("cursor", how)
    };
    // A number's name is a token's if the reply gives the next one as text.
    let echoed =
        |param: &Parameter| list.find(&bare(&param.name), &["string"]).filter(|_| param.arg["type"] == "string");
    let is_opaque = |param: &Parameter| param.is_token() || (echoed(param).is_some() && is_one_of(&param.name, OFFSET));
    let loose_offset = || {
        named(LOOSE_OFFSET)
            .filter(|param| param.arg["type"] == "integer" && named(SIZE).is_some() && !param.about().contains("time"))
    };
    let counts_pages = |param: &Parameter| param.about().contains("page number");
    let page = named(PAGE).or_else(|| named(OFFSET).filter(counts_pages));
    let offset = named(OFFSET).or_else(loose_offset);

    let (style, how) = if let Some(param) = named(CURSOR) {
        // `next_page` may be a link, where the parameter is not named after it.
        let next = next_cursor.filter(|path| !bare(path).ends_with("nextpage") || bare(&param.name) == "nextpage");
        cursor(&param, next.or_else(|| echoed(&param).filter(|_| list.find(names::HAS_MORE, &["boolean"]).is_some())))
    } else if let Some(param) = page.iter().chain(&offset).find(|param| is_opaque(param)) {
        cursor(param, next_cursor.or_else(|| echoed(param)))
    } else if let Some(param) = named(LAST_ID) {
        let last_id = format!("{}[-1].id", list.items.as_ref()?);
        cursor(&param, list.find("next", &["object", "string"]).is_none().then_some(last_id))
    } else if let Some(param) = page {
        let mut how = json!({"param": param.name});
        match first_page(&param, list, arguments) {
            Some(1) => {}
            first => how["first"] = first.map_or(json!("auto"), |first| json!(first)),
        }
        ("page", how)
    } else if let Some(param) = offset {
        ("offset", json!({"param": param.name}))
    } else {
        // It may as well be a filter, so it stays a flag, and only the system's own word moves it on.
        let param = named("after").filter(|_| named(SIZE).is_some() && list.items.is_some())?;
        let (style, how) = cursor(&param, None);
        return Some(start_of_pages(list, style, how, place, arguments));
    };
    arguments.take(place, how["param"].as_str().unwrap_or_default());
    // Enact goes forward only, and a system refuses both directions at once.
    arguments.take(place, "ending_before");
    Some(start_of_pages(list, style, how, place, arguments))
}

/// None where the description does not say, and the parameter can be left out to learn it.
fn first_page(param: &Parameter, list: &List, arguments: &Arguments) -> Option<u64> {
    let says = |hints: &[&str]| hints.iter().any(|hint| param.about().contains(hint));
    let is_spring = list.find("totalelements", &["integer"]).is_some() && list.find("number", &["integer"]).is_some();
    let least = arguments.bound(&param.name, "minimum");
    if says(&["1-based", "one-based", "from 1", "at 1", "从1"])
        || arguments.bound(&param.name, "default") == Some(1)
        || least == Some(1)
    {
        Some(1)
    } else if says(&["zero-based", "0-based", "(0..", "from 0", "at 0", "从0"]) {
        Some(0)
    } else if param.arg["required"] == true {
        Some(if is_spring || least == Some(0) { 0 } else { 1 })
    } else if is_one_of(&param.name, "pageno pagenum current currentpage")
        && !is_spring
        && least.is_none()
        && !says(&["default 0"])
    {
        Some(1)
    } else {
        None
    }
}

/// For a list whose description names no parameter to go on by.
fn pages_by_link(list: &List, arguments: &mut Arguments) -> Option<Map<String, Value>> {
    let has_link = list.find("link", &[]).is_some() || list.find(names::NEXT_LINK, &["string"]).is_some();
    (has_link && list.items.is_some() && arguments.usual_place == "query")
        .then(|| start_of_pages(list, "link", true.into(), "query", arguments))
}
