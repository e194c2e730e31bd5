//! The path parameters that the caller's folder or app can fill: a repository's owner and name, or a project.

use enact_contract::paging::names::is_one_of;
use serde_json::{Map, Value, json};

use super::operation::Operation;

const OWNERS: &str = "owner org organization workspace username user namespace";
const REPOS: &str = "repo reposlug reponame repository repositoryname";
/// The app's repository or else the folder's, each only if it is on the system's own host.
pub const REPO_PATH: &str = r#"(if .app.repo.on_system then .app.repo.path else null end) // .git.repo"#;

pub struct Folder<'a> {
    system: &'a str,
    /// Whether the API's projects are repositories, and so are named by their paths.
    projects_are_repos: bool,
}

fn parameter(segment: &str) -> Option<&str> {
    segment.strip_circumfix('{', '}').filter(|name| !name.contains('{'))
}

impl<'a> Folder<'a> {
    pub fn of(system: &'a str, operations: &[Operation]) -> Self {
        let has_repository = |operation: &Operation| {
            let segments: Vec<&str> = operation.path.split('/').collect();
            segments
                .array_windows()
                .any(|[list, id, inner]| *list == "projects" && parameter(id).is_some() && *inner == "repository")
        };
        Folder { system, projects_are_repos: operations.iter().any(has_repository) }
    }

    pub fn fill(&self, operation: &Operation, args: &mut Map<String, Value>) {
        let segments: Vec<&str> = operation.path.split(['/', '?']).collect();
        // Only the first parameters say whose thing it is. Later ones name another, such as a team's repository.
        let Some(first) = segments.iter().position(|segment| parameter(segment).is_some()) else { return };
        let (list, name) = (segments[first - 1], parameter(segments[first]).unwrap_or_default());
        let second = segments.get(first + 1).and_then(|segment| parameter(segment));
        match second {
            // The path cannot be read, and the command will be left out.
            _ if !args.contains_key(name) || second.is_some_and(|second| !args.contains_key(second)) => {}
            Some(repo) if is_one_of(name, OWNERS) && is_one_of(repo, REPOS) => {
                args[name]["from"] = r#"$repo_path | strings | split("/")[:-1] | join("/")"#.into();
                // Another owner's repository need not have this one's name.
                let owner = super::arguments::reference(name);
                let is_owners = r#"$owner == "" or (ascii_downcase | startswith($owner + "/"))"#;
                args[repo]["from"] = format!(
                    r#"({owner} // "" | ascii_downcase) as $owner | $repo_path | strings | select({is_owners}) | split("/")[-1]"#
                ).into();
            }
            _ if !is_one_of(list, "project projects") => {}
            _ if self.projects_are_repos => {
                let project = &mut args[name];
                // Its number serves as well as its path.
                (project["type"], project["slash"]) = (json!(["string", "integer"]), json!("encode"));
                project["from"] = "$repo_path".into();
            }
            _ => args[name]["from"] = super::replies::member(".app.bindings", self.system).into(),
        }
    }
}
