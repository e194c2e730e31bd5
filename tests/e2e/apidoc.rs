//! The `apidoc` plugin, on a stand-in for YApi.

use serde_json::{Value, json};

use crate::support::*;

/// The token is project 11's, and every reply is HTTP 200.
fn yapi(request: &Request) -> Reply {
    let ok = |data: Value| Reply::json(json!({"errcode": 0, "errmsg": "成功！", "data": data}));
    let refuse = |code: i32, message: &str| Reply::json(json!({"errcode": code, "errmsg": message, "data": null}));
    let place = json!({
        "_id": 301, "project_id": 11, "method": "POST", "path": "/orders", "title": "Place an order", "tag": ["checkout"],
        "req_query": [{"name": "preview", "required": "0"}, {"name": "store", "required": "1"}],
        "req_body_type": "json", "req_body_is_json_schema": true, "req_body_other": r#"{"type":"object"}"#,
        "res_body_type": "json", "res_body": "{id: 812} // JSON5",
    });
    let read = json!({"_id": 302, "project_id": 11, "method": "GET", "path": "/orders/{id}", "title": "订单详情"});
    if request.query("token").as_deref() != Some("project-token") {
        return refuse(40011, "请登录...");
    }
    match (request.target.split('?').next().unwrap(), request.query("id").as_deref()) {
        ("/api/project/get", _) => ok(json!({"name": "Shop", "basepath": "/v1"})),
        ("/api/interface/list_menu", _) => ok(json!([
            {"name": "Buying", "project_id": 11, "list": [place]},
            {"name": "Account", "project_id": 11, "list": [read]},
        ])),
        ("/api/interface/get", Some("301")) => ok(place),
        ("/api/interface/get", Some("900")) => refuse(400, "token有误"),
        _ => refuse(402, "Cannot read property 'project_id' of null"),
    }
}

fn with_token(token: &str) -> (Home, System) {
    let (home, system) = (Home::new(), System::new(yapi));
    let add = format!("system add yapi --url {} --auth query --auth-name token --secret-stdin", system.url);
    home.piped(&add, token).success();
    home.ok("plugin install apidoc");
    home.piped("app import - --confirm", r#"[{"name":"shop","bindings":{"yapi":"11"}}]"#).success();
    (home, system)
}

#[test]
fn an_api_is_found_by_words_or_by_a_requests_path_and_read() {
    let (home, _system) = with_token("project-token");
    for (line, ids) in [
        ("search ORDER", json!([301, 302])),
        ("search checkout post", json!([301])),
        ("search 订单", json!([302])),
        ("search GET /v1/orders/812", json!([302])),
        ("search refund", json!([])),
        ("list --category Account", json!([302])),
    ] {
        assert_eq!(home.ok(&format!("apidoc {line} --app shop --jq '[.items[].id]'")), ids, "{line}");
    }
    assert_eq!(home.ok("apidoc project --app shop")["categories"][0], json!({"name": "Buying", "apis": 1}));

    let api = home.ok("apidoc read 301");
    assert_eq!(api["path"], "/v1/orders");
    assert_eq!(api["query"], json!([{"name": "preview", "required": false}, {"name": "store", "required": true}]));
    assert_eq!(api["body"], json!({"type": "json", "schema": {"type": "object"}}));
    assert_eq!(api["response"], json!({"type": "json", "example": "{id: 812} // JSON5"}));
}

#[test]
fn failures_inside_http_200_and_another_projects_docs_are_errors() {
    let (home, _system) = with_token("project-token");
    home.json("apidoc read 999").failure(1, "not_found");
    home.json("apidoc read 900").failure(4, "forbidden");
    home.json("apidoc search order --project 12").failure(4, "app_mismatch");

    let (home, _system) = with_token("revoked-token");
    home.json("apidoc search order --app shop").failure(3, "login_required");
}
