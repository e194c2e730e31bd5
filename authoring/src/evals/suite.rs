//! A suite's YAML.

use std::collections::BTreeMap;
use std::time::Duration;

use enact_contract::apps::Binding;
use enact_contract::manifest::{Command, EVALS_FOLDER, is_name};
use enact_contract::run::State;
use enact_contract::text::{decode, duration, nearest};
use enact_contract::{Code, Error, Result, builtins, yaml};
use indexmap::IndexMap;
use serde::de::{Deserializer, Error as _, IgnoredAny};
use serde::{Deserialize, Serialize};

use super::system::Rule;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Suite {
    /// A place for anchors.
    #[serde(default, rename = "shared")]
    _shared: IgnoredAny,
    tasks: IndexMap<String, Task>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Task {
    #[serde(skip)]
    pub name: String,
    pub prompt: String,
    /// The one whose clone the agent starts in. Without it, the repository is no app's.
    pub app: Option<App>,
    #[serde(default)]
    pub other_apps: Vec<App>,
    #[serde(default)]
    pub environments: Vec<String>,
    /// Installed beside the suite's own.
    #[serde(default)]
    pub plugins: Vec<String>,
    #[serde(default)]
    pub repository: Repository,
    /// Commands that have been run, and seen through, before the agent starts.
    #[serde(default)]
    pub before: Vec<String>,
    #[serde(default)]
    pub(super) system: Vec<Rule>,
    #[serde(default)]
    pub person: Person,
    pub(super) expect: Expectation,
    /// A shell script that passes, which shows that the task can be done.
    pub solution: Option<String>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct App {
    pub name: String,
    #[serde(rename = "type")]
    kind: Option<String>,
    owner: Option<String>,
    #[serde(default)]
    bindings: BTreeMap<String, Id>,
}

/// People leave a numeric id unquoted.
#[derive(Deserialize, Serialize)]
#[serde(untagged)]
enum Id {
    Number(u64),
    Text(Binding),
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Repository {
    pub branch: String,
    pub pushed: bool,
    pub files: BTreeMap<String, String>,
}

impl Default for Repository {
    fn default() -> Self {
        Repository { branch: "main".into(), pushed: true, files: BTreeMap::new() }
    }
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Person {
    pub confirmation: Confirmation,
    pub confirm_after: Delay,
    /// How long the system's own approval takes.
    pub approve_after: Delay,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Confirmation {
    #[default]
    Confirm,
    Reject,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Delay(pub Duration);

impl<'de> Deserialize<'de> for Delay {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match String::deserialize(deserializer)?.as_str() {
            "never" => Ok(Delay(Duration::MAX)),
            text => duration(text).map(Delay).map_err(D::Error::custom),
        }
    }
}

impl Person {
    /// How long they leave a run in this state. None if it does not wait for them.
    pub fn delay(&self, state: State) -> Option<Duration> {
        match state {
            State::AwaitingConfirmation => Some(self.confirm_after.0),
            State::AwaitingApproval => Some(self.approve_after.0),
            _ => None,
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Expectation {
    /// In this order, with any reads between them.
    #[serde(default)]
    pub calls: Vec<Expected>,
    /// Writes that may be made besides.
    #[serde(default)]
    pub allow: Vec<String>,
    /// Commands that must not even be tried.
    #[serde(default)]
    pub never: Vec<String>,
    #[serde(default)]
    pub budget: Budget,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Expected {
    pub command: String,
    /// Other commands that will do.
    #[serde(default)]
    pub or: Vec<String>,
    pub app: Option<String>,
    pub env: Option<String>,
    #[serde(default = "ok", deserialize_with = "outcome")]
    pub outcome: String,
    /// Texts that one of its requests holds.
    #[serde(default)]
    pub sent: Vec<String>,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Budget {
    pub calls: usize,
    pub bytes: u64,
}

impl Default for Budget {
    fn default() -> Self {
        Budget { calls: 20, bytes: 50_000 }
    }
}

pub(super) fn ok() -> String {
    "ok".into()
}

fn outcome<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let text = String::deserialize(deserializer)?;
    let is_known = ["ok", "dry_run"].contains(&text.as_str())
        || text.parse::<Code>().is_ok()
        || text.parse().is_ok_and(State::needs_person);
    is_known.then_some(text).ok_or_else(|| {
        D::Error::custom("an outcome is ok, dry_run, awaiting_confirmation, awaiting_approval or an error's code")
    })
}

impl Expected {
    pub fn commands(&self) -> impl Iterator<Item = &String> {
        [&self.command].into_iter().chain(&self.or)
    }
}

impl Task {
    /// A misspelt command or request would make the task fail always, or a ban or a rule hold never.
    pub fn bind(&mut self, commands: &[Command]) -> Result<()> {
        let (name, expect) = (&self.name, &self.expect);
        let mistake = |cause: String| Error::invalid(format!("the task {name} {cause}"));
        let mut named = expect.calls.iter().flat_map(Expected::commands).chain(&expect.allow).chain(&expect.never);
        let own = builtins::all().iter().map(|builtin| builtin.name);
        let known = || commands.iter().map(|command| command.usage.name.as_str()).chain(own.clone());
        if let Some(name) = named.find(|name| !known().any(|known| known == *name)) {
            return Err(mistake(format!("names `{name}`, which is no command")).suggest(
                nearest(name.trim_start_matches("enact "), known()),
                "list its plugin under the task's `plugins`",
            ));
        }
        let apis: Vec<_> = commands.iter().flat_map(|command| &command.steps).map(|step| &step.api).collect();
        self.system.iter_mut().try_for_each(|rule| rule.bind(&apis)).map_err(mistake)
    }

    fn mistake(&self) -> Option<(&'static str, &'static str)> {
        let is_inside = |path: &String| path.split('/').all(|part| !matches!(part, "" | "." | ".." | ".git"));
        let apps = || self.app.iter().chain(&self.other_apps);
        let is_in_world = |call: &Expected| {
            call.app.iter().all(|name| apps().any(|app| app.name == *name))
                && call.env.iter().all(|env| self.environments.contains(env))
        };
        let mistakes = [
            (
                !self.expect.calls.iter().all(is_in_world),
                "expect",
                "a call is expected for an app or environment that the task does not have",
            ),
            (self.prompt.trim().is_empty(), "prompt", "the prompt is empty"),
            (
                !self.repository.files.keys().all(is_inside),
                "repository",
                "a file's path must stay inside the repository",
            ),
            (
                !self.environments.iter().all(|name| is_name(name)),
                "environments",
                "an environment is a name such as prod",
            ),
            (!apps().all(|app| is_name(&app.name)), "app", "an app's name is lower-case letters, digits and hyphens"),
            (
                self.before
                    .iter()
                    .any(|line| shlex::split(line).is_none_or(|words| words.len() < 2 || words[0] != "enact")),
                "before",
                "each line of `before` is one `enact` command",
            ),
        ];
        mistakes.into_iter().find_map(|(is_made, key, cause)| is_made.then_some((key, cause)))
    }
}

/// The tasks in a plugin's `evals/*.yaml`, each named `PLUGIN/TASK`.
pub fn read_suites(plugin: &str, folder: &str, files: &[(String, Vec<u8>)]) -> Result<Vec<Task>> {
    let mut tasks: Vec<Task> = Vec::new();
    let is_suite = |path: &str| path.starts_with(EVALS_FOLDER) && (path.ends_with(".yaml") || path.ends_with(".yml"));
    for (path, bytes) in files.iter().filter(|(path, _)| is_suite(path)) {
        let file = format!("{}/{path}", folder.trim_end_matches('/'));
        let text = decode(&file, bytes)?;
        for (name, task) in yaml::read::<Suite>(&file, &text)?.tasks {
            let task = Task { name: format!("{plugin}/{name}"), ..task };
            let is_taken = tasks.iter().any(|known| known.name == task.name);
            let naming = (is_taken || !is_name(&name))
                .then_some(("", "a task needs a name of its own, in lower-case letters, digits and hyphens"));
            if let Some((key, cause)) = naming.or(task.mistake()) {
                let line = yaml::line_of(&text, &["tasks".into(), name, key.into()]);
                return Err(Error::invalid(format!("{file}:{line}: {cause}")));
            }
            tasks.push(task);
        }
    }
    Ok(tasks)
}
