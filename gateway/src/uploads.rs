//! Files that a call will send. Each is copied to an encrypted spool first, so that what a person confirms
//! is what is sent, whatever becomes of the original.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use enact_contract::call::Call;
use enact_contract::files::{MAX_UPLOAD_BYTES, ShownFile, Upload, size_in_words};
use enact_contract::json::Json;
use enact_contract::manifest::Command;
use enact_contract::request::Request;
use enact_contract::{Code, Error, Result};
use futures_util::{Stream, StreamExt};
use ring::digest;

use crate::Gateway;
use crate::api::Caller;
use crate::vault::{SEAL_BYTES, random_word};

/// Sealed one by one. A multiple of three, so that each can be put in base64 by itself.
const BLOCK_BYTES: usize = 3 << 16;
/// A file that no open run holds is removed after this.
const LEFT_OVER: Duration = Duration::from_secs(3600);

type Blocks = Box<dyn Iterator<Item = io::Result<Vec<u8>>> + Send>;

impl Gateway {
    /// Spools a file for the call with this trace, and gives the ticket that the call names it by.
    pub async fn upload(
        &self,
        caller: &Caller,
        trace: &str,
        name: &str,
        chunks: impl Stream<Item = Result<Bytes>>,
    ) -> Result<String> {
        let failed = |cause: io::Error| crate::unusable(&self.spool, cause);
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.spool).map_err(failed)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.spool).map_err(failed)?;
        let id = format!("{}.{}", trace.replace(|c: char| !c.is_ascii_hexdigit(), ""), random_word::<12>());
        let (mut chunks, mut sha256, mut size) = (pin!(chunks), digest::Context::new(&digest::SHA256), 0);
        let (mut pending, mut index) = (Vec::new(), 0..);
        let mut keep = |block: &[u8]| {
            file.write_all(&self.vault.seal_bytes(&format!("{id} {}", index.next().unwrap_or(0u64)), block.to_vec()))
                .map_err(failed)
        };
        while let Some(chunk) = chunks.next().await.transpose()? {
            size += chunk.len() as u64;
            if size > MAX_UPLOAD_BYTES {
                return Err(Code::TooLarge.error(format!("{name} holds more than {}", size_in_words(MAX_UPLOAD_BYTES))));
            }
            sha256.update(&chunk);
            pending.extend_from_slice(&chunk);
            pending.chunks_exact(BLOCK_BYTES).try_for_each(&mut keep)?;
            pending.drain(..pending.len() / BLOCK_BYTES * BLOCK_BYTES);
        }
        keep(&pending)?;
        file.persist(self.spool.join(&id)).map_err(|refused| failed(refused.error))?;
        let shown = ShownFile { name: name.to_owned(), size, sha256: hex::encode(sha256.finish()) };
        let upload = Upload { id, fingerprint: self.vault.fingerprint(&("file", &shown.sha256, name)), shown };
        Ok(self.vault.cursor(&format!("upload {} {trace}", caller.user), &upload))
    }

    pub(crate) fn uploads_of(&self, caller: &Caller, call: &Call) -> Result<Vec<Upload>> {
        let open = |(name, ticket): &(String, String)| {
            let upload = self.vault.position(&format!("upload {} {}", caller.user, call.trace), Some(ticket));
            upload
                .ok()
                .flatten()
                .ok_or_else(|| Error::invalid(format!("the file for `{name}` was not uploaded for this call")))
        };
        call.uploads.iter().map(open).collect()
    }

    /// The arguments, with each file's path replaced by what is known of its bytes.
    pub(crate) async fn with_files(
        self: &Arc<Self>,
        command: &Command,
        call: &Call,
        mut args: Json,
        uploads: &[Upload],
    ) -> Result<Json> {
        for arg in command.usage.args.iter().filter(|arg| arg.file) {
            if args.get(&arg.name).is_null() {
                continue;
            }
            let upload = call.uploads.iter().position(|(name, _)| *name == arg.name).map(|index| &uploads[index]);
            let upload =
                upload.ok_or_else(|| Error::invalid(format!("the file for --{} was not uploaded", arg.flag)))?;
            let mut value = upload.value();
            if command.needs_more_digests() {
                let blocks = self.blocks(upload)?;
                let [sha1, sha512] = tokio::task::spawn_blocking(|| more_digests(blocks))
                    .await
                    .map_err(Error::internal)?
                    .map_err(Error::internal)?;
                let digests = [
                    ("sha1", hex::encode(sha1)),
                    ("sha512", hex::encode(sha512)),
                    ("integrity", format!("sha512-{}", STANDARD.encode(sha512))),
                ];
                digests.into_iter().for_each(|(name, digest)| value.set(name, digest.into()));
            }
            args.set(&arg.name, value);
        }
        Ok(args)
    }

    fn blocks(self: &Arc<Self>, upload: &Upload) -> Result<Blocks> {
        let count = upload.shown.size / BLOCK_BYTES as u64 + 1;
        let is_whole =
            |file: &File| file.metadata().is_ok_and(|file| file.len() == upload.shown.size + count * SEAL_BYTES as u64);
        let gone = || {
            Code::Expired
                .error(format!("the gateway's copy of {} is gone", upload.shown.name))
                .hint("run the command again")
        };
        let file = File::open(self.spool.join(&upload.id)).ok().filter(is_whole).ok_or_else(gone)?;
        let (gateway, id) = (self.clone(), upload.id.clone());
        Ok(Box::new((0..count).map(move |index| {
            let mut sealed = Vec::with_capacity(BLOCK_BYTES + SEAL_BYTES);
            (&file).take((BLOCK_BYTES + SEAL_BYTES) as u64).read_to_end(&mut sealed)?;
            gateway
                .vault
                .unseal_bytes(&format!("{id} {index}"), sealed)
                .ok_or_else(|| io::Error::other("a spooled file is damaged"))
        })))
    }

    /// The request's body with the files in place of their markers, and its length. None if it has no file.
    pub(crate) fn body_with_files(
        self: &Arc<Self>,
        request: &Request,
        uploads: &[Upload],
    ) -> Result<Option<(u64, reqwest::Body)>> {
        let Some(mut rest) = request.body.as_deref().filter(|_| !uploads.is_empty()) else { return Ok(None) };
        let markers: Vec<(String, &Upload, bool)> = uploads
            .iter()
            .flat_map(|upload| [(upload.raw_marker(), upload, false), (upload.base64_marker(), upload, true)])
            .collect();
        let (mut length, mut parts) = (0, Vec::<Blocks>::new());
        loop {
            let found = markers
                .iter()
                .filter_map(|marker| Some((memchr::memmem::find(rest, marker.0.as_bytes())?, marker)))
                .min_by_key(|(at, _)| *at);
            let text = &rest[..found.map_or(rest.len(), |(at, _)| at)];
            length += text.len() as u64;
            parts.push(Box::new(std::iter::once(Ok(text.to_vec()))));
            let Some((at, (marker, upload, in_base64))) = found else { break };
            let blocks = self.blocks(upload)?;
            length += if *in_base64 { upload.shown.size.div_ceil(3) * 4 } else { upload.shown.size };
            parts.push(if *in_base64 {
                Box::new(blocks.map(|block| Ok(STANDARD.encode(block?).into_bytes())))
            } else {
                blocks
            });
            rest = &rest[at + marker.len()..];
        }
        Ok(Some((length, reqwest::Body::wrap_stream(futures_util::stream::iter(parts.into_iter().flatten())))))
    }

    pub(crate) fn discard(&self, uploads: &[Upload]) {
        // What cannot be removed now is swept up later.
        uploads.iter().for_each(|upload| drop(std::fs::remove_file(self.spool.join(&upload.id))));
    }

    /// Removes what a crash has left behind.
    pub(crate) fn sweep_spool(&self, open_traces: &[String]) {
        for file in std::fs::read_dir(&self.spool).into_iter().flatten().flatten() {
            let is_held = open_traces.iter().any(|trace| file.file_name().to_string_lossy().starts_with(trace));
            let age = file.metadata().and_then(|file| file.modified()).ok().and_then(|at| at.elapsed().ok());
            if !is_held && age.is_some_and(|age| age > LEFT_OVER) {
                std::fs::remove_file(file.path()).ok();
            }
        }
    }
}

fn more_digests(blocks: Blocks) -> io::Result<[digest::Digest; 2]> {
    let mut contexts = [&digest::SHA1_FOR_LEGACY_USE_ONLY, &digest::SHA512].map(digest::Context::new);
    for block in blocks {
        let block = block?;
        contexts.iter_mut().for_each(|context| context.update(&block));
    }
    Ok(contexts.map(digest::Context::finish))
}
