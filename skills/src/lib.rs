//! The packages that ship inside the binaries. `build.rs` lists their files.

/// Each file's package, its path there, and its bytes.
const FILES: &[(&str, &str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

pub fn names() -> impl Iterator<Item = &'static str> {
    FILES.chunk_by(|a, b| a.0 == b.0).map(|files| files[0].0)
}

pub fn files(name: &str) -> Option<Vec<(String, Vec<u8>)>> {
    let files = FILES
        .iter()
        .filter(|(package, ..)| *package == name)
        .map(|(_, path, bytes)| ((*path).to_owned(), bytes.to_vec()));
    Some(files.collect::<Vec<_>>()).filter(|files| !files.is_empty())
}
