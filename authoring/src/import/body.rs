//! An operation's body: a flag for each member where it has known ones, else one argument for all of it.

use serde_json::{Value, json};

use super::arguments::{Arguments, allow_null, reference};
use super::operation::Operation;
use super::schema::{Flat, is_a_files_type};
use super::styles::spell_member;

const JSON: u8 = 0;
/// It merges a list by its items' names, where a plain merge patch would replace the list.
const STRATEGIC_PATCH: u8 = 1;
const OTHER_JSON: u8 = 2;
/// It takes a list of edits, whatever schema it shares with the other forms.
const JSON_PATCH: u8 = 3;
const FORM: u8 = 4;

/// Of the forms that a body may take, the lowest is used.
fn preference(kind: &str) -> u8 {
    match kind.split(';').next().unwrap_or_default().trim() {
        "application/json" | "*/*" => JSON,
        "application/strategic-merge-patch+json" => STRATEGIC_PATCH,
        "application/json-patch+json" => JSON_PATCH,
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
            self.add_content(kind.unwrap_or("application/json"), body, body);
        } else {
            let body = self.description.resolve(&operation.source["requestBody"]);
            let Some(content) = body["content"].as_object() else { return };
            let has_file = |media: &'a Value| {
                self.description
                    .flatten(&[&media["schema"]])
                    .properties
                    .values()
                    .map(|schemas| self.description.flatten(schemas))
                    .any(|member| member.may_be_binary() || self.description.flatten(&member.items).is_binary())
            };
            let Some((kind, media)) = content.iter().min_by_key(|(kind, _)| preference(kind)) else { return };
            // JSON cannot carry a file, although some generators describe the same members for it.
            let with_file =
                content.iter().find(|(other, form)| is_multipart(other) && has_file(form) && has_file(media));
            let (kind, media) = with_file.unwrap_or((kind, media));
            if preference(kind) == JSON
                && content.iter().any(|(other, media)| other.starts_with("multipart") && has_file(media))
            {
                self.unsupported.push("its multipart form with files; the command sends the JSON form".into());
            }
            // A GET's body has no meaning in HTTP, and descriptions that declare an opaque one send none.
            if operation.method != "GET" || preference(kind) <= FORM {
                self.add_content(kind, media, body);
            }
        }
        let stated =
            operation.fixed_header("content-type").filter(|_| self.request.get("encoding") == Some(&json!("raw")));
        if let Some(kind) = stated {
            self.request.insert("content_type".into(), kind.into());
        }
    }

    /// `media` has the schema, and `body` says whether it is required.
    fn add_content(&mut self, kind: &str, media: &'a Value, body: &Value) {
        let flat = self.description.with_subtypes(&media["schema"]);
        // Members can only be written as JSON, whatever the description calls the body.
        let kind =
            if kind == "application/octet-stream" && !flat.properties.is_empty() { "application/json" } else { kind };
        let is_anything = kind == "*/*" && flat.kind.is_none() && flat.mixed.is_empty();
        let is_json = preference(kind) < FORM && !flat.is_binary() && !is_anything;
        let is_form = preference(kind) == FORM;
        if is_form {
            self.request.insert("encoding".into(), if is_multipart(kind) { "multipart" } else { "form" }.into());
        } else if !is_json {
            self.request.insert("encoding".into(), "raw".into());
        }
        if !is_form && preference(kind) != JSON && !kind.contains('*') {
            self.request.insert("content_type".into(), kind.into());
        }
        let others = flat.fact("additionalProperties").map(|others| self.description.flatten(&[others]));
        let is_any_file = flat.properties.is_empty() && others.is_some_and(|others| others.is_binary());
        if is_multipart(kind) && (flat.is_binary() || is_any_file) {
            self.add("file", "body", json!({"type": "file", "description": "The file to send", "required": true}));
            return;
        }
        let has_flags = (is_json || is_form)
            && preference(kind) != JSON_PATCH
            && flat.kind == Some("object")
            && !flat.properties.is_empty();
        if has_flags && self.add_members(kind, media, &flat, body) == 0 && !flat.is_open && body["required"] == true {
            self.request.insert("body".into(), "{}".into());
        }
        if has_flags && !flat.is_open {
            return;
        }
        let is_text = kind.starts_with("text/") || kind.contains("xml") || kind.contains("yaml");
        let (name, mut arg) = match () {
            () if has_flags => ("extra", json!({"type": "object", "description": "Other members of the body"})),
            () if is_form => ("body", json!({"type": "object", "description": "The form's fields"})),
            () if preference(kind) == JSON_PATCH && flat.kind != Some("array") => (
                "body",
                json!({"type": "array", "items": {"type": "object"}, "description": "The edits, as JSON Patch"}),
            ),
            () if is_json => ("body", self.typed("body", &[&media["schema"]], &body["description"], false, "none")),
            () if is_text && !flat.is_binary() => {
                ("body", json!({"type": "string", "description": format!("The body, as {kind}")}))
            }
            () => ("file", json!({"type": "file", "description": "The file to send"})),
        };
        if is_json && arg.get("type").is_none() {
            arg["type"] = json!(["object", "array", "number", "boolean", "string"]);
        }
        if !has_flags && body["required"] == true {
            arg["required"] = true.into();
        }
        let name = self.add(name, "none", arg);
        self.request.insert("body".into(), reference(&name).into());
    }

    /// Returns how many flags it has added.
    fn add_members(&mut self, kind: &str, media: &Value, flat: &Flat<'a>, body: &Value) -> usize {
        let (is_form, is_merge_patch, before) =
            (preference(kind) == FORM, kind.contains("merge-patch"), self.args.len());
        for (name, schemas) in &flat.properties {
            let (member, encoding) = (self.description.flatten(schemas), &media["encoding"][name]);
            if member.fact("readOnly").is_some_and(|is| is == true) {
                continue;
            }
            let is_required = flat.required.contains(name) && body["required"] != false;
            let mut arg = self.typed(name, schemas, &Value::Null, is_required, if is_form { "form" } else { "body" });
            let is_files = member.may_be("array") && self.description.flatten(&member.items).is_binary();
            // OpenAPI 3.1 needs no type for a file.
            let is_untyped_file = arg.get("type").is_none() && name.to_lowercase().contains("file");
            let has_files_type = encoding["contentType"].as_str().is_some_and(is_a_files_type)
                && member.kind.is_none_or(|kind| kind == "string")
                && member.fact("contentEncoding").or(member.fact("format")).is_none();
            if is_multipart(kind) && is_files {
                (arg["type"], arg["items"]) = (json!(["array", "string"]), json!({"type": "file"}));
            } else if is_multipart(kind) && (member.may_be_binary() || is_untyped_file || has_files_type) {
                arg["type"] = "file".into();
            } else if is_form {
                spell_member(&mut arg, encoding);
            } else if is_merge_patch {
                // There, null removes a member.
                allow_null(&mut arg);
            }
            self.add(name, "body", arg);
        }
        self.args.len() - before
    }
}

fn is_multipart(kind: &str) -> bool {
    kind.starts_with("multipart/form-data")
}
