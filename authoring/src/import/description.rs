//! An API description, read into one document with the files that it refers to.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};

use enact_contract::request::decode;
use enact_contract::text::{self, shorten};
use enact_contract::{Error, Result, yaml};
use serde_json::Value;

/// Where the other files are put in the document.
const FILES: &str = "x-enact-files";
const MOST_FILES: usize = 20_000;

pub struct Description {
    pub(super) root: Value,
    pub(super) has_passwords: bool,
    unresolved: RefCell<BTreeSet<String>>,
    heirs: OnceCell<HashMap<usize, Vec<String>>>,
    pub(super) shapes: RefCell<HashMap<usize, String>>,
}

fn parse(name: &str, bytes: &[u8]) -> Result<Value> {
    let text = text::decode(name, bytes)?;
    if !text.trim_start().starts_with(['{', '[', '/']) {
        return yaml::parse(name, &text);
    }
    enact_contract::json::check_density(&text)
        .map_err(|cause| Error::invalid(format!("{name} is too large: {cause}")))?;
    serde_json::from_str(&text).map_err(|cause| Error::invalid(format!("{name} is not JSON: {cause}")))
}

/// `relative`, seen from `file`, as a path in the description's folder. None if it leads outside.
fn beside(file: &str, relative: &str) -> Option<String> {
    let mut parts: Vec<&str> = file.split('/').collect();
    parts.pop();
    if relative.starts_with('/') || relative.contains("://") {
        return None;
    }
    for part in relative.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." {
            parts.pop()?;
        } else {
            parts.push(part);
        }
    }
    Some(parts.join("/"))
}

/// Points each `$ref` of the file at `index` into the one document, and adds the files that they name.
fn localise(value: &mut Value, index: usize, files: &mut indexmap::IndexSet<String>) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| localise(item, index, files)),
        Value::Object(members) => {
            for (key, member) in members {
                let (Value::String(reference), "$ref") = (&mut *member, key.as_str()) else {
                    localise(member, index, files);
                    continue;
                };
                let (file, pointer) = reference.split_once('#').unwrap_or((reference, ""));
                match if file.is_empty() {
                    Some(index)
                } else {
                    beside(&files[index], &decode(file)).map(|path| files.insert_full(path).0)
                } {
                    Some(0) if !file.is_empty() => *reference = format!("#{pointer}"),
                    Some(0) | None => {}
                    Some(target) => *reference = format!("#/{FILES}/{target}{pointer}"),
                }
            }
        }
        _ => {}
    }
}

impl Description {
    /// `name` is the file's own name, and `load` reads a file by its path from that file's folder.
    pub fn read(name: &str, load: &dyn Fn(&str) -> Result<Vec<u8>>) -> Result<Self> {
        let mut root = parse(name, &load(name)?)?;
        if super::yapi::is_export(&root) {
            root = super::yapi::to_openapi(&root);
        }
        let version = root.get("openapi").or(root.get("swagger")).map(|version| version.to_string().replace('"', ""));
        if !version.is_some_and(|version| version.starts_with(['2', '3'])) {
            return Err(Error::invalid(format!("{name} is not an API description"))
                .hint("give OpenAPI 2.0, 3.0 or 3.1, or YApi's JSON export"));
        }
        let mut files = indexmap::IndexSet::from([name.to_owned()]);
        localise(&mut root, 0, &mut files);
        let mut others = vec![Value::Null];
        while let Some(path) = files.get_index(others.len()).cloned() {
            if others.len() > MOST_FILES {
                return Err(Error::invalid(format!("{name} refers to more than {MOST_FILES} files")));
            }
            let mut other =
                parse(&path, &load(&path).map_err(|error| error.hint(format!("{name} refers to it with `$ref`")))?)?;
            localise(&mut other, others.len(), &mut files);
            others.push(other);
        }
        root[FILES] = others.into();
        let has_passwords = super::passwords::has_any(&root);
        Ok(Description {
            root,
            has_passwords,
            unresolved: RefCell::default(),
            heirs: OnceCell::new(),
            shapes: RefCell::default(),
        })
    }

    /// What a value refers to, or the value itself. Null for a reference that leads nowhere.
    pub(super) fn resolve<'a>(&'a self, mut value: &'a Value) -> &'a Value {
        for _ in 0..32 {
            let Some(reference) = value.get("$ref").and_then(Value::as_str) else { return value };
            let found = reference
                .strip_prefix('#')
                .and_then(|pointer| self.root.pointer(pointer).or_else(|| self.root.pointer(&decode(pointer))));
            let Some(found) = found else {
                self.unresolved.borrow_mut().insert(reference.to_owned());
                break;
            };
            value = found;
        }
        &Value::Null
    }

    pub(super) fn unresolved(&self) -> Vec<String> {
        let why = |reference: &str| {
            if reference.starts_with('#') { "leads nowhere" } else { "is outside the description's folder" }
        };
        self.unresolved
            .borrow()
            .iter()
            .map(|reference| {
                format!("$ref {reference} {}, so what it describes is untyped or left out", why(reference))
            })
            .collect()
    }

    pub(super) fn summary(&self) -> String {
        let title =
            self.root["info"]["title"].as_str().map(|title| plain(title, 100)).filter(|title| !title.is_empty());
        title.unwrap_or_else(|| "An imported API".to_owned())
    }

    pub(super) fn base_path(&self) -> String {
        let server = &self.root["servers"][0];
        let mut url = self.root["basePath"].as_str().or(server["url"].as_str()).unwrap_or_default().to_owned();
        for (name, variable) in server["variables"].as_object().into_iter().flatten() {
            url = url.replace(&format!("{{{name}}}"), &variable["default"].to_string().replace('"', ""));
        }
        let path = url.split_once("//").map_or(url.as_str(), |(_, rest)| rest.find('/').map_or("", |at| &rest[at..]));
        path.trim_end_matches('/').to_owned()
    }

    /// The schemas that extend this one by `allOf`.
    pub(super) fn heirs_of<'a>(&'a self, parent: &Value) -> Vec<&'a Value> {
        let schemas = self.root.get("definitions").unwrap_or(&self.root["components"]["schemas"]);
        let identity = |schema: &Value| std::ptr::from_ref(self.resolve(schema)) as usize;
        let heirs = self.heirs.get_or_init(|| {
            let mut heirs: HashMap<usize, Vec<String>> = HashMap::new();
            for (name, schema) in schemas.as_object().into_iter().flatten() {
                for part in schema["allOf"].as_array().into_iter().flatten() {
                    heirs.entry(identity(part)).or_default().push(name.clone());
                }
            }
            heirs
        });
        heirs.get(&identity(parent)).into_iter().flatten().map(|name| &schemas[name]).collect()
    }
}

/// A description's prose on one line, without its markup, and cut at `most` characters.
pub(super) fn plain(prose: &str, most: usize) -> String {
    let first = prose.trim().split("\n\n").next().unwrap_or_default();
    let mut text = shorten(first, most * 4);
    for tag in ["<p>", "</p>", "<br>", "<br/>", "<br />", "<code>", "</code>", "<b>", "</b>", "**"] {
        if text.contains(tag) {
            text = text.replace(tag, if tag.starts_with("<p") || tag.starts_with("<br") { " " } else { "" });
        }
    }
    let words: Vec<&str> =
        text.split(|c: char| c.is_whitespace() || text::is_invisible(c)).filter(|word| !word.is_empty()).collect();
    shorten(&words.join(" "), most)
}
