//! The docs are true: the references are generated, the `sh` blocks run, the other commands parse, and the links resolve.

mod blocks;
mod references;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::*;

/// More commands for the plugin with which docs/manifest.md opens. Other pages call them.
const RELEASE: &str = "
  note:
    summary: Add a note
    args: { project: { type: string, from: .app.bindings.release }, text: { type: string } }
    request: POST /projects/{project}/notes
  fetch:
    summary: Fetch a file
    args: { name: { type: string, required: true } }
    request: GET /files/{name}
    download: true
  attach:
    summary: Attach a file
    args: { file: { type: file, required: true } }
    request: POST /files
    encoding: multipart
";

/// Enough of Gitea's description for the importer to give its commands their real names.
fn swagger() -> Value {
    let mut paths = json!({});
    for resource in "issues releases pulls branches tags labels hooks keys milestones commits".split(' ') {
        for below in ["", "/{id}", "/{id}/assets"] {
            let path = format!("/repos/{{owner}}/{{repo}}/{resource}{below}");
            let names = path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
            let parameters: Vec<Value> =
                names.map(|name| json!({"name": name, "in": "path", "type": "string", "required": true})).collect();
            paths[&path] = json!({"get": {"parameters": parameters, "responses": {"200": {"description": "Found"}}}});
        }
    }
    json!({"swagger": "2.0", "info": {"title": "Gitea API", "version": "1"}, "basePath": "/api/v1", "paths": paths})
}

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

struct Page {
    path: String,
    /// The lines outside code blocks.
    prose: Vec<String>,
    /// What follows each opening fence, and the code.
    blocks: Vec<(String, String)>,
}

impl Page {
    fn at(path: &str) -> Self {
        let mut page = Page { path: path.to_owned(), prose: Vec::new(), blocks: Vec::new() };
        let text = std::fs::read_to_string(in_repository(path)).unwrap();
        let mut lines = text.lines();
        while let Some(line) = lines.next() {
            let Some(kind) = line.trim_start().strip_prefix("```") else {
                page.prose.push(line.to_owned());
                continue;
            };
            let code = lines.by_ref().take_while(|line| line.trim() != "```").flat_map(|line| [line, "\n"]);
            page.blocks.push((kind.to_owned(), code.collect()));
        }
        page
    }

    fn all() -> Vec<Self> {
        let mut paths = BTreeSet::new();
        for folder in ["", "docs/"] {
            for entry in std::fs::read_dir(in_repository(folder)).unwrap() {
                paths.insert(format!("{folder}{}", entry.unwrap().file_name().display()));
            }
        }
        paths.iter().filter(|path| path.ends_with(".md")).map(|path| Page::at(path)).collect()
    }

    fn code(&self, kind: &str) -> Vec<&str> {
        self.blocks.iter().filter(|block| block.0 == kind).map(|block| block.1.as_str()).collect()
    }

    fn spans(&self) -> Vec<String> {
        self.prose.join(" ").split('`').skip(1).step_by(2).map(|span| span.replace("\\|", "|")).collect()
    }

    /// A table headed `enact plugin …` has the rest of a command in each row's first cell.
    fn commands_in_tables(&self) -> Vec<String> {
        let (mut start, mut commands) = (None, Vec::new());
        for line in &self.prose {
            let cell = line.strip_prefix('|').and_then(|row| row.split('|').next());
            match (cell, start) {
                (None, _) => start = None,
                (Some(cell), None) => start = cell.trim().strip_prefix('`').and_then(|cell| cell.strip_suffix("…`")),
                (Some(cell), Some(start)) => {
                    commands.extend(cell.split('`').skip(1).step_by(2).map(|rest| format!("{start}{rest}")));
                }
            }
        }
        commands
    }

    /// Each call of `program`, from its name to the end of the line.
    fn calls_of(&self, program: &str) -> Vec<String> {
        let code: String = self.blocks.iter().map(|block| block.1.replace("\\\n", "")).collect();
        let lines = code.lines().map(str::to_owned).chain(self.spans()).chain(self.commands_in_tables());
        let mut calls = Vec::new();
        for line in lines {
            for (at, _) in line.match_indices(&format!("{program} ")) {
                let before = line[..at].trim();
                let starts_a_command = before.is_empty() || before.ends_with(['$', '|', '&', ';']);
                // Wider spacing is a diagram's.
                if starts_a_command && !line[at + program.len()..].starts_with("  ") {
                    calls.push(line[at..].replace(" <<", " < "));
                }
            }
        }
        calls
    }

    fn links(&self) -> Vec<String> {
        let text: String = self.prose.join(" ").split('`').step_by(2).collect();
        let targets = text.split("](").skip(1).filter_map(|rest| rest.split_once(')'));
        targets.map(|(target, _)| target.to_owned()).filter(|target| !target.contains("://")).collect()
    }

    fn has_anchor(&self, wanted: &str) -> bool {
        self.prose.iter().filter(|line| line.starts_with('#')).any(|line| anchor(line) == wanted)
    }
}

/// As GitHub makes it.
fn anchor(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    words.chars().filter(|c| c.is_alphanumeric() || matches!(c, '-' | '_')).collect()
}

/// A home with what the pages suppose that their reader has: `./release` and `swagger.json`.
fn reader() -> Home {
    let home = Home::new();
    home.write("release/plugin.yaml", format!("{}{RELEASE}", Page::at("docs/manifest.md").code("yaml")[0]));
    home.write("release/SKILL.md", "---\nname: release\ndescription: Publish a web app\n---\n");
    home.write("swagger.json", swagger().to_string());
    home
}

#[track_caller]
fn assert_none(faults: &[String]) {
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

/// By the check that holds skills to the real commands, and so with its room for placeholders.
#[test]
fn every_enact_line_parses() {
    let home = reader();
    home.ok("plugin import swagger.json --name gitea");
    home.ok("plugin new notes");
    let close =
        "\n  close:\n    summary: Close\n    args: { id: { positional: true } }\n    request: PATCH /items/{id}\n";
    home.write("notes/plugin.yaml", home.read("notes/plugin.yaml") + close);
    home.package(
        "tally",
        "1.0.0",
        "\n  count:\n    summary: Count\n    args: { state: {} }\n    request: GET /count\n",
    );
    for plugin in ["release", "gitea", "notes", "tally"] {
        home.ok(&format!("plugin install ./{plugin}"));
    }
    home.write("manual/SKILL.md", "---\nname: manual\ndescription: The manual\n---\n");
    for page in Page::all() {
        home.write(&format!("manual/{}", page.path), format!("```\n{}\n```\n", page.calls_of("enact").join("\n")));
    }
    home.write("manual/wrong.md", "`enact run list --opne`");
    let checked = home.json("skills check ./manual").envelope();
    let findings = checked["data"]["findings"].as_array().unwrap().iter().filter(|found| found["check"] == "command");
    let (planted, faults): (Vec<_>, Vec<_>) =
        findings.map(|found| format!("{}: {}", found["file"], found["message"])).partition(|f| f.contains("wrong.md"));
    assert_none(&faults);
    assert_eq!(planted.len(), 1);
}

/// With `--help` last, the words before it are read and nothing is done.
#[test]
fn every_enact_gateway_line_parses() {
    let (home, mut faults) = (Home::new(), Vec::new());
    for page in Page::all() {
        for call in page.calls_of("enact-gateway") {
            let words = shlex::split(&call).unwrap().into_iter().skip(1);
            let words = words.take_while(|word| !word.starts_with(['|', '&', '<', '>', '…']));
            let words = words.map(|word| word.trim_matches(['[', ']']).to_owned());
            let output = Output::of(home.program("enact-gateway").args(words).arg("--help").spawn().unwrap());
            faults.extend((output.exit != 0).then(|| format!("{}: `{call}`: {}", page.path, output.stderr)));
        }
    }
    assert_none(&faults);
}

#[test]
fn every_link_and_anchor_resolves() {
    let mut faults = Vec::new();
    for page in Page::all() {
        for link in page.links() {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let own = Path::new(&page.path);
            let path = if file.is_empty() { own.to_owned() } else { own.parent().unwrap().join(file) };
            let path = path.to_str().unwrap();
            if !in_repository(path).exists() || !(anchor.is_empty() || Page::at(path).has_anchor(anchor)) {
                faults.push(format!("{}: {link}", page.path));
            }
        }
    }
    assert_none(&faults);
}

#[test]
fn each_readme_leads_to_every_page() {
    let mut faults = Vec::new();
    for readme in ["README.md", "README.zh-CN.md"] {
        let links = Page::at(readme).links();
        let left_out = Page::all().into_iter().filter(|page| page.path != readme && !links.contains(&page.path));
        faults.extend(left_out.map(|page| format!("{readme} has no link to {}", page.path)));
    }
    assert_none(&faults);
}

fn sources_in(folder: &Path) -> String {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let source = |path: PathBuf| match path.extension() {
        _ if path.is_dir() => sources_in(&path),
        Some(extension) if extension == "rs" => std::fs::read_to_string(&path).unwrap(),
        _ => String::new(),
    };
    paths.map(source).collect()
}

#[test]
fn the_tests_and_files_that_developers_are_sent_to_exist() {
    const FOLDERS: [&str; 8] =
        ["authoring/", "client/", "contract/", "daemon/", "gateway/", "proto/", "tests/", "tools/"];
    let sources: String = FOLDERS.iter().map(|folder| sources_in(&in_repository(folder))).collect();
    let is_missing = |span: &String| {
        let is_test = span.matches('_').count() > 2 && span.chars().all(|c| c.is_ascii_lowercase() || c == '_');
        let is_file = FOLDERS.iter().any(|folder| span.starts_with(folder)) && !span.ends_with("/N.sql");
        (is_test && !sources.contains(&format!("fn {span}("))) || (is_file && !in_repository(span).exists())
    };
    let spans = ["docs/architecture.md", "docs/invariants.md", "docs/contributing.md"]
        .into_iter()
        .flat_map(|path| Page::at(path).spans());
    assert_none(&spans.filter(is_missing).collect::<Vec<_>>());
}
