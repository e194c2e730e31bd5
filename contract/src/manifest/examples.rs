//! `examples`: arguments with the system's replies, for help and for the mock.

use super::Step;
use super::node::{Node, Read};
use crate::json::Json;

#[derive(Clone, Debug)]
pub struct Example {
    pub summary: String,
    pub args: Json,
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
        node.only(&["summary", "args", "reply", "replies"])?;
        let mut replies = vec![Vec::new(); steps.len()];
        replies[0] = node.each("reply", ExampleReply::read)?;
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
