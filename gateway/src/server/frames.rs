//! A download's reply: the file's pieces, and then the response. Each frame is a length of four bytes, big-endian,
//! and that many bytes, of which the first says what the rest are.

use bytes::{Buf, BufMut, Bytes, BytesMut};
use enact_contract::{Error, Result};
use tokio_util::codec::LengthDelimitedCodec;

use crate::api::{Piece, Response};

const BEGIN: u8 = b'b';
const DATA: u8 = b'd';
const RESPONSE: u8 = b'r';

pub enum Frame {
    Piece(Piece),
    Response(Response),
}

impl Frame {
    /// Splits a stream into what `read` takes.
    pub fn codec() -> LengthDelimitedCodec {
        LengthDelimitedCodec::builder().max_frame_length(256 << 20).new_codec()
    }

    pub fn read(mut frame: Bytes) -> Result<Self> {
        match frame.try_get_u8() {
            Ok(DATA) => Ok(Frame::Piece(Piece::Data(frame))),
            Ok(BEGIN) => serde_json::from_slice(&frame).map(Frame::Piece).map_err(Error::internal),
            _ => serde_json::from_slice(&frame).map(Frame::Response).map_err(Error::internal),
        }
    }

    /// Its head and its content, apart, so that a file's bytes are not copied.
    pub fn written(self) -> [Bytes; 2] {
        let json = |json: serde_json::Result<Vec<u8>>| Bytes::from(json.expect("Enact's own types serialise"));
        let (kind, content) = match self {
            Frame::Piece(Piece::Data(data)) => (DATA, data),
            Frame::Piece(begin) => (BEGIN, json(serde_json::to_vec(&begin))),
            Frame::Response(response) => (RESPONSE, json(serde_json::to_vec(&response))),
        };
        let mut head = BytesMut::with_capacity(5);
        head.put_u32(content.len() as u32 + 1);
        head.put_u8(kind);
        [head.freeze(), content]
    }
}
