//! Reads for the daemon, and only the paths that the caller gave.

use std::ffi::OsString;
use std::io::{self, ErrorKind, Read as _};
use std::path::Path;

use bytes::Bytes;
use enact_proto::Read;
use enact_proto::read::Source;

use crate::workspace::Reach;

pub struct Files {
    reach: Reach,
    args: Vec<OsString>,
    /// What cannot be read twice, such as a pipe, kept for a call that is sent again.
    streams: Vec<(String, Bytes)>,
    /// What `--input` gave, in which a file argument may stand.
    input: Bytes,
}

impl Files {
    pub fn new(args: &[OsString], reach: Reach) -> Self {
        Files { reach, args: args.to_vec(), streams: Vec::new(), input: Bytes::new() }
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
        if let Some((_, bytes)) = self.streams.iter().find(|(name, _)| *name == read.path) {
            return Ok(single(bytes.clone()));
        }
        let bytes = match read.source() {
            Source::Tree if self.was_given(&read.path) && path.is_dir() => {
                self.reach.open(path)?;
                return read_tree(self.reach, path, &read.extensions, &mut room);
            }
            Source::Stdin => read_within(io::stdin(), &mut room)?,
            _ => read_within(self.open(&read.path)?, &mut room)?,
        };
        if read.source() == Source::Stdin || self.was_given(&format!("@{}", read.path)) {
            self.input = bytes.clone();
        }
        if read.source() == Source::Stdin || !path.is_file() {
            self.streams.push((read.path.clone(), bytes.clone()));
        }
        Ok(single(bytes))
    }

    /// A pipe that has been streamed is spent, and must not pass for an empty file if the call is sent again.
    pub fn open_stream(&mut self, path: &str) -> io::Result<std::fs::File> {
        if self.streams.iter().any(|(name, _)| name == path) {
            return Err(io::Error::other("it is a pipe that has been read already"));
        }
        let file = self.open(path)?;
        if !file.metadata()?.is_file() {
            self.streams.push((path.to_owned(), Bytes::new()));
        }
        Ok(file)
    }

    fn open(&self, path: &str) -> io::Result<std::fs::File> {
        if !self.was_given(path) {
            return Err(io::Error::new(ErrorKind::PermissionDenied, "it is not a path that you gave"));
        }
        self.reach.open(Path::new(path))
    }

    /// As a word of its own, after `=` or `@`, or as a value in `--input`.
    pub fn was_given(&self, path: &str) -> bool {
        let is_it =
            |arg: &str| arg.strip_suffix(path).is_some_and(|before| before.is_empty() || before.ends_with(['=', '@']));
        let is_or_lists_it = |value: &serde_json::Value| {
            value == path || value.as_array().is_some_and(|items| items.iter().any(|item| item == path))
        };
        let holds_it = |json: &[u8]| {
            serde_json::from_str::<serde_json::Map<_, _>>(&text_of(json))
                .is_ok_and(|args| args.values().any(is_or_lists_it))
        };
        let mut words = self.args.iter().filter_map(|arg| arg.to_str());
        words.any(|word| is_it(word) || holds_it(word.trim_start_matches("--input=").as_bytes()))
            || holds_it(&self.input)
    }
}

/// UTF-8, or the UTF-16 that PowerShell writes.
fn text_of(bytes: &[u8]) -> String {
    match bytes {
        [0xFF, 0xFE, rest @ ..] => String::from_utf16le_lossy(rest),
        [0xFE, 0xFF, rest @ ..] => String::from_utf16be_lossy(rest),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => String::from_utf8_lossy(rest).into_owned(),
    }
}

fn read_within(source: impl io::Read, room: &mut u64) -> io::Result<Bytes> {
    let mut bytes = Vec::new();
    source.take(*room + 1).read_to_end(&mut bytes)?;
    *room = room.checked_sub(bytes.len() as u64).ok_or(ErrorKind::FileTooLarge)?;
    Ok(bytes.into())
}

/// Hidden files and folders are left out.
fn read_tree(reach: Reach, root: &Path, extensions: &[String], room: &mut u64) -> io::Result<Vec<(String, Bytes)>> {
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
            files.push((name, read_within(reach.open(entry.path())?, room)?));
        }
    }
    Ok(files)
}
