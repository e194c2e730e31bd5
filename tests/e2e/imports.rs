use serde_json::{Value, json};

use crate::support::*;

const PETS: &str = "openapi: 3.0.3
info: { title: Pets, version: '1' }
servers: [{ url: 'https://pets.example.com/v2' }]
paths:
  /pets:
    get:
      tags: [pets]
      summary: List the pets
      parameters: [{ name: page, in: query, schema: { type: integer } }, { name: per_page, in: query, schema: { type: integer, maximum: 30 } }, { name: kind, in: query, schema: { enum: [cat, dog] } }]
      responses: { '200': { content: { application/json: { schema: { type: array, items: { $ref: 'schemas/pet.yaml' } } } } } }
    post:
      tags: [pets]
      summary: Add a pet
      requestBody: { required: true, content: { application/json: { schema: { $ref: 'schemas/pet.yaml' } } } }
  /pets/search:
    post: { tags: [pets], summary: Search the pets }
  /pets/{id}:
    parameters: [{ name: id, in: path, required: true, schema: { type: integer } }, { name: session, in: cookie }]
    delete: { tags: [pets], summary: Delete a pet }
  /shops/{id}/rollback:
    get: { tags: [shops] }
";

fn pets(description: &str) -> Home {
    let home = Home::new();
    home.write("api/pets.yaml", description);
    home.write("api/schemas/pet.yaml", "required: [name]\nproperties:\n  id: { type: integer, readOnly: true }\n  name: { type: string }\n  mother: { $ref: '#' }\n  owner: { $ref: '../owner.json#/Owner' }\n");
    home.write("api/owner.json", r#"{"Owner": {"properties": {"pets": {"items": {"$ref": "schemas/pet.yaml"}}, "card": {"$ref": "../../card.json"}}}}"#);
    home
}

const IMPORT: &str = "plugin import api/pets.yaml --name pets --system shop";

#[test]
fn a_description_in_several_files_with_recursion_becomes_a_plugin_worth_keeping() {
    let home = pets(PETS);
    let imported = home.human(IMPORT);
    insta::assert_snapshot!(format!(
        "{}{}\n{}\n{}",
        imported.stdout,
        imported.stderr,
        home.read("pets/plugin.yaml"),
        home.read("pets/SKILL.md")
    ));

    let system = System::new(|request| {
        Reply::json(if request.target.contains("page=1") { json!([{"id": 1}]) } else { json!([]) })
    });
    home.ok(&format!("system add shop --url {}/v2", system.url));
    home.ok("plugin install ./pets");
    assert_eq!(home.ok("pets pet list --kind cat"), json!({"items": [{"id": 1}]}));
    home.json("pets pet search").failure(4, "confirmation_required");
    home.json("pets shop rollback 1").open_run("awaiting_confirmation");
    home.ok(r#"pets pet add --name Rex --mother '{"name": "Ada"}' --confirm"#);
    assert_eq!(
        system.lines(),
        [
            "GET /v2/pets?kind=cat&per_page=30",
            "GET /v2/pets?kind=cat&per_page=30&page=1",
            "GET /v2/pets?kind=cat&per_page=30&page=2",
            "POST /v2/pets"
        ]
    );
}

#[test]
fn a_proposed_read_is_applied_only_when_asked_and_then_needs_the_page() {
    let home = pets(PETS);
    assert_eq!(home.ok(&format!("{IMPORT} --dry-run"))["proposed_reads"], json!(["pet search"]));
    assert!(!home.path("pets").exists());
    assert_eq!(home.ok(&format!("{IMPORT} --accept-reads"))["proposed_reads"], json!([]));
    assert_eq!(home.ok(IMPORT)["changes"], json!([]));
    home.json("plugin install ./pets").open_run("awaiting_confirmation");
}

#[test]
fn tags_and_paths_pick_operations() {
    let home = pets(PETS);
    for (index, (flags, commands)) in
        [("--tag SHOPS", 1), ("--path /pets", 4), ("--path /v2/pets/search --tag shops", 2)].into_iter().enumerate()
    {
        assert_eq!(home.ok(&format!("{IMPORT} --dir p{index} {flags}"))["commands"], commands);
        assert_eq!(home.ok(&format!("{IMPORT} --dir p{index}"))["commands"], commands);
    }
    assert_eq!(
        home.json(&format!("{IMPORT} --tag cats")).failure(2, "invalid_argument")["hint"],
        "its tags are pets, shops"
    );
}

#[test]
fn importing_again_keeps_the_authors_edits_and_shows_what_the_api_changed() {
    let home = pets(PETS);
    home.ok(IMPORT);
    let mut edited = home.read("pets/plugin.yaml");
    for (old, new) in [
        ("  pet list:\n", "  # The one that we use most.\n  all:\n"),
        ("List the pets", "Our words  # and a remark"),
        ("version: '1.0.0'", "version: 1.2.0"),
        ("Add a pet\n", "Add a pet\n    risk: high\n"),
    ] {
        assert!(edited.contains(old), "{old} is not in {edited}");
        edited = edited.replace(old, new);
    }
    edited = format!(
        "{}  mine:\n    summary: Mine\n    request: GET /mine\n",
        &edited[..edited.find("  shop rollback:").unwrap()]
    );
    home.write("pets/plugin.yaml", &edited);
    home.write("pets/SKILL.md", "my own skill");
    assert_eq!((home.ok(IMPORT)["changes"].take(), home.read("pets/plugin.yaml")), (json!([]), edited));

    let newer = PETS
        .replace("[cat, dog]", "[cat, dog, eel]")
        .replace("List the pets", "List pets")
        .replace("/pets/search", "/pets/feed")
        .replace("Search the pets", "Feed the pets");
    home.write("api/pets.yaml", newer.replace("summary: Add a pet", "summary: Adopt a pet"));
    let report = home.ok(IMPORT);
    let changes: Vec<String> = report["changes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|change| format!("{} {} {}", change["change"], change["command"], change["detail"]).replace('"', ""))
        .collect();
    assert_eq!(
        changes,
        [
            "changed all ~summary (yours is kept), ~args.kind.enum",
            "changed pet add ~summary",
            "added pet create-feed POST /pets/feed",
            "removed pet search POST /pets/search"
        ]
    );
    let merged = home.read("pets/plugin.yaml");
    for kept in [
        "  # The one that we use most.\n  all:\n",
        "Our words  # and a remark",
        "version: 1.2.0",
        "Adopt a pet\n    risk: high\n",
        "GET /mine",
        "eel",
    ] {
        assert!(merged.contains(kept), "{kept} is not in {merged}");
    }
    assert!(
        !merged.contains("rollback") && !merged.contains("pet list") && home.read("pets/SKILL.md") == "my own skill"
    );
    home.ok("plugin install ./pets");
}

#[test]
fn a_yapi_export_imports_with_its_envelope_paging_and_forms() {
    let envelope = |data: &str| format!("{{ // JSON5\n errcode: 0, errmsg: '', data: {data}, }}");
    let field = |name: &str, required: &str| json!({"name": name, "required": required, "desc": "说明"});
    let export = json!([{"name": "订单", "list": [
        {"title": "订单列表", "method": "GET", "path": "/api/order/list", "req_query": [field("pageNo", "0"), field("pageSize", "0"), field("shop", "1")],
         "res_body": envelope("{ total: 1, 'list|1-9': [{ id: 1, name: 'a' }] }"), "req_body_type": "form", "req_body_form": [field("stale", "1")]},
        {"title": "取消订单", "method": "GET", "path": "/api/order/:id/cancel", "req_params": [{"name": "id"}], "res_body": envelope("null")},
        {"title": "创建订单", "method": "POST", "path": "/api/order", "query_path": {"path": "/api/order", "params": [{"name": "Action", "value": "Create"}]},
         "req_headers": [{"name": "Content-Type", "value": "application/json", "required": "1"}], "req_body_type": "json", "req_body_is_json_schema": true,
         "req_body_other": r#"{"type":"object","properties":{"count":{"type":"integer","mock":{"mock":"@int"}}},"required":["count"]}"#, "res_body": envelope("{}")},
        {"title": "上传发票", "method": "POST", "path": "/api/invoice/upload", "req_body_type": "form", "req_body_form": [{"name": "scan", "type": "file", "required": "1"}]},
    ]}]);
    let system = System::new(|request| {
        Reply::json(if request.method == "GET" {
            json!({"errcode": 0, "data": {"total": 1, "list": [{"id": 1}]}})
        } else {
            json!({"errcode": 406, "errmsg": "没有权限"})
        })
    });
    let home = Home::new();
    home.write("api.json", export.to_string());
    assert_eq!(home.ok("plugin import api.json --name shop")["gets_that_write"], json!(["order cancel"]));
    home.ok(&format!("system add shop --url {}", system.url));
    home.ok("plugin install ./shop");
    assert_eq!(home.json("shop order list").message(), "--shop is required");
    assert_eq!(home.ok("shop order list --shop 007"), json!({"items": [{"id": 1}]}));
    assert_eq!(home.json("shop order create --count 2 --confirm").message(), "没有权限");
    home.json("shop invoice upload --scan api.json --confirm");
    assert_eq!(
        system.lines(),
        [
            "GET /api/order/list?shop=007&pageSize=50&pageNo=1",
            "POST /api/order?Action=Create",
            "POST /api/invoice/upload"
        ]
    );
    assert!(
        system.received()[1].text() == r#"{"count":2}"#
            && system.received()[2].text().contains("filename=\"api.json\"")
    );
    assert_eq!(home.ok("search cancel an order")["items"][0]["command"], "shop order cancel");
}

#[test]
fn each_kind_of_parameter_and_body_is_sent_as_described() {
    let query = |name: &str, rest: Value| {
        json!({"name": name, "in": "query"})
            .as_object()
            .unwrap()
            .clone()
            .into_iter()
            .chain(rest.as_object().unwrap().clone())
            .collect::<Value>()
    };
    let body = |kind: &str, schema: Value| json!({"requestBody": {"content": {kind: {"schema": schema}}}});
    let description = json!({"openapi": "3.1.0", "paths": {
        "/a": {"get": {"parameters": [
            query("ids", json!({"explode": false, "schema": {"type": "array", "items": {"type": "integer"}}})),
            query("filter", json!({"style": "deepObject", "schema": {"type": "object"}})),
            query("range", json!({"style": "deepObject", "schema": {"properties": {"from": {"type": "integer"}}}})),
            query("json", json!({"schema": {"type": "string"}})),
        ]}},
        "/b/{name}": {"put": body("application/merge-patch+json", json!({"properties": {"name": {"type": ["string", "null"]}}, "additionalProperties": true}))},
        "/c": {"post": body("application/xml", json!({"type": "object"})), "put": body("application/zip", json!({}))},
    }});
    let (home, system) = (Home::new(), System::new(echo));
    home.write("api.json", description.to_string());
    assert_eq!(home.ok("plugin import api.json --name shop")["unsupported"], json!([]));
    home.ok(&format!("system add shop --url {}", system.url));
    home.ok("plugin install ./shop");
    home.write("z", "zip");
    home.ok(r#"shop a get --ids 1,2 --filter '{"k": "v"}' --range-from 3 --arg-json x"#);
    home.piped("shop b update --input - --confirm", r#"{"name": "n", "body_name": null, "extra": {"x": 1}}"#).success();
    home.ok("shop c create --body '<a/>' --confirm");
    home.ok("shop c update --file z --confirm");
    let sent: Vec<String> = system
        .received()
        .iter()
        .map(|request| {
            format!("{} {} {}", request.line(), request.header("content-type").unwrap_or_default(), request.text())
        })
        .collect();
    let expected = [
        "GET /a?ids=1%2C2&filter%5Bk%5D=v&range%5Bfrom%5D=3&json=x  ",
        r#"PUT /b/n application/merge-patch+json {"x":1,"name":null}"#,
        "POST /c application/xml <a/>",
        "PUT /c application/zip zip",
    ];
    assert_eq!(sent, expected);
}

#[test]
fn help_fits_however_deep_the_schema() {
    let wide = |inner: Value| json!({"type": "object", "description": "word ".repeat(100), "properties": (0..5).map(|index| (format!("member{index}"), inner.clone())).collect::<serde_json::Map<_, _>>()});
    let deep = (0..4).fold(json!({"type": "string"}), |inner, _| wide(inner));
    let (home, _system) =
        shop(&format!("\n  put:\n    summary: Put\n    request: PUT /a\n    args: {}\n", json!({"job": deep})), echo);
    assert!(
        home.json("shop put --help").stdout.len() < 14_000
            && home.human("shop put --help").stdout.contains("{member0, member1")
    );
    assert!(home.json("describe shop put --full").stdout.len() > 80_000);
}

#[test]
fn a_lone_resource_keeps_its_name_and_a_parameter_of_no_known_place_is_named() {
    let home = pets(
        "openapi: 3.0.3
info: { title: Users, version: '1' }
paths:
  /user/get: { get: { parameters: [{ name: id, in: Query }] } }
  /user/add: { post: {} }
",
    );
    let unsupported = home.ok(IMPORT)["unsupported"].to_string();
    assert!(unsupported.contains("whose `in` is") && unsupported.contains("Query"), "{unsupported}");
    let manifest = home.read("pets/plugin.yaml");
    assert!(manifest.contains("  user get:") && manifest.contains("  user add:"), "{manifest}");
}
