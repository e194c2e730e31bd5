//! Hands each kind of request to the flow or the part that answers it.

use std::sync::Arc;
use std::time::Duration;

use enact_contract::Result;
use enact_contract::call::Call;
use enact_contract::envelope::Answer;

use crate::Gateway;
use crate::api::{Request, Response, Sink};
use crate::policy::Caller;

impl Gateway {
    /// A call whose reply may be a file. Closing the sink says that the caller has left.
    pub async fn call_attended(self: &Arc<Self>, caller: &Caller, call: &Call, sink: Sink) -> Answer {
        self.calls.call(caller, call, Some(&sink)).await
    }

    /// Whether a remembered usage that the call was parsed by no longer holds.
    pub(crate) async fn is_stale(&self, caller: &Caller, call: &Call) -> Result<bool> {
        let Some(package) = &call.parsed_for else { return Ok(false) };
        let found =
            self.catalog.command_for(caller, &call.command.split(' ').collect::<Vec<_>>(), call.env.as_deref()).await?;
        Ok(found.is_none_or(|found| found.usage.package != *package))
    }

    pub async fn handle(self: &Arc<Self>, caller: &Caller, request: Request) -> Response {
        let response: Result<Response> = match request {
            Request::Lookup { words, env } => self.catalog.lookup(caller, &words, env.as_deref()).await,
            Request::Usages { words } => self.catalog.usages(caller, &words).await.map(Response::Usages),
            Request::Call(call) => Ok(Response::Answer(Box::new(self.calls.call(caller, &call, None).await))),
            Request::Delivered { run, need } => {
                self.runs.mark_delivered(caller, &run, need).await.map(|()| Response::Done)
            }
            Request::Report(records) => self.learning.take_report(caller, records).await.map(|()| Response::Done),
            Request::Advice { command, error } => {
                self.learning.advice(caller, &command, error).await.map(Response::Advice)
            }
            Request::Script { run, answer } => self
                .runs
                .hear_of_script(caller, &run, answer.map(|answer| *answer))
                .await
                .map(|answer| Response::Answer(Box::new(answer))),
            Request::Skills => self.catalog.skills(caller).await.map(Response::Skills),
            Request::Package { name } => {
                self.catalog.package(caller, &name).await.map(|(digest, package)| Response::Package { digest, package })
            }
            Request::Covering { method, url } => {
                self.catalog.covering(caller, &method, &url).await.map(Response::Covering)
            }
            Request::Changes { after, wait_ms, catalog } => self
                .runs
                .changes(caller, after, catalog.as_deref(), Duration::from_millis(wait_ms))
                .await
                .map(Response::Changes),
        };
        response.unwrap_or_else(Response::Refused)
    }
}
