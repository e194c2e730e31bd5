//! Plain HTTP, the protocol of a system that names none.

mod download;
mod outgoing;
mod redirects;

use enact_contract::reply::Reply;
use enact_contract::risk::Effect;
use enact_contract::{Code, Error, Result};
use futures_util::future::BoxFuture;

use self::outgoing::Outgoing;
use super::{Backend, Download, Operation, Outcome, StreamedBody, Wanted};
use crate::systems::credentials::Used;

pub struct Http;

impl Backend for Http {
    fn read<'a>(&'a self, operation: Operation<'a>) -> BoxFuture<'a, Result<Reply>> {
        Box::pin(read(operation))
    }

    fn prepare_write<'a>(
        &'a self,
        operation: Operation<'a>,
        files: Option<StreamedBody>,
    ) -> BoxFuture<'a, Result<BoxFuture<'a, Outcome>>> {
        Box::pin(async move {
            let used = operation.endpoint.credentials_for(operation.sender).await?;
            let url = operation.endpoint.wire.url_at(&operation.request.target())?;
            let mut outgoing = Outgoing::new(operation, url, &used, Effect::Write)?;
            if let Some(files) = files {
                outgoing.stream(operation, files)?;
            }
            Ok(Box::pin(write(operation, outgoing, used)) as BoxFuture<'a, Outcome>)
        })
    }

    fn download<'a>(&'a self, operation: Operation<'a>, wanted: Wanted<'a>) -> BoxFuture<'a, Result<Download<'a>>> {
        Box::pin(download::open(operation, wanted))
    }
}

fn judge(operation: Operation, reply: &Reply, effect: Effect) -> Result<()> {
    reply.judge(operation.step, effect, operation.scope, operation.sender.systems.clock.now())
}

/// If a token that the system issued has lapsed, it reads once more.
async fn read(operation: Operation<'_>) -> Result<Reply> {
    let Operation { endpoint, sender, step, .. } = operation;
    let mut is_second = false;
    loop {
        let (response, used) = redirects::follow_read(operation, None, false).await?;
        let reply = endpoint.wire.receive(response, step.reply, &used.mask(sender)).await?;
        let Err(error) = judge(operation, &reply, Effect::Read) else { return Ok(reply) };
        let error = endpoint.reconsider(error, sender, &used, true).await;
        if error.code != Code::LoginRequired || !used.can_lapse() || is_second {
            return Err(error);
        }
        is_second = true;
    }
}

fn unknown(mut error: Error) -> Outcome {
    error.code = Code::OutcomeUnknown;
    Outcome::Unknown(error.after_sending())
}

async fn write(operation: Operation<'_>, outgoing: Outgoing, used: Used) -> Outcome {
    let Operation { endpoint, sender, step, .. } = operation;
    let response = match outgoing.client.execute(outgoing.request).await {
        Ok(response) => response,
        Err(cause) if cause.is_connect() => return Outcome::NotSent(endpoint.wire.unreachable(cause)),
        Err(cause) => return unknown(endpoint.wire.unreachable(cause)),
    };
    let status = response.status().as_u16();
    if matches!(status, 307 | 308) && !step.allow.contains(&status) {
        return redirects::moved_write(operation, &response);
    }
    let reply = match endpoint.wire.receive(response, step.reply, &used.mask(sender)).await {
        Ok(reply) => reply,
        Err(error) => return unknown(error),
    };
    match judge(operation, &reply, Effect::Write) {
        Ok(()) if reply.status >= 400 => Outcome::Excused(reply),
        Ok(()) => Outcome::Done(reply),
        Err(error) => {
            let error = endpoint.reconsider(error, sender, &used, false).await;
            if (400..500).contains(&reply.status) { Outcome::Refused(error) } else { Outcome::Unknown(error) }
        }
    }
}
