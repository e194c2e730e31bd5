//! Notes, and whom they reach.

use serde_json::{Value, json};

use crate::support::*;

pub const NOTE: &str = "note add --command 'shop get' --error not_found";

pub fn missing_nine(request: &Request) -> Reply {
    if request.target.ends_with("/9") { Reply::status(404) } else { echo(request) }
}

fn notes(home: &Home) -> Value {
    home.json("shop get 9").envelope()["meta"]["notes"].clone()
}

#[test]
fn a_note_is_suggested_once_masked_and_brought_back_by_the_same_failure() {
    let (home, _system) = shop(SHOP, missing_nine);
    let struggle = || {
        (0..2).for_each(|_| drop(home.json("shop get 9").failure(1, "not_found")));
        home.json("shop get 1")
    };
    let suggested = struggle().next(0);
    assert_eq!(suggested, format!("{NOTE} --help"));
    home.ok(&suggested);
    assert_eq!(struggle().envelope()["meta"]["next"], Value::Null);

    home.json("note add --command 'shop gte' --error not_found --problem One --fix Two").failure(2, "unknown_command");
    home.json("note add --command 'shop get' --error 404 --problem One --fix Two").failure(2, "invalid_argument");
    home.ok(&format!("{NOTE} --problem 'Archived items are hidden.' --fix 'Ask with token=abc123'"));
    assert_eq!(notes(&home), json!([{"from": "you", "text": "Archived items are hidden: Ask with token=[masked]"}]));
    assert_eq!(home.json("shop get").envelope()["meta"]["notes"], Value::Null);
    assert_eq!(home.ok("proposal list")["items"], json!([]));
    assert_eq!(home.ok("note search archive")["items"][0]["from"], "you");
    // That was its second hit.
    assert_eq!(home.ok("proposal list")["items"][0]["state"], "open");
    assert!(home.human("shop get 9").stderr.contains("note from you: Archived"));

    home.ok(&format!("note remove {}", home.ok("note list")["items"][0]["id"]));
    assert!(notes(&home).is_null() && home.ok("proposal list")["items"] == json!([]));
}

#[test]
fn a_note_made_offline_arrives_and_reaches_nobody_else_until_it_is_approved() {
    let mut team = Team::start(TWO_ENVIRONMENTS, missing_nine);
    team.with_plugin(SHOP);
    let [ann, bob, mia] =
        [("ann", ""), ("bob", ""), ("mia", "--group platform")].map(|(user, rights)| team.member(user, rights));
    team.server = None;
    assert!(ann.json(&format!("{NOTE} --problem 'Archived items are hidden' --fix 'Restore it'")).envelope()["meta"]["warnings"].is_array());
    team.server = Some(team.serve("data", team.port()).0);
    assert_eq!(ann.ok("note list")["items"][0]["fix"], "Restore it");

    bob.ok(&format!("{NOTE} --problem 'Ids start at ten' --fix 'Add ten'"));
    assert_eq!(mia.ok("proposal list")["items"], json!([]), "unlike notes make no crowd");
    bob.ok(&format!("{NOTE} --problem 'The item was archived' --fix 'Have it restored'"));
    let proposal = mia.ok("proposal list")["items"][0].clone();
    let page = format!("/proposals/{}", proposal["id"].as_str().unwrap());
    assert!(
        !proposal.to_string().contains("rchived")
            && notes(&mia).is_null()
            && mia.ok("note search archived")["items"] == json!([])
    );
    assert!(!notes(&bob).to_string().contains("hidden") && bob.ok("proposal list")["items"] == json!([]));
    assert_eq!(
        [team.browser("bob").get(&page).status, team.browser("bob").post(&page, "do=approve&lesson=x").status],
        [403, 403]
    );
    mia.json(&format!("proposal pull {}", proposal["id"])).failure(4, "conflict");

    team.browser("mia").post(&page, "do=reject&lesson=");
    assert!(notes(&mia).is_null());
    team.browser("mia").post(&page, "do=approve&lesson=Restore+it%0Afirst.");
    assert_eq!(
        [notes(&mia), notes(&ann)],
        [0, 1].map(|_| json!([{"from": "maintainer", "text": "Restore it first."}]))
    );
}
