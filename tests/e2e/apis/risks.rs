use serde_json::json;

use super::Api;
use crate::support::*;

const GIT: &str = "paths:
  /repos/{repo}:
    patch:
      summary: Update a repository
      parameters: [{ name: repo, in: path, required: true }]
      requestBody:
        content:
          application/json:
            schema: { additionalProperties: true, properties: { title: { type: string }, private: { type: boolean } } }
  /hooks: { post: { summary: Create a webhook } }
  /payouts: { post: { summary: Create a payout } }
  /stars/{repo}: { delete: { summary: Unstar a repository, parameters: [{ name: repo, in: path, required: true }] } }
  /host/shutdown: { get: { summary: Shut the host down } }
  /kubeconfig: { get: { summary: Retrieve the kubeconfig } }";

#[test]
fn risk_follows_harm_and_the_import_installs_with_no_click() {
    let api = Api::new(GIT, echo);
    let update = "PATCH /repos/{repo}";
    let harmful = [
        ("POST /hooks", ""),
        ("POST /payouts", ""),
        ("GET /host/shutdown", ""),
        ("GET /kubeconfig", ""),
        (update, "shop --private=false"),
        (update, r#"shop --extra '{"settings":{"visibility":"public"}}'"#),
        (update, r#"shop --extra '{"files":[{"operation":"delete"}]}'"#),
        (update, r#"shop --extra '{"Private":false}'"#),
    ];
    for (request, flags) in harmful {
        api.call(request, &format!("{flags} --confirm")).open_run("awaiting_confirmation");
    }
    assert_eq!(api.system.count(), 0);
    for (request, flags) in [(update, "shop --title Shop --private"), ("DELETE /stars/{repo}", "shop")] {
        api.call(request, flags).failure(4, "confirmation_required");
        api.call(request, &format!("{flags} --confirm")).success();
    }
    assert!(!api.described("GET /host/shutdown")["name"].as_str().unwrap().contains("get"));
    assert_eq!(api.described(update)["risk_rule"], "high with --private=false, else medium");
    assert_eq!(
        api.call(update, "shop --private=false --dry-run").success()["cautions"],
        json!(["it is given --private=false"])
    );
    assert_eq!(api.report["unsure"][0]["command"], api.described("DELETE /stars/{repo}")["name"]);
}

#[test]
fn a_manifest_that_drops_the_rules_condition_needs_a_person() {
    let (home, _system) = shop(
        "
  get: { summary: S, request: GET /a }",
        echo,
    );
    let update = "
  update: { summary: Update it, args: { force: { type: boolean } }, request: PATCH /refs, risk: medium }";
    home.install("git", update).open_run("awaiting_confirmation");
}

#[test]
fn an_api_that_an_earlier_rule_graded_keeps_its_risk_and_doctor_names_it() {
    let api = Api::new(GIT, echo);
    api.home.ok("daemon stop");
    let database = format!("sqlite://{}", api.home.path("enact/gateway/gateway.db").display());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let pool = sqlx::SqlitePool::connect(&database).await.unwrap();
        let earlier =
            "UPDATE apis SET lowest = 'medium', highest = 'medium', rule = 'medium' WHERE api = 'POST /payouts'";
        sqlx::query(earlier).execute(&pool).await.unwrap();
    });
    api.call("POST /payouts", "--confirm").success();
    assert!(api.home.json("doctor").stdout.contains("1 API below the starting rule: POST /payouts"));

    api.home.ok("plugin install ./shop");
    api.call("POST /payouts", "--confirm").open_run("awaiting_confirmation");
    assert!(!api.home.json("doctor").stdout.contains("below the starting rule"));
}
