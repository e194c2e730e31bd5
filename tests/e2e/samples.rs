//! Real API descriptions: every operation imports and is sent as described, and search finds its command.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Map, Value, json};

use crate::support::*;

fn install(home: &Home, folder: &Path, file: &str) -> (String, Value) {
    let name = file.split('.').next().unwrap().to_owned();
    let report = home.ok(&format!("plugin import {} --name {name} --system shop", folder.join(file).display()));
    home.ok(&format!("plugin install ./{name}"));
    (name, report)
}

fn resolve<'a>(root: &'a Value, value: &'a Value) -> &'a Value {
    value["$ref"].as_str().map_or(value, |reference| resolve(root, root.pointer(&reference[1..]).unwrap()))
}

/// The members that an object's schema lets a client send.
fn members<'a>(root: &'a Value, schema: &'a Value) -> Vec<(&'a str, &'a Value)> {
    let schema = resolve(root, schema);
    let own = schema["properties"]
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, member)| (name.as_str(), resolve(root, member)));
    let parts = ["allOf", "oneOf", "anyOf"]
        .into_iter()
        .filter_map(|key| schema[key].as_array())
        .flatten()
        .flat_map(|part| members(root, part));
    own.filter(|(_, member)| member["readOnly"] != true).chain(parts).collect()
}

fn value_for(name: &str, schema: &Value) -> Value {
    match schema["type"].as_str().or(schema["type"][0].as_str()) {
        _ if schema["file"] == true => json!("upload.bin"),
        _ if schema["enum"].is_array() => schema["enum"][0].clone(),
        Some("integer" | "number") => json!(7 + name.len()),
        Some("boolean") => json!(true),
        Some("object") => json!({}),
        Some("array") => json!([value_for(name, &schema["items"])]),
        _ => json!(format!("v-{}", name.replace(|c: char| !c.is_ascii_alphanumeric(), ""))),
    }
}

fn check(root: &Value, (method, path): (&str, &str), input: &Value, is_paged: bool, request: &Request) {
    let (item, what) = (&root["paths"][path], format!("{method} {path}: {request:?}"));
    let operation = &item[method.to_lowercase()];
    let parameters: Vec<&Value> = [item, operation]
        .into_iter()
        .filter_map(|holder| holder["parameters"].as_array())
        .flatten()
        .map(|parameter| resolve(root, parameter))
        .collect();
    let named = |place: &str| {
        parameters
            .iter()
            .filter(|parameter| parameter["in"] == place)
            .map(|parameter| parameter["name"].as_str().unwrap().to_owned())
            .collect::<BTreeSet<_>>()
    };
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);

    let filled = input
        .as_object()
        .unwrap()
        .iter()
        .fold(path.to_owned(), |path, (name, value)| path.replace(&format!("{{{name}}}"), &text(value)));
    let (sent_path, query) = request.target.split_once('?').unwrap_or((&request.target, ""));
    assert_eq!((request.method.as_str(), sent_path.replace("%40", "@")), (method, filled), "{what}");
    let sent: BTreeSet<String> =
        url::form_urlencoded::parse(query.as_bytes()).map(|pair| pair.0.into_owned()).collect();
    // A list's first page has no cursor.
    assert!(sent.is_subset(&named("query")) && named("query").len() - sent.len() <= usize::from(is_paged), "{what}");
    for name in sent.iter().filter(|name| input[name].is_string() && !named("path").contains(*name)) {
        assert_eq!(request.query(name), Some(text(&input[name])), "{what}");
    }
    for name in named("header").iter().map(|name| name.to_lowercase()).filter(|name| {
        !["authorization", "content-type", "x-token", "x-nomad-token", "x-request-id"].contains(&name.as_str())
    }) {
        assert!(request.header(&name).is_some(), "{name} in {what}");
    }

    let kind = request.header("content-type").unwrap_or_default().split(';').next().unwrap();
    let content = &resolve(root, &operation["requestBody"])["content"];
    let schema = parameters
        .iter()
        .find(|parameter| parameter["in"] == "body")
        .map_or(&content[kind]["schema"], |body| &body["schema"]);
    assert_eq!(
        request.body.is_empty(),
        schema.is_null() && content.is_null() && named("formData").is_empty(),
        "{what}"
    );
    assert!(content.is_null() || content.get(kind).is_some(), "{what}");
    let declared = members(root, schema);
    let body = serde_json::from_slice::<Value>(&request.body).unwrap_or_default();
    for (name, member) in declared.iter().filter(|_| !body.is_array() && kind.contains("json")) {
        let is_one_type = declared.iter().filter(|other| other.0 == *name).count() == 1;
        let is_as_declared = match member["type"].as_str().filter(|_| is_one_type) {
            Some("string") => body[name].is_string(),
            Some("integer" | "number") => body[name].is_number(),
            Some("boolean") => body[name].is_boolean(),
            Some("array") => body[name].is_array(),
            _ => body.get(name).is_some(),
        };
        assert!(is_as_declared, "{name} in {what}");
    }
    assert!(
        body.as_object().into_iter().flatten().all(|(name, _)| declared.iter().any(|member| member.0 == name)),
        "{what}"
    );
    for name in
        declared.iter().map(|member| member.0.to_owned()).chain(named("formData")).filter(|_| kind.contains("form"))
    {
        assert!(
            request.text().contains(&format!("name=\"{name}\"")) || request.text().contains(&format!("{name}=")),
            "{name} in {what}"
        );
    }
}

fn every_operation_is_sent_as_described(file: &str, operations: usize) {
    let Some(folder) = samples("openapi") else { return };
    let text = std::fs::read_to_string(folder.join(file)).unwrap();
    let root = serde_json::from_str(&text).or_else(|_| enact_contract::yaml::parse(file, &text)).unwrap();
    let (home, system) = (Home::new(), System::new(|_| Reply::status(204)));
    home.write("upload.bin", "bytes");
    home.ok(&format!("system add shop --url {}", system.url));
    let (name, report) = install(&home, &folder, file);
    assert!(!report["unsupported"].to_string().contains("whole operation"), "{report}");

    let (mut browser, mut called) = (None, BTreeSet::new());
    for (index, command) in
        home.ok(&format!("describe {name} --full"))["commands"].as_array().unwrap().iter().enumerate()
    {
        let line = format!("{name} {}", command["name"].as_str().unwrap());
        let input: Map<String, Value> = command["args"]["properties"]
            .as_object()
            .unwrap()
            .iter()
            .map(|(name, schema)| (name.clone(), value_for(name, schema)))
            .collect();
        assert!(command["args"].to_string().len() < 30_000 && line.len() < 90, "{line}");
        home.write("input.json", json!(input).to_string());
        let saving = if command["downloads"] == true { format!("--output file{index}") } else { String::new() };
        // A list whose pages may count from 0 or from 1 asks for both when the first is empty.
        let earlier = system.received().len();
        let output = home.json(&format!("{line} --input @input.json --confirm {saving}"));
        if output.exit == 8 {
            let browser = browser.get_or_insert_with(|| Browser::signed_in(&home.link_for(&output.run())));
            browser.post(&format!("/confirm/{}", output.run()), "decision=confirm");
        }
        assert!(matches!(output.exit, 0 | 8) || output.message().contains("no link"), "{line}: {output:?}");
        let request = eventually("the request arrives", || system.received().into_iter().nth(earlier));
        let api = command["requests"][0].as_str().unwrap();
        check(&root, api.split_once(' ').unwrap(), &input.into(), command["paged"] == true, &request);
        called.insert(api.to_owned());
    }
    assert_eq!(called.len(), operations);
}

macro_rules! samples {
    ($($test:ident: $file:literal has $operations:literal,)+) => {$(
        #[test]
        fn $test() {
            every_operation_is_sent_as_described($file, $operations);
        }
    )+};
}

samples! {
    gitea: "gitea.json" has 467,
    alertmanager: "alertmanager.yaml" has 9,
    nomad: "nomad.yaml" has 99,
    harbor: "harbor.yaml" has 203,
    gin_vue_admin: "gin-vue-admin.json" has 127,
    discord: "discord.json" has 242,
    petstore: "oai-petstore-expanded.yaml" has 4,
    uspto: "oai-uspto.yaml" has 3,
    callback: "oai-callback-example.yaml" has 1,
}

#[test]
fn search_finds_a_tasks_command_among_all_of_them() {
    let Some(folder) = samples("openapi") else { return };
    let home = Home::new();
    for file in ["gitea.json", "alertmanager.yaml", "nomad.yaml", "harbor.yaml", "gin-vue-admin.json", "discord.json"] {
        install(&home, &folder, file);
    }
    // Model-labelled.
    let tasks = [
        ("create issue", "POST /repos/{owner}/{repo}/issues"),
        ("comment on an issue", "POST /repos/{owner}/{repo}/issues/{index}/comments"),
        ("merge a PR", "POST /repos/{owner}/{repo}/pulls/{index}/merge"),
        ("upload release attachment", "POST /repos/{owner}/{repo}/releases/{id}/assets"),
        ("remove a branch", "DELETE /repos/{owner}/{repo}/branches/{branch}"),
        ("list my repositories", "GET /user/repos"),
        ("silence an alert", "POST /silences"),
        ("promote a nomad deployment", "POST /deployment/promote/{deploymentID}"),
        ("roll back a job", "POST /job/{jobName}/revert"),
        ("drain a node", "POST /node/{nodeId}/drain"),
        ("scan an image", "POST /projects/{project_name}/repositories/{repository_name}/artifacts/{reference}/scan"),
        ("ban a user from a guild", "PUT /guilds/{guild_id}/bans/{user_id}"),
        ("send a message to a channel", "POST /channels/{channel_id}/messages"),
        ("创建工单", "POST /repos/{owner}/{repo}/issues"),
        ("删除分支", "DELETE /repos/{owner}/{repo}/branches/{branch}"),
        ("查看告警列表", "GET /alerts"),
        ("修改用户密码", "POST /user/changePassword"),
        ("获取用户动态路由", "POST /menu/getMenu"),
        ("发送测试邮件", "POST /email/emailTest"),
        ("copy a role", "POST /authority/copyAuthority"),
    ];
    let rank = |(words, api): &(&str, &str)| {
        let found = home.json(&format!("search {words}"));
        assert!(found.stdout.len() < 2000, "{words}");
        let commands: Vec<String> = found.success()["items"]
            .as_array()
            .unwrap()
            .iter()
            .map(|item| item["command"].as_str().unwrap().to_owned())
            .collect();
        let rank = commands.iter().position(|command| home.ok(&format!("describe {command}"))["requests"][0] == *api);
        rank.ok_or_else(|| format!("{words}: {commands:?}"))
    };
    let ranks: Vec<_> = tasks.iter().map(rank).collect();
    assert!(ranks.iter().all(Result::is_ok) && ranks.iter().filter(|rank| **rank == Ok(0)).count() >= 14, "{ranks:#?}");
}
