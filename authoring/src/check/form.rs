//! Whether a skill is one that every host can load, and loads only when it should.

use std::collections::BTreeSet;

use enact_contract::manifest::{SKILL_FILE, is_name};
use enact_contract::search::terms_of;

use super::{Finding, texts};
use crate::skills::Skill;

/// The Agent Skills specification's keys and limits.
const KEYS: [&str; 6] = ["name", "description", "license", "compatibility", "metadata", "allowed-tools"];
const LONGEST_DESCRIPTION: usize = 1024;
const MOST_LINES: usize = 500;
/// About the 5,000 tokens that it advises for SKILL.md.
const LONGEST_SKILL: usize = 20_000;
const LONGEST_REFERENCE: usize = 100_000;
pub(super) const LONGEST_RULES: usize = 8_000;
/// Every description has these.
const IDLE_WORDS: &str = "use when user asks wants task needs enact cli through call not whether";

pub fn form_of(skill: &Skill) -> Vec<Finding> {
    let mut findings = frontmatter(skill);
    for path in skill.files.keys().filter(|path| path.to_lowercase().ends_with("/skill.md")) {
        findings.push(Finding::new("nested-skill", path, "a host would load it as a second skill; rename it"));
    }
    for (path, text) in texts(&skill.files).filter(|(path, _)| path.ends_with(".md")) {
        if path == SKILL_FILE && (text.lines().count() > MOST_LINES || text.len() > LONGEST_SKILL) {
            findings.push(Finding::new(
                "overlong",
                path,
                format!("keep it under {MOST_LINES} lines and {LONGEST_SKILL} bytes; move detail to references/"),
            ));
        } else if text.len() > LONGEST_REFERENCE {
            findings.push(Finding::new("overlong", path, format!("keep it under {LONGEST_REFERENCE} bytes; split it")));
        }
        let mut is_fenced = false;
        for (index, line) in text.lines().enumerate() {
            is_fenced ^= line.trim_start().starts_with("```");
            let dead = references(line).filter(|target| !is_fenced && !exists(skill, path, target));
            findings.extend(dead.map(|target| {
                Finding::new("dead-reference", path, format!("{target} is not in the skill")).at(index + 1)
            }));
        }
    }
    findings
}

fn frontmatter(skill: &Skill) -> Vec<Finding> {
    let fault = |message: String| Finding::new("frontmatter", SKILL_FILE, message);
    let front = match skill.frontmatter() {
        Ok(front) => front,
        Err(error) => {
            return vec![fault(error.message.trim_start_matches(SKILL_FILE).replacen(
                ':',
                "line ",
                usize::from(error.message.starts_with(SKILL_FILE)),
            ))];
        }
    };
    let mut findings = Vec::new();
    if front["name"] != skill.name || !is_name(&skill.name) {
        findings.push(fault(format!("`name` must be `{}`, in lower-case letters, digits and hyphens", skill.name)));
    }
    if !(1..=LONGEST_DESCRIPTION).contains(&front["description"].as_str().unwrap_or_default().trim().chars().count()) {
        findings
            .push(fault(format!("`description` must say when to use it, in at most {LONGEST_DESCRIPTION} characters")));
    }
    let unknown = front.as_object().into_iter().flatten().filter(|(key, _)| !KEYS.contains(&key.as_str()));
    findings.extend(unknown.map(|(key, _)| fault(format!("not every host knows the key `{key}`")).warning()));
    findings
}

/// The files that a line links to, or names in backticks.
fn references(line: &str) -> impl Iterator<Item = &str> {
    let spans = || line.split('`').enumerate();
    let prose = spans().filter(|(index, _)| index % 2 == 0).map(|(_, span)| span);
    let linked = prose.flat_map(|span| span.split("](").skip(1)).filter_map(|rest| rest.split([')', ' ', '#']).next());
    let named =
        spans().filter(|(index, span)| index % 2 == 1 && span.starts_with("references/") && span.ends_with(".md"));
    linked.chain(named.map(|(_, span)| span)).filter(|target| !target.is_empty() && !target.contains([':', '<', '*']))
}

/// From the file that names it, or from the skill's top.
fn exists(skill: &Skill, from: &str, target: &str) -> bool {
    let target = enact_contract::request::decode(target);
    let is_there = |folder: &str| {
        let mut parts: Vec<&str> = folder.split_terminator('/').collect();
        for part in target.split('/').filter(|part| !matches!(*part, "" | ".")) {
            match part {
                ".." if parts.pop().is_none() => return false,
                ".." => {}
                _ => parts.push(part),
            }
        }
        let path = parts.join("/");
        skill.files.keys().any(|file| *file == path || file.starts_with(&format!("{path}/")))
    };
    is_there(from.rsplit_once('/').unwrap_or_default().0) || is_there("")
}

/// Pairs whose descriptions share more than half of their words, so that a host cannot tell which is meant.
pub fn overlaps(skills: &[&Skill]) -> Vec<Finding> {
    let idle = terms_of(IDLE_WORDS);
    let triggers = |skill: &Skill| {
        &terms_of(skill.frontmatter().unwrap_or_default()["description"].as_str().unwrap_or_default()) - &idle
    };
    let triggers: Vec<BTreeSet<String>> = skills.iter().map(|skill| triggers(skill)).collect();
    let mut findings = Vec::new();
    for (index, (skill, own)) in skills.iter().zip(&triggers).enumerate() {
        for (other, theirs) in skills.iter().zip(&triggers).take(index).filter(|(other, _)| other.name != skill.name) {
            let shared: Vec<&str> = own.intersection(theirs).map(String::as_str).collect();
            if shared.len() * 4 > own.len() + theirs.len() {
                let message = format!(
                    "its description overlaps that of `{}`, in: {}",
                    other.name,
                    enact_contract::text::shorten(&shared.join(", "), 120)
                );
                findings.push(Finding::new("overlap", SKILL_FILE, message).below(&skill.name));
            }
        }
    }
    findings
}
