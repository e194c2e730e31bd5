//! Files between the client and the gateway. They pass through in chunks, and the daemon keeps none of them.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use enact_contract::Result;
use enact_contract::call::Call;
use enact_contract::envelope::Answer;
use enact_contract::files::size_in_words;
use enact_contract::usage::Usage;
use enact_gateway::api::{Piece, Response};
use enact_proto::Empty;
use enact_proto::save::Step;
use tokio::sync::mpsc;

use crate::host::unexpected;
use crate::session::Session;
use crate::views::{CLEAR_LINE, Emphasis, Style};

const REDRAW: Duration = Duration::from_millis(100);

/// Spools each file argument in the gateway.
pub async fn upload(session: &Session, usage: &Usage, call: &mut Call) -> Result<()> {
    let files = usage.args.iter().filter(|arg| arg.file);
    let paths =
        files.flat_map(|arg| call.args.get(&arg.name).spread().into_iter().map(move |path| (arg, path.some_text())));
    for (arg, path) in Vec::from_iter(paths) {
        let Some(path) = path else { continue };
        let (name, chunks) = (path.rsplit('/').next().unwrap_or(&path), session.caller.stream_file(&path));
        let ticket = match session.host.team()? {
            Some(team) => team.upload(&call.trace, name, chunks.await).await?,
            None => {
                let standalone = session.host.standalone().await?;
                standalone.gateway.spool.upload(&standalone.caller, &call.trace, name, chunks.await).await?
            }
        };
        call.uploads.push((arg.name.clone(), ticket));
    }
    Ok(())
}

/// Makes the call, and saves its reply if that is a file. None if it was parsed by a usage that no longer holds.
pub async fn call(session: &Session, usage: &Usage, call: Call) -> Result<Option<Answer>> {
    let caller = &session.caller;
    let (sink, pieces) = mpsc::channel(2);
    let output = call.output.clone();
    let (may_write, is_download) = (call.may_write(usage), call.may_download(usage));
    let (response, saved) =
        tokio::join!(session.host.attend(call, may_write, is_download, sink), receive(session, output, pieces));
    let mut answer = match response {
        Ok(Response::Answer(answer)) => *answer,
        Ok(Response::Stale) => return Ok(None),
        Err(error) => error.into(),
        Ok(_) => return Err(unexpected()),
    };
    let published = match saved {
        Ok(Some(path)) if answer.error.is_none() => {
            session.has_downloaded.store(true, Relaxed);
            caller.save(Step::Publish(Empty {}), &path).await
        }
        saved => saved.map(drop),
    };
    if let Err(error) = published {
        answer = Answer { meta: enact_contract::envelope::Meta { next: Vec::new(), ..answer.meta }, ..error.into() };
    }
    Ok(Some(answer))
}

/// Passes the file to the client, and gives its path if one began.
async fn receive(
    session: &Session,
    output: Option<String>,
    mut pieces: mpsc::Receiver<Piece>,
) -> Result<Option<String>> {
    let caller = &session.caller;
    let style = Style::of_stderr(caller);
    let shows_bar = session.can_redraw();
    let (mut path, mut total, mut received, mut drawn) = (None, None, 0, None::<Instant>);
    loop {
        let piece = tokio::select! {
            piece = pieces.recv() => piece,
            () = caller.gone() => return Ok(None),
        };
        match piece {
            None => break,
            Some(Piece::Begin { name, size }) => {
                if let Some(name) = &name {
                    caller.save(Step::Begin(name.clone()), name).await?;
                }
                (path, total) = (name.or(output.clone()), size);
            }
            Some(Piece::Data(data)) => {
                received += data.len() as u64;
                caller.save_data(data).await;
            }
        }
        if shows_bar && drawn.is_none_or(|at| at.elapsed() > REDRAW) {
            drawn = Some(Instant::now());
            caller.print(String::new(), format!("{CLEAR_LINE}{}", bar(received, total, &style))).await;
        }
    }
    if drawn.is_some() {
        caller.print(String::new(), CLEAR_LINE.to_owned()).await;
    }
    Ok(path)
}

fn bar(received: u64, total: Option<u64>, style: &Style) -> String {
    let Some(total) = total.filter(|total| *total > 0) else { return size_in_words(received) };
    let width = style.width.unwrap_or(80).saturating_sub(32).clamp(4, 40);
    let filled = (received.min(total) as f64 / total as f64 * width as f64) as usize;
    format!(
        "{}{} {} of {}",
        style.paint(Emphasis::Busy, &"━".repeat(filled)),
        style.paint(Emphasis::Quiet, &"─".repeat(width - filled)),
        size_in_words(received),
        size_in_words(total)
    )
}
