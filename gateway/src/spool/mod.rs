//! Where uploaded files wait, as encrypted blocks: in the data folder, or in PostgreSQL where every replica finds them.

mod uploads;

use std::fs::{DirEntry, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use enact_contract::files::Upload;
use enact_contract::{Code, Result};
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use tempfile::NamedTempFile;

use crate::base::Base;
use crate::clock::{Clock, millis};
use crate::store::{Store, sql};
use crate::vault::{SEAL_BYTES, Vault};

/// Files that wait, encrypted, to be sent.
pub struct Spool {
    store: Arc<Store>,
    vault: Arc<Vault>,
    clock: Clock,
    data: PathBuf,
}

impl Spool {
    pub(crate) fn new(base: &Base) -> Arc<Self> {
        Arc::new(Spool {
            store: base.store.clone(),
            vault: base.vault.clone(),
            clock: base.clock.clone(),
            data: base.data.clone(),
        })
    }
}

/// Sealed one by one. A multiple of three, so that each can be put in base64 by itself.
pub const BLOCK_BYTES: usize = 3 << 16;
/// A file that no open run holds is removed after this.
const LEFT_OVER: Duration = Duration::from_secs(3600);

const FOLDER: &str = "uploads";

pub type Blocks = BoxStream<'static, io::Result<Vec<u8>>>;

/// A file on its way in. Every block but the last is whole.
pub struct Spooling<'a> {
    spool: &'a Spool,
    pub id: String,
    blocks: i64,
    /// None where the blocks go to the database.
    file: Option<NamedTempFile>,
}

impl Spooling<'_> {
    pub async fn keep(&mut self, block: &[u8]) -> Result<()> {
        let spool = self.spool;
        let sealed = spool.vault.seal_bytes(&format!("{} {}", self.id, self.blocks), block.to_vec());
        self.blocks += 1;
        match &mut self.file {
            Some(file) => file.write_all(&sealed).map_err(|cause| crate::disk::unusable(&spool.spool(), cause)),
            None => {
                let text = "INSERT INTO upload_blocks VALUES ($1, $2, $3, $4)";
                spool.store.commit(sql!(text, &self.id, self.blocks - 1, spool.clock.now(), sealed).into()).await
            }
        }
    }

    pub fn finish(self) -> Result<String> {
        let folder = self.spool.spool();
        self.file
            .map(|file| file.persist(folder.join(&self.id)))
            .transpose()
            .map_err(|refused| crate::disk::unusable(&folder, refused.error))?;
        Ok(self.id)
    }
}

/// The files in the data folder's spool, each after whether an open run holds it.
async fn spooled_files(store: &Store, data: &Path) -> Result<Vec<(bool, DirEntry)>> {
    let open = store.rows(sql!("SELECT trace FROM runs WHERE ended_at IS NULL")).await?;
    let open = open.iter().map(|row| row.text(0)).collect::<Result<Vec<_>>>()?;
    let is_held = |file: &DirEntry| open.iter().any(|trace| file.file_name().to_string_lossy().starts_with(trace));
    Ok(std::fs::read_dir(data.join(FOLDER))
        .into_iter()
        .flatten()
        .flatten()
        .map(|file| (is_held(&file), file))
        .collect())
}

pub async fn holds_files(store: &Store, data: &Path) -> Result<bool> {
    Ok(spooled_files(store, data).await?.iter().any(|(is_held, _)| *is_held))
}

impl Spool {
    fn spool(&self) -> PathBuf {
        self.data.join(FOLDER)
    }

    /// The id starts with the trace, by which a run holds the file.
    pub(crate) fn begin_spooling(&self, trace: &str) -> Result<Spooling<'_>> {
        let trace: String = trace.chars().filter(char::is_ascii_hexdigit).take(32).collect();
        let create = || {
            crate::disk::make_private_folder(&self.spool())?;
            NamedTempFile::new_in(self.spool()).map_err(|cause| crate::disk::unusable(&self.spool(), cause))
        };
        let file = self.store.postgres().is_none().then(create).transpose()?;
        Ok(Spooling { spool: self, id: format!("{trace}.{}", crate::vault::random_word::<12>()), blocks: 0, file })
    }

    /// It fails now, and not midway, if any of the file is missing.
    pub(crate) async fn blocks(self: &Arc<Self>, upload: &Upload) -> Result<Blocks> {
        let count = upload.shown.size / BLOCK_BYTES as u64 + 1;
        let (file, is_whole) = if self.store.postgres().is_some() {
            let stored =
                self.store.one(sql!("SELECT COUNT(*) FROM upload_blocks WHERE upload = $1", &upload.id)).await?;
            (None, stored.map(|row| row.get::<i64>(0)).transpose()? == Some(count.cast_signed()))
        } else {
            let file = File::open(self.spool().join(&upload.id)).ok();
            let length = file.as_ref().and_then(|file| file.metadata().ok()).map(|file| file.len());
            (file.map(Arc::new), length == Some(upload.shown.size + count * SEAL_BYTES as u64))
        };
        if !is_whole {
            return Err(Code::Expired
                .error(format!("the gateway's copy of {} is gone", upload.shown.name))
                .hint("run the command again"));
        }
        let (spool, id) = (self.clone(), upload.id.clone());
        let block = move |index: u64| {
            let (spool, id, file) = (spool.clone(), id.clone(), file.clone());
            async move {
                let mut sealed = Vec::with_capacity(BLOCK_BYTES + SEAL_BYTES);
                if let Some(file) = file {
                    file.take((BLOCK_BYTES + SEAL_BYTES) as u64).read_to_end(&mut sealed)?;
                } else {
                    let query = sql!(
                        "SELECT sealed FROM upload_blocks WHERE upload = $1 AND position = $2",
                        &id,
                        index.cast_signed()
                    );
                    let row = spool.store.one(query).await.map_err(io::Error::other)?;
                    sealed = row.and_then(|row| row.get(0).ok()).unwrap_or_default();
                }
                spool
                    .vault
                    .unseal_bytes(&format!("{id} {index}"), sealed)
                    .ok_or_else(|| io::Error::other("a spooled file is damaged"))
            }
        };
        Ok(futures_util::stream::iter(0..count).then(block).boxed())
    }

    /// What cannot be removed now is swept up later.
    pub(crate) async fn discard(&self, uploads: &[Upload]) {
        for upload in uploads {
            if self.store.postgres().is_some() {
                self.store.commit(sql!("DELETE FROM upload_blocks WHERE upload = $1", &upload.id).into()).await.ok();
            } else {
                std::fs::remove_file(self.spool().join(&upload.id)).ok();
            }
        }
    }

    /// Removes what a crash has left behind.
    pub(crate) async fn sweep_spool(&self) -> Result<()> {
        for (is_held, file) in spooled_files(&self.store, &self.data).await? {
            let age = file.metadata().and_then(|file| file.modified()).ok().and_then(|at| at.elapsed().ok());
            if !is_held && age.is_some_and(|age| age > LEFT_OVER) {
                std::fs::remove_file(file.path()).ok();
            }
        }
        let text = "DELETE FROM upload_blocks WHERE created_at < $1 AND substr(upload, 1, 32) NOT IN (SELECT trace FROM runs WHERE ended_at IS NULL)";
        self.store.commit(sql!(text, self.clock.now() - millis(LEFT_OVER)).into()).await
    }
}
