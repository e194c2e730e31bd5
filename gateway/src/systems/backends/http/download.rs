//! Opening a reply that may be a file.

use bytes::Bytes;
use enact_contract::reply::Reply;
use enact_contract::risk::Effect;
use enact_contract::{Code, Result};
use futures_util::{StreamExt, TryStreamExt, stream};
use reqwest::Response;

use super::{judge, redirects};
use crate::systems::backends::{Download, File, Operation, Wanted};
use crate::wire::{compression_of, headers_of};

/// A JSON reply up to this size may be an error that came with HTTP 200.
const ERROR_BYTES: usize = 64 << 10;

fn is_json(response: &Response) -> bool {
    let kind = response.headers().get("content-type").and_then(|kind| kind.to_str().ok());
    kind.is_some_and(|kind| kind.to_ascii_lowercase().contains("json"))
}

pub async fn open<'a>(operation: Operation<'a>, wanted: Wanted<'a>) -> Result<Download<'a>> {
    let Operation { endpoint, sender, step, .. } = operation;
    let (wire, patience) = (&endpoint.wire, step.timeout.unwrap_or(endpoint.wire.timeout));
    let (response, used) = redirects::follow_read(operation, wanted.link, true).await?;
    let mask = used.mask(sender).into_owned();
    let (status, is_json) = (response.status().as_u16(), is_json(&response));
    if !response.status().is_success() || (wanted.parses_data && is_json) {
        let too_slow = |_| wire.fault(Code::Unavailable, "did not finish its reply in time");
        let reply =
            tokio::time::timeout(patience, wire.receive(response, step.reply, &mask)).await.map_err(too_slow)??;
        return match judge(operation, &reply, Effect::Read) {
            Ok(()) => Ok(Download::Data(reply)),
            Err(error) => Err(endpoint.reconsider(error, sender, &used, false).await),
        };
    }
    if status == 206 {
        return Err(wire.fault(Code::SystemError, "sent only a part of the file"));
    }
    let (headers, length, compression) = (headers_of(&response), response.content_length(), compression_of(&response));
    let next_chunk = move |mut response: Response| async move {
        let chunk = wire.within(Some(patience), response.chunk()).await?;
        Ok(chunk.map(|chunk| (chunk, response)))
    };
    let mut chunks = stream::try_unfold(response, next_chunk).fuse().boxed();
    if is_json && !step.errors.is_empty() {
        let mut start = Vec::new();
        while start.len() <= ERROR_BYTES
            && let Some(chunk) = chunks.try_next().await?
        {
            start.extend_from_slice(&chunk);
        }
        let whole = Reply::new(status, headers.clone(), &start, Default::default(), &mask);
        if whole.body.is_ok() {
            judge(operation, &whole, Effect::Read)?;
        }
        chunks = stream::iter([Ok(Bytes::from(start))]).chain(chunks).boxed();
    }
    let head = Reply::new(status, headers, b"", Default::default(), &mask);
    Ok(Download::File(File { head, length, compression, mask, chunks }))
}
