//! A reply that is a file: streamed to the caller, and checked before the answer says to keep it.

use enact_contract::call::Call;
use enact_contract::envelope::Answer;
use enact_contract::expr::Expr;
use enact_contract::files::{self, DEFAULT_DOWNLOAD_BYTES, size_in_words};
use enact_contract::json::Json;
use enact_contract::manifest::{Command, Step};
use enact_contract::request::Draft;
use enact_contract::scope::Scope;
use enact_contract::text::{shorten, visible};
use enact_contract::{Code, Error, Result};
use futures_util::TryStreamExt;
use ring::digest;
use serde_json::json;

use super::Reads;
use crate::api::{Piece, Sink};
use crate::audit::{Entry, Event};
use crate::plans::Plan;
use crate::policy::{Caller, Permit};
use crate::systems::{Download, Endpoint, File, Wanted};

/// Whether the reply goes to the caller as it comes. Otherwise `--output` saves the answer's data.
pub fn streams(caller: &Caller, call: &Call, command: &Command) -> bool {
    let waits = command.steps.iter().any(|step| step.wait.is_some());
    // As a file, an ordinary reply would reach a grant with the system's address in it.
    let is_saved_whole = command.usage.downloads || (caller.grant().is_none() && !waits);
    call.may_download(&command.usage) && is_saved_whole && !call.dry_run
}

impl Reads {
    pub async fn save_reply(
        &self,
        _: Permit,
        caller: &Caller,
        call: &Call,
        mut plan: Plan,
        entry: &Entry,
    ) -> Result<Answer> {
        let sink =
            &plan.listener.take().ok_or_else(|| Error::invalid("a download needs a client that can save files"))?;
        let command = plan.command.clone();
        let download = command.download.clone().unwrap_or_default();
        for arg in &command.usage.args {
            let texts = plan.scope.get("args").get(&arg.name).spread();
            let checked = texts.iter().filter_map(Json::as_str).try_for_each(files::check_remote_path);
            checked.map_err(|cause| Error::invalid(format!("--{} {cause}", arg.flag)))?;
        }
        let (step, earlier) = command.steps.split_last().expect("a command has a step");
        self.read_steps(&mut plan, earlier).await?;
        if !step.applies(&plan.scope)? {
            return plan.answer(call);
        }
        let request = Draft::new(step, &plan.scope)?.render(step)?;
        let endpoint = plan.target.endpoint(step);
        let mut link = None;
        if let Some(expr) = &download.link {
            plan.scope =
                plan.scope.seeing(&self.fetch(&plan.target, &plan.sender, step, &request, &plan.scope).await?)?;
            link = Some(
                expr.describe(&plan.scope).ok_or_else(|| endpoint.fault(Code::NotFound, "gave no link to a file"))?,
            );
        }
        self.refuse_riskier(step, &request).await?;
        let _place = endpoint.enter().await?;
        let (sender, before) = (plan.sender.clone(), plan.scope.clone());
        let wanted = Wanted { link: link.as_deref(), parses_data: command.download.is_none() };
        let mut file = match plan.target.operation(&sender, step, &request, &before).download(wanted).await? {
            Download::File(file) => file,
            Download::Data(_) if command.download.is_some() => {
                return Err(endpoint.fault(Code::SystemError, "did not give the file"));
            }
            Download::Data(reply) => {
                plan.scope = plan.scope.seeing(&reply)?;
                plan.scope.keep(step)?;
                return plan.answer(call);
            }
        };
        let scope = before.seeing(&file.head)?.with("body", before.get("body"));

        let fact = |expr: &Option<Expr>| {
            expr.as_ref().map_or(Ok(None), |expr| expr.eval(&scope).map(|value| value.some_text()))
        };
        let (sha256, size) =
            (fact(&download.sha256)?, fact(&download.size)?.and_then(|size| size.parse().ok()).or(file.length));
        let mut name = match &call.output {
            Some(_) => None,
            None => Some(file_name(
                endpoint,
                fact(&download.name)?,
                &scope,
                &last_path_argument(&plan, step, link.as_deref(), &request.path),
            )?),
        };
        // A stated checksum says that these very bytes are the file.
        if let Some(compression) = file.compression.filter(|_| sha256.is_none()) {
            match (name.as_mut(), call.output.as_deref()) {
                (Some(name), _) => *name += files::missing_suffix(name, compression).unwrap_or_default(),
                (None, output) => check_output(endpoint, output.unwrap_or_default(), compression)?,
            }
        }
        let cap = call.max_size.or(download.max_size).unwrap_or(DEFAULT_DOWNLOAD_BYTES);
        let cap = caller.grant().map_or(cap, |grant| cap.min(grant.max_download));
        if let Some(size) = size.filter(|size| *size > cap) {
            return Err(too_large(endpoint, &size_in_words(size), cap));
        }
        self.audit.record(&Entry { event: Event::Downloading, ..entry.clone() }).await?;
        forward(sink, Piece::Begin { name: name.clone(), size }).await?;
        let (received, digest) = pass_on(endpoint, &mut file, sink, cap, size).await?;
        if let Some(stated) = sha256.as_ref().filter(|stated| !files::states_digest(stated, digest.as_ref())) {
            return Err(endpoint.fault(
                Code::ChecksumMismatch,
                &format!("stated the SHA-256 {}, but the bytes have {}", shorten(stated, 80), hex::encode(digest)),
            ));
        }
        let path = call.output.clone().or(name);
        let mut answer = Answer::new(
            &json!({"path": path, "size": received, "sha256": hex::encode(digest), "verified": sha256.is_some()}),
        );
        answer.meta.next = command.suggestions(&scope, &call.target_words());
        answer.meta.warnings.extend(command.warning(&scope));
        Ok(answer)
    }
}

fn too_large(endpoint: &Endpoint, size: &str, cap: u64) -> Error {
    endpoint
        .fault(Code::TooLarge, &format!("has a file of {size}, and the cap is {}", size_in_words(cap)))
        .hint("if the user wants it, raise the cap with --max-size, as in --max-size 500MB; a grant's own cap stays")
}

fn check_output(endpoint: &Endpoint, output: &str, compression: &str) -> Result<()> {
    files::missing_suffix(output, compression).map_or(Ok(()), |suffix| {
        let error = endpoint.fault(Code::SystemError, &format!("sends this file compressed with {compression}"));
        Err(error.hint(format!("save it under a name that ends in {suffix}, and unpack it")))
    })
}

async fn forward(sink: &Sink, piece: Piece) -> Result<()> {
    sink.send(piece).await.map_err(|_| Code::Cancelled.error("the caller did not take the file"))
}

/// The path that best names the file: the link's, an argument's such as `?path=`, or the request's own.
fn last_path_argument(plan: &Plan, step: &Step, link: Option<&str>, path: &str) -> String {
    let names_a_file = |name: &str| ["path", "file"].iter().any(|word| name.to_lowercase().contains(word));
    let argument = step
        .placed
        .iter()
        .filter(|placed| names_a_file(&placed.arg))
        .find_map(|placed| plan.scope.at(["args", &placed.arg]).some_text());
    let decoded = |path: &str| enact_contract::request::decode(path.split(['?', '#']).next().unwrap_or_default());
    link.map(decoded).or(argument).unwrap_or_else(|| decoded(path))
}

fn file_name(endpoint: &Endpoint, stated: Option<String>, scope: &Scope, path: &str) -> Result<String> {
    let disposed = || files::disposition_name(scope.at(["headers", "content-disposition"]).as_str()?);
    let name = stated
        .or_else(disposed)
        .unwrap_or_else(|| path.trim_end_matches('/').rsplit('/').next().unwrap_or_default().to_owned());
    let refusal = |cause| {
        endpoint
            .fault(Code::SystemError, &format!("names the file \"{}\", which {cause}", visible(&shorten(&name, 100))))
            .hint("name it yourself with --output FILE")
    };
    files::check_file_name(&name).map_err(refusal)?;
    Ok(name)
}

async fn pass_on(
    endpoint: &Endpoint,
    file: &mut File<'_>,
    sink: &Sink,
    cap: u64,
    expected: Option<u64>,
) -> Result<(u64, digest::Digest)> {
    let (mut received, mut sha256, mut seam) = (0, digest::Context::new(&digest::SHA256), Vec::new());
    let overlap = file.mask.longest();
    loop {
        let chunk = tokio::select! {
            chunk = file.chunks.try_next() => chunk,
            () = sink.closed() => Err(Code::Cancelled.error("the caller did not take the file")),
        };
        let chunk = chunk.map_err(|mut error| {
            error.message +=
                &format!(", after {received} bytes{}", expected.map(|size| format!(" of {size}")).unwrap_or_default());
            error
        });
        let Some(chunk) = chunk? else { break };
        received += chunk.len() as u64;
        if received > cap {
            return Err(too_large(endpoint, "unstated size", cap));
        }
        // A file cannot be masked, so one that holds a secret is not passed on.
        seam.extend_from_slice(&chunk[..overlap.min(chunk.len())]);
        if file.mask.appears_in(&seam) || file.mask.appears_in(&chunk) {
            return Err(endpoint.fault(Code::Forbidden, "sent a file that holds the call's own secret"));
        }
        seam = if chunk.len() >= overlap {
            chunk[chunk.len() - overlap..].to_vec()
        } else {
            seam.split_off(seam.len().saturating_sub(overlap))
        };
        sha256.update(&chunk);
        forward(sink, Piece::Data(chunk)).await?;
    }
    match expected.filter(|size| *size != received) {
        Some(size) => Err(endpoint.fault(Code::ChecksumMismatch, &format!("stated {size} bytes, but sent {received}"))),
        None => Ok((received, sha256.finish())),
    }
}
