//! The apps and groups that a set of files describes.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{ANY_ENVIRONMENT, App, Group, Source, backstage, table};
use crate::json::Json;
use crate::text::{decode, nearest};
use crate::{Error, Result, yaml};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Import {
    /// By name in lower case.
    pub apps: IndexMap<String, App>,
    pub groups: IndexMap<String, Group>,
    pub warnings: Vec<String>,
}

/// An app under construction, fed by the names that people give its fields.
pub(super) struct Fields<'a> {
    pub app: App,
    /// The file and the row or item, for messages.
    pub place: &'a str,
}

const MAX_APPS: usize = 100_000;
const MAX_REPOS: usize = 5000;
const FIELD_NAMES: [&str; 6] = ["name", "owner", "type", "description", "repos", "bindings"];

/// The field that a heading or key means, in any letter case.
pub(super) fn field_of(heading: &str) -> Option<&'static str> {
    let heading = heading.trim().to_lowercase().replace(['_', '-'], " ");
    Some(match heading.as_str() {
        "name" | "app" | "app name" | "application" => "name",
        "owner" => "owner",
        "type" | "app type" => "type",
        "description" => "description",
        "repos" | "repo" | "repository" | "repositories" => "repos",
        "bindings" | "binding" => "bindings",
        _ => return None,
    })
}

impl Import {
    /// Each file is its name and its bytes. The content decides the format.
    pub fn read(files: &[(String, Vec<u8>)]) -> Result<Self> {
        let mut import = Import::default();
        let mut entities = Vec::new();
        for (name, bytes) in files {
            let text = decode(name, bytes)?;
            let extension = name.rsplit('.').next().unwrap_or_default().to_lowercase();
            let is_yaml = matches!(extension.as_str(), "yaml" | "yml")
                || text.lines().any(|line| line.starts_with("apiVersion:"));
            if let Some(key) = crate::json::repeated_key(&text) {
                return Err(Error::invalid(format!("{name} gives `{key}` more than once")));
            }
            let documents = if extension == "json" || (!is_yaml && text.trim_start().starts_with(['[', '{'])) {
                vec![
                    Json::parse(text.as_bytes())
                        .map_err(|cause| Error::invalid(format!("{name} is not JSON: {cause}")))?,
                ]
            } else if is_yaml {
                yaml::parse_all(name, &text)?.iter().map(Json::of).collect()
            } else {
                table::read(&mut import, name, &text)?;
                continue;
            };
            let unwrapped = |document: &Json| {
                document
                    .get("apps")
                    .some()
                    .or_else(|| document.get("items").some())
                    .unwrap_or_else(|| document.clone())
                    .spread()
            };
            for (index, item) in documents.iter().flat_map(unwrapped).enumerate() {
                if item.get("apiVersion").is_null() {
                    import.read_object(&format!("{name}, item {}", index + 1), &item)?;
                } else {
                    entities.push((name.as_str(), item));
                }
            }
        }
        backstage::read(&mut import, &entities, files)?;
        if import.apps.is_empty() && import.groups.is_empty() {
            return Err(Error::invalid(
                [vec!["the files describe no app and no group".to_owned()], import.warnings].concat().join("; "),
            )
            .hint("give Backstage YAML, a JSON array of apps, or CSV with a `name` column"));
        }
        Ok(import)
    }

    fn read_object(&mut self, place: &str, object: &Json) -> Result<()> {
        if !object.is_object() {
            return Err(Error::invalid(format!("{place}: expected an app, such as {{\"name\": \"shop\"}}")));
        }
        let mut fields = Fields { app: App::default(), place };
        for (key, value) in object.entries() {
            match field_of(&key) {
                Some("bindings") if value.is_object() => {
                    for (key, ids) in value.entries() {
                        let by_environment =
                            if ids.is_object() { ids.entries() } else { vec![(ANY_ENVIRONMENT.to_owned(), ids)] };
                        for (env, id) in by_environment {
                            fields.bind(&format!("{key}.{env}"), &fields.scalar(&key, &id)?)?;
                        }
                    }
                }
                Some("repos") => {
                    for repo in value.spread() {
                        let folder =
                            repo.get("folder").some_text().map(|folder| format!("#{folder}")).unwrap_or_default();
                        fields.add_repo(&(fields.scalar(&key, &repo.get("url").some().unwrap_or(repo))? + &folder))?;
                    }
                }
                Some(field) => fields.set(field, &fields.scalar(&key, &value)?)?,
                None => self.ignore(place.rsplit_once(", item").map_or(place, |(file, _)| file), &key),
            }
        }
        self.add_app(fields)
    }

    pub(super) fn ignore(&mut self, file: &str, field: &str) {
        let advice = nearest(field, FIELD_NAMES)
            .map_or(format!("if it is a binding, name it `bindings.{field}`"), |near| {
                format!("did you mean `{near}`?")
            });
        self.warn(format!("{file}: `{field}` is ignored; {advice}"));
    }

    pub(super) fn warn(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// An app may stand twice, as with a row for each repository, if the two do not disagree.
    pub(super) fn add_app(&mut self, Fields { mut app, place }: Fields) -> Result<()> {
        if app.name.is_empty()
            || app.name.len() > 128
            || !app.name.starts_with(|c: char| c.is_alphanumeric() || c == '@' || c == '_')
            || app.name.contains(crate::text::is_invisible)
            || app.name.contains(['\n', '\t'])
        {
            return Err(Error::invalid(format!(
                "{place}: an app needs a name of up to 128 visible characters that starts with a letter or a digit"
            )));
        }
        if self.apps.len() == MAX_APPS {
            return Err(Error::invalid(format!("{place}: one import holds at most {MAX_APPS} apps")));
        }
        if let Some(earlier) = self.apps.get_mut(&app.key()) {
            let (mut repos, more) = (std::mem::take(&mut earlier.repos), std::mem::take(&mut app.repos));
            for repo in more {
                repos.extend(Some(repo).filter(|repo| !repos.contains(repo)));
            }
            if repos.len() > MAX_REPOS {
                return Err(Error::invalid(format!("{place}: an app has at most {MAX_REPOS} repositories")));
            }
            app = earlier.updated(&app);
            let disagreement = super::app_changes(Some(earlier), &app).into_iter().find(|change| change.from.is_some());
            app.repos = repos;
            if let Some(change) = disagreement {
                let (from, to) = (change.from.unwrap_or_default(), change.to.unwrap_or_default());
                return Err(Error::invalid(format!(
                    "{place}: {} is \"{to}\" here and \"{from}\" earlier",
                    change.what
                ))
                .hint("keep one of the two"));
            }
        }
        self.apps.insert(app.key(), app);
        Ok(())
    }

    pub(super) fn group(&mut self, name: &str) -> &mut Group {
        self.groups
            .entry(name.to_lowercase())
            .or_insert_with(|| Group { name: name.to_lowercase(), ..Group::default() })
    }
}

/// `1.2E+17`, `12,007`, `812.0`, or an error such as `#N/A`.
fn is_rewritten(id: &str) -> bool {
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let groups: Vec<&str> = id.split([',', ' ', '\u{A0}', '\u{202F}', '\'']).collect();
    let is_grouped = groups.len() > 1
        && groups
            .iter()
            .enumerate()
            .all(|(at, group)| is_digits(group) && (group.len() == 3 || (at == 0 && group.len() < 3)));
    let is_whole =
        id.split_once(['.', ',']).is_some_and(|(whole, rest)| is_digits(whole) && matches!(rest, "0" | "00"));
    let is_error =
        ["#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"].contains(&id) || id.starts_with("###");
    is_grouped
        || is_whole
        || is_error
        || (id.to_uppercase().contains("E+") && id.replace(',', ".").parse::<f64>().is_ok())
}

impl Fields<'_> {
    fn mistake(&self, cause: String) -> Error {
        Error::invalid(format!("{}: {cause}", self.place))
    }

    fn scalar(&self, key: &str, value: &Json) -> Result<String> {
        // YAML reads 1.10 as 1.1.
        if value.is_scalar() && value.kind() != "number" {
            Ok(value.some_text().unwrap_or_default())
        } else {
            Err(self.mistake(format!("`{key}` must be text; put it in quotes")))
        }
    }

    pub fn set(&mut self, field: &str, text: &str) -> Result<()> {
        let text = text.trim();
        let given = Some(text).filter(|text| !text.is_empty());
        let parts = || text.split([';', ',', '|', '\n']).map(str::trim).filter(|part| !part.is_empty());
        match field {
            "name" => self.app.name = text.to_owned(),
            "owner" => self.app.owner = given.map(|owner| backstage::entity_name(owner).to_lowercase()),
            "type" => self.app.kind = given.map(str::to_lowercase),
            "description" => self.app.description = given.map(|text| text.replace("\r\n", "\n")),
            "repos" => parts().flat_map(str::split_whitespace).try_for_each(|repo| self.add_repo(repo))?,
            _ => {
                for pair in parts() {
                    let (key, id) = pair
                        .split_once('=')
                        .ok_or_else(|| self.mistake(format!("`{pair}` is not a binding, such as release=812")))?;
                    self.bind(key, id)?;
                }
            }
        }
        Ok(())
    }

    pub fn add_repo(&mut self, address: &str) -> Result<()> {
        let source =
            Source::parse(address).map_err(|cause| self.mistake(format!("a repository cannot be read: {cause}")))?;
        if !self.app.repos.contains(&source) {
            self.app.repos.push(source);
        }
        Ok(())
    }

    /// `key` is `release`, or `release.prod` for one environment.
    pub fn bind(&mut self, key: &str, id: &str) -> Result<()> {
        let (key, id) = (key.trim().to_lowercase(), id.trim());
        let (key, env) = key.split_once('.').unwrap_or((&key, ANY_ENVIRONMENT));
        if is_rewritten(id) {
            return Err(self
                .mistake(format!("the id {id} seems to have been rewritten by a spreadsheet"))
                .hint("format that column as text, and enter the ids again"));
        }
        if !id.is_empty() {
            self.app.bind(key, env, Some(id));
        }
        Ok(())
    }
}
