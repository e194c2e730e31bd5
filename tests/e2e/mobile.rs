//! The `mobile` plugin, on a stand-in for the Google Play Developer API.

use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Value, json};

use crate::support::*;

#[derive(Default)]
struct Play {
    /// The production track, newest first.
    releases: Vec<Value>,
    /// How the newest release's review stands, and how it will after a commit.
    review: &'static str,
    verdict: &'static str,
    /// Only the latest edit is open.
    edits: u32,
    uncommitted: Value,
    /// Someone else opens an edit just before each commit.
    is_contended: bool,
}

impl Play {
    fn answer(&mut self, request: &Request) -> Reply {
        let refuse =
            |message: &str| Reply::new(400, "application/json", json!({"error": {"message": message}}).to_string());
        let path = request.target.split('?').next().unwrap().trim_start_matches("/applications/com.example.shop");
        if path == "/tracks/production/releases" {
            let newest = &self.releases[0];
            let code: u32 = newest["versionCodes"][0].as_str().unwrap().parse().unwrap();
            let state = format!("RELEASE_LIFECYCLE_STATE_{}", self.review);
            let summary = json!({"releaseName": "newest", "activeArtifacts": [{"versionCode": code}], "releaseLifecycleState": state});
            return Reply::json(json!({"releases": [summary]}));
        }
        if path == "/edits" || (self.is_contended && path.ends_with(":commit")) {
            self.edits += 1;
        }
        let edit = json!({"id": self.edits.to_string()});
        match (request.method.as_str(), path.strip_prefix(&format!("/edits/{}", self.edits))) {
            ("POST", None) if path == "/edits" => Reply::json(edit),
            ("GET", Some("/tracks/production")) => Reply::json(json!({"releases": self.releases})),
            ("PUT", Some("/tracks/production")) => {
                let track: Value = serde_json::from_slice(&request.body).unwrap();
                self.uncommitted = track["releases"][0].clone();
                Reply::json(track)
            }
            ("POST", Some(":commit")) => {
                let is_staged = self.uncommitted["status"] != "completed";
                self.releases.retain(|release| is_staged && release["status"] == "completed");
                self.releases.insert(0, self.uncommitted.take());
                self.review = self.verdict;
                Reply::json(edit)
            }
            _ => refuse("This Edit has been deleted."),
        }
    }
}

/// Version code 41 is with all users.
fn play() -> (Home, System, Arc<Mutex<Play>>) {
    let releases = vec![json!({"name": "1.4.2", "versionCodes": ["41"], "status": "completed"})];
    let play = Arc::new(Mutex::new(Play { releases, review: "PUBLISHED", verdict: "PUBLISHED", ..Play::default() }));
    let served = play.clone();
    let (home, system) = (Home::new(), System::new(move |request| served.lock().unwrap().answer(request)));
    home.ok(&format!("system add play --url {}", system.url));
    home.ok("plugin install mobile");
    let apps = r#"[{"name":"shop","type":"android","bindings":{"play":"com.example.shop"}}]"#;
    home.piped("app import - --confirm", apps).success();
    (home, system, play)
}

/// Runs a high-risk command, with the person's click.
fn clicked(home: &Home, line: &str) -> Output {
    let run = home.json(&format!("mobile {line} --app shop --confirm")).open_run("awaiting_confirmation");
    home.decide(&run, "confirm");
    home.json(&format!("run wait {run}"))
}

const START: &str = "start --version-code 42 --percent 7 --notes Coupons";

#[test]
fn a_rollout_is_started_widened_halted_resumed_and_completed() {
    let (home, system, play) = play();
    let notes = json!([{"language": "en-US", "text": "Coupons"}]);
    for (line, status, fraction) in [
        (START, "inProgress", Some(0.07)),
        ("widen --version-code 42 --percent 33.3", "inProgress", Some(0.333)),
        ("halt --version-code 42", "halted", Some(0.333)),
        ("widen --version-code 42 --percent 50 --resume", "inProgress", Some(0.5)),
        ("complete --version-code 42", "completed", None),
    ] {
        clicked(&home, line).success();
        let release = play.lock().unwrap().releases[0].clone();
        assert_eq!((release["status"].as_str(), release["userFraction"].as_f64()), (Some(status), fraction), "{line}");
        assert_eq!((&release["versionCodes"], &release["releaseNotes"]), (&json!(["42"]), &notes), "{line}");
        assert!(system.writes().pop().unwrap().ends_with(":commit?changesInReviewBehavior=ERROR_IF_IN_REVIEW"));
    }
    assert_eq!(play.lock().unwrap().edits, 5);
}

#[test]
fn no_edit_is_opened_by_a_read_or_a_dry_run() {
    let (home, system, _play) = play();
    assert_eq!(home.ok("mobile status --app shop")["items"][0]["state"], "published");
    home.ok(&format!("mobile {START} --app shop --dry-run"));
    home.json("mobile rollout --app shop").failure(4, "confirmation_required");
    assert!(system.writes().is_empty());
    assert_eq!(home.ok("mobile rollout --app shop --confirm")["releases"][0]["percent"], 100);
    assert_eq!(system.writes(), ["POST /applications/com.example.shop/edits"]);
}

#[test]
fn a_change_that_does_not_fit_the_track_is_never_committed() {
    let (home, system, _play) = play();
    clicked(&home, START).success();
    let refused = |line: &str| {
        let output = clicked(&home, line);
        output.failure(1, "run_failed");
        assert!(output.message().contains("nothing was changed"), "{output:?}");
        assert!(system.writes().pop().unwrap().ends_with("/edits"), "{line}");
    };
    refused("widen --version-code 42 --percent 5");
    refused("start --version-code 43 --percent 5");
    refused("halt --version-code 41");
    clicked(&home, "halt --version-code 42").success();
    refused("widen --version-code 42 --percent 50");
    refused("complete --version-code 42");
}

#[test]
fn a_review_is_followed_and_is_not_cancelled_unasked() {
    let (home, system, play) = play();
    play.lock().unwrap().verdict = "IN_REVIEW";
    clicked(&home, START).open_run("awaiting_approval");
    home.json("mobile halt --version-code 42 --app shop").failure(4, "conflict");
    clicked(&home, "halt --version-code 42 --cancel-review").success();
    assert!(system.writes().pop().unwrap().ends_with("=CANCEL_IN_REVIEW_AND_SUBMIT"));
}

#[test]
fn an_edit_that_another_has_ended_changes_nothing() {
    let (home, _system, play) = play();
    play.lock().unwrap().is_contended = true;
    let error = clicked(&home, START).failure(1, "system_error");
    assert!(error["hint"].as_str().unwrap().contains("changed nothing"), "{error}");
    assert_eq!(play.lock().unwrap().releases.len(), 1);

    // Nothing is in doubt, so the same change needs no `run resolve` first.
    play.lock().unwrap().is_contended = false;
    clicked(&home, START).success();
}

#[test]
fn the_documented_set_up_outlives_an_access_token() {
    let valid_token = Arc::new(Mutex::new("first-hour"));
    let valid = valid_token.clone();
    let google = System::new(move |request| {
        let token = *valid.lock().unwrap();
        if request.target == "/token" {
            Reply::json(json!({"access_token": token, "expires_in": 3599}))
        } else if request.header("authorization") == Some(format!("Bearer {token}").as_str()) {
            Reply::json(json!({"releases": []}))
        } else {
            Reply::status(401)
        }
    });
    let page = include_str!("../../docs/shipped-plugins.md");
    let section = page.split_once("### Google Play").unwrap().1;
    let settings = section.split("```").nth(1).unwrap().strip_prefix("toml").unwrap();
    let settings = settings
        .replace("https://androidpublisher.googleapis.com", &google.url)
        .replace("https://oauth2.googleapis.com", &google.url);
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
    let account = json!({"client_email": "enact@example.com", "private_key": key.serialize_pem()});
    let home = Home::new();
    home.write("enact/play-key.json", account.to_string());
    home.edit_settings(|earlier| earlier + &settings);
    home.ok("plugin install mobile");
    home.piped("app import - --confirm", "name,type,bindings.play\nshop,android,com.example.shop\n").success();

    home.ok("mobile status --app shop");
    *valid_token.lock().unwrap() = "second-hour";
    home.ok("mobile status --app shop");

    let last = google.received().pop().unwrap();
    assert!(last.target.starts_with("/androidpublisher/v3/applications/com.example.shop/"), "{last:?}");
    assert_eq!(last.header("authorization"), Some("Bearer second-hour"));
    let asked = google.received()[0].text();
    let claims = URL_SAFE_NO_PAD.decode(asked.split('.').nth(1).unwrap()).unwrap();
    let claims: Value = serde_json::from_slice(&claims).unwrap();
    assert_eq!(claims["scope"], "https://www.googleapis.com/auth/androidpublisher");
}
