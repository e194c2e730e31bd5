//! `args`: each argument's schema, and where in the request it goes.

use super::node::{Node, Read};
use super::step::{check_header, is_header_name};
use super::{Encoding, Place, Placement, Step};
use crate::args::Arg;
use crate::request::{Slash, Spelling};

const ARG_KEYS: [&str; 10] =
    ["required", "positional", "secret", "in", "from", "as", "slash", "join", "style", "explode"];
const SCHEMA_KEYWORDS: [&str; 36] = [
    "type",
    "description",
    "default",
    "enum",
    "const",
    "pattern",
    "format",
    "title",
    "examples",
    "deprecated",
    "shape",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "items",
    "prefixItems",
    "minItems",
    "maxItems",
    "uniqueItems",
    "contains",
    "properties",
    "additionalProperties",
    "patternProperties",
    "propertyNames",
    "minProperties",
    "maxProperties",
    "oneOf",
    "anyOf",
    "allOf",
    "not",
    "$defs",
    "$ref",
];

pub(super) fn read_arg(name: &str, node: &Node) -> Read<Arg> {
    node.only(&[&ARG_KEYS[..], &SCHEMA_KEYWORDS].concat())?;
    // `required` is Enact's flag, unless it is JSON Schema's list of an object's members.
    let lists_members = node.value["required"].is_array();
    let is_schema = |key: &str| !ARG_KEYS.contains(&key) || (key == "required" && lists_members);
    let schema = node
        .entries()?
        .into_iter()
        .filter(|(key, _)| is_schema(key))
        .map(|(key, node)| (key.to_owned(), node.value.clone()));
    let mut arg = Arg::new(name, schema.collect());
    arg.file = arg.kind() == Some("file");
    if arg.file {
        arg.schema.insert("type".into(), "string".into());
    }
    if node.value["items"]["type"] == "file" {
        arg.file = true;
        arg.schema.insert("items".into(), serde_json::json!({"type": "string"}));
    }
    arg.required = !lists_members && node.flag("required")?;
    arg.positional = node.flag("positional")?;
    arg.secret = node.flag("secret")?;
    arg.from = node.maybe("from", Node::string)?;
    // An id that neither the app nor the caller gives must not be left out in silence.
    arg.required |= arg.from.is_some() && node.get("required").is_none();
    Ok(arg)
}

/// Sends each argument of a one-request command to its default place, unless an expression builds that place.
pub(super) fn place_args(node: &Node, steps: &mut [Step]) -> Read<()> {
    for (name, arg) in node.maybe("args", Node::entries)?.unwrap_or_default() {
        if let Some(slash) = arg.maybe("slash", Node::parse::<Slash>)? {
            steps.iter_mut().for_each(|step| step.api.allow_slash(name, slash));
        }
        let stated: Option<Place> = arg.maybe("in", Node::parse)?;
        if node.get("steps").is_some() {
            if stated.is_some_and(|place| !matches!(place, Place::None | Place::Path)) {
                return Err(arg.at("in").mistake("with `steps`, each step names the arguments that it sends"));
            }
            continue;
        }
        let step = &mut steps[0];
        let in_path = step.api.parameters().any(|parameter| parameter == name);
        let is_read = step
            .request_exprs()
            .flat_map(|expr| expr.reads("args"))
            .any(|path| path.first().is_some_and(|read| read == name));
        let place = match stated {
            Some(Place::Path) if !in_path => return Err(arg.at("in").mistake(format!("the path has no `{{{name}}}`"))),
            Some(Place::Body) if step.body.is_some() && is_read => Place::None,
            Some(place) => place,
            None if in_path || is_read => Place::None,
            None if step.api.takes_query() => {
                if step.query.is_some() {
                    Place::None
                } else {
                    Place::Query
                }
            }
            None if step.body.is_some() => Place::None,
            None => Place::Body,
        };
        let wire = arg.maybe("as", Node::string)?.unwrap_or_else(|| name.to_owned());
        if place == Place::Header {
            check_header(&wire, &arg)?;
        }
        if place == Place::Cookie && !is_header_name(&wire) {
            return Err(arg.mistake(format!("`{wire}` is not a cookie's name")));
        }
        let spelling: Option<Spelling> = arg.maybe("style", Node::parse)?;
        let place = if in_path && spelling.is_some() { Place::Path } else { place };
        if spelling.is_some_and(|spelling| !suits(spelling, place, step.encoding)) {
            return Err(arg.at("style").mistake(
                "a query or a form takes `deep`, `spread` or `json`; a header, `simple` or `json`; a path, `simple`, `label`, `matrix` or `json`",
            ));
        }
        if matches!(place, Place::Query | Place::Header | Place::Cookie | Place::Body) || spelling.is_some() {
            let (join, explodes) = (arg.maybe("join", Node::string)?, arg.flag("explode")?);
            step.placed.push(Placement { arg: name.to_owned(), wire, place, join, spelling, explodes });
        }
    }
    Ok(())
}

fn suits(spelling: Spelling, place: Place, encoding: Encoding) -> bool {
    let is_form = place == Place::Body && matches!(encoding, Encoding::Form | Encoding::Multipart);
    let has_fields = is_form || matches!(place, Place::Query | Place::Cookie);
    match spelling {
        Spelling::Deep | Spelling::Spread => has_fields,
        Spelling::Json => has_fields || matches!(place, Place::Header | Place::Path),
        Spelling::Simple => matches!(place, Place::Header | Place::Path),
        Spelling::Label | Spelling::Matrix => place == Place::Path,
    }
}
