//! A schema as one flat set of facts, whatever references and combinations it is written with.

use indexmap::IndexMap;
use serde_json::Value;

use super::Description;

/// How many schemas one flattening may visit: recursion and `allOf` can make their number endless.
const BUDGET: usize = 400;
const SHAPE_CHARACTERS: usize = 400;

#[derive(Default)]
pub struct Flat<'a> {
    /// None where it may be of any type, or of several.
    pub kind: Option<&'a str>,
    pub is_nullable: bool,
    /// For each member, the schemas of which any may apply.
    pub properties: IndexMap<&'a str, Vec<&'a Value>>,
    pub required: Vec<&'a str>,
    /// Whether it says that it takes other members too.
    pub is_open: bool,
    pub items: Vec<&'a Value>,
    pub choices: Option<Vec<&'a Value>>,
    /// The schemas that it is made of, the most specific first.
    sources: Vec<&'a Value>,
}

impl<'a> Flat<'a> {
    pub fn fact(&self, keyword: &str) -> Option<&'a Value> {
        self.sources.iter().find_map(|source| source.get(keyword)).filter(|fact| !fact.is_null())
    }

    pub fn is_binary(&self) -> bool {
        let says = |keyword, word: &str| self.fact(keyword).is_some_and(|fact| fact == word);
        self.kind == Some("file")
            || says("format", "binary")
            || says("contentEncoding", "binary")
            || says("contentMediaType", "application/octet-stream")
    }

    fn and(&mut self, other: Flat<'a>) {
        self.kind = self.kind.or(other.kind);
        self.is_nullable |= other.is_nullable;
        self.is_open |= other.is_open;
        self.properties.extend(other.properties);
        self.required.extend(other.required);
        self.items.extend(other.items);
        self.choices = self.choices.take().or(other.choices);
        self.sources.extend(other.sources);
    }

    /// What holds whichever of the variants applies.
    fn any(variants: Vec<Flat<'a>>) -> Flat<'a> {
        let (nulls, mut variants): (Vec<_>, Vec<_>) =
            variants.into_iter().partition(|variant| variant.kind == Some("null"));
        let mut any = variants.drain(..variants.len().min(1)).next().unwrap_or_default();
        for other in variants {
            any.kind = match (any.kind, other.kind) {
                (Some("integer"), Some("number")) | (Some("number"), Some("integer")) => Some("number"),
                (own, other) => own.filter(|_| own == other),
            };
            any.is_nullable |= other.is_nullable;
            any.is_open |= other.is_open;
            other
                .properties
                .into_iter()
                .for_each(|(name, schemas)| any.properties.entry(name).or_default().extend(schemas));
            any.required.retain(|name| other.required.contains(name));
            any.items.extend(other.items);
            any.choices = any.choices.zip(other.choices).map(|(own, other)| [own, other].concat());
            any.sources.clear();
        }
        Flat { is_nullable: any.is_nullable || !nulls.is_empty(), ..any }
    }
}

fn kind_of(value: &Value) -> &'static str {
    enact_contract::json::Json::of(value).kind()
}

impl Description {
    pub(super) fn flatten<'a>(&'a self, alternatives: &[&'a Value]) -> Flat<'a> {
        let mut budget = BUDGET;
        Flat::any(alternatives.iter().map(|schema| self.flatten_within(schema, 0, &mut budget)).collect())
    }

    fn flatten_within<'a>(&'a self, written: &'a Value, depth: usize, budget: &mut usize) -> Flat<'a> {
        if *budget == 0 || depth > 12 {
            return Flat::default();
        }
        *budget -= 1;
        let schema = self.resolve(written);
        let list = |keyword: &str| schema.get(keyword).and_then(Value::as_array).into_iter().flatten();
        let kinds: Vec<&str> = list("type").chain(schema.get("type")).filter_map(Value::as_str).collect();
        let real: Vec<&str> = kinds.iter().copied().filter(|kind| *kind != "null").collect();
        let mut flat = Flat {
            kind: if real.len() == 1 { Some(real[0]) } else { (kinds == ["null"]).then_some("null") },
            is_nullable: kinds.contains(&"null") || schema["nullable"] == true || schema["x-nullable"] == true,
            properties: schema["properties"]
                .as_object()
                .into_iter()
                .flatten()
                .map(|(name, member)| (name.as_str(), vec![member]))
                .collect(),
            required: list("required").filter_map(Value::as_str).collect(),
            is_open: schema["additionalProperties"] == true || schema["additionalProperties"].is_object(),
            items: schema.get("items").into_iter().collect(),
            choices: schema
                .get("const")
                .map(|only| vec![only])
                .or_else(|| Some(schema.get("enum")?.as_array()?.iter().collect())),
            sources: vec![written, schema],
        };
        list("allOf").for_each(|part| flat.and(self.flatten_within(part, depth + 1, budget)));
        let variants: Vec<_> =
            list("oneOf").chain(list("anyOf")).map(|variant| self.flatten_within(variant, depth + 1, budget)).collect();
        let is_mixed = real.len() > 1 || variants.iter().any(|variant| variant.kind.is_some());
        if !variants.is_empty() {
            flat.and(Flat::any(variants));
        }
        let implied = || match (&flat.choices, flat.properties.is_empty(), flat.items.is_empty()) {
            (_, false, _) => Some("object"),
            (_, _, false) => Some("array"),
            (Some(choices), ..) => choices
                .first()
                .map(|first| kind_of(first))
                .filter(|kind| choices.iter().all(|choice| kind_of(choice) == *kind)),
            _ => None,
        };
        flat.kind = flat.kind.or_else(|| implied().filter(|_| !is_mixed));
        flat
    }

    /// A nested value's outline in a few hundred characters: `{name!: string, tags: [string], job: {…}}`.
    pub(super) fn shape(&self, alternatives: &[&Value]) -> String {
        let identity = alternatives.first().map_or(0, |first| std::ptr::from_ref(self.resolve(first)) as usize);
        if let Some(known) = self.shapes.borrow().get(&identity).filter(|_| alternatives.len() == 1) {
            return known.clone();
        }
        let flat = self.flatten(alternatives);
        let deep = self.outline(&flat, 2);
        let shape = if deep.len() <= SHAPE_CHARACTERS {
            deep
        } else {
            enact_contract::text::shorten(&self.outline(&flat, 1), SHAPE_CHARACTERS)
        };
        self.shapes.borrow_mut().extend((alternatives.len() == 1).then(|| (identity, shape.clone())));
        shape
    }

    fn outline(&self, flat: &Flat, depth: usize) -> String {
        match flat.kind {
            Some("array") => {
                let item = self.flatten(&flat.items);
                if item.kind == Some("array") {
                    "[[…]]".to_owned()
                } else {
                    format!("[{}]", self.outline(&item, depth))
                }
            }
            _ if !flat.properties.is_empty() && depth > 0 => {
                let (needed, rest): (Vec<_>, Vec<_>) =
                    flat.properties.iter().partition(|(name, _)| flat.required.contains(name));
                let mut members = String::new();
                for (name, schemas) in needed.into_iter().chain(rest) {
                    if members.len() > SHAPE_CHARACTERS {
                        break;
                    }
                    let mark = if flat.required.contains(name) { "!" } else { "" };
                    members += &format!(
                        "{}{name}{mark}: {}",
                        if members.is_empty() { "" } else { ", " },
                        self.outline(&self.flatten(schemas), depth - 1)
                    );
                }
                format!("{{{members}}}")
            }
            Some("object") => "{…}".to_owned(),
            kind => match flat.choices.as_ref().filter(|choices| (1..=6).contains(&choices.len())) {
                Some(choices) => {
                    choices.iter().map(|choice| choice.to_string().replace('"', "")).collect::<Vec<_>>().join("|")
                }
                None => kind.unwrap_or("any").to_owned(),
            },
        }
    }
}
