//! Does what the daemon asks, until it says to exit.

use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use bytes::Bytes;
use enact_proto::from_client::Message as Reply;
use enact_proto::from_daemon::Message;
use enact_proto::read::Source;
use enact_proto::save::Step;
use enact_proto::{CHUNK_BYTES, Chunk, Done, Filter, FromClient, FromDaemon, Output, Role, Start};
use rustix::event::{PollFd, PollFlags};
use tokio::sync::mpsc;
use tokio_stream::{Stream, StreamExt};

use crate::files::Files;
use crate::save::Download;
use crate::workspace::{Outside, Reach};

pub enum Ending {
    Exit(u8),
    RunLocally,
    Restart,
    Lost(String),
    /// The daemon holds the connection, and is frozen.
    Silent,
}

pub struct Attendant {
    files: Files,
    reach: Reach,
    enactd: PathBuf,
    filter: Option<Child>,
    /// Whether a daemon took the call and was lost.
    pub may_have_run: bool,
}

impl Attendant {
    pub fn new(start: &Start, args: &[OsString], enactd: &Path) -> Self {
        let reach = if start.agent().is_some() { Reach::Workspace } else { Reach::Anywhere };
        Attendant {
            files: Files::new(args, reach),
            reach,
            enactd: enactd.to_owned(),
            filter: None,
            may_have_run: false,
        }
    }

    pub fn has_used_stdin(&self) -> bool {
        self.files.has_used_stdin()
    }

    pub async fn attend(
        &mut self,
        incoming: &mut (impl Stream<Item = Result<FromDaemon, impl Display>> + Unpin),
        replies: mpsc::Sender<FromClient>,
    ) -> Ending {
        let (mut exit, mut is_partial) = (None, false);
        self.filter = None;
        let mut download: Option<Download> = None;
        let lost = loop {
            let next = match &mut download {
                None => incoming.next().await,
                Some(download) => tokio::select! {
                    code = download.interrupted() => return Ending::Exit(code),
                    next = incoming.next() => next,
                },
            };
            let message = match next {
                Some(Ok(FromDaemon { message: Some(message) })) => message,
                Some(Ok(_)) => break "the daemon is newer than this client".to_owned(),
                Some(Err(cause)) => break cause.to_string(),
                None => break "the daemon hung up".to_owned(),
            };
            let read = match message {
                Message::RunLocally(_) => return Ending::RunLocally,
                Message::Restart(_) if !is_partial => return Ending::Restart,
                Message::Restart(_) => break "the daemon is stopping".to_owned(),
                Message::Save(save) => match (save.step, &mut download) {
                    (Some(Step::Begin(path)), _) => Download::begin(&path, self.files.was_given(&path), self.reach)
                        .map(|begun| download = Some(begun)),
                    (Some(Step::Data(data)), Some(download)) => {
                        download.write(&data);
                        continue;
                    }
                    _ => download
                        .take()
                        .ok_or_else(|| io::Error::other("no download has begun"))
                        .and_then(Download::publish),
                }
                .map(|()| Vec::new()),
                Message::Read(read) if read.source() == Source::Stream => {
                    self.stream(&read.path, &replies).await.map(|()| Vec::new())
                }
                Message::Read(read) => self.files.read(&read),
                Message::Filter(part) => match self.filter(&part).transpose() {
                    Some(output) => output.map(|output| vec![(String::new(), output)]),
                    None => continue,
                },
                Message::Output(output) => {
                    (exit, is_partial) = (output.exit.map(|code| code as u8), output.is_partial);
                    match (print(&output), exit) {
                        // The reader has what it wanted, as `head` does.
                        (Err(cause), None) if cause.kind() == ErrorKind::BrokenPipe && !is_partial => {
                            return Ending::Exit(0);
                        }
                        (Err(cause), _) if cause.kind() != ErrorKind::BrokenPipe => return unprintable(&cause),
                        (_, Some(code)) if !output.acknowledge => return Ending::Exit(code),
                        _ if output.acknowledge => Ok(Vec::new()),
                        _ => continue,
                    }
                }
            };
            send(&replies, read).await;
        };
        match exit {
            Some(code) => Ending::Exit(code),
            None if is_partial => unprintable(&lost),
            None => Ending::Lost(lost),
        }
    }

    async fn stream(&mut self, path: &str, replies: &mpsc::Sender<FromClient>) -> io::Result<()> {
        let file = self.files.open_stream(path)?;
        loop {
            let mut data = Vec::with_capacity(CHUNK_BYTES);
            if (&file).take(CHUNK_BYTES as u64).read_to_end(&mut data)? == 0 {
                return Ok(());
            }
            replies
                .send(Reply::Chunk(Chunk { name: String::new(), data: data.into() }).into())
                .await
                .map_err(io::Error::other)?;
        }
    }

    /// Feeds the caller's `--jq` to a process of its own. After the last part, gives what it printed.
    fn filter(&mut self, part: &Filter) -> io::Result<Option<Bytes>> {
        if self.filter.is_none() {
            let mut command = Role::Jq(part.expression.clone()).command(&self.enactd);
            self.filter = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok();
        }
        if let Some(input) = self.filter.as_mut().and_then(|worker| worker.stdin.as_mut()) {
            // If the worker has died, its exit status says so.
            input.write_all(&part.input).ok();
        }
        if !part.is_last {
            return Ok(None);
        }
        let output = self.filter.take().ok_or_else(|| io::Error::other("enactd cannot be run"))?.wait_with_output()?;
        match output.status.code() {
            Some(0) => Ok(Some(output.stdout.into())),
            Some(_) => {
                Err(io::Error::other(String::from_utf8_lossy(&output.stdout).lines().last().unwrap_or_default()))
            }
            None => Err(io::Error::other("it ran out of memory or stack, or was killed")),
        }
    }
}

async fn send(replies: &mpsc::Sender<FromClient>, files: io::Result<Vec<(String, Bytes)>>) {
    for (name, data) in files.iter().flatten() {
        // An empty file is one empty chunk.
        for at in (0..data.len().max(1)).step_by(CHUNK_BYTES) {
            let chunk = Chunk { name: name.clone(), data: data.slice(at..data.len().min(at + CHUNK_BYTES)) };
            replies.send(Reply::Chunk(chunk).into()).await.ok();
        }
    }
    let failed = |cause: io::Error| Done {
        is_missing: cause.kind() == ErrorKind::NotFound,
        is_too_large: cause.kind() == ErrorKind::FileTooLarge,
        already_exists: cause.kind() == ErrorKind::AlreadyExists,
        is_full: matches!(cause.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded),
        is_outside: cause.get_ref().is_some_and(|inner| inner.is::<Outside>()),
        failure: cause.to_string(),
    };
    replies.send(Reply::Done(files.err().map(failed).unwrap_or_default()).into()).await.ok();
}

fn print(output: &Output) -> io::Result<()> {
    let printed = write_all(io::stdout(), &output.stdout);
    write_all(io::stderr(), &output.stderr).ok();
    printed
}

/// Unbuffered, and patient with a pipe that the host left non-blocking, as Node does.
fn write_all(out: impl AsFd, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match rustix::io::write(&out, bytes) {
            Ok(written) => bytes = &bytes[written..],
            Err(rustix::io::Errno::AGAIN) => drop(rustix::event::poll(&mut [PollFd::new(&out, PollFlags::OUT)], None)),
            Err(rustix::io::Errno::INTR) => {}
            Err(cause) => return Err(cause.into()),
        }
    }
    Ok(())
}

fn unprintable(cause: &dyn Display) -> Ending {
    writeln!(io::stderr(), "error: the answer was cut short: {cause}").ok();
    Ending::Exit(1)
}
