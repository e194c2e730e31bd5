use serde_json::{Value, json};

use crate::support::*;

const LIST: &str = "
  list:
    summary: List
    args: { state: { type: string } }
    request: GET /items
    pages: { link: true, size: { param: limit, max: 50 }, total: '.headers[\"x-total-count\"]' }
";

/// 120 items, with links that lead to `elsewhere`.
fn pages(elsewhere: String) -> impl Fn(&Request) -> Reply {
    move |request| {
        let number = |name| request.query(name).map(|text| text.parse::<usize>().unwrap());
        let (page, limit) = (number("page").unwrap_or(1), number("limit").unwrap());
        let reply = Reply::json(((page - 1) * limit..120.min(page * limit)).map(|id| json!({"id": id})).collect())
            .header("x-total-count", 120);
        if page * limit < 120 {
            reply.header("link", format!("<{elsewhere}/admin?page={}&limit={limit}>; rel=\"next\"", page + 1))
        } else {
            reply
        }
    }
}

fn ids(output: &Output) -> Vec<u64> {
    output.success()["items"].as_array().unwrap().iter().map(|item| item["id"].as_u64().unwrap()).collect()
}

#[test]
fn a_list_that_stops_says_so_and_resumes_with_no_gap_or_repeat() {
    let elsewhere = System::new(echo);
    let (home, system) = shop(LIST, pages(elsewhere.url.clone()));
    let first = home.json("shop list --limit 70 --fields id");
    assert!(first.next(0).ends_with(" --fields=id"));
    let meta = first.envelope()["meta"].clone();
    assert_eq!((&meta["total"], &meta["incomplete"], &meta["pages_scanned"]), (&json!(120), &json!(true), &json!(2)));
    let rest = home.json(&first.next(0));
    assert_eq!([ids(&first), ids(&rest)].concat(), (0..120).collect::<Vec<_>>());
    assert_eq!(rest.envelope()["meta"]["incomplete"], Value::Null);
    assert_eq!(ids(&home.json("shop list")).len(), 50);
    assert_eq!(home.json("shop list --limit 1000 --max-pages 1").envelope()["meta"]["incomplete"], true);
    assert!(system.lines().iter().all(|line| line.starts_with("GET /items?")) && elsewhere.lines().is_empty());
}

#[test]
fn a_cursor_is_good_for_its_own_list_alone() {
    let (home, _system) = shop(LIST, pages(String::new()));
    let cursor = home.json("shop list").envelope()["meta"]["cursor"].as_str().unwrap().to_owned();
    for flags in [
        format!("--state open --cursor {cursor}"),
        format!("--cursor {cursor}A"),
        "--cursor http://example.com/".into(),
        "--limit 1001".into(),
    ] {
        home.json(&format!("shop list {flags}")).failure(2, "invalid_argument");
    }
}

#[test]
fn a_repeated_cursor_ends_the_list_and_says_why() {
    let commands = "\n  list:\n    summary: List\n    request: GET /items\n    pages: { items: .body.items, cursor: { param: after, next: .body.next } }\n";
    let (home, system) =
        shop(commands, |request| Reply::json(json!({"items": [{"id": request.target.len()}], "next": "same"})));
    let meta = home.json("shop list").envelope()["meta"].clone();
    assert_eq!((&meta["incomplete"], system.lines().len()), (&json!(true), 2));
    assert!(meta["warnings"][0].as_str().unwrap().contains("repeated a page or a cursor"));
}
