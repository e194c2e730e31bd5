//! Reading a reply to its end, within a bound, and unpacking it.

use std::io::{self, Read};

use enact_contract::manifest::ReplyKind;
use enact_contract::mask::Mask;
use enact_contract::reply::Reply;
use enact_contract::{Code, Result};
use flate2::read::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use http::header::{CONTENT_ENCODING, SET_COOKIE};

use super::Wire;

const MAX_REPLY_BYTES: usize = 64 << 20;

pub fn headers_of(response: &reqwest::Response) -> Vec<(String, String)> {
    // A cookie is a credential that the system has just issued.
    let headers = response.headers().iter().filter(|(name, _)| *name != SET_COOKIE);
    headers.map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())).collect()
}

/// An object store sends what it holds as it is, whatever was asked for. Some systems put a charset in this header.
pub fn compression_of(response: &reqwest::Response) -> Option<&'static str> {
    let stated = response.headers().get(CONTENT_ENCODING)?.to_str().ok()?.trim_start_matches("x-");
    ["gzip", "br", "zstd", "deflate"].into_iter().find(|known| known.eq_ignore_ascii_case(stated))
}

/// Stops one byte past the largest reply.
fn unpack(compression: &str, packed: &[u8]) -> io::Result<Vec<u8>> {
    let read = |decoder: &mut dyn Read, plain: &mut Vec<u8>| {
        decoder.take((MAX_REPLY_BYTES + 1 - plain.len()) as u64).read_to_end(plain)
    };
    let mut plain = Vec::new();
    match compression {
        "gzip" => read(&mut MultiGzDecoder::new(packed), &mut plain)?,
        "br" => read(&mut brotli_decompressor::Decompressor::new(packed, 1 << 16), &mut plain)?,
        "zstd" => {
            // A server that flushes as it writes may send several frames.
            let mut rest = packed;
            while !rest.is_empty() && plain.len() <= MAX_REPLY_BYTES {
                read(&mut ruzstd::decoding::StreamingDecoder::new(&mut rest).map_err(io::Error::other)?, &mut plain)?;
            }
            plain.len()
        }
        // RFC 9110 has zlib's wrapper round `deflate`, and says that some servers leave it out.
        _ if packed[0] & 0x0f == 8 => read(&mut ZlibDecoder::new(packed), &mut plain)?,
        _ => read(&mut DeflateDecoder::new(packed), &mut plain)?,
    };
    Ok(plain)
}

impl Wire {
    pub async fn receive(&self, mut response: reqwest::Response, kind: ReplyKind, mask: &Mask) -> Result<Reply> {
        let too_large =
            || self.fault(Code::TooLarge, &format!("answered with more than {} MiB", MAX_REPLY_BYTES >> 20));
        let expected = response.content_length().unwrap_or(0) as usize;
        if expected > MAX_REPLY_BYTES {
            return Err(too_large());
        }
        let mut bytes = Vec::with_capacity(expected);
        while let Some(chunk) = response.chunk().await.map_err(|cause| self.unreachable(cause))? {
            if bytes.len() + chunk.len() > MAX_REPLY_BYTES {
                return Err(too_large());
            }
            bytes.extend_from_slice(&chunk);
        }
        let plain = match compression_of(&response).filter(|_| !bytes.is_empty()) {
            None => Ok(bytes),
            Some(compression) => enact_contract::heavy::run(bytes.len() > 1 << 10, || unpack(compression, &bytes))
                .map_err(|cause| format!("in damaged {compression}: {cause}")),
        };
        if plain.as_ref().is_ok_and(|plain| plain.len() > MAX_REPLY_BYTES) {
            return Err(too_large());
        }
        let (status, headers) = (response.status().as_u16(), headers_of(&response));
        let reply = Reply::new(status, headers, plain.as_deref().unwrap_or_default(), kind, mask);
        // Its status still says how it went.
        Ok(match plain {
            Err(cause) if kind != ReplyKind::Any => Reply { body: Err(cause), ..reply },
            _ => reply,
        })
    }
}
