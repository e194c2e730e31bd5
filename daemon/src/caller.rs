//! The client at the other end of a call. It does all reading, writing and running on the caller's behalf.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;
use enact_contract::{Code, Error, Layer, Result};
use enact_gateway::systems::secret_text;
use enact_proto::from_client::Message as Reply;
use enact_proto::from_daemon::Message;
use enact_proto::read::Source;
use enact_proto::save::Step;
use enact_proto::{CHUNK_BYTES, Done, Empty, Filter, FromClient, FromDaemon, Output, Read, Save, Start, Terminal};
use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt};
use secrecy::SecretString;
use tokio::sync::{Mutex, mpsc};

/// The most that an argument's file, or `--input`, may hold.
pub const MAX_FILE_BYTES: usize = 16 << 20;

/// Tells the `enact` commands below a script what each script above them may do: `read`, `dry-run` or `write`.
pub const CONFINEMENT: &str = "ENACT_SCRIPT";

pub type Files = Vec<(String, Vec<u8>)>;

pub struct Caller {
    pub start: Start,
    outgoing: mpsc::Sender<FromDaemon>,
    incoming: Mutex<BoxStream<'static, FromClient>>,
    printed: AtomicUsize,
}

impl Caller {
    pub fn new(start: Start, outgoing: mpsc::Sender<FromDaemon>, incoming: BoxStream<'static, FromClient>) -> Self {
        Caller { start, outgoing, incoming: Mutex::new(incoming), printed: AtomicUsize::new(0) }
    }

    pub fn cwd(&self) -> &Path {
        Path::new(OsStr::from_bytes(&self.start.cwd))
    }

    pub fn env(&self, name: &str) -> Option<&str> {
        self.start.env.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn terminal(&self) -> Terminal {
        self.start.terminal.unwrap_or_default()
    }

    pub fn can_redraw(&self) -> bool {
        self.terminal().stderr && self.env("TERM") != Some("dumb")
    }

    pub async fn gone(&self) {
        self.outgoing.closed().await;
    }

    async fn send(&self, message: Message) {
        // A caller who has left is noticed by whatever waits for them.
        self.outgoing.send(message.into()).await.ok();
    }

    pub async fn run_locally(&self) {
        self.send(Message::RunLocally(Empty {})).await;
    }

    pub async fn restart(&self) {
        self.send(Message::Restart(Empty {})).await;
    }

    /// Prints something before the answer.
    pub async fn print(&self, stdout: String, stderr: String) {
        self.printed.fetch_add(stdout.len() + stderr.len(), Ordering::Relaxed);
        self.send(Message::Output(Output { stdout: stdout.into(), stderr: stderr.into(), ..Output::default() })).await;
    }

    /// How many bytes came before the answer.
    pub fn printed(&self) -> usize {
        self.printed.load(Ordering::Relaxed)
    }

    /// Prints the answer. With `acknowledge`, says whether the client has printed it.
    pub async fn finish(&self, stdout: String, stderr: String, exit: u8, acknowledge: bool) -> bool {
        let mut stdout = Bytes::from(stdout);
        while stdout.len() > CHUNK_BYTES {
            self.send(Message::Output(Output {
                stdout: stdout.split_to(CHUNK_BYTES),
                is_partial: true,
                ..Output::default()
            }))
            .await;
        }
        self.send(Message::Output(Output {
            stdout,
            stderr: stderr.into(),
            exit: Some(exit.into()),
            acknowledge,
            is_partial: false,
        }))
        .await;
        acknowledge && self.receive().await.is_ok()
    }

    async fn receive(&self) -> Result<Files, Done> {
        let mut incoming = self.incoming.lock().await;
        let mut files: Files = Vec::new();
        loop {
            match incoming.next().await.and_then(|message| message.message) {
                Some(Reply::Chunk(chunk)) => match files.last_mut().filter(|(name, _)| *name == chunk.name) {
                    Some((_, bytes)) => bytes.extend_from_slice(&chunk.data),
                    None => files.push((chunk.name, chunk.data.to_vec())),
                },
                Some(Reply::Done(done)) if done.failure.is_empty() => return Ok(files),
                Some(Reply::Done(done)) => return Err(done),
                _ => return Err(Done { failure: "the client has left".into(), ..Done::default() }),
            }
        }
    }

    async fn read(&self, source: Source, path: &str, max_bytes: usize, extensions: &[&str]) -> Result<Files> {
        let extensions = extensions.iter().map(|extension| (*extension).to_owned()).collect();
        self.send(Message::Read(Read {
            source: source.into(),
            path: path.to_owned(),
            max_bytes: max_bytes as u64,
            extensions,
        }))
        .await;
        let name = if source == Source::Stdin {
            "standard input"
        } else if source == Source::Secret {
            "the terminal"
        } else {
            path
        };
        self.receive().await.map_err(|done| unreadable(name, max_bytes, done))
    }

    /// A file, or with `-` standard input.
    pub async fn read_file(&self, path: &str) -> Result<Vec<u8>> {
        let source = if path == "-" { Source::Stdin } else { Source::File };
        Ok(self.read(source, path, MAX_FILE_BYTES, &[]).await?.pop().unwrap_or_default().1)
    }

    /// The files below a folder, by their paths inside it. A lone file has the empty name.
    pub async fn read_tree(&self, path: &str, max_bytes: usize, extensions: &[&str]) -> Result<Files> {
        self.read(Source::Tree, path, max_bytes, extensions).await
    }

    /// A file's bytes as they come. It must be read to its end.
    pub async fn stream_file(&self, path: &str) -> impl Stream<Item = Result<Bytes>> {
        self.send(Message::Read(Read { source: Source::Stream.into(), path: path.to_owned(), ..Read::default() }))
            .await;
        futures_util::stream::unfold(Some(self.incoming.lock().await), move |incoming| async move {
            let mut incoming = incoming?;
            match incoming.next().await.and_then(|message| message.message) {
                Some(Reply::Chunk(chunk)) => Some((Ok(chunk.data), Some(incoming))),
                Some(Reply::Done(done)) if done.failure.is_empty() => None,
                Some(Reply::Done(done)) => Some((Err(unreadable(path, 0, done)), None)),
                _ => Some((Err(Error::invalid("the client has left")), None)),
            }
        })
    }

    pub async fn save_data(&self, mut data: Bytes) {
        while !data.is_empty() {
            let part = data.split_to(data.len().min(CHUNK_BYTES));
            self.send(Message::Save(Save { step: Some(Step::Data(part)) })).await;
        }
    }

    /// Begins or publishes the download at `path`.
    pub async fn save(&self, step: Step, path: &str) -> Result<()> {
        self.send(Message::Save(Save { step: Some(step) })).await;
        self.receive().await.map(drop).map_err(|done| match done {
            Done { is_outside: true, failure, .. } => outside(&format!("{path} cannot be written"), &failure),
            Done { already_exists: true, .. } => Code::FileExists
                .error(format!("{path} already exists"))
                .in_layer(Layer::Cli)
                .hint("give --output a new file's name; nothing is ever overwritten"),
            Done { is_missing: true, .. } => Error::invalid(format!("the folder of {path} does not exist")),
            Done { is_full: true, failure, .. } => {
                Code::Unavailable.error(format!("{path} cannot be written: {failure}")).in_layer(Layer::Cli)
            }
            Done { failure, .. } => Error::invalid(format!("{path} cannot be written: {failure}")),
        })
    }

    /// From standard input; on a terminal, a line typed unseen.
    pub async fn read_secret(&self, prompt: &str) -> Result<SecretString> {
        match self.terminal().stdin {
            true => secret_text(
                "the terminal",
                &self.read(Source::Secret, prompt, 0, &[]).await?.pop().unwrap_or_default().1,
            ),
            false => secret_text("standard input", &self.read_file("-").await?),
        }
    }

    /// What the jq worker prints for this input, or why it failed.
    pub async fn filter(&self, expression: &str, input: String) -> Result<Vec<u8>, String> {
        let mut input = Bytes::from(input);
        while !input.is_empty() {
            let part = input.split_to(input.len().min(CHUNK_BYTES));
            self.send(Message::Filter(Filter {
                expression: expression.to_owned(),
                input: part,
                is_last: input.is_empty(),
            }))
            .await;
        }
        Ok(self.receive().await.map_err(|done| done.failure)?.pop().unwrap_or_default().1)
    }
}

fn outside(what: &str, why: &str) -> Error {
    let error = Code::Forbidden.error(format!("{what}: {why}")).in_layer(Layer::Cli);
    error.hint(
        "use a plain path inside the repository that you work in; the user can name any file in their own terminal",
    )
}

fn unreadable(name: &str, max_bytes: usize, done: Done) -> Error {
    match done {
        Done { is_outside: true, failure, .. } => outside(&format!("{name} cannot be read"), &failure),
        Done { is_too_large: true, .. } => {
            Code::TooLarge.error(format!("{name} holds more than {} MiB", max_bytes >> 20)).in_layer(Layer::Cli)
        }
        Done { is_missing: true, .. } => Error::invalid(format!("{name} does not exist")),
        Done { failure, .. } => Error::invalid(format!("{name} cannot be read: {failure}")),
    }
}
