//! Files that a call will send. Each is copied to an encrypted spool first, so that what a person confirms
//! is what is sent, whatever becomes of the original.

use std::pin::pin;
use std::sync::Arc;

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

use super::Spool;
use crate::policy::Caller;
use crate::spool::{BLOCK_BYTES, Blocks};
use crate::systems::StreamedBody;

impl Spool {
    /// Spools a file for the call with this trace, and gives the ticket that the call names it by.
    pub async fn upload(
        &self,
        caller: &Caller,
        trace: &str,
        name: &str,
        chunks: impl Stream<Item = Result<Bytes>>,
    ) -> Result<String> {
        let mut spooling = self.begin_spooling(trace)?;
        let (mut chunks, mut sha256, mut size) = (pin!(chunks), digest::Context::new(&digest::SHA256), 0);
        let mut pending = Vec::new();
        while let Some(chunk) = chunks.next().await.transpose()? {
            size += chunk.len() as u64;
            if size > MAX_UPLOAD_BYTES {
                return Err(Code::TooLarge.error(format!("{name} holds more than {}", size_in_words(MAX_UPLOAD_BYTES))));
            }
            sha256.update(&chunk);
            pending.extend_from_slice(&chunk);
            for block in pending.as_chunks::<BLOCK_BYTES>().0 {
                spooling.keep(block).await?;
            }
            pending.drain(..pending.len() / BLOCK_BYTES * BLOCK_BYTES);
        }
        spooling.keep(&pending).await?;
        let id = spooling.finish()?;
        let shown = ShownFile { name: name.to_owned(), size, sha256: hex::encode(sha256.finish()) };
        let upload = Upload { id, fingerprint: self.vault.fingerprint(&("file", &shown.sha256, name)), shown };
        Ok(self.vault.seal_text(&format!("upload {} {trace}", caller.user), &upload))
    }

    pub(crate) fn uploads_of(&self, caller: &Caller, call: &Call) -> Result<Vec<Upload>> {
        let open = |(name, ticket): &(String, String)| {
            let upload = self.vault.unseal_text(&format!("upload {} {}", caller.user, call.trace), ticket);
            upload.ok_or_else(|| Error::invalid(format!("the file for `{name}` was not uploaded for this call")))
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
            let given = args.get(&arg.name);
            let own = call.uploads.iter().zip(uploads).filter(|((name, _), _)| *name == arg.name);
            let mut files = Vec::new();
            for (_, upload) in own {
                files.push(self.facts_of(command, upload).await?);
            }
            if files.len() != given.spread().len() {
                return Err(Error::invalid(format!("the file for --{} was not uploaded", arg.flag)));
            }
            if given.items().is_some() {
                args.set(&arg.name, Json::array(files));
            } else if let Some(file) = files.pop() {
                args.set(&arg.name, file);
            }
        }
        Ok(args)
    }

    async fn facts_of(self: &Arc<Self>, command: &Command, upload: &Upload) -> Result<Json> {
        let mut facts = upload.value();
        if command.needs_more_digests() {
            let [sha1, sha512] = more_digests(self.blocks(upload).await?).await?;
            let digests = [
                ("sha1", hex::encode(sha1)),
                ("sha512", hex::encode(sha512)),
                ("integrity", format!("sha512-{}", STANDARD.encode(sha512))),
            ];
            digests.into_iter().for_each(|(name, digest)| facts.set(name, digest.into()));
        }
        Ok(facts)
    }

    /// The request's body with the files in place of their markers. None if it has no file.
    pub(crate) async fn body_with_files(
        self: &Arc<Self>,
        request: &Request,
        uploads: &[Upload],
    ) -> Result<Option<StreamedBody>> {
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
            parts.push(futures_util::stream::iter([Ok(text.to_vec())]).boxed());
            let Some((at, (marker, upload, in_base64))) = found else { break };
            let blocks = self.blocks(upload).await?;
            length += if *in_base64 { upload.shown.size.div_ceil(3) * 4 } else { upload.shown.size };
            parts.push(if *in_base64 {
                blocks.map(|block| Ok(STANDARD.encode(block?).into_bytes())).boxed()
            } else {
                blocks
            });
            rest = &rest[at + marker.len()..];
        }
        Ok(Some(StreamedBody { length, blocks: futures_util::stream::iter(parts).flatten().boxed() }))
    }
}

async fn more_digests(mut blocks: Blocks) -> Result<[digest::Digest; 2]> {
    let mut contexts = [&digest::SHA1_FOR_LEGACY_USE_ONLY, &digest::SHA512].map(digest::Context::new);
    while let Some(block) = blocks.next().await.transpose().map_err(Error::internal)? {
        contexts.iter_mut().for_each(|context| context.update(&block));
        // A large file must not hold up other callers.
        tokio::task::yield_now().await;
    }
    Ok(contexts.map(digest::Context::finish))
}
