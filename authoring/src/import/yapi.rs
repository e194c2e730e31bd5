//! YApi's JSON export, as the OpenAPI description that says the same.

use serde_json::{Map, Value, json};

pub fn is_export(root: &Value) -> bool {
    root.as_array().is_some_and(|categories| {
        !categories.is_empty() && categories.iter().all(|category| category["list"].is_array())
    })
}

fn listed<'a>(holder: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> {
    holder[key].as_array().into_iter().flatten()
}

fn text<'a>(holder: &'a Value, key: &str) -> &'a str {
    holder[key].as_str().unwrap_or_default().trim()
}

fn is_required(field: &Value) -> bool {
    field["required"] == "1" || field["required"] == 1 || field["required"] == true
}

pub fn to_openapi(export: &Value) -> Value {
    let mut paths = Map::new();
    for category in export.as_array().into_iter().flatten() {
        for interface in listed(category, "list") {
            let (mut path, method) = (path_of(interface), text(interface, "method").to_lowercase());
            // YApi allows one method and path twice, and a fragment tells them apart.
            while paths.get(&path).is_some_and(|item| item.get(&method).is_some()) {
                path += "#";
            }
            paths.entry(path).or_insert_with(|| json!({}))[method] = operation(text(category, "name"), interface);
        }
    }
    json!({"openapi": "3.0.0", "info": {"title": "An API from YApi"}, "paths": paths})
}

fn path_of(interface: &Value) -> String {
    let (path, query) = text(interface, "path").split_once('?').unwrap_or((text(interface, "path"), ""));
    let segments: Vec<String> = path
        .split('/')
        .map(|segment| segment.strip_prefix(':').map_or(segment.to_owned(), |name| format!("{{{name}}}")))
        .collect();
    let listed: Vec<String> = listed(&interface["query_path"], "params")
        .map(|pair| format!("{}={}", text(pair, "name"), text(pair, "value")))
        .collect();
    let query = if query.is_empty() { listed.join("&") } else { query.to_owned() };
    format!("{}{}{query}", segments.join("/"), if query.is_empty() { "" } else { "?" })
}

fn operation(category: &str, interface: &Value) -> Value {
    let places = [("req_params", "path"), ("req_query", "query"), ("req_headers", "header")];
    let parameters = places.into_iter().flat_map(|(key, place)| {
        listed(interface, key).filter(|field| !text(field, "name").is_empty()).map(move |field| {
            let about = [text(field, "desc"), text(field, "value")].into_iter().find(|about| !about.is_empty() && place != "header").unwrap_or(text(field, "desc"));
            json!({"name": text(field, "name"), "in": place, "description": about, "required": is_required(field), "schema": {"type": "string"}})
        })
    });
    let tags: Vec<&str> = [category].into_iter().chain(listed(interface, "tag").filter_map(Value::as_str)).collect();
    let mut operation = json!({"summary": text(interface, "title"), "description": text(interface, "markdown"), "tags": tags, "parameters": parameters.collect::<Vec<_>>()});
    operation["responses"] = json!({"200": {"content": {"application/json": {"schema": schema_of(interface, "res_body", "res_body_is_json_schema")}}}});
    // YApi keeps a body's fields after the method has been changed to one that sends none.
    if let Some((kind, schema)) = body_of(interface)
        .filter(|_| !["GET", "HEAD", "OPTIONS"].contains(&text(interface, "method").to_uppercase().as_str()))
    {
        operation["requestBody"] = json!({"content": {kind: {"schema": schema}}});
    }
    operation
}

fn body_of(interface: &Value) -> Option<(&str, Value)> {
    let header =
        listed(interface, "req_headers").find(|header| text(header, "name").eq_ignore_ascii_case("content-type"));
    let stated = header.map(|header| text(header, "value")).filter(|kind| !kind.is_empty());
    match text(interface, "req_body_type") {
        "form" => {
            let fields: Vec<&Value> =
                listed(interface, "req_body_form").filter(|field| !text(field, "name").is_empty()).collect();
            let is_file = |field: &Value| field["type"] == "file";
            let property = |field: &&Value| {
                (
                    text(field, "name").to_owned(),
                    json!({"type": "string", "description": text(field, "desc"), "format": is_file(field).then_some("binary")}),
                )
            };
            let required: Vec<&str> =
                fields.iter().filter(|field| is_required(field)).map(|field| text(field, "name")).collect();
            let is_multipart =
                fields.iter().any(|field| is_file(field)) || stated.is_some_and(|kind| kind.starts_with("multipart"));
            let kind = if is_multipart { "multipart/form-data" } else { "application/x-www-form-urlencoded" };
            (!fields.is_empty()).then(|| (kind, json!({"type": "object", "properties": fields.iter().map(property).collect::<Map<_, _>>(), "required": required})))
        }
        "json" => Some(("application/json", schema_of(interface, "req_body_other", "req_body_is_json_schema"))),
        "file" => Some(("application/octet-stream", json!({"type": "string", "format": "binary"}))),
        "raw" | "text" => Some((stated.filter(|kind| !kind.contains("form")).unwrap_or("text/plain"), json!({}))),
        _ => None,
    }
}

/// A body is JSON5 inside a string: a schema, or an example.
fn schema_of(interface: &Value, key: &str, flag: &str) -> Value {
    let Ok(body) = json5::from_str::<Value>(text(interface, key)) else { return json!({}) };
    let is_schema = interface[flag] == true
        || (interface.get(flag).is_none() && body.get("$schema").is_some())
        || interface["res_body_type"] == "json-schema" && key == "res_body";
    if is_schema { body } else { inferred(&body) }
}

fn inferred(example: &Value) -> Value {
    match example {
        Value::Object(members) => {
            // Mock.js puts its rule after the name, as in `list|1-10`.
            let property = |(name, member): (&String, &Value)| {
                (name.split('|').next().unwrap_or(name).to_owned(), inferred(member))
            };
            json!({"type": "object", "properties": members.iter().map(property).collect::<Map<_, _>>()})
        }
        Value::Array(items) => json!({"type": "array", "items": items.first().map_or(json!({}), inferred)}),
        Value::Number(_) => json!({"type": "number"}),
        Value::Bool(_) => json!({"type": "boolean"}),
        Value::String(_) => json!({"type": "string"}),
        Value::Null => json!({}),
    }
}
