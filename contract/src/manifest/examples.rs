//! `examples`: arguments with the system's replies, for help and for the mock.

use super::Step;
use super::node::{Node, Read};
use crate::json::Json;

#[derive(Clone, Debug)]
pub struct Example {
    pub summary: String,
    pub args: Json,
    /// Whether the live smoke test runs it. None leaves that to what it names.
    pub live: Option<bool>,
    /// The error that it shows.
    pub fails: Option<crate::Code>,
    /// For each step, its replies in turn: one a page, or one a poll.
    pub replies: Vec<Vec<ExampleReply>>,
}

#[derive(Clone, Debug)]
pub struct ExampleReply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    /// A string is sent as text, null as nothing, and anything else as JSON.
    pub body: Json,
}

impl Example {
    pub(super) fn read(node: &Node, steps: &[Step]) -> Read<Self> {
        node.only(&["summary", "args", "live", "fails", "reply", "replies"])?;
        let mut replies = vec![Vec::new(); steps.len()];
        match (replies.first_mut(), node.get("reply")) {
            (Some(first), _) => *first = node.each("reply", ExampleReply::read)?,
            (None, Some(reply)) => {
                return Err(reply.mistake("a script's replies are those of the commands that it calls"));
            }
            (None, None) => {}
        }
        if let Some(by_step) = node.get("replies") {
            by_step.only(&steps.iter().map(|step| step.name.as_str()).collect::<Vec<_>>())?;
            for (step, replies) in steps.iter().zip(&mut replies) {
                replies.extend(by_step.each(&step.name, ExampleReply::read)?);
            }
        }
        node.maybe("args", Node::entries)?;
        Ok(Example {
            summary: node.maybe("summary", Node::string)?.unwrap_or_default(),
            args: node.get("args").map(|args| Json::of(args.value)).unwrap_or_default(),
            live: node.maybe("live", Node::parse)?,
            fails: node.maybe("fails", Node::parse)?,
            replies,
        })
    }
}

impl ExampleReply {
    fn read(node: &Node) -> Read<Self> {
        node.only(&["status", "headers", "body"])?;
        let status = node.maybe("status", Node::parse)?.unwrap_or(200);
        if !(200..600).contains(&status) {
            return Err(node.at("status").mistake("expected an HTTP status"));
        }
        Ok(ExampleReply {
            status,
            headers: node
                .members("headers", |name, value| Ok((name.to_ascii_lowercase(), Json::of(value.value).text())))?,
            body: node.get("body").map(|body| Json::of(body.value)).unwrap_or_default(),
        })
    }
}
