//! The files that `plugin new`, `skills new` and `init` start with.

use enact_contract::manifest::{JSON_SCHEMA, MANIFEST_FILE, SKILL_FILE};

use enact_contract::manifest::RULES_FILE;

pub const PROJECT_FILE: &str = "AGENTS.md";

/// Each by its path inside the new folder.
pub type Files = Vec<(&'static str, String)>;

fn filled(templates: &[(&'static str, &str)], name: &str, system: &str) -> Files {
    templates.iter().map(|(path, text)| (*path, text.replace("{name}", name).replace("{system}", system))).collect()
}

pub fn plugin(name: &str, system: &str) -> Files {
    let templates = [
        (MANIFEST_FILE, include_str!("../templates/plugin.yaml")),
        (SKILL_FILE, include_str!("../templates/plugin-skill.md")),
        ("spec/1-requirements.md", include_str!("../templates/1-requirements.md")),
        ("spec/2-api-contract.md", include_str!("../templates/2-api-contract.md")),
        ("spec/3-commands-and-skill.md", include_str!("../templates/3-commands-and-skill.md")),
        (".plugin.schema.json", JSON_SCHEMA),
    ];
    filled(&templates, name, system)
}

pub fn company_package(name: &str) -> Files {
    let templates = [
        (MANIFEST_FILE, include_str!("../templates/company.yaml")),
        (SKILL_FILE, include_str!("../templates/company-skill.md")),
        (RULES_FILE, include_str!("../templates/rules.md")),
    ];
    filled(&templates, name, "")
}

pub fn project(name: &str) -> String {
    include_str!("../templates/AGENTS.md").replace("{name}", name)
}
