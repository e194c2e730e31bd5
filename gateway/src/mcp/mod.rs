//! MCP, for hosts without a shell. `enact mcp` and the team gateway serve the same tools, each through its own `GatewayClient`.

mod command;
mod tools;

use std::sync::{Arc, LazyLock};

use enact_contract::argv::Line;
use enact_contract::call::{Call, Folder};
use enact_contract::envelope::Answer;
use enact_contract::json::Json;
use enact_contract::manifest::SKILL_FILE;
use enact_contract::trace::Trace;
use enact_contract::usage::Usage;
use enact_contract::{Code, Error, Result};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListResourcesResult,
    ListToolsResult, PaginatedRequestParams, ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult,
    Resource, ResourceContents, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

use self::tools::ToolCall;
use crate::api::{Request, Response, unexpected};

const SCHEME: &str = "skill://";
static TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(tools::all);

/// The way to one caller's gateway. It takes only `Request`s, and so nothing that MCP does can confirm a run.
pub trait GatewayClient: Send + Sync {
    fn ask(&self, request: Request) -> BoxFuture<'_, Result<Response>>;

    /// Dropping it tells the gateway that the caller has left. The call must still reach its audit row.
    fn call(&self, call: Call, _may_write: bool) -> BoxFuture<'_, Result<Response>> {
        self.ask(Request::Call(Box::new(call)))
    }

    /// Unless `afresh`, a remembered answer will do.
    fn look_up(&self, words: Vec<String>, env: Option<String>, _afresh: bool) -> BoxFuture<'_, Result<Response>> {
        self.ask(Request::Lookup { words, env })
    }

    /// Holds a call to what the caller's own surroundings allow.
    fn confine(&self, _usage: &Usage, _call: &mut Call) -> Result<()> {
        Ok(())
    }

    fn folder(&self, _reads_git: bool) -> BoxFuture<'_, Folder> {
        std::future::ready(Folder::default()).boxed()
    }

    /// Whether an answer can still reach the caller, where the protocol would not say.
    fn is_open(&self) -> bool {
        true
    }

    fn keep(&self, trace: Trace);
}

#[derive(Clone)]
pub struct Mcp(pub Arc<dyn GatewayClient>);

impl Mcp {
    /// Until the host closes standard input.
    pub async fn serve_stdio(self) -> Result<()> {
        let unmet = |cause| {
            Error::invalid(format!("no MCP host spoke on standard input: {cause}"))
                .hint("name `enact mcp` in the host's settings")
        };
        self.serve(rmcp::transport::io::stdio_pipes())
            .await
            .map_err(unmet)?
            .waiting()
            .await
            .map(drop)
            .map_err(Error::internal)
    }
}

fn refusal(error: Error) -> ErrorData {
    let message = error.hint.iter().fold(error.message.clone(), |message, hint| format!("{message}; {hint}"));
    match error.code {
        Code::NotFound => ErrorData::resource_not_found(message, None),
        _ => ErrorData::internal_error(message, None),
    }
}

type Context = RequestContext<RoleServer>;

impl ServerHandler for Mcp {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_resources().build())
            .with_server_info(Implementation::new("enact", env!("CARGO_PKG_VERSION")))
            .with_instructions(include_str!("instructions.txt"))
    }

    async fn list_tools(&self, _: Option<PaginatedRequestParams>, _: Context) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(TOOLS.clone()))
    }

    async fn call_tool(&self, asked: CallToolRequestParams, context: Context) -> Result<CallToolResponse, ErrorData> {
        let unknown = || ErrorData::invalid_params(format!("there is no tool `{}`", asked.name), None);
        let tool = TOOLS.iter().find(|tool| tool.name == asked.name).ok_or_else(unknown)?;
        let call = tools::read(tool, asked.arguments.unwrap_or_default());
        let (is_ok, envelope) = command::run(&*self.0, call, &context.ct).boxed().await;
        // As text alone, which keeps every digit of a number.
        let content = vec![ContentBlock::text(envelope)];
        Ok(if is_ok { CallToolResult::success(content) } else { CallToolResult::error(content) }.into())
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListResourcesResult, ErrorData> {
        let Response::Skills(skills) = self.0.ask(Request::Skills).await.map_err(refusal)? else {
            return Err(refusal(unexpected()));
        };
        let mut resources = Vec::new();
        for skill in &skills {
            let about = skill.frontmatter().ok().and_then(|head| Some(head["description"].as_str()?.to_owned()));
            for path in skill.files.keys().filter(|path| path.ends_with(".md")) {
                let name = format!("{}/{path}", skill.name);
                let mut resource = Resource::new(format!("{SCHEME}{name}"), name).with_mime_type("text/markdown");
                resource.description = about.clone().filter(|_| path == SKILL_FILE);
                resources.push(resource);
            }
        }
        Ok(ListResourcesResult::with_all_items(resources))
    }

    /// As `skills show`, so that it counts as a use of the skill.
    async fn read_resource(
        &self,
        asked: ReadResourceRequestParams,
        context: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let absent = || refusal(Code::NotFound.error(format!("a resource is named {SCHEME}NAME/{SKILL_FILE}")));
        let (name, file) = asked.uri.strip_prefix(SCHEME).and_then(|rest| rest.split_once('/')).ok_or_else(absent)?;
        let line = Line::new(["skills", "show", "--", name, file].map(str::to_owned).into());
        let call = ToolCall { line, args: Json::NULL, only_reads: true };
        let (_, envelope) = command::run(&*self.0, Ok(call), &context.ct).boxed().await;
        let answer = serde_json::from_str::<Answer>(&envelope).map_err(Error::internal);
        let text = answer.and_then(Answer::into_data).map_err(refusal)?.text();
        Ok(ReadResourceResult::new(vec![ResourceContents::text(text, &asked.uri).with_mime_type("text/markdown")])
            .into())
    }
}
