use serde_json::json;

use super::tables::Meaning;
use super::*;

/// Grades `METHOD path | summary | command`, of which the last two may be left out. `schemas` are the arguments.
fn graded_with(rule: fn(&Operation) -> Grade, line: &str, schemas: &Value) -> Grade {
    let mut parts = line.split(" | ");
    let (method, path) = parts.next().unwrap().split_once(' ').unwrap();
    let (summary, command) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    let mut args = Vec::new();
    for (name, schema) in schemas.as_object().unwrap() {
        let mut arg = Arg::new(name, schema.as_object().unwrap().clone());
        arg.required = schema["required"] == true;
        args.push(arg);
    }
    rule(&Operation { method, path, command, summary, args: &args })
}

fn graded(line: &str) -> Grade {
    graded_with(grade, line, &json!({}))
}

#[track_caller]
fn assert_all(risk: Risk, lines: &[&str]) {
    let effect = if risk == Risk::Low { Effect::Read } else { Effect::Write };
    let grades = lines.iter().map(|line| (line, graded(line)));
    let wrong: Vec<_> = grades.filter(|(_, grade)| (grade.effect, grade.risk) != (effect, risk)).collect();
    assert!(wrong.is_empty(), "these should be {risk}: {wrong:#?}");
}

#[test]
fn a_write_is_high_for_the_harm_that_it_does() {
    let cases = [
        (Harm::Lost, "DELETE /projects/{id}"),
        (Harm::Lost, "POST /instances/{id}/terminate"),
        (Harm::Lost, "POST /devices/{id}/wipe"),
        (Harm::Lost, "POST /tables/{name}/truncate"),
        (Harm::Lost, "POST /disks/{id}:erase"),
        (Harm::Lost, "POST /licences/{id}/revocations"),
        (Harm::Lost, "POST /api/rollBack"),
        (Harm::Lost, "POST /chat.delete"),
        (Harm::Lost, "POST /delete/report"),
        (Harm::Lost, "POST /graphql deleteProject"),
        (Harm::Lost, "POST /?Action=TerminateInstances&Version=2"),
        (Harm::Lost, "POST /backups/{id}/restore"),
        (Harm::Lost, "POST /x | 批量删除用户"),
        (Harm::Exposed, "POST /repos/{owner}/{repo}/hooks | Add a webhook"),
        (Harm::Exposed, "POST /x | Make a project public"),
        (Harm::Exposed, "POST /应用/发布"),
        (Harm::Exposed, "POST /certificates/{id}/download | Get a keystore file"),
        (Harm::Exposed, "POST /storage/{name}/listKeys | List the access keys"),
        (Harm::Granted, "PUT /repos/{owner}/{repo}/collaborators/{username}"),
        (Harm::Granted, "POST /repos/{owner}/{repo}/keys | Add a deploy key"),
        (Harm::Granted, "POST /account/ssh-keys"),
        (Harm::Granted, "POST /users/{id}/public_keys"),
        (Harm::Granted, "POST /ssh/known_hosts"),
        (Harm::Granted, "POST /users/{id}/impersonation"),
        (Harm::Granted, "PUT /users/{id}/groups/{group}"),
        (Harm::Granted, "PUT /teams/{id}/members/{member}"),
        (Harm::Granted, "POST /rpc |  | token create"),
        (Harm::Paid, "POST /payouts | Create a payout"),
        (Harm::Paid, "POST /issuing/cards | Creates an Issuing Card object"),
        (Harm::Paid, "POST /wallets/{id}/withdrawals"),
        (Harm::Run, "POST /containers/{id}/exec"),
        (Harm::Run, "PUT /projects/{id}/environment-variables"),
        (Harm::Run, "PUT /pulls/{number}/merge"),
        (Harm::Run, "POST /workflows/{id}/dispatches"),
        (Harm::Run, "POST /pipelines/{id}/retry"),
        (Harm::Run, "POST /servers/{id}/actions"),
    ];
    for (harm, line) in cases {
        let grade = graded(line);
        assert!(grade.risk == Risk::High && grade.reason.starts_with(&harm.to_string()), "{line}: {grade:?}");
    }
}

#[test]
fn an_ordinary_write_is_medium_even_beside_a_grave_word() {
    assert_all(
        Risk::Medium,
        &[
            "POST /repos/{owner}/{repo}/issues | Create an issue",
            "POST /projects/{id}/merge_requests | Create a merge request",
            "POST /deployments/{id}/statuses | Create a deployment status",
            "POST /releases/{id}/reactions",
            "POST /pipelines/{id}/cancel",
            "POST /payouts/{id} | Updates the specified payout",
            "POST /cards/{id}/members",
            "PUT /members/{id} | Update a member",
            "PUT /webhooks/{id}/description",
            "POST /device-roles",
            "POST /clear-user-cache",
            "POST /fields/{id}/restore | Restore a field from the trash",
            "POST /deployments/search",
            "POST /permissions/check",
            "POST /x | 查询发布记录",
            "POST /dropdown",
            "POST /emergency",
        ],
    );
}

#[test]
fn a_removal_is_medium_only_if_it_is_put_back_in_a_moment() {
    assert_all(
        Risk::Medium,
        &[
            "DELETE /user/starred/{owner}/{repo} | Unstar a repository",
            "DELETE /messages/{id}/reactions/{emoji} | Remove your reaction",
            "DELETE /issues/{id}/labels/{name}",
            "DELETE /issues/{id}/lock",
            "DELETE /threads/{id}/subscription",
            "DELETE /gists/{id}/star",
            "POST /pins.remove",
        ],
    );
    assert_all(
        Risk::High,
        &[
            "DELETE /repos/{repo}/labels/{name}",
            "DELETE /repos/{repo}/tags/{name}",
            "DELETE /issues/{id}/comments/{comment}",
            "DELETE /subscriptions/{id} | Unsubscribe from a plan",
            "DELETE /roles/{id}/assignees/{user}",
            "DELETE /caches/{name}",
            "DELETE /branches/{name} | Follow the checks, then tidy up | pull watch",
        ],
    );
}

/// In each case, the first line is medium and the second, which is much like it, is high.
#[track_caller]
fn assert_told_apart(cases: &[(&str, &str)]) {
    for (harmless, harmful) in cases {
        assert_all(Risk::Medium, &[harmless]);
        assert_all(Risk::High, &[harmful]);
    }
}

#[test]
fn a_grave_verb_or_thing_is_harmless_in_some_company() {
    assert_told_apart(&[
        ("POST /deployments/{id}/cancel", "POST /servers/{id}/cancel"),
        ("PATCH /invitations/{id} | Accept an invitation", "PATCH /invitations/{id} | Update an invitation"),
        ("POST /access_requests | Request access", "POST /access_requests/{id}/approve"),
        ("POST /checks/{id}/run", "POST /scripts/{id}/run"),
        ("POST /cache/purge", "POST /queues/{id}/purge"),
        ("DELETE /filters/{id}/columns | Reset columns", "DELETE /tables/{id}/columns | Delete columns"),
        ("POST /packages/{id}/restore", "POST /databases/{id}/restore"),
        ("DELETE /todos/{id} | Mark a todo as done", "DELETE /todos/{id} | Delete a todo"),
        ("PUT /user/blocks/{name} | Block a user", "PUT /users/{id}/block | Block a user"),
        ("POST /chat.meMessage | Share a message", "POST /files/{id}/share"),
    ]);
}

#[test]
fn a_removal_that_loses_no_work_is_medium() {
    assert_told_apart(&[
        ("DELETE /repos/{repo}/caches", "POST /?Action=DeleteCache"),
        ("DELETE /votes/shows/{id} | Remove a show vote", "DELETE /shows/{id} | Remove a show"),
        ("DELETE /projects/{id}/avatar", "DELETE /projects/{id}/photos"),
        ("DELETE /videos/{id}/tags/{tag}", "DELETE /images/{id}/tags/{tag}"),
    ]);
}

#[test]
fn an_entry_of_a_listing_is_harmless_unless_it_gives_access() {
    assert_told_apart(&[
        (
            "DELETE /tracks/{id} | Remove a track from a playlist",
            "DELETE /tracks/{id} | Delete a track from a playlist",
        ),
        (
            "DELETE /entries/{id} | Remove an entry from a list",
            "DELETE /entries/{id} | Remove an IP from an access list",
        ),
        ("POST /items/remove | Remove an item from a cart", "POST /items/delete | Remove an item from a cart"),
        ("POST /members | Add a member to a segment", "POST /members | Add a member to a team"),
    ]);
}

#[test]
fn a_grave_word_that_only_qualifies_another_is_harmless() {
    assert_told_apart(&[
        ("POST /tags/{tag}/release | Add a release note", "POST /tags/{tag}/release | Create a release"),
        ("POST /projects/user/{id} | Create a project for a user", "POST /user/{id} | Create a user"),
        ("PUT /eviction-policy", "PUT /bucket-policy"),
    ]);
}

#[test]
fn a_record_or_a_rehearsal_is_not_the_real_thing() {
    assert_told_apart(&[
        ("POST /inventory/servers", "POST /inventory/tokens"),
        ("POST /test_helpers/payments", "POST /payments"),
    ]);
}

#[test]
fn a_name_or_a_first_owner_grants_nothing() {
    let (text, needed) = (json!({"type": "string"}), json!({"type": "string", "required": true}));
    let cases = [
        ("PUT /keys/{id} | Update a key", json!({"id": needed, "name": text}), Risk::Medium),
        ("PUT /keys/{id} | Update a key", json!({"id": needed, "name": text, "key": text}), Risk::High),
        ("PUT /keys/{id} | Update a key", json!({"id": needed}), Risk::High),
        ("PUT /users/{id}/role | Set a role", json!({"id": needed, "name": text}), Risk::High),
        ("PUT /policies/{id} | Update a policy", json!({"id": needed, "name": text}), Risk::High),
        ("POST /boards | Create a board", json!({"owner": needed}), Risk::Medium),
        ("PUT /boards/{id} | Update a board", json!({"owner": needed}), Risk::High),
    ];
    for (line, args, risk) in cases {
        assert_eq!(graded_with(grade, line, &args).risk, risk, "{line} {args}");
    }
}

#[test]
fn creating_an_everyday_thing_is_medium() {
    let args = json!({"name": {"type": "string", "required": true}, "count": {"type": "integer"}});
    for noun in ["job", "task", "report", "item", "customer", "project", "document", "event", "ticket"] {
        for line in [format!("POST /{noun}s"), format!("POST /{noun}s |  | {noun} create")] {
            assert_eq!(graded_with(grade, &line, &args).risk, Risk::Medium, "{line}");
        }
    }
}

#[test]
fn a_list_that_gives_secret_values_is_high() {
    assert_all(Risk::High, &["GET /projects/{id}/variables", "GET /apps/{id}/env", "GET /users/tokens"]);
    assert_all(Risk::Low, &["GET /surveys/{id}/variables", "GET /user/tokens | List access tokens", "GET /tokens"]);
}

#[test]
fn a_get_that_acts_or_returns_a_secret_is_a_write() {
    assert_all(
        Risk::High,
        &[
            "GET /addons/{id}/uninstall | Uninstall an add-on",
            "GET /pods/{name}/exec | Connect to a command in a pod",
            "GET /hosts/{id}/shutdown | Shut a host down",
            "GET /containers/{id}/attach/ws | Attach to a container",
            "GET /deleteUser",
            "GET /revertcoderelease",
            "GET /index.php?action=delete",
            "GET /x | 删除用户",
            "GET /secrets/{name} | Get a secret and its value",
            "GET /clusters/{id}/kubeconfig",
            "GET /databases/{id}/credentials",
            "GET /oauth/token",
        ],
    );
    assert_all(Risk::Medium, &["GET /createAuthor", "GET /timers/{id}/start | Starts a timer"]);
}

#[test]
fn an_ordinary_get_is_a_read() {
    assert_all(
        Risk::Low,
        &[
            "GET /releases",
            "GET /pulls/{number}/merge | Check if a pull request has been merged",
            "GET /stops/{id}",
            "GET /update-history",
            "GET /history | Rollback history",
            "GET /deleteditems",
            "GET /report/generate",
            "GET /secrets | List secrets",
            "GET /repos/{repo}/secrets/{name} | Get a repository secret",
            "GET /secrets/public-key",
            "GET /verify_credentials",
            "GET /user/keys",
            "GET /branches/{name} | Delete a branch | branch delete",
            "HEAD /secrets/{name}",
        ],
    );
}

#[test]
fn an_argument_makes_an_update_high() {
    let cases = [
        ("private", json!({"type": "boolean"}), Some(json!([false]))),
        ("force", json!({"type": "boolean"}), Some(json!([true]))),
        ("force", json!({"type": "string"}), Some(json!([true, 1, "yes", "y", "t", "on"]))),
        ("is_admin", json!({"type": "boolean"}), Some(json!([true]))),
        ("skip_tls", json!({"type": "boolean"}), Some(json!([true]))),
        ("visibility", json!({"enum": ["private", "public"]}), Some(json!(["public"]))),
        ("action", json!({"type": "array", "items": {"enum": ["rename", "purge"]}}), Some(json!(["purge"]))),
        ("role", json!({"type": "string"}), Some(json!([]))),
        ("newPassword", json!({"type": "string"}), Some(json!([]))),
        ("owner", json!({"type": "string", "required": true}), None),
        ("description", json!({"type": "string"}), None),
        ("members_can_create_public_pages", json!({"type": "boolean"}), None),
    ];
    for (name, schema, expected) in cases {
        let grade = graded_with(grade, "PATCH /repos/{owner}/{repo} | Update a repository", &json!({name: schema}));
        let values = grade.high_when.first().map(|trigger| Value::from(trigger.values.clone()));
        assert_eq!((grade.risk, values), (Risk::Medium, expected), "{name}");
    }
}

#[test]
fn an_argument_that_every_call_gives_decides_at_once() {
    let with_role = graded_with(grade, "POST /seats", &json!({"role": {"type": "string", "required": true}}));
    assert_eq!((with_role.risk, with_role.high_when), (Risk::High, Vec::new()));

    let with_action = graded_with(grade, "GET /", &json!({"Action": {"enum": ["CreateUser"], "required": true}}));
    assert_eq!(with_action.risk, Risk::High);
}

#[test]
fn a_stated_write_is_graded_as_one_whatever_its_method() {
    for (line, risk) in [("GET /things", Risk::Medium), ("GET /search", Risk::Medium), ("GET /release", Risk::High)] {
        let grade = graded_with(grade_as_write, line, &json!({}));
        assert_eq!((grade.effect, grade.risk), (Effect::Write, risk), "{line}");
    }
}

#[test]
fn a_guess_says_that_it_is_one() {
    for line in ["DELETE /issues/{id}/votes", "GET /deleteUser", "POST /frobnicate"] {
        assert!(!graded(line).is_sure, "{line}");
    }
    for line in ["DELETE /issues/{id}", "GET /users", "POST /issues | Create an issue"] {
        assert!(graded(line).is_sure, "{line}");
    }
}

#[test]
fn the_reason_quotes_the_word() {
    let grade = graded("PUT /repos/{repo}/collaborators/{user}");
    assert_eq!(grade.reason, r#"it grants or changes access ("collaborators")"#);
}

#[test]
fn every_word_of_the_tables_can_be_found() {
    for (meaning, listed) in tables::all().filter(|(meaning, _)| *meaning != Meaning::Filler) {
        for word in listed.split_whitespace() {
            assert!(matches!(words::split(word)[..], [found] if found.is(meaning)), "{word}");
        }
    }
}

proptest::proptest! {
    #[test]
    fn any_text_can_be_graded(path in "[a-zA-Z/{}?=&:. _é删除-]{0,40}", summary in "\\PC{0,40}") {
        for method in ["GET", "POST", "DELETE"] {
            grade(&Operation { method, path: &path, command: &summary, summary: &summary, args: &[] });
        }
    }
}
