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
            let reply = Reply { status: 200, headers, body: Ok(RawJson::of(&body)), error_event: None };
            pager.take(&reply, &scope.seeing(&reply).unwrap()).unwrap();
        }
        assert!(pager.items.len() <= bounds.0 as usize && pager.pages <= bounds.1);
        items.extend(pager.items.iter().map(Json::text));
        resume = pager.rest().map(|position| RawJson::of(position).read().unwrap());
        if resume.is_none() {
            return (items, !pager.gaps.is_empty());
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
    let pages = r#"filter: '.item | endswith("/") | not', walk: { arg: dir, into: '.item | select(endswith("/"))' }"#;
    let found = gather(pages, (1, 2), |query| (json!({"list": tree[query.get("dir").text()]}), Vec::new()));
    assert_eq!(found.0, ["/x", "/a/y", "/a/c/z"]);
}
