//! The files that a built-in command's arguments name, fetched through the client.

use enact_contract::call::Call;
use enact_contract::manifest::{Blob, MANIFEST_FILE, MAX_PACKAGE_BYTES, is_name};
use enact_contract::{Error, Result};
use secrecy::ExposeSecret;

use crate::caller::{Caller, Files};

const MAX_CATALOG_BYTES: usize = 32 << 20;

pub async fn attach(caller: &Caller, call: &mut Call) -> Result<()> {
    let files = match call.command.as_str() {
        "plugin install" | "plugin publish" => match call.args.get("source").some_text() {
            Some(source) => package(caller, &source).await?.unwrap_or_default(),
            None => Vec::new(),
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

/// The folder's files. None for a bare name, which means a shipped plugin whatever folders are near.
pub async fn package(caller: &Caller, source: &str) -> Result<Option<Files>> {
    if is_name(source) {
        return Ok(None);
    }
    match caller.read_tree(source, MAX_PACKAGE_BYTES, &[]).await? {
        files if files.is_empty() => Err(Error::invalid(format!("{source} has no {MANIFEST_FILE}"))),
        files if files[0].0.is_empty() => {
            Err(Error::invalid(format!("{source} is a file")).hint("give the plugin's folder"))
        }
        files => Ok(Some(files)),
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
