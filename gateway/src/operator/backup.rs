//! `backup`, `restore` and `move`. A backup is a folder with the key, the settings and a SQLite file, whatever the database is.

use std::fs::{DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use enact_contract::text::count;
use enact_contract::{Code, Error, Result};
use secrecy::ExposeSecret;

use super::{OPERATOR, SETTINGS_FILE, database_of, open, say};
use crate::KEY_FILE;
use crate::audit::{Entry, HEAD_FILE};
use crate::disk::unusable;
use crate::store::{Batch, Mark, SQLITE_FILE, Store, UNFINISHED, sql};

const SERVING_FILE: &str = "serve.lock";
/// Why a database is closed: two live copies of a waiting run could each send it.
const BACKUP: &str = "it is a backup; use `enact-gateway restore`";
const MOVED: &str = "it was moved to PostgreSQL";

fn serving_lock(data: &Path) -> Result<File> {
    crate::disk::make_private_folder(data)?;
    File::options()
        .write(true)
        .create(true)
        .truncate(false)
        .open(data.join(SERVING_FILE))
        .map_err(|cause| unusable(data, cause))
}

/// Held for as long as a gateway serves from this folder.
pub fn mark_serving(data: &Path) -> Result<File> {
    let lock = serving_lock(data)?;
    lock.try_lock_shared()
        .map(|()| lock)
        .map_err(|_| Code::Conflict.error("a restore or a move is under way in this folder"))
}

fn while_stopped(data: &Path) -> Result<File> {
    let lock = serving_lock(data)?;
    lock.try_lock()
        .map(|()| lock)
        .map_err(|_| Code::Conflict.error("a gateway is serving from this folder").hint("stop it first"))
}

fn copy_file(from: &Path, to: &Path, name: &str) -> Result<()> {
    let copy = || std::fs::copy(from.join(name), to.join(name)).and_then(|_| File::open(to.join(name))?.sync_all());
    copy().map_err(|cause| unusable(&from.join(name), cause))
}

pub async fn back_up(data: &Path, folder: &Path) -> Result<()> {
    let gateway = open(data).await?;
    let created = DirBuilder::new().mode(0o700).create(folder);
    created.map_err(|cause| {
        Error::invalid(format!("{} cannot be made: {cause}", folder.display()))
            .hint("give a new folder, in one that exists")
    })?;
    let copy = Store::open(None, folder).await?;
    let rows = gateway.store.copy_to(&copy).await?;
    [KEY_FILE, SETTINGS_FILE]
        .iter()
        .filter(|name| data.join(name).exists())
        .try_for_each(|name| copy_file(data, folder, name))?;
    copy.finish_copy(Some(BACKUP)).await?;
    gateway.audit.record(&Entry::of_change(OPERATOR, "backup", count(rows as usize, "row"))).await?;
    say(format!(
        "{} holds {}, the key and gateway.toml, but no file that gateway.toml names. Guard it as you do {}.",
        folder.display(),
        count(rows as usize, "row"),
        data.display()
    ))
}

pub async fn restore(data: &Path, backup: &Path) -> Result<()> {
    let _stopped = while_stopped(data)?;
    let key = std::fs::read(backup.join(KEY_FILE)).ok().filter(|_| backup.join(SQLITE_FILE).exists());
    let key = key.ok_or_else(|| {
        Error::invalid(format!("{} is no backup: it needs {SQLITE_FILE} and {KEY_FILE}", backup.display()))
    })?;
    if std::fs::read(data.join(KEY_FILE)).is_ok_and(|own| own != key) {
        return Err(Code::Conflict
            .error(format!("{} has another gateway's key", data.display()))
            .hint("restore into a new folder"));
    }
    // Opening it may bring its schema up to date, and the backup must stay as it is.
    let scratch = tempfile::tempdir_in(data).map_err(|cause| unusable(data, cause))?;
    let files = [SQLITE_FILE.to_owned(), format!("{SQLITE_FILE}-wal")];
    files
        .iter()
        .filter(|name| backup.join(name).exists())
        .try_for_each(|name| copy_file(backup, scratch.path(), name))?;
    let source = Store::open(None, scratch.path()).await?;
    if let Some(why) = source.mark(Mark::Closed).await?.filter(|why| why != BACKUP) {
        return Err(Code::Conflict.error(format!("{} cannot be restored, since {why}", backup.display())));
    }
    [KEY_FILE, SETTINGS_FILE]
        .iter()
        .filter(|name| backup.join(name).exists() && !data.join(name).exists())
        .try_for_each(|name| copy_file(backup, data, name))?;

    let target = Store::open(database_of(data)?.as_ref().map(ExposeSecret::expose_secret), data).await?;
    let rows = source.copy_to(&target).await?;
    // What was ended or told since the backup must not come back.
    let stale = [
        sql!("DELETE FROM credentials WHERE kind IN ('session', 'link', 'approval', 'grant')"),
        sql!("DELETE FROM outbox"),
    ];
    target.commit(stale.into_iter().fold(Batch::default(), Batch::then)).await?;
    std::fs::remove_file(data.join(HEAD_FILE)).ok();
    let gateway = crate::Gateway::on(target, super::options(data)?).await?;
    let runs = gateway.runs.doubt_open_runs().await?;
    gateway.audit.record(&Entry::of_change(OPERATOR, "restore", count(rows as usize, "row"))).await?;
    gateway.store.finish_copy(None).await?;
    say(format!(
        "Restored {}. Of the runs, {runs} were open and now have an unknown outcome. Sessions and task grants are ended.",
        count(rows as usize, "row")
    ))?;
    say(
        "Whoever was disabled, and whatever token or standing grant was revoked, since the backup is in force again: do that again.",
    )
}

pub async fn move_to_postgres(data: &Path) -> Result<()> {
    let _stopped = while_stopped(data)?;
    let url = database_of(data)?
        .ok_or_else(|| Error::invalid("gateway.toml names no `database` to move to").hint("set it first"))?;
    if !data.join(SQLITE_FILE).exists() {
        return Err(Error::invalid(format!("{} has no {SQLITE_FILE}", data.display())));
    }
    let (source, target) = (Store::open(None, data).await?, Store::open(Some(url.expose_secret()), data).await?);
    let was_cut_short = target.mark(Mark::Closed).await?.as_deref() == Some(UNFINISHED);
    if let Some(why) = source.mark(Mark::Closed).await?.filter(|why| why != MOVED || !was_cut_short) {
        return Err(Code::Conflict.error(format!("{SQLITE_FILE} cannot be moved, since {why}")));
    }
    if crate::spool::holds_files(&source, data).await? {
        return Err(Code::Conflict
            .error("an open run holds an uploaded file, which cannot be moved")
            .hint("serve from SQLite until it has ended"));
    }
    let rows = source.copy_to(&target).await?;
    source.commit(Batch::from(Mark::Closed.set(MOVED)).durable()).await?;
    target.finish_copy(None).await?;
    open(data).await?.audit.record(&Entry::of_change(OPERATOR, "move", count(rows as usize, "row"))).await?;
    say(format!("Moved {}. {SQLITE_FILE} is no longer used, and can be removed.", count(rows as usize, "row")))
}
