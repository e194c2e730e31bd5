//! The `mini` plugin, on a stand-in for WeChat's code management API.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::*;

#[derive(Default)]
struct Program {
    appid: &'static str,
    trial: Value,
    submitted: Value,
    /// The review's status: 0 approved, 1 rejected, 2 in review, 3 withdrawn.
    verdict: u8,
    /// The last one is live.
    released: Vec<Value>,
    staged: Option<u64>,
    /// The next request to this path gets this errcode.
    fault: Option<(&'static str, i32)>,
}

impl Program {
    fn answer(&mut self, request: &Request) -> Value {
        let refuse = |code: i32| json!({"errcode": code, "errmsg": "refused"});
        let path = request.target.split('?').next().unwrap();
        let body: Value = serde_json::from_slice(&request.body).unwrap_or_default();
        if request.query("access_token").as_deref() != Some("authorizer-token") {
            return refuse(40001);
        }
        if request.method == "POST" && body.is_null() {
            return refuse(44002);
        }
        if let Some((_, code)) = self.fault.take_if(|fault| fault.0 == path) {
            return refuse(code);
        }
        let mut reply = json!({"errcode": 0, "errmsg": "ok"});
        match path {
            "/cgi-bin/account/getaccountbasicinfo" => reply["appid"] = json!(self.appid),
            "/wxa/getversioninfo" => {
                reply["exp_info"] = json!({"exp_version": self.trial});
                reply["release_info"] = json!({"release_version": self.released.last()});
            }
            "/wxa/get_latest_auditstatus" if self.submitted.is_null() => return refuse(85058),
            "/wxa/get_latest_auditstatus" | "/wxa/get_auditstatus" => {
                let reason = if self.verdict == 1 { "类目不符" } else { "" };
                reply = json!({"errcode": 0, "auditid": 7, "status": self.verdict, "user_version": self.submitted, "reason": reason});
            }
            "/wxa/getgrayreleaseplan" => {
                let status = u8::from(self.staged.is_some());
                reply["gray_release_plan"] = json!({"status": status, "gray_percentage": self.staged});
            }
            "/wxa/commit" => self.trial = body["user_version"].clone(),
            "/wxa/submit_audit" => {
                self.submitted = self.trial.clone();
                reply["auditid"] = json!(7);
            }
            "/wxa/undocodeaudit" => self.verdict = 3,
            "/wxa/release" => self.released.push(self.submitted.clone()),
            "/wxa/grayrelease" => self.staged = body["gray_percentage"].as_u64(),
            "/wxa/revertgrayrelease" => self.staged = None,
            "/wxa/revertcoderelease" if request.query("action").is_some() => {
                let earliest = json!({"app_version": 1, "user_version": self.released[0], "commit_time": 1771236000});
                reply["version_list"] = json!([earliest]);
            }
            "/wxa/revertcoderelease" if self.released.len() < 2 => return refuse(87012),
            "/wxa/revertcoderelease" => self.released.truncate(self.released.len() - 1),
            _ => return refuse(40066),
        }
        reply
    }
}

/// Version 1.4.2 is live, and 1.5.0 is on trial.
fn committed() -> (Home, System, Arc<Mutex<Program>>) {
    let program = Program { appid: "wxshop", released: vec![json!("1.4.2")], ..Program::default() };
    let program = Arc::new(Mutex::new(program));
    let served = program.clone();
    let (home, system) = (Home::new(), System::new(move |request| Reply::json(served.lock().unwrap().answer(request))));
    let add = format!("system add wechat --url {} --auth query --auth-name access_token --secret-stdin", system.url);
    home.piped(&add, "authorizer-token").success();
    home.ok("plugin install mini");
    home.piped("app import - --confirm", r#"[{"name":"shop","type":"mini","bindings":{"wechat":"wxshop"}}]"#).success();
    home.write("ext.json", r#"{"ext":{"store":"007"}}"#);
    home.ok("mini commit --template 12 --version 1.5.0 --description Coupons --ext-file ext.json --app shop --confirm");
    (home, system, program)
}

/// Runs a high-risk command, with the person's click.
fn clicked(home: &Home, line: &str) -> Output {
    let run = home.json(&format!("mini {line} --app shop --confirm")).open_run("awaiting_confirmation");
    home.decide(&run, "confirm");
    home.json(&format!("run wait {run}"))
}

const SUBMIT: &str = "mini submit --version 1.5.0 --app shop --confirm --wait";
const STATUS: &str = "mini status --app shop";

#[test]
fn a_version_is_committed_reviewed_released_and_reverted() {
    let (home, system, _program) = committed();
    let commit: Value = serde_json::from_slice(&system.received().pop().unwrap().body).unwrap();
    let ext: Value = serde_json::from_str(commit["ext_json"].as_str().unwrap()).unwrap();
    assert_eq!(ext, json!({"ext": {"store": "007"}, "extAppid": "wxshop"}));
    assert_eq!(
        home.ok(STATUS),
        json!({"appid": "wxshop", "trial": "1.5.0", "review": null, "live": "1.4.2", "staged_percent": null})
    );

    home.json("mini release --version 1.5.0 --app shop").failure(4, "conflict");
    assert_eq!(home.ok(SUBMIT)["result"]["review"], "approved");
    home.json("mini release --version 1.6.0 --app shop").failure(4, "conflict");
    clicked(&home, "release --version 1.5.0").success();

    // The history shares the revert's path, and must change nothing.
    assert_eq!(home.ok("mini history --app shop")["items"][0]["version"], "1.4.2");
    assert_eq!(home.ok(STATUS)["live"], "1.5.0");
    clicked(&home, "revert").success();
    assert_eq!(home.ok(STATUS)["live"], "1.4.2");
    let nothing_older = clicked(&home, "revert");
    nothing_older.failure(1, "system_error");
    assert!(nothing_older.message().contains("87012"));
}

#[test]
fn a_review_can_be_too_early_rejected_or_withdrawn() {
    let (home, _system, program) = committed();
    program.lock().unwrap().fault = Some(("/wxa/submit_audit", 61039));
    home.json(SUBMIT).failure(5, "unavailable");

    program.lock().unwrap().verdict = 1;
    let rejected = home.json(SUBMIT);
    rejected.failure(1, "run_failed");
    assert!(rejected.message().contains("类目不符"));

    program.lock().unwrap().submitted = Value::Null;
    program.lock().unwrap().verdict = 2;
    home.json(SUBMIT).open_run("awaiting_approval");
    home.json("mini withdraw --version 1.5.0 --app shop").failure(4, "confirmation_required");
    assert_eq!(home.ok(STATUS)["review"]["state"], "in_review");
    home.ok("mini withdraw --version 1.5.0 --app shop --confirm");
    assert_eq!(home.ok(STATUS)["review"]["state"], "withdrawn");
}

#[test]
fn a_staged_release_only_widens_and_a_revert_cancels_it() {
    let (home, _system, _program) = committed();
    home.ok(SUBMIT);
    clicked(&home, "release --version 1.5.0 --percent 10").success();
    assert_eq!(home.ok(STATUS)["staged_percent"], 10);
    home.json("mini release --version 1.5.0 --percent 5 --app shop").failure(4, "conflict");
    assert_eq!(clicked(&home, "revert").success()["result"]["reverted"], "staged_release");
    let status = home.ok(STATUS);
    assert_eq!((&status["live"], &status["staged_percent"]), (&json!("1.4.2"), &Value::Null));
}

#[test]
fn a_revert_that_wechat_was_too_busy_to_answer_is_not_sent_again() {
    let (home, system, program) = committed();
    program.lock().unwrap().fault = Some(("/wxa/revertcoderelease", -1));
    clicked(&home, "revert").failure(6, "outcome_unknown");
    home.json("mini revert --app shop").failure(4, "conflict");
    assert_eq!(system.lines().iter().filter(|line| line.contains("revertcoderelease")).count(), 1);
}

#[test]
fn an_expired_token_or_another_programs_stops_a_command() {
    let (home, _system, program) = committed();
    program.lock().unwrap().fault = Some(("/wxa/getversioninfo", 42001));
    home.json(STATUS).failure(3, "login_required");
    program.lock().unwrap().appid = "wxother";
    home.json(SUBMIT).failure(4, "app_mismatch");
    assert!(program.lock().unwrap().submitted.is_null());
}
