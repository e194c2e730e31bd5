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

/// A user of the `server` plugin, with no app.
fn user(nomad: &Nomad) -> Home {
    let home = Home::new();
    home.piped(&format!("system add nomad --url {} --secret-stdin", nomad.url), &nomad.token).success();
    home.ok("plugin install server");
    home
}

#[test]
#[ignore = "needs Nomad"]
fn a_release_in_a_namespace_leaves_the_job_of_the_same_name_alone() {
    let nomad = Nomad::start();
    nomad.deploy("api", "shop");
    let home = user(&nomad);
    let confirmed = |line: &str| {
        let run = request(&home, line);
        home.decide(&run, "confirm");
        run
    };
    let version = || nomad.get("/job/api?namespace=shop")["TaskGroups"][0]["Tasks"][0]["Env"]["VERSION"].take();
    let namesake = nomad.get("/job/api")["JobModifyIndex"].take();

    // With no app, a suggested command must itself say where the job is.
    let failed = wait(&home, &confirmed("server publish --version broken --job api --namespace shop"));
    failed.failure(1, "run_failed");
    eventually("the logs say why", || home.ok(&failed.next(0)).to_string().contains("starting broken").then_some(()));

    home.piped("app import - --confirm", "name,type,bindings.nomad,bindings.nomad_namespace\napi,service,api,shop\n")
        .success();
    let run = confirmed("server publish --version 2 --app api");
    let waiting = wait(&home, &run);
    waiting.open_run("awaiting_approval");
    assert_eq!(waiting.envelope()["data"]["approval_url"], nomad.url.replace("/v1", "/ui/jobs/api@shop/deployments"));
    wait(&home, &confirmed("server promote --app api")).success();
    wait(&home, &run).success();
    assert_eq!(version(), "2");

    let refused = confirmed("server publish --version 3 --app api");
    wait(&home, &refused).open_run("awaiting_approval");
    wait(&home, &confirmed("server reject --app api")).success();
    wait(&home, &refused).failure(1, "run_failed");
    assert_eq!(home.ok("server status --app api")["release"], "rejected");

    let rollback = confirmed("server rollback --app api");
    let mut ended = wait(&home, &rollback);
    if ended.exit == 8 {
        confirmed("server promote --app api");
        ended = wait(&home, &rollback);
    }
    ended.success();
    assert_eq!(version(), "2");
    assert_eq!(home.ok("server history --app api --jq '.items | length'"), 5);
    assert_eq!(nomad.get("/job/api")["JobModifyIndex"], namesake);

    for line in ["publish --version 2", "promote", "reject", "rollback", "status", "history", "logs"] {
        let error = home.json(&format!("server {line} --job worker")).failure(1, "not_found");
        assert_eq!(error["message"], "Nomad has no job worker in namespace default", "{line}");
    }
}

#[test]
#[ignore = "needs Nomad"]
fn a_version_that_nomad_marks_stable_is_not_taken_to_be_serving() {
    let nomad = Nomad::start();
    let home = user(&nomad);
    let mut job = nomad.get("/job/api");

    // A stop is a version, and keeps the mark of the one before it.
    nomad.api("DELETE /job/api", json!(null));
    assert_eq!(home.ok("server status --job api")["release"], "stopped");
    nomad.deploy("api", "default");
    eventually("it runs again", || {
        let deployment = nomad.get("/job/api/deployment");
        (deployment["JobVersion"] == 2 && deployment["Status"] == "successful").then_some(())
    });
    assert_eq!(home.ok("server rollback --job api --dry-run")["requests"][0]["body"]["JobVersion"], 0);
    home.json("server rollback --job api --to 1").failure(4, "conflict");

    // A version has the mark while it is still being deployed, as after an automatic revert.
    job["TaskGroups"][0]["Tasks"][0]["Env"]["VERSION"] = json!("2");
    nomad.api("POST /jobs", json!({"Job": job}));
    eventually("its deployment starts", || (nomad.get("/job/api/deployment")["JobVersion"] == 3).then_some(()));
    nomad.api("POST /job/api/stable", json!({"JobID": "api", "JobVersion": 3, "Stable": true}));
    let error = home.json("server publish --version 2 --job api").failure(4, "conflict");
    assert!(error["message"].as_str().unwrap().contains("still in progress"), "{error}");
}

#[test]
#[ignore = "needs Nomad"]
fn a_release_to_a_group_that_no_deployment_watches_is_refused() {
    let nomad = Nomad::start();
    let home = user(&nomad);
    let mut job = nomad.get("/job/api");
    let mut unwatched = job["TaskGroups"][0].clone();
    unwatched["Name"] = json!("side");
    unwatched["Tasks"][0]["Name"] = json!("side");
    unwatched["Update"]["MaxParallel"] = json!(0);
    unwatched["Update"]["Canary"] = json!(0);
    job["TaskGroups"].as_array_mut().unwrap().push(unwatched);
    nomad.api("POST /jobs", json!({"Job": job}));

    let error = home.json("server publish --version 2 --task side --job api").failure(4, "conflict");
    assert!(error["message"].as_str().unwrap().contains("makes no deployments of side"), "{error}");
}

#[test]
#[ignore = "needs Nomad"]
fn a_release_shows_none_of_the_jobs_secrets_and_keeps_them_all() {
    let (nomad, home) = (Nomad::start(), Home::new());
    home.piped(&format!("system add nomad --url {} --secret-stdin", nomad.url), &nomad.token).success();
    home.ok("plugin install server");
    let task = |job: &serde_json::Value| job["TaskGroups"][0]["Tasks"][0].clone();
    let mut job = nomad.get("/job/api");
    let with_secrets = &mut job["TaskGroups"][0]["Tasks"][0];
    with_secrets["Env"]["DB_PASSWORD"] = "hidden-one".into();
    with_secrets["Templates"] = json!([{"DestPath": "local/db.yml", "EmbeddedTmpl": "db:\n  password: hidden-two\n"}]);
    nomad.api("POST /job/api", json!({"Job": job}));
    eventually("its deployment begins", || (nomad.get("/job/api/deployment")["JobVersion"] == 1).then_some(()));
    let deployment = nomad.get("/job/api/deployment")["ID"].take();
    nomad.api(&format!("POST /deployment/fail/{}", deployment.as_str().unwrap()), json!({"DeploymentID": deployment}));

    let publish = "server publish --version 2 --job api";
    let preview = home.json(&format!("{publish} --dry-run"));
    assert!(
        preview.success().to_string().contains("DB_PASSWORD") && !preview.stdout.contains("hidden-"),
        "{preview:?}"
    );
    let run = request(&home, publish);
    let page = home.decide(&run, "confirm").get(&format!("/confirm/{run}")).text;
    assert!(page.contains("DB_PASSWORD") && !page.contains("hidden-"));
    let released =
        eventually("it is sent", || Some(task(&nomad.get("/job/api"))).filter(|task| task["Env"]["VERSION"] == "2"));
    assert_eq!(released["Env"]["DB_PASSWORD"], "hidden-one");
    assert_eq!(released["Templates"][0]["EmbeddedTmpl"], task(&job)["Templates"][0]["EmbeddedTmpl"]);
}
