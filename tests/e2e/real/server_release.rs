use serde_json::json;

use super::chromium::Chromium;
use super::nomad::Nomad;
use crate::support::*;

/// Asks for a high-risk command, and returns its run.
pub fn request(home: &Home, line: &str) -> String {
    home.json(line).open_run("awaiting_confirmation")
}

/// Kills the daemon, and asks for the same release again: it must be the same run.
pub fn kill_and_repeat(home: &Home, line: &str, run: &str) {
    home.kill_daemon();
    let repeated = home.json(line);
    assert_eq!((repeated.exit, repeated.run()), (8, run.to_owned()));
}

pub fn wait(home: &Home, run: &str) -> Output {
    home.json(&format!("run wait {run}"))
}

/// A release that nobody confirms in time.
pub fn expire(home: &Home, line: &str) {
    home.edit_settings(|text| format!("confirm_within = \"500ms\"\n{text}"));
    wait(home, &home.json(line).run()).failure(1, "expired");
    home.edit_settings(|text| text.replace("confirm_within = \"500ms\"\n", ""));
}

#[test]
#[ignore = "needs Nomad and Chromium"]
fn a_canary_release_on_nomad_is_followed_to_each_of_its_ends() {
    let (nomad, browser, mut home) = (Nomad::start(), Chromium::start(false), Home::new());
    home.git("git init -q upstream; git -C upstream commit -q --allow-empty -m one; git clone -q upstream api; git -C api remote set-url origin git@git.example.com:be/api.git");
    home.cwd = home.path("api");
    home.piped(&format!("system add nomad --url {} --secret-stdin", nomad.url), &nomad.token).success();
    home.ok("plugin install server");
    home.piped(
        "app import - --confirm",
        "name,type,repo,bindings.nomad\napi,service,https://git.example.com/be/api,api\n",
    )
    .success();
    let deployments = || nomad.get("/job/api/deployments").as_array().unwrap().len();
    let confirmed = |line: &str| {
        let run = request(&home, line);
        browser.decide(&home, &run, "confirm");
        run
    };

    let declined = request(&home, "server publish --version 2");
    browser.decide(&home, &declined, "reject");
    wait(&home, &declined).failure(1, "rejected");
    expire(&home, "server publish --version 2");
    assert_eq!(deployments(), 1);

    let publish = "server publish --version 2 --intent 'Ship the cart fix'";
    let run = request(&home, publish);
    kill_and_repeat(&home, publish, &run);
    browser.decide(&home, &run, "confirm");
    kill_and_repeat(&home, publish, &run);
    let order = eventually("the canary is healthy", || {
        Some(home.json(&format!("run status {run}")).envelope()["data"].take())
            .filter(|run| run["state"] == "awaiting_approval")
    })["order"]
        .take();
    assert_eq!(order, nomad.get("/job/api/deployment")["ID"]);
    kill_and_repeat(&home, publish, &run);
    assert_eq!(
        home.json(publish).envelope()["data"]["approval_url"],
        nomad.url.replace("/v1", "/ui/jobs/api/deployments")
    );
    assert_eq!(nomad.get("/job/api/deployment")["Status"], "running");
    let promotion = confirmed("server promote");
    home.kill_daemon();
    assert_eq!(wait(&home, &run).success()["result"]["version"], "2");
    wait(&home, &promotion).success();
    assert_eq!((deployments(), nomad.get("/job/api/deployment")["Status"].take()), (2, json!("successful")));
    assert_eq!(home.ok("server publish --version 2")["changed"], false);

    let refused = confirmed("server publish --version 3");
    wait(&home, &refused).open_run("awaiting_approval");
    nomad.api(
        &format!("POST /deployment/fail/{}", nomad.get("/job/api/deployment")["ID"].as_str().unwrap()),
        json!({"DeploymentID": nomad.get("/job/api/deployment")["ID"]}),
    );
    assert!(wait(&home, &refused).failure(1, "run_failed")["message"].as_str().unwrap().contains("was rejected"));

    let failed = wait(&home, &confirmed("server publish --version broken"));
    assert!(failed.failure(1, "run_failed")["message"].as_str().unwrap().contains("unhealthy"), "{failed:?}");
    // Nomad writes a task's output to its log a moment after the task.
    eventually("the logs say why", || home.ok(&failed.next(0)).to_string().contains("starting broken").then_some(()));

    let rollback = confirmed("server rollback");
    let mut ended = wait(&home, &rollback);
    if ended.exit == 8 {
        confirmed("server promote");
        ended = wait(&home, &rollback);
    }
    ended.success();
    assert_eq!(
        (nomad.get("/job/api")["TaskGroups"][0]["Tasks"][0]["Env"]["VERSION"].take(), deployments()),
        (json!("2"), 5)
    );
    assert_eq!(home.ok("server history --jq '.items | length'"), 5);
    home.ok("server status");
}

#[test]
#[ignore = "needs Nomad and Chromium"]
fn a_release_whose_evaluation_nomad_cancels_is_followed_to_its_real_end() {
    let (nomad, browser, home) = (Nomad::start(), Chromium::start(false), Home::new());
    home.piped(&format!("system add nomad --url {} --secret-stdin", nomad.url), &nomad.token).success();
    home.ok("plugin install server");
    home.piped("app import - --confirm", "name,type,bindings.nomad\napi,service,api\n").success();
    let confirmed = |line: &str| {
        let run = request(&home, &format!("{line} --app api"));
        browser.decide(&home, &run, "confirm");
        run
    };
    let pause = |paused: bool| {
        let mut settings = nomad.get("/operator/scheduler/configuration")["SchedulerConfig"].take();
        settings["PauseEvalBroker"] = json!(paused);
        nomad.api("PUT /operator/scheduler/configuration", settings);
    };
    let evaluate = || drop(nomad.api("POST /job/api/evaluate", json!({"JobID": "api"})));
    // Nomad takes one of the waiting evaluations at once, and of the rest keeps only the newest.
    let overtaken = |line: &str, overtake: &dyn Fn()| {
        let submitted = || nomad.get("/job/api")["JobModifyIndex"].take();
        let before = submitted();
        pause(true);
        evaluate();
        let run = confirmed(line);
        let index = eventually("the job is submitted", || Some(submitted()).filter(|index| *index != before));
        overtake();
        pause(false);
        eventually("its evaluation is canceled", || {
            let all = nomad.get("/job/api/evaluations");
            let own = all.as_array()?.iter().find(|one| one["CreateIndex"] == index)?;
            (own["Status"] == "canceled").then_some(())
        });
        run
    };

    for (line, version) in [("server publish --version 2", "2"), ("server rollback", "1")] {
        let run = overtaken(line, &evaluate);
        wait(&home, &run).open_run("awaiting_approval");
        wait(&home, &confirmed("server promote")).success();
        let result = wait(&home, &run).success()["result"].clone();
        assert_eq!(result["version"], version);
        assert_eq!(result["deployment"], nomad.get("/job/api/deployment")["ID"]);
    }

    let stopped = overtaken("server publish --version 3", &|| drop(nomad.api("DELETE /job/api", json!(null))));
    wait(&home, &stopped).failure(1, "run_failed");
}
