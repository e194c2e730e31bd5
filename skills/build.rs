//! Lists the files of every folder here that has a SKILL.md.

use std::fmt::Write;
use std::path::Path;

#[expect(clippy::disallowed_methods, reason = "cargo talks to a build script through its environment")]
fn main() -> Result<(), Box<dyn std::error::Error>> {
    let root = std::env::var("CARGO_MANIFEST_DIR")?;
    println!("cargo::rerun-if-changed={root}");
    let mut list = String::from("&[\n");
    for entry in walkdir::WalkDir::new(&root).min_depth(2).sort_by_file_name() {
        let entry = entry?;
        let relative = entry.path().strip_prefix(&root)?.to_string_lossy();
        let (package, path) = relative.split_once('/').ok_or("a file is inside a folder")?;
        if entry.file_type().is_file() && Path::new(&root).join(package).join("SKILL.md").exists() {
            writeln!(list, "({package:?}, {path:?}, include_bytes!({:?})),", entry.path())?;
        }
    }
    Ok(std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("files.rs"), list + "]")?)
}
