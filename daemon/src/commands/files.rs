//! The files that a built-in command's arguments name.

use enact_contract::call::Call;
use enact_contract::manifest::{Blob, MANIFEST_FILE, MAX_PACKAGE_BYTES, Package, is_name};
use enact_contract::{Code, Error, Layer, Result};
use secrecy::ExposeSecret;

use crate::caller::{Caller, Files};

const MAX_CATALOG_BYTES: usize = 32 << 20;

pub async fn attach(caller: &Caller, call: &mut Call) -> Result<()> {
    let files = match call.command.as_str() {
        "plugin install" | "plugin publish" => match call.args.get("source").some_text() {
            Some(source) if !is_name(&source) => {
                package_at(caller, &source).await?.files.into_iter().map(|(path, blob)| (path, blob.0)).collect()
            }
            _ => Vec::new(),
        },
        "app import" => catalogs(caller, call).await?,
        "system connect" if call.args.get("secret-stdin").is_true() => {
            let secret = caller.read_secret(&format!("Your secret for {}: ", call.args.get("name").text())).await?;
            vec![("standard input".to_owned(), secret.expose_secret().into())]
        }
        _ => return Ok(()),
    };
    call.files = files.into_iter().map(|(name, bytes)| (name, Blob(bytes))).collect();
    Ok(())
}

pub fn shipped(name: &str) -> Result<Package> {
    shipped_files(name).map(Package::new)
}

fn shipped_files(name: &str) -> Result<Files> {
    let absent = || {
        Code::NotFound
            .error(format!("no plugin named `{name}` ships with Enact"))
            .in_layer(Layer::Cli)
            .hint(format!("for a folder, write ./{name}"))
    };
    enact_skills::files(name).ok_or_else(absent)
}

pub async fn package_at(caller: &Caller, source: &str) -> Result<Package> {
    files_at(caller, source).await.map(Package::new)
}

/// For a command that writes into the folder.
pub async fn own_package(caller: &Caller, folder: &str) -> Result<Package> {
    if is_name(folder) {
        return Err(Error::invalid("give the plugin's folder").hint(format!("write ./{folder}")));
    }
    package_at(caller, folder).await
}

/// A plugin's folder. A bare name means a shipped plugin, whatever folders are near.
pub async fn files_at(caller: &Caller, source: &str) -> Result<Files> {
    if is_name(source) {
        return shipped_files(source);
    }
    match caller.read_tree(source, MAX_PACKAGE_BYTES, &[]).await? {
        files if files.is_empty() => Err(Error::invalid(format!("{source} has no {MANIFEST_FILE}"))),
        files if files[0].0.is_empty() => {
            Err(Error::invalid(format!("{source} is a file")).hint("give the plugin's folder"))
        }
        files => Ok(files),
    }
}

async fn catalogs(caller: &Caller, call: &Call) -> Result<Files> {
    let mut files = Vec::new();
    for path in call.args.get("files").spread().iter().map(|path| path.text()) {
        if path == "-" {
            files.push(("standard input".to_owned(), caller.read_file("-").await?));
            continue;
        }
        let named = |inside: String| {
            if inside.is_empty() { path.clone() } else { format!("{}/{inside}", path.trim_end_matches('/')) }
        };
        let found = caller.read_tree(&path, MAX_CATALOG_BYTES, &[".yaml", ".yml", ".json", ".csv", ".tsv"]).await?;
        files.extend(found.into_iter().map(|(inside, bytes)| (named(inside), bytes)));
    }
    Ok(files)
}
