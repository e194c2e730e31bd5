//! An operation's body: a flag for each member where it has known ones, else one argument for all of it.

use serde_json::{Value, json};

use super::arguments::{Arguments, reference};
use super::operation::Operation;

const JSON: u8 = 0;
const OTHER_JSON: u8 = 1;
const FORM: u8 = 2;

/// Of the forms that a body may take, the lowest is used.
fn preference(kind: &str) -> u8 {
    match kind.split(';').next().unwrap_or_default().trim() {
        "application/json" | "*/*" => JSON,
        kind if kind.ends_with("json") && !kind.ends_with("ndjson") => OTHER_JSON,
        "application/x-www-form-urlencoded" | "multipart/form-data" => FORM,
        _ => FORM + 1,
    }
}

impl<'a> Arguments<'a> {
    pub(super) fn add_body(&mut self, operation: &Operation<'a>) {
        let fields: Vec<&Value> =
            operation.parameters.iter().copied().filter(|parameter| parameter["in"] == "formData").collect();
        let consumed = operation.source.get("consumes").unwrap_or(&self.description.root["consumes"]);
        let consumed: Vec<&str> = consumed.as_array().into_iter().flatten().filter_map(Value::as_str).collect();
        if !fields.is_empty() {
            let is_multipart =
                fields.iter().any(|field| field["type"] == "file") || consumed == ["multipart/form-data"];
            self.request.insert("encoding".into(), if is_multipart { "multipart" } else { "form" }.into());
            for field in fields {
                let mut arg = self.of_parameter(field, "form");
                if field["type"] == "file" {
                    arg["type"] = "file".into();
                }
                self.add(field["name"].as_str().unwrap_or_default(), "body", arg);
            }
        } else if let Some(body) = operation.parameters.iter().find(|parameter| parameter["in"] == "body") {
            let kind =
                consumed.iter().copied().min_by_key(|kind| preference(kind)).filter(|kind| preference(kind) != FORM);
            self.add_content(kind.unwrap_or("application/json"), &body["schema"], body);
        } else {
            let body = self.description.resolve(&operation.source["requestBody"]);
            let Some(content) = body["content"].as_object() else { return };
            let has_file = |media: &'a Value| {
                self.description
                    .flatten(&[&media["schema"]])
                    .properties
                    .values()
                    .any(|schemas| self.description.flatten(schemas).is_binary())
            };
            let Some((kind, media)) = content.iter().min_by_key(|(kind, _)| preference(kind)) else { return };
            if preference(kind) == JSON
                && content.iter().any(|(other, media)| other.starts_with("multipart") && has_file(media))
            {
                self.unsupported.push("its multipart form with files; the command sends the JSON form".into());
            }
            // A GET's body has no meaning in HTTP, and descriptions that declare an opaque one send none.
            if operation.method != "GET" || preference(kind) <= FORM {
                self.add_content(kind, &media["schema"], body);
            }
        }
    }

    fn add_content(&mut self, kind: &str, schema: &'a Value, body: &Value) {
        let flat = self.description.flatten(&[schema]);
        let (is_form, is_multipart) = (preference(kind) == FORM, kind.starts_with("multipart/form-data"));
        let is_json = preference(kind) <= OTHER_JSON && !flat.is_binary();
        if is_form {
            self.request.insert("encoding".into(), if is_multipart { "multipart" } else { "form" }.into());
        } else if !is_json {
            self.request.insert("encoding".into(), "raw".into());
        }
        if !is_form && preference(kind) != JSON && !kind.contains('*') {
            self.request.insert("content_type".into(), kind.into());
        }
        let has_flags = (is_json || is_form) && flat.kind == Some("object") && !flat.properties.is_empty();
        for (name, schemas) in flat.properties.iter().filter(|_| has_flags) {
            let member = self.description.flatten(schemas);
            if member.fact("readOnly").is_some_and(|is| is == true) {
                continue;
            }
            let is_required =
                flat.required.contains(name) && (body["required"] == true || body.get("required").is_none());
            let mut arg = self.typed(name, schemas, &Value::Null, is_required, if is_json { "body" } else { "form" });
            let is_files = member.kind == Some("array") && self.description.flatten(&member.items).is_binary();
            if is_multipart && (member.is_binary() || is_files) {
                self.unsupported.extend(is_files.then(|| format!("more than one file in `{name}`")));
                arg["type"] = "file".into();
            }
            self.add(name, "body", arg);
        }
        if has_flags && !flat.is_open {
            return;
        }
        let is_text = kind.starts_with("text/") || kind.contains("xml") || kind.contains("yaml");
        let (name, mut arg) = match () {
            () if has_flags => ("extra", json!({"type": "object", "description": "Other members of the body"})),
            () if is_form => ("body", json!({"type": "object", "description": "The form's fields"})),
            () if is_json => ("body", self.typed("body", &[schema], &body["description"], false, "none")),
            () if is_text && !flat.is_binary() => {
                ("body", json!({"type": "string", "description": format!("The body, as {kind}")}))
            }
            () => ("file", json!({"type": "file", "description": "The file to send"})),
        };
        if is_json && arg.get("type").is_none() {
            arg["type"] = json!(["object", "array", "string", "number", "boolean"]);
        }
        if !has_flags && body["required"] == true {
            arg["required"] = true.into();
        }
        let name = self.add(name, "none", arg);
        self.request.insert("body".into(), reference(&name).into());
    }
}
