//! Records on their way to the gateway, in files of JSON lines. A record is in one before its call's answer is printed,
//! so killing the process loses none. It is not sled, which one process alone can open and whose threads never sleep.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use enact_contract::Result;
use enact_contract::trace::{MOST_RECORDS, Record};

/// Past this, traces are dropped and counted. Notes are always kept.
const MOST_BYTES: u64 = 8 << 20;
/// It grows by a byte for each.
const DROPPED_FILE: &str = "dropped";
const SUFFIX: &str = "jsonl";

pub struct Outbox {
    folder: PathBuf,
    /// This process's file, which it keeps locked, and the size of the whole outbox.
    open: Mutex<Option<(File, u64)>>,
}

impl Outbox {
    pub fn new(folder: PathBuf) -> Self {
        Outbox { folder, open: Mutex::default() }
    }

    fn files(&self) -> impl Iterator<Item = PathBuf> + use<> {
        let paths = std::fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path());
        paths.filter(|path| path.extension().is_some_and(|suffix| suffix == SUFFIX))
    }

    pub fn unsent_bytes(&self) -> u64 {
        self.files().map(|path| size_of(&path)).sum()
    }

    pub fn dropped(&self) -> u64 {
        size_of(&self.folder.join(DROPPED_FILE))
    }

    /// So that the next call need not wait for its file to be made.
    pub fn open_ahead(&self) {
        self.opened(&mut self.open.lock().expect("no holder panics")).ok();
    }

    fn opened<'a>(&self, open: &'a mut Option<(File, u64)>) -> std::io::Result<&'a mut (File, u64)> {
        // The user may have deleted the folder since.
        if let Some(kept) = open.take().filter(|(file, _)| file.metadata().is_ok_and(|found| found.nlink() > 0)) {
            return Ok(open.insert(kept));
        }
        // Never the home itself: one that has been removed stays so.
        std::fs::DirBuilder::new().mode(0o700).create(&self.folder).ok();
        // It gets the name that senders look for only once it is locked.
        let draft = tempfile::Builder::new().prefix("").rand_bytes(12).tempfile_in(&self.folder)?;
        draft.as_file().lock()?;
        let path = draft.path().with_extension(SUFFIX);
        Ok(open.insert((draft.persist(path)?, self.unsent_bytes())))
    }

    pub fn add(&self, record: &Record) -> std::io::Result<()> {
        let mut open = self.open.lock().expect("no holder panics");
        let (file, size) = self.opened(&mut open)?;
        if *size > MOST_BYTES && matches!(record, Record::Trace(_)) {
            return File::options().append(true).create(true).open(self.folder.join(DROPPED_FILE))?.write_all(b".");
        }
        // The newline comes first, so that a line that a full disk cut short spoils no other.
        let mut line = vec![b'\n'];
        serde_json::to_writer(&mut line, record)?;
        *size += line.len() as u64;
        file.write_all(&line)?;
        if matches!(record, Record::Note(_)) { file.sync_data() } else { Ok(()) }
    }

    /// Sends every file that no process is writing. One is removed only once all of it has been taken.
    pub async fn empty<F: Future<Output = Result<()>>>(&self, send: impl Fn(Vec<Record>) -> F) -> Result<()> {
        self.open.lock().expect("no holder panics").take();
        for path in self.files() {
            let Some(file) = File::open(&path).ok().filter(|file| file.try_lock().is_ok()) else { continue };
            let bytes = std::fs::read(&path).unwrap_or_default();
            for lines in bytes
                .split(|byte| *byte == b'\n')
                .filter(|line| !line.is_empty())
                .collect::<Vec<_>>()
                .chunks(MOST_RECORDS)
            {
                send(lines.iter().filter_map(|line| serde_json::from_slice(line).ok()).collect()).await?;
            }
            std::fs::remove_file(&path).ok();
            drop(file);
        }
        Ok(())
    }
}

fn size_of(path: &Path) -> u64 {
    path.metadata().map_or(0, |found| found.len())
}
