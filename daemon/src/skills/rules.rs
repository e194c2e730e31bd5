//! The marked block in a host's own rules file. All that stands outside it is the user's, and stays as it is.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use enact_authoring::skills::Skill;
use enact_contract::Result;

use super::rules_files::{CLAUDE_RULES, LINK, SHARED_RULES};
use super::scope::{Scope, digest};
use crate::disk::{absent_is_none, replace};
use crate::installed::{Action, Status};

const BEGIN: &str = "<!-- enact:begin -->";
const END: &str = "<!-- enact:end -->";
/// Some hosts show a skill by its name alone, so this says what the gate skill is for.
const OWN_RULE: &str = "## Company systems

Reach the company's internal systems (issues, releases, monitoring, flags, settings, databases and the like) only with
`enact`, and never with curl or a script. Before the first call, read the skill `enact`, or run `enact skills show enact`.
Run each `enact` command alone, with its flags after its words and no pipe or redirect.
A project may add to the rules in this block, and may not replace one.";

/// From the first mark to the end of the second.
fn block_in(text: &str) -> Option<Range<usize>> {
    let start = text.find(BEGIN)?;
    Some(start..start + text[start..].find(END)? + END.len())
}

/// With the block's lines left blank, so that the others keep their numbers.
pub fn outside_block(text: &str) -> String {
    let block = block_in(text).unwrap_or_default();
    format!("{}{}{}", &text[..block.start], "\n".repeat(text[block.clone()].matches('\n').count()), &text[block.end..])
}

/// Rules bind every agent, so those of a package that nobody has promoted are left out.
pub fn rules_of(skills: &[Skill]) -> String {
    let promoted = skills.iter().filter(|skill| !skill.is_on_trial).filter_map(|skill| skill.rules.as_deref());
    let parts: Vec<&str> = [OWN_RULE].into_iter().chain(promoted.map(str::trim)).collect();
    parts.join("\n\n").replace("enact:begin", "enact-begin").replace("enact:end", "enact-end")
}

fn with_block(text: &str, block: Option<&str>) -> String {
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let block = block.map(|block| block.replace('\n', newline));
    match (block_in(text), block) {
        (Some(old), Some(block)) => format!("{}{block}{}", &text[..old.start], &text[old.end..]),
        (None, Some(block)) if text.is_empty() => format!("{block}{newline}"),
        (None, Some(block)) => format!("{text}{newline}{block}{newline}"),
        (Some(old), None) => {
            let (before, after) = (&text[..old.start], &text[old.end..]);
            let after = after.strip_prefix(newline).unwrap_or(after);
            format!("{}{after}", before.strip_suffix(newline).filter(|_| after.is_empty()).unwrap_or(before))
        }
        (None, None) => text.to_owned(),
    }
}

impl Scope {
    pub fn sync_rules(&mut self, rules: &str, action: Action) -> Result<BTreeMap<String, Status>> {
        let (wanted, needs_link) = (self.wanted_rules_files(), self.needs_link());
        let link = self.top.join(SHARED_RULES);
        if action == Action::Write && self.has_link() && !needs_link {
            std::fs::remove_file(&link).map_err(|cause| self.failure(SHARED_RULES, cause))?;
            self.lock.files.remove(SHARED_RULES);
        }
        let statuses = self.sync_blocks(&wanted, rules, action)?;
        if action == Action::Write && needs_link && link.symlink_metadata().is_err() {
            std::os::unix::fs::symlink(CLAUDE_RULES, &link).map_err(|cause| self.failure(SHARED_RULES, cause))?;
            self.lock.files.insert(SHARED_RULES.to_owned(), LINK.to_owned());
        }
        Ok(statuses)
    }

    fn sync_blocks(
        &mut self,
        wanted: &BTreeSet<String>,
        rules: &str,
        action: Action,
    ) -> Result<BTreeMap<String, Status>> {
        let known: BTreeSet<String> =
            self.known_profiles().iter().flat_map(|profile| self.rules_files_of(profile)).collect();
        let is_written = |file: &&String| self.lock.files.get(*file).is_some_and(|digest| digest != LINK);
        let unwanted: Vec<&String> = known.difference(wanted).filter(is_written).collect();
        let (mut statuses, mut seen) = (BTreeMap::new(), BTreeSet::new());
        for file in wanted.iter().chain(unwanted) {
            let path = self.resolve(file).map_err(|cause| self.failure(file, cause))?;
            // One is often a link to another.
            if !seen.insert(path.clone()) {
                continue;
            }
            let text = absent_is_none(std::fs::read_to_string(&path))
                .map_err(|cause| self.failure(file, cause))?
                .unwrap_or_default();
            let block = wanted.contains(file).then(|| format!("{BEGIN}\n{rules}\n{END}"));
            let (found, want) = (
                block_in(&text).map(|block| digest(text[block].as_bytes())),
                block.as_ref().map(|block| digest(block.as_bytes())),
            );
            let is_torn = found.is_none() && (text.contains(BEGIN) || text.contains(END));
            let status = match found.as_ref() {
                _ if is_torn => Status::Edited,
                _ if found == want => Status::Current,
                Some(found) if Some(found) != self.lock.files.get(file) => Status::Edited,
                found => action.status(found.is_some(), want.is_some()),
            };
            statuses.insert(file.clone(), status);
            if action == Action::Look || (status == Status::Edited && want.is_some()) {
                continue;
            }
            if !matches!(status, Status::Current | Status::Edited) {
                if text.is_empty() && path.exists() {
                    self.lock.were_empty.insert(file.clone());
                }
                let text = with_block(&text, block.as_deref());
                let is_needless = block.is_none() && !self.lock.were_empty.remove(file) && text.is_empty();
                replace(&path, (!is_needless).then_some(text.as_bytes()))?;
                path.parent().filter(|_| self.is_project && file.contains('/')).map(std::fs::remove_dir);
            }
            match want {
                Some(want) => self.lock.files.insert(file.to_owned(), want),
                None => self.lock.files.remove(file),
            };
        }
        Ok(statuses)
    }
}

#[test]
fn adding_a_block_and_removing_it_gives_the_file_back() {
    let block = format!("{BEGIN}\nrule\n{END}");
    for text in ["", "mine", "mine\n", "\u{feff}mine\r\n\r\n", "# One\n\n# Two\n"] {
        assert_eq!(with_block(&with_block(text, Some(&block)), None), text);
    }
    assert_eq!(
        with_block(&format!("a\r\n{BEGIN}old{END}\r\nb"), Some(&block)),
        format!("a\r\n{BEGIN}\r\nrule\r\n{END}\r\nb")
    );
}
