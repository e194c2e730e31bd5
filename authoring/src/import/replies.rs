//! What an operation answers with: a file, a list, or failure inside HTTP 200.

use enact_contract::paging::names::is_one_of;
use enact_contract::risk::Effect;
use serde_json::{Map, Value, json};

use super::arguments::Arguments;
use super::operation::Operation;
use super::schema::Flat;
use super::{Description, lists};

pub fn member(path: &str, name: &str) -> String {
    if !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphabetic() || b == b'_') {
        format!("{path}.{name}")
    } else {
        format!("{path}[{}]", json!(name))
    }
}

pub struct Success<'a> {
    pub response: &'a Value,
    kinds: Vec<&'a str>,
    pub body: Flat<'a>,
}

pub fn success<'a>(description: &'a Description, operation: &Operation<'a>) -> Success<'a> {
    let responses = operation.source["responses"].as_object().into_iter().flatten();
    let response = description.resolve(
        responses
            .filter(|(status, _)| status.starts_with('2'))
            .min_by_key(|(status, _)| *status)
            .map_or(&Value::Null, |found| found.1),
    );
    let content: Vec<(&String, &Value)> = response["content"].as_object().into_iter().flatten().collect();
    let produced = operation
        .source
        .get("produces")
        .unwrap_or(&description.root["produces"])
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str);
    let with = |word: &str| content.iter().find(|(kind, _)| kind.contains(word));
    let media = with("application/json").or(with("json")).or(content.first()).map_or(response, |(_, media)| media);
    Success {
        response,
        kinds: content.iter().map(|(kind, _)| kind.as_str()).chain(produced).collect(),
        body: description.flatten(&[&media["schema"]]),
    }
}

/// The command's keys that say what to do with the reply. Paging takes its parameters from `arguments`.
pub fn shape(
    description: &Description,
    operation: &Operation,
    effect: Effect,
    arguments: &mut Arguments,
) -> Map<String, Value> {
    let reply = success(description, operation);
    let is_data = |kind: &&str| {
        kind.contains("json")
            || kind.contains("xml")
            || kind.contains("yaml")
            || kind.starts_with("text/")
            || *kind == "*/*"
    };
    // Descriptions often leave a file's reply undescribed.
    let names_a_file = ["/archive", "/download", "/zipball", "/tarball"]
        .iter()
        .any(|word| operation.path.split("/{").any(|part| part.ends_with(word)));
    let is_undescribed = reply.body.kind.is_none() && effect == Effect::Read;
    let is_file = (names_a_file && is_undescribed)
        || reply.body.is_binary()
        || (!reply.kinds.is_empty()
            && !reply.kinds.iter().any(is_data)
            && reply.body.properties.is_empty()
            && reply.body.kind != Some("array"));
    let link = reply.body.properties.keys().find(|name| is_one_of(name, "browserdownloadurl downloadurl"));
    let mut keys = Map::new();
    if let Some(kind) = accepted_type(operation, &reply) {
        keys.insert("headers".into(), json!({"accept": kind}));
    }
    match effect {
        Effect::Read if operation.is_link_download => {
            drop(keys.insert("download".into(), json!({"link": link.map(|link| member(".body", link))})))
        }
        Effect::Read if is_file && operation.method != "HEAD" => drop(keys.insert("download".into(), true.into())),
        Effect::Write if is_file => {
            arguments.unsupported.push("saving the file that it answers with, since it is a write".into());
            keys.insert("reply".into(), "any".into());
        }
        _ if reply.kinds.iter().all(|kind| kind.starts_with("text/html")) && !reply.kinds.is_empty() => {
            drop(keys.insert("reply".into(), "text".into()))
        }
        Effect::Read => keys.extend(lists::keys(description, operation, &reply, arguments)),
        Effect::Write => {}
    }
    keys
}

/// Whether a GET's reply links to a file, which earns it a second command that downloads the file.
pub fn links_to_file(description: &Description, operation: &Operation) -> bool {
    operation.method == "GET"
        && success(description, operation)
            .body
            .properties
            .keys()
            .any(|name| is_one_of(name, "browserdownloadurl downloadurl"))
}

/// What to ask for, where the usual `application/json` would not do.
fn accepted_type<'a>(operation: &Operation<'a>, reply: &Success<'a>) -> Option<&'a str> {
    let stated = operation.fixed_header("accept");
    let is_usual = |kind: &str| {
        matches!(kind.to_lowercase().replace(' ', "").trim_suffix(";charset=utf-8"), "application/json" | "*/*")
    };
    let own = reply.kinds.iter().copied().find(|kind| kind.contains("json"));
    let is_fit =
        |kind: &&str| !is_usual(kind) && kind.chars().all(|c| c.is_ascii_alphanumeric() || "/+.-_;= ".contains(c));
    stated.or(own.filter(|_| !reply.kinds.iter().any(|kind| is_usual(kind)))).filter(is_fit)
}

/// The rule for failure inside HTTP 200, if most replies come in one envelope; and a note that says so.
pub fn error_rules(description: &Description, operations: &[Operation]) -> Option<(Value, String)> {
    let bodies: Vec<Flat> = operations
        .iter()
        .step_by(operations.len() / 300 + 1)
        .map(|operation| success(description, operation).body)
        .filter(|body| !body.properties.is_empty())
        .collect();
    let common = |names: &str| {
        let mut candidates =
            bodies.iter().flat_map(|body| &body.properties).filter(|(name, _)| is_one_of(name, names)).take(20);
        candidates.find(|(name, _)| {
            bodies.iter().filter(|body| body.properties.contains_key(*name)).count() * 2 > bodies.len()
        })
    };
    let message = common("msg errmsg errormsg message errormessage error").map(|(name, _)| member(".body", name));
    let flag = common("success ok").filter(|(_, schemas)| description.flatten(schemas).kind == Some("boolean"));
    let code = common("errcode errno errorcode code ret retcode").filter(|_| message.is_some());
    let failing = |(name, schemas): (&&str, &Vec<&Value>)| {
        let choices = description.flatten(schemas).choices.filter(|choices| choices.len() <= 3)?;
        let has =
            |words: &str| choices.iter().filter_map(|choice| choice.as_str()).find(|choice| is_one_of(choice, words));
        has("ok success").and(has("error")).map(|word| (name.to_string(), word.to_owned()))
    };
    let status = common("status result").and_then(failing);
    let (when, meaning) = match (flag, code) {
        (Some((name, _)), _) => (format!("{} == false", member(".body", name)), format!("`{name}` is false")),
        (_, Some((name, _))) => {
            let when =
                format!(r#"({} // 0) | tostring | test("^(0+|200|ok|success)$"; "i") | not"#, member(".body", name));
            (when, format!("`{name}` is other than 0, 200, ok or success"))
        }
        _ => {
            let (name, word) = status?;
            (format!("{} == {}", member(".body", &name), json!(word)), format!("`{name}` is {word}"))
        }
    };
    let mut rule = json!({"when": when});
    message.into_iter().for_each(|message| rule["message"] = message.into());
    Some((json!([rule]), format!("a reply counts as a failure when {meaning}; check `errors` in plugin.yaml")))
}
