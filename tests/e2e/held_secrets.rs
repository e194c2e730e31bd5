//! The secrets that a system holds for others, and what of a run lies in the database.

use serde_json::{Value, json};

use crate::support::*;

const JOBS: &str = r#"
  get:
    summary: Read the job
    request: GET /job
  bump:
    summary: Write the job back with a new version
    risk: high
    args: { version: { type: string } }
    steps:
      - { name: job, request: GET /job }
      - { request: PUT /job, body: '.steps.job + { version: .args.version }' }
  set:
    summary: Set
    args: { pairs: { type: array, positional: true }, env: { type: object } }
    request: POST /settings
  find:
    summary: Find
    args: { filter: { type: string } }
    request: GET /settings
  own:
    summary: Hide a value by the plugin's own rule
    args: { reveal: { type: boolean } }
    request: GET /job
    output: '{ mode: (if .args.reveal then .body.env.MODE else "(hidden)" end) }'
  open:
    summary: Open a case
    args: { code: { type: string, secret: true } }
    request: POST /cases
    order: .args.code
    stage: { key: .args.code }
"#;

fn job() -> Value {
    json!({"env": {"MODE": "on", "STRIPE_KEY_LIVE": "hidden-one", "DATABASE": "Server=db;Password=hidden-two;"}})
}

fn with_job() -> (Home, System) {
    shop(JOBS, |request| match request.target.as_str() {
        "/settings" => Reply::new(
            400,
            "application/json",
            json!({"message": format!("quoted-back {}", request.text())}).to_string(),
        ),
        _ => Reply::json(job()),
    })
}

/// All the bytes of Enact's home.
fn stored(home: &Home) -> String {
    home.shell("find enact -type f -exec cat {} + | tr -cd '[:print:]'").stdout
}

#[test]
fn a_read_masks_them_and_says_so_and_revealing_takes_the_page() {
    let (home, _system) = with_job();
    let read = home.json("shop get").envelope();
    assert_eq!(
        read["data"]["env"],
        json!({"MODE": "on", "STRIPE_KEY_LIVE": "[masked]", "DATABASE": "Server=db;Password=[masked];"})
    );
    assert_eq!(read["meta"]["masked"], 2);
    home.ok("shop get --output saved.json");
    assert!(
        !home.read("saved.json").contains("hidden")
            && !home.json("shop get --jq '.env[] | @base64'").stdout.contains("aGlkZGVu")
    );

    let asked = home.json("shop get --reveal --confirm");
    let run = asked.open_run("awaiting_confirmation");
    assert!(
        !asked.stdout.contains("hidden") && !home.json(&format!("run status {run} --reveal")).stdout.contains("hidden")
    );
    let page = home.decide(&run, "confirm").get(&format!("/confirm/{run}")).text;
    assert!(page.contains("STRIPE_KEY_LIVE") && !page.contains("hidden-"));
    assert_eq!(home.ok(&format!("run wait {run}"))["result"], job());
    assert!(!stored(&home).contains("hidden-"));
}

#[test]
fn a_write_carries_them_whole_and_shows_none() {
    let (home, system) = with_job();
    assert!(!home.json("shop bump --version 2 --dry-run").stdout.contains("hidden"));
    let run = home.json("shop bump --version 2").open_run("awaiting_confirmation");
    assert!(!home.decide(&run, "confirm").get(&format!("/confirm/{run}")).text.contains("hidden-"));
    let ended = home.json(&format!("run wait {run}"));
    assert!(
        !ended.stdout.contains("hidden") && system.received().pop().unwrap().text().contains("Password=hidden-two")
    );

    // What a write answered is not lost to the mask.
    let reveal = home.json(&format!("run status {run} --reveal")).open_run("awaiting_confirmation");
    home.decide(&reveal, "confirm");
    assert_eq!(home.ok(&format!("run wait {reveal}"))["result"], job());
}

#[test]
fn a_mask_is_never_written_in_place_of_its_secret() {
    let (home, system) = with_job();
    home.json(&format!("shop set --arg-env '{}' --confirm", home.ok("shop get")["env"])).failure(4, "conflict");
    assert_eq!(system.writes(), [""; 0]);
}

#[test]
fn neither_a_systems_message_nor_a_secret_argument_lies_in_the_database() {
    let (home, _system) = with_job();
    assert!(!home.json("shop set DB_PASSWORD=hidden-three --dry-run").stdout.contains("hidden"));
    let failed = home.json("shop set DB_PASSWORD=hidden-three --confirm");
    assert!(failed.message().contains("quoted-back") && !failed.stdout.contains("hidden"), "{failed:?}");
    assert!(home.json(&format!("run status {}", failed.run())).message().contains("quoted-back"));

    let opened = home.json("shop open --code hidden-four --confirm");
    assert_eq!(home.ok(&format!("run status {}", opened.run()))["order"], "[masked]");
    assert!(!home.json("run list").stdout.contains("hidden"));
    let stored = stored(&home);
    assert!(stored.contains("shop open") && !stored.contains("quoted-back") && !stored.contains("hidden-"));
}

#[test]
fn a_password_that_is_also_a_word_alters_no_other_name() {
    let (home, system) =
        shop(SHOP, |_| Reply::json(json!({"table": "analytics_daily", "said": "bad password analytics"})));
    home.piped(
        &format!("system add shop --url {} --auth basic --auth-name app --secret-stdin", system.url),
        "analytics",
    )
    .success();
    let read = home.json("shop get 1").envelope();
    assert_eq!(
        (&read["data"], &read["meta"]["masked"]),
        (&json!({"table": "analytics_daily", "said": "bad password [masked]"}), &json!(1))
    );
}

#[test]
fn a_commands_own_reveal_takes_the_page_whatever_it_hides() {
    let (home, _system) = with_job();
    assert_eq!(home.ok("shop own")["mode"], "(hidden)");
    let run = home.json("shop own --reveal").open_run("awaiting_confirmation");
    home.decide(&run, "confirm");
    assert_eq!(home.ok(&format!("run wait {run}"))["result"]["mode"], "on");
}

#[test]
fn a_reads_dry_run_shows_none() {
    let shown = with_job().0.json("shop find --filter DB_PASSWORD=hidden-one --dry-run");
    assert!(shown.success().to_string().contains("DB_PASSWORD") && !shown.stdout.contains("hidden"), "{shown:?}");
}

#[test]
fn a_secret_that_a_script_makes_is_not_lost_to_the_mask() {
    let (home, _system) = with_job();
    home.script("shop/scripts/rotate", r#"echo '{"password": "hidden-new"}'"#);
    home.install("shop", &format!("{JOBS}  rotate: {{ summary: Rotate, script: scripts/rotate, effect: write }}\n"))
        .success();
    let rotated = home.json("shop rotate --confirm");
    assert_eq!(
        (&rotated.success()["password"], &rotated.envelope()["meta"]["masked"]),
        (&json!("[masked]"), &json!(1))
    );
    let reveal = home.json(&format!("run status {} --reveal", rotated.run())).open_run("awaiting_confirmation");
    home.decide(&reveal, "confirm");
    assert_eq!(home.ok(&format!("run wait {reveal}"))["result"]["password"], "hidden-new");
}
