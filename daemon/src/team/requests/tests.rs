//! A file's transfer has no limit on its whole time, only on a silence. The clock is paused once a request has arrived.

use enact_contract::json::Json;
use futures_util::stream;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{Instant, pause, resume, sleep, timeout};

use super::*;
use crate::team::Proof;

const TRACE: &str = "0123456789abcdef0123456789abcdef";

/// The outcome of `work` against a gateway that behaves as `serve` does, and the whole minutes that it took.
async fn against<T>(serve: impl AsyncFnOnce(&mut TcpStream), work: impl AsyncFnOnce(&Team) -> T) -> (T, u64) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap()).parse().unwrap();
    let (team, started) = (Team::new(url, None, Proof::Given("token".into())), Instant::now());
    let gateway = async {
        let (mut connection, _) = listener.accept().await.unwrap();
        connection.read_u8().await.unwrap();
        pause();
        serve(&mut connection).await;
        std::future::pending().await
    };
    tokio::select! {
        outcome = timeout(10 * CALL_PATIENCE, work(&team)) => (outcome.expect("it ends"), started.elapsed().as_secs() / 60),
        never = gateway => never,
    }
}

async fn download(team: &Team) -> Error {
    let (sink, _pieces) = tokio::sync::mpsc::channel(1);
    team.download(&Call::of(TRACE, "shop fetch", Json::NULL), sink).await.err().unwrap()
}

fn assert_given_up((error, minutes): (Error, u64), words: &str) {
    assert_eq!((error.code, error.sent, minutes), (Code::Unavailable, false, 15));
    assert!(error.message.ends_with(words), "{error}");
}

#[tokio::test]
async fn a_download_that_is_never_answered_is_given_up() {
    assert_given_up(against(async |_| (), download).await, "did not answer in time");
}

#[tokio::test]
async fn a_download_that_falls_silent_is_given_up() {
    let head = b"HTTP/1.1 200 OK\r\ncontent-length: 100\r\n\r\n";
    let outcome = against(async |connection| connection.write_all(head).await.unwrap(), download).await;
    assert_given_up(outcome, "broke off the download");
}

#[tokio::test]
async fn an_upload_that_is_not_read_or_not_answered_is_given_up() {
    for (megabytes, words) in [(1000, "took no more of the file"), (0, "did not answer in time")] {
        let chunks = stream::repeat(Ok(Bytes::from(vec![0; 1 << 20]))).take(megabytes);
        let upload = async |team: &Team| team.upload(TRACE, "file", chunks).await.unwrap_err();
        assert_given_up(against(async |_| (), upload).await, words);
        resume();
    }
}

#[tokio::test]
async fn a_slow_upload_takes_as_long_as_it_needs() {
    let chunks = stream::iter([0, 10, 10, 10]).then(async |minutes| {
        sleep(Duration::from_secs(minutes * 60)).await;
        Ok(Bytes::from("chunk"))
    });
    let serve = async |connection: &mut TcpStream| {
        let mut received = Vec::new();
        while !received.ends_with(b"\r\n0\r\n\r\n") {
            assert_ne!(connection.read_buf(&mut received).await.unwrap(), 0, "the upload was cut short");
        }
        connection.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 8\r\n\r\n\"ticket\"").await.unwrap();
    };
    let (ticket, minutes) = against(serve, async |team| team.upload(TRACE, "file", chunks).await).await;
    assert_eq!((ticket.unwrap().as_str(), minutes), ("ticket", 30));
}
