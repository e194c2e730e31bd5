//! From OpenAPI's `style`, `explode`, `content` and `collectionFormat` to an argument's `style` and `join`.

use enact_contract::json::Json;
use serde_json::Value;

fn may_be(arg: &Value, kind: &str) -> bool {
    Json::of(&arg["type"]).texts().iter().any(|own| own == kind)
}

pub fn may_nest(arg: &Value) -> bool {
    may_be(arg, "array") || may_be(arg, "object") || arg.get("type").is_none()
}

fn separator(style: &str) -> &'static str {
    match style {
        "ssv" | "spaceDelimited" => " ",
        "tsv" | "tabDelimited" => "\t",
        "pipes" | "pipeDelimited" => "|",
        _ => ",",
    }
}

/// `place` is the parameter's, or `form` for a field of Swagger 2.0.
pub fn spell(arg: &mut Value, parameter: &Value, place: &str) {
    let style = parameter.get("collectionFormat").or(parameter.get("style")).and_then(Value::as_str);
    let explode = parameter["explode"].as_bool();
    if let Some((kind, _)) = parameter["content"].as_object().and_then(|content| content.iter().next()) {
        if kind.contains("json") {
            arg["style"] = "json".into();
        }
    } else if matches!(place, "path" | "header") {
        if let Some(format) = style.filter(|style| place == "header" && separator(style) != ",") {
            arg["join"] = separator(format).into();
        }
        let style = style.filter(|style| place == "path" && matches!(*style, "label" | "matrix"));
        // A header's list has commas by default.
        if style.is_some() || may_be(arg, "object") || (place == "path" && may_be(arg, "array")) {
            arg["style"] = style.unwrap_or("simple").into();
        }
        if arg.get("style").is_some() && explode == Some(true) {
            arg["explode"] = true.into();
        }
    } else {
        let is_swagger = parameter.get("schema").is_none();
        spell_field(arg, style.unwrap_or(if is_swagger { "csv" } else { "form" }), explode);
    }
}

/// For a member of a form, with its entry of `encoding`. With none, an object goes as JSON and an array repeats its name.
pub fn spell_member(arg: &mut Value, encoding: &Value) {
    let (style, explode) = (encoding["style"].as_str(), encoding["explode"].as_bool());
    if style.is_some() || explode.is_some() {
        spell_field(arg, style.unwrap_or("form"), explode);
    } else if encoding["contentType"].as_str().is_some_and(|kind| kind.contains("json")) && may_nest(arg) {
        arg["style"] = "json".into();
    }
}

fn spell_field(arg: &mut Value, style: &str, explode: Option<bool>) {
    if style == "deepObject" {
        if may_nest(arg) {
            arg["style"] = "deep".into();
        }
    } else if explode.unwrap_or(matches!(style, "form" | "multi")) {
        if may_be(arg, "object") {
            arg["style"] = "spread".into();
        }
    } else if may_be(arg, "array") || may_be(arg, "object") {
        arg["join"] = separator(style).into();
    }
}
