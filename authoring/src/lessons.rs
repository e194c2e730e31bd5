//! Where an approved lesson goes in a skill's source.

use enact_contract::manifest::SKILL_FILE;
use enact_contract::trace::lesson_mark;

use crate::skills::Files;

/// A skill whose lessons have outgrown SKILL.md keeps them here.
const OWN_FILE: &str = "references/pitfalls.md";
const HEADINGS: [&str; 3] = ["pitfall", "lesson", "gotcha"];

/// The file to change, and its new text. A lesson that is there already is replaced where it stands.
pub fn merged(files: &Files, proposal: &str, item: &str) -> Option<(String, String)> {
    let mark = lesson_mark(proposal);
    let text_of = |path: &str| std::str::from_utf8(&files.get(path)?.0).ok();
    let holder = files.keys().map(String::as_str).find(|path| text_of(path).is_some_and(|text| text.contains(&mark)));
    let path = holder.unwrap_or(if files.contains_key(OWN_FILE) { OWN_FILE } else { SKILL_FILE });
    let (text, item) = (text_of(path)?, format!("{item} {mark}"));
    let mut lines: Vec<&str> = text.trim_end().lines().collect();
    let mut is_fenced = false;
    let is_heading = |(_, line): &(usize, &&str)| {
        is_fenced ^= line.starts_with("```");
        !is_fenced && line.starts_with('#')
    };
    let headings: Vec<usize> = lines.iter().enumerate().filter(is_heading).map(|(index, _)| index).collect();
    let section = headings.iter().position(|at| HEADINGS.iter().any(|word| lines[*at].to_lowercase().contains(word)));
    match (lines.iter().position(|line| line.contains(&mark)), section) {
        (Some(at), _) => lines[at] = &item,
        (None, Some(section)) => {
            let end = headings.get(section + 1).copied().unwrap_or(lines.len());
            let last = lines[..end].iter().rposition(|line| !line.trim().is_empty()).unwrap_or_default();
            let is_list = lines[last].starts_with(['-', '*', ' ']);
            lines.splice(last + 1..last + 1, (!is_list).then_some("").into_iter().chain([item.as_str()]));
        }
        (None, None) => lines.extend(["", "## Pitfalls", "", &item]),
    }
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    Some((path.to_owned(), lines.join(newline) + newline))
}

#[test]
fn a_lesson_joins_the_pitfalls_once() {
    let merge = |text: &str, item| {
        merged(&[(SKILL_FILE.into(), enact_contract::manifest::Blob(text.into()))].into(), "p", item).unwrap().1
    };
    assert_eq!(merge("# A\n", "- b"), "# A\n\n## Pitfalls\n\n- b <!-- lesson p -->\n");
    let merged = merge("## Known pitfalls\r\n\r\n- a\r\n\r\n## Next\r\n", "- b");
    assert_eq!(merged, "## Known pitfalls\r\n\r\n- a\r\n- b <!-- lesson p -->\r\n\r\n## Next\r\n");
    assert_eq!(merge(&merged, "- c"), merged.replace("- b", "- c"));
}
