//! What an operation answers with: a file, a list that pages, or failure inside HTTP 200.

use enact_contract::args::kebab;
use enact_contract::risk::Effect;
use serde_json::{Map, Value, json};

use super::Description;
use super::arguments::Arguments;
use super::operation::Operation;
use super::schema::Flat;

/// Names are compared in lower case, without their separators.
const PAGE: &str = "page pagenum pagenumber pageno pageindex currentpage current";
const OFFSET: &str = "offset skip startat startindex";
const CURSOR: &str = "cursor pagetoken nexttoken nextpagetoken continuationtoken marker continue startingtoken";
const SIZE: &str = "limit perpage pagesize size maxresults pagelimit top count";
const NEXT: &str = "nextcursor nextpagetoken nexttoken nextmarker continuationtoken nextcontinuationtoken xnextcursor xnextpagetoken cursor continue";
const TOTAL: &str = "total totalcount totalelements totalitems totalresults";
const ITEMS: &str = "items list data records results rows content values";
const WRAPPERS: &str = "data result";
/// What may stand beside a list and be lost with no harm.
const BOOKKEEPING: &str = "ok success code errcode errno ret msg message errmsg status object kind apiversion count next prev previous hasmore more first last \
    links meta metadata pagination paging pageable sort pages totalpages number numberofelements empty url odatanextlink odatacount odatacontext requestid incompleteresults";
const COLUMNS: [&str; 14] = [
    "id",
    "number",
    "name",
    "fullname",
    "login",
    "username",
    "title",
    "key",
    "tagname",
    "path",
    "type",
    "state",
    "status",
    "updatedat",
];

fn bare(name: &str) -> String {
    kebab(name).replace('-', "")
}

fn is_one_of(name: &str, names: &str) -> bool {
    let name = bare(name);
    names.split(' ').any(|known| known == name)
}

pub fn is_page_size(name: &str) -> bool {
    is_one_of(name, "limit perpage pagesize maxresults")
}

fn member(path: &str, name: &str) -> String {
    if name.bytes().all(|b| b.is_ascii_alphabetic() || b == b'_') {
        format!("{path}.{name}")
    } else {
        format!("{path}[{}]", json!(name))
    }
}

struct Success<'a> {
    response: &'a Value,
    kinds: Vec<&'a str>,
    body: Flat<'a>,
}

fn success<'a>(description: &'a Description, operation: &Operation<'a>) -> Success<'a> {
    let responses = operation.source["responses"].as_object().into_iter().flatten();
    let response = description.resolve(
        responses
            .filter(|(status, _)| status.starts_with('2'))
            .min_by_key(|(status, _)| *status)
            .map_or(&Value::Null, |found| found.1),
    );
    let content: Vec<(&String, &Value)> = response["content"].as_object().into_iter().flatten().collect();
    let produced = operation
        .source
        .get("produces")
        .unwrap_or(&description.root["produces"])
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str);
    let media =
        content.iter().find(|(kind, _)| kind.contains("json")).or(content.first()).map_or(response, |(_, media)| media);
    Success {
        response,
        kinds: content.iter().map(|(kind, _)| kind.as_str()).chain(produced).collect(),
        body: description.flatten(&[&media["schema"]]),
    }
}

/// The command's keys that say what to do with the reply. Paging takes its parameters from `arguments`.
pub fn shape(
    description: &Description,
    operation: &Operation,
    effect: Effect,
    arguments: &mut Arguments,
) -> Map<String, Value> {
    let reply = success(description, operation);
    let is_data = |kind: &&str| {
        kind.contains("json")
            || kind.contains("xml")
            || kind.contains("yaml")
            || kind.starts_with("text/")
            || *kind == "*/*"
    };
    // Descriptions often leave a file's reply undescribed.
    let names_a_file = ["/archive", "/download", "/zipball", "/tarball"]
        .iter()
        .any(|word| operation.path.split("/{").any(|part| part.ends_with(word)));
    let is_undescribed = reply.body.kind.is_none() && effect == Effect::Read;
    let is_file = (names_a_file && is_undescribed)
        || reply.body.is_binary()
        || (!reply.kinds.is_empty()
            && !reply.kinds.iter().any(is_data)
            && reply.body.properties.is_empty()
            && reply.body.kind != Some("array"));
    let link = reply.body.properties.keys().find(|name| is_one_of(name, "browserdownloadurl downloadurl"));
    let mut keys = Map::new();
    match effect {
        Effect::Read if operation.is_link_download => {
            drop(keys.insert("download".into(), json!({"link": link.map(|link| member(".body", link))})))
        }
        Effect::Read if is_file && operation.method != "HEAD" => drop(keys.insert("download".into(), true.into())),
        Effect::Write if is_file => {
            arguments.unsupported.push("saving the file that it answers with, since it is a write".into());
            keys.insert("reply".into(), "any".into());
        }
        _ if reply.kinds.iter().all(|kind| kind.starts_with("text/html")) && !reply.kinds.is_empty() => {
            drop(keys.insert("reply".into(), "text".into()))
        }
        Effect::Read => keys.extend(list(description, &reply, arguments)),
        Effect::Write => {}
    }
    keys
}

/// Whether a GET's reply links to a file, which earns it a second command that downloads the file.
pub fn links_to_file(description: &Description, operation: &Operation) -> bool {
    operation.method == "GET"
        && success(description, operation)
            .body
            .properties
            .keys()
            .any(|name| is_one_of(name, "browserdownloadurl downloadurl"))
}

/// The path to a reply's items, their schemas, and the members beside them with their paths.
type Listed<'a> = (String, Vec<&'a Value>, Vec<(String, &'a str)>);

fn find_items<'a>(description: &'a Description, body: &Flat<'a>, path: &str) -> Option<Listed<'a>> {
    if body.kind == Some("array") {
        return Some((path.to_owned(), body.items.clone(), Vec::new()));
    }
    let is_bookkeeping =
        |name: &str| [BOOKKEEPING, PAGE, OFFSET, SIZE, NEXT, TOTAL, CURSOR].iter().any(|names| is_one_of(name, names));
    let mut substance = body.properties.iter().filter(|(name, _)| !is_bookkeeping(name));
    let (name, schemas) = substance.next().filter(|_| substance.next().is_none())?;
    let (inner, at) = (description.flatten(schemas), member(path, name));
    let (items, schemas, mut beside) = match inner.kind {
        None if is_one_of(name, ITEMS) && !is_one_of(name, WRAPPERS) => (at, Vec::new(), Vec::new()),
        Some("object") if !is_one_of(name, WRAPPERS) || path != ".body" => return None,
        _ => find_items(description, &inner, &at)?,
    };
    for (name, schemas) in body.properties.iter().filter(|(name, _)| is_bookkeeping(name)) {
        beside.push((member(path, name), name));
        beside.extend(
            description.flatten(schemas).properties.keys().map(|inner| (member(&member(path, name), inner), *inner)),
        );
    }
    Some((items, schemas, beside))
}

fn list(description: &Description, reply: &Success, arguments: &mut Arguments) -> Map<String, Value> {
    let mut keys = Map::new();
    let Some((items, item, beside)) = find_items(description, &reply.body, ".body") else { return keys };
    let headers: Vec<&String> =
        reply.response["headers"].as_object().into_iter().flatten().map(|(name, _)| name).collect();
    let header = |names: &str| {
        headers.iter().find(|name| is_one_of(name, names)).map(|name| format!(".headers[\"{}\"]", name.to_lowercase()))
    };
    // The earlier a name is listed, the surer its meaning.
    let in_reply = |names: &str| {
        names
            .split(' ')
            .find_map(|known| beside.iter().find(|(_, name)| bare(name) == known).map(|(path, _)| path.clone()))
    };
    let paging = ["query", "body"].into_iter().find_map(|place| {
        let args = arguments.in_place(place);
        let named = |names: &str| {
            names.split(' ').find_map(|known| {
                args.iter().find(|(name, arg)| bare(name) == known && arg["type"] != "boolean").cloned()
            })
        };
        let is_count = |(_, arg): &(String, Value)| {
            arg["type"] != "string"
                || arg["description"].as_str().is_none_or(|about| !about.to_lowercase().contains("token"))
        };
        let (key, param, style) =
            if let Some(((param, _), next)) = named(CURSOR).zip(in_reply(NEXT).or_else(|| header(NEXT))) {
                ("cursor", param.clone(), json!({"param": param, "next": next}))
            } else if let Some((param, arg)) = named(PAGE).filter(is_count) {
                let about = arg["description"].as_str().unwrap_or_default().to_lowercase();
                let from_zero = ["default 0)", "zero-based", "0-based", "(0..", "from 0", "从0"]
                    .iter()
                    .any(|hint| about.contains(hint));
                (
                    "page",
                    param.clone(),
                    if from_zero { json!({"param": param, "first": 0}) } else { json!({"param": param}) },
                )
            } else {
                named(OFFSET).filter(is_count).map(|(param, _)| ("offset", param.clone(), json!({"param": param})))?
            };
        Some((place, key, param, style, named(SIZE).map(|(name, _)| name)))
    });
    if let Some((place, key, param, style, size)) = paging {
        let mut pages = Map::new();
        pages.extend((items != ".body").then(|| ("items".to_owned(), json!(items))));
        pages.insert(key.into(), style);
        arguments.take(place, &param);
        if let Some(size) = size {
            pages.insert("size".into(), json!({"param": size, "max": arguments.largest(&size).unwrap_or(50).min(200)}));
            arguments.take(place, &size);
        }
        // Many systems send this header without saying so, and its absence does no harm.
        let usual = || (key != "cursor" && items == ".body").then(|| ".headers[\"x-total-count\"]".to_owned());
        pages.extend(
            in_reply(TOTAL)
                .or_else(|| header("xtotalcount totalcount"))
                .or_else(usual)
                .map(|total| ("total".to_owned(), json!(total))),
        );
        pages.extend((place != arguments.usual_place).then(|| ("in".to_owned(), json!(place))));
        keys.insert("pages".into(), pages.into());
    }
    let members = description.flatten(&item).properties;
    let columns: Vec<&&str> =
        COLUMNS.iter().filter_map(|column| members.keys().find(|name| bare(name) == *column)).take(6).collect();
    if columns.len() >= 2 && (items == ".body" || keys.contains_key("pages")) {
        keys.insert("columns".into(), json!(columns));
    }
    keys
}

/// The rule for failure inside HTTP 200, if most replies come in one envelope; and a note that says so.
pub fn error_rules(description: &Description, operations: &[Operation]) -> Option<(Value, String)> {
    let bodies: Vec<Flat> = operations
        .iter()
        .step_by(operations.len() / 300 + 1)
        .map(|operation| success(description, operation).body)
        .filter(|body| !body.properties.is_empty())
        .collect();
    let common = |names: &str| {
        let mut candidates =
            bodies.iter().flat_map(|body| &body.properties).filter(|(name, _)| is_one_of(name, names)).take(20);
        candidates.find(|(name, _)| {
            bodies.iter().filter(|body| body.properties.contains_key(*name)).count() * 2 > bodies.len()
        })
    };
    let message = common("msg errmsg errormsg message errormessage error").map(|(name, _)| member(".body", name));
    let flag = common("success ok").filter(|(_, schemas)| description.flatten(schemas).kind == Some("boolean"));
    let code = common("errcode errno errorcode code ret retcode").filter(|_| message.is_some());
    let (when, meaning) = match (flag, code) {
        (Some((name, _)), _) => (format!("{} == false", member(".body", name)), format!("`{name}` is false")),
        (_, Some((name, _))) => {
            let when =
                format!(r#"({} // 0) | tostring | test("^(0+|200|ok|success)$"; "i") | not"#, member(".body", name));
            (when, format!("`{name}` is other than 0, 200, ok or success"))
        }
        _ => return None,
    };
    let mut rule = json!({"when": when});
    message.into_iter().for_each(|message| rule["message"] = message.into());
    Some((json!([rule]), format!("a reply counts as a failure when {meaning}; check `errors` in plugin.yaml")))
}
