//! A write that is answered with 202: where the description says how its work can be followed.

use enact_contract::paging::names::is_one_of;
use indexmap::IndexSet;
use serde_json::{Map, Value, json};

use super::Description;
use super::operation::Operation;
use super::replies::{member, success};

const JOBS: &str = "job jobs task tasks operation operations action actions queue status statuses request requests";
const STATUS: &str = "status state phase";
const SUCCEEDED: &str = "succeeded success successful completed complete done finished ok";
const FAILED: &str = "failed failure error errored canceled cancelled aborted timedout timeout expired rejected dead";
/// In the order in which they are believed.
const HEADERS: [&str; 4] = ["operation-location", "azure-asyncoperation", "location", "content-location"];
const MOST_MONITORS: usize = 3;

/// A GET with one parameter, whose reply has a status with a stated end.
pub struct Monitor<'a> {
    operation: &'a Operation<'a>,
    parameter: &'a str,
    state: Value,
    /// The other paths that end as this one does, as patterns.
    longer_paths: IndexSet<String>,
}

impl<'a> Monitor<'a> {
    pub fn all(description: &'a Description, operations: &'a [Operation<'a>]) -> Vec<Self> {
        if !operations.iter().any(only_accepts) {
            return Vec::new();
        }
        operations.iter().filter_map(|operation| Self::of(description, operation, operations)).collect()
    }

    fn of(description: &'a Description, operation: &'a Operation<'a>, all: &[Operation]) -> Option<Self> {
        let needed: Vec<_> = operation.parameters.iter().filter(|parameter| parameter["required"] == true).collect();
        let ([only], "GET", 1) = (&needed[..], &*operation.method, operation.path.matches('{').count()) else {
            return None;
        };
        let body = success(description, operation).body;
        let (name, schemas) = body.properties.iter().find(|(name, _)| is_one_of(name, STATUS))?;
        let choices = description.flatten(schemas).choices?;
        let among = |words: &str| {
            Vec::from_iter(
                choices.iter().filter_map(|choice| choice.as_str()).filter(|choice| is_one_of(choice, words)),
            )
        };
        let (succeeded, failed) = (among(SUCCEEDED), among(FAILED));
        // With no word for a failure, "done" may stand for one too.
        if succeeded.is_empty() || failed.is_empty() || only["in"] != "path" {
            return None;
        }
        // A job may be "completed", and say beside that how it went.
        let went_wrong = format!(
            "(.body | first(.conclusion, .result, .outcome | strings | select(test(\"^({})$\"; \"i\"))) | {})",
            FAILED.replace(' ', "|").replace("timedout", "timed_?out"),
            json!(failed[0])
        );
        let state = json!({"of": format!("{went_wrong} // {}", member(".body", name)), "succeeded": succeeded, "failed": failed});
        let own = pattern_of(&operation.path);
        let others = all.iter().map(|other| pattern_of(&other.path));
        let longer_paths = IndexSet::<String>::from_iter(others.filter(|other| *other != own && other.ends_with(&own)));
        Some(Monitor { operation, parameter: only["name"].as_str()?, state, longer_paths })
    }

    fn phase(&self, id: String) -> Map<String, Value> {
        let reason = ".body | first(.error.message?, .error, .message | strings)";
        let request = format!("GET {}", self.operation.path);
        let phase = json!({"request": request, "with": {self.parameter: id}, "state": self.state, "reason": reason, "deadline": "1h"});
        phase.as_object().cloned().unwrap_or_default()
    }

    /// For an OpenAPI link that takes the id from the reply's body.
    fn by_link(&self, link: &Value) -> Option<Value> {
        if link.get("operationId")? != &self.operation.source["operationId"] {
            return None;
        }
        let pointer = link["parameters"][self.parameter].as_str()?.strip_prefix("$response.body#/")?;
        let id = pointer.split('/').fold(".body".to_owned(), |path, name| member(&path, name));
        let mut phase = self.phase(id.clone());
        phase.insert("if".into(), format!(".status == 202 and {id} != null").into());
        Some(phase.into())
    }

    /// It applies only if the header points at this very API, so no other address is ever asked.
    fn by_header(&self, header: &str) -> Option<Value> {
        let (before, after) = self.operation.path.split_once(&format!("{{{}}}", self.parameter))?;
        let is_plain = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "/-_".contains(c));
        if !is_plain(before) || !is_plain(after) || !self.operation.path.split('/').any(|word| is_one_of(word, JOBS)) {
            return None;
        }
        let (link, pattern) =
            (format!(r#"(.headers["{header}"] // "")"#), format!("{before}(?<id>[^/?%]+){after}([?]|$)"));
        let mut phase = self.phase(format!(r#"{link} | capture("{pattern}").id"#));
        // The system's base path is not known here, so the pattern has no start.
        let is_another = self.longer_paths.iter().map(|longer| format!(r#" and (test("{longer}([?]|$)") | not)"#));
        let applies = format!(r#".status == 202 and ({link} | test("{pattern}"){})"#, is_another.collect::<String>());
        phase.insert("if".into(), applies.into());
        Some(phase.into())
    }
}

fn pattern_of(path: &str) -> String {
    let is_plain = |segment: &str| segment.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    Vec::from_iter(path.split('/').map(|segment| if is_plain(segment) { segment } else { "[^/?]+" })).join("/")
}

fn only_accepts(operation: &Operation) -> bool {
    let statuses = operation.source["responses"].as_object().into_iter().flatten().map(|(status, _)| status);
    operation.method != "GET" && Vec::from_iter(statuses.filter(|status| status.starts_with('2'))) == ["202"]
}

/// The phases of `follow`, of which at most one applies. A run that none applies to ends as `accepted`.
pub fn phases(description: &Description, operation: &Operation, monitors: &[Monitor]) -> Vec<Value> {
    if !only_accepts(operation) {
        return Vec::new();
    }
    let accepted = description.resolve(&operation.source["responses"]["202"]);
    let links = accepted["links"].as_object().into_iter().flatten().map(|(_, link)| description.resolve(link));
    if let Some(linked) = links.flat_map(|link| monitors.iter().filter_map(|monitor| monitor.by_link(link))).next() {
        return vec![linked];
    }
    let described: Vec<&String> = accepted["headers"].as_object().into_iter().flatten().map(|(name, _)| name).collect();
    let header = HEADERS.iter().find(|header| described.iter().any(|name| name.eq_ignore_ascii_case(header)));
    header.map_or_default(|header| {
        monitors.iter().filter_map(|monitor| monitor.by_header(header)).take(MOST_MONITORS).collect()
    })
}
