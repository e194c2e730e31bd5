//! Skills as agents get them: in layers, from what ships and from the packages that a gateway holds.

use std::collections::BTreeMap;

use enact_contract::manifest::{Blob, Head, RULES_FILE, SKILL_FILE};
use enact_contract::text::{decode, shorten};
use enact_contract::{Error, Result, yaml};
use enact_skills::Kind;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub const GATE: &str = "enact";
const TABLE_MARK: &str = "<!-- plugins -->";
/// Beside SKILL.md, the folders of a package that belong to its skill.
const SKILL_FOLDERS: [&str; 3] = ["references/", "assets/", "scripts/"];

/// From the top. A layer may add to those above it, and may replace nothing of theirs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Layer {
    Enact,
    Workflow,
    Company,
    Plugin,
    Project,
}

enact_contract::display_as_serialized!(Layer);

pub type Files = BTreeMap<String, Blob>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Skill {
    pub name: String,
    pub layer: Layer,
    pub version: String,
    /// The digest of the package that it came in; empty for one that came in none.
    pub package: String,
    /// Whether nobody has promoted that package yet.
    pub is_on_trial: bool,
    pub files: Files,
    /// For the hosts' own rules files.
    pub rules: Option<String>,
}

impl Skill {
    pub fn new(name: &str, layer: Layer, version: &str, mut files: Files) -> Self {
        // A host may miss frontmatter behind a byte-order mark, or between Windows line ends.
        if let Some(blob) = files.get_mut(SKILL_FILE)
            && let Ok(text) = decode(SKILL_FILE, &blob.0)
        {
            blob.0 = text.replace("\r\n", "\n").into();
        }
        Skill {
            name: name.to_owned(),
            layer,
            version: version.to_owned(),
            package: String::new(),
            is_on_trial: false,
            files,
            rules: None,
        }
    }

    /// Those that ship with Enact and belong to no package. The gate routes to `plugins`.
    pub fn shipped(plugins: &[&Head]) -> Vec<Skill> {
        let mut skills = Vec::new();
        for (kind, layer) in [(Kind::Own, Layer::Enact), (Kind::Workflow, Layer::Workflow)] {
            for name in enact_skills::names_of(kind) {
                let file = |(path, bytes): (String, Vec<u8>)| match name == GATE && path == SKILL_FILE {
                    true => (path, Blob(String::from_utf8_lossy(&bytes).replace(TABLE_MARK, &routing(plugins)).into())),
                    false => (path, Blob(bytes)),
                };
                let files = enact_skills::files_of(kind, name).into_iter().map(file).collect();
                skills.push(Skill::new(name, layer, env!("CARGO_PKG_VERSION"), files));
            }
        }
        skills
    }

    /// A package's own skill, then those under its `skills/`. A plugin's scripts stay out: they run as its commands.
    pub fn of_package(head: &Head, has_commands: bool, files: &Files) -> Vec<Skill> {
        let layer = if has_commands { Layer::Plugin } else { Layer::Company };
        let is_own = |path: &str| path == SKILL_FILE || SKILL_FOLDERS.iter().any(|folder| path.starts_with(folder));
        let own = files.iter().filter(|(path, _)| is_own(path) && !(has_commands && path.starts_with("scripts/")));
        let mut first = Skill::new(
            &head.name,
            layer,
            &head.version,
            own.map(|(path, blob)| (path.clone(), blob.clone())).collect(),
        );
        first.rules = files
            .get(RULES_FILE)
            .and_then(|rules| decode(RULES_FILE, &rules.0).ok())
            .map(|rules| rules.replace("\r\n", "\n"));
        let below =
            files.iter().filter_map(|(path, blob)| Some((path.strip_prefix("skills/")?.to_owned(), blob.clone())));
        [first].into_iter().chain(Skill::in_folder(below, layer, &head.version)).collect()
    }

    /// Each folder among these files that has a SKILL.md.
    pub fn in_folder(files: impl IntoIterator<Item = (String, Blob)>, layer: Layer, version: &str) -> Vec<Skill> {
        let mut folders: BTreeMap<String, Files> = BTreeMap::new();
        for (path, blob) in files {
            if let Some((folder, inside)) = path.split_once('/') {
                folders.entry(folder.to_owned()).or_default().insert(inside.to_owned(), blob);
            }
        }
        folders
            .into_iter()
            .filter(|(_, files)| files.contains_key(SKILL_FILE))
            .map(|(name, files)| Skill::new(&name, layer, version, files))
            .collect()
    }

    /// What stands between the two `---` lines at the top of its SKILL.md.
    pub fn frontmatter(&self) -> Result<Value> {
        let text = decode(SKILL_FILE, self.files.get(SKILL_FILE).map_or(&[], |blob| &blob.0))?;
        let mut lines = text.lines().map(str::trim_end);
        let length = lines.next().filter(|first| *first == "---").and_then(|_| lines.position(|line| line == "---"));
        let length = length
            .ok_or_else(|| Error::invalid("it must start with `name` and `description` between two `---` lines"))?;
        // The first line stays, as a blank one, so that a mistake's line number is the file's.
        let lines: Vec<&str> = [""].into_iter().chain(text.lines().skip(1).take(length)).collect();
        yaml::parse(SKILL_FILE, &lines.join("\n"))
    }
}

fn routing(plugins: &[&Head]) -> String {
    if plugins.is_empty() {
        return "No plugin is installed yet. `enact plugin list --json` shows those that ship with Enact.".to_owned();
    }
    let row = |head: &&Head| {
        let summary = head.summary.split_whitespace().collect::<Vec<_>>().join(" ");
        format!(
            "\n| `{}` | {} |",
            head.name,
            enact_contract::text::visible(&shorten(&summary, 120)).replace('|', "\\|")
        )
    };
    format!("| Plugin | For |\n|---|---|{}", plugins.iter().map(row).collect::<String>())
}

/// The headings of a rules text, in lower case. Each names one rule.
pub fn rule_names(text: &str) -> impl Iterator<Item = (usize, String)> {
    let heading = |line: &str| line.strip_prefix('#').map(|rest| rest.trim_start_matches('#').trim().to_lowercase());
    text.lines().enumerate().filter_map(move |(index, line)| Some((index + 1, heading(line)?)))
}
