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
    /// Where it may be of several stated types: those.
    pub mixed: Vec<&'a str>,
    pub is_nullable: bool,
    /// Whether one of its variants is a file.
    has_binary_variant: bool,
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
            || (self.fact("contentEncoding").is_none()
                && self.fact("contentMediaType").and_then(Value::as_str).is_some_and(is_a_files_type))
    }

    pub fn may_be_binary(&self) -> bool {
        self.has_binary_variant || self.is_binary()
    }

    pub fn may_be(&self, kind: &str) -> bool {
        self.kind == Some(kind) || self.mixed.contains(&kind)
    }

    fn kinds(&self) -> Vec<&'a str> {
        self.kind.map_or_else(|| self.mixed.clone(), |kind| vec![kind])
    }

    /// Some generators write the choice of null as a bare `nullable`.
    fn is_only_null(&self) -> bool {
        let allows_only_null =
            self.choices.as_ref().is_some_and(|choices| choices.iter().all(|choice| choice.is_null()));
        let is_bare = self.is_nullable && self.kinds().is_empty() && self.choices.is_none();
        self.kind == Some("null") || allows_only_null || is_bare
    }

    fn and(&mut self, other: Flat<'a>) {
        if self.kinds().is_empty() || (self.kind.is_none() && other.kind.is_some()) {
            (self.kind, self.mixed) = (other.kind, other.mixed);
        }
        self.is_nullable |= other.is_nullable;
        self.is_open |= other.is_open;
        self.has_binary_variant |= other.has_binary_variant;
        for (name, schemas) in other.properties {
            // A later part may only add words or limits to a member.
            if !self.properties.contains_key(name) || schemas.iter().any(|schema| states_a_type(schema)) {
                self.properties.insert(name, schemas);
            }
        }
        self.required.extend(other.required);
        self.items.extend(other.items);
        self.choices = self.choices.take().or(other.choices);
        self.sources.extend(other.sources);
    }

    fn set_kinds(&mut self, kinds: Vec<&'a str>) {
        let mut kinds = Vec::from_iter(indexmap::IndexSet::<&str>::from_iter(kinds));
        if kinds.contains(&"number") {
            kinds.retain(|kind| *kind != "integer");
        }
        (self.kind, self.mixed) = if let [only] = kinds[..] { (Some(only), Vec::new()) } else { (None, kinds) };
    }

    /// What holds whichever of the variants applies.
    fn any(variants: Vec<Flat<'a>>) -> Flat<'a> {
        let has_several = variants.len() > 1;
        let (nulls, mut variants): (Vec<_>, Vec<_>) = variants
            .into_iter()
            .partition(|variant| variant.kind == Some("null") || (has_several && variant.is_only_null()));
        let mut any = variants.drain(..variants.len().min(1)).next().unwrap_or_default();
        for other in variants {
            any.has_binary_variant = any.may_be_binary() || other.may_be_binary();
            let (own, others) = (any.kinds(), other.kinds());
            any.set_kinds(if own.is_empty() || others.is_empty() { Vec::new() } else { [own, others].concat() });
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

pub fn is_a_files_type(media_type: &str) -> bool {
    !media_type.contains("json") && !media_type.starts_with("text/plain")
}

fn states_a_type(schema: &Value) -> bool {
    ["type", "$ref", "allOf", "oneOf", "anyOf", "enum", "const"].iter().any(|keyword| schema.get(keyword).is_some())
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
            kind: None,
            mixed: Vec::new(),
            has_binary_variant: false,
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
        flat.set_kinds(if kinds == ["null"] { kinds } else { real.clone() });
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

    /// For a schema that names its subtypes only by a discriminator: adds their members, none of them required.
    pub(super) fn with_subtypes<'a>(&'a self, schema: &'a Value) -> Flat<'a> {
        let mut flat = self.flatten(&[schema]);
        let parent = self.resolve(schema);
        if parent.get("discriminator").is_none() || parent.get("oneOf").or(parent.get("anyOf")).is_some() {
            return flat;
        }
        let mapping = parent["discriminator"]["mapping"].as_object().into_iter().flatten();
        let mapped = mapping.filter_map(|(_, target)| self.root.pointer(target.as_str()?.strip_prefix('#')?));
        let own: Vec<&str> = flat.properties.keys().copied().collect();
        for subtype in mapped.chain(self.heirs_of(parent)).take(BUDGET) {
            for (name, schemas) in
                self.flatten(&[subtype]).properties.into_iter().filter(|(name, _)| !own.contains(name))
            {
                flat.properties.entry(name).or_default().extend(schemas);
            }
        }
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
