use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::Api;
use crate::support::*;

const COUNT: u64 = 7;
const ITEMS: &str = "{ type: array, items: { properties: { id: { type: integer } } } }";
const SIZE: &str = "limit: { type: integer, maximum: 3 }";

/// `parameters` is a YAML mapping of names to schemas, and `ITEMS` in `reply` stands for the array.
fn list(parameters: &str, reply: &str, answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Api {
    let schemas = enact_contract::yaml::parse("parameters", &format!("{{ {parameters} }}")).unwrap();
    let parameter = |(name, schema)| json!({"name": name, "in": "query", "schema": schema});
    let parameters: Value = schemas.as_object().unwrap().iter().map(parameter).collect();
    let content = format!("{{ application/json: {{ schema: {} }} }}", reply.replace("ITEMS", ITEMS));
    Api::new(
        &format!(
            "paths: {{ /things: {{ get: {{ parameters: {parameters}, responses: {{ '200': {{ content: {content} }} }} }} }} }}"
        ),
        answer,
    )
}

fn number(request: &Request, name: &str) -> Option<u64> {
    request.query(name).map(|value| value.trim_start_matches('c').parse().unwrap())
}

/// Three items from `from` on, and where the next three start.
fn three(from: u64) -> (Value, Option<u64>) {
    ((from..COUNT.min(from + 3)).map(|id| json!({"id": id})).collect(), Some(from + 3).filter(|next| *next < COUNT))
}

fn ids(output: &Output) -> Vec<u64> {
    output.success()["items"].as_array().unwrap().iter().map(|item| item["id"].as_u64().unwrap()).collect()
}

type Answer = fn(&Request) -> Reply;

#[test]
fn each_way_of_paging_gives_the_whole_list_once() {
    let ways: [(&str, &str, &str, Answer); 22] = [
        ("pages from 0, said nowhere", "page: { type: integer }", "ITEMS", |request| {
            Reply::json(three(number(request, "page").unwrap_or(0) * 3).0)
        }),
        ("pages from 1, said nowhere", "page: { type: integer, minimum: 0 }", "ITEMS", |request| {
            Reply::json(three((number(request, "page").unwrap_or(1) - 1) * 3).0)
        }),
        (
            "pages from 0, said by the reply",
            "page: { type: integer }",
            "{ properties: { content: ITEMS } }",
            |request| {
                let page = number(request, "page").unwrap_or(0);
                Reply::json(json!({"content": three(page * 3).0, "page": {"number": page}}))
            },
        ),
        ("a 404 past the end", "page: { type: integer, default: 1 }", "ITEMS", |request| {
            match number(request, "page").unwrap() {
                page @ 1..=3 => Reply::json(three((page - 1) * 3).0),
                _ => Reply::status(404),
            }
        }),
        (
            "a reply described as one item",
            "page: { type: integer, default: 1 }",
            "{ properties: { id: {} } }",
            |request| Reply::json(three((number(request, "page").unwrap() - 1) * 3).0),
        ),
        ("first and max", "first: { type: integer }, max: { type: integer }", "ITEMS", |request| {
            Reply::json(three(number(request, "first").unwrap()).0)
        }),
        (
            "startAt",
            "startAt: { type: integer }",
            "{ properties: { issues: ITEMS, names: { type: object }, total: { type: integer } } }",
            |request| Reply::json(json!({"issues": three(number(request, "startAt").unwrap()).0, "total": COUNT})),
        ),
        (
            "the last id",
            "starting_after: { type: string }",
            "{ properties: { data: ITEMS, has_more: { type: boolean } } }",
            |request| {
                let (items, next) = three(number(request, "starting_after").map_or(0, |id| id + 1));
                Reply::json(json!({"data": items, "has_more": next.is_some()}))
            },
        ),
        (
            "a continue token",
            "continue: { type: string }",
            "{ properties: { items: ITEMS, metadata: { properties: { continue: { type: string } } } } }",
            |request| {
                let (items, next) = three(number(request, "continue").unwrap_or(0));
                Reply::json(
                    json!({"items": items, "metadata": {"continue": next.map_or_default(|next| format!("c{next}"))}}),
                )
            },
        ),
        (
            "a nested cursor that is not described",
            "cursor: { type: string }",
            "{ properties: { ok: { type: boolean } } }",
            |request| {
                let (items, next) = three(number(request, "cursor").unwrap_or(0));
                Reply::json(
                    json!({"ok": true, "users": items, "response_metadata": {"next_cursor": next.map(|next| format!("c{next}"))}}),
                )
            },
        ),
        (
            "an offset that is a token",
            "offset: { type: string }",
            "{ properties: { records: ITEMS, offset: { type: string } } }",
            |request| {
                assert!(request.query("offset").is_none_or(|offset| offset.starts_with('c')));
                let (items, next) = three(number(request, "offset").unwrap_or(0));
                Reply::json(json!({"records": items, "offset": next.map(|next| format!("c{next}"))}))
            },
        ),
        (
            "a spent cursor on the last page",
            "cursor: { type: string }",
            "{ properties: { entries: ITEMS, cursor: { type: string }, has_more: { type: boolean } } }",
            |request| {
                let (items, next) = three(number(request, "cursor").unwrap_or(0));
                Reply::json(
                    json!({"entries": items, "cursor": format!("c{}", next.unwrap_or(0)), "has_more": next.is_some()}),
                )
            },
        ),
        ("a Link header that is not described", "after: { type: string }", "ITEMS", |request| {
            let (items, next) = three(number(request, "after").unwrap_or(0));
            Reply::json(items)
                .header("link", next.map_or_default(|next| format!("</things?after=c{next}>; rel=\"next\"")))
        }),
        ("a link onward even from the last page", "cursor: { type: string }", "ITEMS", |request| {
            let from = number(request, "cursor").unwrap_or(0);
            let (items, next) = three(from);
            Reply::json(items)
                .header("link", format!("</things?cursor=c{}>; rel=\"next\"; results=\"{}\"", from + 3, next.is_some()))
        }),
        (
            "a link in the body, and no parameter",
            "q: { type: string }",
            "{ properties: { values: ITEMS, next: { type: string } } }",
            |request| {
                let (items, next) = three(number(request, "ctx").unwrap_or(0));
                Reply::json(
                    json!({"values": items, "next": next.map(|next| format!("https://elsewhere.example/things?ctx={next}"))}),
                )
            },
        ),
        ("a total that is only the page's", "page: { type: integer, default: 1 }", "ITEMS", |request| {
            let items = three((number(request, "page").unwrap() - 1) * 3).0;
            Reply::json(items.clone()).header("x-total-count", items.as_array().unwrap().len())
        }),
        ("an offset from 1", "startIndex: { type: integer }", "{ properties: { Resources: ITEMS } }", |request| {
            let start = number(request, "startIndex").unwrap().max(1);
            Reply::json(json!({"startIndex": start, "Resources": three(start - 1).0}))
        }),
        (
            "a cursor named as its parameter",
            "after: { type: string }",
            "{ properties: { results: ITEMS } }",
            |request| {
                let (items, next) = three(number(request, "after").unwrap_or(0));
                Reply::json(
                    json!({"results": items, "paging": next.map(|next| json!({"next": {"after": format!("c{next}")}}))}),
                )
            },
        ),
        ("an empty page among counted ones", "page: { type: integer, default: 1 }", "ITEMS", |request| {
            let from = [0, COUNT, 3, 6][number(request, "page").unwrap() as usize - 1];
            Reply::json(three(from).0).header("x-total-pages", 4)
        }),
        ("a page number that is needed, though described as optional", "page: { type: integer }", "ITEMS", |request| {
            number(request, "page")
                .filter(|page| *page > 0)
                .map_or(Reply::status(400), |page| Reply::json(three((page - 1) * 3).0))
        }),
        ("the same, from 0", "page: { type: integer }", "ITEMS", |request| {
            number(request, "page").map_or(Reply::status(400), |page| Reply::json(three(page * 3).0))
        }),
        (
            "a last page that counts from 0",
            "page: { type: integer, description: Zero-based }",
            "{ properties: { data: ITEMS } }",
            |request| Reply::json(json!({"data": three(number(request, "page").unwrap() * 3).0, "last_page": 2})),
        ),
    ];
    for (way, parameters, reply, answer) in ways {
        let api = list(&format!("{parameters}, {SIZE}"), reply, answer);
        let whole = api.call("GET /things", "");
        assert_eq!(
            (ids(&whole), &whole.envelope()["meta"]["incomplete"]),
            (Vec::from_iter(0..COUNT), &Value::Null),
            "{way}"
        );
        // Resumed after every page, too.
        let (mut gathered, mut flags) = (Vec::new(), Some("--max-pages 1".to_owned()));
        while let Some(given) = flags {
            let part = api.call("GET /things", &given);
            gathered.extend(ids(&part));
            assert!(
                gathered.len() <= COUNT as usize && part.envelope()["meta"]["warnings"].is_null(),
                "{way}: {}",
                part.stdout
            );
            flags = part.envelope()["meta"]["cursor"].as_str().map(|cursor| format!("--max-pages 1 --cursor {cursor}"));
        }
        assert_eq!(gathered, Vec::from_iter(0..COUNT), "{way}");
    }
}

#[test]
fn a_later_page_that_is_no_page_keeps_the_items_and_a_cursor_that_tries_it_again() {
    let faults: [fn() -> Reply; 7] = [
        || Reply::json(json!({"error": "the index is being rebuilt"})),
        || Reply::json(json!({"items": [], "errors": [{"message": "timeout"}]})),
        || Reply::json(json!({"code": 500, "msg": "busy"})),
        || Reply::status(200),
        || Reply::new(202, "application/json", "{}"),
        || Reply::new(200, "text/plain", "upstream is restarting"),
        || Reply::status(404),
    ];
    let fault = Arc::new(Mutex::new(None::<fn() -> Reply>));
    let armed = fault.clone();
    let api = list(
        "cursor: { type: string }",
        "{ properties: { items: ITEMS, next_cursor: { type: string } } }",
        move |request| {
            let (items, next) = three(number(request, "cursor").unwrap_or(0));
            match *armed.lock().unwrap() {
                Some(fault) if request.query("cursor").is_some() => fault(),
                _ => Reply::json(json!({"items": items, "next_cursor": next.map(|next| format!("c{next}"))})),
            }
        },
    );
    for reply in faults {
        *fault.lock().unwrap() = Some(reply);
        let stopped = api.call("GET /things", "");
        let meta = &stopped.envelope()["meta"];
        assert_eq!((ids(&stopped), &meta["incomplete"]), (vec![0, 1, 2], &json!(true)), "{}", stopped.stdout);
        assert!(meta["warnings"][0].as_str().unwrap().contains("tries that page again"));
        let resume = format!("--cursor {}", meta["cursor"].as_str().unwrap());
        assert_ne!(api.call("GET /things", &resume).exit, 0);
        *fault.lock().unwrap() = None;
        assert_eq!(ids(&api.call("GET /things", &resume)), [3, 4, 5, 6]);
    }
}

#[test]
fn a_list_that_the_system_itself_calls_short_is_incomplete() {
    let reply = "{ properties: { items: ITEMS, total: { type: integer } } }";
    let api = list("offset: { type: integer }, q: { type: string }", reply, |request| {
        let items = three(number(request, "offset").unwrap()).0;
        Reply::json(match request.query("q").unwrap().as_str() {
            "short" => json!({"items": items, "total": 20}),
            "partial" => json!({"items": items, "total": COUNT, "incomplete_results": true}),
            _ => json!({"error": "no such index"}),
        })
    });
    for (query, why) in
        [("short", "counts 20 items, but its list ended after 7"), ("partial", "results are incomplete")]
    {
        let listed = api.call("GET /things", &format!("--q {query}"));
        let meta = &listed.envelope()["meta"];
        assert!(
            ids(&listed).len() == 7 && meta["incomplete"] == true && meta["warnings"].to_string().contains(why),
            "{meta}"
        );
    }
    assert!(
        api.call("GET /things", "--q broken").failure(1, "system_error")["message"]
            .to_string()
            .contains("no such index")
    );
}

#[test]
fn a_cursor_skips_nothing_after_the_items_before_it_have_gone_or_says_that_it_may() {
    let open = Arc::new(Mutex::new(Vec::from_iter(0..COUNT)));
    let listed = open.clone();
    let api = list(&format!("offset: {{ type: integer }}, {SIZE}"), "ITEMS", move |request| {
        let (open, from) = (listed.lock().unwrap(), number(request, "offset").unwrap() as usize);
        Reply::json(open.iter().skip(from).take(3).map(|id| json!({"id": id})).collect())
    });
    let first = api.call("GET /things", "--limit 3");
    let resume = format!("--cursor {}", first.envelope()["meta"]["cursor"].as_str().unwrap());
    for (gone, is_warned) in [(1, false), (2, true), (0, true)] {
        open.lock().unwrap().retain(|id| *id != gone);
        let rest = api.call("GET /things", &resume);
        assert!(ids(&rest).ends_with(&[3, 4, 5, 6]), "{}", rest.stdout);
        assert_eq!(rest.stdout.contains("may be skipped or repeated"), is_warned, "{}", rest.stdout);
    }
}

#[test]
fn a_reply_that_shows_signs_of_more_says_so_without_any_pages() {
    let commands = "
  get: { summary: S, args: { kind: { positional: true } }, request: 'GET /{kind}' }
  items: { summary: S, args: { kind: { positional: true } }, request: 'GET /{kind}', output: .body.items }
  first: { summary: S, args: { kind: { positional: true } }, request: 'GET /{kind}', output: '.body.items[0]' }
  find: { summary: S, args: { kind: { positional: true } }, request: 'POST /{kind}' }";
    let (home, _system) = shop(commands, |request| match request.target.as_str() {
        "/link" => Reply::json(json!([1])).header("link", "</link?page=2>; rel=\"next\""),
        "/header" => Reply::json(json!([1])).header("x-total-count", 2),
        "/flag" => Reply::json(json!({"items": [1], "hasMore": true})),
        "/token" => Reply::json(json!({"data": {"rows": [1], "nextPageToken": "abc"}})),
        "/total" => Reply::json(json!({"items": [1], "meta": {"total": 9}})),
        "/whole" => Reply::json(json!({"items": [1], "total": 1, "next": null, "has_more": false})),
        _ => Reply::json(json!({"id": 4, "lines": [1], "total": 950, "next": "/chapters/5"})),
    });
    let is_incomplete = |line: &str| home.json(&format!("shop {line}")).envelope()["meta"]["incomplete"] == true;
    for line in ["get link", "get header", "get flag", "get token", "get total", "items flag", "find flag --confirm"] {
        assert!(is_incomplete(line), "{line}");
    }
    for line in ["get whole", "get invoice", "first flag"] {
        assert!(!is_incomplete(line), "{line}");
    }
}

#[test]
fn what_stands_beside_the_items_is_kept() {
    let api = list("offset: { type: integer }", "{ properties: { data: ITEMS, included: ITEMS } }", |request| {
        let from = number(request, "offset").unwrap();
        Reply::json(
            json!({"data": three(from).0, "included": [{"id": "shared"}, {"id": from / 6}], "currency": "NOK", "offset": from}),
        )
    });
    let data = api.call("GET /things", "").success();
    assert_eq!(data["included"], json!([{"id": "shared"}, {"id": 0}, {"id": 1}]));
    assert_eq!(Vec::from_iter(data.as_object().unwrap().keys()), ["items", "included", "currency"]);
}

#[test]
fn a_list_with_a_limit_and_no_way_on_warns_when_it_is_full() {
    let api = list("limit: { type: integer, default: 3 }", "ITEMS", |_| Reply::json(three(0).0));
    assert!(api.call("GET /things", "").stdout.contains("the list may go on"));
    assert!(!api.call("GET /things", "--arg-limit 10").stdout.contains("the list may go on"));
}

#[test]
fn a_guess_never_overrules_what_a_manifest_states() {
    let commands = "
  faceted: { summary: S, request: GET /faceted, pages: { items: .body.items, cursor: { param: c, next: .body.next } } }
  promised: { summary: S, request: GET /promised, pages: { items: .body.items, page: { param: page }, more: .body.again } }
  counted: { summary: S, request: GET /counted, pages: { items: .body.errors, page: { param: page }, total: .body.total } }
  readings: { summary: S, request: GET /readings, pages: {} }";
    let (home, _system) = shop(commands, |request| match request.target.as_str() {
        "/faceted" => {
            Reply::json(json!({"items": [{"id": 1}], "next": "c2", "facets": {"values": ["a"], "has_more": false}}))
        }
        "/faceted?c=c2" => Reply::json(json!({"items": [{"id": 2}]})),
        "/promised?page=1" => Reply::json(json!({"items": [{"id": 1}], "again": true})),
        "/counted?page=1" => Reply::json(json!({"errors": [{"id": 1}], "total": 1})),
        "/readings" => {
            Reply::json((0..3).map(|n| json!({"n": n, "at": format!("{:?}", std::time::Instant::now())})).collect())
        }
        _ => Reply::status(404),
    });
    assert_eq!(ids(&home.json("shop faceted")), [1, 2]);
    assert_eq!(home.json("shop promised").envelope()["meta"]["incomplete"], true);
    assert!(!home.json("shop counted").stdout.contains("incomplete"));
    let cursor = home.json("shop readings --limit 2").envelope()["meta"]["cursor"].clone();
    assert_eq!(home.ok(&format!("shop readings --cursor {cursor}"))["items"][0]["n"], 2);
}
