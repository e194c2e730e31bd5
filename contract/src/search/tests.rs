use serde_json::json;

use super::{Index, about, terms_of};
use crate::args::Arg;
use crate::usage::Usage;

/// Each line is `name | summary | stored text`. Equal commands keep this order, so tests put the wrong one first.
fn index(lines: &[&str]) -> Index {
    Index::new(lines.iter().map(|line| {
        let mut parts = line.split(" | ");
        std::array::from_fn(|_| parts.next().unwrap_or_default())
    }))
}

fn found(lines: &[&str], query: &str) -> Vec<usize> {
    index(lines).search(query, 8, |_| true).commands
}

#[track_caller]
fn assert_first(lines: &[&str], cases: &[(&str, usize)]) {
    for (query, expected) in cases {
        assert_eq!(found(lines, query).first(), Some(expected), "{query}");
    }
}

const ISSUES: [&str; 7] = [
    "forge issue delete-labels | Remove an issue's labels | DELETE /issues/{id}/labels",
    "forge issue create-comment | Add a comment to an issue | POST /issues/{id}/comments",
    "forge issue list-comments | List an issue's comments | GET /issues/{id}/comments",
    "forge issue delete | Delete an issue | DELETE /issues/{id}",
    "forge issue create | Create an issue | POST /issues",
    "forge issue get | Get an issue | GET /issues/{id}",
    "forge issue list | List issues | GET /issues",
];

#[test]
fn either_language_finds_a_command_described_in_the_other() {
    let others = ["admin user delete | 删除用户", "admin menu get-tree | 获取用户动态路由"];
    assert_first(
        &[&ISSUES[..], &others].concat(),
        &[("创建一个工单", 4), ("查看工单的评论", 2), ("remove a user", 7), ("删除用户", 7), ("动态路由", 8)],
    );
}

#[test]
fn the_verb_picks_the_kind_of_action() {
    assert_first(
        &ISSUES,
        &[("open a new issue", 4), ("how do I get rid of an issue", 3), ("issue create", 4), ("what issues exist", 6)],
    );
}

#[test]
fn a_plural_asks_for_the_list() {
    assert_first(&ISSUES, &[("show the issue", 5), ("show the issues", 6), ("issues", 6)]);
}

#[test]
fn a_noun_that_opens_a_task_is_its_verb() {
    assert_first(&ISSUES, &[("comment on an issue", 1), ("read the comments on an issue", 2)]);
}

#[test]
fn a_verb_and_its_particle_may_stand_apart() {
    assert_first(&ISSUES, &[("take the ticket down", 3)]);
}

#[test]
fn un_undoes_a_verb() {
    let lines = ["forge star update | Star it | PUT /stars/{id}", "forge star delete | Drop it | DELETE /stars/{id}"];
    assert_first(&lines, &[("star this", 0), ("unstar this", 1)]);
}

#[test]
fn a_value_that_an_update_sets_is_something_it_does() {
    let stored = |request: &str, flag: &str, schema: serde_json::Value| {
        let args = vec![Arg::new(flag, schema.as_object().unwrap().clone())];
        about(&Usage { requests: vec![request.to_owned()], args, ..Usage::default() })
    };
    let state = json!({"enum": ["open", "closed"]});
    let lines = [
        "forge issue update-lock | Lock an issue | PUT /issues/{id}/lock".to_owned(),
        format!("forge issue list | List issues | {}", stored("GET /issues", "state", state.clone())),
        format!("forge issue update | Update an issue | {}", stored("PATCH /issues/{id}", "state", state)),
        format!("forge repo update | Update it | {}", stored("PATCH /repo", "archived", json!({"type": "boolean"}))),
    ];
    assert_first(
        &lines.each_ref().map(String::as_str),
        &[("close an issue", 2), ("list closed issues", 1), ("archive it", 3)],
    );
}

#[test]
fn text_that_an_older_version_stored_is_still_understood() {
    let lines = [
        "shop order get | One order | GET /orders/{id} Includes its courier.\nSee the guide. expand",
        "shop order update | One order | PATCH /orders/{id} Takes effect at once. due-date courier",
    ];
    assert_first(&lines, &[("change the courier of an order", 1), ("see the courier", 0)]);
}

#[test]
fn a_path_that_runs_words_together_is_found_by_each_spelling() {
    let lines = [
        "cloud volume list | List volumes | GET /volumes",
        "cloud persistentvolumeclaim list | List PersistentVolumeClaim objects | GET /persistentvolumeclaims",
        "cloud log create | Add a log | POST /logs",
        "cloud worklog create | Add a worklog | POST /worklogs",
    ];
    assert_first(
        &lines,
        &[("list volume claims", 1), ("list persistentvolumeclaims", 1), ("list PVCs", 1), ("log some work", 3)],
    );
}

#[test]
fn a_parent_that_the_task_does_not_name_counts_against_a_command() {
    let lines = ["forge key list-a | List keys | GET /teams/{id}/keys", "forge key list-b | List keys | GET /keys"];
    assert_first(&lines, &[("list keys", 1), ("list a team's keys", 0)]);
}

#[test]
fn the_plugin_with_more_on_a_subject_comes_first() {
    let lines = [&["other issue get | Get an issue | GET /issues/{id}"], &ISSUES[..]].concat();
    assert_first(&lines, &[("get an issue", 6)]);
}

#[test]
fn naming_a_plugin_prefers_its_commands() {
    let lines = [&ISSUES[..], &["tracker issue get | Get an issue | GET /issues/{id}"]].concat();
    assert_first(&lines, &[("get an issue in tracker", 7)]);
}

#[test]
fn deprecated_and_early_versions_come_later() {
    let lines = [
        "cloud job list-a | List jobs (deprecated) | GET /v0/jobs",
        "cloud job list-b | List jobs | GET /v2beta1/jobs",
        "cloud job list-c | List jobs | GET /v1/jobs",
    ];
    assert_first(&lines, &[("list jobs", 2)]);
}

#[test]
fn a_command_written_by_hand_is_known_by_its_name() {
    let lines = [
        "app status | Show how a release stands | GET /job/{job} GET /job/{job}/deployment",
        "app rollback | Return to an earlier version | GET /job/{job} POST /job/{job}/revert",
        "login | Sign in to a gateway",
    ];
    assert_first(&lines, &[("roll the app back", 1), ("log in", 2)]);
}

#[test]
fn only_allowed_commands_are_found() {
    assert_eq!(index(&ISSUES).search("delete an issue", 1, |command| command == 6).commands, [6]);
}

#[test]
fn it_says_when_it_is_unsure() {
    let is_sure = |query| index(&ISSUES).search(query, 8, |_| true).is_sure;
    assert!(is_sure("create an issue"));
    assert!(!is_sure("delete a zebra"));
    assert!(!is_sure("rename the labels"));
}

#[test]
fn a_query_with_nothing_known_finds_nothing() {
    for query in ["", "the zebra", "the", "的", "İ ß 🙂 --", &"斑".repeat(10_000)] {
        assert!(found(&ISSUES, query).is_empty(), "{query}");
    }
    assert!(found(&[], "create an issue").is_empty());
}

#[test]
fn a_texts_terms_are_stems_and_pairs() {
    assert_eq!(Vec::from_iter(terms_of("the archivedRepos 已归档")), ["archiv", "repo", "已归", "归档"]);
}

proptest::proptest! {
    #[test]
    fn any_text_can_be_indexed_and_searched(words in "(get|Up|s|é|İ|K|删除|单|/|-| |a|work|log){0,12}") {
        let line = format!("a b {words} | {words} | POST /{words}");
        found(&[&line], &words);
    }
}
