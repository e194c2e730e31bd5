//! Lists the files of every skill here: each folder that has a SKILL.md, and those under `workflow`.

use std::fmt::Write;
use std::path::Path;

#[expect(clippy::disallowed_methods, reason = "cargo talks to a build script through its environment")]
fn main() -> Result<(), Box<dyn std::error::Error>> {
    let root = std::env::var("CARGO_MANIFEST_DIR")?;
    println!("cargo::rerun-if-changed={root}");
    let mut list = String::from("&[\n");
    for (parent, plain) in [(Path::new(&root).to_owned(), "Own"), (Path::new(&root).join("workflow"), "Workflow")] {
        for entry in walkdir::WalkDir::new(&parent).min_depth(2).sort_by_file_name() {
            let entry = entry?;
            let relative = entry.path().strip_prefix(&parent)?.to_string_lossy();
            let (name, path) = relative.split_once('/').ok_or("a file is inside a folder")?;
            if entry.file_type().is_file() && parent.join(name).join("SKILL.md").exists() {
                let kind = if parent.join(name).join("plugin.yaml").exists() { "Package" } else { plain };
                writeln!(list, "(Kind::{kind}, {name:?}, {path:?}, include_bytes!({:?})),", entry.path())?;
            }
        }
    }
    Ok(std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("files.rs"), list + "]")?)
}
