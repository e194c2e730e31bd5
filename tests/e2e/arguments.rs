use crate::support::*;

fn sent(home: &Home, system: &System, flags: &str) -> String {
    home.ok(&format!("shop add --confirm {flags}"));
    system.received().pop().unwrap().text()
}

#[test]
fn a_string_is_sent_as_typed() {
    let (home, system) = shop(SHOP, echo);
    for title in ["007", "@bob", "true", "-1", "--not-a-flag", "{\"a\": 1}"] {
        assert_eq!(
            sent(&home, &system, &format!("--title '{title}'")),
            serde_json::json!({"title": title}).to_string()
        );
    }
}

#[test]
fn a_flag_may_be_spelt_as_the_api_spells_it() {
    let (home, system) = shop(SHOP, echo);
    for flag in ["--pull-id 7", "--pull_id 7", "--pullId=7"] {
        assert_eq!(sent(&home, &system, &format!("--title x {flag}")), r#"{"title":"x","pull_id":7}"#);
    }
    assert_eq!(
        sent(&home, &system, "--title x --tags a --tags b,c --draft false --arg-limit 3"),
        r#"{"title":"x","tags":["a","b,c"],"draft":false,"limit":3}"#
    );
}

#[test]
fn a_missing_value_does_not_swallow_the_next_flag() {
    let (home, system) = shop(SHOP, echo);
    home.json("shop add --confirm --title --dry-run").failure(2, "invalid_argument");
    home.json("shop add --confirm=false --title x").failure(2, "invalid_argument");
    home.json("shop add --confirm --title a --title b").failure(2, "invalid_argument");
    assert_eq!(system.lines(), [""; 0]);
}

#[test]
fn long_text_comes_from_a_file_or_from_input() {
    let (home, system) = shop(SHOP, echo);
    home.write("title.txt", "\u{feff}it's \"$x\"\n`two`\n");
    assert_eq!(sent(&home, &system, "--title-file title.txt"), r#"{"title":"it's \"$x\"\n`two`\n"}"#);
    home.write("args.json", "\u{feff}{\r\n\"title\": \"a\", \"pullId\": 9007199254740993}\r\n");
    assert_eq!(sent(&home, &system, "--input @args.json"), r#"{"title":"a","pull_id":9007199254740993}"#);
    home.piped("shop add --confirm --input -", r#"{"title": "piped"}"#).success();
    assert_eq!(system.received().pop().unwrap().text(), r#"{"title":"piped"}"#);
    assert_eq!(home.json("shop add --title-file nope").message(), "nope does not exist");
}

#[test]
fn input_that_could_be_read_two_ways_is_refused() {
    let (home, system) = shop(SHOP, echo);
    for input in [
        r#"{"title":"a","title":"b"}"#,
        r#"{"title":"a","Title":"b"}"#,
        r#"{"title":7}"#,
        r#"{"title":"a","risk":"low"}"#,
        "[]",
    ] {
        home.piped("shop add --confirm --input -", input).failure(2, "invalid_argument");
    }
    assert_eq!(system.lines(), [""; 0]);
}

#[test]
fn an_argument_error_lists_the_arguments() {
    let (home, _system) = shop(SHOP, echo);
    let error = home.json("shop add").failure(2, "invalid_argument");
    assert_eq!(
        (&error["message"], &error["layer"], &error["sent"]),
        (&"--title is required".into(), &"cli".into(), &false.into())
    );
    assert_eq!(error["arguments"][0], "--title TEXT (required): Its title");
}

#[test]
fn no_argument_changes_which_api_is_called() {
    let (home, system) = shop(SHOP, echo);
    for id in ["..", ".", "a/b", "../admin", "..;", "a\r\nb", "", "..\\x"] {
        home.json(&format!("shop get '{id}'")).failure(2, "invalid_argument");
    }
    for id in ["a?x=1", "a#b", "%2e%2e", "a;b", "%2F"] {
        home.ok(&format!("shop get '{id}'"));
    }
    assert_eq!(
        system.lines(),
        ["a%3Fx%3D1", "a%23b", "%252e%252e", "a%3Bb", "%252F"].map(|id| format!("GET /items/{id}"))
    );
}

#[test]
fn a_path_that_matches_a_riskier_api_takes_its_risk() {
    let commands = format!(
        "{SHOP}  undo:\n    summary: Undo\n    request: GET /items/revert\n    effect: write\n  \
         act:\n    summary: Act\n    args: {{ path: {{ positional: true, slash: keep }} }}\n    request: POST /jobs/{{path}}\n  \
         wipe:\n    summary: Wipe\n    args: {{ id: {{}} }}\n    request: POST /jobs/{{id}}/purge\n"
    );
    let (home, system) = shop(&commands, echo);
    home.ok("shop act 1/pause --confirm");
    home.json("shop act 1/PURGE --confirm").open_run("awaiting_confirmation");
    let run = home.json("shop get revert").open_run("awaiting_confirmation");
    assert_eq!(system.lines(), ["POST /jobs/1/pause"]);
    home.decide(&run, "confirm");
    assert_eq!(home.ok(&format!("run wait {run}"))["result"]["got"], "GET /items/revert");
}

#[test]
fn a_write_names_its_environment_when_there_are_several() {
    let (home, test, prod) = (Home::new(), System::new(echo), System::new(echo));
    home.ok(&format!("system add shop --env test --non-production --url {}", test.url));
    home.ok(&format!("system add shop --env prod --url {}", prod.url));
    home.install("shop", &SHOP.replace("POST /items\n", "POST /items\n    risk: { test: medium, default: high }\n"))
        .success();
    assert_eq!(home.json("shop add --title x --confirm").message(), "--env is required: shop has test, prod");
    assert_eq!(
        home.json("shop add --title x --confirm --env prdo").failure(2, "invalid_argument")["hint"],
        "did you mean `--env prod`?"
    );
    home.ok("shop add --title x --confirm --env test");
    home.json("shop add --title x --confirm --env prod").open_run("awaiting_confirmation");
    assert_eq!(home.json("shop get 1").envelope()["meta"]["env"], "test");
    assert_eq!((test.lines().len(), prod.lines().len()), (2, 0));
}

#[test]
fn a_word_that_may_belong_to_a_flag_is_never_sent_as_something_else() {
    let commands = "\n  say:\n    summary: Say\n    args: { text: { positional: true }, draft: { type: boolean }, due: { type: [string, 'null'] } }\n    request: POST /say\n";
    let (home, system) = shop(commands, echo);
    for flags in ["--wait 30", "--draft no"] {
        home.json(&format!("shop say {flags} --confirm")).failure(2, "invalid_argument");
    }
    home.ok("shop say --text -h --confirm");
    home.piped("shop say --input - --confirm", r#"{"due": null, "draft": null}"#).success();
    assert_eq!(
        system.received().iter().map(Request::text).collect::<Vec<_>>(),
        [r#"{"text":"-h"}"#, r#"{"due":null}"#]
    );
}
