//! The packages and skills that ship inside the binaries. `build.rs` lists their files.

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// A plugin or a company package, which is installed on demand.
    Package,
    /// The gate skill, and the one that builds plugins.
    Own,
    Workflow,
}

/// Each file's kind of skill, the skill's name, the file's path there, and its bytes.
const FILES: &[(Kind, &str, &str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

/// Of the packages.
pub fn names() -> impl Iterator<Item = &'static str> {
    names_of(Kind::Package)
}

pub fn names_of(kind: Kind) -> impl Iterator<Item = &'static str> {
    FILES.chunk_by(|a, b| a.1 == b.1).filter(move |files| files[0].0 == kind).map(|files| files[0].1)
}

/// Of a package.
pub fn files(name: &str) -> Option<Vec<(String, Vec<u8>)>> {
    Some(files_of(Kind::Package, name)).filter(|files| !files.is_empty())
}

pub fn files_of(kind: Kind, name: &str) -> Vec<(String, Vec<u8>)> {
    FILES
        .iter()
        .filter(|file| (file.0, file.1) == (kind, name))
        .map(|(.., path, bytes)| ((*path).to_owned(), bytes.to_vec()))
        .collect()
}
