//! Reads for the daemon, and only the paths that the caller gave.

use std::ffi::OsString;
use std::io::{self, ErrorKind, Read as _};
use std::path::Path;

use bytes::Bytes;
use enact_proto::Read;
use enact_proto::read::Source;

pub struct Files {
    args: Vec<OsString>,
    /// What cannot be read twice, such as a pipe, kept for a call that is sent again.
    streams: Vec<(String, Bytes)>,
}

impl Files {
    pub fn new(args: &[OsString]) -> Self {
        Files { args: args.to_vec(), streams: Vec::new() }
    }

    pub fn has_used_stdin(&self) -> bool {
        !self.streams.is_empty()
    }

    /// Each file's name, and its bytes. In a folder, the name is the path inside it.
    pub fn read(&mut self, read: &Read) -> io::Result<Vec<(String, Bytes)>> {
        let (path, mut room) = (Path::new(&read.path), read.max_bytes);
        let single = |bytes| vec![(String::new(), bytes)];
        if read.source() == Source::Secret {
            return rpassword::prompt_password(&read.path).map(|line| single(line.into()));
        }
        if !self.was_given(&read.path) && read.source() != Source::Stdin {
            return Err(io::Error::new(ErrorKind::PermissionDenied, "it is not a path that you gave"));
        }
        if let Some((_, bytes)) = self.streams.iter().find(|(name, _)| *name == read.path) {
            return Ok(single(bytes.clone()));
        }
        let bytes = match read.source() {
            Source::Tree if path.is_dir() => return read_tree(path, &read.extensions, &mut room),
            Source::Stdin => read_within(io::stdin(), &mut room)?,
            _ => read_within(std::fs::File::open(path)?, &mut room)?,
        };
        if read.source() == Source::Stdin || !path.is_file() {
            self.streams.push((read.path.clone(), bytes.clone()));
        }
        Ok(single(bytes))
    }

    /// As a word of its own, or after `=` or `@`.
    fn was_given(&self, path: &str) -> bool {
        let is_it =
            |arg: &str| arg.strip_suffix(path).is_some_and(|before| before.is_empty() || before.ends_with(['=', '@']));
        self.args.iter().any(|arg| arg.to_str().is_some_and(is_it))
    }
}

fn read_within(source: impl io::Read, room: &mut u64) -> io::Result<Bytes> {
    let mut bytes = Vec::new();
    source.take(*room + 1).read_to_end(&mut bytes)?;
    *room = room.checked_sub(bytes.len() as u64).ok_or(ErrorKind::FileTooLarge)?;
    Ok(bytes.into())
}

/// Hidden files and folders are left out.
fn read_tree(root: &Path, extensions: &[String], room: &mut u64) -> io::Result<Vec<(String, Bytes)>> {
    let mut files = Vec::new();
    let walk = walkdir::WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter();
    for entry in walk.filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")) {
        let entry = entry?;
        let name = entry.path().strip_prefix(root).unwrap_or(entry.path()).to_string_lossy().into_owned();
        let is_wanted =
            extensions.is_empty() || extensions.iter().any(|extension| name.to_ascii_lowercase().ends_with(extension));
        if is_wanted && entry.path_is_symlink() {
            return Err(io::Error::other(format!("{name} is a symbolic link, which could lead outside the folder")));
        }
        if is_wanted && entry.file_type().is_file() {
            files.push((name, read_within(std::fs::File::open(entry.path())?, room)?));
        }
    }
    Ok(files)
}
